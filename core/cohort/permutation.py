"""Permutation tests: of the whole shape, and vertex by vertex."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from homolog.core.cohort.design import Design

RIDGE = 0.1
# The Mahalanobis statistic works on at most this many principal components, which are found without the labels.
MOST_COMPONENTS = 100
BATCH = 250


def p_value(observed: float | np.ndarray, null: np.ndarray) -> np.ndarray:
    """The observed arrangement counts as one of the permutations, so that no p is zero. Ties count against it."""
    below = np.searchsorted(np.sort(null), observed * (1 - 1e-9))
    return np.asarray(1 - below / (1 + len(null)))


def false_discovery_rates(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg."""
    order, adjusted = np.argsort(-p_values), np.empty(len(p_values))
    adjusted[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted


@dataclass(frozen=True, eq=False)
class LinearTest:
    """For each column: the tested `slopes` (effects, n), the residual `spread`, F, and its permutation p.

    `null_maxima` and `null_pooled` hold each permutation's largest F, and its F of the squares summed over columns.
    """

    slopes: np.ndarray
    spread: np.ndarray
    f: np.ndarray
    p: np.ndarray
    pooled: float
    null_maxima: np.ndarray
    null_pooled: np.ndarray

    @property
    def p_corrected(self) -> np.ndarray:
        return p_value(self.f, self.null_maxima)


def _squares(design: Design, adjusted: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean squares (orders, n) of the effect and the residual, with the adjusted rows permuted (Freedman and Lane)."""
    basis = np.hstack([design.effect, design.nuisance])
    # One product for all orders: permuting the model's rows is the same as permuting the data's.
    parts = (basis[orders].mT.reshape(-1, len(basis)) @ adjusted).reshape(len(orders), basis.shape[1], -1) ** 2
    left = np.maximum((adjusted**2).sum(0) - parts.sum(1), 1e-18)
    return parts[:, : design.effect.shape[1]].mean(1), left / design.freedom


def f_map(design: Design, values: np.ndarray) -> np.ndarray:
    effect, residual = _squares(design, design.adjusted(values), np.arange(len(design.blocks))[None])
    return effect[0] / residual[0]


def linear_test(design: Design, values: np.ndarray, weights: np.ndarray, orders: np.ndarray) -> LinearTest:
    """`values` are (subjects, n), and `weights` (n,) are each column's share in the pooled statistic."""
    adjusted = design.adjusted(values)
    (effect,), (residual,) = _squares(design, adjusted, np.arange(len(adjusted))[None])
    f, beyond, maxima, pooled = effect / residual, np.zeros(values.shape[1]), [], []
    for batch in np.array_split(orders, -(-len(orders) // BATCH)):
        effects, residuals = _squares(design, adjusted, batch)
        beyond += ((null := effects / residuals) >= f * (1 - 1e-9)).sum(0)
        maxima.append(null.max(1))
        pooled.append(effects @ weights / (residuals @ weights))
    p, overall = (1 + beyond) / (1 + len(orders)), float(effect @ weights / (residual @ weights))
    return LinearTest(
        design.slopes @ adjusted, np.sqrt(residual), f, p, overall, np.concatenate(maxima), np.concatenate(pooled)
    )


def principal_scores(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(subjects, components), with the distances of the weighted columns."""
    rows = (values - values.mean(0)) * np.sqrt(weights / weights.sum())
    variances, mixes = np.linalg.eigh(rows @ rows.T)
    return (mixes * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, : min(len(rows) - 1, MOST_COMPONENTS)]


def mahalanobis_statistic(scores: np.ndarray, first: np.ndarray) -> float:
    """Shigwan and Awate's: each group's mean squared distance from the other, under the other's covariance.

    Means and covariances are fitted to the split given. Fitted once and reused, the test rejects every true null.
    """
    ridge, total = RIDGE * scores.var(0, ddof=1).sum() / len(scores) + 1e-18, 0.0
    for own, other in ((scores[first], scores[~first]), (scores[~first], scores[first])):
        centre = own.mean(0)
        covariance = (own - centre).T @ (own - centre) / (len(own) - 1) + ridge * np.eye(len(centre))
        whitened = solve_triangular(np.linalg.cholesky(covariance), (other - centre).T, lower=True, check_finite=False)
        total += (whitened**2).sum() / len(other)
    return total
