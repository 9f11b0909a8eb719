"""The Dirichlet-process mixture of Gaussians in latent space, with a Gauss-Wishart prior centred on zero."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from homolog.core.base.compiled import inner, kernel
from homolog.core.clustering.partition import Partition


@dataclass(frozen=True)
class MixturePrior:
    """A cluster's precision R is Wishart with the mean 1 / `width`², and its own mean has the precision r R."""

    width: float
    degrees_of_freedom: float
    r: float = 0.02
    concentration: float = 1.0

    @property
    def scatter(self) -> float:
        return self.degrees_of_freedom * self.width**2


def sweep_labels(latent: np.ndarray, partition: Partition, prior: MixturePrior, rng: np.random.Generator) -> None:
    """Draw each point's cluster in turn, in place, with all cluster parameters integrated out."""
    counts = np.arange(len(latent) + 1)
    size = latent.shape[1]
    degrees_of_freedom = prior.degrees_of_freedom + counts
    r = prior.r + counts
    # The part of the log weight that depends on a cluster's count alone. An empty cluster stands for a new one.
    by_count = (
        gammaln((degrees_of_freedom + 1) / 2)
        - gammaln((degrees_of_freedom + 1 - size) / 2)
        + size / 2 * np.log(r / (r + 1))
    )
    by_count += np.log(np.r_[prior.concentration, counts[1:]])
    uniforms = rng.random(len(latent))
    statistics = _statistics(latent, partition.slots, len(partition.numbers))
    hyperparameters = prior.r, prior.degrees_of_freedom, prior.scatter
    _sweep(latent, partition.slots, partition.numbers, *statistics, by_count, *hyperparameters, uniforms)


def draw_clusters(
    latent: np.ndarray, slots: np.ndarray, prior: MixturePrior, rng: np.random.Generator, room: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Means (slots, k) and precisions (slots, k, k) from their posterior. Empty slots get a draw from the prior.

    There are at least `room` slots.
    """
    size = latent.shape[1]
    counts, sums, products = _statistics(latent, slots, max(slots.max() + 1, room))
    r = prior.r + counts
    degrees_of_freedom = prior.degrees_of_freedom + counts
    scatters = prior.scatter * np.eye(size) + products - sums[:, :, None] * sums[:, None] / r[:, None, None]
    # Bartlett's decomposition of a Wishart draw.
    bartlett = np.tri(size, k=-1) * rng.normal(size=scatters.shape)
    bartlett += np.eye(size) * np.sqrt(rng.chisquare(degrees_of_freedom[:, None] - np.arange(size)))[:, None]
    roots = np.linalg.cholesky(np.linalg.inv(scatters)) @ bartlett
    noise = np.linalg.solve(roots.mT, rng.normal(size=(len(counts), size, 1)))[..., 0]
    return sums / r[:, None] + noise / np.sqrt(r)[:, None], roots @ roots.mT


def _statistics(latent: np.ndarray, slots: np.ndarray, room: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each slot's count of points, their sum, and the sum of their outer products."""
    size = latent.shape[1]
    statistics = np.zeros(room, np.int64), np.zeros((room, size)), np.zeros((room, size, size))
    _count_all(latent, slots, *statistics)
    return statistics


@kernel()
def _count_all(
    latent: np.ndarray, slots: np.ndarray, counts: np.ndarray, sums: np.ndarray, products: np.ndarray
) -> None:
    for i in range(len(latent)):
        _count(latent, i, slots[i], 1, counts, sums, products)


@inner()
def _count(
    latent: np.ndarray, i: int, slot: int, sign: int, counts: np.ndarray, sums: np.ndarray, products: np.ndarray
) -> None:
    counts[slot] += sign
    for a in range(latent.shape[1]):
        sums[slot, a] += sign * latent[i, a]
        for b in range(latent.shape[1]):
            products[slot, a, b] += sign * latent[i, a] * latent[i, b]


@inner()
def _factorise(slot: int, r: float, scatter: float, sums: np.ndarray, products: np.ndarray, roots: np.ndarray) -> float:
    """Write the Cholesky factor of a cluster's posterior scatter, and give the log of its determinant."""
    determinant = 1.0
    for a in range(sums.shape[1]):
        for b in range(a + 1):
            value = products[slot, a, b] - sums[slot, a] * sums[slot, b] / r
            for c in range(b):
                value -= roots[slot, a, c] * roots[slot, b, c]
            roots[slot, a, b] = np.sqrt(value + scatter) if a == b else value / roots[slot, b, b]
        determinant *= roots[slot, a, a]
    return np.log(determinant)


@kernel()
def _sweep(
    latent: np.ndarray,
    slots: np.ndarray,
    numbers: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
    by_count: np.ndarray,
    r: float,
    degrees_of_freedom: float,
    scatter: float,
    uniforms: np.ndarray,
) -> None:
    size, room = latent.shape[1], len(numbers)
    roots, log_roots = np.zeros((room, size, size)), np.zeros(room)
    weights, whitened = np.zeros(room), np.zeros(size)
    used = slots.max() + 2
    for slot in range(used):
        log_roots[slot] = _factorise(slot, r + counts[slot], scatter, sums, products, roots)
    for i in range(len(latent)):
        old = slots[i]
        _count(latent, i, old, -1, counts, sums, products)
        log_roots[old] = _factorise(old, r + counts[old], scatter, sums, products, roots)
        if counts[old] == 0:
            numbers[old] = 0
        offered_new, top = False, -np.inf
        for slot in range(used):
            count = counts[slot]
            if count == 0 and offered_new:
                weights[slot] = -np.inf
                continue
            offered_new |= count == 0
            square, shrink = 0.0, 1 / (r + count)
            for a in range(size):
                value = latent[i, a] - sums[slot, a] * shrink
                for b in range(a):
                    value -= roots[slot, a, b] * whitened[b]
                whitened[a] = value / roots[slot, a, a]
                square += whitened[a] * whitened[a]
            student = (degrees_of_freedom + count + 1) / 2 * np.log(1 + square / (1 + shrink))
            weights[slot] = by_count[count] - log_roots[slot] - student
            top = max(top, weights[slot])
        total = 0.0
        for slot in range(used):
            if weights[slot] > top - 40:
                total += np.exp(weights[slot] - top)
            weights[slot] = total
        new = 0
        while weights[new] <= uniforms[i] * total and new < used - 1:
            new += 1
        slots[i] = new
        _count(latent, i, new, 1, counts, sums, products)
        log_roots[new] = _factorise(new, r + counts[new], scatter, sums, products, roots)
        # The last slot in use is always empty, so that a new cluster is always on offer.
        if new == used - 1 and used < room:
            log_roots[used] = _factorise(used, r, scatter, sums, products, roots)
            used += 1
