"""Rows of a CSV or XLSX file as people save it, and CSV that is safe to open."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from graticule_domain import limits
from graticule_domain.errors import Refusal
from graticule_domain.spreadsheets import FORMULA
from graticule_domain.uploads import suffix_of
from graticule_domain.zips import ZIP_DAMAGE, open_entry, open_zip
from graticule_vision.formats.text import decoded

_HEADER_WITHIN_ROWS = 50
_CELL_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d+)""")


def header_key(cell: str) -> str:
    """Headers are compared by their letters and digits alone."""
    return re.sub(r"[\W_]", "", cell.casefold())


def rows_under_header(
    content: bytes, name: str, is_header: Callable[[list[str]], bool], example: Sequence[str]
) -> list[tuple[list[str], list[tuple[int, list[str]]]]]:
    """For each sheet that has one, the header and the filled rows below it with their numbers."""
    is_workbook, found = suffix_of(name) == ".xlsx", []
    try:
        for grid in _sheets(content, name) if is_workbook else _readings(content):
            lines = ((line, [_plain(cell) for cell in cells]) for line, cells in enumerate(grid, 1))
            if header := next((cells for _, cells in islice(lines, _HEADER_WITHIN_ROWS) if is_header(cells)), None):
                found.append((header, [(line, cells) for line, cells in lines if any(cells) and cells != header]))
                if not is_workbook:
                    break
    except (csv.Error, CalamineError, *ZIP_DAMAGE) as error:
        raise Refusal(f"The table cannot be read ({error}). Check its quotes, or save it again.") from error
    if found:
        return found
    raise Refusal(f"The table has no header with a 'file' column. Start it with a row such as: {','.join(example)}")


def _plain(cell: str) -> str:
    # Alt+Enter wraps a cell's text for the eye only.
    cell = " ".join(cell.replace("\0", "").split())
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _readings(content: bytes) -> Iterator[Iterator[list[str]]]:
    """The file's rows under each separator; only the right one shows a header."""
    text = decoded(content)
    for separator in ",;\t|":
        yield csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _sheets(content: bytes, name: str) -> Iterator[Iterator[list[str]]]:
    _check_extent(content, name)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for title in workbook.sheet_names:
        yield _cells(workbook.get_sheet_by_name(title, load_merged_cells=True))


def _check_extent(content: bytes, name: str) -> None:
    """The reader allocates every cell up to the farthest one, however few are filled."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        raise Refusal("The spreadsheet is damaged, or has a password. Save it again as XLSX or CSV.")
    archive = open_zip(io.BytesIO(content), name)
    too_large = Refusal(f"The sheet spans over {limits.TABLE_CELLS:,} cells, the limit. Save the table alone, as CSV.")
    if sum(entry.file_size for entry in archive.infolist()) > 4 * limits.LABEL_FILE_BYTES:
        raise too_large
    for entry in archive.infolist():
        rows = columns = 1
        for place in _CELL_PLACE.finditer(open_entry(archive, entry).read(entry.file_size)):
            column = sum((letter - 64) * 26**power for power, letter in enumerate(place[1][:4].upper()[::-1]))
            rows, columns = max(rows, int(place[2][:9])), max(columns, column)
        if rows * columns > limits.TABLE_CELLS:
            raise too_large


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
