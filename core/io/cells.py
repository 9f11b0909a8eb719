"""The rows of cells in a text table or a workbook, before anything is known of their meaning."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from homolog.core.base.errors import InputError
from homolog.core.base.limits import MOST_TABLE_BYTES
from homolog.core.io.guard import existing_file, extension, reading

MOST_CELLS = 20_000_000
# A line that no table has. It goes last, where a quote that is never closed swallows it.
END = "\uffff"
SPACED_CELL = re.compile(r'"([^"]*)"|(\S+)')
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Cells:
    """One way to read a file: a workbook's `sheet`, or text under one `separator`. `rows` are numbered and not blank.

    `open_quote` is the line on which a quote begins that seems to swallow the rows after it. Cells that are parted
    `by_spaces` cannot be empty, so a short row does not say which it lacks.
    """

    rows: list[Row]
    sheet: str = ""
    open_quote: int | None = None
    by_spaces: bool = False


def read_text(path: Path) -> str:
    existing_file(path, MOST_TABLE_BYTES)
    with reading(path):
        try:
            return path.read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(path, "it is not UTF-8 text", 'Save it as "CSV UTF-8"') from error


def read_cells(path: Path) -> list[Cells]:
    """Each visible sheet, or the rows under each separator that the text may use."""
    if extension(path) == ".xlsx":
        with reading(existing_file(path, MOST_TABLE_BYTES)):
            return _workbook(path)
    text = read_text(path)
    with reading(path):
        readings = [_separated(text, mark) for mark in [mark for mark in "\t;,|" if mark in text] or [","]]
    spaced = _spaced(text)
    return [*readings, spaced] if spaced else readings


def _spaced(text: str) -> Cells | None:
    """As FreeSurfer and R write tables, unless the text has another separator. Lines that begin with # are comments."""
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), 1)}
    lines = {number: line for number, line in lines.items() if line and not line.startswith("#")}
    rows = [(number, [_plain(a or b) for a, b in SPACED_CELL.findall(line)]) for number, line in lines.items()]
    # Tables that are aligned by hand mix tabs and spaces.
    separators = ";,|" if len({len(cells) for _, cells in rows}) == 1 else "\t;,|"
    if not rows or any(all(mark in line for line in list(lines.values())[-2:]) for mark in separators):
        return None
    return Cells(rows, by_spaces=True)


def _plain(cell: object) -> str:
    return "" if cell is None else str(cell).strip().replace("−", "-").replace("\xa0", " ")


def _separated(text: str, separator: str) -> Cells:
    reader = csv.reader(io.StringIO(f"{text}\n{END}"), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    line = 1
    swallowing = []
    for cells in reader:
        later_lines = [part for cell in cells for part in cell.split("\n")[1:]]
        # A note may run over several lines. One whose lines are as wide as the table has taken in its rows.
        width = max([2, *(len(earlier) for _, earlier in rows[:50])]) if later_lines else 0
        if any(part == END or part.count(separator) + 1 >= width for part in later_lines):
            swallowing.append(line)
        if any(plain := [_plain(cell) for cell in cells]) and plain != [END]:
            rows.append((line, plain))
        line = reader.line_num + 1
    return Cells(rows, open_quote=next(iter(swallowing), None))


def _workbook(path: Path) -> list[Cells]:
    from openpyxl import load_workbook

    content = io.BytesIO(path.read_bytes())
    if sum(part.file_size for part in ZipFile(content).infolist()) > 5 * MOST_TABLE_BYTES:
        raise InputError(path, "it unpacks to more than the limit of 1,000 MB", "Make it smaller")
    book = load_workbook(content, read_only=True, data_only=True)
    return [Cells(_sheet_rows(path, sheet), sheet.title) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _sheet_rows(path: Path, sheet: Any) -> list[Row]:
    # The stored size may be out of date, which cuts rows off, or reach to a stray cell, which pads every row.
    sheet.reset_dimensions()
    rows = []
    count = 0
    for line, values in enumerate(sheet.values, 1):
        if (count := count + len(values)) > MOST_CELLS:
            raise InputError(path, f"it has more than {MOST_CELLS:,} cells", "Delete its unused columns")
        cells = [_plain(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((line, cells))
    return rows
