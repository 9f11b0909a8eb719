"""A patient's age, sex and head size: from the user's values, from the visits, or from their scans' headers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.study.controls import AGE, HEAD_SIZE, SEX, role_of
from homolog.core.analysis.study.norms import Values
from homolog.core.anatomy.dates import OLDEST, years_per_unit
from homolog.core.anatomy.subject import Subject, offered_dates
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.io.sheets import heading_key, is_number

SPELLINGS = {"F": ("f", "female", "woman", "w"), "M": ("m", "male", "man"), "": ("o", "other", "x", "unknown")}
# A head size above this is in mm³, as FreeSurfer gives it.
MOST_MILLILITRES = 10_000


@dataclass(frozen=True)
class Particulars:
    """At the last visit: the `age` in years, the `sex` as F or M, and any `head` size in ml that the user gave."""

    age: float | None = None
    sex: str | None = None
    head: float | None = None

    @classmethod
    def of_visits(cls, visits: Sequence[Visit]) -> Particulars:
        """A visit that is given as an age wins over any header. Headers that differ in sex tell none."""
        last = visits[-1]
        ages = [last.age, last.demographics.age]
        for visit in visits:
            if visit.demographics.age is not None and visit.time is not None and last.time is not None:
                ages.append(visit.demographics.age + last.time - visit.time)
        sexes = {visit.demographics.sex for visit in visits} - {None}
        return cls(next((age for age in ages if age is not None), None), sexes.pop() if len(sexes) == 1 else None)

    def given(self, values: Values) -> Particulars:
        """With the user's values in their place. Nothing else can be allowed for."""
        known = self
        for name, value in values.items():
            text = str(value).strip()
            role = role_of(name)
            if role is None:
                cause = "Homolog's own norms allow only for age, sex and head_size"
                raise InputError(f'"{name}"', cause, "Leave it out of `values`, or give `norms` that have it")
            if text and role == AGE:
                known = replace(known, age=_age(name, text))
            elif text and role == SEX:
                known = replace(known, sex=_sex(name, text))
            elif text and role == HEAD_SIZE:
                head = _number(name, text)
                known = replace(known, head=head / 1000 if head > MOST_MILLILITRES else head)
        return known

    @classmethod
    def takes(cls, name: str, value: str) -> bool:
        try:
            cls().given({name: value})
        except InputError:
            return False
        return True

    def given_age(self, values: Values) -> Particulars:
        """A study's values are its own business, and of its ages only a plain one is surely that of the last visit."""
        plain = {name: value for name, value in values.items() if heading_key(name) == AGE and is_number(str(value))}
        years = [float(str(value).replace(",", ".")) * years_per_unit(name) for name, value in plain.items()]
        return replace(self, age=years[0]) if years and 0 < years[0] <= OLDEST else self

    def ages_at(self, subject: Subject) -> tuple[float, ...]:
        """For each visit, or NaN."""
        *earlier, last = subject.visits
        age = np.nan if self.age is None else self.age
        return *(np.nan if visit.time is None else age - (last.time or 0) + visit.time for visit in earlier), age

    def aged(self, subject: Subject) -> Subject:
        """With an age at every visit, which tells whether the head may have grown."""
        ages = (self.age if np.isnan(age) else age for age in self.ages_at(subject))
        pairs = zip(subject.visits, ages, strict=True)
        return Subject(tuple(visit if visit.age is not None else replace(visit, age=age) for visit, age in pairs))


def dated_by_headers(visits: Sequence[Visit]) -> list[Visit]:
    """With their intervals, if the headers tell those, the age and the sex. Otherwise nothing."""
    dates = offered_dates(visits, keep_dates=False)
    if not all(visit.acquired for visit in visits) or not all(dates):
        return []
    told = Particulars.of_visits([max(visits, key=lambda visit: visit.acquired)])
    if told.age is None or Particulars.of_visits(visits).sex is None:
        return []
    return [replace(visit, date=date) for visit, date in zip(visits, dates, strict=True)]


def _number(name: str, text: str) -> float:
    if not is_number(text) or not 0 < (number := float(text.replace(",", "."))) < np.inf:
        raise InputError(f'"{name}"', f'"{text}" is no positive number', "Give it like 71.5")
    return number


def _age(name: str, text: str) -> float:
    if (years := _number(name, text) * years_per_unit(name)) > OLDEST:
        raise InputError(f'"{name}"', f"no one is {years:.0f} years old", "Give it in years")
    return years


def _sex(name: str, text: str) -> str | None:
    for sex, spellings in SPELLINGS.items():
        if text.casefold() in spellings:
            return sex or None
    raise InputError(f'"{name}"', f'it is not clear what "{text}" stands for', "Give F or M")
