"""The size of a head, from a label volume that covers its brain."""

from __future__ import annotations

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from homolog.core.geometry.volume import Volume

# In ml. The deep structures alone span under 400, and the brain of a child of one year over 900.
SMALLEST_HEAD = 700.0
# A grid that is cropped to the brain touches it here and there. One that cuts it has more of its outline on the edge.
CUT_SHARE = 0.02


def head_millilitres(volume: Volume) -> float:
    """The convex hull of all labels, or NaN if they do not cover a brain.

    Unlike the sum of the labels, the hull does not shrink as ventricles and sulci widen.
    """
    labelled = np.asarray(volume.voxels) != 0
    j, k = np.nonzero(labelled.any(0))
    columns = labelled[:, j, k]
    ends = columns.argmax(0), len(columns) - 1 - columns[::-1].argmax(0)
    outline = np.vstack([np.c_[i, j, k] for i in ends])
    on_edge = sum(np.moveaxis(labelled, axis, 0)[end].sum() for axis in range(3) for end in (0, -1))
    try:
        millilitres = ConvexHull(outline).volume * volume.voxel_volume / 1000
    except QhullError:
        return np.nan
    return millilitres if millilitres >= SMALLEST_HEAD and on_edge < CUT_SHARE * len(outline) else np.nan
