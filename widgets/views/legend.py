"""The key to a colouring: a colour bar in its units, or swatches."""

from __future__ import annotations

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from homolog.core.viz.colouring import Legend

TICKS = 5


class LegendBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.legend = Legend("")
        self.setFixedHeight(3 * self.fontMetrics().height() + 8)

    def set_legend(self, legend: Legend) -> None:
        self.legend = legend
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        legend = self.legend
        metrics = self.fontMetrics()
        line = metrics.height()
        left = 10.0
        with QPainter(self) as painter:
            painter.drawText(int(left), line, legend.title)
            start = int(left) + metrics.horizontalAdvance(legend.title) + 12
            painter.setPen(self.palette().placeholderText().color())
            painter.drawText(
                start, line, metrics.elidedText(legend.note, Qt.TextElideMode.ElideRight, self.width() - start)
            )
            painter.setPen(self.palette().text().color())
            if legend.ramp is not None:
                bar = QRectF(left + 10, line + 7, min(380, self.width() - 50), line - 3)
                pixels = legend.ramp.tobytes()
                painter.drawImage(bar, QImage(pixels, len(legend.ramp), 1, QImage.Format.Format_RGB888))
                for tick in range(TICKS):
                    share = tick / (TICKS - 1)
                    box = QRectF(bar.left() + share * bar.width() - 30, bar.bottom() + 1, 60, line)
                    painter.drawText(
                        box, Qt.AlignmentFlag.AlignCenter, f"{legend.low + share * (legend.high - legend.low):.3g}"
                    )
                left = bar.right() + 30
            x = left
            y = line + 5.0
            for name, colour in legend.swatches:
                width = line + 12 + metrics.horizontalAdvance(name)
                if x + width > self.width():
                    x = left
                    y = y + line + 1
                painter.fillRect(QRectF(x, y + 2, line - 3, line - 3), QColor(*colour))
                painter.drawText(QRectF(x + line, y, width, line), name)
                x += width
