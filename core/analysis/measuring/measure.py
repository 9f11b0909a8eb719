"""The one measurement of a subject. What it finds of a person depends on no one else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from homolog.core.analysis.change.between_scans import rescans_record
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.change.volumes import VolumeChange, noise_of_both_sides, volume_change
from homolog.core.analysis.measuring import flow_maps, maps
from homolog.core.analysis.measuring.asymmetry import asymmetry
from homolog.core.analysis.measuring.brain import Asked, Brain, Series, read_brain
from homolog.core.analysis.measuring.following import followed
from homolog.core.analysis.measuring.maps import Parcellated
from homolog.core.analysis.measuring.remnants import remnant_of
from homolog.core.analysis.measuring.result import StructureResult, SurfaceMap
from homolog.core.analysis.measuring.reuse import Reuse
from homolog.core.analysis.quality.shapes import atlas_check
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.structure_names import EVERY_DEEP, SIDES, StructureName
from homolog.core.anatomy.subject import Subject
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.base.verdict import Check
from homolog.core.geometry.surface import Surface
from homolog.core.registration.images.pair import ScanPair

# How the 5% of false findings of change is shared among the volumes, the sums of both sides, and the surfaces.
LEVEL_SHARES = {"volume": 0.5, "both sides": 0.25, "surface": 0.25}
# The sum speaks for both sides only if the lesser change is at least this share of the greater.
LEAST_BALANCE = 1 / 3


def measure(
    subject: Subject,
    progress: Progress,
    *,
    structures: Asked = EVERY_DEEP,
    noise: Repeatability | None = None,
    reuse: Reuse | None = None,
) -> Measurement:
    """The surfaces and volumes are taken at once, and the matches when they are asked for."""
    noise = noise or Repeatability()
    if noise.measured:
        cause = "it was estimated for one structure, and each has its own"
        raise InputError("repeatability", cause, "Estimate it from whole label volumes, without `label`")
    reuse = reuse or Reuse()
    brain = read_brain(subject, structures, reuse, progress.between(0, 0.5))
    noise = noise.for_method(brain.steady_method)
    return Measurement(followed(brain, subject.visits, reuse, progress.between(0.5, 1)), noise, reuse)


@dataclass(frozen=True, eq=False)
class Measurement:
    brain: Brain
    noise: Repeatability
    reuse: Reuse

    def volumes(self, name: StructureName) -> StructureResult:
        """With its change and its asymmetry, but no map. It needs the twin among the structures."""
        series = self.brain.series[name]
        volumes = series.volumes
        missing = self.brain.is_missing(name)
        result = StructureResult(
            name,
            series.label,
            series.shown_volumes,
            series.checks,
            series.visits[-1].sound_shape,
            missing=missing,
            label_qualities=tuple(visit.quality for visit in series.visits),
            untested=any(visit.untested for visit in series.visits),
        )
        if series.ends is not None:
            tests = self._followed / LEVEL_SHARES["volume"]
            change = volume_change(volumes, self.brain.years, self._volume_noise(series), tests)
            change = replace(change, between_scans=series.trajectory is not None)
            result = replace(result, change=change, both_sides=self._both_sides(name.kind))
            if change.significant and change.evidence == "excursion":
                reason = "Its volume leaves its course and comes back: check the labels of that visit."
                result = result.with_checks([Check("excursion", 1, (0, None), reason)])
        if np.isfinite([volumes[-1], twin := self.brain.series[name.twin].volumes[-1]]).all():
            noise = self.noise.of_structure(name.text, max(volumes[-1], twin))
            result = replace(result, asymmetry=asymmetry(name, volumes[-1], twin, noise))
        return result

    @property
    def _followed(self) -> int:
        """The number of structures whose change is tested."""
        return sum(series.ends is not None for series in self.brain.series.values())

    def _rescan_noise(self, series: Series) -> Repeatability | None:
        return self.noise.of_structure(series.name.text, series.volumes[0]) if self.brain.like_rescans else None

    def _volume_noise(self, series: Series) -> Repeatability | None:
        return series.trajectory.noise if series.trajectory else self._rescan_noise(series)

    def _both_sides(self, kind: str) -> VolumeChange | None:
        """The change of the sum of a structure and its twin, if both have a part in it."""
        sides = [self.brain.series[StructureName(kind, side)] for side in SIDES]
        noises = [noise for series in sides if series.ends and (noise := self._volume_noise(series))]
        if len(noises) < len(sides):
            return None
        lesser, greater = sorted((np.log(series.volumes[-1] / series.volumes[0]) for series in sides), key=abs)
        if not greater or lesser / greater < LEAST_BALANCE:
            return None
        noise = noise_of_both_sides(noises, [series.volumes[0] for series in sides], kind)
        tests = self._followed / 2 / LEVEL_SHARES["both sides"]
        return volume_change(sides[0].volumes + sides[1].volumes, self.brain.years, noise, tests)

    def flow_draws(self, progress: Progress) -> list[ScanPair]:
        """From the first scan to the last. All structures share them."""
        if self.brain.scans is None:
            return []
        scans = self.brain.scans.ends.pair
        return self.reuse.get(("draws", scans), lambda: flow_maps.flow_draws(scans, progress))

    def with_maps(self, sides: Sequence[StructureResult], progress: Progress) -> list[StructureResult]:
        """A left structure and its twin, with their regions and the maps of their change and their asymmetry."""
        results = [self._with_change_map(result, progress) for result in sides]
        left, right = (self.parcellated(result.name) for result in sides)
        if left is None or right is None:
            return results
        surfaces, checks = self.reuse.get(
            ("asymmetry", left, right), lambda: maps.asymmetry_maps(left, right, self.brain.reflection, progress)
        )
        return [
            replace(result, asymmetry_map=surface).with_checks(checks)
            for result, surface in zip(results, surfaces, strict=True)
        ]

    def parcellated(self, name: StructureName) -> Parcellated | None:
        """The last visit's shape with its regions. A remnant has those of the shape that it is left of."""
        if (shape := self.brain.series[name].last) is None:
            return None
        for fuller, laid in filter(None, [self._first_on_last(name), self._twin_on_last(name)]):
            if (remnant := remnant_of(shape, fuller, laid)) is not None:
                return self.reuse.get(("regions", shape, fuller), partial(Parcellated, shape, remnant))
        return self.reuse.get(("regions", shape), partial(Parcellated, shape, upright=self.brain.upright))

    def _first_on_last(self, name: StructureName) -> tuple[Shape, Surface] | None:
        """The first visit's shape, and its surface as the heads lay it in the last visit's world."""
        ends = self.brain.series[name].ends
        if ends is None or self.brain.heads is None or not self.brain.like_rescans:
            return None
        return ends[0], self.brain.heads.pose.inverse().move(ends[0].surface)

    def _twin_on_last(self, name: StructureName) -> tuple[Shape, Surface] | None:
        twin = self.brain.series[name.twin].last
        return (twin, self.brain.reflection.move(twin.surface)) if twin and self.brain.reflection else None

    def _with_change_map(self, result: StructureResult, progress: Progress) -> StructureResult:
        if (parcellated := self.parcellated(result.name)) is None:
            return result
        remnant = parcellated.remnant
        regions = parcellated.regions.astype(np.uint8)
        result = replace(
            result, regions=regions, region_names=parcellated.names, lacks=remnant.lacks if remnant else ()
        )
        check = atlas_check("Its surface", result.name.kind, parcellated.unlikeness)
        result = result if check.level == "good" else result.with_checks([check])
        series = self.brain.series[result.name]
        if series.ends is None:
            return result
        first = series.ends[0]
        if remnant is not None and remnant.fuller is first:
            return replace(result, change_map=parcellated.map_by_place(remnant.laid))
        surface: SurfaceMap | None
        if series.trajectory is not None and self.brain.scans is not None:
            spread = rescans_record()[result.name.kind]["spread"]
            scans, draws = self.brain.scans.ends.pair, self.flow_draws(progress)
            surface = flow_maps.flow_map(parcellated, scans, draws, spread, series.trajectory.noise.volume)
            checks: tuple[Check, ...] = ()
        else:
            surface, checks = self.reuse.get(
                ("change", first, parcellated), lambda: maps.change_map(first, parcellated, self.brain.heads, progress)
            )
        if surface is not None and (noise := self._rescan_noise(series)):
            surface = maps.tested(surface, parcellated, noise, self._followed / LEVEL_SHARES["surface"])
        return replace(result, change_map=surface).with_checks(checks)
