"""One person, over their visits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from homolog.core.anatomy.dates import BASELINE, is_interval, since_baseline, visit_ages, visit_times
from homolog.core.anatomy.labelling import Label
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.visit import Visit, new_id
from homolog.core.base.errors import InputError
from homolog.core.base.results import Result
from homolog.core.base.sources import Source

if TYPE_CHECKING:
    import pandas as pd


def dated_together(visits: Sequence[Visit], dates: Sequence[str]) -> list[Visit]:
    """As one person's, in the same order, with a date or an age for each or for none."""
    subject_id = new_id()
    if not dates:
        return [replace(visit, subject_id=subject_id, date="", age=None, time=None) for visit in visits]
    dated = zip(visits, dates, visit_ages(list(dates)), visit_times(list(dates)), strict=True)
    return [
        replace(visit, subject_id=subject_id, date=date.strip(), age=age, time=time) for visit, date, age, time in dated
    ]


def header_intervals(visits: Sequence[Visit]) -> list[str]:
    """To stand for their dates, which could identify a patient. There are none unless each has a day of its own."""
    days = [visit.acquired for visit in visits]
    if len(days) < 2 or not all(days) or len(set(days)) < len(days):
        return []
    return list(map(since_baseline, visit_times(days)))


def offered_dates(visits: Sequence[Visit], *, keep_dates: bool) -> list[str]:
    """What the user has written stays. The others get the date of their header, or else only its interval."""
    intervals = header_intervals(visits) or [BASELINE if len(visits) == 1 else ""] * len(visits)
    offered = []
    for visit, interval in zip(visits, intervals, strict=True):
        if visit.acquired and (not visit.date or visit.date == visit.acquired or is_interval(visit.date)):
            offered.append(visit.acquired if keep_dates else interval or visit.date)
        else:
            offered.append(visit.date)
    return offered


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
        return cls(tuple(sorted(dated_together(visits, dates), key=lambda visit: visit.time or 0)))

    @property
    def sources(self) -> list[Source]:
        """The files of its labels and its scans."""
        sources: list[Source] = []
        for visit in self.visits:
            sources += visit.labelling.sources
            sources += (source for layer in visit.labelling.layers for source in layer.sources)
            sources += visit.scan.sources if visit.scan is not None else ()
        return sources

    def shapes(self, label: Label | None = None) -> list[Shape]:
        """One structure at every visit, ready to be matched."""
        named = self.visits[0].labelling.by_name(label)
        return [visit.shape(named if visit.labelling.of_segments else label) for visit in self.visits]

    def to_frame(self) -> pd.DataFrame:
        """A row for each structure of each visit, with its true volume."""
        import pandas as pd

        rows = [
            {
                "visit": number,
                "years": visit.time,
                "label": structure.label,
                "name": structure.name,
                "structure": structure.kind,
                "side": structure.side,
                "volume_ml": structure.millilitres,
            }
            for number, visit in enumerate(self.visits)
            for structure in visit.structures
        ]
        return pd.DataFrame(rows)
