"""What all the views show: the project, and the user's place in it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QUndoCommand, QUndoStack

from homolog.core.analysis.matching import explore
from homolog.core.analysis.matching.explore import Spot
from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.project.project import Project
from homolog.core.viz import colouring
from homolog.core.viz.colouring import Colouring


class _Edit(QUndoCommand):
    def __init__(self, text: str, state: ViewState, edited: Project) -> None:
        super().__init__(text)
        self._state = state
        self._before = state.project
        self._after = edited

    def redo(self) -> None:
        self._state.set_project(self._state.project.as_before(self._after))

    def undo(self) -> None:
        self._state.set_project(self._state.project.as_before(self._before))


class ViewState(QObject):
    """`changed` follows a new project. `redrawn` follows that, and any change of colouring, sample or pick."""

    changed = pyqtSignal()
    redrawn = pyqtSignal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = Project()
        self.history = QUndoStack(self)
        self.history.setUndoLimit(50)
        self.result: Match | None = None
        self.mode = "region"
        self.tool = "pick"
        self.pictured = False
        self.sample: int | None = None
        self.spots: dict[int, Spot] = {}
        self.selection: np.ndarray | None = None
        self.colouring: Colouring = colouring.plain([])
        self._unselected = self.colouring
        self._colour_key: tuple[object, ...] = ()

    @property
    def shapes(self) -> list[Shape]:
        return self.project.shapes

    def set_project(self, project: Project) -> None:
        """A result is shown only on the inputs that it was made from."""
        before = self.result
        self.project = project
        self.result = project.result if project.same_shapes else None
        if self.result is None or before is None or self.result.clustering.model is not before.clustering.model:
            self.spots = {}
            self.selection = None
            self.sample = None
        if self.result is not None:
            self.mode = self.mode if self.mode in colouring.modes(self.result) else "region"
            self.sample = None if self.sample is None else min(self.sample, len(self.result.samples) - 1)
        self._recolour()
        self.changed.emit()
        self.redrawn.emit()

    def show_pictures(self, shapes: list[Shape], colours: Colouring) -> None:
        """Shapes that are no inputs, in colours that come from no match."""
        self.project = Project(tuple(shapes))
        self.colouring = colours
        self.pictured = True
        self.redrawn.emit()

    def edit(self, text: str, project: Project) -> None:
        """A change of the inputs or of the regions' styles, which can be undone."""
        self.history.push(_Edit(text, self, project))

    def show_chain(self, chain: int) -> None:
        if self.result is not None and chain != self.result.labels.chain:
            self.set_project(self.project.with_result(self.result.relabelled(replace(self.result.labels, chain=chain))))

    def set_mode(self, mode: str) -> None:
        self.mode = mode
        self._redraw()

    def set_sample(self, sample: int | None) -> None:
        self.sample = sample
        self._redraw()

    def pick(self, view: int, vertex: int) -> None:
        if self.result is not None:
            self.spots = explore.pick(self.result, view, vertex)
            self._redraw()

    def select(self, points: np.ndarray | None) -> None:
        self.selection = points if points is not None and points.any() else None
        self._redraw()

    def brush(self, view: int, vertex: int, reach: float) -> None:
        if self.result is not None:
            near = explore.points_near(self.result, view, vertex, reach)
            self.select(near if self.selection is None else near | self.selection)

    def clear_marks(self) -> None:
        if self.result is not None:
            self.spots = {}
            self.select(None)

    def _redraw(self) -> None:
        self._recolour()
        self.redrawn.emit()

    def _recolour(self) -> None:
        if self.result is None:
            self.colouring = colouring.plain(self.shapes)
            self._colour_key = ()
            return
        sample = self.sample if self.mode == "region" else None
        point = next((spot.point for spot in self.spots.values()), None) if self.mode == "together" else None
        if (key := (self.result, self.mode, sample, point)) != self._colour_key:
            self._unselected = colouring.colouring(self.result, self.mode, sample, point)
            self._colour_key = key
        self.colouring = self._unselected
        if self.selection is not None:
            self.colouring = colouring.highlighted(self.result, self._unselected, self.selection)

    def saved_state(self) -> dict[str, Any]:
        picked = next(([view, spot.vertex] for view, spot in self.spots.items()), None)
        return {"mode": self.mode, "sample": self.sample, "picked": picked, "selection": self.selection}

    def restore_state(self, saved: dict[str, Any]) -> None:
        if self.result is not None and saved:
            self.mode = saved["mode"]
            self.sample = saved["sample"]
            self.selection = saved["selection"]
            self.spots = explore.pick(self.result, *saved["picked"]) if saved["picked"] else {}
            self._redraw()
