"""The schema of studies and their templates."""

from __future__ import annotations

from typing import Any

from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.analysis.study.subjects import KEPT_TABLE
from homolog.core.analysis.study.template_matches import BareSurface
from homolog.core.analysis.study.templates import Template, Templates
from homolog.core.io.sheets import Sheet
from homolog.core.project.codecs import Array, Codec, Group, Items, Json, Keyed, Memo, OnDemand, Wrapped
from homolog.core.project.old_studies import in_r_syntax, with_only_variables, with_rates_checked
from homolog.core.project.schema_parts import (
    ARRAY,
    CHECKS,
    MILLIMETRES,
    ON_MEAN,
    POINTS,
    SOURCES,
    STRUCTURE_NAME,
    SURFACE,
    VALUE,
    VALUES,
    values,
)
from homolog.core.stats.classification import Classification
from homolog.core.stats.design import Variable, Variables
from homolog.core.stats.effects import EffectTest, OtherComparison, VolumeEffect
from homolog.core.stats.hierarchy import Hierarchy
from homolog.core.stats.mixture import Clusters
from homolog.core.stats.shape_space import Modes, ShapeSpace


class StudyGroup(Group):
    """A formula is stored as `r_formula`. One that is stored as `formula` has the syntax of formats 1 and 2."""

    def decode(self, tree: Any, memo: Memo) -> Any:
        if tree.get("formula"):
            formula, test = in_r_syntax(tree["formula"], tree.get("test"))
            tree = tree | {"r_formula": formula, "test": test}
        return super().decode(tree, memo)


class CohortGroup(Group):
    def encode(self, value: Any, memo: Memo) -> Any:
        """Format 2 kept names and dates, and an earlier question may have needed a column that this one does not."""
        return super().encode(with_only_variables(value), memo)

    def decode(self, tree: Any, memo: Memo) -> Any:
        # The first files of format 2 did not name their structure.
        return with_rates_checked(super().decode({"structure": ""} | tree, memo))


