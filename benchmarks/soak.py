"""Fifty rounds of the real window, on every page, in a seeded order. It needs a display, and fails on a fault."""

from __future__ import annotations

import gc
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication, QDialog, QMessageBox
from window import application, drag_among_people, paint, shown, wait

from homolog.app.gui.window import MainWindow
from homolog.core import match, sample, save, segment
from homolog.core.analysis.study.run import run_study
from homolog.core.anatomy.structure_names import EVERY_DEEP
from homolog.core.base.progress import Progress
from homolog.core.examples import cases
from homolog.core.project.workbook import Workbook
from homolog.core.viz.arrangements import ARRANGEMENTS
from homolog.core.viz.match_scans import OUTLINES
from homolog.core.viz.slices import PLANES
from homolog.widgets.panels.start import JOBS

ROUNDS = 50
ACTS = 16
ACTIONS = (
    *("Start", "Match", "Patient", "Study", "Segment", "New project", "Run", "Cancel", "Continue", "Undo", "Redo"),
    *("Next sample", "Play or pause", "Remove", "Make reference", "Enlarge view", "Fit views", "Superior"),
    *("Radiological convention", "Side panel", "Keep this run to compare", "Dark", "Light", "People"),
)


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1024**2


def check(window: MainWindow) -> None:
    """What is on show was made from what the document holds, or the banner says that it is out of date."""
    workbook = window.document.workbook
    view = window.match.view
    assert view.project is workbook.matches[workbook.shown]
    assert window.study.view.work is workbook.study and window.segment.view.work is workbook.segmenting
    assert window.patient.view.work is workbook.patient
    stale = {"study": workbook.study.cohort and workbook.study.cohort.study.seed != workbook.study.study.seed}
    if view.result is not None:
        assert [shape.surface for shape in view.result.views] == [shape.surface for shape in view.project.views]
        stale["match"] = view.result.settings.detail != view.project.settings.detail
    assert not stale.get(workbook.page) or window.workspace.banner.look in ("stale", "running")
    if workbook.page in window.pages:
        page = window.people if window.people.is_on else window.pages[workbook.page]
        assert window.workspace.scene.viewing is page.viewing
        assert all(
            len(layer.colours) == len(layer.surface.vertices) for layer in window.workspace.scene.viewing.scene.surfaces
        )


def acts(window: MainWindow, rng: np.random.Generator, project: Path) -> dict[str, Callable[[], object]]:
    view = window.match.view
    study = window.study

    def any_of(choices: object) -> object:
        listed = list(choices)
        return listed[rng.integers(len(listed))]

    def on_page() -> object:
        return window.workspace.page.viewing

    def finish() -> None:
        while window.tasks.busy:
            wait(50)
            check(window)

    def click_row() -> None:
        if targets := [key for key in window.workspace.tree.items if isinstance(key, tuple)]:
            window.workspace.tree.chosen.emit(any_of(targets)) if window.workspace.isVisible() else None

    def scroll() -> None:
        for layer in on_page().scene.scans[:1]:
            on_page().step_slice(layer, any_of(PLANES), int(rng.integers(-9, 9)))

    def brush() -> None:
        if window.workspace.page is window.patient and window.patient.view.mri.available:
            window.patient.view.set(prefers_mri=True)
            paint(window, 4, 5)

    def explore() -> None:
        people = window.people
        if people.is_on and (space := people.view.space) is not None:
            moves = (
                partial(drag_among_people, window, int(rng.integers(60))),
                partial(people.view.choose, int(rng.integers(len(space.ids)))),
                partial(people.view.lasso, rng.random(len(space.ids)) < 0.5),
                lambda: people.want(people.view.with_axis(0, any_of(people.view.axis_choices(0)))),
            )
            any_of(moves)()

    def landmark() -> None:
        for shape in view.project.shapes[:1]:
            view.place_landmark(0, shape.surface.vertices[0], None, None)

    return {title: window.registry[title].trigger for title in ACTIONS} | {
        "open": partial(window.file.open, project),
        "example": lambda: window.jobs.example(any_of(JOBS)),
        "add": lambda: view.edit("add", view.project.adding(sample()[:1])),
        "pick": lambda: on_page().scene.surfaces and on_page().click_surface(0, 0),
        "layout": lambda: on_page().set(layout=any_of(on_page().layouts)),
        "arrange": lambda: view.set(arrangement=any_of(ARRANGEMENTS), outlines=any_of(OUTLINES)),
        "detail": lambda: window.match.settings.numbers["detail"].setValue(any_of([0.5, 1, 2])),
        "structure": lambda: window.patient.view.turn_to(any_of([None, *EVERY_DEEP])),
        "seed": lambda: study.form.isEnabled() and study.form.fields["seed"].setValue(any_of([0, 1])),
        "map": lambda: study.view.kinds and study.view.set(kind=any_of(study.view.kinds)),
        "recovery copy": window.file.keep_copy,
        "row": click_row,
        "scroll": scroll,
        "landmark": landmark,
        "brush": brush,
        "explore": explore,
        "finish": finish,
    }


def whole_workbook(folder: Path) -> Workbook:
    patient = cases.patient()
    study = cases.study(folder)
    cohort = run_study(study.table, study.study, Progress())
    flawed = cases.flawed_map()
    return Workbook(
        (replace(patient, result=match(patient.views)),),
        patient=cases.whole_patient(),
        study=replace(study, cohort=cohort, key="soak"),
        segmenting=replace(flawed, found=segment(flawed.probabilities, cohort)),
    )


def dismiss() -> None:
    dialog = QApplication.activeModalWidget()
    if isinstance(dialog, QMessageBox):
        buttons = {button.text().replace("&", ""): button for button in dialog.buttons()}
        if "Discard" not in buttons:
            print("told:", dialog.text())
        buttons.get("Discard", dialog.buttons()[0]).click()
    elif isinstance(dialog, QDialog):
        dialog.reject()


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    faults = []
    save(workbook := whole_workbook(folder), project := folder / "sample.homolog")
    sys.excepthook = lambda *error: (faults.append(error), sys.__excepthook__(*error))
    answering = QTimer(interval=10, timeout=dismiss)
    answering.start()
    memory = []
    pages = Counter()
    slowest = Counter()
    for _ in range(ROUNDS):
        with shown(folder) as window:
            window.shell.places.note_study(workbook.study)
            choices = acts(window, rng, project) | {"close": window.close}
            page = rng.choice(["Match", "Patient", "Study", "Segment"])
            special = ("brush",) if page == "Patient" and rng.random() < 0.5 else ("People", "finish", "explore")
            for name in ("open", "finish", page, *special, "Run", *rng.choice(list(choices)[:-1], ACTS), "close"):
                started = time.perf_counter()
                choices[name]()
                pages["people" if window.people.is_on else window.document.workbook.page] += 1
                slowest[name] = max(slowest[name], time.perf_counter() - started)
                wait(int(rng.exponential(120)))
                check(window)
        del window, choices
        wait(50)
        gc.collect()
        memory.append(resident_megabytes())
    print(f"{pages.total()} acts, {len(faults)} faults. By page: {dict(pages)}")
    print(f"slowest cancel {slowest['Cancel']:.2f} s, close {slowest['close']:.2f} s")
    print("resident MB by tens of rounds:", np.reshape(memory, (-1, 10)).mean(1).round())
    sys.exit(bool(faults))


if __name__ == "__main__":
    _application = application()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
