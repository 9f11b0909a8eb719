"""Pictures for print. They need neither a display nor OpenGL."""

from __future__ import annotations

import io
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, TriMesh
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.tri import Triangulation
from PIL import Image

from homolog.core.analysis.matching.explore import volume_series
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.scores import GeodesicErrors
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface, unit
from homolog.core.viz.cohort_views import CURVE_TITLES
from homolog.core.viz.colouring import Colouring, Legend, colouring
from homolog.core.viz.scene import (
    AXIS_LETTERS,
    FIRST_CAMERA,
    Camera,
    cut_at_borders,
    poses,
    round_length,
    shading_normals,
)

PRINT_DPI = 300
WIDTH = 7.2
MOST_COLUMNS = 4
MOST_FRAMES = 60


def png(figure: Figure, dpi: int = PRINT_DPI) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="png", dpi=dpi, metadata={"Software": "Homolog"})
    return buffer.getvalue()


def views_figure(
    shown: Match | Shape,
    colours: Colouring,
    views: dict[str, Camera] | None = None,
    *,
    only: list[int] | None = None,
    kind: type[Figure] = Figure,
) -> Figure:
    """Each shape, or `only` some, from each camera, at one scale. The default is the oblique camera."""
    shapes, result = ([shown], None) if isinstance(shown, Shape) else (list(shown.shapes), shown)
    views = views or {"": FIRST_CAMERA}
    placed = poses(shapes, result)
    surfaces = [pose.move(shape.surface) for pose, shape in zip(placed, shapes, strict=True)]
    panels = [(index, name) for index in only or range(len(surfaces)) for name in views]
    columns = len(views) if len(views) > 1 else min(len(panels), MOST_COLUMNS)
    rows = -(-len(panels) // columns)
    reach = 1.12 * np.max(
        [np.abs(own.vertices @ camera.axes[:2].T).max(0) for own in surfaces for camera in views.values()], axis=0
    )
    height = min(WIDTH / columns * reach[1] / reach[0], 3.2) + 0.25
    figure = kind((WIDTH, rows * height + 0.85), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=[rows * height, 0.85])
    for number, (index, name) in enumerate(panels):
        axes = top.add_subplot(rows, columns, number + 1)
        shape = shapes[index]
        camera = views[name]
        _draw_surface(axes, surfaces[index], colours.colours[index], colours.patches_of(index), camera)
        label = ", ".join(filter(None, [shape.name, "mirrored" * placed[index].mirrors, name.lower()]))
        axes.set(xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]), aspect="equal")
        axes.set_title(label, fontsize=8, parse_math=False)
        axes.set_axis_off()
        if shape.space is not None:
            _draw_letters(axes, camera.axes[:2] @ placed[index].rotation)
        if number == 0:
            bar = round_length(reach[0] / 2)
            axes.plot(np.array([-bar, 0]) + 0.97 * reach[0], [-0.97 * reach[1]] * 2, color="black", linewidth=1)
            axes.text(0.97 * reach[0] - bar / 2, -0.95 * reach[1], f"{bar:g} mm", fontsize=6, ha="center", va="bottom")
    _draw_legend(bottom.add_axes((0.03, 0.0, 0.94, 1.0)), colours.legend)
    return figure


def _draw_surface(
    axes: Axes, surface: Surface, colours: np.ndarray, patches: np.ndarray | None, camera: Camera
) -> None:
    """Far triangles first, lit from the eye."""
    patched = cut_at_borders(surface, patches)
    points = patched.at_points(surface.vertices) @ camera.axes.T
    facing = unit(patched.at_points(shading_normals(surface))) @ camera.eye
    shaded = colours[patched.owners] / 255 * (0.4 + 0.6 * np.abs(facing))[:, None]
    faces = patched.faces[np.argsort(points[patched.faces, 2].sum(1))]
    mesh = TriMesh(Triangulation(points[:, 0], points[:, 1], faces))
    mesh.set_facecolor(np.clip(shaded, 0, 1))
    axes.add_collection(mesh, autolim=False)


