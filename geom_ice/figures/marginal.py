"""Observed against predicted, feature by feature."""

from typing import Any, Unpack

import numpy as np
from plotnine import aes, facet_wrap, ggplot, labs, theme

from geom_ice._utils.frames import UserFrame
from geom_ice._utils.quantiles import order_statistics
from geom_ice.analysis.ranking import counts_missing, most_important
from geom_ice.calls.call import Study, feature_names
from geom_ice.calls.features import check_settings_by_feature
from geom_ice.effects.explain import open_call
from geom_ice.features.feature import Feature
from geom_ice.figures.overview import MAX_PANELS, MOST_LEVELS, panel_layout
from geom_ice.geoms.geom_feature_rug import geom_feature_rug
from geom_ice.grammar.build.legend import key_column
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import DISPLAY, MODEL, Keywords, Names
from geom_ice.settings.rules import whole_number
from geom_ice.settings.values import check_values
from geom_ice.stats import stat_mplot, stat_observed, stat_pdp

TAKEN = MODEL | DISPLAY | {"weights", "per", "categorical", "n_bins", "grid", "level"}
USUAL_BINS = 10


@documented(TAKEN)
def plot_marginal(
    model: Fitted,
    data: UserFrame,
    features: Names = None,
    top: int = 6,
    **settings: Unpack[Keywords],
) -> ggplot:
    """Plot observed means against mean predictions and partial dependence, a panel a feature.

    Where observed and predicted part, the model misfits. Where predicted and the PDP part, other
    features are at work. Bars show the rows, weight or exposure in each bin. Numbers get about
    `n_bins` bins of one round width, by default 10, which end before any far tail; `grid=` gives
    other edges. A feature with more than 12 levels shows its 12 most common. Rows that a model
    cannot predict count in the bars, and in none of the means.

    Parameters
    ----------
    features
        Any columns; those that no model takes have no PDP. By default the most important.
    top
        How many features to show by default, ranked as by `rank_features`.

    Examples
    --------
    {setup}
    >>> plot_marginal(forest, titanic, ["age", "pclass"], observed="survived").show()
    """
    whole_number(1, MAX_PANELS).check("top", top)
    if settings.get("observed") is None:
        raise ValueError("plot_marginal() needs observed=, the name of the target column.")
    names = None if features is None else feature_names(features, 1)
    of_bins: dict[str, Any] = {k: settings.get(k) for k in ("grid", "n_bins")}
    given: dict[str, Any] = {k: v for k, v in settings.items() if k not in of_bins}
    check_values(of_bins)
    study = open_call("plot_marginal", TAKEN, model, data, names, given, moves_feature=False)
    shown = [feature for (feature,) in study.feature_sets]
    shown = shown if names else most_important(study, top)
    study.settings = study.settings.replace(**of_bins)
    check_settings_by_feature(study.settings, [own.name for own in shown], study.frame)
    edges = {own.name: _edges(study, own) for own in shown}
    gaps = {own.name: True for own in shown if own.own.hasnans and own.kind != "level"}
    taken = {name for own in study.models for name in set(own.adapter.needs) - own.adapter.ignored}
    moved = [own for own in shown if own.name in taken - set(settings.get("linked") or ())]
    weights = given.pop("weights", None)
    plot = (
        ggplot(data, aes() if weights is None else aes(weight=weights))
        + stat_mplot(
            model=model,
            feature=[own.name for own in shown],
            grid={name: own for name, own in edges.items() if own is not None},
            missing=gaps,
            max_levels=MOST_LEVELS,
            geom="pdp",
            na_rm=True,
            **given,
        )
        + stat_observed(se=True, na_rm=True)
        + geom_feature_rug(kind="bins")
    )
    if moved:
        plot += stat_pdp(
            feature=[own.name for own in moved],
            grid={},
            n_grid=50,
            limits={own.name: _ends(own, edges[own.name]) for own in moved if own.kind != "level"},
            missing={own.name: True for own in moved if counts_missing(study, own)},
            geom="pdp",
            size=0.7,
            na_rm=True,
        )
    columns, (width, height) = panel_layout(shown)
    return (
        plot
        + facet_wrap(key_column("feature", study.frame), ncol=columns, scales="free")
        + labs(x="")
        + theme(
            figure_size=(width + 0.3 * columns, height + 0.4),
            legend_position="top",
            legend_box="horizontal",
        )
    )


def _edges(study: Study, feature: Feature) -> Any:
    """Bins of one width make the bars a histogram. A few values keep a bin each."""
    from matplotlib.ticker import MaxNLocator

    chosen, count = (study.settings.for_feature(own, feature.name) for own in ("grid", "n_bins"))
    if chosen is not None or feature.kind == "level" or feature.has_few_values:
        return chosen
    distinct, counts = feature.distribution
    low, high = order_statistics(distinct, counts, (0.005, 0.995))
    if feature.kind != "number" or low == high:
        return feature.values(
            feature.rounded(np.linspace(*feature.bulk, (count or USUAL_BINS) + 1))
        ).unique()
    ticks = MaxNLocator(count or USUAL_BINS, steps=[1, 2, 5, 10], integer=feature.resolution > 0)
    return np.unique(np.clip(ticks.tick_values(low, high), distinct[0], distinct[-1]))


def _ends(feature: Feature, edges: Any) -> Any:
    return None if edges is None else (min(edges), max(edges))
