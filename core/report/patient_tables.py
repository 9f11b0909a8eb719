"""A patient's tables, the same in the window, on the command line and in the report."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from homolog.core.analysis.change.volumes import LEVEL, Interval
from homolog.core.analysis.measuring.result import StructureResult, is_finding
from homolog.core.analysis.patient.result import Patient
from homolog.core.base.verdict import LEVELS, Verdict
from homolog.core.report.patient_wording import centile_text, change_digits, limits_text
from homolog.core.report.scan_change_wording import noise_line
from homolog.core.report.wording import Cell, Grid, Worded, cell_text, percent_digits

NOTHING = Worded(np.nan, "–")
ASYMMETRY_KEY = "An asymmetry index below 0 means that the left is smaller."
MARKS_KEY = f"* Finding. ? Possible, but not certain. {ASYMMETRY_KEY}"
# Those that a narrow table shows without scrolling.
FIRST_COLUMNS = ("volume (ml)", "change (%)", "centile", "asymmetry (index)")
# From this many ml on, a hundredth is far below the noise of any labels.
COARSE_FROM = 2.0


def _cell(value: float | None, text: Callable[[float], str], starred: object = False, possible: bool = False) -> Worded:
    if value is None or np.isnan(value):
        return NOTHING
    written = text(value)
    # Nought has no sign.
    written = written[1:] if written[0] == "+" and not written.strip("+0.") else written
    return Worded(value, written + (" *" if starred else " ?" if possible else ""))


def _change_cells(structure: StructureResult, *, brief: bool) -> dict[str, Worded]:
    change = structure.change
    earned = change.evidence if change and change.significant else None
    digits = change_digits(change)

    def interval(figure: Interval | None, digits: int, *, starred: bool, with_limits: bool = not brief) -> Worded:
        if figure is None:
            return NOTHING
        limits = limits_text(figure, digits) if with_limits else ""
        possible = figure.excludes_zero and earned is None
        return _cell(figure.value, lambda value: f"{value:+z.{digits}f}{limits}", starred, possible)

    # A figure that is seldom of interest is shown where it has earned a mark.
    excursion = change.excursion.percent if change and change.excursion else None
    shows_excursion = excursion is not None and excursion.excludes_zero
    both = structure.both_sides.percent if structure.both_sides else None
    shows_both = both is not None and both.excludes_zero
    moved = None
    if (surface_map := structure.change_map) and surface_map.region_p is not None and is_finding(surface_map.p):
        moved = float(surface_map.means[surface_map.region_p.argmin()])
    rate = change.per_year if change and (not brief or earned == "trend") else None
    return {
        "change (ml)": _cell(change.millilitres.value if change and not brief else None, "{:+z.2f}".format),
        "change (%)": interval(change.percent if change else None, digits, starred=earned == "ends"),
        "a year (%)": interval(rate, 1, starred=earned == "trend"),
        "between (%)": interval(
            excursion if shows_excursion else None, digits, starred=earned == "excursion", with_limits=False
        ),
        "both (%)": interval(
            both if shows_both else None, digits, starred=structure.changed_with_twin, with_limits=False
        ),
        "a region (mm)": _cell(moved, "{:+z.1f}".format, starred=True),
    }


def _norms_cells(structure: StructureResult) -> dict[str, Worded]:
    score = structure.normative
    index = structure.asymmetry.index if structure.asymmetry else None
    furthest = None
    if score is not None and structure.norms_map is not None and is_finding(score.shape_p):
        furthest = float(max(np.nan_to_num(structure.norms_map.means), key=abs))
    return {
        "asymmetry (index)": _cell(index, "{:+z.0f}".format, structure.falls_short),
        "centile": _cell(score.centile, centile_text, is_finding(score.volume_p), score.is_far) if score else NOTHING,
        "surface (SD)": _cell(furthest, "{:+z.1f}".format, starred=True),
    }


def _quality_cell(verdict: Verdict | None) -> Worded:
    return NOTHING if verdict is None else Worded(LEVELS.index(verdict.level), verdict.level)


def structure_grid(patient: Patient, *, brief: bool = False) -> Grid:
    """A star marks the figure that gives a finding, and a question mark one that is only beyond its own limits.

    Columns that are empty are left out, and if `brief` so are limits and rates.
    """
    rows = [
        {"volume (ml)": _cell(structure.volumes[-1], "{:.2f}".format)}
        | _change_cells(structure, brief=brief)
        | _norms_cells(structure)
        | {"labels": _quality_cell(patient.label_verdict_of(structure))}
        for structure in patient.in_reading_order
    ]
    headings = [name for name in rows[0] if any(row[name] is not NOTHING for row in rows)]
    if brief:
        headings.sort(key=lambda name: FIRST_COLUMNS.index(name) if name in FIRST_COLUMNS else len(FIRST_COLUMNS))
    titles: list[Cell] = [structure.name.title for structure in patient.in_reading_order]
    body = [[title, *(row[name] for name in headings)] for title, row in zip(titles, rows, strict=True)]
    shown = [name.replace("asymmetry", "asym.") if brief else name for name in headings]
    return Grid(["structure", *shown], body)


def _side_cells(patient: Patient, structure: StructureResult) -> dict[str, Worded]:
    """Of many visits, the first and the last two."""
    visits = sorted({0, max(patient.visits - 2, 0), patient.visits - 1})
    headings = {visit: f"visit {visit + 1} (ml)" if patient.visits > 1 else "volume (ml)" for visit in visits}
    largest = np.nanmax([0, *structure.volumes, *patient[structure.name.twin.text].volumes])
    volume_text = f"{{:.{1 if largest >= COARSE_FROM else 2}f}}".format
    cells = {heading: _cell(structure.volumes[visit], volume_text) for visit, heading in headings.items()}
    change = structure.change
    digits = min(change_digits(change), percent_digits(change.percent.value)) if change else 0
    cells["change (%)"] = _cell(
        change.percent.value if change else None,
        f"{{:+z.{digits}f}}".format,
        (change is not None and change.significant) or structure.changed_with_twin,
        bool(structure.possible_change),
    )
    cells["centile"] = _norms_cells(structure)["centile"]
    if patient.doubts(structure) and not patient.has_doubtful_scan:
        last = headings[visits[-1]]
        cells[last] = Worded(cells[last].value, f"{cells[last].text} !")
    return cells


def sides_grid(patient: Patient) -> tuple[Grid, int]:
    """A row for each kind: the left's columns, as many for the right, and the asymmetry. Gives that number too."""
    by_side = {structure.name: _side_cells(patient, structure) for structure in patient.structures}
    columns = next(iter(by_side.values()))
    headings = [name for name in columns if "(ml)" in name or any(row[name] is not NOTHING for row in by_side.values())]
    rows: list[list[Cell]] = []
    ordered = patient.in_reading_order
    for left, right in zip(ordered[::2], ordered[1::2], strict=True):
        index = left.asymmetry.index if left.asymmetry else None
        cells = [by_side[side.name][name] for side in (left, right) for name in headings]
        asymmetry = _cell(index, "{:+z.0f}".format, left.falls_short or right.falls_short)
        rows.append([left.name.noun.capitalize(), *cells, asymmetry])
    return Grid(["structure", *headings, *headings, "asymmetry (index)"], rows), len(headings)


