"""Models with their own settings, and with different inputs, side by side."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, Drawn
from oracles import close, loop, values
from plotnine import ggplot
from sklearn.linear_model import LinearRegression, LogisticRegression

import geom_ice as gi

GRID = [0.0, 1.0]
GLM = smf.poisson("k ~ a", DATA, exposure=DATA.b).fit(disp=0)
ON_ARRAY = LinearRegression().fit(DATA[["b", "a"]].to_numpy(), DATA.y)
SOLD = LogisticRegression().fit(DATA[["a"]], DATA.y > 1)


def mean(predict, data=DATA):
    return loop(predict, data, "a", GRID).mean(axis=0)


def test_own_settings_win():
    models = {"GLM": GLM, "line": gi.as_model(ON_ARRAY, columns=["b", "a"], exposure=None)}
    found = values(gi.pdp(models, DATA, "a", grid=GRID, exposure=2))
    line = mean(lambda d: ON_ARRAY.predict(d[["b", "a"]].to_numpy()))
    close(found, [*(2 * mean(GLM.predict)), *line])


def test_it_goes_wherever_a_model_goes():
    odds, other = gi.as_model(SOLD, response="link"), gi.as_model(SOLD, output=False)
    margin = mean(lambda d: SOLD.decision_function(d[["a"]]))
    close(values(gi.pdp([odds, odds], DATA, "a", grid=GRID)), margin)
    close(values(gi.pdp(gi.as_model([SOLD, SOLD], response="link"), DATA, "a", grid=GRID)), margin)
    chance = mean(lambda d: SOLD.predict_proba(d[["a"]])[:, 1])
    close(values(gi.pdp(gi.difference(SOLD, other), DATA, "a", grid=GRID)), 2 * chance - 1)
    refits = gi.bootstrap(odds, DATA[["a"]], DATA.y > 1, n=10)
    assert "log-odds" in (words := repr(gi.pdp(refits, DATA, "a", se=True)))
    assert "95% confidence" in words
    squared = gi.as_model(lambda d: d.b, linked={"b": lambda d: d.a**2 + 1})
    close(values(gi.pdp(squared, DATA, "a", grid=GRID)), [1, 2])


@pytest.mark.parametrize(
    ("settings", "title"), [({}, "pH {target}"), ({"center": True}, "Change in pH {target}")]
)
def test_a_label_is_kept_as_it_is(settings, title):
    layer = gi.stat_pdp(model=gi.as_model(lambda d: d.a, "pH {target}"), feature="a", **settings)
    assert title in Drawn(ggplot(DATA) + layer).words


def test_errors():
    with pytest.raises(TypeError, match=r"n_grid= does not apply to as_model\(\)"):
        gi.as_model(SOLD, n_grid=3)
    with pytest.raises(ValueError, match="Did you mean 'link'"):
        gi.as_model(SOLD, response="links")


UNLIKE = {"of a": LinearRegression().fit(DATA[["a"]], 2 * DATA.a)}
UNLIKE["of both"] = LinearRegression().fit(DATA[["a", "k"]], DATA.a + 3 * DATA.k)


@pytest.mark.parametrize("fast", [False, True])
def test_a_feature_that_one_model_lacks_is_flat_for_it(fast, request):
    if fast:
        request.getfixturevalue("shortcuts")
    ranks = gi.rank_features(UNLIKE, DATA).set_index(["model", "feature"]).importance
    close([ranks["of a", "k"], ranks["of both", "k"]], [0, 3 * DATA.k.std(ddof=0)])
    assert len(gi.h_statistic(UNLIKE, DATA).query("feature == 'k'")) == 2
    assert Drawn(gi.plot_overview(UNLIKE, DATA)).panels.feature.tolist() == ["k", "a"]
    for stat, flat in ((gi.stat_pdp, 2 * DATA.a.mean()), (gi.stat_ale, 0)):
        lines = Drawn(ggplot(DATA) + stat(model=UNLIKE, feature="k")).lines(0)
        close(lines[0, :, 1], flat)
        close(np.diff(lines[1, :, 1]), 3)


def gappy(d):
    return (d.a + d.b).where(d.k > 1)


def whole(d):
    return d.a + d.b


@pytest.mark.parametrize("statistic", [gi.ice, gi.pdp, gi.ale, gi.mplot])
@pytest.mark.parametrize("order", [1, -1])
def test_models_are_compared_on_the_same_rows(statistic, order):
    result = statistic(dict([("whole", whole), ("gappy", gappy)][::order]), DATA, "a")
    first, second = np.split(values(result), 2)
    close(first, second)
    assert result.diagnostics.left_out == (DATA.k <= 1).sum()


def test_layers_refits_and_rankings_use_the_same_rows_too():
    ask = {"feature": "a", "grid": GRID, "na_rm": True}
    drawn = Drawn(ggplot(DATA) + gi.stat_pdp(model=whole, **ask) + gi.stat_pdp(model=gappy, **ask))
    close([data.y for data in drawn.layers], [mean(whole, DATA[DATA.k > 1])] * 2)
    refits = [lambda d: whole(d), lambda d: gappy(d)]
    close(values(gi.pdp(refits, DATA, "a", grid=GRID)), mean(whole, DATA[DATA.k > 1]))
    products = {"whole": lambda d: d.a * d.b, "gappy": lambda d: (d.a * d.b).where(d.k > 1)}
    close(np.ptp(gi.rank_features(products, DATA, "a").importance), 0)
    close(np.ptp(gi.h_statistic(products, DATA, "a").h2), 0)
