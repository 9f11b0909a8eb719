"""Shigwan's test of whether two groups have one distribution. It rejects for a difference in spread too."""

from __future__ import annotations

import numpy as np
from scipy.linalg import solve_triangular

from homolog.core.stats.design import Design, Variables
from homolog.core.stats.resampling import p_value

RIDGE = 0.1
# The Mahalanobis statistic works on at most this many principal components, which are found without the labels.
MOST_COMPONENTS = 100


def distribution_p(
    variables: Variables,
    design: Design,
    normal_displacements: np.ndarray,
    areas: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> float | None:
    """None unless whole people can be exchanged between two groups, without which the test does not hold its level."""
    groups = variables.tested.levels if variables.tested else ()
    if len(groups) != 2 or variables.covariates or design.within_person or len(np.unique(design.slopes.round(9))) > 2:
        return None
    scores = principal_scores(design.adjusted(normal_displacements), areas)
    first = design.slopes[0] < 0
    null = np.array([mahalanobis_statistic(scores, rng.permutation(first)) for _ in range(count)])
    return float(p_value(mahalanobis_statistic(scores, first), null))


def principal_scores(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(subjects, components), with the distances of the weighted columns."""
    rows = (values - values.mean(0)) * np.sqrt(weights / weights.sum())
    variances, eigenvectors = np.linalg.eigh(rows @ rows.T)
    return (eigenvectors * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, : min(len(rows) - 1, MOST_COMPONENTS)]


def mahalanobis_statistic(scores: np.ndarray, first: np.ndarray) -> float:
    """Shigwan and Awate's: each group's mean squared distance from the other, under the other's covariance.

    Means and covariances are fitted to the split given. Fitted once and reused, the test rejects every true null.
    """
    ridge = RIDGE * scores.var(0, ddof=1).sum() / len(scores) + 1e-18
    total = 0.0
    for group, other in ((scores[first], scores[~first]), (scores[~first], scores[first])):
        centre = group.mean(0)
        covariance = (group - centre).T @ (group - centre) / (len(group) - 1) + ridge * np.eye(len(centre))
        whitened = solve_triangular(np.linalg.cholesky(covariance), (other - centre).T, lower=True, check_finite=False)
        total += (whitened**2).sum() / len(other)
    return total
