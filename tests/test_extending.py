"""A statistic and a kind of model, defined outside the package from its public names alone."""

import pickle

import numpy as np
import pandas as pd
import pytest
from drawing import DATA, Drawn, model
from oracles import close, loop, values
from plotnine import aes, facet_wrap, ggplot
from plotnine.exceptions import PlotnineWarning

from geom_ice import (
    Model,
    Output,
    PointStatistic,
    Quantity,
    Stat,
    Statistic,
    ale,
    autoplot,
    explain,
    ice,
    pdp,
    register_model,
    stat_ice,
    stat_pdp,
)


class Reach(Statistic):
    name = "reach"
    reading = "Each value is the width of the middle curves."
    settings = Statistic.GRID | Statistic.SHAPE
    defaults = {"share": 1.0}

    def compute(self, question):
        tail = (1 - question.settings["share"]) / 2
        return question.summarise(
            lambda curves, _: np.ptp(np.quantile(curves, [tail, 1 - tail], 0), 0)
        )

    def wording(self, quantity, settings):
        return f"reach of {quantity}"


class stat_reach(Stat):
    STATISTIC = Reach()


class Count(Statistic):
    name = "rows so far"
    needs_model = False

    def compute(self, question):
        (grid,), column = question.grids(), question.data[question.features[0].name].to_numpy()
        counts = [(column[rows, None] <= grid.to_numpy()).sum(axis=0) for rows in question.groups]
        return question.effect((grid,), {"prediction": np.array(counts, float)[:, :, None]})

    def wording(self, quantity, settings):
        return self.name


class stat_rows_so_far(Stat):
    STATISTIC = Count()


class Decay:
    """Another library's model, which goes by position and has no `predict`."""

    rates = pd.Series({"k": 0.01, "b": 0.1})

    def survival(self, inputs, years):
        return np.exp(-np.outer(inputs @ self.rates.to_numpy(), years))


SURVIVAL = Quantity("chance of surviving", ["chance of surviving {time} years"], limits=(0, 1))


@register_model(Decay)
class DecayModel(Model):
    def describe(self, data):
        self.inputs = self.pick_inputs(data, list(self.fitted.rates.index))
        self.outputs = [Output(years, SURVIVAL, time=years) for years in (2, 5)]

    def predict(self, frame):
        return self.fitted.survival(frame.to_numpy(), [output.time for output in self.outputs])


CURVES = loop(model, DATA, "k", range(6))


def test_a_statistic_as_a_function():
    result = explain(Reach(), model, DATA, "k", by="side", share=0.5, observed="y")
    quartiles = np.quantile(CURVES[DATA.side == "left"], [0.25, 0.75], axis=0)
    close(result.to_frame().query("side == 'left'").prediction, quartiles[1] - quartiles[0])
    assert repr(result).startswith("reach of predicted y over 'k'\nmodel; 90 rows, 6 points")
    assert Reach.reading in repr(result)
    drawn = Drawn(autoplot(pickle.loads(pickle.dumps(result))))
    close(drawn.lines(0)[:, :, 1].ravel(), values(result))
    assert {"Reach of predicted y", "left", "right"} <= drawn.words


def test_a_statistic_as_a_layer():
    drawn = Drawn(ggplot(DATA) + stat_reach(model=model, feature=["k", "g"]) + facet_wrap("side"))
    close(drawn.lines(panel=0)[0, :, 1], np.ptp(CURVES[DATA.side == "left"], axis=0))
    assert len(drawn.axes) == 4
    assert "Reach of prediction" in drawn.words
    assert "share" in stat_reach.__init__.__signature__.parameters


def test_a_statistic_over_other_layers_and_stored_curves():
    live = ggplot(DATA) + stat_ice(model=model, feature="k", center=True)
    for plot in (live, autoplot(ice(model, DATA, "k", center=True))):
        drawn = Drawn(plot + stat_reach())
        close(drawn.layers[-1].y, np.ptp(CURVES - CURVES[:, :1], axis=0))
        assert "reach" in drawn.words


def test_a_statistics_errors():
    with pytest.raises(TypeError, match=r"se= does not apply to explain\(\)"):
        explain(Reach(), model, DATA, "k", se=True)
    with pytest.raises(TypeError, match="Did you mean 'share'"):
        stat_reach(shares=0.5)
    with pytest.raises(TypeError, match="no setting 'share'"):
        stat_pdp(share=0.5)
    with pytest.raises(TypeError, match=r"stat_reach\(\) takes no weights"):
        Drawn(ggplot(DATA, aes(weight="b")) + stat_reach(model=model, feature="k"))
    with pytest.raises(ValueError, match="cannot give PDP from reach"):
        Drawn(autoplot(explain(Reach(), model, DATA, "k")) + stat_pdp())
    with pytest.warns(PlotnineWarning, match="stat_reach: Removed 1 rows"):
        Drawn(ggplot(DATA) + stat_reach(model=lambda d: d.k.where(d.b != DATA.b[0]), feature="k"))
    with pytest.raises(ValueError, match="put it in `defaults`"):
        type("Careless", (Statistic,), {"settings": {"share"}})


