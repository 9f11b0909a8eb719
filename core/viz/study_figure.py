"""The figure of a study: every structure's map, each side from lateral and medial, and all from above and below."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import SIDES
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.viz import brain_views
from homolog.core.viz.cameras import Camera, standard_views
from homolog.core.viz.cohort_views import maps
from homolog.core.viz.figure import WIDTH, draw_panel, draw_scale_bar
from homolog.core.viz.figure_parts import draw_legend, legend_height
from homolog.core.viz.layers import Scene, SurfaceLayer

LIFT = 0.15
TITLE_HEIGHT = 0.25


class Panel(NamedTuple):
    """The structures of these indices are `shown`, and are `named` in the first panel of each row."""

    title: str
    shown: list[int]
    camera: Camera
    named: bool = False


def _rows(structures: Sequence[StructureCohort]) -> list[list[Panel]]:
    """One for each side. Without a known side or orientation, the views are named as far as they can be."""
    every = list(range(len(structures)))
    sides: list[Side | None] = [side for side in SIDES if any(structure.side == side for structure in structures)]
    rows = []
    for side in sides or [None]:
        views = standard_views(replace(structures[0].mean_shape, side=side))
        outer, inner, *vertical = views
        if side == "right":
            outer, inner = inner, outer
        shown = [index for index in every if structures[index].side in (side, None)]
        titles = [f"{side.capitalize()}, {view.lower()}" if side else view for view in (outer, inner)]
        rows.append([Panel(titles[0], shown, views[outer], named=True), Panel(titles[1], shown, views[inner])])
    for row, view in zip(cycle(rows), vertical):
        row.append(Panel(view, every, views[view]))
    return rows


def study_figure(cohort: Cohort, name: str = "", width: float = WIDTH, kind: type[Figure] = Figure) -> Figure:
    """All panels are at one scale. `name` is that of a map, by default the first."""
    colours = brain_views.map_colours(cohort, name or next(iter(maps(cohort.most_complete))))
    surfaces = brain_views.spread_out(cohort)
    rows = _rows(cohort.structures)
    columns = len(rows[0])
    panels = [panel for row in rows for panel in row]
    space = cohort.most_complete.mean_shape.space
    seen = [np.vstack([surfaces[index].vertices for index in shown]) @ camera.axes.T for _, shown, camera, _ in panels]
    reach = np.array([0.53, 0.6]) * np.max([np.ptp(points, axis=0)[:2] for points in seen], axis=0)
    # The compass and the names need room beside even a flat structure.
    reach = np.maximum(reach, 0.8 * reach[::-1])
    heights = [len(rows) * (reach[1] / reach[0] * width / columns + TITLE_HEIGHT), legend_height(colours.legend, width)]
    figure = kind((width, sum(heights)), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=heights)
    for number, ((title, shown, camera, named), points) in enumerate(zip(panels, seen, strict=True)):
        # A little above the middle, which leaves the corner to the compass.
        pose = Similarity(shift=([0, LIFT * reach[1], 0] - (points.min(0) + points.max(0)) / 2) @ camera.axes)
        moved = {index: surfaces[index].with_vertices(pose(surfaces[index].vertices)) for index in shown}
        layers = tuple(
            SurfaceLayer(
                Shape("", surface, space), "", pose, surface, 0, colours.colours[index], colours.patches_of(index)
            )
            for index, surface in moved.items()
        )
        axes = top.add_subplot(len(rows), columns, number + 1, xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
        draw_panel(axes, Scene(layers), 0, title, camera)
        if named and cohort.several:
            for index, surface in moved.items():
                _name(axes, cohort.structures[index].name.kind, surface, camera)
        if number == len(panels) - 1:
            draw_scale_bar(axes, reach)
    draw_legend(bottom.add_axes((0.03, 0.0, 0.94, 1.0)), colours.legend, width)
    return figure


def _name(axes: Axes, kind: str, surface: Surface, camera: Camera) -> None:
    """Just under the structure, or above one that arches over others, so that no map is covered."""
    x, y = camera.axes[:2] @ surface.vertices.T
    upward = 1 if kind in ("ventricle", "caudate") else -1
    extreme = np.max(upward * y)
    place = x[upward * y > extreme - 4].mean(), upward * (extreme + 1)
    axes.text(*place, kind, fontsize=6, parse_math=False, ha="center", va="bottom" if upward > 0 else "top")
