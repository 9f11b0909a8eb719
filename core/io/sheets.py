"""Tables as spreadsheets save them. Every cell stays text until it is asked for as a number or a date."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.base.errors import InputError, listed
from homolog.core.io.cells import Cells, Row, read_cells

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def heading_key(heading: str) -> str:
    """Without case, spacing or a unit in brackets."""
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", heading.casefold())


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


@dataclass(frozen=True)
class Sheet:
    """`rows` pair a line number with the cells. `found` are the headings that met the caller's needs, in order.

    One that was made from a folder has a `note` that says how.
    """

    path: Path
    headings: list[str]
    rows: list[Row]
    found: list[str]
    note: str = ""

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

    @property
    def ids(self) -> list[str]:
        """Of a table whose first need was a column of ids."""
        return self.text(self.found[0])

    def keyed_by(self, *headings: str) -> Sheet:
        return replace(self, found=list(headings))

    def only(self, rows: Sequence[int]) -> Sheet:
        return replace(self, rows=[self.rows[row] for row in rows])

    def with_column(self, heading: str, cells: Iterable[object]) -> Sheet:
        rows = [(line, [*row, str(cell)]) for (line, row), cell in zip(self.rows, cells, strict=True)]
        return replace(self, headings=[*self.headings, heading], rows=rows)

    def without_columns(self, headings: Sequence[str]) -> Sheet:
        kept = [place for place, heading in enumerate(self.headings) if heading not in headings]
        rows = [(line, [cells[place] for place in kept]) for line, cells in self.rows]
        return replace(self, headings=[self.headings[place] for place in kept], rows=rows)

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
    tables = read_cells(path)
    if needs:
        return _needed_sheet(path, tables, needs)
    if not (tables := [table for table in tables if table.rows]):
        raise InputError(path, "the table is empty", "Give a table with a row for each item")
    if tables[0].sheet:
        table = tables[0]
        _refuse_twin_sheets(path, [other for other in tables if other.rows[0][1] == table.rows[0][1]])
    else:
        # A column of text has spaces too, but not as many in each row.
        tables = [split for split in tables if not split.by_spaces or len({len(cells) for _, cells in split.rows}) == 1]
        table = max(tables, key=lambda split: sum(is_number(cell) for _, cells in split.rows[:200] for cell in cells))
    _refuse_open_quote(path, table)
    rows = table.rows
    width = Counter(sum(map(bool, cells)) for _, cells in rows).most_common(1)[0][0]
    first = next(
        index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) >= max(width - 1, min(width, 2))
    )
    if any(map(is_number, rows[first][1])) and rows[first][1][:3] != ["0", "1", "2"]:
        return _sheet(path, [f"column {number + 1}" for number in range(len(rows[first][1]))], rows[first:], [])
    return _sheet(path, rows[first][1], rows[first + 1 :], [])


def sheet_of_frame(frame: Any, name: str, needs: Sequence[Sequence[str]] = ()) -> Sheet:
    """A pandas data frame, under the rules of a file. A named index counts as a column, and lines count from 1."""
    frame = frame.reset_index() if any(frame.index.names) else frame
    headings = [str(heading) for heading in frame.columns]
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = [(line, [_frame_cell(cell) for cell in row]) for line, row in enumerate(cells, 1)]
    if needs:
        return _needed_sheet(Path(name), [Cells([(0, headings), *rows])], needs)
    return _sheet(Path(name), headings, rows, [])


def sheet_of_records(path: Path, records: Sequence[tuple[int, dict[str, str]]], note: str) -> Sheet:
    """Each has its line. The first column names the rows, and a cell that a record lacks is empty."""
    headings = list(dict.fromkeys(heading for _, record in records for heading in record))
    rows = [(line, [record.get(heading, "") for heading in headings]) for line, record in records]
    return Sheet(path, headings, rows, headings[:1], note)


def _frame_cell(value: object) -> str:
    """One gap makes pandas turn a column of whole numbers, such as labels, into floats."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def _headed(path: Path, table: Cells, needs: Sequence[Sequence[str]]) -> tuple[int, list[str]] | None:
    """The first row that has all the needed headings, and how it spells them."""
    # A row that starts with # is most likely a title.
    for index, (_, cells) in sorted(enumerate(table.rows[:50]), key=lambda row: row[1][1][0].startswith("# ")):
        spelt = [Sheet(path, cells, [], []).heading(*spellings) for spellings in needs]
        if all(spelt):
            return index, [heading for heading in spelt if heading]
    return None


def _needed_sheet(path: Path, tables: list[Cells], needs: Sequence[Sequence[str]]) -> Sheet:
    headed = [(table, *header) for table in tables if (header := _headed(path, table, needs))]
    if not headed:
        wanted = ", ".join(f'"{spellings[0]}"' for spellings in needs)
        raise InputError(path, f"no row of headings has the columns {wanted}", "Add or rename them")
    table, index, found = headed[0]
    headings = table.rows[index][1]
    if table.sheet:
        _refuse_twin_sheets(path, [other for other, row, _ in headed if other.rows[row][1] == headings])
    _refuse_open_quote(path, table)
    rows = table.rows[index + 1 :]
    for line, cells in rows if table.by_spaces else ():
        if len(cells) != len(headings):
            cause = f"spaces part line {line} into {len(cells)} cells, and the headings into {len(headings)}"
            raise InputError(path, cause, "Write NA for an empty cell, and put quotes round one that holds a space")
    if table.sheet:
        # No stray separator can shift a workbook's cells, so what stands beyond the headings is only a note.
        rows = [(line, cells[: len(headings)]) for line, cells in rows if any(cells[: len(headings)])]
    return _sheet(path, headings, rows, found)


def _refuse_twin_sheets(path: Path, tables: list[Cells]) -> None:
    if len(tables) > 1:
        cause = f"the sheets {listed([table.sheet for table in tables])} have the same columns"
        raise InputError(path, cause, "Join them into one, or hide those that are not meant")


def _refuse_open_quote(path: Path, table: Cells) -> None:
    if table.open_quote is not None:
        cause = f"a quotation mark on line {table.open_quote} is not closed, and takes in the rows after it"
        raise InputError(path, cause, "Close or remove it")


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
    # Where columns are asked for by name, two namesakes do no harm until then.
    if len(set(names)) < len(names) and not found:
        raise InputError(path, f'two columns are called "{Counter(names).most_common(1)[0][0]}"', "Rename one")
    return Sheet(path, names, [(line, [cells[column] for column in kept]) for line, cells in rows], found)
