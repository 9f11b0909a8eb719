"""Where DICOM frames lie, and the regular grid that they make up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from homolog.core.base.errors import InputError
from homolog.core.geometry.volume import FROM_LPS, Volume
from homolog.core.io.guard import check_voxel_count

# Frames this close, in mm, lie in one plane. A place may be off the grid by the second share of a voxel.
SAME_PLANE = 0.02
OFF_GRID = 0.1
# The widest gap between slices that is bridged, as a multiple of the usual one.
WIDEST_GAP = 3.1


@dataclass(frozen=True, eq=False)
class Frames:
    """Parallel frames of `size` columns by rows: their first pixels' `corners` (n, 3), and the `steps` (2, 3) to the
    next column and the next row, all in LPS millimetres. `stated_spacing` is what the file says lies between slices.
    `numbers` (n,) are their places among all frames of their files.
    """

    numbers: np.ndarray
    corners: np.ndarray
    steps: np.ndarray
    size: tuple[int, int]
    stated_spacing: float
    frame_of_reference: str | None

    @property
    def normal(self) -> np.ndarray:
        normal = np.cross(*self.steps)
        return normal / np.linalg.norm(normal)

    def planes(self) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the distinct planes in order along the normal, and each frame's plane."""
        heights = self.corners @ self.normal
        order = np.argsort(heights, kind="stable")
        new = np.r_[True, np.diff(heights[order]) > SAME_PLANE]
        return self.corners[order[new]], (np.cumsum(new) - 1)[np.argsort(order)]


def frame_item(header: Any, frame: int, group: str) -> Any:
    """What holds a frame's attributes of this functional group: its own item, the shared one, or a plain header."""
    per_frame = header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    holders = (*per_frame, *header.get("SharedFunctionalGroupsSequence", ()))
    return next((holder[group][0] for holder in holders if holder.get(group)), header)


def frames_of(path: Path, headers: list[Any]) -> Frames:
    corners = []
    steps = []
    contrasts = []
    for header in headers:
        if "MOSAIC" in header.get("ImageType", ()):
            raise InputError(
                path, "its slices are packed in mosaics", "Convert it to NIfTI, or give an anatomical scan"
            )
        for frame in range(int(header.get("NumberOfFrames") or 1)):
            measures = frame_item(header, frame, "PixelMeasuresSequence")
            directions = frame_item(header, frame, "PlaneOrientationSequence").ImageOrientationPatient
            between_rows, between_columns = map(float, measures.PixelSpacing)
            steps.append(np.array(directions, float).reshape(2, 3) * [[between_columns], [between_rows]])
            corners.append(frame_item(header, frame, "PlanePositionSequence").ImagePositionPatient)
            contrasts.append(_contrast(header, frame))
    if not np.allclose(steps, steps[0], atol=1e-3 * np.abs(steps[0]).max()):
        raise InputError(path, "its slices are not parallel, or differ in pixel size", "Give one stack of slices")
    spacing = abs(float(measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 0))
    size = int(header.Columns), int(header.Rows)
    frame_of_reference = header.get("FrameOfReferenceUID")
    frames = Frames(np.arange(len(corners)), np.array(corners, float), steps[0], size, spacing, frame_of_reference)
    return _of_first_contrast(frames, contrasts)


def _contrast(header: Any, frame: int) -> tuple[bool, float]:
    """Sorts magnitudes before phases and other parts of the signal, and then by the echo's time."""
    component = frame_item(header, frame, "MRImageFrameTypeSequence").get("ComplexImageComponent", "MAGNITUDE")
    echo = frame_item(header, frame, "MREchoSequence")
    return component != "MAGNITUDE", float(echo.get("EffectiveEchoTime") or echo.get("EchoTime") or 0)


def _of_first_contrast(frames: Frames, contrasts: list[tuple[bool, float]]) -> Frames:
    """Where that covers every slice. The echoes of an enhanced series have no files of their own to be chosen by."""
    first = min(contrasts)
    numbers = np.flatnonzero([contrast == first for contrast in contrasts])
    chosen = replace(frames, numbers=numbers, corners=frames.corners[numbers])
    return chosen if len(chosen.planes()[0]) == len(frames.planes()[0]) else frames


