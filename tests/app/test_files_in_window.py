import numpy as np
import pytest
from dicom_files import AXIAL, GEOMETRIES, LONG, WIDE, write_rtstruct, write_series
from formats import written
from PyQt6.QtCore import QLocale, QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent
from PyQt6.QtWidgets import QLineEdit
from shapes import write_nifti

from homolog.core.io.label_tables import label_names
from homolog.core.io.sample import DONORS, donor


@pytest.fixture
def german():
    before = QLocale()
    QLocale.setDefault(QLocale("de_DE"))
    yield
    QLocale.setDefault(before)


@pytest.mark.parametrize("typed", ["0.5", "0,5"])
def test_a_setting_takes_either_decimal_mark(german, user, typed):
    field = user.page.settings.numbers["detail"]
    field.selectAll()
    user.qtbot.keyClicks(field, typed)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)
    assert user.view.project.settings.detail == 0.5


def test_contours_ask_for_their_series_and_take_it_as_their_scan(user, tmp_path):
    affine = GEOMETRIES["oblique"]
    images = write_series(tmp_path / "mr", affine)
    contours = write_rtstruct(tmp_path / "far/away/rs.dcm", images, affine, {"GTV": [((4, 5, 3), (20, 11, 8))]})
    one_slice = tmp_path / "mr" / images[0].SOPInstanceUID
    user.will("Choose the scan…")
    user.does("Add files", [contours], one_slice)
    user.does("Add scan", one_slice)
    (shape,) = user.view.project.shapes
    assert (shape.name, shape.structure, len(shape.mask.voxels)) == ("rs", "GTV", 17 * 7 * 6)
    assert user.scene.slices[0][0].isVisible()


def renumbered(path, numbers, person="9861"):
    """A donor's deep structures under other numbers."""
    volume = donor(person).labelling.volume
    table = np.zeros(256, np.int16)
    table[list(numbers)] = list(numbers.values())
    return write_nifti(path, table[volume.voxels], volume.affine)


def numbers_of(scheme):
    by_name = {name: number for number, name in label_names(scheme).items()}
    return {number: by_name[label_names("sample")[number]] for number in (*range(35, 42), *range(76, 83))}


def choosing(text):
    def choose(dialog):
        dialog.search.setText(text)
        dialog.table.selectRow(next(row for row in range(99) if not dialog.table.isRowHidden(row)))

    return choose


def test_one_bad_file_among_those_dropped_is_named_and_the_rest_load(user, meshes, tmp_path):
    def choose(dialog):
        dialog.scheme.choose("freesurfer")
        choosing("left hippocampus")(dialog)

    (tmp_path / "bad.ply").write_bytes(meshes[0].read_bytes()[:900])
    data = QMimeData()
    paths = meshes[0], tmp_path / "bad.ply", written(tmp_path, "plain.nii")
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    user.will(choose)
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *buttons))
    user.waits()
    assert "bad.ply: the file is cut short" in user.reads_error()
    assert [(shape.name, shape.side) for shape in user.view.project.shapes] == [("first", None), ("plain", "left")]


def test_one_choice_finds_the_structure_in_files_of_two_numberings(user, tmp_path):
    paths = [
        renumbered(tmp_path / f"{scheme}.nii", numbers_of(scheme)) for scheme in ("freesurfer", "neuromorphometrics")
    ]
    user.will(choosing("left thalamus"))
    user.does("Add files", paths)
    assert [shape.head.structure_labels for shape in user.view.project.shapes] == [(10,), (60,)]


def test_the_numbering_that_was_chosen_is_offered_for_the_next_such_file(user, tmp_path):
    def choose(dialog):
        offered.append(dialog.scheme.value)
        dialog.scheme.choose("freesurfer")
        choosing("hippocampus")(dialog)

    left_only, offered = dict(list(numbers_of("freesurfer").items())[:7]), []
    for person in ("9861", "12876"):
        user.will(choose)
        user.does("Add files", [renumbered(tmp_path / f"{person}.nii", left_only, person)])
    assert offered == [None, "freesurfer"]


def test_a_numbering_that_gives_an_absurd_volume_is_questioned(user, tmp_path):
    path = renumbered(tmp_path / "odd.nii", {35: 18, 40: 17})
    said = []
    user.will(lambda dialog: (said.append(dialog.problem.text()), choosing("17")(dialog)), "Keep these names")
    user.window.open([path], [{"scheme": "freesurfer", "label": "17"}])
    user.waits()
    assert '"Left amygdala" holds 12 ml' in said[0] and said[0] in user.view.project.shapes[0].notes


