"""A matrix of how much features matter, alone and in pairs."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import pandas as pd
import plotnine as p9

from geom_ice._utils.columns import with_levels
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.progress import track
from geom_ice.analysis.interactions import TAKEN as TAKEN_FOR_H
from geom_ice.analysis.interactions import h_statistic
from geom_ice.analysis.ranking import ranking, varying_by_rank
from geom_ice.calls.call import check_labels
from geom_ice.effects.base.wording import quantity_of, shaped
from geom_ice.effects.explain import open_call
from geom_ice.grammar.render.text import abbreviated, literal, wrapped
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import Keywords
from geom_ice.settings.rules import whole_number

TAKEN = TAKEN_FOR_H | {"labels"}
MOST_FEATURES, ROWS = 20, 500


@documented(TAKEN)
def plot_interactions(
    model: Fitted, data: UserFrame, top: int = 8, **settings: Unpack[Keywords]
) -> p9.ggplot:
    """Plot a matrix of the most important features, with how strongly each pair interacts.

    The diagonal has the `importance` of `rank_features`, and the other cells the `strength` of
    `h_statistic`, on 500 rows unless `sample=` is set. Both are standard deviations, in the units
    of the prediction. Several models or outputs get panels.

    Parameters
    ----------
    top
        How many features to show, at most 20.

    Examples
    --------
    {setup}
    >>> plot_interactions(forest, titanic, top=5, observed="survived").show()
    """
    whole_number(2, MOST_FEATURES).check("top", top)
    study = open_call("plot_interactions", TAKEN, model, data, None, settings)
    given: dict[str, Any] = dict(settings)
    names = given.pop("labels", None) or {}
    check_labels(names, [study])

    def steps() -> Iterator[Any]:
        yield (ranks := ranking(study, importance_only=True))
        shown = [feature.name for feature in varying_by_rank(study, ranks)[:top]]
        if len(shown) < 2:
            raise ValueError("Interactions need two inputs that vary in the data. Pass more rows.")
        yield (
            shown,
            h_statistic(model, data, shown, **given | {"sample": given.get("sample") or ROWS}),
        )

    ranks, (shown, pairs) = track(steps(), 2, study.settings["progress"])
    pairs = pairs.dropna(subset="feature2").rename(columns={"strength": "size"})
    alone = ranks[ranks["feature"].isin(shown)].rename(columns={"importance": "size"})
    mirrored = pairs.rename(columns={"feature": "feature2", "feature2": "feature"})
    cells = pd.concat([alone.assign(feature2=alone["feature"]), pairs, mirrored], ignore_index=True)
    for name in ("feature", "feature2"):
        cells[name] = pd.Categorical.from_codes([shown.index(own) for own in cells[name]], shown)
    is_pair = cells["feature"] != cells["feature2"]
    cells["strength"] = cells["size"].where(is_pair)
    strongest = cells["strength"].max() or 1
    # One number of decimals for all, so that tiny strengths read as tiny.
    digits = 2 - int(np.floor(np.log10(cells["size"].max() or 1)))
    cells["text"] = [
        abbreviated(own, 2) if own >= 1000 else f"{own:.{max(digits, 0)}f}" for own in cells["size"]
    ]
    cells["ink"] = np.where(cells["strength"] > 0.6 * strongest, "white", "black")
    texts = [literal(names.get(name, name)) for name in shown]
    quantity = quantity_of([own.outputs for own in study.models], names)
    quantity = shaped(quantity, study.settings, [], names)
    panels = [key for key in ("model", "output") if key in cells]
    in_order: dict[str, list[Any]] = {
        "model": [own.name for own in study.models],
        "output": [out.name for own in study.models for out in own.outputs],
    }
    for key in panels:
        cells[key] = with_levels(
            cells[key], list(dict.fromkeys(in_order[key]))
        ).remove_unused_categories()
    count = len(cells) // len(shown) ** 2
    columns, side = min(count, 3), 0.55 * max(len(shown), 3) + 0.4
    return (
        p9.ggplot(cells, p9.aes("feature", "feature2"))
        + p9.geom_tile(p9.aes(fill="strength"), color="white")
        + p9.geom_text(p9.aes(label="text", color="ink"), size=8)
        + p9.scale_color_identity(guide=None)
        + p9.scale_fill_gradient(
            low="#FFFFFF", high="#00477E", limits=(0, strongest), na_value="#F2D59B"
        )
        + p9.scale_x_discrete(limits=shown, labels=texts, expand=(0, 0))
        + p9.scale_y_discrete(limits=shown[::-1], labels=texts[::-1], expand=(0, 0))
        + (p9.facet_wrap(panels, ncol=columns) if panels else p9.facet_null())
        + p9.labs(
            x="",
            y="",
            fill="Interaction\nstrength",
            caption=literal(
                wrapped(
                    f"Standard deviations of {quantity}: due to each feature on the diagonal, and "
                    "to each pair's interaction off it.",
                    min(60, int(14 * (side * columns + 1))),  # letters that fit under the panels
                )
            ),
        )
        + p9.theme(
            axis_text_x=p9.element_text(rotation=45, ha="right"),
            figure_size=(side * columns + 2.6, side * -(-count // columns) + 1.4),
        )
    )
