"""The observed target's scale."""

import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from oracles import close
from policies import GLM, POLICIES

import geom_ice as gi


@pytest.mark.parametrize("fixed", [{"exposure": 1}, {"exposure": 2, "weights": "years"}])
def test_totals_are_never_set_against_a_fixed_exposure(fixed):
    with pytest.raises(ValueError, match="per="):
        gi.mplot(GLM, POLICIES, "area", observed="claims", **fixed)


def test_rates_and_totals_of_ones_own():
    data = POLICIES.assign(rate=POLICIES.claims / POLICIES.years)
    of_rate = smf.ols("I(claims / years) ~ area", data).fit()
    for model, settings in [
        (GLM, {"observed": "rate", "exposure": 1, "weights": "years"}),
        (GLM, {"observed": "claims", "exposure": "years"}),
        (of_rate, {"observed": "rate"}),
    ]:
        frame = gi.mplot(model, data, "area", **settings).to_frame()
        close(frame.prediction, frame.observed, 1e-6)
    with pytest.raises(ValueError, match=r"scale of I\(claims / years\).*per="):
        gi.mplot(of_rate, data, "area", observed="claims")


def test_a_function_with_a_column_for_each_class_is_matched_by_name():
    def shares(d):
        return pd.DataFrame({"C": 0.2, "A": d.age / 200, "B": 0.8 - d.age / 200})

    frame = gi.mplot(shares, POLICIES, "sex", observed="area").to_frame()
    expected = pd.crosstab(POLICIES.sex, POLICIES.area, normalize="index")
    close(frame.observed, [expected.loc[row.value, row.output] for row in frame.itertuples()])


def test_advice_names_only_what_was_given():
    cox = sm.PHReg.from_formula("years ~ age", POLICIES, status=POLICIES.claims > 0).fit()
    with pytest.raises(ValueError, match="or leave out observed=") as refusal:
        gi.mplot(cox, POLICIES, "age", observed="years")
    assert "response=" not in str(refusal.value)
    with pytest.raises(ValueError, match="Drop response="):
        gi.mplot(GLM, POLICIES, "age", observed="claims", per="years", response="link")
