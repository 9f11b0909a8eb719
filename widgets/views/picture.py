"""A figure that was drawn for print, as wide as its panel."""

from __future__ import annotations

from PyQt6.QtCore import QRectF
from PyQt6.QtGui import QImage, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget


class PictureView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()

    def show_png(self, content: bytes) -> None:
        self.image = QImage.fromData(content)
        self.resizeEvent(None)
        self.update()

    def resizeEvent(self, event: object) -> None:
        self.setMinimumHeight(self.image.height() * self.width() // max(self.image.width(), 1))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRectF(0, 0, self.width(), self.minimumHeight()), self.image)
