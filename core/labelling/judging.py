"""The quality of a visit's labels, wherever it has a reading to judge them by."""

from __future__ import annotations

from dataclasses import replace

from homolog.core.anatomy.labelling import Structure
from homolog.core.anatomy.reading import LabelQuality
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.visit import Visit
from homolog.core.base.verdict import Check
from homolog.core.labelling import quality

UNJUDGED = "The labels could not be judged by their scan"


def scan_checks(visit: Visit) -> tuple[Check, ...]:
    """The user's own labels do not rest on the labeller, so for them a poor scan only asks for a look."""
    if visit.reading is None:
        return ()
    if visit.network:
        return visit.reading.checks
    return tuple(replace(check, limits=(check.limits[0], None)) for check in visit.reading.checks)


def has_unreliable_scan(visit: Visit) -> bool:
    return visit.reading is not None and any(check.level == "unreliable" for check in visit.reading.checks)


def refusal_note(visit: Visit) -> str:
    return f"{UNJUDGED}: {visit.scan_refusal}."


def quality_of(visit: Visit, chosen: list[Structure]) -> LabelQuality | None:
    """Without the checks of the scan. None where the labeller cannot speak of these labels."""
    if visit.reading is None or not chosen or (has_unreliable_scan(visit) and not visit.network):
        return None
    found = quality.judge(visit.labelling, chosen, visit.reading)
    return found if found.checks else None


def judged(shape: Shape, visit: Visit) -> Shape:
    """A shape of this visit, with its `label_quality` or a note of why it has none, or itself if nothing is new."""
    notes = tuple(note for note in shape.notes if not note.startswith(UNJUDGED))
    if visit.scan_refusal:
        notes += (refusal_note(visit),)
    if notes != shape.notes:
        shape = replace(shape, notes=notes)
    if visit.reading is None or shape.mask is None or shape.label_quality is not None:
        return shape
    titles = shape.structure.split(" + ")
    chosen = [structure for structure in visit.structures if structure.title in titles]
    return with_quality(shape, visit, quality_of(visit, chosen))


def with_quality(shape: Shape, visit: Visit, found: LabelQuality | None) -> Shape:
    """A shape stands alone, so it takes the checks of its scan along."""
    if found is None and not visit.network:
        return shape
    found = found or LabelQuality()
    checks = (*scan_checks(visit), *found.checks)
    return replace(shape, network=visit.network, label_quality=replace(found, checks=checks))
