"""The project tree: the people or visits, the structures that they have, and the results."""

from __future__ import annotations

from dataclasses import dataclass

from homolog.core.geometry.repair import counted
from homolog.core.project.project import Project
from homolog.core.project.structures import offers, structure_title
from homolog.core.project.workbook import Workbook
from homolog.core.report import wording
from homolog.core.report.structure_wording import head_count
from homolog.core.report.study_wording import scope

# What a click on a row asks for: a kind of thing, and which of them.
Target = tuple[str, int]


@dataclass(frozen=True)
class Node:
    """`kind` chooses the icon. A `current` row is on show. A row without a `target` is a heading."""

    title: str
    detail: str = ""
    kind: str = ""
    target: Target | None = None
    children: tuple[Node, ...] = ()
    current: bool = False
    folded: bool = False
    notes: tuple[str, ...] = ()


def project_tree(workbook: Workbook) -> list[Node]:
    project = workbook.matches[workbook.shown]
    sections = [
        _visits(workbook),
        _inputs(project),
        _files(workbook),
        _results(workbook),
        _structures(project),
        _subjects(workbook),
    ]
    return [section for section in sections if section.children]


def _inputs(project: Project) -> Node:
    shapes = project.shapes
    if any(shape.time is not None for shape in shapes):
        title, kind = "Visits of one person", "visit"
    elif {shape.side for shape in shapes} >= {"left", "right"}:
        title, kind = "Sides", "structure"
    elif shapes and all(shape.mask is not None for shape in shapes):
        title, kind = "People", "person"
    else:
        title, kind = ("Shapes", "structure") if shapes else ("Tables", "table")
    rows = []
    for index, view in enumerate(project.views):
        parts = [wording.describe(view)]
        if getattr(view, "scan", None) is not None:
            parts.append("scan")
        if index == 0 and len(project.views) > 1:
            parts.append("reference")
        if view.notes:
            parts.append(counted(len(view.notes), "note"))
        rows.append(Node(view.name, ", ".join(filter(None, parts)), kind, ("input", index), notes=view.notes))
    return Node(title, children=tuple(rows))


def _visits(workbook: Workbook) -> Node:
    rows = (
        Node(
            visit.name,
            ", ".join(filter(None, [visit.date, "scan" if visit.scan else ""])),
            "visit",
            ("patient", number),
        )
        for number, visit in enumerate(workbook.patient.visits, 1)
    )
    return Node(workbook.patient.name or "Patient", children=tuple(rows))


def _files(workbook: Workbook) -> Node:
    """What a study or a segmentation that has no result yet starts from."""
    rows = []
    if workbook.study.table is not None and workbook.study.cohort is None:
        rows.append(Node(workbook.study.table.name, "table of subjects", "table", ("study", 0)))
    if workbook.segmenting.name and workbook.segmenting.found is None:
        rows.append(Node(workbook.segmenting.name, "to be segmented", "segmenting", ("segmenting", 0)))
    return Node("Files", children=tuple(rows))


def _structures(project: Project) -> Node:
    deep: list[Node] = []
    others: list[Node] = []
    for number, offer in enumerate(offers(project)):
        row = Node(offer.title, target=("structure", number), current=offer.is_in(project))
        (deep if offer.deep else others).append(row)
    if deep and others:
        others = [Node("Other labels", children=tuple(others), folded=not any(row.current for row in others))]
    return Node("Structures", children=(*deep, *others))


def _subjects(workbook: Workbook) -> Node:
    cohort = workbook.study.cohort
    inclusions = {name: cohort.inclusions[name] for name in cohort.ids} if cohort else {}
    levels = {name: max(row, key=lambda inclusion: inclusion.gravity).state for name, row in inclusions.items()}
    rows = (
        Node(name, "" if level == "good" else level, "person", ("subject", row))
        for row, (name, level) in enumerate(levels.items())
    )
    repeated = cohort is not None and len(set(cohort.person_of.values())) < len(cohort.ids)
    title = "Scans in the study" if repeated else "People in the study"
    return Node(title, children=tuple(rows), folded=any(project.views for project in workbook.matches))


def _results(workbook: Workbook) -> Node:
    rows = []
    for number, project in enumerate(workbook.matches):
        if (result := project.result) is not None:
            judged = f"match quality: {result.verdict.level}" if result.finished else "unfinished"
            detail = "out of date" if project.out_of_date else judged
            shown = workbook.page == "match" and number == workbook.shown
            rows.append(Node(structure_title(project) or "Match", detail, "match", ("match", number), current=shown))
    if (patient := workbook.patient.result) is not None:
        detail = counted(len(patient.findings), "finding") if patient.finished else "unfinished"
        detail = "out of date" if workbook.patient.stale else detail
        rows.append(Node("Whole brain", detail, "structure", ("patient", 0), current=workbook.page == "patient"))
    if (cohort := workbook.study.cohort) is not None:
        detail = "out of date" if workbook.study.out_of_date else head_count(cohort.person_of)
        if cohort.several or cohort.single.structure:
            detail = f"{scope(cohort)}, {detail}"
        rows.append(Node("Study", detail, "study", ("study", 0), current=workbook.page == "study"))
    if workbook.segmenting.found is not None:
        shown = workbook.page == "segmenting"
        rows.append(Node("Segmentation", workbook.segmenting.name, "segmenting", ("segmenting", 0), current=shown))
    return Node("Results", children=tuple(rows))
