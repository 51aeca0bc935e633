"""What `plot_overview` draws."""

import pickle

import pandas as pd
import pytest
from drawing import DATA, Drawn, model
from oracles import close, values

import geom_ice as gi


@pytest.mark.parametrize("top", [1, 4])
def test_overview(top):
    data = DATA[["a", "b", "k", "g"]]
    drawn = Drawn(gi.plot_overview(model, data, top))
    ranked = gi.rank_features(model, data).feature.tolist()
    assert drawn.panels.feature.tolist() == ranked[:top]
    assert len({ax.get_ylim() for ax in drawn.axes}) == 1
    close(drawn.lines(0)[0, :, 1], values(gi.pdp(model, data, ranked[0], center="mean")))


def test_overview_cuts_many_levels_and_says_so():
    data = pd.DataFrame({"town": [f"t{i}" for i in range(30) for _ in range(i + 1)]})
    drawn = Drawn(gi.plot_overview(lambda d: d.town.str.len(), data))
    assert drawn.ticks() == [f"t{i}" for i in range(10, 30)]
    assert "town\nimportance 0.32 (20 of 30 levels)" in drawn.words


def test_overview_of_more_levels_than_a_grid_may_have_and_pickled():
    towns = [f"t{i}" for i in range(1500)] + [f"t{i}" for i in range(12)]
    plot = gi.plot_overview(length_of_town, pd.DataFrame({"town": towns}), max_levels=12)
    drawn = Drawn(pickle.loads(pickle.dumps(plot)))
    assert set(drawn.ticks()) == {f"t{i}" for i in range(12)}
    assert any(word.endswith("(12 of 1,500 levels)") for word in drawn.words)


def length_of_town(d):
    return d.town.str.len()
