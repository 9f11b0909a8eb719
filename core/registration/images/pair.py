"""Two scans and their structures, from a rough pose to each structure's change of volume."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import fft, ndimage

from homolog.core.base.progress import Progress
from homolog.core.geometry.resampling import box_round, corners_of, resampled
from homolog.core.geometry.volume import Volume
from homolog.core.registration.images.contrast import Comparison, equally_sharp
from homolog.core.registration.images.flow import Equations, Flow
from homolog.core.registration.images.halfway import Halfway

# In mm: the spacing of the finest grid, and its margin round the structures.
SPACING = 1.25
MARGIN = 8.0
# For each grid: its spacing over the finest, the most steps, and the membrane's stiffness.
LEVELS = ((2, 8, 1.0), (1, 3, 2.0))
# The scans are blurred to this share of a grid's spacing.
BLUR = 0.55
# In voxels: a flow has settled when a step changes nearly all of it by less.
SETTLED = 0.05


@dataclass(frozen=True, eq=False)
class ScanPair:
    """The `grid` lies in the middle space, and numbers the voxels of each of the `labels` from 1."""

    halfway: Halfway
    grid: Volume
    labels: tuple[int, ...]
    flow: Flow
    compared: Comparison

    def log_ratios(self) -> dict[int, float]:
        """Of each structure's volume in the second scan over that in the first."""
        points = np.array(np.nonzero(self.grid.voxels), np.float32)
        numbers = self.grid.voxels[self.grid.voxels > 0]
        first, second = (
            np.bincount(numbers, np.exp(self.flow.carried(points, time)[3]), len(self.labels) + 1) for time in (-0.5, 0.5)
        )
        return {label: float(np.log(second[at] / first[at])) for at, label in enumerate(self.labels, 1) if first[at]}

    def misfits(self) -> dict[int, float]:
        """Round each structure, the RMS of what the flow leaves of the scans' difference over that of their detail."""
        shown = self.compared.weights > 0
        near = ndimage.maximum_filter(self.grid.voxels, 3)
        near = np.where(self.grid.voxels > 0, self.grid.voxels, near)[shown]
        left, detail = (
            np.bincount(near, image[shown] ** 2, len(self.labels) + 1)
            for image in (self.compared.differences, self.compared.mean)
        )
        return {label: float(np.sqrt(left[at] / detail[at])) for at, label in enumerate(self.labels, 1) if detail[at]}


def register_scans(
    scans: Sequence[Volume], structures: Sequence[Mapping[int, Volume]], start: Halfway, progress: Progress
) -> ScanPair:
    """`structures` has, for each scan, each label's share of the voxels of some box, from 0 to 1."""
    labels = tuple(sorted(structures[0].keys() | structures[1].keys()))
    box = _box(structures, start)
    halfway = start
    flow = None
    for factor, steps, stiffness in LEVELS:
        grid = _coarser(box, factor)
        blurred = [equally_sharp(scan, list(scans), BLUR * factor * SPACING) for scan in scans]
        if flow is None:
            halfway = halfway.fitted(blurred, replace(grid, voxels=np.ones(grid.voxels.shape, bool)))
            flow = Flow(np.zeros((3, *grid.voxels.shape), np.float32))
        else:
            flow = flow.doubled()
        indices = np.indices(grid.voxels.shape, np.float32)
        shares = [_shares(found, pose, grid) for found, pose in zip(structures, halfway.poses, strict=True)]
        for step in range(steps):
            progress.check()
            points = [flow.carried(indices, time)[:3] for time in (-0.5, 0.5)]
            compared = halfway.compare(blurred, grid, points)
            if step == 0 or factor > 1:
                numbers = _numbered(shares, points, labels)
            last, flow = flow, Equations(compared, numbers, stiffness).stepped(flow)
            if np.quantile(np.abs(flow.velocities - last.velocities)[:, ::2, ::2, ::2], 0.999) < SETTLED:
                break
    assert flow is not None
    return ScanPair(halfway, replace(grid, voxels=numbers), labels, flow, compared)


def _box(structures: Sequence[Mapping[int, Volume]], halfway: Halfway) -> Volume:
    """The finest grid, with sides that halve and that a Fourier transform is quick on."""
    points = np.vstack([
        apply_affine(np.linalg.inv(pose), share.to_world(np.argwhere(share.voxels > 0.5)))
        for found, pose in zip(structures, halfway.poses, strict=True)
        for share in found.values()
    ])
    low, high = points.min(0) - MARGIN, points.max(0) + MARGIN
    coarsest = LEVELS[0][0]
    shape = np.array([coarsest * fft.next_fast_len(int(span / SPACING / coarsest) + 1, True) for span in high - low])
    corner = (low + high - SPACING * (shape - 1)) / 2
    return Volume(np.zeros(shape, np.uint8), from_matvec(SPACING * np.eye(3), corner))


def _coarser(grid: Volume, factor: int) -> Volume:
    blocks = from_matvec(factor * np.eye(3), np.full(3, (factor - 1) / 2))
    return Volume(grid.voxels[::factor, ::factor, ::factor], grid.affine @ blocks)


def _shares(found: Mapping[int, Volume], pose: np.ndarray, grid: Volume) -> dict[int, Volume]:
    """With the grid's indices as their world."""
    return {label: replace(share, affine=np.linalg.solve(pose @ grid.affine, share.affine)) for label, share in found.items()}


def _numbered(shares: list[dict[int, Volume]], points: list[np.ndarray], labels: tuple[int, ...]) -> np.ndarray:
    """One labelling of the middle space, from the mean of both scans' shares as the flow brings them there."""
    shape = points[0].shape[1:]
    grid = Volume(np.zeros(shape, np.uint8), np.eye(4))
    numbers = grid.voxels.copy()
    best = np.zeros(shape, np.float32)
    total = np.zeros(shape, np.float32)
    for number, label in enumerate(labels, 1):
        seen = [(found[label], where) for found, where in zip(shares, points, strict=True) if label in found]
        box, _ = box_round(grid, np.vstack([corners_of(share) for share, _ in seen]))
        mean = np.zeros(best[box].shape, np.float32)
        for share, where in seen:
            indices = share.to_indices(np.moveaxis(where[:, *box], 0, -1))
            mean += ndimage.map_coordinates(share.voxels, np.moveaxis(indices, -1, 0), order=1) / len(seen)
        numbers[box][mean > best[box]] = number
        best[box] = np.maximum(best[box], mean)
        total[box] += mean
    return numbers * (best > 1 - total)
