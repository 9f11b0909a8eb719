"""One plane of a scan, with its outlines, its crosshair and its landmarks."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PyQt6.QtWidgets import QWidget

from homolog.core.view.viewing import Viewing
from homolog.core.viz.layers import ScanLayer
from homolog.core.viz.memo import Latest
from homolog.core.viz.slices import PLANES, Plane, outline_at, slice_through, spacings, window_words
from homolog.widgets.parts import explained
from homolog.widgets.views.painting import (
    ARROWS,
    GRIP_PIXELS,
    SHADE,
    ZOOM_KEYS,
    EnlargeButton,
    as_array,
    draw_landmark,
    draw_scale_bar,
    haloed,
    shaded_text,
)

Align = Qt.AlignmentFlag
# In the order of a plane's letters.
EDGES = (
    Align.AlignRight | Align.AlignVCenter,
    Align.AlignLeft | Align.AlignVCenter,
    Align.AlignHCenter | Align.AlignTop,
    Align.AlignHCenter | Align.AlignBottom,
)
# In pixels from the crosshair's centre.
ARMS = (7, 30)
WINDOW_PER_PIXEL = 0.004
WHEEL_STEP = 120
PAGE_KEYS: dict[int, int] = {Qt.Key.Key_PageUp: 1, Qt.Key.Key_PageDown: -1}


class SliceView(QWidget):
    def __init__(self, plane: Plane, viewing: Viewing, parent: QWidget) -> None:
        super().__init__(parent)
        self.plane = plane
        self.viewing = viewing
        self.layer: ScanLayer | None = None
        self._latest: dict[object, Latest] = defaultdict(Latest)
        self._drawn: object = None
        self._last = QPointF()
        self._point_before = np.zeros(3)
        self._wheel = 0
        self._windowing = False
        self._held: str | None = None
        self._gesture = object()
        self._enlarge = EnlargeButton(self, self._toggle_enlarged)
        self.setMinimumSize(110, 100)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName(f"{plane.name} slice")
        self.setProperty("view", plane.name)
        explained(self, "slices")

    def _toggle_enlarged(self) -> None:
        self.viewing.toggle_enlarged(self.plane.name)

    def follow(self, viewing: Viewing, layer: ScanLayer | None) -> None:
        self.viewing = viewing
        self.layer = layer
        self._enlarge.place(enlarged=bool(viewing.enlarged))
        drawn: object = None
        if layer is None:
            self._latest.clear()
        else:
            outlines = [(outline.surface, outline.name or id(outline.colours)) for outline in layer.outlines]
            drawn = layer.shape, layer.scan, layer.point.tolist(), layer.spot, layer.caption, outlines, viewing.slicing
        if drawn != self._drawn:
            self._drawn = drawn
            self.update()

    def to_screen(self, layer: ScanLayer) -> QTransform:
        """From mm in the plane."""
        slicing = self.viewing.slicing
        centre, side = slicing.field(layer, self.plane)
        scale = min(self.width(), self.height()) / side
        transform = QTransform().translate(self.width() / 2, self.height() / 2)
        return transform.scale(scale * self.plane.rightward(slicing.radiological), -scale).translate(*-centre)

    def on_screen(self, layer: ScanLayer, point: np.ndarray) -> QPointF:
        return self.to_screen(layer).map(QPointF(*point[self.plane.axes]))

    def _in_world(self, layer: ScanLayer, pixel: QPointF) -> np.ndarray:
        point = layer.point.copy()
        point[self.plane.axes] = as_array(self.to_screen(layer).inverted()[0].map(pixel))
        return point

    def _landmarks(self, layer: ScanLayer) -> dict[str, QPointF]:
        """Those on this slice or the next."""
        through = self.plane.through
        reach = max(spacings(layer.scan)[through], 1.0)
        return {
            name: self.on_screen(layer, point)
            for name, point in layer.shape.landmarks.items()
            if abs(point[through] - layer.point[through]) <= reach
        }

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor("black"))
            if (layer := self.layer) is None:
                return
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setTransform(self.to_screen(layer))
            self._draw_scan(painter, layer)
            painter.resetTransform()
            self._draw_crosshair(painter, layer)
            for name, place in self._landmarks(layer).items():
                draw_landmark(painter, place, name)
            self._draw_texts(painter, layer)

    def _draw_scan(self, painter: QPainter, layer: ScanLayer) -> None:
        depth = float(layer.point[self.plane.through])
        cut = self._latest["slice"].of((layer.scan, depth), partial(slice_through, layer.scan, self.plane, depth))
        pixels = cut.greys(*self.viewing.slicing.window(layer)).tobytes()
        width, height = cut.image.shape
        image = QImage(pixels, width, height, width, QImage.Format.Format_Grayscale8)
        painter.drawImage(QRectF(*cut.low, *cut.high - cut.low), image)
        for number, outline in enumerate(layer.outlines):
            cutting = partial(outline_at, outline.surface, self.plane, depth)
            ends, vertices = self._latest[number].of((outline.surface, depth), cutting)
            colours = np.tile(outline.colours, (len(ends), 1)) if outline.name else outline.colours[vertices]
            for colour in np.unique(colours, axis=0):
                pen = QPen(QColor(*colour), 1.6 if outline.name else 2.4)
                pen.setCosmetic(True)
                painter.setPen(pen)
                painter.drawLines([QLineF(*line) for line in ends[(colours == colour).all(1)].reshape(-1, 4).tolist()])

    def _draw_crosshair(self, painter: QPainter, layer: ScanLayer) -> None:
        centre = self.on_screen(layer, layer.point)
        arms = [QLineF(centre + ARMS[0] * QPointF(*way), centre + ARMS[1] * QPointF(*way)) for way in ARROWS.values()]
        haloed(painter, partial(painter.drawLines, arms), "#b8ff6b", "#c0000000")
        if (spot := layer.spot) is not None and spot.probability >= 0.5:
            # The ball of the match's radius, where this slice cuts it.
            square = spot.radius**2 - (spot.position - layer.point)[self.plane.through] ** 2
            if square > 0:
                radius = np.sqrt(square) * abs(self.to_screen(layer).m22())
                circle = partial(painter.drawEllipse, self.on_screen(layer, spot.position), radius, radius)
                haloed(painter, circle, "white", "#c0000000")

    def _draw_texts(self, painter: QPainter, layer: ScanLayer) -> None:
        viewing = self.viewing
        box = QRectF(self.rect()).adjusted(6, 3, -6, -3)
        oriented = layer.shape.space is not None
        if oriented:
            for edge, letter in zip(EDGES, self.plane.letters(viewing.slicing.radiological), strict=True):
                shaded_text(painter, box, edge, letter)
        axis = "xyz"[self.plane.through]
        shaded_text(painter, box, Align.AlignLeft | Align.AlignTop, self.plane.name if oriented else f"Across {axis}")
        bottom = Align.AlignLeft | Align.AlignBottom
        if self._windowing:
            dark, bright = viewing.slicing.window(layer)
            shaded_text(painter, box, bottom, window_words(dark, bright))
        else:
            shaded_text(painter, box, bottom, f"{axis} = {layer.point[self.plane.through]:.1f} mm")
        scale = abs(self.to_screen(layer).m22())
        painter.fillRect(QRectF(box.right() - 58, box.bottom() - 22, 64, 25), SHADE)
        draw_scale_bar(painter, box.bottomRight() - QPointF(2, 3), 52, 1 / scale, QColor("white"))
        if self.plane is PLANES[0] or viewing.enlarged:
            line = self.fontMetrics().height()
            shaded_text(painter, box.adjusted(0, line + 2, -26, 0), Align.AlignLeft | Align.AlignTop, layer.shape.name)
            if layer.caption and viewing.enlarged:
                shaded_text(painter, box.adjusted(0, 0, 0, -line - 12), EDGES[3], layer.caption)

    def _point_at(self, layer: ScanLayer, pixel: QPointF) -> None:
        point = self._in_world(layer, pixel)
        if self.viewing.tool == "landmark":
            self._held = self.viewing.place_landmark(layer.index, point, self._held, self._gesture)
        self.viewing.move_crosshair(layer, point)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is None or (layer := self.layer) is None:
            return
        self._last = event.position()
        self._point_before = layer.point
        self._gesture = object()
        self._windowing = event.button() == Qt.MouseButton.RightButton
        gaps = {name: (place - event.position()).manhattanLength() for name, place in self._landmarks(layer).items()}
        self._held = next((name for name, gap in gaps.items() if gap <= GRIP_PIXELS), None)
        if event.button() == Qt.MouseButton.LeftButton and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._point_at(layer, event.position())

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or (layer := self.layer) is None:
            return
        before = self._last
        self._last = event.position()
        slicing = self.viewing.slicing
        if self._windowing:
            self.viewing.set(slicing=slicing.windowed(layer, *WINDOW_PER_PIXEL * as_array(event.position() - before)))
        elif event.buttons() & Qt.MouseButton.MiddleButton or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            shift = self._in_world(layer, event.position()) - self._in_world(layer, before)
            self.viewing.set(slicing=slicing.panned(self.plane, shift[self.plane.axes]))
        else:
            self._point_at(layer, event.position())

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self._windowing = False
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if self.layer is not None and self.viewing.tool != "landmark":
            # Its first click has moved the crosshair.
            self.viewing.move_crosshair(self.layer, self._point_before)
            self._toggle_enlarged()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is None or (layer := self.layer) is None:
            return
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.viewing.set(slicing=self.viewing.slicing.zoomed(layer, 1.0015 ** event.angleDelta().y()))
            return
        # A touchpad sends a notch in many small parts.
        self._wheel += event.angleDelta().y()
        if steps := int(self._wheel / WHEEL_STEP):
            self._wheel -= steps * WHEEL_STEP
            self.viewing.step_slice(layer, self.plane, steps)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is None or (layer := self.layer) is None:
            return
        if event.key() in PAGE_KEYS:
            self.viewing.step_slice(layer, self.plane, PAGE_KEYS[event.key()])
        elif event.key() in ZOOM_KEYS:
            self.viewing.set(slicing=self.viewing.slicing.zoomed(layer, ZOOM_KEYS[event.key()]))
        elif event.key() in ARROWS:
            right, up = ARROWS[event.key()]
            point = layer.point.copy()
            point[self.plane.axes] += [right * self.plane.rightward(self.viewing.slicing.radiological), up]
            self.viewing.move_crosshair(layer, point)
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._enlarge.place(enlarged=bool(self.viewing.enlarged))
