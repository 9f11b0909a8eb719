"""The people of a study, described by the columns of its table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from homolog.core.analysis.study.columns import blanks_in, factor_of
from homolog.core.analysis.study.keys import VISIT_HEADING
from homolog.core.analysis.study.rates import groups_of, time_of
from homolog.core.analysis.study.result import Cohort
from homolog.core.base.results import Result
from homolog.core.io.sheets import heading_key, is_number

# With more, a column tells people apart rather than groups them.
MOST_LEVELS = 40
GROUP_COLUMNS = ("column", "level", "group", "people", "count", "mean", "sd", "min", "max")
VISITS = "visits"


@dataclass(frozen=True, eq=False, repr=False)
class Column(Result):
    """For each subject a quantity, or an index into the `levels`. What is not known is NaN."""

    values: np.ndarray
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, cells: Sequence[str], *, as_categories: bool = False) -> Column:
        blanks = blanks_in(list(cells))
        filled = {cell for cell in cells if cell not in blanks}
        if not as_categories and len(filled) > 2 and 2 * sum(map(is_number, filled)) > len(filled):
            return cls(np.array([float(cell.replace(",", ".")) if is_number(cell) else np.nan for cell in cells]))
        factor = factor_of("", [None if cell in blanks else cell for cell in cells])
        return cls(np.where(factor.values < 0, np.nan, factor.values), factor.levels)

    @property
    def is_informative(self) -> bool:
        return len(self.levels) <= MOST_LEVELS and len(np.unique(self.values[np.isfinite(self.values)])) > 1

    def cells(self) -> list[str | float | None]:
        return [
            None if np.isnan(value) else self.levels[int(value)] if self.levels else value
            for value in self.values.tolist()
        ]


def study_columns(cohort: Cohort, ids: Sequence[str]) -> dict[str, Column]:
    """Those of the model come first, and the groups of a test have their reference first."""
    variables = cohort.most_complete.variables
    modelled = {variable.name: variable for variable in variables.every}
    cells = {
        name: dict(zip(cohort.most_complete.ids, map(str, variable.cells()), strict=True))
        for name, variable in modelled.items()
    }
    if (sheet := cohort.sheet) is not None:
        unwanted = *sheet.found, variables.person and variables.person.name
        for heading in (heading for heading in sheet.headings if heading not in unwanted):
            cells[heading] = dict(zip(sheet.ids, sheet.text(heading), strict=True))
    columns = {}
    for heading, by_id in cells.items():
        levels = modelled[heading].levels if heading in modelled else ()
        column = Column.of([by_id.get(name, "") for name in ids], as_categories=bool(levels))
        if levels and set(column.levels) <= set(levels):
            codes = [np.nan if cell is None else levels.index(str(cell)) for cell in column.cells()]
            column = Column(np.array(codes, float), levels)
        if column.is_informative:
            columns[heading] = column
    return columns


def group_records(cohort: Cohort) -> list[dict[str, Any]]:
    """A paper's Table 1: for each tested group, each column at each person's first visit."""
    ids = cohort.ids
    variables = cohort.most_complete.variables
    columns = study_columns(cohort, ids)
    groups = columns.pop(groups_of(variables, 1).name, Column(np.zeros(len(ids)), ("all",)))
    time = time_of(variables)
    times = columns.pop(time.name).values if time and time.name in columns else None
    visits: dict[str, list[int]] = {}
    for row in range(len(ids)) if times is None else np.argsort(times).tolist():
        visits.setdefault(cohort.person_of[ids[row]], []).append(row)
    first = [rows[0] for rows in visits.values()]
    described = {}
    if len(first) < len(ids):
        described[VISITS] = Column(np.array([len(rows) for rows in visits.values()], float))
    if time is not None and times is not None:
        described[f"follow-up ({time.unit or time.name})"] = Column(
            np.array([np.ptp(times[rows]) for rows in visits.values()])
        )
    for heading, column in columns.items():
        if not VISIT_HEADING.fullmatch(heading_key(heading)):
            described[heading] = Column(column.values[first], column.levels)
    records = []
    for code, group in enumerate(groups.levels):
        members = groups.values[first] == code
        records.append(dict.fromkeys(GROUP_COLUMNS) | {"group": group, "people": int(members.sum())})
        for heading, column in described.items():
            known = column.values[members & np.isfinite(column.values)]
            start = dict.fromkeys(GROUP_COLUMNS) | {"column": heading, "group": group, "people": len(known)}
            counts = enumerate(column.levels)
            records += [start | {"level": level, "count": int(np.sum(known == code))} for code, level in counts]
            if not column.levels:
                records.append(start | _spread(known))
    return records


def _spread(values: np.ndarray) -> dict[str, float]:
    if not len(values):
        return {}
    sd = float(values.std(ddof=1)) if len(values) > 1 else np.nan
    return {"mean": float(values.mean()), "sd": sd, "min": float(values.min()), "max": float(values.max())}
