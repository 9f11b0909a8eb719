"""What Homolog needs of the system. The window asks before it starts, and `homolog doctor` asks about all."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec

from homolog.app import system
from homolog.core.base.errors import InputError
from homolog.core.io.atomic import cache_folder, check_targets
from homolog.core.labelling.extra import HOW_TO_INSTALL, has_networks


@dataclass(frozen=True)
class Finding:
    """All is well if there is no `remedy`."""

    subject: str
    state: str
    remedy: str = ""
    needed: bool = True

    def require(self) -> None:
        if self.remedy:
            raise InputError(self.subject, self.state, self.remedy)

    def __str__(self) -> str:
        mark = ("FAULT" if self.needed else "absent") if self.remedy else "ok"
        line = f"{mark:<7}{self.subject}: {self.state}"
        return f"{line}\n       {self.remedy}" if self.remedy else line


def libraries(*, for_window: bool) -> Finding:
    if missing := system.missing_libraries(for_window=for_window):
        remedy = f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(missing.values())} "
        return Finding("system libraries", f"Qt lacks {', '.join(missing)}", remedy)
    return Finding("system libraries", "Qt has all it needs")


def display() -> Finding:
    if system.display_answers():
        return Finding("display", "it answers")
    remedy = 'Use a desktop, "ssh -X" or xvfb-run; "homolog match" needs none'
    return Finding("display", "there is no display to open the window on", remedy)


def require_opengl() -> None:
    """What VTK needs. It must be asked for before the application is made."""
    from PyQt6.QtGui import QSurfaceFormat

    surface = QSurfaceFormat()
    surface.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)
    surface.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    surface.setVersion(3, 2)
    QSurfaceFormat.setDefaultFormat(surface)


def opengl() -> Finding:
    """Qt's application must exist."""
    from PyQt6.QtGui import QOpenGLContext

    if (context := QOpenGLContext()).create() and context.format().version() >= (3, 2):
        return Finding("OpenGL", "version {}.{}".format(*context.format().version()))
    return Finding("OpenGL", "the display has no OpenGL 3.2", "On Debian or Ubuntu, install libgl1-mesa-dri")


def cache() -> Finding:
    try:
        check_targets([cache_folder() / "any"], overwrite=True)
    except InputError:
        return Finding("cache folder", f"{cache_folder()} cannot be written", "Set XDG_CACHE_HOME to a folder that can")
    return Finding("cache folder", str(cache_folder()))


def findings() -> Iterator[Finding]:
    # Each of these three can be asked only if the one before is well.
    yield (finding := libraries(for_window=True))
    if not finding.remedy:
        yield (finding := display())
    if not finding.remedy:
        from PyQt6.QtGui import QGuiApplication

        require_opengl()
        application = QGuiApplication.instance() or QGuiApplication(["homolog"])
        yield opengl()
        del application
    yield cache()
    for subject, present, remedy in (
        ("U-Net extra", has_networks(), HOW_TO_INSTALL),
        ("Dask extra", find_spec("distributed"), 'In a clone of Homolog, run: pip install ".[dask]"'),
    ):
        yield Finding(subject, "installed") if present else Finding(subject, "not installed", remedy, needed=False)
