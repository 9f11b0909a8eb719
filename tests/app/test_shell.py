import gc
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PyQt6.QtCore import QPoint
from PyQt6.QtGui import QCursor
from PyQt6.QtWidgets import QApplication, QWidget
from vtkmodules.vtkRenderingCore import vtkActor, vtkMapper, vtkRenderer

from homolog.app.gui.help import topics
from homolog.app.gui.project_file import recovery_folder
from homolog.core.examples import cases
from homolog.core.project.workbook import StudyWork, Workbook
from homolog.core.report.wording import Grid
from homolog.widgets.dialogs import FigureDialog
from homolog.widgets.table import GridTable


@pytest.fixture
def everything(patient, cohort):
    return Workbook((patient,), study=StudyWork(cohort.study, cohort), segmenting=cases.flawed_map())


@pytest.mark.parametrize(
    ("job", "finding"),
    [("match", "3 shapes matched"), ("sides", "larger than the left")],
)
def test_an_example_is_one_click_away_and_needs_no_saving(user, job, finding):
    user.window.start.example[job].click()
    user.waits()
    assert finding in user.banner.finding.text() and user.banner.look == "good"
    assert user.window.close()


def test_the_examples_of_a_study_and_of_segmenting_say_that_they_are_simulated(user):
    for job, finding in (("study", "in the left hippocampus"), ("segment", " ml")):
        user.window.start.example[job].click()
        user.waits()
        text = user.banner.finding.text()
        assert "simulated" in text.lower() and finding in text and user.banner.look == "good"


def test_every_page_fits_a_small_screen(user, everything):
    user.opens(everything)
    user.view.set(layout="pair")
    for page in ("Start", "Match", "Study", "Segment"):
        user.does(page)
        least = user.window.minimumSizeHint()
        assert least.width() <= 1280 and least.height() <= 680, page


def test_a_number_that_the_edge_would_cut_is_not_drawn(user, qtbot):
    table = GridTable()
    qtbot.addWidget(table)
    pictures = []
    for number in (31341234, 99991234):
        table.fill(Grid(["a", "b"], [[1, number]]))
        table.resize(85, 120)
        table.show()
        pictures.append(user.sees(table))
    assert np.array_equal(*pictures)


def test_three_shapes_leave_no_part_of_the_view_empty(user, trio):
    user.opens(trio)
    views = user.scene.surfaces
    assert views.projection.boxes[:, 2:].prod(1).sum() == pytest.approx(views.width() * views.height())


def test_the_dark_theme_reaches_the_views_and_its_empty_boxes_show(user, trio):
    user.opens(trio)
    for theme, dark in (("Dark", True), ("Light", False)):
        user.does(theme)
        for widget in (user.scene.surfaces, user.page.scatter.plot):
            assert (np.median(user.sees(widget)) < 60) == dark
        box = user.sees(user.page.settings.mirror)[:, :15].mean(2)
        assert np.ptp(box) > 100


def test_f1_explains_the_view_under_the_pointer(user, patient, monkeypatch):
    user.opens(patient)
    # Parallel tests share one screen, so another's window may cover this one, or move the pointer.
    monkeypatch.setattr(QApplication, "widgetAt", lambda point: user.window.childAt(user.window.mapFromGlobal(point)))
    for widget, words in ((user.scene.slices[0][1], "The slices"), (user.page.scatter.plot, "The surface's points")):
        monkeypatch.setattr(QCursor, "pos", lambda widget=widget: widget.mapToGlobal(QPoint(40, 40)))
        user.waits()
        user.does("Explain this view")
        assert words in user.reads_error()


def test_every_widget_that_names_a_topic_has_one(user, everything):
    user.opens(everything)
    named = {widget.property("help") for widget in user.window.findChildren(QWidget)} - {None}
    assert named == set(topics())


def test_work_saved_on_closing_opens_as_it_was_left(user, patient, tmp_path):
    user.opens(patient)
    user.view.edit("rename", patient.replacing(0, replace(patient.views[0], name="Before")))
    user.page.show_change()
    user.view.pick(2, 100)
    user.view.set(arrangement="morph", morph=1.0)
    user.does("Superior")
    picture, words = user.sees(user.scene.surfaces), user.window.workspace.readout.text()
    user.will("Cancel")
    assert not user.window.close()
    user.will("Save")
    user.paths.append(tmp_path / "patient.homolog")
    assert user.window.close()
    user.open_window()
    user.window.start.recent[0].click()
    user.waits()
    assert user.window.workspace.readout.text() == words and not user.window.isWindowModified()
    assert np.abs(user.sees(user.scene.surfaces) - picture).mean() < 0.1


