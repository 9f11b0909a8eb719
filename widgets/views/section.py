"""One slice of a patient's MRI with its labels, in which the user finds the way and paints."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Literal

import numpy as np
from PyQt6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PyQt6.QtWidgets import QWidget

from homolog.core.view.comparing import Exposure
from homolog.core.view.mri import MriView
from homolog.core.view.navigation import CORONAL
from homolog.core.viz.memo import Latest
from homolog.core.viz.sections import GreyCut, LabelCut, Section
from homolog.core.viz.slices import Plane
from homolog.widgets.parts import explained
from homolog.widgets.views.painting import (
    ARROWS,
    SHADE,
    ZOOM_KEYS,
    EnlargeButton,
    as_array,
    draw_scale_bar,
    haloed,
    shaded_text,
)
from homolog.widgets.views.slices import EDGES, PAGE_KEYS, WHEEL_STEP, WINDOW_PER_PIXEL

Align = Qt.AlignmentFlag
Button = Qt.MouseButton
Modifier = Qt.KeyboardModifier
Drag = Literal["pointing", "panning", "windowing", "painting"]
HALO = "#c0000000"
# In pixels from the crosshair's centre. They are short, so as to hide little of a small structure.
ARMS = (7, 15)


class SectionView(QWidget):
    """Without a `plane` it is the large view's twin, and has the earlier of two visits that lie side by side."""

    def __init__(self, plane: Plane | None, mri: MriView) -> None:
        super().__init__()
        self._plane = plane
        self._mri = mri
        self._latest: dict[object, Latest] = defaultdict(Latest)
        self._drag: Drag | None = None
        self._pointer: QPointF | None = None
        self._before_click = np.zeros(3)
        self._wheel = 0
        self._enlarge = EnlargeButton(self, lambda: mri.toggle_enlarged(self.plane))
        self.setMinimumSize(110, 80)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName(f"{plane.name}, MRI" if plane else "The earlier visit, MRI")
        self.setProperty("view", self.plane.name)
        explained(self, "mri")
        mri.redrawn.connect(self._follow)

    def _follow(self) -> None:
        self._enlarge.place(enlarged=bool(self._mri.enlarged))
        self.setCursor(Qt.CursorShape.ArrowCursor if self._mri.tool == "crosshair" else Qt.CursorShape.CrossCursor)
        if not self._mri.available:
            self._latest.clear()
        self.update()

    @property
    def plane(self) -> Plane:
        return self._plane or self._mri.enlarged or CORONAL

    @property
    def _shows_other(self) -> bool:
        return self._mri.comparison == "beside" and self._mri.other_is_earlier == (self._plane is None)

    @property
    def _exposure(self) -> Exposure:
        return self._mri.other_exposure if self._shows_other else self._mri.exposure

    @property
    def section(self) -> Section:
        return self._mri.section(self.plane, (self.width(), self.height()))

    def _in_world(self, pixel: QPointF) -> np.ndarray:
        return self.section.to_world(as_array(pixel))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor("black"))
            if not self._mri.available:
                return
            section = self.section
            self._draw_scan(painter, section)
            if self._mri.shows_labels:
                self._draw_labels(painter, section)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_marks(painter, section)
            self._draw_texts(painter, section)

    def _draw_scan(self, painter: QPainter, section: Section) -> None:
        if (scan := self._exposure.scan) is None:
            return
        cut = self._latest["greys"].of((scan, section.key), partial(GreyCut.of, scan, section))
        window = self._mri.window_of(self._exposure)
        picture = self._latest["scan"].of((cut, window), partial(cut.picture, *window))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        _draw_picture(painter, picture, cut.step, QImage.Format.Format_Grayscale8)
        if self._mri.comparison == "difference":
            key = cut, self._mri.other_exposure
            colours = self._latest["difference"].of(key, partial(self._mri.difference, cut, section))
            _draw_picture(painter, colours, cut.step, QImage.Format.Format_RGBA8888)

    def _draw_labels(self, painter: QPainter, section: Section) -> None:
        grid = self._exposure.labels
        labels = grid if self._shows_other else self._mri.labelling.volume
        inks = self._mri.inks
        cut = self._latest["voxels"].of((grid, section.key), partial(LabelCut.of, grid, section))
        picture = self._latest["labels"].of((cut, labels, inks), partial(cut.picture, labels, inks))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        _draw_picture(painter, picture, cut.step, QImage.Format.Format_RGBA8888)

    def _draw_marks(self, painter: QPainter, section: Section) -> None:
        mri = self._mri
        if mri.shows_crosshair:
            centre = QPointF(*section.to_pixel(mri.navigation.point))
            ways = [QPointF(*way) for way in ARROWS.values()]
            arms = [QLineF(centre + ARMS[0] * way, centre + ARMS[1] * way) for way in ways]
            haloed(painter, partial(painter.drawLines, arms), "#b8ff6b", HALO)
            for point, radius in [] if self._shows_other else mri.doubtful_circles(section):
                circle = partial(painter.drawEllipse, QPointF(*section.to_pixel(point)), radius, radius)
                haloed(painter, circle, "#ff8a5c", HALO, dashed=True)
        if mri.tool != "crosshair" and self._pointer is not None:
            radius = mri.brush.diameter / 2 / section.pitch
            circle = partial(painter.drawEllipse, self._pointer, radius, radius)
            haloed(painter, circle, "white", HALO, dashed=mri.tool == "eraser")

    def _draw_texts(self, painter: QPainter, section: Section) -> None:
        mri = self._mri
        box = QRectF(self.rect()).adjusted(6, 3, -6, -3)
        is_large = self.plane == (mri.enlarged or CORONAL)
        if mri.labelling.volume.oriented:
            letters = list(zip(EDGES, self.plane.letters(mri.radiological), strict=True))
            # A small view has its name where the top's letter would be.
            for edge, letter in letters if is_large else letters[:2]:
                shaded_text(painter, box, edge, letter)
        caption = mri.caption(self.plane, in_full=is_large)
        if is_large and mri.other is not None:
            caption += "\n" + mri.visit_titles[(mri.other if self._shows_other else mri.visit).id]
        shaded_text(painter, box, Align.AlignLeft | Align.AlignTop, caption)
        if is_large or self._drag == "windowing":
            shaded_text(painter, box, Align.AlignLeft | Align.AlignBottom, mri.window_text(self._exposure))
        if is_large:
            painter.fillRect(QRectF(box.right() - 58, box.bottom() - 22, 64, 25), SHADE)
            draw_scale_bar(painter, box.bottomRight() - QPointF(2, 3), 52, section.pitch, QColor("white"))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is None or self._drag is not None:
            return
        mri = self._mri
        self._pointer = event.position()
        self._before_click = mri.navigation.point
        point = self._in_world(event.position())
        is_right = event.button() == Button.RightButton
        with_control = bool(event.modifiers() & Modifier.ControlModifier)
        if event.button() == Button.MiddleButton or event.modifiers() & Modifier.ShiftModifier:
            self._drag = "panning"
        elif is_right and (with_control or mri.tool == "crosshair"):
            self._drag = "windowing"
        elif event.button() not in (Button.LeftButton, Button.RightButton):
            return
        elif with_control or mri.tool == "crosshair":
            self._drag = "pointing"
            mri.navigate(mri.navigation.moved_to(point, self.plane))
            if with_control:
                mri.take_label_at(point)
        elif self._shows_other:
            # Its slice may lie along other voxels, so the first click only turns to it.
            mri.flip()
        else:
            self._drag = "painting"
            mri.press(self.section, point, erasing=is_right or mri.tool == "eraser")

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or not self._mri.available:
            return
        mri = self._mri
        before = self._pointer or event.position()
        self._pointer = event.position()
        point = self._in_world(event.position())
        if self._drag == "windowing":
            mri.change_window(*WINDOW_PER_PIXEL * as_array(event.position() - before))
        elif self._drag == "panning":
            mri.navigate(mri.navigation.panned(self.plane, point - self._in_world(before)))
        elif self._drag == "pointing":
            mri.navigate(mri.navigation.moved_to(point, self.plane))
        elif self._drag == "painting":
            mri.drag(self.section, point)
        elif mri.tool != "crosshair":
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and not event.buttons():
            self._end_drag()

    def hideEvent(self, event: object) -> None:
        """A view that a key has hidden gets no release."""
        self._end_drag()

    def _end_drag(self) -> None:
        was_painting = self._drag == "painting"
        self._drag = None
        if was_painting:
            self._mri.release()
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        """Two quick dabs of the brush are two dabs."""
        if self._mri.tool != "crosshair" or event is None or event.button() != Button.LeftButton:
            self.mousePressEvent(event)
            return
        # Its first click has moved the crosshair.
        self._mri.navigate(self._mri.navigation.moved_to(self._before_click, self.plane))
        self._mri.toggle_enlarged(self.plane)

    def leaveEvent(self, event: QEvent | None) -> None:
        self._pointer = None
        self.update()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is None:
            return
        navigation = self._mri.navigation
        if event.modifiers() & Modifier.ControlModifier:
            anchor = self._in_world(event.position())
            self._mri.navigate(navigation.zoomed(self.plane, 1.0015 ** event.angleDelta().y(), anchor))
            return
        # A touchpad sends a notch in many small parts.
        self._wheel += event.angleDelta().y()
        if steps := int(self._wheel / WHEEL_STEP):
            self._wheel -= steps * WHEEL_STEP
            self._mri.navigate(navigation.stepped(self.section.normal, steps))

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is None:
            return
        navigation = self._mri.navigation
        if event.key() in PAGE_KEYS:
            self._mri.navigate(navigation.stepped(self.section.normal, PAGE_KEYS[event.key()]))
        elif event.key() in ZOOM_KEYS:
            self._mri.navigate(navigation.zoomed(self.plane, ZOOM_KEYS[event.key()], navigation.point))
        elif event.key() in ARROWS:
            self._mri.navigate(navigation.stepped(ARROWS[event.key()] @ self.section.axes[:2], 1))
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._enlarge.place(enlarged=bool(self._mri.enlarged))


def _draw_picture(painter: QPainter, picture: np.ndarray, step: int, kind: QImage.Format) -> None:
    rows, columns = picture.shape[:2]
    pixels = picture.tobytes()
    painter.drawImage(
        QRectF(0, 0, step * columns, step * rows), QImage(pixels, columns, rows, picture.strides[0], kind)
    )
