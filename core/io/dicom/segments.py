"""DICOM-SEG and RTSTRUCT as layers of labels."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.anatomy.names import side_of
from homolog.core.base.errors import InputError, listed
from homolog.core.base.limits import MOST_VOXELS
from homolog.core.geometry.volume import EMPTY, REDRAW, Volume
from homolog.core.io.dicom.contours import Contour, are_traced, contours_of, enclosed
from homolog.core.io.dicom.grid import OFF_GRID, Frames, Grid, frame_item, frames_of, own_grid
from homolog.core.io.dicom.privacy import segment_name

# Contours are often stored to a tenth of a millimetre, so they may lie this share of a slice beside it.
OFF_SLICE = 0.3
# One longer run of empty slices parts two pieces.
LONGEST_SKIP = 2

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
    def skipped_slices(self) -> int:
        """The empty slices across which it goes on, as one does that was drawn on fewer or has lost a contour.

        A single gap counts only if short and wide, as it may also part two lesions or lone frames, or a thin end.
        """
        drawn = sorted(place for place, rows in self.pixels.items() if len(rows))
        gaps = []
        for low, high in pairwise(drawn):
            below, above = self.pixels[low], self.pixels[high]
            if high > low + 1 and 4 * (shared := len(np.intersect1d(below, above))) > len(below) + len(above):
                gaps.append((high - low - 1, shared))
        if len(gaps) == 1:
            slices, shared = gaps[0]
            if len(drawn) == 2 or slices > LONGEST_SKIP or 4 * shared < max(map(len, self.pixels.values())):
                return 0
        return sum(slices for slices, _ in gaps)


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
    contours = {int(item.ReferencedROINumber): contours_of(item) for item in dataset.ROIContourSequence}
    order = _axes_as_drawn([contour for roi in contours.values() for contour in roi], grid)
    drawn_on = grid.with_axes(order)
    segments = {}
    for item in dataset.StructureSetROISequence:
        segment = segments[int(item.ROINumber)] = _filled(contours.get(int(item.ROINumber), []), drawn_on)
        segment.name = segment_name(item.get("ROIName"), dataset)
        if not grid.is_in_frame(item.get("ReferencedFrameOfReferenceUID")):
            segment.fault = "was drawn in another frame of reference than these images"
    # Zero is a valid number for a structure, but the background of a label volume.
    if 0 in segments:
        segments[max(segments) + 1] = segments[0]
        del segments[0]
    layers = _layers(path, drawn_on, segments)
    return [replace(layer, voxels=layer.voxels.transpose(np.argsort(order)), affine=grid.affine) for layer in layers]


def _axes_as_drawn(contours: list[Contour], grid: Grid) -> list[int]:
    """The grid's axes, ending with that across the contours. A NIfTI file of a sagittal series may have it first."""
    extents = sum((np.ptp(grid.indices(contour.points), axis=0) for contour in contours), np.zeros(3))
    across = int(extents.argmin())
    if grid.has_gaps or extents[2] <= OFF_SLICE * len(contours):
        across = 2
    return [*(axis for axis in range(3) if axis != across), across]


def _filled(contours: list[Contour], grid: Grid) -> Segment:
    outlines = defaultdict(list)
    for contour in contours:
        if not contour.closed:
            return Segment(fault="has an open contour")
        indices = grid.indices(contour.points)
        if (place := grid.slice_at(indices[:, 2], OFF_SLICE)) is None:
            return Segment(fault="has a contour that lies on no slice of these images")
        outlines[place].append(indices[:, :2])
    traced = all(map(are_traced, outlines.values()))
    return Segment(pixels={place: enclosed(lines, grid.shape[:2], traced=traced) for place, lines in outlines.items()})


def _fault(segment: Segment) -> str:
    if segment.fault or not any(map(len, segment.pixels.values())):
        return segment.fault or EMPTY
    skipped = segment.skipped_slices
    return f"skips {skipped} of its slices, so its volume would be too small" if skipped else ""


def _layers(path: Path, grid: Grid, segments: dict[int, Segment]) -> list[Volume]:
    """Each segment goes into the first layer in which it overlaps no other, with its number as its label."""
    layers: list[tuple[np.ndarray, dict[int, str]]] = []
    stack = len(grid.places), grid.shape[0] * grid.shape[1]
    unusable = {}
    for number, segment in sorted(segments.items()):
        if fault := _fault(segment):
            unusable[number] = segment.name, fault
            continue
        free = (
            (labels, names)
            for labels, names in layers
            if not any(labels[place, rows].any() for place, rows in segment.pixels.items())
        )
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
            of_segments=True,
        )
        for labels, names in layers
    ]
