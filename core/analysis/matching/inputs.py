"""The checks on a set of inputs taken together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from homolog.core.analysis.change.figures import why_no_rescan
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError, Question
from homolog.core.io.atomic import file_name
from homolog.core.registration.settings import RegistrationSettings

View = TypeVar("View", bound=Shape | Table)
# A ratio of sizes beyond which one shape is surely in other units. Few brains are even twice another across.
OTHER_UNITS = 30


def data_of(view: Shape | Table) -> object:
    """What an input keeps through every edit that needs no new run, and is known again by."""
    return view.surface if isinstance(view, Shape) else view.values


def distinct_names(names: list[str]) -> list[str]:
    """Later namesakes get a number, so that their exports stay apart even where case is ignored."""
    wanted = {file_name(name).casefold() for name in names}
    taken = set()
    distinct = []
    for first in names:
        name = first
        number = 1
        while (key := file_name(name).casefold()) in taken or (number > 1 and key in wanted):
            number += 1
            name = f"{first[:70]}_{number}"
        taken.add(key)
        distinct.append(name)
    return distinct


def _telling_name(view: Shape | Table, views: Sequence[Shape | Table]) -> str:
    """With its side, where that tells it from a namesake."""
    namesakes = [other for other in views if isinstance(other, Shape) and other.name == view.name]
    both_sides = len(namesakes) > 1 and {other.known_side for other in namesakes} >= {"left", "right"}
    if isinstance(view, Shape) and both_sides and view.known_side:
        return f"{view.name} {view.known_side}"
    return view.name


def with_distinct_names(views: Sequence[View]) -> list[View]:
    names = distinct_names([_telling_name(view, views) for view in views])
    return [view if name == view.name else replace(view, name=name) for view, name in zip(views, names, strict=True)]


def check_inputs(views: Sequence[Shape | Table], settings: RegistrationSettings, *, registered: bool = False) -> None:
    shapes = [view for view in views if isinstance(view, Shape)]
    if shapes and len(shapes) < len(views):
        raise InputError(
            "inputs", "tables and shapes cannot be matched to each other", "Give only shapes, or only tables"
        )
    if len(views) < (2 if shapes else 1):
        raise InputError("inputs", "a match needs at least two shapes", "Add another")
    for shape in shapes[1:]:
        ratio = shape.surface.size / shapes[0].surface.size
        if not 1 / OTHER_UNITS < ratio < OTHER_UNITS:
            cause = f"it is {ratio:.3g} times the size of {shapes[0].name}, so one is not in millimetres"
            raise Question(shape.name, cause, "Give each mesh's unit with `units`", "units")
    sides = {shape.known_side: shape.name for shape in shapes if shape.known_side}
    if len(sides) > 1 and settings.mirror is None and not registered:
        cause = f"it is a left structure, and {sides['right']} is a right one"
        raise Question(
            sides["left"], cause, "Use `mirror=True` to match them as mirror images, or `mirror=False`", "mirror"
        )
    times = [shape.time for shape in shapes if shape.time is not None]
    if times and len(set(times)) < len(shapes):
        raise InputError(
            "visits", "not every shape has a time of its own", "Give each a different date or age, or none"
        )
    for shape in shapes:
        if shape.landmarks and not any(
            shape.landmarks.keys() & other.landmarks.keys() for other in shapes if other is not shape
        ):
            raise InputError(shape.name, "no other shape has a landmark of the same name", "Give landmarks in pairs")


def check_rescan(scan: Shape, rescan: Shape) -> None:
    """A file paired with itself would give a repeatability of zero, and make every later change look real."""
    cause = why_no_rescan(rescan, scan)
    if _same_form(scan, rescan):
        cause = "they have the very same surface"
    if cause:
        raise InputError(f"{scan.name} and {rescan.name}", cause, "Give two separate scans of each person")


def _same_form(first: Shape, second: Shape) -> bool:
    """Area and second moments survive a change of format, of pose and of the vertices' order."""
    surfaces = first.surface, second.surface
    figures = [np.r_[surface.area, np.linalg.eigvalsh(np.cov(surface.vertices.T))] for surface in surfaces]
    return np.allclose(figures[0], figures[1], rtol=1e-4)


def is_sided(shape: Shape) -> bool:
    """A side that the head shows needs no second opinion from the fit. A name alone can be wrong."""
    return shape.side_in_head is not None


def mirrored(shapes: Sequence[Shape], settings: RegistrationSettings) -> list[bool]:
    reference = shapes[0].known_side
    others = (reference is None or shape.known_side != reference for shape in shapes[1:])
    return [False, *(bool(settings.mirror) and other for other in others)]


def visit_years(views: Sequence[Shape | Table]) -> list[float]:
    return [view.time for view in views if isinstance(view, Shape) and view.time is not None]


def own_features(views: Sequence[Shape | Table]) -> list[np.ndarray]:
    features = [view.features for view in views if isinstance(view, Shape) and view.features is not None]
    if len(features) < len(views) or len({values.shape[1] for values in features}) > 1:
        cause = "not every input has features of its own, with the same number of columns"
        raise InputError(
            "descriptor", cause, "Load each shape with its features from Python, or choose another descriptor"
        )
    return features
