"""A structure's rate of change against that of ageing."""

from __future__ import annotations

from typing import Literal

import numpy as np

from homolog.core.analysis.change.volumes import VolumeChange
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.atlas.curves import AGES, SEXES, Person, shipped_norms, volume_key

Pace = Literal["as ageing", "above average", "faster"]
# The curves compare different people. Older controls who are followed lose 1.4% of a hippocampus a year (Barnes et al.,
# 2009), which is about this many times the curves' slope. They also differ from each other, by these % a year.
FOLLOWED_FACTOR = 3
HEALTHY_SPREAD = 1.0
# In years on either side, so that the slope does not jump at a corner of the curves.
SMOOTHING = 2.5


def usual_rate(name: StructureName, ages: tuple[float, ...]) -> float | None:
    """In % a year, how the shipped median moves round the visits' ages. It serves for any method and either sex."""
    if len(ages) < 2 or not (AGES[0] <= ages[0] and ages[-1] < AGES[-1] + 1):
        return None
    curve = shipped_norms().plain[volume_key(name)]
    first, last = np.clip([ages[0] - SMOOTHING, ages[-1] + SMOOTHING], AGES[0], AGES[-1])
    steps = [curve.median(Person(last, sex)) - curve.median(Person(first, sex)) for sex in SEXES]
    return float(100 * np.expm1(np.mean(steps) / (last - first)))


def pace_of(change: VolumeChange | None, usual: float | None, kind: str) -> Pace | None:
    """By the slower limit of a loss, or of a ventricle's growth. None for a change the other way."""
    rate = change.per_year if change else None
    wasting = 1 if kind == "ventricle" else -1
    if rate is None or usual is None or np.isnan(rate.low) or wasting * rate.value <= 0:
        return None
    least = min(wasting * rate.low, wasting * rate.high)
    average = max(wasting * usual, 0)
    if least > FOLLOWED_FACTOR * average + HEALTHY_SPREAD:
        return "faster"
    return "above average" if least > average else "as ageing"
