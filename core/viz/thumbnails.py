"""Small pictures of surfaces, which need no OpenGL."""

from __future__ import annotations

import numpy as np

from homolog.core.geometry.surface import Surface
from homolog.core.viz.borders import shading_normals
from homolog.core.viz.cameras import FIRST_CAMERA

THUMBNAIL = 96


def thumbnail(
    surface: Surface, colours: np.ndarray, reach: float, side: int = THUMBNAIL, points: int = 2
) -> np.ndarray:
    """(side, side, 4) of 255, out to `reach` mm from the origin. So many `points` a pixel are drawn far to near."""
    axes = FIRST_CAMERA.axes
    sites = surface.random_points(points * side**2, np.random.default_rng(0))
    lit = colours * (0.35 + 0.6 * np.abs(shading_normals(surface) @ axes[2]))[:, None]
    x, y, depth = (surface.positions(sites) @ axes.T).T
    order = np.argsort(depth)
    rows, columns = (np.clip(side / 2 * (1 + axis[order] / reach), 0, side - 1).astype(int) for axis in (-y, x))
    image = np.zeros((side, side, 4), np.uint8)
    image[rows, columns] = np.c_[surface.interpolate(lit, sites), np.full(len(sites), 255)][order]
    return image


def reach_of(surface: Surface) -> float:
    return float(np.abs(surface.vertices @ FIRST_CAMERA.axes[:2].T).max())
