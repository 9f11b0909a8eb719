from pathlib import Path

import numpy as np
import pytest
import pyvista as pv
from formats import LABELS, written
from pypdf import PdfReader
from PyQt6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent, QImage
from scans import AFFINE, map_of, mask_of
from shapes import bean, bent, dented, polydata, write_nifti

from homolog.app.gui.document import recovery_folder
from homolog.core import match, save
from homolog.core.geometry.transform import MIRROR
from homolog.core.project.project import Project
from homolog.core.viz.palette import number_colours
from homolog.widgets.views.comparison import Comparison

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def meshes(tmp_path):
    paths = [tmp_path / "first.ply", tmp_path / "second.ply"]
    for path, surface in zip(paths, (bean(0, 3), bent(bean(0, 3))), strict=True):
        polydata(surface).save(path)
    return paths


def few_samples(user, samples=4):
    user.window.settings.numbers["samples"].setValue(samples)
    user.window.settings.numbers["chains"].setValue(2)


def show(user, result):
    user.state.set_project(Project.of(result))
    user.qtbot.wait(50)


def pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    data = image.constBits().asstring(image.sizeInBytes())
    return np.frombuffer(data, np.uint8).reshape(image.height(), image.width(), 4)[..., :3].astype(float)


def front_vertex(views, shape):
    item = views.stage.placed[shape]
    vertex = int((item.surface.vertices @ views.camera.eye).argmax())
    return vertex, views.on_screen(item.viewport, item.surface.vertices[vertex]).toPoint()


def in_scatter(user, place):
    plot = user.window.scatter.plot
    return plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(*place)))


def drag(user, widget, points):
    user.qtbot.mousePress(widget, LEFT, pos=points[0])
    for point in points[1:]:
        user.qtbot.wait(20)
        user.qtbot.mouseMove(widget, point)
    user.qtbot.mouseRelease(widget, LEFT, pos=points[-1])


def test_load_run_scrub_click_cancel_export_and_read_back(user, meshes, tmp_path):
    window, state = user.window, user.state
    assert window.welcome.isVisible()
    user.does("Add files", meshes)
    assert window.inputs.list.count() == 2
    few_samples(user)
    user.does("Run")
    assert window.banner.look == "good"
    assert window.size().width() == 1366 and window.size().height() == 768
    assert np.array_equal(state.result.arrays(1)["region"], match(meshes, samples=4, chains=2).arrays(1)["region"])

    views = window.viewer.views
    assert views.annotations.letters(views.stage.placed[0]) == {}
    for shape in (0, 1):
        vertex, point = front_vertex(views, shape)
        around = pixels(views)[point.y() - 30 : point.y() + 30, point.x() - 30 : point.x() + 30].reshape(-1, 3)
        assert np.abs(around - number_colours(state.result.regions[shape].regions[vertex])).max(1).min() < 20

    user.qtbot.mouseClick(views, LEFT, pos=point)
    assert list(state.spots) == [1, 0]
    assert np.linalg.norm(state.spots[0].position - bean(0, 3).vertices[vertex]) < 1
    assert "first: within" in window.picked.text()
    assert len(window.scatter.marks.data) == 2

    window.scrubber.slider.setValue(0)
    before = window.scatter.places.copy(), pixels(views), state.spots[0].at(state.sample)
    user.does("Next sample")
    after = window.scatter.places, pixels(views), state.spots[0].at(state.sample)
    assert not any(np.array_equal(*pair) for pair in zip(before, after, strict=True))
    window.scrubber.play.click()
    user.until(lambda: state.sample == 3)
    window.scrubber.summary.click()
    assert state.sample is None

    few_samples(user, 5000)
    assert window.banner.look == "stale"
    user.does("Run", wait=False)
    user.until(lambda: len(state.result.samples) > 6)
    user.does("Cancel", wait=False)
    assert not window.runner.running
    kept = len(state.result.samples)
    user.waits()
    assert 6 < kept == len(state.result.samples) < 5000

    user.will(lambda dialog: None)
    user.does("Export", tmp_path / "out")
    exported = pv.read(tmp_path / "out" / "second.vtp")
    assert np.array_equal(exported["region"], state.result.regions[1].regions)
    assert np.linalg.norm(exported["match"] - bean(0, 3).vertices, axis=1).mean() < 0.5
    assert (tmp_path / "out" / "views.png").exists()
    (tmp_path / "out" / "second.vtp").write_text("mine")
    user.will(lambda dialog: None, "Cancel")
    user.does("Export", tmp_path / "out")
    assert (tmp_path / "out" / "second.vtp").read_text() == "mine"


def test_one_bad_file_among_those_dropped_is_named_and_the_rest_load(user, meshes, tmp_path):
    (tmp_path / "bad.ply").write_bytes(meshes[0].read_bytes()[:900])
    data = QMimeData()
    data.setUrls(
        [QUrl.fromLocalFile(str(path)) for path in (meshes[0], tmp_path / "bad.ply", written(tmp_path, "plain.nii"))]
    )

    def choose(dialog):
        dialog.scheme.choose("freesurfer")
        assert [dialog.table.item(0, column).text() for column in range(3)] == [
            "17",
            "Left hippocampus",
            str((LABELS == 17).sum()),
        ]
        dialog.table.selectRow(0)

    user.will(choose)
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier))
    user.waits()
    assert "bad.ply: the file is cut short" in user.reads_error()
    assert [(shape.name, shape.side) for shape in user.state.shapes] == [("first", None), ("plain", "left")]
    views = user.window.viewer.views
    assert set(views.annotations.letters(views.stage.placed[1])) == set("RLAPSI")


