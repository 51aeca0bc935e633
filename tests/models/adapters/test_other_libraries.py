"""Libraries that hold pandas back. They are skipped without the `libraries` extra."""

from copy import deepcopy

import numpy as np
import pytest
from matrix import assert_like_a_loop
from oracles import close, matches_loop, simulated, values
from sklearn.compose import TransformedTargetRegressor

from geom_ice import bootstrap, ice, mplot, pdp
from geom_ice.models.model import ModelSettings
from geom_ice.models.registry import adapt

DATA, Y = simulated(200)
X, COUNT = DATA[["a", "b"]], np.random.default_rng(0).poisson(np.exp(Y / 4))
REORDERED = DATA.assign(y=COUNT).iloc[:, ::-1]


def matches(model, predict, data=REORDERED, feature="a", **settings):
    result = ice(model, data, feature, n_grid=6, **settings)
    matches_loop(result, predict, DATA, feature, 1e-8)
    return repr(result)


def test_glum_is_fed_by_name_and_knows_its_link():
    glum = pytest.importorskip("glum")
    model = glum.GeneralizedLinearRegressor(family="poisson", alpha=0.01).fit(DATA, COUNT)
    matches(model, model.predict)
    matches(model, model.predict, REORDERED.astype({"g": str}), "g")
    assert "log of prediction" in matches(model, model.linear_predictor, response="link")
    wrapped = TransformedTargetRegressor(model).fit(DATA, COUNT)
    matches(wrapped, wrapped.predict)


def test_an_ebm_knows_its_link():
    glassbox = pytest.importorskip("interpret.glassbox")
    options = {"outer_bags": 1, "max_rounds": 20, "n_jobs": 1, "interactions": 0}
    model = glassbox.ExplainableBoostingRegressor(objective="poisson_deviance", **options)
    model.fit(DATA, COUNT)
    assert "log of" in matches(model, lambda d: np.log(model.predict(d)), response="link")


def test_pygam_gives_probabilities():
    model = pytest.importorskip("pygam").LogisticGAM().fit(X, Y > 1)
    assert "P(" in matches(model, lambda d: model.predict_proba(d[list(X)]), X)
    with pytest.raises(ValueError, match="columns="):
        pdp(model, REORDERED, "a")


SPAN = np.random.default_rng(1).uniform(1, 3, len(DATA))


@pytest.mark.parametrize("kind", ["frame", "formula", "no intercept"])
def test_glum_with_exposure_and_bands(kind):
    glum, data = pytest.importorskip("glum"), DATA.assign(y=COUNT, span=SPAN)
    options = {
        "formula": {"formula": "y ~ a + np.sqrt(b) + C(g)"},
        "no intercept": {"fit_intercept": False},
    }
    model = glum.GeneralizedLinearRegressor(
        family="poisson", drop_first=True, gradient_tol=1e-10, **options.get(kind, {})
    )
    inputs = list(data) if kind == "formula" else ["a", "b", "g"]
    target, known = None if kind == "formula" else COUNT, {"context": {"np": np}}
    model.fit(data[inputs], target, offset=np.log(SPAN), store_covariance_matrix=True, **known)

    def predict(d):
        return model.predict(d[inputs], offset=np.log(d.span), **known)

    words = assert_like_a_loop(model, predict, data, ["a", "b", "g"], exposure="span")
    assert ("predicted y" in words) == (kind == "formula")
    band = pdp(model, data, "a", grid=[0, 1], center=True, response="link", se=True).to_frame()
    close(
        band[["lower", "upper"]].iloc[1],
        model.coef_table().loc["a", ["ci_lower", "ci_upper"]],
        1e-6,
    )
    with pytest.raises(ValueError, match="store_covariance_matrix"):
        pdp(glum.GeneralizedLinearRegressor().fit(X, Y), X, "a", se=True)


@pytest.mark.parametrize("response", [None, "link"])
def test_an_ebm_classifier(response):
    glassbox = pytest.importorskip("interpret.glassbox")
    kinds = {"feature_types": ["continuous", "nominal", "nominal"], "interactions": 0}
    model = glassbox.ExplainableBoostingClassifier(outer_bags=1, max_rounds=20, n_jobs=1, **kinds)
    inputs = ["a", "k", "g"]
    model.fit(DATA[inputs], Y.median() < Y)

    def predict(d):
        return (
            model.decision_function(d[inputs]) if response else model.predict_proba(d[inputs])[:, 1]
        )

    assert_like_a_loop(model, predict, DATA, ["a", "g"], response=response)
    assert len(pdp(model, DATA, "k", n_grid=2).to_frame()) == DATA.k.nunique()  # as levels


def test_an_ebm_fitted_on_an_array():
    glassbox = pytest.importorskip("interpret.glassbox")
    model = glassbox.ExplainableBoostingRegressor(
        outer_bags=1, max_rounds=20, n_jobs=1, interactions=0
    )
    model.fit(X.to_numpy(), Y)
    assert_like_a_loop(
        model, lambda d: model.predict(d[list(X)].to_numpy()), DATA, list(X), columns=list(X)
    )


