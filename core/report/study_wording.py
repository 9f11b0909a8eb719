"""A study in words and tables."""

from __future__ import annotations

import numpy as np

from homolog.core.analysis.study.controls import choose_controls
from homolog.core.analysis.study.norms import adjusted_for
from homolog.core.analysis.study.rates import time_of
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.structure_names import EVERY_DEEP
from homolog.core.base import errors
from homolog.core.geometry.repair import counted
from homolog.core.report import structure_wording
from homolog.core.report.structure_wording import head_count, p_cell, p_text
from homolog.core.report.wording import Cell, Grid, Worded
from homolog.core.stats.effects import LEVEL

MOST_CLUSTERS = 2
MOST_NAMED = 3
# What a cell of the table of subjects says in place of a volume.
STATES = {"good": "good", "check": "check", "unreliable": "poor", "left out": "left out", "excluded": "excluded"}


def title(cohort: Cohort, structure: StructureCohort) -> str:
    return structure.name.noun.capitalize() if cohort.by_side else structure.name.title


def scope(cohort: Cohort) -> str:
    return f"{len(cohort.structures)} structures" if cohort.several else cohort.single.name.text


def headline(cohort: Cohort) -> str:
    structures = scope(cohort) if cohort.several else f"the {scope(cohort)}"
    if not cohort.tested:
        means = "mean shapes" if cohort.several else "mean shape"
        return f"The {means} of {structures} in {head_count(cohort.person_of)}. Nothing was tested."
    if cohort.verdict.level == "unreliable":
        return "No finding, as the study is unreliable"
    term = effect_words(cohort)
    if not cohort.findings:
        least = p_text(min(structure.p for structure in cohort.tested))
        negative = f"No significant {term} in {structures} (least corrected {least})"
        return ". ".join(filter(None, [negative, _could_have_found(cohort)]))
    if not (firm := cohort.firm_findings):
        return f"No firm {term} in {structures}: what is significant is fragile"
    names = [structure.name.noun if cohort.by_side else structure.name.text for structure in firm]
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} more"]
    return f"An {term} in the {' and '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}"


def effect_words(cohort: Cohort) -> str:
    """What was looked for, to follow "no significant"."""
    variables = cohort.most_complete.variables
    if variables.compares_rates and time_of(variables) and len(variables.term) == 2:
        (other,) = (variable.noun for variable in variables.term if variable not in variables.changing)
        return f"effect of {other} on the rate of change"
    first, *others = (variable.noun for variable in variables.term)
    return f"interaction of {', '.join([first, *others[:-1]])} and {others[-1]}" if others else f"effect of {first}"


def _could_have_found(cohort: Cohort) -> str:
    if not (percents := cohort.detectable_percents.values()):
        return ""
    ends = (np.format_float_positional(end, 2, fractional=False, trim="-") for end in (min(percents), max(percents)))
    size = " to ".join(dict.fromkeys(f"{end}%" for end in ends))
    per_unit = "".join(
        f" {variable.per_unit}" for variable in cohort.most_complete.variables.term if variable.is_linear
    )
    by_structure = ", depending on the structure" if len(percents) > 1 else ""
    return f"It could have found a difference in volume of about {size}{per_unit}{by_structure}"


def finding_text(cohort: Cohort, structure: StructureCohort) -> str:
    assert structure.finding is not None
    parts = []
    if (volume := structure.finding.volume) is not None and volume.p_corrected is not None:
        negative = ", not significant" if volume.p_corrected >= LEVEL else ""
        contrast = f"Volume, {structure.contrasts[volume.row]},"
        percent = structure_wording.percent_text(volume, volume.row)
        parts.append(f"{contrast} {percent}, corrected {p_text(volume.p_corrected)}{negative}.")
    parts += [structure_wording.cluster_text(structure, cluster) for cluster in structure.significant[:MOST_CLUSTERS]]
    if (more := len(structure.significant) - MOST_CLUSTERS) > 0:
        parts.append(f"And {counted(more, 'smaller cluster')}.")
    return f"{title(cohort, structure)}. {' '.join(parts) or 'No single place is significant.'}"


def _question(cohort: Cohort) -> str:
    structure = cohort.most_complete
    assert structure.finding is not None
    tested = structure_wording.question(structure, cohort.paired(structure))
    tests = counted(cohort.family_size, "pair" if cohort.by_side else "structure")
    members = "volumes and maps" if cohort.family_size > 1 else "volume and map"
    family = f" Corrected family-wise over the {members} of {tests}." if structure.finding.in_one_family else ""
    excluded = f" Excluded on request: {errors.listed(list(cohort.study.exclude), 5)}." if cohort.study.exclude else ""
    return f"{tested}{family} Effects are {structure.contrast}.{excluded}"


def _as_norms(structure: StructureCohort) -> str:
    try:
        controls = choose_controls(structure, None)
    except errors.Question as doubt:
        return f"As norms, it needs its controls to be named: {doubt.cause}."
    covariates = ", ".join(column.name for column in adjusted_for(structure, controls)) or "nothing"
    return f"As norms, {controls.words} is used, adjusted for {covariates}."


