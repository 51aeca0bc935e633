"""Layers in one plot describe the same quantity on the same scale, in any order."""

import os
import traceback
import warnings
from itertools import groupby, permutations
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import close
from plotnine import aes, after_stat, ggplot
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

import geom_ice as gi

N_CASES = int(os.environ.get("GEOM_ICE_CASES", 60))
FIRST_SEED = int(os.environ.get("GEOM_ICE_FIRST_SEED", 0))


def simulate(n):
    """x and g are independent of the rest, so observed means lie around the PDP. z is skewed."""
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.integers(0, 12, n) / 2, "z": random.exponential(4, n)})
    data["g"], data["side"] = random.choice(list("pqr"), n), random.choice(["left", "right"], n)
    signal = 0.3 * data.x + 0.15 * data.z + 0.5 * (data.g == "q") - 0.8 * (data.side == "left")
    data["y"] = 3 * signal + random.normal(0, 0.3, n)
    data["amount"] = np.exp(signal + random.normal(0, 0.1, n))
    data["flag"] = 1 * (random.random(n) < expit(signal - 1.2))
    data["answer"] = np.where(data.flag, "yes", "no")
    data["count"] = random.poisson(np.exp(signal / 2))
    data["other"] = 9 - data.x + random.normal(0, 0.3, n)
    utilities = np.c_[0 * signal, signal - 1, 1 - signal] + random.gumbel(size=(n, 3))
    data["kind"] = np.array(list("abc"))[utilities.argmax(axis=1)]
    time = random.exponential(np.exp(1.5 - signal))
    return data.assign(time=time.clip(max=3), event=1 * (time < 3))


DATA = simulate(600)
RIGHT = "~ x + z + g + side"


def pipeline(estimator, target):
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    coder = make_column_transformer((OneHotEncoder(), ["g", "side"]), remainder="passthrough")
    return make_pipeline(coder, estimator).fit(DATA[["x", "z", "g", "side"]], DATA[target])


class Kind(NamedTuple):
    """A correctly specified model, and the settings that name what it predicts."""

    model: object
    observed: object
    settings: dict = {}
    has_link: bool = False


KINDS = {
    "least squares": Kind(smf.ols(f"y {RIGHT}", DATA).fit(), "y"),
    "regressor": Kind(pipeline(LinearRegression(), "y"), "y"),
    "logged": Kind(smf.ols(f"np.log(amount) {RIGHT}", DATA).fit(), "amount"),
    "logit": Kind(smf.logit(f"flag {RIGHT}", DATA).fit(disp=0), "flag", has_link=True),
    "classifier": Kind(pipeline(LogisticRegression(C=99), "answer"), "answer", has_link=True),
    "classes": Kind(pipeline(LogisticRegression(C=99, max_iter=999), "kind"), "kind"),
    "two outputs": Kind(pipeline(LinearRegression(), ["y", "count"]), "y", {"output": 0}),
    "second output": Kind(pipeline(LinearRegression(), ["y", "other"]), "other", {"output": 1}),
    "Poisson": Kind(
        smf.glm(f"count {RIGHT}", DATA, family=sm.families.Poisson()).fit(), "count", has_link=True
    ),
    "Cox": Kind(
        smf.phreg(f"time {RIGHT}", DATA, status="event").fit(), ("time", "event"), {"times": 1}
    ),
}
FUNCTIONS = {
    gi.stat_pdp: gi.pdp,
    gi.geom_ice: gi.ice,
    gi.stat_ale: gi.ale,
    gi.stat_mplot: gi.mplot,
    gi.stat_observed: gi.observed_mean,
    gi.stat_partial_residuals: gi.partial_residuals,
}
MOVING = (gi.stat_pdp, gi.geom_ice)
ROWS = {"all": None, "typical": gi.typical(DATA), "by side": gi.typical(DATA, by="side")}