def sides_key(patient: Patient) -> str:
    grid, _ = sides_grid(patient)
    marks = {cell_text(cell)[-1] for row in grid.rows for cell in row[1:]}
    meanings = {"*": "* Finding.", "?": "? Possible, but not certain.", "!": "! Doubtful labels."}
    parts = [meaning for mark, meaning in meanings.items() if mark in marks]
    if patient.visits > 1:
        parts.append("Change is from the first visit to the last.")
    return " ".join([*parts, ASYMMETRY_KEY])


def region_grid(structure: StructureResult) -> Grid:
    titles = {"change": "change (mm)", "asymmetry": "vs other side (mm)", "z": "vs norms (SD)"}
    p = structure.change_map.region_p if structure.change_map else None
    rows: list[list[Cell]] = []
    for region, name in enumerate(structure.region_names):
        starred = p is not None and p[region] < LEVEL
        cells = [
            _cell(surface_map.means[region], f"{{:+z.{surface_map.digits}f}}".format, starred and kind == "change")
            for kind, surface_map in structure.maps.items()
        ]
        rows.append([name, *cells])
    return Grid(["region", *(titles[kind] for kind in structure.maps)], rows)


def key_line(patient: Patient, *, brackets: bool = True) -> str:
    """What the table's headings and marks mean, and whose noise and norms they rest on."""
    meanings = {
        "asymmetry (index)": ASYMMETRY_KEY,
        "between (%)": '"Between" is a middle visit against the line from the first to the last.',
        "both (%)": '"Both" is the sum of the two sides.',
        "a region (mm)": '"A region" is the one that has moved most surely.',
        "surface (SD)": '"Surface" is the region that lies furthest from the norms.',
        "labels": '"Labels" says whether they follow the scan.',
    }
    parts = [meanings[heading] for heading in structure_grid(patient).headings if heading in meanings]
    parts.append("* marks a finding, allowing for the number of structures.")
    if any(structure.changed is not None for structure in patient.structures):
        parts.append("? marks a possible change, which is beyond its own 95% limits.")
        if brackets:
            parts.append("These are in brackets.")
        parts.append(noise_line(patient))
    if patient.norms:
        parts.append(f"The norms are {patient.norms}. A centile has a ? under 2.5 and over 97.5.")
    if patient.shipped_norms:
        parts.append(taken_as_line(patient))
    return " ".join(parts)


def taken_as_line(patient: Patient) -> str:
    """Of one who has centiles in the shipped norms."""
    known = patient.particulars
    return f"The patient is taken as {'female' if known.sex == 'F' else 'male'}, and aged {known.age:.0f}."
