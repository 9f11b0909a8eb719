"""What the latent scatter shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from homolog.core.analysis.matching.result import Match
from homolog.core.clustering.chain import Sample
from homolog.core.viz.colouring import Colouring, colouring, region_colours
from homolog.core.viz.legend import Legend
from homolog.core.viz.palette import GREY, blend, ink

SCATTER_COLOURS = {
    "surfaces": "3D colours",
    "region": "By region",
    "shape": "By shape",
    "difference": "By difference",
    "descriptor": "By local form",
    "doubt": "By uncertainty",
}
# An ellipse of this many standard deviations holds 90% of a Gaussian in the plane.
ELLIPSE = 2.146


@dataclass(frozen=True)
class LatentChoices:
    """`colour` is one of SCATTER_COLOURS. `axes` are the latent axes across the plot and up it."""

    colour: str = "surfaces"
    axes: Sequence[int | None] = (0, 1)
    shading: str = "none"

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> LatentChoices:
        shading = saved.get("shading", "density" if saved.get("density") else "none")
        return cls(saved.get("colour", cls.colour), saved.get("axes", cls.axes), shading)


def latent_sample(result: Match, sample: int | None) -> Sample:
    """One sample, or as the summary each point's most probable region and its mean place while in that."""
    if sample is not None:
        return result.samples[sample]
    regions = np.array([drawn.regions for drawn in result.samples])
    counts = np.zeros((regions.shape[1], regions.max() + 1), int)
    np.add.at(counts, (np.arange(regions.shape[1]), regions), 1)
    likeliest = counts.argmax(1)
    shares = (regions == likeliest) / (regions == likeliest).sum(0)
    return Sample(np.einsum("sn,snk->nk", shares, [drawn.latent for drawn in result.samples]), likeliest)


def at_points(result: Match, values: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(
        [view_values[vertices] for view_values, vertices in zip(values, result.clustering.model.vertices, strict=True)]
    )


def point_colours(result: Match, by: str, sample: Sample, surfaces: Colouring) -> tuple[np.ndarray, Legend | None]:
    """(points, 4) of 255 for one of SCATTER_COLOURS, with a legend if that of the surfaces does not serve.

    A point that is faded on the surfaces is a faint grey here, which recedes on white and on black alike.
    """
    owners = result.clustering.model.owners
    legend = None
    fading = np.zeros(len(owners))
    if by == "region":
        colours = region_colours(result, sample.regions)
    elif by == "shape":
        colours = np.array([ink(view) for view in range(len(result.views))])[owners]
    elif by == "surfaces":
        colours = at_points(result, surfaces.colours)
        fading = at_points(result, surfaces.fading) if surfaces.fading else fading
    else:
        mode = {"doubt": "match_radius", "difference": "change"}.get(by, result.settings.descriptor)
        coloured = colouring(result, mode if result.shapes else "region_probability")
        colours = at_points(result, coloured.colours)
        fading = at_points(result, coloured.fading) if coloured.fading else fading
        legend = coloured.legend
    return np.c_[blend(colours, GREY, fading), 255 - 190 * fading].astype(np.uint8), legend


def ellipses(sample: Sample, axes: tuple[int, int]) -> np.ndarray:
    """For each region, a closed outline: (regions, n, 2)."""
    turns = np.linspace(0, 2 * np.pi, 25)
    circle = ELLIPSE * np.c_[np.cos(turns), np.sin(turns)]
    if not (clusters := sample.clusters(axes)):
        return np.zeros((0, *circle.shape))
    _, means, spreads = map(np.array, zip(*clusters.values(), strict=True))
    return means[:, None] + circle @ np.linalg.cholesky(spreads).mT


def inside(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    from matplotlib.path import Path

    return Path(outline).contains_points(points)
