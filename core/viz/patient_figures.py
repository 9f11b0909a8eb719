"""The charts of a patient's report, and the slices through a finding."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.analysis.patient.result import Patient
from homolog.core.viz import patient_views
from homolog.core.viz.figure import WIDTH
from homolog.core.viz.figure_parts import KEY, TEXT, draw_slice
from homolog.core.viz.slices import PLANES
from homolog.core.viz.slicing import Slicing

PANELS = 4
# In mm: a slice shows the surroundings of the peak, and not the whole length of a ventricle.
FIELD = 64.0
BAND = "#dbe9f6"
BAND_LINE = "#5b8db8"
SIDE_STYLES = {"left": {"color": "#d55e00", "marker": "o"}, "right": {"color": "#0072b2", "marker": "s"}}
# In %: no chart of change spans less either way, so that noise does not look like a slope.
LEAST_REACH = 6.0
MARKED_CENTILES = (1, 5, 50, 95, 99)
Chart = Callable[[Axes], None]


def charts_figure(patient: Patient) -> Figure | None:
    """Both sides of the most notable structure among the norms and over time, and then all structures at a glance."""
    notable = patient_views.most_notable(patient)
    sides = [side for side in patient.structures if notable and side.name.kind == notable[0].name.kind]
    charts: list[Chart] = [
        partial(_draw_centiles, structure=side) for side in sides if side.normative and np.isfinite(side.normative.age)
    ]
    if any(side.change for side in sides):
        charts.append(partial(_draw_trends, patient=patient, sides=sides))
    overviews: list[tuple[Callable[[StructureResult], object], Callable[..., None]]] = [
        (lambda structure: structure.normative, _draw_all_centiles),
        (lambda structure: structure.change, _draw_all_changes),
        (lambda structure: structure.asymmetry, _draw_asymmetries),
    ]
    charts += [partial(draw, patient=patient) for has, draw in overviews if any(map(has, patient.structures))]
    if not charts:
        return None
    charts = charts[: PANELS - 1]
    figure = Figure((WIDTH if len(charts) > 1 else WIDTH / 2, 2.25), layout="constrained")
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        chart(axes)
        _tidy(axes)
    return figure


def centiles_figure(structures: list[StructureResult]) -> Figure:
    """In rows of four."""
    rows = -(-len(structures) // PANELS)
    figure = Figure((WIDTH, 2.2 * rows), layout="constrained")
    for number, structure in enumerate(structures, 1):
        _draw_centiles(axes := figure.add_subplot(rows, PANELS, number), structure)
        _tidy(axes)
    return figure


def slices_figure(patient: Patient, structure: StructureResult) -> Figure:
    """Through its peak, with both outlines."""
    figure = Figure((WIDTH, WIDTH / len(PLANES) + 0.3), layout="constrained")
    layer = patient_views.scan_layer(patient, structure, patient_views.usual_mode(patient, structure))
    for axes, plane in zip(figure.subplots(1, len(PLANES)), PLANES, strict=True):
        draw_slice(axes, layer, Slicing().around(layer, FIELD), plane, with_scale=True)
    handles = [Line2D([], [], color=outline.colours / 255) for outline in layer.outlines]
    names = [outline.name for outline in layer.outlines]
    for text in figure.legend(handles, names, loc="outside lower center", ncols=2, **KEY).get_texts():
        text.set_parse_math(False)
    return figure


def _tidy(axes: Axes) -> None:
    axes.tick_params(labelsize=6, length=2)
    axes.spines[["top", "right"]].set_visible(False)


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, **TEXT | {"fontweight": "bold"})


def _draw_centiles(axes: Axes, structure: StructureResult) -> None:
    places, (low, middle, high), visits = patient_views.centile_chart(structure)
    axes.fill_between(places, low, high, color=BAND)
    for centile, line in (("5", low), ("50", middle), ("95", high)):
        axes.plot(places, line, color=BAND_LINE, linewidth=1 if centile == "50" else 0.5)
        axes.annotate(centile, (places[-1], line[-1]), (2, 0), textcoords="offset points", fontsize=5, va="center")
    axes.plot(*visits, **SIDE_STYLES[str(structure.name.side)], markersize=3.5, linewidth=1)
    _title(axes, structure.name.title)
    axes.set_ylabel("Volume (ml)", **TEXT)
    if structure.normative is not None and np.isfinite(structure.normative.age):
        axes.set_xlabel("Age", **TEXT)
    else:
        axes.set_xticks([])


def _draw_trends(axes: Axes, patient: Patient, sides: list[StructureResult]) -> None:
    axes.axhline(0, color="0.7", linewidth=0.6)
    for side in (side for side in sides if side.change):
        times, volumes, reach = patient_views.trend(patient, side)
        first = volumes[np.isfinite(volumes)][0] / 100
        style = SIDE_STYLES[str(side.name.side)] | {"markersize": 3.5, "capsize": 2, "linewidth": 1}
        axes.errorbar(times, volumes / first - 100, reach / first, label=str(side.name.side).title(), **style)
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, -LEAST_REACH), max(high, LEAST_REACH))
    _title(axes, f"{sides[0].name.noun.capitalize()} over time")
    axes.set_xlabel("Years since the first visit" if patient.years else "Visit", **TEXT)
    if not patient.years:
        axes.set_xticks(range(1, patient.visits + 1))
    axes.set_ylabel("Change (%)", **TEXT)
    axes.legend(ncols=2, **KEY | {"fontsize": 6})


def _rows(axes: Axes, patient: Patient) -> dict[StructureResult, float]:
    """Names the kinds down the side, and gives each structure's height, the left just above the right."""
    ordered = patient.in_reading_order
    axes.set_yticks(range(len(ordered) // 2), [structure.name.kind.capitalize() for structure in ordered[::2]])
    axes.set_ylim(len(ordered) / 2 - 0.5, -0.5)
    return {structure: place // 2 + (0.17 if place % 2 else -0.17) for place, structure in enumerate(ordered)}


def _key_of_sides(axes: Axes, title: str) -> None:
    _title(axes, f"{title} (● left, ■ right)")


def _draw_all_centiles(axes: Axes, patient: Patient) -> None:
    """On a scale of standard deviations, which spreads out the tails."""
    axes.axvspan(*ndtri([0.05, 0.95]), color=BAND)
    axes.axvline(0, color=BAND_LINE, linewidth=0.6)
    for structure, height in _rows(axes, patient).items():
        if structure.normative is not None:
            place = ndtri(np.clip(structure.normative.centile, 0.2, 99.8) / 100)
            axes.plot(place, height, **SIDE_STYLES[str(structure.name.side)], markersize=3)
    axes.set_xticks(ndtri(np.array(MARKED_CENTILES) / 100), list(map(str, MARKED_CENTILES)))
    axes.set_xlim(-3.1, 3.1)
    axes.set_xlabel("Centile", **TEXT)
    _key_of_sides(axes, "All")


def _draw_all_changes(axes: Axes, patient: Patient) -> None:
    axes.axvline(0, color="0.7", linewidth=0.6)
    for structure, height in _rows(axes, patient).items():
        if structure.change is not None:
            percent = structure.change.percent
            style = SIDE_STYLES[str(structure.name.side)]
            axes.plot([percent.low, percent.high], [height] * 2, color=style["color"], linewidth=0.8)
            axes.plot(percent.value, height, **style, markersize=3)
    reach = max(LEAST_REACH, *map(abs, axes.get_xlim()))
    axes.set_xlim(-min(reach, 100), reach)
    axes.set_xlabel("Change (%), with 95% limits", **TEXT)
    _key_of_sides(axes, "All")


def _draw_asymmetries(axes: Axes, patient: Patient) -> None:
    lefts = {side: round(height) for side, height in _rows(axes, patient).items() if side.name.side == "left"}
    indices = {height: side.asymmetry.index for side, height in lefts.items() if side.asymmetry}
    axes.barh(list(indices), list(indices.values()), 0.6, color=BAND_LINE)
    reach = 1.1 * max([30, *map(abs, indices.values())])
    axes.set_xlim(-reach, reach)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlabel("Left smaller  ←  index  →  right smaller", **TEXT | {"fontsize": 6})
    _title(axes, "Asymmetry")
