import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from homolog.core import InputError
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.variables import read_variables
from homolog.core.base.errors import Question, refuse
from homolog.core.io.sheets import sheet_of_frame
from homolog.core.project.schema_study import STUDY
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
        ({"formula": "age * sex"}, "per year of age, M minus F", "age * sex", "age:sex[T.M]"),
        ({"formula": "Sex*Age + dx"}, "M minus F, per year of age", "age * sex + dx", "age:sex[T.M]"),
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
            "control minus AD, per year of age",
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
    assert contrasts == ["b minus a, per unit increase in time"] and volume.t[0] == pytest.approx(welch.statistic)
    assert volume.p == pytest.approx(welch.pvalue, abs=0.04)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"formula": "y ~ age"}, "no formula"),
        ({"formula": "age +"}, "no formula"),
        ({"formula": "__import__('os').abort()"}, "no formula"),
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


@pytest.mark.parametrize(
    ("formula", "test", "in_r", "term"),
    [
        ("sex * (age + dx)", "sex:age", "sex * age + sex * dx", "sex[T.M]:age"),
        ("(sex + age + dx)^2 - sex:dx", "sex:age", "sex * age + age * dx", "sex[T.M]:age"),
        ("sex + dx + sex:age + age", None, "sex * age + dx", "sex[T.M]:age"),
        ("age + sex:age", None, "age + age:C(sex)", "age:C(sex)[T.M]"),
        ("sex + dx / age", None, "sex + dx + dx:age", "sex[T.M]"),
        ("sex + dx:age", None, "sex + dx:age", "sex[T.M]"),
        ("log(Age) + sex", None, "np.log(age) + sex", "np.log(age)"),
        ("sex * log(age)", None, "sex * np.log(age)", "sex[T.M]:np.log(age)"),
        ("sex + age + I(age^2 + 1)", None, "sex + age + I(age**2)", "sex[T.M]"),
        ("sex + poly(age, 3, raw = TRUE)", None, "sex + age + I(age**2) + I(age**3)", "sex[T.M]"),
        ("sex + bs(age, df = 5)", None, "sex + bs(age, df=5)", "sex[T.M]"),
        ("sex + splines::ns(age, knots = c(60, 70))", None, "sex + cr(age, knots=[60, 70])", "sex[T.M]"),
        ("sex + ns(age, 2)", None, "sex + cr(age, knots=[np.median(age)])", "sex[T.M]"),
        ("sex + C(site)", None, "sex + C(site)", "sex[T.M]"),
        ("sex + site", None, "sex + site", "sex[T.M]"),
        ("scale(age) + as.factor(site)", None, "standardize(age, ddof=1) + C(site)", "standardize(age, ddof=1)"),
        ("sex + years of school + log(`x-y`)", None, "sex + Q('years of school') + np.log(Q('x-y'))", "sex[T.M]"),
    ],
)
@pytest.mark.filterwarnings("ignore:The design matrix is rank")
def test_a_formula_means_what_it_does_in_r(formula, test, in_r, term):
    rng = np.random.default_rng(1)
    frame = PEOPLE.assign(site=rng.integers(1, 5, 90), **{"years of school": rng.random(90), "x-y": rng.random(90)})
    _, volume = answer(frame, formula=formula, test=test)
    fit = smf.ols(f"y ~ {in_r}", frame).fit(cov_type="HC2")
    assert (np.log1p(volume.percent / 100), volume.t[0]) == pytest.approx((fit.params[term], fit.tvalues[term]))


def test_a_curves_effects_are_differences_between_named_values():
    contrasts, volume = answer(formula="bs(age, df=4) + sex")
    fit = smf.ols("y ~ bs(age, df=4) + sex", PEOPLE).fit()
    for contrast, percent in zip(contrasts, volume.percents, strict=True):
        ages = [float(half.removeprefix("age ")) for half in contrast.split(" minus ")]
        at, lowest = fit.predict(pd.DataFrame({"age": ages, "sex": "F"}))
        assert np.log1p(percent / 100) == pytest.approx(at - lowest)


