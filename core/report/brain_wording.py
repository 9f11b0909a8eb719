"""A study of several structures, in words and tables."""

from __future__ import annotations

import numpy as np

from homolog.core.analysis.study.brains import BrainCohort, StructureCohort
from homolog.core.analysis.study.controls import choose_controls
from homolog.core.analysis.study.norms import adjusted_for
from homolog.core.base.errors import Question
from homolog.core.geometry.repair import counted
from homolog.core.report import cohort_wording
from homolog.core.report.cohort_wording import p_cell, p_text
from homolog.core.report.wording import Cell, Exact, Grid, Worded
from homolog.core.stats.effects import LEVEL

MOST_CLUSTERS = 2
MOST_NAMED = 3
# What a cell of the table of subjects says, beside a volume.
STATES = {"good": "", "check": "check", "unreliable": "poor", "left out": "left out", "excluded": "excluded"}


def title(brains: BrainCohort, own: StructureCohort) -> str:
    return own.deep.name.split(" ", 1)[1].capitalize() if brains.by_side else own.deep.title


def headline(brains: BrainCohort) -> str:
    structures = counted(len(brains.structures), "structure")
    if not brains.tested:
        return f"The mean shapes of {structures} in {cohort_wording.head_count(brains.person_of)}. Nothing was tested."
    if brains.verdict.level == "unreliable":
        return "No finding, as the study is unreliable"
    term = brains.fullest.variables.term_name
    if not brains.findings:
        least = p_text(min(own.p for own in brains.tested))
        return f"No significant effect of {term} in {structures} (least corrected {least})"
    names = [title(brains, own).lower() for own in brains.findings]
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} more"]
    return f"An effect of {term} in the {' and '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}"


def finding_text(brains: BrainCohort, own: StructureCohort) -> str:
    cohort = own.cohort
    assert cohort.finding is not None
    parts = []
    if (volume := cohort.finding.volume) is not None and volume.p_corrected is not None:
        sure = f"corrected {p_text(volume.p_corrected)}" + ", not significant" * (volume.p_corrected >= LEVEL)
        plain = len(cohort.contrasts) == 1 and cohort.study.group
        named = f", {cohort.contrasts[volume.row]}," * (not plain)
        parts.append(f"Volume{named} {cohort_wording.percent_text(volume, volume.row)}, {sure}.")
    parts += [cohort_wording.cluster_text(cohort, cluster) for cluster in cohort.significant[:MOST_CLUSTERS]]
    if (more := len(cohort.significant) - MOST_CLUSTERS) > 0:
        parts.append(f"And {counted(more, 'smaller cluster')}.")
    return f"{title(brains, own)}. {' '.join(parts)}"


def _as_norms(brains: BrainCohort) -> str:
    try:
        controls = choose_controls(brains.fullest, None)
    except Question as doubt:
        return f"As norms, it needs its controls to be named: {doubt.cause}."
    covariates = ", ".join(column.name for column in adjusted_for(brains.fullest, controls)) or "nothing"
    return f"As norms, {controls.words} is used, adjusted for {covariates}."


def question(brains: BrainCohort) -> str:
    first = brains.fullest
    if not brains.tested:
        return _as_norms(brains)
    tests = counted(len(brains.tested), "pair" if brains.by_side else "structure")
    family = f"Corrected family-wise over the volumes and maps of {tests}."
    return f"{cohort_wording.question(first, brains.paired(brains.typical))} {family} Effects are {first.contrast}."


def _hierarchy_lines(brains: BrainCohort) -> list[str]:
    if not brains.study.hierarchy:
        return []
    faulty = [f"{name} ({own.deep.name})" for own in brains.structures for name in own.cohort.with_defects]
    return [cohort_wording.hierarchy_line(faulty)]


def finding_lines(brains: BrainCohort) -> list[str]:
    """The findings first."""
    sound = brains.findings if brains.verdict.level != "unreliable" else []
    lines = [f"{headline(brains).rstrip('.')}.", *(finding_text(brains, own) for own in sound)]
    return [
        *lines,
        question(brains),
        *_hierarchy_lines(brains),
        *cohort_wording.discrimination_lines(brains.discrimination),
    ]


def structure_grid(brains: BrainCohort, *, intervals: bool = True) -> Grid:
    """A row for each of `listed`."""
    if not brains.tested:
        rows: list[list[Cell]] = [
            [own.deep.title, len(own.cohort.ids), Exact(float(np.median(own.cohort.volumes[own.cohort.in_volumes])), 2)]
            for own in brains.structures
        ]
        return Grid(["structure", "subjects", "median (ml)"], rows)
    rows = []
    for own in listed(brains):
        cells: list[Cell] = [np.nan] * 3
        if (finding := own.cohort.finding) is not None:
            cells[2] = p_cell(float(finding.p_corrected.min()))
            if (volume := finding.volume) is not None:
                text = cohort_wording.percent_text(volume, volume.row, brief=True)
                text = text if intervals else text.split()[0]
                cells[:2] = Worded(volume.percent, text), p_cell(volume.p_corrected or 1)
        rows.append([title(brains, own), *cells, _people_in_maps(brains, own)])
    return Grid(
        ["structure", "volume, % (95% interval)" if intervals else "volume (%)", "p (volume)", "p (map)", "people"],
        rows,
    )


def _people_in_maps(brains: BrainCohort, structure: StructureCohort) -> int:
    cohort = structure.cohort
    mapped = brains.paired(structure) or cohort.ids_in_maps
    return len({person for name, person in cohort.person_of.items() if name in mapped})


def listed(brains: BrainCohort) -> list[StructureCohort]:
    return brains.tested if brains.by_side else list(brains.structures)


def cluster_grid(brains: BrainCohort) -> Grid:
    return cohort_wording.cluster_grid({title(brains, own): own.cohort for own in brains.tested})


def subject_grid(brains: BrainCohort) -> Grid:
    """Subjects by structures, the worst first. Each cell is a volume in ml, or what is wrong."""
    rows: list[list[Cell]] = []
    for name, row in brains.inclusions.items():
        worst = max(row, key=lambda own: own.gravity).state
        such = [one.deep.name for one, own in zip(brains.structures, row, strict=True) if own.state == worst]
        where = "" if len(such) == len(row) else f": {such[0]}" + f" +{len(such) - 1}" * (len(such) > 1)
        cells = (Worded(own.millilitres, STATES[own.state] or f"{own.millilitres:.2f}") for own in row)
        rows.append([name, (STATES[worst] or "good") + where, *cells])
    return Grid(["subject", "worst", *(f"{own.deep.kind} ({own.deep.side})" for own in brains.structures)], rows)


def subject_text(brains: BrainCohort, name: str) -> str:
    """What is wrong with one subject, structure by structure, or nothing."""
    by_reason: dict[str, list[str]] = {}
    for one, own in zip(brains.structures, brains.inclusions[name], strict=True):
        if own.state != "good":
            reason = f"left out, as {own.reason}." if own.state == "left out" else own.reason.rstrip(".") + "."
            by_reason.setdefault(reason, []).append(one.deep.name)
    where = {
        reason: "All" if len(own) == len(brains.structures) else ", ".join(own) for reason, own in by_reason.items()
    }
    return " ".join(f"{names[0].upper()}{names[1:]}: {reason}" for reason, names in where.items())
