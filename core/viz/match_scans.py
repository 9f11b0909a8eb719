"""A match's scans, with the outlines of its shapes on them."""

from __future__ import annotations

from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.scans import Scan
from homolog.core.project.project import Project
from homolog.core.viz.layers import Outline, posed_name
from homolog.core.viz.palette import ink

OUTLINES = {"all": "All outlines", "own": "Outline in 3D colours", "none": "No outline"}


def scans_of(project: Project) -> dict[int, Scan]:
    """The whole scan while it is at hand, and else the part that the shape keeps."""
    return {
        index: Scan(visit.scan.voxels, visit.scan.affine) if visit.scan else shape.scan
        for index, (shape, visit) in enumerate(zip(project.shapes, project.visits, strict=False))
        if shape.scan is not None
    }


def all_outlines(result: Match, index: int) -> tuple[Outline, ...]:
    """Every shape in the world of one, by the rigid alignment that change is measured in. Its own comes last."""
    to_world = result.movements[index].pose.inverse()
    outlines = []
    for number in sorted(range(len(result.shapes)), key=lambda number: number == index):
        shape = result.shapes[number]
        pose = to_world.after(result.movements[number].pose)
        outlines.append(Outline(pose.move(shape.surface), ink(number), posed_name(shape, pose)))
    return tuple(outlines)
