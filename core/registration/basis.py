"""The warp's prior: a Gaussian-process displacement of low rank, at three length scales plus an affine part."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.geometry.surface import dots, unit
from homolog.core.registration.cloud import Cloud, bells, squared_distances

# Single precision halves the cost of a fit, and its rounding is far below any voxel.
SINGLE = np.float32
ANCHORS = 150
BLOCK = 1024
# Length, amplitude and rank of each Gaussian kernel, at unit area.
SCALES = ((0.5, 0.08, 12), (0.25, 0.04, 35), (0.12, 0.012, 60))
SHIFT_AMPLITUDE = 0.03
AFFINE_AMPLITUDE = 0.1


def column_scales() -> np.ndarray:
    """For each basis function: 0 shift, 1 linear, then 2, 3, 4 from coarse to fine."""
    return np.repeat(np.arange(2 + len(SCALES)), [1, 3, *(rank for _, _, rank in SCALES)])


class WarpBasis:
    """Functions of position whose weights (rank, 3) are standard normal under the prior. Nyström's method."""

    def __init__(self, cloud: Cloud) -> None:
        self._anchors = cloud.points[:ANCHORS]
        squares = squared_distances(self._anchors, self._anchors)
        self._projections = []
        for length, amplitude, rank in SCALES:
            values, vectors = np.linalg.eigh(np.exp(-squares / (2 * length**2)))
            self._projections.append(amplitude * vectors[:, -rank:] / np.sqrt(np.maximum(values[-rank:], 1e-8)))

    def at(self, cloud: Cloud) -> Deformable:
        points = cloud.points
        tangents = _tangents(cloud.normals)
        anchors = self._anchors.astype(SINGLE)
        squares = squared_distances(points.astype(SINGLE), anchors)
        along = tangents.astype(SINGLE) @ anchors.T - dots(tangents, points)[..., None].astype(SINGLE)
        values = [np.full((len(points), 1), SHIFT_AMPLITUDE), AFFINE_AMPLITUDE * points]
        slopes = [np.zeros((2, len(points), 1)), AFFINE_AMPLITUDE * tangents]
        for (length, _, _), projection in zip(SCALES, self._projections, strict=True):
            kernel = bells(squares, length)
            projection = projection.astype(SINGLE)
            values.append(kernel @ projection)
            slopes.append((along * kernel) @ (projection / length**2))
        return Deformable(points, tangents, np.hstack(values, dtype=SINGLE), np.concatenate(slopes, 2, dtype=SINGLE))

    def warp(self, cloud: Cloud, weights: np.ndarray) -> Cloud:
        """The warped cloud, without the basis itself, which for a mesh's every vertex would be slow and large."""
        scales = column_scales()
        points = cloud.points
        linear = AFFINE_AMPLITUDE * weights[scales == 1]
        moved = points + SHIFT_AMPLITUDE * weights[scales == 0] + points @ linear
        # For each point and each axis of space, how the moved point goes as the point does.
        jacobians = np.tile(np.eye(3) + linear, (len(points), 1, 1))
        anchors = self._anchors.astype(SINGLE)
        factors = np.c_[np.ones(len(anchors)), anchors]
        for scale, ((length, _, _), projection) in enumerate(zip(SCALES, self._projections, strict=True), 2):
            pulls = projection @ weights[scales == scale]
            moments = (factors[:, :, None] * pulls[:, None]).reshape(len(anchors), -1).astype(SINGLE)
            blocks = np.split(points.astype(SINGLE), range(BLOCK, len(points), BLOCK))
            sums = np.vstack([bells(squared_distances(block, anchors), length) @ moments for block in blocks])
            sums = sums.reshape(-1, 4, 3)
            moved += sums[:, 0]
            jacobians += (sums[:, 1:] - points[:, :, None] * sums[:, :1]) / length**2
        first, second = np.einsum("tni,nij->tnj", _tangents(cloud.normals), jacobians)
        return Cloud(moved, unit(np.cross(first, second)))


def _tangents(normals: np.ndarray) -> np.ndarray:
    helper = np.eye(3)[np.abs(normals).argmin(1)]
    first = unit(np.cross(normals, helper))
    return np.stack([first, np.cross(normals, first)])


@dataclass(frozen=True, eq=False)
class Deformable:
    """A cloud with the basis' values (n, rank) and its slopes (2, n, rank) along two tangents (2, n, 3)."""

    points: np.ndarray
    tangents: np.ndarray
    values: np.ndarray
    slopes: np.ndarray

    def part(self, count: int, rank: int) -> Deformable:
        values = self.values[:count, :rank]
        slopes = self.slopes[:, :count, :rank]
        return Deformable(self.points[:count], self.tangents[:, :count], values, slopes)

    def warped(self, weights: np.ndarray) -> Cloud:
        first, second = self.tangents + self.slopes @ weights.astype(SINGLE)
        return Cloud(self.points + self.values @ weights.astype(SINGLE), unit(np.cross(first, second)))


def by_axis(directions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Rows (n, 3 * rank) that give a field's component along `directions` from `weights.T.ravel()`."""
    return (directions.astype(SINGLE)[:, :, None] * values[:, None, :]).reshape(len(values), -1)
