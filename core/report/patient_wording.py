"""A patient in words, the same in the window, on the command line, in exports and in the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.change.volumes import Interval, VolumeChange
from homolog.core.analysis.measuring.asymmetry import MARKED_SHORTFALL
from homolog.core.analysis.measuring.result import StructureResult, SurfaceMap, is_finding
from homolog.core.analysis.patient.result import Patient
from homolog.core.anatomy.dates import interval_words
from homolog.core.base.errors import listed
from homolog.core.geometry.repair import counted
from homolog.core.report import ageing_wording, patient_labels, scan_change_wording
from homolog.core.report.correction_wording import correction_lines
from homolog.core.report.wording import size_words

MOST_PLACES = 2
MOST_NAMED = 3


@dataclass(frozen=True)
class _Statement:
    """A finding in `brief` for the headline, and in `full`. `of_change` tells that it rests on the visits."""

    brief: str
    full: str
    of_change: bool


def span(patient: Patient) -> str:
    return f"over {interval_words(patient.years[-1])}" if patient.years else "between the first visit and the last"


def limits_text(interval: Interval, digits: int) -> str:
    return f" ({interval.low:+z.{digits}f} to {interval.high:+z.{digits}f})" if np.isfinite(interval.low) else ""


def change_digits(change: VolumeChange | None) -> int:
    """Of its percentages. Only scans tell tenths."""
    return 1 if change is not None and change.between_scans else 0


def _with_limits(interval: Interval, digits: int) -> str:
    return f"{interval.value:+z.{digits}f}{limits_text(interval, digits)}"


def centile_text(centile: float) -> str:
    """The tails of a fitted law are no finer than this."""
    return "under 1" if centile < 1 else "over 99" if centile > 99 else f"{centile:.0f}"


def side_words(structure: StructureResult) -> str:
    """With the one index that its twin has too."""
    if (asymmetry := structure.asymmetry) is None:
        return ""
    size = "larger" if asymmetry.percent > 0 else "smaller"
    return f"{size} than the {structure.name.twin.side} (asymmetry index {asymmetry.index:+z.0f})"


def _places(structure: StructureResult, surface: SurfaceMap | None, sign: float, unit: str = "mm") -> str:
    """Where a difference in one direction lies."""
    if structure.lacks:
        return f" It lacks its {' and '.join(structure.lacks)}."
    if surface is None:
        return ""
    if surface.is_diffuse(sign):
        return " This is diffuse: no region stands out."
    sizes = np.nan_to_num(np.sign(sign) * surface.means)
    furthest = [region for region in np.argsort(-sizes)[:MOST_PLACES] if sizes[region] > 0]
    places = "; ".join(
        f"{structure.region_names[region]} ({sizes[region]:.{surface.digits}f} {unit})" for region in furthest
    )
    return f" It lies furthest {'outward' if sign > 0 else 'inward'} at: {places}." if places else ""


def change_brief(change: VolumeChange) -> str:
    """By the figure that has earned its finding or, failing that, by the first that is beyond its own limits."""
    if change.significant:
        evidence = change.evidence
    elif change.percent.excludes_zero:
        evidence = "ends"
    else:
        evidence = "trend" if change.per_year and change.per_year.excludes_zero else "excursion"
    if evidence == "trend" and change.per_year:
        return f"{size_words(change.per_year.value)} each year"
    if evidence == "excursion" and change.excursion:
        return f"{size_words(change.excursion.percent.value)} at visit {change.excursion.visit + 1}"
    return size_words(change.percent.value)


def _change_clause(patient: Patient, structure: StructureResult) -> str:
    change = structure.change
    surface_map = structure.change_map
    if change is None or not structure.changed:
        return ""
    if change.significant and change.evidence == "excursion":
        volumes = ", ".join(f"{volume:.2f}" for volume in structure.volumes if np.isfinite(volume))
        return (
            f"has no steady course: it was {change_brief(change)} than the first and last visits imply ({volumes} ml)."
        )
    if change.significant:
        volumes = f"from {structure.volumes[0]:.2f} to {structure.volumes[-1]:.2f} ml"
        rate = f", {change.per_year.value:+.1f}% a year" if change.per_year else ""
        places = _places(structure, surface_map, change.percent.value)
        ageing = ageing_wording.ageing_sentence(structure, change)
        return f"has become {size_words(change.percent.value)} {span(patient)}, {volumes}{rate}.{ageing}{places}"
    assert surface_map is not None and surface_map.region_p is not None
    region = int(surface_map.region_p.argmin())
    mean = surface_map.means[region]
    moved = f"{abs(mean):.1f} mm {'outward' if mean > 0 else 'inward'} at: {structure.region_names[region]}"
    percent = _with_limits(change.percent, change_digits(change))
    return f"has moved {moved}. Its volume has not measurably changed: {percent} %."


def _normative_clauses(structure: StructureResult) -> Iterator[str]:
    score = structure.normative
    against_twin = side_words(structure)
    if structure.asymmetric:
        places = "" if structure.changed else _places(structure, structure.asymmetry_map, -1)
        yield f"is {against_twin}.{places}"
    if score is None or not structure.unusual:
        return
    ways = []
    if is_finding(score.volume_p):
        size = "small" if score.centile < 50 else "large"
        ways.append(f"it is {size} ({structure.volumes[-1]:.2f} ml, centile {centile_text(score.centile)})")
    if is_finding(score.asymmetry_p):
        ways.append(f"it is {against_twin}")
    if is_finding(score.shape_p):
        ways.append("its surface lies far from theirs")
    sign = float(max(np.nan_to_num(structure.norms_map.means), key=abs)) if structure.norms_map else 0
    places = "" if structure.changed or structure.asymmetric else _places(structure, structure.norms_map, sign, "SD")
    yield f"is outside the norms: {', and '.join(ways)}.{places}"


def _structure_statement(patient: Patient, structure: StructureResult) -> _Statement | None:
    """Of what is found in this structure alone."""
    name = structure.name.text
    if structure.missing:
        earlier = [volume for volume in structure.volumes if np.isfinite(volume)]
        though = f"it held {earlier[-1]:.2f} ml before" if earlier else "the other side is there"
        full = f"The {name} is missing, though {though}. It has gone, or the labelling has failed: look at the scan."
        return _Statement(f"{name} missing", full, of_change=False)
    clauses = list(filter(None, [_change_clause(patient, structure), *_normative_clauses(structure)]))
    if not clauses:
        return None
    if structure.changed and structure.change is not None:
        brief = change_brief(structure.change) if structure.change.significant else "changed in one place"
    elif structure.unusual or structure.asymmetry is None:
        brief = "outside the norms"
    else:
        brief = side_words(structure)
    return _Statement(f"{name} {brief}", f"The {name} " + " It ".join(clauses), bool(structure.changed))


def _pair_statement(patient: Patient, structure: StructureResult) -> _Statement | None:
    """Of a structure and its twin, if their sum has changed, and they have not each done so."""
    sides = [side for side in patient.structures if side.name.kind == structure.name.kind]
    if structure.both_sides is None or not structure.changed_with_twin or all(side.changed for side in sides):
        return None
    plural = structure.name.plural
    brief = change_brief(structure.both_sides)
    each = " and ".join(f"the {side.name.side} is {change_brief(side.change)}" for side in sides if side.change)
    ageing = ageing_wording.ageing_sentence(sides[0], structure.both_sides)
    full = f"The two {plural} together are {brief} {span(patient)}: {each}.{ageing}"
    return _Statement(f"both {plural} {brief}", full, of_change=True)


def _statements(patient: Patient, structures: Sequence[StructureResult]) -> list[_Statement]:
    statements = (
        _hedged(statement) if patient.doubts(structure) else statement
        for structure in structures
        for tell in (_pair_statement, _structure_statement)
        if (statement := tell(patient, structure)) is not None
    )
    return list(dict.fromkeys(statements))


def _hedged(statement: _Statement) -> _Statement:
    full = f"Not certain, as the labels are doubtful: {statement.full[0].lower()}{statement.full[1:]}"
    return _Statement(f"{statement.brief} (doubtful labels)", full, statement.of_change)


def finding_text(patient: Patient, structure: StructureResult) -> str:
    return " ".join(statement.full for statement in _statements(patient, [structure]))


def possible_changes(patient: Patient) -> list[str]:
    """What is beyond its own limits and no finding, the surest first. Two sides that go together are named as one."""
    sureness: dict[str, float] = {}
    for structure in patient.possible_changes:
        name, change = structure.name.text, structure.change
        if structure.both_sides is not None and structure.both_sides.beyond_limits:
            name, change = f"both {structure.name.plural}", structure.both_sides
        assert change is not None
        sureness[f"{name} {change_brief(change)}"] = abs(
            np.log1p(change.percent.value / 100) / np.log(change.scan_factor)
        )
    return sorted(sureness, key=sureness.__getitem__, reverse=True)


def far_centiles(structures: Sequence[StructureResult]) -> list[str]:
    """Those that are no finding, the furthest out first."""
    far = {
        structure.name.text: structure.normative.centile
        for structure in structures
        if structure.normative and structure.possibly_unusual
    }
    furthest_first = sorted(far, key=lambda name: -abs(far[name] - 50))
    return [f"{name} (centile {centile_text(far[name])})" for name in furthest_first]


def _least_found(sizes: Sequence[tuple[StructureResult, float | None]]) -> str:
    """How large a difference would just have been a finding: in the hippocampus, and from the best to the worst."""
    known = [(structure.name.kind, size) for structure, size in sizes if size is not None]
    if not known:
        return ""
    low, high = (f"{extreme(size for _, size in known):.0f}%" for extreme in (min, max))
    of_hippocampi = [size for kind, size in known if kind == "hippocampus"]
    if of_hippocampi and len(of_hippocampi) < len(known):
        return f"{max(of_hippocampi):.0f}% for a hippocampus ({low} to {high}, by structure)"
    return high if low == high else f"{low} to {high}, by structure"


def _negative_results(patient: Patient) -> Iterator[str]:
    """What was looked for and not found, with how much it would have taken, and what could not be looked for."""
    structures = patient.structures
    if patient.visits > 1:
        judged = [structure for structure in structures if structure.changed is not None]
        if quiet := [structure for structure in judged if not structure.possible_change]:
            other = "other " if len(quiet) < len(judged) else ""
            yield f"No measurable change {span(patient)} in {counted(len(quiet), f'{other}structure')}."
        unproven = [structure for structure in judged if not (structure.changed or structure.changed_with_twin)]
        losses = [(structure, structure.change.least_loss) for structure in unproven if structure.change]
        if least := _least_found(losses):
            yield f"The smallest loss that can be seen is {least}."
        if not judged:
            yield "Change could not be judged."
    if held := [structure for structure in structures if structure.normative is not None]:
        if usual := [structure for structure in held if not (structure.unusual or structure.possibly_unusual)]:
            yield f"In the normal range: {len(usual)} of {counted(len(held), 'structure')}."
            sizes = [(structure, structure.normative.least_shortfall) for structure in usual if structure.normative]
            if least := _least_found(sizes):
                yield f"A volume counts as abnormal if it is too small by {least}."
    elif any(structure.asymmetric and not structure.changed and not structure.lacks for structure in structures):
        yield "Without norms, it is not known which side is at fault."
    elif patient.visits == 1 and compares_sides(patient):
        if not any(structure.asymmetric for structure in structures):
            yield "Where both sides were measured, neither is markedly smaller."
            sizes = [(side, side.asymmetry.least_shortfall) for side in structures if side.asymmetry]
            if least := _least_found(sizes):
                yield f"A side counts as smaller from a difference of {least}."
        yield "Without norms or a second visit, a loss on both sides cannot be seen."
    elif patient.visits == 1:
        yield "Nothing could be tested: that takes both sides of a grey structure, a second visit or norms."


def compares_sides(patient: Patient) -> bool:
    return any(structure.asymmetry and structure.name.kind != "ventricle" for structure in patient.structures)


def unmeasured_of(patient: Patient) -> list[StructureResult]:
    return [
        structure
        for structure in patient.structures
        if structure.label is not None and not structure.missing and not np.isfinite(structure.volumes).all()
    ]


def untested_of(patient: Patient) -> list[StructureResult]:
    return [structure for structure in patient.structures if structure.untested]


def _label_doubts(patient: Patient) -> Iterator[str]:
    """They bear on what was not found as much as on what was."""
    untested = untested_of(patient)
    if len(untested) == len(patient.structures):
        yield "The labels are unreliable, so their volumes must not be used, and nothing was tested."
        return
    if untested:
        yield f"Not tested, as the labels are unreliable: {listed([side.name.text for side in untested], 16)}."
    if patient.has_doubtful_scan:
        yield "The scan is doubtful, so no figure is certain until the labels have been looked at."
    elif doubtful := [side.name.text for side in patient.structures if patient.doubts(side) and not side.untested]:
        yield f"Not certain until the labels have been looked at: {listed(doubtful, 16)}."


def _gaps(patient: Patient) -> str:
    """What a headline without a finding must add."""
    gaps = []
    if unmeasured := unmeasured_of(patient):
        gaps.append(f"{counted(len(unmeasured), 'structure')} not measured")
    if patient.has_doubtful_scan:
        gaps.append("the scan is doubtful")
    elif doubtful := sum(map(patient.doubts, patient.structures)):
        gaps.append(f"{counted(doubtful, 'structure')} with doubtful labels")
    return f", but {' and '.join(gaps)}" if gaps else ""


def finding_lines(patient: Patient) -> list[str]:
    """The most important first."""
    lines = [statement.full for statement in _statements(patient, patient.findings)]
    if possible := possible_changes(patient):
        lines.append(
            f"Possible change {span(patient)}: {', '.join(possible)}. Chance alone gives one such figure in twenty."
        )
    if far := far_centiles(patient.structures):
        lines.append(f"Possibly outside the norms: {', '.join(far)}. One healthy volume in twenty lies this far out.")
    lines += scan_change_wording.caveats(patient)
    lines += correction_lines(patient.subject)
    # A gap in what was measured comes before any reassurance.
    causes: dict[str, list[str]] = {}
    for structure in unmeasured_of(patient):
        causes.setdefault(structure.reason, []).append(structure.name.text)
    lines += [f"Not measured in full: {listed(names, 16)}. {reason}" for reason, names in causes.items()]
    lines += _label_doubts(patient)
    lines += patient_labels.refusal_lines(patient)
    if len(untested_of(patient)) < len(patient.structures):
        lines.append(" ".join(_negative_results(patient)))
    if patient.obstacle_to_centiles:
        lines.append(f"There are no centiles, as {patient.obstacle_to_centiles}.")
    unlabelled = [structure for structure in patient.structures if structure.label is None and not structure.missing]
    if unlabelled:
        lines.append(f"Not labelled: {listed([structure.name.text for structure in unlabelled], 16)}.")
    return list(filter(None, lines))


def headline(patient: Patient) -> str:
    if statements := _statements(patient, patient.findings):
        text = listed([statement.brief for statement in statements], MOST_NAMED)
        of_change = all(statement.of_change for statement in statements)
        return f"{span(patient).capitalize()}: {text}" if of_change else text.capitalize()
    if possible := possible_changes(patient):
        return f"Possible change {span(patient)}: {listed(possible, MOST_NAMED)}{_gaps(patient)}"
    structures = patient.structures
    if far := far_centiles([structure for structure in structures if structure.possibly_wasted]):
        return f"Possibly outside the norms: {listed(far, MOST_NAMED)}{_gaps(patient)}"
    if not any(np.isfinite(structure.volumes).any() for structure in structures):
        return "Nothing could be measured"
    if len(untested_of(patient)) == len(structures):
        return "The labels are unreliable: nothing was tested"
    gaps = _gaps(patient)
    if patient.visits > 1:
        if all(structure.changed is None for structure in structures):
            return "Change could not be judged"
        return f"No measurable change {span(patient)}{gaps}"
    if covered := sum(structure.normative is not None for structure in structures):
        if any(structure.possibly_unusual for structure in structures):
            return f"No clearly abnormal volume in {counted(covered, 'structure')}{gaps}"
        return f"Normal volumes in {counted(covered, 'structure')}{gaps}"
    if compares_sides(patient):
        return f"Only the sides were compared: no marked asymmetry{gaps}"
    return "Volumes only: nothing could be tested"


def structure_line(structure: StructureResult) -> str:
    """All the figures of one structure."""
    parts = [f"{structure.volumes[-1]:.2f} ml."] if np.isfinite(structure.volumes[-1]) else []
    if (change := structure.change) is not None:
        rate = f", {_with_limits(change.per_year, 1)} % a year" if change.per_year else ""
        percent = _with_limits(change.percent, change_digits(change))
        parts.append(f"Change {_with_limits(change.millilitres, 2)} ml, {percent} %{rate}.")
        if change.least_loss is not None and not structure.changed:
            parts.append(f"The smallest loss that can be seen is {change.least_loss:.{change_digits(change)}f}%.")
    if structure.asymmetry is not None and structure.asymmetry.index:
        smaller = "left" if structure.asymmetry.index < 0 else "right"
        parts.append(f"Asymmetry index {structure.asymmetry.index:+z.0f}: the {smaller} is smaller.")
    if (score := structure.normative) is not None:
        parts.append(f"Centile of volume {centile_text(score.centile)}.")
        if score.asymmetry_centile is not None:
            parts.append(f"Centile against the other side {centile_text(score.asymmetry_centile)}.")
    if structure.occupancy is not None:
        parts.append(f"Occupancy {structure.occupancy:.2f}.")
    if (labels := structure.label_verdict) is not None and labels.level != "good":
        parts.append(f"Label quality: {labels.level}. {labels.reason}")
    return f"{structure.name.title}: {' '.join([*parts, structure.reason])}".strip()


def point_line(structure: StructureResult, mode: str, vertex: int) -> str:
    """Between scans, with the 95% margin that the posterior's draws give."""
    assert structure.regions is not None
    place = f"{structure.name.title}, {structure.region_names[structure.regions[vertex]]}"
    if mode not in structure.maps:
        return place
    if np.isnan(value := structure.maps[mode].values[vertex]):
        return f"{place}: no counterpart"
    against = {"change": "mm {} of the first visit", "asymmetry": "mm {} of the other side", "z": "SD {} of the norms"}
    size = f"{abs(value):.{structure.maps[mode].digits}f}"
    if mode == "change" and (spreads := structure.arrays.get("change_sd")) is not None:
        size += f" ± {2 * spreads[vertex]:.2f}"
    return f"{place}: {size} " + against[mode].format("outward" if value > 0 else "inward")


