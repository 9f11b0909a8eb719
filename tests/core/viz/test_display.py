import io

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import pdist
from shapes import named, sphere

from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface
from homolog.core.viz import borders, cameras, cohort_views, colouring, figure, markers, palette, projection, slices


def test_the_first_twenty_colours_stay_apart_for_colour_blind_eyes_and_from_grey():
    for seen in palette.as_seen(np.vstack([palette.GREY, palette.palette()[:20]])):
        assert pdist(seen).min() > 0.045


def test_a_region_keeps_its_colour_from_sample_to_sample(pair):
    seen = {}
    for sample in range(len(pair.samples)):
        shown = colouring.colouring(pair, "region", sample)
        for region, colour in zip(
            np.concatenate(shown.patches)[::20], np.vstack(shown.colours)[::20].tolist(), strict=True
        ):
            assert seen.setdefault(region, colour) == colour


def test_every_mode_has_a_legend_and_colours_every_vertex(pair):
    for mode in colouring.modes(pair):
        shown = colouring.colouring(pair, mode, point=0)
        assert shown.legend.title
        assert shown.legend.swatches or shown.legend.high > shown.legend.low
        assert [(rgb.shape, rgb.dtype) for rgb in shown.colours] == [((2562, 3), np.uint8)] * 2


def test_cutting_at_borders_keeps_the_surface_and_leaves_no_mixed_triangle(pair):
    surface, regions = pair.shapes[0].surface, pair.regions[0].regions
    patched = borders.cut_at_borders(surface, regions)
    cut = Surface(patched.at_points(surface.vertices), patched.faces)
    assert (cut.area, cut.volume) == pytest.approx((surface.area, surface.volume))
    assert not np.ptp(regions[patched.owners][patched.faces], axis=1).any()


def test_a_click_takes_the_near_side():
    ball, camera = sphere(), cameras.FIRST_CAMERA
    vertex, _ = projection.vertex_under(ball.vertices, ball.faces, camera, np.array([0.3, 0.4]))
    assert camera.axes @ ball.vertices[vertex] == pytest.approx([0.3, 0.4, 0.87], abs=0.1)
    assert projection.vertex_under(ball.vertices, ball.faces, camera, np.array([1.0, 1.0])) is None
    assert projection.is_hidden(ball.vertices, ball.faces, camera, -camera.eye)


def test_cameras_are_anatomical_only_where_that_is_known():
    assert cameras.cameras(named(sphere(1), side="right")[0])["Lateral"].eye == pytest.approx([1, 0, 0])
    assert "Lateral" not in cameras.cameras(named(sphere(1))[0])
    assert "Superior" not in cameras.cameras(Shape("unmarked", sphere(1)))


def test_a_slice_lies_in_the_world_whatever_the_grid():
    affine = np.array([[0, -2.0, 0, 40], [0, 0, 2, -40], [2, 0, 0, -40], [0, 0, 0, 1]])
    x = np.tensordot(affine[0, :3], np.indices((41, 41, 41)), 1) + affine[0, 3]
    cut = slices.slice_through(Scan(x, affine), slices.PLANES[0], 6.0)
    assert cut.image[:, 7] == pytest.approx(np.arange(-40, 41, 2)) and (cut.low[0], cut.high[0]) == (-41, 41)
    assert np.linalg.norm(slices.outline_at(sphere(radius=10), slices.PLANES[0], 6.0)[0], axis=2) == pytest.approx(
        8, abs=0.1
    )


def test_regions_that_touch_differ_more_than_by_their_numbers(pair):
    regions = pair.clustering.model.regions(pair.samples[0], 0)
    ends = np.unique(regions[pair.shapes[0].surface.faces[:, :2]], axis=0)
    ends = ends[ends[:, 0] != ends[:, 1]]

    def gaps(colours):
        return np.linalg.norm(palette.as_seen(colours[:, 0]) - palette.as_seen(colours[:, 1]), axis=2).min(0)

    chosen, numbered = gaps(colouring.region_colours(pair, ends)), gaps(palette.number_colours(ends))
    assert np.quantile(chosen, 0.1) > 1.2 * np.quantile(numbered, 0.1)


def test_a_legend_says_which_of_its_ends_hides_larger_values():
    legend = colouring.scaled([np.array([-1.0, 3.5])], "mm", "RdBu_r", -2, 2).legend
    assert list(legend.ticks().values()) == ["−2", "−1", "0", "1", "≥ 2"]


def test_every_colour_of_an_effect_map_is_on_one_of_its_legends_bars(cohort):
    shown = cohort_views.map_colouring(cohort.structures, "effect")
    significant = shown.patches[0] > 0
    for places, bar in ((significant, shown.legend.ramp), (~significant, shown.legend.faded[1])):
        assert places.any() and set(map(tuple, shown.colours[0][places])) <= set(map(tuple, bar))


def test_a_faint_marker_goes_under_a_full_one_and_one_beyond_the_edge_is_left_out():
    places = np.array([[10.0, 20], [10, 20], [31, 5]])
    colours = np.array([[200, 10, 30, 255], [9, 9, 9, 60], [0, 255, 0, 255]], np.uint8)
    image = markers.stamped(places, np.zeros(3, int), colours, 3.0, (30, 40))
    assert image[20, 10].tolist() == [200, 10, 30, 255]
    assert image[..., 3].sum() / 255 == pytest.approx(np.pi * 9, rel=0.05)


def test_figures_are_for_print_and_the_animation_has_a_frame_a_sample(trio):
    picture = Image.open(io.BytesIO(figure.png(figure.views_figure(trio, colouring.colouring(trio)))))
    assert picture.width > 2000
    assert np.mean(np.ptp(np.asarray(picture)[..., :3], axis=2) > 30) > 0.05
    assert Image.open(io.BytesIO(figure.animation(trio))).n_frames == len(trio.samples)
