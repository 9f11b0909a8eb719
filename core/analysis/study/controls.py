"""Who of a saved study serves as norms. Where that is not certain, the user is asked."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.study.columns import BLANKS, read_variable
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.analysis.study.variables import reference_group
from homolog.core.anatomy.names import name_words
from homolog.core.base.errors import InputError, Question, listed
from homolog.core.io.sheets import heading_key
from homolog.core.stats.design import Variable

EVERYONE = "all"
# Narrower than a test's reference group: a placebo arm and a baseline are no healthy people.
HEALTHY = re.compile(r"(healthy|normal)?(controls?|ctr?l)|healthy|normal|hc|nc|cn|wildtype|wt")
# Any other column of groups may hold diagnoses, unless the study has adjusted for it.
NO_DIAGNOSES = {"site", "scanner", "centre", "center", "handedness"}
BLANK = "(blank)"
# A column of numbers with no more values than this may hold codes of groups.
MOST_CODES = 5
AGE = "age"
SEX = "sex"
HEAD_SIZE = "head size"
SEXES = {"f", "m", "female", "male"}
ROLES = {"age": AGE, "sex": SEX, "gender": SEX} | dict.fromkeys(("icv", "etiv", "tiv", "headsize"), HEAD_SIZE)


@dataclass(frozen=True)
class Controls:
    """The `group` of a `column`, or with neither everyone."""

    column: str | None = None
    group: str | None = None

    @property
    def words(self) -> str:
        return "everyone in the study" if self.column is None else f'the group "{self.group}" of "{self.column}"'

    @property
    def choice(self) -> str:
        """As the user would ask for them."""
        return EVERYONE if self.column is None else f"{self.column}={self.group}"

    def among(self, cohort: StructureCohort) -> np.ndarray:
        """Whether each subject of the cohort is one of them."""
        if self.column is None:
            return np.ones(len(cohort.ids), bool)
        groups = _groupings(cohort).get(self.column)
        if groups is None or self.group not in groups.levels:
            return np.zeros(len(cohort.ids), bool)
        return groups.values == groups.levels.index(self.group)


def role_of(name: str) -> str | None:
    """Whether a name is that of an age, a sex or a head size."""
    return ROLES.get(heading_key(name)) or (AGE if name_words(name)[:1] == [AGE] else None)


def role_of_column(column: Variable) -> str | None:
    """A sex is also known by its values, whatever its heading."""
    holds_sexes = bool(column.levels) and {level.casefold() for level in column.levels} <= SEXES
    return SEX if holds_sexes else role_of(column.name)


def study_columns(cohort: StructureCohort) -> dict[str, Variable]:
    """The model's columns, and then the others that the study has kept. What is not known is NaN, or the code -1."""
    columns = {variable.name: variable for variable in cohort.variables.every}
    if (sheet := cohort.sheet) is None:
        return columns
    row_of = {name: row for row, name in enumerate(sheet.ids)}
    sheet = sheet.only([row_of[name] for name in cohort.ids])
    naming_people = {sheet.found[0], cohort.variables.person and cohort.variables.person.name}
    keys = list(map(heading_key, sheet.headings))
    for heading, key in zip(sheet.headings, keys, strict=True):
        if heading in columns or heading in naming_people or keys.count(key) > 1:
            continue
        filled = np.flatnonzero([cell.casefold() not in BLANKS for cell in sheet.text(heading)])
        problems: list[str] = []
        variable = read_variable(sheet.only(filled.tolist()), heading, None, problems) if len(filled) else None
        if variable is not None and (variable.levels or not problems):
            values = np.full(len(cohort.ids), -1 if variable.levels else np.nan)
            values[filled] = variable.values
            columns[heading] = Variable(heading, values, variable.levels)
    return columns


def usual_adjustments(cohort: StructureCohort) -> list[Variable]:
    """The study's columns of age, sex and head size. Half of its subjects must have a value."""
    usable = [
        column
        for column in study_columns(cohort).values()
        if (role := role_of_column(column)) and (role == SEX or not column.levels) and is_known(column).mean() > 0.5
    ]
    chosen = []
    for role in (AGE, SEX, HEAD_SIZE):
        rivals = [column for column in usable if role_of_column(column) == role]
        plain = [column for column in rivals if heading_key(column.name) in ROLES]
        # Just "age" wins over "age at onset". Among several such others, only the user's values can tell.
        chosen += plain[:1] or (rivals if role == AGE else rivals[:1])
    return chosen


