"""A group's mean rate of change, and the size of a trial that would slow it."""

from __future__ import annotations

import numpy as np
import scipy

from homolog.core.stats.effects import LEVEL

POWER = 0.8


def mean_interval(values: np.ndarray) -> tuple[float, float]:
    """Student's, at 95%."""
    margin = scipy.stats.t.isf(LEVEL / 2, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def people_per_arm(effect: float) -> float:
    """For a two-sided t test with POWER, of an `effect` in SDs. Guenther's term allows for t's heavier tails."""
    if effect <= 0:
        return np.inf
    critical = scipy.stats.norm.isf(LEVEL / 2)
    return float(max(np.ceil(2 * ((critical + scipy.stats.norm.ppf(POWER)) / effect) ** 2 + critical**2 / 4), 2))


def trial_size(slopes: np.ndarray, slowing: float, usual: np.ndarray | None = None) -> tuple[float, float, float]:
    """The people in each arm to see a share `slowing` of the mean slope taken away, with the ends of its 95% interval.

    With the `usual` slopes of controls, only the excess over theirs can be slowed.
    """
    spread = slopes.std(ddof=1) + 1e-300
    excess = abs(slopes.mean() - (0 if usual is None else usual.mean())) / spread
    variance = 1 / len(slopes) + excess**2 / (2 * (len(slopes) - 1))
    if usual is not None:
        variance += usual.var(ddof=1) / spread**2 / len(usual)
    margin = scipy.stats.norm.isf(LEVEL / 2) * np.sqrt(variance)
    estimate, fewest, most = (people_per_arm(slowing * effect) for effect in (excess, excess + margin, excess - margin))
    return estimate, fewest, most
