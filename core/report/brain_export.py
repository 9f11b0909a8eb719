"""A study of several structures, exported to a folder: tidy tables for R, and each structure's maps and points."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from homolog.core.analysis.study import records
from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.anatomy.deep import Deep
from homolog.core.report import brain_wording, study_files, study_methods
from homolog.core.report.tables import check_records, records_csv
from homolog.core.report.wording import RESEARCH_USE

TABLES = ("structures.csv", "subjects.csv", "vertices.csv")


def _stem(deep: Deep) -> str:
    return f"{deep.side}_{deep.kind}"


def brain_files(ids: dict[Deep, Sequence[str]]) -> list[str]:
    """Those beside the summary, for each structure's subjects."""
    everyone = list(dict.fromkeys(name for own in ids.values() for name in own))
    names = [*TABLES, *study_files.COMMON]
    for deep, own in ids.items():
        names += [f"{_stem(deep)}.vtp", *study_files.particle_files(own, everyone, f"{_stem(deep)}_")]
    return names


def brain_contents(brains: BrainCohort) -> Iterator[bytes]:
    """In the order of `brain_files`."""
    yield records_csv(brains.records("structures"))
    yield records_csv(brains.records("subjects"))
    yield b"".join(_vertex_rows(brains))
    yield from study_files.common_contents(brains, brains.records("clusters"))
    for own in brains.structures:
        yield study_files.mean_vtp(own.cohort)
        yield from study_files.particles(own.cohort)


def _vertex_rows(brains: BrainCohort) -> Iterable[bytes]:
    tables = [
        (own.names | {"contrast": name}, columns)
        for own in brains.structures
        for name, columns in records.vertex_tables(own.cohort).items()
    ]
    yield records_csv([], [*tables[0][0], *tables[0][1]])
    for names, columns in tables:
        start = records_csv([names]).split(b"\r\n", 1)[1].removesuffix(b"\r\n") + b","
        yield b"".join(start + row for row in study_files.number_rows(columns.values()).splitlines(keepends=True))


def brain_summary(brains: BrainCohort) -> dict[str, object]:
    first = brains.fullest
    absent = {name: row for name, row in brains.inclusions.items() if name not in brains.ids}
    return {
        "finding": brain_wording.finding_lines(brains),
        "contrast": first.contrast,
        "p_corrected": min((own.p for own in brains.tested), default=None),
        "verdict": brains.verdict.level,
        "reason": brains.verdict.reason,
        "checks": check_records(brains.study_checks),
        "subjects": len(brains.ids),
        "people": len(set(brains.person_of.values())),
        "lost_by_group": list(map(asdict, brains.losses)),
        "units": first.finding.units if first.finding else None,
        "within_person": first.finding.within_person if first.finding else None,
        "left_out": {name: row[0].reason for name, row in absent.items()},
        "structures_left_out": brains.left_out,
        "classification": study_files.classification_record(brains.discrimination),
        "templates_sha256": {own.deep.name: own.cohort.template.digest() for own in brains.structures},
        "study": asdict(brains.study),
        "methods": study_methods.methods(brains),
        "references": study_methods.references(brains),
        "computed_by": first.computed_by,
        "use": RESEARCH_USE,
    }
