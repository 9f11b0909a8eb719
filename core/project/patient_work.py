"""The window's work on one patient. Every edit gives a new one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.patient.run import examine
from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.anatomy.dates import visit_times
from homolog.core.anatomy.deep import Deep, deep_labels
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.volume import Volume
from homolog.core.progress import Progress
from homolog.core.project.origins import Origin
from homolog.core.project.project import Project
from homolog.core.project.siblings import with_own_scan
from homolog.core.sources import Source


@dataclass(frozen=True, eq=False)
class PatientVisit:
    """`date` is as the user wrote it, or empty."""

    name: str
    origin: Origin
    date: str = ""

    @classmethod
    def of(cls, visit: Visit) -> PatientVisit:
        return cls(visit.layers[0].name, Origin.of(visit), visit.date)


@dataclass(frozen=True, eq=False)
class PatientWork:
    """The `visits` are in order. The `result` is `stale` once anything that it rests on has changed.

    A file does not hold the `norms`, which are other people's data. `against` names the controls among them, and
    `values` are the patient's. The `comment` is as last written, and a result has only one that was written about it.
    """

    visits: tuple[PatientVisit, ...] = ()
    name: str = ""
    comment: str = ""
    noise: Repeatability = field(default_factory=Repeatability)
    norms: BrainCohort | None = None
    against: str | None = None
    values: dict[str, str] = field(default_factory=dict)
    result: Patient | None = None
    stale: bool = False

    @classmethod
    def of(cls, patient: Patient) -> PatientWork:
        return cls(name=patient.name, comment=patient.comment, result=patient)

    @property
    def sources(self) -> list[Source]:
        origins = [visit.origin for visit in self.visits]
        found = [source for own in origins for layer in own.layers for source in layer.blank.sources]
        return [*found, *(self.result.sources if self.result else ())]

    @property
    def values_in_use(self) -> dict[str, str]:
        return {} if self.norms is None else self.values

    @property
    def against_in_use(self) -> str | None:
        return None if self.norms is None else self.against

    @property
    def lacks_its_norms(self) -> bool:
        """Whether the result has centiles that a run would lose, as after the project has been opened again."""
        return self.norms is None and self.result is not None and bool(self.result.norms)

    @property
    def comment_is_held_back(self) -> bool:
        return self.result is not None and self.result.comment != self.comment

    def rests_as(self, other: PatientWork) -> bool:
        """Whether a run of either would give the same."""

        def basis(work: PatientWork) -> object:
            visits = [(visit.origin.layers, visit.date) for visit in work.visits]
            return visits, work.noise, work.norms, work.against_in_use, work.values_in_use

        return basis(self) == basis(other)

    def changed(self, **changes: Any) -> PatientWork:
        edited = replace(self, **changes)
        return edited if edited.rests_as(self) else replace(edited, stale=self.result is not None)

    def with_visits(self, visits: Sequence[PatientVisit]) -> PatientWork:
        if visits and all(visit.date for visit in visits):
            times = dict(zip(visits, visit_times([visit.date for visit in visits]), strict=True))
            visits = sorted(visits, key=times.__getitem__)
        # The part of a scan that a result keeps is of the visit that was last when it was made.
        same_last = bool(visits and self.visits) and visits[-1].origin is self.visits[-1].origin
        result = self.result if same_last or self.result is None else replace(self.result, scan=None, scan_check=None)
        return self.changed(visits=tuple(visits), result=result)

    def named(self, name: str) -> PatientWork:
        return replace(self, name=name, result=self.result and replace(self.result, name=name))

    def commented(self, comment: str) -> PatientWork:
        return replace(self, comment=comment, result=self.result and replace(self.result, comment=comment))

    def with_scan(self, scan: Volume, scanned: Patient) -> PatientWork:
        """`scanned` is the result with its part of the last visit's `scan`."""
        last = [replace(own, origin=replace(own.origin, scan=scan)) for own in self.visits[-1:]]
        return replace(self, visits=(*self.visits[:-1], *last)).with_result(scanned)

    def with_result(self, result: Patient) -> PatientWork:
        """It takes on the name, the part of the scan that a saved project still has, and a comment that is about it."""
        if result.scan is None and self.result is not None:
            result = replace(result, scan=self.result.scan, scan_check=self.result.scan_check)
        comment = self.comment
        if self.result is not None:
            is_same_result = not self.stale and result.norms == self.result.norms
            comment = self.result.comment if is_same_result else ""
        return replace(self, result=replace(result, name=self.name, comment=comment), stale=False)

    def subject(self) -> Subject:
        visits = [replace(own.origin.visit(own.name), scan=own.origin.scan) for own in self.visits]
        return Subject.of(visits, [own.date for own in self.visits if own.date])

    def examine(self, progress: Progress) -> Iterator[Patient]:
        return examine(self.subject(), self.noise, self.norms, self.values_in_use, progress, self.against_in_use)

    def as_match(self, deep: Deep) -> Project:
        """One structure over the visits or, of a single visit, against its twin."""
        visits = self.subject().visits
        wanted = [deep] if len(visits) > 1 else [deep, deep.twin]
        shapes = []
        origins = []
        for visit, own in zip(visits, self.visits, strict=True):
            labels = deep_labels(visit)
            for found in filter(None, map(labels.get, wanted)):
                shapes.append(with_own_scan(replace(visit, scan=None).shape_of(found), own.origin))
                origins.append(own.origin)
        settings = replace(Project().settings, repeatability=self.noise, mirror=len(wanted) > 1 or None)
        return Project(settings=settings).adding(shapes, origins)
