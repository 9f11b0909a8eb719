"""Three slices of the scan through the picked point, with the regions' outlines."""

from __future__ import annotations

from typing import Any

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform
from PyQt6.QtWidgets import QWidget
from superqt import QDoubleRangeSlider

from homolog.core.display import slices
from homolog.core.display.colouring import colouring
from homolog.core.display.scene import AXIS_LETTERS
from homolog.core.display.slices import PIXELS, PLANES, Slice
from homolog.core.reading.shape import Scan
from homolog.widgets.parts import Choice, column, label, row
from homolog.widgets.state import ViewState


class SliceView(QWidget):
    def __init__(self, owner: SliceViews, plane: str) -> None:
        super().__init__()
        self._owner, self.plane = owner, plane
        self.slice: Slice | None = None
        self.setMinimumSize(100, 100)

    def _to_screen(self, cut: Slice) -> QTransform:
        left, bottom, side, _ = cut.box
        scale = min(self.width(), self.height()) / side
        centred = QTransform().translate(self.width() / 2, self.height() / 2).scale(scale, -scale)
        return centred.translate(-left - side / 2, -bottom - side / 2)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        owner, cut = self._owner, self.slice
        if cut is None:
            return
        across, up, _ = PLANES[self.plane]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor("black"))
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setTransform(transform := self._to_screen(cut))
            pixels = cut.greys(*owner.window_level.value()).tobytes()
            painter.drawImage(QRectF(*cut.box), QImage(pixels, PIXELS, PIXELS, PIXELS, QImage.Format.Format_Grayscale8))
            painter.resetTransform()
            for ends, colour in zip(cut.outline, owner.colours[cut.vertices], strict=True):
                painter.setPen(QPen(QColor(*colour), 2))
                painter.drawLine(transform.map(QLineF(*ends.ravel())))
            painter.setPen(QColor("white"))
            point = transform.map(QPointF(owner.point[across], owner.point[up]))
            for step in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                painter.drawLine(point + 4 * step, point + 12 * step)
            box, flags = self.rect().adjusted(5, 2, -5, -2), Qt.AlignmentFlag
            texts = {flags.AlignLeft | flags.AlignTop: self.plane}
            if owner.oriented:
                texts |= zip(
                    (flags.AlignRight | flags.AlignVCenter, flags.AlignLeft | flags.AlignVCenter),
                    AXIS_LETTERS[across],
                    strict=True,
                )
                texts |= zip(
                    (flags.AlignHCenter | flags.AlignTop, flags.AlignHCenter | flags.AlignBottom),
                    AXIS_LETTERS[up],
                    strict=True,
                )
            for place, text in texts.items():
                painter.fillRect(painter.boundingRect(box, place, text).adjusted(-2, 0, 2, 0), QColor(0, 0, 0, 170))
                painter.drawText(box, place, text)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and self.slice is not None and len(self.slice.vertices):
            place = self._to_screen(self.slice).inverted()[0].map(event.position())
            self._owner.state.pick(self._owner.shape.value, self.slice.vertex_near(np.array([place.x(), place.y()])))


class SliceViews(QWidget):
    """Hidden until a shape has a scan."""

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self.state, self.point, self.colours, self.oriented = state, np.zeros(3), np.zeros((0, 3)), False
        self._scan: Scan | None = None
        self.views = [SliceView(self, plane) for plane in PLANES]
        self.shape = Choice({}, self._refresh, "Whose scan is shown")
        self.shape.setMinimumContentsLength(14)
        self.window_level = QDoubleRangeSlider(Qt.Orientation.Horizontal)
        self.window_level.setToolTip("Drag an end to change the window, and the middle to change the level")
        self.window_level.valueChanged.connect(lambda _: self.update())
        controls = row(
            label("Scan of", wrap=False), self.shape, label("Window and level", wrap=False), (self.window_level, 1)
        )
        self.setLayout(column(row(*((view, 1) for view in self.views)), controls, margin=2))
        state.redrawn.connect(self._refresh)
        self.hide()

    def _refresh(self, *_: object) -> None:
        self.shape.offer({index: shape.name for index, shape in enumerate(self.state.shapes) if shape.scan is not None})
        self.setVisible(self.shape.count() > 0)
        if not self.shape.count():
            return
        shape, spot = self.state.shapes[self.shape.value], self.state.spots.get(self.shape.value)
        scan: Scan = shape.scan
        if scan is not self._scan:
            self._scan, (low, dark, bright, high) = scan, slices.usual_window(scan)
            self.window_level.setRange(low, high)
            self.window_level.setValue((dark, bright))
        self.point = shape.surface.centre if spot is None else spot.at(self.state.sample)
        result = self.state.result
        shown = colouring(result, "region", self.state.sample) if result else self.state.colouring
        self.colours, self.oriented = shown.colours[self.shape.value], shape.space is not None
        for view in self.views:
            view.slice = slices.slice_through(scan, shape.surface, view.plane, self.point)
        self.update()

    def saved_state(self) -> dict[str, Any]:
        return {"shape": self.shape.value, "window": list(self.window_level.value())}

    def restore_state(self, saved: dict[str, Any]) -> None:
        if self.shape.count():
            self.shape.choose(saved["shape"])
            self.window_level.setValue(tuple(saved["window"]))