def random_case(seed):
    """Return the plot's groups, and each layer's class and arguments."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    kind, feature = KINDS[pick(*KINDS)], pick("x", "x", "g")
    anchor = 1.5 if feature == "x" else "q"

    def scale():
        return {
            "response": pick(None, None, "link") if kind.has_link else None,
            "center": pick(*[False] * 6, True, anchor),
            "ratio": pick(*[False] * 9, True),
            "y": pick(*[None] * 5, "np.exp(prediction / 9)", "100 * prediction"),
            "at": pick(*[None] * 4, {"z": 20}, {"z": [1, 9]}, {"side": ["left", "right"]}),
            "data": ROWS[pick("all", "all", "all", "all", "typical", "by side")],
        }

    usual, layers = scale(), []
    classes = [gi.stat_pdp, *FUNCTIONS, gi.stat_partial_residuals, gi.stat_observed]
    for position in range(random.integers(2, 5)):
        layer = pick(*MOVING, gi.stat_pdp) if position == 0 else pick(*classes)
        is_shaped = usual["center"] or usual["ratio"]
        if is_shaped and random.random() < 0.7:  # or most of these plots would be refused
            layer = pick(*MOVING)
        chosen = dict(usual if random.random() < 0.9 else scale())
        settings = {"feature": feature}
        if layer is not gi.stat_observed:
            settings |= {"model": kind.model, "response": chosen["response"], **kind.settings}
        else:
            settings |= kind.settings
        if layer in MOVING:
            settings |= {name: chosen[name] for name in ("center", "ratio", "at", "data")}
        elif layer is gi.stat_ale:
            settings |= {"center": chosen["center"], "add_mean": True}
        else:
            settings["observed"] = kind.observed
        if chosen["y"] and layer is not gi.stat_partial_residuals:
            settings["mapping"] = aes(y=after_stat(chosen["y"]))
        layers.append((layer, settings))
    return pick(None, None, "color", "facet"), layers


def marks(grouping, layers):
    """Each layer's built data, or None if the plot is refused with an error of ours."""
    plot = ggplot(DATA, aes(color="side") if grouping == "color" else aes())
    plot += [layer(**settings) for layer, settings in layers]
    try:
        drawn = Drawn(plot + (p9.facet_wrap("side") if grouping == "facet" else None))
    except ValueError as error:
        raiser = traceback.extract_tb(error.__traceback__)[-1]
        assert "geom_ice" in raiser.filename and raiser.line.startswith("raise")
        return None
    # A layer with two kinds of marks, such as an M-plot, is built as two.
    written = np.cumsum(np.logical_not(drawn.are_added))
    parts = groupby(zip(written, drawn.layers, strict=True), itemgetter(0))
    return [pd.concat([data for _, data in pairs], ignore_index=True) for _, pairs in parts]


def heights(data):
    return np.sort(data.y.to_numpy())


def function_numbers(layer, settings, grouping):
    given = {k: v for k, v in settings.items() if k not in ("mapping", "data", "model", "feature")}
    rows = DATA if settings.get("data") is None else settings["data"]
    model = [settings["model"]] if "model" in settings else []
    if not model:  # with no model beside it, output= could only name a class
        given.pop("output", None)
    by = "side" if grouping else None
    result = FUNCTIONS[layer](*model, rows, settings["feature"], by=by, reference=DATA, **given)
    return result.to_frame()


@pytest.mark.sweep(quick=4)
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + N_CASES))
def test_random_layers_agree_in_every_order(seed):
    warnings.filterwarnings("ignore", ".*Removed")
    grouping, layers = random_case(seed)
    drawn = marks(grouping, layers)
    _, *orders = permutations(range(len(layers)))
    for order in np.random.default_rng(seed).permutation(orders)[:3]:
        again = marks(grouping, [layers[i] for i in order])
        assert (again is None) == (drawn is None)
        for i, data in zip(order, again or (), strict=bool(again)):
            close(heights(data), heights(drawn[i]), 1e-8)
    if drawn is None:
        return

    # Whatever is drawn has gone through one expression of the prediction.
    pairs = pd.concat([data[["prediction", "y"]] for data in drawn]).sort_values("prediction")
    assert (np.diff(pairs.y) >= -1e-9).all()
    lines = [data for (layer, _), data in zip(layers, drawn, strict=True) if layer is gi.stat_pdp]
    for (layer, settings), data in zip(layers, drawn, strict=True):
        if layer is gi.stat_partial_residuals:
            expected = function_numbers(layer, settings, grouping)
            close(np.sort(data.residual), np.sort(expected.residual))
        else:
            check_numbers(data, function_numbers(layer, settings, grouping), settings, layers)
        if lines and layer in (gi.stat_partial_residuals, gi.stat_observed):
            check_around(data, lines[0])


def check_numbers(data, expected, settings, layers):
    """A layer has its function's numbers, unless it shares an anchor with a layer of other bins."""
    if settings.get("center") is True and any(layer is gi.stat_ale for layer, _ in layers):
        return
    known = np.sort(expected.filter(["prediction", "observed"]).to_numpy().ravel())
    drawn = data.prediction.to_numpy()
    after = np.searchsorted(known, drawn).clip(1, len(known) - 1)
    assert np.minimum(abs(known[after] - drawn), abs(known[after - 1] - drawn)).max() < 1e-8