TERMS = Json(Items(Items(VALUE)))
VARIABLE = Group(Variable, name=VALUE, values=ARRAY, levels=VALUES, steps=VALUES, unit=VALUE)
MODES = Group(Modes, mean=ON_MEAN, directions=OnDemand(ARRAY), sd=MILLIMETRES.of("spreads"), total_variance=VALUE)
VOLUME_EFFECT = Group(
    VolumeEffect, percents=Array("%"), intervals=Array("%"), t=ARRAY, **values("p p_corrected family_size subjects")
)
# Where the study's measure is "area", what is marked as mm is a log ratio.
TEST = Group(
    EffectTest,
    **values("statistic_name statistic p_value within_person distribution_p correction"),
    independent_people=VALUE.of("units"),
    **dict.fromkeys(("null", "cohens_d", "f", "p_corrected", "p_fdr", "holds", "critical_t"), ARRAY),
    **dict.fromkeys(("survives_draws", "survives_leaving_out"), ARRAY),
    parts=Keyed(VOLUME_EFFECT),
    effect=MILLIMETRES,
    effects=MILLIMETRES,
    smoothing_mm=VALUE.of("smoothing"),
    standard_errors=MILLIMETRES.of("errors"),
    volume=VOLUME_EFFECT,
    other=Group(OtherComparison, p_value=VALUE, independent_people=VALUE.of("units"), volume=VOLUME_EFFECT),
)
STUDY = StudyGroup(
    Study,
    **values("label files group reference predictor person mirror clusters permutations keep_size corresponded seed"),
    **values(
        "scheme method image side space units layer test contrast measure smoothing correction classify hierarchy"
    ),
    r_formula=VALUE.of("formula"),
    **values("drop_unreliable atlas site slowing"),
    **dict.fromkeys(
        ("exclude", "covariates", "categorical", "consequence", "structures", "where", "also", "unit_of"), VALUES
    ),
)
BARE_SURFACE = Group(
    BareSurface, vertices=POINTS, triangles=ARRAY.of("faces"), **values("in_scanner sided upright atlas")
)
TEMPLATES = Group(Templates, structures=Items(Group(Template, surface=BARE_SURFACE, **values("structure side"))))
CLASSIFICATION = Group(Classification, scores=ARRAY, cases=ARRAY, **values("auc low high p"))
DISCRIMINATION = Group(Discrimination, surface=CLASSIFICATION, volume=CLASSIFICATION)
SHEET = Wrapped(
    Json(VALUE),
    lambda sheet: {
        "headings": sheet.headings,
        "rows": sheet.rows,
        "ids": sheet.found[0],
        "people": sheet.found[1:],
        "note": sheet.note,
    },
    lambda kept: Sheet(
        KEPT_TABLE,
        kept["headings"],
        list(map(tuple, kept["rows"])),
        [kept["ids"], *kept.get("people", [])],
        kept.get("note", ""),
    ),
)
STRUCTURE_COHORT = CohortGroup(
    StructureCohort,
    study=STUDY,
    table=SHEET.of("sheet"),
    ids=VALUES,
    alike=Json(Items(Items(VALUE))),
    variables=Group(
        Variables,
        tested=VARIABLE,
        covariates=Items(VARIABLE),
        person=VARIABLE,
        by=VALUES,
        interactions=TERMS,
        level=VALUE,
        transformed=Items(VARIABLE),
        tested_as=VALUE,
        without_main_effect=VALUES,
        rate_covariates=TERMS,
        site=VALUE,
    ),
    notes=VALUES,
    left_out=Json(Keyed(VALUE)),
    template=BARE_SURFACE,
    template_borrowed=VALUE.of("borrowed"),
    draws=OnDemand(MILLIMETRES).of("drawn"),
    points=OnDemand(POINTS),
    radii=MILLIMETRES,
    volumes=Array("ml"),
    shape_space=Group(ShapeSpace, mean=SURFACE, keep_size=VALUE).of("space"),
    modes=MODES,
    curves=Keyed(ARRAY),
    hierarchy=Group(
        Hierarchy, population=MODES, groups=Items(MODES), noise_mm=VALUE.of("noise"), acceptance=VALUE, defects=ARRAY
    ),
    test=TEST.of("finding"),
    clusters=Group(Clusters, memberships=ARRAY, bic=Json(Keyed(VALUE)).of("criteria")),
    subject_checks=Json(Items(CHECKS)).of("checks"),
    checks=Json(CHECKS).of("study_checks"),
    side=VALUE,
    mirrored=ARRAY,
    head_sizes=ARRAY,
    to_itk=Array("mm", "world of the shape to where ITK finds its file"),
    sources=SOURCES,
    subject_sources=Json(Items(SOURCES.inner)),
    out_of_maps=VALUES,
    edited=VALUES,
    from_scans=VALUES,
    network=VALUE,
    followed=VALUES,
    computed_by=VALUE,
    structure=VALUE,
    label=VALUE,
)


class FlatStudy(Codec):
    """A study of a mesh, a mask or a label is stored as its one structure, where other programs have always read it."""

    def holds(self, value: Any) -> bool:
        return isinstance(value, Cohort) and not value.study.structures

    def encode(self, value: Any, memo: Memo) -> Any:
        told_apart = (
            {"classification": DISCRIMINATION.encode(value.discrimination, memo)} if value.discrimination else {}
        )
        return STRUCTURE_COHORT.encode(value.single, memo) | told_apart

    def decode(self, tree: Any, memo: Memo) -> Any:
        told_apart = DISCRIMINATION.decode(tree["classification"], memo) if tree.get("classification") else None
        return Cohort((STRUCTURE_COHORT.decode(tree, memo),), {}, told_apart)


class NamedStructure(Codec):
    """With its name and its number beside it."""

    inner = STRUCTURE_COHORT

    def encode(self, value: Any, memo: Memo) -> Any:
        cohort = self.inner.encode(value, memo)
        return {"structure": STRUCTURE_NAME.encode(value.name, memo), "label": cohort["label"], "cohort": cohort}

    def decode(self, tree: Any, memo: Memo) -> Any:
        return self.inner.decode(tree["cohort"] | {"label": tree["label"]}, memo)


COHORT = FlatStudy()
BRAIN_COHORT = Group(
    Cohort,
    structures=Items(NamedStructure()),
    left_out=Json(Keyed(VALUE)).of("structures_left_out"),
    classification=DISCRIMINATION.of("discrimination"),
    by_side=VALUE,
)
