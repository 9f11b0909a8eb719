import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from shapes import bean, blob_labels, polydata, sphere

from homolog.core.geometry.enclosure import enclosed_volume
from homolog.core.geometry.geodesics import geodesic_distances
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.locator import Locator
from homolog.core.geometry.search import farthest_points, nearest
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import MIRROR, Similarity, kabsch


def test_nearest_equals_a_full_distance_table():
    queries, targets = np.random.default_rng(0).normal(size=(2, 200, 6))
    assert (nearest(queries, targets) == cdist(queries, targets).argmin(1)).all()


def test_each_farthest_point_is_farthest_from_those_before():
    points = np.random.default_rng(0).normal(size=(300, 4))
    chosen = farthest_points(points, 20)
    for count in range(1, 20):
        assert chosen[count] == cdist(points, points[chosen[:count]]).min(1).argmax()


def test_locator_finds_the_closest_point_that_vtk_finds():
    surface = bean(subdivisions=3)
    queries = surface.vertices + np.random.default_rng(0).normal(0, 0.4, surface.vertices.shape)
    located = surface.positions(Locator(surface, surface.vertex_normals, 0).locate(queries, surface.vertex_normals))
    closest = polydata(surface).find_closest_cell(queries, return_closest_point=True)[1]
    assert np.mean(np.linalg.norm(located - closest, axis=1) < 1e-6) > 0.95
    assert np.linalg.norm(located - queries, axis=1).mean() < 1.01 * np.linalg.norm(closest - queries, axis=1).mean()


def test_locator_takes_the_side_of_a_thin_sheet_that_faces_the_right_way():
    ball = sphere()
    disc = Surface(ball.vertices * [10, 10, 0.3], ball.faces)
    located = Locator(disc, disc.vertex_normals, 1).locate(np.array([[1.0, 1, -0.2]]), np.array([[0.0, 0, 1]]))
    assert disc.positions(located)[0, 2] > 0


def test_random_points_are_uniform_by_area():
    surface = Surface([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, -9, 0]], [[0, 1, 2], [0, 3, 1]])
    assert np.mean(surface.random_points(1000, np.random.default_rng(0)).faces) == pytest.approx(0.9, abs=0.002)


@given(st.integers(0, 1000))
def test_best_turn_recovers_a_rigid_motion(seed):
    rng = np.random.default_rng(seed)
    motion, points = Similarity(Rotation.random(rng=rng).as_matrix(), rng.normal(size=3)), rng.normal(size=(5, 3))
    recovered = Similarity(*kabsch(points, motion(points), rng.random(5) + 0.1))
    assert np.allclose(recovered.inverse().after(motion)(points), points)


def test_a_mirrored_surface_is_still_wound_outward():
    assert MIRROR.move(bean()).volume == pytest.approx(bean().volume)


def masks():
    sheet, wire = np.zeros((2, 20, 20, 20), bool)
    sheet[2:18, 2:18, 9], wire[2:18, 9, 9] = True, True
    noise = np.random.default_rng(0).random((12, 12, 12)) < 0.7
    return {
        "blob": blob_labels() == 17,
        "sheet": sheet,
        "wire": wire,
        "whole grid": np.ones((5, 6, 7), bool),
        "noise": noise,
    }


@pytest.mark.parametrize("name", masks())
@pytest.mark.parametrize("spacing", [(1, 1, 1), (-0.8, 0.8, 4)])
def test_a_mask_gives_a_closed_outward_surface_of_its_volume(name, spacing):
    mask, affine = masks()[name], np.diag([*spacing, 1.0])
    affine[:3, 3] = 40, -20, 7
    surface = mask_surface(mask, affine)
    assert surface.is_closed
    assert surface.volume == pytest.approx(mask.sum() * abs(np.prod(spacing)), rel=0.01)
    assert surface.centre == pytest.approx(np.argwhere(mask).mean(0) * spacing + affine[:3, 3], abs=1.0)


def test_geodesics_on_a_sphere_are_arcs():
    ball, ends = sphere(), np.arange(1, 600, 20)
    arcs = np.arccos(np.clip(ball.vertices[ends] @ ball.vertices[0], -1, 1))
    assert geodesic_distances(ball, 0 * ends, ends) == pytest.approx(arcs, rel=0.05)


def test_cracks_and_pinholes_are_closed_for_measuring_but_an_open_surface_has_no_volume():
    whole = bean(0, 3)
    front = whole.vertices[whole.faces].mean(1)[:, 0] > 0
    split = np.where(front[:, None], whole.faces + len(whole.vertices), whole.faces)
    cracked = Surface(np.vstack([whole.vertices, whole.vertices + np.array([0.01, 0, 0])]), split)
    pricked = Surface(whole.vertices, np.delete(whole.faces, np.arange(0, 1280, 64), 0))
    assert [enclosed_volume(surface) for surface in (cracked, pricked)] == pytest.approx([whole.volume] * 2, rel=2e-3)
    assert enclosed_volume(Surface(whole.vertices, whole.faces[front])) is None
