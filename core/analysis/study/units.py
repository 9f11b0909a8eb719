"""The unit of a column, for sentences and axes."""

from __future__ import annotations

import re
from collections.abc import Iterable

from homolog.core.base.errors import InputError
from homolog.core.io.sheets import heading_key

TIME_UNITS = ("year", "month", "week", "day")


def given_units(pairs: Iterable[str]) -> dict[str, str]:
    """From entries such as dose=mg, by the columns' keys."""
    units = {}
    for pair in pairs:
        name, _, unit = pair.partition("=")
        if not name.strip() or not unit.strip():
            raise InputError("unit_of", f'"{pair}" names no column and unit', "Write it like dose=mg")
        units[heading_key(name)] = unit.strip()
    return units


def unit_of(heading: str, given: dict[str, str]) -> str:
    """The one that is `given`, or in brackets, or a word of the heading. An age that names none is in years."""
    bracketed = re.search(r"[(\[]\s*([^,)\]]+)", heading)
    times = [word for word in re.findall(r"[a-z]+", heading.casefold()) if word.removesuffix("s") in TIME_UNITS]
    key = heading_key(heading)
    unit = given.get(key) or (times[0] if times else bracketed[1].strip() if bracketed else "")
    if unit.casefold().removesuffix("s") in TIME_UNITS:
        return unit.casefold().removesuffix("s") + "s"
    return unit or ("years" if key == "age" else "")
