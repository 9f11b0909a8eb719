"""The latent space: a marker for each point, and an ellipse for each region."""

from __future__ import annotations

from html import escape

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PyQt6.QtWidgets import QCheckBox, QWidget

from homolog.core.analysis.matching import explore
from homolog.core.view.matching import MatchView
from homolog.core.viz import latent, markers
from homolog.core.viz.latent import LatentChoices, LatentPicture
from homolog.core.viz.palette import ink
from homolog.widgets.parts import Choice, Follower, column, explained, heading, label, row
from homolog.widgets.views.legend import LegendBar
from homolog.widgets.views.painting import CENTRED, CLICK_PIXELS, EnlargeButton, as_array

# The scatter's name among the views that can be enlarged.
LATENT = "latent"
DENSITY_PIXELS = 90
REACH_PIXELS = 12
MOST_NAMED = 7


class LatentPlot(QWidget):
    """Both axes have one scale, so that distances can be read."""

    def __init__(self, view: MatchView) -> None:
        super().__init__()
        self._view = view
        self.picture: LatentPicture | None = None
        self._framed: object = None
        self._centre = np.zeros(2)
        self._spans = np.ones(2)
        self._pressed = self._last = QPointF()
        self._rope: list[np.ndarray] = []
        self._enlarge = EnlargeButton(self, self._toggle_enlarged)
        self.setMinimumSize(160, 110)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def _toggle_enlarged(self) -> None:
        self._view.set(enlarged=None if self._view.enlarged == LATENT else LATENT)

    def sizeHint(self) -> QSize:
        return QSize(300, 240)

    def draw(self, picture: LatentPicture | None, frame: object) -> None:
        """The plot is fitted to the points whenever the `frame` is another."""
        self.picture = picture
        if picture is not None and frame != self._framed:
            self._centre = (picture.places.min(0) + picture.places.max(0)) / 2
            self._spans = 1.18 * np.ptp(picture.places, axis=0) + 1e-6
        self._framed = frame
        self._place_button()
        self.update()

    def _place_button(self) -> None:
        self._enlarge.place(
            enlarged=self._view.enlarged == LATENT, shown=bool(self.picture and self._view.project.shapes)
        )

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._place_button()

    @property
    def _scale(self) -> np.ndarray:
        return min([self.width(), self.height()] / self._spans) * np.array([1, -1])

    def on_screen(self, places: np.ndarray) -> np.ndarray:
        return (places - self._centre) * self._scale + [self.width() / 2, self.height() / 2]

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(self.palette().placeholderText().color())
            if (picture := self.picture) is None:
                text = "After a run, each point of each shape has a place here. Points that match lie together."
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), CENTRED | Qt.TextFlag.TextWordWrap, text)
                return
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            if self._view.latent.density:
                self._draw_density(painter, picture)
            ratio = self.devicePixelRatioF()
            size = round(self.width() * ratio), round(self.height() * ratio)
            radius = (3.2 if min(self.width(), self.height()) > 400 else 2.3) * ratio
            pixels = markers.stamped(
                ratio * self.on_screen(picture.places), picture.owners, picture.colours, radius, size
            )
            painter.drawImage(
                QRectF(self.rect()), pg.functions.ndarray_to_qimage(pixels, QImage.Format.Format_RGBA8888)
            )
            strong = self.palette().text().color()
            self._draw_lines(painter, self.on_screen(picture.ellipses), self.palette().mid().color())
            self._draw_lines(painter, self.on_screen(picture.trail)[None], strong)
            self._draw_lines(painter, np.reshape(self._rope + self._rope[:1], (1, -1, 2)), strong)
            for point in picture.picked:
                corners = self.on_screen(picture.places[point]) + markers.corners_of(picture.owners[point], 7)
                painter.setPen(QPen(strong, 2))
                painter.drawPolygon([QPointF(*corner) for corner in corners])

    def _draw_lines(self, painter: QPainter, lines: np.ndarray, colour: QColor) -> None:
        """`lines` (n, points, 2) in pixels."""
        if lines.size:
            joined = np.ones(lines.shape[:2], bool)
            joined[:, -1] = False
            painter.setPen(colour)
            painter.drawPath(pg.arrayToQPath(*lines.reshape(-1, 2).T, joined.ravel(), finiteCheck=False))

    def _draw_density(self, painter: QPainter, picture: LatentPicture) -> None:
        half = np.array([self.width(), self.height()]) / self._scale / 2
        places = np.linspace(self._centre - half, self._centre + half, DENSITY_PIXELS)
        density = explore.mixture_density(picture.sample, picture.axes, *places.T).T
        pixels = np.tile(np.array(self.palette().text().color().getRgb(), np.uint8), (*density.shape, 1))
        pixels[..., 3] = 170 * density / (density.max() + 1e-12)
        image = pg.functions.ndarray_to_qimage(pixels, QImage.Format.Format_RGBA8888)
        painter.drawImage(QRectF(self.rect()), image)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None:
            self._pressed = self._last = event.position()
            lassoing = self._view.tool == "select" and event.button() == Qt.MouseButton.LeftButton
            self._rope = [as_array(event.position())] if lassoing else []

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None:
            return
        if self._rope:
            self._rope.append(as_array(event.position()))
        else:
            self._centre = self._centre - as_array(event.position() - self._last) / self._scale
        self._last = event.position()
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        rope = self._rope
        self._rope = []
        if event is None or self.picture is None or (result := self._view.result) is None:
            return
        pixels = self.on_screen(self.picture.places)
        if len(rope) > 2:
            self._view.select(latent.inside(pixels, np.array(rope)))
        elif (event.position() - self._pressed).manhattanLength() <= CLICK_PIXELS:
            gaps = np.linalg.norm(pixels - as_array(event.position()), axis=1)
            if gaps.min() <= REACH_PIXELS:
                self._view.pick(*explore.vertex_of_point(result, int(gaps.argmin())))
            else:
                self._view.clear_marks()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self._pressed = QPointF(-100, -100)
        self._toggle_enlarged()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is not None:
            self._spans = self._spans / 1.0012 ** event.angleDelta().y()
            self.update()


