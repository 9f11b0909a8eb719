from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from shapes import posed, puppet, sphere, turned

from homolog.core import Shape, match, open_project, save
from homolog.core.geometry.isosurface import enclosed_voxels, mask_surface
from homolog.core.geometry.simplify import without_unused_vertices
from homolog.core.geometry.surface import Surface
from homolog.core.registration.articulated.arap import SETTLING, DeformedGraph, fit_arap
from homolog.core.registration.articulated.field import VOXEL, closest_point_field
from homolog.core.registration.articulated.graph import SubdividedSurface
from homolog.core.registration.articulated.layout import _choose
from homolog.core.registration.articulated.paths import FAR, path_lengths
from homolog.core.registration.cloud import Cloud

REST = puppet()
KICKING = posed(REST, {"arm+": (0, -80, 0), "arm-": (0, 0, -70), "leg+": (80, 0, 0), "leg-": (-50, 0, 0)})
QUICK = {"chains": 1, "samples": 3}


def matched(*surfaces):
    return match([Shape(f"pose{number}", surface) for number, surface in enumerate(surfaces)], **QUICK)


def errors(mapping, truth):
    return np.linalg.norm(mapping.positions - truth, axis=1)


def test_three_poses_are_matched_left_to_left_with_honest_radii_and_can_be_saved(tmp_path):
    result = matched(REST, turned(KICKING, 1), turned(posed(REST, {"arm-": (0, 90, 0), "leg+": (-70, 0, 0)}), 2))
    for index in (1, 2):
        mapping = result.correspondence.to_reference[index]
        assert result.correspondence.registrations[index].hypotheses[0].articulated
        assert errors(mapping, REST.vertices).mean() < 0.02 * REST.size
        assert np.mean(errors(mapping, REST.vertices) < mapping.radius) > 0.8
        assert np.median(mapping.radius) < 0.05 * REST.size
        assert np.mean(result.regions[index].regions == result.regions[0].regions) > 0.8
    assert errors(result.correspondence.between(1, 2), result.shapes[2].surface.vertices).mean() < 0.03 * REST.size
    save(result, tmp_path / "poses.homolog")
    assert open_project(tmp_path / "poses.homolog").result.verdict == result.verdict


@pytest.mark.parametrize("part_first", [False, True])
def test_either_shape_may_be_a_bent_fragment(part_first):
    kept = (REST.vertices[:, 2] > -5)[REST.faces].all(1)
    part, rows = without_unused_vertices(Surface(turned(KICKING, 3).vertices, REST.faces[kept]))
    correspondence = (matched(part, REST) if part_first else matched(REST, part)).correspondence
    fragment, whole = int(not part_first), int(part_first)
    assert errors(correspondence.between(fragment, whole), REST.vertices[rows]).mean() < 0.02 * REST.size
    has_match = correspondence.between(whole, fragment).probability > 0.5
    assert has_match[rows].mean() > 0.95 and has_match[REST.vertices[:, 2] < -9].mean() < 0.02


def test_a_hand_glued_to_the_hip_is_still_a_hand():
    touching = posed(REST, {"arm+": (0, 100, 0), "leg-": (60, 0, 0)})
    inside, grid = np.zeros((110, 80, 110), bool), np.diag([1.2, 1.2, 1.2, 1])
    grid[:3, 3] = -66, -40, -75
    indexed = Surface((touching.vertices - grid[:3, 3]) / 1.2, touching.faces)
    inside[tuple(enclosed_voxels(indexed, inside.shape).T)] = True
    glued = mask_surface(ndimage.binary_fill_holes(ndimage.binary_closing(inside, iterations=2)), grid)
    assert 2 * len(glued.vertices) - len(glued.faces) < 4
    truth = REST.vertices[KDTree(touching.vertices).query(glued.vertices)[1]]
    wrong = errors(matched(REST, turned(glued, 4)).correspondence.to_reference[1], truth)
    assert wrong.mean() < 0.03 * REST.size and np.median(wrong[truth[:, 0] > 38]) < 0.05 * REST.size


def test_a_landmark_holds_on_a_bent_shape():
    knee = np.linalg.norm(REST.vertices - [9, 5, -36], axis=1).argmin()
    aside = REST.vertices[np.linalg.norm(REST.vertices - [10, 5, -41], axis=1).argmin()]
    shapes = [
        Shape("a", REST, landmarks={"knee": aside}),
        Shape("b", KICKING, landmarks={"knee": KICKING.vertices[knee]}),
    ]
    assert np.linalg.norm(match(shapes, **QUICK).correspondence.to_reference[1].positions[knee] - aside) < 1.5


def test_a_net_covers_its_surface_and_measures_along_it():
    ball = sphere(3, (4 * np.pi) ** -0.5)
    net = SubdividedSurface(ball, ball.vertex_normals).graph(0.03, np.random.default_rng(0))
    assert net.areas.sum() == pytest.approx(ball.area) and not net.rim.any()
    arcs = np.arccos((net.cloud.normals @ net.cloud.normals[0]).clip(-1, 1)) * (4 * np.pi) ** -0.5
    assert dijkstra(net.paths, indices=0) == pytest.approx(arcs, abs=0.03)


