"""Reads `labels.csv` and `labels.xlsx` as people save them."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

import charset_normalizer
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_domain.splits import Subset
from graticule_domain.uploads import open_zip, suffix_of

SUBSET_NAMES = {
    **dict.fromkeys(("train", "training"), Subset.TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), Subset.VAL),
    **dict.fromkeys(("test", "testing"), Subset.TEST),
}
# For each column, the headers that may name it, best first. Headers are compared by their letters and digits alone.
_HEADERS = {
    "file": ("file", "filename", "path", "image", "imagename"),
    "label": ("label", "class"),
    "specimen": ("specimen", "group"),
    "um_per_px": ("umperpx", "μmperpx", "umpx", "μmpx"),
    "split": ("split",),
}
_HEADER_WITHIN_ROWS = 50


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    label: str = ""
    specimen: str = ""
    um_per_px: float | None = None
    subset: Subset | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    has_labels: bool


def is_table(path: str) -> bool:
    return suffix_of(path) in (".csv", ".tsv", ".xlsx") and PurePosixPath(path).stem.lower().startswith("label")


def read_table(path: Path, name: str) -> Table:
    if path.stat().st_size > limits.TABLE_BYTES:
        raise Refusal(f"The table is over the limit of {limits.TABLE_BYTES >> 20} MB. Remove columns, or split it.")
    try:
        for grid in _sheets(path, name) if suffix_of(name) == ".xlsx" else _readings(path):
            lines = ((line, [cell.replace("\0", "").strip() for cell in cells]) for line, cells in enumerate(grid, 1))
            for _, header in islice(lines, _HEADER_WITHIN_ROWS):
                columns = _columns(header)
                if "file" in columns and sum(map(bool, header)) > 1:
                    rows = [
                        _row(line, cells, header, columns) for line, cells in lines if any(cells) and cells != header
                    ]
                    return Table(rows, "label" in columns)
    except (csv.Error, CalamineError) as error:
        raise Refusal(f"The table cannot be read ({error}). Save it again as CSV or XLSX.") from error
    raise Refusal("The table has no header with a 'file' column. Start it with a row such as: file,label,specimen")


def _readings(path: Path) -> Iterator[Iterator[list[str]]]:
    """The file's rows under each separator; only the right one shows a header."""
    text = str(charset_normalizer.from_path(path).best() or "")
    for separator in ",;\t|":
        yield csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _sheets(path: Path, name: str) -> Iterator[Iterator[list[str]]]:
    with path.open("rb") as stream:
        open_zip(stream, name)
        stream.seek(0)
        workbook = CalamineWorkbook.from_filelike(stream)
    for title in workbook.sheet_names:
        yield _cells(workbook.get_sheet_by_name(title, load_merged_cells=True))


def _cells(sheet: CalamineSheet) -> Iterator[list[str]]:
    # A spreadsheet holds the name 12 as the number 12.0.
    rows = [
        [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    # A specimen merged down over its fields belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return iter(rows)


def _columns(header: list[str]) -> dict[str, int]:
    keys = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    found = {column: [keys.index(name) for name in names if name in keys] for column, names in _HEADERS.items()}
    return {column: places[0] for column, places in found.items() if places}


def _row(line: int, cells: list[str], header: list[str], columns: dict[str, int]) -> Row:
    if any(cells[len(header) :]):
        warning = (
            "It has more cells than the header, so only its file name was read. Put quotes around cells with commas."
        )
        return Row(line, cells[columns["file"]], warnings=(warning,))
    value = {column: cells[place] if place < len(cells) else "" for column, place in columns.items()}
    warnings = []
    um_per_px = _positive_number(scale := value.get("um_per_px", ""))
    if scale and um_per_px is None:
        warnings.append(f"The scale '{scale}' is not a positive number, so it was left out. Write it like 0.25.")
    subset = SUBSET_NAMES.get((split := value.get("split", "")).casefold())
    if split and subset is None:
        warnings.append(f"The split '{split}' was left out. Write train, val or test.")
    others = enumerate(zip(header, cells, strict=False))
    metadata = {title: cell for place, (title, cell) in others if title and cell and place not in columns.values()}
    label, specimen = value.get("label", ""), value.get("specimen", "")
    return Row(line, value["file"], label, specimen, um_per_px, subset, metadata, tuple(warnings))


def _positive_number(text: str) -> float | None:
    # No microscope has thousands of micrometres to a pixel, so a comma is a decimal comma.
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if 0 < number < math.inf else None
