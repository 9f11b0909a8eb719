"""A question asked of matched subjects: each structure's model, and the tests of all of them together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.study.confounders import Tested, confounder_checks
from homolog.core.analysis.study.discrimination import discrimination
from homolog.core.analysis.study.loading import too_few
from homolog.core.analysis.study.members import Members
from homolog.core.analysis.study.modelling import modelled
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.analysis.study.subjects import FEWEST_SUBJECTS
from homolog.core.analysis.study.variables import both_sides, compares_sides, read_variables
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.errors import InputError, refuse
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Check
from homolog.core.geometry.transform import MIRROR
from homolog.core.io.sheets import Sheet
from homolog.core.stats.design import Variables, comparison, is_within
from homolog.core.stats.distributions import distribution_p
from homolog.core.stats.inference import Observed, Volumes, find_effects
from homolog.core.stats.measures import measured, smoothing_of
from homolog.core.stats.resampling import Resamples
from homolog.core.stats.shape_space import ShapeSpace

MODELLING_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class _Question:
    """The `variables` of everyone who is in any of the structures, whose `rows` of the `sheet` go by their ids."""

    study: Study
    sheet: Sheet
    variables: Variables
    rows: dict[str, int]
    by_side: bool

    @classmethod
    def of(cls, structures: Sequence[Members], study: Study) -> _Question:
        sheet = structures[0].sheet
        assert sheet is not None
        present = {name for members in structures for name in members.ids}
        sheet = sheet.only([row for row, name in enumerate(sheet.ids) if name in present])
        problems: list[str] = []
        variables = read_variables(sheet, study, problems)
        refuse(sheet.path, problems)
        rows = {name: row for row, name in enumerate(sheet.ids)}
        by_side = compares_sides(sheet, study)
        return cls(study, both_sides(sheet) if by_side else sheet, variables, rows, by_side)

    @property
    def people(self) -> np.ndarray:
        return self.variables.people(len(self.rows))

    def rows_of(self, members: Members) -> np.ndarray:
        first = len(self.rows) if self.by_side and members.side == "left" else 0
        return first + np.array([self.rows[name] for name in members.ids])

    def modelled(self, members: Members, progress: Progress) -> StructureCohort:
        rows = self.rows_of(members)
        # One side alone has one level of `side`, but its contrasts are still those of both.
        variables = self.variables.sliced(rows) if self.by_side else self.variables.only(rows)
        return modelled(members, self.study, variables, progress)

    def mapped_rows(self, *cohorts: StructureCohort) -> np.ndarray:
        return np.concatenate([self.rows_of(cohort)[cohort.in_maps] for cohort in cohorts])

    def observed(self, cohort: StructureCohort, twin: StructureCohort | None = None) -> Observed:
        """With a `twin`, its mirrored subjects follow the cohort's own."""
        both = [cohort, twin] if twin else [cohort]
        space = cohort.space
        displacements = cohort.displacements[cohort.in_maps]
        if twin is not None:
            points = np.vstack([cohort.points[cohort.in_maps], MIRROR(twin.points[twin.in_maps])])
            space = ShapeSpace.of(cohort.template.surface(), points, self.study.keep_size)
            displacements = space.displacements(points)
        rows = self.mapped_rows(*both)
        draws = [side.drawn[side.in_maps] for side in both if side.drawn is not None]
        smoothing = smoothing_of(space, self.study.smoothing)
        sized = np.concatenate([self.rows_of(side)[side.in_volumes] for side in both])
        millilitres = np.concatenate([side.volumes[side.in_volumes] for side in both])
        return Observed(
            variables=self.variables.only(rows),
            people=self.people[rows],
            values=measured(space, displacements, self.study.measure, smoothing),
            smoothing=smoothing,
            mean=space.mean,
            volumes=np.concatenate([side.volumes[side.in_maps] for side in both]),
            drawn=np.vstack(draws) if draws and self.study.measure == "displacement" else None,
            all_volumes=Volumes(self.variables.only(sized), self.people[sized], millilitres),
            parts={
                part: np.concatenate([side.part_volumes[part][side.in_maps] for side in both])
                for part in cohort.part_volumes
                if all(part in side.part_volumes for side in both)
            },
        )

    def resamples(self) -> Resamples:
        return Resamples.draw(self.people.max() + 1, self.study.permutations, np.random.default_rng(self.study.seed))


