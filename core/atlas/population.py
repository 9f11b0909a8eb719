"""How the atlas's people vary in all their structures together. `packaging/atlas/fit_population.py` measures it."""

from __future__ import annotations

import io
from functools import cache
from importlib.resources import files

import numpy as np

from homolog.core.atlas.shapes import AtlasStructure

RECORD = "atlas/population.npz"


def size_and_modes(structure: AtlasStructure) -> np.ndarray:
    """(1 + modes, n, 3): the displacements of a unit of log size, and of one SD of each mode."""
    vertices = structure.surface.vertices
    return np.vstack([[vertices - vertices.mean(0)], structure.fields])


@cache
def _record() -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO((files("homolog.resources") / RECORD).read_bytes())))


def population_of(structure: AtlasStructure, *, keep_size: bool) -> tuple[np.ndarray, np.ndarray]:
    """The people's mean vertices (n, 3), and the displacements (factors, n, 3) of independent normal factors.

    All structures have the same factors, which is how they vary together.
    """
    mean, *loadings = _record()[structure.name.text].astype(float)
    fields = size_and_modes(structure)
    vertices = structure.surface.vertices + np.tensordot(mean, fields, 1)
    fields[0] *= keep_size
    return vertices, np.tensordot(loadings, fields, 1)
