"""Axis titles, strips and legend titles say what is drawn."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import statsmodels.formula.api as smf
from drawing import DATA, KINDS, MODELS, PLOT, TARGET, Drawn, model
from oracles import close
from plotnine import aes, ggplot
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import geom_ice as gi

SOLD = LogisticRegression().fit(DATA[["a", "b"]], (TARGET > 1) * 1)


def test_a_target_with_other_classes_lends_no_name():
    data = DATA.assign(high=(DATA.y > 1).astype(int))
    logit = smf.logit("high ~ a", data).fit(disp=False)
    words = LogisticRegression().fit(data[["a"]], np.where(data.high, "yes", "no"))
    drawn = Drawn(ggplot(data) + gi.stat_pdp(model={"one": logit, "two": words}, feature="a"))
    assert "P(high = 1) / P(class = yes)" in drawn.words


def test_dollars_in_strips_and_legend_titles_stay_text():
    data = DATA.assign(**{"$ or $": DATA.side.map({"left": "$5 to $10", "right": "$ ^ ^ $"})})
    plot = ggplot(data, aes(color="$ or $")) + gi.stat_pdp(model=model, feature="b")
    words = Drawn(plot + p9.facet_wrap("$ or $", labeller="label_both")).words
    assert {r"\$ or \$: \$5 to \$10", r"\$ or \$"} <= words
    assert Drawn(gi.autoplot(gi.pdp(model, data, "b", by=["g", "$ or $"]))).words


def test_labels_are_said_once():
    names = {"b": "Width (cm)", "y": "yield", "side": "Side", "once": "Plain", "k": "Count"}
    first = gi.stat_pdp(model=MODELS, feature="b", center=2, observed="y", labels=names)
    words = Drawn(
        PLOT + aes(linetype="side") + first + gi.stat_pdp(model=model, feature="b", center=2)
    ).words
    title = "Change in predicted yield from Width (cm) = 2"
    assert {"Width (cm)", "Side", "Plain", "twice", title} <= words
    panels = PLOT + gi.stat_pdp(
        model=model, feature=["b", "k"], labels={"k": "Count", "side": "Side"}
    )
    assert {"Count", "b"} <= Drawn(panels).words
    assert (
        "Side: left\nfeature: Count"
        in Drawn(panels + p9.facet_wrap("side", labeller="label_both")).words
    )
    classes = gi.pdp(KINDS, DATA, "b", output="q", labels={"q": "queen", "b": "Width"})
    assert {"P(queen)", "Width"} <= Drawn(gi.autoplot(classes)).words
    with pytest.raises(ValueError, match="Did you mean 'side'"):
        Drawn(PLOT + gi.stat_pdp(model=model, feature="b", labels={"sides": "Side"}))


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ({"observed": "y"}, "P(y = 1)"),
        ({"model": KINDS, "output": "q"}, "P(q)"),
        ({"output": 0, "center": True}, "Change in P(class = 0)"),
        ({"center": 2}, "Change in P(class = 1) from b = 2"),
        ({"derivative": True}, "Change in P(class = 1) per unit of b"),
        ({"response": "link"}, "Log-odds of class = 1"),
        ({"model": SVC().fit(DATA[["b"]], DATA.side)}, "Share predicted as right"),
        ({"model": model, "summary": "median"}, "Median of prediction"),
    ],
)
def test_labels(settings, label):
    drawn = Drawn(ggplot(DATA) + gi.stat_pdp(**{"model": SOLD, "feature": "b"} | settings))
    assert {"b", label} <= drawn.words


def test_the_label_claims_nothing_that_is_not_so():
    logged = smf.ols("np.log(b) ~ a", DATA).fit()
    both = gi.stat_pdp(model={"logged": logged, "plain": model}, feature="a")
    assert "Predicted log(b) / prediction" in Drawn(ggplot(DATA) + both).words
    assert "P(class = 1)" in Drawn(ggplot(DATA, aes("a", "b")) + gi.stat_pdp(model=SOLD)).words
    with pytest.raises(ValueError, match="another layer draws b"):
        Drawn(ggplot(DATA, aes("a", "b")) + p9.geom_line() + gi.stat_pdp(model=logged))


def test_labs_wins_wherever_it_stands():
    drawn = Drawn(
        ggplot(DATA) + p9.labs(y="mine") + gi.stat_pdp(model=model, feature="b") + p9.labs(x="too")
    )
    assert {"mine", "too"} <= drawn.words
    assert not {"b", "Prediction"} & drawn.words


@pytest.mark.sweep(quick=3)
@pytest.mark.parametrize(
    "name", ["my age", "class", 3, "x", "y", "group", "value", "PANEL", "1 / 0"]
)
def test_names_are_just_names(name):
    data = pd.DataFrame({name: [1, 3], "other": [0, 10]})
    layer = gi.stat_ice(model=lambda d: d[name] + d.other, feature=name)
    drawn = Drawn(ggplot(data) + layer + gi.stat_pdp() + gi.geom_feature_rug())
    close(drawn.lines(1)[0], [[1, 6], [3, 8]])
    assert str(name) in drawn.words


def test_dollars_are_not_mathematics():
    broken = "$ ^ ^ $"  # matplotlib would refuse to parse it
    data = pd.DataFrame({broken: [broken, "plain"], "n": [1, 2]})
    models = {broken: lambda d: d.n, "other": lambda d: -d.n}
    for feature in (broken, [broken, "n"]):
        assert (
            r"\$ ^ ^ \$" in Drawn(ggplot(data) + gi.stat_pdp(model=models, feature=feature)).words
        )
