"""The window at 1920 × 1080: scrubbing and dragging against a bare redraw, and its pauses. It needs a display."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import oasis_people, run_parts
from people_space import many
from PyQt6.QtCore import QEventLoop, QSettings, QTimer
from PyQt6.QtWidgets import QApplication

from homolog.app.doctor import require_opengl
from homolog.app.gui.launch import keep_collections_short
from homolog.app.gui.pages.patient import REST_MILLISECONDS
from homolog.app.gui.window import MainWindow
from homolog.core import load, match, sample
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.simplify import decimated, to_polydata
from homolog.core.project.project import Project
from homolog.core.project.workbook import Workbook
from homolog.core.viz.slices import PLANES
from homolog.widgets.theme import apply_style, apply_theme

FRAMES = 80
ROUNDS = 5
# Seconds that pass after the work has ended, until the window is taken to have settled.
SETTLING = 0.4


def wait(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def settle(window: MainWindow) -> None:
    wait(300)
    while window.tasks.busy:
        wait(50)
    wait(round(1000 * SETTLING))


@contextmanager
def shown(scratch: Path) -> Iterator[MainWindow]:
    """With settings of its own, and closed without a question."""
    os.environ["XDG_DATA_HOME"] = str(scratch)
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(scratch))
    window = MainWindow()
    window.resize(1920, 1080)
    window.show()
    wait(500)
    yield window
    window.discarding = True
    window.close()
    window.deleteLater()


def thalami(shared: Path) -> list[Shape]:
    people = oasis_people(shared)[:2]
    return [Shape(path.name[:4], decimated(load(path, "60+62").surface, 5000), "RAS") for path in people]


def bare_view(views: Any) -> Any:
    """The same meshes in the same viewports, in one colour and without anti-aliasing, alone in a window."""
    from pyvistaqt.rwi import QVTKRenderWindowInteractor
    from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkRenderer

    bare = QVTKRenderWindowInteractor()
    bare.GetRenderWindow().SetMultiSamples(0)
    _, *renderers = views.GetRenderWindow().GetRenderers()
    viewports = [renderer for renderer in renderers if renderer.GetDraw()]
    for layer, viewport in zip(views.viewing.scene.surfaces, viewports, strict=True):
        mapper = vtkPolyDataMapper(input_data=to_polydata(layer.surface))
        renderer = vtkRenderer(viewport=viewport.GetViewport())
        renderer.GetActiveCamera().DeepCopy(viewport.GetActiveCamera())
        renderer.AddActor(vtkActor(mapper=mapper))
        bare.GetRenderWindow().AddRenderer(renderer)
    bare.resize(views.size())
    return bare


def frame_time(views: Any, change: Callable[[int], object]) -> float:
    """The mean, in ms, from one frame on the screen to the next, with whatever else the change repaints."""
    loop = QEventLoop()
    views.frameSwapped.connect(loop.quit)
    started = 0.0
    for frame in range(-5, FRAMES):
        started = started if frame else time.perf_counter()
        change(frame)
        loop.exec()
        QApplication.processEvents()
    return 1000 * (time.perf_counter() - started) / FRAMES


def against_bare(title: str, window: MainWindow, change: Callable[[int], object]) -> None:
    views = window.workspace.scene.surfaces
    bare = bare_view(views)
    times = []
    for _ in range(ROUNDS):
        ours = frame_time(views, change)
        wait(500)
        bare.show()
        wait(500)
        times.append((ours, frame_time(bare, lambda _: bare.update())))
        bare.hide()
        wait(500)
    ours, theirs = np.median(times, axis=0)
    print(f"{title}: × {ours / theirs:.2f} ({ours:.1f} ms a frame, and {theirs:.1f} ms bare)", flush=True)
    bare.close()


def scrubbing(shared: Path, scratch: Path) -> None:
    with shown(scratch) as window:
        window.file.take(Workbook((Project.of(match(thalami(shared))),)))
        settle(window)
        slider = window.match.scrubber.slider
        against_bare("scrubbing", window, lambda frame: slider.setValue(frame % slider.maximum()))


def drag_among_people(window: MainWindow, step: int) -> None:
    window.people.view.go_to(2 * np.array([np.cos(step / 9), np.sin(step / 9)]), dragged=step > 0)


def dragging(shared: Path, scratch: Path) -> None:
    """Among the example study's people, and among ten thousand mixtures of them."""
    with shown(scratch) as window:
        window.jobs.example("study")
        settle(window)
        window.registry["People"].trigger()
        settle(window)
        view = window.people.view
        for space in (view.space, many(view.space, 10_000)):
            view.show(view.result, space)
            settle(window)
            against_bare(f"dragging among {len(space.ids):,}", window, partial(drag_among_people, window))


