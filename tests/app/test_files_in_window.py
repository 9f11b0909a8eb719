import pytest
from dicom_files import GEOMETRIES, write_rtstruct, write_series
from PyQt6.QtCore import QLocale, Qt


@pytest.fixture
def german():
    before = QLocale()
    QLocale.setDefault(QLocale("de_DE"))
    yield
    QLocale.setDefault(before)


@pytest.mark.parametrize("typed", ["0.5", "0,5"])
def test_a_setting_takes_either_decimal_mark(german, user, typed):
    field = user.window.settings.numbers["detail"]
    field.selectAll()
    user.qtbot.keyClicks(field, typed)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)
    assert user.state.project.settings.detail == 0.5


def test_contours_ask_for_their_series_and_take_it_as_their_scan(user, tmp_path):
    affine = GEOMETRIES["oblique"]
    images = write_series(tmp_path / "mr", affine)
    contours = write_rtstruct(tmp_path / "far/away/rs.dcm", images, affine, {"GTV": [((4, 5, 3), (20, 11, 8))]})
    one_slice = tmp_path / "mr" / images[0].SOPInstanceUID
    user.will("Choose the scan…")
    user.does("Add files", [contours], one_slice)
    user.does("Add scan", one_slice)
    (shape,) = user.state.shapes
    assert (shape.name, shape.structure, len(shape.mask.voxels)) == ("rs", "GTV", 17 * 7 * 6)
    assert user.window.slices.isVisible()
