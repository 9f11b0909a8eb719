"""What the volumes alone show: change against noise, and left against right."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtr

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.patient.result import LEVEL, Asymmetry, Interval, VolumeChange
from homolog.core.anatomy.deep import KINDS, Deep

# Healthy sides differ by more than noise, so an asymmetry is marked only from this shortfall on.
MARKED_SHORTFALL = 0.25
# Over a shorter time, a yearly rate only magnifies the noise.
SHORTEST_YEARS = 1 / 12


def _two_sided_p(log_ratio: float, noise: Repeatability) -> float:
    return 2 * float(stdtr(noise.volume_freedom, -abs(log_ratio) / noise.volume))


def _percent(log_ratio: float, margin: float) -> Interval:
    return Interval(*(100 * np.expm1(log_ratio + np.array([0, -margin, margin]))).tolist())


def volume_change(
    volumes: np.ndarray, years: tuple[float, ...], noise: Repeatability | None, tests: float
) -> VolumeChange:
    """Noise is a share of the volume, so the work is done on logarithms. p is multiplied by `tests` (Bonferroni)."""
    logs = np.log(volumes / volumes[0])
    margin = np.nan if noise is None else noise.volume_margin
    percent = _percent(logs[-1], margin)
    millilitres = Interval(*(float(volumes[0]) * own / 100 for own in (percent.value, percent.low, percent.high)))
    evidence = [logs[-1]]
    per_year = None
    if years:
        known = np.isfinite(logs)
        times = np.array(years)[known] - np.mean(np.array(years)[known])
        slope = times @ logs[known] / (times @ times)
        # One scan has half the variance of a difference, so the slope is as sure as a difference over this span.
        span = np.sqrt(2 * times @ times)
        evidence += [slope * span] * int(known.sum() > 2)
        per_year = _percent(slope, margin / span) if years[-1] >= SHORTEST_YEARS else None
    p = None if noise is None else min(tests * len(evidence) * _two_sided_p(np.abs(evidence).max(), noise), 1.0)
    return VolumeChange(millilitres, percent, per_year, float(np.exp(margin / np.sqrt(2))), p)


def asymmetry(deep: Deep, own: float, twin: float, noise: Repeatability) -> Asymmetry:
    """Healthy ventricles often differ twofold, so theirs is never marked."""
    index = 200 * (own - twin) / (own + twin)
    beyond_noise = len(KINDS) * _two_sided_p(np.log(own / twin), noise) < LEVEL
    marked = beyond_noise and own < (1 - MARKED_SHORTFALL) * twin and deep.kind != "ventricle"
    return Asymmetry(float(index if deep.side == "left" else -index), float(100 * (own / twin - 1)), bool(marked))
