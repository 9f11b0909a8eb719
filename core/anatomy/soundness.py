"""Measures of whether a label can be the structure that it is called, whoever drew it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.plane_cuts import plane_contact
from homolog.core.anatomy.plausibility import Placement
from homolog.core.geometry.volume import Volume

# A piece further than this from the largest, in mm, is stray. Sound ventricles and horns often narrow to nothing.
FURTHEST_PIECE = 3.0
FURTHEST_PIECE_OF_CAVITY = {"ventricle": 25.0, "inferior horn": 40.0}
# On thick slices a thin tail may skip a voxel.
FURTHEST_PIECE_IN_VOXELS = 2.5
# Its front is often ended on a slice, against fluid that has no label.
ENDING_FLAT = ("amygdala",)
# In mm: how much of the label map round a structure is looked at.
NEIGHBOURHOOD = 15.0


@dataclass(frozen=True)
class Soundness:
    """Each measure is 0 for a faultless label, and where it cannot be taken.

    `blended` is the share of the borders round it that pass through a label numbered between those on either side.
    `stray` is the share of it that lies in far pieces, and `crossing` the share on the rarer side of the midline.
    `plane_contact` is the area at which it is cut flat, over its volume to the power 2/3.
    `misplacement` is over 1 if it is not where its name belongs.
    `brain_size` is no fault: it is the volume that the deep structures span, over that of an adult's, if known.
    """

    blended: float = 0.0
    stray: float = 0.0
    crossing: float = 0.0
    plane_contact: float = 0.0
    misplacement: float = 0.0
    brain_size: float | None = None


def soundness_of(
    volume: Volume,
    voxels: np.ndarray,
    kind: str | None,
    side: Side | None,
    head: Head,
    placement: Placement | None,
) -> Soundness:
    """Of the structure with these `voxels` (n, 3). Only a known `kind` of one `side` is held against anatomy."""
    if volume.kind == "probability":
        return Soundness()
    spacings = np.linalg.norm(volume.affine[:3, :3], axis=0)
    margin = np.maximum(np.ceil(NEIGHBOURHOOD / spacings), 2).astype(int)
    corner = np.maximum(voxels.min(0) - margin, 0)
    box = tuple(map(slice, corner, voxels.max(0) + margin + 1))
    labels = np.rint(volume.voxels[box]) if volume.voxels.dtype.kind == "f" else volume.voxels[box]
    blended = blended_share(labels)
    brain_size = placement.brain_size if placement else None
    if kind is None or side is None:
        return Soundness(blended, brain_size=brain_size)
    inside = np.zeros(labels.shape, bool)
    inside[tuple((voxels - corner).T)] = True
    furthest = max(FURTHEST_PIECE_OF_CAVITY.get(kind, FURTHEST_PIECE), FURTHEST_PIECE_IN_VOXELS * spacings.max())
    return Soundness(
        blended=blended,
        stray=stray_share(voxels, volume.affine, furthest),
        crossing=crossing_share(volume.to_world(voxels), head) if volume.oriented else 0.0,
        plane_contact=plane_contact(labels, inside, volume.affine[:3, :3], may_end_flat=kind in ENDING_FLAT),
        misplacement=placement.misplacements.get((kind, side), 0.0) if placement else 0.0,
        brain_size=brain_size,
    )


def blended_share(labels: np.ndarray) -> float:
    """Interpolation leaves a film between two labels, one voxel thick and of a number between theirs.

    It is the share along the axis with most of it, as a grid may have been resampled along only one.
    """
    shares = []
    for axis in range(3):
        values = np.moveaxis(labels, axis, 0)
        rises = values[1:] > values[:-1]
        falls = values[1:] < values[:-1]
        films = np.count_nonzero(rises[1:] & rises[:-1]) + np.count_nonzero(falls[1:] & falls[:-1])
        # A film has a border on either side.
        shares.append(2 * films / max(int(np.count_nonzero(rises | falls)), 1))
    return float(max(shares))


def stray_share(voxels: np.ndarray, affine: np.ndarray, furthest: float) -> float:
    """The share of the voxels in pieces that come no closer than `furthest` mm to the largest piece."""
    places = tuple((voxels - voxels.min(0)).T)
    mask = np.zeros(np.ptp(voxels, axis=0) + 1, bool)
    mask[places] = True
    pieces = ndimage.label(mask, np.ones((3, 3, 3)))[0][places]
    in_largest = pieces == np.bincount(pieces).argmax()
    if in_largest.all():
        return 0.0
    centres = voxels @ affine[:3, :3].T
    gaps = KDTree(centres[in_largest]).query(centres[~in_largest], distance_upper_bound=furthest)[0]
    near_pieces = pieces[~in_largest][np.isfinite(gaps)]
    return float(np.mean(~in_largest & ~np.isin(pieces, near_pieces)))


def crossing_share(centres: np.ndarray, head: Head) -> float:
    """The share of some voxels' `centres` on the side of the head's plane of symmetry that has fewer of them."""
    if (reflection := head.reflection) is None:
        return 0.0
    on_right = float(np.mean((centres - reflection(centres))[:, 0] > 0))
    return min(on_right, 1 - on_right)
