"""Heads that lie in another space than the rest of a study, as a template's, which would pass for a difference."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress

import numpy as np

from homolog.core.analysis.quality.visits import HEAD_SIZE_RATIO, may_grow
from homolog.core.analysis.study.controls import AGE, role_of, usual_adjustments
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.dates import GROWN, years_per_unit
from homolog.core.base.errors import listed
from homolog.core.base.verdict import Check
from homolog.core.stats.design import group_means

# Of two groups' mean volumes. Men's heads are about an eighth larger than women's, and MNI space a third.
GROUP_RATIO = 1.2
REMEDY = "Some may be in another space, such as a template's: give all in the scanner's, and a child's age."


def space_checks(cohort: StructureCohort) -> Iterator[Check]:
    """Between the groups that are tested, and between the visits of each person."""
    if cohort.head_sizes is None or not (known := np.isfinite(cohort.head_sizes)).any():
        return
    logs = np.log(cohort.head_sizes[known])
    growing = _may_grow(cohort, cohort.head_sizes)[known]
    for groups in (variable.only(np.flatnonzero(known)) for variable in cohort.variables.term if variable.levels):
        means = group_means(logs[:, None], groups.values)[:, 0]
        smallest, largest = int(means.argmin()), int(means.argmax())
        if growing[groups.values == smallest].mean() < 0.5:
            ratio = float(np.exp(np.ptp(means)))
            larger = f'"{groups.levels[largest]}" are {ratio - 1:.0%} larger than in "{groups.levels[smallest]}"'
            yield Check("head_size", ratio, (GROUP_RATIO, None), f"The heads in {larger}. {REMEDY}")
    if (person := cohort.variables.person) is not None:
        person = person.only(np.flatnonzero(known))
        visits = [person.values == code for code in range(len(person.levels))]
        ratios = np.array([1.0 if growing[rows].any() else np.exp(np.ptp(logs[rows])) for rows in visits])
        uneven = listed(list(compress(person.levels, ratios > HEAD_SIZE_RATIO[0])), 5)
        reason = f"The head's size differs between the visits of {uneven}. {REMEDY}"
        yield Check("head_size", float(ratios.max()), (HEAD_SIZE_RATIO[0], None), reason)


def _may_grow(cohort: StructureCohort, head_sizes: np.ndarray) -> np.ndarray:
    immature = np.zeros(len(head_sizes), bool)
    for ages in (column for column in usual_adjustments(cohort) if role_of(column.name) == AGE):
        immature = ages.values * years_per_unit(ages.name) < GROWN
    return np.array(list(map(may_grow, immature, head_sizes)))
