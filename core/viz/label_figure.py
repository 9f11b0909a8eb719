"""A visit's labels on its scan, for the reader of a report to judge. Only the crop is shown, so there is no face."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from homolog.core.anatomy.label_colours import label_colour
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.visit import Visit
from homolog.core.viz.figure import WIDTH
from homolog.core.viz.figure_parts import TEXT, draw_letters, draw_scale
from homolog.core.viz.head_axes import HeadAxes
from homolog.core.viz.sections import GreyCut, LabelCut, Section, window_around
from homolog.core.viz.slices import PLANES

AXIAL, CORONAL, _ = PLANES
# The side of a slice, in mm and in pixels.
FIELD = 100.0
PIXELS = 360
# In mm from the middle of the deep structures: forward to the head of the caudate, and up to the thalamus.
FORWARD = 8.0
UPWARD = 6.0


def labels_figure(visit: Visit, caption: str) -> Figure:
    assert visit.reading is not None
    scan = Scan(visit.reading.crop.voxels, visit.reading.crop.affine)
    head = HeadAxes.of(visit)
    _, front, top = head.upright
    views = {
        "Coronal, at the caudates": (CORONAL, head.upright, head.middle + FORWARD * front),
        "Coronal, at the hippocampi": (CORONAL, head.upright, head.start),
        "Along the hippocampi": (AXIAL, head.hippocampi, head.start),
        "Axial": (AXIAL, head.upright, head.middle + UPWARD * top),
    }
    colours = {
        structure.label: label_colour(structure.label, structure.name)
        for structure in visit.structures
        if structure.kind or visit.network
    }
    inks = {label: ((0, 0, 0, 0), (*colour, 255)) for label, colour in colours.items()}
    window = window_around(scan, head.middle)
    volume = visit.labelling.volume
    figure = Figure((WIDTH, WIDTH / len(views) + 0.15), layout="constrained")
    for axes, (title, (plane, directions, point)) in zip(figure.subplots(1, len(views)), views.items(), strict=True):
        rows = directions[[plane.across, plane.up, plane.through]] * [[plane.rightward(radiological=True)], [1], [1]]
        centre = head.middle + rows[2] * np.dot(rows[2], point - head.middle)
        section = Section(centre, rows, FIELD / PIXELS, (PIXELS, PIXELS))
        axes.imshow(GreyCut.of(scan, section).picture(*window), "gray", vmin=0, vmax=255, extent=(0, 1, 0, 1))
        outlines = replace(LabelCut.of(volume, section), border=2).picture(volume, inks)
        axes.imshow(outlines, extent=(0, 1, 0, 1))
        axes.set(xticks=[], yticks=[])
        axes.set_title(title, **TEXT)
        draw_letters(axes, plane.letters(radiological=True))
        draw_scale(axes, FIELD)
    figure.axes[0].set_ylabel(caption, **TEXT)
    return figure
