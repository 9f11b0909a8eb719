"""What the space of people takes from the page that it lies over."""

from __future__ import annotations

from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.people.gathering import Matched, structures_of
from homolog.core.analysis.people.space import PeopleSpace
from homolog.core.analysis.study.inspection import Inspected, inspected, inspected_shapes
from homolog.core.analysis.study.result import Cohort
from homolog.core.anatomy.structure_names import named_labels
from homolog.core.project.workbook import Workbook
from homolog.core.view.tree import Target
from homolog.core.viz.brain_views import scan_layers
from homolog.core.viz.layers import ScanLayer
from homolog.core.viz.match_scans import scans_of


def finished_result(workbook: Workbook) -> Matched | None:
    if workbook.page == "study":
        return workbook.study.cohort
    project = workbook.matches[workbook.shown]
    result = workbook.patient.result if workbook.page == "patient" else project.result if project.same_shapes else None
    return result if result is not None and result.finished else None


def first_structures(result: Matched) -> str:
    """A study's are matched already. Each of a patient's takes a while, so it begins with the one that matters most."""
    names = structures_of(result)
    if isinstance(result, Patient):
        wanted = [
            *(structure.name for structure in result.findings),
            *(name for name in names if name.kind == "hippocampus"),
        ]
        names = [name for name in (*wanted, *names) if name in names][:1]
    return names[0].text if len(names) == 1 else "all"


def mark_name(workbook: Workbook, target: Target) -> str:
    """Of a row of the project tree, or nothing if that is no shape of the page on show."""
    kind, number = target
    result = finished_result(workbook)
    if kind == "subject" and isinstance(result, Cohort):
        return result.ids[number]
    if kind == "input" and isinstance(result, Match):
        return result.views[number].name
    return f"Visit {number}" if kind == "patient" and isinstance(result, Patient) else ""


def scan_of_mark(workbook: Workbook, space: PeopleSpace, row: int) -> tuple[ScanLayer, ...]:
    """With its labels' outlines. There is none if the scan is not at hand."""
    found = _inspected(workbook, space, space.ids[row]) if row < space.marks.fitted else None
    return () if found is None else scan_layers(found, space.structures[0].name.title)


def _inspected(workbook: Workbook, space: PeopleSpace, name: str) -> Inspected | None:
    if workbook.page == "study":
        work = workbook.study
        if work.table is None or work.cohort is None:
            return None
        is_label_file = name not in work.cohort.most_complete.from_scans
        return inspected(work.table, work.ran or work.study, name, work.visits, only_with_scan=is_label_file)
    if workbook.page == "patient":
        patient = workbook.patient.result
        if patient is None or patient.subject is None:
            return None
        visit = patient.subject.visits[int(name.split()[-1]) - 1]
        names = [structure.name for structure in space.structures]
        labelled = {found.title: visit.shape(found.text) for found in named_labels(visit.labelling, names)}
        return inspected_shapes(name, labelled, visit.scan, name)
    project = workbook.matches[workbook.shown]
    assert project.result is not None
    index = [shape.name for shape in project.result.shapes].index(name)
    shape = project.shapes[index]
    return Inspected(name, {shape.structure or name: shape}, scans_of(project).get(index), shape.scan)
