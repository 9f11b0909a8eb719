"""What a researcher asks of a cohort."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from homolog.core.errors import InputError
from homolog.core.io.label_tables import SCHEMES
from homolog.core.io.options import ReadOptions
from homolog.core.options import Seeded, option, options_of

MOST_CLUSTERS = 12


def _reading(name: str, more: str = "") -> Any:
    """One of the reading options, which here may also name columns, and so is checked row by row."""
    own = options_of(ReadOptions)[name]
    return option(None, own.title, f"{own.help} {more or 'It may name columns in braces.'}")


@dataclass(frozen=True, kw_only=True)
class Study(Seeded):
    """Names are those of the table's columns. One of `group` and `predictor` is tested, adjusted for `covariates`."""

    label: int | str | tuple[int, ...] | None = _reading("label", 'A column "label" wins wherever it is filled in.')
    files: str | Path | None = option(None, "Files", 'A pattern such as "{id}/aseg.mgz", for a table without files.')
    exclude: tuple[str, ...] = option((), "Exclude", "The ids of subjects to leave out.")
    group: str | None = option(None, "Groups", "The column of groups to compare.")
    reference: str | None = option(
        None, "Reference group", 'The group that the others are held against. By default one named like "control".'
    )
    predictor: str | None = option(None, "Or a quantity", "The column of a quantity to test instead.")
    covariates: tuple[str, ...] = option((), "Covariates", "Columns to adjust for.")
    categorical: tuple[str, ...] = option(
        (), "Of them, categories", "Covariates whose numbers are categories, such as sites."
    )
    person: str | None = option(None, "Person", "For repeated visits, the column that tells whose each is.")
    mirror: bool | None = option(
        None, "Mixed sides", "Reflect the subjects of the rarer side. Left unset, it is asked for if there are any."
    )
    clusters: int | str | None = option(None, "Clusters", 'The number of clusters of like shapes, or "auto".')
    permutations: int = option(5000, "Permutations", "More resamples give finer p values.", limits=(99, 100_000))
    keep_size: bool = option(
        True,
        "Keep size",
        "Measure in real millimetres. Without size, as in Kendall's shape space, atrophy may read outward.",
    )
    corresponded: bool = option(False, "Meshes correspond already", "Keep the meshes' own correspondence of vertices.")
    scheme: str | Path | None = _reading("scheme")
    image: str | Path | None = _reading("image", 'A pattern such as "{id}_T1.nii.gz". By default the column "image".')
    side: str | None = _reading("side")
    space: str | None = _reading("space")
    units: str | None = _reading("units")
    layer: int | str | None = _reading("layer")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.group and self.predictor:
            raise InputError("study", "it has both a group and a predictor", "Test one, with the other as a covariate")
        if self.reference is not None and not self.group:
            raise InputError("study", "it has a reference group but no groups", "Name the column of groups")
        if isinstance(self.label, tuple):
            object.__setattr__(self, "label", "+".join(map(str, self.label)))
        if self.clusters is not None:
            # 0 stands for "auto".
            count = str(self.clusters).replace("auto", "0")
            if not count.isdecimal() or int(count) > MOST_CLUSTERS:
                raise InputError(
                    "clusters", f"{self.clusters} is out of range", f'Choose up to {MOST_CLUSTERS}, or "auto"'
                )
            object.__setattr__(self, "clusters", int(count))

    @property
    def tested(self) -> str | None:
        return self.group or self.predictor

    def choosing(self, name: str, value: Any) -> Study:
        """With one option changed, and those cleared that it rules out."""
        changes = {name: value}
        if name == "group":
            changes |= {"reference": None, "predictor": None if value else self.predictor}
        elif name == "predictor" and value:
            changes |= {"reference": None, "group": None}
        return replace(self, **changes)

    @property
    def without_paths(self) -> Study:
        """As a result keeps it. A folder's name may be a patient's."""
        return replace(
            self, files=None, image=None, scheme=self.scheme if str(self.scheme).lower() in SCHEMES else None
        )

    @property
    def common_reading(self) -> dict[str, Any]:
        """The keywords of `load` that were the same for all subjects, and so suit a new one. Its side is its own."""
        given = {name: getattr(self, name) for name in ("label", "scheme", "space", "units")}
        common = {name: value for name, value in given.items() if value is not None and "{" not in str(value)}
        return common | ({"layer": int(self.layer or 0)} if str(self.layer).isdecimal() else {})
