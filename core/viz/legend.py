"""The key to a colouring."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

TICKS = 5


@dataclass(frozen=True, eq=False)
class Legend:
    """A colour bar if it has a `ramp` (n, 3) from `low` to `high`, else named `swatches`. `note` goes beside it.

    `clipped` says at which ends some values lie beyond the bar. Where places are faded for a reason other than their
    value, `faded` has that reason and their ramp.
    """

    title: str
    ramp: np.ndarray | None = None
    low: float = 0.0
    high: float = 1.0
    swatches: tuple[tuple[str, np.ndarray], ...] = ()
    note: str = ""
    clipped: tuple[bool, bool] = (False, False)
    faded: tuple[str, np.ndarray] | None = None

    def compact(self) -> Legend:
        """Swatches like "head, superolateral" joined in a strip for each first name, whose order the note gives."""
        parts = [name.partition(", ")[::2] for name, _ in self.swatches]
        counts = Counter(last for _, last in parts if last)
        turns = [last for last, count in counts.items() if count > 1]
        colours = {part: colour for part, (_, colour) in zip(parts, self.swatches, strict=True)}
        strips = {}
        for (first, last), (name, colour) in zip(parts, self.swatches, strict=True):
            if len(turns) > 1 and last in turns and all((first, turn) in colours for turn in turns):
                strips[first, "strip"] = first, np.array([colours[first, turn] for turn in turns])
            else:
                strips[name, str(len(strips))] = name, colour
        if len(strips) == len(self.swatches):
            return self
        return replace(self, swatches=tuple(strips.values()), note=f"In each: {', '.join(turns)}. {self.note}".strip())

    def reads_as(self, other: Legend) -> bool:
        """Samples mostly have the same regions, and then need no new key."""
        if self.ramp is not None or other.ramp is not None:
            return self is other
        ours, theirs = ([(name, colour.tolist()) for name, colour in legend.swatches] for legend in (self, other))
        return (self.title, self.note, ours) == (other.title, other.note, theirs)

    def ticks(self) -> dict[float, str]:
        """Each label, by its share of the way along the bar."""
        values = np.linspace(self.low, self.high, TICKS) + 0
        texts = [f"{value:{',.0f' if abs(value) >= 1000 else '.3g'}}".replace("-", "−") for value in values]
        if self.clipped[0]:
            texts[0] = f"≤ {texts[0]}"
        if self.clipped[1]:
            texts[-1] = f"≥ {texts[-1]}"
        return dict(zip(np.linspace(0, 1, TICKS).tolist(), texts, strict=True))
