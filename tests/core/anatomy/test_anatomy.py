from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shapes import bean, head, on_side, sphere

from homolog.core.anatomy.heads import fit_heads, side_in_head
from homolog.core.anatomy.names import recognised, side_of
from homolog.core.geometry.transform import Similarity

TILT = Similarity(Rotation.from_euler("xyz", (15, 10, -20), degrees=True).as_matrix(), np.array([80.0, -30, 12]))


def tilted(upright, pose=TILT):
    return replace(upright, centroids=pose(upright.centroids))


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_side_comes_from_the_head_and_not_from_the_origin(side):
    assert side_in_head(TILT.move(on_side(bean(0, 2), side)), tilted(head(0, 17))) == side


def test_a_midline_structure_and_one_hemisphere_give_no_side():
    whole = head(0, 17)
    assert side_in_head(sphere(2, 12), whole) is None
    half = replace(whole, labels=whole.labels[:10], centroids=whole.centroids[:10], volumes=whole.volumes[:10])
    assert side_in_head(sphere(2, 5), half) is None


def test_a_head_that_has_grown_is_one_persons_and_another_is_not():
    first = head(0, 17)
    assert fit_heads(tilted(head(0, 17, noise=0.4), replace(TILT, scale=1.2)), first).one_person
    assert fit_heads(head(1, 17), first).two_people
    renumbered = replace(first, centroids=np.random.default_rng(0).permutation(first.centroids))
    assert not fit_heads(renumbered, first).one_numbering


@pytest.mark.parametrize(
    ("name", "structure"),
    [
        ("Left-Thalamus-Proper", "thalamus"),
        ("Hippocampal Formation Right", "hippocampus"),
        ("L_Puta", "putamen"),
        ("Left Inf Lat Vent", "inferior horn"),
        ("ctx-lh-parahippocampal", None),
        ("Left hippocampus CA1", None),
    ],
)
def test_structures_are_known_by_their_whole_name(name, structure):
    assert recognised(name) == structure


def test_lt_and_rt_are_sides_only_of_a_structure():
    names = ["Hippocampus_Lt", "RT thalamus", "GTV RT"]
    assert [(recognised(name), side_of([name])) for name in names] == [
        ("hippocampus", "left"),
        ("thalamus", "right"),
        (None, None),
    ]
