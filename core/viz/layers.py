"""A scene is a list of layers: surfaces, lines and scans. The window and the figures draw the same one."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from homolog.core.analysis.matching.explore import Spot
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.viz.colouring import Colouring
from homolog.core.viz.legend import Legend


@dataclass(frozen=True, eq=False)
class SurfaceLayer:
    """`surface` is in the scene's shared frame, to which `pose` leads from the world of the `shape` and its `spot`."""

    shape: Shape
    title: str
    pose: Similarity
    surface: Surface
    viewport: int
    colours: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.uint8))
    patches: np.ndarray | None = None
    spot: Spot | None = None
    # Of a surface in several pieces: each name, with the vertices that it may point at.
    pieces: tuple[tuple[str, np.ndarray], ...] = ()


def posed_name(shape: Shape, pose: Similarity) -> str:
    return f"{shape.name} (mirrored)" if pose.mirrors else shape.name


@dataclass(frozen=True, eq=False)
class LineLayer:
    """`ends` (n, 2, 3) in the shared frame, and a colour for each line, in the first viewport."""

    ends: np.ndarray
    colours: np.ndarray
    legend: Legend


@dataclass(frozen=True, eq=False)
class Outline:
    """A surface in a scan's world, with a colour for each vertex or, under its `name` in the key, one for all."""

    surface: Surface
    colours: np.ndarray
    name: str = ""


@dataclass(frozen=True, eq=False)
class ScanLayer:
    """The `scan` of the scene's shape of this `index`, cut through `point`. A `spot` is explained by the `caption`."""

    index: int
    shape: Shape
    scan: Scan
    outlines: tuple[Outline, ...]
    point: np.ndarray
    spot: Spot | None = None
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Scene:
    """The scale fits the `framed` surfaces, so that it holds while the shown ones change. Spots are at `sample`."""

    surfaces: tuple[SurfaceLayer, ...] = ()
    framed: tuple[Surface, ...] = ()
    lines: LineLayer | None = None
    scans: tuple[ScanLayer, ...] = ()
    legend: Legend = field(default_factory=lambda: Legend(""))
    sample: int | None = None

    @property
    def viewports(self) -> int:
        return max((layer.viewport for layer in self.surfaces), default=-1) + 1

    def legends_of(self, *, surfaces: bool, slices: bool) -> list[Legend]:
        """The keys to what is drawn, if the `surfaces` and the `slices` are."""
        outlines = self.scans[0].outlines if slices and self.scans else ()
        coloured = surfaces or any(not outline.name for outline in outlines)
        legends = [self.legend] if coloured and (self.legend.title or self.legend.note) else []
        if surfaces and self.lines is not None:
            legends.append(self.lines.legend)
        every = [outline for layer in self.scans for outline in layer.outlines] if outlines else []
        every.sort(key=attrgetter("name"))
        if named := {outline.name: outline.colours for outline in every if outline.name}:
            legends.append(Legend("Outlines", swatches=tuple(named.items())))
        return legends

    def reach(self, axes: np.ndarray) -> np.ndarray:
        """How far the framed surfaces extend from the origin, along each of the `axes` (n, 3)."""
        return np.max([np.abs(axes @ surface.vertices.T).max(1) for surface in self.framed], axis=0)

    def coloured(self, colouring: Colouring) -> Scene:
        surfaces = tuple(
            replace(layer, colours=colouring.colours[index], patches=colouring.patches_of(index))
            for index, layer in enumerate(self.surfaces)
        )
        return replace(self, surfaces=surfaces, legend=colouring.legend)

    def beside(self, other: Scene) -> Scene:
        """With another scene's surfaces in viewports of their own."""
        more = tuple(replace(layer, viewport=layer.viewport + self.viewports) for layer in other.surfaces)
        return replace(self, surfaces=self.surfaces + more, framed=self.framed + other.framed)
