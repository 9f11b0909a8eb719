import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from shapes import bean, named, sphere
from sklearn.metrics import adjusted_rand_score, rand_score

from homolog.core import InputError, Table, extend, match, sample
from homolog.core.analysis.matching import explore, scores
from homolog.core.analysis.matching.inputs import with_distinct_names
from homolog.core.analysis.matching.run import run
from homolog.core.analysis.matching.settings import Settings
from homolog.core.base.errors import Cancelled, Question
from homolog.core.base.progress import Progress
from homolog.core.clustering.indices import partition_indices
from homolog.core.clustering.models import MODELS
from homolog.core.geometry.surface import Surface


def same_arrays(first, second):
    pairs = [(first.arrays(index), second.arrays(index)) for index in range(len(first.views))]
    return all(np.array_equal(arrays[name], others[name]) for arrays, others in pairs for name in arrays)


def test_regions_are_the_same_on_matching_vertices(pair):
    first, second = (summary.regions for summary in pair.regions)
    assert np.mean(first == second) > 0.9
    assert 10 <= len(set(first)) <= 30


def test_detail_steers_the_number_of_regions(pair):
    coarse, fine = (match(pair.views, detail=detail, chains=1, samples=2) for detail in (0.3, 3))
    counts = [len(set(result.regions[0].regions)) for result in (coarse, pair, fine)]
    assert 1.5 * counts[0] < counts[1] < counts[2] / 1.5


def test_the_result_depends_on_the_seed_but_not_on_threads_or_on_extending(trio):
    shorter = match(trio.views, chains=2, samples=2, progress=Progress(threads=1))
    assert same_arrays(extend(shorter, 3, progress=Progress(threads=3)), trio)
    assert not same_arrays(match(trio.views, chains=2, samples=5, seed=1), trio)


def test_cancelling_stops_the_run_and_progress_only_rises(pair):
    shares, results = [], []
    progress = Progress(lambda stage, share: shares.append(share))
    with pytest.raises(Cancelled):
        for result in run(pair.views, Settings(chains=1), progress):
            results.append(result)
            if result.clustering.chains[0].kept:
                progress.stop.set()
    assert results[0].verdict.level == "check"
    assert not results[-1].finished
    assert np.diff(shares).min() > -1e-9


@pytest.mark.parametrize(
    ("model", "descriptor", "dimensions"),
    [("published", "hks", 2), ("ucm", "lbo", 3), ("nl-ucm", "sihks", 4), ("anchored", "lbo", 3)],
)
def test_every_model_gives_the_same_kind_of_result(model, descriptor, dimensions):
    shapes = named(bean(0, 3), bean(0, 3))
    result = match(shapes, model=model, descriptor=descriptor, dimensions=dimensions, chains=1, samples=2)
    assert result.samples[0].latent.shape[1] == dimensions
    assert all(np.isfinite(values).all() and len(values) == 642 for values in result.arrays(1).values())
    assert len(set(result.regions[1].regions)) > 2
    assert (result.verdict.level == "good") == (result.region_agreement(1) >= 0.65)


def blobs(name, columns, sizes, seed):
    rng, classes = np.random.default_rng(seed), np.repeat([0, 1, 2], sizes)
    centres = np.array([[0, 0], [9, 0], [3, 6]])[classes] @ np.linalg.qr(rng.normal(size=(columns, 2)))[0].T
    return Table(
        name, centres + 0.5 * rng.normal(size=centres.shape), tuple(f"{name}{k}" for k in range(columns)), classes
    )


@pytest.mark.parametrize("model", MODELS)
def test_tables_of_different_sizes_are_clustered(model):
    tables = [blobs("a", 5, [40, 20, 10], 0), blobs("b", 7, [32, 16, 8], 1)]
    result = match(tables, model=model, chains=2, samples=10)
    for table, summary in zip(tables, result.regions, strict=True):
        assert adjusted_rand_score(table.classes, summary.regions) > 0.7
    assert result.verdict.level != "good"
    assert set(scores.label_scores(result)) == {"Rand", "adjusted Rand", "Hubert", "Mirkin"}


