"""The draws of what is anatomical in a match: counterparts, displacements and the volumes of parts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from homolog.core.analysis.change.movement import Movement, baseline_of, heights_above
from homolog.core.analysis.matching.regions import parts_of_regions, vertex_volumes
from homolog.core.anatomy.shape import Shape
from homolog.core.clustering.result import Clustering
from homolog.core.registration.correspondence import Correspondence


def drawn_matches(
    shapes: Sequence[Shape], correspondence: Correspondence, moved: Sequence[Movement], clustering: Clustering
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's counterpart (chains, draws, points, 3) in the reference's file, and its mm from the baseline."""
    chains, count = len(clustering.chains), len(clustering.chains[0].kept)
    draws = np.arange(chains * count)
    baseline = baseline_of(shapes)
    positions = []
    heights = []
    for index, (shape, vertices) in enumerate(zip(shapes, clustering.model.vertices, strict=True)):
        repeated = vertices.repeat(len(draws))
        drawn = {
            target: correspondence.drawn_points(index, target, vertices, draws) for target in {0, baseline} - {index}
        }
        positions.append(shapes[0].surface.positions(drawn[0]) if index else shape.surface.vertices[repeated])
        if index == baseline:
            heights.append(np.zeros(len(repeated)))
        else:
            earlier = shapes[baseline].surface
            heights.append(heights_above(shape.surface, repeated, moved[index].pose, earlier, drawn[baseline]))
    matches = shapes[0].to_file(np.vstack(positions)).reshape(-1, chains, count, 3)
    return np.moveaxis(matches, 0, 2), np.moveaxis(np.concatenate(heights).reshape(-1, chains, count), 0, 2)


def drawn_part_volumes(
    shapes: Sequence[Shape], clustering: Clustering, reported: dict[str, tuple[float, ...]]
) -> np.ndarray:
    """(chains, draws, shapes, parts) in ml: the `reported` ones, with the scatter that the samples' borders give."""
    model = clustering.model
    assert model.guide is not None
    part_of = parts_of_regions(model.guide, list(reported))
    samples = [sample for chain in clustering.chains for sample in chain.kept]
    volumes = np.zeros((len(samples), len(shapes), len(reported)))
    for index, of_vertices in enumerate(map(vertex_volumes, shapes)):
        for number, sample in enumerate(samples):
            parts = part_of[model.regions(sample, index, number)]
            volumes[number, index] = np.bincount(parts, of_vertices, len(reported))
    volumes += np.transpose(list(reported.values())) - volumes.mean(0)
    return volumes.reshape(len(clustering.chains), -1, *volumes.shape[1:])
