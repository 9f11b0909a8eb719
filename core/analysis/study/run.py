"""From a table of subjects, or from a finished study, to the answer to a question."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from homolog.core.analysis.study.answers import answered
from homolog.core.analysis.study.gathering import Matching
from homolog.core.analysis.study.keys import excluded_ids, keyed
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import has_column, read_subjects, subject_files, subject_sheet
from homolog.core.analysis.study.subsets import subset
from homolog.core.analysis.study.templates import Templates
from homolog.core.analysis.study.variables import HEAD_SIZE, SIDE, wants
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, listed, refuse
from homolog.core.base.progress import Progress
from homolog.core.base.sources import Source, sources_of
from homolog.core.base.threads import one_blas_thread
from homolog.core.io.atomic import cache_folder
from homolog.core.io.cache import Cache
from homolog.core.io.sheets import heading_key

# The share of a run that reading and matching take.
MATCHING_SHARE = 0.8
_further: WeakKeyDictionary[Cohort, list[Cohort]] = WeakKeyDictionary()


def run_study(
    table: Any,
    study: Study,
    progress: Progress,
    *,
    cache: Path | None = None,
    scheduler: str | None = None,
    templates: Templates | None = None,
    opened: Sequence[Visit] = (),
) -> Cohort:
    """`table` is a file, a folder or a data frame. Subjects among the `opened` visits have those visits' edits."""
    study = study.of_folder() if isinstance(table, str | Path) and Path(table).is_dir() else study
    subjects = replace(read_subjects(table, study), opened=opened)
    study = replace(study, exclude=subjects.excluded)
    matching = Matching(study, Cache(cache or cache_folder()), scheduler, templates)
    with one_blas_thread():
        structures, left_out = matching.match(subjects, progress.between(0, MATCHING_SHARE))
        return answered(structures, left_out, study, progress.between(MATCHING_SHARE, 1))


def ask(result: Cohort, study: Study, progress: Progress) -> Cohort:
    """Another question of the same matches. No file is read, and no one is matched again."""
    if obstacle := obstacle_to_asking(result, study):
        raise InputError("study", obstacle, "Run it again from its table")
    assert result.sheet is not None
    problems: list[str] = []
    excluded = excluded_ids(result.sheet, study.exclude, study.person, problems, result.study.exclude)
    refuse("exclude", problems)
    sheet = subset(result.sheet, [entry for entry in study.where if entry not in result.study.where], problems)
    refuse("where", problems)
    structures = [structure.within(sheet) for structure in result.structures]
    study = replace(
        study, exclude=tuple(name for name in excluded if name in sheet.ids or name not in result.sheet.ids)
    )
    with one_blas_thread():
        return answered(structures, result.structures_left_out, study, progress)


def further_answers(result: Cohort, progress: Progress) -> list[Cohort]:
    """To its further questions. They are not saved, as they follow from it."""
    if result not in _further:
        asked = result.study.further
        _further[result] = [ask(result, *pair) for pair in zip(asked, progress.shares(len(asked)), strict=True)]
    return _further[result]


def obstacle_to_asking(result: Cohort, study: Study) -> str:
    if result.sheet is None:
        return "it was saved without its table"
    if changed := study.without_paths.matching_differs(result.study):
        return f"{changed[0].replace('_', ' ')} changes the matches"
    if wants(result.sheet, study, HEAD_SIZE):
        return "it keeps no head sizes"
    named = [name for name in study.asked_about if heading_key(name) != SIDE or not study.structures]
    marked = [name for name in study.consequence if name not in result.study.consequence]
    for name in (*named, *marked, *filter(None, [study.person])):
        if not has_column(result.sheet, name):
            return f'it keeps no column "{name}", but only {listed(result.sheet.headings, 20)}'
    if dropped := [entry for entry in result.study.where if entry not in study.where]:
        return f'it keeps no one outside "{dropped[0]}"'
    if back := [name for name in result.study.exclude if name not in study.exclude]:
        return f'it keeps no match of "{back[0]}", who was excluded'
    return ""


def is_current(result: Cohort, table: Path, study: Study) -> bool:
    """Whether no file that is at hand has changed, or taken another's place, since the result was made from it."""
    # A folder has too many tables to vouch for.
    if table.is_dir() or not set(sources_of(table, study.scheme)) <= set(result.sources):
        return False
    if not table.exists():
        return True
    read_from: dict[str, tuple[Source, ...]] = {}
    for members in result.structures:
        if members.subject_sources is None:
            return False
        read_from |= dict(zip(members.ids, members.subject_sources, strict=True))
    sheet = keyed(subject_sheet(table, study.person), study.person)
    for name, file in zip(sheet.ids, subject_files(sheet, study, []), strict=True):
        if name in study.exclude or not file.exists():
            continue
        # A folder of DICOM has no fingerprint.
        if not file.is_file() or Source.of(file) not in read_from.get(name, result.sources):
            return False
    return True


def templates_of(result: Cohort | Templates) -> Templates:
    return result if isinstance(result, Templates) else Templates.of(result.structures)
