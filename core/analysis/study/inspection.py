"""One subject read again from its files, to see its labels on its scan. A study keeps neither."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import read_subjects
from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import named_labels, structures_named
from homolog.core.base.errors import InputError
from homolog.core.io.load import load, read_visit, read_volume
from homolog.core.io.options import ReadOptions


@dataclass(frozen=True, eq=False)
class Inspected:
    """Its `shapes` as they are labelled, by their titles. `near` is the part of the `scan` that sets the greys."""

    name: str
    shapes: dict[str, Shape]
    scan: Scan | None = None
    near: Scan | None = None


def inspected(table: Path, study: Study, name: str, *, only_with_scan: bool) -> Inspected | None:
    subjects = read_subjects(table, study.without_question)
    if name not in subjects.ids:
        raise InputError(table, f'it no longer has "{name}"', "Run the study again")
    row = subjects.ids.index(name)
    options = subjects.options[row]
    if only_with_scan and "image" not in options:
        return None
    shapes = {}
    if study.structures:
        visit = read_visit(subjects.files[row], ReadOptions(scheme=options.get("scheme"), image=options.get("image")))
        wanted = structures_named(study.structures, (structure.name for structure in visit.structures))
        for structure_name, labels in named_labels(visit.labelling, wanted).items():
            with suppress(InputError):
                shapes[structure_name.title] = visit.shape_of(labels)
    elif isinstance(shape := load(subjects.files[row], **options), Shape):
        shapes[shape.structure or name] = shape
    if not shapes or "image" not in options:
        return Inspected(name, shapes)
    volume = read_volume(options["image"])
    # A scan may be cropped to some of the structures.
    middle = volume.to_world(np.divide(volume.voxels.shape, 2))
    central = min(shapes.values(), key=lambda labelled: float(np.linalg.norm(labelled.surface.centre - middle)))
    near = scan_around(central, volume, options["image"])
    return Inspected(name, shapes, Scan(np.asarray(volume.voxels, np.float32), volume.affine), near)
