"""When a visit was, as users write it."""

from __future__ import annotations

import re
from datetime import date, datetime

from homolog.core.errors import InputError

YEARS_PER = {"": 1.0, "y": 1.0, "m": 1 / 12, "w": 7 / 365.25, "d": 1 / 365.25}
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def visit_times(texts: list[str]) -> list[float]:
    """Years since the earliest, from all dates or all ages. No date is kept, as it could identify a patient."""
    days = [_date(text) for text in texts]
    if any(days) and not all(days):
        raise InputError("visits", "some are dates and some are ages", "Give all as dates, or all as ages")
    times = [day.toordinal() / 365.25 if day else _age(text) for day, text in zip(days, texts, strict=True)]
    return [time - min(times) for time in times]


def _age(text: str) -> float:
    found = re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?) *(?:(y|m|w|d)(?:ears?|onths?|eeks?|ays?)?)?", text.strip().lower())
    if not found:
        raise InputError(
            f'visit "{text}"', "this is neither a date nor an age", "Write it like 2024-03-31, 71.5 or 25w"
        )
    return float(found[1].replace(",", ".")) * YEARS_PER[found[2] or ""]


def _date(text: str) -> date | None:
    words = re.sub(r"[-/., ]+", " ", re.sub(r"[T ]\d\d?:\d\d.*", "", text.strip()))
    forms = ["%Y %m %d", "%d %m %Y", "%m %d %Y", *NAMED_MONTHS, *(["%Y%m%d"] if re.fullmatch(r"\d{8}", words) else [])]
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


def interval_text(years: float) -> str:
    """As `visit_times` reads it back, to the day."""
    days = round(years / YEARS_PER["d"])
    return f"{days} days" if days <= 731 else f"{round(years, 3):g} years"
