"""Change in figures: volume, each region's area and swept volume, and rates per year, with 95% intervals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from homolog.core.change.movement import Movement
from homolog.core.change.repeatability import Repeatability
from homolog.core.reading.shape import Shape
from homolog.core.warp.alignment import Alignment


@dataclass(frozen=True)
class Estimate:
    """A value, and the half-width of the interval that 95% of rescans stay within."""

    value: float
    margin: float

    @property
    def beyond_noise(self) -> bool:
        return bool(abs(self.value) > self.margin)

    def scaled(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, self.margin * factor)

    def __format__(self, digits: str) -> str:
        return f"{self.value:+{digits}} ± {self.margin:{digits}}"


@dataclass(frozen=True)
class RegionChange:
    """`area` is the reference's in mm². `area_change` is in mm², and `swept` in mm³, outward positive."""

    area: float
    area_change: Estimate
    swept: Estimate


@dataclass(frozen=True)
class ShapeChange:
    """One shape against the reference. Volumes are in ml, and None if either surface is open."""

    volume: float | None
    volume_change: Estimate | None
    percent: Estimate | None
    regions: dict[int, RegionChange]


def enclosed_millilitres(shape: Shape) -> float | None:
    """For a mask, its voxels' volume, which is what other tools report."""
    if shape.mask is not None:
        return len(shape.mask.voxels) * abs(float(np.linalg.det(shape.mask.affine[:3, :3]))) / 1000
    return shape.surface.volume / 1000 if shape.surface.is_closed else None


def shape_change(
    shapes: tuple[Shape, ...],
    alignment: Alignment,
    index: int,
    moved: Movement,
    regions: np.ndarray,
    repeatability: Repeatability,
) -> ShapeChange:
    """`regions` are the reference's, per vertex. Parts without a counterpart count towards no region's sweep."""
    reach = float(stdtrit(repeatability.pairs, 0.975))
    reference, surface, mapping = shapes[0].surface, shapes[index].surface, alignment.to_reference[index]
    before, after = enclosed_millilitres(shapes[0]), enclosed_millilitres(shapes[index])
    volume_change = percent = None
    if before and after is not None:
        volume_change = Estimate(after - before, reach * repeatability.volume * before)
        percent = volume_change.scaled(100 / before)
    corners = regions[reference.faces[mapping.points.faces]]
    matched = (surface.vertex_areas * (mapping.probability >= 0.5))[:, None] * mapping.points.weights
    room = regions.max() + 1
    old, new = np.bincount(regions, reference.vertex_areas), np.bincount(corners.ravel(), matched.ravel(), room)
    depths = np.bincount(corners.ravel(), (matched * moved.change[:, None]).ravel(), room) / np.maximum(new, 1e-12)
    figures = {
        region: RegionChange(
            float(old[region]),
            Estimate(new[region] - old[region], reach * repeatability.region_area * old[region]),
            Estimate(
                depths[region] * (old[region] + new[region]) / 2, reach * repeatability.region_depth * old[region]
            ),
        )
        for region in map(int, np.unique(regions))
    }
    return ShapeChange(after, volume_change, percent, figures)


def yearly_rate(times: np.ndarray, changes: list[Estimate]) -> Estimate:
    """The least-squares slope of changes from one baseline. One scan has half the variance of a difference."""
    centred = times - times.mean()
    slope = centred @ [change.value for change in changes] / (centred @ centred)
    return Estimate(float(slope), changes[0].margin / float(np.sqrt(2 * centred @ centred)))
