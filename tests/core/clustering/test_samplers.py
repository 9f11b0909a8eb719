import warnings
from collections import Counter

import geweke
import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import BSpline
from scipy.spatial.distance import cdist
from scipy.special import gammaln, multigammaln, softmax

from homolog.core.clustering import kernels
from homolog.core.clustering.basis import LatentBasis, latent_basis
from homolog.core.clustering.diagnostics import effective_size, r_hat
from homolog.core.clustering.linear import LinearMixture
from homolog.core.clustering.maps import Evidence, TiedMaps, ViewMap
from homolog.core.clustering.mixture import MixturePrior, draw_clusters, sweep_labels
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.split_merge import split_or_merge
from homolog.core.clustering.state import State
from homolog.core.clustering.warped import move_points


def partitions(count):
    labellings = [(0,)]
    for _ in range(count - 1):
        labellings = [(*labels, label) for labels in labellings for label in range(max(labels) + 2)]
    return labellings


def assert_visits(sweep, slots, log_density):
    """The chain's frequencies of all partitions against the enumerated posterior."""
    visits, every = Counter(), partitions(len(slots))
    for _ in range(4000):
        sweep(), sweep()
        names = {}
        visits[tuple(names.setdefault(slot, len(names)) for slot in slots)] += 1
    expected = 4000 * softmax([log_density(np.array(labels)) for labels in every])
    observed = np.array([visits[labels] for labels in every])
    assert np.abs((observed - expected) / np.sqrt(expected + 1)).max() < 4.5


def restaurant(labels, concentration):
    return (np.log(concentration) + gammaln(np.bincount(labels))).sum()


def three_split_merges(*arguments):
    for _ in range(3):
        split_or_merge(*arguments)


@pytest.mark.parametrize(
    ("move", "size"), [(sweep_labels, 1), (sweep_labels, 2), (sweep_labels, 3), (three_split_merges, 3)]
)
def test_a_move_visits_partitions_as_the_enumerated_posterior_says(move, size):
    rng, prior = (
        np.random.default_rng(size),
        MixturePrior(width=0.8, degrees_of_freedom=size + 2, r=0.5, concentration=1.5),
    )
    latent, partition = rng.normal(size=(5, size)), Partition.of(np.zeros(5))

    def cluster(z):
        r, degrees_of_freedom = prior.r + len(z), prior.degrees_of_freedom + len(z)
        scatter = prior.scatter * np.eye(size) + z.T @ z - np.outer(z.sum(0), z.sum(0)) / r
        determinants = (
            prior.degrees_of_freedom * size * np.log(prior.scatter) - degrees_of_freedom * np.linalg.slogdet(scatter)[1]
        )
        gammas = multigammaln(degrees_of_freedom / 2, size) - multigammaln(prior.degrees_of_freedom / 2, size)
        return (size * np.log(prior.r / r) + determinants) / 2 + gammas

    def log_density(labels):
        return restaurant(labels, prior.concentration) + sum(cluster(latent[labels == label]) for label in set(labels))

    assert_visits(lambda: move(latent, partition, prior, rng), partition.slots, log_density)


def test_linear_gibbs_and_joint_density_agree_with_a_student_t():
    rng = np.random.default_rng(0)
    views, maps = [rng.normal(size=(3, 3)), rng.normal(size=(2, 4))], [rng.normal(size=(3, 2)), rng.normal(size=(4, 2))]
    model = LinearMixture(views, np.zeros((5, 2)), 2, a=2.0, b=1.5, r=0.7, concentration=1.3)
    state, data = (
        State(np.zeros((5, 2)), Partition.of(np.zeros(5)), maps),
        np.concatenate([view.ravel() for view in views]),
    )

    def log_density(labels):
        design = np.vstack([np.kron(np.eye(5)[label], maps[row >= 3]) for row, label in enumerate(labels)])
        shape = model.b / model.a * (np.eye(len(data)) + design @ design.T / model.r)
        normaliser = gammaln(model.concentration) - gammaln(model.concentration + 5)
        return (
            restaurant(labels, model.concentration)
            + normaliser
            + stats.multivariate_t(None, shape, 2 * model.a).logpdf(data)
        )

    assert_visits(lambda: model.sweep_labels(state, rng), state.partition.slots, log_density)
    assert model.log_joint(state) == pytest.approx(
        log_density(np.unique(state.partition.slots, return_inverse=True)[1])
    )


