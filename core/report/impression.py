"""A patient in three sentences at most: what has changed, what is unusual, and what limits that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from homolog.core.analysis.change.ageing import pace_of
from homolog.core.analysis.change.volumes import VolumeChange
from homolog.core.analysis.measuring.result import StructureResult, is_finding
from homolog.core.analysis.patient.result import Patient
from homolog.core.base.errors import listed
from homolog.core.geometry.repair import counted
from homolog.core.report import patient_wording
from homolog.core.report.patient_wording import centile_text, change_brief, side_words, span

MOST_CLAUSES = 3


def impression(patient: Patient) -> list[str]:
    unusable = {*patient_wording.untested_of(patient), *patient_wording.unmeasured_of(patient)}
    labelled = [structure for structure in patient.structures if structure.label is not None]
    if not patient.findings and unusable.issuperset(labelled):
        return [f"{patient_wording.headline(patient)}.", "Look at the labels on the scan before any figure is used."]
    sentences = [_of_change(patient) if patient.visits > 1 else "", _of_size(patient), _caution(patient)]
    return [f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences if sentence]


def _joined(clauses: Sequence[str], others: str) -> str:
    """Those past the most are counted, as "… and 2 `others`"."""
    shown = list(clauses[:MOST_CLAUSES])
    if further := len(clauses) - len(shown):
        shown.append(f"{counted(further, 'further structure')} {others}")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def _hedged(patient: Patient, structure: StructureResult, clause: str) -> str:
    """A doubtful scan is told once, in the last sentence."""
    return f"{clause} (doubtful labels)" if patient.doubts(structure) and not patient.has_doubtful_scan else clause


def _become(structure: StructureResult, change: VolumeChange) -> str:
    if change.evidence == "excursion":
        return "had no steady course"
    is_faster = pace_of(change, structure.ageing, structure.name.kind) == "faster"
    return f"become {change_brief(change)}{' (faster than ageing)' if is_faster else ''}"


def _change_clauses(patient: Patient) -> Iterator[str]:
    for structure in patient.findings:
        twin = patient[structure.name.twin.text]
        if structure.both_sides and structure.changed_with_twin and not (structure.changed and twin.changed):
            left = patient[f"left {structure.name.noun}"]
            clause = f"the two {structure.name.plural} together have {_become(left, structure.both_sides)}"
        elif structure.change and structure.change.significant:
            clause = f"the {structure.name.text} has {_become(structure, structure.change)}"
        elif structure.changed:
            clause = f"the {structure.name.text} has changed in one place"
        else:
            continue
        yield _hedged(patient, structure, clause)


def _of_change(patient: Patient) -> str:
    if clauses := list(dict.fromkeys(_change_clauses(patient))):
        return f"{span(patient)} {_joined(clauses, 'changed too')}"
    if all(structure.changed is None for structure in patient.structures):
        return "change could not be judged"
    if possible := patient_wording.possible_changes(patient):
        return f"{span(patient)} there is no certain change, but a possible one: {listed(possible, MOST_CLAUSES)}"
    hippocampi = (side.change for side in patient.structures if side.name.kind == "hippocampus")
    losses = [change.least_loss for change in hippocampi if change and change.least_loss is not None]
    limit = f", though a hippocampus could lose {max(losses):.0f}% unseen" if losses else ""
    return f"{span(patient)} no structure has changed measurably{limit}"


def _size_clause(structure: StructureResult) -> str:
    if structure.missing:
        return f"the {structure.name.text} is missing from the labels"
    score = structure.normative
    ways = []
    if score is not None and is_finding(score.volume_p):
        ways.append(f"abnormally {'small' if score.centile < 50 else 'large'} (centile {centile_text(score.centile)})")
    if structure.falls_short:
        ways.append(side_words(structure))
    if score is not None and is_finding(score.shape_p):
        ways.append("of an unusual shape")
    return f"the {structure.name.text} is {' and '.join(ways)}" if ways else ""


def _of_size(patient: Patient) -> str:
    clauses = [_hedged(patient, side, clause) for side in patient.findings if (clause := _size_clause(side))]
    if clauses:
        return _joined(clauses, "stand out too")
    if far := patient_wording.far_centiles(patient.structures):
        verb = "is" if len(far) == 1 else "are"
        return f"no volume is clearly abnormal, but the {listed(far, MOST_CLAUSES)} {verb} borderline"
    if covered := sum(structure.normative is not None for structure in patient.structures):
        return f"{'all' if covered == len(patient.structures) else 'the'} {covered} volumes are in the normal range"
    if patient.visits > 1:
        return ""
    if patient_wording.compares_sides(patient):
        return "no grey structure is markedly smaller than on the other side"
    return "the volumes could not be tested"


def _caution(patient: Patient) -> str:
    """Of several, the gravest."""
    if patient.has_doubtful_scan:
        return "the scan is doubtful, so none of this is certain until the labels have been looked at"
    if unusable := {*patient_wording.untested_of(patient), *patient_wording.unmeasured_of(patient)}:
        return f"{counted(len(unusable), 'structure')} could not be judged in full"
    if doubtful := sum(map(patient.doubts, patient.structures)):
        return f"the labels of {counted(doubtful, 'structure')} are doubtful and should be looked at"
    hippocampi = [side.normative for side in patient.structures if side.name.kind == "hippocampus"]
    if not any(structure.normative for structure in patient.structures):
        unseen = "volumes that were abnormal from the start" if patient.visits > 1 else "a loss on both sides"
        return f"without centiles, {unseen} cannot be seen"
    shortfalls = [score.least_shortfall for score in hippocampi if score and score.least_shortfall is not None]
    if patient.visits == 1 and shortfalls:
        return f"from one scan, a hippocampus counts as abnormal only if it is {max(shortfalls):.0f}% too small"
    return ""
