"""A site's offset from the shipped norms, from a few of its healthy people. It holds nothing of any one of them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from homolog.core.analysis.measuring.measure import measure
from homolog.core.analysis.patient.labellings import log_measures, obstacle_to_centiles, person_of, served_method
from homolog.core.analysis.patient.person import Particulars
from homolog.core.anatomy.methods import FREESURFER, HOMOLOG
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.visit import Visit
from homolog.core.atlas.curves import Offset, Person, ShippedNorms, shipped_norms
from homolog.core.base.errors import InputError, refuse
from homolog.core.base.progress import Progress
from homolog.core.io.cells import read_text
from homolog.core.io.guard import damaged, reading

FEWEST_CONTROLS = 5
# In SDs from the controls' median. One who lies further out counts as lying there.
FURTHEST = 2.5
FORMAT = "homolog local controls 1"


@dataclass(frozen=True)
class LocalControls:
    """What the `people` show of each measure's offset: adjusted for age and sex and, if all have one, `with_head` size.

    They were labelled by the `method`, and held against the `norms` of that version.
    """

    people: int
    method: str
    norms: str
    plain: dict[str, Offset]
    with_head: dict[str, Offset]

    def as_json(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self), indent=1)

    @classmethod
    def read(cls, path: Path) -> LocalControls:
        text = read_text(path)
        with reading(path):
            record = json.loads(text)
            if record.get("format") != FORMAT:
                raise InputError(path, "it holds no local controls", 'Give a file from "homolog controls"')
            plain, with_head = (
                {key: Offset(float(seen["mean"]), float(seen["sd"])) for key, seen in record[name].items()}
                for name in ("plain", "with_head")
            )
            offsets = *plain.values(), *with_head.values()
            is_sane = all(abs(seen.mean) < 10 and 0 < seen.sd < 10 for seen in offsets)
            if not is_sane or record["method"] not in (FREESURFER, HOMOLOG):
                raise damaged(path, "its figures cannot be true")
            return cls(int(record["people"]), record["method"], str(record["norms"]), plain, with_head)


def seen_offsets(
    norms: ShippedNorms, people: Sequence[Person], measures: Sequence[Mapping[str, float]]
) -> dict[str, Offset]:
    """Of each measure that enough of them have."""
    offsets = {}
    for key in norms.plain:
        pairs = [(norms.law(key, person), logs[key]) for person, logs in zip(people, measures, strict=True)]
        pairs = [(law, log) for law, log in pairs if np.isfinite(log)]
        if len(pairs) >= FEWEST_CONTROLS:
            residuals = np.array([log - law.mean for law, log in pairs])
            spread = float(np.sqrt(np.mean([law.spread**2 for law, _ in pairs])))
            middle = np.median(residuals)
            mean = residuals.clip(middle - FURTHEST * spread, middle + FURTHEST * spread).mean()
            offsets[key] = Offset(float(mean), spread / len(pairs) ** 0.5)
    return offsets


def check_controls(visits: Sequence[Visit], known: Sequence[Particulars]) -> None:
    if len(visits) < FEWEST_CONTROLS:
        raise InputError("controls", f"there are {len(visits)}", f"Give {FEWEST_CONTROLS} or more")
    obstacles = list(map(obstacle_to_centiles, visits, known))
    refuse("controls", [f"{visit.name}: {why}" for visit, why in zip(visits, obstacles, strict=True) if why])
    if len(set(map(served_method, visits))) > 1:
        raise InputError("controls", "some are labelled by Homolog and some by FreeSurfer", "Give all in one way")


def controls_of(visits: Sequence[Visit], known: Sequence[Particulars], progress: Progress) -> LocalControls:
    """One visit of each person."""
    check_controls(visits, known)

    def measures_of(visit: Visit) -> dict[str, float]:
        return log_measures(measure(Subject((visit,)), progress.inner()).brain)

    measures = progress.map(measures_of, visits, "Measuring the controls")
    if len({json.dumps(logs) for logs in measures if np.isfinite(list(logs.values())).any()}) < FEWEST_CONTROLS:
        cause = f"fewer than {FEWEST_CONTROLS} different ones have sound labels"
        raise InputError("controls", cause, "Give each once, and look at their labels")
    norms = shipped_norms()
    people = list(map(person_of, visits, known))
    plain = seen_offsets(norms, [replace(person, head=None) for person in people], measures)
    with_head = seen_offsets(norms, people, measures) if all(person.head for person in people) else {}
    return LocalControls(len(visits), served_method(visits[0]), norms.version, plain, with_head)
