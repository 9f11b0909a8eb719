"""The linear model of a study: what is compared between people, and what within them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import TypeVar

import numpy as np

from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError
from homolog.core.base.results import Result

# With less of its variance left after the covariates, an effect cannot be told from theirs.
LEAST_INDEPENDENT = 0.05
FEWEST_PEOPLE = 3
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False, repr=False)
class Variable(Result):
    """A column of the table: quantities, or indices into its `levels`.

    The basis of a curve has values (subjects, k), and `steps` say what each column's slope means.
    """

    name: str
    values: np.ndarray
    levels: tuple[str, ...]
    steps: tuple[str, ...] = ()
    unit: str = ""

    @property
    def is_linear(self) -> bool:
        return not self.levels and not self.steps

    def indicators(self) -> np.ndarray:
        """Of a factor, a column for each level that occurs."""
        return (self.values[:, None] == np.unique(self.values)).astype(float)

    def columns(self) -> np.ndarray:
        """For a factor, one for each level that occurs but the first."""
        return self.indicators()[:, 1:] if self.levels else self.values.reshape(len(self.values), -1)

    @property
    def contrasts(self) -> list[str]:
        """What a positive slope means, for each of its columns."""
        differences = [f"{level} minus {self.levels[0]}" for level in self.levels[1:]]
        return differences or list(self.steps) or [self.per_unit]

    @property
    def bare_name(self) -> str:
        """Without its unit."""
        if not self.unit:
            return self.name
        words = re.sub(r"[(\[].*?[)\]]|_", " ", self.name).split()
        return " ".join(word for word in words if word.casefold() not in (self.unit, self.unit.removesuffix("s")))

    @property
    def per_unit(self) -> str:
        """Such as "per year of age"."""
        if not self.unit:
            return f"per unit increase in {self.name}"
        one = self.unit.removesuffix("s") if len(self.unit) > 3 and self.unit.islower() else self.unit
        return f"per {one}" if self.noun.casefold() == "time" else f"per {one} of {self.noun}"

    @property
    def noun(self) -> str:
        """For a sentence, in which a column "weeks" is time."""
        return "time" if not self.bare_name or self.bare_name.startswith("since ") else self.bare_name

    @property
    def title(self) -> str:
        """For an axis."""
        return f"{self.noun} ({self.unit})" if self.unit else self.name

    def cells(self) -> list[str | float]:
        return [self.levels[code] for code in self.values] if self.levels else self.values.tolist()

    def only(self, rows: np.ndarray) -> Variable:
        if not self.levels:
            return replace(self, values=self.values[rows])
        present, codes = np.unique(self.values[rows], return_inverse=True)
        return Variable(self.name, codes, tuple(self.levels[code] for code in present))


@dataclass(frozen=True, eq=False)
class Variables:
    """`tested` and the `covariates` are columns of the table, and the `transformed` are a formula's functions of them.

    The tested term is `tested`, or the transformed one named `tested_as`, alone or times those that are named in `by`.
    `interactions` name the model's other products. Every variable has a main effect, but those `without_main_effect`.
    Each person's mean of the terms in `rate_covariates` acts on what changes within people in the tested term.
    With a `level`, only that group is held against the reference. The `site` names a covariate whose levels
    may also differ in spread.
    """

    tested: Variable | None = None
    covariates: tuple[Variable, ...] = ()
    person: Variable | None = None
    by: tuple[str, ...] = ()
    interactions: tuple[tuple[str, ...], ...] = ()
    level: str | None = None
    transformed: tuple[Variable, ...] = ()
    tested_as: str | None = None
    without_main_effect: tuple[str, ...] = ()
    rate_covariates: tuple[tuple[str, ...], ...] = ()
    site: str | None = None

    def mapped(self, change: Callable[[Variable], Variable]) -> Variables:
        tested, person = (change(variable) if variable else None for variable in (self.tested, self.person))
        covariates = tuple(map(change, self.covariates))
        transformed = tuple(map(change, self.transformed))
        return replace(self, tested=tested, covariates=covariates, person=person, transformed=transformed)

    def only(self, rows: np.ndarray) -> Variables:
        return self.mapped(lambda variable: variable.only(rows))

    def sliced(self, rows: np.ndarray) -> Variables:
        """Unlike `only`, it keeps the levels that these rows lack."""
        return self.mapped(lambda variable: replace(variable, values=variable.values[rows]))

    @property
    def every(self) -> list[Variable]:
        """The table's columns that are in the model."""
        return [variable for variable in (self.tested, *self.covariates) if variable]

    def named(self, names: Sequence[str]) -> list[Variable]:
        by_name = {variable.name: variable for variable in (*self.every, *self.transformed)}
        return [by_name[name] for name in names]

    @property
    def term(self) -> list[Variable]:
        return self.named(self.term_names)

    @property
    def term_names(self) -> tuple[str, ...]:
        return (self.tested_as or self.tested.name, *self.by) if self.tested else ()

    @property
    def other_terms(self) -> list[tuple[str, ...]]:
        """All of the model but the tested one, each as its variables' names."""
        names = (variable.name for variable in (*self.every, *self.transformed))
        terms = [*((name,) for name in names if name not in self.without_main_effect), *self.interactions]
        return [term for term in terms if set(term) != set(self.term_names)]

    def has_term(self, names: Sequence[str]) -> bool:
        return set(names) in map(set, (self.term_names, *self.other_terms))

    @property
    def changing(self) -> list[Variable]:
        """Those of the tested term that change within people."""
        return [variable for variable in self.term if _changes_within(variable, self.person)]

    @property
    def compares_rates(self) -> bool:
        """Whether the tested term holds a change within people against something that differs between them."""
        return 0 < len(self.changing) < len(self.term)

    @property
    def term_name(self) -> str:
        return " × ".join(self.term_names)

    @property
    def effects(self) -> list[int]:
        """Those of the term's columns that are tested."""
        levels = product(*(variable.levels[1:] or variable.contrasts for variable in self.term))
        return [
            column for column, combination in enumerate(levels) if self.level is None or self.level == combination[0]
        ]

    @property
    def contrasts(self) -> list[str]:
        """What a positive value means, for each of the `effects`."""
        every = [", ".join(parts) for parts in product(*(variable.contrasts for variable in self.term))]
        return [every[column] for column in self.effects] if self.tested else []

    def people(self, count: int) -> np.ndarray:
        """Whose each subject is. Without a column of people, each is their own."""
        return np.arange(count) if self.person is None else self.person.values

    def groups(self, count: int) -> np.ndarray:
        """Each subject's, numbered from 0 without gaps. If no groups are tested, all are in one."""
        tested = self.tested
        return np.unique(tested.values, return_inverse=True)[1] if tested and tested.levels else np.zeros(count, int)

    def columns(self, names: Sequence[str]) -> np.ndarray:
        """Of a term. As in R, a factor keeps all its levels in a product whose other part is not in the model.

        Where the lower terms are all there, the factors are centred, so that those are the ones at the sample's mean.
        """
        if len(names) == 1:
            return self.named(names)[0].columns()
        parts = []
        for variable in self.named(names):
            others = [name for name in names if name != variable.name]
            if all(map(self.has_term, _subsets(others))):
                parts.append(_centred(variable.columns()))
            elif variable.levels and not self.has_term(others):
                parts.append(variable.indicators())
            else:
                parts.append(variable.columns())
        return _product(parts)

    def nuisance(self, count: int) -> np.ndarray:
        return np.hstack([np.ones((count, 1)), *map(self.columns, self.other_terms)])

    def on_rate(self, columns: np.ndarray) -> np.ndarray:
        """Each person's mean of the `columns` (subjects, k), times what changes within people in the tested term."""
        means = _centred(self._person_means(columns))
        changes = [_centred(variable.columns()) for variable in self.changing]
        return np.hstack([_product([means, *part]) for part in _subsets(changes)])

    def varies_between(self, names: Sequence[str]) -> bool:
        """Whether people differ in their means of a term."""
        columns = self.columns(names)
        return _varies(_centred(self._person_means(columns)), columns)

    def varies_within(self, names: Sequence[str]) -> bool:
        """Whether a term changes within anyone."""
        columns = self.columns(names)
        return _varies(columns - self._person_means(columns), columns)

    def _person_means(self, columns: np.ndarray) -> np.ndarray:
        """On each of that person's rows."""
        people = np.unique(self.people(len(columns)), return_inverse=True)[1]
        return group_means(columns, people)[people]


