"""Compiling the kernels before they are needed, in a child process that fills Numba's cache by doing a little work."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np

from homolog.core.base import compiled
from homolog.core.base.progress import Progress, usable_cores
from homolog.core.base.versions import VERSION


def regions() -> None:
    """The kernels that are slowest to compile come first. A match that has caught up compiles the others meanwhile."""
    from scipy import sparse

    from homolog.core.base.results import frozen
    from homolog.core.clustering.basis import latent_basis
    from homolog.core.clustering.chain import Sample
    from homolog.core.clustering.guided import GuidedMixture
    from homolog.core.clustering.maps import TiedMaps, ViewMap
    from homolog.core.clustering.mixture import MixturePrior
    from homolog.core.clustering.partition import Partition
    from homolog.core.clustering.points import RegionModel
    from homolog.core.clustering.state import State
    from homolog.core.clustering.warped import move_all_points

    rng = np.random.default_rng(0)
    basis = latent_basis(2, 1.0)
    # A result's arrays are read-only, which is another type to Numba.
    views = [frozen(np.zeros((4, 3)))]
    state = State(np.zeros((4, 2)), Partition.of(np.zeros(4)), [])
    maps = [ViewMap(basis, np.zeros((len(basis.projection), 3)), 1.0)]
    clusters = np.zeros((1, 2)), np.eye(2)[None]
    tied = TiedMaps(basis, 1.0, (-1,), (1.0,), (0,))
    model = GuidedMixture(views, tied, np.ones((4, 1)), clusters[0], np.ones((1, 2)), MixturePrior(1, 5), state.latent)
    # Without its splines the basis needs no kernel, and the weights are reached at once.
    replace(tied, basis=latent_basis(3, 1.0)).draw([np.zeros((4, 3))], views, [], rng)
    model.jump(state, clusters, maps, rng)
    move_all_points(state, views, maps, clusters, rng, warming_up=False)
    to_vertices = (sparse.eye_array(4, dtype=np.float32, format="csr"),)
    RegionModel(tuple(views), (), to_vertices, state.latent, tied=True, on_surfaces=True).regions(Sample.of(state), 0)
    model.sweep(state, rng, warming_up=False)


def everything() -> None:
    """The commonest work first."""
    from homolog.core import match, sample
    from homolog.core.stats.tfce import enhanced

    if hasattr(os, "nice"):
        os.nice(10)
    shapes = sample("putamen")[:2]
    enhanced(np.zeros((1, len(shapes[0].surface.vertices))), shapes[0].surface)
    for route, model in (("auto", "guided"), ("articulated", "anchored")):
        _ = match(
            shapes, route=route, model=model, chains=1, samples=1, warm_up=1, progress=Progress(threads=1)
        ).verdict


PARTS = {part.__name__: part for part in (regions, everything)}


@contextmanager
def rehearsing(*parts: Callable[[], None]) -> Iterator[None]:
    """While this lasts, a spare core compiles for those of the `parts` that no process has finished before."""
    left = [part.__name__ for part in parts if (mark := _mark(part)) and not mark.exists()]
    if not left or usable_cores() < 2:
        yield
        return
    command = [sys.executable, "-P", "-m", __name__, *left]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            yield
        finally:
            child.kill()


def _mark(part: Callable[[], None]) -> Path | None:
    """The file that says that a part is done. It lies in Numba's cache, if there is one, and is lost with that."""
    folder = compiled.kernel()(_mark).stats.cache_path
    versions = VERSION, numba.__version__, sys.implementation.cache_tag
    return Path(folder, "-".join([part.__name__, *versions]) + ".rehearsed") if folder else None


if __name__ == "__main__":
    for name in sys.argv[1:]:
        PARTS[name]()
        if done := _mark(PARTS[name]):
            done.touch()
