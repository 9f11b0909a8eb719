"""Three slices of the scan through a point, with a surface's outline."""

from __future__ import annotations

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform
from PyQt6.QtWidgets import QWidget
from superqt import QDoubleRangeSlider

from homolog.core.anatomy.scans import Scan
from homolog.core.geometry.surface import Surface
from homolog.core.viz import slices
from homolog.core.viz.scene import AXIS_LETTERS
from homolog.core.viz.slices import PIXELS, PLANES, Slice
from homolog.widgets.parts import column, label, row


class SliceView(QWidget):
    def __init__(self, owner: Slices, plane: str) -> None:
        super().__init__()
        self._owner = owner
        self.plane = plane
        self.slice: Slice | None = None
        self.setMinimumSize(100, 100)

    def _to_screen(self, cut: Slice) -> QTransform:
        left, bottom, side, _ = cut.box
        scale = min(self.width(), self.height()) / side
        centred = QTransform().translate(self.width() / 2, self.height() / 2).scale(scale, -scale)
        return centred.translate(-left - side / 2, -bottom - side / 2)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        owner = self._owner
        cut = self.slice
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
            box = self.rect().adjusted(5, 2, -5, -2)
            flags = Qt.AlignmentFlag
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
        if event is not None and self.slice is not None:
            place = self._to_screen(self.slice).inverted()[0].map(event.position())
            point = self._owner.point.copy()
            point[list(PLANES[self.plane][:2])] = place.x(), place.y()
            vertex = self.slice.vertex_near(np.array([place.x(), place.y()])) if len(self.slice.vertices) else None
            self._owner.clicked.emit(vertex, point)


class Slices(QWidget):
    """`clicked` gives the closest vertex on the outline, if there is one, and the place in the world."""

    clicked = pyqtSignal(object, object)

    def __init__(self, *controls: QWidget) -> None:
        super().__init__()
        self.point = np.zeros(3)
        self.colours = np.zeros((0, 3))
        self.oriented = False
        self._scan: Scan | None = None
        self.views = [SliceView(self, plane) for plane in PLANES]
        self.window_level = QDoubleRangeSlider(Qt.Orientation.Horizontal)
        self.window_level.setToolTip("Drag an end to change the window, and the middle to change the level")
        self.window_level.valueChanged.connect(lambda _: self.update())
        below = row(*controls, label("Window and level", wrap=False), (self.window_level, 1))
        self.setLayout(column(row(*((view, 1) for view in self.views)), below, margin=2))

    def draw(self, scan: Scan, surface: Surface, colours: np.ndarray, point: np.ndarray, oriented: bool) -> None:
        if scan is not self._scan:
            self._scan = scan
            low, dark, bright, high = slices.usual_window(scan)
            self.window_level.setRange(low, high)
            self.window_level.setValue((dark, bright))
        self.point = point
        self.colours = colours
        self.oriented = oriented
        for view in self.views:
            view.slice = slices.slice_through(scan, surface, view.plane, point)
        self.update()
