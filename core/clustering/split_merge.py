"""Dahl's sequentially allocated split-merge move for the mixture in latent space.

Gibbs moves one point at a time, so it can only part or join two clusters through a long run of unlikely states.
"""

from __future__ import annotations

from math import lgamma

import numpy as np

from homolog.core.base.compiled import inner, kernel
from homolog.core.clustering.mixture import MixturePrior
from homolog.core.clustering.partition import Partition


def split_or_merge(latent: np.ndarray, partition: Partition, prior: MixturePrior, rng: np.random.Generator) -> None:
    """One Metropolis-Hastings step, in place. Two random points propose to split their cluster, or to merge theirs."""
    slots = partition.slots
    anchors = rng.choice(len(slots), 2, replace=False)
    first, second = slots[anchors]
    others = (slots == first) | (slots == second)
    others[anchors] = False
    members = np.r_[anchors, rng.permutation(np.flatnonzero(others))]
    sides = (slots[members] == second).astype(np.int64)
    sides[:2] = 0, 1
    splitting = bool(first == second)
    constants = prior.r, float(prior.degrees_of_freedom), prior.scatter, float(prior.concentration)
    log_odds = _allocate(latent[members], sides, splitting, rng.random(len(members)), *constants)
    if not -rng.exponential() < (log_odds if splitting else -log_odds):
        return
    # The larger part keeps its slot, and with it the region's number.
    smaller = members[sides == np.bincount(sides).argmin()]
    if splitting:
        slots[smaller] = np.bincount(slots, minlength=len(partition.numbers)).argmin()
    else:
        emptied = slots[smaller[0]]
        slots[smaller] = first + second - emptied
        partition.numbers[emptied] = 0


@inner()
def _square(z: np.ndarray, mean: np.ndarray, inverse: np.ndarray, solved: np.ndarray) -> float:
    """The Mahalanobis square of z - mean. Writes `inverse` times that difference."""
    square = 0.0
    for a in range(len(z)):
        solved[a] = 0.0
        for b in range(len(z)):
            solved[a] += inverse[a, b] * (z[b] - mean[b])
        square += solved[a] * (z[a] - mean[a])
    return square


@kernel()
def _allocate(
    points: np.ndarray,
    sides: np.ndarray,
    drawing: bool,
    uniforms: np.ndarray,
    r: float,
    degrees_of_freedom: float,
    scatter: float,
    concentration: float,
) -> float:
    """The log of the split's posterior odds against the merge, over the chance of proposing that split.

    The points join side 0 or 1 in turn, as drawn or as `sides` has it, and all join a third cluster, the merged one.
    A partition's density is the product of the weights with which its points joined.
    """
    size = points.shape[1]
    counts = np.zeros(3)
    means = np.zeros((3, size))
    inverses = np.zeros((3, size, size))
    for a in range(size):
        inverses[:, a, a] = 1 / scatter
    log_determinants = np.full(3, size * np.log(scatter))
    solved = np.zeros((3, size))
    growths = np.zeros(3)
    weights = np.zeros(3)
    log_odds = 0.0
    for i in range(len(points)):
        for k in range(3):
            shrink = (r + counts[k]) / (r + counts[k] + 1)
            power = (degrees_of_freedom + counts[k] + 1) / 2
            growths[k] = 1 + shrink * _square(points[i], means[k], inverses[k], solved[k])
            weights[k] = np.log(counts[k] if counts[k] else concentration) + lgamma(power) - lgamma(power - size / 2)
            weights[k] += (size * np.log(shrink) - log_determinants[k]) / 2 - power * np.log(growths[k])
        either = weights[i] if i < 2 else np.logaddexp(weights[0], weights[1])
        if drawing and i >= 2:
            sides[i] = uniforms[i] < np.exp(weights[1] - either)
        log_odds += either - weights[2]
        for k in (sides[i], 2):
            # Sherman and Morrison's update of the inverse scatter.
            counts[k] += 1
            factor = (1 - 1 / (r + counts[k])) / growths[k]
            log_determinants[k] += np.log(growths[k])
            for a in range(size):
                means[k, a] += (points[i, a] - means[k, a]) / (r + counts[k])
                for b in range(size):
                    inverses[k, a, b] -= factor * solved[k, a] * solved[k, b]
    return log_odds
