"""Shortest paths from many nodes of a graph at once, to three places."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from homolog.core.base.compiled import kernel

# The distance between pieces that no path joins.
FAR = 10.0
# Lengths are 16-bit multiples of this, and sources go in blocks, so that a node's distances fill a few registers.
GRAIN = 1 / 1600
BLOCK = 128
# Paths are final once a pass shortens none by this many grains.
SETTLED = 8


def path_lengths(graph: sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """(sources, nodes), no longer than FAR."""
    count = graph.shape[0]
    starts, ends = (indices.astype(np.uint32) for indices in (graph.indptr, graph.indices))
    steps = np.rint(np.minimum(graph.data, FAR) / GRAIN).astype(np.int16)
    outward = np.argsort(dijkstra(graph, indices=0))
    blocks = np.full((len(sources) // BLOCK + 1, count, BLOCK), FAR / GRAIN, np.int16)
    block, column = np.divmod(np.arange(len(sources)), BLOCK)
    blocks[block, sources, column] = 0
    for distances in blocks:
        order = outward
        while _relax(starts, ends, steps, order, distances):
            order = order[::-1].copy()
    return np.float32(GRAIN) * blocks.mT.reshape(-1, count)[: len(sources)]


@kernel()
def _relax(starts: np.ndarray, ends: np.ndarray, steps: np.ndarray, order: np.ndarray, distances: np.ndarray) -> bool:
    """A pass of Bellman and Ford's method, which vectorises as Dijkstra's does not. Says if a path got shorter."""
    shortest = np.empty(BLOCK, np.int16)
    gain = np.int16(0)
    for node in order:
        for source in range(BLOCK):
            shortest[source] = distances[node, source]
        for edge in range(starts[node], starts[node + 1]):
            other = ends[edge]
            step = steps[edge]
            for source in range(BLOCK):
                shortest[source] = min(shortest[source], np.int16(distances[other, source] + step))
        for source in range(BLOCK):
            gain = max(gain, np.int16(distances[node, source] - shortest[source]))
            distances[node, source] = shortest[source]
    return bool(gain >= SETTLED)
