"""A linear model adapted from outside, with public names only."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import statsmodels.api as sm
from drawing import Drawn
from matplotlib.collections import PolyCollection
from oracles import close, matches_loop, simulated, values
from plotnine import ggplot
from scipy import special, stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from geom_ice import LinearModel, Model, Output, contrast, ice, pdp, register_model, stat_pdp


@dataclass
class Regression:
    """Stands for another library's fitted model."""

    terms: object
    beta: np.ndarray
    vcov: np.ndarray
    link: str
    residual_df: float = np.inf


@register_model(Regression)
class RegressionModel(LinearModel):
    def describe(self, data):
        self.inputs = self.pick_inputs(data, ["a", "b"])
        self.outputs = [Output(target="claims")]
        self.link = self.fitted.link
        self.coefficients = self.fitted.beta
        self.covariance = self.fitted.vcov
        self.degrees_of_freedom = self.fitted.residual_df

    def design(self, frame):
        return self.fitted.terms(frame)


def main_effects(frame):
    return np.column_stack([np.ones(len(frame)), frame["a"], np.sqrt(frame["b"])])


def with_interaction(frame):
    return np.column_stack([main_effects(frame), frame["a"] * frame["b"]])


DATA, Y = simulated(200)
DATA["years"] = 1 + DATA.k
COUNTS = np.random.default_rng(0).poisson(np.exp(Y / 4))
GRID = [-1.0, 0.0, 1.5]
FAMILIES = {
    "identity": (sm.families.Gaussian(), Y),
    "log": (sm.families.Poisson(), COUNTS),
    "logit": (sm.families.Binomial(), 1 * (COUNTS > 1)),
}


def fit(link, terms=main_effects):
    """Return the outside model, and the statsmodels result that it copies."""
    family, target = FAMILIES[link]
    result = sm.GLM(np.asarray(target), terms(DATA), family).fit()
    return Regression(terms, result.params, result.cov_params(), link), result


def expected_band(result, terms=main_effects, **options):
    """Return the mean and standard error of statsmodels' average prediction at each point."""
    band = []
    for point in GRID:
        design = terms(DATA.assign(a=point))
        mean = result.get_prediction(design, which="mean", average=True, **options)
        band.append(np.ravel([mean.predicted, mean.se]))
    return np.transpose(band)


def assert_band(mean, lower, upper, expected, link):
    """The interval is symmetric on the link scale, with the delta method's standard error."""
    center, error = expected
    to_link, slope = {
        "identity": (np.asarray, 1),
        "log": (np.log, 1 / center),
        "logit": (special.logit, 1 / (center * (1 - center))),
    }[link]
    half_width = stats.norm.ppf(0.975) * error * slope
    close(mean, center)
    close(to_link(lower), to_link(center) - half_width, 1e-6)
    close(to_link(upper), to_link(center) + half_width, 1e-6)


@pytest.mark.parametrize("fast", [False, True], ids=["general", "shortcuts"])
@pytest.mark.parametrize("terms", [main_effects, with_interaction])
@pytest.mark.parametrize("link", FAMILIES)
def test_the_band_is_statsmodels_average_prediction(link, terms, fast, request):
    if fast:
        request.getfixturevalue("shortcuts")
    model, result = fit(link, terms)
    band = pdp(model, DATA, "a", grid=GRID, se=True)
    columns = (values(band, name) for name in ("prediction", "lower", "upper"))
    assert_band(*columns, expected_band(result, terms), link)
    is_additive = fast and terms is main_effects
    assert band.diagnostics.path == ("additive" if is_additive else "general")


def test_a_layer_draws_the_band():
    model, result = fit("log")
    plot = ggplot(DATA) + stat_pdp(model=model, feature="a", grid=GRID, se=True)
    drawn = Drawn(plot)
    (band,) = drawn.collections(PolyCollection)
    x, y = band.get_paths()[0].vertices.T
    lower = [y[x == point].min() for point in GRID]
    upper = [y[x == point].max() for point in GRID]
    assert_band(drawn.layers[0].y, lower, upper, expected_band(result), "log")


