"""What is written over the 3D views: titles, names, compasses, the scale bar, landmarks and the picked point."""

from __future__ import annotations

from functools import partial

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from homolog.core.viz.cameras import compass
from homolog.core.viz.layers import SurfaceLayer
from homolog.core.viz.naming import name_places
from homolog.core.viz.projection import Projection
from homolog.widgets.views.painting import CENTRED, draw_landmark, draw_scale_bar, haloed

COMPASS = 15
ABOVE_SCALE_BAR = 32
ROOMY = 260


class Annotations(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._projection: Projection | None = None
        self._drawn: object = None
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def follow(self, projection: Projection | None) -> None:
        """New colours alone leave it as it is, which keeps scrubbing quick."""
        self._projection = projection
        drawn: object = None
        if projection is not None:
            layers = projection.scene.surfaces
            marks = [(layer.shape, layer.title, layer.spot, layer.spot and layer.surface) for layer in layers]
            sample = projection.scene.sample if any(layer.spot for layer in layers) else None
            drawn = projection.viewpoint, projection.scene.framed, marks, sample
        if drawn != self._drawn:
            self._drawn = drawn
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (projection := self._projection) is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for number, layer in enumerate(projection.scene.surfaces):
                box = QRectF(*projection.boxes[layer.viewport])
                painter.setClipRect(box)
                self._title(painter, projection, layer, box)
                # Where there is little room, the first shape's compass stands for all, as they are aligned.
                has_room = number == layer.viewport and min(box.width(), box.height()) > ROOMY
                if layer.shape.space is not None and (has_room or number == 0 or layer.pose.mirrors):
                    self._compass(painter, compass(projection.viewpoint.camera, layer.pose), box)
                for name, point in layer.shape.landmarks.items():
                    painter.setOpacity(0.4 if projection.hides(layer, point) else 1)
                    draw_landmark(painter, QPointF(*projection.on_screen(layer.viewport, layer.pose(point))), name)
                painter.setOpacity(1)
                for name, point in name_places(layer, projection.viewpoint.camera).items():
                    self._name(painter, QPointF(*projection.on_screen(layer.viewport, point)), name)
                self._spot(painter, projection, layer, box)
            painter.setClipping(False)
            corner = QPointF(self.width() - 14, self.height() - 10)
            ink = self.palette().placeholderText().color()
            draw_scale_bar(painter, corner, min(110, self.width() / 5), projection.millimetres_per_pixel, ink)

    def _title(self, painter: QPainter, projection: Projection, layer: SurfaceLayer, box: QRectF) -> None:
        """Above the shape as it is first shown."""
        text = self.fontMetrics().elidedText(layer.title, Qt.TextElideMode.ElideMiddle, int(box.width()) - 12)
        painter.setPen(self.palette().text().color())
        if projection.scene.lines is None:
            top = box.center().y() - projection.reach[1] / projection.millimetres_per_pixel - 26
            painter.drawText(QRectF(box.left(), max(top, box.top() + 2), box.width(), 20), CENTRED, text)
        else:
            pixels = projection.on_screen(layer.viewport, layer.surface.vertices)
            left, y = pixels[pixels[:, 0].argmin()]
            painter.drawText(QPointF(max(left - self.fontMetrics().horizontalAdvance(text) - 8, 8), y), text)

    def _name(self, painter: QPainter, place: QPointF, name: str) -> None:
        box = QRectF(self.fontMetrics().boundingRect(name)).adjusted(-4, 0, 4, 0)
        box.moveCenter(place)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(255, 255, 255, 190))
        painter.drawRoundedRect(box, 4, 4)
        painter.setPen(QColor("black"))
        painter.drawText(box, CENTRED, name)

    def _compass(self, painter: QPainter, directions: dict[str, np.ndarray], box: QRectF) -> None:
        centre = box.bottomLeft() + QPointF(2.2 * COMPASS, -2.2 * COMPASS)
        for letter, (right, up) in directions.items():
            direction = QPointF(right, -up)
            painter.setPen(self.palette().mid().color())
            painter.drawLine(centre, centre + COMPASS * direction)
            painter.setPen(self.palette().placeholderText().color())
            end = centre + direction * (COMPASS + 9 / float(np.hypot(right, up)))
            painter.drawText(QRectF(end.x() - 8, end.y() - 8, 16, 16), CENTRED, letter)

    def _spot(self, painter: QPainter, projection: Projection, layer: SurfaceLayer, box: QRectF) -> None:
        """The circle is the 90% radius round the best match, and the large dot this sample's. Dashed if behind."""
        if (spot := layer.spot) is None:
            return
        remark = "No counterpart here"
        if spot.probability >= 0.5:
            hidden = projection.hides(layer, spot.position)
            remark = "On the far side" if hidden else ""
            places = np.vstack([spot.position, spot.at(projection.scene.sample), spot.draws])
            centre, now, *draws = (QPointF(*xy) for xy in projection.on_screen(layer.viewport, layer.pose(places)))
            painter.setOpacity(0.55 if hidden else 1)
            painter.setPen(QPen(QColor(0, 0, 0, 150), 2.5))
            painter.drawPoints(draws)
            radius = spot.radius / projection.millimetres_per_pixel
            haloed(painter, partial(painter.drawEllipse, centre, radius, radius), "black", "white", dashed=hidden)
            painter.setBrush(QColor("white"))
            painter.setPen(QPen(QColor("black"), 1.5))
            painter.drawEllipse(now, 3.5, 3.5)
            painter.setOpacity(1)
        painter.setPen(self.palette().placeholderText().color())
        at_bottom = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
        painter.drawText(box.adjusted(0, 0, 0, -ABOVE_SCALE_BAR), at_bottom, remark)
