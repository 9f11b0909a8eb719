"""What is slow to work out the first time, done in the background before the window asks for it."""

from __future__ import annotations

from importlib import import_module

from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.people.space import PeopleSpace
from homolog.core.analysis.study.result import Cohort
from homolog.core.project.project import Project
from homolog.core.project.structures import offers
from homolog.core.project.workbook import SegmentWork, Workbook
from homolog.core.viz.borders import shading_normals
from homolog.core.viz.brain_scene import brain_scene
from homolog.core.viz.colouring import colouring
from homolog.core.viz.patient_views import label_picture
from homolog.core.viz.people_picture import frame_of
from homolog.core.viz.segmentation_views import segmentation_scene
from homolog.core.viz.slices import usual_window


def load_3d() -> None:
    """The slow imports that the first shape needs."""
    import_module("homolog.widgets.views.surface_views")
    import_module("matplotlib.cm")


def ready_project(project: Project) -> Project:
    load_3d()
    for shape in project.shapes:
        _ = shape.millilitres, shape.known_side, shape.surface.is_closed, shading_normals(shape.surface)
        if shape.scan is not None:
            usual_window(shape.scan)
    offers(project)
    if project.result is not None:
        ready_match(project.result)
    return project


def ready_match(result: Match) -> None:
    _ = result.assessment, result.region_differences, result.finished and result.part_volumes, colouring(result)


def ready_patient(patient: Patient) -> Patient:
    load_3d()
    if scene := brain_scene(patient, ""):
        shading_normals(scene.surfaces[0].surface)
        usual_window(patient.scan or label_picture(patient))
    return patient


def ready_study(result: Cohort) -> Cohort:
    load_3d()
    for cohort in result.structures:
        _ = cohort.scores, cohort.maps, cohort.significant, cohort.cluster_modes, cohort.group_modes
    _ = result.verdict
    return result


def ready_people(space: PeopleSpace) -> PeopleSpace:
    load_3d()
    _ = frame_of(space), space.offered_axes, space.columns, space.is_guess((0, 0))
    return space


def ready_segmenting(work: SegmentWork) -> SegmentWork:
    load_3d()
    scene = segmentation_scene(work)
    for layer in scene.surfaces:
        shading_normals(layer.surface)
    for scan in scene.scans:
        usual_window(scan.shape.scan or scan.scan)
    return work


def ready_workbook(workbook: Workbook) -> Workbook:
    ready_project(workbook.matches[workbook.shown])
    for project in workbook.matches:
        _ = project.result and project.result.verdict
    if workbook.patient.result is not None:
        ready_patient(workbook.patient.result)
    if workbook.study.cohort is not None:
        ready_study(workbook.study.cohort)
    ready_segmenting(workbook.segmenting)
    return workbook
