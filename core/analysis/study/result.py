"""A finished cohort."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import median_abs_deviation

from homolog.core.analysis.quality.verdict import LEVELS, Check, Verdict
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.template_matches import Scanned
from homolog.core.anatomy.heads import Side
from homolog.core.errors import listed
from homolog.core.geometry.transform import MIRROR
from homolog.core.sources import Source
from homolog.core.stats.design import Variables
from homolog.core.stats.effects import EffectTest
from homolog.core.stats.hierarchy import Hierarchy
from homolog.core.stats.mixture import Clusters
from homolog.core.stats.shape_space import Modes, ShapeSpace

# How many robust standard deviations from the rest, on a log scale, make a subject an outlier.
OUTLIER = 3.5
# With a larger share of unreliable subjects, the cohort is unreliable.
MOST_UNRELIABLE = 0.2
GOOD_SUBJECT = "It fits the template closely."


@dataclass(frozen=True, eq=False)
class Cohort:
    """`points` (subjects, n, 3) are the template's vertices on each subject, in its own world millimetres.

    `fits` (subjects, 3) holds each match's median radius in mm, its strain, and the probability of another pose.
    `left_out` gives the reason for every subject of the table who is not among `ids`. `checks` are each subject's,
    and `study_checks` those of the whole. The subjects that are `mirrored` were reflected onto the cohort's `side`.
    `to_itk` (subjects, 3, 4) and `sources` are those of the subjects' shapes. Format 1 kept no `to_itk`.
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
    finding: EffectTest | None
    clusters: Clusters | None
    checks: tuple[tuple[Check, ...], ...]
    study_checks: tuple[Check, ...]
    side: Side | None
    mirrored: np.ndarray
    to_itk: np.ndarray | None = None
    sources: tuple[Source, ...] = ()

    @property
    def one_sided_points(self) -> np.ndarray:
        return reflected(self.points, self.mirrored)

    @cached_property
    def displacements(self) -> np.ndarray:
        return self.space.displacements(self.one_sided_points)

    @cached_property
    def size_free_model(self) -> tuple[ShapeSpace, Modes]:
        if not self.space.keep_size:
            return self.space, self.modes
        return self.space.size_free, Modes.of(self.space.size_free.displacements(self.one_sided_points))

    @cached_property
    def scores(self) -> np.ndarray:
        return self.modes.scores(self.displacements)

    @cached_property
    def distances(self) -> np.ndarray:
        """Each subject's RMS distance from the mean along its normals, in mm."""
        return np.sqrt(
            np.average(
                self.space.normal_displacements(self.displacements) ** 2, axis=1, weights=self.space.mean.vertex_areas
            )
        )

    @cached_property
    def cluster_modes(self) -> tuple[Modes, ...]:
        memberships = self.clusters.memberships.T + 1e-12 if self.clusters else []
        return tuple(Modes.of(self.displacements, weights, most=10) for weights in memberships)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The quality of each subject's match."""
        logs = np.log(self.distances + 1e-9)
        unusual = (logs - np.median(logs)) / (median_abs_deviation(logs, scale="normal") + 1e-9)
        outliers = [
            Check("outlier", float(far), (OUTLIER, None), f"{name} lies unusually far from the mean shape.")
            for name, far in zip(self.ids, unusual, strict=True)
        ]
        return [Verdict.of([*own, outlier], GOOD_SUBJECT) for own, outlier in zip(self.checks, outliers, strict=True)]

    @cached_property
    def verdict(self) -> Verdict:
        """What is wrong with the study, who is included but should be looked at, and who was left out."""
        doubtful = [row for row in self.worst_first() if self.verdicts[row].level != "good"]
        unreliable = np.mean([own.level == "unreliable" for own in self.verdicts])
        names = listed([self.ids[row] for row in doubtful])
        to_check = f"Included, but to be checked: {len(doubtful)} of {len(self.ids)} ({names})."
        to_check += "".join(f" {self.verdicts[row].reason}" for row in doubtful[:1])
        left_out = " ".join(f"Left out: {name} ({why})." for name, why in self.left_out.items())
        checks = [
            *self.study_checks,
            Check("doubtful_subjects", len(doubtful), (0, None), to_check),
            Check("unreliable_subjects", float(unreliable), (0, MOST_UNRELIABLE), to_check),
            Check("left_out", len(self.left_out), (0, None), left_out),
        ]
        good = "Every subject of the table is included, and all fit the template well."
        return Verdict.of(checks, good, most_reasons=len(checks))

    def worst_first(self) -> list[int]:
        return sorted(
            range(len(self.ids)), key=lambda row: (-LEVELS.index(self.verdicts[row].level), -self.distances[row])
        )


def reflected(points: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """Points (subjects, n, 3), with those of some subjects taken to the other side, or back."""
    return np.where(mirrored[:, None, None], MIRROR(points), points) if mirrored.any() else points
