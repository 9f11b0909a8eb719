"""Names that are safe to keep. Archives call files and folders after the patient or a UID, and so may a segment be."""

from __future__ import annotations

import re
from typing import Any

UID = re.compile(r"\d+(?:\.\d+){4,}")
NUMBERS = ("PatientID", "OtherPatientIDs", "PatientBirthDate", "AccessionNumber")


def _identifiers(header: Any) -> re.Pattern[str]:
    """Any UID, each part of the patient's name, and their numbers however they are punctuated."""
    names = re.findall(r"[^\W_]{2,}", str(header.get("PatientName", "")))
    numbers = (re.findall(r"[^\W_]", str(header.get(keyword) or "")) for keyword in NUMBERS)
    # A short name, such as Li, is also a part of ordinary words.
    patterns = [name if len(name) > 4 else rf"(?<![^\W\d_]){name}(?![^\W\d_])" for name in names]
    patterns += [r"[\W_]?".join(characters) for characters in numbers if len(characters) > 2]
    return re.compile("|".join([UID.pattern, *sorted(patterns, key=len, reverse=True)]), re.IGNORECASE)


def segment_name(name: object, header: Any) -> str:
    return _identifiers(header).sub("", str(name or "")).strip(" _-^,")


def shape_name(file_stem: str, header: Any) -> str:
    """The file's or folder's own name, unless that gives the patient away."""
    return str(header.get("Modality") or "DICOM") if _identifiers(header).search(file_stem) else file_stem
