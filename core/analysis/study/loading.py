"""Each subject's file, read once for all its structures. What cannot be studied is refused before any long work."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from homolog.core.analysis.matching.inputs import OTHER_UNITS, is_sided
from homolog.core.analysis.measuring.brain import Asked, Chosen, Delineation
from homolog.core.analysis.measuring.measure import measure
from homolog.core.analysis.quality.shapes import shape_checks
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import SubjectTable, read_subjects
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.labelling import Label, Labelling
from homolog.core.anatomy.names import Side
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import StructureName, UnknownNumbering, structures_named
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.upright import upright_pose
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError, Question, listed, refusal, refuse
from homolog.core.base.progress import Progress
from homolog.core.base.sources import Source
from homolog.core.base.verdict import Check
from homolog.core.geometry.transform import Similarity
from homolog.core.io.load import known_scheme, paired_by_name
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.judging import with_quality
from homolog.core.labelling.load import load_visit

# A structure that was asked for by name, or None for the one of a mesh, a mask or a `label`.
Wanted = StructureName | None
_log = logging.getLogger("homolog.study")


@dataclass(frozen=True, eq=False)
class SubjectSurface:
    """What a study keeps of a subject's shape, which is far less than its voxels. `label` is its number in its file.

    `bare` has been moved by `pose`, and is then its mirror image if it is `mirrored`.
    """

    name: str
    bare: BareSurface
    size: float
    millilitres: float
    notes: str
    side: Side | None
    head: Head | None
    checks: tuple[Check, ...]
    to_itk: np.ndarray
    sources: tuple[Source, ...]
    structure: str
    brain_size: float | None
    label: int | None = None
    pose: Similarity = field(default_factory=Similarity)
    mirrored: bool = False

    @classmethod
    def of(cls, shape: Shape, name: str, *, as_stored: bool = False) -> SubjectSurface:
        surface = shape.own_surface if as_stored else shape.surface
        return cls(
            name=name,
            bare=BareSurface(
                surface.vertices, surface.faces.astype(np.int32), shape.space is not None, is_sided(shape)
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
            brain_size=shape.soundness.brain_size if shape.soundness else None,
        )

    def set_upright(self, pose: Similarity | None) -> SubjectSurface:
        """By the pose of its head, if that is known."""
        if pose is None:
            return self
        return replace(self, bare=replace(self.bare, vertices=pose(self.bare.vertices), upright=True), pose=pose)

    def mirror_image(self) -> SubjectSurface:
        return replace(self, bare=self.bare.mirror_image(), mirrored=True)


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
    """A file that cannot be read costs only its own subject."""
    options = paired_by_name(table.files, table.options)

    def read_row(row: int) -> Reading:
        reading = ReadOptions(**options[row])
        return _read(table.ids[row], table.files[row], reading, study, table.opened, progress.inner())

    return progress.map(read_row, range(len(table.ids)), "Reading the subjects")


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


def delineations(visit: Visit, options: ReadOptions, study: Study) -> dict[StructureName, Delineation]:
    """Of the study's structures."""
    asked: Asked = Chosen(cast(Label | None, options.label), options.layer)
    if study.structures:
        asked = structures_named(study.structures, _label_names(visit))
    brain = measure(Subject((visit,)), Progress(threads=1), structures=asked).brain
    return {name: series.visits[0] for name, series in brain.series.items()}


def _read(
    name: str, source: Any, options: ReadOptions, study: Study, opened: Sequence[Visit], progress: Progress
) -> Reading:
    reading = Reading()
    try:
        visit = read_subject(name, source, options, opened, progress)
        reading = Reading(label_names=_label_names(visit), edited=bool(visit.labelling.edits), network=visit.network)
        measured = delineations(visit, options, study)
    except InputError as error:
        # Every subject would fail alike.
        if isinstance(error, Question) or error.subject == str(options.scheme):
            raise
        _log.info("The file of %s cannot be read: %s", name, error)
        lacks_scheme = isinstance(error, UnknownNumbering) and options.scheme is None
        advice = ", so its numbering must be given" if lacks_scheme else ""
        return replace(reading, fault=error.cause + advice)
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
            return replace(reading, surfaces={}, fault=f"its {structure.text} lies on the {structure.twin.side}")
        else:
            shape = shape if visit.reading is None else with_quality(shape, visit, delineation.quality)
            surface = SubjectSurface.of(shape, name, as_stored=study.corresponded)
            reading.surfaces[wanted] = replace(surface, head=head or shape.head, label=delineation.label)
    return reading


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


def check_subjects(table: Path, subjects: list[SubjectSurface], study: Study) -> None:
    usual = np.median([subject.size for subject in subjects])
    count = Counter(len(subject.bare.vertices) for subject in subjects).most_common(1)[0][0]
    first_with: dict[str, str] = {}
    problems = []
    for subject in subjects:
        name = subject.name
        vertices = len(subject.bare.vertices)
        if (twin := first_with.setdefault(subject.bare.digest(), name)) != name:
            problems.append(f'"{name}" and "{twin}" have the very same surface')
        if not 1 / OTHER_UNITS < subject.size / usual < OTHER_UNITS:
            problems.append(f'"{name}" is {subject.size / usual:.3g} times the usual size, so it is in other units')
        if study.corresponded and vertices != count:
            problems.append(f'"{name}" has {vertices:,} vertices and most have {count:,}, so they do not correspond')
    if study.clusters and int(study.clusters) > len(subjects) // 2:
        problems.append(f"{len(subjects)} subjects are too few for {study.clusters} clusters")
    refuse(table, problems)


def usual_side(subjects: list[SubjectSurface]) -> Side | None:
    """The side of most subjects whose side is known, and left in a tie."""
    counts = Counter(subject.side for subject in subjects if subject.side)
    return max(sorted(counts), key=counts.__getitem__, default=None)


def on_one_side(subjects: list[SubjectSurface], mirror: bool | None) -> list[SubjectSurface]:
    side = usual_side(subjects)
    if mirror and side is None:
        cause = "no subject's side is known, so none can be mirrored"
        raise InputError("mirror", cause, "Give whole label volumes, or labels whose names tell the side")
    others = [subject for subject in subjects if subject.side not in (side, None)]
    if others and mirror is None:
        cause = f"{others[0].side} here, where the other subjects' structure is {side}"
        remedy = "Check the labels, and use `exclude`, `mirror=True` to reflect these subjects, or `mirror=False`"
        raise Question(listed([subject.name for subject in others]), f"the structure is {cause}", remedy, "mirror")
    return [subject.mirror_image() if mirror and subject in others else subject for subject in subjects]
