"""A study's report. It leads with the findings, and ends with what a paper's methods need."""

from __future__ import annotations

from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import further_answers
from homolog.core.base.progress import Progress
from homolog.core.report import structure_wording, study_methods, study_tables, study_wording
from homolog.core.report.pages import Pages
from homolog.core.report.wording import Grid, quality_line
from homolog.core.viz.charts import roc_figure, statistics_figure
from homolog.core.viz.study_data import data_figure
from homolog.core.viz.study_figure import study_figure

MOST_CLUSTERS = 40


def study_report(cohort: Cohort) -> tuple[str, dict[str, bytes]]:
    pages = Pages()
    further = further_answers(cohort, Progress())
    pages.heading("Question 1" if further else "Findings")
    _findings(pages, cohort)
    if (people := study_tables.people_grid(cohort)).rows:
        pages.heading("Table 1. The people")
        pages.table(people)
        pages.small_print(study_tables.PEOPLE_NOTE)
    _evidence(pages, cohort)
    for number, answer in enumerate(further, 2):
        pages.heading(f"Question {number}: {answer.study.formula}", new_page=True)
        if answer.verdict != cohort.verdict:
            pages.lines(quality_line(answer.verdict))
        _findings(pages, answer)
        _evidence(pages, answer)
    _subjects(pages, cohort)
    title = f"Homolog cohort report: {study_wording.scope(cohort)}"
    methods = study_methods.paragraphs(cohort)
    return pages.finish(title, cohort.verdict, "\n".join(methods), references=study_methods.references(cohort))


def _findings(pages: Pages, cohort: Cohort) -> None:
    headline, *lines = study_wording.finding_lines(cohort)
    pages.impression(headline)
    for line in lines:
        pages.lines(line)
    found = [row for row, structure in enumerate(study_wording.listed(cohort)) if structure in cohort.firm_findings]
    pages.table(study_wording.structure_grid(cohort), found)
    if cohort.tested:
        pages.small_print("Each p in the table is corrected family-wise. The intervals are not.")


def _evidence(pages: Pages, cohort: Cohort) -> None:
    if cohort.tested:
        shown = cohort.findings or [min(cohort.tested, key=lambda structure: structure.p)]
        title = "The data" if cohort.findings or not cohort.several else "The data of the structure with the least p"
        for number, structure in enumerate(shown):
            pages.figure(data_figure(cohort, [structure]), "" if number else title)
    if (rates := study_tables.rates_grid(cohort)).rows:
        pages.heading("Rates, and the size of a trial")
        pages.table(rates)
        pages.small_print(study_tables.trial_note(cohort))
    pages.figure(study_figure(cohort), "Maps")
    _clusters(pages, study_wording.cluster_grid(cohort))
    if (parts := study_tables.parts_grid(cohort)).rows:
        pages.heading("Parts")
        pages.table(parts)
        pages.small_print(study_tables.PARTS_NOTE)
    # A structure that was tested alone has had its map, and has statistics that need no correction.
    if cohort.several:
        for structure in (structure for structure in cohort.findings if structure.significant):
            pages.figure(study_figure(Cohort((structure,), {})), study_wording.title(cohort, structure))
    else:
        _statistics(pages, cohort)
    if cohort.discrimination is not None:
        pages.figure(roc_figure(cohort.discrimination), "Classification")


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
