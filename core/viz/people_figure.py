"""A space of people for print, and a path through it as an animation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from textwrap import wrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure

from homolog.core.analysis.people.space import END, PeopleSpace
from homolog.core.base.errors import InputError
from homolog.core.viz import markers, people_words
from homolog.core.viz.cameras import FIRST_CAMERA, Camera
from homolog.core.viz.figure import WIDTH, draw_panel, draw_scale_bar, gif
from homolog.core.viz.figure_parts import TEXT, draw_legend, legend_height
from homolog.core.viz.layers import Scene
from homolog.core.viz.people_picture import MarkColours, frame_of, mark_colours, mark_radius, steps_of
from homolog.core.viz.people_shapes import place_scene

FRAMES = 24
# In inches: the plot's height, an axis's pictures, and the room for its ticks and titles.
PLOT_HEIGHT = 4.6
PICTURE = 0.72
TICKS = 0.22


def people_figure(
    space: PeopleSpace,
    colour_by: str | None = None,
    *,
    width: float = WIDTH,
    scene: Scene | None = None,
    camera: Camera = FIRST_CAMERA,
    cross: np.ndarray | None = None,
    ringed: Sequence[int] = (),
    kind: type[Figure] = Figure,
) -> Figure:
    """With a `scene`, its shape stands beside the plot. That is of the place of the `cross`, or of those `ringed`."""
    colours = mark_colours(space, colour_by, ringed[0] if len(ringed) == 1 else None)
    note = " ".join(filter(None, [colours.legend.note, *frame_of(space).notes]))
    legends = [replace(colours.legend, note=note), *([scene.legend] if scene else [])]
    plot_width = 0.66 * width if scene else width
    bands = [min(PLOT_HEIGHT, 1.1 * plot_width), *(legend_height(legend, width) for legend in legends)]
    figure = kind((width, sum(bands)))
    top, *keys = figure.subfigures(len(bands), height_ratios=bands)
    axes = _plot(top, space, colours, np.array([width, bands[0]]), plot_width)
    axes.scatter(*space.places[list(ringed)].T, (2.2 * mark_radius(len(space.ids))) ** 2, "none", edgecolors="black")
    if cross is not None:
        axes.plot(*cross, "k+", markersize=13, zorder=5)
    if scene is not None:
        reach = 1.05 * scene.reach(camera.axes[:2])
        beside = top.add_axes((0.68, 0.15, 0.31, 0.75), xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
        draw_panel(beside, scene, 0, "", camera)
        draw_scale_bar(beside, reach)
    for key, legend in zip(keys, legends, strict=True):
        draw_legend(key.add_axes((0.03, 0.0, 0.94, 1.0)), legend, width)
    return figure


def _plot(part: SubFigure, space: PeopleSpace, colours: MarkColours, inches: np.ndarray, width: float) -> Axes:
    frame = frame_of(space)

    def placed(left: float, bottom: float, across: float, up: float) -> Axes:
        return part.add_axes(tuple(np.divide([left, bottom, across, up], np.tile(inches, 2))))

    edge = PICTURE + TICKS
    right, top = width - 0.08, inches[1] - 0.25
    axes = placed(edge, edge, right - edge, top - edge)
    axes.set(xlim=frame.bounds[:, 0], ylim=frame.bounds[:, 1])
    axes.tick_params(labelsize=6, length=2)
    axes.set_title(people_words.scope(space), **TEXT | {"fontsize": 9, "pad": 4})
    corners = [[(edge, 0.0), (right - PICTURE, 0.0)], [(0.0, edge), (0.0, top - PICTURE)]]
    for pictures, places in zip(frame.ends, corners, strict=True):
        for picture, corner in zip(pictures, places, strict=True):
            small = placed(*corner, PICTURE, PICTURE)
            small.imshow(picture)
            small.set_axis_off()
    for axis, length in zip((axes.xaxis, axes.yaxis), (right - edge, top - edge), strict=True):
        number = int(axis is axes.yaxis)
        text = wrapped([frame.titles[number], frame.moves[number]], length - 2 * PICTURE)
        axis.set_label_text(text, **TEXT | {"fontsize": 6.5})
    for ring in frame.rings:
        axes.fill(*ring.T, color="black", alpha=0.06, linewidth=0)
    _draw_marks(axes, space, colours)
    return axes


def wrapped(texts: Sequence[str], inches: float) -> str:
    return "\n".join(line for text in texts for line in wrap(text, max(int(inches / 0.052), 14)))


def _draw_marks(axes: Axes, space: PeopleSpace, colours: MarkColours) -> None:
    frame = frame_of(space)
    paint = colours.colours / 255
    if len(frame.clouds):
        tiled = np.tile(paint, (len(frame.clouds), 1))
        axes.scatter(*frame.clouds.reshape(-1, 2).T, 2, tiled, alpha=0.25, linewidths=0, rasterized=True)
    if paths := steps_of(space, space.places):
        axes.add_collection(LineCollection(paths, colors="0.3", linewidths=0.7))
        tails, heads = np.array([path[-2:] for path in paths]).transpose(1, 0, 2)
        style = {"color": "0.3", "width": 0.002, "headwidth": 6, "headlength": 7, "headaxislength": 6, "zorder": 3}
        axes.quiver(*tails.T, *(heads - tails).T, angles="xy", scale_units="xy", scale=1, **style)
    area = (1.5 * mark_radius(len(paint))) ** 2
    for symbol in np.unique(colours.symbols):
        rows = colours.symbols == symbol
        hollow = space.marks.doubtful[rows, None]
        faces, edges = np.where(hollow, 1, paint[rows]), np.where(hollow, paint[rows], 0.2)
        outline = markers.corners_of(symbol, 1) * [1, -1]
        marker = np.vstack([outline, outline[:1]])
        widths = np.where(hollow[:, 0], 1, 0.3)
        axes.scatter(*space.places[rows].T, area, faces, marker=marker, edgecolors=edges, linewidths=widths, zorder=2)
    for row, name in frame.names.items():
        axes.annotate(name, space.places[row], (5, 4), textcoords="offset points", **TEXT | {"fontsize": 6})


def usual_path(space: PeopleSpace) -> np.ndarray:
    """A lone person's visits, or else the first axis from end to end."""
    if len(space.marks.visits) == 1 and space.marks.paths:
        return space.places[space.marks.paths[0]]
    return END * np.array([[-1.0, 0], [1, 0]])


def path_animation(
    space: PeopleSpace, path: np.ndarray, colour_by: str | None = None, camera: Camera = FIRST_CAMERA
) -> bytes:
    """A GIF of the shape as the cross goes at one pace through the places (n, 2)."""
    lengths = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    if not lengths[-1] > 0:
        raise InputError("path", "it goes nowhere", "Give two different places, or a person with several visits")
    places = np.transpose([np.interp(np.linspace(0, lengths[-1], FRAMES), lengths, values) for values in path.T])
    scenes = ((place, place_scene(space, place)) for place in places)
    return gif(people_figure(space, colour_by, scene=scene, camera=camera, cross=place) for place, scene in scenes)
