"""The joint draw of the weights of maps that are tied in a tree.

It is compiled as a whole, so that chains run side by side. At a hundred rows, these loops are as fast as LAPACK's.
"""

from __future__ import annotations

import numpy as np

from homolog.core.base.compiled import REORDERED, inner, kernel


@kernel(fastmath=REORDERED)
def draw_tied_weights(
    precisions: np.ndarray,
    pulls: np.ndarray,
    parents: np.ndarray,
    ties: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
) -> None:
    """Gaussian messages go up the tree, and draws come down. A node's weights are its parent's to a precision `ties`.

    The data's `precisions` (nodes, rank, rank) and `pulls` (nodes, columns, rank) are used up. The first in `order` is
    the root, which is tied to zero. `weights` are shaped as the pulls and start as standard normal noise.
    """
    columns, rank = means.shape
    for step in range(len(order) - 1, -1, -1):
        node = order[step]
        root = precisions[node]
        for i in range(rank):
            root[i, i] += ties[node]
        _to_covariance_root(root)
        if step > 0:
            parent = parents[node]
            # Only the lower triangle of a precision is ever read.
            for i in range(rank):
                precisions[parent, i, i] += ties[node]
                for j in range(i + 1):
                    precisions[parent, i, j] -= ties[node] * ties[node] * _dot(root[i], root[j], i, rank)
            for d in range(columns):
                for i in range(rank):
                    means[d, i] = 0.0
            _draw(root, pulls[node], means)
            for d in range(columns):
                for i in range(rank):
                    pulls[parent, d, i] += ties[node] * means[d, i]
    for step in range(len(order)):
        node = order[step]
        for d in range(columns if step > 0 else 0):
            for i in range(rank):
                pulls[node, d, i] += ties[node] * weights[parents[node], d, i]
        _draw(precisions[node], pulls[node], weights[node])


@inner(fastmath=REORDERED)
def _dot(first: np.ndarray, second: np.ndarray, start: int, end: int) -> float:
    total = 0.0
    for k in range(np.uint64(start), np.uint64(end)):
        total += first[k] * second[k]
    return total


@inner(fastmath=REORDERED)
def _to_covariance_root(matrix: np.ndarray) -> None:
    """Cholesky's factor of a precision goes below the diagonal, and its transposed inverse on and above it."""
    for i in range(len(matrix)):
        for j in range(i):
            matrix[i, j] = (matrix[i, j] - _dot(matrix[i], matrix[j], 0, j)) * matrix[j, j]
        matrix[i, i] = 1 / np.sqrt(matrix[i, i] - _dot(matrix[i], matrix[i], 0, i))
        for j in range(i):
            matrix[j, i] = -_dot(matrix[i], matrix[j], j, i) * matrix[i, i]


@inner(fastmath=REORDERED)
def _draw(root: np.ndarray, pulls: np.ndarray, noise: np.ndarray) -> None:
    """Each row of `noise` becomes root @ (root.T @ pull + noise): a draw or, from zeros, the mean."""
    rank = len(root)
    for d in range(len(pulls)):
        row = noise[d]
        for i in range(rank):
            pull = pulls[d, i]
            for k in range(np.uint64(i), np.uint64(rank)):
                row[k] += pull * root[i, k]
        for i in range(rank):
            row[i] = _dot(root[i], row, i, rank)
