"""The main window: it lays the widgets out and connects them to the jobs."""

from __future__ import annotations

import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import (
    QFrame,
    QMainWindow,
    QProgressBar,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QStatusBar,
    QTabWidget,
)

from homolog.app.crash import logged
from homolog.app.gui.cohort_window import CohortWindow
from homolog.app.gui.document import Document
from homolog.app.gui.jobs import Jobs
from homolog.app.gui.menus import Menus
from homolog.app.gui.opening import Opening
from homolog.app.gui.outputs import Outputs
from homolog.app.gui.places import Places
from homolog.app.gui.runner import Runner
from homolog.app.gui.segment_window import SegmentWindow
from homolog.app.gui.workspace import Workspace
from homolog.core.analysis.matching.inputs import check_inputs
from homolog.core.errors import InputError, Question
from homolog.core.report import wording
from homolog.widgets import dialogs
from homolog.widgets.panels.banner import MatchBanner
from homolog.widgets.panels.chains import ChainsPanel
from homolog.widgets.panels.change import ChangePanel
from homolog.widgets.panels.inputs import InputsPanel
from homolog.widgets.panels.regions import RegionsPanel
from homolog.widgets.panels.settings import SettingsPanel
from homolog.widgets.panels.truth import TruthPanel
from homolog.widgets.panels.uncertainty import UncertaintyPanel
from homolog.widgets.panels.welcome import Welcome
from homolog.widgets.parts import button, column, holding, label, split
from homolog.widgets.state import ViewState
from homolog.widgets.views.scatter import LatentScatter
from homolog.widgets.views.scrubber import Scrubber
from homolog.widgets.views.slice_views import SliceViews
from homolog.widgets.views.viewer import Viewer

