import numpy as np
import pytest

from homolog.core.geometry.repainting import labels_at, repainted
from homolog.core.geometry.volume import Volume

AFFINE = np.array([[0, -1.2, 0.1, 30], [0.9, 0, 0.3, -20], [0, 0.2, 3, 5], [0, 0, 0, 1]])


@pytest.mark.parametrize("kind", [np.uint8, ">i4", np.float32])
def test_strokes_give_the_voxels_and_the_census_that_counting_again_gives(kind):
    rng = np.random.default_rng(0)
    expected = np.kron(rng.integers(0, 4, (3, 3, 2)), np.ones((4, 3, 5), int))
    first = volume = Volume(expected.astype(kind), AFFINE)
    original = expected.copy()
    steps = []
    for label in (2, 0, 300, 1):
        voxels = rng.integers(0, expected.shape, (150, 3))
        volume = repainted(volume, voxels, label)
        expected[tuple(voxels.T)] = label
        steps.append((volume, expected.copy()))
    for volume, expected in steps:
        counted = Volume(expected, AFFINE).census
        assert np.array_equal(labels_at(volume, np.argwhere(expected >= 0)), expected.ravel())
        assert np.array_equal(volume.voxels, expected)
        assert np.array_equal(volume.census.labels, counted.labels)
        assert np.array_equal(volume.census.counts, counted.counts)
        assert volume.census.centroids == pytest.approx(counted.centroids)
    assert np.array_equal(first.voxels, original)


def test_a_label_that_is_erased_leaves_the_census_and_the_others_stay_to_the_last_bit():
    voxels = np.kron(np.arange(8).reshape(2, 2, 2), np.ones((3, 3, 3), int))
    volume = Volume(voxels, AFFINE)
    census = repainted(volume, np.argwhere(voxels == 7), 0).census
    assert census.labels.tolist() == [1, 2, 3, 4, 5, 6]
    assert np.array_equal(census.centroids, volume.census.centroids[:-1])
