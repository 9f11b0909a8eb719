"""What every page's model has: a scene, the place that it is seen from, and a headline."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from psygnal import Signal

from homolog.core.view.document import Document
from homolog.core.viz.cameras import Camera, Viewpoint, cameras
from homolog.core.viz.layers import ScanLayer, Scene
from homolog.core.viz.slices import Plane, bounds, spacings
from homolog.core.viz.slicing import Slicing

# The name of the 3D view, among those of the planes.
SURFACES = "3D"
LAYOUTS = {"both": "3D and slices", "surfaces": "3D only", "slices": "Slices only", "pair": "Two scans"}


@dataclass(frozen=True)
class Headline:
    """The `finding` in large type. Under it goes the `remark`: a verdict's reason, or what to do next.

    `state` is a verdict's level, or "ready", "running" or "stale".
    """

    finding: str
    state: str
    remark: str


class Viewing:
    """`changed` follows a change of this page's part of the document. `redrawn` follows that, and any of the view."""

    changed = Signal()
    redrawn = Signal()

    def __init__(self, document: Document) -> None:
        self.document = document
        self.scene = Scene()
        self.tool = "pick"
        # Counts the times that the user has asked for every view to be fitted again.
        self.resets = 0
        self.slicing = Slicing()
        self._start()
        document.replaced.connect(self._start)
        document.changed.connect(self._follow)

    def _start(self) -> None:
        """As for a new workbook."""
        self.viewpoint = Viewpoint()
        self.slicing = self.slicing.reset()
        self.layout = "both"
        self.enlarged: str | None = None
        # The one of the posterior that is shown, in place of the summary.
        self.sample: int | None = None
        # The crosshair in each scan's world, once it has been moved.
        self.points: dict[int, np.ndarray] = {}

    def _follow(self) -> None:
        raise NotImplementedError

    def _scene(self) -> Scene:
        raise NotImplementedError

    def headline(self) -> Headline:
        raise NotImplementedError

    @property
    def subject_matter(self) -> str:
        """The title of a figure."""
        return ""

    def readout(self) -> str:
        """What is under the crosshair or the last click."""
        return ""

    @property
    def has_views(self) -> bool:
        """Whether anything is on show that could be enlarged or saved as a figure."""
        return bool(self.scene.surfaces or self.scene.scans)

    @property
    def sample_count(self) -> int:
        return 0

    @property
    def sample_text(self) -> str:
        if not (count := self.sample_count):
            return "No samples"
        return f"All {count} samples" if self.sample is None else f"Sample {self.sample + 1} of {count}"

    def step_sample(self, by: int) -> None:
        if self.sample_count:
            self.set(sample=0 if self.sample is None else (self.sample + by) % self.sample_count)

    def redraw(self) -> None:
        self.scene = self._scene()
        self.redrawn.emit()

    def set(self, **attributes: Any) -> None:
        """Change how things are shown, which is no edit of the document."""
        for name, value in attributes.items():
            assert hasattr(self, name), name
            setattr(self, name, value)
        self.redraw()

    @property
    def cameras(self) -> dict[str, Camera]:
        return cameras(self.scene.surfaces[0].shape) if self.scene.surfaces else {}

    @property
    def camera_name(self) -> str | None:
        axes = self.viewpoint.camera.axes
        return next((name for name, camera in self.cameras.items() if np.abs(camera.axes - axes).max() < 1e-6), None)

    def look_from(self, camera: Camera) -> None:
        self.set(viewpoint=Viewpoint(camera, camera))

    def reset_views(self) -> None:
        camera = self.viewpoint.camera
        self.resets += 1
        self.set(viewpoint=Viewpoint(camera, camera), slicing=self.slicing.reset(), enlarged=None)

    @property
    def layouts(self) -> list[str]:
        """Those of LAYOUTS that there is something to show in."""
        if not self.scene.scans:
            return ["surfaces"]
        return ["both", "surfaces", "slices"] if self.scene.surfaces else ["slices"]

    @property
    def shown_layout(self) -> str:
        return self.layout if self.layout in self.layouts else self.layouts[0]

    def toggle_enlarged(self, view: str) -> None:
        self.set(enlarged=None if self.enlarged else view)

    def step_slice(self, layer: ScanLayer, plane: Plane, steps: int) -> None:
        point = layer.point.copy()
        point[plane.through] += steps * spacings(layer.scan)[plane.through]
        self.move_crosshair(layer, np.clip(point, *bounds(layer.scan)))

    def move_crosshair(self, layer: ScanLayer, point: np.ndarray) -> None:
        self.set(points={layer.index: point})

    def click_surface(self, layer: int, vertex: int) -> None:
        shape = self.scene.surfaces[layer].shape
        for scan in self.scene.scans[:1]:
            self.move_crosshair(scan, shape.surface.vertices[vertex])

    def brush(self, layer: int, vertex: int, millimetres: float) -> None:
        """Only a match has anything to select."""

    def place_landmark(self, index: int, point: np.ndarray, name: str | None, gesture: object) -> str | None:
        """The name of the landmark, if there is now one at the point. Only a match has them."""
        return None

    def clear_marks(self) -> None:
        """Only a match has marks."""

    def saved_state(self) -> dict[str, Any]:
        viewpoint = self.viewpoint
        camera = {
            "eye": viewpoint.camera.eye,
            "up": viewpoint.camera.up,
            "focus": viewpoint.focus,
            "zoom": viewpoint.zoom,
            "fitted": [viewpoint.fitted_to.eye, viewpoint.fitted_to.up],
        }
        slices = {
            "layout": self.layout,
            "zoom": self.slicing.zoom,
            "pan": self.slicing.pan,
            "windows": list(self.slicing.windows.items()),
            "points": list(self.points.items()),
        }
        return {"viewer": {"camera": camera}, "slices": slices}

    def restore_state(self, saved: dict[str, Any]) -> None:
        if camera := saved.get("viewer", {}).get("camera"):
            turned = Camera(camera["eye"], camera["up"])
            self.viewpoint = Viewpoint(turned, Camera(*camera["fitted"]), camera["focus"], camera["zoom"])
        if "layout" in (slices := saved.get("slices", {})):
            self.layout = slices["layout"]
            self.slicing = replace(
                self.slicing, zoom=slices["zoom"], pan=slices["pan"], windows=dict(slices["windows"])
            )
            self.points = dict(slices["points"])
        self.redraw()
