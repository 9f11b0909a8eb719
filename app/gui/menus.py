"""The window's menus, toolbar and shortcuts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PyQt6.QtCore import QSettings
from PyQt6.QtGui import QAction, QActionGroup
from PyQt6.QtWidgets import QMenu, QMessageBox, QToolBar

from homolog.core.io.sample import STRUCTURES
from homolog.core.report.wording import RESEARCH_USE
from homolog.core.viz.scene import CAMERAS, cameras
from homolog.widgets.theme import THEMES, apply_theme

if TYPE_CHECKING:
    from homolog.app.gui.window import MainWindow

TOOLS = {
    "pick": ("&Pick", "P", "Click a point to see its counterparts"),
    "select": ("&Select", "S", "Brush a surface, or draw a lasso in the scatter"),
    "landmark": ("&Landmark", "L", "Click the same place on each shape, then run again"),
}
CREDITS = """Free software under the GPL, version 3.

The region models are García's (2019). The sample is from Arnatkevičiūtė et al. (2018), CC BY 4.0."""
GUIDE = """Drag to turn the shapes, right-drag to pan and scroll to zoom. Keys 1 to 7 are the named cameras.

Click a surface, the scatter or the table of regions to see a point's counterparts. The circle holds the true \
counterpart with probability 0.9, and the small dots are posterior draws. Esc clears the marks.

Space plays the samples, and the comma and the full stop step through them."""


