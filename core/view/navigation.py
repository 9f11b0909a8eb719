"""Where the user is in one visit's scan: the crosshair, and the field of each view."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from nibabel.affines import apply_affine

from homolog.core.geometry.repainting import grid_of, voxels_under
from homolog.core.geometry.volume import Volume
from homolog.core.viz.head_axes import HeadAxes
from homolog.core.viz.sections import Section
from homolog.core.viz.slices import PLANES, Plane

AXIAL, CORONAL, SAGITTAL = PLANES
ALONG_HIPPOCAMPI = replace(AXIAL, name="Along the hippocampi")
# The large view is the first. Each has the mm that its shorter side spans at first.
SPANS = {CORONAL: 135.0, ALONG_HIPPOCAMPI: 75.0, SAGITTAL: 75.0, AXIAL: 90.0}
SPAN_LIMITS = (10.0, 400.0)
# In mm, the most that a view spans when the user is taken to a place.
CLOSE_SPAN = 70.0
ORIENTATIONS = {"upright": "Head upright", "hippocampi": "Across the hippocampi", "grid": "Along the voxels"}


@dataclass(frozen=True, eq=False)
class Navigation:
    """All slices go through `point`. A view has one of `centres` in its middle, as seen along its normal.

    `volume` gives the grid, by which slices are stepped through.
    """

    head: HeadAxes
    volume: Volume
    point: np.ndarray
    centres: dict[Plane, np.ndarray]
    spans: dict[Plane, float] = field(default_factory=lambda: dict(SPANS))
    orientation: str = "upright"

    @classmethod
    def of(cls, head: HeadAxes, volume: Volume) -> Navigation:
        return cls(head, volume, head.start, {}).fitted()

    def fitted(self) -> Navigation:
        centres = dict.fromkeys(SPANS, self.head.middle)
        # Behind the middle of the deep structures, level with the hippocampi, and between them.
        right = self.head.upright[0]
        centres[ALONG_HIPPOCAMPI] = self.head.start - right * (right @ (self.head.start - self.head.middle))
        return replace(self, centres=centres, spans=dict(SPANS)).moved_to(self.point)

    def axes(self, plane: Plane) -> np.ndarray:
        """Across the plane, up it and through it, towards the patient's right, front or top."""
        axes = self.head.hippocampi if plane == ALONG_HIPPOCAMPI else getattr(self.head, self.orientation)
        return axes[[plane.across, plane.up, plane.through]]

    def section(self, plane: Plane, size: tuple[int, int], *, radiological: bool) -> Section:
        axes = self.axes(plane) * [[plane.rightward(radiological)], [1], [1]]
        centre = self.centres[plane] + axes[2] * (axes[2] @ (self.point - self.centres[plane]))
        return Section(centre, axes, self.spans[plane] / min(size), size)

    def moved_to(self, point: np.ndarray, clicked: Plane | None = None) -> Navigation:
        """Within the grid. Any view but the one that was `clicked` follows a crosshair that would leave it."""
        voxels, inside = voxels_under(self.volume, point[None])
        if not inside[0]:
            point = self.volume.to_world(self.volume.to_indices(point).clip(0, np.subtract(grid_of(self.volume), 1)))
        elif self.orientation == "grid":
            point = self.volume.to_world(voxels[0])
        centres = dict(self.centres)
        for plane, centre in self.centres.items():
            if plane != clicked and np.abs(self.axes(plane)[:2] @ (point - centre)).max() > self.spans[plane] / 2:
                centres[plane] = point
        return replace(self, point=point, centres=centres)

    def thickness(self, direction: np.ndarray) -> float:
        """The way along a direction in which one index of the grid changes by one, and none by more."""
        return float(1 / np.abs(np.linalg.solve(self.volume.affine[:3, :3], direction)).max())

    def stepped(self, direction: np.ndarray, steps: int) -> Navigation:
        """By voxels, as far as the grid goes."""
        point = self.point + steps * self.thickness(direction) * direction
        return self.moved_to(point) if voxels_under(self.volume, point[None])[1][0] else self

    def turned(self, orientation: str) -> Navigation:
        return replace(self, orientation=orientation).moved_to(self.point)

    def centred(self) -> Navigation:
        return replace(self, centres=dict.fromkeys(SPANS, self.point))

    def close_to(self, point: np.ndarray) -> Navigation:
        spans = {plane: min(span, CLOSE_SPAN) for plane, span in self.spans.items()}
        return replace(self, spans=spans).moved_to(point).centred()

    def panned(self, plane: Plane, shift: np.ndarray) -> Navigation:
        return replace(self, centres=self.centres | {plane: self.centres[plane] - shift})

    def zoomed(self, plane: Plane, factor: float, anchor: np.ndarray) -> Navigation:
        """The `anchor` stays where it is on the screen."""
        span = float(np.clip(self.spans[plane] / factor, *SPAN_LIMITS))
        centre = anchor + (self.centres[plane] - anchor) * span / self.spans[plane]
        return replace(self, centres=self.centres | {plane: centre}, spans=self.spans | {plane: span})

    def in_another(self, head: HeadAxes, volume: Volume) -> Navigation:
        """At the same place in the head."""
        carried = partial(apply_affine, self.head.onto(head))
        centres = {plane: carried(centre) for plane, centre in self.centres.items()}
        return replace(self, head=head, volume=volume, centres=centres).moved_to(carried(self.point))
