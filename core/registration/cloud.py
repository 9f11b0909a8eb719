"""Evenly spread points with normals: all that the fits see of a surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from homolog.core.geometry.search import nearest
from homolog.core.geometry.surface import dots
from homolog.core.geometry.transform import Similarity

# In the search for matches, a unit of difference in normal counts as this distance at unit area.
NORMAL_WEIGHT = 0.06


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points (n, 3) and unit normals (n, 3). A sample of a surface is ordered so that every leading part is even."""

    points: np.ndarray
    normals: np.ndarray

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | np.ndarray) -> Cloud:
        return Cloud(self.points[rows], self.normals[rows])

    def moved(self, transform: Similarity) -> Cloud:
        return Cloud(transform(self.points), transform.rotate(self.normals))

    def keys(self, normal_weight: float = NORMAL_WEIGHT) -> np.ndarray:
        """Position and weighted normal (n, 6), the space in which points are matched."""
        return np.concatenate([self.points, normal_weight * self.normals], axis=1)

    def nearest_to(self, queries: Cloud, normal_weight: float = NORMAL_WEIGHT) -> np.ndarray:
        return nearest(queries.keys(normal_weight), self.keys(normal_weight))


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # In place: a new matrix at each step would cost more than the product.
    squares = first @ (-2 * second.T)
    squares += dots(first, first)[:, None]
    squares += dots(second, second)
    return np.maximum(squares, 0, out=squares)


def bells(squares: np.ndarray, width: float) -> np.ndarray:
    """The Gaussian of squared distances. It stops short of subnormal numbers, which are slow to multiply."""
    exponents = squares * (-0.5 / width**2)
    np.maximum(exponents, -30, out=exponents)
    return np.exp(exponents, out=exponents)


def local_average(places: Cloud, sources: Cloud, width: float) -> np.ndarray:
    """The matrix that averages values at `sources` around each of `places`, sparing the far side of thin parts."""
    squares = squared_distances(places.keys().astype(np.float32), sources.keys().astype(np.float32))
    squares -= squares.min(1, keepdims=True)
    kernel = bells(squares, width)
    kernel /= kernel.sum(1, keepdims=True)
    return kernel


def interpolation_matrix(places: np.ndarray, sources: np.ndarray, neighbours: int) -> sparse.csr_array:
    """The sparse matrix that carries values at `sources` to `places`, continuously, from the nearest few."""
    neighbours = min(neighbours, len(sources) - 1)
    distances, columns = KDTree(sources).query(places, neighbours + 1)
    # The weights reach zero at the first neighbour left out.
    weights = (1 - (distances[:, :-1] / (distances[:, -1:] + 1e-12)) ** 2) ** 2 + 1e-6
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    starts = np.arange(len(places) + 1, dtype=np.int32) * neighbours
    return sparse.csr_array(
        (weights.ravel(), columns[:, :-1].astype(np.int32).ravel(), starts), shape=(len(places), len(sources))
    )
