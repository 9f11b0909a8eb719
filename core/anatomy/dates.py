"""When a visit was, as users write it."""

from __future__ import annotations

import re
from datetime import date, datetime

from homolog.core.anatomy.names import name_words
from homolog.core.base.errors import InputError

YEARS_PER = {"": 1.0, "y": 1.0, "m": 1 / 12, "w": 7 / 365.25, "d": 1 / 365.25}
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
# A month and a year of the two centuries in which there are scans. An age has such decimals once in fifty.
MONTH_AND_YEAR = re.compile(r"(0?[1-9]|1[0-2]|[^\W\d]+) (19|20)\d\d")
AGE = re.compile(r"(\d{1,5}(?:[.,]\d+)?) *(?:(y|m|w|d)(?:ears?|onths?|eeks?|ays?)?)?")
BASELINE = "baseline"
LATER = " later"
# In years. No one is older, and no follow-up by MRI has lasted longer.
OLDEST = 115
LONGEST_INTERVAL = 50
# From this age on, a head grows by less than the checks allow any two scans.
GROWN = 10
# Over fewer years, a yearly rate only magnifies the noise. It is six months, at their shortest.
SHORTEST_FOR_RATE = 180 / 365.25


def visit_times(texts: list[str]) -> list[float]:
    """Years since the earliest, from all dates or all ages. No date is kept, as it could identify a patient."""
    days = [_date(text) for text in texts]
    if any(days) and not all(days):
        raise InputError("visits", "some are dates and some are ages", "Give all as dates, or all as ages")
    times = [day.toordinal() / 365.25 if day else _age(text) for day, text in zip(days, texts, strict=True)]
    if (interval := max(times) - min(times)) > LONGEST_INTERVAL:
        ends = f'"{texts[times.index(min(times))]}" and "{texts[times.index(max(times))]}"'
        raise InputError(f"visits {ends}", f"they lie {interval:,.0f} years apart", "Check the years and the units")
    return [time - min(times) for time in times]


def visit_ages(texts: list[str]) -> list[float | None]:
    """In years, or None for dates, and for times that count from a first visit at 0."""
    if any(map(is_interval, texts)) or any(map(_date, texts)) or 0 in (ages := list(map(_age, texts))):
        return [None] * len(texts)
    return [*ages]


def years_per_unit(name: str) -> float:
    """Of an age, by the unit that its name gives."""
    units = [word for word in name_words(name) if re.fullmatch(r"(day|week|month)s?|wks?|mos?", word)]
    return YEARS_PER[units[0][0]] if units else 1.0


def is_immature(age: float | None) -> bool:
    """Whether the head is known to be still growing."""
    return age is not None and age < GROWN


def _age(text: str) -> float:
    subject = f'visit "{text}"'
    if text.strip().lower() == BASELINE:
        return 0.0
    parts = AGE.fullmatch(text.strip().lower().removesuffix(LATER))
    # No age is written as 03.26, but a month of a year is.
    if not parts or re.match(r"0\d+[.,]", parts[1]):
        raise InputError(subject, "this is neither a date nor an age", "Write it like 2024-03-31, 71.5 or 25w")
    years = float(parts[1].replace(",", ".")) * YEARS_PER[parts[2] or ""]
    if years > OLDEST:
        remedy = "Give an age with its unit, like 840m or 25w, or a date like 2024-03-31"
        raise InputError(subject, f"it would be an age of {years:,.0f} years", remedy)
    return years


def _date(text: str) -> date | None:
    """A month without a day stands for its middle."""
    words = re.sub(r"[-/., ]+", " ", re.sub(r"[T ]\d\d?:\d\d.*", "", text.strip()))
    if MONTH_AND_YEAR.fullmatch(words):
        words, forms = f"15 {words}", ["%d %m %Y", *NAMED_MONTHS]
    elif re.fullmatch(r"\d{4}[-/]\d\d?", text.strip()):
        # With a point it could be a decimal year.
        words, forms = f"{words} 15", ["%Y %m %d"]
    elif re.fullmatch(r"\d{8}", words):
        forms = ["%Y%m%d"]
    else:
        forms = ["%Y %m %d", "%d %m %Y", "%m %d %Y", *NAMED_MONTHS]
    readings = set()
    for form in forms:
        try:
            readings.add(datetime.strptime(words, form).date())
        except ValueError:
            continue
    if len(readings) > 1:
        raise InputError(f'visit "{text}"', "its day and month could be either way round", "Write it like 2024-03-31")
    return readings.pop() if readings else None


def interval_words(years: float) -> str:
    """In the unit that a clinician would use."""
    days = round(years / YEARS_PER["d"])
    if days < 60:
        return "1 day" if days == 1 else f"{days} days"
    return f"{years / YEARS_PER['m']:.0f} months" if days < 715 else f"{years:.1f} years"


def since_baseline(years: float) -> str:
    return interval_text(years) + LATER if years else BASELINE


def is_interval(text: str) -> bool:
    return text.strip().lower().endswith((BASELINE, LATER))


def is_date(text: str) -> bool:
    return _date(text) is not None


def interval_text(years: float) -> str:
    """As `visit_times` reads it back, to the day."""
    days = round(years / YEARS_PER["d"])
    return f"{days} days" if days <= 731 else f"{round(years, 3):g} years"
