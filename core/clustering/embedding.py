"""A first layout of latent space that keeps neighbours together: t-SNE (van der Maaten and Hinton).

A point cannot cross another cluster by small steps, so no chain can take one ring out of another. The start must.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from homolog.core.base.compiled import kernel
from homolog.core.clustering.kernels import REACH

MOST_ROWS = 1200
NEIGHBOURS = 10
# A sparse cluster has neighbours in a dense one that do not return the favour. Such links count for this much.
ONE_WAY = 0.01
# The factor on attraction, and the steps taken with it. A strong one first lets whole clusters pass each other.
EXAGGERATION = ((6.0, 130), (2.0, 270))
SPREAD = 1.8


def neighbour_embedding(points: np.ndarray, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """Places on one or two axes, within the reach of the latent bases. `points` has its leading axes first."""
    chosen = rng.permutation(points)[:MOST_ROWS]
    affinities = _affinities(chosen)
    places = np.zeros((2, len(chosen)))
    places[:dimensions] = 1e-3 * rng.normal(size=(dimensions, len(chosen)))
    leading = chosen.T[:dimensions]
    places[: len(leading)] += 0.01 * leading / (leading[0].std() + 1e-12)
    velocity = np.zeros_like(places)
    for factor, steps in EXAGGERATION:
        for _ in range(steps):
            velocity = 0.8 * velocity - len(chosen) / factor * _gradient(places, affinities, factor)
            places += velocity
    # A row that was left out takes the place of the nearest one that was not.
    latent = places[:dimensions].T[KDTree(chosen).query(points)[1]]
    latent -= latent.mean(0)
    latent *= SPREAD / (np.sqrt(latent.var(0).mean()) + 1e-12)
    return 0.95 * REACH * np.tanh(latent / (0.95 * REACH))


def _affinities(points: np.ndarray) -> np.ndarray:
    """The graph of mutual nearest neighbours, evened out by degree. Its weights add up to one."""
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    links = np.zeros(distances.shape, np.float32)
    np.put_along_axis(links, np.argsort(distances, 1)[:, :NEIGHBOURS], 1, 1)
    weights = links * links.T + ONE_WAY * (links + links.T)
    weights /= np.sqrt(np.outer(weights.sum(1), weights.sum(1)))
    return weights / weights.sum()


@kernel(fastmath=True)
def _gradient(places: np.ndarray, affinities: np.ndarray, exaggeration: float) -> np.ndarray:
    """A quarter of the gradient of t-SNE's divergence, for `places` (2, points)."""
    count = places.shape[1]
    attraction = np.zeros((2, count))
    repulsion = np.zeros((2, count))
    total = 0.0
    for i in range(count):
        pull_x = pull_y = push_x = push_y = 0.0
        for j in range(count):
            x = places[0, i] - places[0, j]
            y = places[1, i] - places[1, j]
            similarity = 1 / (1 + x * x + y * y)
            total += similarity
            pull_x += affinities[i, j] * similarity * x
            pull_y += affinities[i, j] * similarity * y
            push_x += similarity * similarity * x
            push_y += similarity * similarity * y
        attraction[0, i], attraction[1, i] = pull_x, pull_y
        repulsion[0, i], repulsion[1, i] = push_x, push_y
    # Each point's similarity to itself is one, and is no part of the normaliser.
    return exaggeration * attraction - repulsion / max(total - count, 1e-12)
