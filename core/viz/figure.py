"""Scenes for print. They need neither a display nor OpenGL."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, TriMesh
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.tri import Triangulation
from PIL import Image

from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import unit
from homolog.core.viz.arrangements import side_by_side
from homolog.core.viz.borders import cut_at_borders, shading_normals
from homolog.core.viz.cameras import FIRST_CAMERA, Camera, compass
from homolog.core.viz.colouring import Colouring, colouring
from homolog.core.viz.figure_parts import TEXT, draw_legend, draw_slices, legend_height
from homolog.core.viz.fonts import with_every_script
from homolog.core.viz.layers import Scene, SurfaceLayer
from homolog.core.viz.legend import Legend
from homolog.core.viz.naming import name_places
from homolog.core.viz.projection import round_length, row_lengths
from homolog.core.viz.slicing import Slicing

PRINT_DPI = 300
JOURNAL_DPI = 600
# In inches: a journal's page, and the least that a panel may have before they go into more rows.
WIDTH = 7.2
TALLEST = 8.8
NARROWEST_PANEL = 1.1
TITLE_HEIGHT = 0.2
MOST_FRAMES = 60
# Half the width of a border, as a share of the panel's.
BORDER = 0.002


def figure_bytes(figure: Figure, kind: str, dpi: int = PRINT_DPI) -> bytes:
    """As "png", "pdf" or "svg". In the last two the text stays text, and the surfaces are pictures of this `dpi`."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        with_every_script(figure).savefig(
            buffer, format=kind, dpi=dpi, metadata={"Software" if kind == "png" else "Creator": "Homolog"}
        )
    return buffer.getvalue()


def png(figure: Figure, dpi: int = PRINT_DPI) -> bytes:
    return figure_bytes(figure, "png", dpi)


def views_figure(
    shown: Match | Shape,
    colours: Colouring,
    views: dict[str, Camera] | None = None,
    *,
    only: int | None = None,
    kind: type[Figure] = Figure,
) -> Figure:
    """Each shape, or `only` one, from each camera. The default is the oblique camera."""
    scene = side_by_side([shown]) if isinstance(shown, Shape) else side_by_side(shown.shapes, shown)
    scene = scene.coloured(colours)
    if only is not None:
        scene = replace(scene, surfaces=(replace(scene.surfaces[only], viewport=0),))
    return scene_figure(scene, views or {"": FIRST_CAMERA}, kind=kind)


