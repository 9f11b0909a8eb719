"""The shipped sample: deep structures of three donors."""

from __future__ import annotations

from importlib.resources import as_file, files

from homolog.core.anatomy.shape import Shape
from homolog.core.io.labels import VolumeFile

DONORS = ("9861", "10021", "12876")
STRUCTURES = ("hippocampus", "putamen", "thalamus")


def sample(structure: str = "hippocampus") -> list[Shape]:
    """The left hippocampus, putamen or thalamus of three donors to the Allen Human Brain Atlas."""
    shapes = []
    for donor in DONORS:
        with as_file(files("homolog.resources") / "sample" / f"donor_{donor}.nii.gz") as path:
            opened = VolumeFile.open(path)
        shapes.append(opened.shape(opened.choose(f"Left {structure}", None, "sample")))
    return shapes
