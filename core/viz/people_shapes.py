"""The shape at a place of a space of people, as a scene."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from homolog.core.analysis.people.modes import JointModes
from homolog.core.analysis.people.space import END, PeopleSpace
from homolog.core.anatomy.shape import Shape
from homolog.core.geometry.surface import Surface, joined
from homolog.core.geometry.transform import Similarity
from homolog.core.viz.borders import shading_normals
from homolog.core.viz.brain_views import shifts_apart
from homolog.core.viz.colouring import round_top, scaled
from homolog.core.viz.layers import Scene, SurfaceLayer
from homolog.core.viz.memo import per_object
from homolog.core.viz.palette import GREY, blend
from homolog.core.viz.people_words import EXPLORATORY, GUESS, lasso_title
from homolog.core.viz.thumbnails import reach_of, thumbnail

# Room round one structure's mean, for the shapes that are larger.
ROOM = 1.15
FADING = 0.6
END_PIXELS = 128


class Stage:
    """All structures as one surface, made ready once so that a drag costs little."""

    def __init__(self, modes: JointModes) -> None:
        structures = modes.structures
        means = [structure.space.mean for structure in structures]
        shifts = shifts_apart(structures)
        whole = joined([mean.with_vertices(mean.vertices + shift) for mean, shift in zip(means, shifts, strict=True)])
        self.mean = whole.with_vertices(whole.vertices - (whole.vertices.min(0) + whole.vertices.max(0)) / 2)
        # This works out how its triangles join, which every shape then shares.
        shading_normals(self.mean)
        first = structures[0].mean
        several = len(structures) > 1
        self._shape = Shape("", self.mean, first.space) if several else replace(first, surface=self.mean)
        self._framed = Surface(self.mean.vertices * (1 if several else ROOM), self.mean.faces)
        self._fields = np.concatenate([structure.fields for structure in structures], axis=1)
        each = np.eye(len(modes.spreads))
        heights = [structure.heights_at(each).astype(np.float32) for structure in structures]
        self._heights = np.hstack(heights)
        # A typical structure sets the scale, as a ventricle's would leave the rest white.
        spreads = [np.linalg.norm(modes.spreads[:, None] * values, axis=0) for values in heights]
        self._top = round_top([np.array([END * np.median([spread.mean() for spread in spreads])])], 1e-6)
        unit = "mm" if modes.keep_size else "size-free mm"
        note = "Red is outward." + (" The structures are moved apart." if several else "")
        beyond = [2 * self._top * np.array([-1, 1])]
        self._legend = scaled(beyond, f"From the mean ({unit})", "RdBu_r", -self._top, self._top, note).legend
        self._lasso_legend = replace(
            self._legend, title=f"From the others' mean ({unit})", note=f"{note} {EXPLORATORY}"
        )

    def surface(self, scores: np.ndarray) -> Surface:
        return self.mean.with_vertices(self.mean.vertices + np.tensordot(scores.astype(np.float32), self._fields, 1))

    def heights(self, scores: np.ndarray) -> np.ndarray:
        return scores.astype(np.float32) @ self._heights

    def colours(self, heights: np.ndarray) -> np.ndarray:
        assert self._legend.ramp is not None
        steps = np.clip((np.nan_to_num(heights) / self._top + 1) * 128, 0, 255).astype(int)
        colours = self._legend.ramp[steps]
        colours[np.isnan(heights)] = GREY
        return colours

    def scene(self, scores: np.ndarray, colours: np.ndarray, title: str, *, lassoed: bool = False) -> Scene:
        layer = SurfaceLayer(self._shape, title, Similarity(), self.surface(scores), 0, colours)
        return Scene((layer,), (self._framed,), legend=self._lasso_legend if lassoed else self._legend)


stage_of = per_object(Stage)


def place_scene(space: PeopleSpace, place: np.ndarray | None) -> Scene:
    """Without a place, the mean."""
    stage = stage_of(space.modes)
    scores = np.zeros(len(space.modes.spreads)) if place is None else space.scores_at(place)
    colours = stage.colours(stage.heights(scores))
    if place is not None and space.is_guess(place):
        return stage.scene(scores, blend(colours, GREY, np.full(len(colours), FADING)), GUESS)
    return stage.scene(scores, colours, "The mean shape" if place is None else "The shape at the cross")


def mark_scene(space: PeopleSpace, row: int) -> Scene:
    """The modes give its form, and its own match gives its colours."""
    stage = stage_of(space.modes)
    heights = np.concatenate(space.mean_heights(np.arange(len(space.ids)) == row))
    return stage.scene(space.scores[row], stage.colours(heights), space.ids[row])


def lasso_scene(space: PeopleSpace, lassoed: np.ndarray) -> Scene:
    stage = stage_of(space.modes)
    heights = np.concatenate(space.mean_heights(lassoed))
    if has_rest := not lassoed.all():
        heights = heights - np.concatenate(space.mean_heights(~lassoed))
    return stage.scene(space.scores[lassoed].mean(0), stage.colours(heights), lasso_title(lassoed), lassoed=has_rest)


@per_object
def end_pictures(space: PeopleSpace) -> list[list[np.ndarray]]:
    """For each axis its low and its high end, all at one scale."""
    stage = stage_of(space.modes)
    ends = [[(stage.surface(scores), stage.heights(scores)) for scores in space.ends(axis)] for axis in range(2)]
    reach = 1.02 * max(reach_of(surface) for pair in ends for surface, _ in pair)
    return [
        [thumbnail(surface, stage.colours(heights), reach, END_PIXELS, 6) for surface, heights in pair] for pair in ends
    ]
