"""Every setting, with its type, default and meaning. Signatures and docstrings come from here."""

import inspect
import textwrap
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from numbers import Integral, Real
from typing import (
    Annotated,
    Any,
    Literal,
    TypeAlias,
    TypedDict,
    TypeVar,
    cast,
    get_args,
    get_type_hints,
)

from ..models.names import hint, listing

T = TypeVar("T")
PerFeature: TypeAlias = T | Mapping[Any, T]


class Settings(TypedDict, total=False):
    """Each is annotated with its default and its documentation."""

    columns: Annotated[
        Sequence[Hashable] | None,
        None,
        "The model's inputs, in order. By default those it recorded; for a function, all columns; "
        "for a model fitted on an array, all if their number matches.",
    ]
    output: Annotated[
        Any,
        None,
        "A class label or output name, or a list. By default the second of two classes, else all.",
    ]
    response: Annotated[
        Literal["probability", "link", "class"] | None,
        None,
        '"probability"; "link" (log-odds, margin or linear predictor); or "class" (1 where that '
        "class is predicted). By default probability, else class, else the prediction.",
    ]
    offset: Annotated[
        str | float | None, None, "A column name or number added to the linear predictor."
    ]
    exposure: Annotated[
        str | float | None, None, "A column name or number that multiplies a log-link prediction."
    ]
    observed: Annotated[
        Hashable,
        None,
        "The target column. It names the y axis where the model does not know its target, and "
        "gives M-plots their observed means. In a plot, a mapped `y` does the same.",
    ]
    linked: Annotated[
        Mapping[Any, Callable[[Any], Any]] | None,
        None,
        "`{column: function(frame)}`: inputs to recompute, in order, as the feature moves.",
    ]
    dummies: Annotated[
        PerFeature[Sequence[Hashable]] | None,
        None,
        "One-hot columns to move as the one feature named by `feature`, dropped level included.",
    ]
    categorical: Annotated[
        PerFeature[bool] | None,
        None,
        "Treat a numeric column as levels. By default as its dtype and the model say.",
    ]
    reference: Annotated[
        Any,
        None,
        "The data that grid, rug and support come from, such as the training set. By default the "
        "plot's data, or a function's `data`.",
    ]
    grid: Annotated[Any, None, "Exactly these values or levels; for ALE and M-plots, bin edges."]
    n_grid: Annotated[PerFeature[int] | None, None, "The most points: 50, or 30 an axis for pairs."]
    step: Annotated[Any, None, 'The distance between points: a number, or a duration such as "7D".']
    spacing: Annotated[
        PerFeature[Literal["uniform", "quantile", "unique", "splits"]] | None,
        None,
        '"uniform", "quantile", "unique", or "splits" (a tree model\'s exact steps). By default '
        "halfway between uniform and quantile, so that dense parts and tails both get points.",
    ]
    limits: Annotated[Any, None, "The range as `(low, high)` in the feature's units."]
    quantiles: Annotated[
        PerFeature[tuple[float, float]] | None,
        None,
        "The range as probabilities. By default 1% to 99%; ALE, M-plots and features with at most "
        "`n_grid` distinct values use the full range.",
    ]
    n_bins: Annotated[PerFeature[int] | None, None, "The most bins: 20, or 10 an axis for pairs."]
    missing: Annotated[
        PerFeature[bool] | None,
        None,
        'Add a point for "missing". By default only for a categorical that has missing values.',
    ]
    center: Annotated[
        Any,
        False,
        'Subtract each curve\'s value at the "first" (or `True`) or "last" point, or at a feature '
        'value; or subtract its "mean" over the grid.',
    ]
    derivative: Annotated[
        bool, False, "Show each curve's slope, per unit of the feature or per day."
    ]
    smooth: Annotated[
        float, 0.2, "The slope's window as a share of the range; 0 for plain differences."
    ]
    summary: Annotated[
        Literal["mean", "median", "sd"] | Callable[..., float],
        "mean",
        '"mean", "median", "sd" (dividing by n), or a function of the values at one point, which '
        "is also passed `weights=` if there are any.",
    ]
    add_mean: Annotated[bool, False, "Add the mean prediction, so that ALE lies over a PDP."]
    se: Annotated[
        bool,
        False,
        "Add a confidence band, as `lower` and `upper`. Needs a statsmodels result or a list of "
        "refits.",
    ]
    level: Annotated[float, 0.95, "The confidence level of the band."]
    fade: Annotated[bool, False, "Compute `support`, and fade what lies far from the data."]
    sample: Annotated[int | None, None, "Use this many rows, drawn at random. By default all."]
    random_state: Annotated[int | None, 0, "The seed for sampling rows."]
    n_jobs: Annotated[
        int | None,
        None,
        "joblib workers. By default the model is called in this process, or as "
        "`joblib.parallel_config` says, and the tree sweep uses every core.",
    ]
    progress: Annotated[
        bool | None,
        None,
        "Show a bar. By default after two seconds in a terminal or notebook, and never in a "
        "rendered document or a log.",
    ]


class TableSettings(Settings, total=False):
    """The functions also take what a plot would get from its mapping."""

    by: Annotated[Any, None, "A column name, or a list: one result for each group."]
    weights: Annotated[Hashable, None, "The name of a column of row weights."]


