"""Where a structure differs from its first visit, and from its mirrored twin. The head gives every pose."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.change.figures import LEAST_MATCHED, smallness
from homolog.core.analysis.change.movement import Movement, movement_from
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.measuring.brain import as_sentence
from homolog.core.analysis.measuring.remnants import Remnant, offsets
from homolog.core.analysis.measuring.result import SurfaceMap
from homolog.core.analysis.quality.shapes import fit_checks
from homolog.core.anatomy.heads import HeadFit
from homolog.core.anatomy.layout import Layout, lay_out
from homolog.core.anatomy.shape import Shape
from homolog.core.atlas.regions import carried_layout
from homolog.core.atlas.shapes import shipped_atlas
from homolog.core.base.caching import cached_property
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Check
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import MIRROR, Similarity
from homolog.core.registration.correspondence import Correspondence
from homolog.core.registration.gp_warp import BRIEF
from homolog.core.registration.onto_atlas import on_atlas
from homolog.core.registration.pair import Pair
from homolog.core.registration.prepared import Prepared

# The mm by which a movement may exceed the gap between the two labels.
SLACK = 2.5
# It is often a slit, which one labelling follows for centimetres and the next does not. So it gives no finding alone.
SLIT = "occipital horn"


class Parcellated:
    """A shape with its named regions, made ready once for all that it is matched to."""

    def __init__(self, shape: Shape, remnant: Remnant | None = None, upright: Similarity | None = None) -> None:
        """`upright` is the pose of its head."""
        self.shape = shape
        self.remnant = remnant
        self.unlikeness = 0.0
        if remnant is None:
            layout = self._layout(upright)
            self.regions = layout.regions
            self.names = layout.key.names
        else:
            self.regions = remnant.regions
            self.names = remnant.names
        self.areas = np.bincount(self.regions, shape.surface.vertex_areas)

    def _layout(self, upright: Similarity | None) -> Layout:
        if (structure := shipped_atlas().structure_of(self.shape)) is None:
            return lay_out(self.shape)
        placed = on_atlas(structure, self.prepared, upright, Progress(threads=1))
        self.unlikeness = placed.unlikeness
        return carried_layout(structure, self.shape.surface, placed.places) if placed.fits else lay_out(self.shape)

    @cached_property
    def prepared(self) -> Prepared:
        return prepared(self.shape)

    def surface_map(self, values: np.ndarray, other: Surface) -> SurfaceMap:
        known = np.isfinite(values)
        areas = np.bincount(self.regions, self.shape.surface.vertex_areas * known)
        sums = np.bincount(self.regions, self.shape.surface.vertex_areas * np.where(known, values, 0))
        means = sums / np.where(areas >= LEAST_MATCHED * self.areas, areas, np.nan)
        return SurfaceMap(values.astype(np.float32), means, other)

    def map_by_place(self, other: Surface) -> SurfaceMap:
        """Without a warp, where one of the two is a remnant."""
        return replace(self.surface_map(offsets(self.shape.surface, other), other), matched=False)


@dataclass(frozen=True, eq=False)
class Matched:
    correspondence: Correspondence
    checks: tuple[Check, ...]

    @property
    def usable(self) -> bool:
        return all(check.level != "unreliable" for check in self.checks)

    def surface_map(self, parcellated: Parcellated, index: int, moved: Movement, other: Shape) -> SurfaceMap:
        """A surface leaves out stray islands, such as a detached horn. The voxels show that it has not moved."""
        mapping = self.correspondence.between(index, 1 - index)
        shape = parcellated.shape
        back = moved.pose.inverse()
        outside = other.mask.distances(moved.pose(shape.surface.vertices)) if other.mask else np.inf
        inside = shape.mask.distances(back(mapping.positions)) if shape.mask else np.inf
        sound = (mapping.probability >= 0.5) & (np.abs(moved.change) < np.maximum(outside, inside) + SLACK)
        return parcellated.surface_map(np.where(sound, moved.change, np.nan), back.move(other.surface))


def prepared(shape: Shape, *, mirrored: bool = False) -> Prepared:
    return Prepared(shape.surface, np.random.default_rng(0), mirrored=mirrored)


def _matched(fixed: Prepared, moving: Prepared, turn: Similarity | None, other: str, progress: Progress) -> Matched:
    """Both are whole: a part that has wasted away is a change, and no missing data."""
    pair = Pair(moving, fixed, True, None, progress, whole_only=True, sided=True, known_turn=turn, effort=BRIEF)
    registration = pair.register(np.random.default_rng(0))
    checks = fit_checks(registration.quality, "its surface", other, to_mean=False, confirmed=turn is not None)
    failed = (as_sentence(check) for check in checks if check.level != "good")
    return Matched(Correspondence((fixed.world, moving.world), fixed.world, (None, registration)), tuple(failed))


def match_visits(
    first: Shape, last: Parcellated, heads: HeadFit | None, progress: Progress
) -> tuple[Matched, Movement]:
    turn = Similarity(heads.pose.rotation) if heads is not None and heads.one_numbering else None
    matched = _matched(prepared(first), last.prepared, turn, "that of visit 1", progress)
    return matched, movement_from(matched.correspondence, 0, 1, heads)


def change_map(
    first: Shape, last: Parcellated, heads: HeadFit | None, progress: Progress
) -> tuple[SurfaceMap | None, tuple[Check, ...]]:
    """There is none of an unreliable match."""
    matched, moved = match_visits(first, last, heads, progress)
    return matched.surface_map(last, 1, moved, first) if matched.usable else None, matched.checks


def tested(surface_map: SurfaceMap, parcellated: Parcellated, noise: Repeatability, tests: float) -> SurfaceMap:
    """Each region's mean movement held against noise, with p multiplied by `tests` and by the number of regions.

    That is the noise of labels even where scans show far less, as any change of a neighbour pushes a surface a little.
    """
    p = noise.region_p(surface_map.means / smallness(parcellated.areas, parcellated.areas.mean()))
    p[np.array(parcellated.names) == SLIT] = np.nan
    return replace(surface_map, region_p=np.minimum(tests * len(p) * np.nan_to_num(p, nan=1), 1))


def asymmetry_maps(
    left: Parcellated, right: Parcellated, reflection: Similarity | None, progress: Progress
) -> tuple[list[SurfaceMap | None], tuple[Check, ...]]:
    """For each side, how far it lies outward of the other's mirror image. `reflection` is the head's."""
    if reflection is not None and (left.remnant or right.remnant):
        pairs = (left, right), (right, left)
        return [side.map_by_place(reflection.move(twin.shape.surface)) for side, twin in pairs], ()
    turn = reflection and Similarity(reflection.rotation).after(MIRROR)
    matched = _matched(left.prepared, prepared(right.shape, mirrored=True), turn, "the other side's", progress)
    maps: list[SurfaceMap | None] = []
    for index, (side, twin) in enumerate(((left, right), (right, left))):
        moved = movement_from(matched.correspondence, 1 - index, index, None)
        maps.append(matched.surface_map(side, index, moved, twin.shape) if matched.usable else None)
    return maps, matched.checks
