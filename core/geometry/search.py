"""Compiled searches among points."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from homolog.core.base.compiled import inner, kernel


def nearest(queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each row of `queries` (n, 6) the index of the closest row of `targets` (m, 6).

    Brute force, which beats a tree that is built anew for a few thousand points in six dimensions.
    """
    closest = np.empty(len(queries), np.int64)
    squares = np.empty(len(targets), np.float32)
    columns = np.ascontiguousarray(targets.T, np.float32)
    _nearest(np.ascontiguousarray(queries, np.float32), columns, squares, squares.view(np.int32), closest)
    return closest


@inner(fastmath={"contract"})
def _squared_distances(columns: np.ndarray, point: np.ndarray, squares: np.ndarray) -> None:
    q0, q1, q2, q3, q4, q5 = point[0], point[1], point[2], point[3], point[4], point[5]
    for j in range(len(squares)):
        a, b, c = columns[0, j] - q0, columns[1, j] - q1, columns[2, j] - q2
        d, e, f = columns[3, j] - q3, columns[4, j] - q4, columns[5, j] - q5
        squares[j] = a * a + b * b + c * c + d * d + e * e + f * f


@inner()
def _first(values: np.ndarray, wanted: np.int32) -> int:
    """A loop that stops early is not vectorised, and a minimum is."""
    count = np.int32(len(values))
    first = count
    for j in range(len(values)):
        first = min(first, np.int32(j) if values[j] == wanted else count)
    return int(first)


@kernel(fastmath={"contract"})
def _nearest(
    queries: np.ndarray, columns: np.ndarray, squares: np.ndarray, bits: np.ndarray, closest: np.ndarray
) -> None:
    """Non-negative `squares` sort as their `bits` do, and only the integer minimum is vectorised."""
    for i in range(len(queries)):
        _squared_distances(columns, queries[i], squares)
        least = bits[0]
        for j in range(len(bits)):
            least = min(least, bits[j])
        closest[i] = _first(bits, least)


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices of `count` rows, ordered so that every leading part is evenly spread."""
    padded = np.pad(points.astype(np.float32), ((0, 0), (0, -points.shape[1] % 6)))
    blocks = np.ascontiguousarray(padded.reshape(len(points), -1, 6).transpose(1, 2, 0))
    chosen = np.zeros(min(count, len(points)), np.int64)
    squares = np.empty((len(blocks), len(points)), np.float32)
    gaps = np.full(len(points), np.inf, np.float32)
    rows = np.ascontiguousarray(blocks.mT)
    _farthest_points(rows, blocks, squares, squares[0].view(np.int32), gaps.view(np.int32), chosen)
    return chosen


@kernel(fastmath={"contract"})
def _farthest_points(
    rows: np.ndarray, blocks: np.ndarray, squares: np.ndarray, bits: np.ndarray, gaps: np.ndarray, chosen: np.ndarray
) -> None:
    """The points come in `blocks` (n, 6, points) of six coordinates, and again as `rows` (n, points, 6)."""
    for i in range(1, len(chosen)):
        for block in range(len(blocks)):
            _squared_distances(blocks[block], rows[block, chosen[i - 1]], squares[block])
            for j in range(len(gaps) if block else 0):
                squares[0, j] += squares[block, j]
        widest = np.int32(0)
        for j in range(len(gaps)):
            gaps[j] = min(gaps[j], bits[j])
            widest = max(widest, gaps[j])
        chosen[i] = _first(gaps, widest)


def walked(
    vertices: np.ndarray, edges: csr_array, targets: np.ndarray, origins: np.ndarray | None = None
) -> np.ndarray:
    """The vertex that each of the `origins`, or else each vertex, reaches on its way to its target (n, 3).

    It steps along edges while that brings it closer. Unlike the closest vertex, it is never on the far side of a thin
    part.
    """
    indices = (array.astype(np.int32, copy=False) for array in (edges.indptr, edges.indices))
    reached = np.array(np.arange(len(vertices)) if origins is None else origins, np.int32)
    _walked(*(np.array(points, np.float32, order="C") for points in (vertices, targets)), reached, *indices)
    return reached


@kernel()
def _walked(
    vertices: np.ndarray, targets: np.ndarray, reached: np.ndarray, starts: np.ndarray, neighbours: np.ndarray
) -> None:
    for i in range(len(targets)):
        least = np.inf
        here = -1
        while here != reached[i]:
            here = reached[i]
            # The step before the first edge stands for the vertex itself.
            for edge in range(starts[here] - 1, starts[here + 1]):
                j = here if edge < starts[here] else neighbours[edge]
                square = 0.0
                for axis in range(3):
                    square += (vertices[j, axis] - targets[i, axis]) * (vertices[j, axis] - targets[i, axis])
                if square < least:
                    least = square
                    reached[i] = j
