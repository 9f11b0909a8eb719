"""The result of a warp: for each vertex of one surface, where it lies on another and how sure that is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from homolog.core.base.results import Result
from homolog.core.geometry.surface import SurfacePoints
from homolog.core.geometry.transform import Similarity


@dataclass(frozen=True, eq=False, repr=False)
class CorrespondenceMap(Result):
    """Per vertex of the source. Lengths are the target's millimetres, in its world frame.

    `warped` is where the warp takes the vertex, which is off the target where there is no counterpart.
    Posterior draws are kept at a few hundred probes: `deviations` (probes, draws, 3) are offsets from `points`, and
    `from_probes` (vertices, probes) carries them to the vertices.
    """

    points: SurfacePoints
    warped: np.ndarray
    radius: np.ndarray
    probability: np.ndarray
    deviations: np.ndarray
    from_probes: sparse.csr_array

    def offsets(self, vertices: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """(vertices, draws, 3). The draws' numbers wrap round."""
        chosen = self.deviations[:, draws % self.deviations.shape[1]]
        return (self.from_probes[vertices] @ chosen.reshape(len(chosen), -1)).reshape(len(vertices), len(draws), 3)


@dataclass(frozen=True)
class PoseHypothesis:
    """One way to lay two shapes together. `degrees` is its rotation from the best, unless it is `articulated`."""

    probability: float
    degrees: float
    partial: bool
    articulated: bool = False


@dataclass(frozen=True)
class FitQuality:
    """What the verdict rests on. Lengths are shares of the root of the area, and the missing parts shares of area.

    `pose_ambiguity` is the probability of the poses that give other matches. Only a smooth warp has a
    `detail_correlation`. Only an articulated fit has a `distortion`, and a share `astray` whose radius is as wide as a
    limb. `free_rotations` counts the axes about which a shape is the same however it is turned. `mirror_odds` are the
    log-odds that the mirror image is the right fit, or 0 where that was not tried. Only a match to the atlas has an
    `unlikeness`.
    """

    strain: float
    disagreement: float
    radius: float
    missing: float
    missing_on_template: float
    detail_correlation: float = 0.0
    distortion: float = 0.0
    pose_ambiguity: float = 0.0
    astray: float = 0.0
    free_rotations: int = 0
    mirror_odds: float = 0.0
    unlikeness: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class PairwiseRegistration(Result):
    """A shape matched to the template, both ways. `pose` is rigid, from the shape's world to the template's."""

    to_template: CorrespondenceMap
    from_template: CorrespondenceMap
    pose: Similarity
    hypotheses: tuple[PoseHypothesis, ...]
    chosen: int
    quality: FitQuality
    route_reason: str = ""

    @property
    def route(self) -> str:
        return "articulated" if self.hypotheses[0].articulated else "smooth"


@dataclass(frozen=True, eq=False)
class SubjectMatch:
    """The template's vertices on one subject: `points` (n, 3) in its world, and posterior `offsets` (draws, n, 3).

    `radius` is the median in mm.
    """

    points: np.ndarray
    offsets: np.ndarray
    radius: float
    quality: FitQuality
