"""What a study keeps of its table. A project gets shared, so beside the model it keeps only what can be a variable."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np

from homolog.core.analysis.study.columns import blanks_in
from homolog.core.analysis.study.variables import person_column
from homolog.core.anatomy.dates import YEARS_PER
from homolog.core.anatomy.names import recognised
from homolog.core.io.listings import FILE_HEADINGS
from homolog.core.io.sheets import Sheet, heading_key, is_number

# A category that fewer people share could point to one of them.
FEWEST_SHARING = 3
# A backslash, a leading slash, a folder between two, or a file's ending. "Asian/Pacific" and dates are no paths.
PATH = re.compile(r"\\|^[/~]|^\.+/|/[^/\s]*[^\W\d][^/\s]*/|\.(nii|gz|mg[hz]|nrrd|mh[ad]|dcm|vt[kp]|ply|stl|obj|gii)$")
MONTHS = "january february march april may june july august september october november december"
MONTH = "(" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS.split()) + ")"
DAY = rf"\d{{4}}\W+\d\d?\W+\d\d?|\d\d?\W+\d\d?\W+\d\d(\d\d)?|(19|20)\d\d[01]\d[0-3]\d|\d+\W*{MONTH}\W*\d*"
MONTH_OF_YEAR = rf"\d\d?[-/.](19|20)\d\d|(19|20)\d\d[-/]\d\d?|{MONTH}\W*\d.*"
# Whatever looks like one, also if it cannot be read. A day may name a BIDS session, and may have its time.
DATE = re.compile(rf"(ses-)?({DAY})([T ].*)?|{MONTH_OF_YEAR}", re.IGNORECASE)
DATE_FORMS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
INTERVAL = " (years since the person's first date)"
# By its digits alone, a whole number this large may as well be a record's, a year or a spreadsheet's date.
LARGE_NUMBER = 1000
MEASURE_HEADING = re.compile(r"vol|icv|tiv|size|area|weight|(?<![a-z])(age|days?|mm[23²³]?|ml|ms|g)(?![a-z])")
NUMBERING_HEADING = re.compile(r"(?<![a-z])(id|no|nr|number|mrn|record|code|index)$|^unnamed")
NAME_HEADING = re.compile(r"(person|participant|subject|patient|first|given|last|family|sur|full)?names?|initials")


def only_variables(sheet: Sheet, used: Collection[str], person: str | None) -> Sheet:
    """The ids, the `person` and the `used` columns as they are, and of the others what can be a variable.

    That is measurements, categories that several people share, and intervals for dates. A second pass changes nothing.
    """
    as_they_are = {*sheet.found, *used, person}
    seeming = person_column(sheet)
    whose = sheet.text(person) if person else seeming.cells() if seeming else sheet.ids
    people = list(map(str, whose))
    # Of two namesakes, a later question could not say which it means.
    columns = {heading: sheet.text(heading) for heading in sheet.headings if sheet.headings.count(heading) == 1}
    dated = {
        name: cells for name, cells in columns.items() if name not in as_they_are and _mostly(DATE.fullmatch, cells)
    }
    intervals = _intervals(dated, people)
    kept = {}
    for heading, cells in columns.items():
        if heading in as_they_are:
            kept[heading] = cells
        elif seeming is not None and heading == seeming.name:
            # It still tells which scans are one person's.
            kept[heading] = _masked(cells, set(), "person")
        elif heading in intervals:
            kept[heading + INTERVAL] = intervals[heading]
        elif heading not in dated and (variable := _as_variable(heading, cells, people)) is not None:
            kept[heading] = variable
    rows = [(line, list(cells)) for (line, _), *cells in zip(sheet.rows, *kept.values(), strict=True)]
    return replace(sheet, headings=list(kept), rows=rows)


def _filled(cells: list[str]) -> list[str]:
    blanks = blanks_in(cells)
    return [cell for cell in cells if cell not in blanks]


def _mostly(holds: Callable[[str], object], cells: list[str]) -> bool:
    filled = _filled(cells)
    return 2 * sum(bool(holds(cell)) for cell in filled) > len(filled)


def _as_variable(heading: str, cells: list[str], people: list[str]) -> list[str] | None:
    """None if it can be none."""
    key = heading_key(heading)
    if key in (*FILE_HEADINGS, "image") or NAME_HEADING.fullmatch(key) or any(map(PATH.search, cells)):
        return None
    if _mostly(is_number, cells) and _measures(heading, cells, people):
        return _masked(cells, set(filter(is_number, cells)), "text")
    sharers = defaultdict(set)
    for cell, name in zip(cells, people, strict=True):
        sharers[cell.casefold()].add(name)
    shared = {cell for cell in cells if len(sharers[cell.casefold()]) >= FEWEST_SHARING}
    filled = _filled(cells)
    if not filled or 2 * sum(cell in shared for cell in filled) < len(filled):
        return None
    return _masked(cells, shared, "rare")


def _measures(heading: str, cells: list[str], people: list[str]) -> bool:
    """Whether a column of numbers measures something, and does not number or date its rows."""
    written = list(filter(is_number, cells))
    numbers = np.array([float(cell.replace(",", ".")) for cell in written])
    words = re.sub(r"([a-z])([A-Z]{2})", r"\1 \2", heading).casefold()
    whole = all(number.is_integer() for number in numbers.tolist())
    if whole and (NUMBERING_HEADING.search(words) or any(re.match(r"0\d", cell) for cell in written)):
        # A few such numbers are codes of categories or of visits.
        return 2 * len(set(numbers)) <= len(set(people)) and np.median(numbers) < LARGE_NUMBER
    if MEASURE_HEADING.search(words) or recognised(heading):
        return True
    counts_rows = len(set(numbers)) == len(cells) and numbers.min() in (0, 1) and (np.diff(numbers) == 1).all()
    years = ((numbers > 1900) & (numbers < 2100)).all()
    return not (counts_rows or years or (whole and np.median(numbers) >= LARGE_NUMBER))


def _masked(cells: list[str], plain: set[str], word: str) -> list[str]:
    """Each cell that is not `plain` becomes the word and a number, so that the rows group as they did."""
    hidden = dict.fromkeys(cell for cell in _filled(cells) if cell not in plain)
    masks = {cell: f"{word} {number}" for number, cell in enumerate(hidden, 1)}
    return [masks.get(cell, cell) for cell in cells]


def _intervals(dated: dict[str, list[str]], people: list[str]) -> dict[str, list[str]]:
    """Years since each person's own first date, so that no one's interval gives away another's date."""
    read = {heading: days for heading, cells in dated.items() if (days := _days(cells)) is not None}
    first: dict[str, int] = {}
    for days in read.values():
        for day, name in zip(days, people, strict=True):
            if day is not None:
                first[name] = min(day, first.get(name, day))
    years = {
        heading: [
            "" if day is None else f"{(day - first[name]) * YEARS_PER['d']:.3f}"
            for day, name in zip(days, people, strict=True)
        ]
        for heading, days in read.items()
    }
    return {heading: cells for heading, cells in years.items() if len(set(_filled(cells))) > 1}


def _days(cells: list[str]) -> list[int | None] | None:
    """None unless the whole column reads in just one way."""
    words = {cell: re.sub(r"\W+", " ", re.sub(r"[T ]\d\d?:\d\d.*", "", cell)).strip() for cell in _filled(cells)}
    readings = set()
    for form in DATE_FORMS:
        with suppress(ValueError):
            days = {cell: datetime.strptime(text, form).toordinal() for cell, text in words.items()}
            readings.add(tuple(map(days.get, cells)))
    return list(readings.pop()) if len(readings) == 1 else None
