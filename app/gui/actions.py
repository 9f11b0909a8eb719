"""The one registry of actions: their menus, keys and icons. What each does is up to the page on show."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from homolog.core.viz.cameras import CAMERAS
from homolog.widgets.theme import THEMES, Role, icon


@dataclass(frozen=True)
class Entry:
    """An action is known by its `title` without the marks for the menu. Spaces part its `keys`, if it has several."""

    title: str
    keys: str = ""
    icon: str = ""
    tip: str = ""

    @property
    def name(self) -> str:
        return self.title.replace("&", "").rstrip("…")


@dataclass(frozen=True)
class Handler:
    """What an action does on a page, and whether it can now. It may be `checked`, or have another `title` there."""

    run: Callable[[], object]
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], bool] | None = None
    title: Callable[[], str] | None = None


PAGES = {"start": "Start", "match": "Match", "patient": "Patient", "study": "Study", "segmenting": "Segment"}
RECENT = "Open &recent"
# Each menu is groups of entries. A text among them is a menu of its own, by that title.
MENUS: dict[str, list[list[Entry | str]]] = {
    "&File": [
        [Entry("&New project", "Ctrl+N"), Entry("&Open project…", "Ctrl+O", "folder-open-outline"), RECENT],
        [Entry("&Save", "Ctrl+S", "content-save-outline", "Save the project"), Entry("Save &as…", "Ctrl+Shift+S")],
        [Entry("Add f&iles…", "Ctrl+I", "file-plus-outline"), Entry("Add from fo&lder…", "Ctrl+Shift+I")],
        [
            Entry("Export label &volume…", tip="The labels of the visit on show, with their corrections, as NIfTI"),
            Entry("Export &DICOM-SEG…", tip="The same for a PACS. It names the patient."),
        ],
        [
            Entry("Save &figure…", "Ctrl+Shift+E", "image-outline", "Save a figure for print"),
            Entry("Save anima&tion…"),
            Entry("&Export…", "Ctrl+E", "tray-arrow-up", "Write meshes, tables and label volumes"),
            Entry("Re&port…", "Ctrl+P", "file-document-outline", "Write a PDF for a colleague"),
            Entry("Report as DICO&M…", tip="The same for a PACS, in the study of the last scan. It names the patient."),
        ],
        [Entry("&Quit", "Ctrl+Q")],
    ],
    "&Edit": [
        [Entry("&Undo", "Ctrl+Z", "undo"), Entry("&Redo", "Ctrl+Shift+Z", "redo")],
        [
            Entry("&Pick", "P", "cursor-default-outline", "Pick: click a point to see its counterparts"),
            Entry("&Select", "S", "lasso", "Select: brush a surface, or draw round points in a plot"),
            Entry("&Landmark", "L", "map-marker-outline", "Landmark: click the same place on each shape or scan"),
            Entry("&Clear marks", "Esc"),
        ],
    ],
    "&Input": [
        [Entry("&Properties…", "Ctrl+Return"), Entry("Make &reference"), Entry("Re&move", "Del")],
        [
            Entry("Add &scan…", "", "layers-plus", "Add the MRI of the marked input, or of a patient's last visit"),
            Entry("Add &landmarks…"),
            Entry("Add &vertex labels or values…"),
        ],
    ],
    # The keys are ITK-SNAP's, where it has the action.
    "&Labels": [
        [Entry("&MRI and labels", "M"), Entry("&Next doubtful place", "N")],
        [
            Entry("&Crosshair", "1", "crosshairs", "Crosshair: click to move through the scan"),
            Entry("&Brush", "4", "brush", "Brush: paint the active label, and erase it with the right button"),
            Entry("&Eraser", "5", "eraser", "Eraser: take away the active label"),
        ],
        [Entry("&Larger brush", "+ ="), Entry("&Smaller brush", "- _"), Entry("&3D brush", "B")],
        [Entry("Ne&xt label", ">"), Entry("&Previous label", "<")],
        [Entry("&Discard this visit's corrections")],
        [Entry("S&how labels", "S"), Entry("More &fill", "D"), Entry("Less f&ill", "A")],
        [Entry("Sho&w crosshair", "X Shift+X"), Entry("Centre &on crosshair", "C"), Entry("&Reset contrast", "Ctrl+J")],
        [Entry("Next &visit", "]"), Entry("Previo&us visit", "[")],
        [Entry("Flip &to the other visit", "F"), Entry("Side b&y side", "V"), Entry("Differ&ence", "Shift+V")],
    ],
    "&Analysis": [
        [
            Entry("&Run", "Ctrl+R", "play-circle-outline"),
            Entry("&Cancel", "Ctrl+.", "stop-circle-outline", "Stop, and keep what is done"),
            Entry("Co&ntinue", "Ctrl+Shift+R", tip="Finish a stopped run, or draw more samples"),
        ],
        [Entry("&Dates of visits…"), Entry("No&ise…"), Entry("Nor&ms…"), Entry("&Score a subject…")],
        [Entry("&Place a subject…", "", "account-plus-outline", "Place a new subject among these people")],
        [Entry("Match &this structure", tip="Open it on the Match page, with its counterparts and its morph")],
        [Entry("Review labels", "Ctrl+G", tip="Go through a study's subjects on their scans, the worst first")],
        [Entry("&Keep this run to compare"), Entry("C&ompare runs…")],
    ],
    "&View": [
        [
            Entry("&Start", "Ctrl+1", "home-outline"),
            Entry("&Match", "Ctrl+2", "set-center", "Match shapes, visits or sides"),
            Entry("P&atient", "Ctrl+3", "chart-timeline-variant", "Every deep structure of one person"),
            Entry("St&udy", "Ctrl+4", "account-group-outline"),
            Entry("Se&gment", "Ctrl+5", "draw"),
        ],
        [Entry("Pe&ople", "Ctrl+L", "chart-scatter-plot", "Where each whole shape lies among the others")],
        ["&Look from", Entry("&Fit views", "R Ctrl+F"), Entry("&Enlarge view", "E"), Entry("&Radiological convention")],
        [Entry("&Play or pause", "Space"), Entry("&Next sample", "."), Entry("Pre&vious sample", ",")],
        [Entry("Pro&ject tree", "F8", "dock-left"), Entry("Si&de panel", "F9", "dock-right"), "&Theme"],
    ],
    "&Help": [[Entry("&Explain this view", "F1", "help-circle-outline"), Entry("&About")]],
}
SUBMENUS: dict[str, list[list[Entry | str]]] = {
    RECENT: [],
    "&Look from": [[Entry(name, str(number)) for number, name in enumerate(CAMERAS, 1)]],
    "&Theme": [[Entry(theme) for theme in THEMES]],
}
# None is the gap between those on the left and those on the right. Actions in WORDED show their title too.
TOOLBAR = (
    tuple(PAGES.values()),
    ("People",),
    ("Add files", "Add scan", "Place a subject", "Run", "Cancel"),
    ("Pick", "Select", "Landmark", "Crosshair", "Brush", "Eraser"),
    ("Undo", "Redo"),
    None,
    ("Save", "Save figure", "Export", "Report"),
    ("Project tree", "Side panel", "Explain this view"),
)
WORDED = (*PAGES.values(), "People", "Add files", "Place a subject", "Run", "Brush", "Report")
TOOLBAR_STYLE = """
QToolBar { background: palette(window); border: 0; border-bottom: 1px solid palette(midlight); padding: 3px 6px }
QToolButton { border: 0; border-radius: 5px; padding: 4px }
QToolButton:hover, QToolButton:checked { background: palette(midlight) }
"""


class Actions:
    """An action that has no handler on the present page is hidden."""

    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self._handlers: Mapping[str, Handler] = {}
        self.actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        bar = window.menuBar()
        assert bar is not None
        for title, groups in MENUS.items():
            bar.addMenu(self._menu(title, groups))
        window.addToolBar(self._toolbar())

    def __getitem__(self, name: str) -> QAction:
        return self.actions[name]

    def _menu(self, title: str, groups: list[list[Entry | str]]) -> QMenu:
        menu = self.menus[title] = QMenu(title, self._window)
        for group in groups:
            menu.addSeparator()
            for entry in group:
                if isinstance(entry, str):
                    menu.addMenu(self._menu(entry, SUBMENUS[entry]))
                else:
                    menu.addAction(self._action(entry))
        return menu

    def _action(self, entry: Entry) -> QAction:
        action = self.actions[entry.name] = QAction(entry.title, self._window)
        action.triggered.connect(partial(self._run, entry.name))
        keys = entry.keys.split()
        action.setShortcuts(list(map(QKeySequence, keys)))
        tip = entry.tip or entry.name
        action.setToolTip(f"{tip} ({keys[0]})" if keys else tip)
        if entry.icon:
            action.setIcon(icon(entry.icon, Role.Link if entry.name == "Run" else Role.Text))
        return action

    def _run(self, name: str, *_: object) -> None:
        self._handlers[name].run()
        self.refresh(self._handlers)

    def _toolbar(self) -> QToolBar:
        bar = QToolBar("Tools")
        bar.setMovable(False)
        bar.setIconSize(QSize(20, 20))
        bar.setStyleSheet(TOOLBAR_STYLE)
        for group in TOOLBAR:
            gap = QWidget()
            gap.setMinimumWidth(10)
            gap.setSizePolicy(
                QSizePolicy.Policy.Fixed if group else QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed
            )
            for name in group or ():
                bar.addAction(self[name])
                if name in WORDED and isinstance(tool := bar.widgetForAction(self[name]), QToolButton):
                    tool.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            bar.addWidget(gap)
        return bar

    def refresh(self, handlers: Mapping[str, Handler]) -> None:
        self._handlers = handlers
        for name, action in self.actions.items():
            handler = handlers.get(name)
            action.setVisible(handler is not None)
            action.setEnabled(handler is not None and bool(handler.enabled()))
            if handler is not None and handler.checked is not None:
                action.setCheckable(True)
                action.setChecked(handler.checked())
            if handler is not None and handler.title is not None:
                action.setText(handler.title())
        for title, menu in self.menus.items():
            if title != RECENT and (menu_action := menu.menuAction()):
                entries = (action for action in menu.actions() if not action.isSeparator())
                menu_action.setVisible(any(entry.isVisible() for entry in entries))
