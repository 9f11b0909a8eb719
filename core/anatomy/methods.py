"""What has made a labelling. Its method is a title of these, which a version in brackets may follow."""

from __future__ import annotations

HOMOLOG = "homolog"
FREESURFER = "freesurfer"
FREESURFER_LONG = "freesurfer-long"
METHODS = {
    HOMOLOG: "Homolog network",
    FREESURFER: "FreeSurfer",
    FREESURFER_LONG: "FreeSurfer's longitudinal stream",
    "samseg-long": "Longitudinal SAMSEG",
    "other": "Another method",
}


def method_key(method: str) -> str:
    """Nothing if it is not known."""
    title = method.partition(" (")[0]
    return next((key for key, known in METHODS.items() if known == title), "")


def is_automatic(method: str) -> bool:
    return method_key(method) not in ("", "other")
