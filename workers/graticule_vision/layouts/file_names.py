"""Matches the names that label files give to the images of an upload. An ambiguous name is never guessed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from urllib.parse import unquote

from graticule_domain.errors import Refusal
from graticule_domain.uploads import is_image, tidy_path
from graticule_vision.formats.tables import SUBSET_NAMES
from graticule_vision.layouts.contents import ImageFile

VOC_MASK_FOLDERS = frozenset({"segmentationobject", "segmentationclass"})
MASK_FOLDERS = VOC_MASK_FOLDERS | {"masks", "mask", "labels", "label", "annotations"}
MASK_ENDING = re.compile(r"[_-]mask$")
MASTER_FOLDERS = frozenset({"masters", "master"})
IMAGE_FOLDERS = frozenset({"images", "image", "imgs", "img", "scans", "scan", "jpegimages"})
_ROLE_FOLDERS = MASK_FOLDERS | MASTER_FOLDERS | IMAGE_FOLDERS
_ELSEWHERE = re.compile(r"[/\\]|\.\.|\w+:")


class NoSuchImage(Refusal):
    pass


class FileIndex:
    """Finds an image with or without its folders or extension, in any letter case.

    Images that the dataset already has are looked at only when none in the upload has the name.
    """

    def __init__(self, uploaded: Sequence[ImageFile], earlier: Sequence[ImageFile] = ()) -> None:
        self._by_stem = _grouped(earlier) | _grouped(uploaded)
        self._places = {_place(image.path) for image in (*uploaded, *earlier)}
        self._folders = {folder for place in self._places for folder in place}

    def find(self, given: str, label_file: str) -> ImageFile:
        """The image that a name inside a label file means."""
        name = tidy_path(given.strip())
        if _parts(name)[-1] not in self._by_stem:
            name = unquote(name)
        folder, _, title = label_file.rpartition("/")
        parts, beside, file_name = _parts(name), tidy_path(f"{folder}/{name}"), name.rpartition("/")[2]
        from_elsewhere = bool(_ELSEWHERE.match(given.strip()))

        def may_mean(own: list[str]) -> bool:
            """`day1/a.png` never means `day2/a.png`; a path from another computer may, unless `day1` is here too."""
            if _shared_ending(parts, own) >= min(len(parts), len(own)):
                return True
            named = _place(name)
            if named and named[-1] in self._folders:
                return named[-1] in own
            return from_elsewhere or not named or (_shared_ending(parts, own) > 1 and parts[-2] not in _ROLE_FOLDERS)

        def rank(image: ImageFile) -> tuple[object, ...]:
            path = image.path
            nearness = path == beside, _shared_ending(parts, _parts(path)), path.startswith(f"{folder}/")
            # COCO's instances_train.json describes the folder train.
            in_title = any(title.casefold().rpartition(".")[0].endswith(f"_{each}") for each in _place(path))
            return *nearness, in_title, path.casefold().endswith(file_name.casefold()), path.endswith(file_name)

        return _best(name, [each for each in self._by_stem.get(parts[-1], []) if may_mean(_parts(each.path))], rank)

    def partner(self, path: str) -> ImageFile:
        """The image that a file is named after: `day1/labels/a.txt` belongs to `day1/images/a.png`."""
        name, place = path.rpartition("/")[2].rpartition(".")[0], _place(path)
        stems = (name.casefold(), _parts(name)[-1], MASK_ENDING.sub("", name.casefold()))
        namesakes = next((self._by_stem[each] for each in stems if each in self._by_stem), [])

        def may_mean(own: tuple[str, ...]) -> bool:
            """A folder that has images of its own has no say about others, nor has one subset about another."""
            return (
                own == place
                if self.has_images_beside(path)
                else len(_subsets(own) | _subsets(place)) <= max(1, len(_subsets(place)))
            )

        def rank(image: ImageFile) -> tuple[object, ...]:
            same_case = image.path.rpartition("/")[2].rpartition(".")[0] == name
            return _shared_ending(_place(image.path), place), same_case

        return _best(name, [each for each in namesakes if may_mean(_place(each.path))], rank)

    def has_images_beside(self, path: str) -> bool:
        return _place(path) in self._places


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


def _place(path: str) -> tuple[str, ...]:
    """A file's folders, without those that only say what sort of file it is."""
    return tuple(part for part in path.casefold().split("/")[:-1] if part not in _ROLE_FOLDERS)


def _subsets(folders: Iterable[str]) -> set[str]:
    return {SUBSET_NAMES[each] for each in folders if each in SUBSET_NAMES}


def _parts(path: str) -> list[str]:
    return (path.rpartition(".")[0] if is_image(path) else path).casefold().split("/")


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first[::-1], second[::-1], strict=False)))
