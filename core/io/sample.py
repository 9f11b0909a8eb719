"""The shipped sample: deep structures of three donors, and the T1 of one head."""

from __future__ import annotations

from importlib.resources import as_file, files

from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.geometry.volume import Volume
from homolog.core.io.load import read_visit, read_volume
from homolog.core.io.options import ReadOptions

DONORS = ("9861", "10021", "12876")
STRUCTURES = ("hippocampus", "putamen", "thalamus")


def sample(structure: str = "hippocampus") -> list[Shape]:
    """The left hippocampus, putamen or thalamus of three donors to the Allen Human Brain Atlas.

    Parameters
    ----------
    structure : {"hippocampus", "putamen", "thalamus"}

    Returns
    -------
    list of Shape
    """
    if structure not in STRUCTURES:
        raise InputError("structure", f'the sample has no "{structure}"', f"Choose from {', '.join(STRUCTURES)}")
    return [donor(number).shape(f"Left {structure}") for number in DONORS]


def head() -> Volume:
    """Colin27, without the face."""
    with as_file(files("homolog.resources") / "sample" / "colin27.nii.gz") as path:
        return read_volume(path)


def donor(number: str) -> Visit:
    with as_file(files("homolog.resources") / "sample" / f"donor_{number}.nii.gz") as path:
        return read_visit(path, ReadOptions(scheme="sample"))
