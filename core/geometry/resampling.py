"""A volume on another grid."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from homolog.core.geometry.volume import Volume


def resampled(volume: Volume, affine: np.ndarray, shape: tuple[int, ...], order: int = 1) -> np.ndarray:
    """Linearly, or by the nearest neighbour if `order` is 0. Beyond the volume there is 0."""
    matrix = np.linalg.solve(volume.affine, affine)[:3]
    return ndimage.affine_transform(volume.voxels, matrix, 0, shape, np.float32, order, mode="grid-constant")


def corners_of(volume: Volume) -> np.ndarray:
    """Of its grid (8, 3), in the world."""
    return volume.to_world(np.array(list(product(*[(-0.5, count - 0.5) for count in volume.voxels.shape]))))


def box_round(volume: Volume, points: np.ndarray, margin: float = 0) -> tuple[tuple[slice, ...], np.ndarray]:
    """The part of its grid that holds some points of the world and a margin in mm, and the index of its corner."""
    indices = volume.to_indices(points)
    reach = margin / np.linalg.norm(volume.affine[:3, :3], axis=0)
    bounds = np.floor(indices.min(0) - reach), np.ceil(indices.max(0) + reach) + 1
    low, high = (np.clip(bound, 0, volume.voxels.shape).astype(int) for bound in bounds)
    return tuple(map(slice, low, high)), low


def grid_round(volumes: Sequence[Volume], margin: int = 0) -> Volume:
    """The first one's grid, empty, and grown to hold them all with a margin of voxels."""
    indices = volumes[0].to_indices(np.vstack([corners_of(volume) for volume in volumes]))
    # Corners lie at half indices, where rounding would decide by chance.
    low, high = np.floor(indices.min(0)) - margin, np.ceil(indices.max(0)) + margin
    return volumes[0].placed(np.zeros((high - low + 1).astype(int), np.float32), low)


def coarsened(volume: Volume, millimetres: float) -> Volume:
    """The means of blocks of voxels, which are as near that size as whole voxels allow."""
    factors = np.maximum(np.rint(millimetres / np.linalg.norm(volume.affine[:3, :3], axis=0)), 1).astype(int)
    voxels = volume.voxels
    for axis, factor in enumerate(factors):
        if factor > 1:
            along = np.moveaxis(voxels, axis, 0)
            count = len(along) // factor * factor
            total = along[0:count:factor].astype(np.float32)
            for offset in range(1, factor):
                total += along[offset:count:factor]
            voxels = np.moveaxis(total / np.float32(factor), 0, axis)
    blocks = np.diag([*factors, 1.0])
    blocks[:3, 3] = (factors - 1) / 2
    return Volume(voxels, volume.affine @ blocks)
