"""A study's question, read from the columns of its table."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from homolog.core.analysis.study.columns import BLANKS, read_variable, stray_spellings
from homolog.core.analysis.study.formula import Term
from homolog.core.analysis.study.keys import PERSON_HEADINGS, person_heading
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.transforms import transformed
from homolog.core.analysis.study.units import given_units, unit_of
from homolog.core.base.errors import InputError
from homolog.core.io.listings import twin_spellings
from homolog.core.io.sheets import Sheet, heading_key
from homolog.core.stats.classification import FEWEST_IN_GROUP
from homolog.core.stats.design import Variable, Variables, build_design, is_within

CONTROL_NAME = (
    r"(healthy|normal)?(controls?|ctr?l)|healthy|normal|hc|nc|cn|placebo|sham|untreated|wildtype|wt|baseline|before|pre"
)
# A column such as "patient" may hold yes and no, so one with fewer values names no people.
FEWEST_NAMED = 4
# What a model may name though the table has no such column.
HEAD_SIZE = "head_size"
SIDE = "side"
# The heading under which a head size is kept that the labels gave. What is in brackets need not be named.
MEASURED_HEAD = "head size (ml, from the labels)"


def wants(sheet: Sheet, study: Study, column: str) -> bool:
    """Whether the model names a column that is not the table's."""
    return sheet.heading(column) is None and heading_key(column) in map(heading_key, study.modelled)


def compares_sides(sheet: Sheet, study: Study) -> bool:
    return bool(study.structures) and wants(sheet, study, SIDE)


def both_sides(sheet: Sheet) -> Sheet:
    """With two rows for every subject: first all the right ones, and then the left."""
    return replace(sheet, rows=sheet.rows * 2).with_column(SIDE, np.repeat(["right", "left"], len(sheet.rows)))


def read_variables(sheet: Sheet, study: Study, problems: list[str]) -> Variables:
    """Where sides are compared, they are those of `both_sides`."""
    before = len(problems)
    person = person_heading(sheet, study.person)
    if compares_sides(sheet, study):
        variables = _variables(both_sides(sheet), replace(study, person=person or sheet.found[0]), problems, ["right"])
    else:
        variables = _variables(sheet, replace(study, person=person), problems, [])
    for found in (variables.tested, *variables.covariates):
        if found is not None and found.levels:
            problems += stray_spellings(found)
    if variables.person is not None:
        problems += twin_spellings(variables.person.name, variables.person.levels)
    if len(problems) == before:
        try:
            build_design(variables)
        except InputError as error:
            problems.append(f"{error.subject}: {error.cause}")
        else:
            problems += _classification_problems(variables) if study.classify else []
    problems[:] = dict.fromkeys(problems)
    return variables


def _heading(sheet: Sheet, name: str) -> str:
    return sheet.heading(name) or name


def _names(sheet: Sheet, term: Term) -> tuple[str, ...]:
    """Of its variables: a column's is its heading, however the formula spells it."""
    return tuple(factor.name if factor.expression else _heading(sheet, factor.name) for factor in term)


def _variables(sheet: Sheet, study: Study, problems: list[str], usual_references: list[str]) -> Variables:
    heading = partial(_heading, sheet)
    term = list(_names(sheet, study.tested_term))
    declared = (factor.name for product in study.terms for factor in product if factor.as_categories)
    is_factor = {heading(name): True for name in (*study.categorical, study.group, study.site, *declared) if name}
    is_factor |= {heading(study.predictor): False} if study.predictor else {}
    before = len(problems)
    read = {
        name: read_variable(sheet, name, is_factor.get(name), problems)
        for name in dict.fromkeys(map(heading, study.modelled))
    }
    person = read_variable(sheet, study.person, True, problems) if study.person else None
    units = given_units(study.unit_of)
    found = {
        name: variable if variable.levels else replace(variable, unit=unit_of(name, units))
        for name, variable in read.items()
        if variable is not None
    }
    if len(problems) > before or not term:
        return Variables(None, tuple(found.values()), person)

    level = None
    groups = [found[name] for name in term if name in found and found[name].levels]
    references = _references(groups, study.reference, problems) + usual_references
    if study.contrast is not None and (pair := _pair(groups, study.contrast, problems)):
        name, level, reference = pair
        term.sort(key=lambda other: other != name)
        references.insert(0, reference)
    found |= {variable.name: _reference_first(variable, references) for variable in groups}
    site = heading(study.site) if study.site else None
    return replace(_model(sheet, study, found, term, person), level=level, site=site)


def _model(
    sheet: Sheet, study: Study, columns: dict[str, Variable], term: list[str], person: Variable | None
) -> Variables:
    """The study's terms, made of its `columns`, with `term` as the tested one."""
    heading = partial(_heading, sheet)
    sources = {name: [name] for name in columns}
    functions = {}
    for factor in dict.fromkeys(factor for product in study.terms for factor in product):
        if factor.expression is not None:
            arguments = {key: columns[heading(name)] for key, name in factor.columns.items()}
            functions[factor.name] = transformed(factor.name, factor.expression, arguments)
            sources[factor.name] = [column.name for column in arguments.values()]
    written = list(dict.fromkeys(_names(sheet, product) for product in study.terms))
    main_effects = {names[0] for names in written if len(names) == 1} | set(map(heading, study.covariates))
    # A column that is only said to hold categories is a covariate.
    main_effects |= columns.keys() - set(map(heading, study.in_terms))
    tested = columns[sources[term[0]][0]]
    variables = Variables(
        tested,
        tuple(column for column in columns.values() if column is not tested),
        person,
        by=tuple(term[1:]),
        interactions=tuple(names for names in written if len(names) > 1 and set(names) != set(term)),
        transformed=tuple(functions.values()),
        tested_as=term[0] if term[0] in functions else None,
        without_main_effect=tuple(name for name in sources if name not in main_effects),
    )
    _require_comparison(variables)
    return replace(variables, rate_covariates=rate_covariates(variables, sources))


