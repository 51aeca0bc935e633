"""Survival at three times, against a plain loop over the library's own survival functions."""

import numpy as np
import statsmodels.api as sm
from lifelines import CoxPHFitter, WeibullAFTFitter
from sksurv.datasets import load_flchain
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from timing import agree, table, timed, versus

import geom_ice as gi

TIMES, GRID = [365, 1825, 3650], np.linspace(50, 95, 20)


def models(people, y):
    """By name: a fitted model, and its own way to (rows, times)."""
    X, days = people[["age", "kappa", "lam", "male"]], {"days": y["futime"] + 1, "died": y["death"]}
    frame, cases = X.assign(**days), {}
    for name, model in {
        "scikit-survival Cox": CoxPHSurvivalAnalysis(),
        "scikit-survival forest": RandomSurvivalForest(50, min_samples_leaf=30, random_state=0),
        "scikit-survival boosting": GradientBoostingSurvivalAnalysis(n_estimators=50),
    }.items():
        at = np.searchsorted(model.fit(X, y).unique_times_, TIMES, side="right") - 1
        cases[name] = (
            model,
            lambda d, m=model, at=at: m.predict_survival_function(d, return_array=True)[:, at],
        )
    for name, model, options in [
        ("lifelines Cox", CoxPHFitter(), {}),
        (
            "lifelines Cox, strata and formula",
            CoxPHFitter(),
            {"strata": "male", "formula": "age * kappa + lam"},
        ),
        ("lifelines Weibull", WeibullAFTFitter(), {}),
    ]:
        model.fit(frame, "days", "died", **options)
        times = TIMES
        if isinstance(model, CoxPHFitter):  # it interpolates between its own times
            times = model.timeline[model.timeline.searchsorted(TIMES, side="right") - 1]
        cases[name] = (
            model,
            lambda d, m=model, t=times: m.predict_survival_function(d, t)[d.index].T,
        )
    cox = sm.PHReg(frame.days, X, frame.died).fit()
    events = np.unique(frame.days[frame.died])
    later = events[events.searchsorted(TIMES, side="right")]  # its curves are one event late
    cases["statsmodels PHReg"] = (
        cox,
        lambda d: np.transpose(
            [cox.predict(np.full(len(d), t), d, pred_type="surv").predicted_values for t in later]
        ),
    )
    return X, cases


def plain_loop(predict, data):
    return np.transpose([np.asarray(predict(data.assign(age=age))).mean(axis=0) for age in GRID])


def survival():
    people, y = load_flchain()
    people = people.assign(male=people.sex == "M", lam=people["lambda"]).astype({"male": int})
    X, cases = models(people[::4].reset_index(drop=True), y[::4])
    table("Survival at three times, on 20 points", "work", "geom_ice", "plain loop", "ratio")
    for name, (model, predict) in cases.items():
        for data in (X[:500], people[list(X)]):
            gi.pdp(model, data, "age", grid=GRID, times=TIMES)
            ours, result = timed(gi.pdp, model, data, "age", grid=GRID, times=TIMES)
            theirs, expected = timed(plain_loop, predict, data)
            agree(result.to_frame().prediction.to_numpy(), expected.ravel())
            versus(f"{name}, {len(data):,} rows", ours, {"loop": theirs})
