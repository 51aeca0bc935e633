"""The settings that functions and layers share. Checks, signatures and docs all come from here."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from geom_ice._utils.frames import UserFrame
from geom_ice.settings import rules
from geom_ice.settings.declaration import Default, PerFeature, read_declarations
from geom_ice.settings.rules import number_from, whole_number

Names = Hashable | Sequence[Hashable]
# The name of a column, or a value for each row.
Column: TypeAlias = Annotated[Hashable | ArrayLike, "name | array"]


class ModelKeywords(TypedDict, total=False):
    """Taken by every statistic that has a model."""

    columns: Annotated[Sequence[Hashable] | None, rules.NAMES]
    """The model's inputs, in order. By default those it recorded; for a function, all columns;
    for a model fitted on an array, all if their number matches."""
    output: Annotated[Names, rules.ONE_OR_MORE]
    """A class label or output name, or a list. By default the second of two classes, else all."""
    response: Literal["probability", "link", "class"] | None
    """The scale: "probability"; "link" (log-odds, margin or linear predictor); or "class" (1 where
    that class is predicted). By default probability, else class, else the prediction."""
    times: Annotated[float | Sequence[float] | None, rules.TIMES]
    """For a survival model: the chance of surviving past each time, as an output named by it. By
    default the library's own quantity, such as a log relative hazard."""
    offset: Annotated[str | float | None, rules.OFFSET]
    """A column name or number added to the linear predictor."""
    exposure: Annotated[str | float | None, rules.EXPOSURE]
    """A column name or number that multiplies a log-link prediction."""
    linked: Annotated[Mapping[Any, Callable[[UserFrame], object]] | None, rules.FUNCTIONS]
    """`{column: function(frame)}`: inputs to recompute, in order, as the feature moves."""
    observed: Annotated[Column, rules.COLUMN]
    """The target: a column's name, a Series or an array. It names the y axis if the model does not
    know its target, and gives M-plots their observed means. In a plot, a mapped `y` does too.
    For survival past `times`, pass `(time, event)`, and those means are Kaplan-Meier estimates;
    with late entry, pass `(entry, time, event)`."""
    n_jobs: Annotated[int | None, rules.WORKERS]
    """joblib workers. By default the model is called in this process, or as
    `joblib.parallel_config` says, and shortcuts use every core."""
    progress: bool | None
    """Show a bar. By default after two seconds in a terminal or notebook, and never in a rendered
    document or a log."""


class RowKeywords(TypedDict, total=False):
    """Steps that prepare the rows."""

    per: Annotated[Column, rules.COLUMN]
    """The exposure, as a column's name or its values, to show rates per unit of it. It weights the
    rows, and the observed mean is a sum over a sum. A model that needs an exposure gets 1; any
    other is read as predicting a rate."""
    at: Annotated[Mapping[Any, object] | None, rules.VALUES_BY_NAME]
    """`{column: value or list}`: set other inputs, as if the data were stacked once for each
    combination. The columns then map, facet and appear in frames with these values."""
    sample: Annotated[int | None, whole_number(1)]
    """Use this many rows, drawn at random. By default all."""
    random_state: Annotated[int | None, whole_number(0), Default(0)]
    """The seed for sampling rows."""


class FeatureKeywords(TypedDict, total=False):
    """Taken by every statistic."""

    reference: UserFrame
    """The data that grid, rug and support come from, such as the training set. By default the
    plot's data, or a function's `data`."""
    categorical: PerFeature[bool]
    """Treat a numeric column as levels. By default as its dtype and the model say."""
    dummies: Annotated[PerFeature[Sequence[Hashable]], rules.NAMES]
    """One-hot columns to move as the one feature named by `feature`, dropped level included.
    Those that `pd.get_dummies` named are found without it."""


class RangeKeywords(TypedDict, total=False):
    """Shared by grids and bins."""

    grid: Annotated[PerFeature[Iterable[object]], rules.ONE_OR_MORE]
    """Exactly these values or levels; for ALE and M-plots, bin edges."""
    limits: Annotated[PerFeature[Sequence[object]], rules.RANGE]
    """The range as `(low, high)` in the feature's units."""
    quantiles: Annotated[PerFeature[tuple[float, float]], rules.QUANTILE_RANGE]
    """The range as probabilities. By default 1% to 99%; ALE, M-plots and features with at most
    `n_grid` distinct values use the full range, less any far tail."""
    missing: PerFeature[bool]
    """Add a point for "missing". By default only for a categorical that has missing values."""


