"""A column of the table of subjects as a variable, with the slips that would silently change a study."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np

from homolog.core.anatomy.dates import YEARS_PER
from homolog.core.io.listings import level_of, twin_spellings
from homolog.core.io.sheets import Sheet, is_number
from homolog.core.stats.design import Variable

BLANKS = ("", "n/a", "na", "nan", "#n/a", "-", "?", "null", ".")
SPREADSHEET_ERROR = re.compile(r"#[A-Z][A-Z/0_]+[!?]|Err:\d+|#{3,}")
# A covariate with more levels than this that start with a digit, unlike 1.5T and 3T, is a quantity in disguise.
MOST_NUMBERED_LEVELS = 4
# What is written for "not known". Such a number is taken as one only where it lies far from the column's others.
MISSING_CODE = re.compile(r"-(1|9)|-?(9{2,}|8{3,}|7{3,})(\.9+)?")
TIME_UNIT = r"(?:d|days?|w|wks?|weeks?|m|mos?|months?|y|yrs?|years?)"
VISIT_TIME = re.compile(
    rf"(?:\w+[-_ ])??(?P<before>{TIME_UNIT})?[-_ ]?(?P<number>\d+(?:\.\d+)?)[-_ ]?(?P<after>{TIME_UNIT})?"
)


def blanks_in(cells: list[str]) -> set[str]:
    """The ways in which a column says that a value is not known. Beside a plus, a minus is a group."""
    blanks = {cell for cell in cells if cell.casefold() in BLANKS}
    return blanks - {"-"} if "+" in cells else blanks


def read_variable(sheet: Sheet, name: str, categorical: bool | None, problems: list[str]) -> Variable | None:
    """With `categorical` None, a column is a quantity if most of it is numbers."""
    if (heading := sheet.heading(name)) is None:
        problems.append(f'there is no column "{name}" among {", ".join(sheet.headings)}')
        return None
    cells = [unicodedata.normalize("NFC", cell) for cell in sheet.text(heading)]
    lines = [line for line, _ in sheet.rows]
    blanks = blanks_in(cells)
    filled = {}
    faults = []
    for line, cell in zip(lines, cells, strict=True):
        if cell in blanks:
            faults.append(f'line {line}: "{heading}" is empty')
        elif SPREADSHEET_ERROR.fullmatch(cell):
            faults.append(f'line {line}: "{heading}" holds the spreadsheet\'s error {cell}')
        else:
            filled[line] = cell
    if categorical or (categorical is None and 2 * sum(map(is_number, filled.values())) <= len(filled)):
        with_digits = [cell for cell in filled.values() if re.match(r"[-+<>~]?\d", cell)]
        if categorical is None and len(set(with_digits)) > max(MOST_NUMBERED_LEVELS, len(filled) / 4):
            faults.append(
                f'"{heading}" holds numbers with a unit or grouping, such as "{with_digits[0]}": write them plain'
            )
        coded = [line for line, cell in filled.items() if re.fullmatch(r"-9{2,}", level_of(cell))]
        problems += faults + [_coded_as_missing(line, heading, filled[line]) for line in coded]
        return factor_of(heading, [cell if line in filled else None for line, cell in zip(lines, cells, strict=True)])
    faults += [
        f'line {line}: "{heading}" holds "{cell}", which is no number'
        for line, cell in filled.items()
        if not is_number(cell)
    ]
    problems += faults
    if faults:
        return None
    values = sheet.numbers([heading])[:, 0]
    problems += [_coded_as_missing(lines[row], heading, cells[row]) for row in _missing_codes(values)]
    return Variable(heading, values, ())


def _in_order(levels: set[str]) -> list[str]:
    """Numbers by size, then words. Visits go by their time, and other words by their numbers: V2 before V10."""
    years = {level: _years(level) for level in levels}
    # M1 and D1 may as well be a man and a diagnosis, so units count only if nearly all levels have one.
    timed = sum(time is None for time in years.values()) <= 1

    def place(level: str) -> tuple[object, ...]:
        parts = re.split(r"(\d+(?:\.\d+)?)", level.casefold())
        natural = [float(part) if index % 2 else part for index, part in enumerate(parts)]
        number = float(level.replace(",", ".")) if is_number(level) else np.inf
        return number, (years[level] or 0) if timed else 0, natural, level

    return sorted(levels, key=place)


def _years(level: str) -> float | None:
    """Of a visit that is named like ses-M6, 6mo or year 2."""
    if (found := VISIT_TIME.fullmatch(level.casefold())) is None or bool(found["before"]) == bool(found["after"]):
        return None
    return float(found["number"]) * YEARS_PER[(found["before"] or found["after"])[0]]


def factor_of(heading: str, cells: list[str | None]) -> Variable:
    """Cells of None get the code -1."""
    levels = _in_order({level_of(cell) for cell in cells if cell is not None})
    codes = {level: code for code, level in enumerate(levels)}
    return Variable(heading, np.array([-1 if cell is None else codes[level_of(cell)] for cell in cells]), tuple(levels))


def _missing_codes(values: np.ndarray) -> list[int]:
    suspect = np.array([bool(MISSING_CODE.fullmatch(f"{value:.10g}")) for value in values])
    others = values[~suspect]
    if len(np.unique(others)) < 2:
        return []
    gaps = np.maximum(others.min() - values, values - others.max()) / np.ptp(others)
    far = (np.abs(values) >= 99) & (gaps > 1)
    # Among ages and volumes no negative number is real. Beside 0 and 1, a -1 is a common way to code a contrast.
    negative = (values < 0) & (others.min() >= 0) & ((values <= -99) | ((others.min() >= 5) & (gaps > 0.25)))
    return np.flatnonzero(suspect & (far | negative)).tolist()


def _coded_as_missing(line: int, heading: str, cell: str) -> str:
    return f'line {line}: "{heading}" holds {cell}, which looks like a code for a missing value'


def stray_spellings(groups: Variable) -> Iterator[str]:
    counts = Counter(groups.levels[code] for code in groups.values if code >= 0)
    for first, second in combinations(groups.levels, 2):
        rare = 4 * min(counts[first], counts[second]) <= max(counts[first], counts[second])
        initials = {level.casefold() for level in (first, second)} in ({"m", "male"}, {"f", "female"})
        if initials or any(twin_spellings(groups.name, (first, second))) or (rare and _is_slip(first, second)):
            yield (
                f'"{groups.name}" has "{first}" ({counts[first]}) and "{second}" ({counts[second]}), '
                "which look like one group"
            )


def _is_slip(first: str, second: str) -> bool:
    """One letter apart within a long word. A prefix, a number or a short tag, as in EMCI or "type II", is meant."""
    words = [re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[^\sA-Za-z_]+", name) for name in (first, second)]
    differing = {word.casefold() for word in words[0]} ^ {word.casefold() for word in words[1]}
    if len(differing) != 2 or not all(len(word) > 3 and word.isalpha() for word in differing):
        return False
    one, other = sorted(differing, key=len)
    shared = sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
    return one[0] == other[0] and len(other) > 4 and len(other) - shared <= 1
