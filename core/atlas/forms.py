"""Which deep structure a shape looks like, by a few proportions that need no match."""

from __future__ import annotations

import numpy as np

from homolog.core.anatomy.structure_names import KINDS, StructureName
from homolog.core.anatomy.unrolling import covariance_of
from homolog.core.atlas.shapes import shipped_atlas
from homolog.core.geometry.surface import Surface

# Other protocols and illness spread the proportions further than the atlas's people do: Student's law allows for that.
FREEDOM = 5
# The squared Mahalanobis distance beyond which a shape is none of the atlas's.
FURTHEST = 60.0


def proportions(surface: Surface) -> np.ndarray:
    """The logs of its volume and of its spread along its three axes, and the taper and the bend along the longest."""
    variances, axes = np.linalg.eigh(covariance_of(surface))
    places = (surface.vertices - surface.centre) @ axes / np.sqrt(variances)
    shares = surface.vertex_areas / surface.area
    taper = abs(shares @ places[:, 2] ** 3)
    bend = np.linalg.norm((shares * places[:, 2] ** 2) @ places[:, :2])
    return np.r_[np.log(surface.volume) / 3, np.log(variances) / 2, taper, bend]


def log_likelihoods(surface: Surface) -> np.ndarray | None:
    """For each of the KINDS, or None if it is like none of them."""
    if not surface.is_closed or surface.volume <= 0:
        return None
    form = proportions(surface)
    squares, log_volumes = [], []
    for kind in KINDS:
        structure = shipped_atlas().structures[StructureName(kind, "left")]
        squares.append((form - structure.form) @ np.linalg.solve(structure.form_covariance, form - structure.form))
        log_volumes.append(np.linalg.slogdet(structure.form_covariance)[1])
    if not min(squares) < FURTHEST:
        return None
    return -((FREEDOM + len(form)) * np.log1p(np.array(squares) / FREEDOM) + log_volumes) / 2


def evidence_of_two_structures(first: Surface, second: Surface) -> tuple[float, str, str]:
    """The log-odds of the likeliest kind for each against the likeliest for both, and those two kinds."""
    one, other = log_likelihoods(first), log_likelihoods(second)
    if one is None or other is None:
        return 0.0, "", ""
    return float(one.max() + other.max() - (one + other).max()), KINDS[one.argmax()], KINDS[other.argmax()]
