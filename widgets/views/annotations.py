"""What is written over the 3D views: names, compasses, the scale bar, landmarks and the picked point."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from homolog.core.analysis.matching.explore import Spot
from homolog.core.viz import scene
from homolog.core.viz.stage import Placed

if TYPE_CHECKING:
    from homolog.widgets.views.surface_views import SurfaceViews

COMPASS = 19
CENTRED = Qt.AlignmentFlag.AlignCenter


class Annotations(QWidget):
    def __init__(self, views: SurfaceViews) -> None:
        super().__init__(views)
        self._views = views
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def letters(self, item: Placed) -> dict[str, QPointF]:
        """The anatomical directions that can be seen, on the screen. A shape of unknown orientation has none."""
        if self._views.state.shapes[item.shape].space is None:
            return {}
        axes = zip((self._views.camera.axes[:2] @ item.pose.rotation).T, scene.AXIS_LETTERS, strict=True)
        return {
            letter: sign * QPointF(right, -up)
            for (right, up), pair in axes
            for letter, sign in zip(pair, (1, -1), strict=True)
            if np.hypot(right, up) > 0.35
        }

    def paintEvent(self, event: QPaintEvent | None) -> None:
        views = self._views
        if not views.stage.placed or len(views.state.shapes) < len(views.stage.placed):
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for item in views.stage.placed:
                box = views.viewport(item.viewport)
                painter.setClipRect(box)
                self._name(painter, item, box)
                if item.shape == item.viewport:
                    self._compass(painter, item, box.bottomLeft() + QPointF(2 * COMPASS, -2 * COMPASS))
                for name, point in views.state.shapes[item.shape].landmarks.items():
                    self._landmark(painter, views.on_screen(item.viewport, item.pose(point)), name)
                if (spot := views.state.spots.get(item.shape)) and not views.caption:
                    self._spot(painter, item, spot)
            painter.setClipping(False)
            self._scale_bar(painter)

    def _name(self, painter: QPainter, item: Placed, box: QRectF) -> None:
        views = self._views
        font = QFont(self.font())
        remarks = ["reference"] * (not item.shape and len(views.state.shapes) > 1 and not views.state.pictured) + [
            "mirrored"
        ] * item.pose.mirrors
        text = views.caption or views.state.shapes[item.shape].name + "".join(f"  ({remark})" for remark in remarks)
        painter.setPen(self.palette().alternateBase().color().darker(108))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(box)
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(self.palette().text().color())
        if views.stage.lines is None:
            painter.drawText(box.topLeft() + QPointF(10, 20), text)
        else:
            leftmost = item.surface.vertices[(item.surface.vertices @ views.camera.axes[0]).argmin()]
            place = views.on_screen(0, leftmost) - QPointF(painter.fontMetrics().horizontalAdvance(text) + 8, 0)
            painter.drawText(QPointF(max(place.x(), 8), place.y()), text)
        painter.setFont(self.font())

    def _compass(self, painter: QPainter, item: Placed, centre: QPointF) -> None:
        for letter, direction in self.letters(item).items():
            painter.setPen(self.palette().mid().color())
            painter.drawLine(centre, centre + COMPASS * direction)
            painter.setPen(self.palette().text().color())
            end = centre + direction * (COMPASS + 9 / float(np.hypot(direction.x(), direction.y())))
            painter.drawText(QRectF(end.x() - 8, end.y() - 8, 16, 16), CENTRED, letter)

    def _scale_bar(self, painter: QPainter) -> None:
        length = scene.round_length(110 * self._views.millimetres_per_pixel)
        pixels = length / self._views.millimetres_per_pixel
        right = self.width() - 18
        bottom = self.height() - 14
        painter.setPen(QPen(self.palette().text().color(), 2))
        painter.drawLine(QPointF(right - pixels, bottom), QPointF(right, bottom))
        painter.drawText(QRectF(right - pixels / 2 - 40, bottom - 20, 80, 18), CENTRED, f"{length:g} mm")

    def _landmark(self, painter: QPainter, place: QPointF, name: str) -> None:
        painter.setPen(QPen(QColor("white"), 1.5))
        painter.setBrush(QColor("black"))
        painter.drawRect(QRectF(place.x() - 3, place.y() - 3, 6, 6))
        box = QRectF(place.x() + 5, place.y() - 19, painter.fontMetrics().horizontalAdvance(name) + 6, 15)
        painter.fillRect(box, QColor(0, 0, 0, 170))
        painter.drawText(box, CENTRED, name)

    def _spot(self, painter: QPainter, item: Placed, spot: Spot) -> None:
        """The circle is the 90% radius round the best match, and the large dot this sample's. Dashed if behind."""
        views = self._views
        centre = item.pose(spot.position)
        if spot.probability < 0.5:
            painter.setPen(self.palette().text().color())
            painter.drawText(views.viewport(item.viewport).topLeft() + QPointF(10, 38), "No counterpart here")
            return
        hidden = scene.is_hidden(item.surface.vertices, item.surface.faces, views.camera, centre)
        painter.setOpacity(0.55 if hidden else 1)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(0, 0, 0, 150))
        for draw in item.pose(spot.draws):
            painter.drawEllipse(views.on_screen(item.viewport, draw), 1.4, 1.4)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        radius = spot.radius / views.millimetres_per_pixel
        for colour, width in (("white", 3.5), ("black", 1.5)):
            painter.setPen(
                QPen(QColor(colour), width, Qt.PenStyle.DashLine if hidden and width < 2 else Qt.PenStyle.SolidLine)
            )
            painter.drawEllipse(views.on_screen(item.viewport, centre), radius, radius)
        painter.setBrush(QColor("white"))
        painter.setPen(QPen(QColor("black"), 2))
        painter.drawEllipse(views.on_screen(item.viewport, item.pose(spot.at(views.state.sample))), 5, 5)
        painter.setOpacity(1)
        if hidden:
            painter.setPen(self.palette().text().color())
            painter.drawText(views.viewport(item.viewport).topLeft() + QPointF(10, 38), "The mark is on the far side")
