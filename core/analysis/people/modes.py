"""The modes of one structure or of several together, as principal components of movement along the normals.

Sliding along a surface is mostly the matches' noise, so it does not place a shape. It is regressed on the modes, so
that the shape at a place has it too.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.people.marks import Marks, MatchedStructure
from homolog.core.anatomy.layout import Layout
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.atlas.population import population_of
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError
from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface
from homolog.core.stats.shape_space import ShapeSpace

MOST_MODES = 40
# The modes are found in at most this many marks, and marks are aligned so many at a time.
MOST_FITTED = 1500
CHUNK = 200


@dataclass(frozen=True, eq=False, repr=False)
class StructureModes(Result):
    """One structure's part in the modes. Its `heights` (rows, n) are its marks' mm outward of the mean.

    `directions` (modes, n) lead from heights to scores, and are orthonormal over all structures once divided by the
    `weights` (n,). `fields` (modes, n, 3) are the displacements of a unit of each score.
    """

    matched: MatchedStructure
    space: ShapeSpace
    heights: np.ndarray
    weights: np.ndarray
    directions: np.ndarray
    fields: np.ndarray

    @property
    def name(self) -> StructureName:
        return self.matched.name

    @cached_property
    def mean(self) -> Shape:
        return replace(self.matched.shape, surface=self.space.mean)

    @property
    def place(self) -> np.ndarray:
        """Of its centre in an upright head, or else the origin."""
        template = self.matched.template
        return template.vertices.mean(0) * template.upright

    @cached_property
    def layout(self) -> Layout:
        return self.matched.template.layout(self.mean)

    def displacement(self, scores: np.ndarray) -> np.ndarray:
        return np.tensordot(scores, self.fields, 1)

    def surface(self, scores: np.ndarray) -> Surface:
        """In its `place`."""
        return self.space.mean.with_vertices(self.space.mean.vertices + self.displacement(scores) + self.place)

    def heights_at(self, scores: np.ndarray) -> np.ndarray:
        return self.space.normal_displacements(self.displacement(scores))


@dataclass(frozen=True, eq=False, repr=False)
class JointModes(Result):
    """Scores have the SDs `spreads`. Among several structures each has the same variance, or ventricles would rule."""

    structures: tuple[StructureModes, ...]
    spreads: np.ndarray
    total_variance: float

    @property
    def keep_size(self) -> bool:
        return self.structures[0].space.keep_size

    def scores(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Of so many marks (marks, modes), and of their draws (draws, marks, modes).

        One that lacks a structure gets the likeliest scores for those that it has.
        """
        draws = min(structure.matched.drawn.shape[1] for structure in self.structures)
        scores = np.zeros((1 + draws, count, len(self.spreads)))
        present = np.zeros((count, len(self.structures)), bool)
        for number, structure in enumerate(self.structures):
            matched = structure.matched
            directions = structure.directions.T.astype(np.float32)
            present[matched.rows, number] = True
            scores[:, matched.rows] += structure.heights @ directions
            for draw in range(draws):
                scores[1 + draw, matched.rows] += matched.drawn[:, draw].astype(np.float32) @ directions
        if draws > 1:
            # On a convex surface any slide leads inward, which would set every cloud beside its mark.
            scores[1:] = scores[0] + (scores[1:] - scores[1:].mean(0)) * np.sqrt(draws / (draws - 1))
        bases = [structure.directions / structure.weights for structure in self.structures]
        overlaps = np.array([basis @ basis.T for basis in bases])
        prior = np.diag((self.spreads[-1] / self.spreads) ** 2)
        for row in np.flatnonzero(~present.all(1)):
            scores[:, row] = np.linalg.solve(overlaps[present[row]].sum(0) + prior, scores[:, row].T).T
        return scores[0], scores[1:]

    @cached_property
    def population(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The mean (modes,) and the factors (factors, modes) of the atlas's people, if it has all the structures."""
        parts = []
        for structure in self.structures:
            if (known := structure.matched.template.atlas_structure) is None:
                return None
            vertices, factors = population_of(known, keep_size=self.keep_size)
            displacements = np.vstack([[structure.space.displacements(vertices)], factors])
            parts.append(structure.space.normal_displacements(displacements) @ structure.directions.T)
        mean, *loadings = np.sum(parts, axis=0)
        return mean, np.array(loadings)


def heights_in(space: ShapeSpace, points: np.ndarray) -> np.ndarray:
    chunks = (points[start : start + CHUNK] for start in range(0, len(points), CHUNK))
    return np.vstack([space.normal_displacements(space.displacements(chunk)) for chunk in chunks], dtype=np.float32)


def joint_modes(marks: Marks, *, keep_size: bool) -> JointModes:
    """Of the atlas's people, or of the marks themselves."""
    fitted = np.sort(np.random.default_rng(0).permutation(len(marks.ids))[:MOST_FITTED])
    spaces = [_space_of(matched, fitted, keep_size, marks.on_atlas) for matched in marks.structures]

    def variation(matched: MatchedStructure, space: ShapeSpace) -> np.ndarray:
        """Displacements (rows, n, 3) whose products sum to the covariance."""
        if marks.on_atlas:
            assert matched.template.atlas_structure is not None
            return population_of(matched.template.atlas_structure, keep_size=keep_size)[1]
        used = np.isin(matched.rows, fitted)
        displacements = space.displacements(matched.points[used])
        rows = np.zeros((len(fitted), *displacements.shape[1:]))
        rows[np.searchsorted(fitted, matched.rows[used])] = displacements - displacements.mean(0)
        return rows / np.sqrt(len(displacements) - 1)

    pairs = list(zip(marks.structures, spaces, strict=True))
    weighted = [_weighted(space, variation(matched, space), len(pairs)) for matched, space in pairs]
    variances, mixtures = np.linalg.eigh(np.sum([rows @ rows.T for _, rows in weighted], axis=0))
    kept = np.flatnonzero(variances > 1e-8 * max(variances[-1], 1e-12))[::-1][:MOST_MODES]
    if len(kept) < 2:
        raise InputError("space of people", "the shapes differ in only one way", "Give more of them")
    mixtures = (mixtures[:, kept] / np.sqrt(variances[kept])).T
    mixtures *= _outward_signs([mixtures @ rows for _, rows in weighted], [weights for weights, _ in weighted])
    structures = tuple(
        StructureModes(
            matched=matched,
            space=space,
            heights=heights_in(space, matched.points),
            weights=weights,
            directions=mixtures @ rows * weights,
            fields=np.tensordot(mixtures, variation(matched, space), 1).astype(np.float32),
        )
        for (matched, space), (weights, rows) in zip(pairs, weighted, strict=True)
    )
    return JointModes(structures, np.sqrt(variances[kept]), float(variances.sum()))


def _space_of(matched: MatchedStructure, fitted: np.ndarray, keep_size: bool, on_atlas: bool) -> ShapeSpace:
    if not on_atlas:
        return ShapeSpace.of(matched.template.surface(), matched.points[np.isin(matched.rows, fitted)], keep_size)
    assert matched.template.atlas_structure is not None
    vertices = population_of(matched.template.atlas_structure, keep_size=keep_size)[0]
    return ShapeSpace(Surface(vertices - vertices.mean(0), matched.template.faces), keep_size)


def _weighted(space: ShapeSpace, variation: np.ndarray, structures: int) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's weight, and the weighted heights. One structure's distances are RMS millimetres."""
    weights = np.sqrt(space.mean.vertex_areas / space.mean.area)
    heights = space.normal_displacements(variation)
    if structures > 1:
        weights = weights / (np.linalg.norm(heights * weights) * np.sqrt(structures) + 1e-12)
    return weights, heights * weights


def _outward_signs(directions: Sequence[np.ndarray], weights: Sequence[np.ndarray]) -> np.ndarray:
    """A mode points the way in which the shapes grow."""
    growth = np.sum([rows @ areas for rows, areas in zip(directions, weights, strict=True)], axis=0)
    return np.where(growth < 0, -1, 1)[:, None]
