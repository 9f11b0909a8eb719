"""What the study page sets going: a run, a run without one subject, a subject as a patient, and a score."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from homolog.app.gui.actions import Handler
from homolog.app.gui.readying import ready_study
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.app.study_log import study_log
from homolog.core.analysis.study.inspection import subject_visit
from homolog.core.analysis.study.normative import read_new_subject, score_subject
from homolog.core.analysis.study.norms import offer_of
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.base.errors import Question
from homolog.core.base.progress import Progress
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.workbook import StudyWork
from homolog.core.view.study import StudyView
from homolog.widgets.dialogs import ask, ask_mirror
from homolog.widgets.patient_dialogs import NormsDialog


def _answered(work: StudyWork, progress: Progress) -> Cohort:
    with study_log():
        return ready_study(work.answer(progress))


class StudyRuns:
    def __init__(self, shell: Shell, view: StudyView) -> None:
        self._shell = shell
        self._view = view

    def start(self, *, by_user: bool = True) -> None:
        self._shell.tasks.start(self._steps(self._view.work, "run" if by_user else None))

    def exclude(self) -> None:
        """The subject on show. It is one step to undo."""
        work = self._view.work
        if (name := self._view.excludable) is not None:
            study = replace(work.study, exclude=tuple(dict.fromkeys((*work.study.exclude, name))))
            self._shell.tasks.start(self._steps(replace(work, study=study), f"exclude {name}"))

    def review_handler(self) -> Handler:
        """For the Study and the Patient page, between which a review goes."""
        view = self._view

        def title() -> str:
            return "&Review labels" if self._next_to_review == 0 else "&Review the next subject"

        return Handler(
            self._review, lambda: view.work.table and view.result and view.result.most_complete.label, title=title
        )

    @property
    def _next_to_review(self) -> int:
        """Its place in the order of the worst first. A review goes on while one of its subjects is the patient."""
        workbook = self._shell.document.workbook
        result = self._view.result
        if workbook.page != "patient" or result is None or workbook.patient.name not in result.ids:
            return 0
        return result.review_order.index(workbook.patient.name) + 1

    def _review(self) -> None:
        assert self._view.result is not None
        order = self._view.result.review_order
        if (place := self._next_to_review) == len(order):
            self._shell.document.show("study")
            self._shell.say("That was the last. Press Run if you have corrected any.")
        else:
            self._shell.say(f"{order[place]} is number {place + 1} of {len(order)}, with the worst first.")
            self.open_as_patient(order[place])

    def open_as_patient(self, subject: str | None = None) -> None:
        """By default the subject on show. Both pages then have one visit, so the study follows its edits."""
        document = self._shell.document

        def steps(table: Path, name: str) -> Steps:
            visit = yield partial(subject_visit, table, work.ran or work.study, name, work.visits)
            others = {other.id for other in document.workbook.patient.visits} - {visit.id}
            # The study keeps its own subjects, with their edits.
            unkept = others - {other.id for other in self._view.work.visits}
            if unkept and not ask(self._shell.parent, "Another patient is open.", f"Replace with {name}"):
                return
            document.edit("study", f"open {name}", self._view.work.opening(visit))
            if others or not document.workbook.patient.visits:
                document.edit("patient", f"open {name}", PatientWork((visit,), name))
            document.show("patient")

        work = self._view.work
        if work.table is not None and (subject := subject or self._view.subject) is not None:
            self._shell.tasks.start(steps(work.table, subject))

    def _steps(self, started: StudyWork, edit: str | None) -> Steps:
        before = self._view.work.study
        document = self._shell.document
        try:
            result = yield from self._shell.tasks.long("study", "Study", partial(_answered, started))
        except Question as question:
            if (mirror := self._ask_mirror(question)) is not None:
                document.edit(
                    "study", "change the study", replace(started, study=replace(started.study, mirror=mirror))
                )
                self.start()
            return
        # Excluded people become their ids.
        ran = replace(started.study, exclude=result.study.exclude)
        # The form may have been edited meanwhile, and the table undone.
        now = self._view.work
        study = ran if now.study == before else now.study
        done = replace(now, study=study, cohort=result, ran=ran, table=started.table, key=started.key)
        done = replace(done, stale=now.edits != started.edits)
        document.edit("study", edit, done) if edit else document.put("study", done)

    def _ask_mirror(self, question: Question) -> bool | None:
        if question.option != "mirror":
            raise question
        return ask_mirror(self._shell.parent, question)

    def score(self) -> None:
        def steps(cohort: Cohort, structure: StructureCohort, path: Path) -> Steps:
            name = structure.name.text if cohort.several else None
            reading = (self._view.work.ran or cohort.study).common_reading
            shape = yield partial(read_new_subject, cohort, path, name, reading)
            dialog = NormsDialog(shape.name, (yield partial(offer_of, structure)), {}, None, self._shell.parent)
            if dialog.asks and not dialog.exec():
                return
            scoring = partial(score_subject, cohort, shape, dialog.values, structure=name, against=dialog.against)
            try:
                found = yield scoring
            except Question as question:
                if (mirror := self._ask_mirror(question)) is None:
                    return
                found = yield partial(scoring, mirror=mirror)
            if structure is self._view.structure:
                self._view.show_score(shape.name, found)

        if (cohort := self._view.result) and (structure := self._view.structure):
            for path in self._shell.places.choose_files("The new subject", one=True):
                self._shell.tasks.start(steps(cohort, structure, path))
