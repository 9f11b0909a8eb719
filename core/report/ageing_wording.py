"""A structure's rate against that of ageing, in words."""

from __future__ import annotations

from homolog.core.analysis.change.ageing import Pace, pace_of
from homolog.core.analysis.change.volumes import VolumeChange
from homolog.core.analysis.measuring.result import StructureResult

SOURCE = (
    "The rate of ageing is the slope of Homolog's norms, which compare different people. Healthy people who are "
    "followed can change faster, so a rate is beyond ageing only at three times that slope and a further 1% a year."
)
SENTENCES: dict[Pace, str] = {
    "faster": "That is faster than ageing alone ({}).",
    "above average": "That is above the average of ageing ({}), but may still be healthy.",
    "as ageing": "It cannot be told from ageing ({}).",
}


def ageing_sentence(structure: StructureResult, change: VolumeChange) -> str:
    """Of its own change, or of the sum with its twin."""
    pace = pace_of(change, structure.ageing, structure.name.kind)
    return " " + SENTENCES[pace].format(f"{structure.ageing:+z.1f}% a year in Homolog's norms") if pace else ""