MESSAGE_MILLISECONDS = 8000


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.state = ViewState(self)
        self.jobs = Jobs(self)
        self.places = Places(self)
        self.closing = threading.Event()
        self.runner = Runner(self.state, self.jobs)
        self.files = Opening(self)
        self.document = Document(self)
        self.outputs = Outputs(self)
        self._build_panels()
        self._build_status_bar()
        self.menus = Menus(self)
        self.jobs.failed.connect(lambda text: dialogs.tell(self, text))
        self.runner.running_changed.connect(self.banner.set_running)
        self.change.visits_wanted.connect(self.edit_visits)
        self.change.repeatability_wanted.connect(self.edit_repeatability)
        self.doubt.run_wanted.connect(self.run)
        self.chains.extension_wanted.connect(self.menus.actions["Continue"].trigger)
        self.truth.labels_wanted.connect(self.files.true_labels)
        self.truth.map_wanted.connect(self.files.true_map)
        self.inputs.list.doubleClicked.connect(lambda: self.edit_properties())
        self.state.changed.connect(self._refresh)
        self.state.redrawn.connect(self._describe_pick)
        self.runner.running_changed.connect(self._refresh)
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.state.set_project(self.state.project)

    def _build_panels(self) -> None:
        state = self.state
        self.inputs = InputsPanel(state)
        self.settings = SettingsPanel(state)
        self.banner = MatchBanner(state)
        self.viewer = Viewer(state)
        self.slices = SliceViews(state)
        self.scatter = LatentScatter(state)
        self.scrubber = Scrubber(state)
        self.regions = RegionsPanel(state)
        self.change = ChangePanel(state)
        self.doubt = UncertaintyPanel(state)
        self.chains = ChainsPanel(state)
        self.truth = TruthPanel(state)
        self.tabs = QTabWidget()
        for title, panel in {
            "Regions": self.regions,
            "Change": self.change,
            "Doubt": self.doubt,
            "Chains": self.chains,
            "Truth": self.truth,
        }.items():
            area = QScrollArea()
            area.setWidgetResizable(True)
            area.setFrameShape(QFrame.Shape.NoFrame)
            area.setWidget(panel)
            self.tabs.addTab(area, title)
        self.tabs.setMinimumWidth(380)
        self.run_button = button("Run", lambda: self.runner.cancel() if self.runner.running else self.run())
        self.run_button.setStyleSheet("font-weight: bold; padding: 8px")
        left = holding(column((self.inputs, 1), self.settings, self.run_button, margin=6))
        self._middle = split(Qt.Orientation.Vertical, {self.viewer: 13, self.slices: 7})
        self._right = split(Qt.Orientation.Vertical, {self.scatter: 10, self.tabs: 10})
        middle = holding(column(self.banner, (self._middle, 1), self.scrubber))
        self.welcome = Welcome(self.files.browse, self.files.open_sample, self.open_cohorts, self.open_segmenting)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.welcome)
        self.pages.addWidget(split(Qt.Orientation.Horizontal, {left: 14, middle: 58, self._right: 28}))
        self.setCentralWidget(self.pages)

    def _build_status_bar(self) -> None:
        self._status = QStatusBar()
        self.progress = QProgressBar()
        self.stage = label(wrap=False)
        self.picked = label(wrap=False)
        self.picked.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress.setFixedWidth(200)
        self._status.addWidget(self.picked, 1)
        self._status.addPermanentWidget(self.stage)
        self._status.addPermanentWidget(self.progress)
        self.setStatusBar(self._status)
        self.runner.progressed.connect(self._show_progress)

    def _show_progress(self, stage: str, share: float) -> None:
        self.stage.setText(stage)
        self.progress.setValue(round(100 * share))

    def _refresh(self) -> None:
        project = self.state.project
        running = self.runner.running
        self.pages.setCurrentIndex(bool(project.views))
        self.run_button.setText("Cancel" if running else "Run")
        self.run_button.setEnabled(running or self.menus.actions["Run"].isEnabled())
        for widget in (self.stage, self.progress):
            widget.setVisible(running)
        # Tables have no 3D view, so the scatter takes its place.
        home = self._middle if project.views and not project.shapes else self._right
        if self.scatter.parent() is not home:
            home.insertWidget(0, self.scatter)
            home.setSizes(
                [
                    10_000 if home is self._right or widget is self.scatter else 1
                    for widget in map(home.widget, range(home.count()))
                ]
            )

    def _describe_pick(self) -> None:
        result = self.state.result
        spots = self.state.spots
        hint = "Click a point to see its counterparts. Drag to turn." if result and result.shapes else ""
        self.picked.setText(wording.describe_pick(result, spots) if result and spots else hint)
        if spots:
            self._status.clearMessage()

    def say(self, text: str) -> None:
        self._status.showMessage(text, MESSAGE_MILLISECONDS)

    def survive(self, error: BaseException) -> None:
        """After an error that nothing caught."""
        self.document.keep_copy()
        dialogs.tell(self, f"Your work is still here, and a recovery copy is kept.\n\n{logged(error)}")

    def run(self) -> None:
        project = self.state.project
        try:
            check_inputs(project.views, project.settings)
        except Question as question:
            if self._settle(question):
                self.run()
        except InputError as error:
            dialogs.tell(self, str(error))
        else:
            self.runner.start()

    def _settle(self, question: Question) -> bool:
        project = self.state.project
        text = f"{question.subject}: {question.cause}."
        if question.option == "mirror":
            if (mirror := dialogs.ask_mirror(self, question)) is not None:
                self.state.set_project(project.with_settings(replace(project.settings, mirror=mirror)))
            return mirror is not None
        meshes = {
            f"Set the unit of {shape.name}": index
            for index, shape in enumerate(project.shapes)
            if shape.mask is None and (not index or shape.name == question.subject)
        }
        answer = dialogs.ask(self, text, *meshes)
        return answer is not None and self.edit_properties(meshes[answer])

    def edit_properties(self, index: int | None = None) -> bool:
        index = self.inputs.chosen if index is None else index
        dialog = dialogs.PropertiesDialog(self.state.project.views[index], self)
        if accepted := bool(dialog.exec()):
            self.state.edit("change properties", self.state.project.replacing(index, dialog.edited))
        return accepted

    def open_cohorts(self) -> CohortWindow:
        workspace = CohortWindow(self)
        workspace.resize(self.size())
        workspace.show()
        return workspace

    def open_segmenting(self) -> None:
        workspace = SegmentWindow(self)
        workspace.accepted.connect(lambda shape: self.state.edit("add input", self.state.project.adding([shape])))
        workspace.resize(self.size())
        workspace.show()

    def edit_visits(self) -> None:
        if self.state.shapes and (dialog := dialogs.VisitsDialog(self.state.shapes, self)).exec():
            self.state.edit("set visits", self.state.project.with_times(dialog.times))

    def edit_repeatability(self) -> None:
        dialog = dialogs.RepeatabilityDialog(self.state.project.settings.repeatability, self)
        if (answer := dialog.exec()) == dialog.FROM_RESCANS:
            self.files.estimate_repeatability()
        elif answer:
            project = self.state.project
            self.state.set_project(project.with_settings(replace(project.settings, repeatability=dialog.value)))

    def _parts(self) -> dict[str, Any]:
        return {"state": self.state, "viewer": self.viewer, "scatter": self.scatter, "slices": self.slices}

    def saved_state(self) -> dict[str, Any]:
        return {name: part.saved_state() for name, part in self._parts().items()} | {"tab": self.tabs.currentIndex()}

    def restore_state(self, saved: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if name in saved:
                part.restore_state(saved[name])
        self.tabs.setCurrentIndex(saved.get("tab", 0))

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event is not None and _dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event is not None:
            self.files.open(_dropped_paths(event))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event is not None
        workspaces = [workspace for workspace in self.findChildren(Workspace) if workspace.isVisible()]
        for workspace in workspaces if self.closing.is_set() else ():
            workspace.unsaved = False
        if not all(workspace.close() for workspace in workspaces) or not (
            self.closing.is_set() or self.document.may_discard()
        ):
            event.ignore()
            return
        QSettings().setValue("geometry", self.saveGeometry())
        self.closing.set()
        self.runner.cancel()
        self.hide()
        self.jobs.close()
        self.document.close()
        self.viewer.release()


def _dropped_paths(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    return [Path(url.toLocalFile()) for url in (data.urls() if data else []) if url.isLocalFile()]
