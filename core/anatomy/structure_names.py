"""Structures by name: the table of deep ones, of which sixteen make up a whole brain, and any other named label."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from homolog.core.anatomy.labelling import Labelling, Structure
from homolog.core.anatomy.names import Side, name_key, recognised, side_of, structure_words
from homolog.core.base.errors import InputError, listed

ALL = "all"
MOST_LISTED = 40
SIDES: tuple[Side, Side] = ("left", "right")


@dataclass(frozen=True)
class Kind:
    """One in the midline has no `plural`. Those `in_all` are what "all" means, and what a patient's verdict covers."""

    noun: str
    plural: str = ""
    in_all: bool = False


TABLE = {
    "ventricle": Kind("lateral ventricle", "lateral ventricles", in_all=True),
    "thalamus": Kind("thalamus", "thalami", in_all=True),
    "caudate": Kind("caudate", "caudates", in_all=True),
    "putamen": Kind("putamen", "putamina", in_all=True),
    "pallidum": Kind("pallidum", "pallida", in_all=True),
    "hippocampus": Kind("hippocampus", "hippocampi", in_all=True),
    "amygdala": Kind("amygdala", "amygdalae", in_all=True),
    "accumbens": Kind("accumbens", "accumbens", in_all=True),
    "temporal horn": Kind("temporal horn", "temporal horns"),
    "third ventricle": Kind("third ventricle"),
    "brainstem": Kind("brainstem"),
}
KINDS = tuple(kind for kind, entry in TABLE.items() if entry.in_all)
# As a clinician looks for them.
READING_ORDER = ("hippocampus", "amygdala", "thalamus", "caudate", "putamen", "pallidum", "accumbens", "ventricle")


@dataclass(frozen=True)
class StructureName:
    """`kind` is a key of the TABLE, or else any label's name without its side."""

    kind: str
    side: Side | None

    @classmethod
    def of(cls, name: str, side: Side | None) -> StructureName:
        """However a label table spells it."""
        in_table = (kind for kind, entry in TABLE.items() if name_key(entry.noun) == name_key(name))
        without_side = " + ".join(" ".join(structure_words(joined)) for joined in name.split(" + "))
        return cls(next(in_table, without_side if side_of([name]) else name), side)

    @property
    def noun(self) -> str:
        return TABLE[self.kind].noun if self.kind in TABLE else self.kind

    @property
    def key(self) -> str:
        """The same for every spelling."""
        return name_key(self.noun)

    @property
    def text(self) -> str:
        """As it stands within a sentence."""
        return " ".join(filter(None, [self.side, self.noun or "structure"]))

    @property
    def title(self) -> str:
        return self.text[0].upper() + self.text[1:]

    @property
    def plural(self) -> str:
        """Of it and its twin, if they are in the table."""
        return TABLE[self.kind].plural

    @property
    def twin(self) -> StructureName:
        """Without a side, it is its own."""
        return self if self.side is None else StructureName(self.kind, "right" if self.side == "left" else "left")

    def is_name_of(self, structure: Structure) -> bool:
        return structure.side == self.side and name_key(structure.name) == self.key


EVERY_DEEP = tuple(StructureName(kind, side) for kind in KINDS for side in SIDES)


class UnknownNumbering(InputError):
    """The labels of a file do not name its structures, and a table of names would mend that."""

    def __init__(self, subject: object, cause: str, remedy: str = "Give its numbering with `scheme`") -> None:
        super().__init__(subject, cause, remedy)


def named_labels(
    labelling: Labelling, wanted: Iterable[StructureName] = EVERY_DEEP
) -> dict[StructureName, list[Structure]]:
    """Those that a label map names, each with its labels, largest first. Some tables give one name to two numbers."""
    largest_first = sorted(labelling.structures, key=lambda structure: -structure.voxels)
    found = {name: list(filter(name.is_name_of, largest_first)) for name in wanted}
    return {name: labels for name, labels in found.items() if labels}


