"""The volumes of a structure's parts in every subject, such as head, body and tail."""

from __future__ import annotations

from itertools import permutations

import numpy as np

from homolog.core.anatomy.layout import Layout
from homolog.core.geometry.surface import Surface, dots


def part_shares(mean: Surface, layout: Layout, points: np.ndarray) -> dict[str, np.ndarray]:
    """Each part's share of the volume that the corresponding `points` (subjects, n, 3) enclose.

    A fan from the middle of each border closes the parts. So the shares are exact for any small change, and sum to one.
    """
    names = list(dict.fromkeys(filter(None, layout.key.parts)))
    if len(names) < 2 or not mean.is_closed:
        return {}
    of_vertices = np.array([names.index(part) for part in layout.key.parts])[layout.regions]
    of_faces = np.median(of_vertices[mean.faces], axis=1).astype(int)
    edges = np.stack([mean.faces, np.roll(mean.faces, -1, axis=1)], 2).reshape(-1, 2)
    of_edges = of_faces.repeat(3)
    part_at = dict(zip(map(tuple, edges.tolist()), of_edges.tolist(), strict=True))
    across = np.array([part_at[end, start] for start, end in edges.tolist()])
    pairs = permutations(range(len(names)), 2)
    borders = [(part, edges[(of_edges == part) & (across == other)]) for part, other in pairs]
    volumes = np.zeros((len(points), len(names)))
    for row, placed in enumerate(points):
        centred = placed - placed.mean(0)
        first, second, third = centred[mean.faces.T]
        volumes[row] = np.bincount(of_faces, dots(first, np.cross(second, third)), len(names))
        for part, border in borders:
            if len(border):
                start, end = centred[border.T]
                volumes[row, part] += (start + end).mean(0) / 2 @ np.cross(end, start).sum(0)
    shares = volumes / volumes.sum(1, keepdims=True)
    return dict(zip(names, np.where(shares > 0, shares, np.nan).T, strict=True))
