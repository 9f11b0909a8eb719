"""A new subject among the marks of a finished space."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from homolog.core.analysis.matching.inputs import distinct_names
from homolog.core.analysis.measuring.brain import read_brain
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.people.gathering import VOLUME, Found, Matched, matched_structure, on_template
from homolog.core.analysis.people.marks import Marks, MatchedStructure
from homolog.core.analysis.people.modes import JointModes, StructureModes, heights_in
from homolog.core.analysis.quality.shapes import size_check
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.surfaces import SubjectSurface
from homolog.core.anatomy.labelling import Label
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import TABLE, StructureName
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, expect
from homolog.core.base.progress import Progress
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.load import load_visit


def read_newcomer(result: Matched, file: Path, reading: dict[str, Any], progress: Progress) -> Shape | Visit:
    """With these keywords of `load`, over those that a study's subjects were read with."""
    options = ReadOptions(**(result.study.common_reading if isinstance(result, Cohort) else {}) | reading)
    visit = load_visit(file, options, progress)
    return visit if options.label is None else visit.shape(cast(Label, options.label), options.layer)


def with_newcomer(
    marks: Marks, modes: JointModes, subject: Shape | Visit, name: str | None, progress: Progress
) -> tuple[Marks, JointModes]:
    expect("subject", subject, Shape, Visit)
    name = distinct_names([*marks.ids, name or subject.name])[-1]
    surfaces = _surfaces(subject, [structure.name for structure in marks.structures], progress)
    found = [
        _matched(surface, matched, share)
        for surface, matched, share in zip(surfaces, marks.structures, progress.shares(len(surfaces)), strict=True)
    ]
    if not any(one.match for one in found):
        raise InputError(name, f"it cannot be placed ({found[0].reason.rstrip('.')})", "Check its labels")
    structures = tuple(
        _extended(structure, one, len(marks.ids)) if one.match else structure
        for structure, one in zip(modes.structures, found, strict=True)
    )
    volume = sum(one.millilitres for one in found)
    columns = {
        heading: replace(column, values=np.r_[column.values, volume if heading == VOLUME else np.nan])
        for heading, column in marks.columns.items()
    }
    marks = replace(
        marks,
        ids=(*marks.ids, name),
        people=(*marks.people, distinct_names([*dict.fromkeys(marks.people), name])[-1]),
        times=np.r_[marks.times, 0],
        doubtful=np.r_[marks.doubtful, any(one.doubtful or not one.match for one in found)],
        columns=columns,
        structures=tuple(structure.matched for structure in structures),
        sources=(*marks.sources, *(source for surface in surfaces if surface for source in surface.sources)),
        added=marks.added + 1,
    )
    return marks, replace(modes, structures=structures)


def _surfaces(subject: Shape | Visit, names: list[StructureName], progress: Progress) -> list[SubjectSurface | None]:
    if isinstance(subject, Visit) and len(subject.structures) > 1:
        brain = read_brain(Subject((subject,)), names, Reuse(), progress.inner())
        shapes = [brain.series[name].last for name in names]
        return [SubjectSurface.of(shape, "It").set_upright(brain.upright) if shape else None for shape in shapes]
    if len(names) > 1:
        raise InputError(subject.name, "it is one structure, and the space has several", "Give all its labels")
    shape = subject.shape() if isinstance(subject, Visit) else subject
    given = StructureName.of(shape.structure, shape.known_side)
    if {given.kind, names[0].kind} <= TABLE.keys() and given.kind != names[0].kind:
        raise InputError(shape.name, f"it is a {given.noun}, and the space is of the {names[0].text}", "Give that")
    surface = SubjectSurface.of(shape, "It")
    return [surface.mirror_image() if given.side and names[0].side not in (None, given.side) else surface]


def _matched(surface: SubjectSurface | None, matched: MatchedStructure, progress: Progress) -> Found:
    if surface is None:
        return Found(None, f"Its {matched.name.text} is absent or unsound.")
    size = size_check("It", "the mean", surface.size / matched.template.surface().size)
    return on_template([replace(surface, checks=(*surface.checks, size))], matched.template, progress)[0]


def _extended(structure: StructureModes, found: Found, row: int) -> StructureModes:
    matched = structure.matched
    new = matched_structure(matched.name, matched.template, [found])
    matched = replace(
        matched,
        rows=np.r_[matched.rows, row],
        points=np.vstack([matched.points, new.points]),
        drawn=np.vstack([matched.drawn, new.drawn[:, : matched.drawn.shape[1]]]),
    )
    heights = np.vstack([structure.heights, heights_in(structure.space, new.points)])
    return replace(structure, matched=matched, heights=heights)
