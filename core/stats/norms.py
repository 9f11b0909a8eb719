"""A new observation against norms."""

from __future__ import annotations

import numpy as np

from homolog.core.errors import InputError


def held_out_residuals(model: np.ndarray, measures: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Each row's departure from a fit to the other rows: as it is, studentised, and the degrees of freedom."""
    hat = model @ np.linalg.pinv(model)
    residuals = measures - hat @ measures
    free = np.maximum(1 - np.diag(hat), 1e-9)[:, None]
    degrees_of_freedom = len(model) - round(np.trace(hat)) - 1
    if degrees_of_freedom < 2:
        raise InputError("norms", "they have too few people for their covariates", "Score against a larger group")
    variances = np.maximum((residuals**2).sum(0) - residuals**2 / free, 1e-18) / degrees_of_freedom
    return residuals / free, residuals / np.sqrt(variances * free), degrees_of_freedom


def predictions(model: np.ndarray, measures: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """For new rows of the model: the expected measure, the SD of a new observation, and its degrees of freedom."""
    inverse = np.linalg.pinv(model)
    degrees_of_freedom = len(model) - int(np.linalg.matrix_rank(model))
    variance = ((measures - model @ inverse @ measures) ** 2).sum() / degrees_of_freedom
    leverages = ((cases @ inverse) ** 2).sum(1)
    return cases @ inverse @ measures, np.sqrt(variance * (1 + leverages)), degrees_of_freedom
