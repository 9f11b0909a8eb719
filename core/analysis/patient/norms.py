"""A patient against the user's own controls: each structure's volume, its shortfall against its twin, and its shape."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from homolog.core.analysis.change.volumes import LEVEL
from homolog.core.analysis.measuring.brain import Brain
from homolog.core.analysis.measuring.measure import Measurement
from homolog.core.analysis.measuring.result import NormativeScore, StructureResult
from homolog.core.analysis.patient.person import Particulars
from homolog.core.analysis.quality.shapes import fit_checks
from homolog.core.analysis.quality.visits import method_check
from homolog.core.analysis.study.controls import AGE, SEX, SEXES, choose_controls, role_of
from homolog.core.analysis.study.normative import match_to_cohort
from homolog.core.analysis.study.norms import Norms, Values, adjusted_for, measures_head, values_for
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.analysis.study.surfaces import SubjectSurface
from homolog.core.analysis.study.variables import MEASURED_HEAD
from homolog.core.anatomy.dates import years_per_unit
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, listed
from homolog.core.base.verdict import Check
from homolog.core.io.sheets import is_number
from homolog.core.stats.design import Variable
from homolog.core.stats.norms import Caution, Prediction

FEWEST_PEOPLE = 8
# The volume, the shortfall and the shape.
TESTS_PER_STRUCTURE = 3
# Each floor is just under the least SD of its logarithm that large groups of healthy people show, in the hippocampus
# for the ratio of the sides. `benchmarks/norms.py` measures the levels that follow.
VOLUME_CAUTION = Caution(least_spread=0.065, most_freedom=15)
SHORTFALL_CAUTION = Caution(least_spread=0.04, most_freedom=6)
SHAPE_CAUTION = Caution(least_spread=0.45, most_freedom=6)
BAND = (0.05, 0.5, 0.95)
CHART_AGES = 20
# As the name of a value, it is an age in years, and no column's own.
VISIT_AGE = "age that the visit was given as"


def volume_p(predicted: Prediction, log_volume: float) -> float:
    below = predicted.with_caution(VOLUME_CAUTION).share_below(log_volume)
    return 2 * min(below, 1 - below)


def shortfall_p(predicted: Prediction, log_ratio: float) -> float:
    """It is one-sided, as the twin has its own test."""
    return predicted.with_caution(SHORTFALL_CAUTION).share_below(log_ratio)


def shape_p(oddness: np.ndarray) -> float:
    """From each control's integral of z², and the patient's last. That is skewed, and its logarithm nearly normal."""
    logs = np.log(oddness)
    # The covariates have already been taken out.
    predicted = Prediction.of(np.ones((len(logs) - 1, 1)), logs[:-1], np.ones(1))
    return 1 - predicted.with_caution(SHAPE_CAUTION).share_below(logs[-1])


@dataclass(frozen=True, eq=False)
class BrainNorms:
    """Those that fit the patient. `checks` say what keeps any from being used."""

    structures: dict[StructureName, Norms]
    checks: tuple[Check, ...] = ()

    @property
    def words(self) -> str:
        largest = max(self.structures.values(), key=lambda norms: len(norms.rows), default=None)
        return largest.words if largest else ""

    @property
    def tests(self) -> int:
        return TESTS_PER_STRUCTURE * len(self.structures)

    def corrected(self, p: float) -> float:
        return min(self.tests * p, 1.0)

    def score(self, brain: Brain, structure_name: StructureName) -> NormativeScore | None:
        if (norms := self.structures.get(structure_name)) is None:
            return None
        log_volume = np.log(brain.series[structure_name].volumes[-1])
        predicted = norms.predicted(np.log(norms.volumes))
        least = predicted.with_caution(VOLUME_CAUTION).quantile(LEVEL / self.tests / 2) - predicted.mean
        score = NormativeScore(
            len(norms.rows),
            100 * predicted.share_below(log_volume),
            self.corrected(volume_p(predicted, log_volume)),
            *_chart(norms),
            least_shortfall=float(-100 * np.expm1(least)),
            visit_ages=_visit_ages(norms, brain.years),
        )
        if (twin := self.structures.get(structure_name.twin)) is None:
            return score
        twin_volumes = dict(zip(twin.ids, twin.volumes, strict=True))
        paired = norms.only(np.array([name in twin_volumes for name in norms.ids]))
        if len(paired.rows) < FEWEST_PEOPLE + len(paired.covariates):
            return score
        predicted = paired.predicted(np.log(paired.volumes / [twin_volumes[name] for name in paired.ids]))
        log_ratio = log_volume - np.log(brain.series[structure_name.twin].volumes[-1])
        return replace(
            score,
            asymmetry_centile=100 * predicted.share_below(log_ratio),
            asymmetry_p=self.corrected(shortfall_p(predicted, log_ratio)),
        )

    def with_shape_map(self, result: StructureResult, measured: Measurement) -> StructureResult:
        """With the departure in SD on the patient's own surface, and its p. A remnant has none."""
        parcellated = measured.parcellated(result.name)
        norms = self.structures.get(result.name)
        if norms is None or (score := result.normative) is None or parcellated is None or parcellated.remnant:
            return result
        # A patient's surface has none of the vertices that such meshes share.
        if norms.cohort.study.corresponded:
            return result
        subject = SubjectSurface.of(parcellated.shape, "it").set_upright(measured.brain.upright)
        try:
            key = "norms", parcellated.shape, norms.cohort.template.key
            match = measured.reuse.get(key, lambda: match_to_cohort(norms.cohort, subject))
        except InputError as error:
            return result.with_checks([Check("norms_match", 1, (0, 0), f"Against the norms, {error.cause}.")])
        checks = fit_checks(
            match.quality, "Its surface", "the norms' mean", to_mean=norms.cohort.template.is_own_mean, confirmed=True
        )
        failed = [check for check in checks if check.level != "good"]
        result = result.with_checks(failed)
        if any(check.level == "unreliable" for check in failed):
            return result
        heights, z, oddness = norms.departures(match.points, keep_size=True)
        surface = parcellated.shape.surface
        closest = KDTree(match.points).query(subject.bare.vertices)[1]
        heights, z = (surface.smooth(values[closest], 2) for values in (heights, z))
        expected = surface.with_vertices(
            surface.vertices - heights[:, None] * surface.smooth(surface.vertex_normals, 4)
        )
        score = replace(score, shape_p=self.corrected(shape_p(oddness)))
        return replace(result, norms_map=parcellated.surface_map(z, expected), normative=score)


