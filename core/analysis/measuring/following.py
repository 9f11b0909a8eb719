"""Where every visit has a scan, a brain's volumes follow from the scans, and its labels only say where to look."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, pairwise

import numpy as np

from homolog.core.analysis.change import between_scans
from homolog.core.analysis.change.between_scans import Registered, Registrations, Trajectory
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.measuring.brain import Brain, Series
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.quality.visits import scans_check
from homolog.core.anatomy.visit import Visit
from homolog.core.base.progress import Progress
from homolog.core.base.threads import one_blas_thread
from homolog.core.labelling.judging import has_unreliable_scan

# In years. Until then a skull may grow.
GROWN_UP = 20
# If two labellings differ from the scans' change by more than all but this share of rescans do, the flow has not
# followed what happened, as after a resection.
DISAGREEING = 0.01


@dataclass(frozen=True)
class ScanEvidence:
    """What the scans show beside the change. The head measures `drift` % more at the last visit than at the first.

    That was taken `by_skull` or else by the brain, and may have been `corrected`. The limits of the median structure
    are `widening` times those of rescans, before any allowance for the drift, or for a scanner or a sequence that
    one visit `differs_in`.
    """

    drift: float
    by_skull: bool
    corrected: bool
    widening: float
    differs_in: str


def followed(brain: Brain, visits: Sequence[Visit], reuse: Reuse, progress: Progress) -> Brain:
    """With a trajectory for each structure that the scans can follow. They also say whether it is one person."""
    readings = {
        index: visit.reading for index, visit in enumerate(visits) if visit.reading and not has_unreliable_scan(visit)
    }
    other_checks = tuple(check for check in brain.checks if check.code != "two_people")
    if len(visits) < 2 or not {0, len(visits) - 1} <= readings.keys():
        return brain
    if not replace(brain, checks=other_checks).like_rescans:
        return brain
    may_grow = any(visit.age is not None and visit.age < GROWN_UP for visit in visits)

    def register(pair: tuple[int, int]) -> Registered:
        both = tuple(readings[visit] for visit in pair)
        work = partial(between_scans.registered, both, may_grow=may_grow, progress=progress.inner())
        differs_in = visits[pair[0]].acquisition.differs_in(visits[pair[1]].acquisition)
        return replace(reuse.get(("scans", both, may_grow), work), differs_in=differs_in)

    visit_pairs = between_scans.visit_pairs(list(readings))
    with one_blas_thread():
        pairs = dict(zip(visit_pairs, progress.map(register, visit_pairs, "Comparing the scans"), strict=True))
    likenesses = (
        scans_check(f"Visit {later + 1}", f"visit {earlier + 1}", pairs[earlier, later].drift.likeness)
        for earlier, later in pairwise(readings)
    )
    brain = replace(brain, checks=(*likenesses, *(other_checks if len(readings) == len(visits) else brain.checks)))
    if not brain.like_rescans:
        return brain
    scans = Registrations(pairs)
    series = {
        name: replace(series, trajectory=_trajectory(series, visits, scans)) for name, series in brain.series.items()
    }
    return replace(brain, series=series, scans=scans)


def evidence_of(brain: Brain, visits: Sequence[Visit]) -> ScanEvidence | None:
    widenings = [series.trajectory.widening for series in brain.series.values() if series.trajectory]
    if brain.scans is None or not widenings:
        return None
    differences = {first.acquisition.differs_in(second.acquisition) for first, second in combinations(visits, 2)}
    ends = brain.scans.ends
    return ScanEvidence(
        drift=float(100 * np.expm1(ends.drift.log_ratio)),
        by_skull=ends.drift.by_skull,
        corrected=ends.corrected,
        widening=float(np.median(widenings)),
        differs_in=next((what for what in between_scans.NOISE_OF_ANOTHER if what in differences), ""),
    )


def alignments_of(brain: Brain, visits: Sequence[Visit]) -> dict[str, np.ndarray]:
    """By each registered scan's digest, from its world to the last one's."""
    if (scans := brain.scans) is None:
        return {}
    return {visits[index].scan_digest: scans.alignment(index, len(visits) - 1) for index in scans.visits}


def _trajectory(series: Series, visits: Sequence[Visit], scans: Registrations) -> Trajectory | None:
    name = series.name
    tested = np.flatnonzero(np.isfinite(series.volumes)).tolist()
    if name.kind not in between_scans.rescans_record() or series.ends is None or not set(tested) <= set(scans.visits):
        return None
    shares = {index: visits[index].labelling.shares_of(list(series.visits[index].labels)) for index in tested}
    if (trajectory := between_scans.trajectory(name.kind, scans, shares, len(visits))) is None:
        return None
    # Where doubtful labels differ from the scans, it is far likelier that the labels are wrong.
    if any(visit.quality and visit.quality.verdict.level != "good" for visit in series.visits):
        return trajectory
    of_labels = Repeatability().of_structure(name.text, np.nanmin(series.volumes))
    apart = np.ptp((np.log(series.volumes) - trajectory.log_volumes)[tested])
    drift = max(abs(pair.drift.log_ratio) for pair in scans.pairs.values())
    return trajectory if apart <= of_labels.volume_reach(DISAGREEING) + drift else None
