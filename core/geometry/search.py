"""Compiled searches among points."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from homolog.core.compiled import kernel


def nearest(queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each row of `queries` (n, 6) the index of the closest row of `targets` (m, 6).

    Brute force, which beats a tree that is built anew for a few thousand points in six dimensions.
    """
    return _nearest(np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(targets.T, np.float32))


@kernel()
def _nearest(queries: np.ndarray, columns: np.ndarray) -> np.ndarray:
    count = columns.shape[1]
    found = np.empty(len(queries), np.int64)
    squares = np.empty(count, np.float32)
    # Non-negative floats sort as their bits do, and only the integer minimum is vectorised.
    bits = squares.view(np.int32)
    x, y, z, u, v, w = columns[0], columns[1], columns[2], columns[3], columns[4], columns[5]
    for i in range(len(queries)):
        q0, q1, q2 = queries[i, 0], queries[i, 1], queries[i, 2]
        q3, q4, q5 = queries[i, 3], queries[i, 4], queries[i, 5]
        for j in range(count):
            a, b, c, d, e, f = x[j] - q0, y[j] - q1, z[j] - q2, u[j] - q3, v[j] - q4, w[j] - q5
            squares[j] = a * a + b * b + c * c + d * d + e * e + f * f
        least = bits[0]
        for j in range(count):
            least = min(least, bits[j])
        first = 0
        while bits[first] != least:
            first += 1
        found[i] = first
    return found


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices of `count` rows, ordered so that every leading part is evenly spread."""
    return _farthest_points(np.ascontiguousarray(points.T, np.float32), min(count, len(points)))


@kernel()
def _farthest_points(columns: np.ndarray, count: int) -> np.ndarray:
    total = columns.shape[1]
    chosen = np.zeros(count, np.int64)
    gaps = np.full(total, np.inf, np.float32)
    bits = gaps.view(np.int32)
    squares = np.empty(total, np.float32)
    for i in range(1, count):
        squares[:] = 0
        for axis in range(len(columns)):
            column, last = columns[axis], columns[axis, chosen[i - 1]]
            for j in range(total):
                squares[j] += (column[j] - last) * (column[j] - last)
        # On the bits, as in `_nearest`.
        square_bits = squares.view(np.int32)
        widest = np.int32(0)
        for j in range(total):
            bits[j] = min(bits[j], square_bits[j])
            widest = max(widest, bits[j])
        first = 0
        while bits[first] != widest:
            first += 1
        chosen[i] = first
    return chosen


def walked(vertices: np.ndarray, edges: csr_array, targets: np.ndarray) -> np.ndarray:
    """The vertex that each one reaches by stepping along edges towards its target (n, 3), while that brings it closer.

    Unlike the closest vertex, it is never on the far side of a thin part.
    """
    indices = (own.astype(np.int32, copy=False) for own in (edges.indptr, edges.indices))
    return _walked(*(np.array(own, np.float32, order="C") for own in (vertices, targets)), *indices)


@kernel()
def _walked(vertices: np.ndarray, targets: np.ndarray, starts: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    reached = np.arange(len(vertices)).astype(np.int32)
    for i in range(len(vertices)):
        x, y, z = targets[i, 0], targets[i, 1], targets[i, 2]
        least = (vertices[i, 0] - x) ** 2 + (vertices[i, 1] - y) ** 2 + (vertices[i, 2] - z) ** 2
        here = -1
        while here != reached[i]:
            here = reached[i]
            for j in neighbours[starts[here] : starts[here + 1]]:
                square = (vertices[j, 0] - x) ** 2 + (vertices[j, 1] - y) ** 2 + (vertices[j, 2] - z) ** 2
                if square < least:
                    least = square
                    reached[i] = j
    return reached
