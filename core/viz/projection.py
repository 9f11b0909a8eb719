"""Between a scene and the screen. The projection is parallel, so that a scale bar and a radius hold at every depth."""

from __future__ import annotations

from math import ceil

import numpy as np

from homolog.core.viz.cameras import Camera, Viewpoint
from homolog.core.viz.layers import Scene, SurfaceLayer

# Room round the shapes, as a factor, and above them for their titles, in pixels.
MARGIN = 1.1
TITLE_PIXELS = 30
# A grid with unequal rows is chosen only if the shapes come out this much larger in it.
UNEVEN = 1.15


def row_lengths(count: int, columns: int) -> list[int]:
    """As even as can be, with the longer rows first."""
    return [len(row) for row in np.array_split(range(count), ceil(count / columns))]


class Projection:
    """`boxes` (viewports, 4) are left, top, width and height in pixels. They fill the screen: a short row is spread."""

    def __init__(self, scene: Scene, viewpoint: Viewpoint, width: int, height: int) -> None:
        self.scene = scene
        self.viewpoint = viewpoint
        self.axes = viewpoint.camera.axes
        self.reach = scene.reach(viewpoint.fitted_to.axes[:2])
        across, up = 2 * MARGIN * self.reach + 1e-9

        def pixels_per_millimetre(rows: list[int]) -> float:
            return min(width / rows[0] / across, max(height / len(rows) - TITLE_PIXELS, 10) / up)

        grids = [row_lengths(scene.viewports, columns) for columns in range(1, scene.viewports + 1)]
        rows = max(grids, key=lambda rows: pixels_per_millimetre(rows) / UNEVEN ** (rows[0] != rows[-1]))
        self.millimetres_per_pixel = 1 / (pixels_per_millimetre(rows) * viewpoint.zoom)
        self.boxes = np.array(
            [
                [column * width / count, row * height / len(rows), width / count, height / len(rows)]
                for row, count in enumerate(rows)
                for column in range(count)
            ]
        )

    def on_screen(self, viewport: int, points: np.ndarray) -> np.ndarray:
        box = self.boxes[viewport]
        offsets = (points - self.viewpoint.focus) @ self.axes[:2].T / self.millimetres_per_pixel
        return box[:2] + box[2:] / 2 + offsets * [1, -1]

    def vertex_at(self, pixel: np.ndarray) -> tuple[int, int] | None:
        """The number of the surface layer under a pixel, and its vertex."""
        hits = []
        for number, layer in enumerate(self.scene.surfaces):
            box = self.boxes[layer.viewport]
            if (np.abs(offset := pixel - box[:2] - box[2:] / 2) <= box[2:] / 2).all():
                place = self.axes[:2] @ self.viewpoint.focus + offset * [1, -1] * self.millimetres_per_pixel
                if hit := vertex_under(layer.surface.vertices, layer.surface.faces, self.viewpoint.camera, place):
                    hits.append((hit[1], number, hit[0]))
        return max(hits)[1:] if hits else None

    def landmark_at(self, pixel: np.ndarray, reach: float) -> tuple[int, str] | None:
        """The number of a surface layer, and the name of its landmark that shows within `reach` pixels."""
        for number, layer in enumerate(self.scene.surfaces):
            for name, point in layer.shape.landmarks.items():
                near = np.linalg.norm(self.on_screen(layer.viewport, layer.pose(point)) - pixel) <= reach
                if near and not self.hides(layer, point):
                    return number, name
        return None

    def hides(self, layer: SurfaceLayer, point: np.ndarray) -> bool:
        """Whether a point of a layer's world is on its far side."""
        return is_hidden(layer.surface.vertices, layer.surface.faces, self.viewpoint.camera, layer.pose(point))


def vertex_under(
    vertices: np.ndarray, faces: np.ndarray, camera: Camera, place: np.ndarray
) -> tuple[int, float] | None:
    """The closest corner of the front triangle at `place` (right, up) in the camera's plane, and its nearness."""
    points = vertices @ camera.axes.T - [*place, 0]
    # Only a triangle with corners on both sides of the place, either way, can cover it.
    sides = ((points[:, 0] > 0) + 4 * (points[:, 1] > 0)).astype(np.int8)[faces]
    faces = faces[((sides[:, 0] ^ sides[:, 1]) | (sides[:, 0] ^ sides[:, 2])) == 5]
    x = points[faces, 0]
    y = points[faces, 1]
    areas = np.roll(x, -1, 1) * np.roll(y, -2, 1) - np.roll(y, -1, 1) * np.roll(x, -2, 1)
    hits = np.flatnonzero((areas > 0).all(1) | (areas < 0).all(1))
    if not len(hits):
        return None
    weights = areas[hits] / areas[hits].sum(1, keepdims=True)
    depths = (weights * points[faces[hits], 2]).sum(1)
    front = depths.argmax()
    return int(faces[hits[front], weights[front].argmax()]), float(depths[front])


def is_hidden(vertices: np.ndarray, faces: np.ndarray, camera: Camera, point: np.ndarray) -> bool:
    """Whether the surface covers one of its own points."""
    *place, depth = camera.axes @ point
    front = vertex_under(vertices, faces, camera, np.array(place))
    return front is not None and bool(front[1] > depth + 0.01 * np.ptp(vertices))


def round_length(longest: float) -> float:
    """The longest of 1, 2 and 5 times a power of ten that is at most `longest`, for a scale bar."""
    power = 10 ** np.floor(np.log10(longest))
    return float(power * max(step for step in (1, 2, 5) if step * power <= longest * (1 + 1e-9)))
