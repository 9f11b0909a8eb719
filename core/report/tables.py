"""Results as CSV and JSON."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from homolog.core.analysis.change.figures import Estimate
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.scores import label_scores
from homolog.core.base.verdict import Check
from homolog.core.registration.maps import PoseHypothesis
from homolog.core.report import wording
from homolog.core.report.wording import Cell, Grid, Worded


def grid_csv(grid: Grid, encoding: str = "utf-8-sig") -> bytes:
    """An estimate takes two columns. The default's byte-order mark lets spreadsheets read any script."""
    paired = [any(isinstance(row[place], Estimate) for row in grid.rows[:1]) for place in range(len(grid.headings))]
    headings: list[Cell] = []
    for heading, pair in zip(grid.headings, paired, strict=True):
        headings += [heading, f"95% margin of {heading}"] if pair else [heading]
    buffer = io.StringIO()
    csv.writer(buffer).writerows([[text for cell in row for text in _cells(cell)] for row in (headings, *grid.rows)])
    return buffer.getvalue().encode(encoding)


def records_csv(records: list[dict[str, Any]], headings: Iterable[str] = ()) -> bytes:
    """For R: what is not known is NA, and truth is in lower case."""

    def cell(value: Any) -> Cell:
        return np.nan if value is None else str(value).lower() if isinstance(value, bool) else value

    rows = [list(map(cell, record.values())) for record in records]
    return grid_csv(Grid(list(records[0] if records else headings), rows), "utf-8")


def _cells(cell: Cell) -> list[str]:
    if isinstance(cell, Estimate):
        return _cells(cell.value) + _cells(np.nan if cell.margin is None else cell.margin)
    if isinstance(cell, Worded):
        return _cells(cell.value)
    if isinstance(cell, str):
        # A spreadsheet would run text that starts like a formula.
        return ["'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) or (cell[:1] in "\t\r" and cell) else cell]
    return ["NA" if np.isnan(cell) else f"{cell:.6g}"]


def matches_csv(result: Match, index: int) -> bytes:
    """A row for each vertex, or for each row of a table with its mean latent point."""
    columns = result.columns(index)
    buffer = io.BytesIO()
    np.savetxt(buffer, np.transpose(list(columns.values())), "%.9g", ",", header=",".join(columns), comments="")
    return buffer.getvalue()


def change_csv(result: Match) -> bytes:
    grids = {result.shapes[index].name: wording.change_grid(result, index) for index in result.compared}
    rows: list[list[Cell]] = []
    for name, grid in grids.items():
        for row in grid.rows:
            starred = any(isinstance(cell, Estimate) and cell.starred for cell in row)
            rows.append([name, *row, str(starred).lower()])
    headings = next(iter(grids.values())).headings
    return grid_csv(Grid(["shape", *headings, "starred"], rows))


def check_records(checks: Iterable[Check]) -> list[dict[str, object]]:
    """A check that passed has no reason to give."""
    return [
        asdict(check) | {"level": check.level, "reason": None if check.level == "good" else check.reason}
        for check in checks
    ]


def _pose_record(pose: PoseHypothesis) -> dict[str, float]:
    return {"probability": pose.probability, "degrees": pose.degrees, "partial": pose.partial, "bent": pose.articulated}


def _estimate_record(estimate: Estimate | None) -> dict[str, float | None] | None:
    return None if estimate is None else {"value": estimate.value, "margin": estimate.margin}


def summary(result: Match) -> dict[str, object]:
    inputs = []
    for index, view in enumerate(result.views):
        about: dict[str, object] = {
            "name": view.name,
            "verdict": result.verdicts[index].level,
            "reason": result.verdicts[index].reason,
            "notes": view.notes,
        }
        if result.correspondence is not None:
            figures = result.change.figures[index]
            registration = result.correspondence.registrations[index]
            labels = result.shapes[index].label_quality
            about |= {
                "label_quality": labels and asdict(labels.verdict),
                "network": result.shapes[index].network or None,
                "space": result.shapes[index].file_space,
                "frame": frame.name if (frame := result.shapes[index].frame) else None,
                "years": result.shapes[index].time,
                "volume_ml": figures.volume,
                "volume_change_ml": _estimate_record(figures.volume_change),
                "volume_change_percent": _estimate_record(figures.percent),
                "aligned_on_head": result.movements[index].on_head,
                "poses": list(map(_pose_record, registration.hypotheses)) if registration else [],
                "route": registration and registration.route,
                "route_reason": registration and registration.route_reason,
                "checks": check_records(result.checks[index]) if index else [],
            }
        inputs.append(about)
    diagnostics = {
        name: dict(
            zip(("r_hat", "effective_size"), (value if np.isfinite(value) else None for value in values), strict=True)
        )
        for name, values in result.diagnostics().items()
    }
    return {
        "verdict": result.verdict.level,
        "reason": result.verdict.reason,
        "match_quality": asdict(result.match_verdict),
        "label_quality": result.label_verdict and asdict(result.label_verdict),
        "inputs": inputs,
        "baseline": result.views[result.baseline].name if result.shapes else None,
        "repeatability": asdict(result.change.noise) if result.shapes else None,
        "settings": asdict(result.settings),
        "chain": result.labels.chain + 1,
        "pooled": result.clustering.pooled,
        "warm_up": result.clustering.warm_up,
        "diagnostics": diagnostics,
        "scores": label_scores(result),
        "methods": wording.methods(result),
        "computed_by": result.computed_by,
        "use": wording.RESEARCH_USE,
    }
