"""The checks for what the table holds and the model leaves out: other columns, and categories entered as numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.study.checks import is_lassoed
from homolog.core.analysis.study.columns import blanks_in
from homolog.core.analysis.study.settings import Study
from homolog.core.base.errors import listed
from homolog.core.base.verdict import Check
from homolog.core.io.sheets import Sheet, heading_key, is_number
from homolog.core.stats.confounding import Links, Outcomes, confounding
from homolog.core.stats.design import Variables, comparison
from homolog.core.stats.effects import LEVEL, EffectTest
from homolog.core.stats.inference import Observed

# Up to this many different whole numbers may be codes.
MOST_CODES = 12
# With fewer people to a category, it tells them apart rather than groups them.
PEOPLE_PER_CATEGORY = 3
# A covariate's codes matter at this level even where they are evenly spread.
CODES_LEVEL = 0.01


@dataclass(frozen=True, eq=False)
class Tested:
    """One structure's test, with the `rows` of the sheet that its subjects are on."""

    observed: Observed
    rows: np.ndarray
    finding: EffectTest

    @property
    def significant(self) -> bool:
        finding = self.finding
        if finding.volume is not None and finding.volume.p_corrected is not None:
            # Among several structures, only what is corrected for all of them is reported.
            return finding.least_p < LEVEL
        return min(finding.least_p, finding.p_value, finding.size_p or 1.0) < LEVEL


@dataclass(frozen=True, eq=False)
class _Candidate:
    """The `columns` (rows, k) that a heading would add to the model, on the level or `on_rate`."""

    heading: str
    columns: np.ndarray
    is_codes: bool
    on_rate: bool


def confounder_checks(sheet: Sheet, study: Study, variables: Variables, tests: Sequence[Tested]) -> list[Check]:
    """`variables` are those of the whole sheet."""
    within = tests[0].finding.within_person
    candidates = list(_candidates(sheet, study, variables))
    if not candidates:
        return []
    by_structure = [_links(test, candidates, within=within) for test in tests]
    links = [Links.of_all(structures) for structures in zip(*by_structure, strict=True)]
    modelled = {variable.name for variable in variables.every}
    outside: dict[str, bool] = {}
    coded: dict[str, None] = {}
    ranked = sorted(zip(candidates, links, confounding(links), strict=True), key=lambda row: row[1].uneven_p)
    for candidate, link, confounds in ranked:
        if candidate.heading in modelled and (confounds or link.follows_p <= CODES_LEVEL):
            coded[candidate.heading] = None
        elif confounds:
            outside[candidate.heading] = outside.get(candidate.heading, False) or candidate.is_codes
    return [_outside_check(outside, variables), _coded_check(list(coded))]


def _links(test: Tested, candidates: list[_Candidate], *, within: bool) -> list[Links]:
    variables = test.observed.variables
    outcomes = Outcomes(test.observed, comparison(variables, within=within), significant=test.significant)
    found = []
    for candidate in candidates:
        columns = candidate.columns[test.rows]
        if not candidate.on_rate:
            found.append(outcomes.links(columns, between_people=not within))
        elif variables.compares_rates:
            found.append(outcomes.links(variables.on_rate(columns), between_people=True))
        else:
            found.append(Links())
    return found


def _candidates(sheet: Sheet, study: Study, variables: Variables) -> Iterator[_Candidate]:
    people = variables.people(len(sheet.rows))
    count = len(set(people))
    linear = {
        variable.name
        for variable in variables.covariates
        if variable.is_linear and variables.has_term([variable.name]) and variable.name not in variables.term_names
    }
    modelled = {variable.name for variable in filter(None, (*variables.every, variables.person))}
    consequences = set(map(heading_key, study.consequence))
    for heading in sheet.headings:
        if heading in sheet.found or heading in modelled - linear or heading_key(heading) in consequences:
            continue
        if is_lassoed(heading):
            continue
        for columns, is_codes in _codings(sheet.text(heading), count // PEOPLE_PER_CATEGORY):
            if heading in linear and not is_codes:
                continue
            changes = len(np.unique(np.c_[people, columns], axis=0)) > count
            if changes or not variables.changing:
                yield _Candidate(heading, columns, is_codes, on_rate=False)
            if variables.compares_rates:
                yield _Candidate(heading, columns, is_codes, on_rate=True)


def _codings(cells: list[str], most_categories: int) -> Iterator[tuple[np.ndarray, bool]]:
    """The ways in which a column could enter a model, and whether each takes numbers for categories."""
    blanks = blanks_in(cells)
    filled = np.array([cell not in blanks for cell in cells])
    numeric = np.array([is_number(cell) for cell in cells])
    if 2 * numeric.sum() > filled.sum():
        numbers = np.array([float(cell.replace(",", ".")) if is_number(cell) else np.nan for cell in cells])
        known = np.isfinite(numbers)
        values = np.unique(numbers[known])
        if len(values) > 1:
            yield _filled_in(numbers[:, None], known), False
        if 2 < len(values) <= min(MOST_CODES, most_categories) and not (values % 1).any():
            yield _filled_in(numbers[:, None] == values[1:], known), True
        return
    words = np.array([cell.casefold() for cell in cells])
    levels = np.unique(words[filled])
    if 1 < len(levels) <= max(most_categories, 2):
        yield _filled_in(words[:, None] == levels[1:], filled), False


def _filled_in(columns: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What is not known is taken to be the mean, which speaks neither way."""
    return np.where(known[:, None], columns, columns[known].mean(0))


def _outside_check(are_codes: dict[str, bool], variables: Variables) -> Check:
    names = listed([f'"{heading}"' for heading in are_codes], 4)
    grouped = any(variable.levels for variable in variables.term)
    link = "is unevenly spread over the groups" if grouped else f"goes with {variables.term_name}"
    reason = (
        f"What the model leaves out may account for the result, as it {link} and follows the outcome: {names}. "
        "Adjust for it, or mark it as a consequence."
    )
    if codes := [f'"{heading}"' for heading, is_codes in are_codes.items() if is_codes]:
        reason += f" The whole numbers of {listed(codes, 4)} may stand for categories."
    return Check("confounder", len(are_codes), (0, None), reason)


def _coded_check(headings: list[str]) -> Check:
    names = listed([f'"{heading}"' for heading in headings], 4)
    reason = (
        f"The whole numbers of {names} are adjusted for as a quantity, but the outcome follows them as it would "
        "categories, such as scanners. Mark them as categories."
    )
    return Check("coded_covariate", len(headings), (0, None), reason)
