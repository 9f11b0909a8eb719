"""A table of features, which can stand in a shape's place."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from homolog.core.base.results import Result
from homolog.core.base.sources import Source


@dataclass(frozen=True, eq=False, repr=False)
class Table(Result):
    """A view that is no surface: `values` (rows, columns), and each row's true class if the file gives it."""

    name: str
    values: np.ndarray
    columns: tuple[str, ...]
    classes: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
