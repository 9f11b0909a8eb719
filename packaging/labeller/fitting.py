"""One label map laid on another, so that a real scan's texture or a head's surroundings can be carried over."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from homolog.core.geometry.volume import Volume

# In mm: the spacing of the displacements, and how widely they are smoothed in each round.
SPACING = 3.0
WIDTHS = (14, 12, 10, 8, 7, 6, 5, 4, 4, 3, 3, 2.5, 2.5)
MOST_POINTS = 2500


def border_points(labels: Volume, numbers: Sequence[int]) -> dict[int, np.ndarray]:
    rng = np.random.default_rng(0)
    voxels = labels.voxels
    indices = np.argwhere(ndimage.maximum_filter(voxels, 2) != ndimage.minimum_filter(voxels, 2))
    indices = indices[rng.permutation(len(indices))]
    found = voxels[tuple(indices.T)]
    return {number: labels.to_world(indices[found == number][:MOST_POINTS]) for number in numbers}


def fitted_places(target: Volume, source: Volume, numbers: Sequence[int]) -> np.ndarray:
    """For each voxel of the `target` its indices (3, i, j, k) in the `source`, which lies roughly on it.

    The border of each of the `numbers` is drawn to its namesake's closest points, and those to it.
    """
    starts, ends = border_points(target, numbers), border_points(source, numbers)
    shared = [number for number in numbers if min(len(starts[number]), len(ends[number])) > 10]
    trees = {number: KDTree(ends[number]) for number in shared}
    voxels_per_node = SPACING / target.voxel_volume ** (1 / 3)
    nodes = {number: target.to_indices(starts[number]) / voxels_per_node for number in shared}
    shape = tuple(np.ceil(np.array(target.voxels.shape) / voxels_per_node).astype(int) + 1)
    field = np.zeros((3, *shape))
    for width in WIDTHS:
        where, pulls = [], []
        for number in shared:
            moved = starts[number] + np.transpose(
                [ndimage.map_coordinates(axis, nodes[number].T, order=1) for axis in field]
            )
            backward = KDTree(moved).query(ends[number])[1]
            where += [nodes[number], nodes[number][backward]]
            pulls += [ends[number][trees[number].query(moved)[1]] - moved, ends[number] - moved[backward]]
        field += _spread(np.vstack(where), np.vstack(pulls), shape, width / SPACING)
    grid = target.voxels.shape
    shifts = [ndimage.affine_transform(axis, np.full(3, 1 / voxels_per_node), 0, grid, np.float32, 1) for axis in field]
    points = target.to_world(np.moveaxis(np.indices(grid), 0, -1)) + np.stack(shifts, -1)
    return np.moveaxis(source.to_indices(points), -1, 0).astype(np.float32)


def _spread(nodes: np.ndarray, pulls: np.ndarray, shape: tuple[int, ...], width: float) -> np.ndarray:
    """The local mean of the pulls, which fades where there are none."""
    flat = np.ravel_multi_index(np.rint(nodes).astype(int).T, shape, mode="clip")
    sums = [np.bincount(flat, weights, np.prod(shape)).reshape(shape) for weights in (None, *pulls.T)]
    density, *totals = (ndimage.gaussian_filter(total.astype(float), width) for total in sums)
    return np.array(totals) / (density + 0.02 * density.mean())
