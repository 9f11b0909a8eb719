"""Anatomical names for labels. Numbering schemes differ, so the scheme is always the user's choice."""

from __future__ import annotations

import re
from collections.abc import Iterable
from importlib.resources import as_file, files
from pathlib import Path

from homolog.core.anatomy.heads import Side
from homolog.core.anatomy.structures import SIDE_WORDS, name_words, recognised, structure_words
from homolog.core.errors import InputError
from homolog.core.reading.cells import read_text
from homolog.core.reading.guard import extension
from homolog.core.reading.sheets import read_sheet

SCHEMES = ("freesurfer", "sample")
NUMBER_HEADINGS = (
    "index",
    "label",
    "id",
    "value",
    "number",
    "no",
    "labelvalue",
    "labelnumber",
    "labelid",
    "labelindex",
)
NAME_HEADINGS = ("name", "structure", "labelname", "structurename")
# A number, and then ITK-SNAP's colours and quoted name, or a name and FreeSurfer's or Slicer's colours.
COLOUR_LINE = re.compile(r'(\d+)\s+(?:[-\d.\s]+"(.*)"|([^\t]+?)(?:\t.*|(?: +[\d.]+){3,}(?:\s.*)?)?)')
# FreeSurfer's own table, against the names that Homolog ships for its numbers.
ABBREVIATIONS = {
    "3 rd": "third",
    "4 th": "fourth",
    "5 th": "fifth",
    "cerebellum": "cerebellar",
    "csf": "cerebrospinal fluid",
    "dc": "diencephalon",
    "wm": "white matter",
    "cc": "corpus callosum",
    "ctx": "",
    "bankssts": "banks of the superior temporal sulcus",
}


def label_names(scheme: str | Path) -> dict[int, str]:
    """One of SCHEMES, or a colour table: FreeSurfer's, Slicer's or ITK-SNAP's text, or a sheet with number and name."""
    if str(scheme).lower() in SCHEMES:
        with as_file(files("homolog.resources") / f"{str(scheme).lower()}.tsv") as path:
            return label_names(path)
    path = Path(scheme)
    text = "" if extension(path) == ".xlsx" else read_text(path)
    lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    rows = [row for line in lines if (row := COLOUR_LINE.fullmatch(line.strip()))]
    # A colour table has nothing but such lines, whatever its name ends in.
    if rows and len(rows) == len(lines):
        return {int(row[1]): (row[2] or row[3] or "").strip() for row in rows}
    sheet = read_sheet(path, [NUMBER_HEADINGS, NAME_HEADINGS])
    numbers = sheet.numbers([sheet.found[0]])[:, 0]
    if (numbers % 1).any():
        raise InputError(path, f'the column "{sheet.found[0]}" has fractions', "Labels must be whole numbers")
    return dict(zip(map(int, numbers), sheet.text(sheet.found[1]), strict=True))


def names_meant(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that `wanted` may stand for: the same one, or else the same words, or else the same structure.

    Without a side, it may stand for both.
    """
    names = list(dict.fromkeys(filter(None, names)))
    side = side_of([wanted])
    on_side = [name for name in names if side in (None, side_of([name]))]
    candidates = (
        [name for name in names if name.casefold() == wanted.casefold()],
        [name for name in names if (_spelling(name), side_of([name])) == (_spelling(wanted), side)],
        [name for name in on_side if _spelling(name) == _spelling(wanted)],
        [name for name in on_side if recognised(name) and recognised(name) == recognised(wanted)],
    )
    return next(filter(None, candidates), [])


def _spelling(name: str) -> str:
    """The same whatever the case, the punctuation and the place of the side."""
    words = " ".join(structure_words(name))
    for short, long in ABBREVIATIONS.items():
        words = re.sub(rf"\b{short}\b", long, words)
    return re.sub(r"(?<!\d) | (?!\d)", "", words) or name


def side_of(names: list[str]) -> Side | None:
    """The side that all these anatomical names state."""
    # L1 is a vertebra or a lesion, and no side.
    words = [set(name_words(re.sub(r"(?i)(?<![a-z])[lr](?=\d)", "", name))) for name in names]
    left, right = ([bool(own & marks) for own in words] for marks in SIDE_WORDS.values())
    if any(left) == any(right):
        return None
    return "left" if any(left) else "right"