def test_a_clinician_follows_three_visits_to_a_report_and_finds_the_work_again(user, tmp_path):
    baseline = bean(0, 3)
    top, paths = (
        int(np.argmax(baseline.vertices @ [-0.1, 0, 1])),
        [tmp_path / f"visit{number}.ply" for number in range(3)],
    )
    for number, path in enumerate(paths):
        polydata(dented(baseline, top, 1.5 * number, 6)).save(path)
    scan = write_nifti(tmp_path / "t1.nii", 20 + 80 * map_of(mask_of(baseline)), AFFINE)
    window = user.window
    user.does("Add files", paths)
    user.does("Add scan", scan)
    user.will(lambda dialog: [field.setText(f"{2020 + year}-05-17") for year, field in enumerate(dialog.fields)])
    user.does("Visits")
    user.will(lambda dialog: dialog.name.setText("<b>=1+1"))
    user.does("Properties")
    few_samples(user)
    user.does("Run")
    user.will(lambda dialog: dialog.millimetres.setValue(0.3))
    user.does("Repeatability")
    window.tabs.setCurrentIndex(1)
    window.viewer.mode.choose("change")
    assert window.banner.look == "good"
    assert "Change from <b>=1+1 to visit2 (+2.00 years)" in window.change.figures.text()
    assert "0.30 mm RMS and 2.7% in volume (set by the user)" in window.change.noise.text()
    assert window.change.plot.isVisible()
    red, _, blue = user.state.colouring.colours[2][top].astype(int)
    assert blue > red + 60

    user.state.pick(2, top)
    assert window.slices.isVisible() and all(len(view.slice.outline) for view in window.slices.views)
    assert np.linalg.norm(window.slices.point - baseline.vertices[top]) < 2
    window.viewer.arrangement.choose("morph")
    window.viewer.morph.setValue(window.viewer.morph.maximum())
    user.does("Superior")
    assert window.viewer.views.stage.placed[0].surface.volume < 0.98 * baseline.volume

    user.does("Report", tmp_path / "report")
    pages = PdfReader(tmp_path / "report.pdf").pages
    text = " ".join(" ".join(page.extract_text().split()) for page in pages)
    assert len(pages) <= 2
    assert all(words in text for words in ("<b>=1+1", "research use", "ml a year", "Methods"))
    assert text.index("ml a year") < text.index("Match quality: good")
    assert tmp_path.name not in text and "2020" not in text

    picture = pixels(window.viewer.views)
    user.will("Cancel")
    assert not window.close()
    user.will("Save")
    user.paths.append(tmp_path / "patient.homolog")
    assert window.close()
    for path in (*paths, scan):
        path.unlink()
    user.open_window()
    user.does("Open project", user.window.places.recent()[0])
    assert (user.state.mode, user.window.banner.look, user.window.isWindowModified()) == ("change", "good", False)
    assert user.window.change.figures.text() == window.change.figures.text()
    assert user.window.slices.isVisible() and list(user.state.spots) == [2, 0, 1]
    # Qt lays the reopened panels out a moment later, which changes the view's size.
    user.until(lambda: pixels(user.window.viewer.views).shape == picture.shape)
    assert np.abs(pixels(user.window.viewer.views) - picture).mean() < 0.1
    assert user.window.viewer.views.camera.eye == pytest.approx([0, 0, 1])


