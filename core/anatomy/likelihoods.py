"""Volumes and surfaces from a reading's maps, which are finer than the voxels of a label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homolog.core.anatomy.reading import CERTAIN
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.repair import repair_mask
from homolog.core.geometry.resampling import grid_round, resampled
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume

# Values are kept this far from one half, so that no triangle shrinks to a point.
OFF_HALF = 0.03


def expected_millilitres(found: Volume) -> float:
    return int(found.voxels.sum(dtype=np.int64)) / CERTAIN * found.voxel_volume / 1000


def joined_maps(maps: Sequence[Volume]) -> Volume:
    """The probability, from 0 to 1, of being in any of them."""
    grid = grid_round(maps)
    total = sum(resampled(found, grid.affine, grid.voxels.shape, order=0) for found in maps)
    return replace(grid, voxels=np.minimum(total / np.float32(CERTAIN), 1))


def with_edits(likelihood: Volume, before: Volume, after: Volume) -> Volume:
    """Certain where a mask has gained voxels, and 0 where it has lost them."""
    if np.array_equal(before.voxels, after.voxels) and np.array_equal(before.affine, after.affine):
        return likelihood
    grid = grid_round([likelihood, after])
    values = resampled(likelihood, grid.affine, grid.voxels.shape, order=0)
    was, now = (resampled(mask, grid.affine, values.shape) for mask in (before, after))
    # Where a voxel changed, the user's mask holds. One voxel further on, the map does again.
    changed = np.minimum(4 * np.abs(now - was), 1)
    return replace(grid, voxels=values + changed * (now - values))


def likelihood_surface(likelihood: Volume, millilitres: float) -> tuple[Surface, tuple[str, ...]]:
    """The surface at one half, moved to enclose the `millilitres`, and notes of what was mended."""
    values = likelihood.voxels
    likely = values > min(0.5, values.max() / 2)
    mask, repairs = repair_mask(likely)
    values = np.where(mask == likely, values, mask)
    values = np.where(mask, np.maximum(values, 0.5 + OFF_HALF), np.minimum(values, 0.5 - OFF_HALF))
    return mask_surface(values, likelihood.affine, 1000 * millilitres / likelihood.voxel_volume), repairs
