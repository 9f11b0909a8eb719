"""A cohort exported to a folder: maps, tables for R, and corresponding points for ShapeWorks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.analysis.study.normative import Score
from homolog.core.analysis.study.records import cluster_records
from homolog.core.analysis.study.result import Cohort
from homolog.core.base.errors import as_path, expect
from homolog.core.io.export_folder import check_export, write_export
from homolog.core.io.vtk_writer import vtk_file
from homolog.core.report import cohort_wording, study_files, study_methods
from homolog.core.report.brain_export import brain_contents, brain_files, brain_summary
from homolog.core.report.tables import check_records, grid_csv
from homolog.core.report.wording import RESEARCH_USE, Grid
from homolog.core.stats.shape_space import MOST_MODES

FILES = ("mean.vtp", "subjects.csv", "vertices.csv", "curves.csv")
OLD_PARTICLES = "in RAS, as saved by an earlier Homolog: for volumes and LPS meshes, negate x and y or run it again"


def cohort_files(ids: Sequence[str]) -> list[str]:
    """Those beside the summary."""
    return [*FILES, *study_files.COMMON, *study_files.particle_files(ids, ids)]


def export_cohort(
    cohort: Cohort | BrainCohort, folder: str | Path, *, overwrite: bool = False, inputs: Iterable[Path] = ()
) -> list[Path]:
    """Write a cohort to a folder.

    Parameters
    ----------
    cohort : Cohort or BrainCohort
    folder : path
    overwrite : bool
        Replace files that exist, and an older export as a whole. The result's own inputs are never replaced.
    inputs : list of Path
        Further files that must not be replaced.

    Returns
    -------
    list of Path
    """
    expect("cohort", cohort, Cohort, BrainCohort)
    folder = as_path("folder", folder)
    if isinstance(cohort, Cohort):
        names = cohort_files(cohort.ids)
        summary = _summary(cohort)
        contents = _contents(cohort)
    else:
        names = brain_files({own.deep: own.cohort.ids for own in cohort.structures})
        summary = brain_summary(cohort)
        contents = brain_contents(cohort)
    older = check_export(folder, names, overwrite=overwrite, sources=cohort.sources, inputs=inputs)
    return write_export(folder, summary, zip(names, contents, strict=True), older)


def _contents(cohort: Cohort) -> Iterator[bytes]:
    """In the order of `cohort_files`."""
    mean = cohort.space.mean
    places = dict(zip("xyz", mean.vertices.T, strict=True))
    yield study_files.mean_vtp(cohort)
    yield grid_csv(cohort_wording.subject_grid(cohort, MOST_MODES), "utf-8")
    yield _numbers({"vertex": np.arange(len(mean.vertices)), **places, **cohort.maps})
    yield _numbers({"modes": np.arange(len(cohort.curves["compactness"])) + 1, **cohort.curves})
    yield from study_files.common_contents(cohort, cluster_records(cohort, cohort.structure))
    yield from study_files.particles(cohort)


def _numbers(columns: dict[str, np.ndarray]) -> bytes:
    return grid_csv(Grid(list(columns), []), "utf-8") + study_files.number_rows(columns.values())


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
        "people": len(set(cohort.person_of.values())),
        "left_out": cohort.left_out,
        "out_of_maps": cohort.out_of_maps,
        "lost_by_group": list(map(asdict, cohort.losses)),
        "cluster_bic": cohort.clusters.criteria if cohort.clusters else None,
        "segmentation_noise_mm": cohort.hierarchy.noise if cohort.hierarchy else None,
        "classification": study_files.classification_record(cohort.discrimination),
        "template_sha256": cohort.template.digest(),
        "study": asdict(cohort.study),
        "local_particles": "on the inputs, as ShapeWorks reads them" if cohort.to_itk is not None else OLD_PARTICLES,
        "methods": study_methods.methods(cohort),
        "references": study_methods.references(cohort),
        "computed_by": cohort.computed_by,
        "use": RESEARCH_USE,
    }


def score_vtp(cohort: Cohort, score: Score) -> bytes:
    fields = study_files.space_field(cohort) | {"verdict": score.verdict.level, "against": score.norms}
    return vtk_file(cohort.space.mean, {"z": score.z, "height": score.height}, fields)
