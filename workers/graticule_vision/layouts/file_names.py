"""Matches the names that label files give to the images of an upload. An ambiguous name is never guessed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from urllib.parse import unquote

from graticule_domain.errors import Refusal
from graticule_domain.uploads import is_image, tidy_path
from graticule_vision.formats.tables import SUBSET_NAMES
from graticule_vision.layouts.contents import ImageFile

MASK_FOLDERS = frozenset({"masks", "mask", "segmentationobject"})
MASTER_FOLDERS = frozenset({"masters", "master"})
IMAGE_FOLDERS = frozenset({"images", "image", "imgs", "img", "scans", "scan", "jpegimages"})
_ROLE_FOLDERS = MASK_FOLDERS | MASTER_FOLDERS | IMAGE_FOLDERS | {"labels", "label", "annotations"}


class NoSuchImage(Refusal):
    pass


class FileIndex:
    """Finds an image with or without its folders or extension, in any letter case.

    Images that the dataset already has are looked at only when none in the upload has the name.
    """

    def __init__(self, uploaded: Iterable[ImageFile], earlier: Iterable[ImageFile] = ()) -> None:
        self._by_stem = _grouped(earlier) | _grouped(uploaded)

    def find(self, name: str, folder: str = "") -> ImageFile:
        """The image that `name` means, in a label file that lies in `folder`."""
        name = tidy_path(name.strip())
        if _parts(name)[-1] not in self._by_stem:
            name = unquote(name)
        parts, beside, file_name = _parts(name), tidy_path(f"{folder}/{name}"), name.rpartition("/")[2]

        def rank(image: ImageFile) -> tuple[object, ...]:
            path = image.path
            nearness = path == beside, _shared_ending(parts, _parts(path)), path.startswith(f"{folder}/")
            return *nearness, path.casefold().endswith(file_name.casefold()), path.endswith(file_name)

        candidates = [each for each in self._by_stem.get(parts[-1], []) if _may_mean(parts, _parts(each.path))]
        return _best(name, candidates, rank)

    def partner(self, path: str) -> ImageFile:
        """The image that a file is named after: `train/labels/a.txt` belongs to `train/images/a.png`."""
        *folders, name = path.casefold().split("/")
        stem = name.rpartition(".")[0]
        stems = (stem, _parts(stem)[-1], stem.removesuffix("_mask").removesuffix("-mask"))
        place = [each for each in folders if each not in _ROLE_FOLDERS]
        namesakes = next((self._by_stem[each] for each in stems if each in self._by_stem), [])

        def rank(image: ImageFile) -> tuple[object, ...]:
            own = [each for each in _parts(image.path)[:-1] if each not in _ROLE_FOLDERS]
            same_case = image.path.rpartition("/")[2].rpartition(".")[0] == path.rpartition("/")[2].rpartition(".")[0]
            return own == place, _shared_ending(own, place), same_case

        candidates = [
            each
            for each in namesakes
            if len(_subsets(folders) | _subsets(_parts(each.path)[:-1])) <= max(1, len(_subsets(folders)))
        ]
        return _best(path.rpartition("/")[2].rpartition(".")[0], candidates, rank)


def in_folder(path: str, names: Iterable[str]) -> bool:
    """Whether the innermost folder that names a role is one of these."""
    roles = [part for part in path.casefold().split("/")[:-1] if part in _ROLE_FOLDERS or part == "references"]
    return bool(roles) and roles[-1] in names


def _grouped(images: Iterable[ImageFile]) -> dict[str, list[ImageFile]]:
    by_stem = defaultdict(list)
    for image in images:
        by_stem[_parts(image.path)[-1]].append(image)
    return by_stem


def _best(name: str, candidates: Sequence[ImageFile], rank: Callable[[ImageFile], tuple[object, ...]]) -> ImageFile:
    if not candidates:
        raise NoSuchImage(f"No image is named '{name}'. Correct the name, or add the image.")
    if len(candidates) == 1:
        return candidates[0]
    first, second, *_ = sorted(candidates, key=rank, reverse=True)
    if rank(first) == rank(second):
        fix = "Upload the labels with their image." if first.path == second.path else "Give its folder and extension."
        raise Refusal(f"'{name}' could be {first.path} or {second.path}. {fix}")
    return first


def _may_mean(parts: list[str], own: list[str]) -> bool:
    """`day1/a.png` never means `day2/a.png`, but a full path from another computer may mean any `a.png`."""
    return (
        _shared_ending(parts, own) >= min(2, len(parts), len(own))
        or len(parts) > 2
        or parts[0] in (*IMAGE_FOLDERS, "..")
    )


def _subsets(folders: Iterable[str]) -> set[str]:
    return {SUBSET_NAMES[each] for each in folders if each in SUBSET_NAMES}


def _parts(path: str) -> list[str]:
    return (path.rpartition(".")[0] if is_image(path) else path).casefold().split("/")


def _shared_ending(first: list[str], second: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first[::-1], second[::-1], strict=False)))
