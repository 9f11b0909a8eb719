"""A finished cohort."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from homolog.core.cohort.clustering import Clusters
from homolog.core.cohort.correspondence import Scanned
from homolog.core.cohort.design import Variables
from homolog.core.cohort.finding import Finding
from homolog.core.cohort.hierarchy import Hierarchy
from homolog.core.cohort.model import Modes, ShapeSpace
from homolog.core.cohort.study import Study
from homolog.core.matching.verdict import LEVELS, RIVAL, STRAIN, Verdict

# How many robust standard deviations from the rest, on a log scale, make a subject an outlier.
OUTLIER = 3.5


@dataclass(frozen=True, eq=False)
class Cohort:
    """`points` (subjects, n, 3) are the template's vertices on each subject, in its own world millimetres.

    `fits` (subjects, 3) holds each match's median radius in mm, its strain, and the probability of another pose.
    `left_out` gives the reason for every subject of the table who is not among `ids`.
    """

    study: Study
    ids: tuple[str, ...]
    variables: Variables
    notes: tuple[str, ...]
    left_out: dict[str, str]
    template: Scanned
    points: np.ndarray
    fits: np.ndarray
    volumes: np.ndarray
    space: ShapeSpace
    modes: Modes
    curves: dict[str, np.ndarray]
    hierarchy: Hierarchy
    finding: Finding | None
    clusters: Clusters | None

    @cached_property
    def displacements(self) -> np.ndarray:
        return self.space.displacements(self.points)

    @cached_property
    def scores(self) -> np.ndarray:
        return self.modes.scores(self.displacements)

    @cached_property
    def distances(self) -> np.ndarray:
        """Each subject's RMS distance from the mean along its normals, in mm."""
        return np.sqrt(
            np.average(self.space.heights(self.displacements) ** 2, axis=1, weights=self.space.mean.vertex_areas)
        )

    @cached_property
    def cluster_modes(self) -> tuple[Modes, ...]:
        memberships = self.clusters.memberships.T + 1e-12 if self.clusters else []
        return tuple(Modes.of(self.displacements, weights, most=10) for weights in memberships)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        logs = np.log(self.distances + 1e-9)
        unusual = (logs - np.median(logs)) / (1.4826 * np.median(np.abs(logs - np.median(logs))) + 1e-9)
        return [
            judge_subject(strain, rival, bool(far > OUTLIER))
            for (_, strain, rival), far in zip(self.fits, unusual, strict=True)
        ]

    def worst_first(self) -> list[int]:
        return sorted(
            range(len(self.ids)), key=lambda row: (-LEVELS.index(self.verdicts[row].level), -self.distances[row])
        )


def judge_subject(strain: float, rival: float, outlier: bool = False) -> Verdict:
    if strain > STRAIN[0]:
        reason = "It fits the template only if stretched unevenly: check its side, its label and that it is whole."
        return Verdict("unreliable" if strain > STRAIN[1] else "check", reason)
    if outlier:
        return Verdict("check", "It lies unusually far from the mean shape.")
    if rival > RIVAL[0]:
        return Verdict("check", f"It may fit the template in another pose, with probability {rival:.0%}.")
    return Verdict("good", "It fits the template closely.")
