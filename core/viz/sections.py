"""A slice through a scan at any angle, as a view of some size shows it, with the labels' own voxels on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine
from scipy.ndimage import map_coordinates

from homolog.core.anatomy.scans import Scan
from homolog.core.geometry.repainting import labels_at, whole_voxels
from homolog.core.geometry.volume import Volume
from homolog.core.viz.slices import usual_window

# A larger view has its labels looked up at every second pixel or third, to keep up with the pointer.
MOST_PIXELS = 450_000
# The scan is sampled no finer than this share of a voxel, and smoothed from there to the screen.
FINEST_GREY = 0.5
# In mm a pixel. Closer in, outlines are twice as wide.
BOLD_PITCH = 0.18
# In mm, the side of the cube round the deep structures that sets the contrast, and the step within it.
CONTRAST_CUBE = 80
CONTRAST_STEP = 2
# The share of the usual window that is given up to black, as a border of grey matter matters more than the fluid.
DARKENING = 0.15
# Red, green, blue and opacity, from 0 to 255.
Ink = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Section:
    """A view of `size` pixels, each `pitch` mm wide, whose `centre` is this point of the world.

    The rows of `axes` lead to the right of the screen, up it, and through it.
    """

    centre: np.ndarray
    axes: np.ndarray
    pitch: float
    size: tuple[int, int]

    @property
    def key(self) -> object:
        """The same for the same pixels."""
        return self.centre.round(6).tolist(), self.axes.tolist(), self.pitch, self.size

    @property
    def normal(self) -> np.ndarray:
        return self.axes[2]

    def to_world(self, pixels: np.ndarray) -> np.ndarray:
        """Of places (..., 2) across and down from the view's corner."""
        return self.centre + (pixels - np.divide(self.size, 2)) @ (self.axes[:2] * [[self.pitch], [-self.pitch]])

    def to_pixel(self, point: np.ndarray) -> np.ndarray:
        return np.divide(self.size, 2) + self.axes[:2] @ (point - self.centre) / [self.pitch, -self.pitch]

    def depth_of(self, point: np.ndarray) -> float:
        return float(self.normal @ (point - self.centre))

    def lattice(self, step: int, affine: np.ndarray) -> np.ndarray:
        """The middles of squares of `step` pixels that cover the view, as indices (3, rows, columns) of a grid."""
        corners = self.to_world(np.array([(0, 0), (1, 0), (0, 1)]))
        origin, right, below = apply_affine(np.linalg.inv(affine), corners)[..., None, None]
        across, down = (np.arange(0, side, step) + step / 2 for side in self.size)
        return origin + (right - origin) * across + (below - origin) * down[:, None]


@dataclass(frozen=True, eq=False)
class GreyCut:
    """The scan's `values` (rows, columns) for each square of `step` pixels. What is beyond the scan is black."""

    values: np.ndarray
    step: int

    @classmethod
    def of(cls, scan: Scan, section: Section, step: int | None = None) -> GreyCut:
        finest = np.linalg.norm(scan.affine[:3, :3], axis=0).min()
        step = step or max(int(FINEST_GREY * finest / section.pitch), _least_step(section))
        # Rounded, so that the outermost slice is not lost to an error in the last digit.
        indices = section.lattice(step, scan.affine).round(6)
        return cls(map_coordinates(scan.voxels, indices, np.float32, order=1, cval=-np.inf), step)

    def picture(self, dark: float, bright: float) -> np.ndarray:
        return (255 * np.clip((self.values - dark) / max(bright - dark, 1e-9), 0, 1)).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class LabelCut:
    """The `voxels` (n, 3) under the squares of `step` pixels, and the place among them of each square's, or -1.

    A label's `border` is so many squares wide.
    """

    voxels: np.ndarray
    places: np.ndarray
    step: int
    border: int

    @classmethod
    def of(cls, volume: Volume, section: Section) -> LabelCut:
        step = _least_step(section)
        indices = section.lattice(step, volume.affine)
        voxels, inside = whole_voxels(volume, indices.reshape(3, -1).T)
        # A voxel fills many pixels of a row, and is looked up once for them all at each move of the brush.
        steps = voxels[1:] != voxels[:-1]
        new = np.r_[True, steps[:, 0] | steps[:, 1] | steps[:, 2]][: len(voxels)]
        places = np.full(len(inside), -1, np.int32)
        places[inside] = np.cumsum(new) - 1
        return cls(voxels[new], places.reshape(indices.shape[1:]), step, 2 if step * section.pitch < BOLD_PITCH else 1)

    def labels(self, volume: Volume) -> np.ndarray:
        """For each square (rows, columns)."""
        return np.append(labels_at(volume, self.voxels), 0)[self.places]

    def picture(self, volume: Volume, inks: Mapping[int, tuple[Ink, Ink]]) -> np.ndarray:
        """(rows, columns, 4) bytes. Each label has an ink for its inside, and one for its border, just within it."""
        present, members = np.unique(np.append(labels_at(volume, self.voxels), 0), return_inverse=True)
        clear = (0, 0, 0, 0)
        table = np.array([inks.get(label, (clear, clear)) for label in present.tolist()], np.uint8)
        shown = members.astype(np.int32)[self.places]
        border = np.zeros(shown.shape, bool)
        for inner, marks in ((shown, border), (shown.T, border.T)):
            changes = inner[self.border :] != inner[: -self.border]
            marks[self.border :] |= changes
            marks[: -self.border] |= changes
        return table.view(np.uint32).ravel()[2 * shown + border].view(np.uint8).reshape(*shown.shape, 4)


def _least_step(section: Section) -> int:
    return int(np.ceil(np.sqrt(section.size[0] * section.size[1] / MOST_PIXELS)))


def window_around(scan: Scan, middle: np.ndarray) -> tuple[float, float]:
    """Black and white by the tissue round this point, and not by the scalp or the air."""
    offsets = np.arange(-CONTRAST_CUBE / 2, CONTRAST_CUBE / 2, CONTRAST_STEP)
    points = middle + np.stack(np.meshgrid(offsets, offsets, offsets), -1)
    dark, bright = usual_window(Scan(scan.at(points), np.eye(4)))
    return dark + DARKENING * (bright - dark), bright
