"""A patient against the norms that come with Homolog: each structure's volume, and its shortfall against its twin."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from homolog.core.analysis.change.volumes import LEVEL
from homolog.core.analysis.measuring.brain import Brain
from homolog.core.analysis.measuring.result import NormativeScore
from homolog.core.analysis.patient.labellings import log_measures, person_of, served_method, unknown_site
from homolog.core.analysis.patient.local_controls import LocalControls
from homolog.core.analysis.patient.norms import BAND, CHART_AGES
from homolog.core.analysis.patient.person import Particulars
from homolog.core.anatomy.methods import METHODS
from homolog.core.anatomy.structure_names import EVERY_DEEP, StructureName
from homolog.core.anatomy.visit import Visit
from homolog.core.atlas.curves import AGES, Law, Person, ratio_key, shipped_norms, volume_key
from homolog.core.base.errors import InputError

# A volume and a shortfall for each structure.
TESTS = 2 * len(EVERY_DEEP)
# Far out, real labels stray more often than the fitted law says. So a finding takes its normal score as Student's t.
TAIL_FREEDOM = 30
# In years: what a chart shows before the first visit and after the last.
CHART_MARGIN = 20


def cautious(share: float) -> float:
    return float(stdtr(TAIL_FREEDOM, ndtri(np.clip(share, 1e-15, 1 - 1e-15))))


@dataclass(frozen=True, eq=False)
class UsualNorms:
    """For a `person` who was labelled by the `method`, and had the `ages` at the visits."""

    person: Person
    method: str
    ages: tuple[float, ...]
    local: LocalControls | None = None

    @classmethod
    def of(cls, last: Visit, known: Particulars, ages: tuple[float, ...], local: LocalControls | None) -> UsualNorms:
        person = person_of(last, known)
        method = served_method(last)
        if local is not None and local.method != method:
            cause = f"the controls were labelled by {METHODS[local.method]}, and the patient by {METHODS[method]}"
            raise InputError("norms", cause, "Give both in one way")
        if local is not None and not local.with_head:
            person = replace(person, head=None)
        return cls(person, method, ages, local)

    @property
    def words(self) -> str:
        norms = shipped_norms()
        adjusted = "age, sex and head size" if self.person.head else "age and sex, but not for head size"
        site = "The site is not known, and sites differ about as much as people do, so the centiles allow for that"
        if self.local is not None:
            site = f"The site's offset is from {self.local.people} local controls"
        return (
            f"Homolog's own ({norms.people:,} healthy people at {norms.sites} sites), adjusted for {adjusted}. {site}"
        )

    def law(self, key: str, person: Person) -> Law:
        site = unknown_site(key, self.method)
        if self.local is not None and (seen := (self.local.with_head if person.head else self.local.plain).get(key)):
            site = site.given(seen)
        return shipped_norms().law(key, person).moved(site)

    def score(self, brain: Brain, name: StructureName) -> NormativeScore | None:
        logs = log_measures(brain)
        key = volume_key(name)
        if np.isnan(logs[key]):
            return None
        law = self.law(key, self.person)
        below = law.share_below(logs[key])
        least = law.quantile(float(ndtr(stdtrit(TAIL_FREEDOM, LEVEL / TESTS / 2)))) - law.centre
        span = np.clip([np.nanmin(self.ages) - CHART_MARGIN, self.person.age + CHART_MARGIN], AGES[0], AGES[-1] + 1)
        ages = np.linspace(span[0], span[1], CHART_AGES)
        laws = [self.law(key, replace(self.person, age=age)) for age in ages]
        score = NormativeScore(
            people=shipped_norms().people,
            centile=100 * below,
            volume_p=min(TESTS * 2 * cautious(min(below, 1 - below)), 1.0),
            age=self.person.age,
            ages=ages,
            band=np.exp([[law.quantile(share) for law in laws] for share in BAND]),
            least_shortfall=float(-100 * np.expm1(least)),
            visit_ages=self.ages,
        )
        if np.isnan(log_ratio := logs[ratio_key(name.kind)]):
            return score
        left_below = self.law(ratio_key(name.kind), self.person).share_below(log_ratio)
        below = left_below if name.side == "left" else 1 - left_below
        return replace(score, asymmetry_centile=100 * below, asymmetry_p=min(TESTS * cautious(below), 1.0))
