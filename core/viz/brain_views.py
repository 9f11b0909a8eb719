"""A study's structures together: their maps in place, and one subject's over its scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homolog.core.analysis.people.modes import StructureModes
from homolog.core.analysis.study.inspection import Inspected
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import SIDES
from homolog.core.geometry.surface import Surface, joined
from homolog.core.geometry.transform import Similarity
from homolog.core.viz import cohort_views
from homolog.core.viz.colouring import Colouring
from homolog.core.viz.layers import Outline, ScanLayer, Scene, SurfaceLayer
from homolog.core.viz.legend import Legend
from homolog.core.viz.palette import PLAIN, ink

# In mm, for the right side: each structure is drawn this far from its place, so that none hides another.
APART = {
    "ventricle": (4, -22, 30),
    "thalamus": (4, -18, -4),
    "caudate": (12, 22, 19),
    "putamen": (30, 28, -3),
    "pallidum": (13, -2, -24),
    "hippocampus": (24, -36, -26),
    "amygdala": (24, -4, -32),
    "accumbens": (3, 18, -28),
    "temporal horn": (30, -42, -46),
    "third ventricle": (0, 8, -16),
    "brainstem": (0, 24, -66),
}
OUTWARD = 0.8
ROW_START = 60.0
ROW_GAP = 8.0
# The colours of one subject's structures, by the state of each match.
STATES = {"good": PLAIN, "check": ink(0), "unreliable": np.array([213, 60, 40], np.uint8)}
LABELLED = {"left": ("Labelled left", ink(1)), "right": ("Labelled right", ink(2)), None: ("Labelled", ink(1))}


def shifts_apart(structures: Sequence[StructureCohort | StructureModes]) -> list[np.ndarray]:
    """For centred means. One not in APART moves straight outward or, without a place in the head, goes in a row."""
    shifts = []
    row_end = ROW_START
    for structure in structures:
        along = structure.space.mean.vertices[:, 1]
        if structure.name.kind in APART:
            shift = np.multiply(APART[structure.name.kind], [-1 if structure.name.side == "left" else 1, 1, 1])
        elif structure.place.any():
            shift = OUTWARD * structure.place
        else:
            shift = np.array([0, row_end - along.min(), 0])
            row_end += np.ptp(along) + ROW_GAP
        shifts.append(structure.place + shift)
    return shifts


def spread_out(cohort: Cohort) -> list[Surface]:
    means = (structure.space.mean for structure in cohort.structures)
    pairs = zip(means, shifts_apart(cohort.structures), strict=True)
    return [mean.with_vertices(mean.vertices + shift) for mean, shift in pairs]


def _together(surfaces: list[Surface], colours: Colouring, name: str, space: bool) -> Scene:
    whole = joined(surfaces)
    pose = Similarity(shift=-(whole.vertices.min(0) + whole.vertices.max(0)) / 2)
    centred = whole.with_vertices(pose(whole.vertices))
    patches = None if colours.patches is None else [np.concatenate(colours.patches)]
    scene = Scene((SurfaceLayer(Shape(name, whole, "RAS" if space else None), name, pose, centred, 0),), (centred,))
    return scene.coloured(Colouring([np.vstack(colours.colours)], colours.legend, patches))


def map_colours(cohort: Cohort, name: str) -> Colouring:
    """On one scale for all."""
    colours = cohort_views.map_colouring(cohort.structures, name)
    note = f"{colours.legend.note} The structures are moved apart.".strip() if cohort.several else colours.legend.note
    return replace(colours, legend=replace(colours.legend, note=note))


def brain_scene(cohort: Cohort, name: str) -> Scene:
    return _together(spread_out(cohort), map_colours(cohort, name), "", cohort.most_complete.template.in_scanner)


def structure_at(cohort: Cohort, vertex: int) -> StructureCohort:
    """Of a vertex of `brain_scene`."""
    ends = np.cumsum([len(structure.space.base) for structure in cohort.structures])
    return cohort.structures[int(np.searchsorted(ends, vertex, side="right"))]


def matched_surface(cohort: StructureCohort, name: str) -> Surface:
    """The template as it was laid on a subject, in that subject's world."""
    row = cohort.ids.index(name)
    return Surface(cohort.points[row], cohort.template.faces[:, :: -1 if cohort.mirrored[row] else 1])


def subject_scene(cohorts: Sequence[StructureCohort], name: str, inspected: Inspected | None) -> Scene:
    """All of one subject's structures, each in the colour of its match's verdict. One that has none is as labelled."""
    having = [cohort for cohort in cohorts if name in cohort.ids]
    surfaces = [matched_surface(cohort, name) for cohort in having]
    inks = [STATES[cohort.verdicts[cohort.ids.index(name)].level] for cohort in having]
    legend = Legend("Match quality", swatches=tuple(STATES.items()))
    if not having and inspected is not None:
        surfaces = [shape.surface for shape in inspected.shapes.values()]
        inks = [LABELLED[shape.side][1] for shape in inspected.shapes.values()]
        legend = Legend("Not in the study", swatches=tuple(LABELLED[side] for side in SIDES))
    if not surfaces:
        return Scene()
    colours = [np.tile(colour, (len(surface.vertices), 1)) for surface, colour in zip(surfaces, inks, strict=True)]
    return _together(surfaces, Colouring(colours, legend), name, cohorts[0].template.in_scanner)


def scan_layers(inspected: Inspected, title: str) -> tuple[ScanLayer, ...]:
    """Cut through the structure of this `title`, or else the first, with the outline of each label."""
    if inspected.scan is None:
        return ()
    shown = inspected.shapes.get(title) or next(iter(inspected.shapes.values()))
    outlines = tuple(
        Outline(shape.surface, ink(0), name) if shape is shown else Outline(shape.surface, *LABELLED[shape.side][::-1])
        for name, shape in inspected.shapes.items()
    )
    # A curved structure's centre may lie outside it.
    vertices = shown.surface.vertices
    point = vertices[np.linalg.norm(vertices - shown.surface.centre, axis=1).argmin()]
    return (ScanLayer(0, replace(shown, name=inspected.name, scan=inspected.near), inspected.scan, outlines, point),)
