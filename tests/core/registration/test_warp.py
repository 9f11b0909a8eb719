from dataclasses import replace

import numpy as np
import pytest
from shapes import bean, bent, dented, named, sphere, turned

from homolog.core import match
from homolog.core.geometry.simplify import without_unused_vertices
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.geometry.transform import MIRROR
from homolog.core.registration.prepared import Prepared
from homolog.core.registration.strain import strains
from homolog.core.registration.uncertainty import DRAWS, mixture_radius


def quickly(shapes, **settings):
    return match(shapes, chains=1, samples=1, **settings)


def errors(result, index=1):
    return lengths(result.arrays(index)["match"] - result.shapes[0].surface.vertices)


def test_a_turned_and_deformed_copy_is_matched_within_its_radii(pair):
    arrays = pair.arrays(1)
    assert errors(pair).mean() < 0.35
    assert np.mean(errors(pair) <= arrays["match_radius"]) > 0.9
    assert arrays["match_radius"].mean() < 1.5
    assert arrays["match_probability"].min() > 0.9
    assert pair.verdict.level == "good"


def test_radii_widen_between_shapes_that_share_no_bumps(pair):
    strangers = quickly(named(bean(), bent(bean(7))))
    assert (
        strangers.correspondence.registrations[1].quality.detail_correlation
        < 0.2
        < 0.8
        < pair.correspondence.registrations[1].quality.detail_correlation
    )
    assert strangers.arrays(1)["match_radius"].mean() > 1.5 * pair.arrays(1)["match_radius"].mean()
    assert np.mean(errors(strangers) <= strangers.arrays(1)["match_radius"]) > 0.8


def test_nine_in_ten_posterior_draws_lie_within_the_radius(pair):
    vertices, mapping = np.arange(0, 2500, 10), pair.correspondence.to_reference[1]
    offsets = pair.correspondence.offsets(1, 0, vertices, np.arange(DRAWS))
    assert np.mean(lengths(offsets) <= mapping.radius[vertices, None]) == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_the_radius_is_the_quantile_of_the_mixture_of_rivals(share):
    rng, offset = np.random.default_rng(0), np.array([[12.0, 0, 0]])
    draws = rng.normal(size=(200_000, 2)) + (rng.random((200_000, 1)) < share) * offset[:, :2]
    assert mixture_radius(np.ones(1), [(share, offset)])[0] == pytest.approx(np.quantile(lengths(draws), 0.9), rel=0.02)


def test_strain_slopes_match_finite_differences():
    cloud, rng = (
        Prepared(bean(subdivisions=2), np.random.default_rng(0)).deformable.part(30, 51),
        np.random.default_rng(1),
    )
    step = 1e-3 * rng.normal(size=(51, 3))
    (ahead, _), (behind, _), (_, slopes) = (strains(cloud, weights) for weights in (step, -step, 0 * step))
    assert slopes @ step.T.ravel() == pytest.approx((ahead - behind).ravel() / 2, abs=1e-6)


@pytest.mark.parametrize("cut_one", [0, 1])
def test_a_missing_end_is_found_on_either_shape_and_drags_nothing(cut_one):
    whole = bean()
    part, kept = without_unused_vertices(
        Surface(whole.vertices, whole.faces[(whole.vertices[whole.faces, 0] < 10).all(1)])
    )
    surfaces = [turned(bent(whole), 3)]
    surfaces.insert(cut_one, part)
    result = quickly(named(*surfaces))
    probability, x = result.arrays(1 - cut_one)["match_probability"], whole.vertices[:, 0]
    assert np.mean(probability[x > 13] < 0.5) > 0.9
    assert np.mean(probability[x < 7] < 0.5) < 0.02
    assert (
        lengths(
            result.correspondence.between(cut_one, 1 - cut_one).positions - surfaces[1 - cut_one].vertices[kept]
        ).mean()
        < 0.5
    )
    assert all(np.isfinite(values).all() for index in (0, 1) for values in result.arrays(index).values())
    assert result.verdict.level == "check"


