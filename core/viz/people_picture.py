"""What the plot of a space of people shows, for the window and for print alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.analysis.people.gathering import VOLUME
from homolog.core.analysis.people.marks import column_called
from homolog.core.analysis.people.space import CLUSTER, PeopleSpace
from homolog.core.analysis.study.described import Column
from homolog.core.base.errors import InputError, listed
from homolog.core.viz import markers, people_words
from homolog.core.viz.colouring import scaled
from homolog.core.viz.legend import Legend
from homolog.core.viz.memo import per_object
from homolog.core.viz.palette import GREY, ink
from homolog.core.viz.people_shapes import end_pictures

PLAIN = "nothing"
TOGETHER = "cluster shared with the chosen one"
RING_SHARES = (0.95, 0.8, 0.5)
MOST_NAMED = 12
MOST_CLOUD_POINTS = 20_000
# In SD. The atlas's people are kept in view if their middle is this near.
FURTHEST_POPULATION = 4.0
MARGIN = 0.08
BLUE = 6


@dataclass(frozen=True, eq=False)
class PeopleFrame:
    """All but the marks' colours. `rings` (3, n, 2) hold shares of the atlas's people, and `ends` are pictures."""

    bounds: np.ndarray
    rings: np.ndarray
    titles: tuple[str, ...]
    moves: tuple[str, ...]
    ends: list[list[np.ndarray]]
    names: dict[int, str]
    clouds: np.ndarray
    notes: list[str]


@dataclass(frozen=True, eq=False)
class MarkColours:
    """`symbols` number each mark's among `markers.MARKERS`, so that groups differ in print too."""

    colours: np.ndarray
    symbols: np.ndarray
    legend: Legend


@per_object
def frame_of(space: PeopleSpace) -> PeopleFrame:
    rings = np.zeros((0, 2, 2))
    shown = [space.places, np.array([[-1.5, -1.5], [1.5, 1.5]])]
    if space.population is not None:
        centre, covariance = space.population
        turns = np.linspace(0, 2 * np.pi, 90)
        circle = np.c_[np.cos(turns), np.sin(turns)] @ np.linalg.cholesky(covariance + 1e-9 * np.eye(2)).T
        rings = centre + np.sqrt(-2 * np.log1p(-np.array(RING_SHARES)))[:, None, None] * circle
        if np.linalg.norm(centre) < FURTHEST_POPULATION:
            shown.append(rings[0 if space.marks.on_atlas else -1])
    low, high = np.quantile(np.vstack(shown), [0, 1], axis=0)
    count = len(space.ids)
    named = range(count) if count <= MOST_NAMED else range(space.marks.fitted, count)
    return PeopleFrame(
        bounds=np.array([low, high]) + MARGIN * np.array([low - high, high - low]),
        rings=rings,
        titles=tuple(people_words.axis_title(space, axis) for axis in range(2)),
        moves=tuple(people_words.axis_moves(space, axis) for axis in range(2)),
        ends=end_pictures(space),
        names={row: space.ids[row] for row in named},
        clouds=space.drawn_places[: max(MOST_CLOUD_POINTS // count, 1)],
        notes=people_words.notes(space),
    )


def colour_choices(space: PeopleSpace) -> list[str]:
    """The usual one comes first: the clusters, or a fitted axis's column, or the study's first."""
    fitted = [name.partition("=")[0] for name in space.axes]
    leading = [heading for heading in space.columns if heading in fitted or heading not in space.marks.columns]
    informative = [heading for heading, column in space.columns.items() if column.is_informative]
    plain_first = [PLAIN] if informative in ([], [VOLUME]) else []
    return list(dict.fromkeys([*leading, *plain_first, *informative, PLAIN, *([TOGETHER] if space.kinds else [])]))


def mark_colours(space: PeopleSpace, colour_by: str | None, chosen: int | None = None) -> MarkColours:
    name = colour_by or colour_choices(space)[0]
    count = len(space.ids)
    if name == TOGETHER and space.kinds:
        shares = np.full(count, np.nan) if chosen is None else space.shared_with(chosen)
        title = "Click a person" if chosen is None else f"Share of samples in one {CLUSTER} with {space.ids[chosen]}"
        return _graded(title, shares, 0, 1)
    if name == PLAIN:
        return MarkColours(np.tile(ink(BLUE), (count, 1)), np.zeros(count, int), Legend(""))
    if (heading := column_called(space.columns, name)) is None:
        raise InputError("colour_by", f'there is no "{name}"', f"Choose from {listed(colour_choices(space), 20)}")
    column = space.columns[heading]
    if column.levels:
        return _grouped(heading, column)
    known = column.values[np.isfinite(column.values)]
    return _graded(heading, column.values, *(np.quantile(known, [0, 1]) if len(known) else (0, 1)))


def _graded(title: str, values: np.ndarray, low: float, high: float) -> MarkColours:
    unknown = np.isnan(values)
    graded = scaled([values], title, "viridis", low, high, "Grey is not known." if unknown.any() else "")
    return MarkColours(np.where(unknown[:, None], GREY, graded.colours[0]), np.zeros(len(values), int), graded.legend)


def _grouped(title: str, column: Column) -> MarkColours:
    inks = np.array([*map(ink, range(len(column.levels))), GREY])
    codes = np.nan_to_num(column.values, nan=-1).astype(int)
    swatches = [(f"{markers.sign_of(code)} {level}", inks[code]) for code, level in enumerate(column.levels)]
    swatches += [("not known", GREY)] if (codes < 0).any() else []
    return MarkColours(inks[codes], np.maximum(codes, 0), Legend(title, swatches=tuple(swatches)))


def steps_of(space: PeopleSpace, places: np.ndarray) -> list[np.ndarray]:
    """Each person's path (visits, 2) through these places of the marks."""
    return [places[rows] for rows in space.marks.paths]


def mark_radius(count: int) -> float:
    """In pixels of a window, or in twice as many points of print."""
    return float(np.clip(14 / count**0.25, 1.6, 5.5))
