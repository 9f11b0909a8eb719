"""A model's formula, such as "group * (time + log(age))", with R's meaning.

formulaic expands it into terms. It is never asked for their values, which it would get by running them as Python.
"""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from homolog.core.analysis.study.transforms import FUNCTIONS
from homolog.core.base.errors import InputError, Question, listed
from homolog.core.io.sheets import heading_key

MOST_FACTORS = 3
MOST_CHARACTERS = 2000
AS_CATEGORIES = ("C", "factor")
# What is no column's name, a name in backticks, or words, which name a function or its keyword if they are `called`.
PIECE = re.compile(
    r"""(?P<other>"[^"]*"|'[^']*'|%in%|splines::|as\.factor|\^
    |(?:\d+\.?\d*(?:e[-+]?\d+)?|TRUE|FALSE|True|False)(?![\w.]|\ +\w))
    |`(?P<quoted>[^`]+)`
    |(?P<words>\w[\w.]*(?:\ +\w[\w.]*)*)(?P<called>\s*[(=])?""",
    re.VERBOSE,
)
IN_PYTHON = {"^": "**", "splines::": "", "as.factor": "factor", "TRUE": "True", "FALSE": "False"}
STAND_IN = re.compile(r"\bcolumn(\d+)\b")
REMEDY = (
    'Write it like "group * time + log(age)", with backticks round a name that holds signs. '
    "The shape is what it explains, and repeated visits go in `person`"
)


@dataclass(frozen=True)
class Factor:
    """A column, or an `expression` of some. `columns` gives their names by what the expression calls them."""

    name: str
    columns: dict[str, str] = field(compare=False)
    expression: ast.expr | None = field(default=None, compare=False)
    as_categories: bool = field(default=False, compare=False)

    @classmethod
    def of_column(cls, name: str) -> Factor:
        return cls(name, {name: name})

    @property
    def key(self) -> str:
        """The same however it is spelt."""
        return self.name.casefold() if self.expression else heading_key(self.name)


Term = tuple[Factor, ...]


def term_text(term: Term) -> str:
    return ":".join(factor.name for factor in term)


def _keys(term: Term) -> set[str]:
    return {factor.key for factor in term}


def _refusal(formula: str, cause: str) -> InputError:
    return InputError(f'"{formula[:80]}"', cause, REMEDY)


@lru_cache
def written_terms(formula: str) -> tuple[Term, ...]:
    """Each has its factors in the order in which they are first written, and the first term has the first of all."""
    text, names = _with_stand_ins(formula)
    order, terms = _expanded(formula, text)
    factors = {code: _factor(formula, code, names) for code in order}
    terms = sorted(terms, key=lambda term: min(map(order.index, term)))
    return tuple(tuple(dict.fromkeys(factors[code] for code in order if code in term)) for term in terms)


def _with_stand_ins(formula: str) -> tuple[str, list[str]]:
    """With column0, column1 and so on for the names, which may hold what Python's do not."""
    names: list[str] = []

    def replaced(piece: re.Match[str]) -> str:
        if piece["other"] or piece["called"]:
            return IN_PYTHON.get(piece[0], piece[0])
        name = piece["quoted"] or piece["words"]
        keys = list(map(heading_key, names))
        if heading_key(name) in keys:
            return f"column{keys.index(heading_key(name))}"
        names.append(name)
        return f"column{len(keys)}"

    return PIECE.sub(replaced, formula.strip().removeprefix("~")), names


def _expanded(formula: str, text: str) -> tuple[list[str], list[list[str]]]:
    """The code of each factor in the order of writing, and that of each term's factors."""
    # It brings pandas, which takes half a second to load.
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if len(formula) > MOST_CHARACTERS:
        raise _refusal(formula, f"it has more than {MOST_CHARACTERS:,} characters")
    too_high = _refusal(formula, f"an interaction has more than {MOST_FACTORS} factors")
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        tokens = [token.token for token in parser.get_tokens(text)]
        # The work of expanding a power grows exponentially.
        if any(int(power) > MOST_FACTORS for sign, power in pairwise(tokens) if sign == "**"):
            raise too_high
        terms = [[factor.expr for factor in term.factors] for term in parser.get_terms(text).root]
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        raise _refusal(formula, "it is no formula") from error
    if ["1"] not in terms:
        raise _refusal(formula, "it takes out the intercept, which is the mean shape")
    terms.remove(["1"])
    if not terms:
        raise _refusal(formula, "it names no column")
    if max(map(len, terms)) > MOST_FACTORS:
        raise too_high
    used = {code for term in terms for code in term}
    return [code for code in dict.fromkeys(tokens) if code in used], terms


def _factor(formula: str, code: str, names: list[str]) -> Factor:
    try:
        expression = ast.parse(code, mode="eval").body
    except SyntaxError as error:
        raise _refusal(formula, "it is no formula") from error
    columns = {f"column{number}": name for number, name in enumerate(names) if str(number) in STAND_IN.findall(code)}
    match expression:
        case ast.Name(id=column) if column in columns:
            return Factor.of_column(columns[column])
        case ast.Call(func=function, args=[ast.Name(id=column)], keywords=[]) if (
            ast.unparse(function) in AS_CATEGORIES and column in columns
        ):
            return Factor(columns[column], columns, as_categories=True)
    for call in ast.walk(expression):
        if isinstance(call, ast.Call) and (function_name := ast.unparse(call.func)) not in FUNCTIONS:
            if function_name in AS_CATEGORIES:
                cause = f"{function_name}() takes one column and stands alone"
                raise InputError(f'"{formula[:80]}"', cause, "Choose the reference group with `reference`")
            known = ", ".join(name for name in ("C", *FUNCTIONS) if "." not in name)
            raise _refusal(formula, f'"{function_name[:30]}" is none of its functions ({known})')
    if not columns:
        raise _refusal(formula, f"{code[:30]} names no column")
    name = STAND_IN.sub(lambda found: columns.get(found[0], found[0]), code).replace(" ** ", "^")
    return Factor(name, columns, expression)


def default_term(terms: tuple[Term, ...]) -> Term:
    """The highest interaction of the first variable written."""
    holding = [term for term in terms if terms[0][0] in term]
    highest = [term for term in holding if len(term) == max(map(len, holding))]
    if len(highest) > 1:
        cause = f"either of {listed(list(map(term_text, highest)))} could be the one to test"
        raise Question("formula", cause, "Name it with `test`", "test")
    return highest[0]


def named_term(terms: tuple[Term, ...], test: str) -> Term:
    """The term that `test` names, with its factors in that order. "a * b" names the interaction too."""
    named = written_terms(test)
    asked = max(named, key=len)
    for term in terms:
        if _keys(term) == _keys(asked) and all(_keys(part) <= _keys(asked) for part in named):
            by_key = {factor.key: factor for factor in term}
            return tuple(by_key[factor.key] for factor in asked)
    known = f": {listed(list(map(term_text, terms)))}" if terms else ""
    raise InputError("test", f'no formula has the term "{test}"', f"Name one term of `formula`{known}")
