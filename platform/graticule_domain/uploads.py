"""Which files of an upload matter."""

import itertools
import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Literal

from pydantic import BaseModel

from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_domain.kinds import Kind

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp"})
OTHER_PICTURES = (".heic", ".heif", ".gif", ".avif", ".jp2", ".psd", ".dm3", ".dm4", ".czi", ".lif", ".nd2", ".dng")
IMAGE_FORMATS = "JPEG, PNG, BMP, TIFF or WebP"
_SIGNS_OF_OBJECTS = {
    ".json": rb'"(shapes|regions|_via_\w+|annotations|categories|licenses|file_name)"\s*:',
    ".xml": rb"<annotation[\s>]",
    ".txt": rb"(?m)^\W*\d+([ \t]+-?[01]?[.,]\d+){4}",
    ".csv": rb"(?i)region_shape_attributes|\bx0\W+y0\b",
}
_SYSTEM_FILES = frozenset({"__macosx", "thumbs.db", "desktop.ini"})


class Problem(BaseModel, frozen=True):
    """Something wrong with one file: an `error` means that it was skipped."""

    file: str
    severity: Literal["error", "warning"]
    message: str


def tidy_path(path: str) -> str:
    """One spelling for a path, whichever system wrote it."""
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def check_path(path: str) -> None:
    if ".." in path.split("/"):
        raise Refusal("Its path points outside the upload. Remove the '..' from the path.")
    if len(path) > limits.PATH_CHARACTERS or "\0" in path:
        raise Refusal(f"Its path is over {limits.PATH_CHARACTERS:,} characters long or is not text. Rename it.")


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122 - it runs several times for each file of an upload


def is_image(path: str) -> bool:
    return suffix_of(path) in IMAGE_SUFFIXES


def is_label_file(path: str) -> bool:
    return suffix_of(path) in (".csv", ".tsv", ".xlsx", ".json", ".xml", ".txt", ".names", ".yaml", ".yml")


def is_zip(path: str) -> bool:
    return suffix_of(path) == ".zip"


def is_litter(path: str) -> bool:
    """Files that operating systems and office programs leave in folders."""
    return any(
        part.lower() in _SYSTEM_FILES or (part.startswith((".", "~$")) and part != "..") for part in path.split("/")
    )


def likely_kind(files: Mapping[str, Callable[[], bytes]]) -> Kind:
    """The kind of dataset that an upload is laid out as. Each path comes with a way to read the file's start."""
    paths = [path.casefold() for path in files]
    folders = {folder for path in paths for folder in path.split("/")[:-1]}
    if any(path.rpartition("/")[2] == "recipe.json" for path in paths):
        return Kind.KIT
    if {"scans", "masters"} <= folders:
        return Kind.CYLINDER
    if folders & {"masks", "segmentationobject"} or any(is_image(path) and "_mask." in path for path in paths):
        return Kind.SEGMENTATION
    # Instruments leave JSON, XML and text beside their images too, so a suffix proves nothing.
    for suffix, sign in _SIGNS_OF_OBJECTS.items():
        some = itertools.islice((start for path, start in files.items() if suffix_of(path) == suffix), 20)
        if any(re.search(sign, start().replace(b"\0", b"")) for start in some):
            return Kind.SEGMENTATION
    return Kind.CLASSIFICATION
