"""A network's outline beside the mended one, in 3D and on slices."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from homolog.core.anatomy.cropping import scan_around
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.volume import Volume
from homolog.core.labelling.evidence import map_shape
from homolog.core.project.workbook import SegmentWork
from homolog.core.viz.arrangements import side_by_side
from homolog.core.viz.colouring import Colouring, round_top, scaled
from homolog.core.viz.layers import Outline, ScanLayer, Scene
from homolog.core.viz.legend import Legend
from homolog.core.viz.memo import per_object
from homolog.core.viz.palette import ink
from homolog.core.viz.slices import bounds


def doubt_colouring(doubt: np.ndarray) -> Colouring:
    return scaled([doubt], "Uncertainty of the border (SD, mm)", "viridis", 0, round_top([doubt], 0.1))


@per_object
def segmentation_scene(work: SegmentWork) -> Scene:
    """Without a scan, the slices show the probabilities."""
    probabilities = work.probabilities
    if probabilities is None:
        return Scene() if work.scan is None else Scene(scans=(_bare_scan(work.name, work.scan),))
    shapes = [map_shape(probabilities)]
    colouring = Colouring([np.tile(ink(0), (len(shapes[0].surface.vertices), 1))], Legend(""))
    if work.found is not None:
        shapes.append(replace(work.found.shape, name="Mended outline"))
        graded = doubt_colouring(work.found.doubt)
        colouring = Colouring(colouring.colours + graded.colours, graded.legend)
    backdrop = work.scan or work.around or probabilities
    around = work.around or scan_around(shapes[-1], probabilities, work.name)
    scan = ScanLayer(
        index=0,
        shape=replace(shapes[-1], name=work.name, scan=around),
        scan=Scan(backdrop.voxels, backdrop.affine),
        outlines=tuple(Outline(shape.surface, ink(number), shape.name) for number, shape in enumerate(shapes)),
        point=shapes[-1].surface.centre,
    )
    return replace(side_by_side(shapes).coloured(colouring), scans=(scan,))


def _bare_scan(name: str, volume: Volume) -> ScanLayer:
    """With nothing outlined, the box of the whole scan stands in for the structure."""
    scan = Scan(volume.voxels, volume.affine)
    box = np.array(bounds(scan))
    shape = Shape(name, Surface(box, np.zeros((0, 3), int)), "RAS" if volume.oriented else None)
    return ScanLayer(0, shape, scan, (), box.mean(0))