def _require_comparison(variables: Variables) -> None:
    """In R, group:time without time gives each group a slope of its own, and so compares no groups."""
    names = variables.term_names
    for variable in variables.term:
        others = [name for name in names if name != variable.name]
        if variable.levels and others and not variables.has_term(others):
            cause = f'without the term {":".join(others)} it does not compare the groups of "{variable.name}"'
            raise InputError(f'"{":".join(names)}"', cause, f'Write "{" * ".join(names)}"')


def rate_covariates(variables: Variables, sources: Mapping[str, list[str]]) -> tuple[tuple[str, ...], ...]:
    """Where rates are compared, the terms that must act on the rate: taking out each person's mean takes theirs out.

    `sources` gives the columns that each transformed variable is made of.
    """

    def columns_of(names: tuple[str, ...]) -> set[str]:
        return {column for name in names for column in sources.get(name, [name])}

    if not variables.compares_rates:
        return ()
    changing = [variable.name for variable in variables.changing]
    return tuple(
        names
        for names in variables.other_terms
        if columns_of(names).isdisjoint(columns_of(variables.term_names))
        and not variables.has_term([*names, *changing])
        and variables.varies_between(names)
    )


def _references(groups: list[Variable], given: str | None, problems: list[str]) -> list[str]:
    """Commas part those of several columns, unless a group's own name holds them."""
    levels = tuple(level for variable in groups for level in variable.levels)
    if given is None or reference_group(levels, given) is not None:
        return [] if given is None else [given]
    names = [name.strip() for name in given.split(",")]
    known = ", ".join(levels) or "those tested, as only quantities are"
    problems += [f'there is no group "{name}" among {known}' for name in names if reference_group(levels, name) is None]
    return names


def _pair(groups: list[Variable], contrast: str, problems: list[str]) -> tuple[str, str, str] | None:
    """The column, and the two groups of a contrast. A group's name may hold a hyphen, so each place is tried."""
    for mark in re.finditer(r"[-−]| minus | vs\.? ", contrast):
        halves = contrast[: mark.start()].strip(), contrast[mark.end() :].strip()
        for variable in groups:
            first, second = (reference_group(variable.levels, half) for half in halves)
            if first is not None and second is not None and first != second:
                return variable.name, variable.levels[first], variable.levels[second]
    levels = ", ".join(level for variable in groups for level in variable.levels) or "none are tested"
    problems.append(f'the contrast "{contrast}" is not of two groups, as in "A - B" ({levels})')
    return None


def reference_group(levels: tuple[str, ...], chosen: str | None) -> int | None:
    """The index of the group that is `chosen`, if there is such a group; or of the controls; or else 0."""
    if chosen is not None:
        names = levels if chosen in levels else [level.casefold() for level in levels]
        return next((code for code, name in enumerate(names) if name in (chosen, chosen.casefold())), None)
    plain = (re.sub(r"^ses-|[\s_-]", "", level.casefold()) for level in levels)
    return next((code for code, name in enumerate(plain) if re.fullmatch(CONTROL_NAME, name)), 0)


def _reference_first(groups: Variable, references: list[str]) -> Variable:
    codes_of = (reference_group(groups.levels, name) for name in (*references, None))
    first = next(code for code in codes_of if code is not None)
    order = [first, *(code for code in range(len(groups.levels)) if code != first)]
    codes = np.where(groups.values < 0, -1, np.argsort(order)[groups.values])
    return Variable(groups.name, codes, tuple(groups.levels[code] for code in order))


def _classification_problems(variables: Variables) -> list[str]:
    tested = variables.tested
    if tested is None or not tested.levels or variables.by or len(variables.effects) != 1 or is_within(variables):
        return ["classification needs two groups of people, or a contrast of two"]
    people = variables.people(len(tested.values))
    pairs = np.unique(np.c_[people, tested.values], axis=0)
    if len(pairs) > people.max() + 1:
        return [f'classification needs each person to be in one group of "{tested.name}"']
    if np.bincount(pairs[:, 1])[[0, 1 + variables.effects[0]]].min() < FEWEST_IN_GROUP:
        return [f"classification needs at least {FEWEST_IN_GROUP} people in each group"]
    return []


def person_column(sheet: Sheet) -> Variable | None:
    """A column that seems to name people."""
    for heading in filter(None, map(sheet.heading, PERSON_HEADINGS)):
        cells = [cell if cell.casefold() not in BLANKS else f"\n{row}" for row, cell in enumerate(sheet.text(heading))]
        levels, codes = np.unique(cells, return_inverse=True)
        if FEWEST_NAMED <= len(levels) < len(cells):
            return Variable(heading, codes, tuple(levels.tolist()))
    return None
