"""The plot of a space of people. All but the cross is kept as a picture, so a drag costs the same for any number."""

from __future__ import annotations

import numpy as np
from PyQt6.QtCore import QPointF, QRect, QSize, Qt
from PyQt6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QWheelEvent
from PyQt6.QtWidgets import QWidget

from homolog.core.view.people import PeopleView
from homolog.core.viz.latent import inside
from homolog.core.viz.memo import Latest
from homolog.core.viz.people_picture import frame_of, mark_radius
from homolog.widgets.views.painting import ARROWS, CENTRED, CLICK_PIXELS, as_array, draw_lines
from homolog.widgets.views.people_painting import PlotBox, draw_backdrop, draw_marks, small_font

CROSS = 9
# In SD, for each press of an arrow key.
KEY_STEP = 0.2


class PeoplePlot(QWidget):
    def __init__(self, view: PeopleView) -> None:
        super().__init__()
        self._view = view
        self._bounds = np.array([[-1.0, -1.0], [1.0, 1.0]])
        self._framed: object = None
        self._backdrop = Latest()
        self._marked = Latest()
        self._drawn: object = None
        self._cross = QRect()
        self._pressed = self._last = QPointF()
        self._dragged = False
        self._rope: list[np.ndarray] = []
        self.setMinimumSize(300, 260)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def sizeHint(self) -> QSize:
        return QSize(500, 400)

    @property
    def box(self) -> PlotBox:
        return PlotBox.within(self.size(), self._bounds)

    def follow(self) -> None:
        view = self._view
        if view.space is not None and (view.space, view.resets) != self._framed:
            self._framed = view.space, view.resets
            self._bounds = frame_of(view.space).bounds
        if (drawn := (self._backdrop_key(), self._marks_key(), view.obstacle)) != self._drawn:
            self._drawn = drawn
            self.update()
        left_behind = self._cross
        self._cross = QRect()
        if view.cross is not None:
            x, y = self.box.on_screen(view.cross).round().astype(int).tolist()
            self._cross = QRect(x - CROSS - 3, y - CROSS - 3, 2 * CROSS + 7, 2 * CROSS + 7)
        if self._cross != left_behind:
            # At once, or Qt would paint it in one pass with the 3D view, and all that is written over that too.
            self.repaint(self._cross.united(left_behind))

    def _backdrop_key(self) -> object:
        view = self._view
        colours = view.space and view.colours
        return view.space, colours, self.size(), self._bounds.tobytes(), self.palette().base().color().rgb()

    def _marks_key(self) -> object:
        view = self._view
        return view.sample, view.chosen, None if view.lassoed is None else view.lassoed.tobytes()

    def _new_backdrop(self) -> QPixmap:
        assert self._view.space is not None
        pixmap = QPixmap(self.size() * self.devicePixelRatioF())
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(self.palette().base().color())
        with self._painter(pixmap) as painter:
            draw_backdrop(painter, self.palette(), self.box, self._view.space, self._view.colours)
        return pixmap

    def _with_marks(self) -> QPixmap:
        pixmap = self._backdrop.of(self._backdrop_key(), self._new_backdrop).copy()
        with self._painter(pixmap) as painter:
            draw_marks(painter, self.palette(), self.box, self._view)
        return pixmap

    def _painter(self, pixmap: QPixmap) -> QPainter:
        painter = QPainter(pixmap)
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.setFont(small_font(self.font()))
        return painter

    def paintEvent(self, event: QPaintEvent | None) -> None:
        view = self._view
        with QPainter(self) as painter:
            if view.space is None:
                painter.fillRect(self.rect(), self.palette().base())
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.rect().adjusted(30, 0, -30, 0), CENTRED | Qt.TextFlag.TextWordWrap, view.obstacle)
                return
            painter.drawPixmap(0, 0, self._marked.of((self._backdrop_key(), self._marks_key()), self._with_marks))
            ink = self.palette().text().color()
            if view.cross is not None:
                x, y = self.box.on_screen(view.cross).round().astype(int).tolist()
                for pen in (QPen(self.palette().base().color(), 4), QPen(ink, 2)):
                    painter.setPen(pen)
                    painter.drawLine(x - CROSS, y, x + CROSS, y)
                    painter.drawLine(x, y - CROSS, x, y + CROSS)
            if self._rope:
                draw_lines(painter, [np.array(self._rope + self._rope[:1])], QPen(ink))

    def _place_under(self, event: QMouseEvent) -> np.ndarray:
        return np.clip(self.box.in_space(as_array(event.position())), *self._bounds)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None:
            self._pressed = self._last = event.position()
            self._dragged = False

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or self._view.space is None:
            return
        if not self._dragged and (event.position() - self._pressed).manhattanLength() <= CLICK_PIXELS:
            return
        if event.buttons() != Qt.MouseButton.LeftButton or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            before, now = (self.box.in_space(as_array(pixel)) for pixel in (self._last, event.position()))
            self._bounds = self._bounds + before - now
            self.follow()
        elif self._view.tool == "select":
            self._rope = [*(self._rope or [as_array(self._pressed)]), as_array(event.position())]
            self.update()
        else:
            self._view.go_to(self._place_under(event), dragged=self._dragged)
        self._dragged = True
        self._last = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        view = self._view
        if event is None or view.space is None:
            return
        pixels = self.box.on_screen(view.places)
        if self._rope:
            rope, self._rope = np.array(self._rope), []
            view.lasso(inside(pixels, rope))
            self.update()
        elif not self._dragged and event.button() == Qt.MouseButton.LeftButton:
            gaps = np.linalg.norm(pixels - as_array(event.position()), axis=1)
            if gaps.min() <= mark_radius(len(gaps)) + CLICK_PIXELS:
                view.choose(int(gaps.argmin()))
            else:
                view.go_to(self._place_under(event), dragged=False)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is not None:
            under = self.box.in_space(as_array(event.position()))
            zoomed = under + (self._bounds - under) / 1.0012 ** event.angleDelta().y()
            if 0.01 < np.ptp(zoomed[:, 0]) < 1000:
                self._bounds = zoomed
                self.follow()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        view = self._view
        if event is not None and event.key() in ARROWS and view.space is not None:
            start = np.zeros(2) if view.cross is None else view.cross
            view.go_to(np.clip(start + KEY_STEP * np.array(ARROWS[event.key()]), *self._bounds), dragged=True)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: object) -> None:
        self.follow()
