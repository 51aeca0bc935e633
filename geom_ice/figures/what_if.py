"""One row's prediction along the features that move it most."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd
from plotnine import aes, facet_wrap, geom_hline, geom_point, ggplot, labs

from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import short_texts
from geom_ice.analysis.sweeps import Sweep, predict_grids, sweep_row
from geom_ice.analysis.what_if import ACCEPTED as WHAT_IF
from geom_ice.analysis.what_if import one_row_request, swing_table
from geom_ice.calls.checks import for_suited_features, open_function_call
from geom_ice.features.feature import Feature
from geom_ice.figures import panels
from geom_ice.geoms.geom_feature_rug import geom_feature_rug
from geom_ice.geoms.geom_ice_point import geom_ice_point
from geom_ice.geoms.geom_pdp import geom_pdp
from geom_ice.grammar.pipeline.drawing import key_column
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import DISPLAY, Keywords, Names
from geom_ice.settings.rules import whole_number

ACCEPTED = WHAT_IF | DISPLAY
N_TOP = 6
CROSSING_COLOR = "#D55E00"
MAX_DRAWN_POINTS = 2_000


@documented(ACCEPTED)
def plot_what_if(  # type: ignore[misc]  # `reference` is required here
    model: Fitted,
    row: UserFrame,
    reference: UserFrame,
    features: Names = None,
    top: int | None = None,
    threshold: float | None = None,
    **settings: Unpack[Keywords],
) -> ggplot:
    """Plot one row's prediction as each feature moves, on one y scale and the largest swing first.

    A dot marks the row as it is. With a `threshold`, a dashed line marks that, and a diamond the
    nearest value that crosses it. The numbers are those of `what_if`.

    Parameters
    ----------
    row
        A frame of one row, or a Series.
    reference
        The data that the features' ranges, levels and rugs come from, such as the training set.
    features
        The features to choose from. By default all of the model's inputs.
    top
        How many features to show. By default 6, or all that are named.
    threshold
        The prediction at which a decision changes, such as 0.5.

    Examples
    --------
    {titanic}
    >>> plot_what_if(forest, titanic.loc[700], titanic, threshold=0.5, observed="survived").show()
    """
    if top is not None:
        whole_number(1, panels.MAX_PANELS).check("top", top)
    request = one_row_request(model, row, reference, features, settings)
    call = open_function_call("plot_what_if", ACCEPTED | {"reference"}, request)
    sweeps = sweep_row(call, threshold, skip_constant=features is None)
    names = swing_table(sweeps, threshold)["feature"].unique().tolist()
    names = names[: top or (N_TOP if features is None else panels.MAX_PANELS)]
    by_feature = {name: [s for s in sweeps if s.feature.name == name] for name in names}
    shown = [first.feature for first, *_ in by_feature.values()]
    grids = {name: _drawn_grid(members) for name, members in by_feature.items()}

    labels = dict(settings.get("labels") or {})
    for name, members in by_feature.items():
        labels[name] = _strip(members, labels.get(name, str(name)), len(grids[name]))
    replaced = ("limits", "quantiles", "n_grid", "reference")
    options = {k: v for k, v in request.settings.items() if k not in replaced}
    options = {
        "order": panels.order_by_effect(shown),
        **for_suited_features(options, shown),
        "model": request.model,
        "feature": names,
        "grid": grids,
        "missing": {feature.name: True for feature in shown if feature.column.hasnans},
        "labels": labels,
    }
    key = key_column("feature", {*call.rows.frame, *call.reference.frame})
    plot = ggplot(request.settings["reference"]) + geom_pdp(data=request.data, **options)
    caption = "The dot is this row."
    if threshold is not None:
        plot += geom_hline(yintercept=threshold, linetype="dashed", size=0.4, color="#7F7F7F")
        crossed = [s for each in by_feature.values() for s in each if pd.notna(s.crossing)]
        if crossed:
            plot += _diamonds(crossed, key, shown)
        which = "A diamond is the nearest value that" if crossed else "No value shown"
        caption += f" {which} takes the prediction across {threshold:,.7g}."
    n_columns, size = panels.panel_layout(shown, {name: len(grids[name]) for name in names})
    return (
        plot
        + geom_ice_point(data=request.data, fade=False)
        + geom_feature_rug()
        + facet_wrap(key, ncol=n_columns, scales="free_x")
        + labs(x="", caption=caption)
        + panels.default_theme(figure_size=size, legend_position="bottom")
    )


def _drawn_grid(sweeps: Sequence[Sweep]) -> pd.Series:
    """Leave out rare levels and any far tail, but not the row's value or a crossing."""
    feature, grid = sweeps[0].feature, sweeps[0].grid.dropna()
    marked = [*feature.column.dropna(), *(s.crossing for s in sweeps if pd.notna(s.crossing))]
    if feature.kind == "level":
        for sweep in sweeps:
            marked += list(sweep.grid.iloc[[np.nanargmin(sweep.curve), np.nanargmax(sweep.curve)]])
        limit = None if feature.is_shown_whole else panels.MAX_LEVELS_A_PANEL
        return grid[grid.isin([*feature.most_common(limit), *marked])]
    numbers = feature.numbers(grid)
    marks = feature.numbers(marked) if marked else numbers[:0]
    if not sweeps[0].question.call.grid_rule(feature).has_range:
        ends = np.r_[feature.trimmed_range, marks]
        numbers = numbers[(ends.min() <= numbers) & (numbers <= ends.max())]
    return feature.values(np.union1d(numbers[:: 1 + len(numbers) // MAX_DRAWN_POINTS], marks))


def _strip(sweeps: Sequence[Sweep], label: str, n_drawn: int) -> str:
    feature = sweeps[0].feature
    value, crossing = short_texts([feature.column.iloc[0], sweeps[0].crossing])
    if feature.dtype_kind == "number":
        value, crossing = value.removesuffix(".0"), crossing.removesuffix(".0")
    text = f"{label} is missing" if feature.column.hasnans else f"{label} = {value}"
    if feature.kind == "level" and n_drawn < len(feature.all_levels):
        text += f" ({n_drawn} of {len(feature.all_levels):,} levels)"
    if len(sweeps) == 1 and pd.notna(sweeps[0].crossing):
        text += f"\ncrosses at {crossing}"
    return text


def _diamonds(crossed: Sequence[Sweep], key: str, shown: Sequence[Feature]) -> geom_point:
    marks = []
    for sweep in crossed:
        value = pd.Series([sweep.crossing], dtype=sweep.grid.dtype)
        (predicted,) = predict_grids(sweep.question, [sweep.feature], [value])
        height = predicted[0, sweep.output]
        marks.append({key: sweep.feature.name, "crossing": sweep.crossing, "its height": height})
    data = pd.DataFrame(marks, dtype=object).astype({"its height": float})
    if not any(feature.kind == "level" for feature in shown):
        data = data.infer_objects()  # plotnine takes a column of objects for levels
    mapping = aes("crossing", "its height")
    return geom_point(mapping, data, shape="D", size=2.8, color=CROSSING_COLOR, inherit_aes=False)
