from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

from homolog.core import Table, match
from homolog.core.analysis.matching.scores import label_scores
from homolog.core.clustering import embedding, linear
from homolog.core.clustering.alignment import aligned_scores
from homolog.core.clustering.kernels import REACH
from homolog.core.clustering.mixture import MixturePrior
from homolog.core.clustering.partition import Partition
from homolog.core.clustering.split_merge import split_or_merge


def table(name, values, classes=None):
    return Table(name, values, tuple(f"{name}{k}" for k in range(values.shape[1])), classes)


def rings(count, rng):
    classes = np.arange(count) % 2
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    points = (1 + classes)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    return points + 0.05 * rng.normal(size=points.shape), classes


def test_the_larger_part_keeps_its_region_through_a_split_and_a_merge():
    rng = np.random.default_rng(0)
    prior = MixturePrior(width=1.0, degrees_of_freedom=6, concentration=1e-4)
    blob = 0.5 * rng.normal(size=(60, 2))
    small = np.arange(60) < 20
    partition = Partition.of(np.zeros(60))
    partition.number_regions(1)
    for latent, expected in ((blob + 20 * small[:, None], 1 + small), (blob, np.ones(60))):
        for _ in range(400):
            split_or_merge(latent, partition, prior, rng)
        partition.number_regions(1)
        assert (partition.regions == expected).all()
    assert np.count_nonzero(partition.numbers) == 1


def test_alignment_undoes_a_rotation_of_shuffled_rows():
    rng = np.random.default_rng(0)
    first = rng.exponential(size=(120, 3)) * [1.2, 1.1, 1]
    order = rng.permutation(120)
    second = 5 * first[order] @ np.linalg.qr(rng.normal(size=(6, 3)))[0].T
    scores = aligned_scores([first, second + 0.2 * rng.normal(size=second.shape)])
    assert np.abs(scores[120:] - scores[order]).mean() < 0.05


@pytest.mark.parametrize("most_rows", [1200, 150])
def test_the_embedding_takes_one_ring_out_of_the_other(most_rows, monkeypatch):
    monkeypatch.setattr(embedding, "MOST_ROWS", most_rows)
    rng = np.random.default_rng(0)
    points, classes = rings(200, rng)
    latent = embedding.neighbour_embedding(points, 2, rng)
    assert np.abs(latent).max() < REACH
    assert cdist(latent[classes == 0], latent[classes == 1]).min() > 0.5


def test_fourier_features_keep_the_kernels_distances():
    rng = np.random.default_rng(0)
    view = rng.normal(size=(80, 5))
    features = linear.fourier_features(view, rng)
    kernel = np.exp(-linear.KERNEL_RATE * cdist(view, view, "sqeuclidean") / (2 * view.var(0).sum()))
    assert np.abs(1 - cdist(features, features, "sqeuclidean") / (2 * linear.FOURIER_AXES) - kernel).mean() < 0.02


def test_greedy_merges_join_the_parts_of_a_class_and_no_more():
    rng = np.random.default_rng(0)
    classes = np.arange(300) % 2
    view = rng.normal(size=(300, 30)) + np.outer(2 * classes - 1, rng.normal(size=30))
    model = linear.LinearMixture([view], np.zeros((300, 4)), 8, b=linear.noise_floor([view], 6))
    slots = replace(model, concentration=1e-3).settled(np.arange(300) % 8, rng).partition.slots
    assert len(set(slots)) == len(set(zip(slots, classes, strict=True))) == 2


def test_the_published_model_tells_two_rings_apart():
    points, classes = rings(100, np.random.default_rng(0))
    result = match([table("a", points, classes)], model="published", chains=1, samples=10, warm_up=80)
    assert label_scores(result)["Rand"] > 0.85


def test_many_latent_axes_do_not_merge_all_classes():
    wine = table("a", *load_wine(return_X_y=True))
    result = match([wine], model="published", dimensions=13, chains=1, samples=5, warm_up=40)
    assert label_scores(result)["Rand"] > 0.8


@pytest.mark.parametrize("model", ["published", "ucm", "nl-ucm"])
def test_classes_of_one_size_are_paired_by_their_distances(model):
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [15, 0], [5, 3]])
    views = []
    for name, columns in (("a", 20), ("b", 25)):
        classes = rng.permutation(90) % 3
        values = centres[classes] @ np.linalg.qr(rng.normal(size=(columns, 2)))[0].T
        views.append(table(name, values + 0.3 * rng.normal(size=values.shape), classes))
    result = match(views, model=model, chains=1, samples=5, warm_up=20)
    assert label_scores(result)["adjusted Rand"] > 0.95


@pytest.mark.parametrize("model", ["published", "ucm", "nl-ucm"])
@pytest.mark.parametrize("dimensions", [1, 3])
def test_views_may_be_tiny_narrow_or_full_of_ties(model, dimensions):
    rng = np.random.default_rng(0)
    views = [table("a", rng.normal(size=(5, 1))), table("b", rng.integers(2, size=(420, 2)).astype(float))]
    result = match(views, model=model, dimensions=dimensions, chains=1, samples=2, warm_up=4)
    assert np.isfinite(result.clustering.chains[0].traces).all()
    assert np.isfinite(result.samples[0].latent).all()
