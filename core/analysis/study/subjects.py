"""The table of subjects. Everything that is wrong with it is listed at once, before any long work."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.analysis.study.columns import BLANKS, read_variable, stray_spellings, twin_spellings
from homolog.core.analysis.study.settings import Study
from homolog.core.errors import InputError
from homolog.core.io.dicom.catalogue import holds_dicom
from homolog.core.io.objects import is_frame
from homolog.core.io.options import ReadOptions
from homolog.core.io.sheets import Sheet, heading_key, read_sheet, sheet_of_frame
from homolog.core.options import options_of
from homolog.core.stats.design import Variable, Variables, build_design

ID_HEADINGS = ("id", "participant_id", "subject_id", "subject")
FILE_HEADINGS = ("file", "filename", "path")
PERSON_HEADINGS = ("person", "participant", "subject", "patient")
CONTROL_NAME = (
    r"(healthy|normal)?(controls?|ctr?l)|healthy|normal|hc|nc|cn|placebo|sham|untreated|wildtype|wt|baseline|before|pre"
)
FEWEST_SUBJECTS = 4
MOST_SUBJECTS = 5000


@dataclass(frozen=True, eq=False)
class Subjects:
    sheet: Sheet
    ids: list[str]
    # Paths or, from a data frame, anything that `load` takes. An InputError stands for one that could not be read.
    files: list[Any]
    # For each subject, the keywords of `load`.
    options: list[dict[str, Any]]
    variables: Variables
    # A column that seems to name people, if the study uses none.
    person_column: Variable | None

    @property
    def table(self) -> Path:
        return self.sheet.path


def subject_sheet(path: Path) -> Sheet:
    return read_sheet(path, [ID_HEADINGS])


def refuse(subject: object, problems: list[str]) -> None:
    if problems:
        listed = "".join(f"\n  - {problem}" for problem in problems)
        raise InputError(subject, f"the work cannot start:{listed}", "Mend these and run again")


def read_subjects(table: Any, study: Study) -> Subjects:
    """`table` is a path or a data frame."""
    if not is_frame(table) and not isinstance(table, str | Path):
        raise InputError("table", f"a {type(table).__name__} is no table", "Give a path or a data frame")
    whole = sheet_of_frame(table, "data frame", [ID_HEADINGS]) if is_frame(table) else subject_sheet(Path(table))
    path = whole.path
    every = whole.text(whole.found[0])
    problems = [
        f'"{name}" is to be excluded, but no subject has that id' for name in study.exclude if name not in every
    ]
    sheet = whole.only([row for row, name in enumerate(every) if name not in study.exclude])
    ids = sheet.text(sheet.found[0])
    lines = [line for line, _ in sheet.rows]
    if not FEWEST_SUBJECTS <= len(ids) <= MOST_SUBJECTS:
        raise InputError(
            path, f"it has {len(ids):,} subjects", f"A cohort needs {FEWEST_SUBJECTS} to {MOST_SUBJECTS:,}"
        )
    problems += [f"line {line} has no id" for line, name in zip(lines, ids, strict=True) if not name]
    problems += [f'the id "{name}" is on {count} rows' for name, count in Counter(ids).items() if name and count > 1]
    problems += twin_spellings(sheet.found[0], ids)
    column = sheet.heading(*FILE_HEADINGS)
    if not (pattern := study.files or (column and f"{{{column}}}")):
        raise InputError(path, 'it has no column "file"', 'Add one, or give `files` a pattern such as "{id}/aseg.mgz"')
    if is_frame(table) and column and not study.files and not isinstance(table[column].iloc[0], str | Path | float):
        files = [table[column].iloc[line - 1] for line in lines]
    else:
        files = listed_files(sheet, str(pattern), problems)
    options = _reading_options(sheet, study, problems)
    before = len(problems)

    def variable(name: str | None, *, categorical: bool | None) -> Variable | None:
        return read_variable(sheet, name, categorical, problems) if name else None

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
            problems += stray_spellings(found)
    if variables.person is not None:
        problems += twin_spellings(variables.person.name, variables.person.levels)
    if len(problems) == before:
        try:
            build_design(variables)
        except InputError as error:
            problems.append(f"{error.subject}: {error.cause}")
    refuse(path, problems)
    return Subjects(sheet, ids, files, options, variables, None if study.person else _person_column(sheet))


def _reading_options(sheet: Sheet, study: Study, problems: list[str]) -> list[dict[str, Any]]:
    columns: dict[str, list[Any]] = {}
    for name in options_of(ReadOptions):
        given = getattr(study, name)
        columns[name] = [None] * len(sheet.rows) if given is None else _filled_in(sheet, str(given))
    own = sheet.heading("label")
    modelled = filter(None, (study.tested, study.person, *study.covariates, *study.categorical))
    if own is not None and heading_key(own) not in map(heading_key, modelled):
        columns["label"] = [cell or usual for cell, usual in zip(sheet.text(own), columns["label"], strict=True)]
    for name in ("scheme", "image"):
        # As on the command line, one file for all is found from where the user stands.
        if "{" in (pattern := str(getattr(study, name))):
            columns[name] = listed_files(sheet, pattern, problems)
    if study.image is not None and "{" not in str(study.image) and not Path(study.image).exists():
        problems.append(f'there is no image "{study.image}"')
    if study.image is None and (images := sheet.heading("image")):
        # Only some formats need one, so one that is missing is told when it is read.
        columns["image"] = [cell and sheet.path.parent / cell.replace("\\", "/") for cell in sheet.text(images)]
    for name in ("space", "side", "units"):
        choices = list(options_of(ReadOptions)[name].choices or ())
        spelt = {choice.casefold(): choice for choice in choices} | {"": None}
        wrong = {cell for cell in columns[name] if cell and cell.casefold() not in spelt}
        problems += [f'"{cell}" is no {name}: give {" or ".join(choices)}' for cell in sorted(wrong)]
        columns[name] = [spelt.get((cell or "").casefold()) for cell in columns[name]]
    problems += [f'"{cell}" is no layer' for cell in set(columns["layer"]) if cell and not cell.isdecimal()]
    columns["layer"] = [int(cell) if cell and cell.isdecimal() else None for cell in columns["layer"]]
    rows = zip(*columns.values(), strict=True)
    return [{name: value for name, value in zip(columns, row, strict=True) if value not in (None, "")} for row in rows]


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


def _filled_in(sheet: Sheet, pattern: str) -> list[str]:
    """For each row, `pattern` with its {columns} filled in."""
    columns = {}
    for name in re.findall(r"\{(.*?)\}", pattern):
        if (heading := sheet.heading(name) or (sheet.found[0] if name == "id" else None)) is None:
            raise InputError(sheet.path, f'it has no column "{name}"', "Check the pattern")
        columns[name] = sheet.text(heading)
    parts = re.split(r"\{(.*?)\}", pattern)
    return [
        "".join(columns[part][row] if place % 2 else part for place, part in enumerate(parts))
        for row in range(len(sheet.rows))
    ]


def listed_files(sheet: Sheet, pattern: str, problems: list[str]) -> list[Path]:
    """For each row, the file or DICOM folder of `pattern`, beside the table. Those missing are added to `problems`."""
    files = []
    for (line, _), name in zip(sheet.rows, _filled_in(sheet, pattern), strict=True):
        # A table made on Windows names its folders with backslashes.
        files.append(sheet.path.parent / name.replace("\\", "/"))
        if not name:
            problems.append(f"line {line} names no file")
        elif not (files[-1].is_file() or holds_dicom(files[-1])):
            problems.append(f'line {line}: there is no file "{name}"')
    return files
