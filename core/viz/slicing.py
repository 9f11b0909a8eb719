"""How the slices are looked at: their convention, zoom, pan and grey window. All scans share the first three."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from homolog.core.viz.layers import ScanLayer
from homolog.core.viz.slices import Plane, field_of_view, usual_window

ZOOMS = (0.2, 20.0)


@dataclass(frozen=True, eq=False)
class Slicing:
    """`pan` is in mm from the structure's centre. `windows` has the user's black and white, by the shape's name."""

    radiological: bool = True
    zoom: float = 1.0
    pan: np.ndarray = field(default_factory=lambda: np.zeros(3))
    windows: dict[str, tuple[float, float]] = field(default_factory=dict)

    def window(self, layer: ScanLayer) -> tuple[float, float]:
        # The part round the structure sets the contrast, and not the scalp or the air.
        return self.windows.get(layer.shape.name) or usual_window(layer.shape.scan or layer.scan)

    def field(self, layer: ScanLayer, plane: Plane) -> tuple[np.ndarray, float]:
        """The middle of a view in its plane, and the mm that its shorter side spans."""
        centre, side = field_of_view(layer.shape.surface)
        return (centre + self.pan)[plane.axes], side / self.zoom

    def windowed(self, layer: ScanLayer, wider: float, darker: float) -> Slicing:
        """By shares of the window's width."""
        dark, bright = self.window(layer)
        level = (dark + bright) / 2 + darker * (bright - dark)
        half = (bright - dark) / 2 * np.exp(wider)
        return replace(self, windows=self.windows | {layer.shape.name: (level - half, level + half)})

    def panned(self, plane: Plane, shift: np.ndarray) -> Slicing:
        pan = self.pan.copy()
        pan[plane.axes] -= shift
        return replace(self, pan=pan)

    def zoomed(self, layer: ScanLayer, factor: float) -> Slicing:
        """About the crosshair, which so stays in sight in every plane."""
        zoom = float(np.clip(self.zoom * factor, *ZOOMS))
        anchor = layer.point - field_of_view(layer.shape.surface)[0]
        return replace(self, zoom=zoom, pan=anchor + (self.pan - anchor) * self.zoom / zoom)

    def around(self, layer: ScanLayer, millimetres: float) -> Slicing:
        """With the crosshair in the middle of a field of this width."""
        centre, side = field_of_view(layer.shape.surface)
        return replace(self, zoom=side / millimetres, pan=layer.point - centre)

    def reset(self) -> Slicing:
        return Slicing(self.radiological)
