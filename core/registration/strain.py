"""Stretch within the surface, which the warp's Gaussian process cannot tell from harmless bending."""

from __future__ import annotations

import numpy as np

from homolog.core.geometry.surface import dots
from homolog.core.registration.basis import SINGLE, Deformable, by_axis


def strains(cloud: Deformable, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two shears and the uneven growth at each point (3, n), and their slopes in the weights (3 * n, 3 * rank)."""
    first, second = cloud.tangents + cloud.slopes @ weights.astype(SINGLE)
    first_slope, second_slope = cloud.slopes
    along = dots(first, first)
    across = dots(second, second)
    size = (along + across) / 2
    growth = np.log(size)
    values = np.array([(along - across) / (2 * size), dots(first, second) / size, growth - growth.mean()])
    first = first / size[:, None]
    second = second / size[:, None]
    along_rows = by_axis(first, first_slope)
    across_rows = by_axis(second, second_slope)
    skew_rows = by_axis(first, second_slope) + by_axis(second, first_slope)
    growth_rows = along_rows + across_rows
    return values, np.vstack([along_rows - across_rows, skew_rows, growth_rows - growth_rows.mean(0)])
