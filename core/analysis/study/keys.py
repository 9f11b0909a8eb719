"""What names the rows of a table of subjects: an id, or a person and a visit."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from homolog.core.base.errors import InputError
from homolog.core.io.listings import FILE_HEADINGS
from homolog.core.io.sheets import Sheet, heading_key

# The last two are those of FreeSurfer's qdec and asegstats2table.
ID_HEADINGS = ("id", "participant_id", "subject_id", "subject", "fsid", "Measure:volume")
PERSON_HEADINGS = (
    *(name + end for name in ("person", "participant", "subject", "patient") for end in ("", "_id")),
    "fsid-base",
)

VISIT_HEADING = re.compile(r"(ses|session|visit|vis|timepoint|tp|wave)(id|code|name|label|no|number)?\d?")
MAY_BE_DATE = re.compile(r"\d{4}|\d\W\w+\W\d")
# Of the ids that are made of a person and a visit.
JOINED_ID = "person and visit"


def row_headings(person: str | None) -> tuple[str, ...]:
    """Those by which a table's header is found. The first that it has names the rows, unless it is of files."""
    return *ID_HEADINGS, *filter(None, [person]), *PERSON_HEADINGS, *FILE_HEADINGS


def keyed(sheet: Sheet, person: str | None) -> Sheet:
    """With a column of ids. If the rows are the visits of people, its `found` are that column and the people's."""
    key = sheet.found[0]
    if heading_key(key) in FILE_HEADINGS:
        raise InputError(sheet.path, 'it has no column "id"', "Add one, or name the column of people with `person`")
    people = sheet.ids
    if len(set(people)) == len(people):
        return sheet
    visits = next((name for name in sheet.headings if VISIT_HEADING.fullmatch(heading_key(name))), None)
    if visits is None and (person is None or sheet.heading(person) != key):
        return sheet
    labels = sheet.text(visits) if visits else []
    # Ids go into every result, where no date belongs.
    if not labels or any(map(MAY_BE_DATE.search, labels)):
        labels = _counted(people)
    ids = [name and f"{name}_{label}" for name, label in zip(people, labels, strict=True)]
    return replace(sheet.with_column(JOINED_ID, ids), found=[JOINED_ID, key])


def _counted(people: list[str]) -> list[str]:
    """Each row's number among those of its person."""
    seen: Counter[str] = Counter()
    numbers = []
    for name in people:
        seen[name] += 1
        numbers.append(str(seen[name]))
    return numbers


def person_heading(sheet: Sheet, person: str | None) -> str | None:
    """The column of people: the one that was given, or else the one that keys the rows."""
    return person or next(iter(sheet.found[1:]), None)


def excluded_ids(
    sheet: Sheet, exclude: Iterable[str], person: str | None, problems: list[str], earlier: Sequence[str] = ()
) -> tuple[str, ...]:
    """Each of `exclude` is an id, a person, COLUMN=VALUE, or several of these between commas.

    The ids that were excluded `earlier` may be gone from the sheet.
    """
    ids = sheet.ids
    people = person_heading(sheet, person)

    def rows_with(column: str | None, value: str) -> list[str]:
        heading = column and sheet.heading(column)
        cells = sheet.text(heading) if heading else []
        return [name for name, cell in zip(ids, cells, strict=False) if cell == value]

    def meant(name: str) -> list[str]:
        if name in ids or name in earlier:
            return [name]
        column, _, value = name.partition("=")
        return rows_with(people, name) or (rows_with(column, value.strip()) if value else [])

    found = []
    for given in exclude:
        for name in [given] if meant(given) else filter(None, map(str.strip, given.split(","))):
            found += meant(name)
            if not meant(name):
                problems.append(f'"{name}" is to be excluded, but no subject has that id, and no person')
    return tuple(dict.fromkeys(found))
