"""Scans are told from label maps and probability maps, however they were saved."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from homolog.core.examples.simulation import simulated_scan
from homolog.core.geometry.volume import Volume
from homolog.core.io.sample import donor

COARSE = np.diag([2.0, 2, 2, 1])


@cache
def labels():
    return donor("10021").labelling.volume.voxels[::2, ::2, ::2]


@cache
def scan():
    return simulated_scan(Volume(labels(), COARSE), np.random.default_rng(0)).voxels


SAVED = {
    "stripped": lambda: scan(),
    "mostly empty": lambda: np.pad(scan(), 60),
    "on a background that is not zero": lambda: np.pad(scan(), 30).astype(np.int16) - 1024,
    "enlarged by the nearest neighbour": lambda: scan().repeat(3, 1),
    "scaled from 0 to 1": lambda: scan() / np.float32(scan().max()),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_scan_is_grey(how):
    assert Volume(SAVED[how](), COARSE).kind == "grey"


def test_labels_and_probabilities_are_not():
    for voxels in (labels(), labels().repeat(3, 1), labels() + 1, labels().astype(np.float32)):
        assert Volume(voxels, COARSE).kind == "labels"
    for mask in (labels() == 40, labels() > 0, (labels() > 0) & (labels() != 84)):
        assert Volume(ndimage.gaussian_filter(mask.astype(np.float32), 0.6), COARSE).kind == "probability"
