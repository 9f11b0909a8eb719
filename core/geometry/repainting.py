"""A label volume with a few voxels changed, at a cost that grows with those voxels and not with the grid."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from homolog.core.base.results import Deferred
from homolog.core.geometry.volume import Census, Volume


@dataclass(frozen=True, eq=False)
class _Coat:
    """The voxels of `base` at the sorted flat indices `places` have other `labels`."""

    base: Volume
    places: np.ndarray
    labels: np.ndarray

    def voxels(self) -> np.ndarray:
        under = self.base.labels() if self.base.voxels.dtype.kind == "f" else self.base.voxels
        ends = self.labels.min(initial=0), self.labels.max(initial=0)
        voxels = under.astype(np.result_type(under.dtype, *map(np.min_scalar_type, ends)))
        voxels[np.unravel_index(self.places, voxels.shape)] = self.labels
        return voxels


def _coat_of(volume: Volume) -> _Coat:
    return vars(volume).get("coat") or _Coat(volume, np.zeros(0, np.int64), np.zeros(0, np.int64))


def grid_of(volume: Volume) -> tuple[int, ...]:
    """Its shape, without making the voxels of a repainted one."""
    return _coat_of(volume).base.voxels.shape


def labels_at(volume: Volume, voxels: np.ndarray) -> np.ndarray:
    """The labels (n,) of these voxels (n, 3)."""
    coat = _coat_of(volume)
    indices = tuple(voxels.T)
    values = coat.base.voxels[indices]
    if values.dtype.kind == "f":
        values = values > 0.5 if coat.base.kind == "probability" else np.rint(values)
    labels = values.astype(np.int64)
    if len(coat.places):
        places = np.ravel_multi_index(indices, grid_of(volume))
        closest = np.searchsorted(coat.places, places).clip(max=len(coat.places) - 1)
        covered = coat.places[closest] == places
        labels[covered] = coat.labels[closest[covered]]
    return labels


def voxels_under(volume: Volume, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The voxels (m, 3) that hold these points (n, 3) of the world, and which points (n,) lie in the grid at all."""
    return whole_voxels(volume, volume.to_indices(points))


def whole_voxels(volume: Volume, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for points that are given as `indices` (n, 3) with fractions."""
    # A point on the border of two voxels must always fall to the same side, whatever its last digit.
    voxels = np.floor(indices + 0.500001).astype(np.int32)
    inside = ((voxels >= 0) & (voxels < grid_of(volume))).all(1)
    return voxels[inside], inside


def labels_under(volume: Volume, points: np.ndarray) -> np.ndarray:
    """Beyond the grid they are 0."""
    voxels, inside = voxels_under(volume, points)
    labels = np.zeros(len(points), np.int64)
    labels[inside] = labels_at(volume, voxels)
    return labels


def repainted(volume: Volume, voxels: np.ndarray, labels: np.ndarray | int) -> Volume:
    """With these voxels (n, 3) given `labels` (n,). Of a voxel that is named twice, the first label holds.

    Its census is known at once, and its voxels are made when they are first used.
    """
    places, first = np.unique(np.ravel_multi_index(tuple(voxels.T), grid_of(volume)), return_index=True)
    after = np.broadcast_to(np.asarray(labels, np.int64), len(voxels))[first]
    census = _recounted(volume, voxels[first], after)
    under = _coat_of(volume)
    every_place, on_top = np.unique(np.r_[places, under.places], return_index=True)
    coat = _Coat(under.base, every_place, np.r_[after, under.labels][on_top])
    if volume is not under.base:
        # Every step of an undo history would otherwise hold a whole grid. They are made again if they are wanted.
        vars(volume).pop("voxels", None)
    result = replace(volume, voxels=Deferred(coat.voxels))  # type: ignore[arg-type]
    vars(result).update(kind="labels", census=census, coat=coat)
    return result


def _recounted(volume: Volume, voxels: np.ndarray, after: np.ndarray) -> Census:
    """The labels that lose and gain nothing keep their centroids to the last bit."""
    census = volume.census
    before = labels_at(volume, voxels)
    points = volume.to_world(voxels)
    labels = np.union1d(census.labels, np.r_[before, after])
    known = np.searchsorted(labels, census.labels)
    counts = np.zeros(len(labels), np.int64)
    counts[known] = census.counts
    centroids = np.zeros((len(labels), 3))
    centroids[known] = census.centroids
    offsets = np.zeros((len(labels), 3))
    for sign, of_voxels in ((-1, before), (1, after)):
        rows = np.searchsorted(labels, of_voxels)
        np.add.at(counts, rows, sign)
        np.add.at(offsets, rows, sign * (points - centroids[rows]))
    present = (counts > 0) & (labels != 0)
    return Census(labels[present], counts[present], centroids[present] + offsets[present] / counts[present, None])
