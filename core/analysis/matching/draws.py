"""All draws of all chains, for pandas and for ArviZ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError
from homolog.core.clustering.chain import THINNING, TRACES
from homolog.core.clustering.result import Clustering

if TYPE_CHECKING:
    import pandas as pd
    import xarray

TRACE_NAMES = [name.replace(" ", "_") for name in TRACES]


def _stacked(clustering: Clustering) -> tuple[np.ndarray, np.ndarray]:
    """Regions (chains, draws, points), and latent places (chains, draws, points, axes)."""
    if not clustering.has_samples(1):
        raise InputError("match", "it was stopped before any sample was kept", "Finish it with `extend`")
    regions = np.array([[sample.regions for sample in chain.kept] for chain in clustering.chains])
    return regions, np.array([[sample.latent for sample in chain.kept] for chain in clustering.chains])


def _places(clustering: Clustering, views: Sequence[Shape | Table]) -> tuple[np.ndarray, np.ndarray]:
    """For each point the name of its input, and its vertex or row as that input's file numbers them."""
    vertices = [
        view.on_repaired_vertices(np.arange(len(view.own_surface.vertices)))[rows] if isinstance(view, Shape) else rows
        for view, rows in zip(views, clustering.model.vertices, strict=True)
    ]
    return np.array([view.name for view in views])[clustering.model.owners], np.concatenate(vertices)


def draws_frame(clustering: Clustering, views: Sequence[Shape | Table]) -> pd.DataFrame:
    import pandas as pd

    regions, latent = _stacked(clustering)
    chain, draw, point = np.indices(regions.shape).reshape(3, -1)
    names, vertices = _places(clustering, views)
    columns = {"chain": chain, "draw": draw, "point": point, "shape": names[point], "vertex": vertices[point]}
    axes = {f"latent_{axis + 1}": latent[..., axis].ravel() for axis in range(latent.shape[-1])}
    return pd.DataFrame(columns | {"region": regions.ravel()} | axes)


def traces_frame(clustering: Clustering) -> pd.DataFrame:
    import pandas as pd

    traces = np.array([chain.traces for chain in clustering.chains])
    chain, sweep = np.indices(traces.shape[:2]).reshape(2, -1)
    columns = {"chain": chain, "sweep": sweep, "warm_up": sweep < (clustering.warm_up or clustering.sweeps)}
    return pd.DataFrame(columns | dict(zip(TRACE_NAMES, traces.reshape(-1, len(TRACES)).T, strict=True)))


def draws_dataset(clustering: Clustering, views: Sequence[Shape | Table]) -> xarray.Dataset:
    try:
        import xarray
    except ImportError:
        raise InputError("ArviZ", "it is not installed", "Install it with: pip install arviz") from None

    regions, latent = _stacked(clustering)
    names, vertices = _places(clustering, views)
    kept = clustering.warm_up + THINNING * np.arange(1, regions.shape[1] + 1) - 1
    traces = np.array([chain.traces[kept] for chain in clustering.chains])
    by_draw = ("chain", "draw")
    variables = {"latent": ((*by_draw, "point", "axis"), latent), "region": ((*by_draw, "point"), regions)}
    variables |= {name: (by_draw, traces[..., column]) for column, name in enumerate(TRACE_NAMES)}
    places = dict(zip((*by_draw, "point", "axis"), map(np.arange, latent.shape), strict=True))
    return xarray.Dataset(variables, places | {"shape_name": ("point", names), "vertex": ("point", vertices)})
