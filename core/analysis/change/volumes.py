"""A volume's change over the visits, held against noise. A match and a patient both take it from here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.anatomy.dates import SHORTEST_FOR_RATE

LEVEL = 0.05
# How the noise of a structure follows its twin's. In the four rescans of OASIS the mean over the grey structures is
# 0.55, and up to 0.9. The two ventricles really swell and shrink together from day to day.
SIDES_CORRELATION = 0.7
VENTRICLES_CORRELATION = 1.0


@dataclass(frozen=True)
class Interval:
    """A value with its 95% limits, which are NaN where it cannot be held against rescans."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return bool(self.low > 0 or self.high < 0)

    def scaled(self, factor: float) -> Interval:
        return Interval(factor * self.value, factor * self.low, factor * self.high)


@dataclass(frozen=True)
class Excursion:
    """The middle `visit`, by its index, that lies furthest from the line between the first and the last."""

    visit: int
    percent: Interval


@dataclass(frozen=True)
class VolumeChange:
    """From the first visit to the last. `per_year` is in %, compounded and fitted to all visits, if they are dated.

    One scan's volume stays within the factor `scan_factor` in 95% of labellings. `p` is that of the strongest
    `evidence`: the two ends, the trend over all visits, or the `excursion`. A loss of `least_loss` % between the
    ends would just have been significant. It was measured `between_scans`, or else between their labels.
    """

    millilitres: Interval
    percent: Interval
    per_year: Interval | None
    scan_factor: float
    p: float | None
    evidence: Literal["ends", "trend", "excursion"] = "ends"
    excursion: Excursion | None = None
    least_loss: float | None = None
    between_scans: bool = False

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < LEVEL

    @property
    def beyond_limits(self) -> bool:
        """Whether any of its figures is, with no allowance for the other structures."""
        figures = [self.percent, self.per_year, self.excursion.percent if self.excursion else None]
        return any(figure.excludes_zero for figure in figures if figure is not None)


def _percent(log_ratio: float, margin: float) -> Interval:
    return Interval(*(100 * np.expm1(log_ratio + np.array([0, -margin, margin]))).tolist())


def volume_change(
    volumes: np.ndarray, years: Sequence[float], noise: Repeatability | None, tests: float = 1
) -> VolumeChange:
    """`volumes` are in order of time, and only a middle one may be NaN. p is multiplied by `tests` (Bonferroni).

    Noise is a share of the volume, so the work is done on logarithms.
    """
    known = np.flatnonzero(np.isfinite(volumes))
    logs = np.log(volumes[known] / volumes[0])
    times = np.array(years, float)[known] if len(years) else known.astype(float)
    margin = np.nan if noise is None else noise.volume_margin
    bias = 0 if noise is None else noise.bias
    percent = _percent(logs[-1], np.hypot(margin, bias * logs[-1]))
    change = VolumeChange(percent.scaled(volumes[0] / 100), percent, None, float(np.exp(margin / np.sqrt(2))), None)
    # Each piece of evidence is scaled to have the noise of a difference between two scans.
    evidence: list[tuple[float, Literal["ends", "trend", "excursion"]]] = [(abs(logs[-1]), "ends")]

    centred = times - times.mean()
    if len(years) and times[-1] - times[0] >= SHORTEST_FOR_RATE:
        slope = centred @ logs / (centred @ centred)
        # One scan has half the variance of a difference, so the slope is as sure as a difference over this span.
        span = np.sqrt(2 * centred @ centred)
        change = replace(change, per_year=_percent(slope, np.hypot(margin / span, bias * slope)))
        if len(known) > 2:
            evidence.append((abs(slope * span), "trend"))

    if len(known) > 2:
        shares = (times[1:-1] - times[0]) / (times[-1] - times[0])
        departures = logs[1:-1] - shares * logs[-1]
        spreads = np.sqrt((1 + shares**2 + (1 - shares) ** 2) / 2)
        evidence += [(size, "excursion") for size in np.abs(departures) / spreads]
        furthest = int(np.argmax(np.abs(departures) / spreads))
        # The furthest of several is further than any one, so its limits allow for their number.
        reach = np.nan if noise is None else noise.volume_reach(LEVEL / len(shares)) * spreads[furthest]
        change = replace(change, excursion=Excursion(int(known[furthest + 1]), _percent(departures[furthest], reach)))

    if noise is None:
        return change
    size, strongest = max(evidence)
    tests *= len(evidence)
    # Where the ends alone give the finding, it is told by them.
    if tests * noise.volume_p(logs[-1]) < LEVEL:
        strongest = "ends"
    least_loss = float(-100 * np.expm1(-noise.volume_reach(LEVEL / tests)))
    return replace(change, p=min(tests * noise.volume_p(size), 1.0), evidence=strongest, least_loss=least_loss)


def noise_of_both_sides(noises: Sequence[Repeatability], volumes: Sequence[float], kind: str) -> Repeatability:
    """Of the sum of a structure and its twin."""
    left, right = (noise.volume * volume / sum(volumes) for noise, volume in zip(noises, volumes, strict=True))
    correlation = VENTRICLES_CORRELATION if kind == "ventricle" else SIDES_CORRELATION
    return replace(noises[0], volume=float(np.sqrt(left**2 + right**2 + 2 * correlation * left * right)))
