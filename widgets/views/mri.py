"""A patient's MRI: a large coronal slice and three small ones, under the choices of the view and of the brush."""

from __future__ import annotations

from PyQt6.QtCore import QBuffer, QPoint, QSignalBlocker, Qt
from PyQt6.QtGui import QColor, QIcon, QImage, QPixmap, QRegion, QShowEvent
from PyQt6.QtWidgets import QSizePolicy, QSpinBox, QWidget

from homolog.core.anatomy.label_colours import Colour
from homolog.core.view.mri import MriView
from homolog.core.view.navigation import ORIENTATIONS, SPANS
from homolog.core.view.painting import DIAMETERS, OVER
from homolog.core.viz.memo import Latest
from homolog.widgets.parts import Choice, Follower, Slider, column, explained, holding, icon_button, label, row, tip
from homolog.widgets.views.section import SectionView

SHAPES = {False: "2D", True: "3D"}
# The widths of the large view and of the small ones.
SHARES = (5, 2)


def swatch(colour: Colour) -> QIcon:
    square = QPixmap(12, 12)
    square.fill(QColor(*colour))
    icon = QIcon(square)
    # Qt would tint it in a chosen row.
    icon.addPixmap(square, QIcon.Mode.Selected)
    return icon


class ViewChoices(Follower):
    def __init__(self, mri: MriView) -> None:
        super().__init__(mri.changed)
        self._mri = mri
        self.visit = Choice({}, mri.show_visit, "The visit that is shown ([ and ])")
        self.comparison = Choice({}, lambda choice: mri.compare(*choice), "Against another visit. F flips to it.")
        self.orientation = Choice(ORIENTATIONS, mri.turn, "How the coronal, sagittal and axial slices are cut")
        self.fill = Slider(0, 100, self._fill, "From outlines to solid colour (A and D). S hides the labels.")
        self.fill.setMaximumWidth(110)
        reset = icon_button("fit-to-screen-outline", mri.reset_views, "Fit every view again (R)")
        fill = label("Fill", wrap=False)
        self.setLayout(row(self.visit, self.comparison, self.orientation, None, fill, self.fill, reset))
        explained(self, "mri")

    def _fill(self, percent: int) -> None:
        self._mri.set(fill=percent / 100, shows_labels=True)

    def refresh(self) -> None:
        mri = self._mri
        if mri.available:
            self.visit.offer(mri.visit_titles)
            self.visit.display(mri.visit.id)
            self.comparison.offer(mri.comparisons)
            self.comparison.display((mri.comparison, mri.other.id if mri.other and mri.comparison != "alone" else ""))
            self.comparison.setVisible(mri.other is not None)
            self.orientation.display(mri.navigation.orientation)
            self.fill.display(round(100 * mri.fill))


class BrushChoices(Follower):
    def __init__(self, mri: MriView) -> None:
        super().__init__(mri.changed)
        self._mri = mri
        self._offered = Latest()
        self.active = Choice({}, lambda number: mri.set_brush(label=number), "The active label (< and >)")
        self.over = Choice({}, lambda over: mri.set_brush(over=over), "What the brush may paint over")
        self.shape = Choice(SHAPES, lambda ball: mri.set_brush(ball=ball), "A disc in the slice, or a ball (B)")
        self.diameter = QSpinBox()
        self.diameter.setRange(*DIAMETERS)
        self.diameter.setSuffix(" mm")
        self.diameter.setToolTip(tip("The brush's diameter (+ and −)"))
        self.diameter.valueChanged.connect(lambda diameter: mri.set_brush(diameter=diameter))
        for choice in (self.active, self.over):
            choice.setMaximumWidth(200)
        self._verb = label(wrap=False)
        over = label("over", wrap=False)
        self.setLayout(row(self._verb, self.active, over, self.over, self.diameter, self.shape, None))
        explained(self, "brush")

    def refresh(self) -> None:
        mri = self._mri
        if not mri.available:
            return
        self._offered.of(mri.listed, self._offer)
        self._verb.setText("Erase" if mri.tool == "eraser" else "Paint")
        self.over.setEnabled(mri.tool != "eraser")
        self.active.display(mri.brush.label)
        self.over.display(mri.brush.over)
        self.shape.display(mri.brush.ball)
        with QSignalBlocker(self.diameter):
            self.diameter.setValue(mri.brush.diameter)

    def _offer(self) -> None:
        listed = self._mri.listed
        titles = {number: entry.name.title for number, entry in listed.items()}
        self.active.offer(titles)
        self.over.offer({**OVER, **titles})
        for place, entry in enumerate(listed.values()):
            self.active.setItemIcon(place, swatch(entry.colour))


class MriViews(Follower):
    def __init__(self, mri: MriView) -> None:
        super().__init__(mri.redrawn)
        self._mri = mri
        self.choices = ViewChoices(mri)
        self.brush = BrushChoices(mri)
        self.views = [SectionView(plane, mri) for plane in SPANS]
        large, *small = self.views
        self._small = holding(column(*small))
        self.twin = SectionView(None, mri)
        self.twin.hide()
        self._across = row((self.twin, SHARES[0]), (large, SHARES[0]), (self._small, SHARES[1]))
        self._slices = slices = holding(self._across)
        for holder in (self._small, slices):
            if layout := holder.layout():
                layout.setSpacing(2)
        self.readout = label(wrap=False)
        # Its text must not change the size of the views, which would move them under the brush.
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        above = holding(column(self.choices, self.brush))
        above.setContentsMargins(10, 2, 6, 0)
        self.readout.setContentsMargins(10, 0, 10, 2)
        self.setLayout(column(above, (slices, 1), self.readout))
        for choice in self.findChildren(Choice):
            # Else the keys of the tools would go on to search the list.
            choice.activated.connect(lambda _: self.focus_view())
        self.brush.diameter.editingFinished.connect(self._leave_diameter)

    def _leave_diameter(self) -> None:
        if self.brush.diameter.hasFocus():
            self.focus_view()

    def picture(self) -> bytes:
        """The slices as they are on the screen, without their buttons, as PNG."""
        image = QImage(self._slices.size(), QImage.Format.Format_RGB32)
        image.fill(QColor("white"))
        for view in (self.twin, *self.views):
            if view.isVisible():
                view.render(
                    image, view.mapTo(self._slices, QPoint()), QRegion(), QWidget.RenderFlag.DrawWindowBackground
                )
        buffer = QBuffer()
        image.save(buffer, "PNG")
        return buffer.data().data()

    def focus_view(self) -> None:
        next(view for view in self.views if not view.isHidden()).setFocus(Qt.FocusReason.OtherFocusReason)

    def refresh(self) -> None:
        mri = self._mri
        for view in self.views:
            view.setVisible(mri.enlarged in (None, view.plane))
        self._small.setVisible(mri.enlarged != self.views[0].plane)
        self._across.setStretchFactor(self._small, SHARES[0] if mri.enlarged else SHARES[1])
        self.twin.setVisible(mri.comparison == "beside")
        self.readout.setText(mri.readout() if mri.available else "")

    def showEvent(self, event: QShowEvent | None) -> None:
        """The keys that step through slices work at once."""
        super().showEvent(event)
        self.focus_view()