def check_around(points, line):
    """Residuals stand exactly on a line, and observed means are on average at its height."""
    keys = ["value", *points.columns.intersection(["output"])]
    points, line = (data.astype(dict.fromkeys(keys, str)) for data in (points, line))
    pairs = points.reset_index().merge(line[[*keys, "prediction"]], on=keys, suffixes=("", " line"))
    gaps = pairs.prediction - pairs["prediction line"]
    if "residual" in points:
        nearest = (gaps - pairs.residual).abs().groupby(pairs["index"]).min()
        assert len(nearest) == len(points) and nearest.max() < 1e-8
        assert abs(points.residual.mean()) < 0.15 * points.residual.std()
    else:
        assert abs(np.average(gaps, weights=pairs.n)) < 0.1 * points.prediction.std() + 0.02


def test_random_cases_are_not_all_refused():
    assert sum(marks(*random_case(seed)) is not None for seed in range(6)) >= 2


OLS, LOGIT = KINDS["least squares"].model, KINDS["logit"].model
ON_X = {"model": OLS, "feature": "x"}


def in_both_orders(first, second, mapping=None):
    """Yield the built data of the two layers, and the drawing."""
    for step in (1, -1):
        drawn = Drawn(ggplot(DATA, mapping) + [first, second][::step])
        yield *drawn.layers[::step], drawn


@pytest.mark.parametrize(
    ("settings", "held"),
    [({"data": gi.typical(DATA)}, gi.typical(DATA)), ({"at": {"z": 30}}, DATA.assign(z=30))],
)
def test_residuals_lie_around_the_line_that_is_drawn(settings, held):
    line = {x: OLS.predict(held.assign(x=x)).mean() for x in DATA.x.unique()}
    layers = gi.stat_partial_residuals(**ON_X), gi.stat_pdp(**ON_X, **settings)
    for points, _, _ in in_both_orders(*layers):
        close(points.sort_values("row").y, DATA.x.map(line) + OLS.resid)
    inherited = Drawn(ggplot(DATA) + layers[1] + gi.stat_partial_residuals()).layers[1]
    close(inherited.y, points.y)


@pytest.mark.parametrize("mapping", [None, aes(color="z")])
def test_a_row_goes_with_the_nearest_line_and_takes_its_colour(mapping):
    nearest = np.where(DATA.z <= 5, 1, 9)
    expected = OLS.resid + OLS.fittedvalues.mean()
    expected += OLS.params.x * (DATA.x - DATA.x.mean()) + OLS.params.z * (nearest - DATA.z.mean())
    layers = gi.stat_partial_residuals(**ON_X), gi.stat_pdp(**ON_X, at={"z": [1, 9]})
    for points, lines, _ in in_both_orders(*layers, mapping):
        points, (low, high) = points.sort_values("row"), lines.sort_values("y").color.iloc[[0, -1]]
        close(points.y, expected)
        assert low != high and list(points.color) == list(np.where(nearest == 1, low, high))


@pytest.mark.parametrize("is_split", [False, True])
def test_the_groups_of_the_line_decide_and_not_those_of_the_points(is_split):
    fit = smf.ols("y ~ x * side + z", DATA).fit()
    ask, expected = {"model": fit, "feature": "x"}, fit.resid.copy()
    for (side, x), rows in DATA.groupby(["side", "x"]):
        group = DATA[DATA.side == side] if is_split else DATA
        expected[rows.index] += fit.predict(group.assign(x=x)).mean()
    line = gi.stat_pdp(aes(color="side") if is_split else None, **ask)
    for points, _, _ in in_both_orders(gi.stat_partial_residuals(aes(color="g"), **ask), line):
        close(points.sort_values("row").y, expected)


def test_undoing_a_logged_target_serves_the_residuals_and_names_the_axis():
    ask = {"model": KINDS["logged"].model, "feature": "x"}
    line = gi.stat_pdp(aes(y=after_stat("np.exp(prediction)")), **ask)
    logs = gi.partial_residuals(ask["model"], DATA, "x").to_frame().prediction
    for points, _, drawn in in_both_orders(gi.stat_partial_residuals(**ask), line):
        close(points.sort_values("row").y, np.exp(logs))
        assert "amount" in drawn.words
    assert "amount (geometric mean)" in Drawn(ggplot(DATA) + line).words


def test_residuals_on_levels_are_dodged_with_their_means():
    layers = (layer(model=OLS, feature="g") for layer in (gi.stat_partial_residuals, gi.stat_pdp))
    for points, means, _ in in_both_orders(*layers, aes(color="side")):
        pairs = points.merge(means, on=["value", "color"])
        assert len(pairs) == len(DATA)
        assert 0.09 < (pairs.x_x - pairs.x_y).abs().max() <= 0.1


