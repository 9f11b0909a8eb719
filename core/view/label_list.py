"""A visit's labels as the window lists them, with what the last result says of each."""

from __future__ import annotations

from dataclasses import dataclass

from homolog.core.analysis.patient.result import Patient
from homolog.core.anatomy.corrections import corrections_of, label_name
from homolog.core.anatomy.label_colours import Colour, label_colour
from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.names import side_of
from homolog.core.anatomy.reading import DoubtfulPlace, LabelQuality
from homolog.core.anatomy.structure_names import EVERY_DEEP, TABLE, StructureName
from homolog.core.anatomy.visit import Visit
from homolog.core.base.verdict import LEVELS
from homolog.core.viz.memo import per_object


@dataclass(frozen=True)
class ListedLabel:
    label: int
    name: StructureName
    colour: Colour

    @property
    def is_deep(self) -> bool:
        return self.name.kind in TABLE


@dataclass(frozen=True)
class Doubt:
    """A doubtful place, with the label that it is of."""

    listed: ListedLabel
    place: DoubtfulPlace


@per_object
def listed_labels(unedited: Labelling) -> dict[int, ListedLabel]:
    """The deep ones first. One of the sixteen that has a number but no voxel is among them, so that it can be drawn."""

    def listed(label: int) -> ListedLabel:
        name = label_name(unedited, label)
        return ListedLabel(label, StructureName.of(name, side_of([name])), label_colour(label, name))

    shown = [listed(label) for label in unedited.volume.census.labels.tolist() if label not in unedited.withheld]
    absent = set(EVERY_DEEP) - {entry.name for entry in shown}
    for label in unedited.names | unedited.volume.names:
        if absent and label != 0 and (entry := listed(label)).name in absent:
            absent.remove(entry.name)
            shown.append(entry)
    places = {kind: place for place, kind in enumerate(TABLE)}
    deep = sorted(
        (entry for entry in shown if entry.is_deep), key=lambda entry: (places[entry.name.kind], entry.name.side or "")
    )
    return {entry.label: entry for entry in (*deep, *(entry for entry in shown if not entry.is_deep))}


def qualities_of(patient: Patient | None, visit: Visit) -> dict[int, LabelQuality]:
    """By label, of those that the result has judged on this visit's scan."""
    if patient is None or (number := _number_in(patient, visit)) is None:
        return {}
    structures = (structure for structure in (*patient.structures, *patient.others) if structure.label_qualities)
    judged = {structure.name: structure.label_qualities[number] for structure in structures}
    listed = listed_labels(visit.labelling.unedited).values()
    return {entry.label: quality for entry in listed if (quality := judged.get(entry.name)) and quality.checks}


def changed_since(patient: Patient | None, visit: Visit) -> set[int]:
    """The labels that have been corrected since they were judged."""
    if patient is None or patient.subject is None or (number := _number_in(patient, visit)) is None:
        return set()
    differing = set(corrections_of(visit.labelling)) ^ set(corrections_of(patient.subject.visits[number].labelling))
    return {correction.label for correction in differing}


def _number_in(patient: Patient, visit: Visit) -> int | None:
    visits = patient.subject.visits if patient.subject else ()
    return next((number for number, judged in enumerate(visits) if judged.id == visit.id), None)


def worst_first(listed: dict[int, ListedLabel], qualities: dict[int, LabelQuality]) -> list[Doubt]:
    """By their structures' verdicts, with the sixteen before the rest, and then by size."""
    doubts = [Doubt(listed[label], place) for label, quality in qualities.items() for place in quality.places]

    def mildness(doubt: Doubt) -> tuple[int, bool, float]:
        level = LEVELS.index(qualities[doubt.listed.label].verdict.level)
        return -level, doubt.listed.name not in EVERY_DEEP, -doubt.place.millilitres

    return sorted(doubts, key=mildness)
