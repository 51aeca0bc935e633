"""A model's most influential features in one figure."""

import math
from typing import Any, Unpack

from plotnine import aes, facet_wrap, ggplot, labs, theme

from ..analysis.ranking import TAKEN as TAKEN_IN_RANKING
from ..analysis.ranking import counts_missing, ranking
from ..base.frames import UserFrame
from ..effects.explain import open_call
from ..effects.levels import text_by_effect
from ..effects.rules import whole_number
from ..effects.settings import OF_DISPLAY, TableSettings
from ..effects.signatures import with_settings
from ..engine.feature import Feature
from ..geoms.geom_feature_rug import geom_feature_rug
from ..geoms.geom_ice_ribbon import geom_ice_ribbon
from ..grammar.legend import key_column
from ..models.model import Fitted
from ..stats import stat_pdp

TAKEN = TAKEN_IN_RANKING | OF_DISPLAY | {"center"}
MOST_LEVELS = 12
MAX_PANELS = 48


@with_settings(TAKEN)
def plot_overview(
    model: Fitted, data: UserFrame, top: int = 6, **settings: Unpack[TableSettings]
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
    {settings}
    """
    whole_number(1, MAX_PANELS).check("top", top)
    study = open_call("plot_overview", TAKEN, model, data, None, settings)
    ranks = ranking(study).groupby("feature", sort=False)["importance"].max()
    features = {feature.name: feature for (feature,) in study.feature_sets if feature.varies}
    shown = [name for name in ranks.index if name in features][:top]
    if not shown:
        raise ValueError("No input of the model varies in the data. Pass more rows or reference=.")
    columns = min(len(shown), 2 if len(shown) == 4 else 3 if len(shown) <= 9 else 4)
    given: dict[str, Any] = {"order": text_by_effect(features[name] for name in shown), **settings}
    if settings.get("missing") is None:
        given["missing"] = {name: True for name in shown if counts_missing(study, features[name])}
    if len(study.models) * len(study.models[0].outputs) > 1:
        given |= {"widths": 0.5, "alpha": 0.1}  # strong bands of several colours would make mud
    weights = given.pop("weights", None)
    height = 2.9 if any(_has_long_labels(features[name]) for name in shown) else 2.3
    size = max(5.0, 2.5 * columns + 0.6), height * math.ceil(len(shown) / columns) + 1.1
    return (
        ggplot(data, aes() if weights is None else aes(weight=weights))
        + geom_ice_ribbon(model=model, feature=shown, max_levels=MOST_LEVELS, **given)
        + stat_pdp()
        + geom_feature_rug()
        + facet_wrap(key_column("feature", study.frame), ncol=columns, scales="free_x")
        + labs(x="")
        + theme(figure_size=size)
    )


def _has_long_labels(feature: Feature) -> bool:
    return (
        feature.kind == "level"
        and sum(len(str(level)) for level in feature.commonest(MOST_LEVELS)) > 36
    )
