"""Compiled searches among points."""

from __future__ import annotations

from math import ceil

import numpy as np
from scipy.sparse import csr_array

from homolog.core.compiled import kernel


def nearest(queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each row of `queries` (n, 6) the index of the closest row of `targets` (m, 6).

    Brute force, which beats a tree that is built anew for a few thousand points in six dimensions.
    """
    return _nearest(np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(targets.T, np.float32))


@kernel(inline="always")
def _squared_distances(columns: np.ndarray, point: np.ndarray, squares: np.ndarray) -> None:
    x, y, z, u, v, w = columns[0], columns[1], columns[2], columns[3], columns[4], columns[5]
    q0, q1, q2, q3, q4, q5 = point[0], point[1], point[2], point[3], point[4], point[5]
    for j in range(len(squares)):
        a, b, c, d, e, f = x[j] - q0, y[j] - q1, z[j] - q2, u[j] - q3, v[j] - q4, w[j] - q5
        squares[j] = a * a + b * b + c * c + d * d + e * e + f * f


@kernel(inline="always")
def _first(values: np.ndarray, wanted: int) -> int:
    """A loop that stops early is not vectorised, and a minimum is."""
    count = np.int32(len(values))
    first = count
    for j in range(len(values)):
        first = min(first, np.int32(j) if values[j] == wanted else count)
    return int(first)


@kernel(fastmath={"contract"})
def _nearest(queries: np.ndarray, columns: np.ndarray) -> np.ndarray:
    found = np.empty(len(queries), np.int64)
    squares = np.empty(columns.shape[1], np.float32)
    # Non-negative floats sort as their bits do, and only the integer minimum is vectorised.
    bits = squares.view(np.int32)
    for i in range(len(queries)):
        _squared_distances(columns, queries[i], squares)
        least = bits[0]
        for j in range(len(bits)):
            least = min(least, bits[j])
        found[i] = _first(bits, least)
    return found


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices of `count` rows, ordered so that every leading part is evenly spread."""
    columns = np.zeros((6 * ceil(points.shape[1] / 6), len(points)), np.float32)
    columns[: points.shape[1]] = points.T
    return _farthest_points(columns, min(count, len(points)))


@kernel(fastmath={"contract"})
def _farthest_points(columns: np.ndarray, count: int) -> np.ndarray:
    total = columns.shape[1]
    chosen = np.zeros(count, np.int64)
    squares = np.empty(total, np.float32)
    more = np.empty(total, np.float32)
    bits = squares.view(np.int32)
    gaps = np.full(total, np.inf, np.float32).view(np.int32)
    for i in range(1, count):
        _squared_distances(columns, columns[:, chosen[i - 1]], squares)
        for axis in range(6, len(columns), 6):
            _squared_distances(columns[axis:], columns[axis:, chosen[i - 1]], more)
            for j in range(total):
                squares[j] += more[j]
        widest = np.int32(0)
        for j in range(total):
            gaps[j] = min(gaps[j], bits[j])
            widest = max(widest, gaps[j])
        chosen[i] = _first(gaps, widest)
    return chosen


def walked(
    vertices: np.ndarray, edges: csr_array, targets: np.ndarray, origins: np.ndarray | None = None
) -> np.ndarray:
    """The vertex that each of the `origins`, or else each vertex, reaches on its way to its target (n, 3).

    It steps along edges while that brings it closer. Unlike the closest vertex, it is never on the far side of a thin
    part.
    """
    indices = (own.astype(np.int32, copy=False) for own in (edges.indptr, edges.indices))
    reached = np.array(np.arange(len(vertices)) if origins is None else origins, np.int32)
    return _walked(*(np.array(own, np.float32, order="C") for own in (vertices, targets)), reached, *indices)


@kernel()
def _walked(
    vertices: np.ndarray, targets: np.ndarray, reached: np.ndarray, starts: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    for i in range(len(targets)):
        x, y, z = targets[i, 0], targets[i, 1], targets[i, 2]
        j = reached[i]
        least = (vertices[j, 0] - x) ** 2 + (vertices[j, 1] - y) ** 2 + (vertices[j, 2] - z) ** 2
        here = -1
        while here != reached[i]:
            here = reached[i]
            for j in neighbours[starts[here] : starts[here + 1]]:
                square = (vertices[j, 0] - x) ** 2 + (vertices[j, 1] - y) ** 2 + (vertices[j, 2] - z) ** 2
                if square < least:
                    least = square
                    reached[i] = j
    return reached
