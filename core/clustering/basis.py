"""Finite bases for a Gaussian process on latent space with the kernel exp(-d² / 2 length²)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from homolog.core.clustering.kernels import KNOTS, REACH, SPACING, add_spline_moments

SPLINE_RANK = 100
FOURIER_RANK = 160


@dataclass(frozen=True, eq=False)
class LatentBasis:
    """A function with standard normal weights (rank, columns) has the coefficients `projection @ weights`."""

    waves: np.ndarray | None
    projection: np.ndarray

    def functions(self, latent: np.ndarray) -> np.ndarray:
        """(points, coefficients)."""
        assert self.waves is not None
        return np.cos(latent @ self.waves[:, :-1].T + self.waves[:, -1])

    def design(self, latent: np.ndarray) -> np.ndarray:
        """(points, rank). Its product with its transpose is close to the kernel matrix."""
        return self.functions(latent) @ self.projection

    def moments(self, latents: list[np.ndarray], views: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """For each view, the transposed design times itself, and times the view."""
        designs = [self.design(latent) for latent in latents]
        pulls = [design.T @ view for design, view in zip(designs, views, strict=True)]
        return np.array([design.T @ design for design in designs]), np.array(pulls)

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """Of several functions' `weights` (functions, rank, columns)."""
        return self.projection @ weights


@dataclass(frozen=True, eq=False)
class SplineBasis(LatentBasis):
    """Each column of the design is a product of one mode along x and one along y, so the moments need no design.

    `modes` (knots, modes) has the modes' splines, and `columns` numbers the products that the design keeps.
    `pairs` leads from the products of two splines along an axis to those of two modes. `entries` says where each entry
    of the moments lies among the sums over a pair along x and a pair along y.
    """

    modes: np.ndarray
    columns: np.ndarray
    pairs: np.ndarray
    entries: np.ndarray

    def functions(self, latent: np.ndarray) -> np.ndarray:
        return (_splines_at(latent[:, 0])[:, :, None] * _splines_at(latent[:, 1])[:, None]).reshape(len(latent), -1)

    def moments(self, latents: list[np.ndarray], views: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        products = np.zeros((len(views), 4 * KNOTS, 4 * KNOTS))
        pulls = np.zeros((len(views), KNOTS**2, views[0].shape[1]))
        for view_arrays in zip(latents, views, products, pulls, strict=True):
            add_spline_moments(*view_arrays, np.zeros((2, 16)))
        sums = (self.pairs.T @ products @ self.pairs).reshape(len(views), -1)
        return sums.take(self.entries, 1), _along_both_axes(self.modes.T, pulls).take(self.columns, 1)

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        grids = np.zeros((len(weights), KNOTS**2, weights.shape[2]))
        grids[:, self.columns] = weights
        return _along_both_axes(self.modes, grids)


def _along_both_axes(matrix: np.ndarray, grids: np.ndarray) -> np.ndarray:
    """The Kronecker square of the matrix, times each of the `grids` (n, knots², columns)."""
    along_x = matrix @ grids.reshape(len(grids), KNOTS, -1)
    return (matrix @ along_x.reshape(len(grids), KNOTS, KNOTS, -1)).reshape(grids.shape)


# A sweep asks again for each view's length of the sweep before, beside the one that it proposes.
@lru_cache(maxsize=64)
def latent_basis(dimensions: int, length: float) -> LatentBasis:
    """Cubic B-splines in two dimensions, and otherwise Rahimi and Recht's random Fourier features."""
    return _splines(length) if dimensions == 2 else _waves(dimensions, length)


def _splines_at(places: np.ndarray) -> np.ndarray:
    offsets = np.abs((places[:, None] + REACH) / SPACING + 1 - np.arange(KNOTS))
    return (np.maximum(2 - offsets, 0) ** 3 - 4 * np.maximum(1 - offsets, 0) ** 3) / 6


@cache
def _spline_fit() -> tuple[np.ndarray, np.ndarray]:
    """Places along one axis, and the matrix from a function's values there to its coefficients."""
    places = np.linspace(-REACH, REACH, 4 * KNOTS)
    return places, np.linalg.pinv(_splines_at(places))


def _splines(length: float) -> SplineBasis:
    places, fit = _spline_fit()
    variances, modes = np.linalg.eigh(np.exp(-((places[:, None] - places) ** 2) / (2 * length**2)))
    variances = np.maximum(variances[-KNOTS:], 0)
    modes = modes[:, -KNOTS:]
    # A fixed sign keeps a weight's meaning from one length, and one machine, to the next.
    roots = fit @ (modes * np.sign(modes[0]) * np.sqrt(variances))
    strongest = np.argsort(-np.kron(variances, variances), kind="stable")[:SPLINE_RANK]
    along_x, along_y = np.divmod(strongest, KNOTS)
    projection = (roots[:, None, along_x] * roots[:, along_y]).reshape(KNOTS**2, -1)

    first, second = np.add(np.triu_indices(KNOTS - along_x.min()), along_x.min())
    numbers = np.zeros((KNOTS, KNOTS), np.intp)
    numbers[first, second] = numbers[second, first] = np.arange(len(first))
    entries = numbers[np.ix_(along_x, along_x)] * len(first) + numbers[np.ix_(along_y, along_y)]
    spline, gap = np.divmod(np.arange(4 * KNOTS), 4)
    here = roots[spline]
    there = roots[np.minimum(spline + gap, KNOTS - 1)]
    pairs = here[:, first] * there[:, second] + (gap[:, None] > 0) * there[:, first] * here[:, second]
    return SplineBasis(None, np.ascontiguousarray(projection), roots, strongest, pairs, entries)


def _waves(dimensions: int, length: float) -> LatentBasis:
    # The frequencies are part of the model, not of a run. A sine beside each cosine makes the variance exactly one.
    frequencies = np.random.default_rng(dimensions).normal(size=(FOURIER_RANK // 2, dimensions)) / length
    waves = np.c_[np.vstack([frequencies, frequencies]), np.repeat([0, np.pi / 2], len(frequencies))]
    return LatentBasis(waves, np.eye(FOURIER_RANK) * np.sqrt(2 / FOURIER_RANK))
