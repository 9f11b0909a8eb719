"""The rows of a table that meet conditions such as age>=60."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable

from homolog.core.analysis.study.columns import blanks_in
from homolog.core.io.listings import level_of
from homolog.core.io.sheets import Sheet

CONDITION = re.compile(r"(.+?)\s*(<=|>=|!=|==?|<|>)\s*(.+)")
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def subset(sheet: Sheet, conditions: Iterable[str], problems: list[str]) -> Sheet:
    """A row whose cell is not known meets no condition on it."""
    whole = sheet
    for condition in conditions:
        if (found := CONDITION.fullmatch(condition.strip())) is None:
            problems.append(f'"{condition}" is no condition, such as age>=60, sex=F or site=A|B')
            continue
        name, sign, value = found.groups()
        if (heading := sheet.heading(name)) is None:
            problems.append(f'there is no column "{name}" for the subset, but only {", ".join(sheet.headings)}')
            continue
        blanks = blanks_in(whole.text(heading))
        sheet = sheet.only([row for row, cell in enumerate(sheet.text(heading)) if cell not in blanks])
        if sign not in ORDERS:
            wanted = {_plain(part) for part in value.split("|")}
            absent = wanted - set(map(_plain, whole.text(heading)))
            problems += [f'no row has "{part}" as its "{heading}"' for part in sorted(absent)]
            meets = [(_plain(cell) in wanted) != (sign == "!=") for cell in sheet.text(heading)]
        elif re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", value):
            meets = ORDERS[sign](sheet.numbers([heading]).ravel(), float(value)).tolist()
        else:
            problems.append(f'in "{condition}", "{value}" is no number')
            continue
        sheet = sheet.only([row for row, kept in enumerate(meets) if kept])
    return sheet


def _plain(cell: str) -> str:
    return level_of(cell.strip()).casefold()
