"""The pictures of a patient's first page: a trend or a centile chart, and a slice through each finding."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.analysis.patient.result import Patient
from homolog.core.viz import patient_views
from homolog.core.viz.figure import WIDTH
from homolog.core.viz.figure_parts import KEY, TEXT, draw_slice
from homolog.core.viz.palette import ink
from homolog.core.viz.slices import PLANES
from homolog.core.viz.slicing import Slicing

PANELS = 4
CORONAL = PLANES[1]
# In mm: a slice shows the surroundings of the peak, and not the whole length of a ventricle.
FIELD = 64.0


def findings_figure(patient: Patient, shown: list[StructureResult]) -> Figure:
    figure = Figure((WIDTH, 2.5), layout="constrained")
    chart, *panels = figure.subplots(1, PANELS, width_ratios=[1.25] + [1] * (PANELS - 1))
    if patient.visits > 1:
        _draw_trends(chart, patient, shown)
    elif shown[0].normative is not None:
        _draw_centiles(chart, shown[0])
    else:
        _draw_sides(chart, patient)
    chart.tick_params(labelsize=6)
    chart.spines[["top", "right"]].set_visible(False)
    planes = [CORONAL] * len(shown) if len(shown) > 1 else list(PLANES)
    for axes, structure, plane in zip(panels, shown * (len(planes) // len(shown)), planes, strict=False):
        layer = patient_views.scan_layer(patient, structure, patient_views.usual_mode(patient, structure))
        draw_slice(axes, layer, Slicing().around(layer, FIELD), plane, with_scale=True)
        axes.set_title(f"{structure.name.title}\n{layer.shape.name}, {plane.name.lower()}", **TEXT)
        handles = [Line2D([], [], color=outline.colours / 255) for outline in layer.outlines]
        names = [outline.name for outline in layer.outlines]
        key = axes.legend(handles, names, loc="upper center", bbox_to_anchor=(0.5, -0.02), **KEY | {"fontsize": 6})
        for text in key.get_texts():
            text.set_parse_math(False)
    for axes in panels[len(planes) :]:
        axes.set_axis_off()
    return figure


def centiles_figure(structures: list[StructureResult]) -> Figure:
    """In rows of four."""
    rows = -(-len(structures) // PANELS)
    figure = Figure((WIDTH, 1.75 * rows), layout="constrained")
    for number, structure in enumerate(structures, 1):
        axes = figure.add_subplot(rows, PANELS, number)
        _draw_centiles(axes, structure)
        axes.set_title(structure.name.title, **TEXT)
        axes.tick_params(labelsize=6)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_trends(axes: Axes, patient: Patient, shown: list[StructureResult]) -> None:
    for number, structure in enumerate(shown):
        times, volumes, reach = patient_views.trend(patient, structure)
        first = volumes[np.isfinite(volumes)][0] / 100
        style = {"marker": "os^"[number], "markersize": 3, "capsize": 2, "linewidth": 1, "color": ink(number + 2) / 255}
        axes.errorbar(times, volumes / first, reach / first, label=structure.name.title, **style)
    axes.set_xlabel("Years since the first visit" if patient.years else "Visit", **TEXT)
    axes.set_ylabel("Volume (% of the first)", **TEXT)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), **KEY | {"fontsize": 6})


def _draw_centiles(axes: Axes, structure: StructureResult) -> None:
    places, (low, middle, high), visits = patient_views.centile_chart(structure)
    axes.fill_between(places, low, high, color="#dbe9f6")
    for centile, line in (("5", low), ("50", middle), ("95", high)):
        axes.plot(places, line, color="#5b8db8", linewidth=1 if centile == "50" else 0.5)
        axes.annotate(centile, (places[-1], line[-1]), (2, 0), textcoords="offset points", fontsize=5, va="center")
    axes.plot(*visits, "o-", color=ink(0) / 255, markeredgecolor="black", markersize=4, linewidth=1)
    axes.set_title(f"{structure.name.title}\nCentiles of the norms", **TEXT)
    axes.set_ylabel("Volume (ml)", **TEXT)
    if structure.normative is not None and np.isfinite(structure.normative.age):
        axes.set_xlabel("Age", **TEXT)
    else:
        axes.set_xticks([])


def _draw_sides(axes: Axes, patient: Patient) -> None:
    pairs = {structure.name.kind: structure.asymmetry.index for structure in patient.structures if structure.asymmetry}
    axes.barh(list(pairs), list(pairs.values()), color="0.5")
    reach = 1.1 * max([30, *map(abs, pairs.values())])
    axes.set_xlim(-reach, reach)
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlabel("Asymmetry index (below 0: left smaller)", **TEXT | {"fontsize": 6})
