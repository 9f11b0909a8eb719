"""Scans, atrophy and other people, simulated from a real label map or scan."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from homolog.core.geometry.volume import Volume

# Grey values like those of a T1 scan, by the sample's labels: thalamus, caudate, putamen, pallidum and white matter.
BRIGHTNESS = {35: 88, 76: 88, 36: 80, 77: 80, 37: 86, 78: 86, 38: 100, 79: 100, 84: 112}
GREY_MATTER = 68
FLUID = 22
SCAN_NOISE = 2.5
# Voxels round a structure, in which it can be deformed.
MARGIN = 8
# The voxels over which tissue follows a wasting structure, and the noise of a new scan as a share of its greys.
REACH = 3.5
RESCAN_NOISE = 0.02


def simulated_scan(labels: Volume, rng: np.random.Generator) -> Volume:
    greys = np.full(256, GREY_MATTER, np.float32)
    greys[list(BRIGHTNESS)] = list(BRIGHTNESS.values())
    greys[0] = FLUID
    head = ndimage.gaussian_filter((labels.voxels > 0).astype(np.float32), 3, truncate=2) > 0.08
    image = ndimage.gaussian_filter(greys[labels.voxels] * head, 0.7, truncate=2)
    image += SCAN_NOISE * rng.standard_normal(image.shape, np.float32) * head
    return Volume(image.clip(0).astype(np.uint8), labels.affine, name=labels.name)


def wasted(scan: Volume, specimen: Specimen, lost: np.ndarray, rng: np.random.Generator) -> Volume:
    """The scan with the structure's surface drawn inward by so many voxels. What lies round it follows."""
    outward = -np.array(np.gradient(ndimage.gaussian_filter(specimen.depth, 1.5)))
    # The pull ends well within the specimen's margin.
    pull = lost * np.exp(-((specimen.depth.clip(max=0) / REACH) ** 2))
    origins = np.indices(lost.shape) + pull * outward
    box = tuple(map(slice, specimen.corner, specimen.corner + lost.shape))
    voxels = scan.voxels.astype(np.float32)
    voxels[box] = ndimage.map_coordinates(voxels[box], origins, order=3, mode="nearest")
    noise = RESCAN_NOISE * np.median(voxels[box]) * rng.standard_normal(voxels.shape, np.float32)
    return Volume(np.rint((voxels + noise * (scan.voxels > 0)).clip(0, 255)).astype(np.uint8), scan.affine)


def smooth_noise(shape: tuple[int, ...], width: float, rng: np.random.Generator) -> np.ndarray:
    """With an RMS of 1, and `width` in voxels."""
    noise = ndimage.gaussian_filter(rng.standard_normal(shape), width, mode="wrap")
    return noise / np.sqrt(np.mean(noise**2))


class Specimen:
    """One structure as its `depth` inside the surface, in voxels, which is easy to wear away and to bend."""

    def __init__(self, labels: Volume, label: int) -> None:
        self._labels = labels
        self._label = label
        mask, corner = labels.select([label])
        mask = np.pad(mask, MARGIN)
        self.corner = corner - MARGIN
        signed = ndimage.distance_transform_edt(mask) - ndimage.distance_transform_edt(~mask)
        self.depth = ndimage.gaussian_filter(signed - 0.5 * np.sign(signed), 0.6)
        self.places = labels.to_world(np.moveaxis(np.indices(mask.shape), 0, -1) + self.corner)
        self._inside = self.places[mask]

    def around(self, direction: tuple[float, float, float], width: float) -> np.ndarray:
        """A weight that falls from 1, over `width` mm, from the structure's furthest point in a direction of RAS."""
        centre = self._inside[(self._inside @ direction).argmax()]
        return np.exp(-((self.places - centre) ** 2).sum(-1) / (2 * width**2))

    def warped(self, depth: np.ndarray, millimetres: float, rng: np.random.Generator) -> np.ndarray:
        shifts = [millimetres * smooth_noise(depth.shape, 7, rng) for _ in range(3)]
        return ndimage.map_coordinates(depth, np.indices(depth.shape) + shifts, order=1, mode="nearest")

    def alone(self, values: np.ndarray) -> Volume:
        return self._labels.placed(values, self.corner)

    def in_head(self, depth: np.ndarray) -> Volume:
        """The label map with this structure in place of its own. What it gives up becomes fluid."""
        voxels = self._labels.voxels.copy()
        voxels[voxels == self._label] = 0
        voxels[tuple((np.argwhere(depth > 0) + self.corner).T)] = self._label
        return replace(self._labels, voxels=voxels)