def deep_names(labelling: Labelling) -> frozenset[StructureName]:
    """Those of the sixteen that a label map's table has a name for, whether or not any voxel has their number."""
    names = *labelling.names.values(), *labelling.volume.names.values()
    named = {(recognised(name), side_of([name])) for name in names}
    return frozenset(name for name in EVERY_DEEP if (name.kind, name.side) in named)


def required_labels(labelling: Labelling, wanted: Iterable[StructureName]) -> dict[StructureName, list[Structure]]:
    """The `named_labels` of the sixteen and of any others that are `wanted`, of a file that must have some."""
    origin = labelling.origin
    if not labelling.layers:
        raise InputError(origin, "it is a mesh of one structure", "Give a label volume of the whole brain")
    if doubt := labelling.doubt_of_names:
        raise UnknownNumbering(origin, doubt[0].lower() + doubt[1:].rstrip("."))
    if not (found := named_labels(labelling, (*EVERY_DEEP, *wanted))):
        raise UnknownNumbering(origin, "no label is named as a deep structure with its side")
    return found


def structures_named(names: Sequence[str], offered: Iterable[str] = ()) -> tuple[StructureName, ...]:
    """From "all" or from names, which commas may join. A name without a side means every side that there is.

    The table's pairs are known by themselves. Any other structure must be among the `offered` names of labels.
    """
    offered = set(offered)
    return in_order(structure_name for name in _separate(names) for structure_name in _meant(name, offered))


def in_order(structures: Iterable[StructureName]) -> tuple[StructureName, ...]:
    """Each once, however it is spelt: the table's first, and left before right."""
    places = {kind: place for place, kind in enumerate(TABLE)}
    ordered = sorted(structures, key=lambda name: (places.get(name.kind, len(places)), name.kind, name.side or ""))
    distinct: dict[tuple[str, Side | None], StructureName] = {}
    for name in ordered:
        distinct.setdefault((name.key, name.side), name)
    return tuple(distinct.values())


def check_names(names: Sequence[str], offered: Iterable[str]) -> None:
    """Refuses one that means no structure, with the `offered` names of labels, the most alike first."""
    offered = set(offered)
    if not _separate(names):
        raise InputError("structures", "none is named", f"Choose all, or from {', '.join(TABLE)}")
    for name in _separate(names):
        if _meant(name, offered):
            continue
        if not offered:
            raise UnknownNumbering(f'"{name}"', "no label of the files has a name")
        closest = get_close_matches(name, offered, len(offered), cutoff=0)
        remedy = f"Choose all, or from {listed(closest, MOST_LISTED)}"
        raise InputError(f'"{name}"', "no label of the files has that name", remedy)


def deep_named(names: Sequence[str]) -> tuple[StructureName, ...]:
    """The `structures_named`, which must be among the sixteen."""
    meant = structures_named(names)
    if not meant or not set(meant) <= set(EVERY_DEEP):
        raise InputError(f'"{", ".join(names)}"', "it is no deep structure", f"Choose from {', '.join(KINDS)}")
    return meant


def _separate(names: Sequence[str]) -> list[str]:
    return [name.strip() for joined in names for name in joined.split(",") if name.strip()]


def _meant(name: str, offered: set[str]) -> list[StructureName]:
    if name.casefold() == ALL:
        return list(EVERY_DEEP)
    words = " ".join(structure_words(name))
    spellings = name_key(words), name_key(words.removesuffix("s"))
    for kind, entry in TABLE.items():
        if entry.plural and any(name_key(known) in spellings for known in (kind, entry.noun, entry.plural)):
            return [StructureName(kind, side) for side in SIDES if side_of([name]) in (None, side)]
    sides = {side_of([label]) for label in offered if name_key(label) == name_key(name)}
    return [StructureName.of(name, side) for side in sides if side_of([name]) in (None, side)]
