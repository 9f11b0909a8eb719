"""A network's outline beside the mended one, in 3D and on slices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume
from homolog.core.segmentation.refine import Segmentation
from homolog.core.viz.colouring import Colouring, round_top, scaled

NETWORK = np.array([230, 159, 0], np.uint8)
MENDED = np.array([86, 180, 233], np.uint8)


@dataclass(frozen=True, eq=False)
class Outlines:
    """`shapes` with their `colouring` for 3D, and all `joined` in one surface of flat `inks` to draw on `scan`."""

    shapes: list[Shape]
    colouring: Colouring
    joined: Surface
    inks: np.ndarray
    scan: Scan


def doubt_colouring(doubt: np.ndarray, note: str = "") -> Colouring:
    return scaled([doubt], "Doubt of the border (SD, mm)", "viridis", 0, round_top([doubt], 0.1), note)


def outlines(probabilities: Volume, found: Segmentation | None, scan: Volume | None) -> Outlines:
    """Without a scan, the slices show the probabilities."""
    mask, corner = Volume(probabilities.voxels > 0.5, probabilities.affine).select([1])
    surface = mask_surface(mask, probabilities.placed(mask, corner).affine)
    shapes = [Shape("The map, cut at one half", surface, "RAS" if probabilities.oriented else None)]
    inks = [np.tile(NETWORK, (len(surface.vertices), 1))]
    doubt = np.zeros(1)
    if found is not None:
        mended = found.shape.surface
        doubt = found.doubt
        shapes.append(Shape("Mended by the prior", mended, found.shape.space))
        inks.append(np.tile(MENDED, (len(doubt), 1)))
        faces = np.r_[surface.faces, mended.faces + len(surface.vertices)]
        surface = Surface(np.r_[surface.vertices, mended.vertices], faces)
    note = "On the slices, the map's outline is orange and the mended one blue."
    graded = doubt_colouring(doubt, note)
    colouring = Colouring([inks[0], *graded.colours][: len(shapes)], graded.legend)
    return Outlines(
        shapes, colouring, surface, np.vstack(inks), scan_around(shapes[-1], scan or probabilities, "the scan")
    )
