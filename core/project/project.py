"""One match: its inputs, its settings and its last result. Every edit gives a new project."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from homolog.core.analysis.matching.inputs import data_of, with_distinct_names
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.settings import Settings
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.geometry.volume import Volume
from homolog.core.project.origins import Origin
from homolog.core.registration.correspondence import Correspondence
from homolog.core.versions import VERSION

# Fields of a shape that a result can take on without a new run.
COSMETIC = {"name", "scan", "arrays", "sources"}


# A view with what it was taken from.
Input = tuple[Shape | Table, Origin]


@dataclass(frozen=True, eq=False)
class Project:
    """The first view is the reference, and each has one of `origins`. `display` is the state of the window's views."""

    views: tuple[Shape | Table, ...] = ()
    settings: Settings = field(default_factory=Settings)
    result: Match | None = None
    display: dict[str, Any] = field(default_factory=dict)
    origins: tuple[Origin, ...] = ()

    def __post_init__(self) -> None:
        if not self.origins:
            object.__setattr__(self, "origins", tuple(Origin() for _ in self.views))

    @classmethod
    def of(cls, result: Match) -> Project:
        return cls(result.views, result.settings, result)

    @property
    def inputs(self) -> list[Input]:
        return list(zip(self.views, self.origins, strict=True))

    @property
    def shapes(self) -> list[Shape]:
        return [view for view in self.views if isinstance(view, Shape)]

    @property
    def same_shapes(self) -> bool:
        """Whether the result is of these very inputs, in this order."""
        return self.result is not None and [_data(view) for view in self.views] == [
            _data(view) for view in self.result.views
        ]

    @property
    def _same_inputs(self) -> bool:
        if self.result is None or not self.same_shapes:
            return False
        return [_choices(view) for view in self.views] == [_choices(view) for view in self.result.views]

    @property
    def out_of_date(self) -> bool:
        """More samples than were asked for do no harm."""
        if self.result is None:
            return False
        asked = replace(self.settings, samples=max(self.settings.samples, self.result.settings.samples))
        return not self._same_inputs or asked != self.result.settings

    @property
    def correspondence(self) -> Correspondence | None:
        """The result's, if a new run would only find it again, as after a change to the sampler's settings."""
        if self.result is None or not self._same_inputs or not self.settings.registers_as(self.result.settings):
            return None
        found = self.result.correspondence
        return found if found is not None and found.sites and self.result.computed_by == VERSION else None

    def adding(self, views: Sequence[Shape | Table], origins: Sequence[Origin] = ()) -> Project:
        return self.with_inputs([*self.inputs, *Project(tuple(views), origins=tuple(origins)).inputs])

    def without(self, index: int) -> Project:
        return self.with_inputs(self.inputs[:index] + self.inputs[index + 1 :])

    def with_reference(self, index: int) -> Project:
        return self.with_inputs([self.inputs[index], *self.without(index).inputs])

    def with_inputs(self, inputs: Sequence[Input]) -> Project:
        """A chosen pose is a place in one run's list of rivals, so it does not outlive a change of the inputs."""
        plain = [
            replace(view, chosen_pose=None) if isinstance(view, Shape) and view.chosen_pose is not None else view
            for view, _ in inputs
        ]
        return replace(self, views=tuple(with_distinct_names(plain)), origins=tuple(origin for _, origin in inputs))

    def replacing(self, index: int, view: Shape | Table) -> Project:
        views = with_distinct_names([*self.views[:index], view, *self.views[index + 1 :]])
        origins = list(self.origins)
        if data_of(view) is not data_of(self.views[index]):
            # A mesh that was given other units or axes no longer lies in its scan.
            origins[index] = Origin()
        return replace(self, views=tuple(views), origins=tuple(origins)).with_result(self.result)

    def with_scan(self, index: int, scan: Volume, around: Scan) -> Project:
        """`around` is the part of it that the shape keeps."""
        shape = self.shapes[index]
        origins = list(self.origins)
        origins[index] = replace(origins[index], scan=scan)
        edited = replace(shape, scan=around, sources=shape.sources + scan.sources)
        return replace(self, origins=tuple(origins)).replacing(index, edited)

    def with_landmark(self, index: int, point: np.ndarray, name: str | None = None) -> Project:
        """Placed, or with its `name` moved. The nth point placed on one shape pairs with the nth on each other."""
        landmarks = self.shapes[index].landmarks
        name = name or next(str(number) for number in count(1) if str(number) not in landmarks)
        return self._with_landmarks({index: landmarks | {name: point}})

    def without_landmark(self, index: int, name: str) -> Project:
        landmarks = self.shapes[index].landmarks
        return self._with_landmarks({index: {own: point for own, point in landmarks.items() if own != name}})

    def without_landmarks(self) -> Project:
        return self._with_landmarks({index: {} for index in range(len(self.shapes))})

    def _with_landmarks(self, landmarks: dict[int, dict[str, np.ndarray]]) -> Project:
        shapes = [replace(own, landmarks=landmarks.get(index, own.landmarks)) for index, own in enumerate(self.shapes)]
        return self.with_inputs(list(zip(shapes, self.origins, strict=True)))

    def with_times(self, times: Sequence[float | None], immature: Sequence[bool] = ()) -> Project:
        visits = zip(self.shapes, times, immature or [False] * len(times), strict=True)
        return replace(self, views=tuple(replace(shape, time=time, immature=young) for shape, time, young in visits))

    def as_before(self, earlier: Project) -> Project:
        """With an earlier project's inputs, settings and region styles, but today's samples."""
        result = self.result
        if (
            result is not None
            and earlier.result is not None
            and result.clustering.model is earlier.result.clustering.model
        ):
            result = result.relabelled(replace(result.labels, styles=earlier.result.labels.styles))
        return replace(self, views=earlier.views, origins=earlier.origins, settings=earlier.settings).with_result(
            result
        )

    def with_settings(self, settings: Settings) -> Project:
        return replace(self, settings=settings).with_result(self.result)

    def with_result(self, result: Match | None) -> Project:
        """The result takes on whatever has changed that needs no new run."""
        if result is not None:
            current = {_data(view): view for view in self.views}
            views = []
            for view in result.views:
                now = current.get(_data(view), view)
                changed = {
                    name: getattr(now, name)
                    for name in COSMETIC
                    if getattr(now, name, None) is not getattr(view, name, None)
                }
                views.append(replace(view, **changed) if changed else view)
            settings = replace(result.settings, repeatability=self.settings.repeatability)
            if tuple(views) != result.views or settings != result.settings:
                result = replace(result, views=tuple(with_distinct_names(views)), settings=settings)
        return replace(self, result=result)


def _data(view: Shape | Table) -> int:
    return id(data_of(view))


def _choices(view: Shape | Table) -> object:
    if isinstance(view, Table):
        return None
    return (
        view.side,
        view.time,
        view.immature,
        view.chosen_pose,
        {name: np.ravel(point).tolist() for name, point in view.landmarks.items()},
    )
