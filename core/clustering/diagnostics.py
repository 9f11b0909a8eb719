"""Rank-normalised R-hat and bulk effective sample size, after Vehtari, Gelman, Simpson, Carpenter and Bürkner."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

FEWEST_DRAWS = 4


def r_hat(draws: np.ndarray) -> float:
    """The worse of the bulk's and the tails', for draws (chains, n). NaN where it cannot be judged."""
    if len(draws) < 2 or draws.shape[1] < FEWEST_DRAWS or np.ptp(draws) == 0:
        return np.nan
    halves = _halves(draws)
    values = []
    for scores in (_normal_scores(halves), _normal_scores(np.abs(halves - np.median(halves)))):
        within = scores.var(1, ddof=1).mean()
        between = scores.mean(1).var(ddof=1)
        if within + between > 1e-20:
            values.append(np.sqrt(1 - 1 / scores.shape[1] + between / within) if within > 1e-20 else np.inf)
    return float(max(values, default=np.nan))


def effective_size(draws: np.ndarray) -> float:
    if draws.shape[1] < FEWEST_DRAWS or np.ptp(draws) == 0:
        return np.nan
    scores = _normal_scores(_halves(draws))
    length = scores.shape[1]
    spectra = np.abs(np.fft.rfft(scores - scores.mean(1, keepdims=True), 2 * length)) ** 2
    covariances = np.fft.irfft(spectra)[:, :length].mean(0) / length
    within = covariances[0] * length / (length - 1)
    total = covariances[0] + scores.mean(1).var(ddof=1)
    correlations = np.r_[1, 1 - (within - covariances[1:]) / total]
    # Geyer's rule: sums of neighbouring lags, up to the first that is not positive, and never rising.
    pairs = correlations[: 2 * max((length - 1) // 2, 1)].reshape(-1, 2).sum(1)
    last = min([*np.flatnonzero(pairs <= 0), len(pairs) - 1])
    time = 2 * np.minimum.accumulate(pairs[:last]).sum() - 1 + max(correlations[2 * last], 0)
    return float(scores.size / max(time, 1 / np.log10(scores.size)))


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    _, groups, ties = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[groups].reshape(draws.shape)
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))