def test_all_three_pages_come_back_after_a_crash(user, everything):
    user.window.file.take(everything, saved=False)
    user.window.file.keep_copy()
    user.waits()
    (copy,) = recovery_folder().glob("*.homolog")
    copy.rename(copy.with_stem("crashed"))
    user.open_window()
    user.will("Recover")
    user.window.file.offer_recovery()
    user.waits()
    back = user.window.document.workbook
    assert back.matches[0].result.verdict == everything.matches[0].result.verdict and user.window.isWindowModified()
    assert back.study.cohort.finding.p_value == everything.study.cohort.finding.p_value
    assert np.array_equal(back.segmenting.probabilities.voxels, everything.segmenting.probabilities.voxels)


@pytest.mark.parametrize("saved_since", [False, True])
def test_recovered_work_keeps_its_file_unless_that_was_saved_since(user, patient, tmp_path, saved_since):
    original = tmp_path / "visits.homolog"
    original.touch()
    user.window.file.take(Workbook((patient,)), original, saved=False)
    user.window.file.keep_copy()
    user.waits()
    (copy,) = recovery_folder().glob("*.homolog")
    user.window.file._lock.unlock()
    if saved_since:
        os.utime(original, (copy.stat().st_mtime + 60,) * 2)
    user.open_window()
    user.will("Recover")
    user.window.file.offer_recovery()
    user.waits()
    assert not user.window.document.workbook.is_empty
    assert user.window.file.path == (None if saved_since else original)


def test_the_figure_dialog_remembers_its_choices_for_the_same_views(user):
    views = ["Lateral", "Medial", "Slices"]
    first = FigureDialog(views, ["Lateral"], user.window)
    first.views["Lateral"].setChecked(False)
    first.views["Medial"].setChecked(True)
    first.kind.choose("svg")
    first.width_in_millimetres.choose(85)
    first.accept()
    again = FigureDialog(views, ["Lateral"], user.window)
    assert (again.ticked, again.kind.value, again.width_in_millimetres.value) == (["Medial"], "svg", 85)
    assert FigureDialog(views, ["Slices"], user.window).ticked == ["Slices"]


def test_the_work_of_an_open_window_is_not_offered_to_another(user, everything):
    user.window.file.take(everything, saved=False)
    user.window.file.keep_copy()
    user.waits()
    user.open_window()
    user.will("Recover")
    user.window.file.offer_recovery()
    assert user.window.document.workbook.is_empty and not user.window.tasks.busy


def test_files_still_being_read_do_not_reach_the_next_project(user, meshes):
    user.does("Add files", meshes, wait=False)
    user.does("New project")
    assert user.window.document.workbook.is_empty


def test_closing_during_a_run_stops_the_worker(user, meshes):
    user.does("Add files", meshes)
    user.wants_few_samples(5000)
    user.does("Run", wait=False)
    user.will("Discard")
    assert user.window.close() and not user.window.tasks.busy


def test_closing_frees_the_vtk_objects(user, everything):
    def alive():
        gc.collect()
        return sum(issubclass(type(instance), vtkActor | vtkMapper | vtkRenderer) for instance in gc.get_objects())

    before = alive()
    user.opens(everything)
    for page in ("Study", "Segment", "Match"):
        user.does(page)
    user.view.set(arrangement="lines")
    user.sees(user.scene.surfaces)
    # Python's wrappers can go while VTK's own objects stay, so those are watched too.
    render_window = user.scene.surfaces.GetRenderWindow()
    watched = [
        vtk_object for renderer in render_window.GetRenderers() for vtk_object in (renderer, *renderer.GetActors())
    ]
    deleted = []
    for vtk_object in (*watched, render_window):
        vtk_object.AddObserver("DeleteEvent", lambda *_: deleted.append(1))
    count = len(watched) + 1
    del watched, vtk_object, render_window
    assert alive() > before
    assert user.window.close()
    user.waits()
    assert alive() == before and len(deleted) == count


def test_the_sample_of_format_version_1_opens_with_its_views(user):
    user.does("Open project", Path(__file__).parents[1] / "samples" / "version1.homolog")
    assert (user.view.mode, list(user.view.spots)) == ("change", [1, 0])
    assert user.scene.slices[0][0].isVisible()
