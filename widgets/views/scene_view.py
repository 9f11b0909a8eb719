"""The one scene of the window: the 3D view and the slices in a grid, above their legends."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtOpenGLWidgets import QOpenGLWidget
from PyQt6.QtWidgets import QApplication, QGridLayout, QWidget

from homolog.core.view.viewing import SURFACES, Viewing
from homolog.core.viz.slices import PLANES
from homolog.widgets.parts import column
from homolog.widgets.views.legend import LegendBar
from homolog.widgets.views.slices import SliceView

if TYPE_CHECKING:
    from homolog.widgets.views.surface_views import SurfaceViews

# A row and a column of the grid, and how many of each it spans.
Cell = tuple[int, int, int, int]


class SceneView(QWidget):
    def __init__(self, viewing: Viewing) -> None:
        super().__init__()
        self.viewing = viewing
        self.surfaces: SurfaceViews | None = None
        self.slices = [[SliceView(plane, viewing, self) for plane in PLANES] for _ in range(2)]
        self.legends = [LegendBar(), LegendBar(), LegendBar()]
        self._cells: dict[QWidget, Cell] = {}
        self._grid = QGridLayout()
        self._grid.setSpacing(2)
        # pyvistaqt takes over a second to import. Without this until then, Qt would make the window anew for it.
        QOpenGLWidget(self).hide()
        if QApplication.platformName() == "xcb":
            self._take_a_native_window()
        layout = column(self._grid, *self.legends)
        layout.setStretch(0, 1)
        layout.setSpacing(0)
        self.setLayout(layout)
        for view in (*self.slices[0], *self.slices[1], *self.legends):
            view.hide()

    def _take_a_native_window(self) -> None:
        """Qt sends the whole of a window through OpenGL for each frame of a 3D view in it.

        Without a graphics card, as on most remote X11 desktops, that costs more than the frame. This confines it
        to the scene.
        """
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontCreateNativeWidgetSiblings)
        self.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
        self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)

    def prepare(self) -> None:
        """Makes the 3D view and its OpenGL context, if that is still to do."""
        if self.surfaces is None:
            from homolog.widgets.views.surface_views import SurfaceViews

            self.surfaces = SurfaceViews(self.viewing, self)
            self.surfaces.hide()
            self.surfaces.grabFramebuffer()

    def follow(self, viewing: Viewing, *, busy: bool) -> None:
        self.viewing = viewing
        scene = viewing.scene
        if scene.surfaces:
            self.prepare()
        if (cells := self._wanted_cells()) != self._cells:
            self._arrange(cells)
        if self.surfaces is not None:
            self.surfaces.may_rest = not busy
            self.surfaces.follow(viewing)
        for number, views in enumerate(self.slices):
            for view in views:
                view.follow(viewing, scene.scans[number] if view in cells else None)
        legends = scene.legends_of(
            surfaces=self.surfaces in cells, slices=any(view in cells for view in self.slices[0])
        )
        for bar, legend in zip(self.legends, legends, strict=False):
            bar.set_legend(legend)
        for number, bar in enumerate(self.legends):
            bar.setVisible(number < len(legends))

    def _wanted_cells(self) -> dict[QWidget, Cell]:
        viewing = self.viewing
        layout = viewing.shown_layout
        rows = self.slices[: len(viewing.scene.scans)]
        enlarged = viewing.enlarged
        if layout == "surfaces" or (enlarged == SURFACES and layout == "both"):
            return {self.surfaces: (0, 0, 1, 1)} if self.surfaces is not None and viewing.scene.surfaces else {}
        if large := [view for views in rows for view in views if view.plane.name == enlarged]:
            return {view: (0, number, 1, 1) for number, view in enumerate(large)}
        if layout == "pair":
            return {view: (row, place, 1, 1) for row, views in enumerate(rows) for place, view in enumerate(views)}
        axial, coronal, sagittal = rows[0]
        if layout == "slices" or self.surfaces is None:
            return {axial: (0, 0, 2, 1), coronal: (0, 1, 1, 1), sagittal: (1, 1, 1, 1)}
        return {self.surfaces: (0, 0, 1, 1), axial: (0, 1, 1, 1), sagittal: (1, 0, 1, 1), coronal: (1, 1, 1, 1)}

    def _arrange(self, cells: dict[QWidget, Cell]) -> None:
        """Views keep their parent, as the 3D view would lose its OpenGL context with another."""
        for view in self._cells:
            self._grid.removeWidget(view)
            view.setVisible(view in cells)
        for view, cell in cells.items():
            self._grid.addWidget(view, *cell)
            view.show()
        for number in range(3):
            self._grid.setRowStretch(number, any(cell[0] == number for cell in cells.values()))
            self._grid.setColumnStretch(number, any(cell[1] == number for cell in cells.values()))
        self._cells = cells

    def release(self) -> None:
        if self.surfaces is not None:
            self.surfaces.release()
            self._arrange({})
            self.surfaces.deleteLater()
            self.surfaces = None
