"""Fifty rounds of the real window in a seeded random order. It needs a display, and fails on a fault."""

from __future__ import annotations

import gc
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QEventLoop, QSettings, QTimer
from PyQt6.QtWidgets import QApplication, QMessageBox

from homolog.app.doctor import require_opengl
from homolog.app.gui.window import MainWindow
from homolog.core import match, sample, save

ROUNDS, ACTS = 50, 10


def wait(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1024**2


def check(window: MainWindow) -> None:
    """What is on show was made from the inputs that are listed, or the banner says that it is out of date."""
    project, result = window.state.project, window.state.result
    if result is not None:
        assert [view.surface for view in result.views] == [view.surface for view in project.views]
        assert result.settings == project.settings or window.banner.look in ("stale", "running")
    assert [len(colours) for colours in window.state.colouring.colours] == [
        len(shape.surface.vertices) for shape in project.shapes
    ]


def acts(window: MainWindow, rng: np.random.Generator, project: Path) -> dict[str, Callable[[], object]]:
    state = window.state

    def trigger(title: str) -> Callable[[], object]:
        return lambda: window.menus.actions[title].isEnabled() and window.menus.actions[title].trigger()

    def change_setting() -> None:
        settings = replace(state.project.settings, detail=rng.choice([0.5, 1, 2]).item(), samples=10)
        state.set_project(state.project.with_settings(settings))

    def finish() -> None:
        while window.jobs.busy:
            wait(50)
            check(window)

    titles = "Run", "Cancel", "Continue", "Next sample", "Play or pause", "Remove", "Make reference", "Undo", "Redo"
    return {title: trigger(title) for title in (*titles, "New project", "Putamen", "Hippocampus")} | {
        "open": lambda: window.document.open(project),
        "add": lambda: state.edit("add", state.project.adding(sample("hippocampus")[:1])),
        "pick": lambda: state.pick(0, 0),
        "setting": change_setting,
        "finish": finish,
    }


def main(folder: Path) -> None:
    os.environ["XDG_DATA_HOME"] = str(folder)
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(folder))
    require_opengl()
    application, rng, faults = QApplication(["soak"]), np.random.default_rng(0), list[object]()
    save(match(sample(), samples=10), project := folder / "sample.homolog")

    def discard() -> None:
        if isinstance(box := application.activeModalWidget(), QMessageBox):
            buttons = {button.text().replace("&", ""): button for button in box.buttons()}
            if "Discard" not in buttons:
                print("told:", box.text())
            buttons.get("Discard", box.buttons()[0]).click()

    sys.excepthook = lambda *error: (faults.append(error), sys.__excepthook__(*error))
    answering, memory, done, slowest = QTimer(interval=10, timeout=discard), [], Counter(), Counter()
    answering.start()
    for _ in range(ROUNDS):
        window = MainWindow()
        window.show()
        choices = acts(window, rng, project)
        for name in ("open", "finish", "Run", *rng.choice(list(choices), ACTS).tolist(), "close"):
            started = time.perf_counter()
            choices.get(name, window.close)()
            done[name] += 1
            slowest[name] = max(slowest[name], time.perf_counter() - started)
            wait(int(rng.exponential(120)))
            check(window)
        window.deleteLater()
        del window, choices
        wait(50)
        gc.collect()
        memory.append(resident_megabytes())
    print(
        f"{done.total()} acts, {len(faults)} faults. Slowest cancel {slowest['Cancel']:.2f} s, close "
        f"{slowest['close']:.2f} s"
    )
    print("resident MB by tens of rounds:", np.reshape(memory, (-1, 10)).mean(1).round())
    sys.exit(bool(faults))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
