"""A study's report. It leads with the findings, and ends with what a paper's methods need."""

from __future__ import annotations

from homolog.core.analysis.study.result import Cohort
from homolog.core.report import structure_wording, study_methods, study_wording
from homolog.core.report.pages import Pages
from homolog.core.report.wording import Grid
from homolog.core.viz.charts import roc_figure, statistics_figure
from homolog.core.viz.study_figure import study_figure

MOST_CLUSTERS = 40
MAPS_ON_A_PAGE = 3


def study_report(cohort: Cohort) -> tuple[str, dict[str, bytes]]:
    pages = Pages()
    pages.heading("Findings")
    for line in study_wording.finding_lines(cohort):
        pages.lines(line)
    pages.lines()
    found = [row for row, structure in enumerate(study_wording.listed(cohort)) if structure in cohort.findings]
    pages.table(study_wording.structure_grid(cohort), found)
    if cohort.tested:
        pages.small_print("Each p in the table is corrected family-wise. The intervals are not.")
    pages.heading("Maps", new_page=cohort.several)
    pages.figure(study_figure(cohort))
    _clusters(pages, study_wording.cluster_grid(cohort))
    # A structure that was tested alone has had its map, and has statistics that need no correction.
    if cohort.several:
        for number, structure in enumerate(cohort.findings):
            pages.heading(study_wording.title(cohort, structure), new_page=number % MAPS_ON_A_PAGE == 0)
            pages.figure(study_figure(Cohort((structure,), {})))
    else:
        _statistics(pages, cohort)
    if cohort.discrimination is not None:
        pages.heading("Classification")
        pages.figure(roc_figure(cohort.discrimination))
    _subjects(pages, cohort)
    title = f"Homolog cohort report: {study_wording.scope(cohort)}"
    methods = study_methods.paragraphs(cohort)
    return pages.finish(title, cohort.verdict, "\n".join(methods), references=study_methods.references(cohort))


def _clusters(pages: Pages, grid: Grid) -> None:
    if not grid.rows:
        return
    pages.heading("Clusters")
    pages.table(Grid(grid.headings, grid.rows[:MOST_CLUSTERS]), points=7, wrapping=True)
    unlisted = len(grid.rows) - MOST_CLUSTERS
    more = f" The export lists {unlisted} more." if unlisted > 0 else ""
    pages.small_print(structure_wording.CLUSTER_NOTE + more)


def _statistics(pages: Pages, cohort: Cohort) -> None:
    if cohort.finding is not None:
        pages.figure(study_figure(cohort, "p_corrected"))
    pages.figure(statistics_figure(cohort.finding, cohort.single.curves))


def _subjects(pages: Pages, cohort: Cohort) -> None:
    pages.heading("Subjects")
    structure = cohort.most_complete
    groups = dict.fromkeys(cohort.ids, "")
    if (tested := structure.variables.tested) is not None and tested.levels and len(set(tested.values)) > 1:
        groups |= dict(zip(structure.ids, map(str, tested.cells()), strict=True))
    for group in dict.fromkeys(groups.values()):
        person_of = {name: person for name, person in cohort.person_of.items() if groups[name] == group}
        pages.lines(f"{group or 'Included'} ({structure_wording.head_count(person_of)}): {', '.join(person_of)}.")
    for name in cohort.inclusions:
        if fault := study_wording.subject_text(cohort, name):
            pages.small_print(f"{name}: {fault}")
