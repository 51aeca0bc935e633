"""What `stat_observed` draws."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from drawing import Drawn
from oracles import close, values
from plotnine import aes, ggplot
from policies import GLM, POLICIES, POLICY_MODELS, RATES
from sklearn.linear_model import LogisticRegression

import geom_ice as gi

BY_AREA = values(gi.observed_mean(POLICIES, "area", **RATES))


def test_the_observed_mean_is_drawn_once():
    means = gi.stat_mplot(model=POLICY_MODELS, feature="area", se=True, **RATES)
    (data,) = Drawn(ggplot(POLICIES) + means).layers
    close(data.y[data.statistic == "observed"], BY_AREA)
    assert data.lower.notna().tolist() == (data.statistic == "observed").tolist()
    predicted, observed = Drawn(ggplot(POLICIES) + means + gi.stat_observed()).layers
    assert set(predicted.statistic) == {"predicted"}
    close(observed.y, BY_AREA)
    (in_panels,) = Drawn(ggplot(POLICIES) + means + p9.facet_wrap("model")).layers
    close(in_panels.y[in_panels.statistic == "observed"], np.tile(BY_AREA, 2))


def test_the_observed_mean_alone_and_of_classes():
    drawn = Drawn(ggplot(POLICIES, aes("area", "claims")) + gi.stat_observed(per="years", se=True))
    close(drawn.layers[0].y, BY_AREA)
    assert "Mean claims per unit of years" in drawn.words
    stored = Drawn(gi.autoplot(gi.observed_mean(POLICIES, "area", **RATES)))
    close(stored.layers[0].y, BY_AREA)
    data = POLICIES.assign(kind=POLICIES.claims.clip(upper=2))
    model = LogisticRegression().fit(data[["age"]], data.kind)
    layers = gi.stat_mplot(model=model, feature="sex", observed="kind"), gi.stat_observed()
    observed = Drawn(ggplot(data) + list(layers)).layers[1].sort_values(["output", "value"])
    close(observed.y, pd.crosstab(data.kind, data.sex, normalize="columns").to_numpy().ravel())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"exposure": 1}, "per="),
        ({"per": "years", "response": "link"}, "scale"),
        ({"per": "years", "ratio": True}, "ratio"),
    ],
)
def test_observations_refuse_another_scale(settings, words):
    with pytest.raises(ValueError, match=words):
        Drawn(
            ggplot(POLICIES)
            + aes(y="claims")
            + gi.stat_pdp(model=GLM, feature="age", **settings)
            + gi.stat_observed()
        )