@cache
def described(table: Any) -> dict[str, tuple[Any, str]]:
    """The default and the documentation of each setting in a TypedDict."""
    hints = get_type_hints(table, include_extras=True)
    return {name: cast(tuple[Any, str], get_args(kind)[1:]) for name, kind in hints.items()}


DEFAULTS = {name: default for name, (default, _) in described(Settings).items()}
GRID = {"grid", "n_grid", "step", "spacing", "limits", "quantiles", "n_bins", "missing"}
OF_ONE_FEATURE = GRID | {"categorical", "dummies"}
SHAPE = {"center", "derivative", "smooth"}
CHOICES = {
    "response": ("probability", "link", "class"),
    "spacing": ("uniform", "quantile", "unique", "splits"),
    "summary": ("mean", "median", "sd"),
}


def check_names(given: Iterable[str], known: Iterable[str], unused: set[str], caller: str) -> None:
    """Refuse settings that are misspelt, or that `caller` would ignore."""
    usable = [name for name in known if name not in unused]
    for name in given:
        if name in unused:
            raise TypeError(f"{name}= does not apply to {caller}. Leave it out.")
        if name not in usable:
            raise TypeError(f"{caller} has no setting {name!r}. {hint(name, usable)}")


def _is_pair(value: Any) -> bool:
    return not isinstance(value, str) and hasattr(value, "__len__") and len(value) == 2


RULES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "n_grid": (lambda n: isinstance(n, Integral) and int(n) >= 2, "a whole number, at least 2"),
    "n_bins": (lambda n: isinstance(n, Integral) and int(n) >= 1, "a whole number, at least 1"),
    "sample": (lambda n: isinstance(n, Integral) and int(n) >= 1, "a whole number of rows"),
    "limits": (_is_pair, "a pair, (low, high)"),
    "quantiles": (lambda q: _is_pair(q) and 0 <= q[0] < q[1] <= 1, "a rising pair from 0 to 1"),
    "smooth": (lambda x: isinstance(x, Real) and 0 <= float(x) <= 1, "a number from 0 to 1"),
    "level": (lambda x: isinstance(x, Real) and 0 < float(x) < 1, "a number between 0 and 1"),
    **{
        name: (lambda flag: flag in (True, False), "True or False")
        for name in ("categorical", "missing", "derivative", "add_mean", "se", "fade", "progress")
    },
}
EXCLUSIVE = [
    *[("grid", other) for other in ("step", "spacing", "limits", "quantiles", "n_grid", "n_bins")],
    ("step", "spacing"),
    ("step", "n_grid"),
    ("limits", "quantiles"),
]


def check_values(given: Mapping[str, Any]) -> None:
    """Refuse values that are wrong whatever the data."""
    for name, setting in given.items():
        by_feature = isinstance(setting, Mapping) and name in OF_ONE_FEATURE
        for value in setting.values() if by_feature else [setting]:
            if value is None or (name == "summary" and callable(value)):
                continue
            if name in CHOICES and value not in CHOICES[name]:
                raise ValueError(f"{name}={value!r} is not known. {hint(value, CHOICES[name])}")
            if name in RULES and not RULES[name][0](value):
                raise ValueError(f"{name}= must be {RULES[name][1]}, not {value!r}.")
    for pair in EXCLUSIVE:
        if all(given.get(n) is not None and not isinstance(given[n], Mapping) for n in pair):
            raise ValueError(f"{listing(pair)} both set the grid. Give only one of them.")


def document(target: Any, function: Any, settings: Mapping[str, tuple[Any, str]]) -> None:
    """Spell out `**settings` in the signature and the docstring, for help() and completion."""
    own = inspect.signature(function).parameters.values()
    named = [p.replace(annotation=p.empty) for p in own if p.kind != p.VAR_KEYWORD]
    rest = [p.replace(annotation=p.empty) for p in own if p.kind == p.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, (default, _) in settings.items()
        if name not in {p.name for p in named}
    ]
    function.__signature__ = inspect.Signature(named + added + rest * (target is not function))
    entries = "\n".join(
        f"{name}\n{textwrap.indent(textwrap.fill(text, 92), '    ')}"
        for name, (_, text) in settings.items()
    )
    target.__doc__ = inspect.cleandoc(target.__doc__ or "").replace("{settings}", entries)


LEADING = {
    "model": (
        None,
        "A fitted model; a function from a frame to predictions; a dict of named models; or a "
        "list of refits of one model.",
    ),
    "data": (None, "The rows to explain: a pandas or polars frame."),
    "feature": (None, "A column name, or a list of them."),
    "features": (None, "Two column names, `(x, y)`."),
}


def with_settings(unused: set[str]) -> Callable[[T], T]:
    """Decorate a function that takes every `TableSettings` but the `unused`."""

    def decorate(function: Any) -> Any:
        own = inspect.signature(function).parameters
        leading = {n: d for n, d in LEADING.items() if n in own and own[n].default is own[n].empty}
        table = {n: d for n, d in described(TableSettings).items() if n not in {*unused, *own}}
        document(function, function, leading | table)
        return function

    return decorate
