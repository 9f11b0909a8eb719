"""The table of subjects. Everything that is wrong with it is listed at once, before any long work."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations
from pathlib import Path

import numpy as np

from homolog.core.cohort.design import Variable, Variables, build_design
from homolog.core.cohort.study import Study
from homolog.core.errors import InputError
from homolog.core.reading.sheets import Sheet, heading_key, is_number, read_sheet

ID_HEADINGS = ("id", "participant_id", "subject_id", "subject")
FILE_HEADINGS = ("file", "filename", "path")
PERSON_HEADINGS = ("person", "participant", "subject", "patient")
CONTROL_NAME = r"(healthy|normal)?(controls?|ctr?l)|healthy|normal|hc|nc|cn|placebo|sham|untreated|wildtype|wt"
BLANKS = ("", "n/a", "na", "nan", "#n/a", "-", "?", "null")
FEWEST_SUBJECTS = 4
MOST_SUBJECTS = 5000


@dataclass(frozen=True, eq=False)
class Subjects:
    ids: list[str]
    files: list[Path]
    labels: list[str | None]
    variables: Variables
    # A column that seems to name people, if the study uses none.
    person_column: Variable | None


def subject_sheet(path: Path) -> Sheet:
    return read_sheet(path, [ID_HEADINGS])


def refuse(subject: object, problems: list[str]) -> None:
    if problems:
        listed = "".join(f"\n  - {problem}" for problem in problems)
        raise InputError(subject, f"the work cannot start:{listed}", "Mend these and run again")


def read_subjects(path: Path, study: Study) -> Subjects:
    whole = subject_sheet(path)
    every = whole.text(whole.found[0])
    problems = [
        f'"{name}" is to be excluded, but no subject has that id' for name in study.exclude if name not in every
    ]
    sheet = whole.only([row for row, name in enumerate(every) if name not in study.exclude])
    ids, lines = sheet.text(sheet.found[0]), [line for line, _ in sheet.rows]
    if not FEWEST_SUBJECTS <= len(ids) <= MOST_SUBJECTS:
        raise InputError(
            path, f"it has {len(ids):,} subjects", f"A cohort needs {FEWEST_SUBJECTS} to {MOST_SUBJECTS:,}"
        )
    problems += [f"line {line} has no id" for line, name in zip(lines, ids, strict=True) if not name]
    problems += [f'the id "{name}" is on {count} rows' for name, count in Counter(ids).items() if name and count > 1]
    column = sheet.heading(*FILE_HEADINGS)
    if not (pattern := study.files or (column and f"{{{column}}}")):
        raise InputError(path, 'it has no column "file"', 'Add one, or give a pattern such as --files "{id}/aseg.mgz"')
    files = listed_files(sheet, pattern, problems)
    before = len(problems)

    def variable(name: str | None, *, categorical: bool | None) -> Variable | None:
        return _variable(sheet, name, categorical, problems) if name else None

    factors = set(map(heading_key, study.categorical))
    covariates = (
        variable(name, categorical=heading_key(name) in factors or None)
        for name in dict.fromkeys((*study.covariates, *study.categorical))
    )
    tested = variable(study.tested, categorical=bool(study.group))
    variables = Variables(
        _reference_first(tested, study.reference, problems) if tested and tested.levels else tested,
        tuple(filter(None, covariates)),
        variable(study.person, categorical=True),
    )
    for found in (variables.tested, *variables.covariates):
        if found is not None and found.levels:
            problems += _stray_spellings(found)
    if len(problems) == before:
        try:
            build_design(variables)
        except InputError as error:
            problems.append(f"{error.subject}: {error.cause}")
    refuse(path, problems)
    own = sheet.heading("label")
    named = own is not None and heading_key(own) not in map(
        heading_key, filter(None, (study.tested, *study.covariates))
    )
    labels = (
        [cell or study.label for cell in sheet.text(own)]
        if own and named and study.label is None
        else [study.label] * len(ids)
    )
    return Subjects(ids, files, labels, variables, None if study.person else _person_column(sheet))


def reference_group(levels: tuple[str, ...], chosen: str | None) -> int | None:
    """The index of the group that is `chosen`, if there is such a group; or of the controls; or else 0."""
    if chosen is not None:
        names = levels if chosen in levels else [level.casefold() for level in levels]
        return next((code for code, name in enumerate(names) if name in (chosen, chosen.casefold())), None)
    plain = (re.sub(r"[\s_-]", "", level.casefold()) for level in levels)
    return next((code for code, name in enumerate(plain) if re.fullmatch(CONTROL_NAME, name)), 0)


def _reference_first(groups: Variable, chosen: str | None, problems: list[str]) -> Variable:
    if (first := reference_group(groups.levels, chosen)) is None:
        problems.append(f'there is no group "{chosen}" among {", ".join(groups.levels)}')
        return groups
    order = [first, *(code for code in range(len(groups.levels)) if code != first)]
    codes = np.where(groups.values < 0, -1, np.argsort(order)[groups.values])
    return Variable(groups.name, codes, tuple(groups.levels[code] for code in order))


def _person_column(sheet: Sheet) -> Variable | None:
    """A column such as "patient" may hold yes and no, so one with fewer than four values names no people."""
    for heading in filter(None, (sheet.heading(name + end) for name in PERSON_HEADINGS for end in ("", "_id"))):
        cells = [cell if cell.casefold() not in BLANKS else f"\n{row}" for row, cell in enumerate(sheet.text(heading))]
        levels, codes = np.unique(cells, return_inverse=True)
        if FEWEST_SUBJECTS <= len(levels) < len(cells):
            return Variable(heading, codes, tuple(levels.tolist()))
    return None


def listed_files(sheet: Sheet, pattern: str, problems: list[str]) -> list[Path]:
    """For each row, `pattern` with its {columns} filled in, beside the table. Those missing are added to `problems`."""
    headings = {
        name: sheet.heading(name) or (sheet.found[0] if name == "id" else None)
        for name in re.findall(r"\{(.*?)\}", pattern)
    }
    if unknown := [name for name, heading in headings.items() if heading is None]:
        raise InputError(sheet.path, f'it has no column "{unknown[0]}"', "Check the file pattern")
    columns, files = {name: sheet.text(heading) for name, heading in headings.items() if heading}, []
    for row, (line, _) in enumerate(sheet.rows):
        name = pattern
        for key, cells in columns.items():
            name = name.replace(f"{{{key}}}", cells[row])
        # A table made on Windows names its folders with backslashes.
        files.append(sheet.path.parent / name.replace("\\", "/"))
        if not files[-1].is_file():
            problems.append(f'line {line}: there is no file "{name}"' if name else f"line {line} names no file")
    return files


def _variable(sheet: Sheet, name: str, categorical: bool | None, problems: list[str]) -> Variable | None:
    """With `categorical` None, a column is a quantity if most of it is numbers."""
    if (heading := sheet.heading(name)) is None:
        problems.append(f'there is no column "{name}" among {", ".join(sheet.headings)}')
        return None
    cells = [unicodedata.normalize("NFC", cell) for cell in sheet.text(heading)]
    lines = {cell_line: cell for (cell_line, _), cell in zip(sheet.rows, cells, strict=True)}
    faults = [f'line {line}: "{heading}" is empty' for line, cell in lines.items() if cell.casefold() in BLANKS]
    filled = {line: cell for line, cell in lines.items() if cell.casefold() not in BLANKS}
    if categorical or (categorical is None and 2 * sum(map(is_number, filled.values())) <= len(filled)):
        problems += faults
        levels = sorted(
            set(filled.values()),
            key=lambda cell: (float(cell.replace(",", ".")) if is_number(cell) else np.inf, cell.casefold(), cell),
        )
        return Variable(
            heading, np.array([levels.index(cell) if cell in levels else -1 for cell in cells]), tuple(levels)
        )
    faults += [
        f'line {line}: "{heading}" holds "{cell}", which is no number'
        for line, cell in filled.items()
        if not is_number(cell)
    ]
    problems += faults
    return None if faults else Variable(heading, sheet.numbers([heading])[:, 0], ())


def _stray_spellings(variable: Variable) -> Iterator[str]:
    counts = Counter(variable.levels[code] for code in variable.values if code >= 0)
    for first, second in combinations(variable.levels, 2):
        plain = [re.sub(r"[\s_]", "", level.casefold()) for level in (first, second)]
        rare = 4 * min(counts[first], counts[second]) <= max(counts[first], counts[second])
        numbered = re.sub(r"[\d+-]", "", plain[0]) == re.sub(r"[\d+-]", "", plain[1])
        if plain[0] == plain[1] or (rare and not numbered and SequenceMatcher(None, plain[0], plain[1]).ratio() > 0.82):
            yield (
                f'"{variable.name}" has "{first}" ({counts[first]}) and "{second}" ({counts[second]}), '
                "which look like one group"
            )
