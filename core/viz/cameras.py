"""The directions that shapes are looked at from, and their anatomical names."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.core.anatomy.shape import Shape
from homolog.core.base.caching import cached_property
from homolog.core.geometry.surface import unit
from homolog.core.geometry.transform import Similarity

# The direction towards the eye and the direction that is up, in RAS.
CAMERAS = {
    "Oblique": ((-0.75, 0.3, 0.6), (0, 0, 1)),
    "Left": ((-1, 0, 0), (0, 0, 1)),
    "Right": ((1, 0, 0), (0, 0, 1)),
    "Anterior": ((0, 1, 0), (0, 0, 1)),
    "Posterior": ((0, -1, 0), (0, 0, 1)),
    "Superior": ((0, 0, 1), (0, 1, 0)),
    "Inferior": ((0, 0, -1), (0, 1, 0)),
}
AXIS_LETTERS = ("RL", "AP", "SI")


@dataclass(frozen=True, eq=False)
class Camera:
    """Unit vectors: towards the eye, and up on the screen."""

    eye: np.ndarray
    up: np.ndarray

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows: right, up and towards the eye."""
        right = unit(np.cross(self.up, self.eye))
        return np.array([right, np.cross(self.eye, right), self.eye])

    def turned(self, right: float, up: float) -> Camera:
        """As if the object were dragged by these angles in radians."""
        axes = self.axes
        turn = Rotation.from_rotvec(up * axes[0] - right * axes[1])
        return Camera(turn.apply(self.eye), turn.apply(axes[1]))


_NAMED = {name: Camera(unit(np.array(eye, float)), np.array(up, float)) for name, (eye, up) in CAMERAS.items()}
FIRST_CAMERA = _NAMED["Oblique"]


def cameras(reference: Shape) -> dict[str, Camera]:
    """Anatomical names need a known orientation, and lateral and medial a known side as well."""
    if reference.space is None:
        names = "Oblique", "From -x", "From +x", "From +y", "From -y", "From +z", "From -z"
        return dict(zip(names, _NAMED.values(), strict=True))
    if reference.side is None:
        return dict(_NAMED)
    outer, inner = ("Left", "Right") if reference.side == "left" else ("Right", "Left")
    return {{outer: "Lateral", inner: "Medial"}.get(name, name): camera for name, camera in _NAMED.items()}


def standard_views(reference: Shape) -> dict[str, Camera]:
    """From both sides, above and below."""
    named = list(cameras(reference).items())
    return dict(named[1:3] + named[5:7])


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """The one camera of all viewports. At a `zoom` of 1 the shapes fill them as seen from `fitted_to`."""

    camera: Camera = FIRST_CAMERA
    fitted_to: Camera = FIRST_CAMERA
    focus: np.ndarray = field(default_factory=lambda: np.zeros(3))
    zoom: float = 1.0

    def turned(self, right: float, up: float) -> Viewpoint:
        return replace(self, camera=self.camera.turned(right, up))

    def panned(self, right: float, up: float) -> Viewpoint:
        """As if the shapes were dragged by these mm."""
        return replace(self, focus=self.focus - np.array([right, up]) @ self.camera.axes[:2])

    def zoomed(self, factor: float) -> Viewpoint:
        return replace(self, zoom=float(np.clip(self.zoom * factor, 0.2, 40)))


def compass(camera: Camera, pose: Similarity) -> dict[str, np.ndarray]:
    """The anatomical directions of a shape that can be seen, each as its way to the right and up."""
    return {
        letter: sign * direction
        for direction, pair in zip((camera.axes[:2] @ pose.rotation).T, AXIS_LETTERS, strict=True)
        for letter, sign in zip(pair, (1, -1), strict=True)
        if np.hypot(*direction) > 0.35
    }
