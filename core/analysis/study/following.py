"""A person's scans in a study, measured against each other as a patient's are.

One visit is matched to the template, and the flow between the scans carries that match to the others.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from nibabel.affines import apply_affine

from homolog.core.analysis.change.between_scans import Registrations
from homolog.core.analysis.measuring.brain import MOST_VISITS, Brain
from homolog.core.analysis.study.surfaces import SubjectSurface, Wanted
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.locator import Locator
from homolog.core.geometry.transform import Similarity, kabsch
from homolog.core.labelling.judging import has_unreliable_scan
from homolog.core.registration.maps import SubjectMatch


def rows_to_follow(visits: Mapping[int, Visit]) -> list[int]:
    """In the order of their scans' content, so that neither time nor the table's order favours a visit."""
    rows = [row for row, visit in visits.items() if not has_unreliable_scan(visit)]
    digests = {visits[row].scan_digest for row in rows}
    # Two labellings of one scan are given to see how they differ.
    if not 2 <= len(rows) <= MOST_VISITS or len(digests) < len(rows):
        return []
    return sorted(rows, key=lambda row: visits[row].scan_digest)


def follow(brain: Brain, surfaces: Sequence[dict[Wanted, SubjectSurface]]) -> None:
    """Each visit's `surfaces` get the volume that the scans show, and the first visit's outline."""
    for name, series in brain.series.items():
        wanted = None if None in surfaces[0] else name
        if series.trajectory is None or brain.scans is None or (anchor := surfaces[0].get(wanted)) is None:
            continue
        for visit, volume in enumerate(series.volumes):
            if np.isfinite(volume) and (labelled := surfaces[visit].get(wanted)) is not None:
                vertices = _carried(anchor.bare.vertices, brain.scans, visit)
                bare = replace(labelled.bare, vertices=vertices, faces=anchor.bare.faces)
                surfaces[visit][wanted] = replace(labelled, bare=bare, millilitres=float(volume), anchor=anchor.name)


def _carried(vertices: np.ndarray, scans: Registrations, visit: int) -> np.ndarray:
    """From the first visit into another's world, without any drift of the scanner's scale."""
    if visit == 0:
        return vertices
    places = scans.places(vertices, 0, visit)
    return _rigid_fit(places, apply_affine(scans.alignment(0, visit), places))(places)


def carried_match(match: SubjectMatch, anchor: BareSurface, carried: BareSurface) -> SubjectMatch:
    """The anchor's match, at the same places of the same triangles."""
    surface = anchor.surface()
    places = Locator(surface, surface.vertex_normals, 0).locate(match.points, np.zeros_like(match.points))
    offsets = _rigid_fit(anchor.vertices, carried.vertices).rotate(match.offsets)
    return replace(match, points=carried.surface().positions(places), offsets=offsets.astype(np.float32))


def _rigid_fit(source: np.ndarray, target: np.ndarray) -> Similarity:
    return Similarity(*kabsch(source, target, np.ones(len(source))))