def test_two_donors_hippocampi_read_good_and_a_thalamus_does_not():
    hippocampi = sample()
    assert match(hippocampi[:2], chains=1, samples=1).verdict.level == "good"
    assert match([hippocampi[0], sample("thalamus")[1]], chains=1, samples=1).verdict.level == "unreliable"


def test_a_cube_of_eight_vertices_can_be_matched():
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * [20.0, 12, 7]
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    box = Surface(corners, np.vstack([quads[:, :3], quads[:, [0, 2, 3]]]))
    assert np.abs(match(named(box, box), chains=1, samples=1).arrays(1)["match"] - corners).max() < 1


@pytest.mark.parametrize(
    ("fields", "option"),
    [
        ({"side": "right"}, "`mirror=True`"),
        ({"surface": sphere(1, 0.01)}, "`units`"),
        ({"time": 1.0}, "time of its own"),
        ({"landmarks": {"a": np.zeros(3)}}, "in pairs"),
    ],
)
def test_inputs_that_do_not_go_together_are_refused_with_the_remedy(fields, option):
    first, second = named(sphere(1, 10), sphere(1, 10), side="left")
    with pytest.raises(Question if option.startswith("--") else InputError, match=option):
        match([first, replace(second, **fields)])


def test_namesakes_get_distinct_names():
    shapes = [replace(named(sphere(1))[0], name=name) for name in ("aseg", "ASEG", "aseg_2", "a/b", "a:b")]
    assert [shape.name for shape in with_distinct_names(shapes)] == ["aseg", "ASEG_3", "aseg_2", "a/b", "a:b_2"]


def test_indices_equal_scikit_learns():
    first = np.random.default_rng(0).integers(4, size=200)
    second = np.where(np.arange(200) % 3, first, 7)
    rand, indices = rand_score(first, second), partition_indices(first, second)
    assert indices == pytest.approx(
        {"Rand": rand, "adjusted Rand": adjusted_rand_score(first, second), "Hubert": 2 * rand - 1, "Mirkin": 1 - rand}
    )


def test_the_princeton_curve_tells_a_true_map_from_a_false_one(pair):
    true = np.arange(len(pair.shapes[0].surface.vertices), dtype=float)
    assert scores.map_errors(pair, 1, true).curve()[1][12] > 0.98
    assert scores.map_errors(pair, 1, np.where(true % 20, -1, true[::-1])).figures()["mean geodesic error"] > 0.2


def test_the_references_labels_and_scalars_are_carried_with_their_doubt(pair):
    x = pair.shapes[0].surface.vertices[:, 0]
    result = replace(
        pair, views=(replace(pair.shapes[0], arrays={"half": (x > 0).astype(int), "x": x}), pair.shapes[1])
    )
    labels, probability = explore.carry(result, "half", 1)
    assert np.mean(labels == (x > 0)) > 0.98
    assert probability[np.abs(x) < 1].min() < 0.85 < 0.98 < probability[np.abs(x) > 4].min()
    values, spread = explore.carry(result, "x", 1)
    assert np.abs(values - x).mean() < 0.3
    assert 0.05 < spread.mean() < 1


def test_a_point_shares_its_region_with_its_counterpart_and_not_with_the_far_end(pair):
    view, vertex = explore.heart_of_region(pair, int(np.bincount(pair.regions[0].regions).argmax()))
    shares = explore.on_vertices(pair, explore.shares_region(pair, explore.pick(pair, view, vertex)[view].point))[1]
    far = np.linalg.norm(pair.shapes[0].surface.vertices - pair.shapes[0].surface.vertices[vertex], axis=1).argmax()
    assert shares[vertex] > 0.7
    assert shares[far] < 0.1


def test_core_loads_no_qt():
    code = "import sys; from homolog.core import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "homolog.core.viz.plot" in loaded and "PyQt6" not in loaded
