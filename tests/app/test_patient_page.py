from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from brains import control, head, image, relabelled, scheme, written
from pypdf import PdfReader
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtWidgets import QLineEdit

from homolog.app.cli import main
from homolog.core import LocalControls, examine_patient, load_subject, open_project
from homolog.core.analysis.study.norms import offer_of
from homolog.core.examples.simulation import simulated_scan
from homolog.core.project.file import open_workbook
from homolog.core.project.patient_work import PatientWork
from homolog.core.project.workbook import Workbook
from homolog.widgets.patient_dialogs import NormsDialog

DATES = "2020-03-17", "2022-03-17"


@pytest.fixture(scope="module")
def work(brain_files, brain_scheme):
    subject = load_subject(brain_files, DATES, scheme=brain_scheme)
    return PatientWork.of(examine_patient(subject))


@pytest.fixture
def page(user, work):
    user.opens(Workbook(patient=work, page="patient"))
    return user.window.patient


def named(dialog):
    dialog.name.setText("<b>Jane</b> Roe")
    list(map(QLineEdit.setText, dialog.fields, DATES[::-1]))


def test_from_the_start_page_to_a_report_whose_first_page_stands_alone(user, tmp_path):
    states = []
    view = user.window.patient.view
    view.changed.connect(lambda: view.patient and states.append(view.patient.finished))
    visits = relabelled(1, {40: 0.8}), relabelled(0)
    unknown = (
        replace(volume, voxels=np.where(volume.voxels, volume.voxels + 300, 0).astype(np.int16)) for volume in visits
    )
    files = [written(tmp_path / f"{number}.nii", volume) for number, volume in enumerate(unknown)]
    user.paths += [files, scheme(tmp_path, {340: "Left hippocampus", 337: "Left putamen"})]
    user.will(lambda dialog: dialog.scheme.choose("…"), named)
    user.window.start.begin["patient"].click()
    user.waits()
    assert user.banner.finding.text().startswith("Over 2.0 years: left hippocampus") and states == [False, True]
    user.window.patient.report.text.setPlainText("Discussed <today>.")
    user.does("Report", tmp_path / "roe.pdf")
    first = " ".join(PdfReader(tmp_path / "roe.pdf").pages[0].extract_text().split())
    for words in ("<b>Jane</b> Roe", *DATES, "Accumbens", "Discussed <today>.", "For research use"):
        assert words in first
    assert "R-hat" not in first


def test_a_heading_sorts_the_table_and_a_row_opens_its_structure_at_its_peak(user, page):
    table = page.structures.table
    header = table.horizontalHeader()
    place = QPoint(header.sectionViewportPosition(2) + 20, 10)
    user.qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert table.item(0, 0).text() == "Left hippocampus" and table.item(15, 2).text() == "–"
    table.setCurrentCell(0, 0)
    assert [outline.name for outline in page.view.scene.scans[0].outlines] == list(DATES)
    assert "inward of the first visit" in page.view.readout() and page.structures.trend.isVisible()
    user.does("Clear marks")
    assert not page.view.scene.scans


def test_a_click_in_the_whole_brain_opens_that_structure(user, page):
    user.sees(user.scene.surfaces)
    user.qtbot.mouseClick(user.scene.surfaces, Qt.MouseButton.LeftButton, pos=user.front_vertex(0)[1])
    assert page.view.structure_name.text == "left putamen"


def test_norms_give_a_centile_chart_and_stay_out_of_the_project(user, page, norms_file, tmp_path):
    user.will("Open a file…", lambda dialog: dialog.fields["Age"].setText("60"))
    user.does("Norms", norms_file)
    user.does("Save", saved := tmp_path / "roe.homolog")
    user.does("Open project", saved)
    page.view.turn_to(page.view.patient.findings[0].name)
    assert page.structures.centiles.isVisible() and "z" in page.view.modes and page.view.work.norms is None
    assert [visit.date for visit in page.view.work.visits] == list(DATES)


def test_a_run_of_a_reopened_patient_asks_before_it_drops_the_centiles(user, page, norms_file, tmp_path):
    user.will("Open a file…", lambda dialog: dialog.fields["Age"].setText("60"))
    user.does("Norms", norms_file)
    user.does("Save", saved := tmp_path / "roe.homolog")
    user.does("Open project", saved)
    centile = page.view.patient["left hippocampus"].normative.centile
    user.will("Open the norms…", lambda dialog: None)
    user.does("Run", norms_file)
    assert page.view.work.norms and page.view.patient["left hippocampus"].normative.centile == centile


def test_norms_that_are_refused_do_not_stay_attached(user, page, norms_file):
    user.will("Open a file…", lambda dialog: dialog.fields["Age"].setText("sixty"))
    user.does("Norms", norms_file)
    assert "must be a number" in user.reads_error() and page.view.work.norms is None and not page.view.work.stale


