"""Which deep structure a label's name means, however a label table spells it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

Side = Literal["left", "right"]

# The whole name must match, so that a part, such as a subfield or a nucleus, is not taken for the structure.
SPELLINGS = {
    "accumbens": r"(nucleus )?accumbens( area| nucleus)?|accu",
    "amygdala": r"amygdala|amyg",
    "caudate": r"caudate( nucleus)?|caud",
    "hippocampus": r"hippocampus|hippocampal formation|hipp",
    "inferior horn": r"inf(erior)? lat(eral)? vent(ricle)?|(inferior|temporal) horn(( of)?( the)? lateral ventricle)?",
    "pallidum": r"pallidum|globus pallidus|pall",
    "putamen": r"putamen|puta",
    "thalamus": r"thalamus( proper)?|thal",
    "ventricle": r"lat(eral)? vent(ricle)?",
}
# FreeSurfer's own table, against the names that Homolog ships for its numbers.
ABBREVIATIONS = {
    "3 rd": "third",
    "4 th": "fourth",
    "5 th": "fifth",
    "cerebellum": "cerebellar",
    "csf": "cerebrospinal fluid",
    "dc": "diencephalon",
    "wm": "white matter",
    "cc": "corpus callosum",
    "ctx": "",
    "bankssts": "banks of the superior temporal sulcus",
}
SIDE_WORDS = {"left": {"left", "lh", "l"}, "right": {"right", "rh", "r"}}
CLINICAL_SIDES = {"lt": "left", "rt": "right"}


def name_words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    words = re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
    # RT also means radiotherapy, so these give a side only beside a structure that has one.
    rest = " ".join(word for word in words if word not in CLINICAL_SIDES)
    if len(words) > 1 and any(re.fullmatch(spelling, rest) for spelling in SPELLINGS.values()):
        return [CLINICAL_SIDES.get(word, word) for word in words]
    return words


def structure_words(name: str) -> list[str]:
    """Without those that give the side."""
    return [word for word in name_words(name) if word not in SIDE_WORDS["left"] | SIDE_WORDS["right"]]


def recognised(name: str) -> str | None:
    """A key of SPELLINGS, or None."""
    plain = " ".join(structure_words(name))
    return next((structure for structure, spelling in SPELLINGS.items() if re.fullmatch(spelling, plain)), None)


@lru_cache(4096)
def unsided(name: str) -> str:
    """The same for every spelling and either side of one structure."""
    return recognised(name) or " ".join(structure_words(name))


@lru_cache(4096)
def name_key(name: str) -> str:
    """Like `unsided`, but also the same whatever the spaces and abbreviations."""
    return recognised(name) or _spelling(name)


def common_title(names: list[str]) -> str:
    """What some structures all are, with their side if they share one. Nothing, if they do not say or do not agree."""
    if not names or not all(names) or len(set(map(unsided, names))) > 1:
        return ""
    one_side = len({side_of([name]) for name in names}) == 1
    title = names[0] if one_side else " ".join(structure_words(names[0]))
    return title[:1].upper() + title[1:]


def names_meant(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that `wanted` may stand for: the same one, or else the same words, or else the same structure.

    Without a side, it may stand for both.
    """
    names = list(dict.fromkeys(filter(None, names)))
    side = side_of([wanted])
    on_side = [name for name in names if side in (None, side_of([name]))]
    candidates = (
        [name for name in names if name.casefold() == wanted.casefold()],
        [name for name in names if (_spelling(name), side_of([name])) == (_spelling(wanted), side)],
        [name for name in on_side if _spelling(name) == _spelling(wanted)],
        [name for name in on_side if recognised(name) and recognised(name) == recognised(wanted)],
    )
    return next(filter(None, candidates), [])


def _spelling(name: str) -> str:
    """The same whatever the case, the punctuation and the place of the side."""
    # The L of "L1" gives no side, and tells it from "R1".
    words = " ".join(structure_words(name) if side_of([name]) else name_words(name))
    for short, long in ABBREVIATIONS.items():
        words = re.sub(rf"\b{short}\b", long, words)
    return re.sub(r"(?<!\d) | (?!\d)", "", words) or name


def side_of(names: list[str]) -> Side | None:
    """The side that all these anatomical names state."""
    # L1 is a vertebra or a lesion, and no side.
    words = [set(name_words(re.sub(r"(?i)(?<![a-z])[lr](?=\d)", "", name))) for name in names]
    left, right = ([bool(stated & marks) for stated in words] for marks in SIDE_WORDS.values())
    if any(left) == any(right):
        return None
    return "left" if any(left) else "right"
