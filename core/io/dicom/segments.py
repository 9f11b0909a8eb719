"""DICOM-SEG and RTSTRUCT as layers of labels."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.anatomy.names import side_of
from homolog.core.errors import InputError, listed
from homolog.core.geometry.volume import REDRAW, Volume
from homolog.core.io.dicom.grid import OFF_GRID, Frames, Grid, frame_item, frames_of, own_grid
from homolog.core.io.dicom.privacy import segment_name
from homolog.core.limits import MOST_VOXELS

# Contours are often stored to a tenth of a millimetre, so they may lie this share of a slice beside it.
OFF_SLICE = 0.3

MODIFIERS = ("SegmentedPropertyTypeModifierCodeSequence", "AnatomicRegionModifierSequence")
# SNOMED CT's codes, and the older ones of SNOMED RT.
SIDE_CODES = {"7771000": "Left", "G-A101": "Left", "24028007": "Right", "G-A100": "Right"}


@dataclass
class Segment:
    """`pixels` holds, for each acquired slice, the flat indices of the segment's pixels in (columns, rows).

    `fault` is why it cannot be used, which must not cost the file its other segments.
    """

    name: str = ""
    pixels: dict[int, np.ndarray] = field(default_factory=dict)
    fault: str = ""

    @property
    def skips_slices(self) -> bool:
        """Whether it goes on across several empty slices, as one does that was drawn on fewer."""
        drawn = sorted(place for place, rows in self.pixels.items() if len(rows))
        sides = ((self.pixels[low], self.pixels[high]) for low, high in pairwise(drawn) if high > low + 1)
        return sum(4 * len(np.intersect1d(below, above)) > len(below) + len(above) for below, above in sides) > 1


def read_seg(path: Path, dataset: Any, images: Grid | None) -> list[Volume]:
    """On the grid of its `images` if its pixels are theirs, and otherwise on its own."""
    frames = frames_of(path, [dataset])
    grid = images if images is not None and _lies_on(frames, images) else own_grid(path, frames)
    segments: dict[int, Segment] = defaultdict(Segment)
    pixels = _decoded(path, dataset).reshape(-1, dataset.Rows, dataset.Columns)
    for frame, (corner, values) in enumerate(zip(grid.indices(frames.corners), pixels, strict=True)):
        place = grid.slice_at(corner[2:], 2 * OFF_GRID)
        assert place is not None
        for number, mask in _frame_masks(dataset, frame, values).items():
            indices = np.argwhere(mask.T) + corner[:2].round().astype(int)
            segments[number].pixels[place] = np.ravel_multi_index(tuple(indices.T), grid.shape[:2])
    for item in dataset.SegmentSequence:
        segments[int(item.SegmentNumber)].name = _with_side(segment_name(item.get("SegmentLabel"), dataset), item)
    return _layers(path, grid, segments)


def _with_side(name: str, segment: Any) -> str:
    """A segment may give its side only as a code that modifies its type or its region."""
    modifiers = [code for part in segment.iterall() if part.keyword in MODIFIERS for code in part.value]
    sides = {side for code in modifiers if (side := SIDE_CODES.get(code.get("CodeValue")))}
    return f"{sides.pop()} {name}" if name and len(sides) == 1 and side_of([name]) is None else name


def _decoded(path: Path, dataset: Any) -> np.ndarray:
    from pydicom.pixels import get_decoder

    syntax = dataset.file_meta.TransferSyntaxUID
    if not get_decoder(syntax).is_available:
        raise InputError(path, f"its pixels are compressed as {syntax.name}", "Export it without compression")
    return dataset.pixel_array


def _frame_masks(dataset: Any, frame: int, values: np.ndarray) -> dict[int, np.ndarray]:
    if dataset.SegmentationType == "LABELMAP":
        backgrounds = {0, dataset.get("PixelPaddingValue")}
        return {int(number): values == number for number in np.unique(values) if number not in backgrounds}
    number = frame_item(dataset, frame, "SegmentIdentificationSequence").ReferencedSegmentNumber
    full = dataset.MaximumFractionalValue if dataset.SegmentationType == "FRACTIONAL" else 1
    return {int(number): values > full / 2}


def _lies_on(frames: Frames, grid: Grid) -> bool:
    spans = np.subtract(frames.size, 1)
    corners = grid.indices(frames.corners)
    reach = grid.indices(frames.corners[0] + spans[:, None] * frames.steps) - corners[0]
    first = corners[:, :2].round()
    return bool(
        np.allclose(reach, np.eye(2, 3) * spans[:, None], atol=OFF_GRID)
        and np.allclose(corners[:, :2], first, atol=OFF_GRID)
        and ((first >= 0) & (first + spans < grid.shape[:2])).all()
        and all(grid.slice_at(corner[2:]) is not None for corner in corners)
        and frames.stated_spacing < 1.5 * np.diff(grid.places).max() * np.linalg.norm(grid.affine[:3, 2])
    )


def read_rtstruct(path: Path, dataset: Any, grid: Grid) -> list[Volume]:
    """A voxel belongs to a structure if its centre lies within an odd number of the contours on its slice."""
    contours = {int(item.ReferencedROINumber): item.get("ContourSequence", ()) for item in dataset.ROIContourSequence}
    segments = {}
    for item in dataset.StructureSetROISequence:
        segment = segments[int(item.ROINumber)] = _filled(contours.get(int(item.ROINumber), ()), grid)
        segment.name = segment_name(item.get("ROIName"), dataset)
        if not grid.is_in_frame(item.get("ReferencedFrameOfReferenceUID")):
            segment.fault = "was drawn in another frame of reference than these images"
    # Zero is a valid number for a structure, but the background of a label volume.
    if 0 in segments:
        segments[max(segments) + 1] = segments[0]
        del segments[0]
    return _layers(path, grid, segments)


def _filled(contours: Any, grid: Grid) -> Segment:
    segment = Segment()
    seen = set()
    for contour in contours:
        outline = grid.indices(np.array(contour.ContourData, float).reshape(-1, 3))
        # A contour that is stored twice would cancel itself.
        if len(outline) < 3 or outline.tobytes() in seen:
            continue
        seen.add(outline.tobytes())
        if not contour.ContourGeometricType.startswith("CLOSED"):
            return Segment(fault="has an open contour")
        if (place := grid.slice_at(outline[:, 2], OFF_SLICE)) is None:
            return Segment(fault="has a contour that lies on no slice of these images")
        inside = _enclosed(outline[:, :2], grid.shape[:2])
        segment.pixels[place] = np.setxor1d(segment.pixels.get(place, inside[:0]), inside)
    return segment


def _enclosed(outline: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    from matplotlib.path import Path as Polygon

    low, high = (np.clip(bound, 0, size).astype(int) for bound in (outline.min(0), outline.max(0) + 1))
    centres = np.indices(tuple(high - low)).reshape(2, -1).T + low
    return np.ravel_multi_index(tuple(centres[Polygon(outline).contains_points(centres)].T), size)


def _fault(segment: Segment) -> str:
    if segment.fault or not any(map(len, segment.pixels.values())):
        return segment.fault or "is empty"
    return "skips slices, so its volume would be too small" if segment.skips_slices else ""


def _layers(path: Path, grid: Grid, segments: dict[int, Segment]) -> list[Volume]:
    """Each segment goes into the first layer in which it overlaps no other, with its number as its label."""
    layers: list[tuple[np.ndarray, dict[int, str]]] = []
    stack = len(grid.places), grid.shape[0] * grid.shape[1]
    unusable = {}
    for number, segment in sorted(segments.items()):
        if fault := _fault(segment):
            unusable[number] = segment.name, fault
            continue
        free = (own for own in layers if not any(own[0][place, rows].any() for place, rows in segment.pixels.items()))
        if (layer := next(free, None)) is None:
            if (len(layers) + 1) * np.prod(grid.shape) > MOST_VOXELS:
                raise InputError(path, "its overlapping segments take over 1280³ voxels", "Export fewer of them")
            layers.append(layer := (np.zeros(stack, np.min_scalar_type(max(segments))), {}))
        layer[1][number] = segment.name
        for place, rows in segment.pixels.items():
            layer[0][place, rows] = number
    if not layers:
        faults = [f"{name or number} {fault}" for number, (name, fault) in unusable.items() if number]
        raise InputError(path, listed(faults, 3) or "it has no segment", REDRAW)
    return [
        Volume(
            np.moveaxis(labels[grid.nearest], 0, -1).reshape(grid.shape),
            grid.affine,
            notes=grid.notes,
            names=names,
            unusable=unusable,
        )
        for labels, names in layers
    ]
