"""Each subject's file, read once for all its structures. What cannot be studied is refused before any long work."""

from __future__ import annotations

import logging
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from homolog.core.analysis.measuring.brain import Asked, Chosen, Delineation
from homolog.core.analysis.measuring.measure import measure
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.study import following
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import SubjectTable, read_subjects
from homolog.core.analysis.study.surfaces import SubjectSurface, Wanted
from homolog.core.anatomy.labelling import Label, Labelling
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import StructureName, UnknownNumbering, structures_named
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.upright import upright_pose
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, Question, refusal
from homolog.core.base.progress import Progress
from homolog.core.geometry.transform import Similarity
from homolog.core.io.load import known_scheme, paired_by_name
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.judging import with_quality
from homolog.core.labelling.load import load_visit

_log = logging.getLogger("homolog.study")


@dataclass(frozen=True, eq=False)
class Reading:
    """One subject's `surfaces`, and the `obstacles` to those that it lacks. A file with a `fault` gives none.

    `label_names` are all that the file has, and `upright` is the pose of its head. `network` is the version of the
    labeller, if the subject came as a scan.
    """

    surfaces: dict[Wanted, SubjectSurface] = field(default_factory=dict)
    obstacles: dict[Wanted, str] = field(default_factory=dict)
    fault: str = ""
    label_names: tuple[str, ...] = ()
    upright: Similarity | None = None
    head_size: float = np.nan
    edited: bool = False
    network: str = ""

    def obstacle_to(self, wanted: Wanted) -> str:
        return self.fault or self.obstacles.get(wanted) or f"it has no {wanted.text if wanted else 'surface'}"


def read_files(table: SubjectTable, study: Study, progress: Progress) -> list[Reading]:
    """A file that cannot be read costs only its own subject. One person's scans are measured against each other."""
    options = [ReadOptions(**given) for given in paired_by_name(table.files, table.options)]
    ages = table.ages
    rows_of: dict[object, list[int]] = {}
    for row, person in enumerate(table.people(study)):
        rows_of.setdefault((person, options[row].label, options[row].layer), []).append(row)

    def read_person(rows: list[int]) -> dict[int, Reading]:
        reuse = Reuse()
        readings = {}
        scanned = {}
        for row in rows:
            reading = partial(read_subject, table.ids[row], table.files[row], options[row], table.opened)
            readings[row], visit = _read(table.ids[row], partial(reading, progress.inner()), options[row], study, reuse)
            if visit is not None and visit.reading is not None and not study.corresponded:
                scanned[row] = replace(visit, scan=None, age=ages[row])
        if followed := following.rows_to_follow(scanned):
            subject = Subject(tuple(scanned[row] for row in followed))
            asked = _asked(subject.visits[0], options[rows[0]], study)
            brain = measure(subject, progress.inner(), structures=asked, reuse=reuse).brain
            following.follow(brain, [readings[row].surfaces for row in followed])
        return readings

    by_row = ChainMap(*progress.map(read_person, list(rows_of.values()), "Reading the subjects"))
    return [by_row[row] for row in range(len(table.ids))]


def read_subject(name: str, source: Any, options: ReadOptions, opened: Sequence[Visit], progress: Progress) -> Visit:
    """With the edits that it has got among the visits that are `opened`, which may lack labels that its file has."""
    visit = (
        Visit(name, mesh=source, network=source.network)
        if isinstance(source, Shape)
        else load_visit(source, options, progress)
    )
    labelling = visit.labelling
    if (known := same_visit(visit, opened)) is not None:
        for edit in known.labelling.edits:
            labelling = labelling.edited(edit.voxels, edit.label)
    return replace(visit, labelling=labelling)


def same_visit(visit: Visit, opened: Sequence[Visit]) -> Visit | None:
    """The one that was read from the same file. A folder of DICOM has no fingerprint, so its labels count too."""

    def as_read(labelling: Labelling) -> object:
        counts = [(structure.label, structure.voxels) for structure in labelling.unedited.structures]
        return [layer.sources for layer in labelling.layers], counts

    return next((known for known in opened if as_read(known.labelling) == as_read(visit.labelling)), None)


def _label_names(visit: Visit) -> tuple[str, ...]:
    return tuple(structure.name for structure in (*visit.structures, *visit.labelling.refused) if structure.name)


def _asked(visit: Visit, options: ReadOptions, study: Study) -> Asked:
    if study.structures:
        return structures_named(study.structures, _label_names(visit))
    return Chosen(cast(Label | None, options.label), options.layer)


def delineations(
    visit: Visit, options: ReadOptions, study: Study, reuse: Reuse | None = None
) -> dict[StructureName, Delineation]:
    """Of the study's structures."""
    brain = measure(Subject((visit,)), Progress(threads=1), structures=_asked(visit, options, study), reuse=reuse).brain
    return {name: series.visits[0] for name, series in brain.series.items()}


def _read(
    name: str, load: Callable[[], Visit], options: ReadOptions, study: Study, reuse: Reuse
) -> tuple[Reading, Visit | None]:
    """There is no visit if the file has a fault."""
    reading = Reading()
    try:
        visit = load()
        reading = Reading(label_names=_label_names(visit), edited=bool(visit.labelling.edits), network=visit.network)
        measured = delineations(visit, options, study, reuse)
    except InputError as error:
        # Every subject would fail alike.
        if isinstance(error, Question) or error.subject == str(options.scheme):
            raise
        _log.info("The file of %s cannot be read: %s", name, error)
        lacks_scheme = isinstance(error, UnknownNumbering) and options.scheme is None
        advice = ", so its numbering must be given" if lacks_scheme else ""
        return replace(reading, fault=error.cause + advice), None
    labelling = visit.labelling
    if labelling.layers:
        reading = replace(reading, upright=upright_pose(labelling), head_size=visit.head_millilitres)
    # Structures by name share the whole head, which is then fitted once.
    head = labelling.head if study.structures else None
    for structure, delineation in measured.items():
        wanted = structure if study.structures else None
        if (shape := delineation.shape) is None:
            reading.obstacles[wanted] = delineation.obstacle
        elif structure.side not in (None, shape.known_side):
            # One structure on the wrong side shows that none of that file's names can be trusted.
            fault = f"its {structure.text} lies on the {structure.twin.side}"
            return replace(reading, surfaces={}, fault=fault), None
        else:
            shape = shape if visit.reading is None else with_quality(shape, visit, delineation.quality)
            surface = SubjectSurface.of(shape, name, as_stored=study.corresponded)
            reading.surfaces[wanted] = replace(surface, head=head or shape.head, label=delineation.label)
    return reading, visit


def first_visit(table: Path, study: Study) -> tuple[Visit, str | Path | None]:
    """The first subject's label volume with its numbering, for the user to choose a structure from."""
    subjects = read_subjects(table, study)
    path, options = subjects.files[0], subjects.options[0]
    visit = load_visit(path, ReadOptions(image=options.get("image")), Progress())
    if not visit.labelling.layers:
        raise InputError(path, "it is no scan or label volume", "Leave the label empty")
    return visit, options.get("scheme") or known_scheme(visit, path)


def too_few(table: object, count: int, left_out: dict[str, str]) -> InputError:
    reasons = [f"{name}: {why}" for name, why in left_out.items()]
    return refusal(table, [f"only {count} subjects are left", *reasons[:10]])
