import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from drawing import Drawn
from oracles import BAND, close, reference
from plotnine import ggplot

import geom_ice as gi

# In "early", 4 die at time 1, 8 at time 5, and 8 are censored at 10.
ROWS = pd.DataFrame({"years": [1] * 4 + [5] * 8 + [10] * 8 + [3] * 10, "died": [1] * 12 + [0] * 18})
ROWS = ROWS.assign(
    site=["early"] * 20 + ["short"] * 10, age=np.random.default_rng(0).normal(size=30)
)
TARGET = {"observed": ("years", "died")}
COX = smf.phreg("years ~ age", ROWS, status=ROWS.died).fit()


def test_estimates_and_limits_match_r():
    X, y = pytest.importorskip("sksurv.datasets").load_veterans_lung_cancer()
    expected = reference("km_by_level").sort_values(["time", "celltype"])
    for observed in (y, (y["Survival_in_days"], y["Status"])):
        table = gi.observed_mean(
            X, "Celltype", observed=observed, times=[30, 100], se=True
        ).to_frame()
        close(table[BAND], expected[["survival", "lower", "upper"]])


def test_a_bin_whose_follow_up_has_ended_has_no_point():
    table = gi.observed_mean(ROWS, "site", times=[2, 5], se=True, **TARGET).to_frame()
    assert list(zip(table.output, table.value, strict=True)) == [
        (2, "early"),
        (2, "short"),
        (5, "early"),
    ]
    close(table.prediction, [0.8, 1, 0.4])
    close(table[["lower", "upper"]].iloc[1], [0.025 ** (1 / 10), 1])  # no event among ten


def test_weights_weigh_but_add_no_rows():
    settings = {"times": 2, "se": True, **TARGET}
    plain = gi.observed_mean(ROWS, "site", **settings).to_frame()
    close(
        gi.observed_mean(ROWS, "site", weights=[50] * 30, **settings).to_frame()[BAND], plain[BAND]
    )
    weighted = gi.observed_mean(ROWS, "site", weights=np.where(ROWS.years == 1, 4, 1), **settings)
    close(weighted.to_frame().prediction[0], 0.5)


def test_beside_a_models_predictions():
    table = gi.mplot(COX, ROWS, "site", times=5, **TARGET).to_frame()
    close(table.observed, [0.4, np.nan])
    drawn = Drawn(gi.plot_marginal(COX, ROWS, ["site", "age"], times=5, n_bins=2, **TARGET))
    observed = drawn.series("observed")
    close(observed.y[observed.PANEL == 1], [0.4])
    assert any("follow-up ends" in word.replace("\n", " ") for word in drawn.words)


def test_a_layer_takes_the_times_of_the_model_before_it():
    layer = gi.stat_pdp(model=gi.as_model(COX, times=2), feature="age", **TARGET)
    drawn = Drawn(ggplot(ROWS) + layer + gi.stat_observed(n_bins=1))
    close(drawn.layers[1].y, [26 / 30])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gi.observed_mean(ROWS, "site", **TARGET), "needs times="),
        (lambda: gi.observed_mean(ROWS, "site", observed="died", times=1), "time, event"),
        (lambda: gi.mplot(COX, ROWS, "age", **TARGET), "times="),
        (lambda: gi.mplot(COX, ROWS, "age", observed="died", times=1), "time, event"),
        (lambda: gi.mplot(COX, ROWS, "age", observed=("died", "years"), times=1), "censored"),
        (lambda: gi.mplot(COX, ROWS, "age", observed=("years", "dead"), times=1), "'died'"),
    ],
)
def test_errors_name_the_way_out(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_a_bin_in_which_everyone_died_stays_at_zero():
    dead = ROWS[ROWS.died == 1].assign(site=["few"] * 4 + ["many"] * 8)
    table = gi.observed_mean(dead, "site", times=3, se=True, observed=["years", "died"]).to_frame()
    close(table[BAND].iloc[0], [0, 0, 1 - 0.025 ** (1 / 4)])
