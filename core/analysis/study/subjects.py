"""The table of subjects. Everything that is wrong with it is listed at once, before any long work."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.analysis.study.kept_columns import only_variables
from homolog.core.analysis.study.keys import excluded_ids, keyed, person_heading, row_headings
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subsets import subset
from homolog.core.analysis.study.units import given_units
from homolog.core.analysis.study.variables import HEAD_SIZE, MEASURED_HEAD, read_variables, wants
from homolog.core.anatomy.dates import years_per_unit
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, refuse
from homolog.core.base.options import options_of
from homolog.core.io.listings import FILE_HEADINGS, filled_in, listed_files, twin_spellings
from homolog.core.io.objects import is_frame
from homolog.core.io.options import ReadOptions
from homolog.core.io.sheets import Sheet, heading_key, is_number, read_sheet, sheet_of_frame
from homolog.core.io.subject_folders import folder_sheet

FEWEST_SUBJECTS = 4
MOST_SUBJECTS = 5000
KEPT_TABLE = Path("the study's table")


@dataclass(frozen=True, eq=False)
class SubjectTable:
    sheet: Sheet
    ids: list[str]
    # Paths or, from a data frame, anything that `load` takes.
    files: list[Any]
    # For each subject, the keywords of `load`.
    options: list[dict[str, Any]]
    # The ids of the table's other rows.
    excluded: tuple[str, ...] = ()
    # The visits that a workbook has of its subjects, whose labels may have been edited.
    opened: Sequence[Visit] = ()

    @property
    def path(self) -> Path:
        return self.sheet.path

    def people(self, study: Study) -> list[str]:
        """For each row."""
        person = person_heading(self.sheet, study.person)
        heading = person and self.sheet.heading(person)
        return self.sheet.text(heading) if heading else self.ids

    @property
    def ages(self) -> list[float | None]:
        """For each row in years, from a column of that name. Its heading may give another unit, as "age (months)"."""
        if (heading := self.sheet.heading("age")) is None:
            return [None] * len(self.ids)
        cells = self.sheet.text(heading)
        return [float(cell.replace(",", ".")) * years_per_unit(heading) if is_number(cell) else None for cell in cells]

    def check_question(self, study: Study) -> None:
        problems: list[str] = []
        read_variables(self.sheet, study, problems)
        refuse(self.path, problems)

    def with_head_sizes(self, millilitres: list[float]) -> SubjectTable:
        """As a column, if the table has none of that name and any of the label volumes covers a head."""
        if self.sheet.heading(HEAD_SIZE) or np.isnan(millilitres).all():
            return self
        cells = ["" if np.isnan(size) else f"{size:.1f}" for size in millilitres]
        return replace(self, sheet=self.sheet.with_column(MEASURED_HEAD, cells))

    def kept_sheet(self, study: Study) -> Sheet:
        """As a result keeps it. A column that leads to files goes, since a folder's name may be a patient's."""
        sheet = self.sheet
        person = person_heading(sheet, study.person)
        person = person and sheet.heading(person)
        used = list(filter(None, map(sheet.heading, study.asked_about)))
        named = re.findall(r"\{(.*?)\}", f"{study.files} {study.image} {study.scheme}")
        paths = {heading for heading in map(sheet.heading, named) if heading and "/" in "".join(sheet.text(heading))}
        sheet = sheet.without_columns(list(paths - {*sheet.found, *used, person}))
        return replace(only_variables(sheet, used, person), path=KEPT_TABLE)


def subject_sheet(path: Path, person: str | None = None) -> Sheet:
    """As it is written, which may be without ids."""
    return folder_sheet(path) if path.is_dir() else read_sheet(path, [row_headings(person)])


def read_subjects(table: Any, study: Study) -> SubjectTable:
    """`table` is a path or a data frame."""
    if not is_frame(table) and not isinstance(table, str | Path):
        raise InputError("table", f"a {type(table).__name__} is no table", "Give a path or a data frame")
    needs = [row_headings(study.person)]
    whole = sheet_of_frame(table, "data frame", needs) if is_frame(table) else subject_sheet(Path(table), study.person)
    whole = keyed(whole, study.person)
    path = whole.path
    problems: list[str] = []
    excluded = excluded_ids(whole, study.exclude, study.person, problems)
    whole = subset(whole, study.where, problems)
    refuse(path, problems if study.where else [])
    excluded = tuple(name for name in excluded if name in whole.ids)
    sheet = whole.only([row for row, name in enumerate(whole.ids) if name not in excluded])
    ids = sheet.ids
    lines = [line for line, _ in sheet.rows]
    if not FEWEST_SUBJECTS <= len(ids) <= MOST_SUBJECTS:
        raise InputError(
            path, f"it has {len(ids):,} subjects", f"A cohort needs {FEWEST_SUBJECTS} to {MOST_SUBJECTS:,}"
        )
    problems += [f"line {line} has no id" for line, name in zip(lines, ids, strict=True) if not name]
    repeated = [f'the id "{name}" is on {count} rows' for name, count in Counter(ids).items() if name and count > 1]
    problems += repeated
    if len(repeated) > 1 and len(sheet.found) == 1:
        problems.append(f'if the rows are visits, add a column "visit", or give "{sheet.found[0]}" as that of people')
    problems += twin_spellings(sheet.found[0], ids)
    problems += [f'there is no column "{name}"' for name in study.consequence if not has_column(sheet, name)]
    column = sheet.heading(*FILE_HEADINGS)
    if is_frame(table) and column and not study.files and not isinstance(table[column].iloc[0], str | Path | float):
        files = [table[column].iloc[line - 1] for line in lines]
    else:
        files = subject_files(sheet, study, problems)
    options = _reading_options(sheet, study, problems)
    # Head sizes are not known until the files have been read. Any will do to check the rest of the model.
    stand_ins = np.random.default_rng(0).random(len(ids))
    for asked in (study, *study.further):
        complete = sheet.with_column(HEAD_SIZE, stand_ins) if wants(sheet, asked, HEAD_SIZE) else sheet
        read_variables(complete, asked, problems)
    keys = set(map(heading_key, sheet.headings))
    problems += [f'there is no column "{key}" to have a unit' for key in given_units(study.unit_of) if key not in keys]
    refuse(path, problems)
    return SubjectTable(sheet, ids, files, options, excluded)


def has_column(sheet: Sheet, name: str) -> bool:
    """A head size may yet be measured."""
    return sheet.heading(name) is not None or heading_key(name) == heading_key(HEAD_SIZE)


def subject_files(sheet: Sheet, study: Study, problems: list[str]) -> list[Path]:
    column = sheet.heading(*FILE_HEADINGS)
    if not (pattern := study.files or (column and f"{{{column}}}")):
        remedy = 'Add one, or give `files` a pattern such as "{id}/aseg.mgz"'
        raise InputError(sheet.path, 'it has no column "file"', remedy)
    return listed_files(sheet, str(pattern), problems)


def _reading_options(sheet: Sheet, study: Study, problems: list[str]) -> list[dict[str, Any]]:
    columns: dict[str, list[Any]] = {}
    for name in options_of(ReadOptions):
        given = getattr(study, name)
        columns[name] = [None] * len(sheet.rows) if given is None else filled_in(sheet, str(given))
    labels = sheet.heading("label")
    modelled = filter(None, (study.person, *study.modelled))
    if labels is not None and heading_key(labels) not in map(heading_key, modelled):
        columns["label"] = [cell or usual for cell, usual in zip(sheet.text(labels), columns["label"], strict=True)]
    for name in ("scheme", "image"):
        # As on the command line, one file for all is found from where the user stands.
        if "{" in (pattern := str(getattr(study, name))):
            columns[name] = listed_files(sheet, pattern, problems)
    if study.image is not None and "{" not in str(study.image) and not Path(study.image).exists():
        problems.append(f'there is no image "{study.image}"')
    if study.image is None and (images := sheet.heading("image")):
        # Only some formats need one, so one that is missing is told when it is read.
        columns["image"] = [cell and sheet.path.parent / cell.replace("\\", "/") for cell in sheet.text(images)]
    for name in ("method", "space", "side", "units"):
        choices = list(options_of(ReadOptions)[name].choices or ())
        spelt = {choice.casefold(): choice for choice in choices} | {"": None}
        wrong = {cell for cell in columns[name] if cell and cell.casefold() not in spelt}
        problems += [f'"{cell}" is no {name}: give {" or ".join(choices)}' for cell in sorted(wrong)]
        columns[name] = [spelt.get((cell or "").casefold()) for cell in columns[name]]
    problems += [f'"{cell}" is no layer' for cell in set(columns["layer"]) if cell and not cell.isdecimal()]
    columns["layer"] = [int(cell) if cell and cell.isdecimal() else None for cell in columns["layer"]]
    rows = zip(*columns.values(), strict=True)
    return [{name: value for name, value in zip(columns, row, strict=True) if value not in (None, "")} for row in rows]