def test_a_region_number_is_never_reused():
    rng, prior = np.random.default_rng(0), MixturePrior(width=0.5, degrees_of_freedom=4, r=0.5, concentration=3)
    latent, partition, gone, alive = rng.normal(size=(8, 2)), Partition.of(np.zeros(8)), set(), set()
    for _ in range(200):
        sweep_labels(latent, partition, prior, rng)
        partition.number_regions(1)
        gone |= alive - set(partition.regions)
        alive = set(partition.regions)
        assert not alive & gone
        assert len(alive) == len(set(partition.slots))
    assert len(gone) > 50


def test_cluster_parameters_have_their_posterior_means():
    rng, prior = np.random.default_rng(0), MixturePrior(width=0.8, degrees_of_freedom=5, r=0.5)
    z = rng.normal(size=(6, 2)) @ [[1, 0.8], [0, 0.5]] + 2
    means, precisions = draw_clusters(np.tile(z, (5000, 1)), np.arange(5000).repeat(6), prior, rng)
    scatter = prior.scatter * np.eye(2) + z.T @ z - np.outer(z.sum(0), z.sum(0)) / 6.5
    assert precisions.mean(0) == pytest.approx(11 * np.linalg.inv(scatter), rel=0.04)
    assert means.mean(0) == pytest.approx(z.sum(0) / 6.5, abs=0.03)
    assert np.cov(means.T) == pytest.approx(scatter / (6.5 * (11 - 3)), rel=0.12)


def test_splines_equal_scipys():
    latent, knots = (
        np.random.default_rng(0).uniform(-4, 4, (50, 2)),
        -kernels.REACH + kernels.SPACING * np.arange(-3, 17),
    )
    x, y = (BSpline.design_matrix(axis, knots, 3).toarray() for axis in latent.T)
    assert latent_basis(2, 1.0).functions(latent) == pytest.approx((x[:, :, None] * y[:, None]).reshape(50, -1))


