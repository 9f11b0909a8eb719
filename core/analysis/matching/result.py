"""A finished, immutable match. Every model gives this one type."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from homolog.core.analysis.change.figures import ShapeChange, region_changes, volume_change, why_no_rescan
from homolog.core.analysis.change.movement import Movement, baseline_of
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.matching.settings import Settings
from homolog.core.analysis.quality.match import GOOD_MATCH, judge_tables, match_checks, region_agreement, regions_check
from homolog.core.analysis.quality.verdict import Check, Verdict
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.clustering.chain import TRACES, WARM_UP, Chain, Sample, sweeps_for
from homolog.core.clustering.diagnostics import effective_size, r_hat
from homolog.core.clustering.points import RegionMap, RegionModel
from homolog.core.geometry.descriptors import Descriptor
from homolog.core.registration.correspondence import Correspondence


@dataclass(frozen=True)
class RegionStyle:
    """The user's name and colour (red, green, blue of 255) for a region."""

    name: str = ""
    colour: tuple[int, int, int] | None = None
    hidden: bool = False


@dataclass(frozen=True, eq=False)
class Match:
    """`views` are all shapes or all tables, the reference first. Tables have no `correspondence`, `movements` or `descriptors`.

    Many partitions of a smooth surface are equally good, so regions are those of one chain, `shown`.
    `styles` has the user's changes to them, for each chain.
    """

    views: tuple[Shape | Table, ...]
    settings: Settings
    correspondence: Correspondence | None
    movements: tuple[Movement, ...]
    descriptors: tuple[dict[Descriptor, np.ndarray], ...]
    model: RegionModel
    chains: tuple[Chain, ...]
    shown: int = 0
    styles: dict[int, dict[int, RegionStyle]] = field(default_factory=dict)

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return tuple(view for view in self.views if isinstance(view, Shape))

    @property
    def alignment(self) -> Correspondence:
        if self.correspondence is None:
            raise ValueError("a match of tables has no surfaces")
        return self.correspondence

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.chains[self.shown].samples

    @property
    def finished(self) -> bool:
        return len(self.chains[0].traces) >= sweeps_for(self.settings.samples)

    @property
    def regions(self) -> list[RegionMap]:
        """For each view, the summary over the samples."""
        return self.model.summary(self.chains[self.shown])

    @property
    def times(self) -> list[float]:
        """Years since the first visit, or nothing if the shapes are not visits of one person."""
        return [shape.time for shape in self.shapes if shape.time is not None]

    @property
    def change_word(self) -> str:
        if any(self.alignment.pose(index).mirrors for index in range(len(self.views))):
            return "asymmetry"
        return "change" if self.times else "difference"

    def style(self, region: int) -> RegionStyle:
        return self.styles.get(self.shown, {}).get(region, RegionStyle())

    def restyled(self, region: int, style: RegionStyle) -> Match:
        return replace(self, styles=self.styles | {self.shown: self.styles.get(self.shown, {}) | {region: style}})

    def continuing(self, earlier: Match | None) -> Match:
        """With the styles and the choice of chain that the user made while this run was at an earlier stage."""
        if earlier is None or earlier.model is not self.model:
            return self
        shown = self.shown if self.settings.is_linear else earlier.shown
        return (
            self
            if (shown, earlier.styles) == (self.shown, self.styles)
            else replace(self, shown=shown, styles=earlier.styles)
        )

    def region_name(self, region: int) -> str:
        return self.style(region).name or f"Region {region}"

    @property
    def baseline(self) -> int:
        """The shape that change is measured from: the earliest visit, or else the reference."""
        return baseline_of(self.shapes)

    @property
    def compared(self) -> list[int]:
        """The shapes that are held against the baseline, in order of time."""
        others = [index for index in range(len(self.shapes)) if index != self.baseline]
        return sorted(others, key=lambda index: self.shapes[index].time or 0)

    @cached_property
    def noise(self) -> Repeatability:
        """The settings' repeatability, for this structure."""
        return self.settings.repeatability.of_shape(self.shapes[self.baseline])

    @cached_property
    def no_rescan(self) -> tuple[str, ...]:
        """For each shape, why rescans are no yardstick for its difference from the baseline, or nothing if they are."""
        return tuple(why_no_rescan(shape, self.shapes[self.baseline]) for shape in self.shapes)

    @cached_property
    def changes(self) -> tuple[ShapeChange, ...]:
        """Each shape's volume and regions against the baseline's. Tables have none."""
        if self.correspondence is None:
            return ()
        baseline = self.baseline
        regions = self.regions[self.baseline].regions
        # Each region has an area and a swept volume at each later visit, and from three visits on a rate.
        figures = 2 * len(self.compared) + (len(self.times) >= 3)
        stars = 0 if self.verdict.level == "unreliable" else len(np.unique(regions)) * figures
        changes = []
        for index, (shape, moved) in enumerate(zip(self.shapes, self.movements, strict=True)):
            noise = None if self.no_rescan[index] else self.noise
            volumes = volume_change(self.shapes[baseline], shape, noise)
            by_region = region_changes(self.alignment, baseline, index, moved, regions, noise, stars)
            changes.append(ShapeChange(shape.millilitres, *volumes, by_region))
        return tuple(changes)

    def region_agreement(self, index: int) -> float:
        """The share of a shape's matched area that has the same region as its counterpart on the reference."""
        return region_agreement(self.alignment, self.regions, index)

    @cached_property
    def checks(self) -> tuple[tuple[Check, ...], ...]:
        """For each shape, those of its match to the reference. The reference has all the others'."""
        if self.correspondence is None:
            return ()
        summaries = [self.model.summary(chain) for chain in self.chains if chain.kept]
        others = []
        for index in range(1, len(self.views)):
            agreements = [region_agreement(self.correspondence, regions, index) for regions in summaries]
            regions = regions_check(self.views[index].name, agreements)
            others.append((*match_checks(self.shapes, self.correspondence, index), regions))
        return tuple(dict.fromkeys(check for own in others for check in own)), *others

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        """The quality of each view's match. It says whether the computation can be trusted, and nothing of health."""
        if self.correspondence is None:
            return (judge_tables(self.chains, self.model.tied or len(self.views) == 1),) * len(self.views)
        return tuple(Verdict.of(checks, GOOD_MATCH) for checks in self.checks)

    @property
    def verdict(self) -> Verdict:
        return self.verdicts[0]

    def diagnostics(self) -> dict[str, tuple[float, float]]:
        """R-hat and effective sample size of each trace after the warm-up. NaN where they cannot be judged."""
        traces = np.array([chain.traces[WARM_UP:] for chain in self.chains])
        return {name: (r_hat(traces[..., row]), effective_size(traces[..., row])) for row, name in enumerate(TRACES)}

    def arrays(self, index: int) -> dict[str, np.ndarray]:
        """The results on one input's own vertices or rows, in their order.

        `region` and `region_probability`; for a shape also `match` (n, 3), the counterpart in the coordinates of the
        reference's file, `match_radius` and `change` from the baseline in mm,
        `match_probability` and `change_probability`.
        """
        summary = self.regions[index]
        view = self.views[index]
        arrays = {"region": summary.regions, "region_probability": summary.probability}
        if isinstance(view, Table):
            return arrays
        mapping = self.alignment.to_reference[index]
        moved = self.movements[index]
        arrays |= {
            "match": self.shapes[0].to_file(mapping.positions),
            "match_radius": mapping.radius,
            "match_probability": mapping.probability,
            "change": moved.change,
            "change_probability": self.noise.probability(moved.change),
        }
        arrays = {name: view.on_own_vertices(values) for name, values in arrays.items()}
        if view.stored is not None:
            for name in ("match_probability", "region_probability", "change", "change_probability"):
                arrays[name][view.stored.dropped] = 0
        return arrays
