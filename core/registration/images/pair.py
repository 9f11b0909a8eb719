"""Two scans and their structures, from a rough pose to each structure's change of volume."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import apply_affine, from_matvec, voxel_sizes
from scipy import fft, ndimage

from homolog.core.base.progress import Progress
from homolog.core.geometry.resampling import box_round, corners_of
from homolog.core.geometry.volume import Volume
from homolog.core.registration.images.contrast import BLUR, Comparison, equally_sharp, smoothed
from homolog.core.registration.images.flow import Equations, Flow
from homolog.core.registration.images.halfway import Halfway

# In mm: the spacing of the finest grid, and its margin round the structures.
SPACING = 1.25
MARGIN = 8.0
# For each grid: its spacing over the finest, the most steps, and the membrane's stiffness.
LEVELS = ((2, 8, 1.0), (1, 3, 2.0))
# In mm: how far a scan blurs an edge.
EDGE_WIDTH = 0.5
# In voxels: a flow has settled when a step changes nearly all of it by less.
SETTLED = 0.05
# Of the two scans, on the flow's clock.
TIMES = (-0.5, 0.5)


@dataclass(frozen=True)
class Growth:
    """A structure's volume in the second scan over that in the first, as a logarithm.

    `misfit` is the RMS of what the flow leaves of the scans' difference round it, over that of their detail.
    """

    log_ratio: float
    misfit: float


@dataclass(frozen=True, eq=False)
class ScanPair:
    """On the `grid` of the middle space: the `flow`, the mean `detail` of the scans, and what is `left` of their
    difference. The last two are 0 where a scan shows nothing, as are the voxels' `weights`. The `parts` that were free
    to change are numbered from 1.

    The `halfway` poses may differ in scale, which a flow fits badly. That counts as change if it `is_real_scale`.
    """

    halfway: Halfway
    grid: Volume
    flow: Flow
    detail: np.ndarray
    left: np.ndarray
    weights: np.ndarray
    parts: np.ndarray
    is_real_scale: bool = True

    @property
    def _stretches(self) -> np.ndarray:
        """Along each axis of the middle space, from the first scan to the second."""
        first, second = map(voxel_sizes, self.halfway.poses)
        return second / first if self.is_real_scale else np.ones(3)

    def growth(self, shares: Sequence[Volume]) -> Growth | None:
        """Of the one outline that both scans' `shares` of a structure give half way. None if they give none."""
        shares = [_on_indices(share, pose, self.grid) for share, pose in zip(shares, self.halfway.poses, strict=True)]
        box = _box_of(shares, self.grid)
        ends = [self.flow.carried(np.mgrid[box].astype(np.float32), time) for time in TIMES]
        inside = _mean_share(shares, ends) > 0.5
        near = ndimage.maximum_filter(inside, 3)
        if not (detail := np.linalg.norm(self.detail[box][near])):
            return None
        # A scan shows the mean movement over an edge's width. The flow peaks on the outline, and would overstate it.
        weights = smoothed(inside, EDGE_WIDTH / SPACING)
        first, second = (np.sum(weights * np.exp(end[3]), dtype=float) for end in ends)
        log_ratio = float(np.log(self._stretches.prod() * second / first))
        return Growth(log_ratio, float(np.linalg.norm(self.left[box][near]) / detail))

    @property
    def alignment(self) -> np.ndarray:
        """(4, 4), from the first scan's world to the second's. It takes out the head's move, and no change."""
        return self.halfway.poses[1] @ np.diag([*1 / self._stretches, 1]) @ np.linalg.inv(self.halfway.poses[0])

    def carried(self, points: np.ndarray, *, forward: bool) -> np.ndarray:
        """Where some points (n, 3) of one scan's world lie in the other's."""
        start, end = (pose @ self.grid.affine for pose in self.halfway.poses[:: 1 if forward else -1])
        indices = np.ascontiguousarray(apply_affine(np.linalg.inv(start), points).T, np.float32)
        return apply_affine(end, self.flow.carried(indices, 1.0 if forward else -1.0)[:3].T)

    def earlier_places(self, points: np.ndarray) -> np.ndarray:
        """Where some points (n, 3) of the second scan were at the first, with the head as it lies in the second."""
        return apply_affine(self.alignment, self.carried(points, forward=False))

    def draw(self, rng: np.random.Generator) -> ScanPair:
        """With a flow from the posterior, by Laplace's approximation. The noise is what is left of the difference."""
        stiffness = LEVELS[-1][2]
        compared = Comparison(self.left, np.array(np.gradient(self.detail)), self.weights, self.detail)
        variance = np.vdot(self.weights, self.left**2) / np.count_nonzero(self.weights)
        deviation = np.float32(np.sqrt(variance / stiffness)) * Equations(compared, self.parts, stiffness).deviation(
            rng
        )
        return replace(self, flow=Flow(self.flow.velocities + deviation))