class GridKeywords(RangeKeywords, total=False):
    """The points of ICE and PDP."""

    n_grid: Annotated[PerFeature[int], whole_number(2)]
    """The most points: 50, or 30 an axis for pairs."""
    step: Annotated[PerFeature[float | str | timedelta], rules.STEP]
    """The distance between points: a number, or a duration such as "7D"."""
    spacing: PerFeature[Literal["uniform", "quantile", "unique", "splits"]]
    """How points are placed; "splits" are a tree model's exact steps. By default halfway between
    uniform and quantile, so that dense parts and tails both get points."""


class BinKeywords(RangeKeywords, total=False):
    """The bins of ALE and M-plots."""

    n_bins: Annotated[PerFeature[int], whole_number(1)]
    """The most bins. By default 20, or 10 an axis for pairs, and one for a far tail. An M-plot of
    under 240 rows has fewer. Up to 31 whole numbers get a bin each."""


class ShapeKeywords(TypedDict, total=False):
    """Centring and slopes."""

    center: Annotated[PerFeature[object], rules.CENTER, Default(False)]
    """Subtract each curve's value at the "first" (or `True`) or "last" point, or at a feature
    value; or subtract its "mean" over the reference data."""
    derivative: bool
    """Show each curve's slope, per unit of the feature or per day."""
    smooth: Annotated[float | None, number_from(0, 1)]
    """The slope's window as a share of the range; 0 for plain differences. By default a model with
    smooth curves gets its own slope, and one with steps a window of 0.2."""


class BandKeywords(TypedDict, total=False):
    """Confidence bands."""

    se: bool
    """Add a pointwise confidence band, as `lower` and `upper`. Needs a model with a covariance,
    such as those of statsmodels and glum, or a list of refits."""
    level: Annotated[float, rules.CONFIDENCE, Default(0.95)]
    """The confidence level of the band."""


class StatisticKeywords(TypedDict, total=False):
    """Taken only by the statistics that list them."""

    ratio: bool
    """Divide by the value at `center`, by default the first, rather than subtract it. A PDP is
    then a ratio of means. On a log scale, it is the exponential of the centred curve: a hazard,
    odds or rate ratio, or a ratio of geometric means."""
    summary: Annotated[
        Literal["mean", "median", "sd"] | Callable[..., float], rules.SUMMARY, Default("mean")
    ]
    """What to take of the curves at each point: "mean", "median", "sd" (dividing by n), or a
    function of their values, which is also passed `weights=` if there are any."""
    add_mean: bool
    """Add the mean prediction, so that ALE lies over a PDP."""
    fade: bool
    """Fade what lies far from the data, and say how far in the column `support`."""


class DisplayKeywords(TypedDict, total=False):
    """Names and order."""

    labels: Annotated[Mapping[Any, str] | None, rules.TEXTS]
    """`{name: text}` for features, other columns, the target, outputs, "time" and models. Titles,
    strips and legends use them, in all layers."""
    order: PerFeature[Literal["effect", "count"]]
    """The order of levels, in all layers: by rising "effect" or by falling "count". By default as
    declared, except that a figure sorts three or more alphabetical names by their effect."""


class GroupKeywords(TypedDict, total=False):
    """What a layer gets from its mapping instead."""

    by: Annotated[Column | Sequence[Column], rules.COLUMNS]
    """A column's name or its values, or a list of those: one result for each group."""
    weights: Annotated[Column, rules.COLUMN]
    """Sampling weights, as a column's name or its values. They weight means, and add no rows."""


class SharedKeywords(
    ModelKeywords,
    RowKeywords,
    FeatureKeywords,
    GridKeywords,
    BinKeywords,
    ShapeKeywords,
    BandKeywords,
    StatisticKeywords,
    DisplayKeywords,
):
    """The settings of both functions and layers."""


class Keywords(SharedKeywords, GroupKeywords):
    """The settings of functions."""


SETTINGS = {
    **read_declarations("Model settings", ModelKeywords, RowKeywords, GroupKeywords),
    **read_declarations("Grid settings", FeatureKeywords, GridKeywords, BinKeywords),
    **read_declarations("Shape settings", ShapeKeywords, BandKeywords, StatisticKeywords),
    **read_declarations("Looks", DisplayKeywords),
}

# Groups of names, from which a statistic or a function says what it takes.
MODEL = frozenset(ModelKeywords.__annotations__)
FEATURE = frozenset(FeatureKeywords.__annotations__)
GRID = frozenset(GridKeywords.__annotations__)
BINS = frozenset(BinKeywords.__annotations__)
SHAPE = frozenset(ShapeKeywords.__annotations__)
BAND = frozenset(BandKeywords.__annotations__)
DISPLAY = frozenset(DisplayKeywords.__annotations__)
SAMPLE = frozenset({"sample", "random_state"})
