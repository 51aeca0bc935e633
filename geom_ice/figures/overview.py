"""A model's most influential features in one figure."""

from typing import Any, Unpack

from plotnine import aes, ggplot

from geom_ice._utils.frames import UserFrame
from geom_ice.analysis import ranking
from geom_ice.calls.call import Request
from geom_ice.calls.checks import for_suited_features, open_function_call
from geom_ice.calls.features import names_or_all
from geom_ice.calls.lazy import collect_lazy
from geom_ice.features.feature import N_DRAWN_LEVELS
from geom_ice.figures import panels
from geom_ice.geoms.geom_ice_ribbon import geom_ice_ribbon
from geom_ice.grammar.render.text import abbreviated
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import DISPLAY, Keywords, Names
from geom_ice.stats import stat_pdp

ACCEPTED = ranking.ACCEPTED | DISPLAY | {"center"}
N_TOP = 6
MAX_BANDED_OUTPUTS = 2


@documented(ACCEPTED)
def plot_overview(
    model: Fitted,
    data: UserFrame,
    top: int | None = None,
    *,
    features: Names = None,
    max_levels: int | None = N_DRAWN_LEVELS,
    **settings: Unpack[Keywords],
) -> ggplot:
    """Plot the most important features, in order and on one y scale.

    Each panel has the feature's importance, its partial dependence and its distribution. Bands
    hold the middle 50% and 90% of the ICE curves. The curves are centred on their means, so the
    bands show where the feature's effect differs between rows; `center=False` shows the
    predictions themselves. Two outputs or models get the 50% band alone, and more none.
    Outputs that differ much in size get a row of panels each, by default of 3 features.

    Parameters
    ----------
    top
        How many features to show, ranked as by `rank_features`. By default 6, or all those named.
    features
        The features to choose from. By default all of the model's inputs.
    max_levels
        The most levels in a panel, as for a layer, or `None` for all.

    Examples
    --------
    {diabetes}
    >>> plot_overview(model, patients, top=4, observed="progression").show()
    """
    count = panels.count_to_show(top, features, N_TOP, panels.PANEL_COUNTS)
    data, options = collect_lazy(model, data, settings, features)
    request = Request(model=model, data=data, names=names_or_all(features), settings=options)
    call = open_function_call("plot_overview", ACCEPTED, request)
    panels.check_named_vary(call, features)
    source = call.sources[0]
    has_classes_on_levels = len(source.outputs) > 2 and all(map(call.has_levels, call.features))
    n_rows = len(source.outputs) if source.has_own_units or has_classes_on_levels else 1
    is_default = top is None and features is None
    importances = ranking.most_important(call, N_TOP // 2 if is_default and n_rows > 1 else count)
    shown = list(importances)

    options = {"center": "mean", **for_suited_features(options, shown)}
    if settings.get("missing") is None:
        numbers = [feature for feature in shown if feature.kind != "level"]
        options["missing"] = {f.name: True for f in numbers if call.predicts_missing(f)}
    labels = options["labels"] = dict(options.get("labels") or {})
    for feature, importance in importances.items() if n_rows == 1 else ():
        name = labels.get(feature.name, feature.name)
        labels[feature.name] = f"{name}\nimportance {abbreviated(float(f'{importance:.2g}'))}"
    weights = options.pop("weights", None)
    options |= {"model": model, "feature": [f.name for f in shown], **panels.level_cap(max_levels)}

    plot = ggplot(data, aes() if weights is None else aes(weight=weights))
    n_lines = len(call.outputs) // n_rows
    if n_lines > MAX_BANDED_OUTPUTS or len(call.rows.frame) == 1:
        plot += stat_pdp(**options)
    else:  # strong bands in several colours would hide each other
        looks: dict[str, Any] = {"widths": 0.5, "alpha": 0.12} if n_lines > 1 else {}
        plot += [geom_ice_ribbon(**options, **looks), stat_pdp()]
    return plot + panels.panel_layout(call, shown, max_levels, by_output=n_rows > 1)
