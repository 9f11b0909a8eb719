"""A patient's deep structures at every visit, with the heads laid on each other once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.quality.shapes import shape_checks
from homolog.core.analysis.quality.verdict import Check
from homolog.core.analysis.quality.visits import head_checks, may_grow, repeat_check
from homolog.core.anatomy.dates import is_immature
from homolog.core.anatomy.deep import EVERY_DEEP, Deep, deep_names, required_labels
from homolog.core.anatomy.heads import HeadFit, fit_heads, head_reflection
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.upright import upright_pose
from homolog.core.anatomy.visit import FEWEST_VOXELS, Structure, Visit
from homolog.core.errors import InputError
from homolog.core.geometry.transform import Similarity
from homolog.core.progress import Progress

MOST_VISITS = 50
# With this many of the sixteen, a labelling was meant to have them all.
FEWEST_OF_WHOLE_BRAIN = 9


@dataclass(frozen=True, eq=False)
class Course:
    """One structure over the visits. A shape is None where its volume would not be sound, and `checks` say why.

    `labelled` tells for each visit whether it has the structure at all.
    """

    deep: Deep
    label: int | None
    shapes: tuple[Shape | None, ...]
    checks: tuple[Check, ...]
    labelled: tuple[bool, ...]

    @property
    def volumes(self) -> np.ndarray:
        return np.array([np.nan if shape is None else shape.millilitres for shape in self.shapes])

    @property
    def ends(self) -> tuple[Shape, Shape] | None:
        """The first and the last, if change can be measured between them."""
        first, last = self.shapes[0], self.shapes[-1]
        return (first, last) if len(self.shapes) > 1 and first and last else None


@dataclass(frozen=True, eq=False)
class Brain:
    """`heads` lays the last visit on the first, `reflection` on its own mirror image, and `upright` as norms lie.

    `checks` that fail mean that rescans are no yardstick. `expected` are the structures that the last labelling
    should have.
    """

    courses: dict[Deep, Course]
    years: tuple[float, ...]
    heads: HeadFit | None
    reflection: Similarity | None
    upright: Similarity | None
    checks: tuple[Check, ...]
    expected: frozenset[Deep]

    def is_missing(self, deep: Deep) -> bool:
        """Whether the last visit lacks a structure that has been there, or whose twin is."""
        course = self.courses[deep]
        twin = self.courses[deep.twin]
        # A doubtful twin may have taken its voxels.
        if course.labelled[-1] or (twin.labelled[-1] and twin.shapes[-1] is None):
            return False
        return any(course.labelled) or (twin.labelled[-1] and deep in self.expected)

    @property
    def like_rescans(self) -> bool:
        return all(check.level == "good" for check in self.checks)


def read_brain(subject: Subject, progress: Progress) -> Brain:
    visits = [replace(visit, scan=None) for visit in subject.visits]
    if len(visits) > MOST_VISITS:
        raise InputError("visits", f"there are {len(visits)}", f"Give at most {MOST_VISITS}, all of one person")
    years = tuple(visit.time for visit in visits if visit.time is not None)
    if len(set(years)) < len(years):
        raise InputError("visits", "two have the same date", "Give each a different date or age, or none")
    labels = list(map(required_labels, visits))
    courses = progress.map(lambda deep: _course(deep, visits, labels), EVERY_DEEP, "Measuring the volumes")
    heads = [fit_heads(visit.head, visits[0].head) for visit in visits[1:]]
    checks = tuple(_visit_checks(visits, labels, heads))
    by_structure = dict(zip(EVERY_DEEP, courses, strict=True))
    reflection = head_reflection(visits[-1].head) if visits[-1].layers[0].oriented else None
    expected = frozenset(EVERY_DEEP) if len(labels[-1]) >= FEWEST_OF_WHOLE_BRAIN else deep_names(visits[-1])
    last_on_first = heads[-1] if heads else None
    return Brain(by_structure, years, last_on_first, reflection, upright_pose(visits[-1]), checks, expected)


def _course(deep: Deep, visits: list[Visit], labels: list[dict[Deep, list[Structure]]]) -> Course:
    shapes: list[Shape | None] = []
    checks: list[Check] = []
    labelled = []
    for number, (visit, found) in enumerate(zip(visits, labels, strict=True), 1):
        # A file's name may hold a date or a patient's name, and these words go into exports.
        name = f"visit {number}"
        if obstacle := visit.obstacle_to(deep.kind, deep.side):
            shape, faults = None, [Check("segment", 1, (0, None), f"At {name} {obstacle}.")]
        else:
            shape, faults = _sound_shape(visit, found.get(deep), name)
        shapes.append(shape)
        checks += faults
        labelled.append(bool(obstacle) or sum(label.voxels for label in found.get(deep, ())) >= FEWEST_VOXELS)
    numbers = [found[deep][0].label for found in labels if deep in found]
    numbers = numbers or [segment.label for visit in visits for segment in visit.refused if deep.is_name_of(segment)]
    if not numbers:
        checks = [Check("absent", 1, (0, None), "It is not labelled.")]
    return Course(deep, numbers[-1] if numbers else None, tuple(shapes), tuple(checks), tuple(labelled))


def _sound_shape(visit: Visit, labels: list[Structure] | None, name: str) -> tuple[Shape | None, list[Check]]:
    if labels is None:
        return None, [Check("absent", 1, (0, None), f"It is absent at {name}.")]
    try:
        shape = replace(visit.shape_of(labels), name=name)
    except InputError as error:
        return None, [Check("absent", 1, (0, None), f"At {name} {error.cause}.")]
    faults = [check for check in shape_checks(shape, f"its label at {name}") if check.level != "good"]
    worded = [replace(check, reason=check.reason[0].upper() + check.reason[1:]) for check in faults]
    return None if faults else shape, worded


def _visit_checks(
    visits: list[Visit], labels: list[dict[Deep, list[Structure]]], heads: list[HeadFit | None]
) -> Iterator[Check]:
    first_with: dict[tuple[int, ...], int] = {}
    for number, visit in enumerate(visits, 1):
        # The counts stay the same however a copy is stored, turned or numbered.
        earlier = first_with.setdefault(tuple(sorted(label.voxels for label in visit.structures)), number)
        if number > 1:
            yield repeat_check(f"Visit {number}", f"visit {earlier}", repeated=earlier != number)
    placement = visits[0].placement
    growing = may_grow(is_immature(visits[0].age), placement.brain_size if placement else None)
    first, *later = (
        {deep: visit.identity(largest) for deep, (largest, *_) in found.items()}
        for visit, found in zip(visits, labels, strict=True)
    )
    for number, (identities, fit) in enumerate(zip(later, heads, strict=True), 2):
        renumbered = any(identities[deep] != first[deep] for deep in identities.keys() & first.keys())
        reason = f"Visits 1 and {number} are numbered differently, and two methods differ by far more than rescans."
        yield Check("numbering", float(renumbered), (0, 0), reason)
        if fit is not None and not renumbered:
            yield from head_checks(f"Visit {number}", "visit 1", fit, growing=growing)
