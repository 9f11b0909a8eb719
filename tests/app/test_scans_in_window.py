"""A raw scan in the window."""

import heads
from brains import written
from pydicom import dcmread
from pypdf import PdfReader


def test_a_dropped_dicom_folder_becomes_a_report_and_a_project_that_finds_its_scan_again(user, tmp_path):
    folder = heads.write_dicom(tmp_path / "Roe", heads.first(), StudyDate="20240317")
    user.window.open([folder])
    user.waits()
    view = user.window.patient.view
    assert view.patient.finished and view.patient.dates == ("baseline",) and view.patient.label_verdict
    user.does("Report", tmp_path / "roe.pdf")
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "roe.pdf").pages)
    assert "Label quality" in " ".join(text.split())

    user.does("Save", tmp_path / "roe.homolog")
    user.does("Open project", tmp_path / "roe.homolog")
    assert view.work.visits[0].scan.voxels.shape == heads.first().voxels.shape
    assert not user.window.document.unsaved and not view.work.stale
    user.will("Export")
    user.does("Export DICOM-SEG", tmp_path / "roe.dcm")
    series = dcmread(folder / "0.dcm").SeriesInstanceUID
    assert dcmread(tmp_path / "roe.dcm").ReferencedSeriesSequence[0].SeriesInstanceUID == series
    (folder / "124.dcm").unlink()
    user.does("Open project", tmp_path / "roe.homolog")
    assert view.work.visits[0].scan is None and view.work.visits[0].greys.voxels.any()


def test_the_matching_page_labels_a_scan_and_asks_for_the_structure(user, tmp_path):
    def hippocampus(dialog):
        dialog.search.setText("left hippocampus")
        dialog.table.selectRow(next(row for row in range(dialog.table.rowCount()) if not dialog.table.isRowHidden(row)))

    user.window.document.show("match")
    user.will(hippocampus)
    user.window.open([written(tmp_path / "a.nii", heads.first()), written(tmp_path / "b.nii", heads.later())])
    user.waits()
    first, later = user.view.project.shapes
    assert later.millilitres < first.millilitres and first.label_quality and first.scan is not None


def test_labels_that_are_dropped_with_their_scan_are_one_visit(user, tmp_path):
    files = [written(tmp_path / "aseg.nii", heads.labels()), written(tmp_path / "T1.nii", heads.first())]
    user.window.patient.inputs._run = lambda: None
    user.will(lambda dialog: None)
    user.window.open(files)
    user.waits()
    (visit,) = user.window.patient.view.work.visits
    assert visit.name == "aseg" and visit.reading is not None and not visit.network
