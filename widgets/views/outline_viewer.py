"""A map's outline and the mended one: in 3D above, and on three slices below."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from homolog.core.viz.segmentation_views import Outlines
from homolog.widgets.parts import column, label, split
from homolog.widgets.state import ViewState
from homolog.widgets.views.legend import LegendBar
from homolog.widgets.views.slices import Slices

if TYPE_CHECKING:
    from homolog.widgets.views.surface_views import SurfaceViews


class OutlineViewer(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.state = ViewState(self)
        self.legend = LegendBar()
        self.slices = Slices(label("Click a slice to move the others.", wrap=False, quiet=True))
        self.views: SurfaceViews | None = None
        self._outlines: Outlines | None = None
        self._parts = split(Qt.Orientation.Vertical, {self.slices: 1})
        self.setLayout(column((self._parts, 1), self.legend))
        self.slices.clicked.connect(lambda _, place: self._cut_at(place))
        self.clear()

    def show_outlines(self, outlines: Outlines) -> None:
        from homolog.widgets.views.surface_views import SurfaceViews

        self._outlines = outlines
        self.state.show_pictures(outlines.shapes, outlines.colouring)
        if self.views is None:
            self.views = SurfaceViews(self.state)
            self._parts.insertWidget(0, self.views)
            self._parts.setSizes([1000, 1000])
        self.legend.set_legend(outlines.colouring.legend)
        self.legend.setVisible(len(outlines.shapes) > 1)
        self._parts.show()
        self._cut_at(outlines.shapes[-1].surface.centre)

    def _cut_at(self, point: np.ndarray) -> None:
        if (shown := self._outlines) is not None:
            self.slices.draw(shown.scan, shown.joined, shown.inks, point, shown.shapes[0].space is not None)

    def clear(self) -> None:
        self._parts.hide()
        self.legend.hide()
        if self.views is not None:
            self.state.redrawn.disconnect(self.views.refresh)
            self.views.close()
            self.views.deleteLater()
        self.views = self._outlines = None
