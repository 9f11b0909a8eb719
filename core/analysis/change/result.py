"""What has changed from the baseline, measured on a correspondence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from homolog.core.analysis.change.figures import (
    Estimate,
    ShapeChange,
    region_changes,
    why_no_rescan,
    yearly_rate,
)
from homolog.core.analysis.change.movement import Movement, baseline_of
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.volumes import VolumeChange, volume_change
from homolog.core.anatomy.dates import SHORTEST_FOR_RATE
from homolog.core.anatomy.shape import Shape
from homolog.core.base.results import Result
from homolog.core.registration.correspondence import Correspondence

if TYPE_CHECKING:
    import pandas as pd

BEYOND_NOISE = 0.95
FEWEST_VISITS_FOR_RATE = 3


@dataclass(frozen=True, eq=False, repr=False)
class Change(Result):
    """Each shape's `movements` and `figures` against the one of index `baseline`, judged by the `noise` of rescans.

    From three visits over six months on there are rates per year: of the volume in %, compounded, and in ml at the
    baseline, and of each region's swept volume. From three visits on, `series` has the course of the volume.
    """

    baseline: int
    movements: tuple[Movement, ...]
    figures: tuple[ShapeChange, ...]
    noise: Repeatability
    volume_rate: Estimate | None
    percent_rate: Estimate | None
    region_rates: dict[int, Estimate]
    series: VolumeChange | None = None

    @property
    def has_margins(self) -> bool:
        """Whether any shape can be held against rescans."""
        return any(not figures.no_rescan for index, figures in enumerate(self.figures) if index != self.baseline)

    @property
    def scan_margin(self) -> float:
        """The ml within which one scan's volume stays in 95% of labellings, or 0 where that means nothing."""
        change = self.figures[self.baseline].volume_change
        if change is None or change.margin is None or any(figures.no_rescan for figures in self.figures):
            return 0.0
        return float(change.margin / np.sqrt(2))

    def to_frame(self) -> pd.DataFrame:
        """A row for each shape and region, with areas in mm², volumes in mm³ and their 95% margins."""
        import pandas as pd

        rows = [
            {
                "shape": index,
                "region": region,
                "area": change.area,
                "area_change": change.area_change.value,
                "area_change_margin": change.area_change.margin,
                "swept_volume": change.swept.value,
                "swept_volume_margin": change.swept.margin,
                "starred": change.area_change.starred or change.swept.starred,
            }
            for index, figures in enumerate(self.figures)
            if index != self.baseline
            for region, change in figures.regions.items()
        ]
        return pd.DataFrame(rows)


def change_of(
    shapes: Sequence[Shape],
    correspondence: Correspondence,
    moved: tuple[Movement, ...],
    regions: np.ndarray,
    repeatability: Repeatability,
    *,
    reliable: bool,
    obstacles: Sequence[str] = (),
) -> Change:
    """`regions` are the baseline's, per vertex. Of a match that is not `reliable`, none is starred.

    `obstacles` may say of each shape why its checks rule out holding it against rescans.
    """
    baseline = baseline_of(shapes)
    first = shapes[baseline]
    noise = repeatability.of_structure(first.structure, first.millilitres)
    times = np.array([shape.time for shape in shapes if shape.time is not None])
    has_rates = len(times) >= FEWEST_VISITS_FOR_RATE and bool(np.ptp(times) >= SHORTEST_FOR_RATE)
    # Each region has an area and a swept volume at each later visit, and perhaps a rate.
    stars = len(np.unique(regions)) * (2 * (len(shapes) - 1) + has_rates) if reliable else 0

    def figures_of(index: int) -> ShapeChange:
        no_rescan = why_no_rescan(shapes[index], first) or (obstacles[index] if obstacles else "")
        rescan_noise = None if no_rescan else noise
        inward = outward = None
        if rescan_noise is not None and reliable and index != baseline:
            inward, outward = _shares_beyond_noise(correspondence, index, baseline, moved[index], noise)
        by_region = region_changes(correspondence, baseline, index, moved[index], regions, rescan_noise, stars)
        volume = shapes[index].millilitres
        if not first.millilitres or not volume:
            return ShapeChange(volume, None, None, by_region, no_rescan, inward, outward)
        interval = volume_change(np.array([first.millilitres, volume]), (), rescan_noise).percent
        percent = Estimate.of_percent(interval)
        millilitres = percent.scaled(first.millilitres / 100)
        return ShapeChange(volume, millilitres, percent, by_region, no_rescan, inward, outward, interval)

    figures = tuple(map(figures_of, range(len(shapes))))
    series = None
    if len(times) >= FEWEST_VISITS_FOR_RATE and all(figure.volume for figure in figures):
        order = np.argsort(times)
        volumes = np.array([figure.volume for figure in figures])
        rescan_noise = None if any(figure.no_rescan for figure in figures) else noise
        series = volume_change(volumes[order], times[order].tolist(), rescan_noise)
    percent_rate = Estimate.of_percent(series.per_year) if series and series.per_year else None
    volume_rate = percent_rate and percent_rate.scaled((first.millilitres or 0) / 100)
    region_rates = {
        region: yearly_rate(times, [figure.regions[region].swept for figure in figures])
        for region in (figures[baseline].regions if has_rates else ())
    }
    return Change(baseline, moved, figures, noise, volume_rate, percent_rate, region_rates, series)


def _shares_beyond_noise(
    correspondence: Correspondence, index: int, baseline: int, moved: Movement, noise: Repeatability
) -> tuple[float, float]:
    surface = correspondence.surfaces[index]
    matched = correspondence.between(index, baseline).probability >= 0.5
    shares = surface.vertex_areas / surface.area * matched * (noise.probability(moved.change) >= BEYOND_NOISE)
    return float(shares @ (moved.change < 0)), float(shares @ (moved.change > 0))
