"""Whether every row's prediction always goes the way that it should."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import chain, product
from typing import Literal, NamedTuple, Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.progress import track
from geom_ice._utils.rounding import rounding_limit
from geom_ice.analysis.ranking import drop_constant_keys
from geom_ice.calls.call import Call, Request
from geom_ice.calls.checks import open_function_call
from geom_ice.calls.features import feature_names
from geom_ice.calls.sources import ModelSource
from geom_ice.engine.batches import Need, split_every
from geom_ice.features.feature import Feature
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import MODEL, SAMPLE, Keywords
from geom_ice.settings.rules import one_of

ACCEPTED = MODEL - {"observed"} | SAMPLE | {"reference", "n_grid"}
SIGNS = {"increasing": 1, "decreasing": -1}
N_POINTS = 200
CELLS_A_BATCH = 2_000_000


@documented(ACCEPTED)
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
    {diamonds}
    >>> worst = check_monotone(model, gems, {"carat": "increasing"}).iloc[0]
    >>> steps = {"spacing": "splits", "quantiles": (0, 1)}
    >>> (
    ...     ggplot(gems, aes(y="price"))
    ...     + stat_ice(data=gems.loc[[worst.row]], model=model, feature="carat", **steps)
    ...     + geom_vline(xintercept=[worst.start, worst.end], linetype="dashed")
    ... ).show()
    """
    if not isinstance(directions, Mapping) or not directions:
        raise TypeError('check_monotone() takes a dict, such as {"age": "increasing"}.')
    for direction in directions.values():
        one_of(*SIGNS).check("direction", direction)
    request = Request(model=model, data=data, names=feature_names([*directions]), settings=settings)
    call = open_function_call("check_monotone", ACCEPTED, request)
    checks = [
        Check(call, source, feature, directions[feature.name], *_grid(call, source, feature))
        for source, feature in product(call.models, call.features)
    ]
    if settings.get("n_grid") is not None and all(check.is_exact for check in checks):
        raise ValueError("A tree model is checked at its own splits. Leave out n_grid=.")
    records = list(chain(*track(map(_records, checks), len(checks), call.settings["progress"])))
    table = pd.DataFrame(records)
    for name in ("row", "start", "end"):
        if table[name].hasnans:  # which would turn whole numbers into floats
            table[name] = pd.Series([record[name] for record in records], dtype=object)
    return drop_constant_keys(table)


class Check(NamedTuple):
    """One feature of one model. It `is_exact` if the model tells no other values apart."""

    call: Call
    source: ModelSource
    feature: Feature
    direction: str
    grid: pd.Series
    is_exact: bool


def _grid(call: Call, source: ModelSource, feature: Feature) -> tuple[pd.Series, bool]:
    if not feature.is_ordered:
        raise ValueError(f"{feature.name!r} has no order. Make it an ordered categorical.")
    if feature.kind == "level":
        return feature.levels, all(fit.engine.model.has_trees for fit in source.fits)
    n_grid = call.settings.for_feature("n_grid", feature.name) or N_POINTS
    rule = replace(call.grid_rule(feature), quantiles=(0, 1), n_grid=n_grid)
    try:
        return source.grid(feature, replace(rule, spacing="splits")), True
    except ValueError:  # it has no trees that can be read, or more splits than a grid may have
        return source.grid(feature, rule), False


def _records(check: Check) -> list[dict[str, object]]:
    call, source, grid = check.call, check.source, check.grid
    everyone = np.arange(len(call.rows.frame))
    mean_curves, _ = source.block_predictor(Need(check.feature.points(grid)))

    # A model may extrapolate wildly towards a far row, which must not set the scale of rounding.
    in_bulk = np.ones(len(grid), dtype=bool)
    if check.feature.kind != "level" and not check.is_exact:
        numbers = check.feature.numbers(grid)
        low, high = check.feature.trimmed_range
        in_bulk = numbers == numbers.clip(low, high)
        in_bulk[np.abs(numbers - low).argmin()] = True  # a coarse grid may have no other

    def curves_and_falls(rows: Array) -> tuple[Array, Array]:
        """Return curves that should rise, and how far each point is below the highest before it."""
        curves = SIGNS[check.direction] * mean_curves(rows)
        falls = np.maximum.accumulate(curves, axis=1) - curves
        movement = np.ptp(curves[:, in_bulk], axis=1, keepdims=True)
        precision = 1e-10 if check.is_exact else 1e-6
        rounding = rounding_limit(np.abs(curves) + movement, np.fmax.reduce(movement), precision)
        return curves, np.where(falls <= rounding, 0, falls)

    def largest_falls(rows: Array) -> Array:
        return curves_and_falls(rows)[1].max(axis=1)

    batches = split_every(everyone, max(1, CELLS_A_BATCH // (len(grid) * len(source.outputs))))
    by_batch = track(map(largest_falls, batches), len(batches), call.settings["progress"])
    falls_by_output = np.concatenate(list(by_batch)).T
    if np.isnan(falls_by_output).all():
        raise ValueError(f"{source.name} predicts NaN for every row. Fill missing inputs.")

    records = []
    for i, (output, falls) in enumerate(zip(source.outputs, falls_by_output, strict=True)):
        worst_row = np.nanargmax(falls, keepdims=True)
        where: dict[str, object] = dict.fromkeys(["row", "start", "end"])
        if falls[worst_row] > 0:
            curve, curve_falls = (values[0, :, i] for values in curves_and_falls(worst_row))
            end = int(curve_falls.argmax())
            start = end - int(curve[end::-1].argmax())  # the last peak before it
            label = call.rows.labels(worst_row)[0]
            where = {"row": label, "start": grid.iloc[start], "end": grid.iloc[end]}
        records.append(
            {
                "model": source.name,
                "output": output.name,
                "feature": check.feature.name,
                "direction": check.direction,
                "rows": int((falls >= 0).sum()),
                "violations": int((falls > 0).sum()),
                "worst": np.nanmax(falls),
                **where,
                "exact": check.is_exact,
            }
        )
    return records
