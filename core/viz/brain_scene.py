"""All of a patient's structures in place, each in one colour and with its name."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np

from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.analysis.patient.result import Patient
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface, joined
from homolog.core.geometry.transform import Similarity
from homolog.core.viz.colouring import Colouring, round_top, scaled
from homolog.core.viz.layers import Scene, SurfaceLayer
from homolog.core.viz.legend import Legend
from homolog.core.viz.palette import GREY, PALE, blend
from homolog.core.viz.patient_views import FADING, SCANS_FINENESS, drawn, is_found, volume_measure

# The least that the colour bar spans.
LEAST_PERCENT = 30
# Rounds of averaging, which take away the steps of the voxels. The scene is for bearings, and measures nothing.
SMOOTHING = 6


def shown_in_scene(patient: Patient) -> list[StructureResult]:
    """The ventricles would hide the rest, so they are there only if one of them stands out."""
    structures = drawn(patient)
    ventricles = [structure for structure in structures if structure.name.kind == "ventricle"]
    if any(side.has_finding or side.possible_change or side.possibly_wasted for side in ventricles):
        return structures
    return [structure for structure in structures if structure not in ventricles] or structures


def structure_at(patient: Patient, vertex: int) -> StructureResult:
    """Of a vertex of `brain_scene`."""
    structures = shown_in_scene(patient)
    ends = np.cumsum([len(structure.shape.surface.vertices) for structure in structures if structure.shape])
    return structures[int(np.searchsorted(ends, vertex, side="right"))]


def _smoothed(surface: Surface) -> Surface:
    """Twice the average less the average of that, which does not shrink as one average does (after Tukey)."""
    once = surface.smooth(surface.vertices, SMOOTHING)
    return surface.with_vertices(2 * once - surface.smooth(once, SMOOTHING))


@lru_cache(1)
def _joined_shapes(shapes: tuple[Shape, ...]) -> Shape:
    """As one surface, round the origin."""
    surface = joined([_smoothed(shape.surface) for shape in shapes])
    middle = (surface.vertices.min(0) + surface.vertices.max(0)) / 2
    return Shape("", surface.with_vertices(surface.vertices - middle), shapes[0].space)


def brain_scene(patient: Patient, mode: str) -> Scene | None:
    if not (structures := shown_in_scene(patient)):
        return None
    shapes = tuple(structure.shape for structure in structures if structure.shape)
    measures = np.array([volume_measure(structure, mode) if mode else None for structure in structures], float)
    vivid = np.array([bool(mode) and is_found(structure, mode) for structure in structures])
    if mode == "change":
        vivid |= [bool(structure.possible_change) for structure in structures]
    fineness = SCANS_FINENESS if mode == "change" and patient.scan_evidence else 1
    graded = _graded_volumes(measures, mode, fineness * LEAST_PERCENT)
    colours = np.where(np.isnan(measures)[:, None], GREY, blend(graded.colours[0], PALE, FADING * ~vivid))
    faded = "not measurable" if mode == "change" else "no finding"
    legend = _with_fading(graded.legend, faded, unknown=bool(np.isnan(measures).any())) if mode else Legend("")
    if len(structures) < len(drawn(patient)):
        legend = replace(legend, note=f"{legend.note} The ventricles do not stand out, and are not drawn.".strip())
    counts = [len(shape.surface.vertices) for shape in shapes]
    owners = np.repeat(np.arange(len(shapes)), counts)
    kinds = np.array([structure.name.kind for structure in structures])[owners]
    pieces = tuple((kind.capitalize(), np.flatnonzero(kinds == kind)) for kind in dict.fromkeys(kinds.tolist()))
    brain = _joined_shapes(shapes)
    scene = Scene((SurfaceLayer(brain, "", Similarity(), brain.surface, 0, pieces=pieces),), (brain.surface,))
    return scene.coloured(Colouring([colours[owners].astype(np.uint8)], legend))


def _graded_volumes(measures: np.ndarray, mode: str, least: float) -> Colouring:
    if mode == "z":
        note = "−2 is centile 2, and +2 is centile 98."
        return scaled([measures], "Volume among the norms (SD)", "RdBu_r", -4, 4, note)
    top = min(round_top([np.full(1, np.nanmax(np.abs(np.r_[measures, 0])))], least), 60)
    title = "Change of volume (%)" if mode == "change" else "Asymmetry index, for each side"
    return scaled([measures], title, "RdBu_r", -top, top, "Blue is smaller, and red larger.")


def _with_fading(legend: Legend, why: str, *, unknown: bool) -> Legend:
    assert legend.ramp is not None
    faded = why, blend(legend.ramp, PALE, np.full(len(legend.ramp), FADING))
    return replace(legend, faded=faded, swatches=(("not known", GREY),) if unknown else ())
