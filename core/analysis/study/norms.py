"""One structure of a saved study as norms for one new subject. A score and a patient both take them from here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.study.controls import (
    AGE,
    SEX,
    Controls,
    choose_controls,
    is_known,
    possible_controls,
    role_of,
    role_of_column,
    usual_adjustments,
)
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.analysis.study.variables import MEASURED_HEAD
from homolog.core.anatomy.dates import years_per_unit
from homolog.core.base.errors import InputError, Question, listed
from homolog.core.base.verdict import Check
from homolog.core.io.sheets import heading_key, is_number
from homolog.core.stats.design import Variable
from homolog.core.stats.norms import Prediction, held_out_residuals
from homolog.core.stats.shape_space import ShapeSpace

Values = Mapping[str, str | float]
# A value may lie this share of the norms' range beyond it.
BEYOND_RANGE = 0.05
# The faults of a study that spoil it as norms. Their own reasons name its subjects, who are no patient's business.
INHERITED = {
    "repeats": "Some people seem to be in the norms more than once.",
    "opposite_sides": "The norms mix left and right.",
    "mirror_odds": "The norms may mix left and right.",
    "size_ratio": "The norms are not all in one unit.",
    "head_size": "Some of the norms seem to be in another space, such as a template's.",
}
# These took the hull of all labels for the head's size, with any scalp and skull.
OTHER_HEAD_SIZES = ("0.1.", "0.2.")


@dataclass(frozen=True, eq=False)
class Norms:
    """The `rows` of a cohort that are sound controls. Each of the `covariates` has their values and then the subject's.

    `unadjusted` are the columns that they would allow for, had the subject's value been known and among theirs.
    """

    cohort: StructureCohort
    controls: Controls
    rows: np.ndarray
    covariates: tuple[Variable, ...]
    unadjusted: tuple[str, ...]

    @classmethod
    def of(cls, cohort: StructureCohort, controls: Controls, values: Values) -> Norms:
        """`values` are the subject's, by their columns' names or by what they are, such as "sex" for "gender"."""
        columns = adjusted_for(cohort, controls)
        texts = values_for(columns, values)
        usable = controls.among(cohort) & cohort.sound_volumes & cohort.reliable_matches
        for column in columns:
            if column.name in texts:
                usable &= is_known(column)
        rows = _each_person_once(cohort, np.flatnonzero(usable))
        covariates = []
        for column in columns:
            if column.name in texts:
                value = _coded(column, texts[column.name])
                if not column.levels or value in column.values[rows]:
                    covariates.append(replace(column, values=np.r_[column.values[rows], value]))
        adjusted = {column.name for column in covariates}
        unadjusted = tuple(column.name for column in columns if column.name not in adjusted)
        return cls(cohort, controls, rows, tuple(covariates), unadjusted)

    @property
    def ids(self) -> list[str]:
        return [self.cohort.ids[row] for row in self.rows]

    @property
    def volumes(self) -> np.ndarray:
        return self.cohort.volumes[self.rows]

    @property
    def model(self) -> np.ndarray:
        """A row for each control, and the subject's last."""
        return np.hstack([np.ones((len(self.rows) + 1, 1)), *(column.columns() for column in self.covariates)])

    @property
    def words(self) -> str:
        names = [column.name for column in self.covariates]
        adjusted = f"adjusted for {listed(names)}" if names else "not adjusted for age, sex or head size"
        return f"{self.controls.words} ({len(self.rows)} people), {adjusted}"

    def only(self, kept: np.ndarray) -> Norms:
        """With the controls that are `kept`, a flag for each."""
        covariates = tuple(replace(column, values=column.values[np.r_[kept, True]]) for column in self.covariates)
        return replace(self, rows=self.rows[kept], covariates=covariates)

    def predicted(self, measures: np.ndarray) -> Prediction:
        """The subject's measure, from those of the controls."""
        return Prediction.of(self.model[:-1], measures, self.model[-1])

    def departures(self, points: np.ndarray, *, keep_size: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The subject's over the mean shape, in mm and in SD, and the integral of z² of each control and of it."""
        space = ShapeSpace(self.cohort.space.mean, keep_size)
        everyone = np.concatenate([self.cohort.one_sided_points[self.rows], points[None]])
        heights, z, _ = held_out_residuals(self.model, space.normal_displacements(space.displacements(everyone)))
        return heights[-1], z[-1], z**2 @ space.mean.vertex_areas

    def checks(self) -> Iterator[Check]:
        """What they could not allow for, and what is wrong with the study that they come from."""
        reason = f"The norms would allow for {listed(list(self.unadjusted))}, which was not given or is none of theirs."
        yield Check("unadjusted", len(self.unadjusted), (0, None), reason)
        for check in self.cohort.study_checks:
            if check.code in INHERITED:
                yield Check(f"norms_{check.code}", check.value, (check.limits[0], None), INHERITED[check.code])

    def range_checks(self) -> Iterator[Check]:
        for column in self.covariates:
            if not column.levels and len(self.rows):
                low, high = column.values[:-1].min(), column.values[:-1].max()
                slack = BEYOND_RANGE * (high - low)
                outside = not low - slack <= column.values[-1] <= high + slack
                reason = f"The norms' {column.name} runs from {low:g} to {high:g}, and misses this person's."
                yield Check("outside_range", float(outside), (0, None), reason)


@dataclass(frozen=True, eq=False)
class Offer:
    """What to ask before a study serves as norms: which of the `controls`, and the subject's values of the `columns`.

    Where the controls are certain, they are the `usual` ones.
    """

    controls: list[Controls]
    usual: Controls | None
    columns: list[Variable]


def offer_of(cohort: StructureCohort) -> Offer:
    try:
        usual = choose_controls(cohort, None)
    except Question:
        usual = None
    measured = MEASURED_HEAD if measures_head(cohort) else None
    columns = [column for column in adjusted_for(cohort, usual) if column.name != measured]
    return Offer(possible_controls(cohort), usual, columns)


def model_adjustments(cohort: StructureCohort) -> list[Variable]:
    """Those that the study names: its covariates, and a predictor that is a quantity."""
    tested = cohort.variables.tested
    predictor = [tested] if tested is not None and not tested.levels else []
    return [column for column in (*predictor, *cohort.variables.covariates) if np.ptp(column.values)]


def adjusted_for(cohort: StructureCohort, controls: Controls | None = None) -> list[Variable]:
    """Those that the study names, and its age, sex and head size. The column that picks the `controls` is none."""
    columns = model_adjustments(cohort)
    taken = set(map(role_of_column, columns))
    columns += [
        column
        for column in usual_adjustments(cohort)
        # A head size is measured from the labels of every study, and is allowed for only on request.
        if role_of_column(column) not in taken and column.name != MEASURED_HEAD
    ]
    return [column for column in columns if controls is None or column.name != controls.column]


def measures_head(cohort: StructureCohort) -> bool:
    """Whether the norms allow for a head size that a new subject's labels give too."""
    measured = any(column.name == MEASURED_HEAD for column in model_adjustments(cohort))
    return measured and not cohort.computed_by.startswith(OTHER_HEAD_SIZES)


def values_for(columns: Sequence[Variable], values: Values) -> dict[str, str]:
    """Each column's value, where one is given: under its own name or, in the column's unit, as what it is."""
    texts = {name: text for name, value in values.items() if (text := str(value).strip())}
    roles = list(map(role_of_column, columns))
    found = {}
    for column, role in zip(columns, roles, strict=True):
        by_heading = [name for name in texts if heading_key(name) == heading_key(column.name)]
        by_role = [name for name in texts if role is not None and role_of(name) == role and roles.count(role) == 1]
        if by_heading:
            found[column.name] = texts[column.name if column.name in texts else by_heading[0]]
        elif by_role and role == AGE and is_number(text := texts[by_role[0]]):
            years = float(text.replace(",", ".")) * years_per_unit(by_role[0])
            found[column.name] = f"{years / years_per_unit(column.name):f}"
        elif by_role:
            found[column.name] = texts[by_role[0]]
    return found


def _each_person_once(cohort: StructureCohort, rows: np.ndarray) -> np.ndarray:
    """A person's visits are not independent, so one stands for all."""
    people = cohort.variables.people(len(cohort.ids))
    return np.sort(rows[np.unique(people[rows], return_index=True)[1]])


def value_wanted(column: Variable) -> InputError:
    wanted = f"one of {', '.join(column.levels)}" if column.levels else "a number"
    cause = f"the norms are adjusted for it, and it must be {wanted}"
    return InputError(f'"{column.name}"', cause, "Give its value with `values`")


def _coded(column: Variable, text: str) -> float:
    if not column.levels and is_number(text):
        return float(text.replace(",", "."))
    fitting = [code for code, level in enumerate(column.levels) if level.casefold() == text.casefold()]
    if not fitting and role_of_column(column) == SEX:
        # F stands for female, and the reverse.
        pairs = ((level.casefold(), text.casefold()) for level in column.levels)
        fitting = [
            code for code, (level, given) in enumerate(pairs) if level.startswith(given) or given.startswith(level)
        ]
    if len(fitting) != 1:
        raise value_wanted(column)
    return fitting[0]
