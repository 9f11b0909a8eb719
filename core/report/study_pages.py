"""A study's report. It leads with the findings, and ends with what a paper's methods need."""

from __future__ import annotations

from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.analysis.study.result import Cohort
from homolog.core.report import brain_wording, cohort_wording, study_methods
from homolog.core.report.headlines import cohort_finding
from homolog.core.report.pages import Pages
from homolog.core.report.wording import Grid
from homolog.core.viz.brain_figure import brain_figure
from homolog.core.viz.cameras import standard_views
from homolog.core.viz.charts import roc_figure, statistics_figure
from homolog.core.viz.cohort_views import map_picture
from homolog.core.viz.figure import views_figure

MOST_CLUSTERS = 40


def study_report(result: Cohort | BrainCohort) -> tuple[str, dict[str, bytes]]:
    pages = Pages()
    if isinstance(result, Cohort):
        _one_structure(pages, result)
        title = "Homolog cohort report" + f": {result.structure}" * bool(result.structure)
    else:
        _several_structures(pages, result)
        title = f"Homolog cohort report: {len(result.structures)} structures"
    if result.discrimination is not None:
        pages.heading("Classification")
        pages.figure(roc_figure(result.discrimination))
    _subjects(pages, result)
    methods = study_methods.paragraphs(result)
    return pages.finish(title, result.verdict, "\n".join(methods), references=study_methods.references(result))


def _one_structure(pages: Pages, cohort: Cohort) -> None:
    finding = cohort.finding
    pages.heading("Finding")
    pages.lines(cohort_finding(cohort).rstrip(".") + ".", *cohort_wording.finding_lines(cohort))
    for name in ("effect", "p_corrected") if finding else ("spread",):
        _map(pages, cohort, name)
    _clusters(pages, cohort_wording.cluster_grid({cohort.structure: cohort}))
    pages.figure(
        statistics_figure(finding.null if finding else None, finding.statistic if finding else 0, cohort.curves)
    )


def _several_structures(pages: Pages, brains: BrainCohort) -> None:
    pages.heading("Findings")
    for line in brain_wording.finding_lines(brains):
        pages.lines(line)
    pages.lines()
    listed = brain_wording.listed(brains)
    pages.table(brain_wording.structure_grid(brains), [row for row, own in enumerate(listed) if own in brains.findings])
    if brains.tested:
        pages.small_print("Each p is corrected over all volumes and maps. The intervals are not.")
    pages.heading("All structures", new_page=True)
    pages.figure(brain_figure(brains))
    _clusters(pages, brain_wording.cluster_grid(brains))
    for number, own in enumerate(brains.findings):
        pages.heading(brain_wording.title(brains, own), new_page=number % 3 == 0)
        _map(pages, own.cohort, "effect")


def _map(pages: Pages, cohort: Cohort, name: str) -> None:
    shape, colours = map_picture(cohort, name)
    pages.figure(views_figure(shape, colours, standard_views(shape)))


def _clusters(pages: Pages, grid: Grid) -> None:
    if not grid.rows:
        return
    pages.heading("Clusters")
    rows = grid.rows
    pages.table(Grid(grid.headings, rows[:MOST_CLUSTERS]), points=7, wrapping=True)
    more = f" The export lists {len(rows) - MOST_CLUSTERS} more." * (len(rows) > MOST_CLUSTERS)
    pages.small_print(cohort_wording.CLUSTER_NOTE + more)


def _subjects(pages: Pages, result: Cohort | BrainCohort) -> None:
    pages.heading("Subjects")
    cohort = result if isinstance(result, Cohort) else result.fullest
    groups = dict.fromkeys(result.ids, "")
    if (tested := cohort.variables.tested) is not None and tested.levels and len(set(tested.values)) > 1:
        groups |= dict(zip(cohort.ids, map(str, tested.cells()), strict=True))
    for group in dict.fromkeys(groups.values()):
        person_of = {name: person for name, person in result.person_of.items() if groups[name] == group}
        pages.lines(f"{group or 'Included'} ({cohort_wording.head_count(person_of)}): {', '.join(person_of)}.")
    if isinstance(result, Cohort):
        faults = {name: f"left out, {why}." for name, why in result.left_out.items()}
        faults |= {name: str(own) for name, own in zip(result.ids, result.verdicts, strict=True) if own.level != "good"}
    else:
        faults = {name: brain_wording.subject_text(result, name) for name in result.inclusions}
    for name, fault in faults.items():
        if fault:
            pages.small_print(f"{name}: {fault}")
