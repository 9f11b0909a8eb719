"""Every deep structure of whole label volumes, each volume read once, matched to one template for both sides."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from homolog.core.analysis.measuring.measure import measure
from homolog.core.analysis.study.brains import AGE, StructureKey
from homolog.core.analysis.study.gathering import Matching
from homolog.core.analysis.study.loading import Loaded, check_subjects, is_common_fault, too_few
from homolog.core.analysis.study.members import Members
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import FEWEST_SUBJECTS, Subjects
from homolog.core.analysis.study.template_matches import Scanned, estimate_template
from homolog.core.anatomy.deep import Deep, UnknownNumbering, deep_named
from homolog.core.anatomy.head_size import head_millilitres
from homolog.core.anatomy.subject import Subject
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.sources import sources_of
from homolog.core.io.load import read_visit
from homolog.core.io.options import ReadOptions

# The columns that norms are adjusted for, unless the user names some.
ADJUSTING = (AGE, ("sex", "gender"), ("icv", "etiv", "tiv", "head_size"))
READING_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class _Read:
    """One subject's structures, or why each is missing, with their `labels` in its file."""

    structures: dict[Deep, Loaded | str]
    labels: dict[Deep, int]
    head_size: float = np.nan


def adjusted_as_norms(subjects: Subjects, study: Study) -> Study:
    """A study that tests nothing and names no covariate is adjusted for the age, sex and head size of its table."""
    if study.modelled:
        return study
    adjusted = replace(study, covariates=tuple(filter(None, (subjects.sheet.heading(*own) for own in ADJUSTING))))
    subjects.check_question(adjusted)
    return adjusted


def match_brains(
    subjects: Subjects, study: Study, matching: Matching, progress: Progress
) -> tuple[dict[StructureKey, Members], dict[str, str]]:
    """Also gives, by title, why any structure that was asked for is left out."""
    wanted = deep_named(study.structures)
    borrowed = matching.templates
    templates = {deep: borrowed.of_structure(deep.name, deep.side, named=True) for deep in wanted if borrowed}
    rows = range(len(subjects.ids))
    read = progress.between(0, READING_SHARE).map(
        lambda row: _read(subjects, row, wanted), rows, "Reading the subjects"
    )
    subjects = subjects.with_head_sizes([own.head_size for own in read], study)
    loaded = {deep: [own for one in read if isinstance(own := one.structures[deep], Loaded)] for deep in wanted}
    studied = [deep for deep in wanted if len(loaded[deep]) >= FEWEST_SUBJECTS]
    for deep in studied:
        check_subjects(subjects.table, loaded[deep], study)
    sheet = subjects.kept_sheet(study)
    sources = sources_of(subjects.table, *(file for file in subjects.files if isinstance(file, Path)))

    def missing(deep: Deep) -> dict[str, str]:
        reasons = zip(subjects.ids, (own.structures[deep] for own in read), strict=True)
        return {name: why for name, why in reasons if isinstance(why, str)}

    found = {}
    for number, deep in enumerate(studied):
        share = progress.between(READING_SHARE, 1).between(number / len(studied), (number + 1) / len(studied))
        if deep not in templates:
            templates |= _templates(deep, loaded, matching, share.between(0, 0.2))
        matches = matching.matches(loaded[deep], templates[deep], share.between(0.2, 1))
        if members := matching.gathered(sheet, loaded[deep], templates[deep], matches, missing(deep), sources):
            label = Counter(own.labels[deep] for own in read if deep in own.labels).most_common(1)[0][0]
            found[deep, label] = replace(members, structure=deep.title, side=deep.side)
    if not found:
        raise too_few(subjects.table, len(loaded[wanted[0]]), missing(wanted[0]))
    matched = [deep for deep, _ in found]
    return found, {deep.title: "too few subjects have it" for deep in wanted if deep not in matched}


def _templates(
    deep: Deep, loaded: dict[Deep, list[Loaded]], matching: Matching, progress: Progress
) -> dict[Deep, Scanned]:
    """Of a structure and its twin: mirror images, so that a vertex is the same place on both sides."""
    both = [own.scanned for own in loaded[deep]] + [own.scanned.mirror_image() for own in loaded.get(deep.twin, [])]
    template = estimate_template(both, matching.cache, progress)
    return {deep: template, deep.twin: template.mirror_image()}


def _read(subjects: Subjects, row: int, wanted: Sequence[Deep]) -> _Read:
    options = subjects.options[row]
    try:
        visit = read_visit(subjects.files[row], ReadOptions(scheme=options.get("scheme"), image=options.get("image")))
        brain = measure(Subject((visit,)), Progress(threads=1), structures=wanted).brain
    except InputError as error:
        if is_common_fault(error, options):
            raise
        lacks_scheme = isinstance(error, UnknownNumbering) and "scheme" not in options
        advice = ", so its numbering must be given" if lacks_scheme else ""
        return _Read(dict.fromkeys(wanted, error.cause + advice), {})
    head = visit.labelling.head

    def structure(deep: Deep) -> Loaded | str:
        (delineation,) = brain.series[deep].visits
        if (shape := delineation.shape) is None:
            return delineation.obstacle
        # What lies where it is named matters more than the name, as in a table whose numbers have slipped by one.
        return replace(Loaded.of(shape, subjects.ids[row], pose=brain.upright), head=head, side=shape.known_side)

    structures = {deep: structure(deep) for deep in wanted}
    # One structure on the wrong side shows that none of that file's names can be trusted.
    if astray := [deep for deep, own in structures.items() if isinstance(own, Loaded) and own.side != deep.side]:
        return _Read(dict.fromkeys(wanted, f"its {astray[0].name} lies on the {astray[0].twin.side}"), {})
    labels = {deep: series.label for deep, series in brain.series.items() if series.label is not None}
    return _Read(structures, labels, head_millilitres(visit.labelling))
