"""One structure of a finished study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from homolog.core.analysis.study.losses import MOST_UNRELIABLE, Loss, losses_check, summed
from homolog.core.analysis.study.members import EXCLUDED, Members
from homolog.core.analysis.study.parts import part_shares
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.significant import SignificantCluster, significant_clusters
from homolog.core.anatomy.shape import Shape
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import listed
from homolog.core.base.results import frozen
from homolog.core.base.verdict import LEVELS, Check, Verdict
from homolog.core.base.versions import VERSION
from homolog.core.io.listings import level_of
from homolog.core.stats.design import Variables
from homolog.core.stats.effects import LEVEL, EffectTest
from homolog.core.stats.hierarchy import Hierarchy
from homolog.core.stats.measures import measured, smoothing_of
from homolog.core.stats.mixture import Clusters
from homolog.core.stats.shape_space import MOST_MODES, Modes, ShapeSpace

if TYPE_CHECKING:
    import pyvista as pv

# How many robust standard deviations from the rest, on a log scale, make a subject an outlier.
OUTLIER = 3.5
MOST_NAMED = 6
GOOD_STUDY = "Every subject who was asked for is included, and every match is good."
GOOD_SUBJECT = "It fits the template closely."


@dataclass(frozen=True)
class Inclusion:
    """Of one subject's structure: a verdict's level, or "left out" or "excluded", with the reason."""

    state: str
    reason: str
    millilitres: float = np.nan

    @property
    def gravity(self) -> int:
        return ("good", "excluded", "check", "unreliable", "left out").index(self.state)


@dataclass(frozen=True, eq=False, repr=False)
class StructureCohort(Members):
    """The members, with their model and the answer to the `study`. `study_checks` are those of them all.

    The subjects that are `out_of_maps` have unreliable matches, and are in no mean, mode or map.
    """

    study: Study
    variables: Variables
    space: ShapeSpace
    modes: Modes
    curves: dict[str, np.ndarray]
    hierarchy: Hierarchy | None
    finding: EffectTest | None
    clusters: Clusters | None
    study_checks: tuple[Check, ...]
    computed_by: str = VERSION
    out_of_maps: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<{self.name.title} of {len(self.ids)} subjects: {self.verdict.level}>"

    @property
    def names(self) -> dict[str, str | None]:
        """The columns that tell its rows from other structures'."""
        return {"structure": self.name.kind or None, "side": self.side}

    @property
    def p(self) -> float:
        """Of its finding, or NaN."""
        if self.finding is None:
            return np.nan
        return self.finding.least_p if self.finding.in_one_family else self.finding.p_value

    @cached_property
    def in_maps(self) -> np.ndarray:
        return frozen(np.array([name not in self.out_of_maps for name in self.ids]))

    @property
    def in_volumes(self) -> np.ndarray:
        return self.in_maps | self.sound_volumes

    @cached_property
    def ids_in_maps(self) -> frozenset[str]:
        return frozenset(compress(self.ids, self.in_maps))

    @cached_property
    def ids_in_volumes(self) -> frozenset[str]:
        return frozenset(compress(self.ids, self.in_volumes))

    @property
    def person_of(self) -> dict[str, str]:
        """By each subject's id. Without a column of people, each is their own."""
        person = self.variables.person
        return dict(zip(self.ids, map(str, person.cells()) if person else self.ids, strict=True))

    @cached_property
    def losses(self) -> list[Loss]:
        """Of each tested group, or else of all. Those who were excluded on request are not counted."""
        if self.sheet is None:
            return []
        factors = (variable.name for variable in self.variables.term if variable.levels)
        columns = [self.sheet.text(name) for name in factors if name in self.sheet.headings]
        groups: dict[str, set[str]] = {}
        for name, *cells in zip(self.sheet.ids, *columns, strict=True):
            if self.left_out.get(name) != EXCLUDED:
                groups.setdefault(" ".join(map(level_of, cells)) or "in all", set()).add(name)
        return [
            Loss(group, len(ids), len(ids - self.ids_in_maps), len(ids - self.ids_in_volumes))
            for group, ids in sorted(groups.items())
        ]

    @cached_property
    def displacements(self) -> np.ndarray:
        return frozen(self.space.displacements(self.one_sided_points))

    @cached_property
    def size_free_model(self) -> tuple[ShapeSpace, Modes]:
        if not self.space.keep_size:
            return self.space, self.modes
        return self.space.size_free, Modes.of(self.space.size_free.displacements(self.one_sided_points[self.in_maps]))

    @cached_property
    def scores(self) -> np.ndarray:
        return frozen(self.modes.scores(self.displacements))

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
        return [Verdict.of(checks, GOOD_SUBJECT) for checks in self.checks]

    @cached_property
    def inclusions(self) -> dict[str, Inclusion]:
        """Of every subject of the table."""
        matched = zip(self.ids, self.verdicts, self.volumes.tolist(), strict=True)
        found = {name: Inclusion(verdict.level, verdict.reason, volume) for name, verdict, volume in matched}
        for name, why in self.left_out.items():
            found[name] = Inclusion("excluded" if why == EXCLUDED else "left out", why)
        return found

    @cached_property
    def verdict(self) -> Verdict:
        """What is wrong with the study, who is included but should be looked at, and who was left out."""
        return Verdict.of(self.study_checks, GOOD_STUDY, most_reasons=len(self.study_checks))

    @property
    def contrasts(self) -> list[str]:
        """What a positive value means, for each row of the finding's `effects`."""
        return self.variables.contrasts

    @property
    def contrast(self) -> str:
        """What a positive `effect` means."""
        tested = self.variables.tested
        if tested is None or len(self.contrasts) < 2:
            return "".join(self.contrasts)
        return (
            "the largest of the contrasts"
            if self.variables.by or not tested.levels
            else f"the most different group minus {tested.levels[0]}"
        )

    @property
    def mean_shape(self) -> Shape:
        return Shape(
            "Mean shape", self.space.mean, "RAS" if self.template.in_scanner else None, self.structure, self.side
        )

    @property
    def place(self) -> np.ndarray:
        """Where the mean shape's centre lies in an upright head, or else the origin."""
        return self.template.vertices.mean(0) * self.template.upright

    @cached_property
    def significant(self) -> tuple[SignificantCluster, ...]:
        """The clusters of the family-wise map, the largest first."""
        if self.finding is None:
            return ()
        placed = self.in_maps & ~self.mirrored
        in_world = self.points[placed].mean(0)
        return significant_clusters(self.finding, self.mean_shape, self.template, self.contrasts, in_world)

    @property
    def is_firm(self) -> bool:
        """Whether its volume is significant, or a cluster that is not fragile."""
        volume = self.finding.volume if self.finding else None
        has_volume_effect = volume is not None and (volume.p_corrected or 1) < LEVEL
        return has_volume_effect or not self.significant or not all(cluster.fragile for cluster in self.significant)

    @cached_property
    def part_volumes(self) -> dict[str, np.ndarray]:
        """For each named part its ml in each subject, and NaN in those who are out of the maps."""
        shares = part_shares(self.space.mean, self.template.layout(self.mean_shape), self.one_sided_points)
        return {part: frozen(np.where(self.in_maps, share * self.volumes, np.nan)) for part, share in shares.items()}

    def measured(self, measure: str | None = None) -> np.ndarray:
        """Each subject's "displacement" or "thickness" in mm, or log "area", (subjects, n), smoothed."""
        study = replace(self.study, measure=measure or self.study.measure)
        return measured(self.space, self.displacements, study.measure, smoothing_of(self.space, study.smoothing))

    @property
    def group_effects(self) -> dict[str, np.ndarray]:
        """Among three groups or more, the map of each against the reference group."""
        if self.finding is None or len(self.finding.effects) < 2:
            return {}
        return {f"effect: {name}": effect for name, effect in zip(self.contrasts, self.finding.effects, strict=True)}

    @cached_property
    def maps(self) -> dict[str, np.ndarray]:
        """Every map (n,) over the mean shape, by its exported name."""
        names = ("effect", "cohens_d", "f", "p_corrected", "p_fdr", "holds") if self.finding else ()
        maps = {name: values for name in names if (values := getattr(self.finding, name)) is not None}
        intervals = self.finding.intervals if self.finding else {}
        spread = self.space.normal_displacements(self.displacements[self.in_maps]).std(0, ddof=1)
        return maps | self.group_effects | {"spread": spread} | intervals

    @property
    def with_defects(self) -> list[str]:
        """The subjects in which the hierarchy found a leak or a bite."""
        shares = self.hierarchy.defects if self.hierarchy else None
        return [] if shares is None else list(compress(compress(self.ids, self.in_maps), shares > 0))

    @cached_property
    def group_modes(self) -> dict[str, Modes]:
        """Of each tested group, by its name: the hierarchy's, if that was fitted."""
        tested = self.variables.tested
        if tested is None or not tested.levels:
            return {}
        codes = np.unique(tested.values)
        plain = (Modes.of(self.displacements[self.in_maps & (tested.values == code)], most=10) for code in codes)
        modes = self.hierarchy.groups if self.hierarchy else plain
        return {f"{tested.name} {tested.levels[code]}": fitted for code, fitted in zip(codes, modes, strict=False)}

    def subject_columns(self, modes: int = MOST_MODES) -> dict[str, list[Any]]:
        """With names that R takes as they are."""
        found: dict[str, list[Any]] = {}
        if self.clusters is not None:
            found["cluster"] = self.clusters.labels.tolist()
            found |= {f"membership_{k}": shares.tolist() for k, shares in enumerate(self.clusters.memberships.T, 1)}
        found |= {"verdict": [verdict.level for verdict in self.verdicts], "distance_mm": self.distances.tolist()}
        found["in_maps"] = [str(kept).lower() for kept in self.in_maps]
        found["in_volumes"] = [str(kept).lower() for kept in self.in_volumes]
        if any(self.label_qualities):
            found["label_quality"] = self.label_qualities
        if self.mirrored.any():
            found["mirrored"] = [str(flag).lower() for flag in self.mirrored]
        found |= {"volume_ml": self.volumes.tolist(), "radius_mm": self.radii.tolist()}
        found |= {f"mode_{k}": scores.tolist() for k, scores in enumerate(self.scores.T[:modes], 1)}
        found |= {"reason": [verdict.reason for verdict in self.verdicts], "notes": list(self.notes)}
        variables = filter(None, (self.variables.person, self.variables.tested, *self.variables.covariates))
        taken = "id", "head_size_ml", *self.names, *found
        given = {
            f"{variable.name}_input" if variable.name in taken else variable.name: variable.cells()
            for variable in variables
        }
        return {"id": list(self.ids)} | given | found

    def to_pyvista(self) -> pv.PolyData:
        """The mean shape, in mm, with every map as point data."""
        return self.space.mean.to_pyvista(self.maps)

    def worst_first(self) -> list[int]:
        return sorted(
            range(len(self.ids)), key=lambda row: (-LEVELS.index(self.verdicts[row].level), -self.distances[row])
        )


