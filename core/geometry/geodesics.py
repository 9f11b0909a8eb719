"""Distances along a surface, as shortest paths with steps of up to two edges."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from homolog.core.geometry.surface import Surface, lengths


def geodesic_distances(surface: Surface, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """In mm, between pairs of vertices. Infinite between separate pieces."""
    reach = (surface.edge_use + surface.edge_use @ surface.edge_use).tocoo()
    steps = lengths(surface.vertices[reach.row] - surface.vertices[reach.col]) + 1e-12
    graph = sparse.csr_matrix((steps, (reach.row, reach.col)))
    distances = np.full(len(starts), np.inf)
    # Most pairs are close, so a short search settles them. One start at a time lets other threads run.
    for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
        straight = float(np.linalg.norm(surface.vertices[start] - surface.vertices[end]))
        for limit in (2 * straight + 1e-9, np.inf):
            if np.isinf(distances[row]):
                distances[row] = dijkstra(graph, indices=start, limit=limit)[end]
    return distances
