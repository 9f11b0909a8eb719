import os
import subprocess
import sys

from homolog.core.examples import rehearsal

MATCH = """
from numba.core import event
from homolog.core import match, sample
with event.install_recorder("numba:compile") as recorder:
    match(sample("putamen")[:2], chains=1, samples=1, warm_up=1).verdict
print(*{own.data["dispatcher"].py_func.__module__ for _, own in recorder.buffer})
"""
REHEARSE = """
import subprocess
from homolog.core.examples.rehearsal import regions, rehearsing
subprocess.Popen = None
with rehearsing(regions):
    pass
"""


def test_once_rehearsed_a_match_compiles_none_of_the_sampler_and_no_child_is_started_again(tmp_path):
    def python(*words):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.run([sys.executable, *words], env=environment, check=True, capture_output=True, text=True)

    python("-m", "homolog.core.examples.rehearsal", "regions")
    compiled = python("-c", MATCH).stdout
    assert "homolog.core.geometry" in compiled and "homolog.core.clustering" not in compiled
    python("-c", REHEARSE)


def test_the_child_ends_with_the_work_that_it_serves(monkeypatch, tmp_path):
    children, start = [], subprocess.Popen
    monkeypatch.setattr(rehearsal, "usable_cores", lambda: 2)
    monkeypatch.setattr(rehearsal, "_mark", lambda part: tmp_path / "absent")
    monkeypatch.setattr(
        subprocess, "Popen", lambda *words, **more: children.append(start(*words, **more)) or children[0]
    )
    with rehearsal.rehearsing(rehearsal.everything):
        assert children[0].poll() is None
    assert children[0].poll() is not None
