"""A table that lists people and their files, as a study and a training both begin with."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from homolog.core.base.errors import InputError
from homolog.core.io.dicom.catalogue import holds_dicom
from homolog.core.io.sheets import Sheet

FILE_HEADINGS = ("file", "filename", "path")


def filled_in(sheet: Sheet, pattern: str) -> list[str]:
    """For each row, `pattern` with its {columns} filled in."""
    columns = {}
    for name in re.findall(r"\{(.*?)\}", pattern):
        if (heading := sheet.heading(name) or (sheet.found[0] if name == "id" else None)) is None:
            raise InputError(sheet.path, f'it has no column "{name}"', "Check the pattern")
        columns[name] = sheet.text(heading)
    parts = re.split(r"\{(.*?)\}", pattern)
    return [
        "".join(columns[part][row] if place % 2 else part for place, part in enumerate(parts))
        for row in range(len(sheet.rows))
    ]


def listed_files(sheet: Sheet, pattern: str, problems: list[str]) -> list[Path]:
    """For each row, the file or DICOM folder of `pattern`, beside the table. Those missing are added to `problems`."""
    files = []
    for (line, _), name in zip(sheet.rows, filled_in(sheet, pattern), strict=True):
        # A table made on Windows names its folders with backslashes.
        files.append(sheet.path.parent / name.replace("\\", "/"))
        if not name:
            problems.append(f"line {line} names no file")
        elif not (files[-1].is_file() or holds_dicom(files[-1])):
            problems.append(f'line {line}: there is no file "{name}"')
    return files


def level_of(cell: str) -> str:
    """A spreadsheet may write one whole number as 1 and as 1.0."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)


def twin_spellings(heading: str, names: Iterable[str]) -> Iterator[str]:
    """Names that differ only in case, spacing or leading zeros may be one or two, which only the user knows."""
    first_spelt: dict[str, str] = {}
    for name in dict.fromkeys(names):
        plain = re.sub(r"[\s_]|(?<![\d.,])0+(?=\d)", "", level_of(name).casefold())
        if (twin := first_spelt.setdefault(plain, name)) != name:
            yield f'"{heading}" has "{twin}" and "{name}", which look like one'
