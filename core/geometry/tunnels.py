"""The walls of narrow tunnels through a surface, such as a vessel leaves in a label."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from homolog.core.geometry.surface import Surface, dots, lengths, unit

SAMPLES = 3000
# A point is on a wall if the surface within this reach, as a share of the root of the area, hides this much of its sky.
REACH = 0.15
HIDDEN = 0.25
# More wall than this is the shape's own build, as in a ring or a folded sheet.
MOST_WALL = 0.2
# A wall's rim squared over its area: under 12 for a bore, and over 50 for a sulcus that is bridged here and there.
LONGEST_RIM = 30


def handle_count(surface: Surface) -> int:
    """The genus of a closed surface, by Euler's formula, and 0 for any other."""
    if not surface.is_closed:
        return 0
    pieces = connected_components(surface.edge_use, False)[0]
    return pieces - (len(surface.vertices) - len(surface.faces) // 2) // 2


def tunnel_walls(surface: Surface) -> np.ndarray:
    """Whether each vertex lies inside a tunnel. A hidden patch that is a disc is a mere pit, and one that is open
    along its length is a fold, which other people have too.
    """
    walls = np.zeros(len(surface.vertices), bool)
    if handle_count(surface) <= 0:
        return walls
    hidden = surface.smooth(_occlusion(surface), 2) > HIDDEN
    kept = sparse.diags_array(hidden.astype(float))
    edges = sparse.triu(kept @ surface.edge_use @ kept).tocsr()
    edges.eliminate_zeros()
    count, patches = connected_components(edges, False)
    faces = surface.faces[hidden[surface.faces].all(1)]
    euler = np.bincount(patches, 1 - np.diff(edges.indptr)) + np.bincount(patches[faces[:, 0]], minlength=count)
    rims = _rim_lengths(Surface(surface.vertices, faces), patches)
    areas = np.bincount(patches, surface.vertex_areas)
    rings = ((euler <= 0) & (rims**2 < LONGEST_RIM * areas))[patches]
    return rings if surface.vertex_areas @ rings < MOST_WALL * surface.area else walls


def _rim_lengths(surface: Surface, patches: np.ndarray) -> np.ndarray:
    """For each patch, the length of the edges that only one triangle has."""
    starts, ends = sparse.triu(surface.edge_use == 1).nonzero()
    return np.bincount(patches[starts], lengths(surface.vertices[starts] - surface.vertices[ends]), patches.max() + 1)


def _occlusion(surface: Surface) -> np.ndarray:
    """For each vertex, the summed form factors of the nearby surface that faces it."""
    sites = surface.random_points(SAMPLES, np.random.default_rng(0))
    points = surface.positions(sites) / surface.size
    normals = unit(surface.face_vectors[sites.faces])
    first, second = KDTree(points).query_pairs(REACH, output_type="ndarray").T
    steps = points[second] - points[first]
    squares = dots(steps, steps) + 1e-12
    cosines = np.maximum(dots(steps, normals[first]), 0) * np.maximum(-dots(steps, normals[second]), 0) / squares
    factors = cosines / (np.pi * squares * SAMPLES + 1)
    occlusion = np.bincount(first, factors, SAMPLES) + np.bincount(second, factors, SAMPLES)
    # The normals keep a vertex from taking the value of the far side of a thin part.
    keys = np.c_[surface.vertices / surface.size, 0.03 * surface.vertex_normals]
    return occlusion[KDTree(np.c_[points, 0.03 * normals]).query(keys)[1]]
