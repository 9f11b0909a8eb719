"""The atlas's named regions, and those of a shape that has been laid on it."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from homolog.core.anatomy.layout import Layout, by_plan, without_islands
from homolog.core.anatomy.plans import PLANS, THIRDS
from homolog.core.atlas.shapes import AtlasStructure
from homolog.core.geometry.surface import Surface, SurfacePoints
from homolog.core.geometry.transform import MIRROR

# A mean's narrowing is blurred. With this, the head has the volume of the Decathlon's labels.
BEHIND_NARROWING = 0.055


@cache
def atlas_layout(structure: AtlasStructure, detail: float = 1.0) -> Layout:
    surface = MIRROR.move(structure.surface) if structure.name.side == "right" else structure.surface
    plan = PLANS.get(structure.name.kind, THIRDS)
    return by_plan(surface, replace(plan, behind_narrowing=BEHIND_NARROWING), detail)


def carried_layout(structure: AtlasStructure, surface: Surface, places: SurfacePoints, detail: float = 1.0) -> Layout:
    """`places` are those of the surface's vertices on the atlas."""
    layout = atlas_layout(structure, detail)
    atlas = structure.surface
    shares = atlas.smooth(np.eye(len(layout.key.names))[layout.regions], 1)
    regions = without_islands(surface, atlas.interpolate(shares, places).argmax(1))
    kept, regions = np.unique(regions, return_inverse=True)
    return Layout(regions, layout.chart[atlas.nearest_corners(places)], layout.key.only(kept))
