from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from brains import head, image
from scipy import ndimage

from homolog.core import load_subject
from homolog.core.analysis.quality.shapes import shape_checks
from homolog.core.anatomy.head_size import head_millilitres
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.structure_names import named_labels
from homolog.core.io.sample import donor

THALAMUS, CAUDATE, PUTAMEN, PALLIDUM, HIPPOCAMPUS = 35, 36, 37, 38, 40
TO_RIGHT = 41


@cache
def brain():
    """The deep structures, embedded in white matter."""
    return np.where(head().voxels, head().voxels, 100).astype(np.int16)


def visit_of(voxels):
    return load_subject([image(replace(head(), voxels=voxels))], scheme="sample").visits[0]


def renamed(visit, names):
    return replace(visit, labelling=replace(visit.labelling, names=names))


def faults(visit, label):
    return {check.code for check in shape_checks(visit.shape(label), "it") if check.level != "good"}


def heights(direction):
    return np.tensordot(direction, np.indices(brain().shape), 1)


@pytest.mark.parametrize("name", ["10021", "9861", "12876"])
def test_sound_labels_pass(name):
    visit = donor(name)
    assert not any(faults(visit, labels[0].label) for labels in named_labels(visit.labelling).values())


def test_a_far_piece_is_a_fault_but_a_speck_and_a_split_ventricle_are_not():
    voxels = brain().copy()
    corner = np.argwhere(voxels == CAUDATE).min(0) - 6
    voxels[tuple(corner)] = CAUDATE
    assert not faults(visit_of(voxels), CAUDATE)
    voxels[tuple(map(slice, corner - 3, corner + 4))] = CAUDATE
    visit = visit_of(voxels)
    assert faults(visit, CAUDATE) == {"stray_piece"}
    assert visit.shape(CAUDATE).soundness.stray == pytest.approx(7**3 / (voxels == CAUDATE).sum())
    assert not faults(renamed(visit, {CAUDATE: "Left inferior horn"}), CAUDATE)


@pytest.mark.parametrize(("label", "code"), [(THALAMUS, "both_sides"), (HIPPOCAMPUS, "stray_piece")])
def test_sides_under_one_number_are_a_fault_unless_they_are_joined_on_purpose(label, code):
    assert code in faults(visit_of(np.where(brain() == label + TO_RIGHT, label, brain())), label)
    assert not faults(visit_of(brain()), [label, label + TO_RIGHT])


def test_names_that_are_off_by_one_or_swapped_are_misplaced():
    visit = visit_of(brain())
    slipped = renamed(visit, {label + 1: name for label, name in visit.labelling.names.items()})
    assert all("misplaced" in faults(slipped, labels[0].label) for labels in named_labels(slipped.labelling).values())
    swapped = renamed(
        visit,
        visit.labelling.names | {PUTAMEN: visit.labelling.names[PALLIDUM], PALLIDUM: visit.labelling.names[PUTAMEN]},
    )
    assert "misplaced" in faults(swapped, PALLIDUM) & faults(swapped, PUTAMEN) and not faults(swapped, HIPPOCAMPUS)


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, -1, 0), (0.3, 0.5, -0.8)])
def test_labels_that_end_at_a_plane_are_cut(direction):
    beyond = heights(direction) > np.quantile(heights(direction)[brain() == HIPPOCAMPUS], 0.75)
    assert "cut_by_plane" in faults(visit_of(np.where(beyond, 0, brain()).astype(np.int16)), HIPPOCAMPUS)


def test_a_flat_end_is_a_cut_only_if_no_other_label_goes_on_from_it():
    end = (brain() == PUTAMEN) & (heights((0, 0, 1)) > np.quantile(heights((0, 0, 1))[brain() == PUTAMEN], 0.75))
    assert faults(visit_of(np.where(end, 0, brain()).astype(np.int16)), PUTAMEN) == {"cut_by_plane"}
    assert not faults(visit_of(np.where(end, 100, brain()).astype(np.int16)), PUTAMEN)


@pytest.mark.parametrize("shift", [(0.3, 0, 0), (0.5, 0.2, 0.7)])
def test_labels_that_were_resampled_linearly_are_blended(shift):
    linear, nearest = (np.rint(ndimage.shift(head().voxels * 1.0, shift, order=order)) for order in (1, 0))
    assert "blended" in faults(visit_of(linear.astype(np.int16)), HIPPOCAMPUS + TO_RIGHT)
    assert not faults(visit_of(nearest.astype(np.int16)), HIPPOCAMPUS + TO_RIGHT)


def test_head_size_leaves_out_the_skull_and_the_scalp():
    whole = donor("10021").labelling.volume
    bare = whole.placed(np.pad(whole.voxels[::2, ::2, ::2], 12).astype(np.int16), np.zeros(3))
    bare = replace(bare, affine=bare.affine @ np.diag([2, 2, 2, 1]))
    depths = ndimage.distance_transform_edt(
        ndimage.binary_fill_holes(ndimage.binary_dilation(bare.voxels, iterations=2)) == 0
    )
    covers = np.select([depths == 0, depths < 4, depths < 8], [0, 515, 511])
    covered = replace(bare, voxels=np.where(bare.voxels, bare.voxels, covers).astype(np.int16))
    assert 1000 < head_millilitres(Labelling((bare,))) < 2000
    assert head_millilitres(Labelling((covered,))) == pytest.approx(head_millilitres(Labelling((bare,))), rel=0.01)