def scene_figure(
    scene: Scene,
    views: dict[str, Camera],
    width: float = WIDTH,
    slicing: Slicing | None = None,
    kind: type[Figure] = Figure,
    title: str = "",
) -> Figure:
    """Each viewport from each camera at one scale, `width` inches wide. With `slicing`, the scans' slices follow."""
    panels = [(viewport, name) for viewport in range(scene.viewports) for name in views]
    scans = scene.scans if slicing else ()
    legends = scene.legends_of(surfaces=bool(panels), slices=bool(scans))
    bands = [width / 3 + 0.2] * len(scans) + [legend_height(legend, width) for legend in legends]
    if panels:
        most = max(int(width / NARROWEST_PANEL), 1)
        columns = row_lengths(len(views) if len(views) > 1 else len(panels), most)[0]
        rows = -(-len(panels) // columns)
        reach = 1.12 * np.max([scene.reach(camera.axes[:2]) for camera in views.values()], axis=0)
        wanted = rows * (min(width / columns * reach[1] / reach[0], 3.2) + 0.35)
        bands.insert(0, min(wanted, max(TALLEST - sum(bands), rows * NARROWEST_PANEL)))
    figure = kind((width, sum(bands) + (TITLE_HEIGHT if title else 0)), layout="constrained")
    if title:
        figure.suptitle(title, **TEXT | {"fontsize": 9})
    parts = iter(figure.subfigures(len(bands), height_ratios=bands, squeeze=False)[:, 0])
    top = next(parts) if panels else figure
    for number, (viewport, name) in enumerate(panels):
        axes = top.add_subplot(rows, columns, number + 1, xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
        draw_panel(axes, scene, viewport, name, views[name])
        if number == 0:
            draw_scale_bar(axes, reach)
    for layer in scans:
        assert slicing is not None
        draw_slices(next(parts).subplots(1, 3), layer, slicing)
    for legend in legends:
        draw_legend(next(parts).add_axes((0.03, 0.0, 0.94, 1.0)), legend, width)
    return figure


def draw_scale_bar(axes: Axes, reach: np.ndarray) -> None:
    bar = round_length(reach[0] / 2)
    axes.plot(np.array([-bar, 0]) + 0.97 * reach[0], [-0.97 * reach[1]] * 2, color="black", linewidth=1)
    axes.text(0.97 * reach[0] - bar / 2, -0.95 * reach[1], f"{bar:g} mm", fontsize=6, ha="center", va="bottom")


def draw_panel(axes: Axes, scene: Scene, viewport: int, view: str, camera: Camera) -> None:
    layers = [layer for layer in scene.surfaces if layer.viewport == viewport]
    half_width = BORDER * np.ptp(axes.get_xlim())
    parts = [part for layer in layers for part in _triangles(layer, camera, half_width)]
    if scene.lines is not None:
        parts.append(_ribbons(scene.lines.ends @ camera.axes.T, scene.lines.colours / 255, half_width))
    corners, colours = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    # Far triangles first.
    order = np.argsort(corners[..., 2].sum(1))
    x, y, _ = corners[order].reshape(-1, 3).T
    mesh = TriMesh(Triangulation(x, y, np.arange(len(x)).reshape(-1, 3)), rasterized=True)
    mesh.set_facecolor(np.clip(colours[order].reshape(-1, 3), 0, 1))
    axes.add_collection(mesh, autolim=False)
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.set_title("\n".join(filter(None, [", ".join(layer.title for layer in layers if layer.title), view])), **TEXT)
    for name, point in name_places(layers[0], camera).items():
        halo = [withStroke(linewidth=2, foreground="white")]
        axes.text(*camera.axes[:2] @ point, name, ha="center", va="center", fontsize=6, path_effects=halo)
    if layers[0].shape.space is not None:
        _draw_compass(axes, compass(camera, layers[0].pose))


def _triangles(layer: SurfaceLayer, camera: Camera, half_width: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Corners and their colours (n, 3, 3): of the surface, lit from the eye, and of its borders."""
    surface = layer.surface
    patched = cut_at_borders(surface, layer.patches)
    points = patched.at_points(surface.vertices) @ camera.axes.T
    facing = unit(patched.at_points(shading_normals(surface))) @ camera.eye
    shaded = layer.colours[patched.owners] / 255 * (0.4 + 0.6 * np.abs(facing))[:, None]
    # Nearer by about an edge, so that no triangle beside a border covers it.
    lifted = points[patched.borders] + [0, 0, np.sqrt(2 * surface.area / len(surface.faces))]
    lifted = lifted[facing[patched.borders[:, 0]] > 0] if surface.is_closed else lifted
    dark = np.full((len(lifted), 3), 0.15)
    return [(points[patched.faces], shaded[patched.faces]), _ribbons(lifted, dark, half_width)]


def _ribbons(ends: np.ndarray, colours: np.ndarray, half_width: float) -> tuple[np.ndarray, np.ndarray]:
    """Lines (n, 2, 3) as pairs of triangles, so that they can be sorted by depth among a surface's."""
    along = half_width * unit((ends[:, 1] - ends[:, 0]) * [1, 1, 0])
    side = np.cross(along, [0, 0, 1])
    start = ends[:, 0] - along / 2
    end = ends[:, 1] + along / 2
    corners = np.stack([start - side, start + side, end + side, start - side, end + side, end - side], 1)
    return corners.reshape(-1, 3, 3), colours.repeat(6, axis=0).reshape(-1, 3, 3)


def _draw_compass(axes: Axes, directions: dict[str, np.ndarray]) -> None:
    inset = axes.inset_axes((0.0, 0.0, 0.2, 0.26), xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), aspect="equal")
    inset.set_axis_off()
    for letter, direction in directions.items():
        if letter in "RAS":
            inset.add_collection(LineCollection([[(0, 0), 0.8 * direction]], colors="grey", linewidths=0.6))
            inset.text(*1.3 * unit(direction), letter, fontsize=6, ha="center", va="center")


def animation(result: Match, camera: Camera | None = None) -> bytes:
    """The scrubber as a GIF: the regions, sample by sample."""
    count = len(result.samples)

    def frame(sample: int) -> Figure:
        colours = colouring(result, "region", sample)
        captioned = Colouring(colours.colours, Legend("", note=f"Sample {sample + 1} of {count}"), colours.patches)
        return views_figure(result, captioned, {"": camera} if camera else None)

    return gif(map(frame, np.unique(np.linspace(0, count - 1, MOST_FRAMES).round().astype(int))))


def gif(figures: Iterable[Figure]) -> bytes:
    frames = [Image.open(io.BytesIO(png(figure, 130))).convert("RGB") for figure in figures]
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=150, loop=0)
    return buffer.getvalue()
