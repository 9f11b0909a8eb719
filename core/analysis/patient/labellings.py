"""Which labellings the shipped norms serve, and what is known of their offset from FreeSurfer's."""

from __future__ import annotations

import numpy as np

from homolog.core.analysis.measuring.brain import Brain
from homolog.core.analysis.patient.person import Particulars
from homolog.core.anatomy.methods import FREESURFER, FREESURFER_LONG, HOMOLOG, METHODS, method_key
from homolog.core.anatomy.structure_names import EVERY_DEEP, KINDS
from homolog.core.anatomy.visit import Visit
from homolog.core.atlas.curves import AGES, HEADS, Offset, Person, ratio_key, shipped_norms, volume_key

# The SD of the log of the labeller's intracranial volume against the norms' heads. No data were at hand to measure it.
LABELLER_HEAD_DOUBT = 0.05
TEMPLATE_WORLDS = ("talairach", "mni", "template")


def served_method(visit: Visit) -> str:
    """FREESURFER, HOMOLOG or nothing."""
    method = visit.labelling.method
    if method_key(method) in (FREESURFER, FREESURFER_LONG):
        return FREESURFER
    return HOMOLOG if method in (METHODS[HOMOLOG], f"{METHODS[HOMOLOG]} ({shipped_norms().network})") else ""


def obstacle_to_centiles(visit: Visit, known: Particulars) -> str:
    """Why the shipped norms cannot place this visit, or nothing."""
    if not served_method(visit):
        return "Homolog's own norms hold only for labels that are known to be its own or FreeSurfer's"
    if visit.labelling.volume.world in TEMPLATE_WORLDS:
        return "the file's header puts it in a template's space, where volumes need not be the person's own"
    if lacking := [name for name, value in (("age", known.age), ("sex", known.sex)) if value is None]:
        return f"the {' and the '.join(lacking)} {'are' if len(lacking) > 1 else 'is'} not known"
    if known.age is not None and not AGES[0] <= known.age < AGES[-1] + 1:
        return f"Homolog's own norms cover only the ages {AGES[0]:.0f} to {AGES[-1]:.0f}"
    return ""


def person_of(visit: Visit, known: Particulars) -> Person:
    """A head size of the user's is taken to be as unsure as FreeSurfer's. One beyond the norms' is not used."""
    assert known.age is not None and known.sex is not None
    head, doubt = visit.intracranial, LABELLER_HEAD_DOUBT
    if known.head is not None:
        head, doubt = known.head, shipped_norms().head_site_sd
    return Person(known.age, known.sex, head, doubt) if HEADS[0] <= head <= HEADS[1] else Person(known.age, known.sex)


def unknown_site(key: str, method: str) -> Offset:
    norms = shipped_norms()
    return norms.unknown_site(key).plus(
        norms.labeller_offsets[key] if method == HOMOLOG else Offset(norms.count_offsets[key])
    )


def log_measures(brain: Brain) -> dict[str, float]:
    """At the last visit, by the curves' keys. NaN without sound labels."""
    logs = {volume_key(name): float(np.log(brain.series[name].volumes[-1])) for name in EVERY_DEEP}
    return logs | {ratio_key(kind): logs[f"left_{kind}"] - logs[f"right_{kind}"] for kind in KINDS}
