"""What a researcher asks of a cohort."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from homolog.core.errors import InputError
from homolog.core.io.label_tables import SCHEMES

MOST_CLUSTERS = 12


@dataclass(frozen=True)
class Study:
    """Names are those of the table's columns. One of `group` and `predictor` is tested, adjusted for `covariates`.

    A covariate of numbers is a quantity, unless it is also in `categorical`. `person` marks repeated visits.
    `clusters` is their number, or 0 to have it suggested. Without `keep_size`, size is taken out of the shapes.
    `reference` is the group that the others are held against: by default one that is named like "control", or else
    the first. `mirror` reflects subjects of the rarer side. Left at None, it is asked for if there are any.
    `corresponded` says that the meshes' vertices correspond already. `files` is a pattern such as
    "{id}/aseg.mgz", for a table without a column of files.
    `label`, `layer`, `scheme`, `space`, `side`, `units` and `image` are those of `load`, and may be such patterns too.
    A column "label" overrides `label` wherever it is filled in, and a column "image" serves where `image` is not given.
    """

    group: str | None = None
    predictor: str | None = None
    covariates: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    person: str | None = None
    clusters: int | None = None
    keep_size: bool = True
    corresponded: bool = False
    label: str | None = None
    files: str | None = None
    exclude: tuple[str, ...] = ()
    permutations: int = 5000
    seed: int = 0
    reference: str | None = None
    mirror: bool | None = None
    layer: int | str | None = None
    scheme: str | Path | None = None
    space: str | None = None
    side: str | None = None
    units: str | None = None
    image: str | Path | None = None

    def __post_init__(self) -> None:
        if self.group and self.predictor:
            raise InputError("study", "it has both a group and a predictor", "Test one, with the other as a covariate")
        if self.reference is not None and not self.group:
            raise InputError("study", "it has a reference group but no groups", "Name the column of groups")
        if self.clusters is not None and not 0 <= self.clusters <= MOST_CLUSTERS:
            raise InputError("clusters", f"{self.clusters} is out of range", f"Choose up to {MOST_CLUSTERS}")
        if not 99 <= self.permutations <= 100_000 or self.seed < 0:
            raise InputError(
                "study", "the permutations or the seed are out of range", "Choose 99 to 100,000, and 0 or more"
            )

    @property
    def tested(self) -> str | None:
        return self.group or self.predictor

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
