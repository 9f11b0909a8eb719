"""A study exported to a folder: tidy tables for R, each structure's maps, and corresponding points for ShapeWorks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from homolog.core.analysis.matching.inputs import distinct_names
from homolog.core.analysis.study import records
from homolog.core.analysis.study.described import GROUP_COLUMNS, group_records
from homolog.core.analysis.study.normative import Score
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.run import further_answers, templates_of
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.base.errors import as_path, expect
from homolog.core.base.progress import Progress
from homolog.core.io.atomic import file_name
from homolog.core.io.export_folder import check_export, write_export
from homolog.core.io.vtk_writer import vtk_file
from homolog.core.project.file import project_bytes
from homolog.core.report import study_methods, study_wording
from homolog.core.report.study_columns import DEFINITIONS
from homolog.core.report.tables import check_records, records_csv
from homolog.core.report.wording import RESEARCH_USE
from homolog.core.viz.cohort_views import family

TABLES = ("structures.csv", "subjects.csv", "vertices.csv", "curves.csv", "clusters.csv", "roc.csv")
FURTHER_TABLES = ("groups.csv", "questions.csv", "parts.csv", "part_volumes.csv", "rates.csv")
EXPORTED_MODES = 5
# Those of a test that are not corrected over structures, and so are in the summary only if one was tested.
OF_ONE_TEST = ("p_value", "statistic_name", "statistic", "size_percent", "size_p", "distribution_p")
OLD_PARTICLES = "in RAS, as saved by an earlier Homolog: for volumes and LPS meshes, negate x and y or run it again"


def cohort_files(ids: Mapping[StructureName | None, Sequence[str]]) -> list[str]:
    """Those beside the summary, for each structure's subjects. A structure that was not asked for by name is None."""
    everyone = list(dict.fromkeys(name for members in ids.values() for name in members))
    subject_stems = dict(zip(everyone, map(file_name, distinct_names(everyone)), strict=True))
    wanted = ["_".join(filter(None, [name.side, *name.kind.lower().split()])) if name else "mean" for name in ids]
    names = [*TABLES, *FURTHER_TABLES, "template.homolog"]
    for stem, (structure_name, members) in zip(map(file_name, distinct_names(wanted)), ids.items(), strict=True):
        prefix = f"particles/{stem}_" if structure_name else "particles/"
        names.append(f"{stem}.vtp")
        names += [
            f"{prefix}{subject_stems[name]}_{frame}.particles" for name in members for frame in ("local", "world")
        ]
    return names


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
    named = cohort.study.structures
    names = cohort_files({structure.name if named else None: structure.ids for structure in cohort.structures})
    older = check_export(folder, names, overwrite=overwrite, sources=cohort.sources, inputs=inputs)
    return write_export(folder, _summary(cohort), zip(names, _contents(cohort), strict=True), older)


def _contents(cohort: Cohort) -> Iterator[bytes]:
    """In the order of `cohort_files`. A table with nothing to list still has its headings."""
    yield records_csv(cohort.records("structures"))
    yield records_csv(cohort.records("subjects"))
    yield b"".join(_vertex_rows(cohort))
    yield records_csv([row for structure in cohort.structures for row in records.curve_records(structure)])
    yield records_csv(cohort.records("clusters"), records.COLUMNS["clusters"])
    yield records_csv(records.roc_records(cohort.discrimination), records.ROC_COLUMNS)
    yield records_csv(group_records(cohort), GROUP_COLUMNS)
    answers = {answer.study.formula: answer for answer in further_answers(cohort, Progress())}
    asked = [{"formula": formula} | row for formula, answer in answers.items() for row in answer.records("structures")]
    yield records_csv(asked, ["formula", *cohort.records("structures")[0]])
    for table in ("parts", "part_volumes", "rates"):
        yield records_csv(cohort.records(table), records.COLUMNS[table])
    yield project_bytes(templates_of(cohort))
    for structure in cohort.structures:
        yield _mean_vtp(structure)
        yield from _particles(structure)


