"""The figures of a paper, at the usual size and at ten and a hundred times that."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from lightgbm import LGBMRegressor
from plotnine import aes, ggplot
from timing import row, save, table, timed

import geom_ice as gi

SIZES = 2_000, 20_000, 200_000


def patients(n_rows):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(n_rows, 8))).add_prefix("x")
    return data.assign(
        y=np.sin(data.x0) + data.x1 + random.normal(size=n_rows),
        years=random.exponential(np.exp(data.x0)),
        died=random.random(n_rows) < 0.7,
    )


def jobs(data):
    """By name: a function's call, and the layers of the same figure."""
    train = data[:2_000]
    inputs = list(data.filter(like="x"))
    ols = smf.ols(f"y ~ {' + '.join(inputs)}", train).fit()
    booster = LGBMRegressor(verbose=-1).fit(train[inputs], train.y)
    for name, model in {"least squares": ols, "LightGBM": booster}.items():
        yield (
            f"partial residuals, {name}",
            lambda model=model: gi.partial_residuals(model, data, "x0", observed="y"),
            gi.stat_partial_residuals(aes(y="y"), model=model, feature="x0"),
        )
    survival = {"feature": "x0", "observed": ("years", "died"), "times": 0.5, "se": True}
    yield "Kaplan-Meier", lambda: gi.observed_mean(data, **survival), gi.stat_observed(**survival)
    pooled = {"model": gi.pool([ols] * 5), "feature": "x0", "se": True}
    yield "five imputations", lambda: gi.pdp(data=data, **pooled), gi.stat_pdp(**pooled)
    at_typical = gi.stat_pdp(data=gi.typical, model=ols, feature="x0", se=True)
    yield "`typical`", lambda: gi.typical(data), at_typical
    curves = {"model": booster, "feature": "x0"}
    yield (
        "unusual curves",
        lambda: gi.unusual_curves(gi.ice(data=data, **curves)),
        gi.stat_ice(**curves),
    )


def paper():
    table("The function, and the saved figure", "work", *(f"{size:,} rows" for size in SIZES))
    cells = {}
    for data in map(patients, SIZES):
        for name, compute, layer in jobs(data):
            seconds = timed(compute)[0], timed(save, ggplot(data) + layer)[0]
            cells.setdefault(name, []).append("{:.2f} s, {:.2f} s".format(*seconds))
    for name, times in cells.items():
        row(name, *times)
