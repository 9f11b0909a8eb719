import numpy as np
import pytest
import pyvista as pv
from PIL import Image
from pypdf import PdfReader
from PyQt6.QtCore import QPoint, QPointF, Qt
from shapes import bean, polydata

from homolog.core import match, save
from homolog.core.geometry.transform import MIRROR
from homolog.core.viz.colouring import region_colours

LEFT = Qt.MouseButton.LeftButton


def in_scatter(user, place):
    return QPointF(*user.page.scatter.plot.on_screen(np.array(place))).toPoint()


def test_a_run_gives_what_python_gives_and_colours_the_shapes_by_it(user, meshes):
    user.does("Add files", meshes)
    user.wants_few_samples()
    user.does("Run")
    result = user.view.result
    assert user.banner.look == "good" and "2 shapes matched" in user.banner.finding.text()
    assert np.array_equal(result.arrays(1)["region"], match(meshes, samples=4, chains=2).arrays(1)["region"])
    pixels = user.sees(user.scene.surfaces)
    for shape in (0, 1):
        vertex, point = user.front_vertex(shape)
        around = pixels[point.y() - 30 : point.y() + 30, point.x() - 30 : point.x() + 30].reshape(-1, 3)
        assert np.abs(around - region_colours(result, result.regions[shape].regions)[vertex]).max(1).min() < 20


def test_a_click_finds_the_counterpart_and_reads_out_its_radius(user, pair):
    user.opens(pair)
    vertex, point = user.front_vertex(1)
    user.qtbot.mouseClick(user.scene.surfaces, LEFT, pos=point)
    spots = user.view.spots
    assert list(spots) == [1, 0]
    assert np.linalg.norm(spots[0].position - pair.shapes[0].surface.vertices[vertex]) < 1
    assert f"match radius {spots[0].radius:.1f} mm" in user.window.workspace.readout.text()
    assert list(user.page.scatter.plot.picture.picked) == [1, 0]


def test_the_scrubber_moves_surfaces_and_scatter_together(user, pair):
    user.opens(pair)
    user.page.scrubber.slider.setValue(0)
    before = [user.sees(widget) for widget in (user.scene.surfaces, user.page.scatter.plot)]
    user.does("Next sample")
    after = [user.sees(widget) for widget in (user.scene.surfaces, user.page.scatter.plot)]
    assert not any(map(np.array_equal, before, after))
    user.page.scrubber.play.click()
    user.until(lambda: user.view.sample == 3)
    user.page.scrubber.summary.click()
    assert user.view.sample is None


def test_a_drafted_sample_comes_to_rest_as_if_it_had_been_drawn_alone(user, pair):
    user.opens(pair)
    user.view.set(sample=2)
    alone = user.sees(user.scene.surfaces)
    user.scene.surfaces.draft = True
    for sample in (3, 4, 2):
        user.view.set(sample=sample)
    assert np.array_equal(user.sees(user.scene.surfaces), alone)


def test_cancel_keeps_the_samples_so_far(user, meshes):
    user.does("Add files", meshes)
    user.wants_few_samples(5000)
    user.does("Run", wait=False)
    user.until(lambda: user.view.result and len(user.view.result.samples) > 6)
    assert user.banner.look == "running" and len(user.window.status.rows) == 1
    user.does("Cancel", wait=False)
    kept = len(user.view.result.samples)
    assert not user.window.status.rows
    user.waits()
    assert 6 < kept == len(user.view.result.samples) < 5000


def test_a_changed_setting_outdates_the_result_until_it_is_undone(user, pair):
    user.opens(pair)
    user.page.settings.numbers["detail"].setValue(2)
    assert user.banner.look == "stale"
    user.does("Undo")
    assert user.banner.look == "good"


def test_an_export_can_be_read_back_and_replaces_nothing_unasked(user, pair, tmp_path):
    user.opens(pair)
    user.will(lambda dialog: None)
    user.does("Export", tmp_path / "out")
    file = tmp_path / "out" / f"{pair.views[1].name}.vtp"
    assert np.array_equal(pv.read(file)["region"], pair.regions[1].regions)
    file.write_text("mine")
    user.will(lambda dialog: None, "Cancel")
    user.does("Export", tmp_path / "out")
    assert file.read_text() == "mine"


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_a_figure_has_the_ticked_views_at_a_journals_width(user, patient, tmp_path, kind):
    def choose(dialog):
        dialog.views["Lateral"].setChecked(True)
        dialog.width_in_millimetres.choose(120)
        dialog.kind.choose(kind)

    user.opens(patient)
    user.will(choose)
    user.does("Save figure", tmp_path / "figure")
    file = tmp_path / f"figure.{kind}"
    if kind == "png":
        with Image.open(file) as picture:
            assert picture.width == pytest.approx(120 / 25.4 * 600, abs=1)
        return
    text = file.read_text() if kind == "svg" else PdfReader(file).pages[0].extract_text()
    assert text.count("Lateral") == 3 and "Sagittal" in text
    assert kind == "svg" or PdfReader(file).pages[0].mediabox.width == pytest.approx(120 / 25.4 * 72, abs=0.1)


