"""The size of a head, from a label volume that covers its brain."""

from __future__ import annotations

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.upright import upright_pose
from homolog.core.geometry.transform import MIRROR

# In ml. The deep structures alone span under 400, and the brain of a child of one year over 900.
SMALLEST_HEAD = 700.0
# A larger hull is of a scalp that could not be told from the brain.
LARGEST_HEAD = 2300.0
# A label is of one hemisphere if this much of it lies there, and it has enough ml for that to be no chance.
ONE_SIDED = 0.95
SMALLEST_LABEL = 0.5
# In mm: the spacing of the voxels that tell which labels are of the brain.
SAMPLED_EVERY = 4.0
# A grid that is cropped to the brain touches it here and there. One that cuts it has more of its outline on the edge.
CUT_SHARE = 0.02
# In the RAS mm of an upright head of usual size: places well within the left cerebellum, and near the left
# hemisphere's front, back, top and side. A hull that lacks one on either side is of part of a brain.
WITHIN_BRAIN = np.array([(-20, -50, -38), (-15, 45, 15), (-15, -75, 5), (-15, -20, 52), (-48, -15, 0)], float)


def head_millilitres(labelling: Labelling) -> float:
    """The convex hull of the hemispheres' labels, or else of all, or NaN if they do not cover a brain.

    Unlike the sum of the labels, the hull does not shrink as ventricles and sulci widen.
    """
    volume = labelling.volume
    voxels = np.rint(volume.voxels) if volume.voxels.dtype.kind == "f" else np.asarray(volume.voxels)
    labelled = np.isin(voxels, sided) if (sided := _hemisphere_labels(labelling, voxels)) else voxels != 0
    j, k = np.nonzero(labelled.any(0))
    columns = labelled[:, j, k]
    ends = columns.argmax(0), len(columns) - 1 - columns[::-1].argmax(0)
    outline = np.vstack([np.c_[i, j, k] for i in ends])
    on_edge = sum(np.moveaxis(labelled, axis, 0)[end].sum() for axis in range(3) for end in (0, -1))
    millilitres = _hull_volume(outline) * volume.voxel_volume / 1000
    is_measurable = SMALLEST_HEAD <= millilitres <= LARGEST_HEAD and on_edge < CUT_SHARE * len(outline)
    return millilitres if is_measurable and _spans_brain(labelling, volume.to_world(outline)) else np.nan


def _spans_brain(labelling: Labelling, outline: np.ndarray) -> bool:
    """Only named labels can tell that a part is lacking."""
    pose = upright_pose(labelling)
    if pose is None or (placement := labelling.unedited.placement) is None:
        return True
    places = pose.inverse()(np.vstack([WITHIN_BRAIN, MIRROR(WITHIN_BRAIN)]) * placement.brain_size ** (1 / 3))
    planes = ConvexHull(outline).equations
    return bool((places @ planes[:, :3].T + planes[:, 3] < 0).all())


def _hemisphere_labels(labelling: Labelling, voxels: np.ndarray) -> list[int]:
    """Those that lie on one side, if they span a brain. Scalp, skull and fluid do not, under any numbering."""
    volume = labelling.volume
    if not volume.oriented or (reflection := labelling.head.reflection) is None:
        return []
    strides = np.maximum(SAMPLED_EVERY // np.linalg.norm(volume.affine[:3, :3], axis=0), 1).astype(int)
    sample = voxels[tuple(slice(None, None, stride) for stride in strides)]
    indices = np.argwhere(sample)
    labels, members, counts = np.unique(sample[tuple(indices.T)], return_inverse=True, return_counts=True)
    points = volume.to_world(indices * strides)
    on_right = np.bincount(members, (points - reflection(points))[:, 0] > 0) / counts
    millilitres = counts * strides.prod() * volume.voxel_volume / 1000
    is_sided = (np.maximum(on_right, 1 - on_right) > ONE_SIDED) & (millilitres > SMALLEST_LABEL)
    return (
        labels[is_sided].astype(int).tolist() if _hull_volume(points[is_sided[members]]) / 1000 > SMALLEST_HEAD else []
    )


def _hull_volume(points: np.ndarray) -> float:
    try:
        return float(ConvexHull(points).volume)
    except (QhullError, ValueError):
        return np.nan
