"""The other structures of a match's label maps, and the same inputs with one of those in its place."""

from __future__ import annotations

from dataclasses import dataclass, replace

from homolog.core.analysis.matching.settings import DEFAULT_NOISE
from homolog.core.anatomy.labelling import FEWEST_VOXELS, Structure
from homolog.core.anatomy.names import common_title, structure_words, unsided
from homolog.core.project.project import Project
from homolog.core.project.workbook import Workbook


@dataclass(frozen=True)
class Offer:
    """A structure that every input has, as it is in each."""

    title: str
    structures: tuple[Structure, ...]

    @property
    def deep(self) -> bool:
        return self.structures[0].kind is not None

    def is_in(self, project: Project) -> bool:
        return [shape.structure for shape in project.shapes] == [structure.title for structure in self.structures]


def structure_title(project: Project) -> str:
    """What the inputs are, or nothing if they do not say or do not agree."""
    return common_title([shape.structure for shape in project.shapes])


def _without_side(name: str) -> str:
    return " ".join(structure_words(name))


def _both_sides(project: Project) -> bool:
    return {shape.side for shape in project.shapes} >= {"left", "right"}


def offers(project: Project) -> list[Offer]:
    """The deep structures come first. Where left is matched to right, each input keeps its side."""
    if not project.shapes or not all(len(visit.structures) > 1 for visit in project.visits):
        return []
    both_sides = _both_sides(project)
    # Numbers mean the same in two maps only if the user has taken the same one from both.
    numbered_alike = len({shape.head and shape.head.structure_labels for shape in project.shapes}) == 1
    keyed = []
    for shape, visit in zip(project.shapes, project.visits, strict=True):
        by_key: dict[object, list[Structure]] = {}
        for structure in visit.structures:
            is_kept = structure.voxels >= FEWEST_VOXELS and structure.label not in visit.labelling.withheld
            if not is_kept or (both_sides and structure.side != shape.side):
                continue
            if structure.name:
                side = None if both_sides else structure.side
                by_key.setdefault((unsided(structure.name), side), []).append(structure)
            elif numbered_alike:
                by_key.setdefault((structure.layer, structure.label), []).append(structure)
        keyed.append({key: namesakes[0] for key, namesakes in by_key.items() if len(namesakes) == 1})
    offered = []
    for key, first in keyed[0].items():
        if all(key in of_input for of_input in keyed):
            title = _without_side(first.name) if both_sides else first.title
            offered.append(Offer(title[:1].upper() + title[1:], tuple(of_input[key] for of_input in keyed)))
    return sorted(offered, key=lambda offer: (0, unsided(offer.title), offer.title) if offer.deep else (1, "", ""))


def switched(project: Project, offer: Offer, earlier: Project | None = None) -> Project:
    """The inputs keep their names, dates and scans. Shapes, settings and result come from an `earlier` look."""
    before = zip(earlier.shapes, earlier.visits, strict=True) if earlier else ()
    known = {(visit.id, shape.structure): shape for shape, visit in before}
    views = []
    for shape, visit, structure in zip(project.shapes, project.visits, offer.structures, strict=True):
        taken = known.get((visit.id, structure.title)) or visit.labelling.shape_of([structure])
        if (taken.name, taken.time, taken.immature) != (shape.name, shape.time, shape.immature):
            taken = replace(taken, name=shape.name, time=shape.time, immature=shape.immature)
        views.append(taken)
    # Noise that was measured or set for one structure is not another's.
    switching = earlier or Project(settings=replace(project.settings, repeatability=DEFAULT_NOISE))
    return replace(switching, views=tuple(views), visits=project.visits).with_scans()


def slot_of(workbook: Workbook, project: Project, offer: Offer) -> int:
    """The match that has this structure of the project's own visits, or else the place after the last."""
    titles = {structure.title for structure in offer.structures}
    for slot, other in enumerate(workbook.matches):
        shared = {visit.id for visit in other.visits} & {visit.id for visit in project.visits}
        if shared and {shape.structure for shape in other.shapes} == titles:
            return slot
    return len(workbook.matches)
