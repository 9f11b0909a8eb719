"""The patient's report: its first page, its fields, and its way into a PACS."""

import io
import re
from dataclasses import replace

import heads
import pytest
from pydicom import dcmread
from pydicom.uid import EncapsulatedPDFStorage
from pypdf import PdfReader
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QListView

from homolog.app.cli import main
from homolog.core.report.impression import impression
from homolog.core.report.patient_fields import person_fields

WHO = {"PatientName": "Müller^Jane", "PatientID": "HOSP4711", "SpecificCharacterSet": "ISO_IR 100", "PatientSex": "F"}
SCANNER = {"Manufacturer": "Philips Medical Systems", "ManufacturerModelName": "Achieva", "MagneticFieldStrength": 3}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The later visit comes first by name."""
    root = tmp_path_factory.mktemp("visits")
    later = heads.write_dicom(root / "a", heads.later(), StudyDate="20260317", PatientAge="072Y", **WHO, **SCANNER)
    first = heads.write_dicom(root / "b", heads.first(), StudyDate="20240317", PatientAge="070Y", **WHO, **SCANNER)
    return later, first


def pages_of(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(pdf).pages]


def test_two_dicom_folders_give_a_report_without_a_question_and_only_its_dicom_copy_names_the_patient(
    user, folders, tmp_path
):
    def choose_both(dialog):
        dialog.setDirectory(str(folders[0].parent))
        view = dialog.findChild(QListView, "listView")
        user.until(lambda: view.model().rowCount(view.rootIndex()) == 2)
        for row in range(2):
            place = view.visualRect(view.model().index(row, 0, view.rootIndex())).center()
            user.qtbot.mouseClick(
                view.viewport(), Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier, place
            )

    user.will(choose_both)
    user.window.start.folders.click()
    user.waits()
    page = user.window.patient
    page.tabs.setCurrentWidget(page.report)
    for name, text in {"name": "J. Roe", "patient_id": "R-17", "reader": "Reader 2"}.items():
        user.qtbot.keyClicks(page.report.fields[name], text)
    user.does("Report", tmp_path / "roe.pdf")
    first, *others = pages = pages_of(tmp_path / "roe.pdf")
    patient = page.view.patient
    left, right = patient["left hippocampus"], patient["right hippocampus"]
    index = 200 * (left.volumes[1] - right.volumes[1]) / (left.volumes[1] + right.volumes[1])
    row = re.search(r"Hippocampus (.*?) Amygdala", first)[1].replace("*", "").replace("?", "").split()
    assert row[:2] == [f"{volume:.1f}" for volume in left.volumes] and row[-1] == f"{index:+.0f}"
    assert "the left hippocampus has become" in impression(patient)[0] and len(impression(patient)) <= 3
    for words in ("Reader 2", "Philips Achieva, 3 T", "Model-labelled", "Edits: None", "730 days later", "aged 72"):
        assert words in first
    for number, text in enumerate(pages, 1):
        assert "J. Roe, R-17" in text and f"Page {number} of {len(pages)}" in text
        assert not re.search("Müller|4711|2026-03|20260317", text)
    assert others[0].startswith("Findings in full") and not person_fields(patient)["Age"]

    user.will("Export")
    user.does("Report as DICOM", tmp_path / "roe.dcm")
    filed = dcmread(tmp_path / "roe.dcm")
    assert filed.SOPClassUID == EncapsulatedPDFStorage and filed.PatientName == "Müller^Jane"
    assert filed.StudyInstanceUID == dcmread(folders[0] / "0.dcm").StudyInstanceUID and filed.StudyDate == "20260317"
    assert pages_of(io.BytesIO(filed.EncapsulatedDocument[: filed.EncapsulatedDocumentLength])) == pages

    user.does("Save", tmp_path / "roe.homolog")
    user.does("Open project", tmp_path / "roe.homolog")
    assert page.view.patient.patient_id == page.view.work.patient_id == "R-17"
    values = {"age": "71.5", "sex": "f"}
    typed = replace(page.view.patient, values=values, particulars=page.view.patient.particulars.given(values))
    assert list(person_fields(typed).values()) == ["J. Roe", "R-17", "Female", "71.5 years", "Reader 2"]
    remove = page.visit_menu(1).actions()[-1]
    remove.trigger()
    user.waits()
    assert page.view.patient.visits == 1 and page.view.work.visits[0].demographics.age == 72


def test_the_command_files_a_report_only_with_the_scan_that_it_is_of(folders, tmp_path, capsys):
    project, filed = tmp_path / "a.homolog", tmp_path / "a.dcm"
    assert main(["patient", str(folders[1]), "--patient-id", "7", "--save", str(project), "--report", str(filed)]) == 0
    assert dcmread(filed).StudyInstanceUID == dcmread(folders[1] / "0.dcm").StudyInstanceUID
    scan = heads.first()
    other = heads.write_dicom(tmp_path / "other", replace(scan, voxels=scan.voxels[:, ::-1]))
    for series, cause in (([], "none is given"), (["--series", str(other)], "not those of this visit's scan")):
        assert main(["report", str(project), str(tmp_path / "b.dcm"), *series]) == 2
        assert cause in capsys.readouterr().err and not (tmp_path / "b.dcm").exists()
