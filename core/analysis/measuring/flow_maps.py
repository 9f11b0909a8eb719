"""A structure's map of change where its scans were registered, with draws from the posterior of their flow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homolog.core.analysis.measuring.maps import Parcellated
from homolog.core.analysis.measuring.result import SurfaceMap
from homolog.core.base.progress import Progress
from homolog.core.geometry.surface import Surface, dots, unit
from homolog.core.registration.images.pair import ScanPair

DRAWS = 12
# A scan shows the mean movement over an edge's width, and not the prior's roughness from one voxel to the next.
SMOOTHING_STEPS = 8


def flow_draws(scans: ScanPair, progress: Progress) -> list[ScanPair]:
    return progress.map(scans.draw, np.random.default_rng(0).spawn(DRAWS), "Drawing from the posterior")


def flow_map(
    last: Parcellated, scans: ScanPair, draws: Sequence[ScanPair], spread: float, volume_noise: float
) -> SurfaceMap:
    """The last visit's surface, carried back to the first scan.

    The model takes each voxel's noise as its own, and knows nothing of a scanner's distortion. So its draws are made
    `spread` times as wide, as rescans ask, and the log of their volume varies by the noise that its limits rest on.
    """
    surface = last.shape.surface
    earlier = Surface(scans.earlier_places(surface.vertices), surface.faces)
    normals = unit(surface.smooth(surface.vertex_normals + earlier.vertex_normals, 2))
    heights = [dots(earlier.vertices - draw.earlier_places(surface.vertices), normals) for draw in draws]
    deviations = surface.smooth(np.transpose(heights), SMOOTHING_STEPS)
    means = np.average(deviations, axis=0, weights=surface.vertex_areas)
    depths = means / np.sqrt(np.mean(means**2)) * volume_noise * surface.volume / surface.area
    surface_map = last.surface_map(dots(surface.vertices - earlier.vertices, normals), earlier)
    return replace(surface_map, deviations=(spread * (deviations - means) + depths).T.astype(np.float16))
