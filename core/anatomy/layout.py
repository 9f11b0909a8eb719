"""Regions laid out on one shape by rule, so that every run finds the same ones, and their key."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

from homolog.core.anatomy.names import recognised
from homolog.core.anatomy.plans import THIRDS, Plan, plan_for
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.unrolling import Unrolled, covariance_of, unrolled
from homolog.core.base.results import Result
from homolog.core.geometry.surface import Surface, lengths
from homolog.core.geometry.transform import MIRROR, Similarity

# The chart that the regions tile, as half its width and half its height in the latent space's units.
CHART = np.array([3.3, 2.6])
# A piece of a region is an island, and goes to its neighbours, if it is under this share of the largest piece.
ISLAND = 0.35
CELLS_OF_BENT_SHAPES = 16
# How the name of a part that the first shape lacks begins.
EXTRA_PART = "extra part, "


@dataclass(frozen=True, eq=False, repr=False)
class RegionKey(Result):
    """For each region, in the order of their numbers from 1: its name, or nothing, and the coarser part it is of.

    In the latent space each has its place at one of `centres` (regions, 2), in a cell of `sizes`. `cells` has its
    column and its row there, or -1 for none. `columns` and `rows` name those, and `axes` say what they run along.
    """

    names: tuple[str, ...]
    parts: tuple[str, ...]
    centres: np.ndarray
    sizes: np.ndarray
    cells: np.ndarray
    columns: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()
    axes: tuple[str, ...] = ()

    @property
    def extras(self) -> np.ndarray:
        """The numbers of the regions that the shape of the layout lacks, which lie above the chart."""
        return 1 + np.flatnonzero(self.centres[:, 1] > CHART[1])

    def only(self, kept: np.ndarray) -> RegionKey:
        names, parts = (tuple(texts[index] for index in kept) for texts in (self.names, self.parts))
        return replace(
            self, names=names, parts=parts, centres=self.centres[kept], sizes=self.sizes[kept], cells=self.cells[kept]
        )

    def with_extra(self, name: str, centre: np.ndarray, size: np.ndarray) -> RegionKey:
        return replace(
            self,
            names=(*self.names, name),
            parts=(*self.parts, name if any(self.parts) else ""),
            centres=np.vstack([self.centres, centre]),
            sizes=np.vstack([self.sizes, size]),
            cells=np.vstack([self.cells, [-1, -1]]),
        )


@dataclass(frozen=True, eq=False)
class Layout:
    """Each vertex's region, as its index in the `key`, and its place on the `chart` (vertices, 2)."""

    regions: np.ndarray
    chart: np.ndarray
    key: RegionKey


def lay_out(shape: Shape, detail: float = 1.0, *, whole: bool = True, articulated: bool = False) -> Layout:
    """Only a `whole` structure has the parts of its kind. Without anatomical axes, no region has a name."""
    surface = shape.surface
    if articulated:
        return _geodesic_cells(surface, max(round(CELLS_OF_BENT_SHAPES * detail), 2))
    if shape.space is None:
        layout = by_plan(_in_principal_axes(surface), THIRDS, detail)
        blank = ("",) * len(layout.key.names)
        key = replace(layout.key, names=blank, parts=blank, columns=(), rows=(), axes=("along the shape", "round it"))
        return replace(layout, key=key)
    side = shape.known_side
    plan = plan_for(recognised(shape.structure) if whole else None, side, np.sqrt(np.diag(covariance_of(surface))))
    return by_plan(MIRROR.move(surface) if side == "right" else surface, plan, detail)


def _in_principal_axes(surface: Surface) -> Surface:
    """With its longest axis from front to back and its shortest upright, each pointing to the longer tail."""
    axes = np.linalg.eigh(covariance_of(surface))[1][:, [1, 2, 0]]
    skews = surface.vertex_areas @ ((surface.vertices - surface.centre) @ axes) ** 3
    return Similarity((axes * np.where(skews < 0, 1, -1)).T).move(surface)


