"""Smith and Nichols's threshold-free cluster enhancement on a surface, with extent as area and the integral exact."""

from __future__ import annotations

import numpy as np

from homolog.core.base.compiled import kernel
from homolog.core.geometry.surface import Surface

# Heights below this add little to any peak's score, and are two thirds of a map of noise and of the work.
START = 1.0


def enhanced(maps: np.ndarray, surface: Surface) -> np.ndarray:
    """Of signed `maps` (maps, vertices): the cube root of the integral of √area × h², from START up to a vertex.

    The area is that of the vertex's cluster at the height h. Clusters of opposite sign never join. The root brings the
    score to the scale of t, whose tail is much the same from test to test.
    """
    edges = surface.edge_use
    highest_first = np.argsort(-np.abs(maps).astype(np.float32), axis=1)
    starts, neighbours = (indices.astype(np.uint32) for indices in (edges.indptr, edges.indices))
    return _enhanced(np.ascontiguousarray(maps), highest_first, np.array(surface.vertex_areas), starts, neighbours)


@kernel()
def _enhanced(
    maps: np.ndarray, highest_first: np.ndarray, areas: np.ndarray, starts: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """As the threshold sinks, each vertex in turn becomes the root of the clusters that it touches.

    Its cluster keeps that area down to the height of its `parent`, the next vertex to join. So its integral is its
    parent's and that one stretch of the integral.
    """
    count = len(areas)
    scores = np.zeros(maps.shape)
    integrals = np.empty(count)
    roots = np.empty(count, np.uint32)
    parents = np.empty(count, np.uint32)
    extents = np.empty(count)
    signs = np.empty(count, np.int8)
    for row in range(len(maps)):
        heights = maps[row]
        signs[:] = 0
        above_start = 0
        for height in heights:
            above_start += abs(height) > START
        for place in range(above_start):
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
        for place in range(above_start - 1, -1, -1):
            vertex = np.uint32(highest_first[row, place])
            parent = parents[vertex]
            below = 0.0
            floor = START
            if parent != vertex:
                below = integrals[parent]
                floor = abs(heights[parent])
            integrals[vertex] = below + np.sqrt(extents[vertex]) * (abs(heights[vertex]) ** 3 - floor**3) / 3
            scores[row, vertex] = np.cbrt(integrals[vertex])
    return scores