def answered(structures: Sequence[Members], left_out: dict[str, str], study: Study, progress: Progress) -> Cohort:
    """`left_out` has the reasons for the structures that have no members."""
    included = [members.without(study.exclude) for members in structures]
    enough = [members for members in included if len(members.ids) >= FEWEST_SUBJECTS]
    if not enough:
        raise too_few("study", len(included[0].ids), included[0].left_out)
    left_out = left_out | {
        members.name.title: "too few subjects have it" for members in included if members not in enough
    }
    question = _Question.of(enough, study)
    models = progress.between(0, MODELLING_SHARE).map(
        lambda members: question.modelled(members, progress.inner()), enough, "Modelling the structures"
    )
    cohorts = {cohort.name: cohort for cohort in models}
    told_apart = None
    if question.variables.tested is not None:
        rng = np.random.default_rng([study.seed, 1])
        observed = _tested(question, cohorts, rng, progress.between(MODELLING_SHARE, 1))
        told_apart = discrimination(observed, question.variables, rng) if study.classify else None
    return Cohort(tuple(cohorts.values()), left_out, told_apart, question.by_side)


def _tested(
    question: _Question, cohorts: dict[StructureName, StructureCohort], rng: np.random.Generator, progress: Progress
) -> list[Observed]:
    """Gives each of the `cohorts` its finding, or the reason why it has none. Compared sides share one finding."""
    study = question.study
    within = is_within(question.variables)

    def sides(name: StructureName) -> list[StructureCohort]:
        return [cohorts[name], cohorts[name.twin]] if question.by_side else [cohorts[name]]

    def observed_or_obstacle(name: StructureName) -> Observed | str:
        if question.by_side and (name.side is None or name.twin not in cohorts):
            return "the study has no other side of it"
        observed = question.observed(*sides(name))
        try:
            comparison(observed.variables, within=within)
        except InputError as error:
            return f"{error.subject}: {error.cause}"
        return observed if observed.variables.contrasts == question.variables.contrasts else "a whole group lacks it"

    leading = [name for name in cohorts if not (question.by_side and name.side == "right" and name.twin in cohorts)]
    every = dict(zip(leading, progress.map(observed_or_obstacle, leading), strict=True))
    testable = {name: observed for name, observed in every.items() if isinstance(observed, Observed)}
    reasons = {name: f"It could not be tested: {why}." for name, why in every.items() if isinstance(why, str)}
    if not testable:
        refuse("study", [f"{name.title}. {why}" for name, why in reasons.items()][:3])
    structures = list(testable.values())
    findings = find_effects(structures, question.resamples(), progress, within=within, correction=study.correction)
    # It is not corrected, and so is not offered among several.
    if len(structures) == 1:
        (only,) = structures
        design = comparison(only.variables, within=within)
        p = distribution_p(only.variables, design, only.values, only.mean.vertex_areas, study.permutations, rng)
        findings = [replace(findings[0], distribution_p=p)]
    found = dict(zip(testable, findings, strict=True))
    tests = [Tested(testable[name], question.mapped_rows(*sides(name)), finding) for name, finding in found.items()]
    confounders = confounder_checks(question.sheet, study, question.variables, tests)
    for name, finding in found.items():
        for cohort in sides(name):
            cohorts[cohort.name] = replace(cohort, finding=finding, study_checks=(*confounders, *cohort.study_checks))
    for name, why in reasons.items():
        untested = Check("untested", 1, (0, None), why)
        cohorts[name] = replace(cohorts[name], study_checks=(untested, *cohorts[name].study_checks))
    return structures
