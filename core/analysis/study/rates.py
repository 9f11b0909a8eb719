"""Each person's rate of change in volume, and each group's. They describe the data, and no covariate adjusts them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.stats.design import Variable, Variables
from homolog.core.stats.trials import mean_interval, trial_size

FEWEST_PEOPLE = 3
EVERYONE = "all"


@dataclass(frozen=True, eq=False)
class Arm:
    """One group's `slopes` of log volume, one for each person. Its `usual` ones are the reference group's."""

    group: str
    slopes: np.ndarray
    usual: np.ndarray | None

    @property
    def percents(self) -> np.ndarray:
        """The mean rate, and the ends of its 95% interval."""
        return 100 * np.expm1([self.slopes.mean(), *mean_interval(self.slopes)])

    def trial_size(self, slowing: float, *, beyond_reference: bool) -> tuple[float, float, float] | None:
        """`slowing` is in percent."""
        if beyond_reference and self.usual is None:
            return None
        return trial_size(self.slopes, slowing / 100, self.usual if beyond_reference else None)


def time_of(variables: Variables) -> Variable | None:
    """The one quantity of the tested term that changes within people."""
    changing = variables.changing
    return changing[0] if len(changing) == 1 and changing[0].is_linear else None


def groups_of(variables: Variables, count: int) -> Variable:
    """The tested term's first groups of people. Without any, all are in one."""
    steady = (variable for variable in variables.term if variable.levels and variable not in variables.changing)
    return next(steady, Variable("", np.zeros(count, int), (EVERYONE,)))


def arms_of(cohort: StructureCohort) -> list[Arm]:
    if (time := time_of(cohort.variables)) is None:
        return []
    groups = groups_of(cohort.variables, len(cohort.ids))
    people = cohort.variables.people(len(cohort.ids))
    usable = cohort.in_volumes & np.isfinite(cohort.volumes)
    slopes: list[list[float]] = [[] for _ in groups.levels]
    for person in np.unique(people[usable]):
        rows = np.flatnonzero(usable & (people == person))
        if np.ptp(time.values[rows]):
            slopes[groups.values[rows[0]]].append(np.polyfit(time.values[rows], np.log(cohort.volumes[rows]), 1)[0])
    reference = np.array(slopes[0]) if len(slopes[0]) >= FEWEST_PEOPLE else None
    return [
        Arm(level, np.array(rates), reference if code else None)
        for code, (level, rates) in enumerate(zip(groups.levels, slopes, strict=True))
        if len(rates) >= FEWEST_PEOPLE
    ]