def test_a_statistic_without_a_model():
    expected = DATA.k.value_counts().sort_index().cumsum()
    result = explain(Count(), None, DATA, "k")
    close(values(result), expected)
    assert list(result.to_frame()) == ["feature", "value", "prediction"]
    for plot in (autoplot(result), ggplot(DATA) + stat_rows_so_far(feature="k")):
        drawn = Drawn(plot)
        close(drawn.lines(0)[0, :, 1], expected)
        assert "Rows so far" in drawn.words


class Residuals(PointStatistic):
    name = "residuals"
    defaults = {"bins": "auto"}  # which geom_pdp_contour has too, as a whole number

    def compute(self, question):
        predicted = question.predict(question.data)
        return question.points(question.observed() - predicted, fitted=predicted)

    def wording(self, quantity, settings):
        return "residual"


class stat_residuals(Stat):
    STATISTIC = Residuals()


MANY = DATA.sample(3000, replace=True, random_state=0).set_axis(range(5000, 2000, -1))
RESIDUALS = MANY.y - model(MANY)


def test_a_point_a_row_as_a_function():
    result = explain(Residuals(), model, MANY, "b", observed="y", by="side")
    frame = result.to_frame().set_index("row")
    close(frame.prediction, RESIDUALS)
    close(frame[["value", "fitted"]], np.c_[MANY.b, model(MANY)])
    assert frame.side.equals(MANY.side.rename_axis("row"))
    assert len(Drawn(autoplot(result)).layers[0]) == 3000


def test_a_point_a_row_as_a_layer():
    plot = ggplot(MANY, aes(y="y", color="side")) + stat_residuals(model=model, feature=["b", "g"])
    drawn = Drawn(plot)
    points = drawn.layers[0].query("PANEL == 1").set_index("row").loc[MANY.index]
    close(points[["x", "y"]], np.c_[MANY.b, RESIDUALS])
    assert sum(len(dots.get_offsets()) for dots in drawn.axes[0].collections) == 3000
    assert points.groupby(MANY.side).color.nunique().tolist() == [1, 1]
    assert drawn.ticks(panel=1) == list(DATA.g.cat.categories)
    assert "Residual" in drawn.words


def test_a_point_without_a_value_is_left_out_and_counted():
    gaps = DATA.assign(y=DATA.y.where(DATA.k > 0))
    result = explain(Residuals(), model, gaps, "b", observed="y")
    assert result.diagnostics.left_out == (DATA.k == 0).sum()
    assert result.to_frame().row.tolist() == DATA.index[DATA.k > 0].tolist()
    with pytest.raises(ValueError, match="Pass observed="):
        explain(Residuals(), model, DATA, "b")


def test_a_setting_of_a_statistic_is_its_own():
    assert stat_residuals(bins="sturges").spec.settings == {"bins": "sturges"}


def test_a_curve_a_row():
    class Doubled(Statistic):
        name = "doubled"
        per_row = True
        geoms = ("ice", "ice")

        def compute(self, question):
            (grid,), rows = question.grids(), np.concatenate(question.groups)
            curves = [question.predict(question.data.assign(k=k))[rows] for k in grid]
            return question.effect((grid,), {"prediction": 2 * np.stack(curves, 1)}, units=rows)

    close(values(explain(Doubled(), model, DATA, "k")), 2 * CURVES.ravel())
    Doubled.per_row = False
    with pytest.raises(TypeError, match="must return GroupCurves"):
        explain(Doubled(), model, DATA, "k")


def surviving(data, years=5):
    return np.exp(-years * (0.01 * data.k + 0.1 * data.b))


def test_a_model_in_the_functions():
    result = pdp(Decay(), DATA, "k", output=5)
    close(values(result), loop(surviving, DATA, "k", range(6)).mean(axis=0))
    close(values(ale(Decay(), DATA, "b", output=5)), values(ale(surviving, DATA, "b")))
    assert repr(result).startswith("PDP of chance of surviving 5 years over 'k'\nDecay;")
    assert "Chance of surviving 5 years" in Drawn(autoplot(result)).words


def test_a_model_in_layers():
    plot = ggplot(DATA) + stat_pdp(model=Decay(), feature="k")
    assert {"Chance of surviving", "time", "2", "5"} <= Drawn(plot).words
    panels = Drawn(plot + facet_wrap("output"))
    close(panels.lines(panel=1)[0, :, 1], loop(surviving, DATA, "k", range(6)).mean(axis=0))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"feature": "a"}, "Decay does not take 'a'"),
        ({"data": DATA[["k"]]}, "Decay takes 'b', which is not a column"),
        ({"output": 3}, "not an output of Decay"),
        ({"response": "link"}, "Decay has no response='link'"),
        ({"offset": 1}, "Decay cannot take offset="),
        ({"se": True}, "how Decay varies"),
    ],
)
def test_a_models_errors(changes, message):
    with pytest.raises(ValueError, match=message):
        pdp(**{"model": Decay(), "data": DATA, "feature": "k"} | changes)
