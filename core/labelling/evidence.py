"""What a probability map says about a surface laid on it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from homolog.core.anatomy.labelling import FEWEST_VOXELS
from homolog.core.anatomy.shape import Shape
from homolog.core.base.errors import InputError
from homolog.core.geometry.isosurface import enclosed_voxels, mask_surface
from homolog.core.geometry.surface import Surface, dots
from homolog.core.geometry.volume import ROUNDING, Volume
from homolog.core.io.load import read_volume

# No network is as sure as it says, so log-odds are cut off here.
SUREST = 4.0
# Log-odds below this are doubtful. They count for less than their size, which lets the prior bridge them.
CONFIDENT = 2.0
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


def read_probabilities(source: Any) -> Volume:
    volume = read_volume(source)
    return checked(volume, source if isinstance(source, str | Path) else volume.name)


def checked(volume: Volume, subject: object) -> Volume:
    low = float(volume.voxels.min())
    high = float(volume.voxels.max())
    if low < -ROUNDING or high > 1 + ROUNDING:
        cause = f"its values run from {low:.3g} to {high:.3g}, so they are no probabilities"
        raise InputError(subject, cause, "Give a map from 0 to 1 of one structure, or run a network on the scan")
    count = np.count_nonzero(volume.voxels > 0.5)
    if count < FEWEST_VOXELS:
        raise InputError(subject, "the map is empty: almost no voxel is above one half", "Check the network's output")
    if count > 0.75 * volume.voxels.size:
        raise InputError(
            subject, "the map is above one half nearly everywhere", "Give the structure's, not the background's"
        )
    return volume


class Evidence:
    """The log-odds around the map's main blob, for a structure of about `size` mm (the root of its area)."""

    def __init__(self, probabilities: Volume, size: float) -> None:
        spacing = np.linalg.norm(probabilities.affine[:3, :3], axis=0)
        # The length below which neither the map nor the model has detail.
        self.grain = max(float(spacing.min()), size / 50)
        blob = _main_blob(probabilities.voxels > 0.5, np.ceil(0.08 * size / spacing).astype(int))
        self.blob = probabilities.to_world(blob)
        margin = np.ceil(0.3 * size / spacing).astype(int)
        low = np.maximum(blob.min(0) - margin, 0)
        high = blob.max(0) + margin + 1
        shares = np.pad(probabilities.voxels[tuple(map(slice, low, high))].astype(np.float32), 1).clip(1e-6, 1 - 1e-6)
        self.odds = probabilities.placed(np.log(shares / (1 - shares)).clip(-SUREST, SUREST), low - 1)
        self._weighed = self.odds.voxels * (1 - 1 / (1 + (self.odds.voxels / CONFIDENT) ** 4))
        # Summed along the first axis from the background's value, so that the sum stays put beyond the box.
        self._background = float(self._weighed[0, 0, 0])
        excess = self._weighed - self._background
        self._swept = np.cumsum(excess, 0) - excess / 2

    def _at(self, values: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(values, np.moveaxis(indices, -1, 0), order=1, mode="nearest")

    def pull(self, points: np.ndarray, normals: np.ndarray, blur: float) -> tuple[np.ndarray, np.ndarray]:
        """Per unit of area, the gain from moving outward and its rate of fall, both blurred along the normal."""
        values = self._at(self._weighed, self.odds.to_indices(points + blur * NODES[:, None, None] * normals))
        # While the fit is rough, much of a thin shape lies outside, and at full cost it would rather shrink than move.
        values = np.where(values < 0, values * min((self.grain / blur) ** 2, 1), values)
        shares = WEIGHTS / WEIGHTS.sum()
        return shares @ values, np.maximum(-(shares * NODES) @ values / blur, 0)

    def inside(self, surface: Surface) -> np.ndarray:
        """The indices (n, 3) of the voxels of `odds` that a surface encloses."""
        return enclosed_voxels(Surface(self.odds.to_indices(surface.vertices), surface.faces), self.odds.voxels.shape)

    def detailed(self, surface: Surface) -> np.ndarray:
        """The world positions of the structure's voxels: the surface's inside, with the map's detail at its border.

        A map errs smoothly and a surface cannot be finer than its bumps, so each gives what it knows best.
        """
        odds = self.odds.voxels
        mask = np.zeros(self.odds.voxels.shape, bool)
        mask[tuple(self.inside(surface).T)] = True
        band = ndimage.binary_dilation(mask, iterations=2) & ~ndimage.binary_erosion(mask, iterations=2)
        points = self.odds.to_world(np.argwhere(band))
        near = KDTree(surface.vertices).query(points, 4)[1]
        depths = dots(surface.vertices[near] - points[:, None], surface.vertex_normals[near]).mean(1)
        expected = np.where(mask, SUREST, -SUREST)
        expected[band] = (max(depths @ odds[band] / (depths @ depths), 1 / self.grain) * depths).clip(-SUREST, SUREST)
        mask[band] = (odds - ndimage.gaussian_filter(odds - expected, 1.0) > 0)[band]
        pieces = ndimage.label(ndimage.binary_fill_holes(mask))[0]
        return self.odds.to_world(np.argwhere(pieces == np.bincount(pieces.ravel())[1:].argmax() + 1))

    def enclosed(self, surface: Surface) -> float:
        """The integral of the log-odds over the inside, by the divergence theorem."""
        indexed = Surface(self.odds.to_indices(surface.vertices), surface.faces)
        flux = self._at(self._swept, indexed.vertices[surface.faces].mean(1)) @ indexed.face_vectors[:, 0]
        return float(flux * np.linalg.det(self.odds.affine[:3, :3]) + self._background * surface.volume)


def _main_blob(mask: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The indices (n, 3) of the largest group of voxels, joined across gaps of `reach` voxels."""
    box = ndimage.find_objects(mask.view(np.uint8))[0]
    groups = ndimage.label(ndimage.maximum_filter(mask[box], reach + 1))[0] * mask[box]
    return np.argwhere(groups == np.bincount(groups.ravel())[1:].argmax() + 1) + [side.start for side in box]


def looks_like_map(volume: Volume) -> bool:
    """A scan that was scaled to run from 0 to 1 has hardly a voxel at 1, where a map has most of its structure."""
    voxels = volume.voxels
    return bool(voxels.max() <= 1 + ROUNDING and np.count_nonzero(voxels > 0.9) > np.count_nonzero(voxels > 0.5) / 4)


def map_shape(probabilities: Volume) -> Shape:
    mask, corner = Volume(probabilities.voxels > 0.5, probabilities.affine).select([1])
    surface = mask_surface(mask, probabilities.placed(mask, corner).affine)
    return Shape("Network's outline", surface, "RAS" if probabilities.oriented else None)
