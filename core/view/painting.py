"""The brush as the user has set it, and one stroke of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from homolog.core.anatomy.brush import brushed_voxels
from homolog.core.anatomy.labelling import Labelling
from homolog.core.geometry.repainting import labels_at
from homolog.core.geometry.surface import lengths
from homolog.core.view.label_list import listed_labels

# In mm.
DIAMETERS = (1, 20)
# In mm. A stroke that starts this near the active label is meant for it, even across the midline.
SAME_SIDE = 4.0
# What may be painted over: one of these, or one label, of which 0 is the background.
Over = Literal["all", "not deep"] | int
OVER: dict[Over, str] = {"all": "All labels", "not deep": "All but deep structures", 0: "Unlabelled only"}


@dataclass(frozen=True)
class Brush:
    """It paints the active `label`, as a disc in the slice or as a `ball`. The eraser takes away that label alone."""

    label: int = 0
    diameter: int = 3
    ball: bool = False
    over: Over = "all"

    def resized(self, diameter: int) -> Brush:
        return replace(self, diameter=int(np.clip(diameter, *DIAMETERS)))

    def for_side_of(self, labelling: Labelling, point: np.ndarray) -> Brush:
        """With the twin of its label, if a stroke from here can only mean that. One colour would hide the slip."""
        listed = listed_labels(labelling.unedited)
        name = listed[self.label].name
        twin = next((entry.label for entry in listed.values() if name.side and entry.name == name.twin), 0)
        census = labelling.volume.census
        distances = dict(zip(census.labels.tolist(), lengths(census.centroids - point), strict=True))
        if distances.get(twin, np.inf) >= distances.get(self.label, 0):
            return self
        around = brushed_voxels(labelling.volume, np.array([point, point]), self.diameter + 2 * SAME_SIDE, None)
        return self if self.label in labels_at(labelling.volume, around) else replace(self, label=twin)


class Stroke:
    """From a press to its release. `shown` is the labelling with the stroke so far, which began on `before`."""

    def __init__(self, before: Labelling, brush: Brush, *, erasing: bool) -> None:
        self.before = before
        self.shown = before
        self.brush = brush
        self.erasing = erasing
        self._label = 0 if erasing else brush.label
        self._last: np.ndarray | None = None
        self._voxels: list[np.ndarray] = []

    def reach(self, point: np.ndarray, normal: np.ndarray) -> None:
        """In the slice with this normal. If the user has scrolled meanwhile, the stroke goes on in the new one."""
        last = point if self._last is None else self._last - normal * (normal @ (self._last - point))
        self._last = point
        volume = self.shown.volume
        voxels = brushed_voxels(
            volume, np.array([last, point]), self.brush.diameter, None if self.brush.ball else normal
        )
        voxels = voxels[self._may_change(labels_at(volume, voxels))]
        if len(voxels):
            self._voxels.append(voxels)
            self.shown = self.shown.edited(voxels, self._label)

    def _may_change(self, labels: np.ndarray) -> np.ndarray:
        if self.erasing:
            return labels == self.brush.label
        others = labels != self.brush.label
        if self.brush.over == "all":
            return others
        if self.brush.over == "not deep":
            deep = [entry.label for entry in listed_labels(self.before.unedited).values() if entry.is_deep]
            return others & ~np.isin(labels, deep)
        return others & (labels == self.brush.over)

    def finished(self) -> Labelling:
        """With the whole stroke as one edit, or the very same if it changed nothing."""
        return self.before.edited(np.vstack(self._voxels), self._label) if self._voxels else self.before
