"""The layers of the plot of people: its axes and clouds, and over them its marks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QFont, QPainter, QPalette, QPen

from homolog.core.analysis.people.space import PeopleSpace
from homolog.core.geometry.surface import unit
from homolog.core.view.people import PeopleView
from homolog.core.viz import markers
from homolog.core.viz.people_picture import MarkColours, frame_of, mark_radius, steps_of
from homolog.core.viz.projection import round_length
from homolog.widgets.views.painting import CENTRED, as_array, draw_lines, rgba_image

# In pixels: the room for the numbers on an axis, and an arrow's head.
TICKS = 18
ARROW = 9


@dataclass(frozen=True, eq=False)
class PlotBox:
    """The `area` that shows the places within the `bounds` (2, 2), beside pictures of so many `pixels`."""

    area: QRectF
    bounds: np.ndarray
    pixels: int

    @classmethod
    def within(cls, size: QSize, bounds: np.ndarray) -> PlotBox:
        pixels = int(np.clip(min(size.width(), size.height()) / 7, 56, 110))
        edge = pixels + TICKS
        return cls(QRectF(edge, 4, size.width() - edge - 6, size.height() - edge - 4), bounds, pixels)

    @property
    def _scale(self) -> np.ndarray:
        return np.array([self.area.width(), -self.area.height()]) / (self.bounds[1] - self.bounds[0])

    def on_screen(self, places: np.ndarray) -> np.ndarray:
        return (places - self.bounds[0]) * self._scale + as_array(self.area.bottomLeft())

    def in_space(self, pixel: np.ndarray) -> np.ndarray:
        return (pixel - as_array(self.area.bottomLeft())) / self._scale + self.bounds[0]


def small_font(font: QFont) -> QFont:
    font.setPointSizeF(font.pointSizeF() - 1)
    return font


def draw_backdrop(painter: QPainter, palette: QPalette, box: PlotBox, space: PeopleSpace, colours: MarkColours) -> None:
    frame = frame_of(space)
    for axis in range(2):
        _draw_axis(painter, palette, box, space, axis)
    painter.setPen(palette.mid().color())
    painter.drawRect(box.area)
    painter.setClipRect(box.area)
    shade = palette.text().color()
    shade.setAlpha(18)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(shade)
    for ring in box.on_screen(frame.rings):
        painter.drawPolygon([QPointF(*corner) for corner in ring])
    faint = np.tile(colours.colours, (len(frame.clouds), 1))
    _stamp(painter, box.on_screen(frame.clouds.reshape(-1, 2)), np.zeros(len(faint), int), faint, 1.3, 90)


def _draw_axis(painter: QPainter, palette: QPalette, box: PlotBox, space: PeopleSpace, axis: int) -> None:
    frame = frame_of(space)
    area = box.area
    side = box.pixels
    if axis == 0:
        corners = [QPointF(left, area.bottom() + TICKS) for left in (area.left(), area.right() - side)]
    else:
        corners = [QPointF(0, top) for top in (area.bottom() - side, area.top())]
    for corner, picture in zip(corners, frame.ends[axis], strict=True):
        painter.drawImage(QRectF(corner.x(), corner.y(), side, side), rgba_image(picture))
    low, high = box.bounds[:, axis]
    step = round_length((high - low) / 4)
    for tick in step * np.arange(np.ceil(low / step), high / step):
        x, y = box.on_screen(np.full(2, tick))
        painter.setPen(palette.midlight().color())
        across = QLineF(area.left(), y, area.right(), y) if axis else QLineF(x, area.top(), x, area.bottom())
        if abs(tick) < step / 2:
            painter.drawLine(across)
        painter.setPen(palette.placeholderText().color())
        label = QRectF(area.left() - 43, y - 8, 40, 16) if axis else QRectF(x - 20, area.bottom() + 1, 40, 16)
        aligned = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter if axis else CENTRED
        painter.drawText(label, aligned, f"{tick:zg}".replace("-", "−"))
    painter.save()
    if axis:
        painter.translate(0, area.bottom())
        painter.rotate(-90)
    else:
        painter.translate(area.left(), area.bottom() + TICKS)
    room = QRectF(side, 1, (area.height() if axis else area.width()) - 2 * side, side - 1)
    flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
    for text, colour in ((frame.titles[axis], palette.text()), (frame.moves[axis], palette.placeholderText())):
        painter.setPen(colour.color())
        room.setTop(painter.drawText(room, flags, text).bottom())
    painter.restore()


def _stamp(
    painter: QPainter, pixels: np.ndarray, symbols: np.ndarray, colours: np.ndarray, radius: float, alpha: int = 255
) -> None:
    device = painter.device()
    assert device is not None
    ratio = device.devicePixelRatioF()
    paint = np.full((len(pixels), 4), alpha, np.uint8)
    paint[:, :3] = colours
    image = markers.stamped(ratio * pixels - 0.5, symbols, paint, radius * ratio, (device.width(), device.height()))
    painter.drawImage(QRectF(0, 0, device.width() / ratio, device.height() / ratio), rgba_image(image))


def _rgb(colour: QColor) -> np.ndarray:
    return np.array(colour.getRgb()[:3])


def draw_marks(painter: QPainter, palette: QPalette, box: PlotBox, view: PeopleView) -> None:
    space = view.space
    assert space is not None
    pixels = box.on_screen(view.places)
    radius = mark_radius(len(pixels))
    ink = palette.text().color()
    symbols = view.colours.symbols
    painter.setClipRect(box.area)
    paths = steps_of(space, pixels)
    draw_lines(painter, paths, QPen(palette.placeholderText().color(), 1))
    if view.chosen is not None:
        links = [pixels[[view.chosen, other]] for other in space.nearest_rows(view.chosen)]
        draw_lines(painter, links, QPen(ink, 1, Qt.PenStyle.DotLine))
    _stamp(painter, pixels[view.ringed], symbols[view.ringed], _rgb(ink), radius + 2.5)
    if radius > 2:
        _stamp(painter, pixels, symbols, _rgb(palette.placeholderText().color()), radius + 0.6)
    _stamp(painter, pixels, symbols, view.colours.colours, radius)
    hollow = space.marks.doubtful
    _stamp(painter, pixels[hollow], symbols[hollow], _rgb(palette.base().color()), 0.55 * radius)
    draw_lines(painter, [_arrow_head(path[-2], path[-1], radius) for path in paths], QPen(ink, 1))
    painter.setPen(ink)
    taken: list[QRectF] = []
    chosen = {} if view.chosen is None else {view.chosen: space.ids[view.chosen]}
    for row, name in (chosen | frame_of(space).names).items():
        _name(painter, box, pixels[row], name, taken)


def _arrow_head(tail: np.ndarray, head: np.ndarray, radius: float) -> np.ndarray:
    along = unit(head - tail)
    across = along[::-1] * [-1, 1]
    tip = head - min(radius + 1, np.linalg.norm(head - tail) / 2) * along
    return np.array([tip - ARROW * along + ARROW / 2 * across, tip, tip - ARROW * along - ARROW / 2 * across])


def _name(painter: QPainter, box: PlotBox, pixel: np.ndarray, name: str, taken: list[QRectF]) -> None:
    """At the first corner of its mark that is free, if any is."""
    size = painter.fontMetrics().size(0, name)
    for left in (pixel[0] + 7, pixel[0] - 7 - size.width()):
        for top in (pixel[1] - 4 - size.height(), pixel[1] + 4):
            room = QRectF(left, top, size.width() + 1, size.height())
            if box.area.contains(room) and not any(map(room.intersects, taken)):
                taken.append(room)
                painter.drawText(room, CENTRED, name)
                return
