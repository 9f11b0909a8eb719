"""The scan of one of the inputs, cut through the picked point, with the regions' outlines."""

from __future__ import annotations

from typing import Any

from homolog.core.viz.colouring import colouring
from homolog.widgets.parts import Choice, label
from homolog.widgets.state import ViewState
from homolog.widgets.views.slices import Slices


class SliceViews(Slices):
    """Hidden until a shape has a scan."""

    def __init__(self, state: ViewState) -> None:
        shape = Choice({}, lambda _: self._refresh(), "Whose scan is shown")
        super().__init__(label("Scan of", wrap=False), shape)
        self.state = state
        self.shape = shape
        shape.setMinimumContentsLength(14)
        self.clicked.connect(lambda vertex, _: None if vertex is None else state.pick(shape.value, vertex))
        state.redrawn.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        state = self.state
        self.shape.offer({index: shape.name for index, shape in enumerate(state.shapes) if shape.scan is not None})
        self.setVisible(self.shape.count() > 0)
        if self.shape.count():
            shape = state.shapes[self.shape.value]
            spot = state.spots.get(self.shape.value)
            point = shape.surface.centre if spot is None else spot.at(state.sample)
            shown = colouring(state.result, "region", state.sample) if state.result else state.colouring
            self.draw(shape.scan, shape.surface, shown.colours[self.shape.value], point, shape.space is not None)

    def saved_state(self) -> dict[str, Any]:
        return {"shape": self.shape.value, "window": list(self.window_level.value())}

    def restore_state(self, saved: dict[str, Any]) -> None:
        if self.shape.count():
            self.shape.choose(saved["shape"])
            self.window_level.setValue(tuple(saved["window"]))
