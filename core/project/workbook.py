"""All that the window works on, and saves as one file: its matches, a patient, a study and a segmentation."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.segmenting import segment
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import ask, is_current, obstacle_to_asking, run_study, templates_of
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.templates import Templates
from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.labelling import Edit
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.sources import Source
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.evidence import map_shape
from homolog.core.labelling.refine import Segmentation
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.project import Project

# A part of a workbook: the number of one of its matches, or the name of another field.
Slot = int | Literal["patient", "study", "segmenting"]


@dataclass(frozen=True, eq=False)
class StudyWork:
    """The `study` as the form has it, and the `cohort` that came of it when it was as it `ran`.

    A file holds no path, and so neither `table` nor `ran`. By `key` the computer that made it finds them again.
    `templates` are another study's, to be matched to. `visits` are those of the subjects that have been opened on
    another page. The cohort is `stale` once their labels have been edited.
    """

    study: Study = field(default_factory=Study)
    cohort: Cohort | None = None
    table: Path | None = None
    ran: Study | None = None
    key: str = ""
    templates: Templates | None = None
    visits: tuple[Visit, ...] = ()
    stale: bool = False

    @property
    def edits(self) -> list[Edit]:
        return [edit for visit in self.visits for edit in visit.labelling.edits]

    def with_visits(self, current: Mapping[str, Visit]) -> StudyWork:
        """With its visits as they now are, by their ids."""
        followed = replace(self, visits=tuple(current.get(visit.id, visit) for visit in self.visits))
        if followed.visits == self.visits:
            return self
        return replace(followed, stale=self.stale or followed.edits != self.edits)

    def opening(self, visit: Visit) -> StudyWork:
        return replace(self, visits=(*(other for other in self.visits if other.id != visit.id), visit))

    @property
    def matched_as_asked(self) -> bool:
        """Whether the cohort's templates are those that are now chosen, and its labels as they now are."""
        assert self.cohort is not None
        if self.stale:
            return False
        if self.templates is None:
            return not self.cohort.most_complete.borrowed
        used = {template.surface.key for template in templates_of(self.cohort).structures}
        return used <= {template.surface.key for template in self.templates.structures}

    @property
    def can_run(self) -> bool:
        return self.table is not None or (self.cohort is not None and self.cohort.sheet is not None)

    def answer(self, progress: Progress) -> Cohort:
        """From the matches that it has, if they will do, and else from the table."""
        earlier = self.cohort
        if self.table is None:
            assert earlier is not None
            if not self.matched_as_asked:
                raise InputError("study", "another template or an edited label changes the matches", "Open its table")
            return ask(earlier, self.study, progress)
        reusable = earlier and self.matched_as_asked and not obstacle_to_asking(earlier, self.study)
        read_alike = self.ran is None or not self.study.matching_differs(self.ran)
        if earlier and reusable and read_alike and is_current(earlier, self.table, self.study):
            return ask(earlier, self.study, progress)
        return run_study(self.table, self.study, progress, templates=self.templates, opened=self.visits)

    @property
    def out_of_date(self) -> bool:
        if self.cohort is None:
            return False
        if not self.matched_as_asked:
            return True
        return self.study != self.ran if self.ran else self.study.without_paths != self.cohort.study


@dataclass(frozen=True, eq=False)
class SegmentWork:
    """The steps from a `scan` to what is `found`. `captions` name the files that were chosen for them.

    A file holds only the part of the scan `around` the structure, and not the `prior`, which is other people's data.
    A name as the prior stands for that structure of the atlas.
    """

    name: str = ""
    scan: Volume | None = None
    around: Scan | None = None
    probabilities: Volume | None = None
    prior: Cohort | StructureName | None = None
    found: Segmentation | None = None
    captions: dict[str, str] = field(default_factory=dict)
    sources: tuple[Source, ...] = ()

    def with_scan(self, scan: Volume, caption: str) -> SegmentWork:
        """A map belongs to the scan that it was made from, and goes with it."""
        captions = self.captions | {"scan": caption, "map": ""}
        return SegmentWork(scan.name, scan, prior=self.prior, captions=captions, sources=scan.sources)

    def with_map(self, probabilities: Volume, caption: str) -> SegmentWork:
        return replace(
            self,
            name=self.name if self.scan else probabilities.name,
            around=scan_around(map_shape(probabilities), self.scan, self.name) if self.scan else None,
            probabilities=probabilities,
            found=None,
            captions=self.captions | {"map": caption},
            sources=(self.scan.sources if self.scan else ()) + probabilities.sources,
        )

    def with_atlas(self, name: StructureName) -> SegmentWork:
        return replace(self, prior=name, captions=self.captions | {"prior": f"The atlas's {name.text}"})

    def mended(self, progress: Progress) -> SegmentWork:
        study = self.prior if isinstance(self.prior, Cohort) else None
        structure = self.prior.text if isinstance(self.prior, StructureName) else None
        found = segment(self.probabilities, study, structure=structure, name=self.name, progress=progress)
        return replace(self, found=found)

    def with_prior(self, prior: Cohort, caption: str) -> SegmentWork:
        return replace(self, prior=prior, captions=self.captions | {"prior": f"{caption}, {len(prior.ids)} subjects"})


