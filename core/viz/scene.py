"""Geometry for drawing: crisp patches, cameras, match lines and morphs, all in the reference's frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface, unit
from homolog.core.geometry.transform import Similarity
from homolog.core.viz.colouring import Legend, radius_colouring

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
LINES = 150


@dataclass(frozen=True, eq=False)
class Camera:
    """Unit vectors: towards the eye, and up on the screen."""

    eye: np.ndarray
    up: np.ndarray

    @property
    def axes(self) -> np.ndarray:
        """Rows: right, up and towards the eye."""
        right = unit(np.cross(self.up, self.eye))
        return np.array([right, np.cross(self.eye, right), self.eye])

    def turned(self, right: float, up: float) -> Camera:
        """As if the object were dragged by these angles in radians."""
        axes = self.axes
        turn = Rotation.from_rotvec(up * axes[0] - right * axes[1])
        return Camera(turn.apply(self.eye), turn.apply(axes[1]))


FIRST_CAMERA = Camera(unit(np.array(CAMERAS["Oblique"][0])), np.array(CAMERAS["Oblique"][1]))


def cameras(reference: Shape) -> dict[str, Camera]:
    """Anatomical names need a known orientation, and lateral and medial a known side as well."""
    found = {name: Camera(unit(np.array(eye, float)), np.array(up, float)) for name, (eye, up) in CAMERAS.items()}
    if reference.space is None:
        return dict(
            zip(
                ("Oblique", "From -x", "From +x", "From +y", "From -y", "From +z", "From -z"),
                found.values(),
                strict=True,
            )
        )
    if reference.side is not None:
        outer, inner = ("Left", "Right") if reference.side == "left" else ("Right", "Left")
        found = {{outer: "Lateral", inner: "Medial"}.get(name, name): camera for name, camera in found.items()}
    return found


def standard_views(reference: Shape) -> dict[str, Camera]:
    """From both sides, above and below."""
    named = list(cameras(reference).items())
    return dict(named[1:3] + named[5:7])


def poses(shapes: list[Shape], result: Match | None) -> list[Similarity]:
    """From each shape's world to the shared frame, whose origin is the reference's centre."""
    if result is None:
        return [Similarity(shift=-shape.surface.centre) for shape in shapes]
    to_reference = Similarity(shift=-shapes[0].surface.centre).after(result.movements[0].pose.inverse())
    return [to_reference.after(moved.pose) for moved in result.movements]


@dataclass(frozen=True, eq=False)
class Patched:
    """A mesh in which no triangle spans two patches: the surface's own vertices, and then points on the borders.

    Those lie at `weights` (3, n, 3, 3) in the triangles `corners` (n, 3). Each point has the colour of its vertex in
    `owners`, and `borders` (m, 2) are pairs of points.
    """

    corners: np.ndarray
    weights: np.ndarray
    owners: np.ndarray
    faces: np.ndarray
    borders: np.ndarray

    def at_points(self, values: np.ndarray) -> np.ndarray:
        """Per-vertex vectors at every point."""
        return np.vstack([values, (self.weights @ values[self.corners]).reshape(-1, values.shape[1])])


def shading_normals(surface: Surface) -> np.ndarray:
    """Smoother than the surface, so that the light does not pick out every voxel."""
    return unit(surface.smooth(surface.vertex_normals, 3))


def cut_at_borders(surface: Surface, patches: np.ndarray | None) -> Patched:
    """Each triangle on a border is cut into a piece for each corner."""
    faces = surface.faces
    count = len(surface.vertices)
    present, members = np.unique(np.zeros(count) if patches is None else patches, return_inverse=True)
    corners = members[faces]
    mixed = (corners[:, 0] != corners[:, 1]) | (corners[:, 0] != corners[:, 2])
    a = faces[mixed]
    b = np.roll(faces[mixed], -1, axis=1)
    # An edge is cut where the two patches' smoothed shares are equal, which draws a curve and not a saw.
    shares = surface.smooth(np.eye(len(present), dtype=np.float32)[members], 2)
    leads = [np.maximum(shares[i, members[i]] - shares[i, members[j]], 0.02) for i, j in ((a, b), (b, a))]
    along = leads[0] / (leads[0] + leads[1])
    cut = members[a] != members[b]
    on_edges = (1 - along)[..., None] * np.eye(3) + along[..., None] * np.roll(np.eye(3), 1, axis=1)
    meeting = (cut[..., None] * on_edges).sum(1, keepdims=True) / cut.sum(1)[:, None, None]
    weights = np.stack([on_edges, np.roll(on_edges, 1, axis=1), meeting.repeat(3, axis=1)], dtype=np.float32)
    ahead, behind, middle = count + np.arange(3 * a.size).reshape(3, -1)
    pieces = np.vstack([faces[~mixed], np.c_[a.ravel(), ahead, middle], np.c_[a.ravel(), middle, behind]])
    owners = np.r_[np.arange(count), np.tile(a.ravel(), 3)]
    return Patched(a, weights, owners, pieces, np.c_[ahead, middle][cut.ravel()])


def match_lines(result: Match, placed: list[Similarity]) -> tuple[np.ndarray, np.ndarray, Legend]:
    """Ends (n, 2, 3) and colours of lines to the reference from the other shapes, as they are `placed`."""
    ends = []
    radii = []
    for index, shape in enumerate(result.shapes[1:], 1):
        mapping = result.alignment.to_reference[index]
        rows = result.clustering.model.vertices[index][: LINES // (len(placed) - 1) + 20]
        rows = rows[mapping.probability[rows] >= 0.5]
        start = placed[index](shape.surface.vertices[rows])
        ends.append(np.stack([start, placed[0](mapping.positions[rows])], 1))
        radii.append(mapping.radius[rows])
    doubt = radius_colouring([*radii, result.alignment.to_reference[0].radius])
    return np.vstack(ends), np.vstack(doubt.colours[:-1]), doubt.legend


def morph_frames(result: Match) -> tuple[list[int], list[np.ndarray]]:
    """The shapes in order of time, and the reference's vertices carried to each, in the shared frame."""
    placed = poses(list(result.shapes), result)
    reference = result.shapes[0].surface
    order = sorted(range(len(placed)), key=lambda index: result.times[index] if result.times else index)
    frames = []
    for index in order:
        frames.append(placed[0](reference.vertices))
        if index:
            mapping = result.alignment.between(0, index)
            frames[-1] += mapping.probability[:, None] * (placed[index](mapping.positions) - frames[-1])
    return order, frames


def morphed(frames: list[np.ndarray], position: float) -> np.ndarray:
    """`position` runs from 0 at the first frame to 1 at the last."""
    place = position * (len(frames) - 1)
    earlier = min(int(place), len(frames) - 2)
    return frames[earlier] + (place - earlier) * (frames[earlier + 1] - frames[earlier])


def morph_caption(names: list[str], position: float) -> str:
    earlier = min(int(place := position * (len(names) - 1)), len(names) - 2)
    return f"{names[earlier]} → {names[earlier + 1]}: {place - earlier:.0%}"


def vertex_under(
    vertices: np.ndarray, faces: np.ndarray, camera: Camera, place: np.ndarray
) -> tuple[int, float] | None:
    """The closest corner of the front triangle at `place` (right, up) in the camera's plane, and its nearness."""
    points = vertices @ camera.axes.T - [*place, 0]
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
    return front is not None and front[1] > depth + 0.01 * float(np.ptp(vertices))


def round_length(longest: float) -> float:
    """The longest of 1, 2 and 5 times a power of ten that is at most `longest`, for a scale bar."""
    power = 10 ** np.floor(np.log10(longest))
    return float(power * max(step for step in (1, 2, 5) if step * power <= longest * (1 + 1e-9)))
