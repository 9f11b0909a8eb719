"""Anatomical names for labels. Numbering schemes differ, so the scheme is always the user's choice."""

from __future__ import annotations

import re
from importlib.resources import as_file, files
from pathlib import Path

from homolog.core.anatomy.heads import Side
from homolog.core.anatomy.structures import SIDE_WORDS, name_words
from homolog.core.errors import InputError
from homolog.core.reading.guard import extension
from homolog.core.reading.sheets import read_sheet, read_text

SCHEMES = ("freesurfer", "sample")


def label_names(scheme: str | Path) -> dict[int, str]:
    """One of SCHEMES, or a colour table: FreeSurfer's, Slicer's or ITK-SNAP's text, or a sheet with number and name."""
    if str(scheme).lower() in SCHEMES:
        with as_file(files("homolog.resources") / f"{str(scheme).lower()}.tsv") as path:
            return label_names(path)
    path = Path(scheme)
    if extension(path) in (".csv", ".tsv", ".xlsx"):
        sheet = read_sheet(
            path,
            [
                ("index", "label", "id", "value", "number", "labelvalue", "labelnumber"),
                ("name", "structure", "labelname"),
            ],
        )
        numbers = sheet.numbers([sheet.found[0]])[:, 0]
        if (numbers % 1).any():
            raise InputError(path, f'the column "{sheet.found[0]}" has fractions', "Labels must be whole numbers")
        return dict(zip(map(int, numbers), sheet.text(sheet.found[1]), strict=True))
    rows = re.findall(r'^\s*(\d+)\s+(?:[-\d.\s]+"(.*)"|([^\s"]*[^\d\s".][^\s"]*))', read_text(path), re.MULTILINE)
    if not rows:
        raise InputError(path, "no line starts with a label's number and its name", "Give a colour table")
    return {int(number): quoted or plain for number, quoted, plain in rows}


def side_of(names: list[str]) -> Side | None:
    """The side that all these anatomical names state."""
    words = [set(name_words(name)) for name in names]
    left, right = ([bool(own & marks) for own in words] for marks in SIDE_WORDS.values())
    if any(left) == any(right):
        return None
    return "left" if any(left) else "right"