@pytest.mark.parametrize("response", [None, "link"])
@pytest.mark.parametrize("kind", ["LinearGAM", "PoissonGAM", "GammaGAM", "LogisticGAM"])
def test_pygam(kind, response):
    model = getattr(pytest.importorskip("pygam"), kind)(n_splines=5)
    model.fit(X, {"LogisticGAM": Y.median() < Y, "GammaGAM": COUNT + 1}.get(kind, COUNT))

    def predict(d):
        mean = model.predict_mu(d[list(X)])
        return model.link.link(mean, model.distribution) if response else mean

    assert_like_a_loop(model, predict, DATA, list(X), 1e-6, columns=list(X), response=response)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(6))
def test_terms_and_tables_give_a_plain_loops_numbers(seed, shortcuts):
    glum, pygam, glassbox = map(pytest.importorskip, ("glum", "pygam", "interpret.glassbox"))
    data, y = simulated(200, seed)
    numbers, feature = data[["a", "b", "k"]], "abk"[seed % 3]
    gappy = data.assign(b=data.b.mask(data.index % 17 == 3))
    options = {"outer_bags": 1, "max_rounds": 20, "n_jobs": 1, "interactions": 3}
    ebm = glassbox.ExplainableBoostingRegressor(**options).fit(gappy, y)
    votes = glassbox.ExplainableBoostingClassifier(**options).fit(gappy, y > 1)
    gam = pygam.LinearGAM(pygam.s(0) + pygam.s(1) + pygam.l(2)).fit(numbers, y)
    glm = glum.GeneralizedLinearRegressor(family="gamma", alpha=0.01).fit(data, np.exp(y / 4))
    for model, predict, rows, path in [
        (ebm, ebm.predict, gappy, "table look-up"),
        (votes, lambda d: votes.predict_proba(d)[:, 1], gappy, "table look-up"),
        (gam, gam.predict, numbers, "additive"),
        (glm, glm.predict, data, "additive"),
    ]:
        result = ice(model, rows, feature, n_grid=12)
        assert result.diagnostics.path == path, result.diagnostics.reason
        matches_loop(result, predict, rows, feature, 1e-8)


@pytest.mark.parametrize("response", [None, "link"])
def test_a_poisson_gam_with_exposure(response, shortcuts):
    data = DATA.assign(span=10 * SPAN, claims=COUNT * 20)
    model = pytest.importorskip("pygam").PoissonGAM(n_splines=5)
    model.fit(X, COUNT * 20, exposure=10 * SPAN)
    settings = {"columns": list(X), "response": response}

    def predict(d):
        total = model.predict(d[list(X)], exposure=d.span)
        return np.log(total) if response else total

    words = assert_like_a_loop(model, predict, data, ["a"], 1e-6, exposure="span", **settings)
    assert "rate" not in words
    assert pdp(model, data, "a", exposure="span", **settings).diagnostics.path == "additive"
    assert "predicted rate" in repr(pdp(model, data, "a", **settings))
    rates = mplot(model, data, "g", observed="claims", per="span", columns=list(X))
    spans = values(rates, "weight")
    close(values(rates) @ spans, model.predict(X, exposure=data.span).sum(), 1e-6)
    close(values(rates, "observed") @ spans, data.claims.sum())


def test_pygam_without_its_private_margin_is_only_slower(shortcuts):
    model = pytest.importorskip("pygam").LinearGAM(n_splines=5).fit(X, Y)
    expected, model.predict = values(pdp(model, X, "a")), deepcopy(model).predict
    model._linear_predictor = None
    result = pdp(model, X, "a")
    assert result.diagnostics.path == "general"
    close(values(result), expected)


def test_glum_with_a_formula_of_one_side():
    model = pytest.importorskip("glum").GeneralizedLinearRegressor(formula="a + b").fit(DATA, Y)
    matches(model, model.predict)


@pytest.mark.parametrize("function", ["np.log", "log", "np.log10", "np.log2"])
def test_glum_with_a_logged_target(function):
    model = pytest.importorskip("glum").GeneralizedLinearRegressor(formula=f"{function}(b) ~ a")
    (output,) = adapt(model.fit(DATA, context={"np": np}), DATA, ModelSettings()).outputs
    assert (output.target, output.made_from) == (f"{function.removeprefix('np.')}(b)", ("b",))


@pytest.mark.filterwarnings("ignore:Covariance matrix")
def test_penalized_glum_has_no_band():
    glum = pytest.importorskip("glum")
    for model in (
        glum.GeneralizedLinearRegressor(alpha=1),
        glum.GeneralizedLinearRegressor(alpha_search=True, alpha=[2, 1]),
        glum.GeneralizedLinearRegressorCV(alphas=[2, 1], cv=2),
    ):
        with pytest.raises(ValueError, match=r"penalty.*bootstrap"):
            pdp(model.fit(X, Y, store_covariance_matrix=True), X, "a", se=True)
    refits = bootstrap(
        lambda d: glum.GeneralizedLinearRegressor(alpha=1).fit(d[list(X)], d.y), X.assign(y=Y), n=10
    )
    assert np.isfinite(values(pdp(refits, X, "a", se=True), "upper")).all()
