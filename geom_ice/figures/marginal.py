"""Observed against predicted, feature by feature."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from plotnine import aes, ggplot, scale_linetype_manual

from geom_ice._utils.frames import UserFrame
from geom_ice.analysis.ranking import most_important
from geom_ice.calls.call import Call, Request
from geom_ice.calls.checks import for_suited_features, open_function_call
from geom_ice.calls.features import check_settings_by_feature, movable_columns, names_or_all
from geom_ice.calls.lazy import collect_lazy
from geom_ice.features.bins import has_few_whole_values
from geom_ice.features.feature import N_DRAWN_LEVELS, Feature
from geom_ice.features.grids import GridRule
from geom_ice.figures import panels
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import DISPLAY, MODEL, Keywords, Names
from geom_ice.settings.rules import whole_number
from geom_ice.settings.values import check_values
from geom_ice.stats import stat_mplot, stat_observed, stat_pdp

ACCEPTED = MODEL | DISPLAY | {"weights", "per", "categorical", "n_bins", "grid", "level"}
N_TOP = 6
MAX_OUTPUTS = 5
N_BINS, MIN_ROWS_A_BIN = 10, 30
DODGE_WIDTH = 0.7


@documented(ACCEPTED)
def plot_marginal(
    model: Fitted,
    data: UserFrame,
    features: Names = None,
    top: int | None = None,
    *,
    max_levels: int | None = N_DRAWN_LEVELS,
    **settings: Unpack[Keywords],
) -> ggplot:
    """Plot observed means against mean predictions and partial dependence, a panel a feature.

    Where observed and predicted part, the model misfits. Where predicted and the PDP part, other
    features are at work. A number gets about `n_bins` bins, by default 10, spaced as a grid is; up
    to 31 whole numbers get a bin each. A bin with under 2% of the rows is joined to the next, as is
    a range with under 30, and fewer than 30 missing values get none. `grid=` gives other edges. A
    histogram shows the rows, weight or exposure. Rows that a model cannot predict count in none of
    the means, and rows without a target only in the PDP. `observed=` names the target, unless the
    model's formula does. Up to five classes get a row of panels each.

    Parameters
    ----------
    features
        Any columns; those that no model takes have no PDP. By default the most important.
    top
        How many features to show if none are named, ranked as by `rank_features`. By default 6,
        or 3 for each of several classes.
    max_levels
        The most levels in a panel, as for a layer, or `None` for all.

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
    numbers = [feature for feature in shown if feature.kind != "level"]
    gaps = [feature for feature in numbers if feature.column.isna().sum() >= MIN_ROWS_A_BIN]
    options = {k: v for k, v in options.items() if k not in ("weights", "n_bins")}
    options = for_suited_features(options, shown) | {"model": model} | panels.level_cap(max_levels)
    mapping = aes() if settings.get("weights") is None else aes(weight=settings["weights"])
    if settings.get("observed") is None:
        mapping["y"] = _recorded_target(call)
    binned: dict[str, Any] = {
        "feature": [feature.name for feature in shown],
        "grid": {feature.name: _edges(call, feature) for feature in shown},
        "missing": {feature.name: True for feature in gaps},
    }
    looks: dict[str, Any] = {"na_rm": True, "width": DODGE_WIDTH}
    plot = ggplot(data, mapping) + stat_mplot(**options | binned, **looks)
    movable = movable_columns(call.models)
    if moved := [feature.name for feature in shown if feature.name in movable]:
        missing = {feature.name: True for feature in gaps if call.predicts_missing(feature)}
        plot += stat_pdp(feature=moved, grid={}, missing=missing, **looks)
    plot += stat_observed(se=True, **binned, **looks)
    if len(call.sources) > 1:  # the models have the colours; no line is observed
        plot += scale_linetype_manual({"observed": "dotted", "predicted": "dashed", "PDP": "solid"})
    by_output = len(call.sources[0].outputs) > 1
    return plot + panels.panel_layout(call, shown, max_levels, by_output=by_output, free_y=True)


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
    """Space the edges as a grid is, for both the bulk and the tails, and join bins of few rows."""
    rule = call.bin_rule(feature)
    if rule.grid.grid is not None or feature.kind == "level" or call.has_levels(feature):
        return rule.grid.grid
    distinct, _ = feature.distribution
    numbers = np.sort(feature.numbers(feature.column.dropna()))
    spaced, least = distinct, len(numbers) / 50
    if rule.n_bins or not has_few_whole_values(feature):
        grid = call.sources[0].grid(feature, GridRule(n_grid=(rule.n_bins or N_BINS) + 1))
        spaced = feature.numbers(grid)
        least = np.clip(MIN_ROWS_A_BIN, least, len(numbers) / 8)
    edges, n_before = [distinct[0]], 0
    for edge, n_up_to in zip(spaced, numbers.searchsorted(spaced, "right"), strict=True):
        if min(n_up_to - n_before, len(numbers) - n_up_to) >= least:
            edges.append(edge)
            n_before = n_up_to
    edges.append(distinct[-1])
    # The first bin is closed on both sides, so the least value can have it alone only from below.
    edges[0] -= (feature.resolution or 1) * (edges[0] == edges[1])
    return edges if feature.kind == "number" else feature.values(np.array(edges))
