"""Scans, atrophy and other people, simulated from a real label map or scan."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from nibabel.affines import voxel_sizes
from scipy import fft, ndimage

from homolog.core.geometry.volume import Volume

# Grey values like those of a T1 scan, by the sample's labels: thalamus, caudate, putamen, pallidum and white matter.
BRIGHTNESS = {35: 88, 76: 88, 36: 80, 77: 80, 37: 86, 78: 86, 38: 100, 79: 100, 84: 112}
GREY_MATTER = 68
FLUID = 22
SCAN_NOISE = 2.5
# Voxels round a structure, in which it can be deformed.
MARGIN = 8
# Of the logarithm of a volume.
LARGEST_STEP = 0.15
# The voxels over which tissue follows a wasting structure, and the noise of a new scan as a share of its greys.
REACH = 14
RESCAN_NOISE = 0.02


def simulated_scan(labels: Volume, rng: np.random.Generator) -> Volume:
    greys = np.full(256, GREY_MATTER, np.float32)
    greys[list(BRIGHTNESS)] = list(BRIGHTNESS.values())
    greys[0] = FLUID
    head = ndimage.gaussian_filter((labels.voxels > 0).astype(np.float32), 3, truncate=2) > 0.08
    image = ndimage.gaussian_filter(greys[labels.voxels] * head, 0.7, truncate=2)
    image += SCAN_NOISE * rng.standard_normal(image.shape, np.float32) * head
    return Volume(image.clip(0).astype(np.uint8), labels.affine, name=labels.name)


def swollen(scan: Volume, growth: np.ndarray) -> np.ndarray:
    """The origins of a flow that changes each voxel's log volume by its `growth`, and so keeps that of all the rest."""
    steps = int(np.ceil(np.abs(growth).max() / LARGEST_STEP))
    sizes = voxel_sizes(scan.affine).astype(np.float32)
    frequencies = *map(fft.fftfreq, growth.shape[:2]), fft.rfftfreq(growth.shape[2])
    along_axes = [(2 * np.pi * axis / size).astype(np.float32) for axis, size in zip(frequencies, sizes, strict=True)]
    waves = np.meshgrid(*along_axes, indexing="ij", sparse=True)
    origins = grid = np.indices(growth.shape, np.float32)
    for _ in range(steps):
        sources = ndimage.map_coordinates(growth.astype(np.float32), origins, order=1) / steps
        potential = fft.rfftn(sources) / np.maximum(sum(wave**2 for wave in waves), 1e-9)
        back = [fft.irfftn(1j * wave * potential, growth.shape) / size for wave, size in zip(waves, sizes, strict=True)]
        origins = grid + back + [ndimage.map_coordinates(axis, grid + back, order=1) for axis in origins - grid]
    return origins


def wasted(scan: Volume, specimen: Specimen, lost: np.ndarray, rng: np.random.Generator) -> Volume:
    """The scan with so much `lost` of the structure's log volume at each place. Its neighbours keep theirs."""
    corner = np.maximum(specimen.corner - REACH, 0)
    box = tuple(map(slice, corner, specimen.corner + lost.shape + REACH))
    growth = np.zeros(scan.voxels[box].shape, np.float32)
    inside = specimen.depth > 0
    growth[tuple((np.argwhere(inside) + specimen.corner - corner).T)] = -lost[inside]
    # The flow fades towards the sides of the box, so that it leaves no seam.
    fading = ndimage.gaussian_filter(np.pad(np.ones(np.subtract(growth.shape, REACH)), REACH // 2), REACH / 5)
    origins = np.indices(growth.shape) * (1 - fading) + swollen(scan, growth) * fading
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
