import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from homolog.core import InputError
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import refuse
from homolog.core.analysis.study.variables import read_variables
from homolog.core.io.sheets import sheet_of_frame
from homolog.core.stats.design import is_within
from homolog.core.stats.inference import volume_test
from homolog.core.stats.resampling import Resamples

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "id": [f"s{number}" for number in range(90)],
        "dx": RNG.choice(["AD", "control", "non-amnestic"], 90),
        "sex": RNG.choice(["F", "M"], 90),
        "age": RNG.uniform(50, 80, 90).round(1),
        "y": 0.1 * RNG.normal(size=90),
    }
)


def answer(frame=PEOPLE, **options):
    problems = []
    variables = read_variables(sheet_of_frame(frame, "table", [["id"]]), Study(**options), problems)
    refuse("table", problems)
    who = variables.person.values if variables.person else np.arange(len(frame))
    resamples = Resamples.draw(len(frame), 3000, np.random.default_rng(0))
    volume = volume_test(variables, np.exp(frame["y"].to_numpy()), who, resamples, within=is_within(variables))[0]
    return variables.contrasts, volume


@pytest.mark.parametrize(
    ("options", "contrast", "formula", "term"),
    [
        ({"formula": "age * sex"}, "per unit of age, M minus F", "age * sex", "age:sex[T.M]"),
        ({"formula": "Sex:Age + dx"}, "M minus F, per unit of age", "age * sex + dx", "age:sex[T.M]"),
        ({"formula": "age * sex", "test": "sex"}, "M minus F", "center(age) * sex", "sex[T.M]"),
        (
            {"formula": "dx + age", "contrast": "non-amnestic - AD"},
            "non-amnestic minus AD",
            "dx + age",
            "dx[T.non-amnestic]",
        ),
        ({"group": "dx", "contrast": "control vs AD"}, "control minus AD", "dx", "dx[T.control]"),
        (
            {"formula": "age * dx", "contrast": "control - AD"},
            "control minus AD, per unit of age",
            "age * dx",
            "age:dx[T.control]",
        ),
    ],
)
def test_the_effect_its_t_and_its_interval_are_statsmodels(options, contrast, formula, term):
    contrasts, volume = answer(**options)
    fit = smf.ols(f"y ~ {formula}", PEOPLE).fit(cov_type="HC2", use_t=True)
    assert contrasts == [contrast]
    assert (np.log1p(volume.percent / 100), volume.t[0]) == pytest.approx((fit.params[term], fit.tvalues[term]))
    assert np.log1p(volume.intervals[0] / 100) == pytest.approx(fit.conf_int().loc[term], abs=0.3 * fit.bse[term])


def test_reference_levels_turn_the_signs():
    contrasts, volume = answer(formula="dx * sex", reference="AD, M")
    assert contrasts == ["control minus AD, F minus M", "non-amnestic minus AD, F minus M"]
    fit = smf.ols("y ~ dx * sex", PEOPLE).fit(cov_type="HC2")
    assert volume.t == pytest.approx(-fit.tvalues.filter(like=":").to_numpy())


def test_group_by_time_is_welchs_test_of_each_persons_slope():
    visits = PEOPLE.assign(who=np.arange(90) // 3, time=np.arange(90) % 3, arm=np.where(np.arange(90) < 60, "a", "b"))
    slopes = np.polyfit(range(3), visits["y"].to_numpy().reshape(30, 3).T, 1)[0]
    welch = stats.ttest_ind(slopes[20:], slopes[:20], equal_var=False)
    contrasts, volume = answer(visits, formula="arm * time", person="who")
    assert contrasts == ["b minus a, per unit of time"] and volume.t[0] == pytest.approx(welch.statistic)
    assert volume.p == pytest.approx(welch.pvalue, abs=0.04)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"formula": "y ~ age"}, "no formula"),
        ({"formula": "age +"}, "no formula"),
        ({"formula": "__import__('os').abort()"}, "no column"),
        ({"formula": "age + sex", "test": "age:sex"}, "no formula has the term"),
        ({"formula": "age", "group": "dx"}, "beside a group"),
        ({"group": "dx", "contrast": "AD - MCI"}, "not of two groups"),
        ({"formula": "dx * sex", "reference": "AD, X"}, 'no group "X"'),
        ({"group": "dx", "classify": True}, "needs two groups"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        answer(**options)
