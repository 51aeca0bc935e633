"""One row: which features move its prediction, and what would change its decision."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.frames import UserFrame, collected, read_frame
from geom_ice.analysis.ranking import drop_constant_keys
from geom_ice.analysis.sweeps import Sweep, sweep_row
from geom_ice.calls.call import Request
from geom_ice.calls.checks import open_function_call
from geom_ice.calls.features import names_or_all
from geom_ice.effects.result import MixedArray
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import MODEL, Keywords, Names
from geom_ice.settings.rules import is_vector

ACCEPTED = MODEL | {"categorical", "dummies", "grid", "limits", "quantiles", "n_grid", "fade"}


@documented(ACCEPTED)
def what_if(  # type: ignore[misc]  # `reference` is required here
    model: Fitted,
    row: UserFrame,
    reference: UserFrame,
    features: Names = None,
    threshold: float | None = None,
    **settings: Unpack[Keywords],
) -> pd.DataFrame:
    """Find how far each feature could move one row's prediction, and what would change a decision.

    Returns a frame with a line for each feature, the largest swing first. It has the row's `value`
    and `prediction`. `low` and `high` are the least and greatest prediction as that feature alone
    moves over the range of the reference data, and `low_at` and `high_at` say where. With several
    models or outputs, there are also `model` or `output` columns.

    With a `threshold`, `crosses_at` is the nearest value at which the prediction is on the other
    side of it, or missing if there is none. A prediction that equals the threshold counts as
    below. If the row lacks a value, the search starts from the median. Of levels with no order,
    the commonest is taken. With `fade=True`, only values that are realistic for the row count.

    A tree model is tried between all of its splits, so nothing can be missed. Any other model is
    tried on `n_grid` points, by default 200, and a crossing is then narrowed down.

    Parameters
    ----------
    row
        A frame of one row, or a Series.
    reference
        The data that the features' ranges and levels come from, such as the training set.
    features
        The features to move. By default all of the model's inputs.
    threshold
        The prediction at which a decision changes, such as 0.5.

    Examples
    --------
    {titanic}
    >>> table = what_if(forest, titanic.loc[700], titanic, threshold=0.5)
    >>> table[["feature", "value", "crosses_at"]].head(1)
      feature value crosses_at
    0     sex  male     female
    >>> (
    ...     ggplot(table, aes("reorder(feature, high - low)", "prediction"))
    ...     + geom_pointrange(aes(ymin="low", ymax="high"))
    ...     + coord_flip()
    ...     + labs(x="")
    ... ).show()
    """
    request = one_row_request(model, row, reference, features, settings)
    call = open_function_call("what_if", ACCEPTED | {"reference"}, request)
    return swing_table(sweep_row(call, threshold, skip_constant=features is None), threshold)


def one_row_request(
    model: Fitted, row: Any, reference: UserFrame, features: Names, settings: Mapping[str, Any]
) -> Request:
    """Make a request for one row, with the dtypes that its columns have in the reference data."""
    reference = collected(reference)
    known, kind = read_frame(reference, "reference")
    is_record = isinstance(row, pd.Series | Mapping)
    if is_record:
        label = getattr(row, "name", None)
        row = pd.DataFrame([dict(row)], index=None if label is None else [label])
    frame, row_kind = read_frame(row, "row")
    if len(frame) > 1:
        raise ValueError(
            f"row has {len(frame):,} rows. Pass one, as in data.iloc[[0]], and the others as "
            "reference."
        )
    columns = {name: _like(column, known.get(name, column)) for name, column in frame.items()}
    frame, kind = pd.DataFrame(columns), kind if is_record else row_kind
    observed: Any = settings.get("observed")
    if is_vector(observed) and len(observed) == len(known):  # it only names the axis
        unknown = pd.Series(np.nan, frame.index, name=getattr(observed, "name", None))
        settings = {**settings, "observed": unknown}
    return Request(
        model=model,
        data=frame if kind is None else kind.restore(frame),
        names=names_or_all(features),
        settings={**settings, "reference": reference},
    )


def _like(column: pd.Series, reference: pd.Series) -> pd.Series:
    """Give a value the dtype of a reference column, unless that would change it."""
    if column.dtype == reference.dtype:
        return column
    if column.hasnans:  # integers, which cannot be missing, become floats
        return reference.iloc[:0].reset_index(drop=True).reindex([0]).set_axis(column.index)
    value = column.iloc[0]
    if isinstance(reference.dtype, pd.CategoricalDtype) and value not in reference.cat.categories:
        return column
    with suppress(TypeError, ValueError):
        cast = column.astype(object).astype(reference.dtype)
        if cast.iloc[0] == value:
            return cast
    return column


def swing_table(sweeps: Sequence[Sweep], threshold: float | None) -> pd.DataFrame:
    """Return the table of `what_if`."""
    records = []
    for sweep in sweeps:
        # Among equal predictions, the value nearest to the row's own is reported.
        nearest = sweep.by_distance
        low, high = nearest[[sweep.curve[nearest].argmin(), sweep.curve[nearest].argmax()]]
        records.append(
            {
                "model": sweep.question.source.name,
                "output": sweep.question.outputs[sweep.output].name,
                "feature": sweep.feature.name,
                "value": sweep.feature.column.iloc[0],
                "prediction": sweep.prediction,
                "low": sweep.curve[low],
                "low_at": sweep.grid.iloc[low],
                "high": sweep.curve[high],
                "high_at": sweep.grid.iloc[high],
                "crosses_at": sweep.crossing,
            }
        )
    table = drop_constant_keys(pd.DataFrame(records))
    if any(sweep.feature.kind != "number" for sweep in sweeps):
        for name in ("value", "low_at", "high_at", "crosses_at"):
            table[name] = MixedArray(np.array([record[name] for record in records], dtype=object))
    table = table.drop(columns=["crosses_at"] if threshold is None else [])
    order = np.argsort((table["low"] - table["high"]).to_numpy(), kind="stable")
    return table.iloc[order].reset_index(drop=True)
