"""Slices of a scan along the anatomical planes, with surfaces' outlines on them."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import map_coordinates

from homolog.core.anatomy.scans import Scan
from homolog.core.geometry.surface import Surface
from homolog.core.viz.cameras import AXIS_LETTERS
from homolog.core.viz.memo import per_object

MOST_PIXELS = 512
# In mm round the structure, at the first zoom.
MARGIN = 15.0


@dataclass(frozen=True)
class Plane:
    """The world axes across the screen, up it and through it."""

    name: str
    across: int
    up: int
    through: int

    @property
    def axes(self) -> list[int]:
        return [self.across, self.up]

    def rightward(self, radiological: bool) -> int:
        """The sign of `across` on the screen. A profile faces left, and a radiologist has the patient's right there."""
        return -1 if radiological or self.name == "Sagittal" else 1

    def letters(self, radiological: bool) -> str:
        """At the right, the left, the top and the bottom of the screen."""
        return AXIS_LETTERS[self.across][:: self.rightward(radiological)] + AXIS_LETTERS[self.up]


PLANES = (Plane("Axial", 0, 1, 2), Plane("Coronal", 0, 2, 1), Plane("Sagittal", 1, 2, 0))


@dataclass(frozen=True, eq=False)
class Slice:
    """`image` (across, up) fills the box from `low` to `high` in mm."""

    image: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def greys(self, dark: float, bright: float) -> np.ndarray:
        """Rows of bytes, from the bottom."""
        return (255 * np.clip((self.image.T - dark) / max(bright - dark, 1e-9), 0, 1)).astype(np.uint8)


def bounds(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """The box of the voxels' centres, in the world."""
    corners = np.array(list(product(*((0, size - 1) for size in scan.voxels.shape))))
    world = corners @ scan.affine[:3, :3].T + scan.affine[:3, 3]
    return world.min(0), world.max(0)


def spacings(scan: Scan) -> np.ndarray:
    """Along each world axis, the spacing of the grid's axis that lies closest to it."""
    sizes = np.linalg.norm(scan.affine[:3, :3], axis=0)
    return sizes[np.abs(scan.affine[:3, :3] / sizes).argmax(1)]


def slice_through(scan: Scan, plane: Plane, depth: float) -> Slice:
    """Where the grid lies along the axes, the pixels are its own voxels. What is beyond it is black."""
    low, high = (bound[plane.axes] for bound in bounds(scan))
    counts = np.clip(np.rint((high - low) / spacings(scan)[plane.axes]).astype(int) + 1, 2, MOST_PIXELS)
    world = np.ones((4, *counts))
    world[plane.axes] = np.meshgrid(*map(np.linspace, low, high, counts), indexing="ij")
    world[plane.through] = depth
    # Rounded, so that the outermost voxels are not lost to an error in the last digit.
    indices = np.tensordot(np.linalg.inv(scan.affine)[:3], world, 1).round(6)
    image = map_coordinates(scan.voxels, indices, np.float32, order=1, cval=-np.inf)
    half = (high - low) / (counts - 1) / 2
    return Slice(image, low - half, high + half)


def outline_at(surface: Surface, plane: Plane, depth: float) -> tuple[np.ndarray, np.ndarray]:
    """The segments (n, 2, 2) in which the plane cuts a surface, and the vertex closest to each."""
    heights = surface.vertices[:, plane.through] - depth
    starts = surface.faces
    ends = np.roll(surface.faces, -1, axis=1)
    above = heights > 0
    crossing = above[starts] != above[ends]
    starts = starts[crossing]
    ends = ends[crossing]
    share = (heights[starts] / (heights[starts] - heights[ends]))[:, None]
    cuts = (1 - share) * surface.vertices[starts] + share * surface.vertices[ends]
    return cuts[:, plane.axes].reshape(-1, 2, 2), np.where(share[:, 0] < 0.5, starts, ends)[::2]


@per_object
def field_of_view(surface: Surface) -> tuple[np.ndarray, float]:
    """The centre and the side, in mm, of a cube that shows a structure in its surroundings."""
    low = surface.vertices.min(0)
    high = surface.vertices.max(0)
    return (low + high) / 2, float((high - low).max()) + 2 * MARGIN


@per_object
def usual_window(scan: Scan) -> tuple[float, float]:
    """The grey values that are shown as black and as white, so that the tissues can be told apart."""
    values = scan.voxels[::2, ::2, ::2]
    # What was dropped around the structure has the lowest value, and must not set the contrast.
    tissue = values[values > values.min()]
    varied = len(tissue) and np.median(tissue) < tissue.max()
    dark, bright = np.quantile(tissue if varied else values, [0.01, 0.995]).tolist()
    # White matter is kept short of white, so that what is drawn on it shows.
    return dark, max(bright + 0.1 * (bright - dark), dark + 1e-6)


def grey_words(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def window_words(dark: float, bright: float) -> str:
    return f"W {grey_words(bright - dark)}  L {grey_words((dark + bright) / 2)}"
