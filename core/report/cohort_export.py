"""A cohort exported to a folder: maps, tables for R, and corresponding points for ShapeWorks."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from homolog.core.analysis.matching.inputs import distinct_names
from homolog.core.analysis.study.normative import Score
from homolog.core.analysis.study.result import Cohort
from homolog.core.errors import as_path, expect
from homolog.core.io.atomic import file_name
from homolog.core.io.export_folder import check_export, write_export
from homolog.core.io.vtk_writer import vtk_file
from homolog.core.report import cohort_wording
from homolog.core.report.tables import check_records, grid_csv
from homolog.core.report.wording import RESEARCH_USE, Grid
from homolog.core.stats.shape_space import MOST_MODES
from homolog.core.viz.cohort_views import family

FILES = ("mean.vtp", "subjects.csv", "vertices.csv", "curves.csv")
EXPORTED_MODES = 5
OLD_PARTICLES = "in RAS, as saved by an earlier Homolog: for volumes and LPS meshes, negate x and y or run it again"


def cohort_files(ids: Iterable[str]) -> list[str]:
    """Those beside the summary."""
    stems = [file_name(name) for name in distinct_names(list(ids))]
    return [*FILES, *(f"particles/{stem}_{frame}.particles" for stem in stems for frame in ("local", "world"))]


def export_cohort(
    cohort: Cohort, folder: str | Path, *, overwrite: bool = False, inputs: Iterable[Path] = ()
) -> list[Path]:
    """Write a cohort to a folder.

    Parameters
    ----------
    cohort : Cohort
    folder : path
    overwrite : bool
        Replace files that exist, and an older export as a whole. The result's own inputs are never replaced.
    inputs : list of Path
        Further files that must not be replaced.

    Returns
    -------
    list of Path
    """
    expect("cohort", cohort, Cohort)
    folder = as_path("folder", folder)
    names = cohort_files(cohort.ids)
    stale = check_export(folder, names, overwrite=overwrite, sources=cohort.sources, inputs=inputs)
    return write_export(folder, _summary(cohort), zip(names, _contents(cohort), strict=True), stale)


def _space(cohort: Cohort) -> dict[str, str | None]:
    return {"SPACE": "RAS" if cohort.template.in_scanner else None}


def _contents(cohort: Cohort) -> Iterator[bytes]:
    """In the order of `cohort_files`."""
    maps = cohort.maps
    mean = cohort.space.mean
    vectors = {}
    for name, modes in family(cohort).modes.items():
        vectors[f"{name}: mean"] = modes.mean
        vectors |= {
            f"{name}: mode {k + 1}": modes.spreads[k] * own for k, own in enumerate(modes.directions[:EXPORTED_MODES])
        }
    yield vtk_file(mean, maps | vectors, _space(cohort))
    yield grid_csv(cohort_wording.subject_grid(cohort, MOST_MODES), "utf-8")
    yield _numbers({"vertex": np.arange(len(mean.vertices)), **dict(zip("xyz", mean.vertices.T, strict=True)), **maps})
    yield _numbers({"modes": np.arange(len(cohort.curves["compactness"])) + 1, **cohort.curves})
    local = cohort.points
    if cohort.to_itk is not None:
        local = local @ cohort.to_itk[:, :, :3].mT + cohort.to_itk[:, None, :, 3]
    for points, displacement in zip(local, cohort.displacements, strict=True):
        for own in (points, cohort.space.surface(displacement).vertices):
            np.savetxt(buffer := io.BytesIO(), own, "%.7g")
            yield buffer.getvalue()


def _numbers(columns: dict[str, np.ndarray]) -> bytes:
    return grid_csv(Grid(list(columns), np.transpose(list(columns.values())).tolist()), "utf-8")


def _summary(cohort: Cohort) -> dict[str, object]:
    finding = cohort.finding
    verdict = cohort.verdict
    figures = (
        "p_value",
        "statistic_name",
        "statistic",
        "size_percent",
        "size_p",
        "units",
        "within_person",
        "distribution_p",
    )
    return {
        **{name: getattr(finding, name, None) for name in figures},
        "contrast": cohort.contrast,
        "finding": cohort_wording.finding_lines(cohort),
        "verdict": verdict.level,
        "reason": verdict.reason,
        "checks": check_records(cohort.study_checks),
        "subjects": len(cohort.ids),
        "left_out": cohort.left_out,
        "cluster_bic": cohort.clusters.criteria if cohort.clusters else None,
        "segmentation_noise_mm": cohort.hierarchy.noise,
        "study": asdict(cohort.study),
        "local_particles": "on the inputs, as ShapeWorks reads them" if cohort.to_itk is not None else OLD_PARTICLES,
        "methods": cohort_wording.methods(cohort),
        "computed_by": cohort.computed_by,
        "use": RESEARCH_USE,
    }


def score_vtp(cohort: Cohort, score: Score) -> bytes:
    fields = _space(cohort) | {"verdict": score.verdict.level, "against": score.norms}
    return vtk_file(cohort.space.mean, {"z": score.z, "height": score.height}, fields)
