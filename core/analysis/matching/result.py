"""A match: the results of registration, clustering and change, side by side."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from homolog.core.analysis.change.movement import Movement, baseline_of
from homolog.core.analysis.change.result import Change
from homolog.core.analysis.matching.anatomical_draws import drawn_matches, drawn_part_volumes
from homolog.core.analysis.matching.assessment import Assessment, assess_shapes, assess_tables
from homolog.core.analysis.matching.draws import draws_dataset, draws_frame, traces_frame
from homolog.core.analysis.matching.inputs import visit_years
from homolog.core.analysis.matching.labels import RegionLabels
from homolog.core.analysis.matching.regions import part_volumes, region_differences
from homolog.core.analysis.matching.settings import Settings
from homolog.core.analysis.quality.match import GOOD_MATCH, region_agreement
from homolog.core.analysis.quality.shapes import LABEL_QUALITY
from homolog.core.anatomy.reading import label_checks, labels_verdict
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.caching import cached_property
from homolog.core.base.errors import InputError, expect_index, listed
from homolog.core.base.results import Result
from homolog.core.base.verdict import Check, Verdict
from homolog.core.base.versions import VERSION
from homolog.core.clustering.chain import Sample
from homolog.core.clustering.models import MODELS
from homolog.core.clustering.points import RegionMap
from homolog.core.clustering.result import Clustering
from homolog.core.registration.correspondence import Correspondence

if TYPE_CHECKING:
    import pandas as pd
    import pyvista as pv
    import xarray


@dataclass(frozen=True, eq=False, repr=False)
class Match(Result):
    """`views` are all shapes or all tables, the reference first. Tables have no `correspondence` and no `movements`."""

    views: tuple[Shape | Table, ...]
    settings: Settings
    correspondence: Correspondence | None
    movements: tuple[Movement, ...]
    clustering: Clustering
    labels: RegionLabels = field(default_factory=RegionLabels)
    computed_by: str = VERSION

    def __repr__(self) -> str:
        names = listed([view.name for view in self.views], 4)
        return f"<Match of {names}: {self.verdict.level}, {len(self.samples)} samples>"

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"assessment": self.assessment}

    @cached_property
    def assessment(self) -> Assessment:
        """Worked out on first use. An edited match is a new object, and so is assessed again."""
        if self.correspondence is None:
            return assess_tables(len(self.views), self.clustering)
        return assess_shapes(
            self.shapes,
            self.correspondence,
            self.movements,
            self.clustering,
            self.labels.chain,
            self.settings.repeatability,
        )

    def as_assessed(self, assessment: Assessment) -> Match:
        """A copy that keeps what was worked out before, perhaps by another version."""
        copy = replace(self)
        vars(copy)["assessment"] = assessment
        return copy

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return tuple(view for view in self.views if isinstance(view, Shape))

    @property
    def alignment(self) -> Correspondence:
        """The correspondence, for callers who know that the views are shapes."""
        if self.correspondence is None:
            raise InputError("match", "tables have no surfaces", "Match shapes")
        return self.correspondence

    @property
    def change(self) -> Change:
        if self.assessment.change is None:
            raise InputError("match", "tables have no change", "Match shapes")
        return self.assessment.change

    @property
    def checks(self) -> tuple[tuple[Check, ...], ...]:
        return self.assessment.checks

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        """The quality of each view's match. It says whether the computation can be trusted, and nothing of health."""
        return self.assessment.verdicts

    @property
    def verdict(self) -> Verdict:
        """The worse of `label_verdict` and `match_verdict`."""
        return self.verdicts[0]

    @property
    def label_verdict(self) -> Verdict | None:
        """None if no scan judged the labels."""
        verdicts = {shape.name: shape.label_quality.verdict for shape in self.shapes if shape.label_quality}
        return labels_verdict(label_checks(verdicts))

    @property
    def match_verdict(self) -> Verdict:
        checks = [check for check in self.checks[0] if check.code not in LABEL_QUALITY]
        return self.verdict if len(checks) == len(self.checks[0]) else Verdict.of(checks, GOOD_MATCH)

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.clustering.samples(self.labels.chain)

    @property
    def regions(self) -> list[RegionMap]:
        return self.clustering.regions(self.labels.chain)

    @property
    def finished(self) -> bool:
        return self.clustering.has_samples(self.settings.samples)

    @property
    def times(self) -> list[float]:
        """Years since the first visit, or nothing if the shapes are not visits of one person."""
        return visit_years(self.views)

    @property
    def change_word(self) -> str:
        if any(self.alignment.pose(index).mirrors for index in range(len(self.views))):
            return "asymmetry"
        return "change" if self.times else "difference"

    @property
    def baseline(self) -> int:
        """The shape that change is measured from: the earliest visit, or else the reference."""
        return baseline_of(self.shapes)

    @property
    def compared(self) -> list[int]:
        """The shapes that are held against the baseline, in order of time."""
        others = [index for index in range(len(self.shapes)) if index != self.baseline]
        return sorted(others, key=lambda index: self.shapes[index].time or 0)

    def relabelled(self, labels: RegionLabels) -> Match:
        edited = replace(self, labels=labels)
        return edited.as_assessed(self.assessment) if labels.chain == self.labels.chain else edited

    def continuing(self, earlier: Match | None) -> Match:
        """With the labels that the user gave while this run was at an earlier stage."""
        if earlier is None or earlier.clustering.model is not self.clustering.model:
            return self
        chain = self.labels.chain if MODELS[self.settings.model].climbs else earlier.labels.chain
        if (chain, earlier.labels.styles) == (self.labels.chain, self.labels.styles):
            return self
        return self.relabelled(RegionLabels(chain, earlier.labels.styles))

    def region_name(self, region: int, unnamed: str = "Region {}") -> str:
        """The user's name for a region, or else the one that its place gives it."""
        key = self.clustering.key
        by_place = key.names[region - 1] if key and region > 0 else ""
        return self.labels.style(region).name or by_place or unnamed.format(region)

    @cached_property
    def region_differences(self) -> dict[int, float]:
        """For each region the RMS movement of the other shapes from the baseline, in mm, with the largest first.

        It is NaN for a region that is mostly without a counterpart, and these come before all. Tables have none.
        """
        if self.correspondence is None:
            return {}
        return region_differences(self.correspondence, self.regions, self.movements, self.baseline)

    @cached_property
    def part_volumes(self) -> dict[str, tuple[float, ...]]:
        """The ml of each coarser part, such as the head, in each shape. Empty where the regions have no names."""
        guide = self.clustering.model.guide
        return part_volumes(self.shapes, self.regions, guide) if guide and any(guide.key.parts) else {}

    def median_radius(self, index: int) -> float:
        return float(np.median(self.alignment.to_reference[index].radius))

    def region_agreement(self, index: int) -> float:
        """The share of a shape's matched area that has the same region as its counterpart on the reference."""
        return region_agreement(self.alignment, self.regions, index)

    def region_sizes(self) -> dict[int, tuple[float, list[float]]]:
        """Each region's mean probability, and its size on each view: mm² of a shape, or rows of a table."""
        weights = [
            view.surface.vertex_areas if isinstance(view, Shape) else np.ones(len(view.values)) for view in self.views
        ]
        weighted = list(zip(weights, self.regions, strict=True))
        table = {}
        for region in np.unique(np.concatenate([summary.regions for summary in self.regions])):
            inside = [weight * (summary.regions == region) for weight, summary in weighted]
            sizes = [float(weight.sum()) for weight in inside]
            sure = sum(weight @ summary.probability for weight, summary in zip(inside, self.regions, strict=True))
            table[int(region)] = float(sure / sum(sizes)), sizes
        return table

    def diagnostics(self) -> dict[str, tuple[float, float]]:
        """R-hat and effective sample size of each trace after the warm-up. NaN where they cannot be judged."""
        return self.clustering.diagnostics()

    def arrays(self, index: int) -> dict[str, np.ndarray]:
        """The results on one input's own vertices or rows, in their order.

        Parameters
        ----------
        index : int
            The input, counted from 0 for the reference.

        Returns
        -------
        dict of ndarray
            `region` and `region_probability` (n,). For a shape also `match` (n, 3), the counterpart in the coordinates
            of the reference's file; `match_radius` and `change` in mm; `match_probability` and `change_probability`.
        """
        expect_index("index", index, len(self.views))
        view = self.views[index]
        arrays = {"region": self.regions[index].regions, "region_probability": self.regions[index].probability}
        if isinstance(view, Table):
            return arrays
        matches = self.alignment.to_reference[index]
        change = self.movements[index].change
        arrays |= {
            "match": self.shapes[0].to_file(matches.positions),
            "match_radius": matches.radius,
            "match_probability": matches.probability,
            "change": change,
            "change_probability": self.change.noise.probability(change),
        }
        arrays = {name: view.on_own_vertices(values) for name, values in arrays.items()}
        if view.stored is not None:
            for name in ("match_probability", "region_probability", "change", "change_probability"):
                arrays[name][view.stored.dropped] = 0
        return arrays

    def columns(self, index: int) -> dict[str, np.ndarray]:
        """`arrays` as flat columns, beside each vertex's place or each row's mean latent point."""
        arrays = self.arrays(index)
        numbers = np.arange(len(arrays["region"]))
        if isinstance(view := self.views[index], Table):
            latent = np.mean([sample.latent for sample in self.samples], axis=0)
            axes = latent[self.clustering.model.owners == index % len(self.views)].T
            return {"row": numbers, **arrays, **{f"latent_{axis}": values for axis, values in enumerate(axes, 1)}}
        places = dict(zip("xyz", view.to_file(view.own_surface.vertices).T, strict=True))
        matches = dict(zip(("match_x", "match_y", "match_z"), arrays.pop("match").T, strict=True))
        return {"vertex": numbers, **places, **matches, **arrays}

    def to_frame(self, index: int) -> pd.DataFrame:
        """A row for each of one input's vertices or rows, with the columns of its exported table and `region_name`."""
        import pandas as pd

        frame = pd.DataFrame(self.columns(index))
        return frame.assign(region_name=frame["region"].map(self.region_name))

    def draws(self) -> pd.DataFrame:
        """A row for each point of each sample of each chain.

        Its `chain`, `draw` and `point`, the `shape` and its own `vertex` that the point stands at, its `region` and
        `region_name`, and its place on each latent axis.
        """
        frame = draws_frame(self.clustering, self.views)
        # In a free mixture the user's names are those of one chain.
        named = self.clustering.pooled | (frame["chain"] == self.labels.chain)
        names = {region: self.region_name(region) for region in frame["region"].unique().tolist()}
        frame.insert(6, "region_name", frame["region"].map(names).where(named, "Region " + frame["region"].astype(str)))
        return frame

    def traces(self) -> pd.DataFrame:
        """A row for each `sweep` of each `chain`: `warm_up`, `log_likelihood`, `regions` and `acceptance`."""
        return traces_frame(self.clustering)

    def to_arviz(self) -> xarray.Dataset:
        """All draws by `chain` and `draw`, as ArviZ's functions take them. It needs xarray, which comes with ArviZ."""
        dataset = draws_dataset(self.clustering, self.views)
        if self.correspondence is None:
            return dataset
        matches, heights = drawn_matches(self.shapes, self.correspondence, self.movements, self.clustering)
        dataset["match"] = ("chain", "draw", "point", "xyz"), matches
        dataset["displacement"] = ("chain", "draw", "point"), heights
        dataset = dataset.assign_coords(xyz=list("xyz"))
        if not self.part_volumes:
            return dataset
        volumes = drawn_part_volumes(self.shapes, self.clustering, self.part_volumes)
        dataset["part_volume"] = ("chain", "draw", "input", "part"), volumes
        return dataset.assign_coords(input=[shape.name for shape in self.shapes], part=list(self.part_volumes))

    def to_pyvista(self, index: int) -> pv.PolyData:
        """One input's mesh in its own coordinates and vertex order, with `arrays` as point data."""
        arrays = self.arrays(index)
        if not isinstance(view := self.views[index], Shape):
            raise InputError(view.name, "a table has no mesh", "Use to_frame")
        return view.to_file.move(view.own_surface).to_pyvista(arrays)
