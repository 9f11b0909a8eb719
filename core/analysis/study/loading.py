"""The subjects' files, read and brought to one side. What cannot be studied is refused before any long work."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.analysis.matching.inputs import OTHER_UNITS, is_sided
from homolog.core.analysis.quality.shapes import shape_checks
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import FEWEST_SUBJECTS, Subjects, read_subjects
from homolog.core.analysis.study.template_matches import Scanned
from homolog.core.anatomy.head_size import head_millilitres
from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, Question, listed, refusal, refuse
from homolog.core.base.progress import Progress
from homolog.core.base.sources import Source
from homolog.core.base.verdict import Check
from homolog.core.geometry.transform import Similarity
from homolog.core.io.load import known_scheme, load, paired_by_name, read_visit
from homolog.core.io.options import ReadOptions

_log = logging.getLogger("homolog.study")


@dataclass(frozen=True, eq=False)
class Loaded:
    """What a study keeps of a subject's shape.

    `scanned` has been moved by `pose`, and is then its mirror image if it is `mirrored`.
    """

    name: str
    scanned: Scanned
    size: float
    millilitres: float
    notes: str
    side: Side | None
    head: Head | None
    checks: tuple[Check, ...]
    to_itk: np.ndarray
    sources: tuple[Source, ...]
    structure: str
    pose: Similarity
    brain_size: float | None
    mirrored: bool = False

    @classmethod
    def of(cls, shape: Shape, name: str, *, own_vertices: bool = False, pose: Similarity | None = None) -> Loaded:
        """`pose` sets its head upright."""
        surface = shape.own_surface if own_vertices else shape.surface
        vertices = surface.vertices if pose is None else pose(surface.vertices)
        return cls(
            name=name,
            scanned=Scanned(
                vertices, surface.faces.astype(np.int32), shape.space is not None, is_sided(shape), bool(pose)
            ),
            size=shape.surface.size,
            millilitres=shape.millilitres or np.nan,
            notes=" ".join(shape.notes),
            side=shape.known_side,
            head=shape.head,
            checks=tuple(shape_checks(shape, name)),
            to_itk=shape.to_itk,
            sources=shape.sources,
            structure=shape.structure,
            pose=pose or Similarity(),
            brain_size=shape.soundness.brain_size if shape.soundness else None,
        )

    def mirror_image(self) -> Loaded:
        return replace(self, scanned=self.scanned.mirror_image(), mirrored=True)


def is_common_fault(error: InputError, options: dict[str, Any]) -> bool:
    """Whether every subject would fail alike."""
    return isinstance(error, Question) or error.subject == str(options.get("scheme"))


def load_subjects(subjects: Subjects, study: Study, left_out: dict[str, str], progress: Progress) -> list[Loaded]:
    """A file that cannot be read costs only its own subject, whose id and reason go into `left_out`."""
    options = paired_by_name(subjects.files, subjects.options)

    def one(row: int) -> Loaded | str:
        source = subjects.files[row]
        try:
            shape = source if isinstance(source, Shape) else load(source, **options[row])
        except InputError as error:
            if is_common_fault(error, subjects.options[row]):
                raise
            _log.info("The file of %s cannot be read: %s", subjects.ids[row], error)
            return error.cause
        if not isinstance(shape, Shape):
            return "its file is a table"
        return Loaded.of(shape, subjects.ids[row], own_vertices=study.corresponded)

    results = progress.map(one, range(len(subjects.ids)), "Reading the subjects")
    left_out |= {name: why for name, why in zip(subjects.ids, results, strict=True) if isinstance(why, str)}
    loaded = [own for own in results if not isinstance(own, str)]
    if len(loaded) < FEWEST_SUBJECTS:
        raise too_few(subjects.table, len(loaded), left_out)
    if left_out:
        rows = [row for row, name in enumerate(subjects.ids) if name not in left_out]
        replace(subjects, sheet=subjects.sheet.only(rows)).check_question(study)
    check_subjects(subjects.table, loaded, study)
    return _on_one_side(loaded, study.mirror)


def head_sizes(subjects: Subjects, progress: Progress) -> list[float]:
    """In ml, or NaN."""

    def one(row: int) -> float:
        try:
            labelling = read_visit(subjects.files[row], ReadOptions(image=subjects.options[row].get("image"))).labelling
        except InputError:
            return np.nan
        return head_millilitres(labelling) if labelling.layers else np.nan

    return progress.map(one, range(len(subjects.ids)), "Measuring the heads")


def first_visit(table: Path, study: Study) -> tuple[Visit, str | Path | None]:
    """The first subject's label volume with its numbering, for the user to choose a structure from."""
    subjects = read_subjects(table, study)
    path, options = subjects.files[0], subjects.options[0]
    visit = read_visit(path, ReadOptions(image=options.get("image")))
    if not visit.labelling.layers:
        raise InputError(path, "it is no label volume", "Leave the label empty")
    return visit, options.get("scheme") or known_scheme(visit, path)


def too_few(table: object, count: int, left_out: dict[str, str]) -> InputError:
    reasons = [f"{name}: {why}" for name, why in left_out.items()]
    return refusal(table, [f"only {count} subjects are left", *reasons[:10]])


def check_subjects(table: Path, loaded: list[Loaded], study: Study) -> None:
    usual = np.median([own.size for own in loaded])
    count = Counter(len(own.scanned.vertices) for own in loaded).most_common(1)[0][0]
    first_with: dict[str, str] = {}
    problems = []
    for own in loaded:
        name = own.name
        vertices = len(own.scanned.vertices)
        if (twin := first_with.setdefault(own.scanned.digest(), name)) != name:
            problems.append(f'"{name}" and "{twin}" have the very same surface')
        if not 1 / OTHER_UNITS < own.size / usual < OTHER_UNITS:
            problems.append(f'"{name}" is {own.size / usual:.3g} times the usual size, so it is in other units')
        if study.corresponded and vertices != count:
            problems.append(f'"{name}" has {vertices:,} vertices and most have {count:,}, so they do not correspond')
    if study.clusters and int(study.clusters) > len(loaded) // 2:
        problems.append(f"{len(loaded)} subjects are too few for {study.clusters} clusters")
    refuse(table, problems)


def usual_side(loaded: list[Loaded]) -> Side | None:
    """The side of most subjects whose side is known, and left in a tie."""
    counts = Counter(own.side for own in loaded if own.side)
    return max(sorted(counts), key=counts.__getitem__, default=None)


def _on_one_side(loaded: list[Loaded], mirror: bool | None) -> list[Loaded]:
    side = usual_side(loaded)
    if mirror and side is None:
        cause = "no subject's side is known, so none can be mirrored"
        raise InputError("mirror", cause, "Give whole label volumes, or labels whose names tell the side")
    others = [own for own in loaded if own.side not in (side, None)]
    if others and mirror is None:
        cause = f"{others[0].side} here, where the other subjects' structure is {side}"
        remedy = "Check the labels, and use `exclude`, `mirror=True` to reflect these subjects, or `mirror=False`"
        raise Question(listed([own.name for own in others]), f"the structure is {cause}", remedy, "mirror")
    return [own.mirror_image() if mirror and own in others else own for own in loaded]
