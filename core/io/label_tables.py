"""Anatomical names for labels, from a shipped numbering or the user's colour table."""

from __future__ import annotations

import re
from importlib.resources import as_file, files
from pathlib import Path

from homolog.core.base.errors import InputError
from homolog.core.io.cells import read_text
from homolog.core.io.guard import extension
from homolog.core.io.sheets import read_sheet

SCHEMES = {"freesurfer": "FreeSurfer", "neuromorphometrics": "Neuromorphometrics", "sample": "The sample (abagen)"}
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
    "roiid",
)
NAME_HEADINGS = ("name", "structure", "labelname", "structurename", "roiname")
# A number, and then ITK-SNAP's colours and quoted name, or a name and FreeSurfer's or Slicer's colours.
COLOUR_LINE = re.compile(r'(\d+)\s+(?:[-\d.\s]+"(.*)"|([^\t]+?)(?:\t.*|(?: +[\d.]+){3,}(?:\s.*)?)?)')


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
