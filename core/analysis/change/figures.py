"""Change in figures: volume, each region's area and swept volume, and rates per year, with 95% intervals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.change.movement import Movement
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.volumes import Interval
from homolog.core.anatomy.heads import fit_heads
from homolog.core.anatomy.shape import Shape
from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface
from homolog.core.registration.correspondence import Correspondence, Matches

# A region has figures if at least this share of it has a counterpart.
LEAST_MATCHED = 0.5


@dataclass(frozen=True)
class Estimate:
    """A value, and the half-width of the interval that 95% of rescans stay within, where rescan noise applies.

    One of many figures is starred only past its `limit`, which 95% of rescans stay within in all of them at once.
    """

    value: float
    margin: float | None = None
    limit: float | None = None

    @classmethod
    def of_percent(cls, percent: Interval) -> Estimate:
        """A ratio's limits are uneven. Its margin is how far rescans go in the direction that the value has gone."""
        if np.isnan(percent.low):
            return cls(percent.value)
        limit = percent.low if percent.value < 0 else percent.high
        return cls(percent.value, 100 * abs((100 + limit) / (100 + percent.value) - 1))

    @property
    def beyond_noise(self) -> bool:
        return self.margin is not None and bool(abs(self.value) > self.margin)

    @property
    def starred(self) -> bool:
        return self.limit is not None and bool(abs(self.value) > self.limit)

    def scaled(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, self.margin and self.margin * factor, self.limit and self.limit * factor)

    def __format__(self, digits: str) -> str:
        return f"{self.value:+z{digits}}" + ("" if self.margin is None else f" ± {self.margin:{digits}}")


@dataclass(frozen=True)
class RegionChange:
    """Of the part of a region that has a counterpart, and NaN if that is less than half.

    `area` is the baseline's in mm². `area_change` is in mm², and `swept` in mm³, outward positive.
    """

    area: float
    area_change: Estimate
    swept: Estimate


@dataclass(frozen=True, repr=False)
class ShapeChange(Result):
    """One shape against the baseline. Volumes are in ml, and None if either surface is open.

    `no_rescan` is why it cannot be held against rescans, or nothing. If it can, `inward` and `outward` are the shares
    of its surface that have moved beyond noise, and `interval` has the 95% limits of the change in %.
    """

    volume: float | None
    volume_change: Estimate | None
    percent: Estimate | None
    regions: dict[int, RegionChange]
    no_rescan: str
    inward: float | None
    outward: float | None
    interval: Interval | None = None


def why_no_rescan(shape: Shape, baseline: Shape) -> str:
    """Why the difference between these two cannot be held against rescans, or nothing if it can."""
    heads = fit_heads(shape.head, baseline.head)
    if heads is not None and heads.two_people:
        return "the heads look like two people's"
    for compared in (shape, baseline):
        if compared.is_cut:
            return f"{compared.name} is cut off by the field of view"
    return ""


def region_changes(
    correspondence: Correspondence,
    baseline: int,
    index: int,
    moved: Movement,
    regions: np.ndarray,
    noise: Repeatability | None,
    stars: int,
) -> dict[int, RegionChange]:
    """`regions` are the baseline's, per vertex. `stars` is the number of figures that may get one, or 0 for none."""
    room = regions.max() + 1
    whole = np.bincount(regions, correspondence.surfaces[baseline].vertex_areas)
    old = whole
    new = whole
    depths = np.zeros(room)
    if index != baseline:
        first = correspondence.surfaces[baseline]
        later = correspondence.surfaces[index]
        there = correspondence.between(index, baseline)
        back = correspondence.between(baseline, index)
        old = np.bincount(regions, first.vertex_areas * _matched(back, later, there))
        corners = regions[first.faces[there.points.faces]].ravel()
        areas = (later.vertex_areas * _matched(there, first, back))[:, None] * there.points.weights
        new = np.bincount(corners, areas.ravel(), room)
        depths = np.bincount(corners, (areas * moved.change[:, None]).ravel(), room) / np.maximum(new, 1e-12)
    figures = {}
    for region in np.unique(regions).tolist():
        area = float(old[region]) if old[region] >= LEAST_MATCHED * whole[region] else np.nan
        growth = Estimate(new[region] - area)
        swept = Estimate(depths[region] * (area + new[region]) / 2)
        if noise is not None:
            extent = area * float(smallness(area, whole.sum() / np.count_nonzero(whole)))
            growth = Estimate(growth.value, *noise.region_margins(noise.region_area * extent, stars))
            swept = Estimate(swept.value, *noise.region_margins(noise.region_depth * extent, stars))
        figures[region] = RegionChange(area, growth, swept)
    return figures


def smallness(area: np.ndarray | float, usual: float) -> np.ndarray:
    """The factor on a region's noise. One that is smaller than usual averages over less of it."""
    return np.maximum(usual / np.maximum(area, 1e-12), 1) ** 0.25


def _matched(mapping: Matches, target: Surface, reverse: Matches) -> np.ndarray:
    """Whether each vertex has a counterpart that has one too, so that both shapes count the same part."""
    return (mapping.probability >= 0.5) & (target.interpolate(reverse.probability, mapping.points) >= 0.5)


def yearly_rate(times: np.ndarray, changes: list[Estimate]) -> Estimate:
    """The least-squares slope of changes from one baseline. One scan has half the variance of a difference."""
    centred = times - times.mean()
    slope = float(centred @ [change.value for change in changes] / (centred @ centred))

    def of_slope(bounds: list[float | None]) -> float | None:
        known = [bound for bound in bounds if bound is not None]
        return float(np.max(known) / np.sqrt(2 * centred @ centred)) if len(known) == len(bounds) else None

    margins = [change.margin for change in changes]
    limits = [change.limit for change in changes]
    return Estimate(slope, of_slope(margins), of_slope(limits))
