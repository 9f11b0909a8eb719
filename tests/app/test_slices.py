import numpy as np
import pytest
from PyQt6.QtCore import QPoint, QPointF, Qt
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtWidgets import QApplication

Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier


@pytest.fixture
def axial(user, patient):
    user.opens(patient)
    return user.scene.slices[0][0]


def scroll(view, notches, modifier=Modifier.NoModifier):
    place, turn = QPointF(view.rect().center()), QPoint(0, round(120 * notches))
    phase = Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(view, QWheelEvent(place, place, QPoint(), turn, Button.NoButton, modifier, phase, False))


def on_outline(view, way=0):
    """The pixel of the structure's furthest point along an axis, with the slice brought to it."""
    vertices = view.layer.shape.surface.vertices
    point = vertices[vertices[:, way].argmin()]
    view.viewing.go_to(view.layer.index, point)
    return view.on_screen(view.layer, point).toPoint()


def test_the_wheel_goes_voxel_by_voxel_also_in_a_touchpads_small_turns(axial):
    before = axial.layer.point
    for _ in range(8):
        scroll(axial, 0.25)
    assert axial.layer.point - before == pytest.approx([0, 0, 2])


def test_zoom_leaves_the_crosshair_where_it_is(axial):
    pixel = on_outline(axial)
    before = axial.to_screen(axial.layer).m22()
    scroll(axial, 4, Modifier.ControlModifier)
    assert axial.to_screen(axial.layer).m22() / before > 2
    assert (axial.on_screen(axial.layer, axial.layer.point).toPoint() - pixel).manhattanLength() <= 1


def test_the_picture_follows_a_pan(user, axial):
    before = axial.on_screen(axial.layer, axial.layer.point)
    user.drags(axial, [QPoint(50, 50), QPoint(80, 70)], Button.MiddleButton)
    assert (axial.on_screen(axial.layer, axial.layer.point) - before).toPoint() == QPoint(30, 20)


def test_a_right_drag_sets_the_level_until_the_views_are_fitted_again(user, axial):
    before = user.sees(axial)
    user.drags(axial, [QPoint(50, 30), QPoint(50, 130)], Button.RightButton)
    assert user.sees(axial).mean() < before.mean() - 30
    user.does("Fit views")
    assert np.array_equal(user.sees(axial), before)


def test_the_patients_left_is_on_the_side_that_its_letter_says(user, axial):
    for letters in ("LRAP", "RLAP"):
        assert axial.plane.letters(user.view.slicing.radiological) == letters
        before = axial.layer.point
        user.qtbot.mouseClick(
            axial, Button.LeftButton, pos=axial.on_screen(axial.layer, before).toPoint() + QPoint(30, -30)
        )
        # In RAS, left is towards negative x.
        assert np.sign(axial.layer.point - before).tolist() == [-1 if letters[0] == "L" else 1, 1, 0]
        user.does("Radiological convention")


def test_the_crosshair_shows_on_white(user, axial):
    user.view.set(outlines="none", slicing=user.view.slicing.windowed(axial.layer, -3, -5))
    centre = axial.on_screen(axial.layer, axial.layer.point).toPoint()
    across_an_arm = user.sees(axial)[centre.y() - 6 : centre.y() + 7, centre.x() + 15].mean(1)
    assert across_an_arm[0] == 255 and across_an_arm.min() < 150


def test_a_double_click_enlarges_a_plane_and_goes_back(user, axial):
    before = axial.size()
    for enlarged in (True, False):
        axial.mouseDoubleClickEvent(None)
        user.waits()
        assert user.scene.surfaces.isVisible() != enlarged
        assert (axial.width() > 1.9 * before.width()) == enlarged


def test_every_visits_outline_is_on_the_one_scan_in_its_own_colour(user, patient, axial):
    user.page.show_change()
    axial.viewing.toggle_enlarged("Axial")
    pixels = user.sees(axial).reshape(-1, 3)
    key = dict(user.scene.legends[0].legend.swatches)
    assert list(key) == [shape.name for shape in patient.shapes]
    assert all((np.abs(pixels - colour).max(1) < 12).sum() > 20 for colour in key.values())


def test_two_scans_are_linked_through_the_match_and_a_pick_gives_millimetres(user, patient, axial):
    user.window.workspace.view_controls.views.choose("pair")
    user.waits()
    result = patient.result
    deepest = result.movements[2].change.argmin()
    later = user.scene.slices[1][0]
    user.view.go_to(2, place := result.shapes[2].surface.vertices[deepest])
    assert later.isVisible() and later.layer.point == pytest.approx(place)
    assert axial.layer.point == pytest.approx(result.alignment.to_reference[2].positions[deepest], abs=0.05)
    change, radius = result.movements[2].change[deepest], result.alignment.to_reference[2].radius[deepest]
    assert later.layer.caption == f"Change {-change:.1f} mm inward, match radius {radius:.1f} mm"


def test_a_landmark_is_placed_on_the_scan_moved_in_one_step_and_deleted_from_the_list(user, axial):
    user.does("Landmark")
    pixel = on_outline(axial)
    user.qtbot.mouseClick(axial, Button.LeftButton, pos=pixel)
    placed = user.view.project.shapes[0].landmarks["1"]
    assert np.linalg.norm(placed - axial.layer.point) < 1
    user.drags(axial, [pixel, pixel + QPoint(-2, 5), pixel + QPoint(-3, 10)])
    ((name, moved),) = user.view.project.shapes[0].landmarks.items()
    assert name == "1" and moved[1] < placed[1] - 1
    user.does("Undo")
    table = user.page.landmarks.table
    assert [table.item(0, column).text() for column in (0, 2)] == ["1", f"{placed[0]:.1f}"]
    table.selectRow(0)
    user.qtbot.keyClick(table, Qt.Key.Key_Delete)
    assert not user.view.project.shapes[0].landmarks and len(user.view.project.shapes) == 3


def test_a_click_far_from_the_outline_places_no_landmark(user, axial):
    user.does("Landmark")
    user.qtbot.mouseClick(axial, Button.LeftButton, pos=QPoint(15, 60))
    assert not user.view.project.shapes[0].landmarks
