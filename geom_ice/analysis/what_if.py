"""Which features move a row's prediction, and what would change its decision."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame, read_frame
from geom_ice._utils.messages import require
from geom_ice.analysis.candidates import Candidates
from geom_ice.analysis.sweeps import Decider, Sweep
from geom_ice.calls.call import Call, Request
from geom_ice.calls.checks import open_function_call
from geom_ice.calls.features import names_or_all
from geom_ice.calls.lazy import collect_lazy
from geom_ice.effects.result import MixedArray
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import MODEL, Keywords, Names
from geom_ice.settings.rules import Rule, is_number, is_vector, one_of

ACCEPTED = MODEL | {"categorical", "dummies", "grid", "limits", "quantiles", "n_grid", "fade"}
MAX_LINES = 10_000_000
VALUE_COLUMNS = ["value", "low_at", "high_at", "crosses_at"]

Directions = Mapping[Any, Literal["up", "down"]] | None


@documented(ACCEPTED)
def what_if(  # type: ignore[misc]  # `reference` is required here
    model: Fitted,
    row: UserFrame,
    reference: UserFrame,
    features: Names = None,
    threshold: float | None = None,
    *,
    directions: Directions = None,
    **settings: Unpack[Keywords],
) -> pd.DataFrame:
    """Find how far each feature could move a row's prediction, and what would change a decision.

    Returns a frame with a line for each feature, the largest swing first. It has the row's `value`
    and `prediction`. `low` and `high` are the least and greatest prediction as that feature alone
    moves, and `low_at` and `high_at` say where. Several rows, models or outputs add the column
    `row`, `model` or `output`. With more than two classes, the lines follow the row's own class.

    `crosses_at` is the nearest possible value at which the model's own `predict` gives another
    decision, or missing if there is none. The decision is the side of `threshold`, on which a
    prediction counts as below. Without one it is a classifier's class, and `becomes` names the new
    class. If the row lacks a value, the search starts from the median. Of levels with no order,
    the commonest is taken. With `fade=True`, only values that are realistic for the row count.

    A number moves in the data's step, over the range of the reference data or within `limits=`.
    The step is the largest unit of which all reference values are multiples, such as 12 for terms
    of 12, 24 and 60. Without one it is a power of ten near 1/10,000 of the range, or finer where
    the splits of trees are closer. `grid=` lists other values.

    `exact` is true if no possible value can have been missed: all were tried, or the model is made
    of trees. Otherwise `n_grid` values are tried, by default 200, with as many observed ones, and a
    crossing among them is narrowed down.

    Parameters
    ----------
    row
        A frame of one row or many, or a Series.
    reference
        The data that the features' ranges, steps and levels come from, such as the training set.
    features
        The features to move. By default all of the model's inputs.
    threshold
        The prediction at which a decision changes, such as 0.5.
    directions
        `{feature: "up" or "down"}`: the only way that a number, a date or an ordered level may go.

    Examples
    --------
    {titanic}
    >>> table = what_if(forest, titanic.loc[700], titanic)
    >>> table[["feature", "value", "crosses_at", "becomes"]].head(1)
      feature value crosses_at becomes
    0     sex  male     female       1
    >>> (
    ...     ggplot(table, aes("reorder(feature, high - low)", "prediction"))
    ...     + geom_pointrange(aes(ymin="low", ymax="high"))
    ...     + coord_flip()
    ...     + labs(x="")
    ... ).show()
    """
    request = rows_request(model, row, reference, features, settings)
    call = open_function_call("what_if", ACCEPTED | {"reference"}, request)
    return swing_table(call, sweep_all(call, threshold, directions, is_named=features is not None))


def rows_request(
    model: Fitted, row: Any, reference: UserFrame, features: Names, settings: Mapping[str, Any]
) -> Request:
    """Make a request for some rows, with the dtypes that their columns have in the reference."""
    is_record = isinstance(row, pd.Series | Mapping)
    if is_record:
        label = getattr(row, "name", None)
        row = pd.DataFrame([dict(row)], index=None if label is None else [label])
    row, options = collect_lazy(model, row, {**settings, "reference": reference}, features)
    known, kind = read_frame(options["reference"], "reference")
    frame, row_kind = read_frame(row, "row")
    frame, kind = frame.copy(deep=False), kind if is_record else row_kind
    for name, dtype in known.dtypes.items():
        if name in frame and frame[name].dtype != dtype:
            frame[name] = _like(frame[name], known[name]).array
    observed: Any = settings.get("observed")
    if is_vector(observed) and len(observed) == len(known):  # it only names the axis
        options["observed"] = pd.Series(np.nan, frame.index, name=getattr(observed, "name", None))
    data = frame if kind is None else kind.restore(frame)
    return Request(model=model, data=data, names=names_or_all(features), settings=options)


def _like(column: pd.Series, reference: pd.Series) -> pd.Series:
    """Give a column the dtype of the reference's, unless that would change a value."""
    present = column.dropna().astype(object)
    if isinstance(reference.dtype, pd.CategoricalDtype):
        is_known = present.isin(reference.cat.categories).all()
        return column.astype(object).astype(reference.dtype) if is_known else column
    with suppress(TypeError, ValueError, OverflowError):
        cast = present.astype(reference.dtype)
        if (cast.astype(object) == present).all():  # integers, if some are missing, become floats
            return cast.set_axis(np.flatnonzero(column.notna())).reindex(range(len(column)))
    return column


