"""Homolog's Python API. Lengths are in millimetres, and positions in world RAS unless a docstring says otherwise."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from homolog.core.cohort.normative import score_subject as score_subject
    from homolog.core.cohort.result import Cohort as Cohort
    from homolog.core.cohort.run import study_cohort as study_cohort
    from homolog.core.errors import InputError as InputError
    from homolog.core.exporting.cohort import export_cohort as export_cohort
    from homolog.core.exporting.folder import export as export
    from homolog.core.exporting.volumes import export_segmentation as export_segmentation
    from homolog.core.matching.result import Match as Match
    from homolog.core.matching.run import extend as extend
    from homolog.core.matching.run import match as match
    from homolog.core.matching.run import repeatability as repeatability
    from homolog.core.project.file import open_project as open_project
    from homolog.core.project.file import save as save
    from homolog.core.reading.load import load as load
    from homolog.core.reading.sample import sample as sample
    from homolog.core.reading.shape import Shape as Shape
    from homolog.core.reading.shape import Table as Table
    from homolog.core.segmentation.mend import Segmentation as Segmentation
    from homolog.core.segmentation.mend import segment as segment

# Each name is imported on first use, so that the command line's help and the window's first frame need no Numba.
_HOMES = {
    "Cohort": "cohort.result",
    "InputError": "errors",
    "Match": "matching.result",
    "Segmentation": "segmentation.mend",
    "Shape": "reading.shape",
    "Table": "reading.shape",
    "export": "exporting.folder",
    "export_cohort": "exporting.cohort",
    "export_segmentation": "exporting.volumes",
    "extend": "matching.run",
    "load": "reading.load",
    "match": "matching.run",
    "open_project": "project.file",
    "repeatability": "matching.run",
    "sample": "reading.sample",
    "save": "project.file",
    "score_subject": "cohort.normative",
    "segment": "segmentation.mend",
    "study_cohort": "cohort.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
