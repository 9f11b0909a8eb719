"""What is outlined beside the sixteen. It enters no test."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.anatomy.structure_names import SIDES, TABLE, StructureName, named_labels
from homolog.core.anatomy.visit import Visit
from homolog.core.labelling.judging import quality_of

OTHERS = tuple(
    StructureName(kind, side)
    for kind, entry in TABLE.items()
    if not entry.in_all
    for side in (SIDES if entry.plural else [None])
)


def other_volumes(visits: Sequence[Visit]) -> tuple[StructureResult, ...]:
    if not all(visit.network for visit in visits):
        return ()
    found = [named_labels(visit.labelling, OTHERS) for visit in visits]
    results = []
    for name in OTHERS:
        by_visit = [labels.get(name, []) for labels in found]
        if any(by_visit):
            label = next(labels[0].label for labels in by_visit if labels)
            volumes = tuple(sum(structure.millilitres for structure in labels) or np.nan for labels in by_visit)
            qualities = tuple(map(quality_of, visits, by_visit))
            results.append(StructureResult(name, label, volumes, (), label_qualities=qualities))
    return tuple(results)


def occupancy(structure: StructureResult, last: Visit) -> float | None:
    """After Heister and others (2011). Both volumes are the last visit's own labels."""
    horn = StructureName("temporal horn", structure.name.side)
    if structure.name.kind != "hippocampus" or structure.shape is None or structure.untested:
        return None
    found = named_labels(last.labelling, (structure.name, horn))
    if horn not in found:
        return None
    tissue, fluid = (sum(label.millilitres for label in found[name]) for name in (structure.name, horn))
    return tissue / (tissue + fluid)
