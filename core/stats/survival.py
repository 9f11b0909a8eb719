"""How firm a map's clusters are: whether they survive the matches' posterior draws, and the loss of one person."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from homolog.core.anatomy.layout import pieces_of
from homolog.core.base.errors import InputError
from homolog.core.geometry.surface import Surface
from homolog.core.stats.design import Variables
from homolog.core.stats.resampling import t_map
from homolog.core.stats.sites import site_weighted

# Of more people, so many are left out in turn, evenly through the table.
MOST_LEFT_OUT = 100


def maps_without_each(variables: Variables, values: np.ndarray, *, within: bool) -> Iterator[np.ndarray]:
    """The map of t without each person in turn. It is zero if the test cannot be made without them."""
    people = variables.people(len(values))
    everyone = np.unique(people)
    for person in everyone[:: -(-len(everyone) // MOST_LEFT_OUT)]:
        rows = np.flatnonzero(people != person)
        try:
            design = site_weighted(variables.only(rows), values[rows], within=within)
        except InputError:
            yield np.zeros(values.shape[1])
        else:
            yield t_map(design, values[rows])


def survival(mean: Surface, signs: np.ndarray, still_significant: np.ndarray) -> np.ndarray:
    """At each vertex of a cluster, the share of the repeats in which any of that cluster is significant. Else NaN.

    `signs` (n,) are zero outside the clusters, and `still_significant` is (repeats, n).
    """
    pieces = pieces_of(mean, signs)
    shares = np.full(len(signs), np.nan)
    for piece in np.unique(pieces[signs != 0]):
        shares[pieces == piece] = still_significant[:, pieces == piece].any(1).mean()
    return shares
