"""What a patient can be coloured by, and one structure with its map and the slices through its peak."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from homolog.core.analysis.measuring.result import StructureResult, SurfaceMap
from homolog.core.analysis.patient.result import Patient
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import KINDS
from homolog.core.geometry.resampling import box_round
from homolog.core.geometry.volume import Volume
from homolog.core.viz.arrangements import side_by_side
from homolog.core.viz.colouring import Colouring, round_top, scaled
from homolog.core.viz.layers import Outline, ScanLayer, Scene
from homolog.core.viz.legend import Legend
from homolog.core.viz.memo import per_object
from homolog.core.viz.palette import GREY, PALE, PLAIN, blend, ink

MODES = {"change": "Change", "asymmetry": "Against the other side", "z": "Against the norms"}
OTHERS = {"change": "The first visit", "asymmetry": "The other side, mirrored", "z": "As the norms would have it"}
FADING = 0.6
# The least that a map's colour bar spans, with a finding and without one.
LEAST_MILLIMETRES = 1.0
LEAST_QUIET_MILLIMETRES = 3.0
# Scans show changes that are this much smaller.
SCANS_FINENESS = 0.2
# Without a scan, the labels are shown in these greys, with a margin of this many voxels.
LABEL_GREYS = dict(zip(KINDS, (40, 130, 110, 120, 150, 100, 140, 90), strict=True))
CONTRAST_MARGIN = 10.0
LABEL_MARGIN = 15


def volume_measure(structure: StructureResult, mode: str) -> float | None:
    if mode == "change":
        return structure.change.percent.value if structure.change else None
    if mode == "asymmetry":
        towards_side = 1 if structure.name.side == "left" else -1
        return towards_side * structure.asymmetry.index if structure.asymmetry else None
    return float(ndtri(np.clip(structure.normative.centile / 100, 1e-6, 1 - 1e-6))) if structure.normative else None


def is_found(structure: StructureResult, mode: str) -> bool:
    changed = structure.changed or structure.changed_with_twin
    return bool(
        {"change": changed, "asymmetry": structure.asymmetric or structure.unusual, "z": structure.unusual}[mode]
    )


def modes(patient: Patient, chosen: StructureResult | None) -> dict[str, str]:
    """What the whole brain, or one structure, can be coloured by."""
    if chosen is not None:
        return {mode: title for mode, title in MODES.items() if mode in chosen.maps}
    known = (
        mode for mode in MODES if any(volume_measure(structure, mode) is not None for structure in patient.structures)
    )
    return {mode: "Centile" if mode == "z" else MODES[mode] for mode in known}


def usual_mode(patient: Patient, chosen: StructureResult | None) -> str:
    """The first that shows a finding."""
    structures = patient.structures if chosen is None else [chosen]
    offered = [mode for mode in ("change", "z", "asymmetry") if mode in modes(patient, chosen)]
    with_finding = (mode for mode in offered if any(is_found(structure, mode) for structure in structures))
    return next(with_finding, offered[0] if offered else "")


def most_notable(patient: Patient) -> list[StructureResult]:
    """The findings and possible changes that can be drawn, or else the hippocampi, as readers look there first."""
    far = [structure for structure in patient.structures if structure.possibly_wasted]
    notable = [
        structure
        for structure in dict.fromkeys([*patient.findings, *patient.possible_changes, *far])
        if structure.shape
    ]
    return notable or sorted(drawn(patient), key=lambda structure: structure.name.kind != "hippocampus")[:2]


def drawn(patient: Patient) -> list[StructureResult]:
    return [structure for structure in patient.structures if structure.shape is not None]


def peak(structure: StructureResult, mode: str) -> np.ndarray:
    """The point of the surface that lies furthest off, within the region that does so, the way that the volume went."""
    assert structure.shape is not None
    surface = structure.shape.surface
    if (
        (surface_map := structure.maps.get(mode)) is None
        or structure.regions is None
        or np.isnan(surface_map.means).all()
    ):
        return surface.centre
    region = int(np.nanargmax(np.abs(surface_map.means)))
    if (
        surface_map.region_p is not None
        and structure.change is not None
        and (structure.change.p or 1) > (surface_map.p or 1)
    ):
        region = int(surface_map.region_p.argmin())
    elif is_found(structure, mode) and (measure := volume_measure(structure, mode)):
        region = int(np.nanargmax(np.sign(measure) * surface_map.means))
    sizes = np.sign(surface_map.means[region]) * surface.smooth(np.nan_to_num(surface_map.values), 3)
    return surface.vertices[np.where(structure.regions == region, sizes, -np.inf).argmax()]


def structure_scene(
    patient: Patient, structure: StructureResult, mode: str, scan: Scan | None = None, draw: int | None = None
) -> Scene:
    """`scan` is the whole of the last visit's, if that is at hand. The map may be one `draw` of its posterior."""
    assert structure.shape is not None
    shape = replace(structure.shape, name=structure.name.title)
    colours = Colouring([np.tile(PLAIN, (len(shape.surface.vertices), 1))], Legend(""))
    if (surface_map := structure.maps.get(mode)) is not None:
        colours = _graded_map(surface_map, mode, draw, has_finding=is_found(structure, mode))
    colours = replace(colours, patches=None if structure.regions is None else [structure.regions.astype(int)])
    if surface_map is not None and structure.lacks and not surface_map.matched and structure.shape.mask is not None:
        # What is gone cannot be shown on what is left.
        shape = replace(shape, surface=surface_map.other, name=OTHERS[mode])
        gaps = structure.shape.mask.distances(surface_map.other.vertices)
        colours = scaled([gaps], "Depth of lost tissue (mm)", "Blues", 0, round_top([gaps], 1))
    return replace(side_by_side([shape]).coloured(colours), scans=(scan_layer(patient, structure, mode, scan, draw),))


