"""A volume in world space, and what its values are."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from homolog.core.base.acquisition import Acquisition
from homolog.core.base.caching import cached_property
from homolog.core.base.demographics import Demographics
from homolog.core.base.results import Result
from homolog.core.base.sources import Source

# Labels that were stored with a slope come back this close to whole numbers.
ROUNDING = 0.02
LARGEST_LABEL = 2**31 - 1
# A scan has more values than this, and fills more ml.
FEWEST_GREYS = 16
SMALLEST_BRAIN = 300.0
# A probability this close to 0 or 1.
NEARLY_CERTAIN = 0.05
NO_ORIENTATION = "The file gives no orientation, so its position and its left and right are unknown."
# The description of a NIfTI file that has a place only so that it lies on an input without orientation.
UNKNOWN_SIDES = b"left and right are unknown"
REDRAW = "Keep the whole series that it was drawn on beside it, and check that it is closed on every slice"
EMPTY = "is empty"
FROM_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
# What an affine leads to: one of NIfTI's codes, or an NRRD's "unnamed" space, which ITK takes as LPS.
World = Literal["unknown", "scanner", "aligned", "talairach", "mni", "template", "unnamed"]


@dataclass(frozen=True, eq=False)
class Census:
    """The non-zero `labels` (n,) of a volume, their voxel `counts` and their `centroids` (n, 3) in the world."""

    labels: np.ndarray
    counts: np.ndarray
    centroids: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Volume(Result):
    """`affine` leads from indices of `voxels` (i, j, k) to RAS millimetres, or to a guess if not `oriented`.

    `names` are those of its labels, and `name` is its own in results. From DICOM it has a
    `frame_of_reference`, and `unusable` gives the name and the fault of each segment that was left out.
    The labels `of_segments`, from DICOM or Slicer, are numbered afresh in each file, and known by their names.
    A DICOM scan has the date on which it was `acquired`, which no file keeps. A label file may tell its `method`.
    """

    voxels: np.ndarray
    affine: np.ndarray
    oriented: bool = True
    notes: tuple[str, ...] = ()
    names: dict[int, str] = field(default_factory=dict)
    world: World = "scanner"
    name: str = ""
    sources: tuple[Source, ...] = ()
    frame_of_reference: str | None = None
    unusable: dict[int, tuple[str, str]] = field(default_factory=dict)
    of_segments: bool = False
    acquired: str = ""
    acquisition: Acquisition = field(default_factory=Acquisition)
    demographics: Demographics = field(default_factory=Demographics)
    method: str = ""

    @property
    def voxel_volume(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3])))

    def to_world(self, indices: np.ndarray) -> np.ndarray:
        return indices @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_indices(self, points: np.ndarray) -> np.ndarray:
        return (points - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def placed(self, voxels: np.ndarray, corner: np.ndarray) -> Volume:
        """Other voxels on this grid, from the index `corner` on."""
        affine = self.affine.copy()
        affine[:3, 3] = self.to_world(corner)
        return Volume(voxels, affine, self.oriented, world=self.world)

    def _slices(self) -> np.ndarray:
        """Work goes slice by slice, so that it needs little memory beyond the volume's own."""
        return self.voxels.T

    @cached_property
    def digest(self) -> str:
        """Of its voxels and their place, whatever its file is called."""
        digest = hashlib.sha256(repr((self.voxels.shape, self.voxels.dtype.str, self.oriented)).encode())
        for array in (self.affine, *self._slices()):
            digest.update(array.tobytes())
        return digest.hexdigest()

    @cached_property
    def kind(self) -> Literal["labels", "probability", "grey"]:
        low = float(self.voxels.min())
        high = float(self.voxels.max())
        if self.voxels.dtype.kind == "f" and any(
            np.abs(part - np.rint(part)).max() > ROUNDING for part in self._slices()
        ):
            is_unit = low > -ROUNDING and high < 1 + ROUNDING
            return "probability" if is_unit and not self._is_scaled_scan() else "grey"
        return "labels" if max(-low, high) <= LARGEST_LABEL and self._comes_in_patches() else "grey"

    def _is_scaled_scan(self) -> bool:
        """Of values from 0 to 1. A probability map is small, or else nearly certain in much of its middle."""
        filled = self.voxels > NEARLY_CERTAIN
        if np.count_nonzero(filled) * self.voxel_volume / 1000 < SMALLEST_BRAIN:
            return False
        spans = [np.flatnonzero(filled.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        middle = self.voxels[tuple(slice(span[len(span) // 4], span[3 * len(span) // 4] + 1) for span in spans)]
        return bool(np.mean((middle > NEARLY_CERTAIN) & (middle < 1 - NEARLY_CERTAIN)) > 2 / 3)

    def _comes_in_patches(self) -> bool:
        """Labels do. In a scan hardly any voxel equals its neighbour, but for the background, whatever its value."""
        corners = np.rint(self.voxels[np.ix_(*[[0, -1]] * 3)].astype(float))
        background = [0, np.median(corners)]
        same = 0
        pairs = 0
        values: set[float] = set()
        for part in self._slices()[:: max(len(self._slices()) // 32, 1)]:
            part = np.rint(part) if part.dtype.kind == "f" else part
            values.update(np.unique(part)[:100].tolist())
            filled = ~np.isin(part, background, kind="sort")
            equal = part[1:] == part[:-1]
            # A scan that was enlarged by the nearest neighbour repeats whole rows, of many values each.
            is_varied = (part[1:, 1:] != part[1:, :-1]).sum(1) > FEWEST_GREYS
            both = filled[1:] & filled[:-1] & ~(equal.all(1) & is_varied)[:, None]
            same += int(np.count_nonzero(both & equal))
            pairs += int(np.count_nonzero(both))
        return len(values) <= FEWEST_GREYS or same >= 0.5 * pairs

    def _labels_of(self, part: np.ndarray) -> np.ndarray:
        if self.kind == "probability":
            return (part > 0.5).astype(np.int32)
        return np.ascontiguousarray(np.rint(part) if part.dtype.kind == "f" else part, np.int32)

    @cached_property
    def labels_at_edge(self) -> list[int]:
        """Those in the grid's outermost voxels."""
        sides = (np.moveaxis(self.voxels, axis, 0)[end] for axis in range(3) for end in (0, -1))
        return np.unique(np.concatenate([self._labels_of(side).ravel() for side in sides])).tolist()

    @cached_property
    def census(self) -> Census:
        """A probability map has the one label 1, above one half."""
        totals: dict[int, np.ndarray] = {}
        for k, part in enumerate(self._slices()):
            if not part.any():
                continue
            labels = self._labels_of(part)
            j, i = np.nonzero(labels != 0)
            present, members = np.unique(labels[j, i], return_inverse=True)
            counts = np.bincount(members)
            for label, row in zip(
                present, np.c_[counts, np.bincount(members, i), np.bincount(members, j), k * counts], strict=True
            ):
                totals[label] = totals.get(label, 0) + row
        order = np.array(sorted(totals), np.int64)
        sums = np.array([totals[label] for label in order]).reshape(-1, 4)
        return Census(order, sums[:, 0].astype(np.int64), self.to_world(sums[:, 1:] / sums[:, :1]))

    def labels(self) -> np.ndarray:
        """A copy of the voxels as whole numbers."""
        return np.array(self._labels_of(self._slices())).T

    def places_in_census(self) -> np.ndarray:
        """For each voxel the place of its label in the census, from 1, or 0 if it has none."""
        labels = self.census.labels
        places = np.zeros(self._slices().shape, np.min_scalar_type(len(labels)))
        for k, part in enumerate(self._slices()):
            in_slice = self._labels_of(part)
            places[k][in_slice != 0] = np.searchsorted(labels, in_slice[in_slice != 0]) + 1
        return places.T

    def select(self, labels: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The mask of these labels, cropped to its box, and the index of the box's corner."""
        slices = self._slices()
        chosen = np.isin(self.census.labels, labels)
        left = self.census.counts[chosen].sum()
        middle = np.linalg.solve(self.affine, [*self.census.centroids[chosen].mean(0), 1])[2]
        masks = {}
        # From the structure's middle outward, until every voxel that the census counted has turned up.
        for k in np.argsort(np.abs(np.arange(len(slices)) - middle)):
            if left > 0:
                masks[k] = np.isin(self._labels_of(slices[k]), labels, kind="sort")
                left -= np.count_nonzero(masks[k])
        mask = np.array([masks[k] for k in sorted(masks)])
        spans = [np.flatnonzero(mask.any(axis=others)) for others in ((0, 1), (0, 2), (1, 2))]
        box = tuple(slice(span[0], span[-1] + 1) for span in spans)
        return mask.T[box].copy(), np.array([spans[0][0], spans[1][0], spans[2][0] + min(masks)])
