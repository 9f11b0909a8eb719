"""A patient's scenes: all structures in place, or one with its map and the slices through its peak."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from homolog.core.analysis.patient.result import Patient, StructureResult, SurfaceMap
from homolog.core.anatomy.deep import KINDS
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import joined
from homolog.core.geometry.transform import Similarity
from homolog.core.viz.arrangements import side_by_side
from homolog.core.viz.colouring import Colouring, round_top, scaled
from homolog.core.viz.layers import Outline, ScanLayer, Scene, SurfaceLayer
from homolog.core.viz.legend import Legend
from homolog.core.viz.memo import per_object
from homolog.core.viz.palette import GREY, PALE, PLAIN, blend, ink

MODES = {"change": "Change", "asymmetry": "Against the other side", "z": "Against the norms"}
OTHERS = {"change": "The first visit", "asymmetry": "The other side, mirrored", "z": "As the norms would have it"}
FADING = 0.6
# The least that a colour bar spans, in % of a volume and in mm of a map with a finding and without one.
LEAST_PERCENT = 30
LEAST_MILLIMETRES = {True: 1.0, False: 3.0}
# Without a scan, the labels are shown in these greys, with a margin of this many voxels.
LABEL_GREYS = dict(zip(KINDS, (40, 130, 110, 120, 150, 100, 140, 90), strict=True))
LABEL_MARGIN = 15


def _measure(own: StructureResult, mode: str) -> float | None:
    if mode == "change":
        return own.change.percent.value if own.change else None
    if mode == "asymmetry":
        return own.asymmetry.percent if own.asymmetry else None
    return float(ndtri(np.clip(own.standing.centile / 100, 1e-6, 1 - 1e-6))) if own.standing else None


def _is_found(own: StructureResult, mode: str) -> bool:
    changed = own.changed or own.changed_with_twin
    return bool({"change": changed, "asymmetry": own.lopsided or own.unusual, "z": own.unusual}[mode])


def modes(patient: Patient, chosen: StructureResult | None) -> dict[str, str]:
    """What the whole brain, or one structure, can be coloured by."""
    if chosen is not None:
        return {mode: title for mode, title in MODES.items() if mode in chosen.maps}
    known = (mode for mode in MODES if any(_measure(own, mode) is not None for own in patient.structures))
    return {mode: "Centile" if mode == "z" else MODES[mode] for mode in known}


def usual_mode(patient: Patient, chosen: StructureResult | None) -> str:
    """The first that shows a finding."""
    structures = patient.structures if chosen is None else [chosen]
    offered = [mode for mode in ("change", "z", "asymmetry") if mode in modes(patient, chosen)]
    found = (mode for mode in offered if any(_is_found(own, mode) for own in structures))
    return next(found, offered[0] if offered else "")


def most_notable(patient: Patient) -> list[StructureResult]:
    """The findings that can be drawn, or the possible changes, or else the hippocampi, as readers look there."""
    for candidates in (patient.findings, patient.possible_changes):
        if notable := [structure for structure in candidates if structure.shape]:
            return notable
    return sorted(drawn(patient), key=lambda structure: structure.deep.kind != "hippocampus")[:2]


def drawn(patient: Patient) -> list[StructureResult]:
    return [own for own in patient.structures if own.shape is not None]


def structure_at(patient: Patient, vertex: int) -> StructureResult:
    """Of a vertex of `brain_scene`."""
    ends = np.cumsum([len(own.shape.surface.vertices) for own in drawn(patient) if own.shape])
    return drawn(patient)[int(np.searchsorted(ends, vertex, side="right"))]


def whole_brain(patient: Patient) -> Shape:
    """All structures as one surface, round the origin."""
    return _joined_shapes(tuple(own.shape for own in patient.structures if own.shape))


@lru_cache(1)
def _joined_shapes(shapes: tuple[Shape, ...]) -> Shape:
    surface = joined([shape.surface for shape in shapes])
    middle = (surface.vertices.min(0) + surface.vertices.max(0)) / 2
    return Shape("", surface.with_vertices(surface.vertices - middle), shapes[0].space)


def brain_scene(patient: Patient, mode: str) -> Scene | None:
    """Each structure in one colour, for its whole volume."""
    if not (structures := drawn(patient)):
        return None
    shapes = [own.shape for own in structures if own.shape]
    measures = np.array([_measure(own, mode) if mode else None for own in structures], float)
    found = np.array([bool(mode) and _is_found(own, mode) for own in structures])
    if mode == "change":
        found |= [bool(structure.possible_change) for structure in structures]
    graded = _graded_volumes(measures, mode)
    colours = np.where(np.isnan(measures)[:, None], GREY, blend(graded.colours[0], PALE, FADING * ~found))
    counts = [len(shape.surface.vertices) for shape in shapes]
    faded = "within noise" if mode == "change" else "no finding"
    legend = _with_fading(graded.legend, faded, unknown=bool(np.isnan(measures).any())) if mode else Legend("")
    brain = whole_brain(patient)
    scene = Scene((SurfaceLayer(brain, "", Similarity(), brain.surface, 0),), (brain.surface,))
    return scene.coloured(Colouring([np.repeat(colours, counts, axis=0).astype(np.uint8)], legend))


def _graded_volumes(measures: np.ndarray, mode: str) -> Colouring:
    if mode == "z":
        note = "−2 is centile 2, and +2 is centile 98."
        return scaled([measures], "Volume among the norms (SD)", "RdBu_r", -4, 4, note)
    top = min(round_top([np.full(1, np.nanmax(np.abs(np.r_[measures, 0])))], LEAST_PERCENT), 60)
    title = "Change of volume (%)" if mode == "change" else "Volume against the other side (%)"
    return scaled([measures], title, "RdBu_r", -top, top, "Blue is smaller, and red larger.")


def _with_fading(legend: Legend, why: str, *, unknown: bool) -> Legend:
    assert legend.ramp is not None
    faded = why, blend(legend.ramp, PALE, np.full(len(legend.ramp), FADING))
    return replace(legend, faded=faded, swatches=(("not known", GREY),) * unknown)


def peak(own: StructureResult, mode: str) -> np.ndarray:
    """The point of the surface that lies furthest off, within the region that does so, the way that the volume went."""
    assert own.shape is not None
    surface = own.shape.surface
    if (found := own.maps.get(mode)) is None or own.regions is None or np.isnan(found.means).all():
        return surface.centre
    region = int(np.nanargmax(np.abs(found.means)))
    if found.region_p is not None and own.change is not None and (own.change.p or 1) > (found.p or 1):
        region = int(found.region_p.argmin())
    elif _is_found(own, mode) and (measure := _measure(own, mode)):
        region = int(np.nanargmax(np.sign(measure) * found.means))
    sizes = np.sign(found.means[region]) * surface.smooth(np.nan_to_num(found.values), 3)
    return surface.vertices[np.where(own.regions == region, sizes, -np.inf).argmax()]


def structure_scene(patient: Patient, own: StructureResult, mode: str, scan: Scan | None = None) -> Scene:
    """`scan` is the whole of the last visit's, if that is at hand."""
    assert own.shape is not None
    shape = replace(own.shape, name=own.deep.title)
    colours = Colouring([np.tile(PLAIN, (len(shape.surface.vertices), 1))], Legend(""))
    if (found := own.maps.get(mode)) is not None:
        colours = _graded_map(found, mode, has_finding=_is_found(own, mode))
    colours = replace(colours, patches=None if own.regions is None else [own.regions.astype(int)])
    if found is not None and own.lacks and not found.matched and own.shape.mask is not None:
        # What is gone cannot be shown on what is left.
        shape = replace(shape, surface=found.other, name=OTHERS[mode])
        gaps = own.shape.mask.distances(found.other.vertices)
        colours = scaled([gaps], "Distance to what is left (mm)", "Blues", 0, round_top([gaps], 1))
    return replace(side_by_side([shape]).coloured(colours), scans=(scan_layer(patient, own, mode, scan),))


