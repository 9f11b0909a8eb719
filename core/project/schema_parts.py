"""The parts of the schema that every kind of work is made of."""

from __future__ import annotations

from homolog.core.anatomy.reading import DoubtfulPlace, LabelQuality
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.sources import Source
from homolog.core.base.verdict import Check
from homolog.core.geometry.surface import Surface, SurfacePoints
from homolog.core.geometry.transform import Similarity
from homolog.core.project.codecs import Array, Codec, Group, Items, Json, OnDemand

VALUE = Codec()
VALUES = Json(Items(VALUE))
ARRAY = Array()
# A shape's world is RAS where its `space` is known, and otherwise as its file stored it.
POINTS = Array("mm", "world of the shape")
TARGET_POINTS = Array("mm", "world of the target")
ON_MEAN = Array("mm", "mean shape")
MILLIMETRES = Array("mm")
TO_WORLD = Array("mm", "voxel indices to world")


def values(names: str) -> dict[str, Codec]:
    return dict.fromkeys(names.split(), VALUE)


SURFACE = Group(Surface, vertices=POINTS, triangles=ARRAY.of("faces"))
SURFACE_POINTS = Group(SurfacePoints, triangles=ARRAY.of("faces"), barycentric=ARRAY.of("weights"))
TRANSFORM = Group(Similarity, rotation=ARRAY, translation=MILLIMETRES.of("shift"), scale=VALUE)
SOURCES = Json(Items(Group(Source, name_sha256=VALUE.of("name"), size=VALUE, sha256=VALUE.of("content"))))
SCAN = Group(Scan, voxels=OnDemand(ARRAY), affine=TO_WORLD)
CHECK = Group(Check, code=VALUE, value=VALUE, limits=Items(VALUE), reason=VALUE)
CHECKS = Items(CHECK)
DOUBTFUL_PLACE = Group(DoubtfulPlace, position=Items(VALUE), ml=VALUE.of("millilitres"), reason=VALUE)
LABEL_QUALITY = Group(LabelQuality, checks=CHECKS, places=Items(DOUBTFUL_PLACE))
STRUCTURE_NAME = Group(StructureName, **values("kind side"))