class Menus:
    """`actions` are by their plain titles. Each is enabled only when what it `needs` is there."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._state = window.state
        self.actions: dict[str, QAction] = {}
        self._needs: dict[QAction, str] = {}
        self._file_menu()
        self._edit_menu()
        self._input_menu()
        self._match_menu()
        self._view_menu()
        menu = self._menu("&Help")
        self._add(menu, "&Using the views", lambda: QMessageBox.information(window, "Using the views", GUIDE), "F1")
        about = f"Homolog {version('homolog')}\n\n{RESEARCH_USE}\n{CREDITS}"
        self._add(menu, "&About", lambda: QMessageBox.about(window, "About Homolog", about))
        self._toolbar()
        self._state.changed.connect(self.refresh)
        window.runner.running_changed.connect(self.refresh)

    def _menu(self, title: str, parent: QMenu | None = None) -> QMenu:
        menu = QMenu(title, self._window)
        bar = parent or self._window.menuBar()
        assert bar is not None
        bar.addMenu(menu)
        return menu

    def _add(
        self, menu: QMenu, title: str, act: Callable[[], object], keys: str = "", needs: str = "", tip: str = ""
    ) -> QAction:
        action = self.actions[title.replace("&", "").rstrip("…")] = QAction(title, self._window)
        action.triggered.connect(lambda: act())
        action.setShortcut(keys)
        action.setToolTip(f"{tip or action.toolTip()}{f' ({keys})' * bool(keys)}")
        menu.addAction(action)
        self._needs[action] = needs
        return action

    def _file_menu(self) -> None:
        menu = self._menu("&File")
        files = self._window.files
        document = self._window.document
        outputs = self._window.outputs
        self._add(menu, "&New project", document.new, "Ctrl+N")
        self._add(menu, "New &cohort study…", self._window.open_cohorts, "Ctrl+Shift+N")
        self._add(menu, "Se&gment a scan…", self._window.open_segmenting, "Ctrl+G")
        self._add(menu, "&Open project…", document.browse, "Ctrl+O")
        recent = self._menu("Open &recent", menu)
        recent.aboutToShow.connect(lambda: self._list_recent(recent))
        self._add(menu, "&Save", document.save, "Ctrl+S", "inputs", "Save the project")
        self._add(menu, "Save &as…", partial(document.save, elsewhere=True), "Ctrl+Shift+S", "inputs")
        menu.addSeparator()
        self._add(menu, "Add f&iles…", files.browse, "Ctrl+I", tip="Add label volumes, meshes or tables")
        self._add(menu, "Add from fo&lder…", files.browse_folder, "Ctrl+Shift+I")
        samples = self._menu("Match the sa&mple", menu)
        for structure in STRUCTURES:
            self._add(samples, structure.capitalize(), partial(files.open_sample, structure))
        menu.addSeparator()
        self._add(menu, "&Export…", outputs.export, "Ctrl+E", "result", "Write meshes, tables and label volumes")
        self._add(menu, "Save &figure…", outputs.figure, "Ctrl+Shift+E", "surfaces")
        self._add(menu, "Save anima&tion…", outputs.animation, "", "surfaces")
        self._add(menu, "Re&port…", outputs.report, "Ctrl+P", "result", "Write a PDF for a colleague")
        menu.addSeparator()
        self._add(menu, "&Quit", self._window.close, "Ctrl+Q")

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in self._window.places.recent():
            menu.addAction(path.name.replace("&", "&&"), partial(self._window.document.open, path))

    def _edit_menu(self) -> None:
        menu = self._menu("&Edit")
        history = self._state.history
        for name, make, keys in (
            ("Undo", history.createUndoAction, "Ctrl+Z"),
            ("Redo", history.createRedoAction, "Ctrl+Shift+Z"),
        ):
            if action := make(self._window):
                action.setShortcut(keys)
                menu.addAction(action)
                self.actions[name] = action
        menu.addSeparator()
        tools = QActionGroup(self._window)
        for tool, (title, keys, tip) in TOOLS.items():
            action = self._add(menu, title, partial(setattr, self._state, "tool", tool), keys, "inputs", tip)
            action.setCheckable(True)
            action.setChecked(tool == self._state.tool)
            tools.addAction(action)
        self._add(menu, "&Clear marks", self._state.clear_marks, "Esc", "result")

    def _input_menu(self) -> None:
        menu = self._menu("&Input")
        window = self._window
        state = self._state
        self._add(menu, "&Properties…", window.edit_properties, "Ctrl+Return", "inputs")
        self._add(
            menu,
            "Make &reference",
            lambda: state.edit("change reference", state.project.with_reference(window.inputs.chosen)),
            "",
            "inputs",
        )
        self._add(
            menu,
            "Re&move",
            lambda: state.edit("remove input", state.project.without(window.inputs.chosen)),
            "Del",
            "inputs",
        )
        menu.addSeparator()
        self._add(
            menu, "Add &scan…", partial(window.files.attach, "scan"), "", "shapes", "Show the chosen shape in its MRI"
        )
        self._add(menu, "Add &landmarks…", partial(window.files.attach, "landmarks"), "", "shapes")
        self._add(menu, "Add &vertex labels or values…", partial(window.files.attach, "values"), "", "shapes")
        window.inputs.list.addActions(menu.actions())

    def _match_menu(self) -> None:
        menu = self._menu("&Match")
        window = self._window
        self._add(menu, "&Run", window.run, "Ctrl+R", "runnable", "Match the inputs to the reference")
        self._add(menu, "&Cancel", window.runner.cancel, "Ctrl+.", "running", "Stop, and keep the samples so far")
        self._add(
            menu,
            "Co&ntinue",
            window.runner.go_on,
            "Ctrl+Shift+R",
            "resumable",
            "Finish a stopped run, or draw more samples",
        )
        menu.addSeparator()
        self._add(menu, "&Visits…", window.edit_visits, "", "shapes")
        self._add(menu, "Re&peatability…", window.edit_repeatability)
        menu.addSeparator()
        self._add(menu, "&Keep this run to compare", window.outputs.keep_run, "", "surfaces")
        self._add(menu, "C&ompare runs…", window.outputs.compare, "", "surfaces")

    def _view_menu(self) -> None:
        menu = self._menu("&View")
        window = self._window
        self._cameras = [
            self._add(menu, name, partial(window.viewer.look_from, number), str(number + 1), "shapes")
            for number, name in enumerate(CAMERAS)
        ]
        menu.addSeparator()
        self._add(menu, "&Play or pause", window.scrubber.toggle, "Space", "result")
        self._add(menu, "&Next sample", partial(window.scrubber.step, 1), ".", "result")
        self._add(menu, "Pre&vious sample", partial(window.scrubber.step, -1), ",", "result")
        menu.addSeparator()
        themes = self._menu("&Theme", menu)
        group = QActionGroup(window)
        for theme in THEMES:
            action = self._add(themes, theme, partial(self._set_theme, theme))
            action.setCheckable(True)
            action.setChecked(theme == QSettings().value("theme", THEMES[0]))
            group.addAction(action)

    def _set_theme(self, theme: str) -> None:
        QSettings().setValue("theme", theme)
        apply_theme(theme)
        self._state.set_project(self._state.project)

    def _toolbar(self) -> None:
        bar = QToolBar("Tools")
        bar.setMovable(False)
        bar.setStyleSheet("QToolButton { padding: 4px 7px }")
        for group in (
            ("Add files", "Add scan", "Save"),
            ("Run", "Cancel", "Continue"),
            ("Pick", "Select", "Landmark"),
            ("Export", "Report"),
        ):
            bar.addActions([self.actions[name] for name in group])
            bar.addSeparator()
        self._window.addToolBar(bar)

    def refresh(self) -> None:
        project = self._state.project
        result = self._state.result
        running = self._window.runner.running
        there = {
            "": True,
            "inputs": project.views,
            "shapes": project.shapes,
            "result": result,
            "surfaces": result and project.shapes,
            "running": running,
            "runnable": project.views and len(project.shapes) != 1 and not running,
            "resumable": result and not running and not project.out_of_date,
        }
        for action, needs in self._needs.items():
            action.setEnabled(bool(there[needs]))
        for action, name in zip(self._cameras, cameras(project.shapes[0]) if project.shapes else CAMERAS, strict=True):
            action.setText(name)