def _graded_map(found: SurfaceMap, mode: str, *, has_finding: bool) -> Colouring:
    """With a finding the whole map is in full colour, as a change may be too diffuse for any one point to show."""
    known = np.isfinite(found.values)
    # A thin tip that has gone would set a scale on which the rest is white.
    usual = np.quantile(np.abs(np.r_[found.values[known], 0]), [0.9])
    top = 4.0 if mode == "z" else round_top([usual], LEAST_MILLIMETRES[has_finding])
    title = f"{MODES[mode]} ({'SD' if mode == 'z' else 'mm'})"
    note = "Blue lies inward, and red outward." + " It is pale, as this gives no finding." * (not has_finding)
    graded = scaled([found.values], title, "RdBu_r", -top, top, note)
    colours, ramp = graded.colours[0], graded.legend.ramp
    assert ramp is not None
    if not has_finding:
        colours, ramp = (blend(own, PALE, np.full(len(own), FADING)) for own in (colours, ramp))
    legend = replace(graded.legend, ramp=ramp, swatches=(("no counterpart", GREY),) * (not known.all()))
    return Colouring([np.where(known[:, None], colours, GREY).astype(np.uint8)], legend)


def scan_layer(patient: Patient, own: StructureResult, mode: str, scan: Scan | None = None) -> ScanLayer:
    assert own.shape is not None
    dates = patient.dates or ("First visit", "Last visit")
    # As in a match, the first visit has the first colour.
    ours, theirs = (ink(1), ink(0)) if mode == "change" else (ink(0), ink(1))
    outlines = [Outline(own.shape.surface, ours, dates[-1] if mode == "change" else own.deep.title)]
    if (found := own.maps.get(mode)) is not None:
        outlines.insert(0, Outline(found.other, theirs, dates[0] if mode == "change" else OTHERS[mode]))
    kept = patient.scan or label_picture(patient)
    shape = replace(own.shape, name="Scan" if patient.scan else "Labels", scan=kept)
    return ScanLayer(0, shape, scan or kept, tuple(outlines), peak(own, mode))


