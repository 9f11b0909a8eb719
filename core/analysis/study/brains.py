"""A cohort of several structures of the same whole brains. Saved, it gives a patient's norms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import study_subjects
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import FEWEST_SUBJECTS, Subjects, read_subjects, refuse
from homolog.core.anatomy.deep import Deep, deep_named, required_labels
from homolog.core.anatomy.shape import Shape
from homolog.core.errors import InputError, Question, listed
from homolog.core.io.load import read_visit
from homolog.core.io.options import ReadOptions
from homolog.core.progress import Progress
from homolog.core.results import Result
from homolog.core.sources import Source, sources_of

# The columns that norms are adjusted for, unless the user names some.
AGE = ("age",)
ADJUSTING = (AGE, ("sex", "gender"), ("icv", "etiv", "tiv", "head_size"))
READING_SHARE = 0.08


@dataclass(frozen=True, eq=False, repr=False)
class StructureCohort(Result):
    """`label` is the structure's number in most of the subjects' files."""

    deep: Deep
    label: int
    cohort: Cohort


@dataclass(frozen=True, eq=False, repr=False)
class BrainCohort(Result):
    """`left_out` has the reason for each structure that was asked for and is not among `structures`."""

    structures: tuple[StructureCohort, ...]
    left_out: dict[str, str]
    sources: tuple[Source, ...] = ()

    def __repr__(self) -> str:
        return f"<BrainCohort of {len(self.structures)} structures>"

    def __getitem__(self, name: str) -> Cohort:
        """The cohort of a structure with its side, such as "left hippocampus"."""
        found = [own.cohort for own in self.structures if (own.deep,) == deep_named([name])]
        if not found:
            known = listed([own.deep.name for own in self.structures], 16)
            raise InputError(f'"{name}"', "the cohort has no such structure", f"Choose from {known}")
        return found[0]


def run_brain_study(
    table: Any, names: Sequence[str], study: Study, cache: Path | None, scheduler: str | None, progress: Progress
) -> BrainCohort:
    wanted = deep_named(names)
    if study.label is not None or study.corresponded or study.mirror or study.side is not None:
        cause = "they are found by their names in whole label volumes"
        raise InputError("structures", cause, "Leave out `label`, `side`, `mirror` and `corresponded`")
    subjects = read_subjects(table, study)
    if not (study.predictor or study.covariates or study.categorical):
        study = replace(study, covariates=tuple(filter(None, (subjects.sheet.heading(*own) for own in ADJUSTING))))
        study = replace(study, covariates=tuple(own for own in study.covariates if own != study.group))
        subjects = read_subjects(table, study)
    rows = range(len(subjects.ids))
    reading = progress.between(0, READING_SHARE)
    read = reading.map(lambda row: _shapes(subjects, row, wanted), rows, "Reading the subjects")

    present = {deep: [own[deep] for own in read if isinstance(own[deep], Shape)] for deep in wanted}
    studied = [deep for deep in wanted if len(present[deep]) >= FEWEST_SUBJECTS]
    if not studied:
        causes = (f"{name}: {own[wanted[0]]}" for name, own in zip(subjects.ids, read, strict=True))
        refuse(subjects.table, ["too few subjects have these structures", *list(causes)[:5]])
    _check_sides(subjects, read)
    found = []
    for number, deep in enumerate(studied):
        ends = (READING_SHARE + (1 - READING_SHARE) * own / len(studied) for own in (number, number + 1))
        members = replace(subjects, files=[own[deep] for own in read])
        cohort = study_subjects(members, study, cache, scheduler, progress.between(*ends))
        labels = Counter(own.head.own[0] for own in present[deep] if isinstance(own, Shape) and own.head)
        found.append(StructureCohort(deep, labels.most_common(1)[0][0], cohort))
    left_out = {deep.title: "too few subjects have it" for deep in wanted if deep not in studied}
    files = (file for file in subjects.files if isinstance(file, Path))
    return BrainCohort(tuple(found), left_out, sources_of(subjects.table, study.scheme, *files))


def _shapes(subjects: Subjects, row: int, wanted: Sequence[Deep]) -> dict[Deep, Shape | InputError]:
    """One subject's structures from one reading of its file, or why each is missing."""
    options = subjects.options[row]
    try:
        visit = read_visit(subjects.files[row], ReadOptions(scheme=options.get("scheme"), image=options.get("image")))
        labels = required_labels(visit)
    except InputError as error:
        if isinstance(error, Question) or error.subject == str(options.get("scheme")):
            raise
        return dict.fromkeys(wanted, error)

    def shape(deep: Deep) -> Shape | InputError:
        if deep not in labels:
            return InputError(visit.origin, f"it has no {deep.name}", "Check its labels")
        try:
            return visit.shape_of(labels[deep])
        except InputError as error:
            return error

    return {deep: shape(deep) for deep in wanted}


def _check_sides(subjects: Subjects, read: list[dict[Deep, Shape | InputError]]) -> None:
    """One structure on the wrong side shows that none of that file's names can be trusted."""
    for name, shapes in zip(subjects.ids, read, strict=True):
        astray = (deep for deep, own in shapes.items() if isinstance(own, Shape) and own.known_side != deep.side)
        if deep := next(astray, None):
            error = InputError(name, f"its {deep.name} lies on the {deep.twin.side}", "Check its labels")
            shapes.update(dict.fromkeys(shapes, error))
