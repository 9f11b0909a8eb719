"""Homolog's Python API. Lengths are in millimetres, and positions in world RAS unless a docstring says otherwise."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from homolog.core.analysis.matching.result import Match as Match
    from homolog.core.analysis.matching.run import extend as extend
    from homolog.core.analysis.matching.run import match as match
    from homolog.core.analysis.matching.run import repeatability as repeatability
    from homolog.core.analysis.study.normative import score_subject as score_subject
    from homolog.core.analysis.study.result import Cohort as Cohort
    from homolog.core.analysis.study.run import study_cohort as study_cohort
    from homolog.core.anatomy.shape import Shape as Shape
    from homolog.core.anatomy.table import Table as Table
    from homolog.core.errors import InputError as InputError
    from homolog.core.io.load import load as load
    from homolog.core.io.sample import sample as sample
    from homolog.core.project.file import open_project as open_project
    from homolog.core.project.file import save as save
    from homolog.core.report.cohort_export import export_cohort as export_cohort
    from homolog.core.report.match_export import export as export
    from homolog.core.report.segmentation_export import export_segmentation as export_segmentation
    from homolog.core.segmentation.refine import Segmentation as Segmentation
    from homolog.core.segmentation.refine import segment as segment

# Each name is imported on first use, so that the command line's help and the window's first frame need no Numba.
_HOMES = {
    "Cohort": "analysis.study.result",
    "InputError": "errors",
    "Match": "analysis.matching.result",
    "Segmentation": "segmentation.refine",
    "Shape": "anatomy.shape",
    "Table": "anatomy.shape",
    "export": "report.match_export",
    "export_cohort": "report.cohort_export",
    "export_segmentation": "io.nifti_writer",
    "extend": "analysis.matching.run",
    "load": "io.load",
    "match": "analysis.matching.run",
    "open_project": "project.file",
    "repeatability": "analysis.matching.run",
    "sample": "io.sample",
    "save": "project.file",
    "score_subject": "analysis.study.normative",
    "segment": "segmentation.refine",
    "study_cohort": "analysis.study.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
