"""Observed against predicted, feature by feature."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from plotnine import aes, facet_wrap, ggplot, labs

from geom_ice._utils.frames import UserFrame
from geom_ice._utils.quantiles import order_statistics
from geom_ice.analysis.ranking import most_important
from geom_ice.calls.call import Call, Request
from geom_ice.calls.checks import for_suited_features, open_function_call
from geom_ice.calls.features import check_settings_by_feature, movable_columns, names_or_all
from geom_ice.calls.lazy import collect_lazy
from geom_ice.features.bins import has_few_whole_values
from geom_ice.features.feature import Feature
from geom_ice.figures import panels
from geom_ice.geoms.geom_feature_rug import geom_feature_rug
from geom_ice.grammar.pipeline.drawing import key_column
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import DISPLAY, MODEL, Keywords, Names
from geom_ice.settings.rules import whole_number
from geom_ice.settings.values import check_values
from geom_ice.stats import stat_mplot, stat_observed, stat_pdp

ACCEPTED = MODEL | DISPLAY | {"weights", "per", "categorical", "n_bins", "grid", "level"}
N_TOP = 6
MAX_OUTPUTS = 5
N_BINS = 10


@documented(ACCEPTED)
def plot_marginal(
    model: Fitted,
    data: UserFrame,
    features: Names = None,
    top: int | None = None,
    *,
    max_levels: int | None = panels.MAX_LEVELS_A_PANEL,
    **settings: Unpack[Keywords],
) -> ggplot:
    """Plot observed means against mean predictions and partial dependence, a panel a feature.

    Where observed and predicted part, the model misfits. Where predicted and the PDP part, other
    features are at work. Bars show the rows, weight or exposure in each bin. Numbers get about
    `n_bins` bins of one round width, by default 10, which end before any far tail; `grid=` gives
    other edges. Up to 31 whole numbers get a bin each. Rows that a model cannot predict count in
    the bars, and in none of the means. Rows without a target count only in the bars and the PDP.
    `observed=` names the target, unless the model's formula does. Up to five classes get a row
    of panels each.

    Parameters
    ----------
    features
        Any columns; those that no model takes have no PDP. By default the most important.
    top
        How many features to show if none are named, ranked as by `rank_features`. By default 6,
        or 3 for each of several classes.
    max_levels
        The most levels in a panel, or `None` for all. The commonest are kept, and the strip says
        so. Ordered levels are never cut.

    Examples
    --------
    {cars}
    >>> plot_marginal(ols, mpg, ["displ", "cyl"]).show()
    """
    if top is not None:
        whole_number(1, panels.MAX_PANELS).check("top", top)
        if features is not None:
            raise ValueError("top= chooses the features. Leave it out, or leave out features=.")
    data, options = collect_lazy(model, data, settings, features)
    call, shown = _open(model, data, features, top, options)
    limits, n_outputs = panels.level_limits(shown, max_levels), len(call.sources[0].outputs)

    options = {k: v for k, v in options.items() if k not in ("grid", "n_bins", "weights")}
    options = {"order": panels.order_by_effect(shown), **for_suited_features(options, shown)}
    mapping = aes() if settings.get("weights") is None else aes(weight=settings["weights"])
    if settings.get("observed") is None:
        mapping["y"] = _recorded_target(call)
    numbers = [feature for feature in shown if feature.kind != "level"]
    edges = {feature.name: _edges(call, feature) for feature in shown}
    edges = {name: values for name, values in edges.items() if values is not None}
    plot = (
        ggplot(data, mapping)
        + stat_mplot(
            model=model,
            feature=[feature.name for feature in shown],
            grid=edges,
            missing={feature.name: True for feature in numbers if feature.column.hasnans},
            max_levels=limits,
            geom="pdp",
            na_rm=True,
            **options,
        )
        + stat_observed(se=True, na_rm=True)
        + geom_feature_rug(kind="bins")
    )
    movable = movable_columns(call.models)
    moved = [feature for feature in shown if feature.name in movable]
    if moved:
        binned = [feature.name for feature in numbers if feature.name in edges]
        plot += stat_pdp(
            feature=[feature.name for feature in moved],
            grid={},
            limits={name: (min(edges[name]), max(edges[name])) for name in binned},
            missing={f.name: True for f in numbers if f in moved and call.predicts_missing(f)},
            geom="pdp",
            na_rm=True,
        )
    n_columns, (width, height) = panels.panel_layout(shown, limits, n_outputs)
    keys = ["output", "feature"] if n_outputs > 1 else ["feature"]
    return (
        plot
        + facet_wrap(
            [key_column(key, call.rows.frame) for key in keys], ncol=n_columns, scales="free"
        )
        + labs(x="")
        + panels.default_theme(
            figure_size=(width + 0.3 * n_columns, height + 0.4),
            legend_position="top",
            legend_box="horizontal",
        )
    )


def _open(
    model: Fitted, data: UserFrame, features: Names, top: int | None, settings: Mapping[str, Any]
) -> tuple[Call, list[Feature]]:
    """Check the arguments, and choose the features to show."""
    check_values(settings)
    # The ranking must not see the bins' edges as its grid.
    grid = settings.get("grid")
    request = Request(
        model=model,
        data=data,
        names=names_or_all(features),
        settings={**settings, "grid": None, "level": None},
        moves_feature=False,
    )
    call = open_function_call("plot_marginal", ACCEPTED, request)
    names = [output.name for output in call.sources[0].outputs]
    if len(names) > MAX_OUTPUTS:
        raise ValueError(
            f"plot_marginal() has room for {MAX_OUTPUTS} classes or outputs, not {len(names)}. "
            f"Choose some, as in output={names[:2]}."
        )
    top = top or (N_TOP if len(names) == 1 else N_TOP // 2)
    shown = list(most_important(call, top)) if features is None else call.features
    call = replace(call, settings=call.settings.replace(grid=grid))
    check_settings_by_feature(call.settings, [feature.name for feature in shown], call.rows.frame)
    return call, shown


def _recorded_target(call: Call) -> str | pd.Series:
    """Return the target that a formula names: a column, or the values of an expression."""
    data, targets = call.rows.full, {output.target for output in call.outputs} - {None}
    name = targets.pop() if len(targets) == 1 else None
    if name is not None and name in data:
        return name
    values = call.models[0].model.computed_target(data)
    # With per=, the target is a total, while a formula's expression is likely to be the rate.
    if name is None or values is None or call.settings["per"] is not None:
        raise ValueError("plot_marginal() needs observed=, the name of the target column.")
    return pd.Series(values, data.index, name=name)


def _edges(call: Call, feature: Feature) -> Any:
    """Bins of one width make the bars a histogram. None leaves few values a bin each."""
    from matplotlib.ticker import MaxNLocator

    chosen = call.settings.for_feature("grid", feature.name)
    if chosen is not None or feature.kind == "level" or feature.has_few_values:
        return chosen
    n_bins = call.settings.for_feature("n_bins", feature.name)
    if n_bins is None and has_few_whole_values(feature):
        return None
    n_bins = n_bins or N_BINS
    distinct, counts = feature.distribution
    low, high = order_statistics(distinct, counts, (0.005, 0.995))
    if feature.kind != "number" or low == high:
        return feature.values(
            feature.rounded(np.linspace(*feature.trimmed_range, n_bins + 1))
        ).unique()
    ticks = MaxNLocator(n_bins, steps=[1, 2, 5, 10], integer=feature.resolution > 0)
    return np.unique(np.clip(ticks.tick_values(low, high), distinct[0], distinct[-1]))
