"""A matrix of how much features matter, alone and in pairs."""

import html
import math
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import pandas as pd
import plotnine as p9

from geom_ice._utils.columns import with_levels
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import join_distinct
from geom_ice._utils.progress import track
from geom_ice.analysis import interactions
from geom_ice.analysis.ranking import by_rank, ranking
from geom_ice.calls.call import Call, Request
from geom_ice.calls.checks import open_function_call
from geom_ice.calls.features import names_or_all
from geom_ice.calls.lazy import collect_lazy
from geom_ice.effects.base.wording import describe_outputs, describe_shaping
from geom_ice.figures.panels import check_named_vary, count_to_show, default_theme
from geom_ice.grammar.render.text import abbreviated, literal, wrapped
from geom_ice.grammar.render.theme import lightness
from geom_ice.models.model import Fitted
from geom_ice.models.outputs import class_order
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import Keywords, Names

ACCEPTED = interactions.ACCEPTED | {"labels"}
N_TOP = 8
MAX_FEATURES = 20
N_ROWS = 500  # for the interactions, unless sample= is given


class geom_tile_text(p9.geom_text):
    """Text in black or white, whichever shows on the fill of its tile."""

    def draw_layer(self, data: pd.DataFrame, *args: Any) -> None:
        is_dark = [lightness(fill) < 0.5 for fill in data["fill"]]
        super().draw_layer(data.assign(color=np.where(is_dark, "white", "black")), *args)


@documented(ACCEPTED)
def plot_interactions(
    model: Fitted,
    data: UserFrame,
    top: int | None = None,
    *,
    features: Names = None,
    **settings: Unpack[Keywords],
) -> p9.ggplot:
    """Plot a matrix of the most important features, with how strongly each pair interacts.

    The diagonal has the `importance` of `rank_features`, and the other cells the `strength` of
    `h_statistic`, on 500 rows unless `sample=` is set. Both are standard deviations, in the units
    of the prediction. Several models or outputs get panels.

    Parameters
    ----------
    top
        How many features to show, at most 20. By default 8, or all those named.
    features
        The features to choose from. By default all of the model's inputs.

    Examples
    --------
    {diamonds}
    >>> plot_interactions(model, gems, top=5, observed="price").show()
    """
    top = count_to_show(top, features, N_TOP, range(2, MAX_FEATURES + 1))
    data, options = collect_lazy(model, data, settings, features)
    request = Request(model=model, data=data, names=names_or_all(features), settings=options)
    call = open_function_call("plot_interactions", ACCEPTED, request)
    check_named_vary(call, features)
    importances, strengths = track(_measure(call, request, top), 2, call.settings["progress"])
    cells = _cells(call, importances, strengths)

    labels = call.settings["labels"] or {}
    names = list(cells["feature"].cat.categories)
    texts = [literal(labels.get(name, name)) for name in names]
    quantity = describe_outputs([source.outputs for source in call.sources], labels)
    shaped = describe_shaping(quantity, [], call.settings, {}, labels)
    caption = (
        f"Standard deviations of {shaped}. Diagonal: each feature's effect. "
        "Other cells: each pair's interaction."
    )
    panel_keys = [key for key in ("model", "output") if key in cells]
    n_panels = len(cells) // math.comb(len(names) + 1, 2)
    n_columns = math.ceil(math.sqrt(n_panels))
    cell, text_size = (0.55, 8) if n_panels == 1 else (0.4, 7)  # in inches and points
    side = cell * max(len(names), 3) + 0.4  # of a panel, in inches
    width, height = side * n_columns, side * math.ceil(n_panels / n_columns)
    caption_width = min(60, int(14 * (width + 1)))  # the characters that fit under the panels
    return (
        p9.ggplot(cells, p9.aes("feature", "feature2", fill="strength"))
        + p9.geom_tile(p9.aes(group=1, tooltip="tooltip"), color="white")  # one group is quicker
        + geom_tile_text(p9.aes(label="text", group=1), size=text_size, show_legend=False)
        + p9.scale_fill_gradient(
            low="#FFFFFF",
            high="#00477E",
            limits=(0, cells["strength"].max() or 1),
            na_value="#F2D59B",
        )
        + p9.scale_x_discrete(limits=names, labels=texts, expand=(0, 0))
        + p9.scale_y_discrete(limits=names[::-1], labels=texts[::-1], expand=(0, 0))
        + (p9.facet_wrap(panel_keys, ncol=n_columns) if panel_keys else p9.facet_null())
        + p9.labs(
            x="",
            y="",
            fill="Interaction\nstrength",
            caption=literal(wrapped(caption, caption_width)),
        )
        + default_theme(
            axis_text_x=p9.element_text(rotation=45, ha="right"),
            panel_grid=p9.element_blank(),
            panel_background=p9.element_blank(),
            figure_size=(width + 2.6, height + 1.4),
        )
    )


def _measure(call: Call, request: Request, top: int) -> Iterator[pd.DataFrame]:
    """Yield the importances of the top features, and then the strengths of their pairs."""
    ranks = ranking(call, importance_only=True)
    names: list[Any] = [feature.name for feature in by_rank(call, ranks)[:top]]
    if len(names) < 2:
        raise ValueError("Interactions need two inputs that vary in the data. Pass more rows.")
    yield ranks[ranks["feature"].isin(names)]
    settings = {name: value for name, value in request.settings.items() if name != "labels"}
    settings["sample"] = settings.get("sample") or N_ROWS
    table = interactions.h_statistic(request.model, request.data, names, **settings)
    yield table.dropna(subset="feature2")


def _cells(call: Call, importances: pd.DataFrame, strengths: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell of the matrices' lower triangles. The diagonal has no `strength`."""
    diagonal = importances.assign(feature2=importances["feature"], size=importances["importance"])
    cells = pd.concat([diagonal, strengths.assign(size=strengths["strength"])], ignore_index=True)
    outputs = call.sources[0].outputs
    in_order = [outputs[i] for i in class_order(outputs, call.rows.full, call.settings["output"])]
    orders: dict[str, Any] = {
        "feature": importances["feature"],
        "feature2": importances["feature"],
        "model": [source.name for source in call.sources],
        "output": [output.name for output in (*in_order, *call.outputs)],
    }
    for key in cells.columns.intersection(orders):
        levels = list(dict.fromkeys(orders[key]))
        cells[key] = with_levels(cells[key], levels).remove_unused_categories()
    # One number of decimals for all, so that tiny strengths read as tiny.
    decimals = max(0, 2 - math.floor(math.log10(3 * cells["size"].max() or 1)))
    cells["text"] = [
        abbreviated(size, 2) if size >= 1000 else f"{size:.{decimals}f}" for size in cells["size"]
    ]
    cells["tooltip"] = [
        html.escape(f"{join_distinct(map(str, pair))}: {size:.4g}")
        for *pair, size in cells[["feature", "feature2", "size"]].itertuples(index=False)
    ]
    labels = call.settings["labels"] or {}
    for key in cells.columns.intersection(["model", "output"]):
        cells[key] = cells[key].cat.rename_categories(lambda name: literal(labels.get(name, name)))
    return cells
