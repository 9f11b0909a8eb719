"""The start page's jobs: each begins a new workbook, from the user's files or from an example."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from homolog.app.gui.opening import Opening
from homolog.app.gui.pages.match import MatchPage
from homolog.app.gui.pages.patient import PatientPage
from homolog.app.gui.pages.patient_inputs import FOLDERS
from homolog.app.gui.pages.people import PeoplePage
from homolog.app.gui.pages.segment import SegmentPage
from homolog.app.gui.pages.study import StudyPage
from homolog.app.gui.project_file import ProjectFile
from homolog.app.gui.readying import ready_project, ready_segmenting
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.matching.settings import Settings
from homolog.core.analysis.study.run import run_study
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError
from homolog.core.examples import cases
from homolog.core.io.load import is_scan
from homolog.core.io.sample import STRUCTURES
from homolog.core.project.packing import packed_visit
from homolog.core.project.project import Project
from homolog.core.project.workbook import Workbook

# Among the first files of a batch is a scan, if it has any: alone, or beside its labels.
MOST_LOOKED_AT = 2
FILES = {
    "match": "Two or more scans, label volumes, meshes or tables",
    "patient": "The scan or the label volume of each visit: of DICOM, any one slice",
    "sides": "A scan or a label volume, or the left file and the right one",
}


class Jobs:
    def __init__(
        self,
        shell: Shell,
        file: ProjectFile,
        match: MatchPage,
        patient: PatientPage,
        study: StudyPage,
        segment: SegmentPage,
        people: PeoplePage,
    ) -> None:
        self._shell = shell
        self._file = file
        self._match = match
        self._patient = patient
        self._study = study
        self._segment = segment
        self._people = people

    def begin(self, job: str) -> None:
        if not self._file.may_discard():
            return
        if job in FILES:
            if paths := self._shell.places.choose_files(FILES[job]):
                self._shell.tasks.start(self._follow(paths) if job == "patient" else self._from_files(job, paths))
            return
        page, name = (self._study, "study") if job == "study" else (self._segment, "segmenting")
        self._file.take(Workbook(page=name))
        page.browse()

    def follow_folders(self) -> None:
        if self._file.may_discard() and (paths := self._shell.places.choose_folders(FOLDERS)):
            self._shell.tasks.start(self._follow(paths))

    def open(self, paths: Sequence[Path]) -> None:
        """Files that come before any job is chosen. Scans are a patient's, and the rest are to be matched."""

        def steps() -> Steps:
            if (yield lambda: any(map(is_scan, paths[:MOST_LOOKED_AT]))):
                self._shell.document.show("patient")
                self._patient.inputs.add(paths)
            else:
                self._match.inputs.add(paths)

        self._shell.tasks.start(steps())

    def _follow(self, paths: list[Path]) -> Steps:
        """Whole brains go to the patient's page, and meshes or single masks to the matching page."""
        if (visits := (yield from self._patient.inputs.brains(paths))) is None:
            yield from self._from_files("patient", paths)
            return
        packed = yield lambda: list(map(packed_visit, visits))
        self._file.take(Workbook(page="patient"))
        self._patient.inputs.take_visits(packed)

    def _from_files(self, job: str, paths: list[Path]) -> Steps:
        opening = Opening(self._shell, both_sides=job == "sides")
        if not (inputs := (yield from opening.inputs(paths))):
            return
        # Visits often lie in different folders, and one dialog can take files from only one.
        if job == "patient" and len(inputs) == 1:
            inputs += yield from opening.inputs(self._shell.places.choose_files("The file of another visit"))
        if job != "match" and (tables := [view.name for view, _ in inputs if isinstance(view, Table)]):
            raise InputError(tables[0], "it is a table", "Give label volumes or meshes, or choose Run a study")
        project = Project(settings=Settings(mirror=job == "sides" or None)).with_inputs(inputs)
        self._file.take(Workbook((project,)), saved=False)
        complete = len(project.shapes) != 1
        if job == "patient":
            complete = complete and self._match.inputs.edit_dates()
        if job != "match":
            self._match.show_change()
        if complete:
            self._match.runs.start()

    def example(self, job: str, structure: str = STRUCTURES[0]) -> None:
        makers: dict[str, Callable[[], Project]] = {
            "match": partial(cases.three_people, structure),
            "people": partial(cases.three_people, structure),
            "sides": cases.both_sides,
        }
        if self._file.may_discard():
            self._shell.tasks.abandon()
            self._shell.say("Preparing the example…")
            others = {
                "patient": self._example_patient,
                "study": self._example_study,
                "segment": self._example_segmenting,
            }
            self._shell.tasks.start(self._example_match(job, makers[job]) if job in makers else others[job]())

    def _take(self, workbook: Workbook) -> None:
        self._shell.say("")
        self._file.take(workbook, disposable=True)

    def _example_match(self, job: str, make: Callable[[], Project]) -> Steps:
        project = yield lambda: ready_project(make())
        self._take(Workbook((project,)))
        if job == "people":
            self._people.over = "match"
        elif job == "sides":
            self._match.show_change()
        self._match.runs.start()

    def _example_patient(self) -> Steps:
        work = yield from self._shell.tasks.aside("The example", cases.whole_patient)
        self._take(Workbook(patient=work, page="patient"))
        self._patient.run()

    def _example_study(self) -> Steps:
        work = yield cases.study
        self._take(Workbook(study=replace(work, key="example"), page="study"))
        self._study.run(by_user=False)

    def _example_segmenting(self) -> Steps:
        work = yield cases.flawed_map
        study = yield cases.study
        yield partial(ready_segmenting, work)
        self._take(Workbook(segmenting=work, page="segmenting"))
        learning = partial(run_study, study.table, study.study)
        prior = yield from self._shell.tasks.long("segmenting", "Learning the shapes of a simulated study", learning)
        self._shell.document.put("segmenting", work.with_prior(prior, "A simulated study"))
        self._segment.fit(by_user=False)
