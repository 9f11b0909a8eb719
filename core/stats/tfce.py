"""Smith and Nichols's threshold-free cluster enhancement on a surface, with extent as area and the integral exact."""

from __future__ import annotations

import numpy as np

from homolog.core.compiled import kernel
from homolog.core.geometry.surface import Surface


def enhanced(maps: np.ndarray, surface: Surface) -> np.ndarray:
    """For each of the signed `maps` (maps, vertices), the integral of √area × h² over the heights h up to a vertex's.

    The area is that of the vertex's cluster at that height. Clusters of opposite sign never join.
    """
    edges = surface.edge_use
    highest_first = np.argsort(-np.abs(maps).astype(np.float32), axis=1)
    starts, neighbours = (own.astype(np.uint32) for own in (edges.indptr, edges.indices))
    return _enhanced(np.ascontiguousarray(maps), highest_first, np.array(surface.vertex_areas), starts, neighbours)


@kernel()
def _enhanced(
    maps: np.ndarray, highest_first: np.ndarray, areas: np.ndarray, starts: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """As the threshold sinks, each vertex in turn becomes the root of the clusters that it touches.

    Its cluster keeps that area down to the height of its `parent`, the next vertex to join. So its score is its
    parent's and that one stretch of the integral.
    """
    count = len(areas)
    scores = np.empty(maps.shape)
    roots = np.empty(count, np.uint32)
    parents = np.empty(count, np.uint32)
    extents = np.empty(count)
    signs = np.empty(count, np.int8)
    for row in range(len(maps)):
        heights = maps[row]
        signs[:] = 0
        for place in range(count):
            vertex = np.uint32(highest_first[row, place])
            sign = 1 if heights[vertex] > 0 else -1
            roots[vertex] = parents[vertex] = vertex
            extent = areas[vertex]
            for edge in range(starts[vertex], starts[vertex + 1]):
                root = neighbours[edge]
                if signs[root] == sign:
                    while roots[root] != root:
                        above = roots[root]
                        roots[root] = vertex
                        root = above
                    if root != vertex:
                        roots[root] = parents[root] = vertex
                        extent += extents[root]
            signs[vertex] = sign
            extents[vertex] = extent
        for place in range(count - 1, -1, -1):
            vertex = np.uint32(highest_first[row, place])
            parent = parents[vertex]
            below = floor = 0.0
            if parent != vertex:
                below = scores[row, parent]
                floor = abs(heights[parent])
            scores[row, vertex] = below + np.sqrt(extents[vertex]) * (abs(heights[vertex]) ** 3 - floor**3) / 3
    return scores
