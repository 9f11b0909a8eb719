import numba
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from shapes import bean
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from statsmodels.stats.outliers_influence import OLSInfluence

from homolog.core.base.progress import Progress
from homolog.core.stats import hierarchy, kendall
from homolog.core.stats.mixture import find_clusters
from homolog.core.stats.norms import held_out_residuals
from homolog.core.stats.shape_space import Modes, ShapeSpace, quality_curves

BEAN = bean(subdivisions=3, bumps=0)


def test_shape_distance_is_the_arc_of_scipys_procrustes_distance():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(20, 3))
    second = 3 * Rotation.random(rng=rng).apply(first + 0.3 * rng.normal(size=(20, 3))) + 5
    base, other = kendall.preshape(np.array([first, second]))[0]
    tangent = kendall.log(base, other)
    assert np.linalg.norm(tangent) == pytest.approx(np.arcsin(np.sqrt(procrustes(first, second)[2])))
    assert procrustes(kendall.exp(base, tangent), second)[2] == pytest.approx(0, abs=1e-20)
    assert tangent.T @ base == pytest.approx(base.T @ tangent)


def test_the_frechet_mean_of_two_shapes_is_halfway():
    shapes = kendall.preshape(np.random.default_rng(0).normal(size=(2, 10, 3)) + BEAN.vertices[:10])[0]
    apart = np.linalg.norm(kendall.log(shapes[0], shapes[1]))
    assert np.linalg.norm(kendall.log(kendall.frechet_mean(shapes, shapes[0]), shapes), axis=(1, 2)) == pytest.approx(
        [apart / 2] * 2
    )


@pytest.mark.parametrize("keep_size", [False, True])
def test_size_is_kept_exactly_or_taken_out(keep_size):
    points = np.array([BEAN.vertices, 1.21 * BEAN.vertices])
    space = ShapeSpace.of(BEAN, points, keep_size)
    larger = space.surface(space.displacements(points)[1])
    assert larger.size == pytest.approx((1.21 if keep_size else 1.1) * BEAN.size)


def test_modes_and_curves_equal_scikit_learns_pca():
    rows = np.random.default_rng(0).normal(size=(10, 30)) * np.linspace(3, 0.2, 30)
    modes, reference = Modes.of(rows.reshape(10, 10, 3)), PCA(9).fit(rows)
    assert modes.spreads**2 == pytest.approx(reference.explained_variance_)
    curves = quality_curves(rows.reshape(10, 10, 3), modes, np.random.default_rng(0))
    assert curves["compactness"] == pytest.approx(reference.explained_variance_ratio_.cumsum()[:8])
    fits = [PCA(3).fit(np.delete(rows, row, axis=0)) for row in range(10)]
    errors = [
        np.linalg.norm(fit.inverse_transform(fit.transform(row[None])) - row)
        for fit, row in zip(fits, rows, strict=True)
    ]
    assert curves["generalisation"][2] == pytest.approx(np.mean(errors) / np.sqrt(10))
    drawn = (
        rows.mean(0) + np.random.default_rng(1).normal(size=(4000, 3)) * modes.spreads[:3] @ reference.components_[:3]
    )
    assert curves["specificity"][2] == pytest.approx(cdist(drawn, rows).min(1).mean() / np.sqrt(10), rel=0.05)


def test_held_out_residuals_equal_statsmodels():
    rng = np.random.default_rng(0)
    model, values = np.c_[np.ones(15), rng.normal(size=15)], rng.normal(size=(15, 1))
    influence, (plain, studentised, _) = (
        OLSInfluence(sm.OLS(values[:, 0], model).fit()),
        held_out_residuals(model, values),
    )
    assert plain[:, 0] == pytest.approx(influence.resid_press)
    assert studentised[:, 0] == pytest.approx(influence.resid_studentized_external)


def test_unequal_clusters_are_found_and_counted_and_one_blob_stays_one():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [12, 40, 20])
    scores = np.c_[
        np.array([-0.2, 0, 0.15])[truth] + np.array([0.01, 0.03, 0.01])[truth] * rng.normal(size=72),
        0.01 * rng.normal(size=(72, 5)),
    ]
    found = find_clusters(scores, 0, rng)
    assert adjusted_rand_score(truth, found.labels) > 0.95
    assert found.memberships.sum(1) == pytest.approx(1)
    assert find_clusters(0.03 * rng.normal(size=(60, 6)), 0, rng).memberships.shape[1] == 1


def simulated(count, rng):
    """Two groups that differ by a bend, vary by a thickening, and have rough surfaces."""
    x, _, z = BEAN.vertices.T
    bend, thicken = np.c_[0 * x, 0 * x, x**2 / 250], np.c_[0 * x, 0 * x, z / 8]
    groups, weights = np.arange(count) % 2, rng.normal(size=count)
    clean = BEAN.vertices + groups[:, None, None] * bend + weights[:, None, None] * thicken
    noisy = clean + 0.25 * rng.normal(size=(count, len(x), 1)) * BEAN.vertex_normals
    return groups, clean, noisy


def test_the_hierarchy_recovers_group_means_and_the_mode():
    rng = np.random.default_rng(0)
    groups, clean, noisy = simulated(16, rng)
    space = ShapeSpace.of(BEAN, clean, False)
    found, true = hierarchy.fit_hierarchy(space, noisy, groups, rng, Progress()), space.displacements(clean)
    for group, modes in enumerate(found.groups):
        expected = Modes.of(true[groups == group])
        assert np.sqrt(np.mean(space.normal_displacements(modes.mean - expected.mean) ** 2)) < 0.12
        assert abs((modes.directions[0] * expected.directions[0]).sum()) > 0.9
        assert modes.spreads[0] == pytest.approx(expected.spreads[0], rel=0.3)
    assert 0.15 < found.noise < 0.35


def test_the_shape_sampler_draws_from_its_exact_target():
    rng = np.random.default_rng(0)
    _, clean, noisy = simulated(4, rng)
    space = ShapeSpace.of(BEAN, clean, False)
    basis, rows = Modes.of(space.displacements(clean), most=1).directions, np.arange(0, 642, 8)
    subject = hierarchy.Likelihood(
        space, noisy[0], np.ones(642, bool), rows, np.ascontiguousarray(basis[:, rows]), np.zeros(1)
    )
    grid, work = (
        np.linspace(-60, 60, 1201),
        (*np.zeros((2, 2 * len(rows)), int), np.zeros(2 * len(rows)), np.zeros((len(rows), 3))),
    )
    # Called from Python it would not be compiled, and take minutes.
    distance = numba.njit(hierarchy.two_way_distance)
    distances = np.array([distance(np.array([a]), *subject.fixed, *work) for a in grid])
    density = np.exp(-hierarchy.EFFECTIVE_POINTS * (distances - distances.min()) / 2 - (grid - 5) ** 2 / 200)
    draws = subject.sample(np.zeros(1), np.array([5.0]), np.array([[0.01]]), 1.0, 6000, rng)[0][100:, 0]
    mean = np.average(grid, weights=density)
    spread = np.sqrt(np.average((grid - mean) ** 2, weights=density))
    assert (draws.mean(), draws.std()) == pytest.approx((mean, spread), abs=0.12 * spread)
