"""A study's methods, with the definitions and references that a paper needs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from homolog.core.analysis.study.losses import losses_check
from homolog.core.analysis.study.mean_templates import TEMPLATE_SUBJECTS
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.analysis.study.variables import MEASURED_HEAD
from homolog.core.base.errors import listed
from homolog.core.registration.onto_template import KEPT_DRAWS
from homolog.core.report.structure_wording import question
from homolog.core.report.study_wording import label_lines
from homolog.core.stats import classification
from homolog.core.stats.effects import LEVEL, POWER, STATISTIC, EffectTest
from homolog.core.stats.measures import KERNEL_WIDTH
from homolog.core.stats.survival import MOST_LEFT_OUT

DEFINITIONS = {
    "displacement": "The measure was each vertex's displacement from the mean along its normal, outward positive.",
    "area": "The measure was the log Jacobian, as in ENIGMA-Shape: the logarithm of the smoothed area round each "
    "vertex over the mean's.",
    "thickness": "The measure was radial thickness, as in ENIGMA-Shape: the distance from each vertex to the subject's "
    "medial curve, which joins the centres of the level sets of the mean's first Laplace-Beltrami eigenfunction.",
}
REFERENCES = {
    "Bell and McCaffrey, 2002": "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression "
    "with multi-stage samples. Survey Methodology 28:169–181.",
    "Benjamini and Hochberg, 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical "
    "and powerful approach to multiple testing. J R Stat Soc B 57:289–300.",
    "Freedman and Lane, 1983": "Freedman D, Lane D (1983). A nonstochastic interpretation of reported significance "
    "levels. J Bus Econ Stat 1:292–298.",
    "Gower, 1975": "Gower JC (1975). Generalized Procrustes analysis. Psychometrika 40:33–51.",
    "Johnson et al., 2007": "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray expression "
    "data using empirical Bayes methods. Biostatistics 8:118–127.",
    "Kendall, 1984": "Kendall DG (1984). Shape manifolds, Procrustean metrics, and complex projective spaces. "
    "Bull London Math Soc 16:81–121.",
    "Lüthi et al., 2018": "Lüthi M, Gerig T, Jud C, Vetter T (2018). Gaussian process morphable models. "
    "IEEE Trans Pattern Anal Mach Intell 40:1860–1873.",
    "Newcombe, 2006": "Newcombe RG (2006). Confidence intervals for an effect size measure based on the Mann-Whitney "
    "statistic. Part 2: asymptotic methods and evaluation. Stat Med 25:559–573.",
    "Shigwan, 2020": "Shigwan SJ (2020). Hierarchical Riemannian models for pointset shape representations: "
    "applications in hypothesis testing, object segmentation and shape clustering. Doctoral defence.",
    "Smith and Nichols, 2009": "Smith SM, Nichols TE (2009). Threshold-free cluster enhancement: addressing problems "
    "of smoothing, threshold dependence and localisation in cluster inference. NeuroImage 44:83–98.",
    "Westfall and Young, 1993": "Westfall PH, Young SS (1993). Resampling-based multiple testing. Wiley.",
    "Wu, 1986": "Wu CFJ (1986). Jackknife, bootstrap and other resampling methods in regression analysis. "
    "Ann Stat 14:1261–1295.",
}


def methods(result: Cohort) -> str:
    return " ".join(paragraphs(result))


def paragraphs(result: Cohort) -> list[str]:
    cohort = result.most_complete
    parts = [_matching(result, cohort), _testing(result, cohort), _further(result, cohort)]
    return list(filter(None, map(" ".join, parts)))


def references(result: Cohort) -> list[str]:
    text = methods(result)
    return [entry for cited, entry in REFERENCES.items() if cited in text]


def _matching(result: Cohort, cohort: StructureCohort) -> Iterator[str]:
    study = cohort.study
    yield f"The analysis used Homolog {cohort.computed_by} with seed {study.seed}."
    if cohort.sheet is not None and cohort.sheet.note:
        yield cohort.sheet.note
    if study.where:
        yield f"Only those with {' and '.join(study.where)} were studied."
    if study.exclude:
        yield f"Excluded on request: {listed(list(study.exclude), 20)}."
    studied = [structure.name for structure in result.structures]
    paired = [name for name in studied if name.side and name.twin in studied]
    if study.structures:
        names = (f"left and right {name.noun}" if name in paired else name.text for name in studied)
        yield f"It covered the {', '.join(dict.fromkeys(names))}."
    if cohort.from_scans:
        yield f"Scans were labelled by Homolog's network (version {cohort.network}), and measured by its probabilities."
    elif study.structures:
        yield "Volumes were counts of voxels."
    yield from label_lines(result)
    if followed := {name for structure in result.structures for name in structure.followed if name in result.ids}:
        yield (
            f"For {len(followed)} of the {len(result.ids)} visits, each person's scans were registered to each other "
            "by a symmetric flow, which gave the change of volume and carried one outline to every visit. A drift in "
            "scale was corrected by the skull where the scans showed one, unless the table gave an age under 20."
        )
    if edited := [name for name in cohort.edited if name in result.ids]:
        yield f"The labels of {', '.join(edited)} were corrected by hand."
    if cohort.template.upright:
        yield "Heads were set upright by their deep structures' centres."
    counts = [len(structure.space.base) for structure in result.structures]
    vertices = " to ".join(dict.fromkeys(f"{count:,}" for count in (min(counts), max(counts)))) + " vertices"
    if study.corresponded:
        yield f"The meshes' own correspondence of {vertices} was kept."
    else:
        shared = ", one for both sides," if paired else ""
        yield f"For each structure, a template of {vertices}{shared} was {_template_source(result)}"
        yield "and matched to every subject by a Gaussian-process warp (Lüthi et al., 2018)."
    if study.keep_size:
        yield "Shapes were aligned to their mean by rigid Procrustes fits (Gower, 1975), so that size was kept."
    else:
        yield "Shapes were mapped to the tangent space of Kendall's shape space (Kendall, 1984) at their Fréchet mean,"
        yield "without size."


def _template_source(result: Cohort) -> str:
    elsewhere = f"estimated from up to {TEMPLATE_SUBJECTS} surfaces, drawn without regard to their groups,"
    if result.most_complete.borrowed:
        elsewhere = "taken from another study"
    versions = [structure.template.atlas for structure in result.structures if structure.template.atlas]
    others = [structure.name.text for structure in result.structures if not structure.template.atlas]
    if not versions:
        return elsewhere
    of_atlas = f"taken from Homolog's atlas (version {versions[0]})"
    return f"{of_atlas} or, for the {', '.join(others)}, {elsewhere}" if others else of_atlas


def _testing(result: Cohort, cohort: StructureCohort) -> Iterator[str]:
    if (finding := cohort.finding) is None:
        return
    yield question(cohort, result.paired(cohort))
    yield DEFINITIONS[cohort.study.measure]
    widths = sorted(tested.finding.smoothing for tested in result.tested if tested.finding)
    if finding.smoothing:
        yield f"It was smoothed along the mean by heat diffusion, with a kernel of {_span(widths, KERNEL_WIDTH)} mm"
        yield f"full width at half maximum, whose variance is that of a Gaussian of {_span(widths, 1)} mm."
    yield from _model(cohort)
    if any(tested.out_of_maps for tested in result.tested):
        yield "Unreliable matches were left out of the maps, and their volumes were kept where the label was sound."
        yield losses_check(result.losses).reason
    if finding.within_person and finding.statistic_name == STATISTIC:
        yield "Each person's mean was taken out, and their rows were weighted by 1 / (S + median S), where S is the sum"
        yield "of squares of the variable that changes within them, as in a model with random slopes."
    yield from _statistic(finding, several=len(result.tested) > 1)
    maximum = "the maximum |t|, or F for several contrasts"
    if finding.correction == "tfce":
        maximum = "the maximum of the threshold-free cluster enhancement of t (Smith and Nichols, 2009), with E = 0.5, "
        maximum += "H = 2, extent as surface area and heights from 1"
    yield f"Maps were corrected family-wise by {maximum}."
    if finding.in_one_family:
        yield "All tests shared the resamples, and all maps and volumes formed one family"
        yield "(Westfall and Young, 1993). Each test's maximum was scaled by its null's median and 99th centile."
    if result.detectable_percents and not result.findings:
        yield f"The effect on volume that could have been found is that of a nominal {POWER:.0%} power by Student's t,"
        yield "at the observed standard error and with Bonferroni's correction."
    yield "The false discovery rate (Benjamini and Hochberg, 1995) is within one map."
    yield f"A cluster is a connected patch of one sign with a corrected p under {LEVEL}, and shows an effect somewhere"
    yield "in or beside it. Its peak is its vertex of greatest |t|."
    if finding.errors is not None:
        yield "Intervals are 95%, from the resamples' critical t, and allow neither for the number of tests nor for the"
        yield "choice of a peak, whose effect is therefore likely to be overstated."
    if finding.holds is not None:
        yield f"Each map was repeated on {KEPT_DRAWS} posterior draws of the matches."
    if any(tested.finding and tested.finding.survives_leaving_out is not None for tested in result.tested):
        yield f"A map with a cluster was repeated without each of up to {MOST_LEFT_OUT} people, at the same threshold."
    if finding.parts:
        yield "The volumes of parts were closed by fans across their borders, and corrected as a family of their own."
    if cohort.study.also:
        yield "Each further question is a family of its own, with no correction across the questions."


def _span(widths: list[float], factor: float) -> str:
    return " to ".join(dict.fromkeys(f"{factor * width:.2g}" for width in (widths[0], widths[-1])))


def _model(cohort: StructureCohort) -> Iterator[str]:
    variables = cohort.variables
    if any(variable.name == MEASURED_HEAD for variable in variables.every):
        measure = "intracranial volume" if cohort.from_scans else "volume of the convex hull of the brain's labels"
        yield f"Head size was the {measure}."
    products = [names for names in (variables.term_names, *variables.interactions) if len(names) > 1]
    if products:
        whole = all(variables.has_term(part) for names in products for part in combinations(names, len(names) - 1))
        if whole:
            yield "The factors of interactions were centred, and the model held all their lower terms."
        else:
            yield f"The model was {cohort.study.formula}, coded as in R, with factors centred beside their lower terms."
    if variables.rate_covariates:
        yield "Each person's mean of each covariate entered as a product with the variable that changes within them."
    if variables.site is not None:
        yield f"Each level of {variables.site} had a mean of its own. Its people were weighted by the inverse"
        yield "variance of its null model's residuals, drawn towards that of all, as in ComBat (Johnson et al., 2007)."
    if cohort.study.consequence:
        yield f"Taken to follow from what was tested, and not adjusted for: {', '.join(cohort.study.consequence)}."


def _statistic(finding: EffectTest, *, several: bool) -> Iterator[str]:
    count = f"{len(finding.null):,}"
    if finding.statistic_name != STATISTIC:
        yield f"The measure was compared by the {finding.statistic_name}, in {count} permutations."
        return
    yield "The measure and the log volume were tested in a linear model by Wald's statistic on a sandwich covariance"
    yield "with one term for each person, corrected for leverage (after Bell and McCaffrey, 2002),"
    if not several:
        yield "and the whole surface by the cubic mean of F,"
    signs = f"against {count} random signs of the null model's residuals (Wu, 1986)"
    permutations = " and as many permutations of them (Freedman and Lane, 1983), taking the larger p"
    yield f"{signs}." if finding.within_person else f"{signs}{permutations}."


def _further(result: Cohort, cohort: StructureCohort) -> Iterator[str]:
    if result.discrimination is not None:
        yield f"People were classified by ridge regression in {classification.REPEATS} repeats of"
        yield f"{classification.FOLDS}-fold cross-validation. The covariates' effects and, by leaving one out, the"
        yield "penalty were learnt inside each training set. The interval of the area under the ROC curve (Newcombe,"
        yield f"2006) was widened to the spread of {classification.PERMUTATIONS} permutations of the whole procedure."
    if cohort.clusters is not None:
        yield "Clusters of subjects came from a mixture of Riemannian normal laws on the leading modes."
    if cohort.hierarchy is not None:
        yield "Group means and modes came from a hierarchical model fitted by Monte Carlo EM (after Shigwan, 2020),"
        yield "which the tests do not use."
