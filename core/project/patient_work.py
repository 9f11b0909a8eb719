"""The window's work on one patient. Every edit gives a new one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.anatomy.dates import visit_times
from homolog.core.anatomy.deep import Deep, deep_labels
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.volume import Volume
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

    A file does not hold the `norms`, which are other people's data. `values` are the patient's, for them.
    """

    visits: tuple[PatientVisit, ...] = ()
    name: str = ""
    comment: str = ""
    noise: Repeatability = field(default_factory=Repeatability)
    norms: BrainCohort | None = None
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

    def rests_as(self, other: PatientWork) -> bool:
        """Whether a run of either would give the same."""
        own, theirs = (
            ([(visit.origin.layers, visit.date) for visit in work.visits], work.noise, work.norms, work.values_in_use)
            for work in (self, other)
        )
        return own == theirs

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

    def worded(self, name: str, comment: str) -> PatientWork:
        result = self.result and replace(self.result, name=name, comment=comment)
        return replace(self, name=name, comment=comment, result=result)

    def with_scan(self, scan: Volume, scanned: Patient) -> PatientWork:
        """`scanned` is the result with its part of the last visit's `scan`."""
        last = [replace(own, origin=replace(own.origin, scan=scan)) for own in self.visits[-1:]]
        return replace(self, visits=(*self.visits[:-1], *last)).with_result(scanned)

    def with_result(self, result: Patient) -> PatientWork:
        """It takes on the words, and the part of the scan that a saved project still has."""
        if result.scan is None and self.result is not None:
            result = replace(result, scan=self.result.scan, scan_check=self.result.scan_check)
        return replace(self, result=result, stale=False).worded(self.name, self.comment)

    def subject(self) -> Subject:
        visits = [replace(own.origin.visit(own.name), scan=own.origin.scan) for own in self.visits]
        return Subject.of(visits, [own.date for own in self.visits if own.date])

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
