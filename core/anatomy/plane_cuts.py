"""Whether a structure is cut by a plane inside its grid, as when a cropped label map has been padded again.

Flatness alone does not tell: people who label by hand end many structures on a slice. A cut has nothing beyond it.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from homolog.core.geometry.surface import lengths, unit

# Beside the six directions of the grid.
CANDIDATE_PLANES = 8
# The cosines within which facets of the hull count as one plane, and within which two candidates are the same.
SAME_PLANE = 0.995
SAME_CANDIDATE = 0.97
# At a cut, the last layer holds at least this share of the layer that lies `DEPTH` mm further in. A dome tapers.
ABRUPT = 0.6
DEPTH = 3.0
# With no more than this share labelled, a layer is empty.
EMPTY = 0.1
# Beyond a cut face lies nothing where the structure went on, which is at least this much of it.
BARE_FACE = 0.5
# Two or three structures may end on one slice by chance, but not over this many mm².
SHARED_AREA = 400.0
# A structure is embedded in other labels if they cover this share of its border, apart from the flat face.
EMBEDDED = 0.8
# The least area of a flat face, over the volume to the power 2/3, if its neighbours end there too, and if alone.
LEAST_CONTACT = 0.1
LEAST_LONE_CONTACT = 0.25


def plane_contact(labels: np.ndarray, inside: np.ndarray, steps: np.ndarray, *, may_end_flat: bool) -> float:
    """The area of the largest cut over the volume to the power 2/3, or 0.

    `labels` is a box round the structure, whose mask is `inside`. The columns of `steps` are a voxel's edges in mm.
    One that `may_end_flat` is cut only if its neighbours are too.
    """
    border = _beside(inside)
    is_bare = labels[border] == 0
    if not is_bare.any():
        return 0.0
    voxel_volume = abs(np.linalg.det(steps))
    centres = np.argwhere(inside) @ steps.T
    border_centres = np.argwhere(border) @ steps.T
    # The hull is that of the outermost voxels alone.
    outermost = np.argwhere(_beside(np.pad(~inside, 1, constant_values=True))[1:-1, 1:-1, 1:-1]) @ steps.T
    labelled = None
    largest = 0.0
    across_slices = unit(np.linalg.inv(steps))
    for normal in (*across_slices, *-across_slices, *_flattest_directions(outermost)):
        thickness = float(np.linalg.norm(normal @ steps))
        deeper = max(round(DEPTH / thickness), 2)
        # A stray voxel must not set the plane.
        heights = centres @ normal
        end = np.quantile(heights, 0.998) + 0.01 * thickness
        layers = np.floor((end - heights) / thickness)
        face_area = np.count_nonzero(layers == 0) * voxel_volume / thickness
        contact = face_area / (len(centres) * voxel_volume) ** (2 / 3)
        is_beyond = border_centres @ normal > end
        if contact < max(LEAST_CONTACT, largest) or not is_beyond.any() or is_bare[is_beyond].mean() < BARE_FACE:
            continue
        is_embedded = not may_end_flat and 1 - is_bare[border_centres @ normal < end - thickness].mean() > EMBEDDED
        ends_alone = is_embedded and contact > LEAST_LONE_CONTACT and _is_abrupt(layers, deeper)

        if labelled is None:
            labelled = (np.argwhere(labels != 0) @ steps.T).astype(np.float32)
        all_layers = np.floor((end - labelled @ normal.astype(np.float32)) / thickness)
        last_count = np.count_nonzero(all_layers == 0)
        shared_area = last_count * voxel_volume / thickness - face_area
        is_empty_beyond = np.count_nonzero(all_layers == -2) < EMPTY * last_count
        if ends_alone or (shared_area > SHARED_AREA and is_empty_beyond and _is_abrupt(all_layers, deeper)):
            largest = float(contact)
    return largest


def _beside(mask: np.ndarray) -> np.ndarray:
    """The voxels outside a mask that share a face with it. Shifts are far quicker than the dilation of SciPy."""
    grown = mask.copy()
    for axis in range(3):
        source, target = np.moveaxis(mask, axis, 0), np.moveaxis(grown, axis, 0)
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown & ~mask


def _is_abrupt(layers: np.ndarray, deeper: int) -> bool:
    return bool(np.count_nonzero(layers == 0) > ABRUPT * np.count_nonzero(layers == deeper))


def _flattest_directions(centres: np.ndarray) -> Iterator[np.ndarray]:
    """The outward normals of the largest flat parts of the convex hull."""
    try:
        hull = ConvexHull(centres)
    except QhullError:
        return
    first, second, third = centres[hull.simplices.T]
    areas = lengths(np.cross(second - first, third - first))
    normals = hull.equations[:, :3]
    cosines = normals @ normals.T
    weights = (cosines > SAME_PLANE) * areas
    flat_areas = weights.sum(1)
    for _ in range(CANDIDATE_PLANES):
        if flat_areas[facet := flat_areas.argmax()] <= 0:
            return
        yield unit(weights[facet] @ normals)
        flat_areas[cosines[facet] > SAME_CANDIDATE] = 0