def fitting_norms(
    saved: Cohort, brain: Brain, last: Visit, given: Values, known: Particulars, against: str | None
) -> BrainNorms:
    """Refuses norms of another numbering, and uses none that do not cover the patient's values at the `last` visit."""
    shared = _shared_structures(saved, brain)
    method = _method_check(saved, last)
    controls = choose_controls(saved.most_complete, against)
    values = _with_known_values(given, saved, last, known)
    offered = {}
    for structure in shared:
        if brain.series[structure.name].last is not None:
            norms = Norms.of(structure, controls, values)
            offered[structure.name] = norms.only(np.isfinite(norms.volumes))
    unnumbered = sum(structure.label is None for structure in shared)
    unknown = (
        "The norms do not show how they were labelled. They hold only if the patient was labelled in the same way."
    )
    columns = adjusted_for(saved.most_complete)
    unused = [name for name, value in given.items() if not values_for(columns, {name: value})]
    fitting = {
        name: norms for name, norms in offered.items() if len(norms.rows) >= FEWEST_PEOPLE + len(norms.covariates)
    }
    small = [name.text for name in offered if name not in fitting]
    checks = [
        *(check for norms in offered.values() for check in norms.checks() if check.level != "good"),
        Check("norms_method", unnumbered, (0, None), unknown),
        method,
        Check("unused_value", len(unused), (0, None), f"The norms lack {listed(unused)}, so cannot allow for it."),
        *_age_checks(columns, given, last),
        Check("few_norms", len(small), (0, None), f"The norms have too few people for: {listed(small)}."),
    ]
    outside = [check for norms in fitting.values() for check in norms.range_checks() if check.level != "good"]
    if outside:
        fitting = {}
        checks.insert(0, replace(outside[0], reason=f"{outside[0].reason} They were not used."))
    return BrainNorms(fitting, tuple({check.reason: check for check in checks}.values()))


