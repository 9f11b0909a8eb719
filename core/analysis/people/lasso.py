"""People who were picked out by their shapes, kept as a column of their study."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress, count

import numpy as np

from homolog.core.analysis.people.space import PeopleSpace
from homolog.core.analysis.study.checks import LASSOED
from homolog.core.analysis.study.described import Column
from homolog.core.analysis.study.result import Cohort

LEVELS = ("no", "yes")


def with_lasso_column(cohort: Cohort, space: PeopleSpace, inside: np.ndarray) -> tuple[Cohort, PeopleSpace, str]:
    """The study and the space with a new column, and its heading."""
    assert cohort.sheet is not None
    headings = (f"{LASSOED}_{number}" for number in count(1))
    heading = next(heading for heading in headings if heading not in cohort.sheet.headings)
    chosen = set(compress(space.ids, inside))
    sheet = cohort.sheet.with_column(heading, (LEVELS[name in chosen] for name in cohort.sheet.ids))
    structures = tuple(replace(structure, sheet=sheet) for structure in cohort.structures)
    marks = replace(space.marks, columns=space.marks.columns | {heading: Column(inside.astype(float), LEVELS)})
    return replace(cohort, structures=structures), replace(space, marks=marks), heading
