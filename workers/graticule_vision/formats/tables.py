"""`labels.csv` and `labels.xlsx`: a row of facts for each image."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from graticule_domain import limits
from graticule_domain.facts import Facts
from graticule_domain.geometry import Box
from graticule_domain.labels import LabelStatus
from graticule_domain.splits import Subset
from graticule_domain.spreadsheets import csv_text
from graticule_domain.uploads import suffix_of
from graticule_vision.formats.spreadsheets import header_key, rows_under_header

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
SUBSET_NAMES = {
    **dict.fromkeys(("train", "training"), Subset.TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), Subset.VAL),
    **dict.fromkeys(("test", "testing"), Subset.TEST),
}
# For each column, the headers that may name it, best first.
_HEADERS = {
    "file": ("file", "filename", "path", "image", "imagename"),
    "label": ("label", "class", "labels", "classname"),
    "specimen": ("specimen", "group", "specimenid", "specimenname", "sample", "sampleid"),
    "um_per_px": ("umperpx", "μmperpx", "umperpixel", "μmperpixel", "umpx", "μmpx"),
    "split": ("split",),
    "label_status": ("labelstatus",),
    "crop_px": ("croppx",),
    "size_crop_px": ("sizecroppx",),
}
_UNCONFIRMED = {status.value: status for status in (LabelStatus.DRAFT, LabelStatus.MODEL_LABELLED)}
_NO_LABEL = ("n/a", "#n/a", "nan", "null", "?", "-", "–")
# These may well be the names of classes.
_NO_VALUE = (*_NO_LABEL, "na", "none", "unknown")


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    facts: Facts
    warnings: Sequence[str]


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    has_labels: bool


def is_table(path: str) -> bool:
    return suffix_of(path) in TABLE_SUFFIXES and PurePosixPath(path).stem.lower().startswith("label")


def read(content: bytes, name: str) -> Table:
    def is_header(cells: list[str]) -> bool:
        return "file" in _columns(cells) and sum(map(bool, cells)) > 1

    sheets = [
        (header, _columns(header), rows)
        for header, rows in rows_under_header(content, name, is_header, ("file", "label", "specimen"))
    ]
    read_rows = [_row(line, cells, header, columns) for header, columns, rows in sheets for line, cells in rows]
    return Table(read_rows, any("label" in columns for _, columns, _ in sheets))


def write(images: Iterable[tuple[str, Facts]]) -> str:
    described = list(images)
    extra = list(dict.fromkeys(title for _, facts in described for title in facts.metadata))
    rows = (
        [path, each.label, each.specimen, each.um_per_px, each.subset, each.status]
        + [box and " ".join(map(str, box)) for box in (each.crop, each.size_crop)]
        + list(map(each.metadata.get, extra))
        for path, each in described
    )
    return csv_text([*_HEADERS, *extra], rows)


def _columns(header: list[str]) -> dict[str, int]:
    keys = list(map(header_key, header))
    found = {column: [keys.index(name) for name in names if name in keys] for column, names in _HEADERS.items()}
    return {column: places[0] for column, places in found.items() if places}


def _row(line: int, cells: list[str], header: list[str], columns: dict[str, int]) -> Row:
    value = dict.fromkeys(_HEADERS, "") | {
        column: cells[place] for column, place in columns.items() if place < len(cells)
    }
    if any(cells[len(header) :]):
        warning = "It has more cells than the header, so it was not read. Put quotes around cells with commas."
        return Row(line, value["file"], Facts(), [warning])
    names = value["label"], value["specimen"]
    if max(map(len, names)) > limits.NAME_CHARACTERS or re.search(r"[\x00-\x1f]", "".join(names)):
        warning = f"It was not read. Keep a label or specimen to {limits.NAME_CHARACTERS} printable characters."
        return Row(line, value["file"], Facts(), [warning])
    scale, split, specimen = (
        "" if value[key].casefold() in _NO_VALUE else value[key] for key in ("um_per_px", "split", "specimen")
    )
    warnings = []
    if (um_per_px := _positive_number(scale)) is None and scale:
        warnings.append(f"The scale '{scale}' is not a positive number, so it was left out. Write it like 0.25.")
    if (subset := SUBSET_NAMES.get(split.casefold())) is None and split:
        warnings.append(f"The split '{split}' was left out. Write train, val or test.")
    crops = [_box(value[column], warnings) for column in ("crop_px", "size_crop_px")]
    others = enumerate(zip(header, cells, strict=False))
    metadata = {title: cell for place, (title, cell) in others if title and cell and place not in columns.values()}
    label = "" if value["label"].casefold() in _NO_LABEL else value["label"]
    status = _UNCONFIRMED.get(value["label_status"].casefold())
    return Row(line, value["file"], Facts(label, specimen, um_per_px, subset, metadata, status, *crops), warnings)


def _box(text: str, warnings: list[str]) -> Box | None:
    if re.fullmatch(r"([0-9]{1,9}[ ,;]+){3}[0-9]{1,9}", text):
        return Box(*map(int, re.findall("[0-9]+", text)))
    if text and text.casefold() not in _NO_VALUE:
        warnings.append(f"The crop '{text}' was left out. Write the corners of the part to keep, like 0 0 640 480.")
    return None


def _positive_number(text: str) -> float | None:
    # No microscope has thousands of micrometres to a pixel, so a comma is a decimal comma.
    try:
        number = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return None
    return number if 0 < number < math.inf else None
