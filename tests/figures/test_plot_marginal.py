"""What `plot_marginal` draws."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, Drawn, faults_of, model
from matplotlib.collections import PolyCollection
from oracles import close
from policies import GLM, POLICIES, POLICY_MODELS, RATES
from sklearn.linear_model import LogisticRegression

import geom_ice as gi


def test_observed_means_are_of_the_rows_that_have_predictions():
    def partial_model(d):
        return model(d).where(d.b < 3)

    drawn = Drawn(gi.plot_marginal(partial_model, DATA, ["g"], observed="y"))
    observed = drawn.series("observed")
    close(observed.y, DATA[DATA.b < 3].groupby("g", observed=True).y.mean())


def test_rates_in_given_bins():
    edges = [18, 30, 40, 79]
    plot = gi.plot_marginal(
        POLICY_MODELS, POLICIES, ["age", "area", "unused"], grid={"age": edges}, **RATES
    )
    drawn = Drawn(plot)
    bins = pd.cut(POLICIES.age, edges, include_lowest=True)
    sums = POLICIES.groupby(bins, observed=True)[["claims", "years"]].sum()
    observed, pdps = drawn.series("observed"), drawn.series("PDP")
    close(observed.y[observed.PANEL == 1], sums.claims / sums.years)
    bars = np.array(
        [bar.get_extents().height for bar in drawn.collections(PolyCollection, 1)[0].get_paths()]
    )
    years = POLICIES.groupby("area").years.sum()
    close(bars / bars.sum(), years / years.sum())
    assert set(pdps.feature) == {"age", "area"}  # no model takes the other
    assert faults_of(plot) == []


def test_marginal_shows_the_most_important_features():
    drawn = Drawn(gi.plot_marginal(GLM, POLICIES, top=2, **RATES))
    assert (
        drawn.panels.feature.tolist()
        == gi.rank_features(GLM, POLICIES, per="years").feature[:2].tolist()
    )
    with pytest.raises(ValueError, match="needs observed="):
        gi.plot_marginal(model, DATA)


@pytest.mark.slow
def test_marginal_on_data_as_people_have_it():
    data = POLICIES.assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(POLICIES.age * 5, "D"),
        gappy=POLICIES.unused.mask(POLICIES.age > 70).astype("Float64"),
        few=POLICIES.age % 3,
        flag=POLICIES.age > 40,
        many=POLICIES.age.astype(str),
    )
    features = ["day", "gappy", "few", "flag", "many"]
    plot = gi.plot_marginal(lambda d: d.age / 50, data, features, observed="claims")
    observed = Drawn(plot).layers[1]
    assert observed.groupby("feature", observed=True).n.sum()[:4].min() > 880
    assert faults_of(plot + p9.coord_flip()) == [] and faults_of(plot) == []


@pytest.mark.parametrize(("target", "values"), [("y", DATA.y), ("np.log(b)", np.log(DATA.b))])
def test_a_formula_names_the_target(target, values):
    fitted = smf.ols(f"{target} ~ a + g", DATA).fit()
    observed = Drawn(gi.plot_marginal(fitted, DATA, ["g"])).series("observed")
    close(observed.y, values.groupby(DATA.g, observed=True).mean())


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_one_of_a_hundred_classes():
    data = pd.concat([DATA] * 3, ignore_index=True).assign(kind=np.arange(270) % 100)
    fitted = LogisticRegression().fit(data[["a", "b"]], data.kind)
    drawn = Drawn(gi.plot_marginal(fitted, data, ["g"], observed="kind", output=3))
    close(
        drawn.layers[1].sort_values("x").y, (data.kind == 3).groupby(data.g, observed=True).mean()
    )


def test_the_rows_are_predicted_once_for_all_features():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(999, 4)), columns=list("abcy"))
    sizes = []

    def counting(rows):
        sizes.append(len(rows))
        return rows.a

    model = gi.as_model(counting, columns=["a"])
    Drawn(gi.plot_marginal(model, data, ["b", "c"], observed="y"))
    assert 0.9 < sum(sizes) / len(data) < 1.1  # less the far tails, plus a few checks