@per_object
def label_picture(patient: Patient) -> Scan:
    """The last visit's deep structures in greys, which stand in for its scan."""
    masks = [(own.deep.kind, own.shape.mask) for own in drawn(patient) if own.shape and own.shape.mask]
    every = np.vstack([mask.voxels for _, mask in masks])
    corner = every.min(0) - LABEL_MARGIN
    voxels = np.zeros(every.max(0) + LABEL_MARGIN - corner, np.float32)
    for kind, mask in masks:
        voxels[tuple((mask.voxels - corner).T)] = LABEL_GREYS[kind]
    affine = masks[0][1].affine.copy()
    affine[:3, 3] += affine[:3, :3] @ corner
    return Scan(voxels, affine)


def trend(patient: Patient, own: StructureResult) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Years or the visits' numbers, the volumes, and the 95% reach (2, visits) of each one's noise, down and up."""
    volumes = np.array(own.volumes)
    factor = np.nan_to_num(own.change.scan_factor, nan=1) if own.change else 1
    reach = np.outer([1 - 1 / factor, factor - 1], np.nan_to_num(volumes))
    return np.array(patient.years or range(1, patient.visits + 1), float), volumes, reach


def centile_chart(own: StructureResult) -> tuple[np.ndarray, np.ndarray, float]:
    """The ages, the band (3, ages) and the patient's age. Norms without ages give a level band."""
    standing = own.standing
    assert standing is not None
    if np.isnan(standing.age):
        return np.array([-1.0, 1.0]), standing.band.repeat(2, axis=1), 0.0
    return standing.ages, standing.band, standing.age
