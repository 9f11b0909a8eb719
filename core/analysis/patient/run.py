"""The steps of a patient's examination. The window, the command line and Python all come through here."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.patient import maps, volumes
from homolog.core.analysis.patient.brain import Brain, Course, read_brain
from homolog.core.analysis.patient.maps import Charted
from homolog.core.analysis.patient.norms import Norms, Values, fitting_norms
from homolog.core.analysis.patient.result import Patient, StructureResult
from homolog.core.analysis.patient.scan import with_scan
from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.anatomy.deep import KINDS, SIDES, Deep
from homolog.core.anatomy.subject import Subject
from homolog.core.errors import InputError
from homolog.core.progress import Progress

VOLUMES_SHARE = 0.15


def examine(
    subject: Subject, noise: Repeatability, norms: BrainCohort | None, values: Values, progress: Progress
) -> Iterator[Patient]:
    """First the volumes alone, and then the same with the maps."""
    if noise.measured:
        cause = "it was estimated for one structure, and each has its own"
        raise InputError("repeatability", cause, "Estimate it from whole label volumes, without `label`")
    if values and norms is None:
        raise InputError("values", "they serve only to adjust norms", "Give `norms` too")
    brain = read_brain(subject, progress.between(0, VOLUMES_SHARE))
    fitting = Norms({}, "", ()) if norms is None else fitting_norms(norms, brain, values)
    work = _Examination(brain, noise, fitting)
    measured = {deep: work.volumes(course) for deep, course in brain.courses.items()}
    sources = [source for visit in subject.visits for source in (*visit.sources, *visit.layers[0].sources)]
    patient = Patient(
        structures=tuple(measured.values()),
        dates=tuple(visit.date for visit in subject.visits if visit.date),
        years=brain.years,
        checks=(*brain.checks, *fitting.checks),
        noise=noise.whose([deep.kind for deep, course in brain.courses.items() if course.label is not None]),
        norms=fitting.words,
        sources=(*sources, *(norms.sources if norms else ())),
    )
    if (scan := subject.visits[-1].scan) is not None:
        patient = with_scan(patient, scan)
    yield patient

    def both_sides(kind: str) -> list[StructureResult]:
        return work.with_maps([measured[Deep(kind, side)] for side in SIDES], progress.inner())

    # One BLAS thread each: the cores are shared out here, and a result must not depend on their number.
    with threadpool_limits(1):
        pairs = progress.between(VOLUMES_SHARE, 1).map(both_sides, KINDS, "Mapping the surfaces")
    yield replace(patient, structures=tuple(own for pair in pairs for own in pair), finished=True)


@dataclass(frozen=True, eq=False)
class _Examination:
    brain: Brain
    repeatability: Repeatability
    norms: Norms

    @property
    def tests(self) -> int:
        """Of change. Each structure has one of its volume and one of its surface, which share the level evenly."""
        return 2 * sum(course.ends is not None for course in self.brain.courses.values())

    def _noise(self, course: Course, millilitres: float) -> Repeatability:
        return self.repeatability.of_structure(course.deep.name, millilitres)

    def _yardstick(self, course: Course) -> Repeatability | None:
        return self._noise(course, course.volumes[0]) if self.brain.like_rescans else None

    def volumes(self, course: Course) -> StructureResult:
        deep = course.deep
        own = course.volumes
        found = StructureResult(deep, course.label, tuple(own.tolist()), course.checks, course.shapes[-1])
        if course.ends is not None:
            change = volumes.volume_change(own, self.brain.years, self._yardstick(course), self.tests)
            found = replace(found, change=change)
        if np.isfinite([own[-1], twin := self.brain.courses[deep.twin].volumes[-1]]).all():
            noise = self._noise(course, max(own[-1], twin))
            found = replace(found, asymmetry=volumes.asymmetry(deep, own[-1], twin, noise))
        return replace(found, standing=self.norms.standing(self.brain, deep))

    def with_maps(self, sides: list[StructureResult], progress: Progress) -> list[StructureResult]:
        left, right = charts = [Charted(own.shape) if own.shape else None for own in sides]
        sides = [self._mapped(own, chart, progress) if chart else own for own, chart in zip(sides, charts, strict=True)]
        if left is None or right is None:
            return sides
        matched, found = maps.asymmetry_maps(left, right, progress)
        return [
            replace(own, asymmetry_map=surface if matched.usable else None, checks=own.checks + matched.checks)
            for own, surface in zip(sides, found, strict=True)
        ]

    def _mapped(self, own: StructureResult, charted: Charted, progress: Progress) -> StructureResult:
        course = self.brain.courses[own.deep]
        own = replace(own, regions=charted.regions.astype(np.uint8), region_names=charted.names)
        if course.ends is not None:
            first = course.ends[0]
            matched, moved = maps.match_visits(first, charted, self.brain.heads, progress)
            found = matched.surface_map(charted, 1, moved, first)
            if noise := self._yardstick(course):
                found = maps.tested(found, charted, noise, self.tests)
            own = replace(own, change_map=found if matched.usable else None, checks=own.checks + matched.checks)
        if own.standing is not None:
            progress.check()
            departure, p, checks = self.norms.shape_map(own.deep, charted)
            standing = replace(own.standing, shape_p=p)
            own = replace(own, norms_map=departure, standing=standing, checks=own.checks + checks)
        return own
