"""A patient's report. Its first page stands alone."""

from __future__ import annotations

from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.analysis.patient.result import Patient
from homolog.core.base.errors import InputError
from homolog.core.report import patient_fields, patient_labels, patient_tables, patient_wording
from homolog.core.report.impression import impression
from homolog.core.report.pages import Pages
from homolog.core.report.wording import overall_title, quality_lines
from homolog.core.viz import patient_views
from homolog.core.viz.brain_scene import brain_scene
from homolog.core.viz.cameras import cameras, standard_views
from homolog.core.viz.figure import scene_figure
from homolog.core.viz.label_figure import labels_figure, overview_figure
from homolog.core.viz.patient_figures import centiles_figure, charts_figure, slices_figure

TITLE = "Deep brain volumes"
# With more columns, the table needs a smaller type to fit the page.
ROOMY_COLUMNS = 7
# With more still, it goes without those that stand elsewhere.
MOST_COLUMNS = 9
SPARED_COLUMNS = ("change (ml)", "labels")
OVERVIEWS = ("Oblique", "Inferior")
# In inches.
OVERVIEW_WIDTH = 5.8


def patient_report(patient: Patient) -> tuple[str, dict[str, bytes]]:
    if not patient.finished:
        raise InputError("patient", "the run was stopped before its maps were made", "Run it again")
    pages = Pages()
    _first_page(pages, patient)
    _in_full(pages, patient)
    if placed := [structure for structure in patient.in_reading_order if structure.normative is not None]:
        pages.heading("Volumes among the norms", new_page=True)
        pages.small_print("The lines are the centiles 5, 50 and 95, and the dots are the patient's visits.")
        pages.figure(centiles_figure(placed))
    for structure in patient.findings:
        _finding(pages, patient, structure)
    if patient.label_verdict is not None:
        _show_labels(pages, patient)
    return pages.finish(
        TITLE,
        patient.verdict,
        patient_wording.methods(patient),
        overall_title(patient),
        qualities=quality_lines(patient),
        running_title=patient_fields.running_title(patient),
    )


def _first_page(pages: Pages, patient: Patient) -> None:
    pages.fields(patient_fields.person_fields(patient))
    pages.boxed("Impression", " ".join(impression(patient)))
    if patient.subject is not None:
        pages.figure(overview_figure(patient.subject.visits[-1]))
    grid, columns = patient_tables.sides_grid(patient)
    pages.table(grid, groups=[("", 1), ("Left", columns), ("Right", columns), ("", 1)])
    pages.small_print(f"{patient_tables.sides_key(patient)} {patient_labels.others_line(patient)}")
    if charts := charts_figure(patient):
        pages.figure(charts)
    pages.notes(patient_fields.basis_fields(patient))
    pages.fields({"Comment": patient.comment or "\n"})


def _in_full(pages: Pages, patient: Patient) -> None:
    pages.heading("Findings in full", new_page=True)
    pages.lines(*patient_wording.finding_lines(patient))
    grid = patient_tables.structure_grid(patient)
    if len(grid.headings) > MOST_COLUMNS:
        grid = grid.only(place for place, heading in enumerate(grid.headings) if heading not in SPARED_COLUMNS)
    pages.table(grid, points=8 if len(grid.headings) <= ROOMY_COLUMNS else 7)
    pages.small_print(patient_tables.key_line(patient))
    if overview := brain_scene(patient, patient_views.usual_mode(patient, None)):
        views = cameras(overview.surfaces[0].shape)
        shown = {name: views[name] for name in OVERVIEWS if name in views} or dict([next(iter(views.items()))])
        pages.figure(scene_figure(overview, shown, OVERVIEW_WIDTH))


def _finding(pages: Pages, patient: Patient, structure: StructureResult) -> None:
    if structure.shape is None or not structure.maps:
        return
    pages.heading(structure.name.title, new_page=True)
    pages.lines(patient_wording.finding_text(patient, structure), patient_wording.structure_line(structure))
    scene = patient_views.structure_scene(patient, structure, patient_views.usual_mode(patient, structure))
    pages.figure(scene_figure(scene, standard_views(structure.shape)))
    pages.figure(slices_figure(patient, structure))
    pages.table(patient_tables.region_grid(structure), points=7)


def _show_labels(pages: Pages, patient: Patient) -> None:
    """On the scans of the first visit and the last, between which change is measured."""
    pages.heading("The labels on the scan", new_page=True)
    visits = dict(enumerate(patient.subject.visits if patient.subject else (), 1))
    for number, visit in visits.items():
        if visit.reading is not None and number in (1, len(visits)):
            pages.figure(labels_figure(visit, f"Visit {number}" if len(visits) > 1 else ""))
    if (doubts := patient_labels.doubts_grid(patient)).rows:
        pages.table(doubts, wrapping=True)