def graph_of(surface, spacing=0.024, **options):
    return SubdividedSurface(surface, surface.vertex_normals).graph(spacing, np.random.default_rng(0), **options)


def test_struts_cross_each_of_two_overlapping_balls_and_never_join_them():
    ball = sphere(3, 0.1)
    count = len(ball.vertices)
    both = Surface(np.r_[ball.vertices, ball.vertices + 0.03], np.r_[ball.faces, ball.faces + count])
    graph = graph_of(both)
    near, far = graph.struts.nonzero()
    assert len(np.unique(near)) > 0.4 * len(graph.cloud)
    assert np.linalg.norm(graph.cloud.points[near] - graph.cloud.points[far], axis=1) == pytest.approx(0.2, abs=0.01)
    assert (graph.all_geodesics[near, far] < FAR).all()


def test_a_fragments_limb_that_stops_short_is_drawn_out_to_the_tip():
    def body_with_limb(length):
        x, y, z = (np.indices((60, 60, 130)) - 30) * 0.005
        limb = (x**2 + y**2 + (z - np.clip(z, 0, length)) ** 2) < 0.035**2
        return mask_surface(limb | (x**2 + y**2 + z**2 < 0.13**2), np.diag([0.005, 0.005, 0.005, 1]))

    whole, short = body_with_limb(0.42), body_with_limb(0.25)
    kept = (short.vertices[:, 2] > 0.04)[short.faces].all(1)
    graph = graph_of(without_unused_vertices(Surface(short.vertices, short.faces[kept]))[0], fragment=True)
    start = DeformedGraph(graph, graph.cloud.points, np.tile(np.eye(3), (len(graph.cloud), 1, 1)))
    no_landmarks = graph.cloud[:0]
    out_of_reach = replace(SETTLING, reach=(0.005, 0.005))
    drawn, left = (
        fit_arap(start, graph_of(whole), schedule, no_landmarks, no_landmarks).places[:, 2].max()
        for schedule in (out_of_reach, replace(out_of_reach, tip_weight=0))
    )
    assert drawn == pytest.approx(whole.vertices[:, 2].max(), abs=0.04)
    assert left < drawn - 0.1


def test_message_passing_finds_the_cheapest_choices_on_a_chain():
    rng = np.random.default_rng(0)
    misfits, costs = rng.random((5, 3)), rng.random((4, 3, 3), np.float32)
    owners, ends = np.array([0, 1, 1, 2, 2, 3, 3, 4]), np.array([1, 0, 2, 1, 3, 2, 4, 3])
    tears = np.array([costs[a] if a < b else costs[b].T for a, b in zip(owners, ends, strict=True)])
    best = min(
        product(range(3), repeat=5),
        key=lambda choices: misfits[range(5), choices].sum() + costs[range(4), choices[:-1], choices[1:]].sum(),
    )
    assert tuple(_choose(misfits, tears, np.searchsorted(owners, range(6)), ends, np.lexsort((owners, ends)))) == best


def test_a_fragment_of_a_smaller_body_is_found_at_the_right_size():
    kept = (REST.vertices[:, 2] > -5)[REST.faces].all(1)
    part, rows = without_unused_vertices(Surface(0.77 * turned(KICKING, 3).vertices, REST.faces[kept]))
    assert errors(matched(REST, part).correspondence.between(1, 0), REST.vertices[rows]).mean() < 0.025 * REST.size


def test_the_paths_are_dijkstras_and_pieces_lie_far_apart():
    unit = Surface(REST.vertices / REST.size, REST.faces)
    paths = SubdividedSurface(unit, unit.vertex_normals).graph(0.04, np.random.default_rng(0)).paths
    twice = sparse.block_diag([paths, paths], "csr")
    sources = np.arange(0, twice.shape[0], 3)
    assert path_lengths(twice, sources) == pytest.approx(np.minimum(dijkstra(twice, indices=sources), FAR), abs=0.01)


def test_the_field_gives_a_closest_point_that_faces_the_right_way():
    cloud = Cloud(REST.vertices / REST.size, REST.vertex_normals)
    grids, low, _ = closest_point_field(cloud)
    cells = np.random.default_rng(0).integers(grids.shape[1:], size=(5000, 3))
    places = low + (cells + 0.5) * VOXEL
    closest = cloud[grids[2][tuple(cells.T)]]
    least = KDTree(cloud.points[cloud.normals[:, 2] >= 0.1]).query(places)[0]
    assert (closest.normals[:, 2] >= 0.1).all()
    near = least < 2 * VOXEL
    assert near.sum() > 20
    assert np.linalg.norm(closest.points - places, axis=1)[near] == pytest.approx(least[near], abs=VOXEL)
