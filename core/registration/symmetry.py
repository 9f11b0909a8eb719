"""Turns that a surface cannot show: a sphere has three, and a surface of revolution one."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.core.geometry.surface import dots, lengths
from homolog.core.geometry.transform import Similarity
from homolog.core.registration.cloud import Cloud

# No regular solid is itself again after both of these turns.
TRIAL_DEGREES = (50, 135)
TRIAL_POINTS = 200
# A turn goes unseen if it moves the surface by less than this many times the match's RMS residual, or than voxels do.
UNSEEN_RESIDUALS = 1.5
FINEST_DETAIL = 0.008


def rotation_distances(cloud: Cloud) -> tuple[np.ndarray, np.ndarray]:
    """For a centred cloud, three axes (3, 3), and the RMS distance by which a large turn about each moves its surface.

    The axes are those about which a small turn moves it least and most (Gelfand and Guibas's slippage).
    """
    moments = np.cross(cloud.points, cloud.normals)
    axes = np.linalg.eigh(moments.T @ moments)[1].T
    distances = []
    for axis in axes:
        residuals = []
        for degrees in TRIAL_DEGREES:
            rotation = Similarity(Rotation.from_rotvec(degrees * axis, degrees=True).as_matrix())
            rotated = cloud[:TRIAL_POINTS].moved(rotation)
            closest = cloud[cloud.nearest_to(rotated, 0.0)]
            residuals.append(dots(rotated.points - closest.points, closest.normals))
        distances.append(np.sqrt(np.mean(np.square(residuals))))
    return axes, np.array(distances)


def free_axes(cloud: Cloud, misfit: float) -> np.ndarray:
    """The axes (k, 3) about which a turn changes the surface no more than the match leaves unexplained anyway."""
    axes, distances = rotation_distances(cloud)
    return axes[distances < max(UNSEEN_RESIDUALS * np.sqrt(misfit), FINEST_DETAIL)]


def reach_of_rotations(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """How far any turn about these axes can take each point. Two free axes allow every turn."""
    if len(axes) == 0:
        return np.zeros(len(points))
    return 2 * lengths(np.cross(points, axes[0]) if len(axes) == 1 else points)
