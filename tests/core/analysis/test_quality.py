"""Mixed-up inputs must not read good, and must have their cause named. Sound ones must read good."""

from dataclasses import replace

import numpy as np
import pytest
from scans import AFFINE, WORLD, mask_of, scan_of
from shapes import bean, bent, head, named, on_side, sphere, turned, write_nifti

from homolog.core import load, match
from homolog.core.anatomy.scans import Scan
from homolog.core.base.errors import Question
from homolog.core.base.verdict import Check, Verdict
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.geometry.transform import MIRROR, Similarity
from homolog.core.geometry.tunnels import handle_count, tunnel_walls
from homolog.core.report import wording

BEAN, OTHER = bean(0, 3), bent(bean(1, 3))


def quick(shapes, **settings):
    return match(shapes, **{"chains": 1, "samples": 2} | settings)


def failed(result):
    return [check.code for check in result.checks[0] if check.level != "good"]


def in_heads(sides, people, labels, **fields):
    shapes = named(*map(on_side, (BEAN, OTHER), sides), **fields)
    heads = [
        head(person, label, noise=0.3 * row) for row, (person, label) in enumerate(zip(people, labels, strict=True))
    ]
    return [replace(shape, head=its_head) for shape, its_head in zip(shapes, heads, strict=True)]


def volumes(folder, *masks):
    return [load(write_nifti(folder / f"{row}.nii", mask.astype("u1"), AFFINE)) for row, mask in enumerate(masks)]


def test_a_verdict_tells_the_first_causes_and_the_gravest():
    checks = [
        Check(code, value, (1, 2), f"{code}.") for code, value in zip("abcde", (0, 1.5, 1.5, 1.5, 3), strict=True)
    ]
    assert Verdict.of(checks, "Fine.") == Verdict("unreliable", "b. c. e. 1 more check failed.")
    assert Verdict.of(checks[:1], "Fine.") == Verdict("good", "Fine.")


@pytest.mark.parametrize("people", [(0, 0), (0, 1)])
def test_two_people_are_no_visits(people):
    shapes = in_heads(("left", "left"), people, (17, 17))
    assert failed(quick(shapes)) == []
    visits = quick([replace(shape, time=year) for year, shape in enumerate(shapes)])
    assert failed(visits) == ([] if people[0] == people[1] else ["two_people"])


def test_opposite_sides_of_a_head_are_asked_about():
    shapes = in_heads(("left", "right"), (0, 0), (17, 53))
    with pytest.raises(Question, match="left structure"):
        quick(shapes)
    as_they_are = quick(shapes, mirror=False)
    assert as_they_are.verdict.level == "unreliable" and "opposite sides" in as_they_are.verdict.reason
    assert quick(shapes, mirror=True).verdict.level == "good"


def test_labels_that_disagree_with_the_head_are_named():
    assert failed(quick(in_heads(("left", "left"), (0, 1), (17, 18)))) == ["other_structure"]
    assert set(failed(quick(in_heads(("left", "left"), (0, 1), (17, 17), side="right")))) == {"side_of_label"}


def test_a_better_mirrored_fit_only_lowers_the_verdict():
    result = quick(named(BEAN, turned(MIRROR.move(OTHER), 0)))
    assert failed(result)[0] == "mirror_odds" and "other side" in result.verdict.reason
    assert not result.alignment.pose(1).mirrors


def test_centimetres_are_unreliable_and_star_nothing():
    result = quick(named(BEAN, Similarity(scale=0.1).move(BEAN)))
    assert result.verdict.level == "unreliable" and "millimetres" in result.verdict.reason
    assert not any("*" in wording.cell_text(cell) for row in wording.change_grid(result, 1).rows for cell in row)


@pytest.mark.parametrize("axes", [(10, 10, 10), (20, 8, 8)], ids=["sphere", "spheroid"])
def test_a_shape_of_revolution_has_no_pose_and_its_radius_says_so(axes):
    surface = Surface(sphere().vertices * axes, sphere().faces)
    result = quick(named(surface, turned(surface, 5)))
    assert failed(result)[0] == "free_turns" and result.verdict.level == "unreliable"
    arrays = result.arrays(1)
    assert np.mean(lengths(arrays["match"] - surface.vertices) <= arrays["match_radius"]) > 0.8


def test_a_structure_cut_by_the_field_of_view_is_named_and_gets_no_margin(tmp_path):
    whole = mask_of(bean())
    result = quick(volumes(tmp_path, whole, whole[:42]))
    assert failed(result)[0] == "field_of_view"
    assert result.change.figures[1].percent.margin is None and "cut off" in wording.volume_line(result, 1)


def test_a_tight_crop_is_no_cut(tmp_path):
    whole = mask_of(bean())
    box = tuple(slice(axis.min(), axis.max() + 1) for axis in np.nonzero(whole))
    assert failed(quick(volumes(tmp_path, whole, whole[box]))) == []


def test_another_persons_scan_is_noticed(tmp_path):
    scan, mask = scan_of(3)
    first, second = volumes(tmp_path, mask, mask_of(OTHER))
    assert failed(quick([replace(first, scan=Scan(scan, AFFINE)), second])) == []
    elsewhere = Scan(np.roll(scan, (4, 5, 4), (0, 1, 2)), AFFINE)
    assert failed(quick([replace(first, scan=elsewhere), second])) == ["scan"]


def test_a_tunnel_does_not_drag_the_match(tmp_path):
    whole = mask_of(bean(bumps=0))
    shapes = volumes(tmp_path, whole, whole & (np.abs(WORLD[..., :2] - [2.5, 0.5]).max(-1) > 2))
    vertices, arrays = shapes[1].surface.vertices, quick(shapes).arrays(1)
    untouched = lengths(vertices[:, :2] - [2.5, 0.5]) > 5
    assert lengths(arrays["match"] - vertices)[untouched].mean() < 0.25


def test_a_bridged_fold_is_no_tunnel():
    i, j, k = np.indices((70, 30, 26))
    block = ((i - 35) / 33) ** 2 + ((j - 15) / 13) ** 2 + ((k - 13) / 11) ** 2 < 1
    fold = (np.abs(j - 15) < 2) & (k > 12) & ~((np.abs(i - 35) < 2) & (k > 16))
    bore = (np.abs(j - 15) < 2) & (np.abs(i - 35) < 2)
    folded, bored = (mask_surface(block & ~gap, np.eye(4)) for gap in (fold, bore))
    assert handle_count(folded) == handle_count(bored) == 1
    assert tunnel_walls(bored).any() and not tunnel_walls(folded).any()


def test_the_verdict_does_not_depend_on_the_chain_on_show(trio):
    assert replace(trio, labels=replace(trio.labels, chain=1)).checks == trio.checks