@dataclass(frozen=True, eq=False)
class Workbook:
    """There is one of `matches` for each structure that has been looked at, and one is `shown`, as is a `page`."""

    matches: tuple[Project, ...] = field(default_factory=lambda: (Project(),))
    shown: int = 0
    patient: PatientWork = field(default_factory=PatientWork)
    study: StudyWork = field(default_factory=StudyWork)
    segmenting: SegmentWork = field(default_factory=SegmentWork)
    page: str = "match"
    display: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, work: Workbook | Project | Cohort | Patient) -> Workbook:
        if isinstance(work, Patient):
            return cls(patient=PatientWork.of(work), page="patient")
        if isinstance(work, Cohort):
            templates = templates_of(work) if work.most_complete.borrowed else None
            return cls(study=StudyWork(work.study, work, templates=templates), page="study")
        return cls((work,)) if isinstance(work, Project) else work

    @property
    def parts(self) -> list[object]:
        return [*self.matches, self.patient, self.study, self.segmenting]

    @property
    def is_empty(self) -> bool:
        """Of anything that a file would keep."""
        return self.working_page == "start"

    @property
    def has_more_than_study(self) -> bool:
        """Whether it has a finished study, and other work or a subject's labels beside it."""
        return self.study.cohort is not None and bool(self.visits or not replace(self, study=StudyWork()).is_empty)

    @property
    def working_page(self) -> str:
        """The page on show if it has work on it, and else the first that has."""
        work = {
            "match": any(project.views or project.result for project in self.matches),
            "patient": self.patient.visits or self.patient.result,
            "study": self.study.key or self.study.cohort,
            "segmenting": self.segmenting.probabilities,
        }
        return next((page for page in (self.page, *work) if work.get(page)), "start")

    @property
    def sources(self) -> list[Source]:
        found = [source for project in self.matches for view in project.views for source in view.sources]
        found += self.patient.sources
        return [*found, *(self.study.cohort.sources if self.study.cohort else ()), *self.segmenting.sources]

    @property
    def main_work(self) -> Project | Cohort | Patient:
        """For a program that expects one result: the one that was on show, and else the first that there is."""
        project = self.matches[self.shown]
        results = {
            "match": project if project.result else None,
            "patient": self.patient.result,
            "study": self.study.cohort,
        }
        return next(filter(None, [results.get(self.page), *results.values()]), project)

    def part(self, slot: Slot) -> Any:
        return self.matches[slot] if isinstance(slot, int) else getattr(self, slot)

    def with_part(self, slot: Slot, part: Any) -> Workbook:
        """The other pages follow what it has changed of their visits. A match may be put one beyond the last."""
        workbook = self.with_visits({visit.id: visit for visit in visits_in(part)})
        if isinstance(slot, int):
            return replace(workbook, matches=(*workbook.matches[:slot], part, *workbook.matches[slot + 1 :]))
        return replace(workbook, **{slot: part})

    @property
    def visits(self) -> dict[str, Visit]:
        """By their ids. Every page that has one of them has this very object."""
        return {visit.id: visit for part in self.parts for visit in visits_in(part)}

    def with_visits(self, current: Mapping[str, Visit]) -> Workbook:
        matches = tuple(project.with_visits(current) for project in self.matches)
        patient = self.patient.with_visits(current)
        return replace(self, matches=matches, patient=patient, study=self.study.with_visits(current))


def visits_in(part: object) -> tuple[Visit, ...]:
    """A segmentation has no labels yet."""
    return part.visits if isinstance(part, Project | PatientWork | StudyWork) else ()
