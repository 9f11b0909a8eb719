"""A cohort in words and tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from homolog.core.analysis.study.brains import BrainCohort
from homolog.core.analysis.study.normative import Score, adjusted_for, norm_rows
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.template_matches import KEPT_DRAWS, TEMPLATE_SUBJECTS
from homolog.core.report.wording import Grid, quality_line
from homolog.core.stats.effects import LEVEL, STATISTIC, EffectTest, SignificantShares, VolumeEffect


def measure(keep_size: bool) -> str:
    return "the surface in mm, with size kept" if keep_size else "size-free shape"


def percent_of(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def question(cohort: Cohort) -> str:
    """What was tested, on how many, and how."""
    variables = cohort.variables
    finding = cohort.finding
    if variables.tested is None or finding is None:
        return f"{len(cohort.ids)} subjects. Nothing was tested."
    counts = Counter(variables.tested.cells())
    groups = ", ".join(f"{level}: {counts[level]}" for level in variables.tested.levels)
    text = f"Tested: {measure(cohort.study.keep_size)}, against {variables.tested.name}"
    text += f" ({groups})" * bool(groups) + f", two-sided, on {len(cohort.ids)} "
    if variables.person is None:
        text += "subjects"
    else:
        how = f"within the {finding.units} in whom it changes" if finding.within_person else "between people"
        text += f"scans of {len(variables.person.levels)} people, {how}"
    terms = [f"{own.name} ({'categories' if own.levels else 'linear'})" for own in variables.covariates]
    return text + f", adjusted for {', '.join(terms)}" * bool(terms) + "."


def _volume_text(cohort: Cohort, volume: VolumeEffect | None) -> str:
    if volume is None:
        return "Volume: too few of the surfaces are closed to test it."
    effects = "; ".join(f"{name}: {own:+.3g}%" for name, own in zip(cohort.contrasts, volume.percents, strict=True))
    subset = f", on the {volume.subjects} closed surfaces" * (volume.subjects < len(cohort.ids))
    return f"Volume, {effects}, p = {volume.p:.4f}{subset}."


def _peak_text(cohort: Cohort, finding: EffectTest) -> str:
    row, peak = finding.peak
    tested = cohort.variables.tested
    name = cohort.contrasts[row]
    effect = finding.effect[peak]
    per_deviation = f" per SD of {tested.name}" if tested and not tested.levels else ""
    return (
        f"At the peak, {name}: {abs(effect):.3g} mm {'outward' if effect > 0 else 'inward'} "
        f"(d = {finding.cohens_d[peak]:+.2f}{per_deviation}), corrected p = {finding.p_corrected[peak]:.4f}."
    )


def _test_lines(cohort: Cohort, finding: EffectTest) -> Iterator[str]:
    shares = SignificantShares.of(finding, cohort.space.mean.vertex_areas)
    statistic = f"{finding.statistic_name} {finding.statistic:.4g}, {len(finding.null):,} resamples"
    yield f"Whole surface: p = {finding.p_value:.4f} ({statistic})."
    yield (
        f"Significant at {LEVEL}, family-wise: {percent_of(shares.inward)} of the surface inward and "
        f"{percent_of(shares.outward)} outward. By FDR: {percent_of(shares.by_fdr)} in all. "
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


def finding_lines(cohort: Cohort) -> list[str]:
    lines = [question(cohort), *(_test_lines(cohort, cohort.finding) if cohort.finding else ())]
    if cohort.mirrored.any():
        lines.append(f"{cohort.mirrored.sum()} subjects were mirrored onto the {cohort.side}.")
    if cohort.clusters is not None:
        sizes = cohort.clusters.sizes
        how = "as asked" if cohort.study.clusters else "suggested by BIC"
        lines.append(f"Clusters of size-free shape: {len(sizes)} ({how}), of {', '.join(map(str, sizes))} subjects.")
    return lines


def brain_lines(brains: BrainCohort) -> list[str]:
    first = brains.structures[0].cohort
    covariates = ", ".join(own.name for own in adjusted_for(first)) or "nothing"
    group = norm_rows(first, None)[0]
    lines = [f"As norms, {f'the group {group} is' if group else 'everyone is'} used, adjusted for {covariates}."]
    for own in brains.structures:
        volume = f"median {np.nanmedian(own.cohort.volumes):.2f} ml"
        lines.append(f"{own.deep.title}: {len(own.cohort.ids)} subjects, {volume}. {quality_line(own.cohort.verdict)}")
    return lines + [f"{title} is left out, as {why}." for title, why in brains.left_out.items()]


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


def subject_grid(cohort: Cohort, modes: int) -> Grid:
    columns = cohort.subject_columns(modes)
    return Grid(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def subject_table(cohort: Cohort) -> Grid:
    """For reading. `subject_grid` is for programs."""
    columns = cohort.subject_columns(0)
    headings = {
        "id": "subject",
        "verdict": "match",
        "volume_ml": "volume (ml)",
        "distance_mm": "from mean (mm)",
        "radius_mm": "radius (mm)",
    }
    others = {name: name for name in columns if name not in headings and not name.startswith("membership_")}
    shown = headings | others
    return Grid(list(shown.values()), [list(row) for row in zip(*(columns[name] for name in shown), strict=True)])


def _test_method(finding: EffectTest) -> str:
    count = f"{len(finding.null):,}"
    if finding.statistic_name != STATISTIC:
        return (
            f"Displacements along the normals were compared by the {finding.statistic_name}, in {count} permutations."
        )
    resampling = f"{count} random signs of the null model's residuals (Wu's wild bootstrap)"
    if not finding.within_person:
        resampling += " and as many permutations of them (Freedman and Lane), taking the larger p"
    return (
        "Displacements along the mean's normals, and the log volume, were tested by Wald's F on a sandwich covariance "
        f"with one term for each person, and the whole surface by the cubic mean of F, against {resampling}."
    )


def methods(cohort: Cohort) -> str:
    study = cohort.study
    count = len(cohort.space.base)
    matched = (
        f"A template of {count:,} vertices was estimated from "
        f"{min(len(cohort.ids), TEMPLATE_SUBJECTS)} subjects drawn without "
        "regard to their groups, and matched to every subject by a Gaussian-process warp."
    )
    text = f"The analysis used Homolog {cohort.computed_by} with seed {study.seed}. "
    text += f"The meshes' own correspondence of {count:,} vertices was kept." if study.corresponded else matched
    if study.keep_size:
        text += " Shapes were aligned to their mean by rigid Procrustes fits, so that size was kept."
    else:
        text += " Shapes were mapped to the tangent space of Kendall's shape space at their Fréchet mean, without size."
    if cohort.finding is not None:
        text += f" {question(cohort)} {_test_method(cohort.finding)} Maps were corrected family-wise by the maximum F, "
        text += "and by Benjamini and Hochberg's false discovery rate."
        text += f" The map was repeated on {KEPT_DRAWS} posterior draws of the matches." * (not study.corresponded)
    if cohort.clusters is not None:
        text += " Clusters came from a mixture of Riemannian normal laws on the leading modes."
    return (
        text + " Group means and modes came from a hierarchical model fitted by Monte Carlo EM (after Shigwan, 2020)."
    )
