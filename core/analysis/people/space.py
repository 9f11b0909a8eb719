"""A space of people: each shape's place on a plane, and the shape at each place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from homolog.core.analysis.people.curved import CURVED, CurvedPlane, curved_plane
from homolog.core.analysis.people.kinds import Kinds
from homolog.core.analysis.people.marks import Marks
from homolog.core.analysis.people.modes import JointModes, StructureModes, joint_modes
from homolog.core.analysis.people.newcomers import with_newcomer
from homolog.core.analysis.people.planes import FlatPlane, flat_plane, offered_axes
from homolog.core.analysis.study.described import Column
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.visit import Visit
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress, Reporter
from homolog.core.base.results import Result
from homolog.core.base.threads import one_blas_thread
from homolog.core.geometry.surface import Surface, joined

if TYPE_CHECKING:
    import pandas as pd
    import pyvista as pv

FIRST_AXES = ("mode 1", "mode 2")
CLUSTER = "cluster"
NEIGHBOURS = 5
EXPORTED_MODES = 10
SIMULATED_PEOPLE = 2000
# In SD: the shapes at an axis's ends lie this far out. A place is guessed if no mark is this near.
END = 2.0
NEAR = 1.0
# In SD of the atlas's people: where the modes are theirs, a place within this is known without any mark.
POPULATION_REACH = 3.0
NAMED_MOVES = 2


@dataclass(frozen=True)
class Move:
    """What an axis does to a region, or to one of several structures: its mean movement outward, in mm per SD."""

    name: str
    millimetres: float


@dataclass(frozen=True, eq=False, repr=False)
class PeopleSpace(Result):
    """Shapes as marks on a plane, in SD of its axes. `places` are (marks, 2), and `drawn_places` (draws, marks, 2)."""

    marks: Marks
    modes: JointModes
    scores: np.ndarray
    drawn_scores: np.ndarray
    plane: FlatPlane | CurvedPlane

    @classmethod
    def of(cls, marks: Marks, *, keep_size: bool) -> PeopleSpace:
        modes = joint_modes(marks, keep_size=keep_size)
        scores, drawn = modes.scores(len(marks.ids))
        return cls(marks, modes, scores, drawn, flat_plane(list(FIRST_AXES), marks, scores, modes.spreads))

    def __repr__(self) -> str:
        return f"<PeopleSpace of {len(self.ids)} shapes, on {' and '.join(self.axes)}>"

    @property
    def ids(self) -> tuple[str, ...]:
        return self.marks.ids

    @property
    def structures(self) -> tuple[StructureModes, ...]:
        return self.modes.structures

    @property
    def axes(self) -> tuple[str, str]:
        return self.plane.names

    @cached_property
    def offered_axes(self) -> list[str]:
        return offered_axes(self.marks, len(self.modes.spreads))

    @cached_property
    def _located(self) -> tuple[np.ndarray, np.ndarray]:
        return self.plane.located(self.scores, self.drawn_scores)

    @property
    def places(self) -> np.ndarray:
        return self._located[0]

    @property
    def drawn_places(self) -> np.ndarray:
        return self._located[1]

    @property
    def kinds(self) -> Kinds | None:
        """Only the curved map looks for clusters."""
        return self.plane.kinds if isinstance(self.plane, CurvedPlane) else None

    @cached_property
    def columns(self) -> dict[str, Column]:
        """With the clusters, if there are any."""
        if not isinstance(self.plane, CurvedPlane) or not self.plane.kinds.found:
            return self.marks.columns
        kinds = self.plane.kinds
        values = np.full(len(self.ids), np.nan)
        values[self.plane.rows] = np.where(kinds.labels > 0, kinds.labels - 1, np.nan)
        heading = f"{CLUSTER} of the map" if CLUSTER in self.marks.columns else CLUSTER
        return self.marks.columns | {heading: Column(values, tuple(map(str, range(1, kinds.count + 1))))}

    def on_axes(self, *axes: str, progress: Reporter = None) -> PeopleSpace:
        """The same shapes on "curved", or on one or two of `offered_axes`. No shape is matched again."""
        if not 0 < len(axes) < 3 or not all(isinstance(axis, str) for axis in axes) or CURVED in axes[1:]:
            raise InputError("axes", "they do not make a plane", f'Name one or two, or "{CURVED}" alone')
        if axes[0] == CURVED and len(axes) > 1:
            raise InputError("axes", "the curved map has both its own", f'Give "{CURVED}" alone')
        with one_blas_thread():
            if axes == (CURVED,):
                return replace(self, plane=curved_plane(self.scores, self.marks.first_visits, Progress.of(progress)))
            return replace(self, plane=flat_plane(list(axes), self.marks, self.scores, self.modes.spreads))

    def placing(self, subject: Shape | Visit, name: str | None = None, *, progress: Reporter = None) -> PeopleSpace:
        """With one more mark, which changes no axis and no other place. Several structures need a whole `Visit`."""
        with one_blas_thread():
            marks, modes = with_newcomer(self.marks, self.modes, subject, name, Progress.of(progress))
        scores, drawn = modes.scores(len(marks.ids))
        return replace(self, marks=marks, modes=modes, scores=scores, drawn_scores=drawn)

    @cached_property
    def population(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The mean place of the atlas's people, and their covariance."""
        if self.modes.population is None:
            return None
        mean, factors = self.modes.population
        if isinstance(self.plane, FlatPlane):
            loadings = self.plane.place_of(factors)
            return self.plane.place_of(mean), loadings.T @ loadings
        simulated = mean + np.random.default_rng(0).normal(size=(SIMULATED_PEOPLE, len(factors))) @ factors
        places = self.plane.place_of(simulated)
        return places.mean(0), np.cov(places.T)

    @cached_property
    def _whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """The map to a frame in which the axes are independent, and the fitted marks there."""
        fitted = self.places[: self.marks.fitted]
        covariance = self.population[1] if self.marks.on_atlas and self.population else np.cov(fitted.T)
        whitening = np.linalg.cholesky(np.linalg.inv(covariance + 1e-3 * np.eye(2)))
        return whitening, fitted @ whitening

    def is_guess(self, place: Sequence[float] | np.ndarray) -> bool:
        """Whether the place is far from every shape that the space has learnt from."""
        whitening, marks = self._whitened
        at = np.asarray(place) @ whitening
        if self.marks.on_atlas:
            return bool(np.linalg.norm(at) > POPULATION_REACH)
        return bool(np.min(np.sum((marks - at) ** 2, axis=1)) > NEAR**2)

    def scores_at(self, place: Sequence[float] | np.ndarray) -> np.ndarray:
        place = np.asarray(place, float)
        if place.shape != (2,) or not np.isfinite(place).all():
            raise InputError("place", "it is not two numbers", "Give one for each axis, in SD")
        return self.plane.scores_at(place)

    def ends(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The scores at an axis's two ends, with the other axis left as it goes with this one."""
        if isinstance(self.plane, FlatPlane):
            high = END * self.modes.spreads**2 * self.plane.axes[axis].weights
            return -high, high
        low, high = (self.scores_at(np.eye(2)[axis] * np.quantile(self.places[:, axis], q)) for q in (0.025, 0.975))
        return low, high

    def share(self, axis: int) -> float:
        """Of the shapes' variance, that which goes with an axis."""
        if isinstance(self.plane, FlatPlane):
            return float(np.sum((self.ends(axis)[1] / END) ** 2) / self.modes.total_variance)
        along = np.array([self.scores_at(np.eye(2)[axis] * place) for place in self.plane.draws[0, :, axis]])
        return float(along.var(0).sum() / self.modes.total_variance)

    def moves(self, axis: int) -> list[Move]:
        """The regions that it moves most, or of several structures those that it moves most for their spread."""
        low, high = self.ends(axis)
        ranked: list[tuple[float, Move]] = []
        for structure in self.structures:
            heights = structure.heights_at((high - low) / (2 * END))
            areas = structure.space.mean.vertex_areas
            if len(self.structures) > 1:
                move = Move(structure.name.text, float(np.average(heights, weights=areas)))
                ranked.append((float(np.linalg.norm(heights * structure.weights)), move))
                continue
            regions = structure.layout.regions
            means = np.bincount(regions, areas * heights) / np.bincount(regions, areas)
            named = zip(structure.layout.key.names, means.tolist(), strict=True)
            ranked += [(abs(mean), Move(name, mean)) for name, mean in named if name]
        return [move for _, move in sorted(ranked, key=lambda entry: -entry[0])[:NAMED_MOVES]]

    def mean_heights(self, chosen: np.ndarray) -> list[np.ndarray]:
        """For each structure, the mean of the marks that are `chosen` (marks,), or NaN if none of them has it."""
        means = []
        for structure in self.structures:
            rows = structure.heights[chosen[structure.matched.rows]]
            means.append(rows.mean(0) if len(rows) else np.full(rows.shape[1], np.nan))
        return means

    def nearest_rows(self, row: int, count: int = NEIGHBOURS) -> np.ndarray:
        order = np.argsort(np.sum((self.scores - self.scores[row]) ** 2, axis=1), kind="stable")
        return order[order != row][:count]

    def neighbours(self, name: str, count: int = NEIGHBOURS) -> list[str]:
        """The ids of the most alike shapes, over all modes and not only the two axes. The nearest comes first."""
        return [self.ids[row] for row in self.nearest_rows(self.marks.row_of(name), count)]

    def shared_with(self, row: int) -> np.ndarray:
        """For each mark how often it is in this one's cluster, or NaN if the map was not fitted to both."""
        shares = np.full(len(self.ids), np.nan)
        if isinstance(self.plane, CurvedPlane) and row in self.plane.rows:
            shares[self.plane.rows] = self.plane.kinds.shared_with(int(np.searchsorted(self.plane.rows, row)))
        return shares

    def together(self) -> pd.DataFrame:
        """For each two people of the curved map, the share of its samples in which they are in one cluster."""
        import pandas as pd

        if not isinstance(self.plane, CurvedPlane):
            raise InputError("axes", "a flat plane has no clusters", f'Take "{CURVED}"')
        ids = [self.ids[row] for row in self.plane.rows]
        return pd.DataFrame([self.plane.kinds.shared_with(person) for person in range(len(ids))], ids, ids)

    def table(self) -> dict[str, list[Any]]:
        """The columns of `to_frame`."""
        marks = self.marks
        spreads = self.drawn_places.std(0, ddof=1) if len(self.drawn_places) > 1 else self.places * np.nan
        found: dict[str, list[Any]] = {"id": list(self.ids), "person": list(marks.people)}
        found |= dict(zip(("x", "y", "x_sd", "y_sd"), np.c_[self.places, spreads].T.tolist(), strict=True))
        found |= {"doubtful": marks.doubtful.tolist(), "added": [row >= marks.fitted for row in range(len(self.ids))]}
        leading = (self.scores / self.modes.spreads).T[:EXPORTED_MODES]
        found |= {f"mode_{number}": scores.tolist() for number, scores in enumerate(leading, 1)}
        given = self.columns.items()
        return found | {f"{name}_input" if name in found else name: column.cells() for name, column in given}

    def to_frame(self) -> pd.DataFrame:
        """A row for each mark: its place `x` and `y` with their SDs over the draws, its modes and its columns."""
        import pandas as pd

        return pd.DataFrame(self.table())

    def draw_table(self) -> dict[str, list[Any]]:
        draw, row = np.indices(self.drawn_places.shape[:2]).reshape(2, -1).tolist()
        x, y = self.drawn_places.reshape(-1, 2).T.tolist()
        return {"id": [self.ids[number] for number in row], "draw": draw, "x": x, "y": y}

    def draws(self) -> pd.DataFrame:
        """A row for each posterior `draw` of each mark's place."""
        import pandas as pd

        return pd.DataFrame(self.draw_table())

    def mesh(self, scores: np.ndarray) -> tuple[Surface, dict[str, np.ndarray]]:
        """All structures in their places, with each vertex's `height` above the mean and its `structure` from 1."""
        surfaces = [structure.surface(scores) for structure in self.structures]
        numbers = np.repeat(np.arange(len(surfaces)) + 1, [len(surface.vertices) for surface in surfaces])
        heights = np.concatenate([structure.heights_at(scores) for structure in self.structures])
        return joined(surfaces), {"height": heights, "structure": numbers}

    def to_pyvista(self, place: Sequence[float] = (0, 0)) -> pv.PolyData:
        """The shape at a place, in mm, with its `height` above the mean as point data."""
        surface, arrays = self.mesh(self.scores_at(place))
        return surface.to_pyvista(arrays)