def test_the_report_has_the_users_name_as_text_and_no_date(user, meshes, tmp_path):
    user.does("Add files", meshes)
    user.will(lambda dialog: [field.setText(f"2020-05-{1 + 20 * n:02}") for n, field in enumerate(dialog.fields)])
    user.does("Dates of visits")
    user.will(lambda dialog: dialog.name.setText("<b>=1+1"))
    user.does("Properties")
    user.wants_few_samples(1)
    user.does("Run")
    user.does("Report", tmp_path / "report")
    text = " ".join(" ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "report.pdf").pages)
    assert all(words in text for words in ("<b>=1+1", "research use", "after 20 days", "Methods"))
    assert tmp_path.name not in text and "2020" not in text


def test_the_users_own_noise_changes_the_finding_without_a_run(user, patient):
    user.opens(patient)
    user.page.show_change()
    assert "more than noise" in user.banner.finding.text() and user.page.change.plot.isVisible()
    user.will(lambda dialog: dialog.millimetres.setValue(3))
    user.does("Noise")
    assert "within noise" in user.banner.finding.text() and "set by the user" in user.page.change.noise.text()


def test_the_morph_keeps_its_place_under_another_camera(user, patient):
    user.opens(patient)
    user.page.choices.arrangement.choose("morph")
    user.page.scans.morph.setValue(user.page.scans.morph.maximum())
    user.does("Superior")
    assert user.view.scene.surfaces[0].surface.volume < 0.8 * patient.shapes[0].surface.volume


def test_match_lines_come_with_their_own_key(user, pair):
    user.opens(pair)
    user.page.choices.arrangement.choose("lines")
    assert [bar.legend.title for bar in user.scene.legends if bar.isVisible()] == ["Region", "Lines: match radius (mm)"]


def test_a_click_in_the_scatter_picks_that_point(user, pair):
    user.opens(pair)
    places = user.page.scatter.plot.picture.places
    user.qtbot.mouseClick(user.page.scatter.plot, LEFT, pos=in_scatter(user, places[700]))
    assert np.linalg.norm(places[next(iter(user.view.spots.values())).point] - places[700]) < 0.4


def test_a_lasso_fades_the_rest_and_the_legend_says_so(user, pair):
    user.opens(pair)
    user.does("Select")
    places = user.page.scatter.plot.picture.places
    (_, bottom), (right, top) = places.min(0) - 0.1, places.max(0) + 0.1
    corners = (0, bottom), (0, top), (right, top), (right, bottom)
    user.drags(user.page.scatter.plot, [in_scatter(user, corner) for corner in corners])
    assert np.mean(user.view.selection == (places[:, 0] > 0)) > 0.95
    assert 0.2 < np.mean(np.ptp(user.view.colouring.colours[1], axis=1) < 45) < 0.8
    assert "Faded" in user.scene.legends[0].legend.note


def test_the_brush_selects_on_every_shape(user, pair):
    user.opens(pair)
    user.does("Select")
    point = user.front_vertex(0)[1]
    user.drags(user.scene.surfaces, [point, point + QPoint(8, 0)])
    assert set(pair.clustering.model.owners[user.view.selection]) == {0, 1} and user.view.selection.mean() < 0.2


def test_the_scatter_has_a_key_of_its_own_where_it_needs_one(user, pair):
    user.opens(pair)
    scatter = user.page.scatter
    plain = user.sees(scatter.plot)
    scatter.shading.choose("density")
    assert (np.abs(user.sees(scatter.plot) - plain).max(2) > 10).mean() > 0.05
    for by in ("shape", "difference", "descriptor", "doubt"):
        scatter.colour_by.choose(by)
        assert scatter.legends[0].isVisible() == (by != "shape")


def test_a_place_dragged_through_the_scatter_moves_over_every_surface(user, patient):
    user.opens(patient)
    plot, key = user.page.scatter.plot, patient.result.clustering.key
    names = "head, superolateral", "tail, inferolateral"
    start, end = (in_scatter(user, key.centres[key.names.index(name)]) for name in names)
    user.drags(plot, [start, (start + end) / 2, end])
    regions = [patient.result.regions[index].regions[spot.vertex] for index, spot in user.view.spots.items()]
    assert list(map(patient.result.region_name, regions)) == [names[1]] * 3
    assert names[1] in user.window.workspace.readout.text()


def test_the_scatter_leads_to_where_the_shapes_differ(user, patient):
    user.opens(patient)
    scatter = user.page.scatter
    place = next(place for place, text, _ in scatter.plot.picture.tags() if text.startswith("①"))
    user.qtbot.mouseClick(scatter.plot, LEFT, pos=in_scatter(user, place))
    assert patient.result.movements[2].change[user.view.spots[2].vertex] < -1.2
    assert user.page.regions.table.currentRow() == 0
    scatter.shading.choose("area")
    pixels, legend = scatter._model.area_shading(scatter.plot.picture)
    low, high = scatter.plot.picture.bounds
    column, row = ((place - low) / (high - low) * len(pixels)).astype(int)
    assert np.abs(legend.ramp.astype(int) - pixels[row, column, :3]).sum(1).argmin() < 115


def test_a_region_is_found_renamed_and_hidden_in_its_table(user, pair):
    user.opens(pair)
    table, region = user.page.regions.table, user.page.regions.regions[1]
    user.qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(table.item(1, 1)).center())
    assert pair.regions[0].regions[user.view.spots[0].vertex] == region
    table.item(1, 0).setText("Tail")
    table.item(1, 0).setCheckState(Qt.CheckState.Unchecked)
    assert "Tail" not in dict(user.view.colouring.legend.swatches)
    user.does("Undo")
    assert "Tail" in dict(user.view.colouring.legend.swatches)