def test_a_dent_is_a_change_and_not_a_missing_part():
    surface = bean()
    top = int(np.argmax(surface.vertices @ [-0.1, 0, 1]))
    arrays = quickly(named(surface, turned(dented(surface, top, 3.0), 4))).arrays(1)
    assert arrays["match_probability"].min() > 0.5
    assert arrays["change"][top] == pytest.approx(-3, abs=0.6)
    assert arrays["change_probability"][top] > 0.95
    assert np.abs(arrays["change"][lengths(surface.vertices - surface.vertices[top]) > 10]).mean() < 0.1


def egg():
    """The same after half a turn about its long axis."""
    x, y, z = sphere().vertices.T
    return Surface(np.c_[20 * x, 11 * y * (1 + 0.4 * x), 6 * z], sphere().faces)


def test_a_symmetric_shape_has_a_rival_that_widens_the_radius_and_can_be_chosen():
    shapes = named(egg(), turned(egg(), 5))
    first = quickly(shapes)
    hypotheses = first.correspondence.registrations[1].hypotheses
    assert [hypothesis.probability for hypothesis in hypotheses] == pytest.approx([0.5, 0.5], abs=0.3)
    assert hypotheses[1].degrees > 170
    assert first.verdict.level != "good"
    second = quickly([shapes[0], replace(shapes[1], chosen_pose=1)])
    apart = lengths(second.arrays(1)["match"] - first.arrays(1)["match"])
    assert np.median(apart) > 10
    assert np.mean(apart <= first.arrays(1)["match_radius"]) > 0.85
    assert second.arrays(1)["match_radius"].mean() < 2


def with_landmarks(shapes, here, there):
    return [
        replace(shape, landmarks={str(number): shape.surface.vertices[row] for number, row in enumerate(rows)})
        for shape, rows in zip(shapes, (here, there), strict=True)
    ]


def test_one_landmark_settles_a_symmetric_pose():
    side = [int(egg().vertices[:, 1].argmax())]
    result = quickly(with_landmarks(named(egg(), turned(egg(), 5)), side, side))
    assert errors(result).mean() < 0.5
    assert result.correspondence.registrations[1].hypotheses[0].probability > 0.95


def test_a_landmark_pulls_the_match_and_narrows_the_radius():
    shapes = named(bean(1, 3), bean(2, 3))
    free, here = quickly(shapes).arrays(1), int(np.argmax(shapes[1].surface.vertices @ [-0.3, 0, 1]))
    there = int(np.abs(lengths(shapes[0].surface.vertices - free["match"][here]) - 3).argmin())
    pinned = quickly(with_landmarks(shapes, [there], [here])).arrays(1)
    assert lengths(pinned["match"][here] - shapes[0].surface.vertices[there]) < 0.8
    assert pinned["match_radius"][here] < np.median(pinned["match_radius"])


def test_a_mirror_image_matches_only_on_request():
    shapes = named(bean(subdivisions=3), MIRROR.move(bean(subdivisions=3)))
    mirrored = quickly(shapes, mirror=True)
    assert errors(mirrored).mean() < 0.2
    assert np.abs(mirrored.arrays(1)["change"]).max() < 0.3
    assert mirrored.change_word == "asymmetry"
    assert errors(quickly(shapes)).mean() > 3


def test_matches_agree_round_a_cycle(trio):
    surfaces = trio.correspondence.surfaces
    points = trio.correspondence.between(0, 1).points
    onward = surfaces[1].interpolate(trio.correspondence.between(1, 2).positions, points)
    direct = trio.correspondence.between(0, 2)
    assert np.mean(lengths(onward - direct.positions) <= direct.radius) > 0.99
    assert lengths(onward - direct.positions).mean() < 0.4


def test_the_choice_of_reference_moves_matches_by_less_than_their_radii(trio):
    other = quickly(trio.shapes[::-1])
    here, there = trio.correspondence.between(1, 0), other.correspondence.between(1, 2)
    assert np.mean(lengths(here.positions - there.positions) <= here.radius) > 0.99
