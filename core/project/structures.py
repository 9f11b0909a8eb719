"""The other structures of a match's label maps, and the same inputs with one of those in its place."""

from __future__ import annotations

from dataclasses import dataclass, replace

from homolog.core.analysis.matching.settings import DEFAULT_NOISE
from homolog.core.anatomy.names import common_title, structure_words, unsided
from homolog.core.anatomy.visit import FEWEST_VOXELS, Structure
from homolog.core.project.project import Project
from homolog.core.project.siblings import with_own_scan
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
        return [shape.structure for shape in project.shapes] == [own.title for own in self.structures]


def structure_title(project: Project) -> str:
    """What the inputs are, or nothing if they do not say or do not agree."""
    return common_title([shape.structure for shape in project.shapes])


def _without_side(name: str) -> str:
    return " ".join(structure_words(name))


def _both_sides(project: Project) -> bool:
    return {shape.side for shape in project.shapes} >= {"left", "right"}


def offers(project: Project) -> list[Offer]:
    """The deep structures come first. Where left is matched to right, each input keeps its side."""
    if not project.shapes or not all(origin.layers for origin in project.origins):
        return []
    both_sides = _both_sides(project)
    # Numbers mean the same in two maps only if the user has taken the same one from both.
    numbered_alike = len({shape.head and shape.head.own for shape in project.shapes}) == 1
    keyed = []
    for shape, origin in zip(project.shapes, project.origins, strict=True):
        found: dict[object, list[Structure]] = {}
        for own in origin.structures:
            if own.voxels < FEWEST_VOXELS or (both_sides and own.side != shape.side):
                continue
            if own.name:
                found.setdefault((unsided(own.name), None if both_sides else own.side), []).append(own)
            elif numbered_alike:
                found.setdefault((own.layer, own.label), []).append(own)
        keyed.append({key: namesakes[0] for key, namesakes in found.items() if len(namesakes) == 1})
    offered = []
    for key, first in keyed[0].items():
        if all(key in own for own in keyed):
            title = _without_side(first.name) if both_sides else first.title
            offered.append(Offer(title[:1].upper() + title[1:], tuple(own[key] for own in keyed)))
    return sorted(offered, key=lambda offer: (0, unsided(offer.title), offer.title) if offer.deep else (1, "", ""))


def switched(project: Project, offer: Offer, earlier: Project | None = None) -> Project:
    """The inputs keep their names, dates and scans. Shapes, settings and result come from an `earlier` look."""
    before = zip(earlier.shapes, earlier.origins, strict=True) if earlier else ()
    known = {(origin.layers, shape.structure): shape for shape, origin in before}
    inputs = []
    for shape, origin, structure in zip(project.shapes, project.origins, offer.structures, strict=True):
        own = known.get((origin.layers, structure.title)) or origin.visit(shape.name).shape_of([structure])
        if (own.name, own.time, own.immature) != (shape.name, shape.time, shape.immature):
            own = replace(own, name=shape.name, time=shape.time, immature=shape.immature)
        inputs.append((with_own_scan(own, origin), origin))
    views, origins = zip(*inputs, strict=True)
    if earlier is not None:
        return replace(earlier, views=views, origins=origins)
    # Noise that was measured or set for one structure is not another's.
    return Project(views, replace(project.settings, repeatability=DEFAULT_NOISE), origins=origins)


def slot_of(workbook: Workbook, project: Project, offer: Offer) -> int:
    """The match that has this structure of the project's own label maps, or else the place after the last."""
    for slot, own in enumerate(workbook.matches):
        shared = {origin.layers for origin in own.origins} & {origin.layers for origin in project.origins}
        if shared and {shape.structure for shape in own.shapes} == {structure.title for structure in offer.structures}:
            return slot
    return len(workbook.matches)
