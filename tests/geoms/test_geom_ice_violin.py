"""What `geom_ice_violin` draws."""

import numpy as np
import pytest
from drawing import BY_LEVEL, DATA, Drawn, model
from oracles import close, uniform
from plotnine import aes, ggplot, scale_y_log10

import geom_ice as gi


@pytest.mark.parametrize("is_weighted", [False, True])
def test_violins_of_many_rows_keep_their_ends_and_quantiles(is_weighted):
    data = uniform(["x"], 30_001).assign(
        level=list("ab") * 15_000 + ["a"], w=lambda d: 1 + (d.x > 0)
    )
    mapping, shares = aes(weight="w") if is_weighted else aes(), [0.1, 0.5]
    layer = gi.geom_ice_violin(
        model=lambda d: 10 ** (d.x**3 + (d.level == "b")), feature="level", draw_quantiles=shares
    )
    built = Drawn(ggplot(data, mapping) + layer + scale_y_log10()).layers[0]
    logs = data.x.repeat(data.w if is_weighted else 1) ** 3
    for shift, (_, violin) in enumerate(built.groupby("x")):
        close(violin.y[violin.is_quantile], shift + np.quantile(logs, shares))
        close(violin.y.agg(["min", "max"]), shift + logs.agg(["min", "max"]))
        body = violin[~violin.is_quantile]
        close(np.average(body.y, weights=body.density), shift + logs.mean(), 0.01)


def test_violins_span_the_curves_and_mark_the_median():
    plot = ggplot(DATA) + gi.stat_ice(model=model, feature="g", max_curves=5)
    drawn = Drawn(plot)
    close(drawn.boxes()[:, [1, 3]].T, [BY_LEVEL.min(axis=0), BY_LEVEL.max(axis=0)])
    close(drawn.lines()[:, 0, 1], np.median(BY_LEVEL, axis=0))
    dodged = Drawn(plot + aes(fill="side")).boxes()
    dodged = dodged[dodged[:, 0].argsort()]
    assert len(dodged) == 6
    assert (dodged[1:, 0] > dodged[:-1, 2]).all()
