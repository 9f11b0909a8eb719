"""One visit's scan held against another's: beside it, in its place, or as their difference."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.volume import Volume
from homolog.core.project.patient_work import PatientWork
from homolog.core.viz.head_axes import HeadAxes
from homolog.core.viz.sections import window_around

Comparison = Literal["alone", "beside", "difference"]
COMPARISONS: dict[Comparison, str] = {"alone": "Alone", "beside": "Beside", "difference": "Difference from"}


@dataclass(frozen=True, eq=False)
class Exposure:
    """A visit's `scan` and its `labels`, both in the world of the visit on show.

    `usual_window` has the grey values that are black and white until the user changes them.
    """

    scan: Scan | None
    labels: Volume
    usual_window: tuple[float, float]

    @classmethod
    def of(cls, scan: Scan | None, labelling: Labelling, head: HeadAxes) -> Exposure:
        return cls(scan, labelling.volume, (0.0, 1.0) if scan is None else window_around(scan, head.middle))

    def moved(self, transform: np.ndarray) -> Exposure:
        scan = self.scan and Scan(self.scan.voxels, transform @ self.scan.affine)
        return replace(self, scan=scan, labels=replace(self.labels, affine=transform @ self.labels.affine))


def scan_of(work: PatientWork, visit: Visit) -> Scan | None:
    """The whole of it, or else what a project has kept."""
    if (volume := visit.greys) is not None:
        return Scan(volume.voxels, volume.affine)
    return work.result.scan if work.result is not None and visit is work.visits[-1] else None


def alignment_between(work: PatientWork, visit: Visit, other: Visit) -> np.ndarray | None:
    """From the one's world to the other's, if their scans were registered."""
    alignments = work.result.alignments if work.result is not None else {}
    if not {visit.scan_digest, other.scan_digest} <= alignments.keys():
        return None
    return np.linalg.solve(alignments[other.scan_digest], alignments[visit.scan_digest])


def head_of(work: PatientWork, visit: Visit) -> HeadAxes:
    """Registered scans are all cut as the last of them is, so that nothing but change moves from one to the next."""
    for last in reversed(work.visits):
        if last is not visit and (alignment := alignment_between(work, last, visit)) is not None:
            return HeadAxes.of(last).carried(alignment, visit.labelling)
        if last is visit:
            break
    return HeadAxes.of(visit)


def seen_from(work: PatientWork, visit: Visit, other: Visit) -> Exposure:
    """The `other` visit in this one's world. Unless their scans were registered, the heads' axes lay them together."""
    head = head_of(work, other)
    alignment = alignment_between(work, other, visit)
    if alignment is None:
        alignment = head.onto(head_of(work, visit))
    return Exposure.of(scan_of(work, other), other.labelling, head).moved(alignment)
