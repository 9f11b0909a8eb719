import numpy as np
import pytest
import pyvista as pv
from shapes import bean, blob_labels, sphere

from homolog.core.geometry.repair import repair_mask, repair_mesh, topology_notes
from homolog.core.geometry.surface import Surface

CLEAN = bean(subdivisions=2)


def joined(first, second):
    return Surface(
        np.vstack([first.vertices, second.vertices]), np.vstack([first.faces, second.faces + len(first.vertices)])
    )


def some_flipped():
    faces = np.array(CLEAN.faces)
    faces[::7] = faces[::7, ::-1]
    return Surface(CLEAN.vertices, faces)


FAULTS = {
    "right side out": Surface(CLEAN.vertices, CLEAN.faces[:, ::-1]),
    "flipped triangles": some_flipped(),
    "duplicate vertices": Surface(
        CLEAN.vertices[CLEAN.faces].reshape(-1, 3), np.arange(CLEAN.faces.size).reshape(-1, 3)
    ),
    "empty or repeated": Surface(CLEAN.vertices, np.vstack([CLEAN.faces, [[0, 0, 1]], CLEAN.faces[:1]])),
    "stray island": joined(CLEAN, Surface(sphere(1).vertices + 60, sphere(1).faces)),
    "loose vertex": Surface(np.vstack([CLEAN.vertices, [[90, 0, 0]]]), CLEAN.faces),
}


def test_a_clean_mesh_is_left_alone():
    repaired = repair_mesh(CLEAN)
    assert repaired.notes == ()
    assert (repaired.surface.faces == CLEAN.faces).all()


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_mended_and_named(fault):
    repaired, stored = repair_mesh(FAULTS[fault]), FAULTS[fault]
    assert fault in " ".join(repaired.notes)
    assert repaired.surface.is_closed
    assert repaired.surface.volume == pytest.approx(CLEAN.volume)
    kept = ~repaired.dropped
    assert (repaired.surface.vertices[repaired.stand_ins[kept]] == stored.vertices[kept]).all()


def test_two_real_pieces_are_both_kept():
    repaired = repair_mesh(joined(CLEAN, Surface(CLEAN.vertices + 60, CLEAN.faces[:, ::-1])))
    assert repaired.surface.volume == pytest.approx(2 * CLEAN.volume)
    assert "2 pieces" in " ".join(repaired.notes)


def test_the_wall_of_a_cavity_faces_into_it():
    outer, inner = sphere(2, 10), sphere(2, 5)
    assert repair_mesh(joined(outer, inner)).surface.volume == pytest.approx(outer.volume - inner.volume)


def test_holes_handles_and_fins_are_reported():
    ring = pv.ParametricTorus().triangulate()
    assert topology_notes(repair_mesh(Surface(ring.points, ring.regular_faces)).surface) == (
        "It has 1 hole right through it, as a ring has.",
    )
    assert topology_notes(Surface(CLEAN.vertices, CLEAN.faces[1:])) == ("Its surface is open along 3 edges.",)
    fin = Surface(
        np.vstack([CLEAN.vertices, [[0, 40, 0]]]), np.vstack([CLEAN.faces, [*CLEAN.faces[0, :2], len(CLEAN.vertices)]])
    )
    assert "Its surface branches along 1 edge." in topology_notes(fin)


def test_a_mask_loses_specks_and_small_cavities_but_keeps_a_real_second_piece():
    clean = blob_labels() > 0
    flawed = clean.copy()
    flawed[0, 0, 0], flawed[15, 11, 10] = True, False
    mask, notes = repair_mask(flawed)
    assert (mask == clean).all()
    assert notes == (
        "Left out 1 stray island of 1 voxel in all.",
        "The structure is in 2 pieces.",
        "Filled 1 cavity of 1 voxel in all.",
    )
