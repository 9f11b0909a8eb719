"""The model of the space of people: which space is wanted, and the place, the mark or the lasso on show."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal

from homolog.core.analysis.people.curved import CURVED, FEWEST_PEOPLE
from homolog.core.analysis.people.gathering import Matched, structures_of
from homolog.core.analysis.people.space import FIRST_AXES, PeopleSpace
from homolog.core.anatomy.structure_names import TABLE
from homolog.core.view.document import Document
from homolog.core.view.viewing import Viewing
from homolog.core.viz import people_shapes, people_words
from homolog.core.viz.layers import ScanLayer, Scene
from homolog.core.viz.memo import Latest
from homolog.core.viz.people_picture import MarkColours, colour_choices, mark_colours

HINTS = {
    "pick": "Drag in the plot to see the shape at any place. Click a mark for its scan and its neighbours.",
    "select": "Draw round some marks to see their mean against the rest.",
}


@dataclass(frozen=True)
class Wanted:
    """The `structures` are one's name, a pair's or "all"."""

    structures: str = ""
    keep_size: bool = True
    axes: tuple[str, ...] = FIRST_AXES


class PeopleView(Viewing):
    """`shown` follows each new space, and `changed` the choice of a mark."""

    shown = Signal()

    def __init__(self, document: Document) -> None:
        self._scenes = Latest()
        self._colours = Latest()
        super().__init__(document)

    def _start(self) -> None:
        super()._start()
        self.wanted = Wanted()
        self.colour_by = ""
        # What the space is of. While there is none, the `obstacle` says why.
        self.result: Matched | None = None
        self.space: PeopleSpace | None = None
        self.obstacle = ""
        self._unmark()

    def _unmark(self) -> None:
        # The places that the cross was last dragged through.
        self.trail: tuple[np.ndarray, ...] = ()
        self.chosen: int | None = None
        self.lassoed: np.ndarray | None = None
        self.scans: tuple[ScanLayer, ...] = ()
        self.points = {}

    def _follow(self) -> None:
        """Its page brings it each space, as that takes a task."""

    def show(self, result: Matched | None, space: PeopleSpace | None, obstacle: str = "") -> None:
        """Those who are chosen stay so on other axes."""
        before = self.space
        if space is None or before is None or space.ids != before.ids:
            self._unmark()
        elif self.chosen is None:
            self.trail = ()
        self.set(result=result, space=space, obstacle=obstacle, sample=None)
        self.shown.emit()

    @property
    def structure_choices(self) -> dict[str, str]:
        names = structures_of(self.result) if self.result else []
        choices = {"all": "All structures"} if len(names) > 1 else {}
        for name in names:
            choices[name.text] = name.title
            if name.side == "right" and name.twin in names and name.kind in TABLE and len(names) > 2:
                choices[name.plural] = f"Both {name.plural}"
        return choices

    def axis_choices(self, axis: int) -> dict[str, str]:
        if self.space is None:
            return {}
        if axis == 1 and self.space.kinds:
            return {CURVED: "Curved map"}
        choices = {name: people_words.axis_name(name) for name in self.space.offered_axes}
        can_curve = axis == 0 and len(self.space.marks.first_visits) >= FEWEST_PEOPLE
        return choices | ({CURVED: "Curved map, with clusters"} if can_curve else {})

    @property
    def shown_axes(self) -> tuple[str, ...]:
        return () if self.space is None else (CURVED, CURVED) if self.space.kinds else self.space.axes

    def with_axis(self, axis: int, name: str) -> Wanted:
        """A variable across gets a mode that adds to it. Choosing the other axis's swaps the two."""
        shown = self.shown_axes
        if axis == 0 and (CURVED in (name, *shown) or not name.startswith("mode ")):
            return replace(self.wanted, axes=(name,))
        other = shown[axis] if shown[1 - axis] == name else shown[1 - axis]
        return replace(self.wanted, axes=(other, name) if axis else (name, other))

    @property
    def shown_colour(self) -> str:
        choices = colour_choices(self.space) if self.space else [""]
        return self.colour_by if self.colour_by in choices else choices[0]

    @property
    def colours(self) -> MarkColours:
        space = self.space
        assert space is not None
        key = space, self.colour_by, self.chosen if space.kinds else None
        return self._colours.of(key, lambda: mark_colours(space, self.shown_colour, self.chosen))

    @property
    def places(self) -> np.ndarray:
        assert self.space is not None
        return self.space.places if self.sample is None else self.space.drawn_places[self.sample]

    @property
    def cross(self) -> np.ndarray | None:
        return self.trail[-1] if self.trail else None

    @property
    def ringed(self) -> list[int]:
        if self.lassoed is not None:
            return np.flatnonzero(self.lassoed).tolist()
        return [] if self.chosen is None else [self.chosen]

    @property
    def path(self) -> np.ndarray | None:
        """For an animation: the last drag, or the chosen person's visits."""
        if self.space is not None and self.chosen is not None:
            visits = self.space.marks.visits[self.space.marks.people[self.chosen]]
            return self.space.places[visits] if len(visits) > 1 else None
        return np.array(self.trail) if len(self.trail) > 1 else None

    def go_to(self, place: np.ndarray, *, dragged: bool) -> None:
        trail = self.trail if dragged else ()
        self._unmark()
        self.set(trail=(*trail, place))

    def choose(self, row: int) -> None:
        self._unmark()
        self.set(chosen=row)
        self.changed.emit()

    def lasso(self, inside: np.ndarray) -> None:
        self._unmark()
        self.set(lassoed=inside if inside.any() else None)

    def clear_marks(self) -> None:
        self._unmark()
        self.redraw()

    def click_surface(self, layer: int, vertex: int) -> None:
        """The shape lies in the mean's frame, and not in the scan's."""

    @property
    def sample_count(self) -> int:
        return 0 if self.space is None else len(self.space.drawn_places)

    @property
    def subject_matter(self) -> str:
        return people_words.scope(self.space) if self.space else ""

    def readout(self) -> str:
        if self.space is None:
            return ""
        if self.chosen is not None:
            return people_words.mark_line(self.space, self.chosen)
        return HINTS[self.tool]

    def _scene(self) -> Scene:
        if (space := self.space) is None:
            return self._scenes.of(None, Scene)
        if self.chosen is not None:
            scene = self._scenes.of((space, self.chosen), partial(people_shapes.mark_scene, space, self.chosen))
            layers = tuple(replace(layer, point=self.points.get(layer.index, layer.point)) for layer in self.scans)
            return replace(scene, scans=layers)
        if self.lassoed is not None:
            key = space, self.lassoed.tobytes()
            return self._scenes.of(key, partial(people_shapes.lasso_scene, space, self.lassoed))
        place = None if self.cross is None else tuple(self.cross)
        return self._scenes.of((space, place), partial(people_shapes.place_scene, space, self.cross))

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | asdict(self.wanted) | {"colour_by": self.colour_by}

    def restore_state(self, saved: dict[str, Any]) -> None:
        if "axes" in saved:
            self.wanted = Wanted(saved["structures"], saved["keep_size"], tuple(saved["axes"]))
            self.colour_by = saved["colour_by"]
        super().restore_state(saved)
