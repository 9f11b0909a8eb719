"""The atlas's regions on the reference as all the shapes place them, so that none is favoured."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from homolog.core.anatomy.layout import Layout
from homolog.core.anatomy.shape import Shape
from homolog.core.atlas.regions import carried_layout
from homolog.core.atlas.shapes import shipped_atlas
from homolog.core.base.progress import Progress
from homolog.core.geometry.surface import unit
from homolog.core.geometry.transform import MIRROR
from homolog.core.registration.cloud import Cloud
from homolog.core.registration.correspondence import Correspondence
from homolog.core.registration.onto_atlas import on_atlas, prepared_atlas
from homolog.core.registration.prepared import Prepared


def layouts_from_atlas(shapes: Sequence[Shape], correspondence: Correspondence, detail: float) -> list[Layout]:
    """The one that they share, and then each shape's by itself. None unless all are one of its structures, and fit."""
    structures = list(map(shipped_atlas().structure_of, shapes))
    kinds = {structure and structure.name.kind for structure in structures}
    if correspondence.articulated or (structure := structures[0]) is None or len(kinds) > 1:
        return []
    atlas = prepared_atlas(structure)
    total = np.zeros((len(shapes[0].surface.vertices), 6))
    layouts = []
    for index, shape in enumerate(shapes):
        surface = shape.surface if structures[index] is structure else MIRROR.move(shape.surface)
        placed = on_atlas(structure, Prepared(surface, np.random.default_rng(0)), None, Progress(threads=1))
        if not placed.fits:
            return []
        layouts.append(carried_layout(structure, shape.surface, placed.places, detail))
        cloud = atlas.cloud_at(placed.places)
        counterparts = correspondence.to_reference[0] if index == 0 else correspondence.between(0, index)
        total += shape.surface.interpolate(np.c_[cloud.points, cloud.normals], counterparts.points)
    places = atlas.locate(Cloud(total[:, :3] / len(shapes), unit(total[:, 3:])))
    return [carried_layout(structure, shapes[0].surface, places, detail), *layouts]
