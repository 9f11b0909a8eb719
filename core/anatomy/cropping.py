"""The part of a scan that a shape keeps. Anything further off could show a face, and is dropped."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.base.errors import InputError
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume

# The margin in mm around a deep structure, and around one so long that it may reach the skull, as a hemisphere does.
DEEP_MARGIN = 15.0
OUTER_MARGIN = 5.0
LONGEST_DEEP = 100.0
MOST_SURFACE_POINTS = 500_000


def scan_around(shape: Shape, volume: Volume, subject: object, margin: float | None = None) -> Scan:
    indices = volume.to_indices(shape.surface.vertices)
    if ((indices > -1) & (indices < volume.voxels.shape)).all(1).mean() < 0.5:
        raise InputError(subject, f"{shape.name} lies outside this scan", "Give the scan that it was segmented from")
    return _around(shape.surface, volume, margin)


def with_scan_cropped(shape: Shape) -> Shape:
    """Format 1 kept a whole box of 40 mm around the structure. A shape whose scan is cropped stays the same object."""
    if shape.scan is None:
        return shape
    scan = _around(shape.surface, Volume(shape.scan.voxels, shape.scan.affine), None)
    return shape if np.array_equal(scan.voxels, shape.scan.voxels) else replace(shape, scan=scan)


def _around(surface: Surface, volume: Volume, margin: float | None) -> Scan:
    grid = np.array(volume.voxels.shape)
    indices = volume.to_indices(surface.vertices)
    margin = margin or (DEEP_MARGIN if np.ptp(surface.vertices, axis=0).max() <= LONGEST_DEEP else OUTER_MARGIN)
    reach = margin / np.linalg.norm(volume.affine[:3, :3], axis=0) + 1
    low, high = (np.clip(bound, 0, grid).astype(int) for bound in (indices.min(0) - reach, indices.max(0) + reach + 1))
    part = volume.placed(volume.voxels[tuple(map(slice, low, high))].astype(np.float32), low)
    return Scan(np.where(_within(surface, part, margin), part.voxels, part.voxels.min()), part.affine)


def _within(surface: Surface, volume: Volume, margin: float) -> np.ndarray:
    """The voxels inside a surface, or no further from it than `margin`."""
    spacings = np.linalg.norm(volume.affine[:3, :3], axis=0)
    count = int(min(4 * surface.area / spacings.min() ** 2, MOST_SURFACE_POINTS)) + 1
    points = surface.positions(surface.random_points(count, np.random.default_rng(0)))
    indices = np.rint(volume.to_indices(points)).astype(int)
    off_surface = np.ones(volume.voxels.shape, bool)
    off_surface[tuple(indices[((indices >= 0) & (indices < off_surface.shape)).all(1)].T)] = False
    return ndimage.binary_fill_holes(ndimage.distance_transform_edt(off_surface, spacings) <= margin)
