"""The window's work on one patient. Every edit gives a new one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.patient.local_controls import LocalControls
from homolog.core.analysis.patient.person import Particulars
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.patient.run import examine
from homolog.core.analysis.study.controls import AGE, SEX, role_of
from homolog.core.analysis.study.result import Cohort
from homolog.core.anatomy.structure_names import StructureName, named_labels
from homolog.core.anatomy.subject import Subject, dated_together
from homolog.core.anatomy.visit import Visit
from homolog.core.base.progress import Progress
from homolog.core.base.sources import Source
from homolog.core.project.project import Input, Project


@dataclass(frozen=True, eq=False)
class PatientWork:
    """The `visits` are in order. The `result` is `stale` once anything that it rests on has changed.

    A file does not hold the `norms`, which are other people's data. `against` names the controls among them, and
    `values` are the patient's. The `comment` is as last written, and a result has only one that was written about it.
    """

    visits: tuple[Visit, ...] = ()
    name: str = ""
    comment: str = ""
    noise: Repeatability = field(default_factory=Repeatability)
    norms: Cohort | None = None
    against: str | None = None
    values: dict[str, str] = field(default_factory=dict)
    result: Patient | None = None
    stale: bool = False
    local_controls: LocalControls | None = None
    reuse: Reuse = field(default_factory=Reuse)
    patient_id: str = ""
    reader: str = ""

    @classmethod
    def of(cls, patient: Patient) -> PatientWork:
        return cls(
            visits=patient.subject.visits if patient.subject else (),
            name=patient.name,
            patient_id=patient.patient_id,
            reader=patient.reader,
            comment=patient.comment,
            noise=patient.repeatability,
            against=patient.against,
            values=dict(patient.values),
            result=patient,
            local_controls=patient.local_controls,
        )

    @property
    def sources(self) -> list[Source]:
        return [*Subject(self.visits).sources, *(self.result.sources if self.result else ())]

    @property
    def values_in_use(self) -> dict[str, str]:
        """Without a study as norms, those that the shipped ones allow for."""
        if self.norms is not None:
            return self.values
        return {name: value for name, value in self.values.items() if Particulars.takes(name, value)}

    @property
    def norms_in_use(self) -> Cohort | LocalControls | None:
        return self.local_controls if self.norms is None else self.norms

    @property
    def against_in_use(self) -> str | None:
        return None if self.norms is None else self.against

    @property
    def lacks_its_norms(self) -> bool:
        """Whether the result has centiles that a run would lose, as after the project has been opened again."""
        had_study = self.result is not None and bool(self.result.norms) and not self.result.shipped_norms
        return had_study and self.norms_in_use is None

    @property
    def comment_is_held_back(self) -> bool:
        return self.result is not None and self.result.comment != self.comment

    def rests_as(self, other: PatientWork) -> bool:
        """Whether a run of either would give the same."""

        def basis(work: PatientWork) -> object:
            visits = [(visit.labelling, visit.date, visit.scan_digest) for visit in work.visits]
            return visits, work.noise, work.norms_in_use, work.against_in_use, work.values_in_use

        return basis(self) == basis(other)

    def changed(self, **changes: Any) -> PatientWork:
        edited = replace(self, **changes)
        return edited if edited.rests_as(self) else replace(edited, stale=self.result is not None)

    def with_visits(self, current: Mapping[str, Visit]) -> PatientWork:
        """With its visits as they now are, by their ids."""
        visits = tuple(current.get(visit.id, visit) for visit in self.visits)
        return self if visits == self.visits else self._with_ordered(visits)

    def with_dated(self, visits: Sequence[Visit]) -> PatientWork:
        """With these visits in place of its own, each with its `date` or all without."""
        dates = [visit.date for visit in visits if visit.date]
        return self._with_ordered(dated_together(visits, dates))

    def _with_ordered(self, visits: Sequence[Visit]) -> PatientWork:
        visits = sorted(visits, key=lambda visit: visit.time or 0)
        # The part of a scan that a result keeps is of the visit that was last when it was made.
        same_last = bool(visits and self.visits) and visits[-1].id == self.visits[-1].id
        result = self.result if same_last or self.result is None else replace(self.result, scan=None, scan_check=None)
        return self.changed(visits=tuple(visits), result=result)

    @property
    def age_and_sex(self) -> dict[str, str]:
        """As far as the user has given them."""
        given = Particulars().given(self.values_in_use)
        return {name: text for name, text in ((AGE, given.age and f"{given.age:g}"), (SEX, given.sex)) if text}

    def with_age_and_sex(self, values: Mapping[str, str]) -> PatientWork:
        others = {name: value for name, value in self.values.items() if role_of(name) not in (AGE, SEX)}
        return self.changed(values=others | dict(values))

    @property
    def report_fields(self) -> dict[str, Any]:
        return {"name": self.name, "patient_id": self.patient_id, "reader": self.reader}

    def with_fields(self, **fields: Any) -> PatientWork:
        """Any of the `report_fields`."""
        return replace(self, **fields, result=self.result and replace(self.result, **fields))

    def commented(self, comment: str) -> PatientWork:
        return replace(self, comment=comment, result=self.result and replace(self.result, comment=comment))

    def without(self, visit: Visit) -> PatientWork:
        """An age that the user gave was that of the last visit, and goes with it."""
        others = [other for other in self.visits if other.id != visit.id]
        work = self.with_dated(others) if others else replace(self, visits=(), result=None, stale=False)
        if visit.id != self.visits[-1].id:
            return work
        return work.changed(values={name: value for name, value in self.values.items() if role_of(name) != AGE})

    def with_result(self, result: Patient) -> PatientWork:
        """It takes on the fields, the part of the scan that a saved project has, and a comment that is about it."""
        if result.scan is None and self.result is not None:
            result = replace(result, scan=self.result.scan, scan_check=self.result.scan_check)
        comment = self.comment
        if self.result is not None:
            is_same_result = not self.stale and result.norms == self.result.norms
            comment = self.result.comment if is_same_result else ""
        return replace(self, result=replace(result, **self.report_fields, comment=comment), stale=False)

    def examine(self, progress: Progress) -> Iterator[Patient]:
        subject = Subject(self.visits)
        return examine(
            subject, self.noise, self.norms_in_use, self.values_in_use, progress, self.against_in_use, self.reuse
        )

    def as_match(self, name: StructureName) -> Project:
        """One structure over the visits or, of a single visit, against its twin."""
        wanted = [name] if len(self.visits) > 1 else [name, name.twin]
        inputs: list[Input] = []
        for visit in self.visits:
            for labels in filter(None, map(named_labels(visit.labelling).get, wanted)):
                time = visit.time if len(wanted) == 1 else None
                inputs.append((replace(visit, scan=None, time=time).shape_of(labels), visit))
        settings = replace(Project().settings, repeatability=self.noise, mirror=len(wanted) > 1 or None)
        return Project(settings=settings).with_inputs(inputs).with_scans()
