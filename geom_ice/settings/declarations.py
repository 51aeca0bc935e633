"""Every setting, with its type, default, rule and meaning. Checks and docstrings come from here."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import (
    Annotated,
    Any,
    Literal,
    TypeAlias,
    TypedDict,
    TypeVar,
    cast,
)

from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import listing
from geom_ice.settings import rules
from geom_ice.settings.rules import Setting, declared

T = TypeVar("T")
PerFeature: TypeAlias = T | Mapping[Any, T]


class Settings(TypedDict, total=False):
    """The settings that functions and layers share."""

    columns: Annotated[
        Sequence[Hashable] | None,
        Setting(
            None,
            rules.NAMES,
            "The model's inputs, in order. By default those it recorded; for a function, all "
            "columns; for a model fitted on an array, all if their number matches.",
        ),
    ]
    output: Annotated[
        Hashable | Sequence[Hashable],
        Setting(
            None,
            rules.ONE_OR_MORE,
            "A class label or output name, or a list. By default the second of two classes, else "
            "all.",
        ),
    ]
    response: Annotated[
        Literal["probability", "link", "class"] | None,
        Setting(
            None,
            rules.one_of("probability", "link", "class"),
            '"probability"; "link" (log-odds, margin or linear predictor); or "class" (1 where '
            "that class is predicted). By default probability, else class, else the prediction.",
        ),
    ]
    times: Annotated[
        float | Sequence[float] | None,
        Setting(
            None,
            rules.TIMES,
            "For a survival model: the chance of surviving past each time, as an output named by "
            "it. By default the library's own quantity, such as a log relative hazard.",
        ),
    ]
    offset: Annotated[
        str | float | None,
        Setting(None, rules.OFFSET, "A column name or number added to the linear predictor."),
    ]
    exposure: Annotated[
        str | float | None,
        Setting(
            None, rules.EXPOSURE, "A column name or number that multiplies a log-link prediction."
        ),
    ]
    observed: Annotated[
        Hashable,
        Setting(
            None,
            rules.NAME,
            "The target column. It names the y axis where the model does not know its target, and"
            " gives M-plots their observed means. In a plot, a mapped `y` does the same.",
        ),
    ]
    per: Annotated[
        Hashable,
        Setting(
            None,
            rules.NAME,
            "The column of exposure, to show rates per unit of it. It weights the rows, and the "
            "observed mean is a sum over a sum. A model that needs an exposure gets 1; any other "
            "is read as predicting a rate.",
        ),
    ]
    at: Annotated[
        Mapping[Any, object] | None,
        Setting(
            None,
            rules.VALUES_BY_NAME,
            "`{column: value or list}`: set other inputs, as if the data were stacked once for "
            "each combination. The columns then map, facet and appear in frames with these values.",
        ),
    ]
    linked: Annotated[
        Mapping[Any, Callable[[UserFrame], object]] | None,
        Setting(
            None,
            rules.FUNCTIONS,
            "`{column: function(frame)}`: inputs to recompute, in order, as the feature moves.",
        ),
    ]
    dummies: Annotated[
        PerFeature[Sequence[Hashable]] | None,
        Setting(
            None,
            rules.NAMES,
            "One-hot columns to move as the one feature named by `feature`, dropped level "
            "included.",
            by_feature=True,
        ),
    ]
    categorical: Annotated[
        PerFeature[bool] | None,
        Setting(
            None,
            rules.FLAG,
            "Treat a numeric column as levels. By default as its dtype and the model say.",
            by_feature=True,
        ),
    ]
    reference: Annotated[
        UserFrame,
        Setting(
            None,
            None,
            "The data that grid, rug and support come from, such as the training set. By default "
            "the plot's data, or a function's `data`.",
        ),
    ]
    grid: Annotated[
        PerFeature[Iterable[object]] | None,
        Setting(
            None,
            rules.ONE_OR_MORE,
            "Exactly these values or levels; for ALE and M-plots, bin edges.",
            by_feature=True,
        ),
    ]
    n_grid: Annotated[
        PerFeature[int] | None,
        Setting(
            None,
            rules.whole_number(2),
            "The most points: 50, or 30 an axis for pairs.",
            by_feature=True,
        ),
    ]
    step: Annotated[
        PerFeature[float | str | timedelta] | None,
        Setting(
            None,
            rules.STEP,
            'The distance between points: a number, or a duration such as "7D".',
            by_feature=True,
        ),
    ]
    spacing: Annotated[
        PerFeature[Literal["uniform", "quantile", "unique", "splits"]] | None,
        Setting(
            None,
            rules.one_of("uniform", "quantile", "unique", "splits"),
            '"uniform", "quantile", "unique", or "splits" (a tree model\'s exact steps). By '
            "default halfway between uniform and quantile, so that dense parts and tails both get"
            " points.",
            by_feature=True,
        ),
    ]
    limits: Annotated[
        PerFeature[Sequence[object]] | None,
        Setting(
            None, rules.RANGE, "The range as `(low, high)` in the feature's units.", by_feature=True
        ),
    ]
    quantiles: Annotated[
        PerFeature[tuple[float, float]] | None,
        Setting(
            None,
            rules.SHARES,
            "The range as probabilities. By default 1% to 99%; ALE, M-plots and features with at "
            "most `n_grid` distinct values use the full range, less any far tail.",
            by_feature=True,
        ),
    ]
    n_bins: Annotated[
        PerFeature[int] | None,
        Setting(
            None,
            rules.whole_number(1),
            "The most bins. By default 20, or 10 an axis for pairs, and one for a far tail.",
            by_feature=True,
        ),
    ]
    missing: Annotated[
        PerFeature[bool] | None,
        Setting(
            None,
            rules.FLAG,
            'Add a point for "missing". By default only for a categorical that has missing values.',
            by_feature=True,
        ),
    ]
    center: Annotated[
        PerFeature[object],
        Setting(
            False,
            rules.VALUE,
            'Subtract each curve\'s value at the "first" (or `True`) or "last" point, or at a '
            'feature value; or subtract its "mean" over the grid.',
            by_feature=True,
        ),
    ]
    ratio: Annotated[
        bool,
        Setting(
            False,
            rules.FLAG,
            "Divide by the value at `center`, by default the first, rather than subtract it. A "
            "PDP is then a ratio of means.",
        ),
    ]
    derivative: Annotated[
        bool,
        Setting(False, rules.FLAG, "Show each curve's slope, per unit of the feature or per day."),
    ]
    smooth: Annotated[
        float,
        Setting(
            0.2,
            rules.number_from(0, 1),
            "The slope's window as a share of the range; 0 for plain differences.",
        ),
    ]
    summary: Annotated[
        Literal["mean", "median", "sd"] | Callable[..., float],
        Setting(
            "mean",
            rules.SUMMARY,
            '"mean", "median", "sd" (dividing by n), or a function of the values at one point, '
            "which is also passed `weights=` if there are any.",
        ),
    ]
    add_mean: Annotated[
        bool, Setting(False, rules.FLAG, "Add the mean prediction, so that ALE lies over a PDP.")
    ]
    se: Annotated[
        bool,
        Setting(
            False,
            rules.FLAG,
            "Add a confidence band, as `lower` and `upper`. Needs a statsmodels or glum model, or "
            "a list of refits.",
        ),
    ]
    level: Annotated[float, Setting(0.95, rules.LEVEL, "The confidence level of the band.")]
    fade: Annotated[
        bool, Setting(False, rules.FLAG, "Compute `support`, and fade what lies far from the data.")
    ]
    labels: Annotated[
        Mapping[Any, str] | None,
        Setting(
            None,
            rules.TEXTS,
            '`{name: text}` for features, other columns, the target, outputs, "time" and models. '
            "Titles, strips and legends use them, in all layers.",
        ),
    ]
    order: Annotated[
        PerFeature[Literal["effect", "count"]] | None,
        Setting(
            None,
            rules.one_of("effect", "count"),
            'The order of levels, in all layers: by rising "effect" or by falling "count". By '
            "default as declared, or else sorted.",
            by_feature=True,
        ),
    ]
    sample: Annotated[
        int | None,
        Setting(
            None, rules.whole_number(1), "Use this many rows, drawn at random. By default all."
        ),
    ]
    random_state: Annotated[
        int | None, Setting(0, rules.whole_number(0), "The seed for sampling rows.")
    ]
    n_jobs: Annotated[
        int | None,
        Setting(
            None,
            rules.WORKERS,
            "joblib workers. By default the model is called in this process, or as "
            "`joblib.parallel_config` says, and shortcuts use every core.",
        ),
    ]
    progress: Annotated[
        bool | None,
        Setting(
            None,
            rules.FLAG,
            "Show a bar. By default after two seconds in a terminal or notebook, and never in a "
            "rendered document or a log.",
        ),
    ]


class TableSettings(Settings, total=False):
    """The functions also take what a plot would get from its mapping."""

    by: Annotated[
        Hashable | Sequence[Hashable],
        Setting(None, rules.NAMES, "A column name, or a list: one result for each group."),
    ]
    weights: Annotated[Hashable, Setting(None, rules.NAME, "The name of a column of row weights.")]


SETTINGS = declared(TableSettings)
DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}

# Groups of settings, from which statistics say what they take.
OF_MODEL = frozenset(
    {
        "columns",
        "output",
        "response",
        "times",
        "offset",
        "exposure",
        "linked",
        "observed",
        "n_jobs",
        "progress",
    }
)
OF_ROWS = frozenset({"reference", "categorical", "dummies", "sample", "random_state", "by"})
OF_DISPLAY = frozenset({"labels", "order"})
GRID = frozenset({"grid", "n_grid", "step", "spacing", "limits", "quantiles", "missing"})
BINS = frozenset({"grid", "n_bins", "limits", "quantiles", "missing"})
SHAPE = frozenset({"center", "derivative", "smooth"})
BAND = frozenset({"se", "level"})

EXCLUSIVE = [
    *[("grid", other) for other in ("step", "spacing", "limits", "quantiles", "n_grid", "n_bins")],
    ("step", "spacing"),
    ("step", "n_grid"),
    ("limits", "quantiles"),
]


def check_values(given: Mapping[str, object], table: Mapping[str, Setting] = SETTINGS) -> None:
    """Refuse values that are wrong whatever the data."""
    for name, value in given.items():
        if name in table:
            table[name].check(name, value)
    if given.get("ratio") and given.get("derivative"):
        raise ValueError("ratio= and derivative= cannot be combined. Give only one of them.")
    for_all = {name for name, value in given.items() if not isinstance(value, Mapping | None)}
    for pair in EXCLUSIVE:
        if for_all.issuperset(pair):
            raise ValueError(f"{listing(pair)} both set the grid. Give only one of them.")


def with_defaults(given: Mapping[str, object], own: Mapping[str, object] | None = None) -> Settings:
    """All the settings. `own` has the defaults of those that a statistic adds."""
    # Of all the settings, only a seed of None means something other than its default.
    chosen = {k: v for k, v in given.items() if v is not None or k == "random_state"}
    return cast(Settings, {**DEFAULTS, **(own or {}), **chosen})


def for_feature(settings: Settings, name: str, feature: Hashable) -> Any:
    """One feature's value of a setting that may be a dict by feature."""
    value = settings.get(name)
    return value.get(feature, DEFAULTS[name]) if isinstance(value, Mapping) else value
