"""One subject read again from its files, to see its labels on its scan. A study keeps neither."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from homolog.core.analysis.study.loading import delineations, read_subject, same_visit
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import read_subjects
from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import required_labels
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.geometry.volume import Volume
from homolog.core.io.load import paired_by_name, read_volume
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.load import scanned


@dataclass(frozen=True, eq=False)
class Inspected:
    """Its `shapes` as they are labelled, by their titles. `near` is the part of the `scan` that sets the greys."""

    name: str
    shapes: dict[str, Shape]
    scan: Scan | None = None
    near: Scan | None = None


def _source(table: Path, study: Study, name: str) -> tuple[Path, ReadOptions]:
    subjects = read_subjects(table, study.without_question)
    if name not in subjects.ids:
        raise InputError(table, f'it no longer has "{name}"', "Run the study again")
    row = subjects.ids.index(name)
    return subjects.files[row], ReadOptions(**paired_by_name(subjects.files, subjects.options)[row])


def subject_visit(table: Path, study: Study, name: str, opened: Sequence[Visit]) -> Visit:
    """With its scan, to be examined as a patient. It is one of those that are `opened`, if it is among them."""
    file, options = _source(table, study, name)
    visit = read_subject(name, file, options, (), Progress())
    required_labels(visit.labelling, ())
    known = same_visit(visit, opened) or replace(visit, name=name)
    scan = _scan_of(visit, options)
    return known if scan is None else scanned(known, scan, Progress())


def _scan_of(visit: Visit, options: ReadOptions) -> Volume | None:
    return read_volume(options.image) if visit.scan is None and options.image else visit.scan


def inspected(
    table: Path, study: Study, name: str, opened: Sequence[Visit], *, only_with_scan: bool
) -> Inspected | None:
    file, options = _source(table, study, name)
    if only_with_scan and not options.image:
        return None
    visit = read_subject(name, file, options, opened, Progress())
    measured = delineations(visit, options, study)
    shapes = {structure.title: found.shape for structure, found in measured.items() if found.shape}
    return inspected_shapes(name, shapes, _scan_of(visit, options), options.image or file)


def inspected_shapes(name: str, shapes: dict[str, Shape], volume: Volume | None, origin: object) -> Inspected:
    if not shapes or volume is None:
        return Inspected(name, shapes)
    # A scan may be cropped to some of the structures.
    middle = volume.to_world(np.divide(volume.voxels.shape, 2))
    central = min(shapes.values(), key=lambda labelled: float(np.linalg.norm(labelled.surface.centre - middle)))
    near = scan_around(central, volume, origin)
    return Inspected(name, shapes, Scan(np.asarray(volume.voxels, np.float32), volume.affine), near)
