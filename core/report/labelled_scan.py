"""A scan that has just been labelled, in words. The `qualities` are in the order of its structures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homolog.core.anatomy.labelling import Structure
from homolog.core.anatomy.reading import LabelQuality
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.anatomy.visit import Visit
from homolog.core.labelling.judging import scan_checks
from homolog.core.report.wording import Cell, Grid

Qualities = Sequence[LabelQuality | None]


def volume_grid(visit: Visit, qualities: Qualities) -> Grid:
    """No structure is better than its scan."""
    rows: list[list[Cell]] = []
    for structure, quality in zip(visit.structures, qualities, strict=True):
        checks = (*scan_checks(visit), *(quality.checks if quality else ()))
        level = LabelQuality(checks).verdict.level
        rows.append([_title(structure), str(structure.label), f"{structure.millilitres:.2f}", level])
    return Grid(["structure", "label", "ml", "quality"], rows)


def closing_lines(visit: Visit, qualities: Qualities) -> list[str]:
    checks = list(scan_checks(visit))
    for structure, quality in zip(visit.structures, qualities, strict=True):
        for check in quality.checks if quality else ():
            checks.append(replace(check, reason=f"{_title(structure)}: {check.reason}"))
    verdict = LabelQuality(tuple(checks)).verdict
    head = visit.intracranial
    size = f"{head:,.0f} ml" if np.isfinite(head) else "unknown, as the scan does not show the whole skull"
    return [f"Intracranial volume: {size}.", f"Label quality: {verdict.level}. {verdict.reason}"]


def _title(structure: Structure) -> str:
    return StructureName.of(structure.name, structure.side).title
