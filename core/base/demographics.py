"""A person's age and sex, as far as a scan's header tells."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

PER_YEAR = {"Y": 1, "M": 12, "W": 52.18, "D": 365.25}
# A greater age could identify someone, and is kept as this one.
OLDEST_KEPT = 90


@dataclass(frozen=True)
class Demographics:
    """`age` is in years, to a tenth at most, and `sex` is F or M."""

    age: float | None = None
    sex: str | None = None

    @classmethod
    def of(cls, header: Mapping[str, Any]) -> Demographics:
        """Anonymisers leave an age of 0, or a birth on the first of January."""
        age = None
        born, scanned = (_day(header.get(keyword)) for keyword in ("PatientBirthDate", "StudyDate"))
        if stated := re.fullmatch(r"(\d{1,3})([YMWD])", str(header.get("PatientAge")).strip().upper()):
            age = int(stated[1]) / PER_YEAR[stated[2]]
        elif born and scanned and born < scanned:
            age = (scanned - born).days / PER_YEAR["D"]
        sex = str(header.get("PatientSex")).strip().upper()
        return cls(min(round(age, 1), OLDEST_KEPT) if age else None, sex if sex in ("F", "M") else None)


def _day(text: object) -> date | None:
    try:
        day = date.fromisoformat(str(text))
    except ValueError:
        return None
    return None if (day.month, day.day) == (1, 1) else day
