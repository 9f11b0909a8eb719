"""From a table of subjects, or from a finished study, to the answer to a question."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from homolog.core.analysis.study import template_matches
from homolog.core.analysis.study.answers import answered, answered_brains
from homolog.core.analysis.study.brain_matching import adjusted_as_norms, match_brains
from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.analysis.study.cache import Cache
from homolog.core.analysis.study.gathering import Matching
from homolog.core.analysis.study.keys import excluded_ids, keyed
from homolog.core.analysis.study.loading import head_sizes, load_subjects, too_few, usual_side
from homolog.core.analysis.study.members import Members
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import Subjects, has_column, read_subjects, subject_files, subject_sheet
from homolog.core.analysis.study.templates import Templates
from homolog.core.analysis.study.variables import HEAD_SIZE, SIDE, wants
from homolog.core.anatomy.names import common_title
from homolog.core.base.errors import InputError, listed, refuse
from homolog.core.base.progress import Progress
from homolog.core.base.sources import Source, sources_of
from homolog.core.base.threads import one_blas_thread
from homolog.core.io.atomic import cache_folder
from homolog.core.io.sheets import heading_key

Finished = Cohort | BrainCohort
# The share of a run that reading and matching take.
MATCHING_SHARE = 0.8


def run_study(
    table: Any,
    study: Study,
    progress: Progress,
    *,
    cache: Path | None = None,
    scheduler: str | None = None,
    templates: Templates | None = None,
) -> Finished:
    """`table` is a path or a data frame."""
    matching = Matching(Cache(cache or cache_folder()), scheduler, templates)
    subjects = read_subjects(table, study)
    study = replace(study, exclude=subjects.excluded)
    first = progress.between(0, MATCHING_SHARE)
    rest = progress.between(MATCHING_SHARE, 1)
    with one_blas_thread():
        if not study.structures:
            return answered(_match_structure(subjects, study, matching, first), study, rest)
        study = adjusted_as_norms(subjects, study)
        return answered_brains(*match_brains(subjects, study, matching, first), study, rest)


def ask(result: Finished, study: Study, progress: Progress) -> Finished:
    """Another question of the same matches. No file is read, and no one is matched again."""
    if obstacle := obstacle_to_asking(result, study):
        raise InputError("study", obstacle, "Run it again from its table")
    assert result.sheet is not None
    problems: list[str] = []
    excluded = excluded_ids(result.sheet, study.exclude, study.person, problems, result.study.exclude)
    refuse("exclude", problems)
    study = replace(study, exclude=excluded)
    with one_blas_thread():
        if isinstance(result, Cohort):
            return answered(result, study, progress)
        return answered_brains(result.members, result.left_out, study, progress)


def obstacle_to_asking(result: Finished, study: Study) -> str:
    if result.sheet is None:
        return "it was saved without its table"
    if changed := study.without_paths.matching_differs(result.study):
        return f"{changed[0].replace('_', ' ')} changes the matches"
    if wants(result.sheet, study, HEAD_SIZE):
        return "it keeps no head sizes"
    named = [name for name in study.modelled if heading_key(name) != SIDE or not study.structures]
    marked = [name for name in study.consequence if name not in result.study.consequence]
    for name in (*named, *marked, *filter(None, [study.person])):
        if not has_column(result.sheet, name):
            return f'it keeps no column "{name}", but only {listed(result.sheet.headings, 20)}'
    if back := [name for name in result.study.exclude if name not in study.exclude]:
        return f'it keeps no match of "{back[0]}", who was excluded'
    return ""


def is_current(result: Finished, table: Path, study: Study) -> bool:
    """Whether no file that is at hand has changed, or taken another's place, since the result was made from it."""
    if not set(sources_of(table, study.scheme)) <= set(result.sources):
        return False
    if not table.exists():
        return True
    read_from: dict[str, tuple[Source, ...]] = {}
    for members in [result] if isinstance(result, Cohort) else result.members.values():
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


def templates_of(result: Finished | Templates) -> Templates:
    if isinstance(result, Templates):
        return result
    return Templates.of([result] if isinstance(result, Cohort) else result.members.values())


def _match_structure(subjects: Subjects, study: Study, matching: Matching, progress: Progress) -> Members:
    left_out: dict[str, str] = {}
    if wants(subjects.sheet, study, HEAD_SIZE):
        subjects = subjects.with_head_sizes(head_sizes(subjects, progress.between(0, 0)), study)
    loaded = load_subjects(subjects, study, left_out, progress.between(0, 0.06))
    scanned = [own.scanned for own in loaded]
    if matching.templates is not None:
        if study.corresponded:
            raise InputError("template", "meshes that correspond already are not matched", "Leave one of them out")
        template = matching.templates.of_structure(common_title([own.structure for own in loaded]), usual_side(loaded))
    elif study.corresponded:
        template = template_matches.given_template(scanned)
    else:
        template = template_matches.estimate_template(scanned, matching.cache, progress.between(0.06, 0.2))
    if study.corresponded:
        found: list[Any] = [template_matches.as_given(own, template) for own in scanned]
    else:
        found = matching.matches(loaded, template, progress.between(0.2, 1))
    unread = [file for name, file in zip(subjects.ids, subjects.files, strict=True) if name in left_out]
    sources = sources_of(subjects.table, *(file for file in unread if isinstance(file, Path)))
    if (members := matching.gathered(subjects.kept_sheet(study), loaded, template, found, left_out, sources)) is None:
        raise too_few(subjects.table, len(subjects.ids) - len(left_out), left_out)
    return members
