"""The linear model of a study: what is compared between people, and what within them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from homolog.core.errors import InputError
from homolog.core.results import Result

# With less of its variance left after the covariates, an effect cannot be told from theirs.
LEAST_INDEPENDENT = 0.05
FEWEST_PEOPLE = 3


@dataclass(frozen=True, eq=False, repr=False)
class Variable(Result):
    """A column of the table: quantities, or indices into its `levels`."""

    name: str
    values: np.ndarray
    levels: tuple[str, ...]

    def columns(self) -> np.ndarray:
        """For a factor, one for each level that occurs but the first."""
        return (
            (self.values[:, None] == np.unique(self.values)[1:]).astype(float) if self.levels else self.values[:, None]
        )

    def cells(self) -> list[str | float]:
        return [self.levels[code] for code in self.values] if self.levels else self.values.tolist()

    def only(self, rows: np.ndarray) -> Variable:
        if not self.levels:
            return replace(self, values=self.values[rows])
        present, codes = np.unique(self.values[rows], return_inverse=True)
        return Variable(self.name, codes, tuple(self.levels[code] for code in present))


@dataclass(frozen=True, eq=False)
class Variables:
    tested: Variable | None = None
    covariates: tuple[Variable, ...] = ()
    person: Variable | None = None

    def only(self, rows: np.ndarray) -> Variables:
        tested, person = (variable.only(rows) if variable else None for variable in (self.tested, self.person))
        return Variables(tested, tuple(covariate.only(rows) for covariate in self.covariates), person)

    def nuisance(self, count: int) -> np.ndarray:
        return np.hstack([np.ones((count, 1)), *(covariate.columns() for covariate in self.covariates)])


@dataclass(frozen=True, eq=False)
class Design:
    """One comparison. Between people a row is a person's mean; within them, a visit less that person's mean.

    `people` (subjects,) numbers whose each subject is. `visits` are the subjects that give the rows, within people,
    and each row is multiplied by one of `scales`.
    `nuisance` and `effect` (rows, k) are orthonormal, and together span the model.
    `slopes` (effects, rows) gives the tested coefficients. Rows of one of the `strata` may share a spread.
    """

    people: np.ndarray
    visits: np.ndarray | None
    nuisance: np.ndarray
    effect: np.ndarray
    slopes: np.ndarray
    strata: np.ndarray
    scales: np.ndarray

    @property
    def within_person(self) -> bool:
        return self.visits is not None

    @cached_property
    def units(self) -> np.ndarray:
        """For each row, its person, counted from 0. People are independent, and a person's rows are not."""
        if self.visits is None:
            return np.arange(len(self.effect))
        return np.unique(self.people[self.visits], return_inverse=True)[1]

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def degrees_of_freedom(self) -> int:
        """The residual degrees of freedom."""
        means = self.unit_count if self.within_person else 0
        return len(self.effect) - means - self.nuisance.shape[1] - self.effect.shape[1]

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """Values (subjects, n) on the rows, less what the covariates explain: the residuals of the null model."""
        rows = self.scales * _rows(values, self.people, self.visits)
        return rows - self.nuisance @ (self.nuisance.T @ rows)


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sum of the rows of each group. Groups are numbered from 0, without gaps."""
    order = np.argsort(groups, kind="stable")
    return np.add.reduceat(values[order], np.searchsorted(groups[order], np.arange(groups.max() + 1)))


def _rows(values: np.ndarray, people: np.ndarray, visits: np.ndarray | None) -> np.ndarray:
    means = group_sums(values, people) / np.bincount(people)[:, None]
    return means if visits is None else (values - means[people])[visits]


def _span(columns: np.ndarray) -> np.ndarray:
    left, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, strengths > 1e-8]


def build_design(variables: Variables) -> Design | None:
    """The study's main comparison, or None if nothing is tested.

    It is within people if the tested variable changes in most of them, or varies more within them than between them.
    """
    tested = variables.tested
    person = variables.person
    if tested is None:
        return None
    if not np.ptp(tested.values):
        raise InputError(f'"{tested.name}"', "it is the same for every subject", "Test another column")
    if person is None:
        return comparison(variables, tested, within=False)
    columns = tested.columns()
    squares = (_rows(columns, person.values, np.arange(len(columns))) ** 2).sum(1)
    changing = np.mean(group_sums(squares, person.values) > 1e-12)
    share_within = squares.sum() / ((columns - columns.mean(0)) ** 2).sum()
    return comparison(variables, tested, within=bool(max(changing, share_within) > 0.5))


def other_design(variables: Variables, main: Design) -> Design | None:
    """The comparison within people beside a main one between them, or the reverse, if the table allows it."""
    if variables.tested is None or variables.person is None:
        return None
    try:
        return comparison(variables, variables.tested, within=not main.within_person)
    except InputError:
        return None


def _evening_scales(changes: np.ndarray, people: np.ndarray) -> np.ndarray:
    """(rows, 1). A long follow-up gives a surer slope, but still only one person's.

    These are the weights of a random-slope model in which the median person's slope is half noise. With plain least
    squares a few people decide, and the test rejects too often where slopes are skewed.
    """
    units = np.unique(people, return_inverse=True)[1]
    information = group_sums((changes**2).sum(1), units)
    usual = np.median(information)
    return np.sqrt(2 * usual / (information + usual))[units, None]


def comparison(variables: Variables, tested: Variable, *, within: bool) -> Design:
    """Between people, or `within` them. Raises InputError if the table does not allow it."""
    subject = f'"{tested.name}"'
    columns = tested.columns()
    people = np.arange(len(columns)) if variables.person is None else variables.person.values
    for code, level in enumerate(tested.levels):
        if len(np.unique(people[tested.values == code])) < 2:
            raise InputError(subject, f'the group "{level}" has only one member', "Check its spelling, or exclude it")
    visits = None
    scales = np.ones((people.max() + 1, 1))
    if within:
        changes = np.abs(_rows(columns, people, np.arange(len(columns)))).max(1) > 1e-9
        changers = np.unique(people[changes])
        if len(changers) < FEWEST_PEOPLE:
            cause = f"it changes in only {len(changers)} of the people, whose slopes are what is tested"
            raise InputError(subject, cause, "Add people, or match the visits of one person")
        visits = np.flatnonzero(np.isin(people, changers))
        scales = _evening_scales(_rows(columns, people, visits), people[visits])
    covariates = variables.nuisance(len(columns))
    nuisance = _span(scales * _rows(covariates / np.maximum(covariates.std(0), 1e-3), people, visits))
    own = scales * _rows(columns, people, visits)
    spanned = _span((own - own.mean(0)) / np.abs(own).max())
    overlap = nuisance.T @ spanned
    unexplained = 1 - np.linalg.eigvalsh(overlap.T @ overlap)
    if spanned.shape[1] < own.shape[1] or unexplained.min() < LEAST_INDEPENDENT:
        names = ", ".join(f'"{other.name}"' for other in (*variables.covariates, *filter(None, [variables.person])))
        raise InputError(subject, f"it is confounded with {names}", "Their effects cannot be told apart")
    left = own - nuisance @ (nuisance.T @ own)
    strata = np.zeros(len(own), int)
    if tested.levels and not within:
        usual_group = np.c_[1 - own.sum(1), own].argmax(1)
        strata = np.unique(usual_group, return_inverse=True)[1]
    design = Design(people, visits, nuisance, np.linalg.qr(left)[0], np.linalg.pinv(left), strata, scales)
    if min(design.degrees_of_freedom, design.unit_count - own.shape[1]) < 2:
        raise InputError(subject, "there are too few subjects for so many terms", "Add subjects or drop covariates")
    return design