def _draw_letters(axes: Axes, on_screen: np.ndarray) -> None:
    """A compass, from where the shape's own R, A and S point on the screen (2, 3)."""
    inset = axes.inset_axes((0.0, 0.0, 0.2, 0.26), xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), aspect="equal")
    inset.set_axis_off()
    for direction, letters in zip(on_screen.T, AXIS_LETTERS, strict=True):
        if np.hypot(*direction) > 0.35:
            inset.add_collection(LineCollection([[(0, 0), 0.8 * direction]], colors="grey", linewidths=0.6))
            inset.text(*1.3 * unit(direction), letters[0], fontsize=6, ha="center", va="center")


def _draw_legend(axes: Axes, legend: Legend) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.02, legend.note, fontsize=7, ha="center", va="bottom", parse_math=False)
    if legend.ramp is not None:
        bar = axes.inset_axes((0.27, 0.5, 0.46, 0.16))
        bar.imshow(legend.ramp[None], aspect="auto", extent=(legend.low, max(legend.high, legend.low + 1e-9), 0, 1))
        bar.set_title(legend.title, fontsize=8, pad=3, parse_math=False)
        bar.tick_params(labelsize=7, left=False, labelleft=False, pad=1)
    if legend.swatches:
        names, colours = zip(*legend.swatches[:48], strict=True)
        handles = [Patch(color=colour / 255) for colour in colours]
        alone = legend.ramp is None
        columns = max(min(len(names), int(90 / (np.mean(list(map(len, names))) + 5))), 1)
        style = {"fontsize": 7, "title_fontsize": 8, "frameon": False, "handlelength": 1, "columnspacing": 1}
        key = axes.legend(
            handles, names, ncols=columns, loc="center" if alone else "right", title=legend.title * alone, **style
        )
        for text in (*key.get_texts(), key.get_title()):
            text.set_parse_math(False)


def animation(result: Match, camera: Camera | None = None) -> bytes:
    """The scrubber as a GIF: the regions, sample by sample."""
    frames = []
    count = len(result.samples)
    for sample in np.unique(np.linspace(0, count - 1, MOST_FRAMES).round().astype(int)):
        colours = colouring(result, "region", sample)
        captioned = Colouring(colours.colours, Legend("", note=f"Sample {sample + 1} of {count}"), colours.patches)
        frames.append(
            Image.open(io.BytesIO(png(views_figure(result, captioned, {"": camera} if camera else None), 130))).convert(
                "RGB"
            )
        )
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=150, loop=0)
    return buffer.getvalue()


def princeton_figure(curves: dict[str, GeodesicErrors]) -> Figure:
    figure = Figure((4.5, 3.2), layout="constrained")
    axes = figure.add_subplot(
        xlabel="Geodesic error / √area", ylabel="Share of matches", xlim=(0, 0.25), ylim=(0, 1.01)
    )
    lines = [axes.plot(*errors.curve())[0] for errors in curves.values()]
    for text in axes.legend(lines, list(curves), frameon=False).get_texts():
        text.set_parse_math(False)
    axes.grid(alpha=0.3)
    return figure


def statistics_figure(null: np.ndarray | None, observed: float, curves: dict[str, np.ndarray]) -> Figure:
    """A cohort's permutation histogram, if it was tested, and the curves of its model."""
    figure = Figure((WIDTH, 1.7), layout="constrained")
    panels = iter(figure.subplots(1, len(curves) + (null is not None)))
    if null is not None:
        (axes := next(panels)).hist(null, 40, color="grey")
        axes.axvline(observed, color="#d55e00")
        axes.set(xlabel="Statistic (line: observed)", ylabel="Resamples")
    for axes, (name, values) in zip(panels, curves.items(), strict=True):
        axes.plot(np.arange(len(values)) + 1, values)
        axes.set(xlabel="Modes", ylabel=CURVE_TITLES[name])
    for axes in figure.axes:
        axes.tick_params(labelsize=6)
        axes.xaxis.label.set_size(7)
        axes.yaxis.label.set_size(7)
    return figure


def volume_figure(result: Match) -> Figure:
    """Volume against time. A bar shows how far one scan's volume strays in 95% of labellings."""
    figure = Figure((WIDTH / 2, 2.0), layout="constrained")
    axes = figure.add_subplot(xlabel="Years since the first visit", ylabel="Volume (ml)")
    times, volumes, margin = volume_series(result)
    axes.errorbar(times, volumes, margin, marker="o", capsize=3)
    return figure
