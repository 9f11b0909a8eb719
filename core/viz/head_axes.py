"""The directions in which a visit's scan is cut. Each set of axes has the rows right, front and top, in its world."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy.linalg import polar
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.structure_names import SIDES
from homolog.core.anatomy.upright import upright_pose
from homolog.core.anatomy.visit import Visit
from homolog.core.viz.memo import per_object

# In degrees, how far the head of a hippocampus usually points down. It serves where none is labelled.
USUAL_SLOPE = -30.0
# In degrees. If one hippocampus lies higher than this above the other, it is displaced or wrongly labelled.
MOST_ROLL = 10.0
# The share of a hippocampus, about the middle of its length, that stands for its body.
BODY_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class HeadAxes:
    """Those of the `upright` head, the same tilted to lie along the `hippocampi`, and those of the labels' `grid`.

    `middle` is that of the deep structures, and `start` lies in a hippocampus if there is one.
    """

    upright: np.ndarray
    hippocampi: np.ndarray
    grid: np.ndarray
    middle: np.ndarray
    start: np.ndarray

    @classmethod
    def of(cls, visit: Visit) -> HeadAxes:
        """By the labels before any correction, so that no stroke moves the slice that it is drawn on."""
        labelling = visit.labelling.unedited
        if visit.reading is not None:
            upright = polar(visit.reading.to_upright[:3, :3])[0]
        else:
            pose = upright_pose(labelling)
            upright = np.eye(3) if pose is None else pose.rotation
        deep = {named: centroid for named, centroid in labelling.centroids.items() if all(named)}
        middle = np.mean(list((deep or labelling.centroids).values()), axis=0)
        tilted = _along_hippocampi(labelling, upright)
        start = _within_body(clouds[0], tilted[1]) if (clouds := hippocampal_voxels(labelling)) else middle
        return cls(upright, tilted, _of_grid(labelling, upright), middle, start)

    def carried(self, alignment: np.ndarray, labelling: Labelling) -> HeadAxes:
        """Into the world of another visit, which has this `labelling`."""
        turn = polar(alignment[:3, :3])[0].T
        upright = self.upright @ turn
        middle, start = apply_affine(alignment, np.array([self.middle, self.start]))
        return HeadAxes(upright, self.hippocampi @ turn, _of_grid(labelling, upright), middle, start)

    def onto(self, other: HeadAxes) -> np.ndarray:
        """(4, 4), to the same place in the head, however that lay in the scanner at another visit."""
        turn = other.upright.T @ self.upright
        return from_matvec(turn, other.middle - turn @ self.middle)


def _within_body(points: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The middle of a hippocampus's middle part. It is curved, so a slice through its centroid grazes its top."""
    offsets = np.abs((points - points.mean(0)) @ along)
    return points[offsets <= np.quantile(offsets, BODY_SHARE)].mean(0)


def _along_hippocampi(labelling: Labelling, upright: np.ndarray) -> np.ndarray:
    """Tilted about the axis from left to right, as for an epilepsy protocol, and then levelled to cut both alike."""
    slope = np.radians(USUAL_SLOPE)
    if clouds := hippocampal_voxels(labelling):
        offsets = np.vstack([points - points.mean(0) for points in clouds]) @ upright[1:].T
        in_profile = offsets.T @ offsets
        slope = np.arctan2(2 * in_profile[0, 1], in_profile[0, 0] - in_profile[1, 1]) / 2
    tilted = Rotation.from_euler("x", -slope).as_matrix() @ upright
    left, right = (labelling.centroids.get(("hippocampus", side)) for side in SIDES)
    if left is None or right is None:
        return tilted
    across, _, up = tilted @ (right - left)
    roll = np.degrees(np.arctan2(up, across))
    return tilted if abs(roll) > MOST_ROLL else Rotation.from_euler("y", roll, degrees=True).as_matrix() @ tilted


@per_object
def hippocampal_voxels(labelling: Labelling) -> list[np.ndarray]:
    """The centres (n, 3) in the world of those of each hippocampus, the left one first."""
    hippocampi = [structure for structure in labelling.structures if structure.kind == "hippocampus"]
    clouds = []
    for structure in sorted(hippocampi, key=lambda structure: structure.side != "left"):
        mask, corner = labelling.select([structure])
        clouds.append(labelling.volume.to_world(np.argwhere(mask) + corner))
    return clouds


def _of_grid(labelling: Labelling, upright: np.ndarray) -> np.ndarray:
    directions = polar(labelling.volume.affine[:3, :3])[0].T
    cosines = upright @ directions.T
    rows, closest = linear_sum_assignment(-np.abs(cosines))
    return np.sign(cosines[rows, closest])[:, None] * directions[closest]
