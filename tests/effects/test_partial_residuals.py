import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import close, simulated
from plotnine import aes, facet_grid, ggplot
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

import geom_ice as gi
from geom_ice.effects import partial_residuals

DATA, Y = simulated(1500)
DATA = DATA.assign(y=Y - Y.min() + 1)
SMALL = DATA[:60]


def points(*arguments, **settings):
    return gi.partial_residuals(*arguments, **settings).to_frame().set_index("row")


@pytest.mark.parametrize("target", ["y", "np.log(y)"])
@pytest.mark.parametrize("observed", [None, "y"])
def test_the_textbook_ones_up_to_a_constant(target, observed):
    fit = smf.ols(f"{target} ~ a + b + g", DATA).fit()
    table = points(fit, DATA, "a", observed=observed)
    close(table.value, DATA.a)
    close(np.ptp(table.prediction - (fit.resid + fit.params["a"] * DATA.a)), 0)


@pytest.mark.parametrize("feature", ["a", "g"])
def test_any_model_by_group_and_weighted_against_a_loop(feature):
    data = SMALL.assign(a=SMALL.a.where(SMALL.k > 0), side=SMALL.b > 1, w=1.0 + SMALL.k)
    inputs = data[["a", "b", "g"]]
    model = HistGradientBoostingRegressor(min_samples_leaf=3, max_iter=9).fit(inputs, data.y)
    table = points(model, data, feature, observed="y", by="side", weights="w")
    assert len(table) == len(data)
    for label in data.index[::6]:
        group = data.side == data.side[label]
        value = data[feature].loc[[label] * group.sum()].array
        curve = np.average(
            model.predict(inputs[group].assign(**{feature: value})), weights=data.w[group]
        )
        close(
            table.prediction[label], curve + data.y[label] - model.predict(inputs.loc[[label]])[0]
        )


def test_a_probability():
    data = SMALL.assign(answer=np.where(SMALL.y > SMALL.y.median(), "yes", "no"))
    model = LogisticRegression().fit(data[["a"]], data.answer)
    close(points(model, data, "a", observed="answer").prediction, 1.0 * (data.answer == "yes"))


def test_very_many_values_are_interpolated(monkeypatch):
    data = DATA.assign(a=DATA.a.where(DATA.k > 0))

    def model(d):
        return np.sin(d.a.fillna(9)) * d.b

    exact = points(model, data, "a", observed="y")
    monkeypatch.setattr(partial_residuals, "MAX_CELLS", 1)
    result = gi.partial_residuals(model, data, "a", observed="y")
    assert result.diagnostics.predictions <= 202 * len(data)
    close(result.to_frame().prediction, exact.prediction, tolerance=0.01)


def test_all_points_are_drawn_under_the_line():
    fit = smf.ols("np.log(y) ~ a + g", DATA).fit()
    plot = ggplot(DATA, aes(y="y")) + gi.stat_partial_residuals(model=fit, feature="a")
    drawn = Drawn(plot + gi.stat_pdp(se=True))
    assert len(drawn.layers[0]) == len(DATA)
    assert "Predicted log(y), plus residual" in drawn.words
    with pytest.raises(ValueError, match="margins"):
        Drawn(plot + facet_grid("g", margins=True))


def test_levels_are_jittered_unless_a_position_is_given():
    layer = {"model": smf.ols("y ~ g", SMALL).fit(), "feature": "g"}
    assert Drawn(ggplot(SMALL) + gi.stat_partial_residuals(**layer)).layers[0].x.nunique() == 60
    still = gi.stat_partial_residuals(**layer, position="identity")
    assert Drawn(ggplot(SMALL) + still).layers[0].x.nunique() == 3


def test_only_levels_are_jittered_among_several_features():
    rows = SMALL.assign(x=np.arange(60) % 15)
    layer = gi.stat_partial_residuals(model=smf.ols("y ~ g + x", rows).fit(), feature=["x", "g"])
    assert [drawn.x.nunique() for drawn in Drawn(ggplot(rows) + layer).layers] == [15, 60]


def test_the_target_must_be_known_and_on_the_models_scale():
    with pytest.raises(ValueError, match="observed="):
        points(lambda d: d.a, SMALL, "a")
    classes = smf.mnlogit("k ~ b", SMALL).fit(disp=False)
    with pytest.raises(ValueError, match="response="):
        points(classes, SMALL, "b", response="link")
    cox = smf.phreg("y ~ b", SMALL).fit()
    for settings in ({}, {"times": 2}):
        with pytest.raises(ValueError, match="plot_marginal"):
            points(cox, SMALL, "b", **settings)


def test_a_transformed_target_is_found_though_the_fit_dropped_rows():
    data = SMALL.assign(y=SMALL.y.mask(np.arange(60) < 5), x=np.arange(60.0))
    fit = smf.ols("np.log(y) ~ x", data).fit()
    close(points(fit, data, "x").residual, fit.resid)


LINKS = sm.families.links
GLMS = {
    "logit": ("flag", sm.families.Binomial()),
    "probit": ("flag", sm.families.Binomial(LINKS.Probit())),
    "cloglog": ("flag", sm.families.Binomial(LINKS.CLogLog())),
    "first class": ("answer", sm.families.Binomial()),
    "Poisson": ("k", sm.families.Poisson()),
    "Gamma": ("y", sm.families.Gamma(LINKS.Log())),
    "inverse": ("y", sm.families.Gamma()),
}
NOISY = DATA.y + np.random.default_rng(0).logistic(0, 2, len(DATA)) > DATA.y.median()
OUTCOMES = DATA.assign(flag=1 * NOISY, answer=np.where(NOISY, "yes", "no"))


@pytest.mark.filterwarnings("ignore:The InversePower")
@pytest.mark.parametrize("name", GLMS)
def test_on_the_link_scale_they_are_the_line_plus_working_residuals(name):
    target, family = GLMS[name]
    fit = smf.glm(f"{target} ~ a + b", OUTCOMES, family=family).fit()
    margins = fit.predict(which="linear")
    line = margins.mean() + fit.params["a"] * (DATA.a - DATA.a.mean())
    sign = -1 if name == "first class" else 1  # statsmodels predicts "no", and we draw "yes"
    table = points(fit, OUTCOMES, "a", response="link")
    close(table.prediction, sign * (line + fit.resid_working), 1e-8)


def test_working_residuals_of_rates_and_of_other_libraries():
    data = OUTCOMES.assign(years=0.5 + DATA.b)
    fit = smf.glm("k ~ a", data, family=sm.families.Poisson(), exposure=data.years).fit()
    close(points(fit, data, "a", response="link", per="years").residual, fit.resid_working, 1e-8)
    logit = LogisticRegression().fit(data[["a"]], data.answer)
    chance = logit.predict_proba(data[["a"]])[:, 1]
    table = points(logit, data, "a", response="link", observed="answer")
    close(table.residual, (data.flag - chance) / (chance * (1 - chance)), 1e-8)
