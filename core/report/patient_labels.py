"""A patient's labels in words: what made them, and how far they can be trusted. That is apart from the matches."""

from __future__ import annotations

import numpy as np

from homolog.core.analysis.patient.result import Patient
from homolog.core.base.errors import listed
from homolog.core.labelling.judging import refusal_note
from homolog.core.report.wording import Cell, Grid


def refusal_lines(patient: Patient) -> list[str]:
    """For each visit whose labels came with a scan that could not judge them."""
    visits = patient.subject.visits if patient.subject else ()
    return [
        f"Visit {number}: {refusal_note(visit)}" if len(visits) > 1 else refusal_note(visit)
        for number, visit in enumerate(visits, 1)
        if visit.scan_refusal
    ]


def doubts_grid(patient: Patient) -> Grid:
    """Every scan's check and every structure that is not good, with all its reasons."""
    rows: list[list[Cell]] = [
        ["The scan", check.level, check.told] for check in patient.scan_checks if check.level != "good"
    ]
    for structure in (*patient.structures, *patient.others):
        if (verdict := structure.label_verdict) is not None and verdict.level != "good":
            rows.append([structure.name.title, verdict.level, verdict.reason])
    return Grid(["of", "quality", "reason"], rows)


def others_line(patient: Patient) -> str:
    """The figures of the last visit that enter no test."""
    parts = []
    if patient.intracranial is not None and np.isfinite(patient.intracranial):
        parts.append(f"intracranial {patient.intracranial:,.0f} ml")
    for structure in patient.others:
        if np.isfinite(volume := structure.volumes[-1]):
            is_doubtful = structure.label_verdict is not None and structure.label_verdict.level != "good"
            parts.append(
                f"{structure.name.text} {volume:.{1 if volume >= 2 else 2}f} ml{' (doubtful)' if is_doubtful else ''}"
            )
    lines = [f"Other volumes{' at the last visit' if patient.visits > 1 else ''}: {', '.join(parts)}."] if parts else []
    if shares := [f"{side.name.side} {side.occupancy:.2f}" for side in patient.structures if side.occupancy]:
        lines.append(f"Hippocampal occupancy: {', '.join(shares)}.")
    return " ".join(lines)


def methods(patient: Patient) -> str:
    drawn_by = sorted({visit.network for visit in patient.subject.visits} - {""}) if patient.subject else []
    if not drawn_by:
        text = "Volumes are those of the labelled voxels. "
        if read_by := sorted(set(patient.networks) - {""}):
            text += f"The labels were held against their scan by Homolog's network (version {listed(read_by)}). "
        return text
    return (
        f"The labels were drawn by Homolog's network (version {listed(drawn_by)}), from whose probabilities the "
        "volumes and surfaces come. They were judged by its doubt, by its agreement under a change of pose, and by "
        "the image at their borders. Those that read unreliable entered no test. "
    )