def test_an_age_and_a_sex_give_centiles_which_local_controls_narrow(user, page, tmp_path):
    def described(dialog):
        dialog.method.choose("freesurfer")
        dialog.person.age.setText("70")
        dialog.person.sex.choose("F")

    def aged(dialog):
        dialog.method.choose("freesurfer")
        for number, fields in enumerate(dialog.rows):
            fields.age.setText(str(60 + number))
            fields.sex.choose("M")

    user.will(described)
    user.does("Dates of visits")
    assert "The site is not known" in page.view.patient.norms and not page.view.work.lacks_its_norms
    controls = [written(tmp_path / f"c{n}.nii", control(n)) for n in range(5)]
    user.will("Controls' scans…", aged)
    user.does("Norms", controls, tmp_path / "site.json")
    assert "5 local controls" in page.view.patient.norms
    assert LocalControls.read(tmp_path / "site.json") == page.view.work.local_controls
    page.view.turn_to(page.view.patient["left hippocampus"].name)
    assert page.structures.centiles.isVisible()


def test_uncertain_controls_must_be_chosen(user, norms_file):
    cohort = open_project(norms_file).most_complete
    cohort = replace(cohort, sheet=cohort.sheet.with_column("dx", ["AD", "CU"] * 5))
    dialog = NormsDialog("the patient", offer_of(cohort), {}, None, user.window)
    dialog.accept()
    assert dialog.against is None and dialog.problem.text() and not dialog.result()
    dialog.controls.choose("dx=CU")
    dialog.accept()
    assert dialog.against == "dx=CU" and dialog.result()


def test_a_comment_on_another_result_is_asked_about_before_it_enters_the_report(user, page, tmp_path):
    page.report.text.setPlainText("Plain atrophy.")
    user.will(named)
    user.does("Dates of visits")
    for answer in ("Leave it out", "Include it"):
        user.will(answer)
        user.does("Report", report := tmp_path / f"{answer}.pdf")
        words = " ".join(PdfReader(report).pages[0].extract_text().split())
        assert ("Plain atrophy." in words) == (answer == "Include it")


def test_new_dates_turn_the_change_round_and_an_undo_brings_the_old_result_back(user, page, work):
    user.will(named)
    user.does("Dates of visits")
    assert "larger" in user.banner.finding.text()
    user.does("Undo")
    assert page.view.patient is work.result and user.banner.look == "good"


def test_only_the_scan_round_the_structures_is_kept(user, page, tmp_path):
    scan = simulated_scan(head(), np.random.default_rng(0))
    image(scan).to_filename(tmp_path / "t1.nii")
    user.does("Add scan", tmp_path / "t1.nii")
    page.view.turn_to(page.view.patient.findings[0].name)
    assert page.view.scene.scans[0].scan.voxels.shape == scan.voxels.shape and user.banner.look == "good"
    assert page.view.patient.scan.voxels.size < scan.voxels.size


def test_a_structure_goes_to_the_matching_page_with_the_same_volumes(user, page):
    page.view.turn_to(page.view.patient.findings[0].name)
    user.does("Match this structure")
    assert user.view.result.change.figures[1].percent.value == pytest.approx(page.view.chosen.change.percent.value)


def test_a_patient_that_the_command_saved_runs_again_in_the_window(user, brain_files, brain_scheme, tmp_path):
    dates = [word for date in DATES for word in ("--visit", date)]
    saved = tmp_path / "roe.homolog"
    assert main(["patient", *map(str, brain_files), *dates, "--scheme", str(brain_scheme), "--save", str(saved)]) == 0
    user.does("Open project", saved)
    before = user.window.patient.view.patient
    user.does("Run")
    assert user.window.patient.view.patient is not before
    pd.testing.assert_frame_equal(user.window.patient.view.patient.to_frame(), before.to_frame())


@pytest.mark.parametrize("answer", ["The study alone", "Everything"])
def test_a_study_is_saved_beside_a_patient_only_on_request(user, work, norms_file, answer, tmp_path):
    user.opens(replace(Workbook.of(open_project(norms_file)), patient=work.with_fields(name="Roe")))
    user.will(answer)
    user.does("Save as", saved := tmp_path / "norms.homolog")
    workbook = open_workbook(saved)
    assert workbook.study.cohort and (workbook.patient.name == "Roe") == bool(workbook.visits) == (
        answer == "Everything"
    )
    assert (user.window.file.path == saved) == (answer == "Everything")


def test_the_command_prints_the_findings_and_writes_what_the_other_commands_take(
    brain_files, brain_scheme, tmp_path, capsys
):
    saved = str(tmp_path / "roe.homolog")
    assert main(["patient", str(brain_files[1]), "--scheme", str(brain_scheme), "--save", saved]) == 0
    assert "smaller than the right" in capsys.readouterr().out
    assert main(["export", saved, str(tmp_path / "out")]) == 0 and (tmp_path / "out/left_hippocampus.vtp").exists()
    assert main(["patient", str(brain_files[1]), "--norms", saved]) == 2
    assert "no finished study" in capsys.readouterr().err