def by_plan(surface: Surface, plan: Plan, detail: float) -> Layout:
    """Of a left structure. More detail cuts each segment into rings, and less joins sectors."""
    places = unrolled(surface, plan)
    rings = max(round(detail), 1)
    sectors = plan.sectors if detail >= 0.75 else plan.halves if detail >= 0.4 else ("",)
    columns = [(segment, ring) for segment in plan.segments for ring in range(1 if segment.cap else rings)]
    column_places, row_places = _grid_places(places, plan, rings, len(sectors))
    column = np.minimum(column_places.astype(int), len(columns) - 1)
    in_cap = np.array([segment.cap for segment, _ in columns])[column]
    row = np.where(in_cap, -1, np.minimum(row_places.astype(int), len(sectors) - 1))
    cells, regions = np.unique(np.c_[column, row], axis=0, return_inverse=True)

    size = 2 * CHART / [len(columns), len(sectors)]
    middle = np.array([len(columns), len(sectors)]) / 2
    # A cap has no way round, and lies in the middle row.
    centres = (np.where(cells < 0, middle, cells + 0.5) - middle) * size * [1, -1]
    chart = (np.c_[column_places, row_places] - middle) * size * [1, -1]
    chart[in_cap, 1] /= len(sectors)
    titles = [segment.name if rings == 1 or segment.cap else f"{segment.name} {ring + 1}" for segment, ring in columns]
    words = [(titles[place], sectors[turn] if turn >= 0 else "") for place, turn in cells.tolist()]
    key = RegionKey(
        names=tuple(", ".join(filter(None, pair)) for pair in words),
        parts=tuple(columns[place][0].part for place in cells[:, 0]),
        centres=centres,
        sizes=np.tile(size, (len(cells), 1)),
        cells=cells,
        columns=tuple(title.split(", ")[-1] for title in titles),
        rows=sectors,
        axes=("{} to {}".format(*plan.ends), "round it"),
    )
    kept, regions = np.unique(without_islands(surface, regions), return_inverse=True)
    return Layout(regions, chart, key.only(kept))


def _grid_places(places: Unrolled, plan: Plan, rings: int, sectors: int) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's column and row, with the fraction of the way through them."""
    firsts = np.cumsum([0, *(1 if segment.cap else rings for segment in plan.segments)])
    # Halves always part at the sides, also where the four sectors are walls.
    around = (places.around - plan.walls / 8) % 1 if sectors == 2 else places.around
    return np.interp(places.along, np.r_[0, places.borders], firsts - 1e-9 * (firsts > 0)), around * sectors


def _graph(surface: Surface) -> coo_array:
    edges = surface.edge_use.tocoo()
    return coo_array(
        (lengths(surface.vertices[edges.row] - surface.vertices[edges.col]) + 1e-9, edges.coords), edges.shape
    )


def pieces_of(surface: Surface, labels: np.ndarray) -> np.ndarray:
    """For each vertex, the number of its connected piece of one label."""
    edges = surface.edge_use.tocoo()
    same = labels[edges.row] == labels[edges.col]
    return connected_components(
        coo_array((same[same], (edges.row[same], edges.col[same])), edges.shape), directed=False
    )[1]


def without_islands(surface: Surface, regions: np.ndarray) -> np.ndarray:
    pieces = pieces_of(surface, regions)
    areas = np.bincount(pieces, surface.vertex_areas)[pieces]
    largest = np.zeros(regions.max() + 1)
    np.maximum.at(largest, regions, areas)
    mainland = np.flatnonzero(areas >= ISLAND * largest[regions])
    nearest = dijkstra(_graph(surface), False, mainland, return_predecessors=True, min_only=True)[2]
    # A separate piece of the surface has no mainland to go to.
    return np.where(nearest >= 0, regions[np.maximum(nearest, 0)], regions)


def _geodesic_cells(surface: Surface, count: int) -> Layout:
    """A jointed body has no one long axis. Its cells lie round points that are far apart along the surface."""
    from scipy.optimize import linear_sum_assignment

    graph = _graph(surface).tocsr()
    seeds = [int(lengths(surface.vertices - surface.centre).argmin())]
    distances = []
    for _ in range(min(count, len(surface.vertices))):
        paths = dijkstra(graph, False, seeds[-1])
        # Another piece of the surface counts as far away.
        far_away = 3 * surface.size + lengths(surface.vertices - surface.vertices[seeds[-1]])
        distances.append(np.where(np.isfinite(paths), paths, far_away))
        seeds.append(int(np.min(distances, axis=0).argmax()))
    regions = np.argmin(distances, axis=0)

    # Classical scaling puts neighbours near each other, and each then gets a cell of a grid to itself.
    squares = np.array(distances)[:, seeds[:-1]] ** 2
    squares -= squares.mean(0)
    scaled = np.linalg.eigh(squares.mean(1, keepdims=True) - squares)[1][:, :-3:-1]
    scaled *= np.where(scaled[1] < 0, -1, 1) * CHART / np.abs(scaled).max(0)
    side = int(np.ceil(np.sqrt(1.3 * len(scaled))))
    size = 2 * CHART / side
    grid = (np.indices((side, side)).reshape(2, -1).T + 0.5) * size - CHART
    centres = grid[linear_sum_assignment(((scaled[:, None] - grid) ** 2).sum(2))[1]]
    blank = ("",) * len(centres)
    key = RegionKey(blank, blank, centres, np.tile(size, (len(centres), 1)), np.full((len(centres), 2), -1))
    return Layout(regions, centres[regions], key)
