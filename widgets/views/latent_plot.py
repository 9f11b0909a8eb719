"""The latent space's plot: a marker for each point, and an ellipse for each region."""

from __future__ import annotations

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import (
    QFont,
    QFontMetrics,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PyQt6.QtWidgets import QWidget

from homolog.core.anatomy.layout import CHART, RegionKey
from homolog.core.view.latent import LatentPicture, LatentView
from homolog.core.view.matching import MatchView
from homolog.core.viz import latent, markers
from homolog.widgets.views.painting import CENTRED, EnlargeButton, as_array, draw_lines, rgba_image, shaded_text

# The scatter's name among the views that can be enlarged.
LATENT = "latent"
REACH_PIXELS = 14
COLUMN_LETTERS = 7
EMPTY = "After a run, each point of each shape has a place here. Points that match lie together."
Align = Qt.AlignmentFlag


class LatentPlot(QWidget):
    def __init__(self, view: MatchView, model: LatentView) -> None:
        super().__init__()
        self._view = view
        self._model = model
        self.picture: LatentPicture | None = None
        self._shading: np.ndarray | None = None
        self._framed: object = None
        self._centre = np.zeros(2)
        self._spans = np.ones(2)
        self._last = QPointF()
        self._picking = False
        self._rope: list[np.ndarray] = []
        self._enlarge = EnlargeButton(self, self._toggle_enlarged)
        self.setMinimumSize(200, 130)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def _toggle_enlarged(self) -> None:
        self._view.set(enlarged=None if self._view.enlarged == LATENT else LATENT)

    def sizeHint(self) -> QSize:
        return QSize(300, 240)

    def draw(self, picture: LatentPicture | None, shading: np.ndarray | None, frame: object) -> None:
        """The plot is fitted to the picture whenever the `frame` is another."""
        self.picture = picture
        self._shading = shading
        if picture is not None and frame != self._framed:
            low, high = picture.bounds
            self._centre = (low + high) / 2
            self._spans = high - low
        self._framed = frame
        self.resizeEvent(None)
        self.update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        shown = bool(self.picture and self._view.project.shapes)
        self._enlarge.place(enlarged=self._view.enlarged == LATENT, shown=shown)

    def _small(self) -> QFont:
        font = self.font()
        font.setPointSizeF(font.pointSizeF() - (self.width() < 500))
        return font

    def _area(self) -> QRectF:
        """What is left for the points beside the names of the chart's rows and columns."""
        area = QRectF(self.rect())
        if self.picture is not None and (key := self.picture.key) is not None and key.columns:
            metrics = QFontMetrics(self._small())
            area.adjust(max(map(metrics.horizontalAdvance, key.rows)) + 8, 2 * metrics.height() + 2, -16, 0)
        return area

    def _scale(self, area: QRectF) -> np.ndarray:
        """A chart fills the plot. Otherwise both axes have one scale, so that distances can be read."""
        scales = np.array([area.width(), area.height()]) / self._spans
        return (scales if self.picture and self.picture.key else scales.min()) * np.array([1, -1])

    def on_screen(self, places: np.ndarray) -> np.ndarray:
        area = self._area()
        return (places - self._centre) * self._scale(area) + as_array(area.center())

    def _in_space(self, pixel: QPointF) -> np.ndarray:
        area = self._area()
        return self._centre + as_array(pixel - area.center()) / self._scale(area)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(self.palette().placeholderText().color())
            if (picture := self.picture) is None:
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), CENTRED | Qt.TextFlag.TextWordWrap, EMPTY)
                return
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setFont(self._small())
            if picture.key is not None:
                self._name_chart(painter, picture.key)
            painter.setClipRect(self._area())
            if self._shading is not None:
                (left, bottom), (right, top) = self.on_screen(np.array(picture.bounds))
                painter.drawImage(QRectF(left, top, right - left, bottom - top), rgba_image(self._shading[::-1].copy()))
            self._draw_points(painter, picture)
            draw_lines(painter, self.on_screen(picture.ellipses), QPen(self.palette().mid().color()))
            for place, text, _ in picture.tags():
                x, y = self.on_screen(place)
                shaded_text(painter, QRectF(x - 150, y - 10, 300, 20), CENTRED, text)
            self._draw_pick(painter, picture)
            if self._rope:
                draw_lines(painter, [np.array(self._rope + self._rope[:1])], QPen(self.palette().text().color()))

    def _name_chart(self, painter: QPainter, key: RegionKey) -> None:
        area = self._area()
        if not key.columns:
            return
        edges = self.on_screen(CHART * [[-1, 1], [1, -1]])
        width, height = (edges[1] - edges[0]) / [len(key.columns), len(key.rows)]
        # Where the columns are narrow, only some are named.
        every = int(np.ceil(COLUMN_LETTERS * painter.fontMetrics().averageCharWidth() / width))
        for column, name in list(enumerate(key.columns))[::every]:
            box = QRectF(edges[0, 0] + (column + 0.5 - every / 2) * width, 0, every * width, area.top())
            painter.drawText(
                box, Align.AlignHCenter | Align.AlignBottom | Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextDontClip, name
            )
        for row, name in enumerate(key.rows):
            box = QRectF(0, edges[0, 1] + row * height, area.left() - 2, height)
            painter.drawText(box, Align.AlignRight | Align.AlignVCenter, name)
        if len(key.extras):
            y = self.on_screen(key.centres[-1])[1]
            painter.drawText(QRectF(0, y - 10, area.left() - 2, 20), Align.AlignRight | Align.AlignVCenter, "extra")

    def _draw_points(self, painter: QPainter, picture: LatentPicture) -> None:
        ratio = self.devicePixelRatioF()
        size = round(self.width() * ratio), round(self.height() * ratio)
        # They leave room for a shading to be seen.
        radius = (3.2 if min(self.width(), self.height()) > 400 else 2.2) * (1 if self._shading is None else 0.55)
        owners = picture.result.clustering.model.owners
        pixels = markers.stamped(ratio * self.on_screen(picture.places), owners, picture.colours, radius * ratio, size)
        painter.drawImage(QRectF(self.rect()), rgba_image(pixels))

    def _draw_pick(self, painter: QPainter, picture: LatentPicture) -> None:
        """The picked point is joined to its counterparts."""
        pixels = {index: self.on_screen(place) for index, place in picture.picked.items()}
        painter.setPen(QPen(self.palette().text().color(), 1.8))
        painter.setBrush(self.palette().base())
        for pixel in pixels.values():
            painter.drawLine(QLineF(*next(iter(pixels.values())), *pixel))
        for index, pixel in pixels.items():
            painter.drawPolygon([QPointF(*corner) for corner in pixel + markers.corners_of(index, 5)])

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is None or (picture := self.picture) is None:
            return
        self._last = event.position()
        pixel = as_array(event.position())
        plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        self._rope = [pixel] if plain and self._view.tool == "select" else []
        self._picking = plain and not self._rope
        if self._picking and (middle := self._tagged_at(picture, pixel)) is not None:
            # A tag lies at its region's edge, where the closest point may be a neighbour's.
            self._picking = False
            self._model.pick_at(picture, middle)
        elif self._picking and np.linalg.norm(self.on_screen(picture.places) - pixel, axis=1).min() > REACH_PIXELS:
            self._view.clear_marks()
        elif self._picking:
            self._model.pick_at(picture, self._in_space(event.position()))

    def _tagged_at(self, picture: LatentPicture, pixel: np.ndarray) -> np.ndarray | None:
        metrics = QFontMetrics(self._small())
        for place, text, middle in picture.tags():
            reach = [metrics.horizontalAdvance(text) / 2, metrics.height() / 2]
            if (np.abs(self.on_screen(place) - pixel) < reach).all():
                return middle
        return None

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or self.picture is None:
            return
        if self._rope:
            self._rope.append(as_array(event.position()))
        elif self._picking:
            self._model.pick_at(self.picture, self._in_space(event.position()))
        else:
            self._centre = self._centre + self._in_space(self._last) - self._in_space(event.position())
        self._last = event.position()
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if self.picture is not None and len(self._rope) > 2:
            self._view.select(latent.inside(self.on_screen(self.picture.places), np.array(self._rope)))
        self._rope = []
        self._picking = False
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self._toggle_enlarged()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is not None:
            self._spans = self._spans / 1.0012 ** event.angleDelta().y()
            self.update()
