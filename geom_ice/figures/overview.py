"""A model's most influential features in one figure."""

from typing import Unpack

from plotnine import aes, facet_wrap, ggplot, labs, theme

from geom_ice._utils.frames import UserFrame
from geom_ice.analysis import ranking
from geom_ice.calls.call import Request
from geom_ice.calls.checks import for_suited_features, open_function_call
from geom_ice.calls.lazy import collect_lazy
from geom_ice.calls.models import remembered
from geom_ice.figures import panels
from geom_ice.geoms.geom_feature_rug import geom_feature_rug
from geom_ice.geoms.geom_ice_ribbon import geom_ice_ribbon
from geom_ice.grammar.build.drawing import key_column
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import DISPLAY, Keywords
from geom_ice.settings.rules import whole_number
from geom_ice.stats import stat_pdp

ACCEPTED = ranking.ACCEPTED | DISPLAY | {"center"}


@documented(ACCEPTED)
def plot_overview(
    model: Fitted, data: UserFrame, top: int = 6, **settings: Unpack[Keywords]
) -> ggplot:
    """Plot the most influential features, in order and on one y scale.

    Each panel has the partial dependence, bands that hold the middle 50% and 90% of the ICE
    curves, and the feature's distribution. A feature with more than 12 levels shows its 12 most
    common, and text is ordered by its effect. Several classes or models get the 50% band alone.
    With `center="mean"`, the bands show only how the curves differ in shape.

    Parameters
    ----------
    top
        How many features to show, ranked as by `rank_features`.

    Examples
    --------
    {setup}
    >>> plot_overview(forest, titanic, top=4, observed="survived").show()
    """
    whole_number(1, panels.MAX_PANELS).check("top", top)
    data, options = collect_lazy(model, data, settings)
    model = remembered(model)
    request = Request(model=model, data=data, names=None, settings=options)
    call = open_function_call("plot_overview", ACCEPTED, request)
    features = ranking.most_important(call, top)

    options = for_suited_features(options, features)
    options.setdefault("order", panels.order_text_by_effect(features))
    if settings.get("missing") is None:
        options["missing"] = {f.name: True for f in features if ranking.missing_has_effect(call, f)}
    if len(call.outputs) > 1:  # strong bands in several colours would hide each other
        options |= {"widths": 0.5, "alpha": 0.1}
    weights = options.pop("weights", None)
    names = [feature.name for feature in features]
    n_columns, size = panels.panel_layout(features)
    return (
        ggplot(data, aes() if weights is None else aes(weight=weights))
        + geom_ice_ribbon(
            model=model, feature=names, max_levels=panels.MAX_LEVELS_A_PANEL, **options
        )
        + stat_pdp()
        + geom_feature_rug()
        + facet_wrap(key_column("feature", call.rows.frame), ncol=n_columns, scales="free_x")
        + labs(x="")
        + theme(figure_size=size)
    )
