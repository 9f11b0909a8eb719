"""Indices of agreement between two partitions (Hubert and Arabie). None sees which cluster is paired with which."""

from __future__ import annotations

import numpy as np


def partition_indices(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    """Mirkin's index is the share of pairs on which the two disagree, and Hubert's is agreement less disagreement."""
    rows, columns = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))

    def pairs_within(groups: np.ndarray) -> float:
        sizes = np.unique(groups, return_counts=True)[1].astype(float)
        return float((sizes * (sizes - 1)).sum() / 2)

    in_both = pairs_within(rows * (columns.max() + 1) + columns)
    in_first = pairs_within(rows)
    in_second = pairs_within(columns)
    total = len(rows) * (len(rows) - 1) / 2
    mirkin = (in_first + in_second - 2 * in_both) / total
    chance = in_first * in_second / total
    most = (in_first + in_second) / 2
    adjusted = (in_both - chance) / (most - chance) if most > chance else 1.0
    return {"Rand": 1 - mirkin, "adjusted Rand": adjusted, "Hubert": 1 - 2 * mirkin, "Mirkin": mirkin}
