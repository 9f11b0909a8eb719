import io

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import pdist
from shapes import named, sphere

from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface
from homolog.core.viz import colouring, figure, palette, scene, slices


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
        assert [(own.shape, own.dtype) for own in shown.colours] == [((2562, 3), np.uint8)] * 2


def test_cutting_at_borders_keeps_the_surface_and_leaves_no_mixed_triangle(pair):
    surface, regions = pair.shapes[0].surface, pair.regions[0].regions
    patched = scene.cut_at_borders(surface, regions)
    cut = Surface(patched.at_points(surface.vertices), patched.faces)
    assert (cut.area, cut.volume) == pytest.approx((surface.area, surface.volume))
    assert not np.ptp(regions[patched.owners][patched.faces], axis=1).any()


def test_a_click_takes_the_near_side():
    ball, camera = sphere(), scene.FIRST_CAMERA
    vertex, _ = scene.vertex_under(ball.vertices, ball.faces, camera, np.array([0.3, 0.4]))
    assert camera.axes @ ball.vertices[vertex] == pytest.approx([0.3, 0.4, 0.87], abs=0.1)
    assert scene.vertex_under(ball.vertices, ball.faces, camera, np.array([1.0, 1.0])) is None
    assert scene.is_hidden(ball.vertices, ball.faces, camera, -camera.eye)


def test_cameras_are_anatomical_only_where_that_is_known():
    assert scene.cameras(named(sphere(1), side="right")[0])["Lateral"].eye == pytest.approx([1, 0, 0])
    assert "Lateral" not in scene.cameras(named(sphere(1))[0])
    assert "Superior" not in scene.cameras(Shape("unmarked", sphere(1)))


def test_a_slice_has_the_patients_right_on_the_right_whatever_the_grid():
    affine = np.array([[0, -2.0, 0, 40], [0, 0, 2, -40], [2, 0, 0, -40], [0, 0, 0, 1]])
    x = np.tensordot(affine[0, :3], np.indices((41, 41, 41)), 1) + affine[0, 3]
    cut = slices.slice_through(Scan(x, affine), sphere(radius=10), "Axial", np.array([0, 0, 6.0]))
    assert cut.image[[0, -1], 50] == pytest.approx([-22, 22], abs=0.2)
    assert np.linalg.norm(cut.outline, axis=2) == pytest.approx(8, abs=0.1)


def test_figures_are_for_print_and_the_animation_has_a_frame_a_sample(trio):
    picture = Image.open(io.BytesIO(figure.png(figure.views_figure(trio, colouring.colouring(trio)))))
    assert picture.width > 2000
    assert np.mean(np.ptp(np.asarray(picture)[..., :3], axis=2) > 30) > 0.05
    assert Image.open(io.BytesIO(figure.animation(trio))).n_frames == len(trio.samples)
