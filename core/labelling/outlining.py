"""The structures' probabilities in a scan whose pose is known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from homolog.core.anatomy.reading import CERTAIN
from homolog.core.base.progress import Progress
from homolog.core.geometry.resampling import resampled
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.bias import Bias
from homolog.core.labelling.protocol import FLUID_FILLED, HEMISPHERE, STRUCTURES, SURROUNDINGS
from homolog.core.labelling.runtime import answers, box_of

# The second pose. Its voxels and cells fall elsewhere on the scan, as those of a rescan would.
NUDGE = from_matvec(Rotation.from_rotvec([4, 2, -2], degrees=True).as_matrix(), [0.5, 1.5, -1.5])
MIRRORS = np.eye(4), np.diag([-1.0, 1, 1, 1])
# The grid of both hemispheres' boxes, whose middle voxel is on the midline.
WIDTH = 1 - 2 * int(HEMISPHERE.corner[0])
# In mm: within this of the midline, both boxes have a say on the third ventricle and the brainstem.
BLEND = 6.0
# A cavity may narrow to nothing. A further piece of it counts if it is this near the largest, in voxels.
FURTHEST_PIECE = 15
# In voxels: how far beyond its likely voxels a structure's probabilities count.
FRINGE = 3


@dataclass(frozen=True, eq=False)
class Outlines:
    """As in a `Reading`."""

    maps: dict[int, Volume]
    disagreement: dict[int, float]


def outlined(scan: Volume, from_upright: np.ndarray, bias: Bias, progress: Progress) -> Outlines:
    """The mean of two poses."""
    poses = from_upright, from_upright @ NUDGE
    sides = [(mirror, bias.over(HEMISPHERE, mirror[0, 0])) for mirror in MIRRORS]
    views = [(pose @ mirror, field) for pose, (mirror, field) in product(poses, sides)]
    boxes = progress.map(lambda view: _probabilities(scan, *view), views, "Labelling the scan")
    affines = [pose @ HEMISPHERE.affine for pose in poses]
    maps, disagreement = {}, {}
    for (kind, number, first), (_, _, second) in zip(_sides(*boxes[:2]), _sides(*boxes[2:]), strict=True):
        likely = first > CERTAIN // 8
        if not likely.any():
            continue
        box = _padded(ndimage.find_objects(likely.view(np.uint8))[0], first.shape)
        part = Volume(first, affines[0]).placed(first[box], np.array([side.start for side in box]))
        other = resampled(Volume(second, affines[1]), part.affine, part.voxels.shape)
        mean = (part.voxels + other) / 2
        if (kept := _without_strays(mean > CERTAIN / 2, kind)) is None:
            continue
        maps[number] = _trimmed(replace(part, voxels=np.rint(mean * kept).astype(np.uint8)))
        apart = int(np.count_nonzero((part.voxels > CERTAIN / 2) != (other > CERTAIN / 2)))
        disagreement[number] = (
            apart * part.voxel_volume / _border_area(maps[number].voxels / np.float32(CERTAIN), part.voxel_volume)
        )
    return Outlines(maps, disagreement)


def border_width(probabilities: np.ndarray, voxel_volume: float) -> float:
    """The mean width in mm of the band in which they pass from yes to no. Partial voxels alone give about 0.6."""
    doubt = 1 - np.abs(2 * probabilities - 1)
    return float(doubt.sum()) * voxel_volume / _border_area(probabilities, voxel_volume)


def _border_area(probabilities: np.ndarray, voxel_volume: float) -> float:
    """In mm², as the sum of the gradient's length."""
    gradient = np.gradient(np.pad(probabilities, 1))
    return float(np.linalg.norm(gradient, axis=0).sum()) * voxel_volume ** (2 / 3)


def grey_level(scan: Volume, maps: dict[int, Volume], kinds: Iterable[str], quantile: float = 0.5) -> float:
    """Of these kinds of structure, on both sides. NaN if none was found."""
    found = [maps[number] for kind in kinds for number in STRUCTURES[kind] if number in maps]
    if not found:
        return np.nan
    points = np.vstack([one.to_world(np.argwhere(one.voxels >= CERTAIN // 2)[::5]) for one in found])
    greys = ndimage.map_coordinates(scan.voxels, scan.to_indices(points).T, np.float32, order=1)
    return float(np.quantile(greys, quantile))


def _probabilities(scan: Volume, view: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Of the structures (11, i, j, k), up to CERTAIN."""
    odds = answers("outliner", box_of(scan, HEMISPHERE, view) / bias)
    odds -= odds.max(0)
    # Smaller numbers would underflow, which is slow.
    np.exp(np.maximum(odds, -30, out=odds), out=odds)
    odds *= CERTAIN / odds.sum(0)
    return np.rint(odds[SURROUNDINGS:], out=odds[SURROUNDINGS:]).astype(np.uint8)


def _sides(left: np.ndarray, right: np.ndarray) -> Iterator[tuple[str, int, np.ndarray]]:
    """Each structure's kind, number and probabilities, on the grid of both boxes."""
    beyond = ((0, WIDTH - HEMISPHERE.shape[0]), (0, 0), (0, 0))
    of_right = np.clip(0.5 + (np.arange(WIDTH, dtype=np.float32) - WIDTH // 2) / (2 * BLEND), 0, 1)[:, None, None]
    for (kind, numbers), from_left, from_right in zip(STRUCTURES.items(), left, right, strict=True):
        sides = np.pad(from_left, beyond), np.pad(from_right, beyond)[::-1]
        if numbers[0] == numbers[1]:
            yield kind, numbers[0], np.rint((1 - of_right) * sides[0] + of_right * sides[1]).astype(np.uint8)
        else:
            yield kind, numbers[0], sides[0]
            yield kind, numbers[1], sides[1]


def _without_strays(likely: np.ndarray, kind: str) -> np.ndarray | None:
    """Where a structure's probabilities count, or None if it is likely nowhere."""
    pieces, count = ndimage.label(likely, np.ones((3, 3, 3)))
    if not count:
        return None
    kept = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    if count > 1:
        reach = FURTHEST_PIECE if kind in FLUID_FILLED else 2
        kept = likely & np.isin(pieces, np.unique(pieces[ndimage.maximum_filter(kept, 2 * reach + 1)]))
    return ndimage.maximum_filter(kept, 2 * FRINGE + 1) & (kept | ~likely)


def _padded(box: tuple[slice, ...], shape: tuple[int, ...]) -> tuple[slice, ...]:
    spans = zip(box, shape, strict=True)
    return tuple(slice(max(side.start - FRINGE, 0), min(side.stop + FRINGE, count)) for side, count in spans)


def _trimmed(volume: Volume) -> Volume:
    box = ndimage.find_objects((volume.voxels > 0).view(np.uint8))[0]
    return volume.placed(np.ascontiguousarray(volume.voxels[box]), np.array([side.start for side in box]))
