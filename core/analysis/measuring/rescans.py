"""The noise of every deep structure at once, from whole brains that were scanned twice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from homolog.core.analysis.change.figures import ShapeChange
from homolog.core.analysis.change.movement import Movement
from homolog.core.analysis.change.repeatability import Repeatability, moderated
from homolog.core.analysis.change.rescans import estimate_repeatability
from homolog.core.analysis.change.result import change_of
from homolog.core.analysis.matching.inputs import check_rescan
from homolog.core.analysis.matching.run import rescan_repeatability
from homolog.core.analysis.measuring.brain import Brain, read_brain
from homolog.core.analysis.measuring.maps import Parcellated, match_visits
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.anatomy.layout import lay_out
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import EVERY_DEEP, StructureName, named_labels
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.table import Table
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.threads import one_blas_thread
from homolog.core.geometry.transform import Similarity
from homolog.core.io.options import ReadOptions
from homolog.core.labelling.load import load_all, load_visit

# One structure's movement at each vertex, and its figures.
Rescan = tuple[np.ndarray, ShapeChange]


def repeatability_of(scans: Sequence[Any], readings: Sequence[dict[str, Any]], progress: Progress) -> Repeatability:
    """Of every deep structure if these are whole brains and no label is given, and else of the one structure.

    `readings` are the keywords of `load` for each.
    """
    pairs = list(zip(scans, readings, strict=True))
    if not any(isinstance(scan, Shape | Table) or "label" in reading for scan, reading in pairs):
        visits = [
            load_visit(scan, ReadOptions(**reading), share)
            for (scan, reading), share in zip(pairs, progress.before_start().shares(len(pairs)), strict=True)
        ]
        if visits and all(len(named_labels(visit.labelling)) > 1 for visit in visits):
            return brain_repeatability(visits, progress)
    views = load_all(scans, readings, progress.before_start())
    return rescan_repeatability(views, progress)


def brain_repeatability(visits: Sequence[Visit], progress: Progress) -> Repeatability:
    """From pairs: scan, rescan, scan, rescan and so on."""
    if not visits or len(visits) % 2:
        raise InputError("rescans", "they are not pairs", "Give each scan followed by its rescan")
    count = len(visits) // 2
    pairs = enumerate(zip(visits[::2], visits[1::2], strict=True))
    return pooled([rescans_of(*pair, progress.between(n / count, (n + 1) / count)) for n, pair in pairs])


def rescans_of(scan: Visit, rescan: Visit, progress: Progress) -> dict[StructureName, Rescan]:
    names = f"{scan.labelling.origin} and {rescan.labelling.origin}"
    brain = read_brain(Subject.of([scan, rescan]), EVERY_DEEP, Reuse(), progress.inner())
    if not brain.like_rescans:
        cause = next(check.reason for check in brain.checks if check.level != "good")
        raise InputError(names, cause[0].lower() + cause[1:].rstrip("."), "Give two scans of each person")
    with one_blas_thread():
        measured = progress.map(lambda name: _rescan(brain, name, names, progress.inner()), brain.series, "Matching")
    return {name: change for name, change in zip(brain.series, measured, strict=True) if change is not None}


def _rescan(brain: Brain, name: StructureName, names: str, progress: Progress) -> Rescan | None:
    if (ends := brain.series[name].ends) is None:
        return None
    first, last = ends
    try:
        check_rescan(replace(first, head=None), last)
    except InputError as error:
        raise InputError(names, f"for the {name.text} {error.cause}", error.remedy) from None
    matched, moved = match_visits(first, Parcellated(last), brain.heads, progress)
    if not matched.usable:
        return None
    still = Movement(np.zeros(len(first.surface.vertices)), Similarity(), False)
    regions = lay_out(first).regions + 1
    change = change_of(ends, matched.correspondence, (still, moved), regions, Repeatability(), reliable=False)
    return moved.change, change.figures[1]


def pooled(people: Sequence[dict[StructureName, Rescan]]) -> Repeatability:
    """A person's two sides move together, so they count as one pair."""
    noises = {}
    sizes = {}
    for kind in dict.fromkeys(name.kind for person in people for name in person):
        by_person = [[rescan for name, rescan in person.items() if name.kind == kind] for person in people]
        rescans = [rescan for person in by_person for rescan in person]
        pairs = sum(map(bool, by_person))
        source = f"estimated from {pairs} of the user's rescans"
        noises[kind] = replace(estimate_repeatability(rescans), pairs=pairs, source=source)
        sizes[kind] = float(np.median([figures.volume or np.nan for _, figures in rescans]))
    if not noises:
        raise InputError("rescans", "no deep structure is whole in both scans of a pair", "Check their labels")
    return Repeatability(structures=tuple(moderated(noises, sizes).items()))
