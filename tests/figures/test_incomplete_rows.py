"""A formula's fit drops incomplete rows, and is then explained on the whole table."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import close
from plotnine import aes, ggplot

import geom_ice as gi

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"age": RANDOM.uniform(20, 80, 300), "sex": RANDOM.choice(["f", "m"], 300)})
ROWS["wage"] = (ROWS.age / 4 + RANDOM.normal(size=300)).mask(ROWS.age > 60)
ROWS.loc[:5, "sex"] = None
FIT = smf.ols("wage ~ age + sex", ROWS).fit()
MEANS = ROWS.groupby("sex").wage.mean()


def test_predicted_and_observed_means_are_of_the_same_rows():
    table = gi.mplot(FIT, ROWS, "sex", observed="wage").to_frame()
    close(table.prediction, MEANS)
    close(table.observed, MEANS)
    layers = [gi.stat_mplot(model=FIT, feature="sex", na_rm=True), gi.stat_observed(na_rm=True)]
    for layer in Drawn(ggplot(ROWS, aes(y="wage")) + layers).layers:
        close(layer.y, MEANS)


def test_missing_is_no_level_for_a_model_that_cannot_predict_it():
    table = gi.pdp(FIT, ROWS, "sex").to_frame()
    close(table.prediction, [FIT.predict(ROWS.assign(sex=sex)).mean() for sex in "fm"])
    effect = gi.ale(FIT, ROWS, "sex").to_frame().set_index("value").prediction
    close(effect["m"] - effect["f"], FIT.params["sex[T.m]"])


def test_ready_made_figures():
    with pytest.warns(UserWarning, match="Removed 6 rows"):
        assert set(Drawn(gi.plot_overview(FIT, ROWS)).panels.feature) == {"age", "sex"}
    close(Drawn(gi.plot_marginal(FIT, ROWS, "sex")).layers[0].y, MEANS)
