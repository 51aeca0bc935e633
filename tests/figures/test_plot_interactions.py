"""What `plot_interactions` draws."""

import pytest
from drawing import DATA, Drawn, faults_of, model
from oracles import close
from policies import GLM, POLICIES, bent

import geom_ice as gi


def test_the_matrix_keeps_the_order_of_its_models():
    drawn = Drawn(gi.plot_interactions({"z": model, "a": model}, DATA, top=2, sample=30))
    assert drawn.panels["model"].tolist() == ["z", "a"]


def test_the_interaction_matrix():
    plot = gi.plot_interactions(bent, POLICIES, top=3, labels={"age": "Age ($ to $)"})
    cells = plot.data.set_index(["feature", "feature2"])["size"]
    ranks = gi.rank_features(bent, POLICIES).set_index("feature").importance
    pair = gi.h_statistic(bent, POLICIES, [("age", "sex")]).strength.iloc[-1]
    close(
        [cells["age", "age"], cells["age", "sex"], cells["age", "area"]],
        [ranks.age, pair, 0],
    )
    assert len(cells) == 6 and faults_of(plot) == []
    assert (
        len(Drawn(gi.plot_interactions({"a": bent, "b": bent}, POLICIES, 2, sample=50)).axes) == 2
    )


@pytest.mark.parametrize("top", [2, 3])
def test_a_small_matrix_has_room_to_say_that_it_shows_rates(top):
    plot = gi.plot_interactions(GLM, POLICIES, top, per="years", sample=50)
    assert "per unit of years" in plot.labels.caption.replace("\n", " ")
    assert faults_of(plot) == []
