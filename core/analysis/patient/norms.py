"""A patient against the user's own controls: each structure's volume, its shortfall against its twin, and its shape."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import stdtr, stdtrit

from homolog.core.analysis.patient.brain import Brain
from homolog.core.analysis.patient.maps import Charted
from homolog.core.analysis.patient.result import Standing, SurfaceMap
from homolog.core.analysis.quality.shapes import fit_checks
from homolog.core.analysis.quality.verdict import Check
from homolog.core.analysis.study.brains import AGE, BrainCohort
from homolog.core.analysis.study.loading import Loaded
from homolog.core.analysis.study.normative import adjusted_for, departures, extended, match_to_cohort, norm_rows
from homolog.core.analysis.study.result import Cohort
from homolog.core.anatomy.deep import Deep
from homolog.core.errors import InputError, listed
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.io.sheets import heading_key
from homolog.core.stats.design import Variable
from homolog.core.stats.norms import held_out_residuals, predictions

FEWEST_PEOPLE = 8
# A value may lie this share of the norms' range beyond it.
BEYOND_RANGE = 0.05
# The volume, the shortfall and the shape.
TESTS_PER_STRUCTURE = 3
BAND = (0.05, 0.5, 0.95)
CHART_AGES = 20
# The checks of a control that make its volume, or its being this structure, doubtful.
UNSOUND = ("field_of_view", "label_name", "side_of_label", "numbering", "other_structure")
Values = Mapping[str, str | float]


@dataclass(frozen=True, eq=False)
class StructureNorms:
    """The `rows` of a cohort that serve as norms, and what the patient is known to be."""

    cohort: Cohort
    rows: np.ndarray
    values: Values

    @property
    def covariates(self) -> list[Variable]:
        """Those of which the patient's value is known, each with that value last."""
        known = (own for own in adjusted_for(self.cohort) if heading_key(own.name) in self.values)
        return [extended(own.only(self.rows), str(self.values[heading_key(own.name)])) for own in known]

    @property
    def model(self) -> np.ndarray:
        return np.hstack([np.ones((len(self.rows) + 1, 1)), *(own.columns() for own in self.covariates)])

    @property
    def volumes(self) -> dict[str, float]:
        return {self.cohort.ids[row]: float(self.cohort.volumes[row]) for row in self.rows}

    def share_below(self, measures: np.ndarray) -> float:
        """Of the norms, by the t distribution of a new observation. The patient's measure is the last."""
        _, z, freedom = held_out_residuals(self.model, measures[:, None])
        return float(stdtr(freedom, z[-1, 0]))


@dataclass(frozen=True, eq=False)
class Norms:
    """Those that fit the patient. `words` describe them, and `checks` say what keeps any from being used."""

    structures: dict[Deep, StructureNorms]
    words: str
    checks: tuple[Check, ...]

    def corrected(self, p: float) -> float:
        return min(TESTS_PER_STRUCTURE * len(self.structures) * p, 1.0)

    def standing(self, brain: Brain, deep: Deep) -> Standing | None:
        if (own := self.structures.get(deep)) is None:
            return None
        volume = brain.courses[deep].volumes[-1]
        logs = np.log([*own.volumes.values(), volume])
        below = own.share_below(logs)
        found = Standing(len(own.rows), 100 * below, self.corrected(2 * min(below, 1 - below)), *_chart(own, logs))
        if (twin := self.structures.get(deep.twin)) is None:
            return found
        theirs = twin.volumes
        both = replace(own, rows=own.rows[[name in theirs for name in own.volumes]])
        if len(both.rows) < FEWEST_PEOPLE:
            return found
        ratios = [mine / theirs[name] for name, mine in both.volumes.items()]
        below = both.share_below(np.log([*ratios, volume / brain.courses[deep.twin].volumes[-1]]))
        return replace(found, asymmetry_centile=100 * below, asymmetry_p=self.corrected(below))

    def shape_map(
        self, deep: Deep, charted: Charted, upright: Similarity | None
    ) -> tuple[SurfaceMap | None, float | None, tuple[Check, ...]]:
        """The departure in SD on the patient's own surface, its p, and what is wrong with the match."""
        own = self.structures[deep]
        subject = Loaded.of(charted.shape, "it", pose=upright)
        try:
            match = match_to_cohort(own.cohort, subject)
        except InputError as error:
            return None, None, (Check("norms_match", 1, (0, 0), f"Against the norms, {error.cause}."),)
        checks = fit_checks(match.quality, "Its surface", "the norms' mean", to_mean=True, confirmed=True)
        failed = tuple(check for check in checks if check.level != "good")
        if any(check.level == "unreliable" for check in failed):
            return None, None, failed
        heights, z, oddness = departures(own.cohort, own.rows, own.model, match.points, keep_size=True)
        # The mean of z² is skewed, and its logarithm nearly normal. The covariates have already been taken out.
        p = 1 - replace(own, values={}).share_below(np.log(oddness))
        surface = charted.shape.surface
        closest = KDTree(match.points).query(subject.scanned.vertices)[1]
        heights, z = (surface.smooth(values[closest], 2) for values in (heights, z))
        expected = Surface(
            surface.vertices - heights[:, None] * surface.smooth(surface.vertex_normals, 4), surface.faces
        )
        return charted.surface_map(z, expected), self.corrected(p), failed


