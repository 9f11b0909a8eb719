"""Studies that formats 1 and 2 saved: their formulas, their tables, and rates that they did not adjust."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from homolog.core.analysis.study.kept_columns import only_variables
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.analysis.study.variables import rate_covariates
from homolog.core.base.errors import listed
from homolog.core.base.verdict import Check

# A name, in backticks if it holds an operator.
NAME = r"\s*(?:`([^`]+)`|([^`+*:~]*[^`+*:~\s]))\s*"


def _terms(formula: str) -> list[list[str]]:
    """There are none if it was no formula, as in a study that was saved while it was being typed."""
    text = formula.strip().removeprefix("~")
    if not re.fullmatch(rf"{NAME}(?:[+*:]{NAME})*", text):
        return []
    terms: list[list[str]] = []
    for operator, quoted, plain in re.findall(rf"([+*:]){NAME}", "+" + text):
        if operator == "+":
            terms.append([])
        name = quoted or (plain if plain.count("(") == plain.count(")") else plain.strip("() "))
        terms[-1].append(name if name.isidentifier() else f"`{name}`")
    return terms


def in_r_syntax(formula: str | None, test: str | None) -> tuple[str | None, str | None]:
    """The formula with the same meaning, and its tested term where that is not the one that would now be chosen.

    Both * and : brought in all lower terms, brackets counted for nothing, and the first term was tested.
    """
    if not (terms := _terms(formula or "")):
        return formula, test
    first, *others = ({name.casefold() for name in term} for term in terms)
    leading = terms[0][0].casefold()
    rivalled = any(leading in term and not term <= first for term in others)
    tested = _terms(test) if test else terms[:1] if rivalled else []
    return " + ".join(map(" * ".join, terms)), " + ".join(map(":".join, tested)) or test


def with_only_variables(cohort: StructureCohort) -> StructureCohort:
    if cohort.sheet is None:
        return cohort
    variables = cohort.variables
    used = [variable.name for variable in variables.every]
    person = variables.person.name if variables.person else None
    return replace(cohort, sheet=only_variables(cohort.sheet, used, person))


def with_rates_checked(cohort: StructureCohort) -> StructureCohort:
    """Format 2 compared rates without the covariates that it named."""
    variables = cohort.variables
    code = "unadjusted_rate"
    if not variables.by or variables.rate_covariates or variables.transformed:
        return cohort
    if any(check.code == code for check in cohort.study_checks):
        return cohort
    # One of two compared sides keeps the numbers of people who lack it.
    idle = rate_covariates(variables.only(np.arange(len(cohort.ids))), {})
    if not idle:
        return cohort
    names = listed(list(map(" × ".join, idle)))
    reason = f"An earlier Homolog did not adjust these rates for {names}. Run the study again."
    return replace(cohort, study_checks=(Check(code, len(idle), (0, None), reason), *cohort.study_checks))
