"""How well two groups can be told apart in people who were held out: nested cross-validation of a ridge classifier."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from homolog.core.base.results import Result
from homolog.core.stats.resampling import p_value

FOLDS = 5
REPEATS = 10
PERMUTATIONS = 199
# As multiples of a person's mean squared distance from the others' mean.
PENALTIES = np.geomspace(0.01, 100, 9)
FEWEST_IN_GROUP = 5


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Result):
    """For each person, the `scores` from models that never saw them, and whether they are one of the `cases`.

    `auc` is the area under the ROC curve, with its 95% interval. `p` is that of the whole procedure on permuted groups.
    """

    scores: np.ndarray
    cases: np.ndarray
    auc: float
    low: float
    high: float
    p: float

    @property
    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The false and the true positive rates, as the threshold sinks."""
        thresholds = np.r_[np.inf, np.unique(self.scores)[::-1]][:, None]
        return (self.scores[~self.cases] >= thresholds).mean(1), (self.scores[self.cases] >= thresholds).mean(1)


def classify(gram: np.ndarray, cases: np.ndarray, nuisance: np.ndarray, rng: np.random.Generator) -> Classification:
    """`gram` holds the inner products of the people's features. `nuisance` has the constant and the covariates.

    The folds are drawn without the groups, so one factorisation serves the true groups and every permutation.
    """
    labels = np.c_[cases, rng.permuted(np.tile(cases, (PERMUTATIONS, 1)), axis=1).T]
    scores = np.zeros(labels.shape)
    for _ in range(REPEATS):
        for held_out in np.array_split(rng.permutation(len(cases)), FOLDS):
            scores[held_out] += _held_out_scores(gram, labels, nuisance, held_out) / REPEATS
    areas = _areas_under_curves(scores, labels)
    low, high = _interval(areas[0], float(np.quantile(areas[1:], 0.975)), cases)
    return Classification(scores[:, 0], cases, float(areas[0]), low, high, float(p_value(areas[0], areas[1:])))


def _held_out_scores(gram: np.ndarray, labels: np.ndarray, nuisance: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Everything is learnt from the others: the covariates' effects, the penalty and the weights."""
    others = np.setdiff1d(np.arange(len(gram)), held_out)
    fitted = nuisance @ np.linalg.pinv(nuisance[others])
    centred = gram - fitted @ gram[others]
    centred = centred[:, others] - centred[:, others] @ fitted[others].T
    values, vectors = np.linalg.eigh(centred[others])
    values = np.maximum(values, 0)
    targets = labels[others] - fitted[others] @ labels[others]
    projected = vectors.T @ targets
    least_errors = np.full(labels.shape[1], np.inf)
    scores = np.zeros((len(held_out), labels.shape[1]))
    for penalty in PENALTIES * max(values.mean(), 1e-30):
        weights = vectors @ (projected / (values + penalty)[:, None])
        predicted = centred[others] @ weights
        # The inner validation leaves one out, which for a linear fit needs no refitting.
        leverages = vectors**2 @ (values / (values + penalty)) + np.diag(fitted[others])
        errors = (((targets - predicted) / np.maximum(1 - leverages, 1e-6)[:, None]) ** 2).mean(0)
        # A large penalty shrinks the scores, and the folds' scores are pooled.
        scaled = centred[held_out] @ weights / np.maximum(predicted.std(0), 1e-30)
        scores = np.where(errors < least_errors, scaled, scores)
        least_errors = np.minimum(errors, least_errors)
    return scores


def _areas_under_curves(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    pairs = labels[:, 0].sum() * (~labels[:, 0]).sum()
    cases, controls = (scores.T[chosen.T].reshape(labels.shape[1], -1) for chosen in (labels, ~labels))
    return scipy.stats.mannwhitneyu(cases, controls, axis=1, method="asymptotic").statistic / pairs


def _interval(auc: float, chance_limit: float, cases: np.ndarray) -> tuple[float, float]:
    """Newcombe's score interval, which holds up to an area of 1.

    It takes the scores to be independent, but cross-validated ones share their training sets. So it is widened until
    it reaches one half from the `chance_limit`, the 97.5th centile of the permutations.
    """
    areas = np.linspace(0, 1, 1001)
    more = len(cases) / 2 - 1
    variances = areas * (1 - areas) * (1 + more * (1 - areas) / (2 - areas) + more * areas / (1 + areas))
    spreads = np.sqrt(variances / (cases.sum() * (~cases).sum()))
    spreads *= max((chance_limit - 0.5) / (1.96 * spreads[len(areas) // 2]), 1)
    plausible = np.r_[auc, areas[np.abs(areas - auc) <= 1.96 * spreads]]
    return float(plausible.min()), float(plausible.max())
