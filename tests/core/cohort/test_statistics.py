import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from shapes import bean
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from statsmodels.stats.outliers_influence import OLSInfluence

from homolog.core.cohort import hierarchy, kendall, permutation
from homolog.core.cohort.clustering import find_clusters
from homolog.core.cohort.correspondence import Scanned, as_given
from homolog.core.cohort.design import Variable, Variables, build_design
from homolog.core.cohort.finding import find_effect
from homolog.core.cohort.model import Modes, ShapeSpace, quality_curves
from homolog.core.cohort.normative import held_out_residuals
from homolog.core.progress import Progress

BEAN = bean(subdivisions=3, bumps=0)


def factor(name, codes):
    return Variable(name, np.asarray(codes), tuple(map(str, range(max(codes) + 1))))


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
def test_size_is_left_in_only_on_request(keep_size):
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


@pytest.mark.parametrize("case", ["two groups", "three groups", "predictor", "visits"])
def test_linear_models_equal_statsmodels(case):
    rng, rows = np.random.default_rng(0), np.arange(24)
    age, site, values = (
        Variable("age", rng.normal(60, 9, 24), ()),
        factor("site", rows // 2 % 3),
        rng.normal(size=(24, 3)),
    )
    tested = (
        Variable("dose", rng.random(24), ())
        if case == "predictor"
        else factor("group", rng.permutation(rows) % 3 if "three" in case else rows % 2)
    )
    person = factor("person", rows // 2) if case == "visits" else None
    design = build_design(Variables(tested, (age, site), person))
    found = permutation.linear_test(design, values, np.ones(3), design.permutations(3000, rng))
    nuisance = np.c_[np.ones(24), age.values, (person or site).columns()]
    for column in range(3):
        full = sm.OLS(values[:, column], np.c_[tested.columns(), nuisance]).fit()
        f, p, _ = full.compare_f_test(sm.OLS(values[:, column], nuisance).fit())
        assert found.f[column] == pytest.approx(f)
        assert found.slopes[:, column] == pytest.approx(full.params[: len(found.slopes)])
        assert found.p[column] == pytest.approx(p, abs=0.08 if person else 0.04)
    assert (found.p_corrected >= found.p).all()
    assert permutation.false_discovery_rates(found.p) == pytest.approx(stats.false_discovery_control(found.p))


def test_visits_are_permuted_within_people_and_groups_by_whole_people():
    person, rng = factor("person", np.arange(18) % 6), np.random.default_rng(0)
    within = build_design(Variables(factor("visit", np.arange(18) // 6), (), person))
    orders = within.permutations(50, rng)
    assert (person.values[orders] == person.values).all() and len(np.unique(orders, axis=0)) > 40
    between, values = build_design(Variables(factor("group", person.values % 2), (), person)), rng.normal(size=(18, 1))
    means = values.reshape(3, 6).mean(0)
    assert permutation.f_map(between, values)[0] == pytest.approx(
        stats.ttest_ind(means[::2], means[1::2]).statistic ** 2
    )


@pytest.mark.parametrize("confounded", [False, True])
def test_true_nulls_are_rejected_about_one_time_in_twenty(confounded):
    rng, rejected = np.random.default_rng(0), []
    for _ in range(200):
        age = rng.normal(size=20)
        group = factor("group", (np.argsort(np.argsort(confounded * age + rng.normal(size=20))) >= 14).astype(int))
        heights = rng.normal(size=(20, 40)) + confounded * np.outer(age, rng.normal(size=40))
        design = build_design(Variables(group, (Variable("age", age, ()),) * confounded))
        found = find_effect(
            design, heights, np.ones(40), np.exp(rng.normal(size=20)), [], design.permutations(39, rng), None
        )
        assert ("Mahalanobis" in found.statistic_name) != confounded
        rejected.append([found.p_value < 0.051, found.p_corrected.min() < 0.051, found.size_p < 0.051])
    assert np.mean(rejected, axis=0) == pytest.approx(0.05, abs=0.045)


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
    return groups, clean, [as_given(Scanned(vertices, BEAN.faces, True)) for vertices in noisy]


def test_the_hierarchy_recovers_group_means_and_the_mode():
    rng = np.random.default_rng(0)
    groups, clean, matches = simulated(16, rng)
    space = ShapeSpace.of(BEAN, clean, False)
    found, true = hierarchy.fit_hierarchy(space, matches, groups, rng, Progress()), space.displacements(clean)
    for group, modes in enumerate(found.groups):
        expected = Modes.of(true[groups == group])
        assert np.sqrt(np.mean(space.heights(modes.mean - expected.mean) ** 2)) < 0.12
        assert abs((modes.directions[0] * expected.directions[0]).sum()) > 0.9
        assert modes.spreads[0] == pytest.approx(expected.spreads[0], rel=0.3)
    assert 0.15 < found.noise < 0.35


def test_the_shape_sampler_draws_from_its_exact_target():
    rng = np.random.default_rng(0)
    _, clean, matches = simulated(4, rng)
    space = ShapeSpace.of(BEAN, clean, False)
    basis, rows = Modes.of(space.displacements(clean), most=1).directions, np.arange(0, 642, 8)
    subject = hierarchy.Likelihood(space, matches[0], rows, np.ascontiguousarray(basis[:, rows]), np.zeros(1))
    grid, work = (
        np.linspace(-60, 60, 1201),
        (*np.zeros((2, 2 * len(rows)), int), np.zeros(2 * len(rows)), np.zeros((len(rows), 3))),
    )
    distances = np.array([hierarchy.two_way_distance(np.array([a]), *subject.fixed, *work) for a in grid])
    density = np.exp(-hierarchy.EFFECTIVE_POINTS * (distances - distances.min()) / 2 - (grid - 5) ** 2 / 200)
    draws = subject.sample(np.zeros(1), np.array([5.0]), np.array([[0.01]]), 1.0, 6000, rng)[0][100:, 0]
    mean = np.average(grid, weights=density)
    spread = np.sqrt(np.average((grid - mean) ** 2, weights=density))
    assert (draws.mean(), draws.std()) == pytest.approx((mean, spread), abs=0.12 * spread)