class Found(NamedTuple):
    """One model's sweep of one feature."""

    decider: Decider
    sweep: Sweep


def sweep_all(
    call: Call, threshold: float | None, directions: Directions, *, is_named: bool
) -> list[Found]:
    """Sweep the features of a call for each model. Unless they are named, only those that vary."""
    if threshold is not None:
        Rule(is_number, "a number").check("threshold", threshold)
    _check_directions(call, directions)
    features = [feature for feature in call.features if is_named or feature.varies]
    if not features:
        raise ValueError("No input of the model varies in reference. Pass the training data.")
    deciders = [Decider(call, source, threshold) for source in call.models]
    per_row = sum(1 if each.follows_own_class else len(each.source.outputs) for each in deciders)
    n_lines = len(call.rows.frame) * per_row * len(features)
    if n_lines > MAX_LINES:
        raise ValueError(
            f"The table would have {n_lines:,} lines; the limit is {MAX_LINES:,}. Pass the rows a "
            "part at a time, or name fewer features=."
        )
    return [
        Found(decider, sweep)
        for decider in deciders
        for sweep in decider.sweep(features, directions or {})
    ]


def _check_directions(call: Call, directions: Directions) -> None:
    if not isinstance(directions, Mapping | None):
        raise TypeError('directions= takes a dict by feature, such as {"debt": "down"}.')
    features = {feature.name: feature for feature in call.features}
    for name, direction in (directions or {}).items():
        require(name, features, "The key of directions=", "a feature that is moved")
        one_of("up", "down").check("directions", direction)
        if not features[name].is_ordered:
            raise ValueError(
                f"{name!r} has no order to go {direction} in. Make it an ordered categorical, or "
                "list its allowed levels with grid=."
            )


def swing_table(call: Call, found: Sequence[Found]) -> pd.DataFrame:
    """Return the table of `what_if`."""
    parts = [_columns(*each) for each in found]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order = np.lexsort([columns["low"] - columns["high"], columns["row"]])
    columns = {name: values[order] for name, values in columns.items()}
    deciders = {decider for decider, _ in found}
    is_needed = {
        "row": len(call.rows.frame) > 1,
        "model": len(deciders) > 1,
        "output": any(each.follows_own_class for each in deciders)
        or len({output.name for output in call.outputs}) > 1,
        "crosses_at": any(each.judge for each in deciders),
        "becomes": any(each.judge and each.threshold is None for each in deciders),
    }
    are_numbers = all(sweep.candidates.feature.kind == "number" for _, sweep in found)
    table: dict[str, object] = {}
    for name, values in columns.items():
        if not is_needed.get(name, True):
            continue
        if name == "row":
            table[name] = call.rows.labels(values)
        elif name == "becomes" or (name in VALUE_COLUMNS and not are_numbers):
            table[name] = MixedArray(values)
        else:
            table[name] = pd.Series(values).infer_objects()
    return pd.DataFrame(table)


def _columns(decider: Decider, sweep: Sweep) -> dict[str, Array]:
    """The lines of one model and feature. `row` holds positions."""
    (rows, outputs), candidates = decider.lines, sweep.candidates
    own = _as_objects(candidates.feature.column)[rows]
    crossings, decisions = sweep.crossings(rows)
    classes = [output.name for output in decider.classifier.outputs] if decider.classifier else []
    is_decided = ~np.isnan(crossings) & (decider.threshold is None)

    def where(extreme_prediction: Array, places: Array) -> Array:
        return values_at(candidates, places, np.where(np.isnan(extreme_prediction), np.nan, own))

    return {
        "row": rows,
        "model": _objects([decider.source.name]).repeat(len(rows)),
        "output": _objects([output.name for output in decider.source.outputs])[outputs],
        "feature": _objects([candidates.feature.name]).repeat(len(rows)),
        "value": own,
        "prediction": decider.predictions,
        "low": sweep.low.prediction,
        "low_at": where(*sweep.low),
        "high": sweep.high.prediction,
        "high_at": where(*sweep.high),
        "crosses_at": values_at(candidates, crossings, np.full(len(rows), np.nan, object)),
        "becomes": _objects([*classes, np.nan])[np.where(is_decided, decisions, -1)],
        "exact": sweep.is_exact,
    }


def values_at(candidates: Candidates, places: Array, otherwise: Array) -> Array:
    """Return a feature's values as objects, taking those of `otherwise` where a place is NaN."""
    is_given = ~np.isnan(places)
    values = otherwise.copy()
    if is_given.any():
        values[is_given] = _as_objects(candidates.values_at(places[is_given]))
    return values


def _as_objects(values: pd.Series) -> Array:
    """A float32 is given as the decimal that it prints as, which reads back as the same float32."""
    if values.dtype.kind == "f" and values.dtype.itemsize < 8:
        values = pd.Series(values.to_numpy(np.float32, na_value=np.nan).astype(str).astype(float))
    objects = values.astype(object).to_numpy(copy=True)
    objects[values.isna()] = np.nan
    return objects


def _objects(items: Sequence[Hashable]) -> Array:
    return np.fromiter(items, object)
