"""Imperfect meshes and masks made fit for matching, with a sentence for each repair."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from homolog.core.geometry.simplify import without_unused_vertices
from homolog.core.geometry.surface import Surface, dots, lengths
from homolog.core.geometry.tunnels import handle_count

# Specks and cavities are removed, smallest first, until they would amount to more than this share of the whole.
NEGLIGIBLE = 0.0125
COINCIDENT = 1e-6


@dataclass(frozen=True, eq=False)
class Repaired:
    """`used` are the old numbers of the new vertices. `stand_ins` and `dropped` have a row for each old vertex.

    `rewound` has all the old vertices and triangles, each facing as it does in the repaired surface.
    """

    surface: Surface
    rewound: Surface
    used: np.ndarray
    stand_ins: np.ndarray
    dropped: np.ndarray
    notes: tuple[str, ...]


def counted(count: int | np.integer, thing: str) -> str:
    plural = {"vertex": "vertices", "cavity": "cavities"}.get(last := thing.split()[-1], last + "s")
    return f"{count:,} {thing if count == 1 else thing.removesuffix(last) + plural}"


def repair_mask(mask: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Without its specks and small cavities."""
    notes = []
    total = mask.sum()
    mask = np.pad(mask, 1)
    for inside, thing, verb in ((True, "stray island", "Left out"), (False, "cavity", "Filled")):
        pieces, count = ndimage.label(mask == inside)
        sizes = np.bincount(pieces.ravel())[1:].astype(float)
        sizes[sizes.argmax() if inside else 0] = np.inf
        small = _negligible(sizes, total)
        if small.any():
            mask[np.r_[False, small][pieces]] = not inside
            notes.append(f"{verb} {counted(small.sum(), thing)} of {counted(int(sizes[small].sum()), 'voxel')} in all.")
        if (kept := count - small.sum()) > 1:
            notes.append(
                f"The structure is in {kept} pieces." if inside else f"It has {counted(kept - 1, 'large cavity')}."
            )
    return mask[1:-1, 1:-1, 1:-1], tuple(notes)


def _negligible(sizes: np.ndarray, total: float) -> np.ndarray:
    order = np.argsort(sizes, kind="stable")
    small = np.zeros(len(sizes), bool)
    small[order] = np.cumsum(sizes[order]) <= NEGLIGIBLE * total
    return small


def coincident(points: np.ndarray) -> np.ndarray:
    """For each point, the lowest index of those at the same place, within rounding."""
    distinct, first, members = np.unique(points, axis=0, return_index=True, return_inverse=True)
    reach = COINCIDENT * np.ptp(np.quantile(points, [0.05, 0.95], axis=0), axis=0).max()
    pairs = KDTree(distinct).query_pairs(reach, output_type="ndarray")
    groups = components(pairs[:, 0], pairs[:, 1], len(distinct))
    lowest = np.full(groups.max() + 1, len(points))
    np.minimum.at(lowest, groups, first)
    return lowest[groups[members]]


