"""Holds a model against a plain loop over its own predictions, through every statistic."""

import numpy as np
from oracles import close, grid_of, loop, values

from geom_ice import ale, ice, pdp, rank_features


def assert_like_a_loop(model, predict, data, features, tolerance=1e-8, **settings):
    """`predict` takes `data` as it is. The model gets other columns, in another order."""
    shown = data.assign(extra="x").iloc[:, ::-1].set_axis(np.arange(len(data))[::-1] // 2)

    def by_loop(feature, grid):  # (outputs, rows, points)
        curves = loop(
            lambda d: np.reshape(np.asarray(predict(d)), (len(d), -1)), data, feature, grid
        )
        return curves.transpose(2, 0, 1)

    for feature in features:
        curves = ice(model, shown, feature, n_grid=5, **settings)
        expected = by_loop(feature, grid_of(curves))
        close(values(curves), expected.ravel(), tolerance)
        means = expected.mean(axis=1)
        close(values(pdp(model, shown, feature, n_grid=5, **settings)), means.ravel(), tolerance)
        assert np.ptp(means[-1]) > 1e-4

    number = features[0]
    edges = data[number].quantile([0, 0.5, 1], interpolation="lower").to_numpy()
    steps, is_high = np.diff(by_loop(number, edges)), (data[number] > edges[1]).to_numpy()
    rises = np.c_[steps[:, ~is_high, 0].mean(axis=1), steps[:, is_high, 1].mean(axis=1)]
    effects = values(ale(model, shown, number, grid=edges, **settings))
    close(np.diff(effects.reshape(-1, 3)), rises, tolerance)

    def outputs(d):
        return np.asarray(predict(d.reset_index(drop=True)[list(data)]))

    ranks, by_function = (
        rank_features(subject, shown, features, n_grid=5, **options)
        for subject, options in ((model, settings), (outputs, {}))
    )
    close(np.sort(ranks.importance), np.sort(by_function.importance), tolerance)
    return repr(curves)
