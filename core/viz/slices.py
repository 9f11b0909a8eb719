"""Slices of a scan along the anatomical planes, with a surface's outline on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from homolog.core.anatomy.scans import Scan
from homolog.core.geometry.surface import Surface

# The world axes across the screen, up it and through it. The patient's right is on the right.
PLANES = {"Axial": (0, 1, 2), "Coronal": (0, 2, 1), "Sagittal": (1, 2, 0)}
PIXELS = 200
MARGIN = 12.0


@dataclass(frozen=True, eq=False)
class Slice:
    """`image` (x, y) fills `box`: left, bottom, width and height in mm. The `outline` (n, 2, 2) lies at `vertices`."""

    image: np.ndarray
    box: tuple[float, float, float, float]
    outline: np.ndarray
    vertices: np.ndarray

    def greys(self, dark: float, bright: float) -> np.ndarray:
        """Rows of bytes, from the bottom."""
        return (255 * np.clip((self.image.T - dark) / max(bright - dark, 1e-9), 0, 1)).astype(np.uint8)

    def vertex_near(self, place: np.ndarray) -> int:
        return int(self.vertices[np.linalg.norm(self.outline[:, 0] - place, axis=1).argmin()])


def slice_through(scan: Scan, surface: Surface, plane: str, point: np.ndarray) -> Slice:
    across, up, through = PLANES[plane]
    side = float(np.ptp(surface.vertices, axis=0).max()) + 2 * MARGIN
    corner = (surface.vertices.min(0) + surface.vertices.max(0) - side) / 2
    steps = (np.arange(PIXELS) + 0.5) * side / PIXELS
    world = np.ones((4, PIXELS, PIXELS))
    world[across] = corner[across] + steps[:, None]
    world[up] = corner[up] + steps
    world[through] = point[through]
    indices = np.tensordot(np.linalg.inv(scan.affine)[:3], world, 1)
    image = map_coordinates(scan.voxels, indices, order=1, cval=float(scan.voxels.min()))

    heights = surface.vertices[:, through] - point[through]
    starts = surface.faces
    ends = np.roll(surface.faces, -1, axis=1)
    crossing = (heights[starts] > 0) != (heights[ends] > 0)
    starts = starts[crossing]
    ends = ends[crossing]
    share = (heights[starts] / (heights[starts] - heights[ends]))[:, None]
    cuts = (1 - share) * surface.vertices[starts] + share * surface.vertices[ends]
    nearest = np.where(share[:, 0] < 0.5, starts, ends)[::2]
    return Slice(image, (corner[across], corner[up], side, side), cuts[:, [across, up]].reshape(-1, 2, 2), nearest)


def usual_window(scan: Scan) -> tuple[float, float, float, float]:
    """The lowest and highest grey values, and between them the range that shows tissue well."""
    low = float(scan.voxels.min())
    values = scan.voxels[::2, ::2, ::2]
    # What was dropped around the structure has the lowest value, and must not set the contrast.
    tissue = values[values > low]
    varied = len(tissue) and np.median(tissue) < tissue.max()
    dark, bright, high = np.quantile(tissue if varied else values, [0.01, 0.995, 1]).tolist()
    return low, dark, max(bright, dark + 1e-6), max(high, dark + 1e-6)