def findings_lines(cohort: Cohort) -> list[str]:
    """One for each structure that has a finding."""
    sound = cohort.findings if cohort.verdict.level != "unreliable" else []
    return [finding_text(cohort, structure) for structure in sound]


def basis_lines(cohort: Cohort) -> list[str]:
    """What was asked and done. The tests that are not corrected are told only of a structure that was tested alone."""
    lines = []
    if cohort.tested:
        lines.append(_question(cohort))
    elif any(structure.name in EVERY_DEEP for structure in cohort.structures):
        lines.append(_as_norms(cohort.most_complete))
    if len(cohort.tested) == 1:
        lines += structure_wording.test_lines(cohort.tested[0])
    lines += structure_wording.discrimination_lines(cohort.discrimination)
    for structure in cohort.structures:
        for line in structure_wording.model_lines(structure):
            lines.append(f"{structure.name.title}. {line}" if cohort.several else line)
    return lines + label_lines(cohort)


def label_lines(cohort: Cohort) -> list[str]:
    """One, or none if no scan judged any labels."""
    counts = cohort.label_qualities
    tally = ", ".join(f"{level} for {count}" for level, count in counts.items())
    return [f"Label quality, of the {sum(counts.values())} surfaces that have a scan: {tally}."] if counts else []


def finding_lines(cohort: Cohort) -> list[str]:
    return [f"{headline(cohort).rstrip('.')}.", *findings_lines(cohort), *basis_lines(cohort)]


def structure_grid(cohort: Cohort, *, intervals: bool = True) -> Grid:
    """A row for each of `listed`."""
    rows: list[list[Cell]] = []
    if not cohort.tested:
        for structure in cohort.structures:
            median = float(np.median(structure.volumes[structure.in_volumes]))
            rows.append([structure.name.title, len(structure.ids), Worded.rounded(median, 2)])
        return Grid(["structure", "subjects", "median (ml)"], rows)
    for structure in listed(cohort):
        cells: list[Cell] = [np.nan] * 3
        if (finding := structure.finding) is not None:
            cells[2] = p_cell(float(finding.p_corrected.min()))
            if (volume := finding.volume) is not None:
                text = structure_wording.percent_text(volume, volume.row, brief=True)
                cells[0] = Worded(volume.percent, text if intervals else text.split()[0])
                cells[1] = p_cell(volume.p_corrected) if volume.p_corrected else np.nan
        mapped = cohort.paired(structure) or structure.ids_in_maps
        people = {person for name, person in structure.person_of.items() if name in mapped}
        rows.append([title(cohort, structure), *cells, len(people)])
    percent = "volume, % (95% interval)" if intervals else "volume (%)"
    return Grid(["structure", percent, "p (volume)", "p (map)", "people"], rows)


def listed(cohort: Cohort) -> list[StructureCohort]:
    return cohort.tested if cohort.by_side else list(cohort.structures)


def cluster_grid(cohort: Cohort) -> Grid:
    return structure_wording.cluster_grid({title(cohort, structure): structure for structure in cohort.tested})


def subject_grid(cohort: Cohort) -> Grid:
    """Subjects by structures, the worst first. Each cell is a volume in ml, or what is wrong."""
    rows: list[list[Cell]] = []
    for name, row in cohort.inclusions.items():
        worst = max(row, key=lambda inclusion: inclusion.gravity).state
        pairs = zip(cohort.structures, row, strict=True)
        first, *others = (structure.name.text for structure, inclusion in pairs if inclusion.state == worst)
        summary = STATES[worst]
        if len(others) + 1 < len(row):
            summary += f": {first} +{len(others)}" if others else f": {first}"
        cells = []
        for inclusion in row:
            has_volume = inclusion.state == "good" and np.isfinite(inclusion.millilitres)
            text = f"{inclusion.millilitres:.2f}" if has_volume else STATES[inclusion.state]
            cells.append(Worded(inclusion.millilitres, text))
        rows.append([name, summary, *cells])
    return Grid(["subject", "worst", *(structure.name.text for structure in cohort.structures)], rows)


def subject_text(cohort: Cohort, name: str) -> str:
    """What is wrong with one subject, structure by structure, or nothing."""
    by_reason: dict[str, list[str]] = {}
    for structure, inclusion in zip(cohort.structures, cohort.inclusions[name], strict=True):
        if inclusion.state != "good":
            reason = f"left out, as {inclusion.reason}" if inclusion.state == "left out" else inclusion.reason
            by_reason.setdefault(reason.rstrip(".") + ".", []).append(structure.name.text)
    sentences = []
    for reason, names in by_reason.items():
        sentence = reason if len(names) == len(cohort.structures) else f"{', '.join(names)}: {reason}"
        sentences.append(sentence)
    return " ".join(sentences)
