from types import SimpleNamespace

import levels
import numpy as np
import pytest
import statsmodels.api as sm
from levels import DESIGNS, factor
from scipy import sparse, stats

from homolog.core.geometry.surface import Surface
from homolog.core.stats.design import Variable, Variables, build_design, other_design
from homolog.core.stats.distributions import distribution_p
from homolog.core.stats.family import Family
from homolog.core.stats.resampling import Resamples, linear_test, t_map


def strip(count):
    """A surface of so many vertices, or for one or two, something with areas and no edges."""
    if count < 3:
        return SimpleNamespace(vertex_areas=np.ones(count), edge_use=sparse.csr_array((count, count)))
    places = np.arange(count)
    return Surface(np.c_[places, places % 2, 0 * places], places[:-2, None] + [0, 1, 2])


def finding(variables, heights, volumes=None, count=199, seed=0):
    volumes = np.exp(heights[:, -1]) if volumes is None else volumes
    return levels.finding(variables, heights, strip(heights.shape[1]), volumes, count, np.random.default_rng(seed))


@pytest.mark.parametrize("case", ["two groups", "three groups", "predictor"])
def test_f_and_slopes_equal_statsmodels_with_a_sandwich_covariance(case):
    rng, rows = np.random.default_rng(0), np.arange(60)
    age, site = Variable("age", rng.normal(60, 9, 60), ()), factor("site", rows // 2 % 3)
    tested = {
        "two groups": factor("group", rows % 2),
        "three groups": factor("group", rng.permutation(rows) % 3),
        "predictor": Variable("dose", rng.random(60), ()),
    }[case]
    values, design = rng.normal(size=(60, 3)), build_design(Variables(tested, (age, site)))
    found = linear_test(design, values, np.ones(3), Resamples.draw(60, 3000, rng))
    model = np.c_[tested.columns(), np.ones(60), age.values, site.columns()]
    for column in range(3):
        fit = sm.OLS(values[:, column], model).fit(cov_type="HC2")
        test = fit.f_test(np.eye(len(found.slopes), model.shape[1]))
        assert found.f[column] == pytest.approx(test.fvalue)
        assert found.slopes[:, column] == pytest.approx(fit.params[: len(found.slopes)])
        assert found.p[column] == pytest.approx(test.pvalue, abs=0.05)
    assert (Family([found]).p(found) >= found.p - 1e-12).all()


def test_groups_of_people_are_welchs_test_and_visits_a_test_of_each_persons_slope():
    person, values = factor("person", np.arange(27) % 9), np.random.default_rng(0).normal(size=(27, 1))
    by_visit = values.reshape(3, 9)
    between = build_design(Variables(factor("group", (person.values > 5).astype(int)), (), person))
    welch = stats.ttest_ind(by_visit.mean(0)[:6], by_visit.mean(0)[6:], equal_var=False)
    assert t_map(between, values)[0] ** 2 == pytest.approx(welch.statistic**2)
    within = build_design(Variables(Variable("year", np.arange(27.0) // 9, ()), (), person))
    slopes = np.polyfit(range(3), by_visit, 1)[0]
    assert t_map(within, values)[0] ** 2 == pytest.approx(stats.ttest_1samp(slopes, 0).statistic ** 2)


@pytest.mark.parametrize("design", DESIGNS)
def test_awkward_nulls_are_rejected_at_most_about_one_time_in_twenty(design):
    rng, rejected = np.random.default_rng(0), []
    pool = rng.normal(size=(500, 8)) @ rng.normal(size=(8, 20)) / 10
    for seed in range(200):
        found = finding(*DESIGNS[design](pool - pool.mean(0), rng), count=99, seed=seed)
        rejected.append([p < 0.051 for p in (found.p_value, found.p_corrected.min(), found.p_fdr.min(), found.size_p)])
    assert np.max(np.mean(rejected, axis=0)) <= stats.binom.isf(0.001, 200, 0.05) / 200


def test_a_trend_that_people_share_is_found_beside_their_own_slopes():
    rng = np.random.default_rng(0)
    variables, values = DESIGNS["12 people with slopes of their own, 4 visits"](rng.normal(size=(500, 20)), rng)
    values[:, 3] -= 2 * variables.tested.values
    found = finding(variables, values, count=999)
    assert found.within_person and found.units == 12
    assert found.p_value < 0.01 and np.flatnonzero(found.p_corrected < 0.05).tolist() == [3]


def test_one_person_who_changes_group_leaves_the_test_between_people():
    who, rng = factor("who", np.repeat(np.arange(16), 2)), np.random.default_rng(0)
    groups = (who.values >= 8).astype(int)
    values = 0.02 * rng.normal(size=(32, 5)) - 0.3 * groups[:, None]
    groups[1] = 1
    variables = Variables(factor("group", groups), (), who)
    found = finding(variables, values, count=999)
    assert not found.within_person and found.p_value < 0.01
    assert found.size_percent == pytest.approx(100 * np.expm1(-0.3), abs=1.5)
    assert other_design(variables, build_design(variables)) is None


def test_effects_between_and_within_people_are_kept_apart():
    who, rng = factor("who", np.repeat(np.arange(20), 2)), np.random.default_rng(0)
    first_age, year = rng.uniform(50, 80, 20)[who.values], np.arange(40) % 2
    logs = 0.01 * first_age - 0.03 * year + 0.002 * rng.normal(size=40)
    found = finding(Variables(Variable("age", first_age + year, ()), (), who), logs[:, None])
    assert found.within_person
    assert (found.size_percent, found.other.volume.percent) == pytest.approx((-3, 1), abs=0.2)


def test_each_of_three_groups_keeps_its_sign():
    groups = np.arange(30) % 3
    values = 0.05 * np.random.default_rng(0).normal(size=(30, 2)) + np.array([[0, 0], [-1, 0.1], [-0.2, 0.5]])[groups]
    found = finding(Variables(factor("group", groups)), values)
    assert found.effect == pytest.approx([-1, 0.5], abs=0.06)
    assert found.effects == pytest.approx(np.array([[-1, 0.1], [-0.2, 0.5]]), abs=0.06)


def test_volume_is_tested_on_the_closed_surfaces():
    groups, rng = np.arange(20) % 2, np.random.default_rng(0)
    volumes = np.exp(0.05 * rng.normal(size=20) - 0.1 * groups)
    volumes[:3] = np.nan
    variables = Variables(factor("group", groups))
    found = finding(variables, rng.normal(size=(20, 2)), volumes, count=3999)
    first, second = np.log(volumes[4::2]), np.log(volumes[3::2])
    assert found.size_percent == pytest.approx(100 * np.expm1(second.mean() - first.mean()))
    assert found.size_p == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue, abs=0.01)
    assert found.volume.subjects == 17
    assert finding(variables, rng.normal(size=(20, 2)), np.where(groups, np.nan, 1.0)).size_percent is None


def test_only_the_test_of_distributions_rejects_for_spread():
    rng = np.random.default_rng(0)
    variables, values = DESIGNS["24 against 8 with twice the spread"](rng.normal(size=(500, 40)), rng)
    assert distribution_p(variables, build_design(variables), values, np.ones(40), 199, rng) < 0.02
    assert finding(variables, values).p_value > 0.1
