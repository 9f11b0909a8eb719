"""A subject's structures at every visit, with their checks, and with the heads laid on each other once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.core.analysis.change.between_scans import Registrations, Trajectory
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.quality.shapes import shape_checks
from homolog.core.analysis.quality.visits import (
    head_checks,
    may_grow,
    method_check,
    repeat_check,
    stated_methods_check,
    steady_method,
)
from homolog.core.anatomy.dates import is_immature
from homolog.core.anatomy.heads import HeadFit, fit_heads
from homolog.core.anatomy.labelling import FEWEST_VOXELS, Label, Structure
from homolog.core.anatomy.reading import LabelQuality
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import EVERY_DEEP, StructureName, deep_names, required_labels
from homolog.core.anatomy.subject import Subject
from homolog.core.anatomy.upright import upright_pose
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Check
from homolog.core.geometry.transform import Similarity
from homolog.core.labelling.judging import has_unreliable_scan, quality_of

MOST_VISITS = 50
# With this many of the sixteen, a labelling was meant to have them all.
FEWEST_OF_WHOLE_BRAIN = 9
Labels = dict[StructureName, list[Structure]]


@dataclass(frozen=True)
class Chosen:
    """In place of structures by name: the one of a mesh or a mask, or any `label` of a map, whatever it is called."""

    label: Label | None = None
    layer: int | None = None


Asked = Sequence[StructureName] | Chosen


@dataclass(frozen=True, eq=False)
class Delineation:
    """One structure at one visit: its `shape` as it is labelled, or else the `obstacle` to having one.

    It is `labelled` if the visit has it at all, and `faults` are the checks that it fails. A scan gives its labels a
    `quality`. It is `untested` if the labeller drew it, and has probably failed. It is made of the visit's `labels`.
    """

    label: int | None
    labelled: bool
    shape: Shape | None
    obstacle: str
    faults: tuple[Check, ...]
    quality: LabelQuality | None = None
    untested: bool = False
    labels: tuple[Structure, ...] = ()

    @classmethod
    def of(cls, shape: Shape, label: int | None) -> Delineation:
        faults = [check for check in shape_checks(shape, f"its label at {shape.name}") if check.level != "good"]
        return cls(label, True, shape, "", tuple(map(as_sentence, faults)))

    @property
    def sound_shape(self) -> Shape | None:
        return None if self.faults else self.shape

    @property
    def tested_shape(self) -> Shape | None:
        return None if self.untested else self.sound_shape


@dataclass(frozen=True, eq=False)
class Series:
    """One structure over the visits. If its scans give a `trajectory`, its labels give only its mean size."""

    name: StructureName
    visits: tuple[Delineation, ...]
    trajectory: Trajectory | None = None

    @property
    def label(self) -> int | None:
        """At the last visit that has one."""
        return next((visit.label for visit in reversed(self.visits) if visit.label is not None), None)

    @property
    def checks(self) -> tuple[Check, ...]:
        if self.label is None:
            return (Check("absent", 1, (0, None), "It is not labelled."),)
        return tuple(check for visit in self.visits for check in visit.faults)

    @property
    def last(self) -> Shape | None:
        return self.visits[-1].tested_shape

    @property
    def volumes(self) -> np.ndarray:
        """Those to be tested, and NaN for the others."""
        labelled = np.array([shape.millilitres if (shape := visit.tested_shape) else np.nan for visit in self.visits])
        if self.trajectory is None:
            return labelled
        return np.exp(np.nanmean(np.log(labelled)) + self.trajectory.log_volumes)

    @property
    def shown_volumes(self) -> tuple[float, ...]:
        """With the untested ones, which the user may yet correct. NaN where it would not be sound."""
        sound = [shape.millilitres or np.nan if (shape := visit.sound_shape) else np.nan for visit in self.visits]
        return tuple(np.where(np.isfinite(self.volumes), self.volumes, sound).tolist())

    @property
    def ends(self) -> tuple[Shape, Shape] | None:
        """The first and the last, if change can be measured between them."""
        first = self.visits[0].tested_shape
        return (first, self.last) if len(self.visits) > 1 and first and self.last else None


@dataclass(frozen=True, eq=False)
class Brain:
    """`heads` lays the last visit on the first, `reflection` on its own mirror image, and `upright` as norms lie.

    If any of the `checks` fails, change cannot be held against rescans. `expected` are the structures that the last
    labelling should have. The visits' `scans` may have been registered. The noise of their `steady_method` holds
    for their labels.
    """

    series: dict[StructureName, Series]
    years: tuple[float, ...]
    heads: HeadFit | None
    reflection: Similarity | None
    upright: Similarity | None
    checks: tuple[Check, ...]
    expected: frozenset[StructureName]
    scans: Registrations | None = None
    steady_method: str = ""

    def is_missing(self, name: StructureName) -> bool:
        """Whether the last visit lacks a structure that has been there, or whose twin is."""
        visits = self.series[name].visits
        twin = self.series[name.twin].visits[-1]
        # A doubtful twin may have taken its voxels.
        if visits[-1].labelled or visits[-1].untested or (twin.labelled and twin.tested_shape is None):
            return False
        return any(visit.labelled for visit in visits) or (twin.labelled and name in self.expected)

    @property
    def like_rescans(self) -> bool:
        return all(check.level == "good" for check in self.checks)


def read_brain(subject: Subject, structures: Asked, reuse: Reuse, progress: Progress) -> Brain:
    visits = subject.visits
    if len(visits) > MOST_VISITS:
        raise InputError("visits", f"there are {len(visits)}", f"Give at most {MOST_VISITS}, all of one person")
    years = tuple(visit.time for visit in visits if visit.time is not None)
    if years and len({visit.subject_id for visit in visits}) > 1:
        raise InputError("visits", "some have been dated anew without the others", "Give each its date or age again")
    if len(set(years)) < len(years):
        raise InputError("visits", "two have the same date", "Give each a different date or age, or none")
    if isinstance(structures, Chosen):
        series = _chosen_series(visits, structures)
        return Brain({series.name: series}, years, None, None, None, (), frozenset())
    labellings = [visit.labelling for visit in visits]
    labels = [required_labels(labelling, structures) for labelling in labellings]

    def series_of(name: StructureName) -> Series:
        # A file's name may hold a date or a patient's name, and these words go into exports.
        delineations = (
            _judged_delineation(name, visit, labels[index].get(name, []), f"visit {index + 1}", reuse)
            for index, visit in enumerate(visits)
        )
        return Series(name, tuple(delineations))

    last = labellings[-1]
    is_whole = len(labels[-1].keys() & EVERY_DEEP) >= FEWEST_OF_WHOLE_BRAIN
    heads = [fit_heads(labelling.head, labellings[0].head) for labelling in labellings[1:]]
    methods = ["" if visit.network else visit.labelling.method for visit in visits]
    return Brain(
        series={series.name: series for series in progress.map(series_of, structures, "Measuring the volumes")},
        years=years,
        heads=heads[-1] if heads else None,
        reflection=last.head.reflection if last.volume.oriented else None,
        upright=upright_pose(last),
        checks=tuple(_visit_checks(visits, labels, heads)),
        expected=frozenset(EVERY_DEEP) if is_whole else deep_names(last),
        steady_method=steady_method(methods, [labelling.volume.affine for labelling in labellings], heads),
    )


def _chosen_series(visits: Sequence[Visit], chosen: Chosen) -> Series:
    delineations = []
    for visit in visits:
        shape = visit.shape(chosen.label, chosen.layer)
        labels = [] if visit.mesh else visit.labelling.choose(chosen.label, chosen.layer)
        # A lone mask may have any number.
        numbered = labels if len(visit.structures) > 1 else []
        largest = max(numbered, key=lambda structure: structure.voxels, default=None)
        delineation = Delineation.of(shape, largest.label if largest else None)
        delineations.append(replace(delineation, quality=quality_of(visit, numbered), labels=tuple(labels)))
    return Series(StructureName.of(shape.structure, shape.known_side), tuple(delineations))


def _judged_delineation(
    name: StructureName, visit: Visit, labels: list[Structure], when: str, reuse: Reuse
) -> Delineation:
    delineation = replace(_delineation(name, visit, labels, when, reuse), labels=tuple(labels))
    if visit.reading is None:
        return delineation
    quality = None
    if labels:
        key = "quality", visit.reading, visit.labelling.content_of(labels)
        quality = reuse.get(key, lambda: quality_of(visit, labels))
    has_failed = has_unreliable_scan(visit) or (quality is not None and quality.verdict.level == "unreliable")
    return replace(delineation, quality=quality, untested=has_failed and bool(visit.network))


def _delineation(name: StructureName, visit: Visit, labels: list[Structure], when: str, reuse: Reuse) -> Delineation:
    labelling = visit.labelling
    label = next((structure.label for structure in (*labels, *filter(name.is_name_of, labelling.refused))), None)

    def without_shape(code: str, obstacle: str, reason: str, *, labelled: bool) -> Delineation:
        return Delineation(label, labelled, None, obstacle, (Check(code, 1, (0, None), reason),))

    def with_shape() -> Delineation:
        return Delineation.of(replace(labelling.shape_of(labels), name=when, network=visit.network), label)

    if obstacle := labelling.obstacle_to(name.key, name.side):
        return without_shape("segment", obstacle, f"At {when} {obstacle}.", labelled=True)
    if not labels:
        return without_shape("absent", f"it has no {name.text}", f"It is absent at {when}.", labelled=False)
    try:
        return reuse.get((when, labelling.content_of(labels)), with_shape)
    except InputError as error:
        labelled = sum(structure.voxels for structure in labels) >= FEWEST_VOXELS
        return without_shape("absent", error.cause, f"At {when} {error.cause}.", labelled=labelled)


def as_sentence(check: Check) -> Check:
    """Of a check whose reason may begin with "its"."""
    return replace(check, reason=check.reason[0].upper() + check.reason[1:])


def _visit_checks(visits: Sequence[Visit], labels: list[Labels], heads: list[HeadFit | None]) -> Iterator[Check]:
    first_with: dict[tuple[int, ...], int] = {}
    for number, visit in enumerate(visits, 1):
        # The counts stay the same however a copy is stored, turned or numbered.
        earlier = first_with.setdefault(tuple(sorted(label.voxels for label in visit.structures)), number)
        if number > 1:
            yield repeat_check(f"Visit {number}", f"visit {earlier}", repeated=earlier != number)
    if len(visits) > 1 and any(networks := [visit.network for visit in visits]):
        yield method_check("The visits", networks)
    elif len(visits) > 1:
        yield stated_methods_check("The visits", [visit.labelling.method for visit in visits])
    placement = visits[0].labelling.unedited.placement
    growing = may_grow(is_immature(visits[0].age), placement.brain_size if placement else None)
    first, *later = (
        {name: visit.labelling.identity(largest) for name, (largest, *_) in found.items()}
        for visit, found in zip(visits, labels, strict=True)
    )
    for number, (identities, fit) in enumerate(zip(later, heads, strict=True), 2):
        renumbered = any(identities[name] != first[name] for name in identities.keys() & first.keys())
        reason = f"Visits 1 and {number} are numbered differently, and two methods differ by far more than rescans."
        yield Check("numbering", float(renumbered), (0, 0), reason)
        if fit is not None and not renumbered:
            yield from head_checks(f"Visit {number}", "visit 1", fit, growing=growing)