def components(starts: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` nodes, the number of the piece that these links join it to."""
    return connected_components(sparse.coo_array((np.ones(len(starts)), (starts, ends)), (count, count)), False)[1]


def repair_mesh(stored: Surface) -> Repaired | None:
    """Welded, without empty triangles and specks, and wound outward. None if no surface is left."""
    notes = []
    count = len(stored.vertices)
    welded = coincident(stored.vertices)
    if doubles := np.count_nonzero(welded != np.arange(count)):
        notes.append(f"Joined {counted(doubles, 'duplicate vertex')}.")
    _, firsts, twins = np.unique(np.sort(welded[stored.faces]), axis=0, return_index=True, return_inverse=True)
    rows = np.sort(firsts)
    areas = Surface(stored.vertices, welded[stored.faces[rows]]).face_areas
    rows = rows[areas > 1e-12 * areas.mean()]
    faces = welded[stored.faces[rows]]
    if len(faces) < 4:
        return None
    if len(faces) < len(stored.faces):
        notes.append(f"Left out {counted(len(stored.faces) - len(faces), 'empty or repeated triangle')}.")

    pieces = components(faces.ravel(), np.roll(faces, 1, axis=1).ravel(), count)[faces[:, 0]]
    pieces = np.unique(pieces, return_inverse=True)[1]
    areas = np.bincount(pieces, Surface(stored.vertices, faces).face_areas)
    if (specks := _negligible(areas, areas.sum())).any():
        notes.append(
            f"Left out {counted(specks.sum(), 'stray island')}, {areas[specks].sum() / areas.sum():.1%} of the area."
        )
    if (kept := np.count_nonzero(~specks)) > 1:
        notes.append(f"The structure is in {kept} pieces.")
    surface, used = without_unused_vertices(Surface(stored.vertices, faces[~specks[pieces]]))
    if unused := count - len(np.unique(stored.faces)):
        notes.append(f"Found {counted(unused, 'loose vertex')} in no triangle.")

    flipped = _wrongly_wound(surface)
    if flipped.any():
        notes.append(
            "Turned the surface right side out."
            if flipped.all()
            else f"Turned {counted(flipped.sum(), 'flipped triangle')}."
        )
        surface = Surface(surface.vertices, np.where(flipped[:, None], surface.faces[:, ::-1], surface.faces))
    stand_ins = np.full(count, -1)
    stand_ins[used] = np.arange(len(used))
    stand_ins = stand_ins[welded]
    dropped = stand_ins < 0
    if dropped.any():
        stand_ins[dropped] = KDTree(surface.vertices).query(stored.vertices[dropped])[1]
    outward = stored.face_vectors.copy()
    outward[rows[~specks[pieces]]] = surface.face_vectors
    inward = dots(stored.face_vectors, outward[firsts[twins]]) < 0
    rewound = Surface(stored.vertices, np.where(inward[:, None], stored.faces[:, ::-1], stored.faces))
    return Repaired(surface, rewound, used, stand_ins, dropped, tuple(notes))


def _wrongly_wound(surface: Surface) -> np.ndarray:
    faces = surface.faces
    count = len(surface.faces)
    starts = faces.ravel()
    ends = np.roll(faces, -1, axis=1).ravel()
    keys = np.minimum(starts, ends) * len(surface.vertices) + np.maximum(starts, ends)
    order = np.argsort(keys, kind="stable")
    _, first, uses = np.unique(keys[order], return_index=True, return_counts=True)
    edges = order[first[uses == 2]]
    twins = order[first[uses == 2] + 1]
    # Each triangle has two sides. Sides joined across edges form the sheets of the surface.
    clash = starts[edges] == starts[twins]
    here = edges // 3
    there = twins // 3
    sides = components(np.r_[here, here + count], np.r_[there + count * clash, there + count * ~clash], 2 * count)
    front = sides[:count]
    back = sides[count:]
    flipped = front > back
    sheets = np.unique(np.minimum(front, back), return_inverse=True)[1]
    signs = np.where(flipped, -1, 1)
    areas = np.bincount(sheets, surface.face_areas)
    middles = surface.vertices[faces].mean(1)
    centres = np.transpose([np.bincount(sheets, surface.face_areas * axis) for axis in middles.T]) / areas[:, None]
    volumes = np.bincount(sheets, signs * dots(middles - centres[sheets], surface.face_vectors)) / 3
    # A sheet too flat to have an inside keeps the winding of most of its area.
    majority = np.bincount(sheets, signs * surface.face_areas)
    flipped ^= (np.where(np.abs(volumes) > 0.003 * areas**1.5, volumes, majority) < 0)[sheets]
    main = sheets == areas.argmax()
    outer = surface.face_vectors[main] * np.where(flipped[main], -1, 1)[:, None]
    for sheet in np.flatnonzero(areas > NEGLIGIBLE * areas.sum()):
        if sheet != areas.argmax() and _encloses(middles[main], outer, middles[sheets == sheet]):
            flipped ^= sheets == sheet
    return flipped


def _encloses(middles: np.ndarray, face_vectors: np.ndarray, points: np.ndarray) -> bool:
    """By the winding number, at a few of the points. The wall of a cavity faces into the cavity."""
    offsets = (middles - point for point in points[:: max(len(points) // 5, 1)])
    return all((dots(offset, face_vectors) / (lengths(offset) ** 3 + 1e-300)).sum() > 2 * np.pi for offset in offsets)


def topology_notes(surface: Surface) -> tuple[str, ...]:
    """What is left imperfect. Matching tolerates all of it."""
    uses = sparse.triu(surface.edge_use).data
    notes = [
        f"Its surface {fault} along {counted(count, 'edge')}."
        for count, fault in ((np.sum(uses == 1), "is open"), (np.sum(uses > 2), "branches"))
        if count
    ]
    if (handles := handle_count(surface)) > 0:
        notes.append(f"It has {counted(handles, 'hole')} right through it, as a ring has.")
    return tuple(notes)
