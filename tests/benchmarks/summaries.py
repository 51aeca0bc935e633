"""Binned means against pandas, and bands against marginaleffects."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from plotnine import aes, ggplot
from sklearn.linear_model import Ridge
from timing import agree, row, save, table, timed
from workloads import CATEGORIES, data_set

import geom_ice as gi

COLUMNS = "work", "geom_ice", "other", "ratio", "as PNG", "ratio"


def normal(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("x")


def plain_figure():
    figure = Figure()
    figure.subplots().plot(range(20))
    save(figure)


def report(work, ours, theirs, draw):
    """The other's figure costs its numbers and one plain matplotlib line."""
    figure, least = timed(lambda: save(draw()))[0], theirs + timed(plain_figure)[0]
    times = f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}x"
    row(work, *times, f"{figure:.2f} s", f"{least / figure:.1f}x")


def binned_means(rows):
    inputs = normal(rows, 3)
    data = inputs.assign(y=inputs.x0 + inputs.x1**2)
    model = Ridge().fit(inputs[:1000], data.y[:1000])

    def by_pandas(**more):
        return data[["x0", "y"]].assign(**more).groupby(pd.qcut(data.x0, 20), observed=True).mean()

    theirs, expected = timed(by_pandas)
    ours, found = timed(gi.observed_mean, data, "x0", observed="y", n_bins=20)
    agree(found.to_frame().prediction, expected.y)
    plot = ggplot(data, aes(y="y"))
    report(
        f"observed means, {rows:,} rows",
        ours,
        theirs,
        lambda: plot + gi.stat_observed(feature="x0", se=False),
    )
    theirs, expected = timed(lambda: by_pandas(predicted=model.predict(inputs)))
    ours, found = timed(gi.mplot, model, data, "x0", observed="y", n_bins=20)
    agree(found.to_frame().prediction, expected.predicted)
    report(
        f"M-plot, {rows:,} rows",
        ours,
        theirs,
        lambda: plot + gi.stat_mplot(model=model, feature="x0"),
    )


def bands(rows):
    from marginaleffects import avg_predictions

    inputs, price = data_set("diamonds")
    data = inputs.assign(dear=(price > price.median()).astype(int))[:rows]
    data = data.assign(**{n: pd.Categorical(data[n].astype(str)) for n in CATEGORIES["diamonds"]})
    formula = "dear ~ carat * depth + table + C(cut) + C(color) + C(clarity)"
    fit = smf.glm(formula, data, family=sm.families.Binomial()).fit()
    grid = np.linspace(0.4, 1.2, 20).tolist()
    theirs, expected = timed(avg_predictions, fit, variables={"carat": grid}, by="carat")
    ours, found = timed(gi.pdp, fit, data, "carat", grid=grid, se=True)
    agree(found.to_frame().prediction, np.array(expected["estimate"]))
    layer = gi.stat_pdp(model=fit, feature="carat", grid=grid, se=True)
    report(f"`se=True`, logistic GLM, {rows:,} rows", ours, theirs, lambda: ggplot(data) + layer)


def summaries():
    table("Binned means and bands", *COLUMNS)
    for compare, sizes in (
        (binned_means, (100_000, 10_000_000)),
        (bands, (1_000, 20_000)),
    ):
        for rows in sizes:
            compare(rows)
