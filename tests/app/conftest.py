import pytest
from PyQt6.QtCore import QSettings, QTimer
from PyQt6.QtWidgets import QApplication, QFileDialog, QMessageBox

from homolog.app.doctor import require_opengl
from homolog.app.gui.window import MainWindow

require_opengl()
PATIENCE = 120_000


class User:
    """Works the real window. Only the system's file dialogs are replaced, by a queue of paths."""

    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self.paths, self._answers, self._windows = qtbot, [], [], []
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, self.paths.pop(0))), ""))
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(self.paths.pop(0)), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(self.paths.pop(0)))
        self._timer = QTimer(interval=20, timeout=self._answer)
        self._timer.start()
        self.open_window()

    def open_window(self):
        self.window = MainWindow()
        self._windows.append(self.window)
        self.state = self.window.state
        self.window.resize(1366, 768)
        with self.qtbot.waitExposed(self.window):
            self.window.show()

    def will(self, *answers):
        """For each dialog to come: a button's text, or a function that fills the dialog in before OK."""
        self._answers += answers

    def _answer(self):
        if (dialog := QApplication.activeModalWidget()) and self._answers:
            answer = self._answers.pop(0)
            if isinstance(answer, str):
                next(button for button in dialog.buttons() if button.text().replace("&", "") == answer).click()
            else:
                answer(dialog)
                dialog.accept()

    def does(self, title, *paths, wait=True):
        self.paths += paths
        action = self.window.menus.actions[title]
        assert action.isEnabled()
        action.trigger()
        if wait:
            self.waits()

    def waits(self):
        self.until(lambda: not self.window.jobs.busy and not self._answers)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def reads_error(self):
        (box,) = [box for box in self.window.findChildren(QMessageBox) if box.isVisible()]
        box.accept()
        return box.text()

    def leave(self):
        self._timer.stop()
        for window in self._windows:
            window.closing.set()
            window.close()
            window.deleteLater()


@pytest.fixture
def user(qtbot, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    QApplication.setOrganizationName("Homolog")
    person = User(qtbot, monkeypatch)
    yield person
    person.leave()
