from dataclasses import replace

import numpy as np
import pytest
import pyvista as pv
from levels import factor
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from shapes import DENT, bean, dented
from sklearn.metrics import roc_auc_score, roc_curve

from homolog.core.base.progress import Progress
from homolog.core.geometry.diffusion import diffused
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.stats.classification import classify
from homolog.core.stats.defects import without_defects
from homolog.core.stats.design import Variables, build_design
from homolog.core.stats.inference import Observed, find_effects
from homolog.core.stats.measures import measured
from homolog.core.stats.resampling import Resamples
from homolog.core.stats.shape_space import ShapeSpace
from homolog.core.stats.tfce import START, enhanced

SMALL = bean(0, 2)


def test_tfce_is_the_sum_over_thresholds_of_each_clusters_area():
    t = SMALL.smooth(np.random.default_rng(0).normal(size=len(SMALL.vertices)), 2)
    t *= 2 / t.std()
    expected, step = np.zeros(len(t)), 0.01
    for height in np.arange(START + step / 2, np.abs(t).max(), step):
        for inside in (t > height, t < -height):
            kept = sparse.diags_array(inside.astype(float))
            pieces = connected_components(kept @ SMALL.edge_use @ kept)[1]
            expected += inside * np.sqrt(np.bincount(pieces, SMALL.vertex_areas)[pieces]) * height**2 * step
    assert enhanced(t[None], SMALL)[0] ** 3 == pytest.approx(expected, abs=0.005 * expected.max())


def structures(rng, count=6, people=16):
    """Of very different sizes and spreads, which share each person's head size."""
    variables, head = Variables(factor("group", np.arange(people) % 2)), rng.normal(size=(people, 1))
    found = []
    for number in range(count):
        mean = Surface(SMALL.vertices * (1 + number), SMALL.faces)
        values = mean.smooth(rng.normal(size=(len(mean.vertices), people)), 3 * number).T + 0.1 * head
        found.append(Observed(variables, np.arange(people), values, mean, np.exp(values.mean(1))))
    return found


def findings(observed, rng, count=99):
    resamples = Resamples.draw(16, count, rng)
    return find_effects(observed, resamples, Progress(threads=1), within=False)


def test_the_family_of_all_maps_and_volumes_holds_its_level():
    rng = np.random.default_rng(0)
    least = np.array([min(finding.least_p for finding in findings(structures(rng), rng)) for _ in range(100)])
    assert np.mean(least < 0.051) <= 0.08 and np.mean(least < 0.5) > 0.25


def test_a_dent_in_the_smallest_structure_is_not_drowned_by_the_largest():
    rng = np.random.default_rng(0)
    first, *others = structures(rng)
    near = lengths(SMALL.vertices - SMALL.vertices[0]) < 9
    first = replace(first, values=first.values - 3 * np.outer(np.arange(16) % 2, near))
    small, *rest = findings([first, *others], rng, 499)
    assert np.mean(small.p_corrected[near] < 0.05) > 0.7 and min(finding.least_p for finding in rest) > 0.05


def test_a_structure_that_some_lack_gets_the_same_signs_and_even_permutations():
    everyone, present = Resamples.draw(7, 6000, np.random.default_rng(0)), np.array([0, 2, 3, 5, 6])
    shared = everyone.of(build_design(Variables(factor("group", np.array([0, 0, 1, 1, 1])))), present)
    assert np.array_equal(shared.signs, everyone.signs[:, present])
    assert len(np.unique(shared.permutations, axis=0)) == 120
    assert np.mean(shared.permutations[:, 0] == 3) == pytest.approx(0.2, abs=0.02)
    stays = np.isin(everyone.permutations[:, present], present)
    assert np.array_equal(present[shared.permutations][stays], everyone.permutations[:, present][stays])


def test_thickness_is_a_bent_tubes_radius_and_area_its_growth():
    angles = np.linspace(0, 2, 80)
    tube = pv.lines_from_points(30 * np.c_[np.cos(angles), np.sin(angles), 0 * angles])
    thin, thick = (tube.tube(radius=radius, n_sides=24, capping=False).triangulate().clean() for radius in (3, 4))
    space = ShapeSpace.of(Surface(thin.points, thin.regular_faces), np.array([thin.points] * 2, float), True)
    displacements = space.displacements(np.array([thin.points, thick.points], float))
    medians = [np.median(measured(space, displacements, measure), axis=1) for measure in ("thickness", "area")]
    assert np.ravel(medians) == pytest.approx([3, 4, 0, np.log(4 / 3)], abs=0.05)


def test_leaks_are_filled_in_and_what_a_group_shares_is_kept():
    sound = [dented(bean(number, 3, 0.003), DENT, 2.0 * (number % 2), 6) for number in range(20)]
    points = np.array(
        [surface.vertices for surface in (dented(sound[0], 5, -4, 4), dented(sound[1], 9, 3, 4), *sound[2:])]
    )
    space = ShapeSpace.of(sound[0], points, True)
    mended, faulty = without_defects(space, points)
    assert faulty[0, 5] and faulty[1, 9] and not faulty[2:, DENT].any() and faulty[2:].mean() < 0.005
    gaps = space.displacements(mended) - space.displacements(np.array([surface.vertices for surface in sound]))
    assert np.abs(space.normal_displacements(gaps)).max() < 1


def classified(features, cases, rng, nuisance=None):
    return classify(features @ features.T, cases, np.ones((len(cases), 1)) if nuisance is None else nuisance, rng)


def test_the_roc_curve_is_scikit_learns_and_its_area_near_the_true_one():
    rng, cases = np.random.default_rng(0), np.arange(200) % 2 == 1
    found = classified(rng.normal(size=(200, 3)) + np.outer(cases, [1.19, 0, 0]), cases, rng)
    assert found.auc == pytest.approx(roc_auc_score(cases, found.scores))
    assert np.array(found.curve) == pytest.approx(np.array(roc_curve(cases, found.scores, drop_intermediate=False)[:2]))
    assert found.low < 0.8 < found.high and found.high - found.low < 0.18 and found.p < 0.01


@pytest.mark.parametrize("confounded", [False, True])
def test_noise_in_many_dimensions_classifies_no_one(confounded):
    rng, cases, found = np.random.default_rng(0), np.arange(26) >= 17, []
    for _ in range(60):
        age = rng.normal(size=26) + confounded * cases
        features = rng.normal(size=(26, 200)) + np.outer(age, rng.normal(size=200))
        found.append(classified(features, cases, rng, np.c_[np.ones(26), age]))
    assert np.mean([roc.auc for roc in found]) == pytest.approx(0.5, abs=0.07)
    assert np.mean([roc.low > 0.5 for roc in found]) <= 0.05 and np.mean([roc.p < 0.051 for roc in found]) <= 0.1


def test_smoothing_has_the_width_that_it_is_said_to():
    mesh = pv.Plane(i_size=40, j_size=40, i_resolution=80, j_resolution=50).triangulate()
    plane = Surface(mesh.points, mesh.regular_faces)
    spot = diffused(plane, (lengths(plane.vertices) < 0.1).astype(float), 6) * plane.vertex_areas
    assert np.sqrt(spot @ plane.vertices[:, :2] ** 2 / spot.sum()) == pytest.approx(6 / 2.355, rel=0.02)
