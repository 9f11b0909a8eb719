"""What a study keeps of each subject's shape, and the surfaces that cannot be studied together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from homolog.core.analysis.matching.inputs import OTHER_UNITS, is_sided
from homolog.core.analysis.quality.shapes import shape_checks
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.anatomy.heads import Head
from homolog.core.anatomy.names import Side, common_title
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.errors import InputError, Question, listed, refuse
from homolog.core.base.sources import Source
from homolog.core.base.verdict import Check
from homolog.core.geometry.transform import Similarity

# A structure that was asked for by name, or None for the one of a mesh, a mask or a `label`.
Wanted = StructureName | None


@dataclass(frozen=True, eq=False)
class SubjectSurface:
    """What a study keeps of a subject's shape, which is far less than its voxels. `label` is its number in its file.

    `bare` has been moved by `pose`, and is then its mirror image if it is `mirrored`. Where scans follow a person,
    it is the outline of the visit that is their `anchor`, carried to this one.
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
    anchor: str = ""
    is_label: bool = False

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
            is_label=shape.mask is not None,
            brain_size=shape.soundness.brain_size if shape.soundness else None,
        )

    def set_upright(self, pose: Similarity | None) -> SubjectSurface:
        """By the pose of its head, if that is known."""
        if pose is None:
            return self
        return replace(self, bare=replace(self.bare, vertices=pose(self.bare.vertices), upright=True), pose=pose)

    def mirror_image(self) -> SubjectSurface:
        return replace(self, bare=self.bare.mirror_image(), mirrored=True)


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


def common_structure(subjects: Sequence[SubjectSurface]) -> str:
    return common_title([subject.structure for subject in subjects])


def usual_side(subjects: Sequence[SubjectSurface]) -> Side | None:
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
