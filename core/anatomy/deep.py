"""The sixteen deep structures that a whole brain is reported by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from homolog.core.anatomy.labelling import Labelling, Structure
from homolog.core.anatomy.names import Side, recognised, side_of, structure_words
from homolog.core.base.errors import InputError

KINDS = ("ventricle", "thalamus", "caudate", "putamen", "pallidum", "hippocampus", "amygdala", "accumbens")
PLURALS = dict(
    zip(
        KINDS,
        ("lateral ventricles", "thalami", "caudates", "putamina", "pallida", "hippocampi", "amygdalae", "accumbens"),
        strict=True,
    )
)
SIDES: tuple[Side, Side] = ("left", "right")


@dataclass(frozen=True)
class Deep:
    kind: str
    side: Side

    @property
    def name(self) -> str:
        """As it stands within a sentence."""
        return f"{self.side} {'lateral ventricle' if self.kind == 'ventricle' else self.kind}"

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def plural(self) -> str:
        """Of it and its twin."""
        return PLURALS[self.kind]

    @property
    def twin(self) -> Deep:
        return Deep(self.kind, "right" if self.side == "left" else "left")

    def is_name_of(self, structure: Structure) -> bool:
        return (structure.kind, structure.side) == (self.kind, self.side)


EVERY_DEEP = tuple(Deep(kind, side) for kind in KINDS for side in SIDES)


class UnknownNumbering(InputError):
    """The labels of a file do not name its structures, and a table of names would mend that."""

    def __init__(self, subject: object, cause: str, remedy: str = "Give its numbering with `scheme`") -> None:
        super().__init__(subject, cause, remedy)


def deep_labels(labelling: Labelling) -> dict[Deep, list[Structure]]:
    """Those that a label map names, each with its labels, largest first. Some tables give one name to two numbers."""
    largest_first = sorted(labelling.structures, key=lambda structure: -structure.voxels)
    found = {deep: list(filter(deep.is_name_of, largest_first)) for deep in EVERY_DEEP}
    return {deep: labels for deep, labels in found.items() if labels}


def deep_names(labelling: Labelling) -> frozenset[Deep]:
    """Those that a label map's table has a name for, whether or not any voxel has their number."""
    names = *labelling.names.values(), *labelling.volume.names.values()
    named = {(recognised(name), side_of([name])) for name in names}
    return frozenset(deep for deep in EVERY_DEEP if (deep.kind, deep.side) in named)


def required_labels(labelling: Labelling) -> dict[Deep, list[Structure]]:
    """The `deep_labels` of a file that must have some."""
    origin = labelling.origin
    if not labelling.layers:
        raise InputError(origin, "it is a mesh of one structure", "Give a label volume of the whole brain")
    if doubt := labelling.doubt_of_names:
        raise UnknownNumbering(origin, doubt[0].lower() + doubt[1:].rstrip("."))
    if not (found := deep_labels(labelling)):
        raise UnknownNumbering(origin, "no label is named as a deep structure with its side")
    return found


def deep_named(names: Sequence[str]) -> tuple[Deep, ...]:
    """From "all" or from names, which commas may join. A name without a side means both."""
    wanted: set[Deep] = set()
    for name in (word.strip() for own in names for word in own.split(",") if word.strip()):
        plain = " ".join(structure_words(name))
        spellings = plain, plain.removesuffix("s")
        kind = next(filter(None, (own if own in KINDS else recognised(own) for own in spellings)), None)
        meant = {own for own in EVERY_DEEP if own.kind == kind and side_of([name]) in (None, own.side)}
        if name.casefold() != "all" and not meant:
            raise InputError(f'"{name}"', "it is no deep structure", f"Choose all, or from {', '.join(KINDS)}")
        wanted |= meant or set(EVERY_DEEP)
    if not wanted:
        raise InputError("structures", "none is named", f"Choose all, or from {', '.join(KINDS)}")
    return tuple(own for own in EVERY_DEEP if own in wanted)