def test_an_outputs_number_is_not_a_class():
    model, means = KINDS["two outputs"].model, DATA.groupby("g")["count"].mean()
    plot = ggplot(DATA) + gi.stat_pdp(model=model, feature="g", output=1, observed="count")
    close(Drawn(plot + gi.stat_observed()).layers[1].sort_values("value").y, means)
    figure = gi.plot_marginal(model, DATA, ["g"], observed="count", output=1)
    observed = pd.concat(Drawn(figure).layers).query("statistic == 'observed'")
    close(observed.sort_values("value").y, means)
    with pytest.raises(ValueError, match="other classes or numbers"):
        Drawn(plot + gi.stat_observed(output=2))


def test_the_observed_target_must_be_the_output_drawn():
    fit = sm.OLS(DATA[["y", "other"]], DATA[["x"]]).fit()
    with pytest.raises(ValueError, match="Pass output='other'"):
        gi.mplot(fit, DATA, "x", output="y", observed="other")


def test_outputs_in_different_units_get_an_axis_each():
    def model(d):
        return pd.DataFrame({"price": 1e5 * (d.x + d.z), "rooms": 2 + (d.g == "q") + 0 * d.x})

    inputs = DATA[["x", "z", "g"]]
    for plot in (
        gi.plot_overview(model, inputs, 2),
        ggplot(inputs) + gi.stat_pdp(model=model, feature=["z", "g"]),
    ):
        drawn = Drawn(plot)
        spans = [np.ptp(ax.get_ylim()) for ax in drawn.axes]
        assert {"price", "rooms", "z", "g"} <= drawn.words
        assert min(spans[:2]) > 1e5 and max(spans[2:]) < 3


def test_ale_lies_over_plain_predictions_in_either_order():
    for _, ale, _ in in_both_orders(gi.stat_pdp(**ON_X), gi.stat_ale(**ON_X)):
        close(ale.y, gi.ale(OLS, DATA, "x", add_mean=True).to_frame().prediction)


def test_a_pair_takes_its_target_from_y():
    plot = ggplot(DATA, aes(y="answer")) + gi.stat_pdp2d(
        model=KINDS["classifier"].model, features=("x", "z")
    )
    assert {"P(answer = yes)", "z"} <= Drawn(plot).words
    with pytest.raises(ValueError, match="another layer maps it to 'answer'"):
        Drawn(plot + p9.geom_point(aes(x="x")))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"center": True}, gi.stat_pdp(**ON_X), "same center=, ratio="),
        ({"center": 1}, gi.stat_pdp(**ON_X, center=2), "same center="),
        ({"center": True}, gi.stat_partial_residuals(**ON_X), "take none of those"),
        ({"at": {"z": 30}}, gi.stat_observed(feature="x", observed="y"), "sets their other"),
        ({"data": gi.typical(DATA)}, gi.stat_mplot(**ON_X, observed="y"), "sets their other"),
        ({"model": LOGIT}, gi.stat_pdp(model=LOGIT, feature="x", response="link"), "response="),
        ({"mapping": aes(y=after_stat("2 * prediction"))}, gi.stat_ice(**ON_X), "same expression"),
        (
            {"model": LOGIT, "ratio": True},
            gi.stat_pdp(model=LOGIT, feature="x", ratio=True, response="link"),
            "odds ratios",
        ),
        (
            {"model": KINDS["regressor"].model, "at": {"z": 30}},
            gi.stat_partial_residuals(**ON_X),
            "of their own model",
        ),
    ],
)
def test_layers_that_disagree_are_refused_in_either_order(first, second, message):
    for step in (1, -1):
        with pytest.raises(ValueError, match=message):
            Drawn(ggplot(DATA) + [gi.stat_pdp(**ON_X | first), second][::step])


@pytest.mark.parametrize("geom", ["smooth", "density", "boxplot", "histogram", "count"])
def test_a_geom_that_needs_its_own_stat_is_refused(geom):
    with pytest.raises(ValueError, match="needs its own stat"):
        gi.stat_pdp(**ON_X, geom=geom)


def test_panels_of_set_inputs_refuse_a_layer_that_does_not_set_them():
    data = pd.DataFrame({"x": np.arange(20.0), "z": np.arange(20.0) % 3})
    line = {"model": lambda d: d.x + d.z, "feature": "x"}
    first = gi.stat_pdp(**line, at={"z": [0, 2]}, color="red")  # so that z cannot have the colour
    with pytest.raises(ValueError, match="Give every layer that at="):
        (ggplot(data) + first + gi.stat_pdp(**line, at={})).draw()
