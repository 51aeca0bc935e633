"""A geom written outside the package, with public names only."""

import inspect
import pydoc

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import statsmodels.formula.api as smf
from matplotlib.collections import PolyCollection

from geom_ice import Geom, geom_pdp_contour, pdp, stat_pdp

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"a": RNG.uniform(0, 3, 60), "g": ["u", "v"] * 30})
DATA["y"] = 2 * DATA.a + RNG.normal(size=60)
CALL = {"model": smf.ols("y ~ a + g", DATA).fit(), "feature": "a", "grid": [0, 1, 3], "se": True}
EXPECTED = pdp(CALL["model"], DATA, "a", grid=[0, 1, 3], se=True).to_frame()


class geom_outside_step(Geom, p9.geom_step):
    STAT = stat_pdp


class geom_plain_step(p9.geom_step):
    pass


def draw(layer):
    return (p9.ggplot(DATA) + layer).draw().axes[0]


def bands(ax):
    polygons = [artist for artist in ax.collections if isinstance(artist, PolyCollection)]
    return [path.vertices for artist in polygons for path in artist.get_paths()]


@pytest.mark.parametrize(
    "make_layer",
    [
        geom_outside_step,
        lambda **arguments: stat_pdp(geom=geom_outside_step, **arguments),
        lambda **arguments: stat_pdp(geom=geom_plain_step, **arguments),
    ],
    ids=["alone", "in a stat", "plotnine's only"],
)
@pytest.mark.parametrize(
    ("arguments", "x"), [({}, [0, 1, 1, 3, 3, 3]), ({"direction": "mid"}, [0, 0.5, 0.5, 2, 2, 3])]
)
def test_a_step_geom_has_a_stepped_band(make_layer, arguments, x):
    ax = draw(make_layer(**CALL, **arguments))
    (band,) = bands(ax)
    np.testing.assert_allclose(band[:6], np.c_[x, EXPECTED.lower.repeat(2)])
    np.testing.assert_allclose(band[6:12][::-1], np.c_[x, EXPECTED.upper.repeat(2)])
    (line,) = ax.lines
    np.testing.assert_allclose(np.unique(line.get_ydata()), EXPECTED.prediction)


def test_each_group_has_a_band():
    assert len(bands(draw(geom_outside_step(p9.aes(color="g"), **CALL)))) == 2


def test_a_geom_that_draws_its_own_band_gets_no_other():
    class geom_banded(Geom, p9.geom_line):
        STAT = stat_pdp
        DRAWS_BAND = True

    assert bands(draw(geom_banded(**CALL))) == []


def test_a_geom_with_ymin_is_given_the_band():
    class geom_outside_ribbon(Geom, p9.geom_ribbon):
        STAT = stat_pdp

    (band,) = bands(draw(geom_outside_ribbon(**CALL)))
    np.testing.assert_allclose(np.unique(band[:, 1]), np.unique(EXPECTED[["lower", "upper"]]))


def test_parameters_and_aesthetics_are_inherited():
    class geom_tuned_step(geom_outside_step):
        DEFAULT_PARAMS = {"extra": 1}

    params = geom_tuned_step(**CALL, extra=2).params
    assert (params["direction"], params["extra"], params["position"]) == ("hv", 2, "identity")
    assert geom_tuned_step.DEFAULT_AES == p9.geom_step.DEFAULT_AES


def test_help_lists_the_settings_of_the_stat_and_of_the_geom():
    assert {"model", "se", "direction"} <= set(inspect.signature(geom_outside_step).parameters)
    assert "direction : " in pydoc.render_doc(geom_outside_step)


def test_it_draws_the_frame_of_a_result():
    frame = pdp(CALL["model"], DATA, "a", by="g").to_frame()
    assert len(draw(geom_outside_step(data=frame, stat="identity")).lines) == 2


def test_a_missing_or_foreign_stat_is_refused():
    with pytest.raises(TypeError, match="STAT = stat_pdp"):
        type("geom_without_stat", (Geom, p9.geom_step), {})(**CALL)
    with pytest.raises(TypeError, match="subclass of Stat"):
        type("geom_of_counts", (Geom, p9.geom_step), {"STAT": p9.stat_count})


def test_its_own_parameters_are_not_held_to_the_rules_of_ours():
    class geom_styled(geom_outside_step):
        DEFAULT_PARAMS = {"bins": "auto", "style": "plain"}

    class geom_outside_contour(geom_pdp_contour):
        pass

    draw(geom_styled(**CALL, bins="few", style="fancy"))
    draw(geom_styled(data=EXPECTED, stat="identity", bins="few"))
    assert "contour" not in geom_styled.__doc__
    with pytest.raises(ValueError, match="bins="):
        geom_outside_contour(bins="few")


def test_a_geom_that_dodges_needs_no_width():
    class geom_dodged(Geom, p9.geom_point):
        STAT = stat_pdp
        DEFAULT_PARAMS = {"position": "dodge"}

        def setup_data(self, data):
            return data.assign(xmin=data.x - 0.4, xmax=data.x + 0.4)

    layers = [geom_dodged(model=CALL["model"], feature="g"), geom_dodged(summary="median")]
    x = [points.get_offsets()[:, 0] for points in draw(layers).collections]
    np.testing.assert_allclose(np.sort(np.ravel(x)), [0.775, 1.225, 1.775, 2.225])
