"""The edits of a patient that need a file or a dialog. Each is followed by a new run, if it needs one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from homolog.app.gui.pages.rescans import chosen_rescans
from homolog.app.gui.places import note_scan
from homolog.app.gui.scans import files_of, with_labels
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.measuring.rescans import brain_repeatability
from homolog.core.analysis.patient.person import dated_by_headers
from homolog.core.analysis.patient.scan import scans_of_labels, with_scan
from homolog.core.anatomy.structure_names import named_labels
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import Cancelled, InputError
from homolog.core.base.progress import Progress
from homolog.core.geometry.volume import Volume
from homolog.core.io import load
from homolog.core.io.options import ReadOptions
from homolog.core.io.registry import reader_for
from homolog.core.labelling.load import scanned
from homolog.core.project.packing import packed_visit
from homolog.core.project.patient_work import PatientWork
from homolog.core.view.patient import PatientView
from homolog.widgets.dialogs import ask
from homolog.widgets.patient_dialogs import NumberingDialog, PatientDialog

FILES = "The scan or the label volume of each visit"
FOLDERS = "The DICOM, BIDS or FreeSurfer folder of each visit"
NO_BRAIN = "it is no scan, nor a label volume of several structures", "Follow a single structure on the Match page"


class PatientInputs:
    def __init__(self, shell: Shell, view: PatientView, run: Callable[[], None]) -> None:
        self._shell = shell
        self._view = view
        self._run = run

    def brains(self, paths: Sequence[Path]) -> Steps:
        """The visits of these files, or None if they are to be followed as one structure."""
        read: dict[Visit, Path] = {}
        scheme = None
        for path in (yield from files_of(self._shell, paths)):
            self._shell.say(f"Reading {path.name}…")
            is_volume = reader_for(path).kind == "volume"
            visit: Visit | None = (yield partial(load.read_visit, path, ReadOptions())) if is_volume else None
            self._shell.say("")
            if visit is None or (len(visit.structures) < 2 and not visit.awaits_labels):
                return None
            if not visit.awaits_labels and not _is_named(visit):
                if not _is_named(load.with_scheme(visit, scheme)):
                    dialog = NumberingDialog(visit, self._shell.places.scheme_for(visit), self._shell.parent)
                    if (answer := dialog.exec()) == dialog.ONE_STRUCTURE:
                        return None
                    if not answer:
                        raise Cancelled
                    self._shell.places.note_scheme(visit, scheme := dialog.scheme.value)
                visit = load.with_scheme(visit, scheme)
            read[visit] = path
        if not read:
            raise Cancelled
        return (yield from self._labelled(read))

    def _labelled(self, read: dict[Visit, Path]) -> Steps:
        """A scan that came together with labels which were drawn on it is theirs, and no visit of its own."""
        scans = yield partial(scans_of_labels, list(read))
        visits = []
        for visit, path in read.items():
            if visit in scans:
                visits.append((yield from self._scanned(visit, scans[visit].scan, read[scans[visit]])))
            elif visit not in scans.values():
                visits.append((yield from with_labels(self._shell, visit, path)))
        return visits

    def _scanned(self, visit: Visit, scan: Volume, path: Path) -> Steps:
        visit = yield from self._shell.tasks.aside("Reading the scan", partial(scanned, visit, scan))
        note_scan(visit, path)
        return visit

    def add(self, paths: Sequence[Path]) -> None:
        def steps() -> Steps:
            if (visits := (yield from self.brains(paths))) is None:
                raise InputError(paths[0] if len(paths) == 1 else "One of the files", *NO_BRAIN)
            packed = yield lambda: list(map(packed_visit, visits))
            self.take_visits([*self._view.work.visits, *packed])

        if paths:
            self._shell.tasks.start(steps())

    def browse(self) -> None:
        self.add(self._shell.places.choose_files(FILES))

    def browse_folder(self) -> None:
        self.add(self._shell.places.choose_folders(FOLDERS))

    def edit_visits(self) -> None:
        self.ask_visits(self._view.work.visits)

    def take_visits(self, visits: Sequence[Visit]) -> None:
        """Nothing is asked of new visits whose DICOM headers tell their order, the age and the sex."""
        if not self._view.work.visits and (dated := dated_by_headers(visits)):
            self.change("add the visits", self._view.work.with_dated(dated))
        else:
            self.ask_visits(visits)

    def remove(self, visit: Visit) -> None:
        work = self._view.work
        self.change("remove the visit", work.without(visit))

    def ask_visits(self, visits: Sequence[Visit]) -> None:
        work = self._view.work
        # A study asks for its own values when it is opened.
        values = None if work.norms is not None or work.lacks_its_norms else work.age_and_sex
        dialog = PatientDialog(work.name, visits, values, self._shell.parent)
        if dialog.exec():
            work = self._view.work.with_dated(dialog.visits).with_fields(name=dialog.name.text())
            self.change("change the visits", work if values is None else work.with_age_and_sex(dialog.person.values))

    def change(self, text: str, work: PatientWork) -> None:
        needs_run = not work.rests_as(self._view.work)
        self._view.edit(text, work)
        if needs_run:
            self._run()

    def add_scan(self, number: int = 0) -> None:
        """To the visit of this number, from 1, or else to the last."""

        def steps(path: Path, work: PatientWork) -> Steps:
            if not work.visits:
                raise InputError(path, "the project keeps no labels to go with it", "Add the patient's visits again")
            volume = yield partial(load.read_volume, path)
            visit = yield from self._scanned(work.visits[number - 1], volume, path)
            # A scan that is refused must not stay attached, where it would block every later run.
            if visit.id == work.visits[-1].id and work.result is not None and not work.stale:
                yield partial(with_scan, work.result, visit)
            else:
                yield lambda: next(work.with_visits({visit.id: visit}).examine(Progress()))
            if self._view.work.rests_as(work):
                self.change("add scan", self._view.work.with_visits({visit.id: visit}))

        title = f"The scan of visit {number}" if number else "The scan of the last visit"
        for path in self._shell.places.choose_files(title, one=True):
            self._shell.tasks.start(steps(path, self._view.work))

    def edit_noise(self) -> None:
        def set_noise(noise: Repeatability) -> None:
            self.change("set noise", self._view.work.changed(noise=noise))

        def from_file(path: Path) -> Steps:
            set_noise((yield partial(Repeatability.read, path)))

        def from_rescans(paths: list[Path]) -> Steps:
            if (visits := (yield from self.brains(paths))) is None:
                raise InputError("One of the rescans", *NO_BRAIN)
            set_noise((yield from self._shell.tasks.long("patient", "Noise", partial(brain_repeatability, visits))))

        answers = default, opening, _ = "Default", "Open a file…", "Estimate from rescans…"
        text = (
            "Where a visit has no scan, change is judged against how much the labels of rescans differ. "
            f"The noise is {self._view.work.noise.whose([])}."
        )
        answer = ask(self._shell.parent, text, *answers)
        if answer == default:
            set_noise(Repeatability())
        elif answer == opening:
            for path in self._shell.places.choose_files("The noise of whole brains", "*.json", one=True):
                self._shell.tasks.start(from_file(path))
        elif answer and (paths := chosen_rescans(self._shell)):
            self._shell.tasks.start(from_rescans(paths))


def _is_named(visit: Visit) -> bool:
    return bool(named_labels(visit.labelling)) and not visit.labelling.doubt_of_names
