import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from brains import head
from pypdf import PdfReader
from PyQt6.QtCore import QPoint, QPointF, Qt

from homolog.core import examine_patient, load_subject
from homolog.core.anatomy.reading import DoubtfulPlace, LabelQuality
from homolog.core.base.verdict import Check
from homolog.core.examples.simulation import simulated_scan
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.workbook import Workbook

Key = Qt.Key
HIPPOCAMPUS = 40
YELLOW = (220, 216, 20)


@pytest.fixture(scope="module")
def work(brain_files, brain_scheme):
    """Of its two visits, the last has a scan."""
    work = PatientWork.of(examine_patient(load_subject(brain_files, ["70", "72"], scheme=brain_scheme)))
    first, last = work.visits
    return replace(work, visits=(first, replace(last, scan=simulated_scan(head(), np.random.default_rng(0)))))


@pytest.fixture
def page(user, work):
    user.opens(Workbook(patient=work, page="patient"))
    return user.window.patient


def under_crosshair(page):
    return QPointF(*page.mri.views[0].section.to_pixel(page.view.mri.navigation.point)).toPoint()


def listed_millilitres(page):
    return page.labels.table.item(list(page.view.mri.listed).index(HIPPOCAMPUS), 2).text()


def rub_out(user, page):
    user.does("Brush")
    page.mri.brush.shape.choose(True)
    page.mri.brush.diameter.setValue(8)
    middle = under_crosshair(page)
    user.drags(page.mri.views[0], [middle, middle + QPoint(20, 0)], Qt.MouseButton.RightButton)


def test_the_first_view_is_the_mri_with_the_left_hippocampus_on_the_right(user, page):
    coronal = page.mri.views[0]
    assert coronal.isVisible() and page.tabs.currentWidget() is page.labels and not user.scene.isVisible()
    page.view.mri.set(fill=1.0, shows_crosshair=False)
    middle = under_crosshair(page)
    assert middle.x() > coronal.width() / 2 and tuple(user.sees(coronal)[middle.y(), middle.x()]) == YELLOW
    user.does("Show labels")
    assert np.ptp(user.sees(coronal)[middle.y(), middle.x()]) == 0
    page.tabs.setCurrentWidget(page.structures)
    assert user.scene.isVisible() and not coronal.isVisible() and not user.window.registry["Brush"].isEnabled()
    user.clicks_row(page.view.work.visits[0].name)
    assert coronal.isVisible() and page.view.mri.scan is None


def test_a_stroke_reaches_the_volume_at_once_and_then_the_results_the_files_and_the_report(user, page, work, tmp_path):
    view = page.view
    before = work.result["left hippocampus"].volumes[-1]
    rub_out(user, page)
    removed = len(view.mri.labelling.edits[0].voxels) / 1000
    assert removed > 0.1 and listed_millilitres(page) == f"{before - removed:.2f}" and view.work.stale
    user.until(lambda: not view.work.stale and view.patient.finished)
    assert view.patient["left hippocampus"].volumes[-1] == pytest.approx(before - removed)
    user.does("Export label volume", tmp_path / "labels.nii.gz")
    voxels = np.asarray(nib.load(tmp_path / "labels.nii.gz").dataobj)
    assert np.sum(voxels == HIPPOCAMPUS) == round(1000 * (before - removed))
    user.does("Save figure", tmp_path / "mri.png")
    assert (tmp_path / "mri.png").read_bytes().startswith(b"\x89PNG")
    user.does("Save", tmp_path / "work.homolog")
    user.does("Open project", tmp_path / "work.homolog")
    user.does("Report", tmp_path / "report.pdf")
    user.does("Export", tmp_path / "out")
    line = f"Corrected by hand at visit 2: left hippocampus ({removed:.2f} ml removed)."
    assert line in " ".join(PdfReader(tmp_path / "report.pdf").pages[0].extract_text().split())
    assert line in json.loads(next(tmp_path.glob("out/**/summary.json")).read_text())["finding"]


def test_an_undo_brings_back_the_labels_and_their_result_and_no_view_has_moved(user, page, work):
    place = page.mri.views[0].geometry()
    listed = listed_millilitres(page)
    rub_out(user, page)
    user.settles()
    assert page.mri.views[0].geometry() == place
    user.does("Undo")
    assert page.view.work is work and listed_millilitres(page) == listed
    user.does("Redo")
    assert listed_millilitres(page) != listed


def test_the_keys_are_itk_snap_s_and_none_is_taken_twice(user, page):
    mri = page.view.mri
    with user.qtbot.waitActive(user.window):
        user.window.activateWindow()
    for key in (Key.Key_4, Key.Key_Plus, Key.Key_Equal, Key.Key_Minus, Key.Key_Greater, Key.Key_S, Key.Key_B):
        user.qtbot.keyClick(page.mri.views[0], key)
    assert (mri.tool, mri.brush.diameter, mri.brush.ball, mri.shows_labels) == ("brush", 4, True, False)
    assert mri.listed[mri.brush.label].name.text == "right hippocampus"
    actions = [action for action in user.window.registry.actions.values() if action.isEnabled()]
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys))


def test_a_click_on_a_doubtful_place_goes_there(user, work):
    position = tuple(head().census.centroids[head().census.labels == 37][0])
    quality = LabelQuality((Check("border", 1, (0, None), "It leaks."),), (DoubtfulPlace(position, 0.2, "A leak."),))
    structures = tuple(
        replace(structure, label_qualities=(None, quality)) if structure.label == 37 else structure
        for structure in work.result.structures
    )
    user.opens(Workbook(patient=replace(work, result=replace(work.result, structures=structures)), page="patient"))
    page = user.window.patient
    doubts = page.labels.doubts
    user.qtbot.mouseClick(
        doubts.viewport(), Qt.MouseButton.LeftButton, pos=doubts.visualItemRect(doubts.item(0)).center()
    )
    assert page.view.mri.navigation.point == pytest.approx(position) and page.view.mri.brush.label == 37
    assert "It leaks." in page.labels.active.text()
