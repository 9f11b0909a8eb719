"""Which surface stands where in a scene: side by side, joined by match lines, or one morphing into the next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.viz.cameras import Camera
from homolog.core.viz.colouring import colouring, modes, radius_colouring
from homolog.core.viz.layers import LineLayer, Scene, SurfaceLayer, posed_name
from homolog.core.viz.legend import Legend

ARRANGEMENTS = {"apart": "Side by side", "lines": "Match lines", "morph": "Morph"}
LINES = 150


def poses(shapes: list[Shape], result: Match | None) -> list[Similarity]:
    """From each shape's world to the shared frame, whose origin is the reference's centre."""
    if result is None:
        return [Similarity(shift=-shape.surface.centre) for shape in shapes]
    to_reference = Similarity(shift=-shapes[0].surface.centre).after(result.movements[0].pose.inverse())
    return [to_reference.after(moved.pose) for moved in result.movements]


def side_by_side(shapes: Sequence[Shape], result: Match | None = None) -> Scene:
    placed = poses(list(shapes), result)
    return _scene(shapes, placed, list(range(len(shapes))))


def _scene(shapes: Sequence[Shape], placed: list[Similarity], viewports: list[int]) -> Scene:
    layers = tuple(
        SurfaceLayer(shape, posed_name(shape, pose), pose, _moved(shape.surface, pose), viewport)
        for shape, pose, viewport in zip(shapes, placed, viewports, strict=True)
    )
    return Scene(layers, tuple(layer.surface for layer in layers))


def _moved(surface: Surface, pose: Similarity) -> Surface:
    return pose.move(surface) if pose.mirrors else surface.with_vertices(pose(surface.vertices))


def with_lines(result: Match, camera: Camera) -> Scene:
    """The reference in the middle, and the others to either side in turn, where they take least room."""
    count = len(result.shapes)
    extents = np.ptp(result.shapes[0].surface.vertices @ camera.axes[:2].T, axis=0)
    gap = 1.35 * extents.min() * camera.axes[extents.argmin()]
    steps = np.array([(index + 1) // 2 * (-1) ** (index + 1) for index in range(count)])
    shifts = (steps - steps.mean())[:, None] * gap
    placed = [
        Similarity(shift=shift).after(pose)
        for shift, pose in zip(shifts, poses(list(result.shapes), result), strict=True)
    ]
    return replace(_scene(result.shapes, placed, [0] * count), lines=_match_lines(result, placed))


def _match_lines(result: Match, placed: list[Similarity]) -> LineLayer:
    ends = []
    radii = []
    for index, shape in enumerate(result.shapes[1:], 1):
        mapping = result.alignment.to_reference[index]
        rows = result.clustering.model.vertices[index][: LINES // (len(placed) - 1) + 20]
        rows = rows[mapping.probability[rows] >= 0.5]
        start = placed[index](shape.surface.vertices[rows])
        ends.append(np.stack([start, placed[0](mapping.positions[rows])], 1))
        radii.append(mapping.radius[rows])
    graded = radius_colouring([*radii, result.alignment.to_reference[0].radius])
    legend = replace(graded.legend, title="Lines: match radius (mm)", note="")
    return LineLayer(np.vstack(ends), np.vstack(graded.colours[:-1]), legend)


class Morph:
    """The reference's vertices carried to each shape, in order of time, in the shared frame."""

    def __init__(self, result: Match) -> None:
        placed = poses(list(result.shapes), result)
        order = sorted(range(len(placed)), key=lambda index: result.times[index] if result.times else index)
        self._names = [result.shapes[index].name for index in order]
        self._still = _scene(result.shapes[:1], placed[:1], [0])
        start = self._still.surfaces[0].surface.vertices
        self._frames = []
        for index in order:
            self._frames.append(start.copy())
            if index:
                mapping = result.alignment.between(0, index)
                self._frames[-1] += mapping.probability[:, None] * (placed[index](mapping.positions) - start)

    def at(self, position: float) -> Scene:
        (layer,) = self._still.surfaces
        surface = layer.surface.with_vertices(morphed(self._frames, position))
        title = morph_caption(self._names, position)
        return replace(self._still, surfaces=(replace(layer, surface=surface, title=title),))


def morphed(frames: list[np.ndarray], position: float) -> np.ndarray:
    """`position` runs from 0 at the first frame to 1 at the last."""
    place = position * (len(frames) - 1)
    earlier = min(int(place), len(frames) - 2)
    return frames[earlier] + (place - earlier) * (frames[earlier + 1] - frames[earlier])


def morph_caption(names: list[str], position: float) -> str:
    earlier = min(int(place := position * (len(names) - 1)), len(names) - 2)
    return f"{names[earlier]} → {names[earlier + 1]}: {place - earlier:.0%}"


def beside_rival(scene: Scene, title: str, rival: Match, mode: str) -> Scene:
    """Another run's shapes before this one's. Each run is coloured on its own, so the legend has no key for both."""
    other = side_by_side(rival.shapes, rival).coloured(colouring(rival, mode if mode in modes(rival) else "region"))
    named = (
        replace(shown, surfaces=tuple(replace(layer, title=f"{run}: {layer.title}") for layer in shown.surfaces))
        for run, shown in ((title, other), ("This run", scene))
    )
    legend = Legend(scene.legend.title, note="Each run has its own numbers and colours.")
    if other.legend.title == scene.legend.title and other.legend.ramp is not None:
        limits = f"{other.legend.low:.3g} to {other.legend.high:.3g}"
        legend = replace(scene.legend, note=f"The bar is this run's. For the other it runs from {limits}.")
    return replace(Scene.beside(*named), legend=legend)
