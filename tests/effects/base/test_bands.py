"""Confidence bands, by the delta method and from refits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import close, grid_of, loop, simulated, values
from plotnine import ggplot
from scipy import stats
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression

from geom_ice import ale, autoplot, bootstrap, pdp, pool, stat_pdp

X, Y = simulated(300)
DATA = X.assign(y=Y, sold=(Y + np.random.default_rng(1).logistic(size=300) > 1) * 1)


def band(result):
    return result.to_frame()[["lower", "upper"]].to_numpy()


@pytest.mark.parametrize("weights", [None, "b"])
@pytest.mark.parametrize(
    "model",
    [
        smf.logit("sold ~ a * g + b", DATA),
        smf.glm("k ~ a + g", DATA, family=sm.families.Poisson()),
    ],
    ids=["Logit", "GLM"],
)
def test_equals_the_averaged_get_prediction(model, weights):
    result, grid = model.fit(disp=0), [-1, 0, 2]
    shares = None if weights is None else (DATA.b / DATA.b.mean()).to_numpy()
    on_link, back = (logit, expit) if isinstance(model, sm.Logit) else (np.log, np.exp)
    expected = []
    for value in grid:
        averaged = result.get_prediction(
            DATA.assign(a=value), which="mean", average=True, agg_weights=shares
        )
        mean, error = np.ravel(averaged.predicted)[0], np.ravel(averaged.se)[0]
        slope = 1 / (mean * (1 - mean)) if on_link is logit else 1 / mean
        expected.append(back(on_link(mean) + norm.ppf([0.05, 0.95]) * error * slope))
    dependence = pdp(result, DATA, "a", grid=grid, se=True, level=0.9, weights=weights)
    close(band(dependence), expected, 1e-7)


@pytest.mark.parametrize("statistic", [pdp, ale])
def test_centred_and_derivative_bands_follow_the_coefficient(statistic):
    result = smf.ols("y ~ a + b + g", DATA).fit()
    interval = result.conf_int().loc["a"].to_numpy()
    centred = statistic(result, DATA, "a", center=True, se=True)
    close(band(centred), np.outer(grid_of(centred) - grid_of(centred)[0], interval), 1e-7)
    close(band(statistic(result, DATA, "a", derivative=True, se=True)) - interval, 0, 1e-7)


def coverage(fits, data, truth, counts=None):
    """The share of the fits whose band holds the truth, at each point of `truth`."""
    models = {f"fit {i}": fit for i, fit in enumerate(fits)}
    limits = band(pdp(models, data, "x", grid=list(truth), se=True))
    lower, upper = limits.T.reshape(2, len(models), len(truth))
    is_covered = (lower < list(truth.values())) & (list(truth.values()) < upper)
    return np.average(is_covered, axis=0, weights=counts)


@pytest.mark.slow
def test_covers_the_truth_of_a_small_logit():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"const": 1.0, "x": random.normal(size=100), "z": random.normal(size=100)})

    def chance(d):
        return expit(0.8 * d.x - d.z - 0.3)

    truth = dict(zip([-2, 0, 2], loop(chance, data, "x", [-2, 0, 2]).mean(axis=0), strict=True))
    targets = random.binomial(1, chance(data), size=(1000, len(data)))
    shares = coverage([sm.Logit(y, data).fit(disp=0) for y in targets], data, truth)
    assert ((shares >= 0.93) & (shares <= 0.97)).all(), shares


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_covers_the_truth_of_a_rare_poisson_level():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"const": 1.0, "x": np.arange(400) < 40}).astype(float)
    rates = np.where(data.x, 0.1, 0.3)  # four events are expected at the rare level
    targets = random.poisson(rates, size=(1000, len(data)))

    # A fit depends only on each level's total, so targets with equal totals share one.
    totals = targets @ data.to_numpy()
    _, first, counts = np.unique(totals, axis=0, return_index=True, return_counts=True)
    fits = [sm.GLM(y, data, sm.families.Poisson()).fit() for y in targets[first]]
    shares = coverage(fits, data, {0: 0.3, 1: 0.1}, counts)
    assert ((shares >= 0.93) & (shares <= 0.97)).all(), shares


def test_limits_stay_possible():
    counts = pd.DataFrame({"g": ["rare"] * 40 + ["usual"] * 40, "y": [1] + [0] * 39 + [1] * 40})
    limits = band(pdp(smf.poisson("y ~ g", counts).fit(disp=0), counts, "g", se=True))[0]
    close(limits, np.exp(norm.ppf([0.025, 0.975])) / 40, 1e-5)
    chances = band(pdp(smf.logit("sold ~ a * g", DATA[:100]).fit(disp=0), DATA, "a", se=True))
    assert 0 < chances.min() < 0.1 < 0.9 < chances.max() < 1


def test_only_bootstrap_refits_give_confidence_intervals():
    folds = [
        LinearRegression().fit(X[["a"]][X.index % 10 != i], Y[X.index % 10 != i]) for i in range(10)
    ]
    for fits, words in {
        "folds": "Predictions are the mean of 10 fits. Bands hold the middle 95% of them.",
        "refits": "95% confidence intervals.",
    }.items():
        model = folds if fits == "folds" else bootstrap(folds[0], X[["a"]], Y, n=10)
        result = pdp(model, X, "a", se=True)
        assert words in repr(result)
        assert words in Drawn(autoplot(result)).words
        assert words in Drawn(ggplot(X) + stat_pdp(model=model, feature="a", se=True)).words


@pytest.mark.parametrize("statistic", [pdp, ale])
def test_refits_give_t_standard_deviations_around_the_fit_to_all_rows(statistic):
    model = LinearRegression()
    refits = bootstrap(model, X[["a", "b"]], Y, n=12)
    assert not hasattr(model, "coef_")
    line = values(statistic(model.fit(X[["a", "b"]], Y), X, "a"))
    spread = np.std([values(statistic(refit, X, "a")) for refit in refits], axis=0, ddof=1)
    result = statistic(refits, X, "a", se=True, level=0.8)
    close(values(result), line)
    close(values(statistic(refits, X, "a")), line)
    close(band(result), line[:, None] + np.outer(spread, stats.t.ppf([0.1, 0.9], 11)))


def test_the_band_of_refits_of_a_probability_is_symmetric_on_its_logit():
    model = LogisticRegression().fit(X[["a"]][:60], Y[:60] > Y.median())
    refits = bootstrap(model, X[["a"]][:60], Y[:60] > Y.median(), n=10)
    assert refits.original is model
    spread = np.std([logit(values(pdp(refit, X, "a"))) for refit in refits], axis=0, ddof=1)
    expected = logit(values(pdp(model, X, "a"))) + np.outer(stats.t.ppf([0.025, 0.975], 9), spread)
    close(band(pdp(refits, X, "a", se=True)), expit(expected).T)


def test_a_band_needs_ten_refits():
    with pytest.raises(ValueError, match="at least 10 refits"):
        pdp(bootstrap(LinearRegression(), X[["a"]], Y, n=9), X, "a", se=True)


def test_a_list_of_fits_says_that_it_is_their_mean():
    fits = [LinearRegression().fit(X[["a"]][rows], Y[rows]) for rows in (X.a > 0, X.a < 0)]
    assert set(pdp(fits, X, "a").to_frame().model) == {"LinearRegression, mean of 2 fits"}
    for plot in (ggplot(X) + stat_pdp(model=fits, feature="a"), autoplot(pdp(fits, X, "a"))):
        assert "Predictions are the mean of 2 fits." in Drawn(plot).words


def test_a_relative_hazard_has_a_band_only_from_an_anchor():
    rows = DATA.assign(t=np.exp(-DATA.y / 4), born=1990 - DATA.a)
    by_age, by_birth = (smf.phreg(f"t ~ {name}", rows).fit() for name in ("a", "born"))
    with pytest.raises(ValueError, match="Pass center="):
        pdp(by_age, rows, "a", se=True)
    from_age = pdp(by_age, rows, "a", grid=[1], center=0, se=True)
    from_birth = pdp(by_birth, rows, "born", grid=[1989], center=1990, se=True)
    np.testing.assert_allclose(band(from_birth), band(from_age), rtol=1e-5)
    np.testing.assert_allclose(band(from_age), by_age.conf_int(), rtol=1e-5)


def test_refits_keep_a_rare_class():
    refits = bootstrap(LogisticRegression(), X[["a"]], np.arange(300) == 0, n=10)
    assert all(len(refit.classes_) == 2 for refit in refits)


def test_clustered_errors_have_their_own_degrees_of_freedom():
    result = smf.ols("y ~ a", DATA).fit(cov_type="cluster", cov_kwds={"groups": DATA.k}, use_t=True)
    close(
        band(pdp(result, DATA, "a", grid=[1], center=0, se=True))[0],
        result.conf_int().loc["a"],
        1e-7,
    )


def test_a_band_includes_the_error_of_a_sample_and_the_caption_gives_its_size():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(20_000, 3)), columns=["x", "z", "y"])
    fit = smf.ols("y ~ x + z", data.assign(y=data.y + data.x + 2 * data.z)).fit()
    settings = {"grid": [0], "se": True, "sample": 200}
    results = [pdp(fit, data, "x", random_state=seed, **settings) for seed in range(40)]
    half_width = stats.t.ppf(0.975, 39) * 2 / np.sqrt(200)
    assert np.mean([np.diff(band(each)) / 2 for each in results]) == pytest.approx(half_width, 0.1)
    centred = {"grid": [1], "center": 0, "se": True}  # every row has the same curve
    close(band(pdp(fit, data, "x", sample=200, **centred))[0], fit.conf_int().loc["x"], 1e-7)
    layer = stat_pdp(model=fit, feature="x", sample=200)
    for plot in (ggplot(data) + layer, autoplot(pdp(fit, data, "x", sample=200))):
        assert "From a random sample of 200 of 20,000 rows." in Drawn(plot).words


def test_few_clusters_widen_the_band():
    refits = bootstrap(LinearRegression(), X[["a"]], Y, n=20, groups=np.arange(300) % 6)
    quantile = stats.t.ppf(0.975, 19 * 5 / (19 + 5))
    half_width = np.std([each.intercept_ for each in refits], ddof=1) * quantile
    expected = refits.original.intercept_ + np.sqrt(6 / 5) * half_width * np.array([-1, 1])
    close(band(pdp(refits, X, "a", grid=[0], se=True))[0], expected)


def test_a_difference_of_probabilities_stays_within_one():
    rows = pd.DataFrame({"x": [0] * 5 + [1] * 5, "y": [0, 0, 0, 0, 1, 0, 1, 1, 1, 1]})
    fit = smf.logit("y ~ x", rows).fit(disp=0)
    assert band(pdp(fit, rows, "x", center=0, se=True))[1, 1] == 1
    limits = band(ale(fit, rows, "x", add_mean=True, se=True))
    assert 0 < limits.min() < limits.max() < 1


def test_pooled_fits_need_the_completed_rows():
    completed = [DATA.assign(b=DATA.b.where(DATA.k > 1, fill)) for fill in (8, 9)]
    fits = [smf.ols("y ~ a + b", rows).fit() for rows in completed]
    with pytest.raises(ValueError, match=r"pd.concat\(completed\)"):
        pdp(pool(fits), DATA.assign(b=DATA.b.where(DATA.k > 1)), "a")
    stacked = pd.concat(completed)
    expected = np.mean([fit.predict(stacked.assign(a=0)) for fit in fits])
    close(values(pdp(pool(fits), stacked, "a", grid=[0])), [expected])


def test_advice_on_bands_names_a_call_that_works_or_none():
    rows = DATA.assign(t=np.exp(-DATA.y / 4))
    cox, survival = smf.phreg("t ~ a", rows).fit(), {"times": 1, "se": True}
    with pytest.raises(ValueError, match=r"bootstrap\(lambda rows: smf.phreg\('t ~ a', rows"):
        pdp(cox, rows, "a", **survival)
    refits = bootstrap(lambda rows: smf.phreg("t ~ a", rows).fit(), rows, 10)
    assert np.isfinite(band(pdp(refits, rows, "a", **survival))).all()
    with pytest.raises(ValueError, match="There is no band"):
        pdp(pool([cox, cox]), rows, "a", **survival)
    with pytest.raises(ValueError, match="leave out se="):
        pdp(pool([smf.ols("y ~ a", DATA).fit()] * 2), DATA, "a", summary="median", se=True)


@pytest.mark.slow
def test_the_band_of_a_sampled_median_covers_that_of_all_rows():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(20_000, 3)), columns=["x", "z", "y"])
    refits = bootstrap(LinearRegression(), data[["x", "z"]], data.y + data.x + 2 * data.z, 10)
    truth = np.median(refits.original.predict(data[["x", "z"]].assign(x=0)))
    settings = {"grid": [0], "summary": "median", "se": True, "sample": 200}
    lower, upper = np.transpose(
        [band(pdp(refits, data, "x", random_state=seed, **settings))[0] for seed in range(400)]
    )
    assert 0.92 <= np.mean((lower <= truth) & (truth <= upper)) <= 0.98
