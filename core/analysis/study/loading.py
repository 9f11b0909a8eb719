"""Each subject's file, read once for all its structures. What cannot be studied is refused before any long work."""

from __future__ import annotations

import logging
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
from homolog.core.analysis.study.dask_cluster import on_cluster
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import SubjectTable, read_subjects
from homolog.core.analysis.study.surfaces import SubjectSurface, Wanted
from homolog.core.anatomy.labelling import Label, Labelling
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import StructureName, UnknownNumbering, structures_named
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.upright import upright_pose
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import Cancelled, InputError, Question, refusal
from homolog.core.base.progress import Progress
from homolog.core.base.sources import sources_of
from homolog.core.geometry.transform import Similarity
from homolog.core.io.load import known_scheme, paired_by_name
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.judging import with_quality
from homolog.core.labelling.load import load_visit

STAGE = "Reading the subjects"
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


@dataclass(frozen=True, eq=False)
class PersonFiles:
    """One person's `rows` of the table, with each one's id, file, reading options and age."""

    rows: list[int]
    ids: list[str]
    files: list[Any]
    options: list[ReadOptions]
    ages: list[float | None]

    def only(self, rows: list[int]) -> PersonFiles:
        return PersonFiles(*([cells[row] for row in rows] for cells in vars(self).values()))

    def fingerprint(self) -> object:
        """Of every file that it names, as this machine finds them."""
        paths = [*self.files, *(path for given in self.options for path in (given.image, given.scheme) if path)]
        return [(Path(path).exists(), sources_of(path)) for path in paths]

    def absolute(self) -> PersonFiles:
        def found(path: str | Path | None) -> str | Path | None:
            return Path(path).absolute() if path and Path(path).exists() else path

        options = [replace(given, image=found(given.image), scheme=found(given.scheme)) for given in self.options]
        return replace(self, files=[file.absolute() for file in self.files], options=options)


def read_files(table: SubjectTable, study: Study, scheduler: str | None, progress: Progress) -> list[Reading]:
    """A file that cannot be read costs only its own subject. One person's scans are measured against each other."""
    options = [ReadOptions(**given) for given in paired_by_name(table.files, table.options)]
    rows_of: dict[object, list[int]] = {}
    for row, person in enumerate(table.people(study)):
        rows_of.setdefault((person, options[row].label, options[row].layer), []).append(row)
    everyone = PersonFiles(list(range(len(table.ids))), table.ids, table.files, options, table.ages)
    people = list(map(everyone.only, rows_of.values()))
    found: dict[int, Reading] = {}
    # Edits, and files that are in memory, are only here.
    if scheduler and not table.opened and all(isinstance(file, Path) for file in table.files):
        found = _read_on_cluster(people, study, scheduler, progress)
    waiting = [person for person in people if person.rows[0] not in found]
    for readings in progress.map(partial(_read_person, study, table.opened, progress.inner()), waiting, STAGE):
        found |= readings
    return [found[row] for row in range(len(table.ids))]


def _read_on_cluster(people: list[PersonFiles], study: Study, scheduler: str, progress: Progress) -> dict[int, Reading]:
    """Of those whose files the workers can see."""
    jobs = {str(number): (shared := person.absolute(), shared.fingerprint()) for number, person in enumerate(people)}
    found: dict[int, Reading] = {}
    for key, readings in on_cluster(scheduler, partial(_read_on_worker, study), jobs, STAGE, progress):
        killed = dict.fromkeys(people[int(key)].rows, Reading(fault="reading it killed the cluster's workers"))
        found |= killed if isinstance(readings, str) else readings
    return found


def _read_on_worker(study: Study, job: tuple[PersonFiles, object]) -> dict[int, Reading]:
    """Nothing if the files are not the same here, or if the user must be asked."""
    person, fingerprint = job
    try:
        return _read_person(study, (), Progress(threads=1), person) if person.fingerprint() == fingerprint else {}
    except (InputError, OSError):
        return {}


def _read_person(study: Study, opened: Sequence[Visit], progress: Progress, person: PersonFiles) -> dict[int, Reading]:
    reuse = Reuse()
    readings = {}
    scanned = {}
    for row, name, file, options, age in zip(
        person.rows, person.ids, person.files, person.options, person.ages, strict=True
    ):
        loading = partial(read_subject, name, file, options, opened, progress)
        readings[row], visit = _read(name, loading, options, study, reuse)
        if visit is not None and visit.reading is not None and not study.corresponded:
            scanned[row] = replace(visit, scan=None, age=age)
    if followed := following.rows_to_follow(scanned):
        subject = Subject(tuple(scanned[row] for row in followed))
        asked = _asked(subject.visits[0], person.options[0], study)
        try:
            brain = measure(subject, progress, structures=asked, reuse=reuse).brain
        except (Cancelled, MemoryError):
            raise
        except Exception as error:
            return dict.fromkeys(person.rows, _failure(person.ids[0], "measuring between its scans", error))
        following.follow(brain, [readings[row].surfaces for row in followed])
    return readings


def _failure(name: str, step: str, error: Exception) -> Reading:
    _log.info("For %s, %s failed.", name, step, exc_info=error)
    return Reading(fault=f"{step} failed ({type(error).__name__})")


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
    except (Cancelled, MemoryError):
        raise
    except Exception as error:
        return _failure(name, "reading it", error), None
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
