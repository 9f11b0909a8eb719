"""A study's further tables for print: its people, its parts and its rates."""

from __future__ import annotations

from typing import Any

import numpy as np

from homolog.core.analysis.study.described import group_records
from homolog.core.analysis.study.rates import arms_of, time_of
from homolog.core.analysis.study.result import Cohort
from homolog.core.report.structure_wording import p_cell, percent_text
from homolog.core.report.study_wording import title
from homolog.core.report.wording import Cell, Grid, Worded
from homolog.core.stats.effects import LEVEL
from homolog.core.stats.trials import POWER

PEOPLE_NOTE = "At each person's first visit. Quantities are mean (SD) and range."
PARTS_NOTE = "The parts are a family of their own, beside the study's. They say where, and are no further finding."
# A trial of more is not worth a number.
LARGEST_TRIAL = 100_000


def people_grid(cohort: Cohort) -> Grid:
    """Table 1."""
    rows: dict[str, list[Cell]] = {}
    headings = [""]
    for record in group_records(cohort):
        if record["column"] is None:
            headings.append(f"{record['group']} (n = {record['people']})")
        else:
            name = record["column"] if record["level"] is None else f"{record['column']}: {record['level']}"
            rows.setdefault(name, [name]).append(Worded(np.nan, _described(record)))
    return Grid(headings, list(rows.values()))


def _described(record: dict[str, Any]) -> str:
    if not record["people"]:
        return "–"
    if record["level"] is not None:
        return f"{record['count']} ({record['count'] / record['people']:.0%})"
    if record["min"] == record["max"]:
        return f"{record['mean']:.4g}"
    places = int(np.clip(1 - np.floor(np.log10(record["sd"])), 0, 4))
    mean, sd, low, high = (f"{record[name]:.{places}f}" for name in ("mean", "sd", "min", "max"))
    return f"{mean} ({sd}), {low} to {high}"


def parts_grid(cohort: Cohort) -> Grid:
    """Of the structures with a finding, and of any other whose part stands out."""
    rows: list[list[Cell]] = []
    for structure in cohort.tested:
        parts = structure.finding.parts if structure.finding else {}
        stands_out = any((volume.p_corrected or 1) < LEVEL for volume in parts.values())
        if structure in cohort.findings or stands_out or not cohort.several:
            for part, volume in parts.items():
                effect = Worded(volume.percent, percent_text(volume, volume.row, brief=True))
                rows.append([title(cohort, structure), part, effect, p_cell(volume.p_corrected or 1)])
    return Grid(["structure", "part", "volume, % (95% interval)", "p (corrected)"], rows)


def _people(size: tuple[float, float, float] | None) -> Worded:
    """There is no number where the rate itself may be zero."""
    if size is None or size[2] > LARGEST_TRIAL:
        return Worded(np.nan, "–")
    return Worded(size[0], "{:,.0f} ({:,.0f} to {:,.0f})".format(*size))


def rates_grid(cohort: Cohort) -> Grid:
    time = time_of(cohort.most_complete.variables)
    rows: list[list[Cell]] = []
    for structure in () if cohort.by_side else cohort.findings or cohort.tested:
        for arm in arms_of(structure):
            rate = Worded(arm.percents[0], "{:+z.2f} ({:+z.2f} to {:+z.2f})".format(*arm.percents))
            sizes = (arm.trial_size(cohort.study.slowing, beyond_reference=beyond) for beyond in (False, True))
            rows.append([structure.name.title, arm.group, len(arm.slopes), rate, *map(_people, sizes)])
    rate_heading = f"% {time.per_unit if time else ''} (95% interval)"
    return Grid(["structure", "group", "people", rate_heading, "trial (per arm)", "beyond reference (per arm)"], rows)


def trial_note(cohort: Cohort) -> str:
    return (
        "Rates are the means of each person's slope of log volume, without covariates. A trial with this study's "
        "visits and spread needs so many people in each of two arms to see the rate slowed by "
        f"{cohort.study.slowing:g}%, with "
        f"{POWER:.0%} power at a two-sided {LEVEL:.0%}, without dropouts. In the last column only the excess over the "
        "reference group's rate can be slowed. A dash means that the rate may be zero."
    )