def fitting_norms(saved: BrainCohort, brain: Brain, given: Values) -> Norms:
    """Refuses norms of another numbering, and uses none that do not cover the patient's values."""
    values = {heading_key(name): value for name, value in given.items()}
    _check_kinship(saved, brain)
    found = {
        own.deep: StructureNorms(own.cohort, _sound_rows(own.cohort), values)
        for own in saved.structures
        if brain.courses[own.deep].shapes[-1] is not None
    }
    names = [own.name for own in adjusted_for(saved.structures[0].cohort)]
    unknown = [name for name in names if heading_key(name) not in values]
    known = [name for name in names if name not in unknown]
    unused = [name for name in given if heading_key(name) not in map(heading_key, names)]
    checks = [
        Check("unadjusted", len(unknown), (0, None), f"The norms allow for {listed(unknown)}, which was not given."),
        Check(
            "unused_value", len(unused), (0, None), f"The norms do not have {listed(unused)}, so cannot allow for it."
        ),
    ]
    small = [deep.name for deep, own in found.items() if len(own.rows) < FEWEST_PEOPLE + len(known)]
    checks.append(Check("few_norms", len(small), (0, None), f"The norms have too few people for: {listed(small)}."))
    found = {deep: own for deep, own in found.items() if deep.name not in small}
    people = max((len(own.rows) for own in found.values()), default=0)
    if outside := list(dict.fromkeys(check for own in found.values() for check in _range_checks(own))):
        return Norms({}, "", (*outside[:1], *checks))
    words = f"{people} people, " + (
        f"adjusted for {listed(known)}" if known else "not adjusted for age, sex or head size"
    )
    return Norms(found, words * bool(found), tuple(checks))


def _check_kinship(saved: BrainCohort, brain: Brain) -> None:
    shared = [own for own in saved.structures if brain.courses[own.deep].label is not None]
    if not shared:
        raise InputError("norms", "the patient's labels have none of their structures", "Give other norms")
    for own in shared:
        if (label := brain.courses[own.deep].label) != own.label:
            cause = f"they have another numbering: the {own.deep.name} is {own.label} there and {label} here"
            raise InputError("norms", cause, "Give norms that were labelled by the same method as the patient")


def _sound_rows(cohort: Cohort) -> np.ndarray:
    def sound(row: int) -> bool:
        doubted = any(check.code in UNSOUND and check.level != "good" for check in cohort.checks[row])
        return not doubted and cohort.verdicts[row].level != "unreliable"

    return np.array(list(filter(sound, norm_rows(cohort, None)[1])), int)


def _range_checks(norms: StructureNorms) -> Iterator[Check]:
    for own in norms.covariates:
        low, high = own.values[:-1].min(), own.values[:-1].max()
        slack = BEYOND_RANGE * (high - low)
        if not own.levels and not low - slack <= own.values[-1] <= high + slack:
            reason = (
                f"The norms were not used: their {own.name} runs from {low:g} to {high:g}, and misses the patient's."
            )
            yield Check("outside_range", 1, (0, None), reason)


def _chart(norms: StructureNorms, logs: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The patient's age, and the ages and the band of `Standing`."""
    model = norms.model
    age = np.nan
    ages = np.array([age])
    cases = model[-1:]
    column = 1
    for own in norms.covariates:
        if heading_key(own.name) in AGE and not own.levels:
            age = float(own.values[-1])
            ages = np.linspace(own.values.min(), own.values.max(), CHART_AGES)
            cases = model[-1:].repeat(CHART_AGES, axis=0)
            cases[:, column] = ages
        column += own.columns().shape[1]
    means, deviations, freedom = predictions(model[:-1], logs[:-1], cases)
    return age, ages, np.exp(means + stdtrit(freedom, BAND)[:, None] * deviations)