def test_two_highest_interactions_need_a_choice():
    with pytest.raises(Question) as raised:
        answer(formula="sex * (age + dx)")
    assert raised.value.option == "test"


@pytest.mark.parametrize(
    "code",
    [
        "I(open('{file}', 'w'))",
        "{{open('{file}', 'w').close() or age}}",
        "np.save('{file}', age)",
        "log(age).tofile('{file}')",
        "I(age.tofile('{file}'))",
        "log(age, out=np.memmap('{file}', mode='w+', shape=90))",
        "C(sex, __import__('pathlib').Path('{file}').touch())",
        "I([open('{file}', 'w') for _ in age])",
        "I((lambda: open('{file}', 'w'))())",
        'I(f\'{{open("{file}", "w")}}\')',
        "I(age + 9**9**9**9)",
        "poly(age, 1e9)",
        "(age + dx + y)^99",
    ],
)
def test_a_formula_runs_no_code(code, tmp_path):
    with pytest.raises(InputError):
        answer(formula="sex + " + code.format(file=(tmp_path / "made.npy").as_posix()))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "formula",
    ["sex:age", "sex - 1", "sex + (1 | id)", "sex + log(y)", "sex + log(age, 10)", "log(dx)", "1", "sex + 2:age"],
)
def test_what_would_not_give_rs_answer_is_refused(formula):
    with pytest.raises(InputError):
        answer(formula=formula)


@pytest.mark.parametrize(
    ("old", "meant", "test"),
    [
        ("sex:age + dx", "sex * age + dx", None),
        ("sex + sex * age", "sex * age", "sex"),
        ("sex * (age + dx)", "sex * age + dx", None),
        ("sex * age + sex * dx", "sex * age + sex * dx", "sex:age"),
        ("age (years) + d-x", "age + dx", None),
    ],
)
def test_a_saved_formula_keeps_its_meaning(old, meant, test):
    opened = STUDY.decode({"formula": old}, {})
    assert STUDY.decode(STUDY.encode(opened, {}), {}) == opened
    assert answer(formula=opened.formula, test=opened.test)[1].t == pytest.approx(answer(formula=meant, test=test)[1].t)


@pytest.mark.parametrize(
    ("options", "covariate"),
    [
        ({"formula": "arm * time", "covariates": ["site"]}, "site"),
        ({"formula": "time * arm + site"}, "site"),
        ({"formula": "arm * time", "covariates": ["age"]}, "age"),
    ],
)
def test_a_covariate_of_a_rate_adjusts_each_persons_slope(options, covariate):
    """The age is that at each visit, so it changes with the time."""
    people = PEOPLE[:30].assign(arm=["a"] * 18 + ["b"] * 12, site=list("nnnnns") * 3 + list("sssn") * 3)
    visits = people.loc[people.index.repeat(3)].assign(id=range(90), who=np.arange(90) // 3, time=np.arange(90) % 3)
    visits["y"] = PEOPLE["y"].to_numpy() - visits["time"] * (0.2 * (visits["site"] == "s") + 0.01 * visits["age"])
    visits["age"] += visits["time"]
    people["slope"] = np.polyfit(range(3), visits["y"].to_numpy().reshape(30, 3).T, 1)[0]
    fit = smf.ols(f"slope ~ arm + {covariate}", people).fit(cov_type="HC2")
    _, volume = answer(visits, person="who", **options)
    expected = fit.params["arm[T.b]"], fit.tvalues["arm[T.b]"]
    assert (np.log1p(volume.percent / 100), volume.t[0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "sessions",
    [
        ["ses-M6", "ses-M12", "ses-M108"],
        ["V2", "V10", "V11"],
        ["bl", "m6", "m12"],
        ["6mo", "1y", "18mo"],
        ["baseline", "week 6", "month 3"],
        ["ses-pre", "ses-mid", "ses-post"],
    ],
)
def test_sessions_go_by_their_numbers(sessions):
    contrasts, _ = answer(PEOPLE.assign(session=sessions[::-1] * 30), group="session")
    assert contrasts == [f"{later} minus {sessions[0]}" for later in sessions[1:]]
