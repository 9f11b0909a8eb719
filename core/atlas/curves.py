"""Healthy people's log volumes over age. `packaging/atlas/fit_norms.py` fits them."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.special import ndtr

from homolog.core.anatomy.structure_names import StructureName

RECORD = "atlas/norms.json"
# The ages in years that the curves are given at.
AGES = np.r_[6:20:2, 20:86:5].astype(float)
SEXES = ("F", "M")
# In ml. The curves are those of this head, and hold for the range.
USUAL_HEAD = 1450.0
HEADS = (950.0, 2100.0)
# Gauss and Hermite's rule, for the mean over a normal law.
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(41)
WEIGHTS /= WEIGHTS.sum()


@dataclass(frozen=True)
class Person:
    """`head` is the intracranial volume in ml, if it is known. Its log may be off by the SD `head_doubt`."""

    age: float
    sex: str
    head: float | None = None
    head_doubt: float = 0.0


@dataclass(frozen=True)
class Offset:
    """What a site or a method adds to a log measure, as far as that is known."""

    mean: float = 0.0
    sd: float = 0.0

    def plus(self, other: Offset) -> Offset:
        return Offset(self.mean + other.mean, float(np.hypot(self.sd, other.sd)))

    def given(self, seen: Offset) -> Offset:
        """By Bayes's rule."""
        share = self.sd**2 / (self.sd**2 + seen.sd**2)
        return Offset(self.mean + share * (seen.mean - self.mean), seen.sd * share**0.5)


def normal_scores(deviations: np.ndarray, skew: float, tails: float) -> np.ndarray:
    """Of Jones and Pewsey's sinh-arcsinh law, moved so that its median is 0. Its `tails` are heavy below 1."""
    return np.sinh(tails * np.arcsinh(deviations + np.sinh(skew / tails)) - skew)


@dataclass(frozen=True)
class Law:
    """Of a log measure: a skewed law of people about the `centre`, which is itself unsure by a normal `doubt`."""

    centre: float
    scale: float
    skew: float
    tails: float
    doubt: float

    def share_below(self, measure: float) -> float:
        deviations = (measure - self.centre - self.doubt * NODES) / self.scale
        return float(WEIGHTS @ ndtr(normal_scores(deviations, self.skew, self.tails)))

    def moved(self, offset: Offset) -> Law:
        return replace(self, centre=self.centre + offset.mean, doubt=float(np.hypot(self.doubt, offset.sd)))

    def quantile(self, share: float) -> float:
        from scipy.optimize import brentq

        reach = 30 * (self.scale + self.doubt)
        return self.centre + brentq(lambda step: self.share_below(self.centre + step) - share, -reach, reach, xtol=1e-5)

    @property
    def _deviations(self) -> np.ndarray:
        """Of the people at the NODES."""
        return self.scale * (np.sinh((np.arcsinh(NODES) + self.skew) / self.tails) - np.sinh(self.skew / self.tails))

    @property
    def mean(self) -> float:
        return self.centre + float(WEIGHTS @ self._deviations)

    @property
    def spread(self) -> float:
        """The SD of the people."""
        return float(np.sqrt(WEIGHTS @ (self.centre + self._deviations - self.mean) ** 2))


@dataclass(frozen=True, eq=False)
class Curve:
    """One log measure by FreeSurfer at an average site: its `medians` (sexes, ages), and their `errors` (ages,).

    People spread about them by `scales` (ages,), and sites by `site_sd`. It grows by `head_slope` with the log head.
    """

    medians: np.ndarray
    errors: np.ndarray
    scales: np.ndarray
    skew: float
    tails: float
    head_slope: float
    site_sd: float

    def median(self, person: Person) -> float:
        of_head = self.head_slope * np.log((person.head or USUAL_HEAD) / USUAL_HEAD)
        return float(np.interp(person.age, AGES, self.medians[SEXES.index(person.sex)]) + of_head)

    def law(self, person: Person) -> Law:
        scale, error = (float(np.interp(person.age, AGES, values)) for values in (self.scales, self.errors))
        return Law(self.median(person), scale, self.skew, self.tails, error)


def volume_key(name: StructureName) -> str:
    return f"{name.side}_{name.kind}"


def ratio_key(kind: str) -> str:
    """Of the log of the left volume over the right."""
    return f"{kind}_ratio"


@dataclass(frozen=True, eq=False)
class ShippedNorms:
    """By a measure's key, its curves without and `with_head` size, which are of FreeSurfer's tables.

    A count of its voxels has the `count_offsets` from those, and the labeller of the version `network` has the
    `labeller_offsets`. The log size of heads has the SD `head_sd` among people of one sex and site, and FreeSurfer's
    estimate of it `head_site_sd` among sites.
    """

    plain: dict[str, Curve]
    with_head: dict[str, Curve]
    count_offsets: dict[str, float]
    labeller_offsets: dict[str, Offset]
    network: str
    head_sd: float
    head_site_sd: float
    people: int
    sites: int
    version: str

    def law(self, key: str, person: Person) -> Law:
        """At an average site. A head size counts as far as it can be believed."""
        plain = self.plain[key].law(person)
        if person.head is None:
            return plain
        curve = self.with_head[key]
        law = curve.law(person)
        belief = self.head_sd**2 / (self.head_sd**2 + person.head_doubt**2)
        doubt = abs(curve.head_slope) * person.head_doubt * belief**0.5
        return law.moved(Offset((1 - belief) * (plain.centre - law.centre), doubt))

    def unknown_site(self, key: str) -> Offset:
        return Offset(0.0, self.plain[key].site_sd)


@cache
def shipped_norms() -> ShippedNorms:
    content = (files("homolog.resources") / RECORD).read_text("utf-8")
    record = json.loads(content)

    def curve(figures: dict[str, Any]) -> Curve:
        arrays: dict[str, Any] = {name: np.array(figures[name]) for name in ("medians", "errors", "scales")}
        return Curve(**figures | arrays)

    return ShippedNorms(
        plain={key: curve(figures) for key, figures in record["plain"].items()},
        with_head={key: curve(figures) for key, figures in record["with_head"].items()},
        count_offsets=record["count_offsets"],
        labeller_offsets={key: Offset(*figures) for key, figures in record["labeller_offsets"].items()},
        network=record["network"],
        head_sd=record["head_sd"],
        head_site_sd=record["head_site_sd"],
        people=record["people"],
        sites=record["sites"],
        version=hashlib.sha256(content.encode()).hexdigest()[:8],
    )