def with_summary_checks(cohort: StructureCohort) -> StructureCohort:
    """With the checks that need the finished cohort: its outliers, and how many subjects are doubtful or left out."""
    logs = np.log(cohort.distances + 1e-9)
    unusual = (logs - np.median(logs)) / (scipy.stats.median_abs_deviation(logs, scale="normal") + 1e-9)
    checks = tuple(
        (*earlier, Check("outlier", float(far), (OUTLIER, None), f"{name} lies unusually far from the mean shape."))
        for earlier, name, far in zip(cohort.checks, cohort.ids, unusual, strict=True)
    )
    cohort = replace(cohort, checks=checks)
    # Unreliable matches stay in by default only if too few would be left without them.
    spoilt = cohort.study.drop_unreliable and cohort.sheet is not None and not cohort.out_of_maps
    most = 0 if spoilt else MOST_UNRELIABLE
    share = float(np.mean(~cohort.reliable_matches))
    unreliable = Check("unreliable_subjects", share, (most, most), "Too many of its matches are unreliable.")
    return replace(cohort, study_checks=(*cohort.study_checks, unreliable, *inclusion_checks([cohort])))


def inclusion_checks(structures: Sequence[StructureCohort]) -> list[Check]:
    """Who is left out of these structures or of their maps, and who is included but should be looked at."""
    obstacles: dict[str, list[str]] = {}
    doubtful: dict[str, Verdict] = {}
    unmapped: dict[str, Verdict] = {}
    for structure in structures:
        for name, why in structure.left_out.items():
            # That is the user's choice, and no fault.
            if why != EXCLUDED:
                obstacles.setdefault(name, []).append(why)
        for row in structure.worst_first():
            surface = f"{structure.ids[row]} ({structure.name.text})" if len(structures) > 1 else structure.ids[row]
            if structure.verdicts[row].level != "good":
                (doubtful if structure.in_maps[row] else unmapped)[surface] = structure.verdicts[row]
    absent = [
        f"{name} ({why}, and {len(more)} more)" if set(more) - {why} else f"{name} ({why})"
        for name, (why, *more) in obstacles.items()
    ]

    def check(code: str, words: str, verdicts: dict[str, Verdict]) -> Check:
        first_reason = "".join(f" {verdict.reason}" for verdict in islice(verdicts.values(), 1))
        return Check(code, len(verdicts), (0, None), f"{words}: {listed(list(verdicts), MOST_NAMED)}.{first_reason}")

    count = sum(len(structure.ids) for structure in structures)
    return [
        check("out_of_maps", "Unreliable, and left out of the maps", unmapped),
        check("doubtful_subjects", f"Included, but to be checked ({len(doubtful)} of {count} surfaces)", doubtful),
        Check("left_out", len(absent), (0, None), f"Left out: {listed(absent)}."),
        losses_check(summed(loss for structure in structures for loss in structure.losses)),
    ]