def paint(window: MainWindow, steps: int, rest: int) -> None:
    """One stroke along a slice of the patient's MRI, with so many ms between the mouse's moves."""
    mri = window.patient.view.mri
    mri.set(tool="brush")
    section = mri.section(PLANES[1], (600, 600))
    start = mri.navigation.point
    mri.press(section, start, erasing=False)
    for step in range(steps):
        mri.drag(section, start + 0.1 * step * section.axes[0])
        wait(rest)
    mri.release()


def pauses(shared: Path, scratch: Path) -> None:
    ticks: list[float] = []
    timer = QTimer(interval=5, timeout=lambda: ticks.append(time.perf_counter()))
    with shown(scratch) as window:
        view = window.match.view
        project = Project().adding(thalami(shared))
        # So that no kernel is compiled here, which is measured with the first run's time.
        match(sample(), samples=1)

        def two_shapes() -> None:
            window.file.take(Workbook((project,)), disposable=True)
            window.match.runs.start()

        def save_and_open() -> None:
            window.file.path = scratch / "patient.homolog"
            window.file.save()
            settle(window)
            window.file.open(scratch / "patient.homolog")

        def drag() -> None:
            for step in range(60):
                drag_among_people(window, step)
                wait(15)

        def brush() -> None:
            paint(window, 60, 15)
            wait(REST_MILLISECONDS)

        people = window.registry["People"].trigger
        acts = {
            "the start page": window.warm_up,
            "the first example": partial(window.jobs.example, "match"),
            "two shapes of 5,000 vertices": two_shapes,
            "playing their samples": lambda: (
                window.match.scrubber.toggle(),
                wait(3000),
                window.match.scrubber.toggle(),
            ),
            "the sides": partial(window.jobs.example, "sides"),
            "the study": partial(window.jobs.example, "study"),
            "its people": people,
            "dragging among them": drag,
            "their curved map": lambda: window.people.want(window.people.view.with_axis(0, "curved")),
            "one of them": partial(window.people.view.choose, 0),
            "the segmentation": partial(window.jobs.example, "segment"),
            "the patient": partial(window.jobs.example, "patient"),
            "the brush, and the run that follows": brush,
            "its whole brain": partial(window.patient.view.turn_to, None),
            "its place among people": people,
            "back from there": people,
            "one of its structures": lambda: window.patient.view.turn_to(window.patient.view.patient.findings[0].name),
            "its match": window.registry["Match this structure"].trigger,
            "two scans": partial(view.set, layout="pair"),
            "another structure": partial(window.match.inputs.switch, 0, window.match.runs.start),
            "saving and opening": save_and_open,
        }
        timer.start()
        for name, act in acts.items():
            ticks[:] = [time.perf_counter()]
            act()
            settle(window)
            taken = ticks[-1] - ticks[0] - SETTLING
            print(f"{name}: {taken:.1f} s, with a longest pause of {1000 * np.diff(ticks).max():.0f} ms", flush=True)


def application() -> QApplication:
    require_opengl()
    made = QApplication(sys.argv[:1])
    keep_collections_short()
    apply_style()
    apply_theme("Light")
    return made


if __name__ == "__main__":
    _application = application()
    run_parts(__doc__, scrubbing, dragging, pauses)
