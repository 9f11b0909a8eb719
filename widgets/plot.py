"""A plot in the window's own colours."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QEvent, QSize, pyqtSignal


class Plot(pg.PlotWidget):
    """A plot in the window's own colours. `clicked` gives the place, and the reach within which a marker is hit."""

    clicked = pyqtSignal(object, float)

    def __init__(self, bottom: str = "", left: str = "") -> None:
        super().__init__(enableMenu=False)
        self.hideButtons()
        self.scene().sigMouseClicked.connect(self._click)
        self.setLabels(bottom=bottom, left=left)
        for side in ("bottom", "left"):
            self.getAxis(side).enableAutoSIPrefix(False)
        self._follow_palette()

    def _click(self, event: Any) -> None:
        box = self.getViewBox()
        place = box.mapSceneToView(event.scenePos())
        self.clicked.emit(np.array([place.x(), place.y()]), 12 * max(box.viewPixelSize()))

    def sizeHint(self) -> QSize:
        return QSize(200, 140)

    def _follow_palette(self) -> None:
        self.setBackground(self.palette().base().color())
        for side in ("bottom", "left"):
            self.getAxis(side).setPen(self.palette().mid().color())
            self.getAxis(side).setTextPen(self.palette().text().color())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.__dict__.get("plotItem") is not None:
            self._follow_palette()
