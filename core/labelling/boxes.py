"""The box of a scan that a network sees: how it is cut out, and how it is found in a new scan."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.signal import fftconvolve

from homolog.core.geometry.volume import Volume

# The search works on every second voxel, and a box must have this share of its usual content inside the scan.
STRIDE = 2
LEAST_OVERLAP = 0.6


@dataclass(frozen=True)
class Box:
    """A grid of `shape` voxels of `spacing` mm along the world's axes."""

    shape: tuple[int, ...]
    spacing: float

    def affine(self, centre: np.ndarray, distortion: np.ndarray | None = None) -> np.ndarray:
        affine = np.eye(4)
        affine[:3, :3] = self.spacing * (np.eye(3) if distortion is None else distortion)
        affine[:3, 3] = centre - affine[:3, :3] @ (np.array(self.shape) - 1) / 2
        return affine

    def cut(self, volume: Volume, affine: np.ndarray) -> np.ndarray:
        """NaN outside the volume."""
        mapping = np.linalg.inv(volume.affine) @ affine
        return ndimage.affine_transform(volume.voxels, mapping, 0, self.shape, np.float32, 1, cval=np.nan)

    def around(self, volume: Volume, centre: np.ndarray) -> np.ndarray:
        """The affine of the box on the volume's own lattice, so that nothing is blurred where the grids agree."""
        affine = self.affine(centre)
        affine[:3, 3] = volume.to_world(np.rint(volume.to_indices(affine[:3, 3])))
        return affine


def standardised(values: np.ndarray) -> np.ndarray:
    """Grey values with mean 0 and deviation 1 after the extremes are clipped, and 0 where they are NaN."""
    known = values[np.isfinite(values)]
    if not known.size:
        return np.zeros_like(values)
    bounds = np.quantile(known[::7], [0.005, 0.995]).astype(np.float32)
    known = known.clip(*bounds)
    return np.nan_to_num((values.clip(*bounds) - known.mean()) / (known.std() + np.float32(1e-12)))


def usual_look(cuts: list[np.ndarray]) -> np.ndarray:
    """The coarse mean of the training boxes, NaN where most have nothing."""
    counts = np.isfinite(cuts).sum(0)
    mean = ndimage.gaussian_filter(np.sum([standardised(cut) for cut in cuts], 0) / np.maximum(counts, 1), 0.7)
    return np.where(2 * counts > len(cuts), mean, np.nan)[::STRIDE, ::STRIDE, ::STRIDE].astype(np.float32)


def find_box(scan: Volume, box: Box, look: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The centre where the scan correlates best with the `look`, that correlation, and the best elsewhere."""
    corners = scan.to_world(np.array(list(product(*((0, side - 1) for side in scan.voxels.shape)))))
    step = STRIDE * box.spacing
    whole = Box(tuple((np.ptp(corners, axis=0) / step + 1).astype(int).tolist()), step)
    affine = whole.affine(corners.mean(0))
    widths = 0.7 * box.spacing / np.linalg.norm(scan.affine[:3, :3], axis=0)
    coarse = whole.cut(Volume(ndimage.gaussian_filter(scan.voxels, widths, output=np.float32), scan.affine), affine)
    inside = np.isfinite(coarse) * 1.0
    values = standardised(coarse).astype(float)
    known = np.isfinite(look) * 1.0
    usual = np.nan_to_num(look).astype(float)

    def sums(image: np.ndarray, pattern: np.ndarray) -> np.ndarray:
        return fftconvolve(image, pattern[::-1, ::-1, ::-1])

    counts = np.maximum(sums(inside, known), 1)
    here = sums(values, known)
    there = sums(inside, usual)
    spreads = (sums(values**2, known) - here**2 / counts) * (sums(inside, usual**2) - there**2 / counts)
    likeness = (sums(values, usual) - here * there / counts) / np.sqrt(np.maximum(spreads, 1e-4 * counts**2))
    likeness[counts < LEAST_OVERLAP * known.sum()] = 0
    peak = np.array(np.unravel_index(likeness.argmax(), likeness.shape))
    best = float(likeness.max())
    reach = np.array(look.shape) // 3
    likeness[tuple(map(slice, np.maximum(peak - reach, 0), peak + reach + 1))] = 0
    corner = affine[:3, 3] + step * (peak - np.array(look.shape) + 1)
    return corner + box.spacing * (np.array(box.shape) - 1) / 2, best, float(likeness.max())