def _method_check(saved: Cohort, last: Visit) -> Check:
    """The labeller has FreeSurfer's numbers, but neither its volumes nor its measure of the head."""
    networks = saved.most_complete.networks
    if any(networks) != bool(last.network):
        who, others = ("the patient was", "they were") if last.network else ("they were", "the patient was")
        cause = f"{who} labelled from scans by Homolog and {others} not, and methods can differ more than people do"
        raise InputError("norms", cause, "Give both the controls and the patient as scans, or both as labels")
    return method_check("The norms and the patient", [last.network, *networks])


def _age_checks(columns: list[Variable], given: Values, last: Visit) -> Iterator[Check]:
    """An age that is given twice must agree, but for rounding."""
    for name, text in values_for(columns, given).items():
        if last.age is not None and role_of(name) == AGE and is_number(text):
            years = float(text.replace(",", ".")) * years_per_unit(name)
            reason = "The age that is given as a value is not that of the last visit, and the norms took the value."
            yield Check("two_ages", abs(years - last.age), (1, None), reason)


def _with_known_values(given: Values, saved: Cohort, last: Visit, known: Particulars) -> Values:
    """With what the visits tell of age and sex, and the head size of the labels if the norms' is of theirs.

    The user's values win.
    """
    values = dict(given)
    if known.age is not None:
        values[VISIT_AGE] = known.age
    columns = adjusted_for(saved.most_complete)
    # Codes do not say which sex is which.
    has_sexes = any(column.levels and {level.casefold() for level in column.levels} <= SEXES for column in columns)
    if known.sex is not None and has_sexes and SEX not in map(role_of, values):
        values[SEX] = known.sex
    if measures_head(saved.most_complete) and np.isfinite(size := last.head_millilitres):
        values[MEASURED_HEAD] = size
    return values


def _shared_structures(saved: Cohort, brain: Brain) -> list[StructureCohort]:
    fitting = [structure for structure in saved.structures if structure.name in brain.series]
    if not fitting:
        cause = "the study has none of the 16 deep structures by its name and side"
        raise InputError("norms", cause, "Give one of whole label volumes, with `structures`")
    shared = [structure for structure in fitting if brain.series[structure.name].label is not None]
    if not shared:
        raise InputError("norms", "the patient's labels have none of their structures", "Give other norms")
    for structure in shared:
        if structure.label not in (None, label := brain.series[structure.name].label):
            cause = (
                f"they have another numbering: the {structure.name.text} is {structure.label} there and {label} here"
            )
            raise InputError("norms", cause, "Give norms that were labelled by the same method as the patient")
    return shared


def _visit_ages(norms: Norms, years: tuple[float, ...]) -> tuple[float, ...]:
    for column in norms.covariates:
        if role_of(column.name) == AGE and not column.levels:
            return tuple(float(column.values[-1]) - (years[-1] - time) / years_per_unit(column.name) for time in years)
    return ()


def _chart(norms: Norms) -> tuple[float, np.ndarray, np.ndarray]:
    """The patient's age, and the ages and the band of `NormativeScore`."""
    model = norms.model
    age = np.nan
    ages = np.array([age])
    cases = model[-1:]
    place = 1
    for column in norms.covariates:
        if role_of(column.name) == AGE and not column.levels and np.isnan(age):
            age = float(column.values[-1])
            ages = np.linspace(column.values.min(), column.values.max(), CHART_AGES)
            cases = model[-1:].repeat(CHART_AGES, axis=0)
            cases[:, place] = ages
        place += column.columns().shape[1]
    predictions = [Prediction.of(model[:-1], np.log(norms.volumes), case) for case in cases]
    return age, ages, np.exp([[predicted.quantile(share) for predicted in predictions] for share in BAND])
