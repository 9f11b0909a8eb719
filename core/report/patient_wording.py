"""A patient in words and tables, the same in the window, on the command line, in exports and in the report."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from homolog.core.analysis.patient.result import LEVEL, Interval, Patient, StructureResult, SurfaceMap
from homolog.core.analysis.patient.volumes import MARKED_SHORTFALL
from homolog.core.anatomy.dates import interval_words
from homolog.core.errors import listed
from homolog.core.report.wording import Cell, Grid, Worded

JUDGED = "Match quality"
NOTHING = Worded(np.nan, "–")
MOST_PLACES = 2
MOST_NAMED = 3


def _span(patient: Patient) -> str:
    return f"over {interval_words(patient.years[-1])}" if patient.years else "between the first visit and the last"


def _size(percent: float) -> str:
    return f"{abs(percent):.0f}% {'larger' if percent > 0 else 'smaller'}"


def _limits(interval: Interval, digits: int) -> str:
    return f" ({interval.low:+z.{digits}f} to {interval.high:+z.{digits}f})" if np.isfinite(interval.low) else ""


def _with_limits(interval: Interval, digits: int) -> str:
    return f"{interval.value:+z.{digits}f}{_limits(interval, digits)}"


def centile_text(centile: float) -> str:
    """The tails of a fitted law are no finer than this."""
    return "under 1" if centile < 1 else "over 99" if centile > 99 else f"{centile:.0f}"


def _places(own: StructureResult, found: SurfaceMap | None, sign: float, unit: str = "mm") -> str:
    """The regions that lie furthest in one direction."""
    if own.lacks:
        return f" Much of its {' and '.join(own.lacks)} is missing."
    if found is None:
        return ""
    sizes = np.nan_to_num(np.sign(sign) * found.means)
    furthest = [region for region in np.argsort(-sizes)[:MOST_PLACES] if sizes[region] > 0]
    places = "; ".join(f"{own.region_names[region]} ({sizes[region]:.1f} {unit})" for region in furthest)
    return f" It lies furthest {'outward' if sign > 0 else 'inward'} at: {places}." if places else ""


def _change_sentences(patient: Patient, own: StructureResult) -> Iterator[str]:
    change = own.change
    if change is None or not own.changed:
        return
    if change.p is not None and change.p < LEVEL:
        volumes = f"from {own.volumes[0]:.2f} to {own.volumes[-1]:.2f} ml"
        rate = f", {change.per_year.value:+.1f}% a year" if change.per_year else ""
        places = _places(own, own.change_map, change.percent.value)
        yield f"has become {_size(change.percent.value)} {_span(patient)}, {volumes}{rate}.{places}"
    elif own.change_map is not None and own.change_map.region_p is not None:
        region = int(own.change_map.region_p.argmin())
        mean = own.change_map.means[region]
        moved = f"{abs(mean):.1f} mm {'outward' if mean > 0 else 'inward'} at: {own.region_names[region]}"
        yield f"has kept its volume within noise, but has moved {moved}."


def _standing_sentences(own: StructureResult) -> Iterator[str]:
    standing = own.standing
    if own.asymmetry is not None and own.lopsided:
        places = _places(own, own.asymmetry_map, -1) * (not own.changed)
        yield f"is {_size(own.asymmetry.percent)} than the {own.deep.twin.side}.{places}"
    if standing is None or not own.unusual:
        return
    ways = []
    if standing.volume_p < LEVEL:
        size = "small" if standing.centile < 50 else "large"
        ways.append(f"it is {size} ({own.volumes[-1]:.2f} ml, centile {centile_text(standing.centile)})")
    if own.asymmetry is not None and standing.asymmetry_p is not None and standing.asymmetry_p < LEVEL:
        ways.append(f"it is {_size(own.asymmetry.percent)} than the {own.deep.twin.side}")
    if standing.shape_p is not None and standing.shape_p < LEVEL:
        ways.append("its surface lies far from theirs")
    sign = float(own.norms_map.means[np.nanargmax(np.abs(own.norms_map.means))]) if own.norms_map else 0
    places = _places(own, own.norms_map, sign, "SD") * (not own.changed)
    yield f"is outside the norms: {', and '.join(ways)}.{places}"


def finding_text(patient: Patient, own: StructureResult) -> str:
    sentences = [*_change_sentences(patient, own), *_standing_sentences(own)]
    return f"The {own.deep.name} " + " It ".join(sentences) if sentences else ""


def _unremarkable(patient: Patient) -> Iterator[str]:
    """What was looked for and not found, or could not be looked for."""
    structures = patient.structures
    if patient.visits > 1:
        other = "other " * any(own.changed for own in structures)
        if any(own.changed is False for own in structures):
            yield f"No {other}structure has changed by more than noise {_span(patient)}."
        elif not other:
            yield "Change could not be held against noise."
    if held := [own for own in structures if own.standing is not None]:
        if usual := sum(not own.unusual for own in held):
            count = f"All {usual}" if usual == len(held) else f"The other {usual} of the {len(held)}"
            every = f"{count} structures that the norms cover lie within them."
            yield every if len(held) > 1 else "The one structure that the norms cover lies within them."
    elif any(own.lopsided and not own.changed and not own.lacks for own in structures):
        yield "Without norms, it is not known which side is at fault."
    elif patient.visits == 1 and not patient.findings and any(own.asymmetry for own in structures):
        yield "No side is markedly smaller than the other. Without norms, nothing is said of what is usual."


def finding_lines(patient: Patient, most: int | None = None) -> list[str]:
    """The findings after the `most` are only named."""
    lines = [finding_text(patient, own) for own in patient.findings[:most]]
    if further := [own.deep.name for own in patient.findings[len(lines) :]]:
        lines.append(f"Further findings: {', '.join(further)}.")
    lines.append(" ".join(_unremarkable(patient)))
    causes: dict[str, list[str]] = {}
    for own in patient.structures:
        if own.label is not None and not np.isfinite(own.volumes).all():
            causes.setdefault(own.reason, []).append(own.deep.name)
    lines += [f"Not measured in full: {listed(names, 16)}. {reason}" for reason, names in causes.items()]
    if absent := [own.deep.name for own in patient.structures if own.label is None]:
        lines.append(f"Not labelled: {listed(absent, 16)}.")
    return list(filter(None, lines))


def headline(patient: Patient) -> str:
    def brief(own: StructureResult) -> str:
        if own.changed and own.change is not None:
            whole = own.change.p is not None and own.change.p < LEVEL
            return f"{own.deep.name} {_size(own.change.percent.value) if whole else 'changed in one place'}"
        if own.unusual or own.asymmetry is None:
            return f"{own.deep.name} outside the norms"
        return f"{own.deep.name} {_size(own.asymmetry.percent)} than the {own.deep.twin.side}"

    if not (findings := patient.findings):
        if patient.visits > 1 and all(own.changed is None for own in patient.structures):
            return "Change could not be judged"
        return f"No change beyond noise {_span(patient)}" if patient.visits > 1 else "No finding"
    text = listed(list(map(brief, findings)), MOST_NAMED)
    return f"{_span(patient).capitalize()}: {text}" if all(own.changed for own in findings) else text.capitalize()


def _cell(value: float | None, text: Callable[[float], str], found: object = False) -> Worded:
    return NOTHING if value is None or np.isnan(value) else Worded(value, text(value) + " *" * bool(found))


def structure_grid(patient: Patient, *, brief: bool = False) -> Grid:
    """A star marks a finding. Columns that are empty are left out, and if `brief` so are limits and rates."""

    def interval(own: Interval | None, digits: int, found: object = False) -> Worded:
        if own is None:
            return NOTHING
        return _cell(own.value, lambda value: f"{value:+z.{digits}f}" + _limits(own, digits) * (not brief), found)

    def cells(own: StructureResult) -> dict[str, Worded]:
        change = own.change
        standing = own.standing
        short = standing is not None and standing.asymmetry_p is not None and standing.asymmetry_p < LEVEL
        odd = standing is not None and min(standing.volume_p, standing.shape_p or 1) < LEVEL
        return {
            "volume (ml)": _cell(own.volumes[-1], "{:.2f}".format),
            "change (ml)": NOTHING if brief else _cell(change.millilitres.value if change else None, "{:+z.2f}".format),
            "change (%)": interval(change.percent if change else None, 0, own.changed),
            "a year (%)": NOTHING if brief else interval(change.per_year if change else None, 1),
            "vs other (%)": _cell(
                own.asymmetry.percent if own.asymmetry else None, "{:+z.0f}".format, own.lopsided or short
            ),
            "centile": _cell(standing.centile if standing else None, centile_text, odd),
        }

    rows = list(map(cells, patient.structures))
    headings = [name for name in rows[0] if any(row[name] is not NOTHING for row in rows)]
    titles: list[Cell] = [own.deep.title for own in patient.structures]
    body = [[title, *(row[name] for name in headings)] for title, row in zip(titles, rows, strict=True)]
    return Grid(["structure", *headings], body)


def structure_line(own: StructureResult) -> str:
    """All the figures of one structure."""
    parts = [f"{own.volumes[-1]:.2f} ml."] if np.isfinite(own.volumes[-1]) else []
    if (change := own.change) is not None:
        rate = f", {_with_limits(change.per_year, 1)} % a year" if change.per_year else ""
        parts.append(f"Change {_with_limits(change.millilitres, 2)} ml, {_with_limits(change.percent, 0)} %{rate}.")
    if own.asymmetry is not None and own.asymmetry.index:
        smaller = "left" if own.asymmetry.index < 0 else "right"
        parts.append(f"Asymmetry index {own.asymmetry.index:+z.0f}: the {smaller} is smaller.")
    if (standing := own.standing) is not None:
        parts.append(f"Centile of volume {centile_text(standing.centile)}.")
        if standing.asymmetry_centile is not None:
            parts.append(f"Centile against the other side {centile_text(standing.asymmetry_centile)}.")
    return f"{own.deep.title}: {' '.join([*parts, own.reason])}".strip()


def point_line(own: StructureResult, mode: str, vertex: int) -> str:
    assert own.regions is not None
    place = f"{own.deep.title}, {own.region_names[own.regions[vertex]]}"
    if mode not in own.maps:
        return place
    if np.isnan(value := own.maps[mode].values[vertex]):
        return f"{place}: no counterpart"
    against = {"change": "mm {} of the first visit", "asymmetry": "mm {} of the other side", "z": "SD {} of the norms"}
    return f"{place}: {abs(value):.1f} " + against[mode].format("outward" if value > 0 else "inward")


def region_grid(own: StructureResult) -> Grid:
    titles = {"change": "change (mm)", "asymmetry": "vs other side (mm)", "z": "vs norms (SD)"}
    p = own.change_map.region_p if own.change_map else None
    rows: list[list[Cell]] = []
    for region, name in enumerate(own.region_names):
        starred = p is not None and p[region] < LEVEL
        means = own.maps.items()
        rows.append(
            [name, *(_cell(it.means[region], "{:+z.1f}".format, starred and kind == "change") for kind, it in means)]
        )
    return Grid(["region", *(titles[kind] for kind in own.maps)], rows)


def visits_line(patient: Patient) -> str:
    if patient.dates:
        return f"{'Visits' if patient.visits > 1 else 'Visit'}: {', '.join(patient.dates)}."
    return "One visit." if patient.visits == 1 else f"{patient.visits} visits, without dates."


def basis_line(patient: Patient, *, brackets: bool = True) -> str:
    """What the stars and brackets mean, and whose noise and norms they rest on."""
    parts = ['"Vs other" is against the other side. * marks a finding, allowing for the number of structures.']
    if any(own.changed is not None for own in patient.structures):
        parts.append("Brackets are 95% limits. " * brackets + f"The noise is {patient.noise}.")
    if patient.norms:
        parts.append(f"The norms are {patient.norms}.")
    return " ".join(parts)


def methods(patient: Patient) -> str:
    text = f"The analysis used Homolog {patient.computed_by}. Volumes are those of the labelled voxels. "
    if patient.visits > 1:
        text += (
            "The heads were aligned rigidly on their labels, and each structure's last surface was matched to its "
            "first by a Gaussian-process warp. The log volume, and each region's mean movement, were held "
            f"against the noise of rescans ({patient.noise}), with Bonferroni's correction over the whole brain at 5%. "
        )
    text += (
        "The asymmetry index is 200 (left − right) / (left + right). Without norms, a side is marked if it is at least "
        f"{MARKED_SHORTFALL:.0%} smaller than its twin and that is beyond noise, but never a ventricle. "
    )
    if patient.norms:
        text += (
            f"The log volume, its ratio to the twin's, and the surface were held against {patient.norms}, by Student's "
            "t for a new observation, with Bonferroni's correction at 5%. "
        )
    return text + "Regions are named by rules of geometry."
