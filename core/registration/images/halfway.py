"""The space half way between two scans. Each is moved by half of what lies between them, so neither is favoured."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import from_matvec
from scipy.linalg import expm

from homolog.core.geometry.volume import Volume
from homolog.core.registration.images.contrast import Comparison
from homolog.core.registration.images.sampling import spline_samples

MOST_STEPS = 12
# In voxels: a fit has settled when a step moves no point further.
SETTLED = 0.03
_UNITS = np.eye(3)
SHIFTS = [from_matvec(np.zeros((3, 3)), axis) - np.diag([0, 0, 0, 1]) for axis in _UNITS]
TURNS = [np.pad(np.cross(axis, _UNITS).T, (0, 1)) for axis in _UNITS]
STRETCHES = [np.diag([*axis, 0]) for axis in _UNITS]
RIGID = np.array([*SHIFTS, *TURNS])
# A scanner's gradients drift each by itself.
STRETCHED = np.array([*SHIFTS, *TURNS, *STRETCHES])


@dataclass(frozen=True, eq=False)
class Halfway:
    """The `poses` lead from the middle space to each scan's world."""

    poses: tuple[np.ndarray, np.ndarray]

    def compare(self, scans: list[Volume], grid: Volume, points: list[np.ndarray]) -> Comparison:
        """Each scan at its own `points` (3, i, j, k), which are indices of the `grid`."""
        first, second = (
            spline_samples(scan.voxels, np.linalg.solve(scan.affine, pose @ grid.affine), own_points)
            for scan, pose, own_points in zip(scans, self.poses, points, strict=True)
        )
        return Comparison.of(first, second, grid.voxel_volume ** (1 / 3))

    def fitted(self, scans: list[Volume], grid: Volume, motions: np.ndarray = RIGID) -> Halfway:
        """By Gauss and Newton's method, over the voxels of the `grid` that are true."""
        indices = np.indices(grid.voxels.shape, np.float32)
        in_voxels = (np.linalg.inv(grid.affine) @ motions @ grid.affine)[:, :3].astype(np.float32)
        halfway = self
        for _ in range(MOST_STEPS):
            compared = halfway.compare(scans, grid, [indices, indices])
            used = (compared.weights > 0) & grid.voxels
            points = np.vstack([indices[:, used], np.ones(int(used.sum()), np.float32)])
            design = np.array([((motion @ points) * compared.slopes[:, used]).sum(0) for motion in in_voxels], float)
            weighted = design * compared.weights[used]
            step = -np.linalg.lstsq(weighted @ design.T, weighted @ compared.differences[used])[0]
            half = expm(np.tensordot(step, motions, 1) / 2)
            halfway = replace(halfway, poses=(halfway.poses[0] @ np.linalg.inv(half), halfway.poses[1] @ half))
            if np.abs(np.tensordot(step, in_voxels, 1) @ points[:, ::50]).max(initial=0) < SETTLED:
                break
        return halfway
