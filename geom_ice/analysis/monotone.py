"""Whether every row's prediction always goes the way that it should."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import chain, product
from typing import Literal, Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.progress import track
from geom_ice.analysis.ranking import tidy
from geom_ice.calls.call import Study
from geom_ice.calls.sources import NamedModel
from geom_ice.effects.explain import open_call
from geom_ice.engine.batches import in_pieces
from geom_ice.engine.curves import keep_whole
from geom_ice.features.feature import Feature
from geom_ice.features.grids import make_grid
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import MODEL, Keywords
from geom_ice.settings.rules import one_of

TAKEN = MODEL - {"observed"} | {"reference", "sample", "random_state", "n_grid"}
SIGNS = {"increasing": 1, "decreasing": -1}
COLUMNS = ["feature", "direction", "rows", "violations", "worst", "row", "start", "end", "exact"]
POINTS, CELLS_AT_ONCE = 200, 2_000_000


@documented(TAKEN)
def check_monotone(
    model: Fitted,
    data: UserFrame,
    directions: Mapping[Hashable, Literal["increasing", "decreasing"]],
    **settings: Unpack[Keywords],
) -> pd.DataFrame:
    """Check that every row's curve goes one way, over the whole range of the data.

    Returns a frame with a row for each feature: `direction`; the `rows` checked; `violations`, the
    rows whose curve ever goes the other way; `worst`, the furthest that any goes from its best
    value so far, with that `row`'s index label and the feature's values at the `start` and `end`;
    and `exact`. That is true if a tree model's own splits were used, so that no move can be missed.
    Other models are checked on `n_grid` points, by default 200. With several models or outputs,
    there are also `model` or `output` columns.

    Parameters
    ----------
    directions
        `{feature: "increasing" or "decreasing"}`. Flat stretches are allowed.

    Examples
    --------
    {setup}
    >>> worst = check_monotone(forest, titanic, {"age": "decreasing"}).iloc[0]
    >>> row = titanic.loc[[worst.row]]
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + stat_ice(data=row, model=forest, feature="age", spacing="splits", quantiles=(0, 1))
    ...     + geom_vline(xintercept=[worst.start, worst.end], linetype="dashed")
    ... ).show()

    On a frame small enough to check by hand:

    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [0, 1, 2], "z": [1, 1, -2]})
    >>> found = check_monotone(lambda d: d.x * d.z, data, {"x": "increasing"})
    >>> found[["violations", "worst", "row", "start", "end"]]
       violations  worst  row  start  end
    0           1    4.0    2      0    2
    """
    if not isinstance(directions, Mapping) or not directions:
        raise TypeError('check_monotone() takes a dict, such as {"age": "increasing"}.')
    for direction in directions.values():
        one_of(*SIGNS).check("direction", direction)
    study = open_call(
        "check_monotone", TAKEN, model, data, [(name,) for name in directions], settings
    )
    features = [feature for (feature,) in study.feature_sets]
    pairs = list(product(study.models, features))
    checks = (_records(study, *pair, directions[pair[1].name]) for pair in pairs)
    records = track(checks, len(pairs), study.settings["progress"])
    return tidy(list(chain(*records)), COLUMNS, as_given=("row", "start", "end"))


def _grid(study: Study, model: NamedModel, feature: Feature) -> tuple[pd.Series, bool]:
    """The values to check, and whether they are all that the model can tell apart."""
    dtype = feature.like.dtype
    if feature.holds == "level" and dtype.kind != "b" and not getattr(dtype, "ordered", False):
        raise ValueError(f"{feature.name!r} has no order. Make it an ordered categorical.")
    if feature.kind == "level":
        return feature.levels, all(engine.model.n_trees for engine in model.engines)
    question = study.question(model, (feature,))
    count = question.setting("n_grid", feature) or POINTS
    rule = replace(question.rule(feature), quantiles=(0, 1), n_grid=count)
    try:
        return make_grid(feature, replace(rule, spacing="splits"), question.splits), True
    except ValueError:  # it has no trees that can be read, or more splits than a grid may have
        return make_grid(feature, rule, question.splits), False


def _records(
    study: Study, model: NamedModel, feature: Feature, direction: str
) -> list[tuple[object, ...]]:
    (grid, is_exact), everyone = _grid(study, model, feature), np.arange(len(study.frame))
    points = feature.points(grid)
    paths = [engine.choose(points, len(everyone) * len(grid)) for engine in model.engines]

    def curves(rows: Array) -> Array:
        """Turned so that they should rise."""
        fits = (
            np.concatenate(list(engine.run(path, rows, keep_whole)))
            for engine, path in zip(model.engines, paths, strict=True)
        )
        return sum(fits, np.zeros(1)) * (SIGNS[direction] / len(paths))

    def worst_falls(rows: Array) -> Array:
        own = curves(rows)
        falls = _falls(own).max(axis=1)
        rounding = (1e-10 if is_exact else 1e-6) * np.abs(own).max(axis=1)
        return np.where(falls <= rounding, 0, falls)

    pieces = in_pieces(everyone, max(1, CELLS_AT_ONCE // (len(grid) * len(model.outputs))))
    worst = np.concatenate(
        list(track(map(worst_falls, pieces), len(pieces), study.settings["progress"]))
    )
    records: list[tuple[object, ...]] = []
    if np.isnan(worst).all():
        raise ValueError(f"{model.name} predicts NaN for every row. Fill missing inputs.")
    for position, output in enumerate(model.outputs):
        falls, place = worst[:, position], (None, None, None)
        if falls[row := int(np.nanargmax(falls))] > 0:
            curve = curves(np.array([row]))[:, :, position]
            end = int(_falls(curve).argmax())
            start = end - int(curve[0, end::-1].argmax())  # the last point at its best
            place = study.whole.index[study.rows[row]], grid.iloc[start], grid.iloc[end]
        counts = int((falls >= 0).sum()), int((falls > 0).sum())
        records.append(
            (
                model.name,
                output.name,
                feature.name,
                direction,
                *counts,
                falls[row],
                *place,
                is_exact,
            )
        )
    return records


def _falls(curves: Array) -> Array:
    """How far each point lies below the highest before it."""
    return np.maximum.accumulate(curves, axis=1) - curves
