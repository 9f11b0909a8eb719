"""A patient's deep structures at every visit, with the heads laid on each other once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.quality.shapes import person_check, shape_checks
from homolog.core.analysis.quality.verdict import Check
from homolog.core.anatomy.deep import EVERY_DEEP, Deep, required_labels
from homolog.core.anatomy.heads import HeadFit, fit_heads, head_reflection
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.upright import upright_pose
from homolog.core.anatomy.visit import Structure, Visit
from homolog.core.errors import InputError
from homolog.core.geometry.transform import Similarity
from homolog.core.progress import Progress

MOST_VISITS = 50


@dataclass(frozen=True, eq=False)
class Course:
    """One structure over the visits. A shape is None where its volume would not be sound, and `checks` say why."""

    deep: Deep
    label: int | None
    shapes: tuple[Shape | None, ...]
    checks: tuple[Check, ...]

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

    `checks` that fail mean that rescans are no yardstick.
    """

    courses: dict[Deep, Course]
    years: tuple[float, ...]
    heads: HeadFit | None
    reflection: Similarity | None
    upright: Similarity | None
    checks: tuple[Check, ...]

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
    checks = tuple(_visit_checks(labels, heads))
    by_structure = dict(zip(EVERY_DEEP, courses, strict=True))
    reflection = head_reflection(visits[-1].head) if visits[-1].layers[0].oriented else None
    return Brain(by_structure, years, heads[-1] if heads else None, reflection, upright_pose(visits[-1]), checks)


def _course(deep: Deep, visits: list[Visit], labels: list[dict[Deep, list[Structure]]]) -> Course:
    shapes: list[Shape | None] = []
    checks: list[Check] = []
    numbers = [own[deep][0].label for own in labels if deep in own]
    for number, (visit, own) in enumerate(zip(visits, labels, strict=True), 1):
        # A file's name may hold a date or a patient's name, and these words go into exports.
        name = f"visit {number}"
        shape, faults = _sound_shape(visit, own.get(deep), name)
        shapes.append(shape)
        checks += faults
    if not numbers:
        checks = [Check("absent", 1, (0, None), "It is not labelled.")]
    return Course(deep, numbers[-1] if numbers else None, tuple(shapes), tuple(checks))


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


def _visit_checks(labels: list[dict[Deep, list[Structure]]], heads: list[HeadFit | None]) -> Iterator[Check]:
    first = labels[0]
    for number, (own, fit) in enumerate(zip(labels[1:], heads, strict=True), 2):
        renumbered = any(own[deep][0].label != first[deep][0].label for deep in own.keys() & first.keys())
        reason = f"Visits 1 and {number} are numbered differently, and two methods differ by far more than rescans."
        yield Check("numbering", float(renumbered), (0, 0), reason)
        if fit is not None and not renumbered:
            yield person_check(f"Visit {number}", "visit 1", fit)
