"""The shapes that a space of people is made of, with what is known of each."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from homolog.core.analysis.study.described import Column
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError, listed
from homolog.core.base.results import Result
from homolog.core.base.sources import Source
from homolog.core.io.sheets import heading_key


@dataclass(frozen=True, eq=False, repr=False)
class MatchedStructure(Result):
    """The `template`'s vertices on the marks of these `rows`: `points` (rows, n, 3), each in any frame.

    `drawn` (rows, draws, n) is how far outward of them each posterior draw lies, in mm.
    """

    name: StructureName
    template: BareSurface
    rows: np.ndarray
    points: np.ndarray
    drawn: np.ndarray

    @property
    def shape(self) -> Shape:
        title = self.name.title if self.name.kind else ""
        return Shape(title, self.template.surface(), "RAS" if self.template.in_scanner else None, title, self.name.side)


@dataclass(frozen=True, eq=False, repr=False)
class Marks(Result):
    """Each mark is one visit of one of the `people`, whose visits go in the order of their `times`.

    The `doubtful` ones should be checked. Those that are `left_out` have a reason and no mark. If the marks are
    `on_atlas`, they are too few or too alike to have modes of their own. The last of them may have been `added`.
    """

    ids: tuple[str, ...]
    people: tuple[str, ...]
    times: np.ndarray
    doubtful: np.ndarray
    columns: dict[str, Column]
    structures: tuple[MatchedStructure, ...]
    on_atlas: bool
    left_out: dict[str, str] = field(default_factory=dict)
    sources: tuple[Source, ...] = ()
    added: int = 0

    @cached_property
    def visits(self) -> dict[str, list[int]]:
        """Each person's rows."""
        rows = defaultdict(list)
        for row in np.argsort(self.times, kind="stable").tolist():
            rows[self.people[row]].append(row)
        return dict(rows)

    @property
    def paths(self) -> list[list[int]]:
        return [rows for rows in self.visits.values() if len(rows) > 1]

    @property
    def fitted(self) -> int:
        """How many of the first marks any fit rests on."""
        return len(self.ids) - self.added

    @property
    def first_visits(self) -> np.ndarray:
        """Of the people who were not added."""
        return np.sort([rows[0] for rows in self.visits.values() if rows[0] < self.fitted])

    def row_of(self, name: str) -> int:
        if name not in self.ids:
            raise InputError(f'"{name}"', "it has no mark", f"Choose from {listed(list(self.ids), 10)}")
        return self.ids.index(name)


def column_called(columns: dict[str, Column], name: str) -> str | None:
    alike = (heading for heading in columns if heading_key(heading) == heading_key(name))
    return name if name in columns else next(alike, None)
