"""What a researcher asks of a cohort."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from homolog.core.analysis.study.formula import Factor, Term, default_term, named_term, written_terms
from homolog.core.base.errors import InputError
from homolog.core.base.options import Seeded, option, options_of
from homolog.core.io.label_tables import SCHEMES
from homolog.core.io.options import ReadOptions
from homolog.core.io.sheets import heading_key

MOST_CLUSTERS = 12
MEASURES = {"displacement": "Displacement", "area": "Local area", "thickness": "Thickness"}
CORRECTIONS = {"tfce": "TFCE", "maximum": "Maximum t"}
# The options that the matches depend on, and those that belong to one question.
OF_MATCHES = ("structures", "files", "mirror", "corresponded", "atlas", *options_of(ReadOptions))
OF_QUESTION = ("group", "predictor", "formula", "test", "contrast", "reference", "consequence", "classify", "also")


def _reading(name: str, more: str = "") -> Any:
    """One of the reading options, which here may also name columns, and so is checked row by row."""
    reading = options_of(ReadOptions)[name]
    return option(None, reading.title, f"{reading.help} {more or 'It may name columns in braces.'}")


@dataclass(frozen=True, kw_only=True)
class Study(Seeded):
    """Names are those of the table's columns. One of `group`, `predictor` and `formula` says what is tested."""

    structures: tuple[str, ...] = option(
        (), "Structures", '"all" 16 deep ones, or any labels of the volumes by name. One without a side means both.'
    )
    label: int | str | tuple[int, ...] | None = _reading("label", 'A column "label" wins wherever it is filled in.')
    files: str | Path | None = option(None, "Files", 'A pattern such as "{id}/aseg.mgz", for a table without files.')
    exclude: tuple[str, ...] = option(
        (), "Exclude", "Ids or people to leave out, or COLUMN=VALUE. The command also takes a .txt file of them."
    )
    where: tuple[str, ...] = option((), "Only where", "Conditions that a subject must meet: age>=60, sex=F, site=A|B.")
    group: str | None = option(None, "Groups", "The column of groups to compare.")
    reference: str | None = option(
        None, "Reference group", 'The group that the others are held against. By default one named like "control".'
    )
    predictor: str | None = option(None, "Or a quantity", "The column of a quantity to test instead.")
    formula: str | None = option(None, "Or a formula", 'A model as in R, such as "group * time + log(age)".')
    test: str | None = option(
        None, "Its tested term", "The formula's term to test. By default the first variable's highest interaction."
    )
    contrast: str | None = option(None, "Contrast", 'Two of three or more groups, such as "AD - MCI".')
    also: tuple[str, ...] = option(
        (), "Further questions", "Formulas that the report and the export also answer, under the same covariates."
    )
    covariates: tuple[str, ...] = option(
        (), "Covariates", 'Columns to adjust for. Without such a column, "head_size" is measured from the labels.'
    )
    categorical: tuple[str, ...] = option(
        (), "Of them, categories", "Covariates whose numbers are categories, such as sites."
    )
    consequence: tuple[str, ...] = option(
        (), "Consequences", "Columns that follow from what is tested, as a memory score does, and are no confounders."
    )
    site: str | None = option(None, "Site", "The column of sites or scanners, which may differ in mean and in spread.")
    unit_of: tuple[str, ...] = option(
        (), "Units", "As in dose=mg. A heading's own, as in age (weeks), need not be given."
    )
    slowing: float = option(25.0, "Trial's slowing (%)", "How much a planned trial would slow a rate.", limits=(1, 100))
    person: str | None = option(None, "Person", "For repeated visits, the column that tells whose each is.")
    measure: str = option("displacement", "Measure", "What is tested at each vertex.", choices=MEASURES)
    smoothing: float = option(
        3.0,
        "Smoothing (mm)",
        "The FWHM of a Gaussian of the same variance. With less, small clusters come and go with the template.",
        limits=(0, 30),
    )
    correction: str = option(
        "tfce", "Correction", "The statistic whose maximum corrects the maps family-wise.", choices=CORRECTIONS
    )
    drop_unreliable: bool = option(
        True, "Leave out unreliable matches", "Keep unreliable matches out of the maps. Their sound volumes stay in."
    )
    classify: bool = option(False, "Classify", "Tell two groups apart by cross-validation, beside volume alone.")
    hierarchy: bool = option(
        False, "Hierarchical model", "Fit group means and modes that withstand leaks and bites in the labels."
    )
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
    atlas: bool = option(
        True, "Use the atlas", "Match named deep structures to the shipped atlas, and not to a mean of these subjects."
    )
    corresponded: bool = option(False, "Meshes correspond already", "Keep the meshes' own correspondence of vertices.")
    scheme: str | Path | None = _reading("scheme")
    method: str | None = _reading("method")
    image: str | Path | None = _reading("image", 'A pattern such as "{id}_T1.nii.gz". By default the column "image".')
    side: str | None = _reading("side")
    space: str | None = _reading("space")
    units: str | None = _reading("units")
    layer: int | str | None = _reading("layer")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.group and self.predictor:
            raise InputError("study", "it has both a group and a predictor", "Test one, with the other as a covariate")
        if self.formula and (self.group or self.predictor):
            raise InputError("study", "it has a formula beside a group or a predictor", "Put them into the formula")
        if (self.reference is not None or self.contrast is not None) and not (self.group or self.formula):
            raise InputError("study", "it has a reference group but no groups", "Name the column of groups")
        if self.structures and (self.label is not None or self.corresponded or self.mirror or self.side is not None):
            cause = "they are found by their names in whole label volumes"
            raise InputError("structures", cause, "Leave out `label`, `side`, `mirror` and `corresponded`")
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
    def terms(self) -> tuple[Term, ...]:
        """Of the model, without the covariates. A formula is judged only here: the window takes it as it is typed."""
        if self.formula:
            return written_terms(self.formula)
        tested = self.group or self.predictor
        return ((Factor.of_column(tested),),) if tested else ()

    @property
    def tested_term(self) -> Term:
        if self.test:
            return named_term(self.terms if self.formula else (), self.test)
        return default_term(self.terms) if self.terms else ()

    @property
    def in_terms(self) -> list[str]:
        """The columns that the `terms` are made of."""
        return [name for term in self.terms for factor in term for name in factor.columns.values()]

    @property
    def modelled(self) -> list[str]:
        """Every column of the model."""
        return [*self.in_terms, *self.covariates, *self.categorical, *filter(None, [self.site])]

    @property
    def further(self) -> list[Study]:
        """One for each of its further questions."""
        return [self.asking({"formula": formula}) for formula in self.also]

    @property
    def asked_about(self) -> list[str]:
        """Every column of any of its questions."""
        return [name for study in (self, *self.further) for name in study.modelled]

    def of_folder(self) -> Study:
        """A folder holds whole brains, so without a choice all their deep structures are meant."""
        return self if self.structures or self.label is not None else replace(self, structures=("all",))

    def choosing(self, name: str, value: Any) -> Study:
        """With one option changed, and those cleared that it rules out."""
        cleared: tuple[str, ...] = ()
        if name in ("group", "predictor") or (name == "formula" and not (value and self.formula)):
            cleared = ("reference", "contrast", "test", *(("group", "predictor", "formula") if value else ()))
        elif value and name in ("label", "structures"):
            cleared = ("label", "structures")
        return replace(self, **{field: getattr(Study, field) for field in cleared} | {name: value})

    def asking(self, changes: dict[str, Any]) -> Study:
        """Of a finished study. A new question takes the place of the old one under the same covariates.

        Exclusions and conditions add up.
        """
        is_new = bool(changes.keys() & {"group", "predictor", "formula"})
        cleared = {name: getattr(Study, name) for name in OF_QUESTION} if is_new else {}
        asked = replace(self, **cleared | changes)
        if is_new and "covariates" not in changes:
            # A formula that names an earlier covariate says how it enters.
            named = set(map(heading_key, asked.in_terms))
            asked = replace(asked, covariates=tuple(name for name in self.covariates if heading_key(name) not in named))
        if "covariates" in changes and "categorical" not in changes:
            # Being named as categories alone would keep a column in the model.
            named = set(map(heading_key, (*asked.in_terms, *asked.covariates)))
            asked = replace(asked, categorical=tuple(name for name in self.categorical if heading_key(name) in named))
        exclude = tuple(dict.fromkeys(self.exclude + asked.exclude))
        return replace(asked, exclude=exclude, where=tuple(dict.fromkeys(self.where + asked.where)))

    @property
    def without_question(self) -> Study:
        """Only how its subjects are named, read and matched."""
        return Study(person=self.person, **{name: getattr(self, name) for name in OF_MATCHES})

    def matching_differs(self, other: Study) -> list[str]:
        return [name for name in OF_MATCHES if getattr(self, name) != getattr(other, name)]

    @property
    def without_paths(self) -> Study:
        """As a result keeps it. A folder's name may be a patient's."""
        return replace(
            self, files=None, image=None, scheme=self.scheme if str(self.scheme).lower() in SCHEMES else None
        )

    @property
    def common_reading(self) -> dict[str, Any]:
        """The keywords of `load` that were the same for all subjects, and so suit a new one. Its side is its own."""
        given = {name: getattr(self, name) for name in ("label", "scheme", "method", "space", "units")}
        common = {name: value for name, value in given.items() if value is not None and "{" not in str(value)}
        return common | ({"layer": int(self.layer or 0)} if str(self.layer).isdecimal() else {})
