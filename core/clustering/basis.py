"""Finite bases for a Gaussian process on latent space with the kernel exp(-d² / 2 length²)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from homolog.core.clustering.kernels import KNOTS, REACH, SPACING, expand

SPLINE_RANK = 100
FOURIER_RANK = 160


@dataclass(frozen=True, eq=False)
class LatentBasis:
    """A function with standard normal weights (rank, columns) has the coefficients `projection @ weights`."""

    waves: np.ndarray
    projection: np.ndarray

    def design(self, latent: np.ndarray) -> np.ndarray:
        """(points, rank). Its product with its transpose is close to the kernel matrix."""
        if len(self.waves):
            return np.cos(latent @ self.waves[:, :-1].T + self.waves[:, -1]) * self.projection[0, 0]
        return expand(latent, self.waves, self.projection)


# A sweep asks again for each view's length of the sweep before, beside the one that it proposes.
@lru_cache(maxsize=64)
def latent_basis(dimensions: int, length: float) -> LatentBasis:
    """Cubic B-splines in two dimensions, and otherwise Rahimi and Recht's random Fourier features."""
    return _splines(length) if dimensions == 2 else _waves(dimensions, length)


@cache
def _spline_fit() -> tuple[np.ndarray, np.ndarray]:
    """Places along one axis, and the matrix from a function's values there to its coefficients."""
    places = np.linspace(-REACH, REACH, 4 * KNOTS)
    offsets = np.abs((places[:, None] + REACH) / SPACING + 1 - np.arange(KNOTS))
    splines = (np.maximum(2 - offsets, 0) ** 3 - 4 * np.maximum(1 - offsets, 0) ** 3) / 6
    return places, np.linalg.pinv(splines)


def _splines(length: float) -> LatentBasis:
    places, fit = _spline_fit()
    variances, modes = np.linalg.eigh(np.exp(-((places[:, None] - places) ** 2) / (2 * length**2)))
    variances = np.maximum(variances[-KNOTS:], 0)
    modes = modes[:, -KNOTS:]
    # A fixed sign keeps a weight's meaning from one length, and one machine, to the next.
    roots = fit @ (modes * np.sign(modes[0]) * np.sqrt(variances))
    strongest = np.argsort(-np.kron(variances, variances), kind="stable")[:SPLINE_RANK]
    first, second = np.divmod(strongest, KNOTS)
    projection = (roots[:, None, first] * roots[:, second]).reshape(KNOTS**2, -1)
    return LatentBasis(np.zeros((0, 3)), np.ascontiguousarray(projection))


def _waves(dimensions: int, length: float) -> LatentBasis:
    # The frequencies are part of the model, not of a run. A sine beside each cosine makes the variance exactly one.
    frequencies = np.random.default_rng(dimensions).normal(size=(FOURIER_RANK // 2, dimensions)) / length
    waves = np.c_[np.vstack([frequencies, frequencies]), np.repeat([0, np.pi / 2], len(frequencies))]
    return LatentBasis(waves, np.eye(FOURIER_RANK) * np.sqrt(2 / FOURIER_RANK))
