from collections import Counter
from itertools import product

import geweke
import numpy as np
import pytest
from scipy import stats
from scipy.special import multigammaln, softmax

from homolog.core.clustering.basis import latent_basis
from homolog.core.clustering.guided import GuidedMixture
from homolog.core.clustering.maps import ViewMap
from homolog.core.clustering.mixture import MixturePrior
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.state import State

PRIOR = MixturePrior(width=0.9, degrees_of_freedom=6, r=2.0)
CENTRES, WIDTHS = geweke.CENTRES[:, :2], geweke.WIDTHS[:, :2]


def log_evidence(z, region):
    """Of a region's points, with its mean and precision integrated out."""
    z = (z - CENTRES[region]) / WIDTHS[region]
    r, freedom = PRIOR.r + len(z), PRIOR.degrees_of_freedom + len(z)
    scatter = PRIOR.scatter * np.eye(2) + z.T @ z - np.outer(z.sum(0), z.sum(0)) / r
    return (
        multigammaln(freedom / 2, 2)
        - np.log(r)
        - freedom / 2 * np.linalg.slogdet(scatter)[1]
        - len(z) * np.log(WIDTHS[region]).sum()
    )


def test_gibbs_visits_the_labels_as_the_enumerated_posterior_says():
    rng = np.random.default_rng(0)
    latent = 0.7 * rng.normal(size=(4, 2))
    model = GuidedMixture([], None, geweke.CHANCES, CENTRES, WIDTHS, PRIOR, latent)
    state, visits = State(latent, Partition(np.ones(4, int), np.arange(3) + 1), []), Counter()
    for sweep in range(9000):
        model.draw_labels(state, model.draw_clusters(state, rng), rng)
        visits[tuple(state.partition.slots)] += sweep % 3 == 0
    every = list(product(range(3), repeat=4))
    priors = np.array([geweke.CHANCES[range(4), labels].prod() for labels in every])
    evidence = [
        sum(log_evidence(latent[np.array(labels) == region], region) for region in range(3)) for labels in every
    ]
    expected = 3000 * priors * softmax(evidence) / (priors @ softmax(evidence))
    observed = np.array([visits[labels] for labels in every])
    assert np.abs((observed - expected) / np.sqrt(expected + 1)).max() < 4.5 and not observed[priors == 0].any()


def test_the_jump_alone_reaches_the_labels_that_quadrature_gives():
    rng, basis, count = np.random.default_rng(1), latent_basis(2, 1.0), 4000
    mapping, x = ViewMap(basis, basis.projection @ rng.normal(size=(100, 2)), 0.6), np.array([0.5, -0.3])
    precisions = np.array([np.diag(width**-2) + 0.3 for width in WIDTHS])
    model = GuidedMixture(
        [np.tile(x, (count, 1))], None, np.tile(geweke.CHANCES[1], (count, 1)), CENTRES, WIDTHS, PRIOR, None
    )
    state = State(np.zeros((count, 2)), Partition(np.zeros(count, int), np.arange(3) + 1), [])
    for _ in range(80):
        model.jump(state, (CENTRES, precisions), [mapping], rng)
    grid = np.stack(np.meshgrid(*[np.arange(-3.98, 4, 0.04)] * 2), -1).reshape(-1, 2)
    likelihood = np.exp(-((x - basis.functions(grid) @ mapping.coefficients) ** 2).sum(1) / (2 * 0.6**2))
    laws = (
        stats.multivariate_normal(mean, np.linalg.inv(precision))
        for mean, precision in zip(CENTRES, precisions, strict=True)
    )
    weights = geweke.CHANCES[1] * [law.pdf(grid) @ likelihood for law in laws]
    assert np.abs(weights / weights.sum() - geweke.CHANCES[1]).max() > 0.1
    assert np.bincount(state.partition.slots) / count == pytest.approx(weights / weights.sum(), abs=0.03)


def test_the_whole_sweep_passes_gewekes_test():
    assert np.abs(geweke.z_scores("guided", 2, 2000, seed=0)).max() < 4
