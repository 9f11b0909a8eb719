"""A patient's report. Its first page stands alone."""

from __future__ import annotations

from homolog.core.analysis.patient.result import Patient
from homolog.core.base.errors import InputError
from homolog.core.report import patient_labels, patient_tables, patient_wording
from homolog.core.report.pages import Pages
from homolog.core.report.wording import overall_title, quality_lines
from homolog.core.viz import patient_views
from homolog.core.viz.cameras import cameras, standard_views
from homolog.core.viz.figure import scene_figure
from homolog.core.viz.label_figure import labels_figure
from homolog.core.viz.patient_figures import PANELS, centiles_figure, findings_figure

# With more columns, the table needs a smaller type to fit the page.
ROOMY_COLUMNS = 7


def patient_report(patient: Patient) -> tuple[str, dict[str, bytes]]:
    if not patient.finished:
        raise InputError("patient", "the run was stopped before its maps were made", "Run it again")
    pages = Pages()
    findings = patient.findings
    judged = overall_title(patient)
    pages.lines(f"{patient_wording.visits_line(patient)} {patient_labels.origin_line(patient)}".strip())
    pages.heading("Findings")
    pages.lines(*patient_wording.finding_lines(patient, most=PANELS - 1))
    bold = [number for number, structure in enumerate(patient.structures) if structure.has_finding]
    grid = patient_tables.structure_grid(patient)
    pages.table(grid, bold, points=8 if len(grid.headings) <= ROOMY_COLUMNS else 7)
    pages.small_print(f"{patient_labels.others_line(patient)} {patient_tables.key_line(patient)}".strip())
    if shown := patient_views.most_notable(patient)[: PANELS - 1]:
        pages.figure(findings_figure(patient, shown))
    pages.heading("Comment")
    pages.field(patient.comment)
    if patient.verdict.level == "good":
        pages.small_print(f"{judged}: good. This judges the computation, and says nothing of health.")

    if placed := [structure for structure in patient.structures if structure.normative is not None]:
        pages.heading("Volumes among the norms", new_page=True)
        pages.small_print("The lines are the centiles 5, 50 and 95, and the dots are the patient's visits.")
        pages.figure(centiles_figure(placed))
    if overview := patient_views.brain_scene(patient, patient_views.usual_mode(patient, None)):
        pages.heading("The whole brain", new_page=True)
        views = cameras(overview.surfaces[0].shape)
        pages.figure(scene_figure(overview, dict(list(views.items())[index] for index in (1, 2, 5, 6))))
    if patient.label_verdict is not None:
        _show_labels(pages, patient)
    for number, structure in enumerate(findings):
        pages.heading(structure.name.title, new_page=number > 0 or patient.label_verdict is not None)
        pages.lines(patient_wording.finding_text(patient, structure), patient_wording.structure_line(structure))
        if structure.shape is not None and structure.maps:
            scene = patient_views.structure_scene(patient, structure, patient_views.usual_mode(patient, structure))
            pages.figure(scene_figure(scene, standard_views(structure.shape)))
            if number >= PANELS - 1:
                pages.figure(findings_figure(patient, [structure]))
            pages.table(patient_tables.region_grid(structure))
    title = patient.name or "Homolog report"
    qualities = quality_lines(patient)
    return pages.finish(title, patient.verdict, patient_wording.methods(patient), judged, qualities=qualities)


def _show_labels(pages: Pages, patient: Patient) -> None:
    """On the scans of the first visit and the last, between which change is measured."""
    pages.heading("The labels on the scan")
    visits = dict(enumerate(patient.subject.visits if patient.subject else (), 1))
    for number, visit in visits.items():
        if visit.reading is not None and number in (1, len(visits)):
            pages.figure(labels_figure(visit, f"Visit {number}" if len(visits) > 1 else ""))
    if (doubts := patient_labels.doubts_grid(patient)).rows:
        pages.table(doubts, wrapping=True)
