"""A scan around a structure, and whether the structure was outlined on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface, dots, unit

SAMPLES = 1500


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Result):
    """Grey values (i, j, k) around a structure, on a grid of their own."""

    voxels: np.ndarray
    affine: np.ndarray

    def at(self, points: np.ndarray) -> np.ndarray:
        to_indices = np.linalg.inv(self.affine)
        indices = points @ to_indices[:3, :3].T + to_indices[:3, 3]
        return map_coordinates(self.voxels, np.moveaxis(indices, -1, 0), np.float64, order=1, mode="nearest")


def edge_fit(surface: Surface, scan: Scan) -> float:
    """How well the scan's edges follow a surface: a third for an unrelated image, and about 1.4 for its own.

    It is the share of the gradient's energy that lies along the normal, times the strength of the edge on the surface
    over that beside it. Another person's structure gives edges nearby, but not on the outline all the way round.
    """
    sites = surface.random_points(SAMPLES, np.random.default_rng(0))
    points = surface.positions(sites)
    normals = unit(surface.interpolate(surface.smooth(surface.vertex_normals, 1), sites))
    step = max(float(np.linalg.norm(scan.affine[:3, :3], axis=0).min()), 1.0)
    gradients = np.transpose([scan.at(points + axis) - scan.at(points - axis) for axis in 0.7 * step * np.eye(3)])
    along_normal = (dots(gradients, normals) ** 2).sum() / max((gradients**2).sum(), 1e-30)
    depths = step * np.array([-2, -1, -0.5, 0.5, 1, 2])
    profiles = scan.at(points + depths[:, None, None] * normals)
    inside, on_surface, outside = np.abs(profiles[1::2] - profiles[::2]).mean(1)
    return float(along_normal * on_surface / max((inside + outside) / 2, 1e-30))