@dataclass(frozen=True, eq=False)
class Grid:
    """A regular grid whose `affine` leads to RAS millimetres.

    The acquired slices lie at the third indices `places`. Where there are gaps, they are fewer than the grid's.
    """

    affine: np.ndarray
    shape: tuple[int, int, int]
    places: np.ndarray
    frame_of_reference: str | None = None

    @classmethod
    def of_volume(cls, volume: Volume) -> Grid:
        places = np.arange(volume.voxels.shape[2], dtype=float)
        return cls(volume.affine, volume.voxels.shape, places, volume.frame_of_reference)

    def with_axes(self, order: list[int]) -> Grid:
        """The same voxels with their axes in another order. Only a grid without gaps can be sliced another way."""
        if order[2] == 2:
            return self
        columns, rows, slices = (self.shape[axis] for axis in order)
        places = np.arange(slices, dtype=float)
        return replace(self, affine=self.affine[:, [*order, 3]], shape=(columns, rows, slices), places=places)

    def is_in_frame(self, uid: str | None) -> bool:
        """As far as is known."""
        return not (uid and self.frame_of_reference) or uid == self.frame_of_reference

    @property
    def nearest(self) -> np.ndarray:
        """For each slice of the grid, the acquired one that stands for it."""
        return np.abs(np.arange(self.shape[2])[:, None] - self.places.round(1)).argmin(1)

    @property
    def has_gaps(self) -> bool:
        return len(self.places) != self.shape[2]

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.has_gaps:
            return ()
        return (f"The series has gaps, so its {len(self.places)} slices were spread over {self.shape[2]}.",)

    def indices(self, points: np.ndarray) -> np.ndarray:
        """Of points (n, 3) in LPS."""
        inverse = np.linalg.inv(self.affine) @ FROM_LPS
        return points @ inverse[:3, :3].T + inverse[:3, 3]

    def slice_at(self, third_indices: np.ndarray, tolerance: float = OFF_GRID) -> int | None:
        """The acquired slice in which all these lie, if there is one."""
        closest = int(np.abs(self.places - third_indices.mean()).argmin())
        return closest if np.abs(third_indices - self.places[closest]).max() <= tolerance else None


def image_grid(path: Path, frames: Frames) -> Grid:
    """The spacing is that of the slices' positions. Their thickness, numbers and files' names often say otherwise."""
    corners = frames.planes()[0]
    if len(corners) < 2:
        raise InputError(path, "it is a flat image, not a volume", "Keep all slices of the series in one folder")
    if len(corners) < len(frames.corners):
        cause = f"it has {len(frames.corners)} images at {len(corners)} places, so it is several volumes"
        raise InputError(path, cause, "Save the one you mean on its own")
    gaps = np.diff(corners @ frames.normal)
    if gaps.max() > WIDEST_GAP * np.median(gaps):
        raise InputError(path, f"it lacks the slices across {gaps.max():.3g} mm", "Copy the whole series again")
    return _grid(path, frames, gaps.min())


def own_grid(path: Path, frames: Frames) -> Grid:
    """For a segmentation without its images. It may omit empty frames and margins, so it gets a rim of background."""
    gaps = np.diff(frames.planes()[0] @ frames.normal)
    spacing = frames.stated_spacing
    if len(gaps):
        # A few frames that never touch are islands. Of many, the stated spacing is only their thickness.
        believable = spacing and _whole_multiples(gaps, spacing) and len(gaps) < 3
        spacing = spacing if believable else gaps.min()
    if not spacing or not _whole_multiples(gaps, spacing):
        raise InputError(path, "its frames are not evenly spaced", "Keep it in one folder with its series of images")
    grid = _grid(path, frames, spacing)
    affine = grid.affine.copy()
    affine[:3, 3] -= affine[:3, :3].sum(1)
    columns, rows, slices = (side + 2 for side in grid.shape)
    return replace(grid, affine=affine, shape=(columns, rows, slices), places=np.arange(slices, dtype=float))


def _whole_multiples(gaps: np.ndarray, spacing: float) -> bool:
    multiples = gaps / spacing
    return bool((np.abs(multiples - np.maximum(multiples.round(), 1)) < OFF_GRID).all())


def _grid(path: Path, frames: Frames, spacing: float) -> Grid:
    corners = frames.planes()[0]
    gaps = np.diff(corners @ frames.normal)
    # Gap by gap, so that rounded positions do not add up to a slice too many.
    count = int((gaps / spacing).round().sum() if _whole_multiples(gaps, spacing) else np.ceil(gaps.sum() / spacing))
    shape = (*frames.size, count + 1)
    check_voxel_count(path, shape)
    # Under a tilted gantry the slices advance at an angle to their normal.
    advance = (corners[-1] - corners[0]) / count if count else spacing * frames.normal
    affine = np.eye(4)
    affine[:3] = np.c_[frames.steps.T, advance, corners[0]]
    grid = Grid(FROM_LPS @ affine, shape, np.zeros(0), frames.frame_of_reference)
    indices = grid.indices(frames.corners)
    if np.abs(indices[:, :2]).max() > 2 * OFF_GRID:
        raise InputError(path, "its slices are shifted against each other", "Give one stack of slices")
    return replace(grid, places=grid.indices(corners)[:, 2])
