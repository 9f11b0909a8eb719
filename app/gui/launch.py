"""Starting Qt, and the window."""

from __future__ import annotations

import gc
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from homolog.app import doctor

if TYPE_CHECKING:
    from homolog.app.gui.window import MainWindow


@contextmanager
def without_display() -> Iterator[None]:
    """Enough of Qt to set text."""
    doctor.libraries(for_window=False).require()
    from PyQt6.QtGui import QGuiApplication

    application = QGuiApplication.instance() or QGuiApplication(["homolog", "-platform", "offscreen"])
    yield
    del application


def keep_collections_short() -> None:
    """A full garbage collection looks through every library's objects, and pauses the window for 100 ms.

    They live for good, so whenever more have been imported, all that has survived is set aside.
    """
    imported = 0

    def set_aside(phase: str, info: dict[str, int]) -> None:
        nonlocal imported
        if phase == "stop" and info["generation"] > 0 and len(sys.modules) > imported:
            imported = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(set_aside)


def launch(opened: Callable[[MainWindow], None], screenshot: Path | None = None) -> int:
    """Run the window until it is closed or, with `screenshot`, until its work is done and pictured."""
    doctor.libraries(for_window=True).require()
    doctor.display().require()
    from PyQt6.QtCore import QSettings, QSize, Qt, QTimer
    from PyQt6.QtGui import QIcon
    from PyQt6.QtWidgets import QApplication

    doctor.require_opengl()
    application = QApplication(["homolog"])
    application.setOrganizationName("Homolog")
    application.setApplicationName("Homolog")
    application.setWindowIcon(QIcon(str(files("homolog.resources") / "icon.svg")))
    doctor.opengl().require()

    from homolog.app.gui.window import MainWindow
    from homolog.core.examples.rehearsal import everything, regions, rehearsing
    from homolog.widgets.theme import THEMES, apply_style, apply_theme

    def unexpected(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """Under the default hook, PyQt aborts and the user's work is lost."""
        if screenshot or isinstance(error, KeyboardInterrupt):
            traceback.print_exception(kind, error, trace)
            application.exit(1)
        else:
            window.survive(error)

    apply_style()
    apply_theme(QSettings().value("theme", THEMES[0]))
    keep_collections_short()
    window = MainWindow()
    sys.excepthook = unexpected
    screen = application.primaryScreen()
    assert screen is not None
    if screenshot:
        window.resize(screen.availableSize().boundedTo(QSize(1920, 1080)))
    elif not window.restoreGeometry(QSettings().value("geometry", b"")):
        # Maximised, the window manager fits it to the screen with its frame. This size is what it comes back to.
        window.resize(screen.availableSize() * 0.9)
        window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()
    if screenshot:
        window.tasks.idle.connect(lambda: QTimer.singleShot(500, lambda: application.exit(0)))
    else:
        QTimer.singleShot(0, window.file.offer_recovery)
        window.warm_up()
    QTimer.singleShot(0, lambda: opened(window))
    with rehearsing(regions, everything):
        status = application.exec()
    if screenshot and not status:
        _save_picture(window, screenshot)
    window.tasks.close()
    window.workspace.scene.release()
    return status


def _save_picture(window: MainWindow, path: Path) -> None:
    from PyQt6.QtCore import QBuffer

    from homolog.core.io.atomic import write_file

    buffer = QBuffer()
    window.grab().save(buffer, "PNG")
    write_file(path, buffer.data().data())
