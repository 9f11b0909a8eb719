"""The closest point of a surface to any place, looked up in a grid."""

from __future__ import annotations

import numpy as np

from homolog.core.base.compiled import kernel
from homolog.core.registration.cloud import Cloud

VOXEL = 0.01
MARGIN = 4


def closest_point_field(cloud: Cloud) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The grids (6, i, j, k) of point numbers, their lowest corner, and the points with their normals (n, 6).

    There is a grid for each way that a normal can face, so that a patch never takes a limb's far side.
    """
    low = cloud.points.min(0) - MARGIN * VOXEL
    places = (cloud.points - low) / VOXEL
    cells = places.astype(int)
    grids = np.empty((6, *cells.max(0) + MARGIN + 1), np.uint32)
    for grid, facing in zip(grids, np.c_[cloud.normals, -cloud.normals].T, strict=True):
        chosen = np.flatnonzero(facing >= min(0.1, facing.max()))
        grid[:] = chosen[0]
        grid[tuple(cells[chosen].T)] = chosen
        for axes in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            _spread(grid.transpose(axes), (places[:, axes] - 0.5).astype(np.float32, order="C"))
    return grids, low, cloud.keys(1.0)


@kernel(fastmath=True)
def _spread(grid: np.ndarray, places: np.ndarray) -> None:
    """Danielsson's sweeps along the first axis and back: a voxel takes its neighbour's point if that is closer."""
    count = len(grid)
    for sweep in range(1, 2 * count - 1):
        i = sweep if sweep < count else 2 * count - 2 - sweep
        before = i - 1 if sweep < count else i + 1
        for j in range(grid.shape[1]):
            for k in range(grid.shape[2]):
                closest = grid[i, j, k]
                other = grid[before, j, k]
                if closest != other:
                    gain = np.float32(0)
                    for axis, here in enumerate((np.float32(i), np.float32(j), np.float32(k))):
                        gain += (places[closest, axis] - here) ** 2 - (places[other, axis] - here) ** 2
                    grid[i, j, k] = other if gain > 0 else closest
