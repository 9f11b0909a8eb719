"""The tables that Homolog reads: feature views and landmarks."""

from __future__ import annotations

import csv
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError
from homolog.core.base.sources import sources_of
from homolog.core.geometry.frames import LPS_TO_RAS
from homolog.core.io.cells import read_text
from homolog.core.io.guard import extension, reading
from homolog.core.io.registry import reader
from homolog.core.io.sheets import Sheet, heading_key, is_number, read_sheet

MOST_ROWS = 20_000
FEWEST_ROWS = 8
# The columns of Slicer's .fcsv.
FCSV_POSITION = slice(1, 4)
FCSV_LABEL = 11
FCSV_STATUS = 14
# A landmark further than this share of the root of the area from its surface is taken to be in another frame.
FARTHEST_LANDMARK = 0.15


@reader("table", ".csv", ".tsv", ".xlsx")
def read_table(path: Path) -> Table:
    return replace(table_of(read_sheet(path)), sources=sources_of(path))


def table_of(sheet: Sheet) -> Table:
    """A column "class" or "label" holds true classes. Ids and columns of text are set aside, with a note."""
    path = sheet.path
    if not FEWEST_ROWS <= len(sheet.rows) <= MOST_ROWS:
        raise InputError(path, f"it has {len(sheet.rows):,} rows", f"A view needs {FEWEST_ROWS} to {MOST_ROWS:,}")
    classes = sheet.heading("class", "label")
    others = [heading for heading in sheet.headings if heading != classes]
    aside = [
        heading
        for heading in others
        if re.fullmatch(r"id|index|unnamed1", heading_key(heading))
        or not any(re.search(r"^\W*\d", cell) for cell in sheet.text(heading))
    ]
    if len(aside) == len(others):
        raise InputError(path, "it has no column of numbers", "Give a table of features")
    # In one order, so that tables with the same columns are seen to have them.
    used = sorted((heading for heading in others if heading not in aside), key=heading_key)
    notes = tuple(f'The column "{heading}" is not used as a feature.' for heading in aside)
    truth = None if classes is None else _classes(sheet.text(classes))
    return Table(path.stem, sheet.numbers(used), tuple(map(heading_key, used)), truth, notes)


def _classes(cells: list[str]) -> np.ndarray:
    return np.array([f"{float(cell.replace(',', '.')):g}" if is_number(cell) else cell.casefold() for cell in cells])


def with_landmarks(shape: Shape, path: Path) -> Shape:
    """Landmarks from a sheet with x, y, z in the shape's file's coordinates, or from Slicer's markups.

    Those of one name on different shapes are a pair. Without names, the rows pair up in order.
    """
    if extension(path) in (".json", ".fcsv"):
        text = read_text(path)
        with reading(path):
            names, points, in_lps = _markups_json(text) if extension(path) == ".json" else _markups_csv(text)
        # Slicer takes a mesh without a mark to be in LPS, so the landmarks placed on it are as the mesh is stored.
        points = LPS_TO_RAS(points) if in_lps == (shape.space is not None) else points
    else:
        sheet = read_sheet(path, [("x", "r", "l"), ("y", "a", "p"), ("z", "s")])
        points = sheet.numbers(sheet.found)
        named = sheet.heading("name", "label", "landmark", "id")
        names = sheet.text(named) if named else [str(row + 1) for row in range(len(points))]
        frame = {"r": points, "l": LPS_TO_RAS(points)}
        points = frame.get(heading_key(sheet.found[0]), shape.to_file.inverse()(points))
    names = [name.casefold() for name in names]
    for name, point in zip(names, points, strict=True):
        if not name or names.count(name) > 1:
            raise InputError(path, f'the landmark name "{name}" is empty or repeated', "Give each a name of its own")
        gap = np.linalg.norm(shape.surface.vertices - point, axis=1).min()
        if not gap < FARTHEST_LANDMARK * shape.surface.size:
            cause = f'the landmark "{name}" lies {gap:.1f} mm from {shape.name}'
            raise InputError(path, cause, "Check that it belongs to this shape, and is not in LPS for RAS")
    if not names:
        raise InputError(path, "it holds no point that has been placed", "Place the landmarks, and save them again")
    return replace(shape, landmarks=dict(zip(names, points, strict=True)), sources=shape.sources + sources_of(path))


def _markups_json(text: str) -> tuple[list[str], np.ndarray, bool]:
    markup = json.loads(text)["markups"][0]
    placed = [point for point in markup["controlPoints"] if point.get("positionStatus", "defined") == "defined"]
    points = np.array([point["position"] for point in placed], float).reshape(-1, 3)
    return _slicer_names([point["label"] for point in placed]), points, markup.get("coordinateSystem", "LPS") == "LPS"


def _markups_csv(text: str) -> tuple[list[str], np.ndarray, bool]:
    rows = [row for row in csv.reader(text.splitlines()) if any(row) and not row[0].startswith("#")]
    # Slicer 5 adds a column with the position's status, in which 2 means placed.
    rows = [row for row in rows if len(row) <= FCSV_STATUS or row[FCSV_STATUS].strip() in ("2", "")]
    points = np.array([row[FCSV_POSITION] for row in rows], float).reshape(-1, 3)
    return (
        _slicer_names([row[FCSV_LABEL] for row in rows]),
        points,
        bool(re.search(r"CoordinateSystem *= *(LPS|1)", text)),
    )


def _slicer_names(labels: list[str]) -> list[str]:
    """Slicer's own labels are the list's name and a number, as in F-1 and F_1-1. Only the number pairs them."""
    parts = [re.fullmatch(r"(.+)-(\d+)", label) for label in labels]
    if all(parts) and len({part[1] for part in parts if part}) == 1:
        return [part[2] for part in parts if part]
    return labels
