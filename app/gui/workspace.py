"""What all pages share: the project tree, the banner and the scene, with a place for each page's own widgets."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtWidgets import QSplitter, QStackedWidget

from homolog.app.gui.pages.page import Page
from homolog.core.viz.slicing import Slicing
from homolog.widgets.panels.banner import Banner
from homolog.widgets.panels.start import Prompt
from homolog.widgets.panels.tree import ProjectTree
from homolog.widgets.parts import column, holding, label, row
from homolog.widgets.views.controls import ViewControls
from homolog.widgets.views.scene_view import SceneView

# In pixels.
TREE = 220
SIDE = 410


class Workspace(QSplitter):
    def __init__(self, pages: Iterable[Page]) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._pages = list(pages)
        self.page = self._pages[0]
        self._busy = False
        self._usual_side = SIDE
        self.tree = ProjectTree()
        self.banner = Banner()
        self.scene = SceneView(self.page.viewing)
        self.view_controls = ViewControls(self.page.viewing)
        self.readout = label()
        self.readout.setContentsMargins(10, 0, 10, 0)
        self.readout.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.readout.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.readout.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._controls = holding(row(*(page.controls for page in self._pages), None, self.view_controls))
        self._controls.setContentsMargins(10, 2, 6, 0)
        self._stand_ins = [widget for page in self._pages for widget in page.stand_ins]
        self.sides = QStackedWidget()
        self.sides.setMinimumWidth(380)
        for page in self._pages:
            self.sides.addWidget(page.side)
            page.viewing.slicing = Slicing(QSettings().value("radiological", True, bool))
            page.viewing.redrawn.connect(self.redraw)
        stand_ins = ((widget, 1) for widget in self._stand_ins)
        leads = (page.lead for page in self._pages)
        footers = (page.footer for page in self._pages)
        middle = column(self.banner, *leads, self._controls, (self.scene, 1), *stand_ins, self.readout, *footers)
        middle.setSpacing(3)
        self.setChildrenCollapsible(False)
        for widget, stretch in ((self.tree, 0), (holding(middle), 4), (self.sides, 1)):
            self.addWidget(widget)
            self.setStretchFactor(self.indexOf(widget), stretch)
        self.setSizes([TREE, 736, SIDE])
        self._show_own_widgets()

    def show_page(self, page: Page) -> None:
        busy = bool(page.shell.tasks.running)
        turned = (page, busy) != (self.page, self._busy)
        if page.side_share != self.page.side_share:
            self._share_room(page.side_share)
        self.page = page
        self._busy = busy
        self.sides.setCurrentWidget(page.side)
        self.banner.setMinimumHeight(self.banner.height() if page.keeps_still else 0)
        self.banner.announce(page.headline(), page.judged)
        if turned:
            self.redraw()

    def _share_room(self, side_share: float | None) -> None:
        tree, middle, side = self.sizes()
        if side_share is None:
            side, middle = self._usual_side, middle + side - self._usual_side
        else:
            self._usual_side = side or SIDE
            self.sides.show()
            room = max(middle + side, self.width() - tree)
            side, middle = round(side_share * room), round((1 - side_share) * room)
        self.setSizes([tree, middle, side])

    def flip_convention(self) -> None:
        radiological = not self.page.viewing.slicing.radiological
        QSettings().setValue("radiological", radiological)
        for page in self._pages:
            page.viewing.set(slicing=replace(page.viewing.slicing, radiological=radiological))

    def showEvent(self, event: object) -> None:
        self.redraw()

    def redraw(self) -> None:
        if self.isVisible():
            self._show_own_widgets()
            self.scene.follow(self.page.viewing, busy=self._busy)
            self.view_controls.follow(self.page.viewing)
            self.readout.setText(self.page.viewing.readout())

    def _show_own_widgets(self) -> None:
        page = self.page
        stand_in = page.stand_in()
        for widget in self._stand_ins:
            widget.setVisible(widget is stand_in)
        for candidate in self._pages:
            candidate.lead.setVisible(candidate is page and candidate.lead.layout() is not None and not page.needs_room)
            candidate.controls.setVisible(candidate is page)
            candidate.footer.setVisible(candidate is page and not isinstance(stand_in, Prompt))
        self.readout.setVisible(not page.needs_room)
        self._controls.setVisible(stand_in is None)
        self.scene.setVisible(stand_in is None)
