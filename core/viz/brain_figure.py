"""The figure of a whole study: every structure's map, each side from lateral and medial, and both from above."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.anatomy.deep import SIDES
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.viz import brain_views
from homolog.core.viz.cameras import Camera, cameras
from homolog.core.viz.figure import WIDTH, draw_panel, draw_scale_bar
from homolog.core.viz.figure_parts import draw_legend, legend_height
from homolog.core.viz.layers import Scene, SurfaceLayer

COLUMNS = 3
LIFT = 0.15
TITLE_HEIGHT = 0.25


def brain_figure(brains: BrainCohort, name: str = "", width: float = WIDTH, kind: type[Figure] = Figure) -> Figure:
    """All panels are at one scale. `name` is that of a map, by default the first."""
    colours = brain_views.map_colours(brains, name or next(iter(brain_views.maps(brains))))
    surfaces = list(map(brain_views.spread_out, brains.structures))
    every = list(range(len(surfaces)))
    panels: list[tuple[str, list[int], Camera]] = []
    for side, whole in zip(SIDES, ("Superior", "Inferior"), strict=True):
        named = cameras(Shape("", surfaces[0], "RAS", side=side))
        if shown := [index for index in every if brains.structures[index].deep.side == side]:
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
            SurfaceLayer(Shape("", own, "RAS"), "", pose, own, 0, colours.colours[index], colours.patches_of(index))
            for index, own in moved.items()
        )
        axes = top.add_subplot(rows, COLUMNS, number + 1, xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
        draw_panel(axes, Scene(layers), 0, title, camera)
        if title.endswith("lateral"):
            for index, own in moved.items():
                _name(axes, brains.structures[index].deep.kind, own, camera)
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
    axes.text(*place, kind, fontsize=6, ha="center", va="bottom" if upward > 0 else "top")
