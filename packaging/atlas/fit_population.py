"""Writes resources/atlas/population.npz, for the shipped atlas. Run it after fit_shapes.py.

    python packaging/atlas/fit_population.py DATA WORK

It keeps the leading factors of the people's covariance, and no person's own scores.
"""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from fit_shapes import atlas_people
from people import Person

from homolog.core.analysis.study.atlas_templates import template_of
from homolog.core.analysis.study.template_matches import match_subjects
from homolog.core.atlas.population import RECORD
from homolog.core.atlas.shapes import AtlasStructure, shipped_atlas
from homolog.core.base.progress import Progress
from homolog.core.base.threads import one_blas_thread
from homolog.core.stats import kendall
from homolog.core.stats.shape_space import ShapeSpace

FACTORS = 60


def sizes_and_scores(people: list[Person], structure: AtlasStructure) -> np.ndarray:
    """(people, 1 + modes), and NaN for those who lack it. The people's right structures are mirrored already."""
    name = structure.name
    left = structure if name.side == "left" else structure.mirror_image()
    mean = left.surface
    rows = [row for row, person in enumerate(people) if name.side in person.surfaces.get(name.kind, {})]
    surfaces = [people[row].surfaces[name.kind][name.side] for row in rows]
    points = np.array([match.points for match in match_subjects(surfaces, template_of(left), None, None, Progress())])
    space = ShapeSpace(mean.with_vertices(mean.vertices - mean.vertices.mean(0)), keep_size=False)
    scores = np.tensordot(space.displacements(points), left.directions, ((1, 2), (1, 2))) / left.spreads
    found = np.full((len(people), 1 + len(left.spreads)), np.nan)
    found[rows] = np.c_[np.log(kendall.preshape(points)[1] / space.size), scores]
    return found


def population_arrays(people: list[Person]) -> dict[str, np.ndarray]:
    """For each structure the mean, and then each factor's loadings. The two sources count alike."""
    counts = Counter(person.source for person in people)
    weights = np.array([1 / counts[person.source] for person in people]) / len(counts)
    means = {}
    rows = {}
    for name, structure in shipped_atlas().structures.items():
        values = sizes_and_scores(people, structure)
        known = np.isfinite(values[:, 0])
        means[name] = np.average(values[known], axis=0, weights=weights[known])
        rows[name] = np.nan_to_num(values - means[name]) * np.sqrt(weights / weights[known].sum())[:, None]
    # The factors are chosen by the millimetres that they move, with each structure counting alike.
    gram = np.zeros((len(people), len(people)))
    for name, structure in shipped_atlas().structures.items():
        moved = rows[name] * np.r_[kendall.preshape(structure.surface.vertices)[1], structure.spreads]
        gram += moved @ moved.T / np.sum(moved**2)
    factors = np.linalg.eigh(gram)[1][:, ::-1][:, :FACTORS].T
    return {name.text: np.vstack([means[name], factors @ rows[name]]).astype(np.float16) for name in rows}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    given = parser.parse_args()
    with one_blas_thread():
        arrays = population_arrays(atlas_people(given.data, given.work)[0])
    np.savez_compressed(Path(__file__).parents[2] / "resources" / RECORD, **arrays)