def _varies(departures: np.ndarray, columns: np.ndarray) -> bool:
    """By more than rounding."""
    return bool((np.abs(departures) > 1e-9 * np.abs(columns).max(0)).any())


def _subsets(items: Sequence[Item]) -> list[tuple[Item, ...]]:
    return [part for size in range(1, len(items) + 1) for part in combinations(items, size)]


def _centred(columns: np.ndarray) -> np.ndarray:
    return columns - columns.mean(0)


def _product(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Each column of each part times each of the others'."""
    columns = parts[0]
    for part in parts[1:]:
        columns = (columns[:, :, None] * part[:, None]).reshape(len(columns), -1)
    return columns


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

    def only(self, effects: Sequence[int]) -> Design:
        """The same model, in which only these of the effects are tested."""
        slopes = self.slopes[list(effects)]
        effect = np.linalg.qr(slopes.T)[0]
        rest = span(self.effect - effect @ (effect.T @ self.effect))
        return replace(self, nuisance=np.hstack([self.nuisance, rest]), effect=effect, slopes=slopes)

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """Values (subjects, n) on the rows, less what the covariates explain: the residuals of the null model."""
        rows = self.scales * _rows(values, self.people, self.visits)
        return rows - self.nuisance @ (self.nuisance.T @ rows)


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sum of the rows of each group. Groups are numbered from 0, without gaps."""
    order = np.argsort(groups, kind="stable")
    return np.add.reduceat(values[order], np.searchsorted(groups[order], np.arange(groups.max() + 1)))


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return group_sums(values, groups) / np.bincount(groups)[:, None]


def _rows(values: np.ndarray, people: np.ndarray, visits: np.ndarray | None) -> np.ndarray:
    means = group_means(values, people)
    return means if visits is None else (values - means[people])[visits]


def span(columns: np.ndarray, weakest: float = 1e-8) -> np.ndarray:
    """An orthonormal basis, without the directions that are weaker."""
    left, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, strengths > weakest]


def build_design(variables: Variables) -> Design | None:
    """The study's main comparison, or None if nothing is tested."""
    return comparison(variables, within=is_within(variables)) if variables.tested else None


def is_within(variables: Variables) -> bool:
    """Whether the main comparison is within people, as it is if any variable of the tested term is."""
    return bool(variables.changing)


def _changes_within(variable: Variable, person: Variable | None) -> bool:
    """Whether it changes in most people, or varies more within them than between them."""
    if person is None or not np.ptp(variable.values):
        return False
    columns = variable.columns()
    squares = (_rows(columns, person.values, np.arange(len(columns))) ** 2).sum(1)
    changing = np.mean(group_sums(squares, person.values) > 1e-12)
    share_within = squares.sum() / ((columns - columns.mean(0)) ** 2).sum()
    return bool(max(changing, share_within) > 0.5)


def other_design(variables: Variables, main: Design) -> Design | None:
    """The comparison within people beside a main one between them, or the reverse, if the table allows it."""
    if variables.person is None or variables.by:
        return None
    try:
        return comparison(variables, within=not main.within_person)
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


def _strata(variables: Variables, people: np.ndarray, visits: np.ndarray | None) -> np.ndarray:
    """For each row, its cell among the tested term's groups of people."""
    cells = np.zeros(people.max() + 1, int)
    for variable in variables.term:
        if variable.levels and (visits is None or not _changes_within(variable, variables.person)):
            usual_group = group_sums(np.eye(len(variable.levels))[variable.values], people).argmax(1)
            cells = cells * len(variable.levels) + usual_group
    return np.unique(cells if visits is None else cells[people[visits]], return_inverse=True)[1]


def _check_groups(variables: Variables, people: np.ndarray) -> None:
    for variable in variables.term:
        subject = f'"{variable.name}"'
        if not np.ptp(variable.values):
            raise InputError(subject, "it is the same for every subject", "Test another column")
        for code, level in enumerate(variable.levels):
            if len(np.unique(people[variable.values == code])) < 2:
                cause = f'the group "{level}" has only one member'
                raise InputError(subject, cause, "Check its spelling, or exclude it")
    if not variables.effects:
        raise InputError(f'"{variables.level}"', "no subject of that group is left", "Choose another contrast")


def comparison(variables: Variables, *, within: bool, weights: np.ndarray | None = None) -> Design:
    """Between people, or `within` them, who may have `weights`. Raises InputError if the table does not allow it."""
    subject = f'"{variables.term_name}"'
    term = variables.term
    people = variables.people(len(term[0].values))
    _check_groups(variables, people)
    columns = variables.columns(variables.term_names)
    covariates = variables.nuisance(len(columns))
    between_columns = 0
    visits = None
    scales = np.ones((people.max() + 1, 1))
    if within:
        changing = _product([_centred(variable.columns()) for variable in variables.changing or term])
        changes = np.abs(_rows(changing, people, np.arange(len(changing)))).max(1) > 1e-9
        changers = np.unique(people[changes])
        if len(changers) < FEWEST_PEOPLE:
            cause = f"it changes in only {len(changers)} of the people, whose slopes are what is tested"
            raise InputError(subject, cause, "Add people, or match the visits of one person")
        visits = np.flatnonzero(np.isin(people, changers))
        scales = _evening_scales(_rows(changing, people, visits), people[visits])
        if variables.rate_covariates:
            acting = np.hstack([variables.columns(names) for names in variables.rate_covariates])
            covariates = np.hstack([covariates, variables.on_rate(acting)])
            between_columns = acting.shape[1] + 1
    if weights is not None:
        scales = scales * (weights if visits is None else weights[people[visits]])[:, None]
    nuisance = span(scales * _rows(covariates / np.maximum(covariates.std(0), 1e-3), people, visits))
    tested_columns = scales * _rows(columns, people, visits)
    spanned = span((tested_columns - tested_columns.mean(0)) / np.abs(tested_columns).max())
    overlap = nuisance.T @ spanned
    unexplained = 1 - np.linalg.eigvalsh(overlap.T @ overlap)
    if spanned.shape[1] < tested_columns.shape[1] or unexplained.min() < LEAST_INDEPENDENT:
        others = [" × ".join(names) for names in variables.other_terms]
        names = ", ".join(f'"{name}"' for name in others + ([variables.person.name] if variables.person else []))
        raise InputError(subject, f"it is confounded with {names}", "Their effects cannot be told apart")
    left = tested_columns - nuisance @ (nuisance.T @ tested_columns)
    strata = _strata(variables, people, visits)
    design = Design(people, visits, nuisance, np.linalg.qr(left)[0], np.linalg.pinv(left), strata, scales)
    if min(design.degrees_of_freedom, design.unit_count - tested_columns.shape[1] - between_columns) < 2:
        raise InputError(subject, "there are too few subjects for so many terms", "Add subjects or drop covariates")
    if variables.by and np.bincount(strata[np.unique(design.units, return_index=True)[1]]).min() < 2:
        raise InputError(subject, "one of its groups has only one person", "Add people, or test the main effects")
    return design if variables.level is None else design.only(variables.effects)
