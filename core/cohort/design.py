"""The linear model of a study, and what may be permuted in it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from homolog.core.errors import InputError

# With less of its variance left after the covariates, an effect cannot be told from theirs.
LEAST_INDEPENDENT = 0.05


@dataclass(frozen=True, eq=False)
class Variable:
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
    """The model over its units, which are the subjects, or whole people if a person's visits are averaged.

    `nuisance` and `effect` are orthonormal, and together span the model. `slopes` (effects, units) gives the tested
    coefficients. Units are permuted within their `blocks`, whose means are taken out of everything beforehand.
    """

    units: np.ndarray
    blocks: np.ndarray
    nuisance: np.ndarray
    effect: np.ndarray
    slopes: np.ndarray

    @property
    def freedom(self) -> int:
        return len(self.blocks) - self.blocks.max() - 1 - self.nuisance.shape[1] - self.effect.shape[1]

    @property
    def within_person(self) -> bool:
        return bool(self.blocks.any())

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """Values (subjects, n) on the units, less what the blocks and the covariates explain."""
        centred = _centred(_means(values, self.units), self.blocks)
        return centred - self.nuisance @ (self.nuisance.T @ centred)

    def permutations(self, count: int, rng: np.random.Generator) -> np.ndarray:
        orders = np.empty((count, len(self.blocks)), np.int32)
        orders[:, np.argsort(self.blocks, kind="stable")] = np.argsort(self.blocks + rng.random(orders.shape), axis=1)
        return orders


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    if len(np.unique(groups)) == len(groups):
        return values[np.argsort(groups)]
    members = np.eye(groups.max() + 1)[groups]
    return members.T @ values / members.sum(0)[:, None]


def _centred(values: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    return values - _means(values, blocks)[blocks]


def _span(columns: np.ndarray) -> np.ndarray:
    left, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, strengths > 1e-8]


def build_design(variables: Variables) -> Design | None:
    """None if nothing is tested. What varies within people is tested within them; anything else, between people."""
    tested, person = variables.tested, variables.person
    if tested is None:
        return None
    subject, columns = f'"{tested.name}"', tested.columns()
    if not np.ptp(tested.values):
        raise InputError(subject, "it is the same for every subject", "Test another column")
    units, blocks = np.arange(len(columns)), np.zeros(len(columns), int)
    if person is not None and np.abs(_centred(columns, person.values)).max() > 1e-9:
        blocks = person.values
    elif person is not None:
        units, blocks = person.values, np.zeros(len(person.levels), int)
    for code, level in enumerate(tested.levels):
        if len(np.unique(units[tested.values == code])) < 2:
            raise InputError(subject, f'the group "{level}" has only one member', "Check its spelling, or exclude it")
    covariates = variables.nuisance(len(columns))
    nuisance = _span(_centred(_means(covariates / np.maximum(covariates.std(0), 1e-3), units), blocks))
    own = _centred(_means(columns, units), blocks)
    left = own - nuisance @ (nuisance.T @ own)
    spanned = _span(own / np.abs(own).max())
    unexplained = np.linalg.eigvalsh(np.eye(spanned.shape[1]) - spanned.T @ nuisance @ nuisance.T @ spanned)
    if spanned.shape[1] < own.shape[1] or unexplained.min() < LEAST_INDEPENDENT:
        names = ", ".join(f'"{other.name}"' for other in (*variables.covariates, *filter(None, [person])))
        raise InputError(subject, f"it is confounded with {names}", "Their effects cannot be told apart")
    design = Design(units, blocks, nuisance, np.linalg.qr(left)[0], np.linalg.pinv(left))
    if design.freedom < 2:
        raise InputError(subject, "there are too few subjects for so many terms", "Add subjects or drop covariates")
    return design
