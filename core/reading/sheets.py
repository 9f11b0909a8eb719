"""Tables as spreadsheets save them. Every cell stays text until it is asked for as a number or a date."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from homolog.core.errors import InputError
from homolog.core.reading.guard import MOST_TABLE_BYTES, existing_file, extension, reading

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
Row = tuple[int, list[str]]


def read_text(path: Path) -> str:
    existing_file(path, MOST_TABLE_BYTES)
    with reading(path):
        try:
            return path.read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(path, "it is not UTF-8 text", 'Save it as "CSV UTF-8"') from error


def heading_key(heading: str) -> str:
    """Without case, spacing or a unit in brackets."""
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", heading.casefold())


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


@dataclass(frozen=True)
class Sheet:
    """`rows` pair a line number with the cells. `found` are the headings that met the caller's needs, in order."""

    path: Path
    headings: list[str]
    rows: list[Row]
    found: list[str]

    def heading(self, *spellings: str) -> str | None:
        keys = [heading_key(heading) for heading in self.headings]
        for key in map(heading_key, spellings):
            if keys.count(key) > 1:
                raise InputError(self.path, f'two columns are called "{key}"', "Rename one")
            if key in keys:
                return self.headings[keys.index(key)]
        return None

    def text(self, heading: str) -> list[str]:
        column = self.headings.index(heading)
        return [cells[column] for _, cells in self.rows]

    def only(self, rows: Sequence[int]) -> Sheet:
        return replace(self, rows=[self.rows[row] for row in rows])

    def numbers(self, headings: Sequence[str]) -> np.ndarray:
        """(rows, headings). A comma is the decimal mark, unless it could as well group thousands."""
        columns = [self.text(heading) for heading in headings]
        commas = [cell for cells in columns for cell in cells if "," in cell]
        unclear = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
        points = any("." in cell for cells in columns for cell in cells)
        for heading, cells in zip(headings, columns, strict=True):
            for (line, _), cell in zip(self.rows, cells, strict=True):
                where = f'line {line}, column "{heading}"'
                if not is_number(cell) or not np.isfinite(float(cell.replace(",", "."))):
                    cause = f'{where} holds "{cell[:30]}", which is no plain number' if cell else f"{where} is empty"
                    raise InputError(self.path, cause, "Put a number there, or remove the row")
                if "," in cell and (unclear or points):
                    cause = f'in {where}, the comma of "{cell}" may mark decimals or thousands'
                    raise InputError(self.path, cause, "Write all numbers with one decimal mark and no grouping")
        return np.array([[float(cell.replace(",", ".")) for cell in cells] for cells in columns]).T


def read_sheet(path: Path, needs: Sequence[Sequence[str]] = ()) -> Sheet:
    """`needs` lists the spellings of each column that must be there. Titles above the header are passed over.

    Without needs, the header is the first row as wide as the table, and a table may lack one.
    """
    tables = [_filled(rows) for rows in _readings(path)]
    for rows in tables if needs else ():
        for index, (_, cells) in enumerate(rows[:50]):
            found = [Sheet(path, cells, [], []).heading(*spellings) for spellings in needs]
            if all(found):
                return _sheet(path, cells, rows[index + 1 :], [heading for heading in found if heading])
    if needs:
        wanted = ", ".join(f'"{spellings[0]}"' for spellings in needs)
        raise InputError(path, f"no row of headings has the columns {wanted}", "Add or rename them")
    rows = max(tables, key=lambda rows: sum(is_number(cell) for _, cells in rows[:200] for cell in cells))
    if not rows:
        raise InputError(path, "the table is empty", "Give a table with a row for each item")
    width = Counter(sum(map(bool, cells)) for _, cells in rows).most_common(1)[0][0]
    first = next(
        index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) >= max(width - 1, min(width, 2))
    )
    if any(map(is_number, rows[first][1])) and rows[first][1][:3] != ["0", "1", "2"]:
        return _sheet(path, [f"column {number + 1}" for number in range(len(rows[first][1]))], rows[first:], [])
    return _sheet(path, rows[first][1], rows[first + 1 :], [])


def _readings(path: Path) -> list[list[list[str]]]:
    """The rows under each separator that the file may use."""
    if extension(path) == ".xlsx":
        from openpyxl import load_workbook

        with reading(existing_file(path, MOST_TABLE_BYTES)):
            book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
            return [[["" if cell is None else str(cell) for cell in row] for row in book.worksheets[0].values]]
    text = read_text(path)
    with reading(path):
        marks = [mark for mark in "\t;,|" if mark in text] or [","]
        return [list(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)) for mark in marks]


def _filled(rows: list[list[str]]) -> list[Row]:
    stripped = ([cell.strip().replace("−", "-").replace("\xa0", " ") for cell in row] for row in rows)
    return [(line, cells) for line, cells in enumerate(stripped, 1) if any(cells)]


def _sheet(path: Path, headings: list[str], rows: list[Row], found: list[str]) -> Sheet:
    rows = [(line, cells + [""] * (len(headings) - len(cells))) for line, cells in rows if cells != headings]
    if not rows:
        raise InputError(path, "the table has headings but no rows", "Add the rows")
    if re.fullmatch(r"(grand)?totals?|sum|mean|average", heading_key(rows[-1][1][0])):
        raise InputError(path, f'line {rows[-1][0]} is a summary ("{rows[-1][1][0]}") and no item', "Remove that row")
    for line, cells in rows:
        if any(cells[len(headings) :]):
            raise InputError(path, f"line {line} has more cells than there are headings", "Check its separators")
    kept = [column for column, heading in enumerate(headings) if heading or any(cells[column] for _, cells in rows)]
    names = [headings[column] or f"unnamed {column + 1}" for column in kept]
    if len(set(names)) < len(names):
        raise InputError(path, f'two columns are called "{Counter(names).most_common(1)[0][0]}"', "Rename one")
    return Sheet(path, names, [(line, [cells[column] for column in kept]) for line, cells in rows], found)
