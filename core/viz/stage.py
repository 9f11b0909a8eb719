"""Which surface stands where in the 3D views, for each of their arrangements."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

import numpy as np

from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.viz.colouring import Legend
from homolog.core.viz.scene import Camera, match_lines, poses

ARRANGEMENTS = {"apart": "Side by side", "lines": "Match lines", "morph": "Morph"}


@dataclass(frozen=True, eq=False)
class Placed:
    """A shape's `surface` in the shared frame, to which `pose` leads from its world, in one of the viewports."""

    shape: int
    viewport: int
    pose: Similarity
    surface: Surface


@dataclass(frozen=True, eq=False)
class Stage:
    placed: list[Placed]
    lines: tuple[np.ndarray, np.ndarray, Legend] | None = None

    @property
    def viewports(self) -> int:
        return max((item.viewport for item in self.placed), default=0) + 1

    def reach(self, camera: Camera) -> np.ndarray:
        """How far the surfaces extend from the origin on the screen: to the side, and up or down."""
        return np.max([np.abs(item.surface.vertices @ camera.axes[:2].T).max(0) for item in self.placed], axis=0)

    def grid(self, camera: Camera, width: float, height: float) -> tuple[int, int]:
        """The columns and rows of viewports in which the surfaces come out largest."""
        across, up = self.reach(camera)
        options = [(columns, ceil(self.viewports / columns)) for columns in range(1, self.viewports + 1)]
        return max(options, key=lambda option: min(width / option[0] / across, height / option[1] / up))


def stage(shapes: list[Shape], result: Match | None, arrangement: str, camera: Camera) -> Stage:
    placed = poses(shapes, result)
    if result is None or arrangement != "lines":
        count = 1 if result is not None and arrangement == "morph" else len(shapes)
        return Stage(
            [Placed(index, index, placed[index], placed[index].move(shapes[index].surface)) for index in range(count)]
        )
    extents = np.ptp(shapes[0].surface.vertices @ camera.axes[:2].T, axis=0)
    gap = 1.35 * extents.min() * camera.axes[extents.argmin()]
    # The reference in the middle, and the others to either side in turn.
    steps = np.array([(index + 1) // 2 * (-1) ** (index + 1) for index in range(len(shapes))])
    moved = [Similarity(shift=step * gap).after(pose) for step, pose in zip(steps - steps.mean(), placed, strict=True)]
    items = [Placed(index, 0, pose, pose.move(shapes[index].surface)) for index, pose in enumerate(moved)]
    return Stage(items, match_lines(result, moved))