class LatentScatter(Follower):
    def __init__(self, view: MatchView) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self._drawn: object = self
        self.plot = LatentPlot(view)
        self.colour_by = Choice(latent.SCATTER_COLOURS, self._choose, "What colours the points")
        self.axes = [Choice({}, self._choose, f"The latent axis {where} the plot") for where in ("across", "up")]
        self.density = QCheckBox("Density")
        self.density.setToolTip("Shade where the regions' points lie thickest")
        self.density.clicked.connect(self._choose)
        self.key = label(quiet=True)
        self.key.setTextFormat(Qt.TextFormat.RichText)
        self.legend = LegendBar()
        controls = row(heading("Latent space"), None, self.colour_by, self.density)
        self.setLayout(column(controls, row(*self.axes), (self.plot, 1), self.key, self.legend, margin=6))
        self.setProperty("view", LATENT)
        explained(self, "latent")

    def _choose(self, *_: object) -> None:
        axes = [choice.value for choice in self.axes]
        self._view.set(latent=LatentChoices(self.colour_by.value, axes, self.density.isChecked()))

    def refresh(self) -> None:
        view = self._view
        result = view.result
        drawn = result, view.colouring, view.sample, view.spots, view.latent, view.enlarged, view.resets
        if drawn == self._drawn:
            return
        self._drawn = drawn
        size = 0 if result is None else result.settings.dimensions
        self.colour_by.display(view.latent.colour)
        self.density.setChecked(view.latent.density)
        for choice in self.axes:
            choice.offer({axis: f"Latent axis {axis + 1}" for axis in range(size)})
            choice.setVisible(size > 2)
        picture = view.latent_picture()
        self.legend.setVisible(bool(picture and picture.legend))
        if result is None or picture is None:
            self.plot.draw(None, None)
            self.key.clear()
            return
        for choice, axis in zip(self.axes, picture.axes, strict=True):
            choice.display(axis)
        if picture.legend is not None:
            self.legend.set_legend(picture.legend)
        frame = result.clustering.model, result.labels.chain, picture.axes, result.finished, view.resets
        self.plot.draw(picture, frame)
        entries = []
        for number, own in enumerate(result.views[:MOST_NAMED]):
            colour = QColor(*ink(number)).name() if view.latent.colour == "shape" else "gray"
            entries.append(f'<span style="color: {colour}">{markers.sign_of(number)}</span>&nbsp;{escape(own.name)}')
        self.key.setText(" &nbsp; ".join(entries) + " &nbsp; …" * (len(result.views) > MOST_NAMED))
