"""The one window. It joins the document, the tasks, the actions and the pages, and nothing reaches into it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QEvent, QPoint, QSettings, Qt
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PyQt6.QtWidgets import QAbstractButton, QAbstractItemView, QApplication, QComboBox, QMainWindow, QStackedWidget

from homolog.app.crash import logged
from homolog.app.gui.actions import PAGES, RECENT, Actions, Handler
from homolog.app.gui.handlers import page_handlers, theme_handlers
from homolog.app.gui.help import about, explain
from homolog.app.gui.jobs import Jobs
from homolog.app.gui.pages.match import MatchPage
from homolog.app.gui.pages.page import Page
from homolog.app.gui.pages.patient import PatientPage
from homolog.app.gui.pages.people import PeoplePage
from homolog.app.gui.pages.segment import SegmentPage
from homolog.app.gui.pages.study import StudyPage
from homolog.app.gui.places import Places
from homolog.app.gui.project_file import ProjectFile
from homolog.app.gui.readying import load_3d
from homolog.app.gui.shell import Shell
from homolog.app.gui.status import Status
from homolog.app.gui.tasks import Steps, Tasks
from homolog.app.gui.workspace import Workspace
from homolog.core.project.workbook import Workbook
from homolog.core.view.document import Document
from homolog.core.view.tree import Target, project_tree
from homolog.widgets.dialogs import tell
from homolog.widgets.panels.start import StartPage

WITH_PEOPLE = ("match", "patient", "study")


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.document = Document()
        self.tasks = Tasks(self)
        self.status = Status(self.tasks)
        self.shell = Shell(self.document, self.tasks, Places(self), self, self.status.say)
        self.match = MatchPage(self.shell)
        self.patient = PatientPage(self.shell, self._run_change)
        self.study = StudyPage(self.shell)
        self.segment = SegmentPage(self.shell)
        self.pages: dict[str, Page] = {
            "match": self.match,
            "patient": self.patient,
            "study": self.study,
            "segmenting": self.segment,
        }
        self.people = PeoplePage(self.shell, {name: self.pages[name] for name in WITH_PEOPLE})
        self.pages["people"] = self.people
        self.file = ProjectFile(self.shell, self._saved_state)
        self.jobs = Jobs(self.shell, self.file, self.match, self.patient, self.study, self.segment, self.people)
        self.start = StartPage(self.jobs.begin, self.jobs.follow_folders, self.jobs.example, self.file.open)
        self.workspace = Workspace(self.pages.values())
        self._stack = QStackedWidget()
        self._stack.addWidget(self.start)
        self._stack.addWidget(self.workspace)
        self.setCentralWidget(self._stack)
        self.setStatusBar(self.status)
        self.registry = Actions(self)
        self._handlers = {name: self._handlers_on(name) for name in (*PAGES, "people")}
        self._restoring = False
        # Set to close without a question.
        self.discarding = False
        self._connect()
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.document.show("start")

    def _run_change(self) -> None:
        self.match.show_change()
        self.match.runs.start()

    def _connect(self) -> None:
        tree = self.workspace.tree
        tree.marked.connect(self._mark)
        tree.chosen.connect(self._go_to)
        tree.opened.connect(lambda target: target[0] == "input" and self.match.inputs.edit_properties())
        tree.menu_wanted.connect(self._offer_menu)
        self.registry.menus[RECENT].aboutToShow.connect(self._list_recent)
        self.tasks.failed.connect(self._tell)
        self.tasks.changed.connect(self._refresh)
        self.patient.view.redrawn.connect(self._refresh_actions)
        self.people.view.shown.connect(self._refresh_actions)
        self.patient.view.mri.changed.connect(self._refresh_actions)
        self.document.replaced.connect(self._restore_later)
        self.document.changed.connect(self._refresh)

    def _handlers_on(self, name: str) -> dict[str, Handler]:
        document = self.document

        def has_work() -> bool:
            return not document.workbook.is_empty

        def turning_to(page: str) -> Handler:
            return Handler(partial(self._turn_to, page), checked=lambda: document.workbook.page == page)

        handlers = {title: turning_to(page) for page, title in PAGES.items()} | theme_handlers()
        handlers |= {
            "New project": Handler(self.file.new),
            "Open project": Handler(self.file.browse),
            "Save": Handler(self.file.save, has_work),
            "Save as": Handler(partial(self.file.save, elsewhere=True), has_work),
            "Quit": Handler(self.close),
            "Explain this view": Handler(
                partial(explain, self, self.pages[name].topic if name in self.pages else name)
            ),
            "About": Handler(partial(about, self)),
        }
        if name in (*WITH_PEOPLE, "people"):
            handlers["People"] = Handler(self._toggle_people, checked=lambda: self.people.is_on)
        if name == "patient":
            handlers["Review labels"] = self.study.runs.review_handler()
        if name not in self.pages:
            return handlers | {title: self.match.handlers()[title] for title in ("Add files", "Add from folder")}
        return handlers | page_handlers(self.pages[name], self.workspace)

    @property
    def _shown(self) -> str:
        """The name of the page on show."""
        return "people" if self.people.is_on else self.document.workbook.page

    def _turn_to(self, page: str) -> None:
        self.people.over = None
        self.document.show(page)

    def _toggle_people(self) -> None:
        self.people.over = None if self.people.is_on else self.document.workbook.page
        self._refresh()

    def _refresh(self) -> None:
        workbook = self.document.workbook
        if self._restoring:
            self._restoring = False
            self._restore_state(workbook)
        self.setWindowTitle(f"{self.file.path.stem if self.file.path else 'Untitled'}[*] – Homolog")
        self.setWindowModified(self.document.unsaved)
        if self.people.is_on:
            self.people.follow()
        if workbook.page in self.pages:
            self.workspace.show_page(self.pages[self._shown])
            self.workspace.tree.show_nodes(project_tree(workbook), ("input", self.match.view.chosen))
        else:
            self.start.list_recent(self.shell.places.recent())
        self._stack.setCurrentWidget(self.workspace if workbook.page in self.pages else self.start)
        self._refresh_actions()

    def _refresh_actions(self) -> None:
        self.registry.refresh(self._handlers[self._shown])

    def _mark(self, target: Target) -> None:
        kind, number = target
        if kind == "input":
            self.match.view.set(chosen=number)
        elif kind == "subject" and self.document.workbook.page == "study":
            self.study.show_subject(number)

    def _go_to(self, target: Target) -> None:
        kind, number = target
        if self.people.is_on and self.people.choose_target(target):
            return
        if kind != "structure":
            self.people.over = None
        if kind == "structure":
            self.match.inputs.switch(number, self.match.runs.start)
        elif kind == "input":
            self.document.show("match")
            if number in self.match.view.scans and self.match.view.layout != "pair":
                self.match.view.set(first_scan=number)
        elif kind == "subject":
            self.document.show("study")
            self.study.show_subject(number)
        elif kind == "patient":
            self.document.show("patient")
            self.patient.show_visit(number)
        elif kind == "match":
            self.match.inputs.turn_to(number)
        else:
            self.document.show(kind)

    def _offer_menu(self, target: Target, place: QPoint) -> None:
        if target[0] == "input":
            self.document.show("match")
            self.registry.menus["&Input"].popup(place)
        elif target[0] == "patient" and target[1]:
            self._turn_to("patient")
            self.patient.visit_menu(target[1]).popup(place)

    def _list_recent(self) -> None:
        menu = self.registry.menus[RECENT]
        menu.clear()
        for path in self.shell.places.recent():
            menu.addAction(path.name.replace("&", "&&"), partial(self.file.open, path))

    def _tell(self, text: str) -> None:
        self.status.clearMessage()
        tell(self, text)

    def open(self, paths: Sequence[Path], options: Sequence[dict[str, Any]] = ()) -> None:
        """A project, or else files for the page on show. `options` are those of `load`, for each path."""
        page = self.pages.get(self._shown, self.match)
        if len(paths) == 1 and paths[0].suffix.lower() == ".homolog":
            self.file.open(paths[0])
        elif self.document.workbook.page == "start" and not any(options):
            self.jobs.open(paths)
        elif page is self.match:
            self.match.inputs.add(paths, options)
        else:
            page.take(paths)

    def warm_up(self) -> None:
        """Readies the 3D view while the user is still choosing."""

        def steps() -> Steps:
            yield load_3d
            self.workspace.scene.prepare()

        self.tasks.start(steps())

    def survive(self, error: BaseException) -> None:
        """After an error that nothing caught."""
        self.file.keep_copy()
        tell(self, f"Your work is still here, and a recovery copy is kept.\n\n{logged(error)}")

    def _saved_state(self) -> dict[str, Any]:
        return {name: page.saved_state() for name, page in self.pages.items()}

    def _restore_later(self) -> None:
        """Once the pages have taken the new workbook."""
        self._restoring = True

    def _restore_state(self, workbook: Workbook) -> None:
        # A file with one match alone has the state of its views in that match.
        saved = {"match": workbook.matches[workbook.shown].display} | workbook.display
        for name, page in self.pages.items():
            page.restore_state(saved.get(name, {}))

    def event(self, event: QEvent | None) -> bool:
        """Space and Delete are shortcuts, but not where the widget with the focus has its own use for them."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            focus = QApplication.focusWidget()
            presses = event.key() == Qt.Key.Key_Space and isinstance(
                focus, QAbstractButton | QAbstractItemView | QComboBox
            )
            if presses or (event.key() == Qt.Key.Key_Delete and focus is not self.workspace.tree.tree):
                event.accept()
                return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event is not None and _dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event is not None:
            self.open(_dropped_paths(event))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event is not None
        if not (self.discarding or self.file.may_discard()):
            event.ignore()
            return
        QSettings().setValue("geometry", self.saveGeometry())
        self.hide()
        self.tasks.close()
        self.file.close()
        self.workspace.scene.release()


def _dropped_paths(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    return [Path(url.toLocalFile()) for url in (data.urls() if data else []) if url.isLocalFile()]