def _vertex_rows(cohort: Cohort) -> Iterator[bytes]:
    """One format for a whole table is many times faster than one a cell."""
    headings = [*records.VERTEX_COLUMNS, *cohort.most_complete.group_effects]
    yield records_csv([], ["structure", "side", "contrast", *headings])
    for structure in cohort.structures:
        unknown = np.full(len(structure.space.base), np.nan)
        for contrast, columns in records.vertex_tables(structure).items():
            start = records_csv([structure.names | {"contrast": contrast}]).split(b"\r\n", 1)[1].removesuffix(b"\r\n")
            table = np.transpose([columns.get(name, unknown) for name in headings])
            numbers = (",%.6g" * len(headings) + "\r\n") * len(table) % tuple(table.ravel().tolist())
            yield b"".join(start + row for row in numbers.replace("nan", "NA").encode().splitlines(keepends=True))


def _space_field(structure: StructureCohort) -> dict[str, str | None]:
    return {"SPACE": "RAS" if structure.template.in_scanner else None}


def _mean_vtp(structure: StructureCohort) -> bytes:
    arrays = dict(structure.maps)
    for name, modes in family(structure).modes.items():
        arrays[f"{name}: mean"] = modes.mean
        for mode, direction in enumerate(modes.directions[:EXPORTED_MODES]):
            arrays[f"{name}: mode {mode + 1}"] = modes.spreads[mode] * direction
    mean = structure.space.mean
    return vtk_file(mean.with_vertices(mean.vertices + structure.place), arrays, _space_field(structure))


def _particles(structure: StructureCohort) -> Iterator[bytes]:
    """Of each subject, the local and then the world ones."""
    on_inputs = structure.points
    if structure.to_itk is not None:
        on_inputs = on_inputs @ structure.to_itk[:, :, :3].mT + structure.to_itk[:, None, :, 3]
    for local, displacement in zip(on_inputs, structure.displacements, strict=True):
        for points in (local, structure.space.surface(displacement).vertices):
            yield ("%.7g %.7g %.7g\n" * len(points) % tuple(points.ravel().tolist())).encode()


def _summary(cohort: Cohort) -> dict[str, object]:
    first = cohort.most_complete
    only_test = cohort.tested[0].finding if len(cohort.tested) == 1 else None
    only = None if cohort.several else cohort.single
    classification = {
        features: {name: getattr(figures, name) for name in ("auc", "low", "high", "p")}
        for features, figures in (cohort.discrimination.by_features.items() if cohort.discrimination else ())
    }
    return {
        "finding": study_wording.finding_lines(cohort),
        "contrast": cohort.contrast,
        "p_corrected": min((structure.p for structure in cohort.tested), default=None),
        **{name: getattr(only_test, name, None) for name in OF_ONE_TEST},
        "detectable_volume_percent": cohort.detectable_percents,
        "verdict": cohort.verdict.level,
        "reason": cohort.verdict.reason,
        "label_quality": cohort.label_qualities or None,
        "network": first.network or None,
        "checks": check_records(cohort.study_checks),
        "subjects": len(cohort.ids),
        "people": len(set(cohort.person_of.values())),
        "units": first.finding.units if first.finding else None,
        "within_person": first.finding.within_person if first.finding else None,
        "left_out": cohort.left_out,
        "structures_left_out": cohort.structures_left_out,
        "out_of_maps": list(dict.fromkeys(name for structure in cohort.structures for name in structure.out_of_maps)),
        "lost_by_group": list(map(asdict, cohort.losses)),
        "cluster_bic": only.clusters.criteria if only and only.clusters else None,
        "segmentation_noise_mm": only.hierarchy.noise if only and only.hierarchy else None,
        "classification": classification or None,
        "template_sha256": only.template.digest() if only else None,
        "templates_sha256": {structure.name.text: structure.template.digest() for structure in cohort.structures},
        "study": asdict(cohort.study),
        "local_particles": "on the inputs, as ShapeWorks reads them" if first.to_itk is not None else OLD_PARTICLES,
        "columns": DEFINITIONS,
        "methods": study_methods.methods(cohort),
        "references": study_methods.references(cohort),
        "computed_by": first.computed_by,
        "use": RESEARCH_USE,
    }


def score_vtp(structure: StructureCohort, score: Score) -> bytes:
    fields = _space_field(structure) | {"verdict": score.verdict.level, "against": score.norms}
    return vtk_file(score.mean, {"z": score.z, "height": score.height}, fields)