def test_a_researcher_explores_restyles_compares_and_reopens(user, pair, tmp_path):
    window, state, scatter = user.window, user.state, user.window.scatter
    show(user, pair)
    user.qtbot.mouseClick(scatter.plot.viewport(), LEFT, pos=in_scatter(user, scatter.places[700]))
    assert np.linalg.norm(scatter.places[next(iter(state.spots.values())).point] - scatter.places[700]) < 0.1
    assert len(scatter.trail.xData) == 10
    table = window.regions.table
    user.qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(table.item(1, 2)).center())
    region = window.regions.regions[1]
    assert pair.regions[0].regions[state.spots[0].vertex] == region

    user.does("Select")
    (_, bottom), (right, top) = scatter.places.min(0), scatter.places.max(0)
    corners = (0, bottom), (0, top), (right, top), (right, bottom)
    drag(user, scatter.plot.viewport(), [in_scatter(user, corner) for corner in corners])
    assert np.mean(state.selection == (scatter.places[:, 0] > 0)) > 0.95
    assert 0.2 < np.mean(np.ptp(state.colouring.colours[1], axis=1) < 45) < 0.8
    user.does("Clear marks")
    point = front_vertex(window.viewer.views, 0)[1]
    drag(user, window.viewer.views, [point, point + QPoint(8, 0)])
    assert set(pair.clustering.model.owners[state.selection]) == {0, 1} and state.selection.mean() < 0.2
    user.does("Clear marks")
    scatter.density.click()
    for by in ("shape", "descriptor", "doubt"):
        scatter.colour_by.choose(by)
        assert scatter.legend.isVisible() == (by != "shape")
    window.viewer.arrangement.choose("lines")
    assert window.viewer.line_legend.isVisible() and len(window.viewer.views.stage.lines[0]) > 100

    table.item(1, 1).setText("Tail")
    window.regions.restyle(1, "recolour region", colour=(9, 8, 7))
    table.item(1, 0).setCheckState(Qt.CheckState.Unchecked)
    assert state.result.labels.style(region).hidden
    user.does("Undo")
    assert (state.colouring.colours[0][pair.regions[0].regions == region] == (9, 8, 7)).all()
    user.does("Save", tmp_path / "study.homolog")
    assert not window.isWindowModified()

    window.tabs.setCurrentIndex(3)
    user.does("Continue")
    assert len(state.result.samples) == 50 and state.result.labels.name(region) == "Tail"
    assert float(window.chains.table.item(0, 1).text()) >= 0.9
    window.tabs.setCurrentIndex(4)
    np.savetxt(tmp_path / "map.csv", np.arange(2562), "%d")
    user.paths.append(tmp_path / "map.csv")
    window.truth.map_wanted.emit()
    user.waits()
    assert float(window.truth.table.item(0, 1).text()) < 0.02

    user.does("Compare runs", tmp_path / "study.homolog")
    (comparison,) = window.findChildren(Comparison)
    assert "0.00 mm apart" in comparison.findings.text()
    comparison.viewers[0].look_from(3)
    assert comparison.viewers[1].views.camera.eye == pytest.approx([0, 1, 0])
    comparison.close()

    user.will("Discard")
    user.does("Open project", tmp_path / "study.homolog")
    assert len(state.result.samples) == 10 and state.result.labels.name(region) == "Tail"
    assert scatter.density.isChecked() and window.viewer.arrangement.value == "lines"


def test_clicked_landmarks_pair_up_and_a_removed_shape_takes_the_result_off_show(user, trio):
    show(user, trio)
    user.does("Landmark")
    for shape in (0, 1):
        user.qtbot.mouseClick(user.window.viewer.views, LEFT, pos=front_vertex(user.window.viewer.views, shape)[1])
    assert [list(shape.landmarks) for shape in user.state.shapes] == [["1"], ["1"], []]
    user.does("Remove")
    assert user.state.result is None and user.window.banner.look == "stale"
    for _ in range(3):
        user.does("Undo")
    assert user.window.banner.look == trio.verdict.level


def test_left_against_right_is_asked_about(user, meshes):
    polydata(MIRROR.move(bean(0, 3))).save(meshes[1])
    user.window.files.open(meshes, [{"side": "left"}, {"side": "right"}])
    user.waits()
    few_samples(user, 1)
    user.will("Mirror")
    user.does("Run")
    assert user.state.result.change_word == "asymmetry"


def test_tables_have_the_scatter_and_scrubber_without_a_3d_view(user, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for columns, path in enumerate(paths, 4):
        np.savetxt(path, np.random.default_rng(0).normal(size=(10 * columns, columns)), delimiter=",")
    user.does("Add files", paths)
    few_samples(user)
    user.window.settings.choices["model"].choose("ucm")
    user.window.settings.numbers["dimensions"].setValue(3)
    user.does("Run")
    user.does("Next sample")
    user.window.scatter.axes[1].choose(2)
    assert np.array_equal(user.window.scatter.places, user.state.result.samples[0].latent[:, [0, 2]])
    assert user.window.scatter.width() > 600 and user.window.scatter.height() > 400


def test_closing_during_a_run_stops_the_worker(user, meshes):
    user.does("Add files", meshes)
    few_samples(user, 5000)
    user.does("Run", wait=False)
    user.will("Discard")
    assert user.window.close()
    assert not user.window.jobs.busy


def test_work_left_by_a_crash_is_offered_but_not_that_of_an_open_window(user, trio):
    show(user, trio)
    user.window.document.keep_copy()
    user.waits()
    user.open_window()
    user.window.document.offer_recovery()
    assert not user.state.shapes
    save(trio, recovery_folder() / "crashed.homolog")
    user.will("Recover")
    user.window.document.offer_recovery()
    user.waits()
    assert len(user.state.shapes) == 3 and user.window.isWindowModified()


def test_the_dark_theme_reaches_the_views(user, trio):
    show(user, trio)
    for theme, dark in (("Dark", True), ("Light", False)):
        user.does(theme)
        user.qtbot.wait(50)
        for widget in (user.window.viewer.views, user.window.scatter.plot):
            assert (np.median(pixels(widget)) < 60) == dark


def test_the_sample_of_format_version_1_opens_with_its_views(user):
    user.does("Open project", Path(__file__).parents[1] / "samples" / "version1.homolog")
    assert (user.state.mode, list(user.state.spots)) == ("change", [1, 0])
    assert user.window.slices.isVisible()
