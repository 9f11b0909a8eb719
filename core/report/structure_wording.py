"""One structure of a study in words and tables."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from homolog.core.analysis.study.discrimination import Discrimination
from homolog.core.analysis.study.normative import Score
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.significant import SignificantCluster
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.base.errors import listed
from homolog.core.geometry.repair import counted
from homolog.core.report.wording import Cell, Grid, Worded, quality_line
from homolog.core.stats.design import Variable, Variables
from homolog.core.stats.effects import LEVEL, EffectTest, SignificantShares, VolumeEffect

# For each measure: its name, its unit, and the words for less and for more of it.
MEASURED = {
    "displacement": ("the surface", " mm", "inward", "outward"),
    "area": ("local area", " (log ratio)", "contracted", "expanded"),
    "thickness": ("thickness", " mm", "thinner", "thicker"),
}
CLUSTER_NOTE = (
    "A peak's interval is that of one vertex, and does not allow for its having been picked. "
    "Its position is in MNI152 or, off the atlas, the mean over the subjects' files. "
    "A cluster is fragile if it survives under half of the matches' draws, or of the tests without one person."
)


def measure(study: Study) -> str:
    if study.measure == "displacement":
        return "the surface in mm, with size kept" if study.keep_size else "size-free shape"
    return f"{MEASURED[study.measure][0]}, {'with size kept' if study.keep_size else 'without size'}"


def direction(cohort: StructureCohort, effect: float) -> str:
    *_, less, more = MEASURED[cohort.study.measure]
    return more if effect > 0 else less


def p_text(p: float) -> str:
    return f"p\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{p_cell(p).text}"


def p_cell(p: float) -> Worded:
    """With enough places that one just under the level does not read as on it."""
    return Worded.rounded(p, 2 if p >= 0.1 else 3 if p >= 0.06 else 5 if p < 1e-4 else 4)


def percent_text(volume: VolumeEffect, row: int, *, brief: bool = False) -> str:
    ends = () if volume.intervals is None else volume.intervals[row]
    # A slope per day or per mm³ is far under one percent.
    largest = np.abs([volume.percents[row], *ends]).max()
    places = int(np.clip(1 - np.floor(np.log10(max(largest, 1e-12))), 1, 8))
    value, *interval = (f"{percent:+z.{places}f}" for percent in (volume.percents[row], *ends))
    if not interval:
        return value if brief else f"{value}%"
    return f"{value} ({' to '.join(interval)})" if brief else f"{value}% (95% interval {' to '.join(interval)})"


def _peak_effect(cluster: SignificantCluster) -> str:
    places = int(np.clip(1 - np.floor(np.log10(max(abs(cluster.effect), 1e-12))), 2, 8))
    interval = f" ({cluster.low:+.{places}f} to {cluster.high:+.{places}f})" if np.isfinite(cluster.low) else ""
    return f"{cluster.effect:+.{places}f}{interval}"


def _area(cluster: SignificantCluster) -> Worded:
    return Worded.rounded(cluster.area_mm2, 0 if cluster.area_mm2 >= 1 else 1)


def cluster_text(cohort: StructureCohort, cluster: SignificantCluster) -> str:
    way = direction(cohort, cluster.effect).capitalize()
    named = f", {cluster.contrast}," if len(cohort.contrasts) > 1 else ""
    where = f" ({cluster.place})" if cluster.place else ""
    peak = _peak_effect(cluster) if cohort.study.measure == "area" else f"{_peak_effect(cluster)} mm"
    extent = f"{way}{named} over {_area(cluster).text} mm²{where}"
    return f"{extent}, with a peak of {peak}, corrected {p_text(cluster.p_corrected)}.{_survival_text(cluster)}"


def _survival_text(cluster: SignificantCluster) -> str:
    parts = [f"in {cluster.survives_draws:.0%} of the matches' draws"] if cluster.survives_draws >= 0 else []
    if cluster.survives_leaving_out >= 0:
        parts.append(f"in {cluster.survives_leaving_out:.0%} of the tests without one person")
    opening = "It is fragile: it survives" if cluster.fragile else "It survives"
    return f" {opening} {' and '.join(parts)}." if parts else ""


def _survival_cell(cluster: SignificantCluster) -> Worded:
    shares = (
        "–" if np.isnan(share) else f"{share:.0%}" for share in (cluster.survives_draws, cluster.survives_leaving_out)
    )
    return Worded(cluster.survives_draws, ", ".join(shares) + (", fragile" if cluster.fragile else ""))


def _coordinates(cluster: SignificantCluster, *, in_mni: bool) -> Worded:
    x, y, z = (cluster.mni_x, cluster.mni_y, cluster.mni_z) if in_mni else (cluster.x, cluster.y, cluster.z)
    return Worded(x, "–" if np.isnan(x) else f"{x:z.0f}, {y:z.0f}, {z:z.0f}")


def cluster_grid(cohorts: dict[str, StructureCohort]) -> Grid:
    """`cohorts` are by their titles."""
    first = next(iter(cohorts.values()), None)
    unit = "log ratio" if first and first.study.measure == "area" else "mm"
    in_mni = any(cohort.template.atlas for cohort in cohorts.values())
    rows: list[list[Cell]] = [
        [
            title,
            cluster.place,
            cluster.contrast,
            _area(cluster),
            Worded(cluster.effect, _peak_effect(cluster)),
            p_cell(cluster.p_corrected),
            _coordinates(cluster, in_mni=in_mni),
            _survival_cell(cluster),
        ]
        for title, cohort in cohorts.items()
        for cluster in cohort.significant
    ]
    headings = [
        "structure",
        "place",
        "contrast",
        "area (mm²)",
        f"peak, {unit} (95% interval)",
        "p (corrected)",
        "MNI x, y, z (mm)" if in_mni else "x, y, z (mm)",
        "survives (draws, one out)",
    ]
    varies = {"structure": len(cohorts) > 1, "contrast": first is not None and len(first.contrasts) > 1}
    return Grid(headings, rows).only(place for place, heading in enumerate(headings) if varies.get(heading, True))


def discrimination_lines(found: Discrimination | None) -> list[str]:
    if found is None:
        return []
    figures = (
        f"by {'volume alone' if features == 'volume' else 'the surface'} {roc.auc:.2f} "
        f"(95% interval {roc.low:.2f} to {roc.high:.2f}, {p_text(roc.p)})"
        for features, roc in found.by_features.items()
    )
    line = f"Area under the ROC curve, in people held out: {'; '.join(figures)}."
    if any(roc.high < 0.5 for roc in found.by_features.values()):
        line += (
            " An area wholly below 0.5 means no information, and not a reversed one: where the groups do not differ,"
            " holding a person out tilts the fit against their group."
        )
    return [line]


def percent_of(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def head_count(person_of: Mapping[str, str]) -> str:
    """Of subjects, or of their people if some have several scans."""
    people = len(set(person_of.values()))
    return f"{people} subjects" if people == len(person_of) else f"{len(person_of)} scans of {people} people"


def question(cohort: StructureCohort, paired: Collection[str] | None = None) -> str:
    """What was tested, on how many, and how. Where sides are compared, `paired` are the subjects who count."""
    finding = cohort.finding
    assert finding is not None
    rows = np.flatnonzero(cohort.in_maps & [paired is None or name in paired for name in cohort.ids])
    variables = cohort.variables.sliced(rows)
    people = variables.people(len(rows))
    text = f"Tested: {measure(cohort.study)}, against {variables.term_name}"
    if grouped := [variable for variable in variables.term if variable.levels and np.ptp(variable.values)]:
        unit = " people" if len(set(people)) < len(rows) else ""
        text += f" ({'; '.join(_group_sizes(variable, people, unit) for variable in grouped)})"
    if variables.level is not None:
        text += f", {cohort.contrast}"
    text += f", two-sided, on {len(rows)} "
    if paired is not None and len(set(people)) == len(rows):
        text += "subjects, with both sides of each"
    elif variables.person is None:
        text += "subjects"
    else:
        how = f"within the {finding.units} in whom it changes" if finding.within_person else "between people"
        text += f"scans of {len(set(people))} people, {how}"
    return text + _adjustment(variables, within=finding.within_person)


def _group_sizes(groups: Variable, people: np.ndarray, unit: str) -> str:
    sizes = (len(set(people[groups.values == code])) for code in range(len(groups.levels)))
    return ", ".join(f"{level}: {size}{unit}" for level, size in zip(groups.levels, sizes, strict=True))


def _adjustment(variables: Variables, *, within: bool) -> str:
    """The end of the question. What is the same throughout each person adjusts no comparison within them."""

    def worded(names: tuple[str, ...]) -> str:
        first, *others = variables.named(names)
        if others or first in variables.transformed:
            return " × ".join(names)
        if first.name == variables.site:
            return f"{first.name} (mean and spread)"
        return f"{first.name} ({'categories' if first.levels else 'linear'})".replace(") (", "; ")

    def cancels(names: tuple[str, ...]) -> bool:
        in_products = {name for term in (variables.term_names, *variables.interactions) for name in term}
        acts = names in variables.rate_covariates or not in_products.isdisjoint(names)
        return within and not acts and not variables.varies_within(names)

    idle = [" × ".join(names) for names in variables.other_terms if cancels(names)]
    terms = [worded(names) for names in variables.other_terms if not cancels(names)]
    text = f", adjusted for {', '.join(terms)}." if terms else "."
    if variables.rate_covariates:
        acting = ", ".join(" × ".join(names) for names in variables.rate_covariates)
        text += f" The change within people was allowed to depend on {acting}."
    if idle:
        text += f" What is the same within each person cancels: {', '.join(idle)}."
    return text


def _volume_text(cohort: StructureCohort, volume: VolumeEffect | None) -> str:
    if volume is None:
        return "Volume: too few of the surfaces are closed to test it."
    effects = "; ".join(f"{name}: {percent_text(volume, row)}" for row, name in enumerate(cohort.contrasts))
    subset = ""
    if volume.subjects < cohort.in_volumes.sum():
        subset = f", on the {volume.subjects} closed surfaces"
    elif volume.subjects > cohort.in_maps.sum():
        subset = f", on the {volume.subjects} subjects whose volume is sound"
    return f"Volume, {effects}, uncorrected p = {volume.p:.4f}{subset}."


def _peak_text(cohort: StructureCohort, finding: EffectTest) -> str:
    row, peak = finding.peak
    if finding.p_corrected[peak] >= LEVEL:
        # The highest of many values that are all noise has no place or sign worth telling.
        return f"The least corrected p is {finding.p_corrected[peak]:.4f}."
    effect = finding.effect[peak]
    per_deviation = "".join(f" per SD of {variable.noun}" for variable in cohort.variables.term if variable.is_linear)
    size = f"{abs(effect):.3g}{MEASURED[cohort.study.measure][1]} {direction(cohort, effect)}"
    return (
        f"At the peak, {cohort.contrasts[row]}: {size} "
        f"(d = {finding.cohens_d[peak]:+.2f}{per_deviation}), corrected p = {finding.p_corrected[peak]:.4f}."
    )


def test_lines(cohort: StructureCohort) -> Iterator[str]:
    finding = cohort.finding
    assert finding is not None
    shares = SignificantShares.of(finding, cohort.space.mean.vertex_areas)
    less, more = direction(cohort, -1), direction(cohort, 1)
    yield f"Whole surface, uncorrected: p = {finding.p_value:.4f} ({len(finding.null):,} resamples)."
    yield (
        f"Significant at {LEVEL}, family-wise: {percent_of(shares.inward)} of the surface {less} and "
        f"{percent_of(shares.outward)} {more}. By FDR: {percent_of(shares.by_fdr)} in all. "
        f"{_peak_text(cohort, finding)}"
    )
    if shares.robust is not None:
        yield f"Of the significant area, {shares.robust:.0%} holds in three quarters of the matches' posterior draws."
    yield _volume_text(cohort, finding.volume)
    if (other := finding.other) is not None:
        which = "Between the {} people" if finding.within_person else "Within the {} people in whom it changes"
        volume = _volume_text(cohort, other.volume)
        yield f"{which.format(other.units)}: whole surface p = {other.p_value:.4f}. {volume}"
    if finding.distribution_p is not None:
        yield f"Whole distributions, spread included: p = {finding.distribution_p:.4f} (Mahalanobis statistic)."


def model_lines(cohort: StructureCohort) -> Iterator[str]:
    if faulty := cohort.with_defects:
        yield f"The hierarchical model left out patches that may be leaks or bites in: {listed(faulty)}."
    elif cohort.study.hierarchy:
        yield "The hierarchical model found no leak or bite."
    if cohort.mirrored.any():
        yield f"Mirrored onto the {cohort.side}: {counted(cohort.mirrored.sum(), 'subject')}."
    if cohort.clusters is not None:
        sizes = cohort.clusters.sizes
        how = "as asked" if cohort.study.clusters else "suggested by BIC"
        yield f"Clusters of size-free shape: {len(sizes)} ({how}), of {', '.join(map(str, sizes))} subjects."


def score_line(name: str, score: Score) -> str:
    volume = "It has no volume centile, as surfaces are open"
    if score.size_centile is not None:
        # The tails of a fitted law are no finer than this.
        centile = "under 1" if score.size_centile < 1 else "over 99" if score.size_centile > 99 else None
        volume = f"Its volume centile is {centile or format(score.size_centile, '.0f')}"
    measured = "surface" if score.keep_size else "size-free shape"
    return (
        f"{name} against {score.norms}: its {measured} is more unusual than {score.centile:.0f}% of theirs. "
        f"{volume}. {quality_line(score.verdict)}"
    )


def subject_table(cohort: StructureCohort) -> Grid:
    columns = cohort.subject_columns(0)
    headings = {
        "id": "subject",
        "verdict": "match",
        "volume_ml": "volume (ml)",
        "distance_mm": "from mean (mm)",
        "radius_mm": "radius (mm)",
    }
    if cohort.out_of_maps:
        headings |= {"in_maps": "in maps", "in_volumes": "in volumes"}
    hidden = "membership_", "in_maps", "in_volumes"
    others = {name: name for name in columns if name not in headings and not name.startswith(hidden)}
    shown = headings | others
    return Grid(list(shown.values()), [list(row) for row in zip(*(columns[name] for name in shown), strict=True)])
