"""A visit's labels on its scan, for the reader of a report to judge. Only the crop is shown, so there is no face."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

from homolog.core.anatomy.label_colours import label_colour
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.structure_names import READING_ORDER, TABLE
from homolog.core.anatomy.visit import Visit
from homolog.core.viz.figure import WIDTH
from homolog.core.viz.figure_parts import KEY, TEXT, draw_letters, draw_scale
from homolog.core.viz.head_axes import HeadAxes
from homolog.core.viz.sections import GreyCut, LabelCut, Section, window_around
from homolog.core.viz.slices import PLANES

AXIAL, CORONAL, _ = PLANES
# The side of a slice, in mm and in pixels.
FIELD = 100.0
PIXELS = 480
# In mm from the middle of the deep structures: forward to the head of the caudate, and up to the thalamus.
FORWARD = 8.0
UPWARD = 6.0
VIEWS = ("Coronal, at the caudates", "Coronal, at the hippocampi", "Along the hippocampi", "Axial")
# The opacity of a label's inside, of 255, on a scan and without one.
TINT = 70
SOLID = 210


def labels_figure(visit: Visit, caption: str) -> Figure:
    """Outlines alone, which hide nothing of the scan."""
    figure = Figure((WIDTH, WIDTH / len(VIEWS) + 0.15), layout="constrained")
    for axes, view in _draw_views(figure, visit, VIEWS, opacity=0):
        axes.set_title(view, **TEXT)
    figure.axes[0].set_ylabel(caption, **TEXT)
    return figure


def overview_figure(visit: Visit) -> Figure:
    """Three larger slices with a key. Without a scan, the labels stand alone."""
    figure = Figure((WIDTH, WIDTH / 3 + 0.12), layout=ConstrainedLayoutEngine(w_pad=0.01, h_pad=0.01, wspace=0))
    _draw_views(figure, visit, VIEWS[1:], opacity=SOLID if visit.reading is None else TINT)
    nouns = [TABLE[kind].noun for kind in (*READING_ORDER, *(["brainstem"] if visit.network else []))]
    swatches = [Patch(color=np.array(label_colour(0, noun)) / 255, label=noun.capitalize()) for noun in nouns]
    figure.legend(handles=swatches, loc="outside lower center", ncols=len(swatches), **KEY | {"fontsize": 6})
    return figure


def _draw_views(figure: Figure, visit: Visit, views: tuple[str, ...], opacity: int) -> list[tuple[Axes, str]]:
    head = HeadAxes.of(visit)
    _, front, top = head.upright
    cuts = (
        (CORONAL, head.upright, head.middle + FORWARD * front),
        (CORONAL, head.upright, head.start),
        (AXIAL, head.hippocampi, head.start),
        (AXIAL, head.upright, head.middle + UPWARD * top),
    )
    colours = {
        structure.label: label_colour(structure.label, structure.name)
        for structure in visit.structures
        if structure.kind or visit.network
    }
    inks = {label: ((*colour, opacity), (*colour, 255)) for label, colour in colours.items()}
    scan = Scan(visit.reading.crop.voxels, visit.reading.crop.affine) if visit.reading else None
    volume = visit.labelling.volume
    panels = list(zip(figure.subplots(1, len(views)), views, strict=True))
    for axes, view in panels:
        plane, directions, point = cuts[VIEWS.index(view)]
        rows = directions[[plane.across, plane.up, plane.through]] * [[plane.rightward(radiological=True)], [1], [1]]
        centre = head.middle + rows[2] * np.dot(rows[2], point - head.middle)
        section = Section(centre, rows, FIELD / PIXELS, (PIXELS, PIXELS))
        if scan is not None:
            greys = GreyCut.of(scan, section).picture(*window_around(scan, head.middle))
            axes.imshow(greys, "gray", vmin=0, vmax=255, extent=(0, 1, 0, 1))
        axes.imshow(replace(LabelCut.of(volume, section), border=2).picture(volume, inks), extent=(0, 1, 0, 1))
        axes.set(xticks=[], yticks=[], facecolor="black")
        if volume.oriented:
            draw_letters(axes, plane.letters(radiological=True))
        draw_scale(axes, FIELD)
    return panels