def test_the_link_scale_has_the_coefficients_interval():
    model, result = fit("log")
    model = replace(model, residual_df=5)
    band = pdp(model, DATA, "a", grid=[0, 1], center=True, response="link", se=True)
    close(values(band)[1], result.params[1])
    close(values(band, "upper")[1], result.params[1] + stats.t.ppf(0.975, 5) * result.bse[1], 1e-6)
    assert "log of predicted claims" in repr(band)


def test_offset_and_exposure(shortcuts):
    model, result = fit("log")

    def rate(frame):
        return result.predict(main_effects(frame))

    matches_loop(ice(model, DATA, "a", exposure="years"), lambda d: rate(d) * d.years, DATA, "a")
    matches_loop(ice(model, DATA, "a", offset=1), lambda d: rate(d) * np.e, DATA, "a")
    band = pdp(model, DATA, "a", grid=GRID, exposure="years", se=True).to_frame()
    expected = expected_band(result, exposure=DATA.years.to_numpy())
    assert_band(band.prediction, band.lower, band.upper, expected, "log")
    with pytest.raises(ValueError, match="needs a log link"):
        pdp(fit("logit")[0], DATA, "a", exposure="years")


def test_a_contrast_has_a_band():
    model, result = fit("identity")
    band = pdp(contrast(model, "a", 1, 0), DATA, "b", grid=[1], se=True).to_frame()
    close(band[["lower", "upper"]].iloc[0], result.conf_int()[1], 1e-6)


def test_an_interaction_in_one_row_is_not_taken_for_additive(shortcuts):
    data, _ = simulated(3000)

    def terms(frame):
        return np.column_stack([frame["a"], frame["a"] * (frame["b"] == data.b.max())])

    model = Regression(terms, np.ones(2), None, "identity")
    matches_loop(ice(model, data, "a", n_grid=4), lambda d: terms(d).sum(axis=1), data, "a")


def test_it_can_end_a_pipeline():
    class Line:
        def fit(self, X, y):
            return self

        def predict(self, X):
            return 1 + X[:, 1] ** 2

    @register_model(Line)
    class LineModel(LinearModel):
        coefficients = (1, 1)

        def design(self, frame):
            return np.column_stack([np.ones(len(frame)), frame[1] ** 2])

    inputs = DATA[["b", "a"]]
    model = make_pipeline(StandardScaler(), Line()).fit(inputs, Y)
    matches_loop(
        ice(model, inputs, "a"), lambda d: Line().predict(model[0].transform(d)), inputs, "a"
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"link": "probit"}, "link='probit'. Choose from 'identity', 'log', 'logit'"),
        ({"beta": None}, "must set self.coefficients"),
        ({"beta": np.ones(2), "vcov": np.eye(2)}, "a column for each coefficient"),
        ({"vcov": None}, "bootstrap.*set self.covariance"),
        ({"vcov": np.eye(2)}, "has no standard errors"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        pdp(replace(fit("log")[0], **changes), DATA, "a", se=True)


def test_a_predict_that_would_be_bypassed_is_refused():
    class Doubled(Regression):
        pass

    @register_model(Doubled)
    class DoubledModel(RegressionModel):
        def predict(self, frame):
            return 2 * super().predict(frame)

    with pytest.raises(TypeError, match="defines predict"):
        pdp(Doubled(**vars(fit("log")[0])), DATA, "a")


@pytest.mark.parametrize("settings", [{"response": "link"}, {"se": True}, {"exposure": 2}])
def test_a_plain_model_is_pointed_to_the_base(settings):
    class Rates:
        pass

    @register_model(Rates)
    class RatesModel(Model):
        def describe(self, data):
            self.inputs = self.pick_inputs(data, ["a"])
            self.outputs = [Output(link="log")]

        def predict(self, frame):
            return np.exp(frame["a"])

    with pytest.raises(ValueError, match="LinearModel"):
        pdp(Rates(), DATA, "a", **settings)
    with pytest.raises(ValueError, match=r"^(?!.*LinearModel)"):
        pdp(lambda d: d.a, DATA, "a", **settings)
