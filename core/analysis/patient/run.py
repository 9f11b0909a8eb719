"""The steps of a patient's examination. The window, the command line and Python all come through here."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.volumes import VolumeChange, noise_of_both_sides, volume_change
from homolog.core.analysis.patient import maps
from homolog.core.analysis.patient.asymmetry import asymmetry
from homolog.core.analysis.patient.brain import Brain, Course, read_brain
from homolog.core.analysis.patient.maps import Charted
from homolog.core.analysis.patient.norms import BrainNorms, fitting_norms
from homolog.core.analysis.patient.remnants import remnant_of
from homolog.core.analysis.patient.result import Patient, StructureResult
from homolog.core.analysis.patient.scan import with_scan
from homolog.core.analysis.quality.verdict import Check
from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.analysis.study.norms import Values
from homolog.core.anatomy.deep import KINDS, SIDES, Deep
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.subject import Subject
from homolog.core.errors import InputError
from homolog.core.progress import Progress
from homolog.core.threads import one_blas_thread

VOLUMES_SHARE = 0.15
# How the 5% of false findings of change is shared among the volumes, the sums of both sides, and the surfaces.
LEVEL_SHARES = {"volume": 0.5, "both sides": 0.25, "surface": 0.25}
# The sum speaks for both sides only if the lesser change is at least this share of the greater.
LEAST_BALANCE = 1 / 3


def examine(
    subject: Subject,
    noise: Repeatability,
    norms: BrainCohort | None,
    values: Values,
    progress: Progress,
    against: str | None = None,
) -> Iterator[Patient]:
    """First the volumes alone, and then the same with the maps. `against` names the controls among the `norms`."""
    if noise.measured:
        cause = "it was estimated for one structure, and each has its own"
        raise InputError("repeatability", cause, "Estimate it from whole label volumes, without `label`")
    if values and norms is None:
        raise InputError("values", "they serve only to adjust norms", "Give `norms` too")
    if against is not None and norms is None:
        raise InputError("against", "it names the controls among norms", "Give `norms` too")
    brain = read_brain(subject, progress.between(0, VOLUMES_SHARE))
    fitting = BrainNorms({}) if norms is None else fitting_norms(norms, brain, subject.visits[-1], values, against)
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

    with one_blas_thread():
        pairs = progress.between(VOLUMES_SHARE, 1).map(both_sides, KINDS, "Mapping the surfaces")
    yield replace(patient, structures=tuple(own for pair in pairs for own in pair), finished=True)


@dataclass(frozen=True, eq=False)
class _Examination:
    brain: Brain
    repeatability: Repeatability
    norms: BrainNorms

    @property
    def followed(self) -> int:
        """The number of structures whose change is tested."""
        return sum(course.ends is not None for course in self.brain.courses.values())

    def _noise(self, course: Course, millilitres: float) -> Repeatability:
        return self.repeatability.of_structure(course.deep.name, millilitres)

    def _yardstick(self, course: Course) -> Repeatability | None:
        return self._noise(course, course.volumes[0]) if self.brain.like_rescans else None

    def volumes(self, course: Course) -> StructureResult:
        deep = course.deep
        volumes = course.volumes
        found = StructureResult(deep, course.label, tuple(volumes.tolist()), course.checks, course.shapes[-1])
        if self.brain.is_missing(deep):
            found = replace(found, missing=True)
        if course.ends is not None:
            tests = self.followed / LEVEL_SHARES["volume"]
            change = volume_change(volumes, self.brain.years, self._yardstick(course), tests)
            found = replace(found, change=change, both_sides=self._both_sides(deep.kind))
            if change.significant and change.evidence == "excursion":
                reason = "Its volume leaves its course and comes back: check the labels of that visit."
                found = replace(found, checks=(*found.checks, Check("excursion", 1, (0, None), reason)))
        if np.isfinite([volumes[-1], twin := self.brain.courses[deep.twin].volumes[-1]]).all():
            noise = self._noise(course, max(volumes[-1], twin))
            found = replace(found, asymmetry=asymmetry(deep, volumes[-1], twin, noise))
        return replace(found, standing=self.norms.standing(self.brain, deep))

    def _both_sides(self, kind: str) -> VolumeChange | None:
        """The change of the sum of a structure and its twin, if both have a part in it."""
        courses = [self.brain.courses[Deep(kind, side)] for side in SIDES]
        if not self.brain.like_rescans or not all(course.ends for course in courses):
            return None
        lesser, greater = sorted((np.log(course.volumes[-1] / course.volumes[0]) for course in courses), key=abs)
        if not greater or lesser / greater < LEAST_BALANCE:
            return None
        baselines = [course.volumes[0] for course in courses]
        noises = [self._noise(course, course.volumes[0]) for course in courses]
        sums = courses[0].volumes + courses[1].volumes
        tests = self.followed / 2 / LEVEL_SHARES["both sides"]
        return volume_change(sums, self.brain.years, noise_of_both_sides(noises, baselines, kind), tests)

    def with_maps(self, sides: list[StructureResult], progress: Progress) -> list[StructureResult]:
        charted = [self._charted(own, progress) for own in sides]
        (_, left), (_, right) = charted
        if left is None or right is None:
            return [own for own, _ in charted]
        found, checks = maps.asymmetry_maps(left, right, self.brain.reflection, progress)
        return [
            replace(own, asymmetry_map=surface, checks=own.checks + checks)
            for (own, _), surface in zip(charted, found, strict=True)
        ]

    def _charted(self, own: StructureResult, progress: Progress) -> tuple[StructureResult, Charted | None]:
        """With its regions and the maps that need no twin."""
        if (shape := own.shape) is None:
            return own, None
        brain = self.brain
        course = brain.courses[own.deep]
        first = course.shapes[0] if course.ends else None
        laid = brain.heads.pose.inverse().move(first.surface) if first and brain.heads and brain.like_rescans else None
        since_first = remnant_of(shape, first, laid) if first and laid else None
        twin = brain.courses[own.deep.twin].shapes[-1]
        of_twin = remnant_of(shape, twin, brain.reflection.move(twin.surface)) if twin and brain.reflection else None
        remnant = since_first or of_twin
        charted = Charted(shape, remnant)
        own = replace(
            own,
            regions=charted.regions.astype(np.uint8),
            region_names=charted.names,
            lacks=remnant.lacks if remnant else (),
        )
        if since_first and laid:
            own = replace(own, change_map=charted.map_by_place(laid))
        elif first is not None:
            own = self._with_change(own, first, charted, progress)
        if own.standing is not None and remnant is None:
            departure, p, checks = self.norms.shape_map(own.deep, charted, brain.upright)
            own = replace(
                own, norms_map=departure, standing=replace(own.standing, shape_p=p), checks=own.checks + checks
            )
        return own, charted

    def _with_change(self, own: StructureResult, first: Shape, charted: Charted, progress: Progress) -> StructureResult:
        matched, moved = maps.match_visits(first, charted, self.brain.heads, progress)
        found = matched.surface_map(charted, 1, moved, first)
        if noise := self._yardstick(self.brain.courses[own.deep]):
            found = maps.tested(found, charted, noise, self.followed / LEVEL_SHARES["surface"])
        return replace(own, change_map=found if matched.usable else None, checks=own.checks + matched.checks)
