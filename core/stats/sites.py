"""Sites that differ in spread. Their means are covariates; here the noisier ones come to count less."""

from __future__ import annotations

import numpy as np

from homolog.core.stats.design import Design, Variables, comparison, group_sums

# Each site's variance is drawn towards that of all as if by so many people, as ComBat draws it by empirical Bayes.
PRIOR_PEOPLE = 8


def site_weighted(variables: Variables, values: np.ndarray, *, within: bool) -> Design:
    """For `values` (subjects, n). The spreads are of the null model's residuals, and so favour no effect."""
    design = comparison(variables, within=within)
    if variables.site is None:
        return design
    (site,) = variables.named([variables.site])
    site_of_person = group_sums(site.indicators(), design.people).argmax(1)
    squares = design.adjusted(values) ** 2
    relative = (squares / np.maximum(squares.mean(0), 1e-30)).mean(1)
    # What the covariates' fit has not taken of each row.
    freedom = 1 - (design.nuisance**2).sum(1)
    row_people = np.arange(len(relative)) if design.visits is None else design.people[design.visits]
    sites = site_of_person[row_people]
    sums, counts = (np.bincount(sites, terms, site_of_person.max() + 1) for terms in (relative, freedom))
    prior = PRIOR_PEOPLE * len(relative) / design.unit_count
    usual = sums.sum() / counts.sum()
    variances = (sums + prior * usual) / (counts + prior) / usual
    return comparison(variables, within=within, weights=variances[site_of_person] ** -0.5)
