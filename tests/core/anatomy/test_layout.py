from dataclasses import replace

import numpy as np
import pytest
from shapes import bean, named, puppet

from homolog.core.anatomy.layout import lay_out, pieces_of
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.transform import MIRROR
from homolog.core.io.sample import DONORS, donor


def centre_of(shape, layout, words):
    inside = np.isin(layout.regions, [number for number, name in enumerate(layout.key.names) if words in name])
    return shape.surface.vertices[inside].mean(0)


@pytest.mark.parametrize("side", ["Left", "Right"])
@pytest.mark.parametrize("structure", ["hippocampus", "thalamus", "caudate", "putamen", "amygdala"])
def test_everyone_has_the_same_names_and_each_lies_where_it_says(side, structure):
    shapes = [donor(person).shape(f"{side} {structure}") for person in DONORS[::2]]
    layouts = list(map(lay_out, shapes))
    assert layouts[0].key.names == layouts[1].key.names and len(set(layouts[0].key.names)) >= 14
    for shape, layout in zip(shapes, layouts, strict=True):
        outward = centre_of(shape, layout, "lateral") - centre_of(shape, layout, "medial")
        assert outward[0] * (-1 if side == "Left" else 1) > 3
        assert centre_of(shape, layout, "supero")[2] > centre_of(shape, layout, "infero")[2] + 2
        assert centre_of(shape, layout, "anterior pole")[1] > shape.surface.centre[1] + 2


def test_a_mirrored_structure_gets_mirrored_regions():
    left = replace(donor("9861").shape("Left hippocampus"), head=None)
    right = replace(left, surface=MIRROR.move(left.surface), side="right")
    assert np.array_equal(lay_out(left).regions, lay_out(right).regions)


def test_without_a_side_nothing_is_called_lateral_and_without_axes_nothing_is_named():
    (shape,) = named(bean(0, 3))
    names = lay_out(shape).key.names
    assert any("left" in name for name in names) and not any("lateral" in name or "medial" in name for name in names)
    assert not any(lay_out(replace(shape, space=None)).key.names)


@pytest.mark.parametrize("neck", [14, 19])
def test_the_head_ends_where_the_hippocampus_narrows(neck):
    x, y, z = np.mgrid[-12:13, 0:42, -12:13]
    surface = mask_surface(np.hypot(x, z) < np.where(y > 41 - neck, 9, 5), np.eye(4))
    layout = lay_out(Shape("tube", surface, "RAS", "Left hippocampus", "left"))
    in_head = np.array(layout.key.parts)[layout.regions] == "head"
    assert 41.5 - surface.vertices[in_head, 1].min() == pytest.approx(neck + 1.5, abs=1)


@pytest.mark.parametrize(("detail", "count"), [(0.25, 5), (0.5, 9), (1, 17), (2, 33)])
def test_detail_steers_the_number_of_regions_and_keeps_the_parts(detail, count):
    key = lay_out(donor("9861").shape("Left hippocampus"), detail).key
    assert len(set(key.names)) == count and set(key.parts) == {"head", "body", "tail"}


def test_the_regions_of_a_jointed_body_are_each_in_one_piece_and_have_latent_places_of_their_own():
    layout = lay_out(Shape("puppet", puppet()), articulated=True)
    assert len(np.unique(pieces_of(puppet(), layout.regions))) == len(np.unique(layout.key.centres, axis=0)) == 16
