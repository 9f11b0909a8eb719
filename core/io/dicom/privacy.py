"""Names that are safe to keep. Archives call files and folders after the patient or a UID, and so may a segment be."""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from itertools import permutations
from typing import Any

from homolog.core.io.label_tables import label_names

# Five numbers or more with dots between, one number under the root for UUIDs, or more digits than a date and a time
# have, whatever has become of the dots.
UID = re.compile(r"\d+(?:\.\d+){4,}|(?<!\d)2\.25\.\d+|\d(?:[._-]?\d){19,}")
NUMBERS = ("PatientID", "OtherPatientIDs", "AccessionNumber")


def _folded(text: object) -> str:
    """Letters and digits alone, the same for Müller, MULLER and Mueller."""
    plain = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", str(text or "")).casefold()))
    return re.sub(r"(?<=[aou])e", "", plain)


@cache
def _anatomical_words() -> set[str]:
    return {_folded(word) for name in label_names("freesurfer").values() for word in name.split()}


def _gives_away(word: str, header: Any) -> bool:
    names = [_folded(part) for part in re.split(r"[\^=\s,-]", str(header.get("PatientName", "")))]
    names = [name for name in names if len(name) > 1]
    numbers = [_folded(header.get(keyword)).lstrip("0") for keyword in NUMBERS]
    numbers += [digits.lstrip("0") for number in numbers for digits in re.findall(r"\d{5,}", number)]
    if born := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", _folded(header.get("PatientBirthDate"))):
        year, month, day = born.groups()
        numbers += [year, *("".join(order) for order in permutations((year[2:], month, day)))]
    # A short name, such as Li, is also a part of ordinary words.
    parts = [name for name in names if len(name) > 3 or not name.isascii()]
    parts += ["".join(pair) for pair in permutations(names, 2)] + [number for number in numbers if len(number) > 2]
    whole_words = map(_folded, re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", word)))
    return bool(UID.search(word) or any(part in _folded(word) for part in parts) or set(whole_words) & set(names))


def segment_name(name: object, header: Any) -> str:
    """Without the words that give the patient away. A word of anatomy stays, even for a Mr Brain."""
    pieces = re.split(r"([\s_]+)", UID.sub("", str(name or "")))
    kept = (piece for piece in pieces if _folded(piece) in _anatomical_words() or not _gives_away(piece, header))
    return re.sub(r"([\s_])[\s_]+", r"\1", "".join(kept)).strip(" _")


def shape_name(file_stem: str, header: Any) -> str:
    """The file's own name, unless that gives the patient away."""
    return str(header.get("Modality") or "DICOM") if _gives_away(file_stem, header) else file_stem
