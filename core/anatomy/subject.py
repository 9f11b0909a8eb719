"""One person, over their visits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from homolog.core.anatomy.dates import visit_ages, visit_times
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.visit import Label, Visit
from homolog.core.errors import InputError
from homolog.core.results import Result

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Subject(Result):
    """`visits` are in order of time, where they have one."""

    visits: tuple[Visit, ...]

    @classmethod
    def of(cls, visits: Sequence[Visit], dates: Sequence[str] = ()) -> Subject:
        """`dates` are dates or ages, of which a shape keeps only the interval."""
        if not visits or len(dates) not in (0, len(visits)):
            raise InputError(
                "visits", f"there are {len(visits)}, with {len(dates)} dates", "Give one date for each, or none"
            )
        if dates:
            dated = zip(visits, visit_times(list(dates)), visit_ages(list(dates)), dates, strict=True)
            visits = [replace(visit, time=time, age=age, date=date.strip()) for visit, time, age, date in dated]
        return cls(tuple(sorted(visits, key=lambda visit: visit.time or 0)))

    def shapes(self, label: Label | None = None) -> list[Shape]:
        """One structure at every visit, ready to be matched."""
        named = self.visits[0].by_name(label)
        return [visit.shape(named if visit.of_segments else label) for visit in self.visits]

    def to_frame(self) -> pd.DataFrame:
        """A row for each structure of each visit, with its true volume."""
        import pandas as pd

        rows = [
            {
                "visit": number,
                "years": visit.time,
                "label": own.label,
                "name": own.name,
                "structure": own.kind,
                "side": own.side,
                "volume_ml": own.millilitres,
            }
            for number, visit in enumerate(self.visits)
            for own in visit.structures
        ]
        return pd.DataFrame(rows)
