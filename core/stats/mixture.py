"""A mixture of Riemannian normal laws in shape space, after Shigwan, Gaikwad and Awate.

It lives on the sphere that the leading modes span: in thousands of dimensions any split of a cohort looks good.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from homolog.core.base.results import Result
from homolog.core.clustering.start import k_means
from homolog.core.stats import kendall

MOST_AXES = 6
# Axes are added while each has at least this share of the first one's variance.
WEAKEST_AXIS = 0.1
# Each cluster's covariance and weight are drawn towards the common ones as if by this many subjects.
PRIOR_SUBJECTS = 4.0
RESTARTS = 12
MOST_SUGGESTED = 6


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Result):
    """`memberships` (subjects, clusters), the largest cluster first. `criteria` holds the BIC of each number tried."""

    memberships: np.ndarray
    criteria: dict[int, float]

    @property
    def labels(self) -> np.ndarray:
        return self.memberships.argmax(1) + 1

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.memberships.argmax(1), minlength=self.memberships.shape[1])


def find_clusters(scores: np.ndarray, count: int, rng: np.random.Generator) -> Clusters:
    """`scores` are principal components of the tangent vectors, in radians. A `count` of 0 takes the lowest BIC."""
    variances = scores.var(0)[: max(min(MOST_AXES, len(scores) // 8), 1)]
    scores = scores[:, : np.count_nonzero(variances >= WEAKEST_AXIS * variances[0])]
    axes = scores.shape[1]
    fits = {}
    points = kendall.exp(np.eye(axes + 1)[:, :1], np.c_[np.zeros(len(scores)), scores][..., None])
    for number in [count] if count else range(1, min(MOST_SUGGESTED, len(scores) // 4) + 1):
        starts = {tuple(k_means(scores, number, rng)) for _ in range(RESTARTS)}
        starts |= {tuple(_around_random_subjects(scores, number, rng)) for _ in range(RESTARTS)}
        likelihood, memberships = max(
            (_fit(points, np.eye(number)[list(start)]) for start in sorted(starts)), key=lambda fit: fit[0]
        )
        parameters = number * (axes * (axes + 3) / 2 + 1) - 1
        fits[number] = parameters * np.log(len(scores)) - 2 * likelihood, memberships
    memberships = min(fits.values(), key=lambda fit: fit[0])[1]
    return Clusters(
        memberships[:, np.argsort(-memberships.sum(0))], {number: float(fit[0]) for number, fit in fits.items()}
    )


def _around_random_subjects(scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return ((scores[:, None] - rng.permutation(scores)[:count]) ** 2).sum(2).argmin(1)


def _fit(points: np.ndarray, memberships: np.ndarray) -> tuple[float, np.ndarray]:
    """EM on the sphere. `points` are (subjects, axes + 1, 1), around the first pole."""
    pole = np.eye(points.shape[1])[0]
    axes = points.shape[1] - 1
    before = -np.inf
    means = np.tile(pole[:, None], (memberships.shape[1], 1, 1, 1))
    for _ in range(200):
        sizes = memberships.sum(0) + 1e-9
        step = np.einsum("nk,knax->kax", memberships / sizes, kendall.sphere_log(means, points))
        means = kendall.exp(means, step[:, None])
        logs = kendall.sphere_log(means, points)[..., 0]
        centres = means[:, 0, :, 0]
        # Carried to the pole along the geodesic, so that all clusters' covariances are in one frame.
        tangents = (logs - logs[..., :1] * ((centres + pole) / (1 + centres[:, :1]))[:, None])[..., 1:]
        scatters = np.einsum("nk,kna,knb->kab", memberships, tangents, tangents)
        common = scatters.sum(0) / len(points) + 1e-12 * np.eye(axes)
        covariances = (scatters + PRIOR_SUBJECTS * common) / (sizes + PRIOR_SUBJECTS)[:, None, None]
        squares = ((tangents @ np.linalg.inv(covariances)) * tangents).sum(2).T
        weights = (sizes + PRIOR_SUBJECTS) / (sizes + PRIOR_SUBJECTS).sum()
        densities = np.log(weights) - (squares + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2
        each = logsumexp(densities, axis=1, keepdims=True)
        memberships = np.exp(densities - each)
        likelihood = float(each.sum())
        if abs(likelihood - before) < 1e-3:
            break
        before = likelihood
    return likelihood, memberships
