"""A mixed model with each subject's own random effects."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import close
from plotnine import ggplot

import geom_ice as gi

pytestmark = pytest.mark.filterwarnings("ignore:.*(converge|boundary|Hessian)")

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame({"subject": np.repeat(list("hgfedcba"), 6), "day": np.tile(np.arange(6), 8)})
LEVELS, SLOPES = RANDOM.normal(size=(2, 8)).repeat(6, axis=1)
DATA["dose"] = RANDOM.uniform(size=48)
DATA["y"] = 3 * LEVELS + (1 + SLOPES) * DATA.day + DATA.dose + RANDOM.normal(0, 0.3, 48)


def fit(fixed="y ~ day + dose", random="~day", **options):
    return smf.mixedlm(fixed, DATA, groups="subject", re_formula=random, **options).fit()


def on_arrays():
    design = sm.add_constant(DATA[["day", "dose"]])
    return sm.MixedLM(DATA.y, design, DATA.subject, exog_re=design[["const", "day"]]).fit()


@pytest.mark.parametrize(
    "make",
    [
        fit,
        lambda: fit(random=None),
        lambda: fit("y ~ dose"),
        lambda: fit("y ~ np.sqrt(day) + dose", "~0 + np.sqrt(day)"),
        on_arrays,
    ],
)
def test_curves_pass_through_the_fitted_values(make, shortcuts):
    result = make()
    curves = gi.ice(gi.as_model(result, groups="subject"), DATA, "day").to_frame()
    at_own_day = curves[curves.value == DATA.day[curves.row].to_numpy()]
    close(at_own_day.prediction, result.fittedvalues)


def test_subjects_lie_under_the_fixed_effects_in_one_panel():
    result = fit()
    subjects = gi.stat_ice(model=gi.as_model(result, groups="subject"), feature="day")
    drawn = Drawn(ggplot(DATA) + subjects + gi.stat_pdp(model=result, feature="day", se=True))
    assert len(drawn.axes) == 1
    assert "Predicted y" in drawn.words
    close(np.diff(drawn.layers[1].y), result.params["day"])


def test_errors():
    subjects = gi.as_model(fit(), groups="subject")
    with pytest.raises(ValueError, match="'stranger'"):
        gi.ice(subjects, DATA.assign(subject="stranger"), "day")
    with pytest.raises(ValueError, match="without groups="):
        gi.pdp(subjects, DATA, "day", se=True)
    with pytest.raises(ValueError, match="not grouped by 'dose'"):
        gi.pdp(gi.as_model(fit(), groups="dose"), DATA, "day")
    with pytest.raises(ValueError, match="needs a MixedLM"):
        gi.pdp(gi.as_model(smf.ols("y ~ day", DATA).fit(), groups="subject"), DATA, "day")
    with pytest.raises(ValueError, match="variance components"):
        gi.pdp(gi.as_model(fit(vc_formula={"dose": "0 + dose"}), groups="subject"), DATA, "day")


def test_groups_is_the_name_of_a_column():
    with pytest.raises(ValueError, match="groups= must be the name of a column"):
        gi.as_model(len, groups=np.arange(3))


def test_a_wrapper_takes_the_groups_that_its_model_does():
    result = fit()
    change = gi.as_model(gi.contrast(result, "day", 3, 1), groups="subject")
    curves = gi.ice(change, DATA, "dose", grid=[0.5]).to_frame()
    slopes = result.fe_params.day + DATA.subject.map(lambda s: result.random_effects[s].day)
    close(curves.prediction, 2 * slopes)
    no_change = gi.as_model(gi.difference(result, result), groups="subject")
    close(gi.pdp(no_change, DATA, "dose").to_frame().prediction, 0)
    with pytest.raises(ValueError, match="needs a MixedLM of statsmodels, not OLS"):
        ols = smf.ols("y ~ day + dose", DATA).fit()
        gi.pdp(gi.as_model(gi.contrast(ols, "day", 3, 1), groups="subject"), DATA, "dose")
