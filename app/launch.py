"""Starting Qt, and the window."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from homolog.app import system
from homolog.core.errors import InputError

if TYPE_CHECKING:
    from homolog.app.window import MainWindow


def _check_libraries(*, for_window: bool) -> None:
    if missing := system.missing_libraries(for_window=for_window):
        remedy = f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(missing.values())} "
        raise InputError("Qt", f"this system lacks {', '.join(missing)}", remedy)


@contextmanager
def without_display() -> Iterator[None]:
    """Enough of Qt to set text."""
    _check_libraries(for_window=False)
    from PyQt6.QtGui import QGuiApplication

    application = QGuiApplication.instance() or QGuiApplication(["homolog", "-platform", "offscreen"])
    yield
    del application


def require_opengl() -> None:
    """What VTK needs. It must be asked for before the application is made."""
    from PyQt6.QtGui import QSurfaceFormat

    surface = QSurfaceFormat()
    surface.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)
    surface.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    surface.setVersion(3, 2)
    QSurfaceFormat.setDefaultFormat(surface)


def launch(opened: Callable[[MainWindow], None], screenshot: Path | None = None) -> int:
    """Run the window until it is closed or, with `screenshot`, until its work is done and pictured."""
    _check_libraries(for_window=True)
    if not system.display_answers():
        raise InputError(
            "the window",
            "there is no display to open it on",
            'Use a desktop, "ssh -X" or xvfb-run; "homolog match" needs none',
        )
    from PyQt6.QtCore import QSettings, QSize, QTimer
    from PyQt6.QtGui import QIcon, QOpenGLContext
    from PyQt6.QtWidgets import QApplication

    require_opengl()
    application = QApplication(["homolog"])
    application.setOrganizationName("Homolog")
    application.setApplicationName("Homolog")
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(files("homolog.resources") / "icon.svg")))
    if not (context := QOpenGLContext()).create() or context.format().version() < (3, 2):
        raise InputError("the window", "the display has no OpenGL 3.2", "On Debian or Ubuntu, install libgl1-mesa-dri")

    from homolog.app.window import MainWindow
    from homolog.widgets.dialogs import tell
    from homolog.widgets.theme import THEMES, apply_theme

    def unexpected(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """Under the default hook, PyQt aborts and the user's work is lost."""
        traceback.print_exception(kind, error, trace)
        if screenshot or isinstance(error, KeyboardInterrupt):
            application.exit(1)
        else:
            tell(window, f"Homolog met an error that it did not expect. Your work is still here; save it.\n\n{error!r}")

    apply_theme(QSettings().value("theme", THEMES[0]))
    window = MainWindow()
    sys.excepthook = unexpected
    if screenshot or not window.restoreGeometry(QSettings().value("geometry", b"")):
        screen = application.primaryScreen()
        assert screen is not None
        window.resize(screen.availableSize().boundedTo(QSize(1920, 1080)))
    window.show()
    if screenshot:
        window.jobs.idle.connect(lambda: QTimer.singleShot(200, lambda: application.exit(0)))
    else:
        QTimer.singleShot(0, window.document.offer_recovery)
    QTimer.singleShot(0, lambda: opened(window))
    status = application.exec()
    if screenshot and not status:
        _save_picture(window, screenshot)
    window.runner.cancel()
    window.jobs.close()
    window.viewer.release()
    return status


def _save_picture(window: MainWindow, path: Path) -> None:
    from PyQt6.QtCore import QBuffer

    from homolog.core.writing import write_file

    buffer = QBuffer()
    window.grab().save(buffer, "PNG")
    write_file(path, buffer.data().data())
