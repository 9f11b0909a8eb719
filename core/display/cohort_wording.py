"""A cohort in words and tables."""

from __future__ import annotations

from collections import Counter

import numpy as np

from homolog.core.cohort.correspondence import KEPT_DRAWS, TEMPLATE_SUBJECTS
from homolog.core.cohort.finding import LEVEL
from homolog.core.cohort.normative import Score
from homolog.core.cohort.result import Cohort
from homolog.core.display.wording import Cell, Grid
from homolog.core.matching.verdict import Verdict

CURVE_TITLES = {
    "compactness": "Compactness (share)",
    "generalisation": "Generalisation (mm)",
    "specificity": "Specificity (mm)",
}


def contrast(cohort: Cohort) -> str:
    """What a positive effect means."""
    tested = cohort.variables.tested
    if tested is None:
        return ""
    if not tested.levels:
        return f"per unit of {tested.name}"
    return f"{tested.levels[1]} minus {tested.levels[0]}" if len(tested.levels) == 2 else "highest group minus lowest"


def question(cohort: Cohort) -> str:
    """What was tested, on how many, and how."""
    variables, finding = cohort.variables, cohort.finding
    if variables.tested is None or finding is None:
        return f"{len(cohort.ids)} subjects. Nothing was tested."
    counts = Counter(variables.tested.cells())
    groups = ", ".join(f"{level}: {counts[level]}" for level in variables.tested.levels)
    text = (
        f"Tested: {'shape and size' if cohort.study.keep_size else 'shape, without size,'} "
        f"against {variables.tested.name}"
    )
    text += f" ({groups})" * bool(groups) + f", two-sided, on {len(cohort.ids)} "
    if variables.person is None:
        text += "subjects"
    else:
        how = (
            "permuted within each person"
            if finding.within_person
            else "each person's visits averaged and people permuted"
        )
        text += f"scans of {len(variables.person.levels)} people, {how}"
    terms = [f"{own.name} ({'categories' if own.levels else 'linear'})" for own in variables.covariates]
    return text + f", adjusted for {', '.join(terms)}" * bool(terms) + "."


def finding_lines(cohort: Cohort) -> list[str]:
    lines, finding, areas = [question(cohort)], cohort.finding, cohort.space.mean.vertex_areas / cohort.space.mean.area
    if finding is not None:
        lines.append(
            f"Whole shape: p = {finding.p_value:.4f} ({finding.statistic_name} {finding.statistic:.4g}, "
            f"{len(finding.null):,} permutations)."
        )
        found, peak = finding.p_corrected < LEVEL, int(finding.f.argmax())
        lines.append(
            f"Significant at {LEVEL}: {areas @ found:.1%} of the surface family-wise, "
            f"{areas @ (finding.p_fdr < LEVEL):.1%} by FDR. "
            f"At the peak, {contrast(cohort)}: {finding.effect[peak]:+.3g} mm outward, "
            f"d = {finding.cohens_d[peak]:+.2f}, "
            f"corrected p = {finding.p_corrected[peak]:.4f}."
        )
        if found.any() and finding.holds is not None:
            robust = areas @ (found & (finding.holds >= 0.75)) / (areas @ found)
            lines.append(
                f"Of the significant area, {robust:.0%} holds in three quarters of the matches' posterior draws."
            )
        lines.append(f"Size, as volume, {contrast(cohort)}: {finding.size_percent:+.3g}%, p = {finding.size_p:.4f}.")
    if cohort.clusters is not None:
        sizes = np.bincount(cohort.clusters.labels, minlength=cohort.clusters.memberships.shape[1] + 1)[1:]
        how = "as asked" if cohort.study.clusters else "suggested by BIC"
        lines.append(f"Clusters: {len(sizes)} ({how}), of {', '.join(map(str, sizes))} subjects.")
    return lines


def verdict(cohort: Cohort) -> Verdict:
    """Who was left out, and who is included but should be looked at."""
    lines = [f"Left out: {name} ({why})." for name, why in cohort.left_out.items()]
    doubtful = [cohort.ids[row] for row in cohort.worst_first() if cohort.verdicts[row].level != "good"]
    if doubtful:
        listed = ", ".join(doubtful[:10]) + " and more" * (len(doubtful) > 10)
        lines.append(f"Included, but to be checked: {len(doubtful)} of {len(cohort.ids)} ({listed}).")
    if not lines:
        return Verdict("good", "Every subject of the table is included, and all fit the template well.")
    unreliable = sum(own.level == "unreliable" for own in cohort.verdicts) > 0.2 * len(cohort.ids)
    return Verdict("unreliable" if unreliable else "check", " ".join(lines))


def score_line(name: str, score: Score) -> str:
    return (
        f"{name}: the shape is more unusual than {score.centile:.0f}% of the cohort, and the size is at centile "
        f"{score.size_centile:.0f}. Verdict {score.verdict}"
    )


def subject_grid(cohort: Cohort, modes: int) -> Grid:
    """With names that R takes as they are."""
    variables = cohort.variables
    columns: dict[str, list[Cell]] = {"id": list(cohort.ids)}
    if cohort.clusters is not None:
        columns["cluster"] = cohort.clusters.labels.tolist()
        columns |= {f"membership_{k}": own.tolist() for k, own in enumerate(cohort.clusters.memberships.T, 1)}
    columns |= {"verdict": [own.level for own in cohort.verdicts], "distance_mm": cohort.distances.tolist()}
    columns |= {"volume_ml": cohort.volumes.tolist(), "radius_mm": cohort.fits[:, 0].tolist()}
    columns |= {f"mode_{k}": own.tolist() for k, own in enumerate(cohort.scores.T[:modes], 1)}
    columns |= {"reason": [own.reason for own in cohort.verdicts], "notes": list(cohort.notes)}
    given = (variables.person, variables.tested, *variables.covariates)
    own: dict[str, list[Cell]] = {
        f"{v.name}{'_input' * (v.name in columns)}": list(v.cells()) for v in given if v is not None
    }
    columns = {"id": columns["id"]} | own | columns
    return Grid(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def methods(cohort: Cohort, version: str) -> str:
    study, count = cohort.study, len(cohort.space.base)
    matched = (
        f"A template of {count:,} vertices was estimated from "
        f"{min(len(cohort.ids), TEMPLATE_SUBJECTS)} subjects drawn without "
        "regard to their groups, and matched to every subject by a Gaussian-process warp."
    )
    text = f"The analysis used Homolog {version} with seed {study.seed}. "
    text += f"The meshes' own correspondence of {count:,} vertices was kept." if study.corresponded else matched
    text += (
        " Shapes were mapped to the tangent space of Kendall's shape space at their Fréchet mean, "
        f"with size {'kept' if study.keep_size else 'removed'}."
    )
    if cohort.finding is not None:
        text += (
            f" {question(cohort)} Displacements along the mean's normals were "
            f"compared by the {cohort.finding.statistic_name}, "
            f"with {study.permutations:,} permutations (Freedman and Lane) and a refit in each. Maps were corrected "
            "family-wise by the maximum F, and by Benjamini and Hochberg's false discovery rate."
        )
        text += f" The map was repeated on {KEPT_DRAWS} posterior draws of the matches." * (not study.corresponded)
    if cohort.clusters is not None:
        text += " Clusters came from a mixture of Riemannian normal laws on the leading modes."
    return (
        text + " Group means and modes came from a hierarchical model fitted by Monte Carlo EM (after Shigwan, 2020)."
    )
