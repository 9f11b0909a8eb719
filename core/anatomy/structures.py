"""Which deep structure a label's name means, however a label table spells it."""

from __future__ import annotations

import re
import unicodedata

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
SIDE_WORDS = {"left": {"left", "lh", "l"}, "right": {"right", "rh", "r"}}


def name_words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def structure_words(name: str) -> list[str]:
    """Without those that give the side."""
    return [word for word in name_words(name) if word not in SIDE_WORDS["left"] | SIDE_WORDS["right"]]


def recognised(name: str) -> str | None:
    """A key of SPELLINGS, or None."""
    plain = " ".join(structure_words(name))
    return next((structure for structure, spelling in SPELLINGS.items() if re.fullmatch(spelling, plain)), None)
