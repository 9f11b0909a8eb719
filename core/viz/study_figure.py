"""The figure of a whole study: every structure's map, each side from lateral and medial, and both from above."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import SIDES
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.viz import brain_views
from homolog.core.viz.cameras import Camera, cameras, standard_views
from homolog.core.viz.cohort_views import map_picture, maps
from homolog.core.viz.figure import WIDTH, draw_panel, draw_scale_bar, views_figure
from homolog.core.viz.figure_parts import draw_legend, legend_height
from homolog.core.viz.layers import Scene, SurfaceLayer

COLUMNS = 3
# The panels in which the structures are named.
LATERAL = ("Left, lateral", "Right, lateral")
LIFT = 0.15
TITLE_HEIGHT = 0.25


def map_figure(cohort: StructureCohort, name: str, kind: type[Figure] = Figure) -> Figure:
    shape, colours = map_picture(cohort, name)
    return views_figure(shape, colours, standard_views(shape), kind=kind)


def study_figure(cohort: Cohort, name: str = "", width: float = WIDTH, kind: type[Figure] = Figure) -> Figure:
    """All panels are at one scale. `name` is that of a map, by default the first. `width` is for several."""
    name = name or next(iter(maps(cohort.most_complete)))
    if not cohort.several:
        return map_figure(cohort.single, name, kind)
    colours = brain_views.map_colours(cohort, name)
    surfaces = brain_views.spread_out(cohort)
    every = list(range(len(surfaces)))
    panels: list[tuple[str, list[int], Camera]] = []
    for side, whole in zip(SIDES, ("Superior", "Inferior"), strict=True):
        named = cameras(Shape("", surfaces[0], "RAS", side=side))
        if shown := [index for index in every if cohort.structures[index].side in (side, None)]:
            panels += [(f"{side.capitalize()}, {view.lower()}", shown, named[view]) for view in ("Lateral", "Medial")]
        panels.append((whole, every, named[whole]))
    seen = [np.vstack([surfaces[index].vertices for index in shown]) @ camera.axes.T for _, shown, camera in panels]
    reach = np.array([0.53, 0.6]) * np.max([np.ptp(points, axis=0)[:2] for points in seen], axis=0)
    # The compass and the names need room beside even a flat structure.
    reach = np.maximum(reach, [35, max(35, 0.8 * reach[0])])
    rows = -(-len(panels) // COLUMNS)
    heights = [
        rows * (min(reach[1] / reach[0], 1.3) * width / COLUMNS + TITLE_HEIGHT),
        legend_height(colours.legend, width),
    ]
    figure = kind((width, sum(heights)), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=heights)
    for number, ((title, shown, camera), points) in enumerate(zip(panels, seen, strict=True)):
        # A little above the middle, which leaves the corner to the compass.
        pose = Similarity(shift=([0, LIFT * reach[1], 0] - (points.min(0) + points.max(0)) / 2) @ camera.axes)
        moved = {index: surfaces[index].with_vertices(pose(surfaces[index].vertices)) for index in shown}
        layers = tuple(
            SurfaceLayer(
                Shape("", surface, "RAS"), "", pose, surface, 0, colours.colours[index], colours.patches_of(index)
            )
            for index, surface in moved.items()
        )
        axes = top.add_subplot(rows, COLUMNS, number + 1, xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
        draw_panel(axes, Scene(layers), 0, title, camera)
        if title in LATERAL:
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
