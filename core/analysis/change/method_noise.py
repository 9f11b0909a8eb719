"""How much the volumes of one labelling method differ between rescans on one scanner."""

from __future__ import annotations

import json
import math
from functools import cache
from importlib.resources import files

from homolog.core.anatomy.methods import FREESURFER, FREESURFER_LONG, HOMOLOG, METHODS

# Coefficients of variation of both sides' sum, in the 120 scans of three people by Maclaren et al. (2014), as
# P. Wighton has worked them out. FreeSurfer's are the worse of its versions 6 and 7.
OF_SUMS = {
    FREESURFER: {"hippocampus": 0.0205, "amygdala": 0.0323, "putamen": 0.019, "caudate": 0.02},
    FREESURFER_LONG: {"hippocampus": 0.0112, "amygdala": 0.0136, "putamen": 0.0121, "caudate": 0.0085},
    "samseg-long": {"hippocampus": 0.0068, "amygdala": 0.0109, "putamen": 0.0113, "caudate": 0.0102},
}
# Maclaren's own figure. It is above that of manual labels, so these must not stand in for it.
FREESURFER_THALAMI = 0.061
# The labeller sees about three quarters of a loss.
BIASES = {HOMOLOG: 0.25}
# In mm. No rescans had coarser voxels.
USUAL_VOXEL = 1.3


@cache
def volume_noises(method: str) -> dict[str, float]:
    """For the kinds of structure that have a figure, the RMS of the log ratio of one side's volumes."""
    if method == HOMOLOG:
        record = json.loads((files("homolog.resources") / "scan_rescans.json").read_text("utf-8"))
        return {kind: figures["of_labels"] for kind, figures in record.items()}
    # A difference has twice the variance of one scan, and one side at most twice that of the two sides' mean.
    noises = {kind: 2 * variation for kind, variation in OF_SUMS.get(method, {}).items()}
    if method == FREESURFER:
        noises["thalamus"] = math.sqrt(2) * FREESURFER_THALAMI
    return noises


def source_of(method: str) -> str:
    people = "four people scanned twice, OASIS" if method == HOMOLOG else "Maclaren's three people"
    return f"that of {METHODS[method]} on one scanner, from {people}"
