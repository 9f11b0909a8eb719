"""The files that a study of one structure and a study of several both export."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from homolog.core.analysis.matching.inputs import distinct_names
from homolog.core.analysis.study import records
from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import templates_of
from homolog.core.io.atomic import file_name
from homolog.core.io.vtk_writer import vtk_file
from homolog.core.project.file import project_bytes
from homolog.core.report.tables import records_csv
from homolog.core.viz.cohort_views import family

COMMON = ("clusters.csv", "roc.csv", "template.homolog")
EXPORTED_MODES = 5


def common_contents(result: Cohort | BrainCohort, clusters: list[records.Record]) -> Iterator[bytes]:
    """A table with nothing to list still has its headings."""
    yield records_csv(clusters, records.CLUSTER_COLUMNS)
    yield records_csv(records.roc_records(result.discrimination), records.ROC_COLUMNS)
    yield project_bytes(templates_of(result))


def space_field(cohort: Cohort) -> dict[str, str | None]:
    return {"SPACE": "RAS" if cohort.template.in_scanner else None}


def mean_vtp(cohort: Cohort) -> bytes:
    vectors = {}
    for name, modes in family(cohort).modes.items():
        vectors[f"{name}: mean"] = modes.mean
        vectors |= {
            f"{name}: mode {k + 1}": modes.spreads[k] * own for k, own in enumerate(modes.directions[:EXPORTED_MODES])
        }
    mean = cohort.space.mean
    return vtk_file(mean.with_vertices(mean.vertices + cohort.place), cohort.maps | vectors, space_field(cohort))


def particle_files(ids: Sequence[str], everyone: Sequence[str], prefix: str = "") -> list[str]:
    stems = dict(zip(everyone, map(file_name, distinct_names(list(everyone))), strict=True))
    return [f"particles/{prefix}{stems[name]}_{frame}.particles" for name in ids for frame in ("local", "world")]


def particles(cohort: Cohort) -> Iterator[bytes]:
    """In the order of `particle_files`."""
    local = cohort.points
    if cohort.to_itk is not None:
        local = local @ cohort.to_itk[:, :, :3].mT + cohort.to_itk[:, None, :, 3]
    for points, displacement in zip(local, cohort.displacements, strict=True):
        for own in (points, cohort.space.surface(displacement).vertices):
            yield ("%.7g %.7g %.7g\n" * len(own) % tuple(own.ravel().tolist())).encode()


def number_rows(columns: Iterable[np.ndarray]) -> bytes:
    """Rows of a CSV file. One format for the whole table is many times faster than one a cell."""
    table = np.transpose(list(columns))
    row = ",".join(["%.6g"] * table.shape[1]) + "\r\n"
    return (row * len(table) % tuple(table.ravel().tolist())).replace("nan", "NA").encode()


def classification_record(found: Discrimination | None) -> dict[str, dict[str, float]] | None:
    if found is None:
        return None
    names = "auc", "low", "high", "p"
    return {features: {name: getattr(own, name) for name in names} for features, own in found.by_features.items()}
