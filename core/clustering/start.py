"""Where the chains start."""

from __future__ import annotations

import numpy as np

from homolog.core.clustering.alignment import principal_scores
from homolog.core.clustering.kernels import REACH
from homolog.core.geometry.search import farthest_points

SPREAD = 1.5


def principal_start(features: np.ndarray, dimensions: int) -> np.ndarray:
    """Principal components, each with a positive skew, which is all that can tie views with different columns."""
    scores = principal_scores(features, dimensions)
    scores *= SPREAD / (np.sqrt(scores.var(0)[:2].mean()) + 1e-12)
    return 0.95 * REACH * np.tanh(scores / (0.95 * REACH))


def k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from spread-out centres. A centre that loses its points is dropped."""
    pool = rng.permutation(points)[: 8 * count]
    centres = pool[farthest_points(pool, count)]
    for _ in range(15):
        labels = np.unique(((centres**2).sum(1) - 2 * points @ centres.T).argmin(1), return_inverse=True)[1]
        members = np.eye(labels.max() + 1)[labels]
        centres = members.T @ points / members.sum(0)[:, None]
    return labels
