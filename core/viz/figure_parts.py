"""A figure's legends and slices."""

from __future__ import annotations

from math import ceil
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch

from homolog.core.viz.layers import ScanLayer
from homolog.core.viz.legend import Legend
from homolog.core.viz.projection import round_length
from homolog.core.viz.slices import PLANES, Plane, outline_at, slice_through
from homolog.core.viz.slicing import Slicing

TEXT: dict[str, Any] = {"fontsize": 7, "parse_math": False}
KEY = {"fontsize": 7, "frameon": False, "handlelength": 1, "columnspacing": 1, "borderaxespad": 0}
# In inches at that size.
LINE = 0.15
LETTER = 0.062
MOST_SWATCHES = 48


def _note_lines(legend: Legend, width: float) -> list[str]:
    return wrap(legend.note, int(width / LETTER))


def _swatch_columns(legend: Legend, width: float) -> int:
    longest = max((len(name) for name, _ in legend.swatches), default=0)
    usual = (longest + np.mean([len(name) for name, _ in legend.swatches] or 0)) / 2
    return max(min(len(legend.swatches), int(0.85 * width / LETTER / (usual + 5))), 1)


def legend_height(legend: Legend, width: float) -> float:
    swatch_rows = ceil(len(legend.swatches[:MOST_SWATCHES]) / _swatch_columns(legend, width))
    bars = 0 if legend.ramp is None else 2 + (legend.faded is not None)
    return LINE * (1.8 + bars + swatch_rows + len(_note_lines(legend, width)))


def draw_legend(axes: Axes, legend: Legend, width: float) -> None:
    """From the top: the title, the colour bars, the swatches and the note. The unit of height is a line."""
    axes.set_axis_off()
    axes.set(xlim=(0, 1), ylim=(legend_height(legend, width) / LINE, 0))
    axes.text(0.5, 0.2, legend.title, ha="center", va="top", **TEXT)
    line = 1.2
    if legend.ramp is not None:
        left, right = 0.5 + np.array([-1, 1]) * min(1.6 / width, 0.25)
        for reason, ramp in (("", legend.ramp), *([legend.faded] if legend.faded else [])):
            axes.imshow(ramp[None], aspect="auto", extent=(left, right, line + 0.8, line))
            axes.text(right + 0.01, line + 0.4, reason, va="center", **TEXT)
            line += 1
        for share, text in legend.ticks().items():
            axes.text(left + share * (right - left), line, text, ha="center", va="top", **TEXT)
        line += 1
    if legend.swatches:
        names, colours = zip(*legend.swatches[:MOST_SWATCHES], strict=True)
        key = axes.legend(
            [Patch(color=colour / 255) for colour in colours],
            names,
            ncols=_swatch_columns(legend, width),
            loc="upper center",
            bbox_to_anchor=(0.5, line),
            bbox_transform=axes.transData,
            **KEY,
        )
        for name in key.get_texts():
            name.set_parse_math(False)
    note = "\n".join(_note_lines(legend, width))
    axes.text(0.5, 0.04, note, transform=axes.transAxes, ha="center", va="bottom", **TEXT)


def draw_scale(axes: Axes, side: float) -> None:
    bar = round_length(side / 4)
    ends = 0.96 - bar / side, 0.96
    axes.plot(ends, (0.04, 0.04), color="white", linewidth=1, transform=axes.transAxes)
    axes.text(0.96, 0.06, f"{bar:g} mm", color="white", ha="right", fontsize=6, transform=axes.transAxes)


def draw_slices(panels: list[Axes], layer: ScanLayer, slicing: Slicing) -> None:
    """The three planes, as they are zoomed and windowed in the window."""
    for axes, plane in zip(panels, PLANES, strict=True):
        draw_slice(axes, layer, slicing, plane, with_scale=plane is PLANES[-1])


def draw_slice(axes: Axes, layer: ScanLayer, slicing: Slicing, plane: Plane, *, with_scale: bool) -> None:
    depth = layer.point[plane.through]
    cut = slice_through(layer.scan, plane, depth)
    extent = (cut.low[0], cut.high[0], cut.low[1], cut.high[1])
    greys = cut.greys(*slicing.window(layer))
    axes.imshow(greys, "gray", vmin=0, vmax=255, origin="lower", extent=extent, interpolation="bilinear")
    for outline in layer.outlines:
        ends, vertices = outline_at(outline.surface, plane, depth)
        colours = outline.colours if outline.name else outline.colours[vertices]
        axes.add_collection(LineCollection(list(ends), colors=colours / 255, linewidths=0.8, capstyle="round"))
    centre, side = slicing.field(layer, plane)
    across = centre[0] + plane.rightward(slicing.radiological) * side * np.array([-0.5, 0.5])
    axes.set(xlim=across, ylim=(centre[1] - side / 2, centre[1] + side / 2), xticks=[], yticks=[], facecolor="black")
    axes.set_title(f"{layer.shape.name}, {plane.name.lower()}" if plane is PLANES[0] else plane.name, **TEXT)
    if with_scale:
        draw_scale(axes, side)
    if layer.shape.space is not None:
        draw_letters(axes, plane.letters(slicing.radiological))


def draw_letters(axes: Axes, letters: str) -> None:
    """At the right, the left, the top and the bottom."""
    places = (0.95, 0.5), (0.05, 0.5), (0.5, 0.94), (0.5, 0.05)
    style = TEXT | {"color": "white", "bbox": {"facecolor": "black", "pad": 1, "linewidth": 0}}
    for letter, place in zip(letters, places, strict=True):
        axes.text(*place, letter, transform=axes.transAxes, ha="center", va="center", **style)
