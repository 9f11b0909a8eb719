"""How much larger a scanner shows one head the second time. An adult's skull does not change, and a brain may."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage

from homolog.core.anatomy.reading import BONE, LEAST_BONE
from homolog.core.geometry.resampling import resampled
from homolog.core.geometry.volume import Volume
from homolog.core.registration.images.contrast import BLUR, equally_sharp
from homolog.core.registration.images.halfway import STRETCHED, Halfway

# It holds an upright head, with voxels of this many mm.
SPACING = 2.5
GRID = Volume(np.ones((72, 88, 68), bool), from_matvec(SPACING * np.eye(3), [-88.75, -126, -70]))


@dataclass(frozen=True, eq=False)
class Drift:
    """`halfway` lays the two skulls, or else the brains, on each other in size too.

    The `likeness` of the brains is the correlation of their local contrast.
    """

    halfway: Halfway
    by_skull: bool
    likeness: float

    @property
    def log_ratio(self) -> float:
        """Of the volumes."""
        first, second = (abs(np.linalg.det(pose)) for pose in self.halfway.poses)
        return float(np.log(second / first))


def drift_of(crania: Sequence[Volume], intracranial: Sequence[Volume], start: Halfway) -> Drift:
    """`intracranial` is, for each scan, the probability from 0 to 1 of lying within the skull."""
    scans = [equally_sharp(cranium, list(crania), BLUR * SPACING) for cranium in crania]
    rigid = start.fitted(scans, GRID)
    shares = [
        resampled(space, pose @ GRID.affine, GRID.voxels.shape)
        for space, pose in zip(intracranial, rigid.poses, strict=True)
    ]
    inside = np.mean(shares, axis=0) > 0.5
    brains = rigid.fitted(scans, replace(GRID, voxels=ndimage.binary_erosion(inside)), STRETCHED)
    depths = ndimage.distance_transform_edt(~inside, SPACING)
    bone = replace(GRID, voxels=(depths > BONE[0]) & (depths <= BONE[1]))
    indices = np.indices(inside.shape, np.float32)
    compared = brains.compare(scans, GRID, [indices, indices])
    likeness = compared.correlation(inside)
    if np.sum((compared.weights > 0) & bone.voxels) * GRID.voxel_volume / 1000 < LEAST_BONE:
        return Drift(brains, by_skull=False, likeness=likeness)
    return Drift(brains.fitted(scans, bone, STRETCHED), by_skull=True, likeness=likeness)
