"""Corrections by hand, in words. A visit is called by its number, as an export holds no date."""

from __future__ import annotations

from homolog.core.anatomy.corrections import Correction, corrections_of, label_name
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.names import side_of
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.anatomy.subject import Subject


def _millilitres(value: float) -> str:
    """A single voxel must not read as nothing."""
    return f"{value:.2f} ml" if value >= 0.1 else f"{value:.3f} ml" if value >= 0.001 else "under 0.001 ml"


def amounts(correction: Correction) -> str:
    parts = {"added": correction.added, "removed": correction.removed}
    return ", ".join(f"{_millilitres(value)} {word}" for word, value in parts.items() if value)


def visit_corrections(labelling: Labelling) -> str:
    """Each structure with its amounts, or nothing."""
    clauses = []
    for correction in corrections_of(labelling):
        name = label_name(labelling, correction.label)
        clauses.append(f"{StructureName.of(name, side_of([name])).text} ({amounts(correction)})")
    return ", ".join(clauses)


def correction_lines(subject: Subject | None) -> list[str]:
    """One for each visit whose labels were corrected."""
    visits = subject.visits if subject else ()
    lines = []
    for number, visit in enumerate(visits, 1):
        if clauses := visit_corrections(visit.labelling):
            when = f" at visit {number}" if len(visits) > 1 else ""
            lines.append(f"Corrected by hand{when}: {clauses}.")
    return lines