def test_a_name_stays_in_its_place_through_a_run_with_another_seed(user, pair):
    user.opens(pair)
    sizes = pair.region_sizes()
    largest = max(sizes, key=lambda region: sizes[region][1][0])
    user.page.regions.table.item(user.page.regions.regions.index(largest), 0).setText("Tail")
    user.page.settings.numbers["seed"].setValue(5)
    user.does("Run")
    result = user.view.result
    there = np.bincount(result.regions[0].regions[pair.regions[0].regions == largest]).argmax()
    assert result.settings.seed == 5 and result.region_name(there) == "Tail" and len(result.labels.styles) == 1


def test_the_samplers_panels_are_folded_until_they_are_wanted(user, pair, tmp_path):
    user.opens(pair)
    user.page.show_tab("Settings")
    settings = user.page.settings
    assert not any(widget.isVisible() for widget in (settings.numbers["chains"], settings.chains, settings.validation))
    for fold in settings.folds:
        fold.toggle.click()
    user.does("Continue")
    assert (
        len(user.view.result.clustering.chains[0].kept) == 50 and float(settings.chains.table.item(0, 1).text()) >= 0.9
    )
    np.savetxt(tmp_path / "map.csv", np.arange(2562), "%d")
    user.paths.append(tmp_path / "map.csv")
    settings.validation.map_wanted.emit()
    user.waits()
    assert float(settings.validation.table.item(0, 1).text()) < 0.02


def test_a_saved_run_is_compared_in_the_same_scene(user, pair, tmp_path):
    save(pair, tmp_path / "earlier.homolog")
    user.opens(pair)
    user.does("Compare runs", tmp_path / "earlier.homolog")
    assert user.view.scene.viewports == 4 and "0.00 mm apart" in user.window.workspace.readout.text()
    user.page.choices.leave.click()
    assert user.view.scene.viewports == 2


def test_clicked_landmarks_pair_up(user, trio):
    user.opens(trio)
    user.does("Landmark")
    for shape in (0, 1):
        user.qtbot.mouseClick(user.scene.surfaces, LEFT, pos=user.front_vertex(shape)[1])
    assert [list(shape.landmarks) for shape in user.view.project.shapes] == [["1"], ["1"], []]


def test_a_removed_shape_takes_the_result_off_show_until_it_is_back(user, trio):
    user.opens(trio)
    user.clicks_row(trio.views[1].name)
    user.does("Remove")
    assert user.view.project.views == trio.views[::2] and user.view.result is None and user.banner.look == "stale"
    user.does("Undo")
    assert user.banner.look == trio.verdict.level


def test_left_against_right_is_asked_about(user, meshes):
    polydata(MIRROR.move(bean(0, 3))).save(meshes[1])
    user.window.open(meshes, [{"side": "left"}, {"side": "right"}])
    user.waits()
    user.wants_few_samples(1)
    user.will("Mirror")
    user.does("Run")
    assert user.view.result.change_word == "asymmetry"


def test_tables_have_the_scatter_in_the_scenes_place(user, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for columns, path in enumerate(paths, 4):
        np.savetxt(path, np.random.default_rng(0).normal(size=(10 * columns, columns)), delimiter=",")
    user.does("Add files", paths)
    user.wants_few_samples()
    user.page.settings.choices["model"].choose("ucm")
    user.page.settings.numbers["dimensions"].setValue(3)
    user.does("Run")
    user.does("Next sample")
    scatter = user.page.large_scatter
    scatter.axes[1].choose(2)
    assert np.array_equal(scatter.plot.picture.places, user.view.result.samples[0].latent[:, [0, 2]])
    assert scatter.width() > 600 and scatter.height() > 400
