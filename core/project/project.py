"""One match: its inputs, its settings and its last result. Every edit gives a new project."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from homolog.core.analysis.matching.inputs import data_of, with_distinct_names
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.settings import Settings
from homolog.core.anatomy.dates import interval_text
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.subject import dated_together
from homolog.core.anatomy.table import Table
from homolog.core.anatomy.visit import Visit, new_id
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.versions import VERSION
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.judging import judged
from homolog.core.labelling.load import scanned
from homolog.core.registration.correspondence import Correspondence

# Fields of a shape that a result can take on without a new run.
COSMETIC = {"name", "scan", "arrays", "sources", "label_quality", "notes"}


# A view with the visit that it was taken from.
Input = tuple[Shape | Table, Visit]


@dataclass(frozen=True, eq=False)
class Project:
    """The first view is the reference, and each is of one of the `visits`. `display` is the state of the window."""

    views: tuple[Shape | Table, ...] = ()
    settings: Settings = field(default_factory=Settings)
    result: Match | None = None
    display: dict[str, Any] = field(default_factory=dict)
    visits: tuple[Visit, ...] = ()

    def __post_init__(self) -> None:
        if not self.visits:
            object.__setattr__(self, "visits", _visits_of(self.views))

    @classmethod
    def of(cls, result: Match) -> Project:
        return cls(result.views, result.settings, result)

    @property
    def inputs(self) -> list[Input]:
        return list(zip(self.views, self.visits, strict=True))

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
        kept = self.result.correspondence
        return kept if kept is not None and kept.sites and self.result.computed_by == VERSION else None

    def adding(self, views: Sequence[Shape | Table], visits: Sequence[Visit] = ()) -> Project:
        return self.with_inputs([*self.inputs, *Project(tuple(views), visits=tuple(visits)).inputs])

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
        return replace(self, views=tuple(with_distinct_names(plain)), visits=tuple(visit for _, visit in inputs))

    def replacing(self, index: int, view: Shape | Table) -> Project:
        """A new name is its visit's too, unless both sides of that visit are here."""
        before, visit = self.inputs[index]
        if view.name != before.name and self.visits.count(visit) == 1:
            visit = replace(visit, name=view.name)
        if data_of(view) is not data_of(before):
            # A mesh that was given other units or axes no longer lies in its scan.
            visit = replace(visit, scan=None, scan_digest="")
        views = with_distinct_names([*self.views[:index], view, *self.views[index + 1 :]])
        visits = tuple(visit if other.id == visit.id else other for other in self.visits)
        return replace(self, views=tuple(views), visits=visits).with_result(self.result)

    def with_visits(self, current: Mapping[str, Visit]) -> Project:
        """With its visits as they now are, by their ids. Its shapes follow their names, dates and labels."""
        visits = tuple(current.get(visit.id, visit) for visit in self.visits)
        if visits == self.visits:
            return self
        pairs = list(zip(self.visits, visits, strict=True))
        redated = {visit.subject_id for before, visit in pairs if visit.subject_id != before.subject_id}
        views = []
        for view, (before, visit) in zip(self.views, pairs, strict=True):
            if isinstance(view, Shape):
                view = view if visit.labelling is before.labelling else judged(_relabelled(view, visit), visit)
                # Two sides of one visit are no series in time.
                if redated and visits.count(visit) == 1:
                    # Times count from a subject's first visit, so one that was not dated with the rest has none.
                    view = visit.dating(view) if visit.subject_id in redated else replace(view, time=None)
            views.append(view if visit.name == before.name else replace(view, name=visit.name))
        return replace(self, views=tuple(with_distinct_names(views)), visits=visits).with_result(self.result)

    def with_dates(self, dates: Sequence[str]) -> Project:
        """A date or an age for each input, or for none. Of dates only the intervals are kept."""
        visits = dated_together(self.visits, dates)
        return self.with_visits({visit.id: _without_calendar(visit) for visit in visits})

    def with_scan(self, index: int, scan: Volume, progress: Progress | None = None) -> Project:
        """For the visit of one input, which must lie in it."""
        shape = replace(self.visits[index], scan=scan).scanning(self.shapes[index])
        visit = scanned(self.visits[index], scan, progress or Progress())
        project = self.with_visits({visit.id: visit})
        return project.replacing(index, replace(shape, label_quality=None)).with_scans()

    def with_scans(self) -> Project:
        """Each shape gets its part of a scan that its visit has got since, and is judged by it. Else it is itself."""
        project = self
        for index, (shape, visit) in enumerate(zip(self.shapes, self.visits, strict=False)):
            current = shape
            if visit.greys is not None and not (shape.scan and set(visit.greys.sources) <= set(shape.sources)):
                # A scan of part of the head need not hold every structure.
                with suppress(InputError):
                    current = replace(visit.scanning(shape), label_quality=None)
            if (current := judged(current, visit)) is not shape:
                project = project.replacing(index, current)
        return project

    def with_landmark(self, index: int, point: np.ndarray, name: str | None = None) -> Project:
        """Placed, or with its `name` moved. The nth point placed on one shape pairs with the nth on each other."""
        landmarks = self.shapes[index].landmarks
        name = name or next(str(number) for number in count(1) if str(number) not in landmarks)
        return self._with_landmarks({index: landmarks | {name: point}})

    def without_landmark(self, index: int, name: str) -> Project:
        landmarks = self.shapes[index].landmarks
        return self._with_landmarks({index: {other: point for other, point in landmarks.items() if other != name}})

    def without_landmarks(self) -> Project:
        return self._with_landmarks({index: {} for index in range(len(self.shapes))})

    def _with_landmarks(self, landmarks: dict[int, dict[str, np.ndarray]]) -> Project:
        shapes = (
            replace(shape, landmarks=landmarks.get(index, shape.landmarks)) for index, shape in enumerate(self.shapes)
        )
        return self.with_inputs(list(zip(shapes, self.visits, strict=True)))

    def as_before(self, earlier: Project) -> Project:
        """With an earlier project's inputs, settings and region styles, but today's samples."""
        result = self.result
        if (
            result is not None
            and earlier.result is not None
            and result.clustering.model is earlier.result.clustering.model
        ):
            result = result.relabelled(replace(result.labels, styles=earlier.result.labels.styles))
        return replace(self, views=earlier.views, visits=earlier.visits, settings=earlier.settings).with_result(result)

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


def _visits_of(views: Sequence[Shape | Table]) -> tuple[Visit, ...]:
    """For views that come without their files. Those with a time are one subject's."""
    subject_id = new_id()
    visits = (Visit(view.name, time=getattr(view, "time", None)) for view in views)
    return tuple(visit if visit.time is None else replace(visit, subject_id=subject_id) for visit in visits)


def _without_calendar(visit: Visit) -> Visit:
    return visit if visit.time is None or visit.age is not None else replace(visit, date=interval_text(visit.time))


def _relabelled(shape: Shape, visit: Visit) -> Shape:
    """The very same shape, unless its own voxels have been edited."""
    chosen = [structure for structure in visit.structures if structure.title in shape.structure.split(" + ")]
    if not chosen or shape.mask is None:
        return shape
    edited = replace(visit, scan=None).shape_of(chosen)
    if edited.mask is not None and np.array_equal(edited.mask.voxels, shape.mask.voxels):
        return shape
    return replace(edited, name=shape.name, side=shape.side, landmarks=shape.landmarks, scan=shape.scan)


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
