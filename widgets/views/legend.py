"""The key to a colouring: a colour bar in its units, or swatches. It takes the lines that it needs."""

from __future__ import annotations

from PyQt6.QtCore import QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPalette
from PyQt6.QtWidgets import QSizePolicy, QWidget

from homolog.core.viz.legend import Legend

MARGIN = 10
BAR = 300
MOST_LINES = 4


class LegendBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.legend = Legend("")
        self._lines = 0
        # Where the next item goes, and where its lines begin.
        self._x = self._y = self._left = 0.0
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_legend(self, legend: Legend) -> None:
        before = self.legend
        legend = self.legend = legend.compact()
        if legend.title != before.title:
            self._lines = 0
        if not legend.reads_as(before):
            self._grow()
            self.update()

    def _grow(self) -> None:
        """It never shrinks under one title, or the 3D view would jump as regions come and go."""
        if (lines := min(self._lay_out(None), MOST_LINES + (self.legend.ramp is not None))) > self._lines:
            self._lines = lines
            self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(200, self._lines * (self.fontMetrics().height() + 2) + 6)

    def resizeEvent(self, event: object) -> None:
        self._lines = 0
        self._grow()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            self._lay_out(painter)

    def _lay_out(self, painter: QPainter | None) -> int:
        """The title, the bars, the swatches and the note, flowing like text. Without a painter it only counts lines."""
        legend = self.legend
        metrics = self.fontMetrics()
        line = metrics.height() + 2
        self._x = self._left = float(MARGIN)
        self._y = 3.0
        self._write(painter, legend.title + "  ", QPalette.ColorRole.Text)
        below = 0
        if legend.ramp is not None:
            below = 1 + (legend.faded is not None)
            self._bars(painter, self._room(min(BAR, self.width() - 2 * MARGIN - 50) + 50))
            if self.width() - self._x > 170:
                self._left = self._x
            else:
                self._x = self._left
                self._y += (below + 1) * line
                below = -1 if not (legend.swatches or legend.note) else 0
        last = self._y + below * line
        side = line - 6
        for name, colours in legend.swatches:
            strip = colours.reshape(-1, 3)
            place = self._room(side * len(strip) + metrics.horizontalAdvance(name) + 14)
            if painter is not None:
                for number, colour in enumerate(strip):
                    painter.fillRect(QRectF(place.x() + number * side, place.y() + 3, side, side), QColor(*colour))
                painter.setPen(self.palette().text().color())
                painter.drawText(place + QPointF(side * len(strip) + 4, metrics.ascent() + 1), name)
        for word in legend.note.split():
            self._write(painter, word + " ", QPalette.ColorRole.PlaceholderText)
        return round((max(last, self._y if below >= 0 else 0) - 3) / line) + 1

    def _room(self, width: float) -> QPointF:
        if self._x + width > self.width() and self._x > self._left:
            self._x = self._left
            self._y += self.fontMetrics().height() + 2
        self._x += width
        return QPointF(self._x - width, self._y)

    def _write(self, painter: QPainter | None, text: str, role: QPalette.ColorRole) -> None:
        place = self._room(self.fontMetrics().horizontalAdvance(text))
        if painter is not None:
            painter.setPen(self.palette().color(role))
            painter.drawText(place + QPointF(0, self.fontMetrics().ascent() + 1), text)

    def _bars(self, painter: QPainter | None, place: QPointF) -> None:
        legend = self.legend
        if painter is None or legend.ramp is None:
            return
        line = self.fontMetrics().height() + 2
        bar = QRectF(place.x() + 22, place.y() + 2, self._x - place.x() - 50, line - 3)
        for reason, ramp in (("", legend.ramp), *([legend.faded] if legend.faded else [])):
            pixels = ramp.tobytes()
            painter.drawImage(bar, QImage(pixels, len(ramp), 1, QImage.Format.Format_RGB888))
            painter.setPen(QColor("#333333"))
            painter.drawText(bar, Qt.AlignmentFlag.AlignCenter, reason)
            bar.translate(0, line)
        painter.setPen(self.palette().text().color())
        for share, text in legend.ticks().items():
            box = QRectF(bar.left() + share * bar.width() - 40, bar.top() - 2, 80, line)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
