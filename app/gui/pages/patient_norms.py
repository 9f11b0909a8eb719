"""The choice of a patient's norms: the shipped ones, those with local controls, or a study."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from homolog.app.gui.outputs import write_one
from homolog.app.gui.pages.patient_inputs import NO_BRAIN, PatientInputs
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.patient.local_controls import LocalControls, controls_of
from homolog.core.analysis.study.norms import offer_of
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.io.atomic import write_file
from homolog.core.project.file import open_norms
from homolog.core.view.patient import PatientView
from homolog.widgets.controls_dialog import ControlsDialog
from homolog.widgets.dialogs import ask
from homolog.widgets.patient_dialogs import NormsDialog

QUESTION = (
    "Homolog's own norms allow for an unknown site. Five or more healthy controls from your scanner narrow them. "
    "You can also open controls that you have saved, or a study to serve as norms."
)


class PatientNorms:
    def __init__(self, shell: Shell, view: PatientView, inputs: PatientInputs) -> None:
        self._shell = shell
        self._view = view
        self._inputs = inputs

    def choose(self) -> None:
        places = self._shell.places
        choices: dict[str, Callable[[], object]] = {
            "Controls' scans…": lambda: self._add_controls(places.choose_files("One scan of each healthy control")),
            "Controls' folder…": lambda: self._add_controls(places.choose_folder("The folder of the controls")),
            "Open a file…": self.open,
        }
        if self._view.work.norms_in_use is not None:
            choices["Homolog's own"] = lambda: self._shell.tasks.start(self._use(norms=None, local_controls=None))
        if answer := ask(self._shell.parent, QUESTION, *choices):
            choices[answer]()

    def open(self) -> None:
        title = "Norms: local controls, or a saved study"
        for path in self._shell.places.choose_files(title, "*.homolog *.json", one=True):
            self._shell.tasks.start(self._opened(path))

    def _opened(self, path: Path) -> Steps:
        norms = yield partial(open_norms, path)
        if isinstance(norms, LocalControls):
            yield from self._use(norms=None, local_controls=norms)
            return
        offer = yield partial(offer_of, norms.most_complete)
        work = self._view.work
        dialog = NormsDialog("the patient at the last visit", offer, work.values, work.against, self._shell.parent)
        if not dialog.asks or dialog.exec():
            yield from self._use(norms=norms, local_controls=None, against=dialog.against, values=dialog.values)

    def _use(self, **choice: Any) -> Steps:
        # Norms that are refused must not stay attached, where they would block every later run.
        tried = self._view.work.changed(**choice)
        yield lambda: next(tried.examine(Progress()))
        self._inputs.change("choose the norms", self._view.work.changed(**choice))

    def _add_controls(self, paths: Sequence[Path]) -> None:
        def steps() -> Steps:
            if (visits := (yield from self._inputs.brains(paths))) is None:
                raise InputError("One of the controls", *NO_BRAIN)
            dialog = ControlsDialog(visits, self._shell.parent)
            if dialog.exec():
                work = partial(controls_of, [replace(visit, scan=None) for visit in dialog.visits], dialog.known)
                controls = yield from self._shell.tasks.aside("Measuring the controls", work)
                write_one(self._shell, "controls.json", partial(write_file, content=controls.as_json().encode()))
                yield from self._use(norms=None, local_controls=controls)

        if paths:
            self._shell.tasks.start(steps())
