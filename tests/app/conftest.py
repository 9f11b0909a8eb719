import time
from dataclasses import replace

import numpy as np
import pytest
from PyQt6.QtCore import QPointF, QSettings, Qt, QTimer
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QFileDialog, QMessageBox
from shapes import bean, bent, polydata

from homolog.app.doctor import require_opengl
from homolog.app.gui.window import MainWindow
from homolog.core import match
from homolog.core.analysis.matching.result import Match
from homolog.core.examples import cases
from homolog.core.project import checkpoint
from homolog.core.project.project import Project
from homolog.core.project.workbook import Workbook
from homolog.widgets.theme import apply_style, apply_theme

require_opengl()
# In seconds: of waiting while nothing works in the background, and of the processors' time for one wait.
PATIENCE = 120
MOST_WORK = 900
# What the window puts off, such as a repaint or a deletion, takes a few turns of its loop, however long they last.
TURNS = 6
# In turns of the timer that answers dialogs, which take a minute or, on a busy machine, longer.
MOST_UNANSWERED = 3000
LEFT = Qt.MouseButton.LeftButton


def background_seconds():
    return time.process_time() - time.thread_time()


class User:
    """Works the real window. Only the system's file dialogs are replaced, by a queue of paths."""

    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self.paths, self._answers, self._windows = qtbot, [], [], []
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, self.paths.pop(0))), ""))
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(self.paths.pop(0)), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(self.paths.pop(0)))
        self._unanswered = 0
        self._timer = QTimer(interval=20, timeout=self._answer)
        self._timer.start()
        self.open_window()

    def open_window(self):
        self.window = MainWindow()
        self._windows.append(self.window)
        self.page, self.view = self.window.match, self.window.match.view
        self.banner, self.scene = self.window.workspace.banner, self.window.workspace.scene
        self.window.resize(1366, 740)
        with self.qtbot.waitExposed(self.window, timeout=1000 * PATIENCE):
            self.window.show()

    def opens(self, work):
        """As if it came from a saved file."""
        self.window.file.take(Workbook.of(Project.of(work) if isinstance(work, Match) else work))
        self.waits()

    def clicks_row(self, title):
        tree = self.window.workspace.tree
        item = [item for item in tree.items.values() if item.text(0) == title][-1]
        tree.tree.scrollToItem(item)
        self.qtbot.mouseClick(tree.tree.viewport(), LEFT, pos=tree.tree.visualItemRect(item).center())
        self.waits()

    def drags(self, widget, points, button=LEFT):
        self.qtbot.mousePress(widget, button, pos=points[0])
        for point in points[1:]:
            self.settles()
            self.qtbot.mouseMove(widget, point)
        self.qtbot.mouseRelease(widget, button, pos=points[-1])

    def wants_few_samples(self, samples=4):
        self.page.settings.numbers["samples"].setValue(samples)
        self.page.settings.numbers["chains"].setValue(2)

    def front_vertex(self, layer):
        """The vertex of a shape that is nearest to the eye, and its pixel."""
        projection = self.scene.surfaces.projection
        shown = projection.scene.surfaces[layer]
        vertex = int((shown.surface.vertices @ projection.axes[2]).argmax())
        return vertex, QPointF(*projection.on_screen(shown.viewport, shown.surface.vertices[vertex])).toPoint()

    def sees(self, widget):
        """Its pixels, once the picture is at rest."""
        surfaces = self.scene.surfaces
        self.settles()
        self.until(lambda: surfaces is None or not surfaces.isVisible() or surfaces.smooth)
        image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        data = image.constBits().asstring(image.sizeInBytes())
        return np.frombuffer(data, np.uint8).reshape(image.height(), image.width(), 4)[..., :3].astype(float)

    def will(self, *answers):
        """For each dialog to come: a button's text, or a function that fills the dialog in before OK."""
        self._answers += answers

    def _answer(self):
        dialog = QApplication.activeModalWidget()
        self._unanswered = self._unanswered + 1 if dialog and not self._answers else 0
        if self._unanswered > MOST_UNANSWERED:
            # A dialog's own loop would hold the test for ever.
            dialog.reject()
            raise AssertionError(f"no answer was given for the dialog {dialog.windowTitle()!r}")
        if dialog and self._answers:
            answer = self._answers.pop(0)
            if isinstance(answer, str):
                next(button for button in dialog.buttons() if button.text().replace("&", "") == answer).click()
            else:
                answer(dialog)
                # Not from within this timer, which must go on answering if OK asks another question.
                QTimer.singleShot(0, dialog.accept)

    def does(self, title, *paths, wait=True):
        self.paths += paths
        action = self.window.registry[title]
        assert action.isEnabled()
        action.trigger()
        if wait:
            self.waits()

    def waits(self):
        self.until(lambda: not self.window.tasks.busy and not self._answers)
        self.settles()

    def settles(self):
        for _ in range(TURNS):
            self.qtbot.wait(5)

    def until(self, condition):
        """The clock alone cannot tell a busy machine from a window that hangs, so it runs only between work."""
        first = last = background_seconds()
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.qtbot.wait(10)
            if (worked := background_seconds()) > last + 1:
                last, deadline = worked, time.monotonic() + PATIENCE
            assert time.monotonic() < deadline, "the window has been idle for too long"
            assert worked - first < MOST_WORK, "the window's work does not end"

    def reads_error(self):
        (box,) = [box for box in self.window.findChildren(QMessageBox) if box.isVisible()]
        box.accept()
        return box.text()

    def leave(self):
        self._timer.stop()
        for window in self._windows:
            window.discarding = True
            window.close()
            window.deleteLater()


@pytest.fixture
def user(qtbot, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    # A recovery copy would come at another step of a test on a slower machine.
    monkeypatch.setattr(checkpoint, "INTERVAL", 86_400)
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    QApplication.setOrganizationName("Homolog")
    apply_style()
    apply_theme("Light")
    person = User(qtbot, monkeypatch)
    yield person
    person.leave()


@pytest.fixture
def meshes(tmp_path):
    paths = [tmp_path / "first.ply", tmp_path / "second.ply"]
    for path, surface in zip(paths, (bean(0, 3), bent(bean(0, 3))), strict=True):
        polydata(surface).save(path)
    return paths


@pytest.fixture(scope="session")
def patient():
    """The example's three visits with their scans, matched."""
    project = cases.patient()
    project = project.with_settings(replace(project.settings, samples=3, chains=1))
    return project.with_result(match(project.views, samples=3, chains=1))