@pytest.mark.parametrize("size", [2, 3])
def test_the_gradient_matches_finite_differences(size):
    rng, basis = np.random.default_rng(0), latent_basis(size, 1.0)
    coefficients = basis.projection @ rng.normal(size=(basis.projection.shape[1], 4))
    x = rng.normal(size=4)

    def energy(z):
        work = np.zeros(size + 4)
        return kernels._misfit(z, x, basis.waves, coefficients, work), work[:size]

    for z in rng.uniform(-3, 3, (10, size)):
        residual = x - basis.functions(z[None])[0] @ coefficients
        assert energy(z)[0] == pytest.approx(residual @ residual / 2)
        slopes = [(energy(z + step)[0] - energy(z - step)[0]) / 2e-6 for step in 1e-6 * np.eye(size)]
        assert energy(z)[1] == pytest.approx(slopes, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("length", [1.0, 1.7])
def test_the_splines_moments_and_coefficients_are_those_of_their_design(length):
    rng, basis = np.random.default_rng(0), latent_basis(2, length)
    latents = [rng.uniform(-3.999, 3.999, (count, 2)) for count in (300, 7)]
    views = [rng.normal(size=(len(latent), 3)) for latent in latents]
    for moment, expected in zip(basis.moments(latents, views), LatentBasis.moments(basis, latents, views), strict=True):
        assert moment == pytest.approx(expected, abs=1e-9)
    weights = rng.normal(size=(2, 100, 3))
    assert basis.coefficients(weights) == pytest.approx(basis.projection @ weights, abs=1e-12)


def test_hmc_recovers_a_target_that_is_known_by_quadrature():
    rng, basis, count = np.random.default_rng(0), latent_basis(2, 1.0), 4000
    mapping = ViewMap(basis, basis.projection @ rng.normal(size=(100, 2)), 0.8)
    x, mean, precision = np.array([0.5, -0.3]), np.array([2.8, -0.5]), np.array([[1.5, 0.6], [0.6, 2.0]])
    grid = np.stack(np.meshgrid(*[np.arange(-3.98, 4, 0.04)] * 2), -1).reshape(-1, 2)
    misfit = ((x - basis.functions(grid) @ mapping.coefficients) ** 2).sum(1) / 0.8**2
    density = softmax(-(misfit + (((grid - mean) @ precision) * (grid - mean)).sum(1)) / 2)
    latent = np.tile(mean, (count, 1))
    for _ in range(40):
        move_points(
            latent, np.tile(x, (count, 1)), mapping, np.zeros(count, int), (mean[None], precision[None]), 0.35, rng
        )
    assert np.abs(latent).max() < kernels.REACH
    for moment in (lambda z: z, lambda z: z**2, lambda z: z[:, :1] * z[:, 1:]):
        error = moment(latent).std(0) / np.sqrt(count)
        assert (np.abs(moment(latent).mean(0) - density @ moment(grid)) < 4 * error).all()


def exact_kernel(latent, length=1.0):
    return np.exp(-cdist(latent, latent, "sqeuclidean") / (2 * length**2))


@pytest.mark.parametrize(("size", "length", "tolerance"), [(2, 1.0, 0.005), (2, 1.5, 0.001), (3, 1.0, 0.1)])
def test_the_finite_basis_is_close_to_the_exact_kernel(size, length, tolerance):
    latent = np.random.default_rng(0).uniform(-3, 3, (80, size))
    design = latent_basis(size, length).design(latent)
    assert np.abs(design @ design.T - exact_kernel(latent, length)).mean() < tolerance


def test_the_evidence_is_that_of_the_exact_gp():
    rng, w = np.random.default_rng(0), np.array([0.6, 1.4])
    latent = rng.uniform(-3, 3, (40, 2))
    laws = [stats.multivariate_normal(None, 0.3**2 * np.eye(40) + scale**2 * exact_kernel(latent, 1.5)) for scale in w]
    view = np.transpose([law.rvs(random_state=rng) for law in laws])
    exact = [law.logpdf(column) for law, column in zip(laws, view.T, strict=True)]
    assert Evidence(latent_basis(2, 1.5), latent, view).by_column(0.3, w) == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize(
    ("parents", "order", "between"),
    [
        ((-1, -1, -1), (0, 1, 2), np.diag([0.25, 0.04, 0.49])),
        ((1, -1, 0), (1, 0, 2), [[0.29, 0.04, 0.29], [0.04] * 3, [0.29, 0.04, 0.78]]),
    ],
    ids=["anchored", "walk in time"],
)
def test_tied_maps_are_drawn_from_the_exact_gps_posterior(parents, order, between):
    rng, draws = np.random.default_rng(0), 3000
    latent, data = rng.uniform(-1.5, 1.5, (12, 2)), rng.normal(size=12)
    prior = exact_kernel(latent) * np.kron(1 + np.array(between), np.ones((4, 4)))
    gain = prior @ np.linalg.inv(prior + 0.4**2 * np.eye(12))
    maps = TiedMaps(latent_basis(2, 1.0), 0.4, parents, (0.5, 0.2, 0.7), order)
    drawn = maps.draw(np.split(latent, 3), np.split(np.tile(data[:, None], draws), 3), [], rng)
    values = np.vstack(
        [
            view_map.basis.functions(z) @ view_map.coefficients
            for z, view_map in zip(np.split(latent, 3), drawn, strict=True)
        ]
    )
    assert values.mean(1) == pytest.approx(gain @ data, abs=0.06)
    assert np.cov(values) == pytest.approx(prior - gain @ prior, abs=0.02)


def test_the_whole_sweep_passes_gewekes_test():
    assert np.abs(geweke.z_scores("anchored", 2, 2000, seed=0)).max() < 4


def test_gewekes_test_fails_when_a_term_is_dropped():
    with geweke.without_the_mixture_term():
        assert np.abs(geweke.z_scores("anchored", 2, 600, seed=0)).max() > 6


@pytest.mark.parametrize("memory", [0, 0.7, 0.97])
@pytest.mark.parametrize("length", [41, 200])
def test_diagnostics_equal_arvizs(memory, length):
    with warnings.catch_warnings(action="ignore"):
        import arviz

    draws = np.random.default_rng(length).normal(size=(4, length))
    for step in range(1, length):
        draws[:, step] += memory * draws[:, step - 1]
    for trace in (draws, np.round(draws), draws * [[1], [1], [1], [4]]):
        assert r_hat(trace) == pytest.approx(arviz.rhat(trace))
        assert effective_size(trace) == pytest.approx(arviz.ess(trace), rel=0.02)


def test_diagnostics_say_when_they_cannot_judge():
    assert np.isnan([r_hat(np.arange(50.0)[None]), r_hat(np.ones((4, 50))), effective_size(np.eye(3))]).all()
    assert r_hat(np.array([[1.0] * 10, [2.0] * 10])) == np.inf
