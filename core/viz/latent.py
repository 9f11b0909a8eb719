"""What the latent scatter shows."""

from __future__ import annotations

import numpy as np

from homolog.core.analysis.matching.result import Match
from homolog.core.clustering.chain import Sample
from homolog.core.viz.colouring import Colouring, Legend, colouring, region_colours
from homolog.core.viz.palette import number_colours

SCATTER_COLOURS = {
    "surfaces": "As the surfaces",
    "region": "Region",
    "shape": "Input",
    "descriptor": "Descriptor",
    "doubt": "Doubt",
}
# An ellipse of this many standard deviations holds 90% of a Gaussian in the plane.
ELLIPSE = 2.146


def latent_sample(result: Match, sample: int | None) -> Sample:
    """One sample, or as the summary each point's most probable region and its mean place while in that."""
    if sample is not None:
        return result.samples[sample]
    regions = np.array([own.regions for own in result.samples])
    present = np.unique(regions)
    likeliest = present[np.argmax([(regions == region).sum(0) for region in present], axis=0)]
    shares = (regions == likeliest) / (regions == likeliest).sum(0)
    return Sample(np.einsum("sn,snk->nk", shares, [own.latent for own in result.samples]), likeliest)


def at_points(result: Match, values: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(
        [own[vertices] for own, vertices in zip(values, result.clustering.model.vertices, strict=True)]
    )


def point_colours(result: Match, by: str, sample: Sample, surfaces: Colouring) -> tuple[np.ndarray, Legend | None]:
    """For one of SCATTER_COLOURS, with a legend if that of the surfaces does not serve."""
    if by == "region":
        return region_colours(result, sample.regions), None
    if by == "shape":
        return number_colours(result.clustering.model.owners + 1), None
    if by == "surfaces":
        return at_points(result, surfaces.colours), None
    mode = (
        "region_probability"
        if result.correspondence is None
        else "match_radius"
        if by == "doubt"
        else result.settings.descriptor
    )
    found = colouring(result, mode)
    return at_points(result, found.colours), found.legend


def ellipses(sample: Sample, axes: tuple[int, int]) -> dict[int, np.ndarray]:
    """For each region, a closed outline (n, 2)."""
    turns = np.linspace(0, 2 * np.pi, 33)
    circle = ELLIPSE * np.c_[np.cos(turns), np.sin(turns)]
    return {
        region: mean + circle @ np.linalg.cholesky(spread).T
        for region, (_, mean, spread) in sample.clusters(axes).items()
    }


def trail(result: Match, point: int, axes: tuple[int, int]) -> np.ndarray:
    return np.array([sample.latent[point, axes] for sample in result.samples])


def inside(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    from matplotlib.path import Path

    return Path(outline).contains_points(points)
