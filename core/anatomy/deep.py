"""The sixteen deep structures that a whole brain is reported by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from homolog.core.anatomy.names import Side, recognised, side_of, structure_words
from homolog.core.anatomy.visit import Structure, Visit
from homolog.core.errors import InputError

KINDS = ("ventricle", "thalamus", "caudate", "putamen", "pallidum", "hippocampus", "amygdala", "accumbens")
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
    def twin(self) -> Deep:
        return Deep(self.kind, "right" if self.side == "left" else "left")


EVERY_DEEP = tuple(Deep(kind, side) for kind in KINDS for side in SIDES)


def deep_labels(visit: Visit) -> dict[Deep, list[Structure]]:
    """Those that a label map names, each with its labels, largest first. Some tables give one name to two numbers."""
    largest_first = sorted(visit.structures if visit.layers else (), key=lambda own: -own.voxels)
    found = {
        deep: [own for own in largest_first if (own.kind, own.side) == (deep.kind, deep.side)] for deep in EVERY_DEEP
    }
    return {deep: labels for deep, labels in found.items() if labels}


def required_labels(visit: Visit) -> dict[Deep, list[Structure]]:
    """The same, of a file that must have some."""
    if not visit.layers:
        raise InputError(visit.origin, "it is a mesh of one structure", "Give a label volume of the whole brain")
    if doubt := visit.doubt_of_names:
        raise InputError(visit.origin, doubt[0].lower() + doubt[1:].rstrip("."), "Give its numbering with `scheme`")
    if not (found := deep_labels(visit)):
        cause = "no label is named as a deep structure with its side"
        raise InputError(visit.origin, cause, "Give its numbering with `scheme`")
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