def methods(patient: Patient) -> str:
    text = f"The analysis used Homolog {patient.computed_by}. {patient_labels.methods(patient)}"
    if patient.scan_evidence is not None:
        text += scan_change_wording.methods(patient)
    elif patient.visits > 1:
        text += (
            "The heads were aligned rigidly on their labels, and each structure's last surface was matched to its "
            "first by a Gaussian-process warp. The log volume, that of both sides' sum, and each region's mean "
            f"movement were held against the noise of rescans ({patient.noise}), with Bonferroni's correction "
            "over the whole brain at 5%. "
        )
    text += (
        "The asymmetry index is 200 (left − right) / (left + right). Without norms, a side is marked if it is at least "
        f"{MARKED_SHORTFALL:.0%} smaller than its twin and that is beyond noise, but never a ventricle. "
    )
    if patient.shipped_norms:
        text += (
            f"The log volume and its ratio to the twin's were held against Homolog's norms (version "
            f"{patient.shipped_norms}): curves over age with a sinh-arcsinh law, and with site and method as random "
            "effects. A finding allows for heavier tails and has Bonferroni's correction at 5%. "
        )
    elif patient.norms:
        text += (
            f"The log volume, its ratio to the twin's, and the surface were held against {patient.norms}, by Student's "
            "t for a new observation, with a floor under the SD, heavier tails, and Bonferroni's correction at 5%. "
        )
    if any(structure.pace for structure in patient.structures):
        text += f"{ageing_wording.SOURCE} "
    if any(structure.occupancy is not None for structure in patient.structures):
        text += "A hippocampus's occupancy is its share of the volume of itself and its temporal horn. "
    return text + "Regions are named by rules of geometry."
