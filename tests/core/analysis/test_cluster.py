"""Studies on a Dask cluster of real processes on this machine's loopback."""

import re
import subprocess
import sys

import numpy as np
import pytest
from caches import without_cached

from homolog.core import InputError, study_cohort
from homolog.core.analysis.study import dask_cluster
from homolog.core.base.errors import Cancelled
from homolog.core.base.progress import Progress
from homolog.core.io.atomic import cache_folder

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *LOCAL, "--port", "0"]
        self.processes, self.folder = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True)], folder
        lines = self.processes[0].stderr
        self.address = next(found[0] for line in lines if (found := re.search(r"tcp://127\.0\.0\.1:\d+", line)))

    def add_worker(self, *words):
        options = [*LOCAL, "--nthreads", "1", "--no-nanny", "--local-directory", self.folder, *words]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, *options]
        self.processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        return self.processes[-1]


@pytest.fixture
def dask(cohort, tmp_path):
    entries = {path: path.read_bytes() for path in cache_folder().glob("*.npz")}
    without_cached(cohort, 6)
    yield (started := Cluster(tmp_path))
    for process in started.processes:
        process.kill()
        process.communicate()
    # Other tests share the cohort and its cache.
    for path, content in entries.items():
        path.write_bytes(content)


def test_a_cluster_that_loses_a_worker_gives_the_same_result(dask, cohort, study_table):
    doomed, _ = dask.add_worker(), dask.add_worker()

    def kill_one_midway(stage, share):
        if stage == "Matching the subjects" and share > 0.2:
            doomed.kill()

    found = study_cohort(study_table, scheduler=dask.address, progress=Progress(kill_one_midway))
    assert doomed.poll() == -9
    assert np.array_equal(found.points, cohort.points)


def test_a_worker_with_other_code_is_refused_and_fills_no_cache(dask, study_table):
    before = {path: path.read_bytes() for path in cache_folder().glob("*.npz")}
    dask.add_worker("--preload", "from homolog.core.analysis.study import cache\ncache.RECORD = 'other'")
    with pytest.raises(InputError, match="another Homolog"):
        study_cohort(study_table, scheduler=dask.address)
    assert {path: path.read_bytes() for path in cache_folder().glob("*.npz")} == before


def test_without_a_worker_a_run_can_be_cancelled_and_gives_up(dask, study_table, monkeypatch):
    progress = Progress(lambda stage, _: stage == "Waiting for a worker" and progress.stop.set())
    with pytest.raises(Cancelled):
        study_cohort(study_table, scheduler=dask.address, progress=progress)
    monkeypatch.setattr(dask_cluster, "WORKER_WAIT", 0)
    with pytest.raises(InputError, match="no worker"):
        study_cohort(study_table, scheduler=dask.address)


def test_a_scheduler_that_dies_is_named(dask, study_table, monkeypatch):
    monkeypatch.setattr(dask_cluster, "ANSWER", 3)
    progress = Progress(lambda stage, _: stage == "Waiting for a worker" and dask.processes[0].kill())
    with pytest.raises(InputError, match="stopped answering"):
        study_cohort(study_table, scheduler=dask.address, progress=progress)
    with pytest.raises(InputError, match="no Dask scheduler answers"):
        study_cohort(study_table, scheduler=dask.address)


def test_whole_brains_on_a_cluster_that_loses_a_worker_give_the_same_result(dask, brain_study, brain_table, tmp_path):
    doomed, _ = dask.add_worker(), dask.add_worker()
    progress = Progress(lambda stage, share: stage == "Matching the subjects" and share > 0.3 and doomed.kill())
    options = {"structures": "hippocampus", "scheme": "sample", "group": "group", "permutations": 999}
    found = study_cohort(brain_table, **options, cache=tmp_path, scheduler=dask.address, progress=progress)
    assert doomed.poll() == -9 and found.to_frame().equals(brain_study.to_frame())
