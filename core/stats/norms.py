"""A new observation against norms."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from homolog.core.base.errors import InputError


def held_out_residuals(model: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Each row's departure from a fit to the other rows: as it is, studentised, and the degrees of freedom."""
    hat = model @ np.linalg.pinv(model)
    residuals = measures - hat @ measures
    free = np.maximum(1 - np.diag(hat), 1e-9)[:, None]
    degrees_of_freedom = len(model) - round(np.trace(hat)) - 1
    _require_freedom(degrees_of_freedom)
    variances = np.maximum((residuals**2).sum(0) - residuals**2 / free, 1e-18) / degrees_of_freedom
    return residuals / free, residuals / np.sqrt(variances * free), degrees_of_freedom


def _require_freedom(degrees_of_freedom: int) -> None:
    if degrees_of_freedom < 2:
        raise InputError("norms", "they have too few people for their covariates", "Score against a larger group")


@dataclass(frozen=True)
class Caution:
    """What keeps a test of real people at its level, far out in the tail.

    A few controls may be alike by chance, so their SD counts as at least `least_spread`. Healthy people have heavier
    tails than a normal law, so however many controls there are, the t has at most `most_freedom` degrees of freedom.
    """

    least_spread: float
    most_freedom: int


@dataclass(frozen=True)
class Prediction:
    """Student's t of a new observation. The residuals' `spread` grows by `inflation`, as the fit is itself unsure."""

    mean: float
    spread: float
    inflation: float
    freedom: int

    @classmethod
    def of(cls, model: np.ndarray, measures: np.ndarray, case: np.ndarray) -> Prediction:
        """From a least-squares fit, for the model's new row `case`."""
        inverse = np.linalg.pinv(model)
        freedom = len(model) - int(np.linalg.matrix_rank(model))
        _require_freedom(freedom)
        variance = ((measures - model @ inverse @ measures) ** 2).sum() / freedom
        weights = case @ inverse
        return cls(
            float(weights @ measures), max(float(variance), 1e-18) ** 0.5, float(1 + weights @ weights) ** 0.5, freedom
        )

    def with_caution(self, caution: Caution) -> Prediction:
        spread = max(self.spread, caution.least_spread)
        return replace(self, spread=spread, freedom=min(self.freedom, caution.most_freedom))

    def share_below(self, measure: float) -> float:
        return float(stdtr(self.freedom, (measure - self.mean) / (self.spread * self.inflation)))

    def quantile(self, share: float) -> float:
        return self.mean + self.spread * self.inflation * float(stdtrit(self.freedom, share))
