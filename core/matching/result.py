"""A finished, immutable match. Every model gives this one type."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from homolog.core.change.figures import ShapeChange, shape_change
from homolog.core.change.movement import Movement
from homolog.core.descriptors.signatures import Descriptor
from homolog.core.matching.model import RegionMap, RegionModel
from homolog.core.matching.settings import Settings
from homolog.core.matching.verdict import Verdict, judge_shape, judge_tables, worst
from homolog.core.reading.shape import Shape, Table
from homolog.core.regions.chain import TRACES, WARM_UP, Chain, Sample, sweeps_for
from homolog.core.regions.diagnostics import effective_size, r_hat
from homolog.core.warp.alignment import Alignment


@dataclass(frozen=True)
class RegionStyle:
    """The user's name and colour (red, green, blue of 255) for a region."""

    name: str = ""
    colour: tuple[int, int, int] | None = None
    hidden: bool = False


@dataclass(frozen=True, eq=False)
class Match:
    """`views` are all shapes or all tables, the reference first. Tables have no `warp`, `movements` or `descriptors`.

    Many partitions of a smooth surface are equally good, so regions are those of one chain, `shown`.
    `styles` has the user's changes to them, for each chain.
    """

    views: tuple[Shape | Table, ...]
    settings: Settings
    warp: Alignment | None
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
    def alignment(self) -> Alignment:
        if self.warp is None:
            raise ValueError("a match of tables has no surfaces")
        return self.warp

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

    @cached_property
    def changes(self) -> tuple[ShapeChange, ...]:
        """Each shape's volume and regions against the reference's."""
        regions, repeatability = self.regions[0].regions, self.settings.repeatability
        return tuple(
            shape_change(self.shapes, self.alignment, index, moved, regions, repeatability)
            for index, moved in enumerate(self.movements)
        )

    def region_agreement(self, index: int) -> float:
        """The share of a shape's matched area that has the same region as its counterpart on the reference."""
        mapping, surfaces = self.alignment.to_reference[index], self.alignment.surfaces
        same = self.regions[index].regions == self.regions[0].regions[surfaces[0].nearest_corners(mapping.points)]
        return float(np.average(same, weights=surfaces[index].vertex_areas * mapping.probability + 1e-12))

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        """One for each view. The reference's is the worst of the others'."""
        if self.warp is None:
            return (judge_tables(self.chains, self.model.tied or len(self.views) == 1),) * len(self.views)
        others = [
            judge_shape(self.shapes, self.warp, index, self.region_agreement(index), bool(self.chains[0].kept))
            for index in range(1, len(self.views))
        ]
        return worst(others), *others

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
        reference's file, `match_radius` and `change` in mm, `match_probability` and `change_probability`.
        """
        summary, view = self.regions[index], self.views[index]
        arrays = {"region": summary.regions, "region_probability": summary.probability}
        if isinstance(view, Table):
            return arrays
        mapping, moved = self.alignment.to_reference[index], self.movements[index]
        arrays |= {
            "match": self.shapes[0].to_file(mapping.positions),
            "match_radius": mapping.radius,
            "match_probability": mapping.probability,
            "change": moved.change,
            "change_probability": self.settings.repeatability.probability(moved.change),
        }
        arrays = {name: view.on_own_vertices(values) for name, values in arrays.items()}
        if view.stored is not None:
            for name in ("match_probability", "region_probability", "change", "change_probability"):
                arrays[name][view.stored.dropped] = 0
        return arrays