def register_scans(
    scans: Sequence[Volume],
    structures: Sequence[Mapping[int, Volume]],
    slabs: Mapping[int, int],
    start: Halfway,
    progress: Progress,
) -> ScanPair:
    """`structures` has, for each scan, each label's share of the voxels of some box, from 0 to 1.

    Those in `slabs` have so many parts, each of which is free to change by itself.
    """
    box = _finest_grid(structures, start)
    halfway = start
    flow = None
    for factor, steps, stiffness in LEVELS:
        grid = _coarser(box, factor)
        blurred = [equally_sharp(scan, list(scans), BLUR * factor * SPACING) for scan in scans]
        if flow is None:
            halfway = halfway.fitted(blurred, grid)
            flow = Flow(np.zeros((3, *grid.voxels.shape), np.float32))
        else:
            flow = flow.doubled()
        indices = np.indices(grid.voxels.shape, np.float32)
        for _ in range(steps):
            progress.check()
            ends = [flow.carried(indices, time)[:3] for time in TIMES]
            compared = halfway.compare(blurred, grid, ends)
            numbers = _numbered(structures, slabs, halfway, grid, ends)
            last, flow = flow, Equations(compared, numbers, stiffness).stepped(flow)
            if np.quantile(np.abs(flow.velocities - last.velocities)[:, ::2, ::2, ::2], 0.999) < SETTLED:
                break
    assert flow is not None
    detail = compared.mean * (compared.weights > 0)
    return ScanPair(halfway, grid, flow, detail, compared.differences, compared.weights, numbers)


def _finest_grid(structures: Sequence[Mapping[int, Volume]], halfway: Halfway) -> Volume:
    """The finest grid, with sides that halve and that a Fourier transform is quick on."""
    points = np.vstack(
        [
            apply_affine(np.linalg.inv(pose), share.to_world(np.argwhere(share.voxels > 0.5)))
            for found, pose in zip(structures, halfway.poses, strict=True)
            for share in found.values()
        ]
    )
    low, high = points.min(0) - MARGIN, points.max(0) + MARGIN
    coarsest = LEVELS[0][0]
    shape = np.array([coarsest * fft.next_fast_len(int(span / SPACING / coarsest) + 1, True) for span in high - low])
    corner = (low + high - SPACING * (shape - 1)) / 2
    return Volume(np.ones(shape, bool), from_matvec(SPACING * np.eye(3), corner))


def _coarser(grid: Volume, factor: int) -> Volume:
    blocks = from_matvec(factor * np.eye(3), np.full(3, (factor - 1) / 2))
    return Volume(grid.voxels[::factor, ::factor, ::factor], grid.affine @ blocks)


def _on_indices(share: Volume, pose: np.ndarray, grid: Volume) -> Volume:
    """With the grid's indices as its world."""
    return replace(share, affine=np.linalg.solve(pose @ grid.affine, share.affine))


def _box_of(shares: Sequence[Volume], grid: Volume) -> tuple[slice, ...]:
    return box_round(replace(grid, affine=np.eye(4)), np.vstack(list(map(corners_of, shares))))[0]


def _mean_share(shares: Sequence[Volume], ends: Sequence[np.ndarray]) -> np.ndarray:
    """Of each scan's, at the places (3, i, j, k) where the flow `ends` in that scan."""
    sampled = []
    for share, end in zip(shares, ends, strict=True):
        indices = share.to_indices(np.moveaxis(end[:3], 0, -1))
        sampled.append(ndimage.map_coordinates(share.voxels, np.moveaxis(indices, -1, 0), np.float32, order=1))
    return np.mean(sampled, axis=0)


def _numbered(
    structures: Sequence[Mapping[int, Volume]],
    slabs: Mapping[int, int],
    halfway: Halfway,
    grid: Volume,
    ends: Sequence[np.ndarray],
) -> np.ndarray:
    """One labelling of the middle space, from 1, with the structures that both scans have."""
    numbers = np.zeros(grid.voxels.shape, np.uint8)
    best = np.zeros(numbers.shape, np.float32)
    total = np.zeros_like(best)
    labels = sorted(structures[0].keys() & structures[1].keys())
    for number, label in enumerate(labels, 1):
        shares = [_on_indices(found[label], pose, grid) for found, pose in zip(structures, halfway.poses, strict=True)]
        box = _box_of(shares, grid)
        mean = _mean_share(shares, [end[:, *box] for end in ends])
        numbers[box][mean > best[box]] = number
        best[box] = np.maximum(best[box], mean)
        total[box] += mean
    return _in_slabs(numbers * (best > 1 - total), [slabs.get(label, 1) for label in labels])


def _in_slabs(numbers: np.ndarray, counts: list[int]) -> np.ndarray:
    """With each structure cut from back to front into so many parts of one volume."""
    parts = np.zeros_like(numbers)
    for number, (count, first) in enumerate(zip(counts, np.cumsum([1, *counts]), strict=False), 1):
        voxels = np.nonzero(numbers == number)
        if len(forward := voxels[1]):
            parts[voxels] = first + np.searchsorted(np.quantile(forward, np.arange(1, count) / count), forward)
    return parts
