"""The voxels that a brush covers as it is drawn along a slice, at any angle to the grid."""

from __future__ import annotations

import numpy as np

from homolog.core.geometry.repainting import grid_of, voxels_under
from homolog.core.geometry.volume import Volume

# The share of a voxel at which the pointer's own path is followed.
PATH_STEP = 0.1


def brushed_voxels(volume: Volume, ends: np.ndarray, diameter: float, normal: np.ndarray | None) -> np.ndarray:
    """Those (n, 3) under a disc with this `normal`, or else in a ball, that moves between two `ends` (2, 3) in mm.

    A disc covers only voxels that its plane cuts, which are those that the slice shows. However small the brush, it
    covers the voxels under its middle.
    """
    spacings = np.linalg.norm(volume.affine[:3, :3], axis=0)
    # A voxel of a thick slice is judged in parts, as the brush may cover one end of it and be far from its centre.
    parts = np.rint(spacings / max(spacings.min(), 1.0)).clip(1)
    points = _centres_around(volume, ends, diameter / 2, parts)
    if normal is not None:
        points = _moved_into_plane(points, volume.affine[:3, :3] / parts, ends[0], normal)
    covered = points[_distances_to_segment(points, ends) <= diameter / 2]
    steps = int(np.linalg.norm(ends[1] - ends[0]) / (PATH_STEP * spacings.min())) + 2
    path = np.linspace(ends[0], ends[1], steps)
    voxels = voxels_under(volume, np.vstack([covered, path]))[0]
    first = np.unique(np.ravel_multi_index(tuple(voxels.T), grid_of(volume)), return_index=True)[1]
    return voxels[first]


def _centres_around(volume: Volume, ends: np.ndarray, radius: float, parts: np.ndarray) -> np.ndarray:
    """Of the parts of the voxels in a box round the stroke, in the world."""
    reach = radius * np.linalg.norm(np.linalg.inv(volume.affine[:3, :3]), axis=1) + 1
    indices = volume.to_indices(ends)
    low = np.floor(indices.min(0) - reach).clip(0, grid_of(volume))
    high = np.ceil(indices.max(0) + reach).clip(0, grid_of(volume))
    counts = ((high - low) * parts).astype(int)
    return volume.to_world(low - 0.5 + (np.indices(counts).reshape(3, -1).T + 0.5) / parts)


def _moved_into_plane(centres: np.ndarray, edges: np.ndarray, origin: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """For each cell with these `edges` (columns) that the plane cuts, a point of the plane within it.

    It lies on the way from the cell's centre to its corner furthest through the plane, so no sliver is missed.
    """
    to_corner = edges @ np.sign((normal @ edges).round(6)) / 2
    shares = (origin - centres) @ normal / (to_corner @ normal)
    cut = np.abs(shares) <= 1 + 1e-6
    return centres[cut] + shares[cut, None] * to_corner


def _distances_to_segment(points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    along = ends[1] - ends[0]
    shares = ((points - ends[0]) @ along / max(along @ along, 1e-12)).clip(0, 1)
    return np.linalg.norm(points - ends[0] - shares[:, None] * along, axis=1)
