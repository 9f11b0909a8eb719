"""A model's formula, such as "group * time + age". It holds only the names of columns, and is never run as code."""

from __future__ import annotations

import re
from itertools import combinations

from homolog.core.errors import InputError

Term = tuple[str, ...]
# A name, in backticks if it holds an operator.
NAME = r"\s*(?:`([^`]+)`|([^`+*:~]*[^`+*:~\s]))\s*"
MOST_FACTORS = 3


def written_terms(formula: str) -> list[Term]:
    """In their order. Both * and : join the factors of an interaction."""
    text = formula.strip().removeprefix("~")
    if not re.fullmatch(rf"{NAME}(?:[+*:]{NAME})*", text):
        remedy = 'Write it like "group * time + age", with only the columns that explain the shape'
        raise InputError(f'"{formula}"', "it is no formula", remedy)
    terms: list[list[str]] = []
    for operator, quoted, plain in re.findall(rf"([+*:]){NAME}", "+" + text):
        if operator == "+":
            terms.append([])
        terms[-1].append(quoted or plain)
    if max(map(len, terms)) > MOST_FACTORS:
        raise InputError(f'"{formula}"', f"an interaction has more than {MOST_FACTORS} factors", "Leave some out")
    return [tuple(dict.fromkeys(term)) for term in terms]


def interactions_in(terms: list[Term]) -> list[Term]:
    """With the lower ones that each implies: without those, its test would depend on where zero lies."""
    implied = (part for term in terms for size in range(2, len(term) + 1) for part in combinations(term, size))
    return list({frozenset(part): part for part in implied}.values())
