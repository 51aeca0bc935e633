"""A model's most influential features in one figure."""

import math
from typing import Any, Unpack

from plotnine import aes, facet_wrap, ggplot, labs, theme

from geom_ice._utils.frames import UserFrame
from geom_ice.analysis.ranking import TAKEN as TAKEN_IN_RANKING
from geom_ice.analysis.ranking import counts_missing, most_important
from geom_ice.effects.base.alignment import text_by_effect
from geom_ice.effects.explain import open_call
from geom_ice.features.feature import Feature
from geom_ice.geoms.geom_feature_rug import geom_feature_rug
from geom_ice.geoms.geom_ice_ribbon import geom_ice_ribbon
from geom_ice.grammar.build.legend import key_column
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import DISPLAY, Keywords
from geom_ice.settings.rules import whole_number
from geom_ice.stats import stat_pdp

TAKEN = TAKEN_IN_RANKING | DISPLAY | {"center"}
MOST_LEVELS = 12
MAX_PANELS = 48


@documented(TAKEN)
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
    whole_number(1, MAX_PANELS).check("top", top)
    study = open_call("plot_overview", TAKEN, model, data, None, settings)
    features = {feature.name: feature for feature in most_important(study, top)}
    shown, (columns, size) = list(features), panel_layout(list(features.values()))
    given: dict[str, Any] = {"order": text_by_effect(features[name] for name in shown), **settings}
    if settings.get("missing") is None:
        given["missing"] = {name: True for name in shown if counts_missing(study, features[name])}
    if len(study.models) * len(study.models[0].outputs) > 1:
        given |= {"widths": 0.5, "alpha": 0.1}  # strong bands of several colours would make mud
    weights = given.pop("weights", None)
    return (
        ggplot(data, aes() if weights is None else aes(weight=weights))
        + geom_ice_ribbon(model=model, feature=shown, max_levels=MOST_LEVELS, **given)
        + stat_pdp()
        + geom_feature_rug()
        + facet_wrap(key_column("feature", study.frame), ncol=columns, scales="free_x")
        + labs(x="")
        + theme(figure_size=size)
    )


def panel_layout(features: list[Feature]) -> tuple[int, tuple[float, float]]:
    """The columns of panels, and the figure's size, for a panel a feature."""
    count = len(features)
    columns = min(count, 2 if count == 4 else 3 if count <= 9 else 4)
    height = 2.9 if any(map(_has_long_labels, features)) else 2.3
    return columns, (max(5.0, 2.5 * columns + 0.6), height * math.ceil(count / columns) + 1.1)


def _has_long_labels(feature: Feature) -> bool:
    return (
        feature.kind == "level"
        and sum(len(str(level)) for level in feature.commonest(MOST_LEVELS)) > 36
    )
