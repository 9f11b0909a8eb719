"""What a Python caller may give in a file's place. Each is told by its attributes, so that none needs importing."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np

from homolog.core.anatomy.shape import Shape
from homolog.core.base.errors import InputError
from homolog.core.geometry.frames import Space
from homolog.core.io.mesh import MeshFile


def is_image(source: object) -> bool:
    return hasattr(source, "dataobj") and hasattr(source, "affine")


def is_frame(source: object) -> bool:
    return hasattr(source, "columns") and hasattr(source, "iloc")


def mesh_of(source: Any) -> MeshFile:
    """A PyVista mesh with its point data, or a pair of vertices (n, 3) and triangles (m, 3)."""
    if hasattr(source, "regular_faces"):
        # Triangulating keeps the points and their order.
        faces = (source if source.is_all_triangles else source.triangulate()).regular_faces
        arrays = {
            name: np.array(values)
            for name, values in source.point_data.items()
            if values.ndim == 1 and values.dtype.kind in "biuf"
        }
        marks = [mark for mark in source.field_data.get("SPACE", ()) if mark in ("RAS", "LPS")]
        return MeshFile(
            np.array(source.points), np.array(faces), cast(Space, str(marks[0])) if marks else None, arrays=arrays
        )
    if not isinstance(source, tuple | list) or len(source) != 2 or not all(_is_rows_of_three(part) for part in source):
        remedy = "Give a path, a nibabel volume, a PyVista PolyData, vertices (n, 3) with triangles (m, 3), or a frame"
        raise InputError("input", f"this {type(source).__name__} cannot be read", remedy)
    vertices, faces = map(np.array, source)
    if not np.isin(faces, np.arange(len(vertices))).all():
        cause = f"its triangles are not all numbers from 0 to {len(vertices) - 1}"
        raise InputError("input", cause, "Give the vertices first, and then their numbers from 0")
    if not np.isfinite(vertices).all():
        raise InputError("input", "some vertices are not finite", "Give a place for every vertex")
    return MeshFile(vertices, faces)


def _is_rows_of_three(values: Any) -> bool:
    try:
        return np.asarray(values, float).shape[1:] == (3,)
    except (TypeError, ValueError):
        return False


def with_features(shape: Shape, features: Any) -> Shape:
    """`features` has a row for each of the input's own vertices."""
    count = len(shape.own_surface.vertices)
    remedy = f"Give finite numbers, with a row for each of the {count:,} vertices of {shape.name}"
    try:
        values = np.array(features, float)
    except (TypeError, ValueError) as error:
        raise InputError("features", "they are not all numbers", remedy) from error
    if values.ndim not in (1, 2) or len(values) != count or not values.size or not np.isfinite(values).all():
        raise InputError("features", f"they have the shape {values.shape}, or gaps", remedy)
    return replace(shape, features=shape.on_repaired_vertices(values.reshape(count, -1)))
