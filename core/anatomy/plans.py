"""How each structure is cut into named regions. These are rules of geometry, and know nothing of tissue."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from homolog.core.anatomy.names import Side


@dataclass(frozen=True)
class Segment:
    """A stretch of the long axis, up to `end` as a share of its length, which belongs to a coarser `part`.

    A `cap` is one region. Any other is cut into sectors.
    """

    name: str
    part: str
    end: float
    cap: bool = False


@dataclass(frozen=True)
class Plan:
    """`along` and `up` are anatomical directions in RAS, and `out` the third, for a left structure.

    The `sectors` go round from the side opposite `out`, over the top. With `walls`, they face those directions, and
    otherwise they lie between them. A `landmark` moves some of the borders to where the shape has them.
    The hippocampal head ends `behind_narrowing` of the length behind the place where it narrows most steeply.
    """

    segments: tuple[Segment, ...]
    sectors: tuple[str, ...] = ("superomedial", "superolateral", "inferolateral", "inferomedial")
    halves: tuple[str, str] = ("superior", "inferior")
    walls: bool = False
    landmark: Literal["uncus", "atrium"] | None = None
    behind_narrowing: float = 0.037
    along: tuple[int, int, int] = (0, -1, 0)
    up: tuple[int, int, int] = (0, 0, 1)
    out: tuple[int, int, int] = (-1, 0, 0)
    ends: tuple[str, str] = ("anterior", "posterior")


def _thirds(first: str, last: str) -> tuple[Segment, ...]:
    return (
        Segment(f"{first} pole", f"{first} third", 0.1, cap=True),
        Segment(f"{first} third", f"{first} third", 1 / 3),
        Segment("middle third", "middle third", 2 / 3),
        Segment(f"{last} third", f"{last} third", 0.9),
        Segment(f"{last} pole", f"{last} third", 1.0, cap=True),
    )


# The tail is the last fifth, as in Hackert and others (2002). The head's share is that of the Decathlon's labels.
HEAD_BODY_TAIL = (
    Segment("head, anterior pole", "head", 0.12, cap=True),
    Segment("head", "head", 0.41),
    Segment("anterior body", "body", 0.605),
    Segment("posterior body", "body", 0.8),
    Segment("tail", "tail", 1.0),
)
# Labels of the caudate leave out its thin tail.
HEAD_BODY = (
    *HEAD_BODY_TAIL[:3],
    Segment("middle body", "body", 0.8),
    Segment("posterior body", "body", 1.0),
)
HORNS = (
    Segment("frontal horn", "frontal horn", 0.33),
    Segment("anterior body", "body", 0.53),
    Segment("posterior body", "body", 0.73),
    Segment("atrium", "atrium", 1.0),
    Segment("occipital horn", "occipital horn", np.inf, cap=True),
)
WALLS = ("medial wall", "roof", "lateral wall", "floor")
THIRDS = Plan(_thirds("anterior", "posterior"))
PLANS = {
    "hippocampus": Plan(HEAD_BODY_TAIL, landmark="uncus"),
    "caudate": Plan(HEAD_BODY),
    "ventricle": Plan(HORNS, WALLS, ("roof", "floor"), walls=True, landmark="atrium"),
    "inferior horn": replace(THIRDS, sectors=WALLS, halves=("roof", "floor"), walls=True),
}
# For a structure without a plan of its own that is long from top to bottom, or from side to side.
UPRIGHT = Plan(
    _thirds("superior", "inferior"),
    ("anteromedial", "anterolateral", "posterolateral", "posteromedial"),
    ("anterior", "posterior"),
    along=(0, 0, -1),
    up=(0, 1, 0),
    ends=("superior", "inferior"),
)
CROSSWISE = Plan(
    _thirds("lateral", "medial"),
    ("posterosuperior", "anterosuperior", "anteroinferior", "posteroinferior"),
    along=(1, 0, 0),
    out=(0, 1, 0),
    ends=("lateral", "medial"),
)
# A structure is long in a direction if it spreads this much further there than from front to back.
LONG = 1.4
UNSIDED = {
    "superomedial": "superior right",
    "superolateral": "superior left",
    "inferolateral": "inferior left",
    "inferomedial": "inferior right",
    "anteromedial": "anterior right",
    "anterolateral": "anterior left",
    "posterolateral": "posterior left",
    "posteromedial": "posterior right",
    "medial": "right",
    "lateral": "left",
}


def plan_for(kind: str | None, side: Side | None, spreads: np.ndarray) -> Plan:
    """`kind` is a recognised structure, and `spreads` are the shape's standard deviations along R, A and S.

    Without a side there is no medial and no lateral, so the words are right and left.
    """
    plan = PLANS.get(kind or "", THIRDS)
    if kind is None and spreads.max() > LONG * spreads[1]:
        plan = CROSSWISE if spreads[0] > spreads[2] else UPRIGHT
    if side is not None:
        return plan

    def unsided(name: str) -> str:
        return " ".join(UNSIDED.get(word, word) for word in name.split())

    return replace(
        plan,
        segments=tuple(
            replace(segment, name=unsided(segment.name), part=unsided(segment.part)) for segment in plan.segments
        ),
        sectors=tuple(map(unsided, plan.sectors)),
        ends=(unsided(plan.ends[0]), unsided(plan.ends[1])),
    )
