"""What folder names say: the split, and the class."""

import os
from collections.abc import Sequence
from dataclasses import replace

from graticule_domain import limits
from graticule_vision.formats.tables import SUBSET_NAMES
from graticule_vision.layouts.contents import ImageFile, Problems
from graticule_vision.layouts.file_names import IMAGE_FOLDERS

_PLAIN_FOLDERS = {"unlabelled", "unlabeled", *IMAGE_FOLDERS, *SUBSET_NAMES}
_PATCH_CLASSES = ("ok", "defect")


def read_subsets(images: Sequence[ImageFile], adding: bool) -> None:
    """A folder that holds a whole first upload is a wrapper, even if it is called `test`."""
    folders = [image.path.casefold().split("/")[:-1] for image in images]
    wrapper = 0 if adding else _shared_start(folders)
    for image, parts in zip(images, folders, strict=True):
        if subset := next((SUBSET_NAMES[part] for part in parts[wrapper:][::-1] if part in SUBSET_NAMES), None):
            image.facts = replace(image.facts, subset=subset)


def read_patch_classes(images: Sequence[ImageFile]) -> None:
    for image in images:
        if label := next((part for part in image.path.casefold().split("/")[-2::-1] if part in _PATCH_CLASSES), ""):
            image.facts = replace(image.facts, label=image.facts.label or label)


def read_classes(images: Sequence[ImageFile], problems: Problems) -> None:
    folders = [
        [part for part in image.path.split("/")[:-1] if part.casefold() not in _PLAIN_FOLDERS] for image in images
    ]
    wrapper = _shared_start(folders)
    one_folder = all(len(parts) == wrapper for parts in folders)
    for image, parts in zip(images, folders, strict=True):
        # A lone folder of images is a class, unless its name says that it only holds images.
        direct = parts[-1:] == image.path.split("/")[-2:-1]
        label = (parts[-1:] if direct else []) if one_folder else parts[wrapper : wrapper + 1]
        image.facts = replace(image.facts, label=" ".join("".join(label).split())[: limits.NAME_CHARACTERS])
    if nested := next((image for image, parts in zip(images, folders, strict=True) if len(parts) > wrapper + 1), None):
        problems.warn(
            nested.path,
            f"Its folders are nested, and the outer one ('{nested.facts.label}') was taken as its class, as for all "
            "such images. If that is wrong, add a labels.csv to the dataset.",
        )


def _shared_start(folders: list[list[str]]) -> int:
    return len(os.path.commonprefix(folders))  # noqa: RUF071 - whole parts are compared, not letters