def test_sides_come_from_one_file_and_are_named_so(user, tmp_path):
    user.paths.append([renumbered(tmp_path / "subject_07.nii", numbers_of("freesurfer"))])
    user.will(choosing("right putamen"))
    user.window.start.begin["sides"].click()
    user.waits()
    assert [shape.name for shape in user.view.result.shapes] == ["subject_07 left", "subject_07 right"]
    assert user.banner.finding.text().startswith("Putamen: the right is 11% smaller than the left")


def test_another_structure_needs_no_file_also_after_saving_and_both_results_stay(user, patient, tmp_path):
    user.opens(patient)
    user.does("Save", tmp_path / "patient.homolog")
    user.does("Open project", tmp_path / "patient.homolog")
    first = user.view.result
    user.clicks_row("Right amygdala")
    assert user.banner.finding.text().startswith("Right amygdala: volume within noise after 4.0 years")
    assert [shape.name for shape in user.view.result.shapes] == [shape.name for shape in patient.shapes]
    user.clicks_row("Left hippocampus")
    assert user.view.result is first and len(user.window.document.workbook.matches) == 2


def test_new_dates_and_names_reach_every_structure_and_outlive_an_undo_there(user, patient):
    user.opens(patient)
    user.page.settings.numbers["seed"].setValue(3)
    user.page.settings.numbers["seed"].setValue(patient.settings.seed)
    user.clicks_row("Right amygdala")
    user.will(lambda dialog: list(map(QLineEdit.setText, dialog.fields, ("72", "71", "70"))))
    user.does("Dates of visits")
    user.will(lambda dialog: dialog.name.setText("Anonymous"))
    user.does("Properties")
    user.page.inputs.turn_to(0)
    user.waits()
    assert user.banner.look == "stale" and user.view.result.shapes[0].name == "Anonymous"
    user.does("Undo")
    assert [shape.time for shape in user.view.project.shapes] == [2, 1, 0]
    assert user.view.project.shapes[0].name == "Anonymous"


def test_masks_of_one_structure_in_different_folders_are_still_one_patient(user, patient, tmp_path):
    def dated(dialog):
        list(map(QLineEdit.setText, dialog.fields, ("70", "74", "72")))

    visits = [visit.labelling.volume for visit in patient.visits]
    masks = [((volume.voxels == 40).astype(np.uint8), volume.affine) for volume in visits]
    paths = [write_nifti(tmp_path / f"{number}.nii", *mask) for number, mask in enumerate(masks)]
    user.paths += [paths[:1], paths[2:]]
    user.will(dated)
    user.window.start.begin["patient"].click()
    user.waits()
    assert "smaller after 4.0 years, more than noise" in user.banner.finding.text() and user.view.mode == "change"
    user.will(dated)
    user.does("Add files", paths[1:2])
    assert [shape.time for shape in user.view.project.shapes] == [0, 4, 2]


def test_a_numbering_that_the_user_prefers_holds_for_every_file_of_the_batch(user, tmp_path):
    def choose(dialog):
        dialog.scheme.choose(None)
        choosing("17")(dialog)

    paths = [renumbered(tmp_path / f"{person}.nii", numbers_of("freesurfer"), person) for person in ("9861", "12876")]
    user.will(choose)
    user.does("Add files", paths)
    assert len(user.view.project.shapes) == 2 and len({shape.structure for shape in user.view.project.shapes}) == 1


def test_a_study_takes_its_structure_from_a_list(user, tmp_path):
    rows = ["id,file"]
    for person in DONORS:
        for name, numbers in (("a", "freesurfer"), ("b", "neuromorphometrics")):
            renumbered(tmp_path / f"{person}{name}.nii", numbers_of(numbers), person)
            rows.append(f"{person}{name},{person}{name}.nii")
    (tmp_path / "study.csv").write_text("\n".join(rows))
    user.does("Study")
    user.does("Add files", tmp_path / "study.csv")
    user.will(choosing("left putamen"))
    user.window.study.form.choose.click()
    user.waits()
    assert user.window.study.view.work.study.label == "Left putamen"


def test_a_refused_segment_is_named_where_the_others_are_offered(user, tmp_path):
    gapped = [(LONG[0], (20, 11, 4)), ((4, 5, 6), LONG[1])]
    path = write_rtstruct(
        tmp_path / "rs.dcm", write_series(tmp_path, AXIAL), AXIAL, {"Caudate_L": gapped, "GTV": [WIDE]}
    )
    told = []

    def choose(dialog):
        told.append(dialog.refusals.text())
        dialog.table.selectRow(0)

    user.will(choose)
    user.does("Add files", [path])
    assert "Caudate_L skips 1" in told[0] and user.view.project.shapes[0].structure == "GTV"