def is_known(column: Variable) -> np.ndarray:
    return column.values >= 0 if column.levels else np.isfinite(column.values)


def _groupings(cohort: StructureCohort) -> dict[str, Variable]:
    """The columns that part the subjects into groups, but for their sex. The tested one comes first."""
    groupings = {}
    for name, column in study_columns(cohort).items():
        known = is_known(column)
        codes, members = np.unique(column.values[known], return_inverse=True)
        most_groups = len(known) // 2 if column.levels else min(len(known) // 2, MOST_CODES)
        if role_of_column(column) is not None or len(codes) > most_groups:
            continue
        levels = [column.levels[code] if column.levels else f"{code:g}" for code in codes]
        # A diagnosis is often left blank for those who have none.
        values = np.full(len(known), len(levels))
        values[known] = members
        groupings[name] = Variable(name, values, tuple(levels if known.all() else [*levels, BLANK]))
    return groupings


def possible_controls(cohort: StructureCohort) -> list[Controls]:
    groupings = [groups for groups in _groupings(cohort).values() if len(groups.levels) > 1]
    return [Controls(), *(Controls(groups.name, level) for groups in groupings for level in groups.levels)]


def choose_controls(cohort: StructureCohort, against: str | None) -> Controls:
    """`against` is a group, COLUMN=GROUP, "all", or None if they are to be certain."""
    groupings = _groupings(cohort)
    if against is not None:
        return _named_controls(groupings, against)
    tested = cohort.variables.tested
    if tested is not None and tested.levels and np.ptp(tested.values) and role_of_column(tested) != SEX:
        # A formula's or a contrast's reference need not be the healthy group.
        if cohort.study.group and cohort.study.reference is not None:
            return _named_controls({tested.name: tested}, cohort.study.reference)
        if len(healthy := _healthy_groups(tested)) != 1:
            raise _question(tested)
        return Controls(tested.name, healthy[0])
    modelled = {variable.name for variable in cohort.variables.every}
    for name, groups in groupings.items():
        is_harmless = name in modelled or NO_DIAGNOSES.intersection(name_words(name))
        if len(groups.levels) > 1:
            is_doubtful = bool(_healthy_groups(groups)) or not is_harmless
        else:
            # Everyone may have the same illness.
            is_doubtful = not (is_harmless or _healthy_groups(groups) or groups.levels[0][:1].isdigit())
        if is_doubtful:
            raise _question(groups)
    return Controls()


def _healthy_groups(groups: Variable) -> list[str]:
    return [level for level in groups.levels if HEALTHY.fullmatch(re.sub(r"[\s_-]", "", level.casefold()))]


def _question(groups: Variable) -> Question:
    cause = f'its column "{groups.name}" holds {listed(list(groups.levels), 6)}, and who is healthy is not certain'
    remedy = f'Name the controls with `against`, as "{groups.name}=GROUP", or give "{EVERYONE}" if everyone is one'
    return Question("norms", cause, remedy, "against")


def _named_controls(groupings: dict[str, Variable], against: str) -> Controls:
    column, _, group = (part.strip() for part in against.partition("="))
    found = [
        Controls(name, groups.levels[code])
        for name, groups in groupings.items()
        for wanted in (against, *([group] if heading_key(name) == heading_key(column) else []))
        if (code := reference_group(groups.levels, wanted)) is not None
    ]
    # ALL is also a leukaemia, so only the very spelling of a group wins over everyone.
    if against.casefold() == EVERYONE and not any(controls.group == against for controls in found):
        return Controls()
    if len(found) > 1:
        remedy = f"Choose from {listed([controls.choice for controls in found])}"
        raise InputError(f'"{against}"', "several columns have such a group", remedy)
    if not found:
        offered = [level for groups in groupings.values() for level in groups.levels]
        remedy = f"Choose from {listed([EVERYONE, *dict.fromkeys(offered)])}"
        raise InputError(f'"{against}"', "the cohort has no such group", remedy)
    return found[0]
