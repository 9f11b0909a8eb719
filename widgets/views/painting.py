"""What the 3D view, the slices and the scatter draw alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPen
from PyQt6.QtWidgets import QToolButton, QWidget

from homolog.core.viz.projection import round_length
from homolog.widgets.parts import icon_button
from homolog.widgets.theme import Role, icon

CENTRED = Qt.AlignmentFlag.AlignCenter
CLICK_PIXELS = 4
# How near to a landmark, in pixels, a press takes hold of it.
GRIP_PIXELS = 9
# Each arrow's way to the right and up, and each key's factor of zoom.
ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
ZOOM_KEYS: dict[int, float] = {Qt.Key.Key_Plus: 1.25, Qt.Key.Key_Equal: 1.25, Qt.Key.Key_Minus: 0.8}
SHADE = QColor(0, 0, 0, 175)


def as_array(point: QPointF) -> np.ndarray:
    return np.array([point.x(), point.y()])


def rgba_image(pixels: np.ndarray) -> QImage:
    return pg.functions.ndarray_to_qimage(pixels, QImage.Format.Format_RGBA8888)


def draw_lines(painter: QPainter, lines: Sequence[np.ndarray] | np.ndarray, pen: QPen) -> None:
    """Each is (points, 2) in pixels."""
    if len(lines):
        joined = np.ones(sum(map(len, lines)), bool)
        joined[np.cumsum(list(map(len, lines))) - 1] = False
        painter.setPen(pen)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawPath(pg.arrayToQPath(*np.vstack(list(lines)).T, joined, finiteCheck=False))


def haloed(painter: QPainter, draw: Callable[[], object], inner: str, outer: str, *, dashed: bool = False) -> None:
    """A thin line on a thicker one, of which one shows on any background."""
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(QColor(outer), 3))
    draw()
    painter.setPen(QPen(QColor(inner), 1.2, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
    draw()


def shaded_text(painter: QPainter, box: QRectF, place: Qt.AlignmentFlag, text: str) -> None:
    flags = place | Qt.TextFlag.TextWordWrap
    painter.fillRect(painter.boundingRect(box, flags, text).adjusted(-3, 0, 3, 0), SHADE)
    painter.setPen(QColor("white"))
    painter.drawText(box, flags, text)


def draw_landmark(painter: QPainter, place: QPointF, name: str) -> None:
    painter.setPen(QPen(QColor("black"), 1.5))
    painter.setBrush(QColor("#ffe14d"))
    painter.drawRect(QRectF(place.x() - 3.5, place.y() - 3.5, 7, 7))
    shaded_text(painter, QRectF(place.x() + 10, place.y() - 22, 300, 18), Qt.AlignmentFlag.AlignLeft, name)


def draw_scale_bar(
    painter: QPainter, corner: QPointF, longest: float, millimetres_per_pixel: float, ink: QColor
) -> None:
    """To the left of the `corner`, and at most `longest` pixels."""
    length = round_length(longest * millimetres_per_pixel)
    pixels = length / millimetres_per_pixel
    painter.setPen(QPen(ink, 2))
    painter.drawLine(corner - QPointF(pixels, 0), corner)
    box = QRectF(corner.x() - 100, corner.y() - 20, 100, 18)
    painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, f"{length:g} mm")


class EnlargeButton:
    """In a view's top right corner."""

    def __init__(self, view: QWidget, toggle: Callable[[], object]) -> None:
        self._view = view
        self._enlarged: bool | None = None
        self.button: QToolButton = icon_button("arrow-expand", toggle, "Enlarge this view, or go back (E)", view)
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.resize(24, 24)

    def place(self, *, enlarged: bool, shown: bool = True) -> None:
        self.button.move(self._view.width() - 26, 2)
        self.button.setVisible(shown)
        if enlarged != self._enlarged:
            self._enlarged = enlarged
            self.button.setIcon(icon("arrow-collapse" if enlarged else "arrow-expand", Role.Mid))