def _graded_map(surface_map: SurfaceMap, mode: str, draw: int | None, *, has_finding: bool) -> Colouring:
    """With a finding the whole map is in full colour, as a change may be too diffuse for any one point to show."""
    known = np.isfinite(surface_map.values)
    # A thin tip that has gone would set a scale on which the rest is white.
    usual = np.quantile(np.abs(np.r_[surface_map.values[known], 0]), [0.9])
    least = LEAST_MILLIMETRES if has_finding else LEAST_QUIET_MILLIMETRES
    fineness = 1 if surface_map.deviations is None else SCANS_FINENESS
    top = 4.0 if mode == "z" else round_top([usual], fineness * least)
    title = f"{MODES[mode]} ({'SD' if mode == 'z' else 'mm'})"
    note = "Blue lies inward, and red outward." + ("" if has_finding else " It is pale, as this gives no finding.")
    shown = surface_map if draw is None else surface_map.drawn(draw)
    graded = scaled([shown.values], title, "RdBu_r", -top, top, note)
    colours, ramp = graded.colours[0], graded.legend.ramp
    assert ramp is not None
    if not has_finding:
        colours, ramp = (blend(full, PALE, np.full(len(full), FADING)) for full in (colours, ramp))
    legend = replace(graded.legend, ramp=ramp, swatches=() if known.all() else (("no counterpart", GREY),))
    return Colouring([np.where(known[:, None], colours, GREY).astype(np.uint8)], legend)


def scan_layer(
    patient: Patient, structure: StructureResult, mode: str, scan: Scan | None = None, draw: int | None = None
) -> ScanLayer:
    assert structure.shape is not None
    dates = patient.dates or ("First visit", "Last visit")
    # As in a match, the first visit has the first colour.
    ours, theirs = (ink(1), ink(0)) if mode == "change" else (ink(0), ink(1))
    outlines = [Outline(structure.shape.surface, ours, dates[-1] if mode == "change" else structure.name.title)]
    if (surface_map := structure.maps.get(mode)) is not None:
        other = surface_map.other if draw is None else surface_map.drawn(draw).other
        outlines.insert(0, Outline(other, theirs, dates[0] if mode == "change" else OTHERS[mode]))
    kept = patient.scan or label_picture(patient)
    near = _near(kept, structure.shape) if patient.scan else kept
    shape = replace(structure.shape, name="Scan" if patient.scan else "Labels", scan=near)
    return ScanLayer(0, shape, scan or kept, tuple(outlines), peak(structure, mode))


def _near(scan: Scan, shape: Shape) -> Scan:
    """The part that sets the contrast, as a coil may leave the middle of the head far darker than the rest."""
    volume = Volume(scan.voxels, scan.affine)
    box, corner = box_round(volume, shape.surface.vertices, CONTRAST_MARGIN)
    part = volume.placed(scan.voxels[box], corner)
    return Scan(part.voxels, part.affine) if part.voxels.size else scan


@per_object
def label_picture(patient: Patient) -> Scan:
    """The last visit's deep structures in greys, which stand in for its scan."""
    masks = [
        (structure.name.kind, structure.shape.mask)
        for structure in drawn(patient)
        if structure.shape and structure.shape.mask
    ]
    every = np.vstack([mask.voxels for _, mask in masks])
    corner = every.min(0) - LABEL_MARGIN
    voxels = np.zeros(every.max(0) + LABEL_MARGIN - corner, np.float32)
    for kind, mask in masks:
        voxels[tuple((mask.voxels - corner).T)] = LABEL_GREYS[kind]
    affine = masks[0][1].affine.copy()
    affine[:3, 3] += affine[:3, :3] @ corner
    return Scan(voxels, affine)


def trend(patient: Patient, structure: StructureResult) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Years or the visits' numbers, the volumes, and the 95% reach (2, visits) of each one's noise, down and up."""
    volumes = np.array(structure.volumes)
    factor = np.nan_to_num(structure.change.scan_factor, nan=1) if structure.change else 1
    reach = np.outer([1 - 1 / factor, factor - 1], np.nan_to_num(volumes))
    return np.array(patient.years or range(1, patient.visits + 1), float), volumes, reach


def centile_chart(structure: StructureResult) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ages, the band (3, ages), and the visits' ages over their volumes (2, visits).

    Norms without ages give a level band.
    """
    score = structure.normative
    assert score is not None
    if np.isnan(score.age):
        return np.array([-1.0, 1.0]), score.band.repeat(2, axis=1), np.array([[0.0], structure.volumes[-1:]])
    ages = score.visit_ages or (score.age,)
    visits = np.array([ages, structure.volumes[-len(ages) :]])
    return score.ages, score.band, visits[:, np.isfinite(visits).all(0)]
