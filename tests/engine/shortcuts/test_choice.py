"""The path depends on the job alone, so the same call always gives the same bytes."""

from io import BytesIO

import pytest
from oracles import simulated, values
from plotnine import ggplot
from xgboost import XGBRegressor

from geom_ice import ice, stat_ice, stat_pdp

DATA, Y = simulated(1000)
X = DATA[["a", "b", "k"]]


@pytest.fixture(scope="module")
def booster():
    return XGBRegressor(n_estimators=40, max_depth=3).fit(X, Y)


@pytest.mark.parametrize(
    ("n_rows", "path", "reason"),
    [
        (99, "general", "too small for a shortcut"),
        (999, "general", "too small to repay starting the tree sweep"),
        (1000, "tree sweep", "matched the model"),  # 1,000 rows x 50 points x 40 trees
    ],
)
def test_identical_calls_take_one_path_and_give_the_same_bytes(booster, n_rows, path, reason):
    results = [ice(booster, X[:n_rows], "a", n_grid=50) for _ in range(12)]
    assert {result.diagnostics.path for result in results} == {path}
    assert reason in results[0].diagnostics.reason
    assert len({values(result).tobytes() for result in results}) == 1


def test_a_saved_figure_does_not_depend_on_earlier_calls(booster):
    def save():
        file = BytesIO()
        plot = ggplot(X[:200]) + stat_ice(model=booster, feature="a") + stat_pdp()
        plot.save(file, "png", dpi=50, verbose=False)
        return file.getvalue()

    before = save()
    assert ice(booster, X, "a").diagnostics.path == "tree sweep"
    assert save() == before
