"""What the panel beside the MRI says of a scan and its labels."""

from __future__ import annotations

from homolog.core.anatomy.corrections import corrections_of
from homolog.core.base.verdict import Verdict
from homolog.core.geometry.repair import counted
from homolog.core.report.correction_wording import amounts
from homolog.core.report.wording import Cell, Grid, Worded
from homolog.core.view.label_list import Doubt
from homolog.core.view.mri import MriView

# A sign and a word, as in the banner.
WORDS = {"good": "✓ Good", "check": "! Check", "unreliable": "✕ Unreliable"}


def scan_line(mri: MriView) -> str:
    visit = mri.visit
    if mri.scan is None:
        return "This visit has no scan, so its labels are shown alone."
    parts = []
    if visit.reading is not None:
        verdict = Verdict.of(visit.reading.checks, "")
        parts.append(f"Scan quality: {WORDS[verdict.level]}. {verdict.reason}".strip())
    if visit.scan is None:
        parts.append("A project keeps only the part of the scan round the structures.")
    return " ".join(parts)


def label_grid(mri: MriView) -> Grid:
    """With the volumes as they are at this moment of a stroke."""
    volumes = {structure.label: structure.millilitres for structure in mri.labelling.structures if structure.layer == 0}
    rows: list[list[Cell]] = [
        [entry.name.title, _quality_word(mri, label), Worded.rounded(volumes.get(label, 0.0), 2)]
        for label, entry in mri.listed.items()
    ]
    return Grid(["Label", "Label quality", "ml"], rows)


def _quality_word(mri: MriView, label: int) -> str:
    if label not in mri.qualities:
        return ""
    return "To be judged" if label in mri.awaiting_judgement else WORDS[mri.qualities[label].verdict.level]


def active_line(mri: MriView) -> str:
    label = mri.brush.label
    parts = []
    if label in mri.qualities and label not in mri.awaiting_judgement:
        parts.append(mri.qualities[label].verdict.reason)
    for correction in corrections_of(mri.visit.labelling):
        if correction.label == label:
            parts.append(f"Corrected by hand: {amounts(correction)}.")
    return f"{mri.listed[label].name.title}. {' '.join(parts)}" if parts else ""


def doubts_caption(mri: MriView) -> str:
    if not mri.qualities:
        is_due = mri.visit.reading is not None and (mri.work.result is None or mri.work.stale)
        return "The labels are yet to be judged" if is_due else "The labels have not been judged"
    return f"{counted(len(mri.doubts), 'doubtful place')}, worst first" if mri.doubts else "No doubtful place was found"


def doubt_line(doubt: Doubt) -> str:
    return f"{doubt.listed.name.title}, {doubt.place.millilitres:.2f} ml. {doubt.place.reason}"
