"""One row's prediction along the features that move it most."""

import html
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from plotnine import aes, geom_hline, geom_point, ggplot, labs

from geom_ice._utils.columns import ordered_levels
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import short_texts
from geom_ice.analysis.sweeps import Decider, cells_at, predict_cells
from geom_ice.analysis.what_if import ACCEPTED as WHAT_IF
from geom_ice.analysis.what_if import (
    Directions,
    Found,
    rows_request,
    sweep_all,
    swing_table,
    values_at,
)
from geom_ice.calls.checks import for_suited_features, open_function_call
from geom_ice.features.feature import Feature
from geom_ice.figures import panels
from geom_ice.geoms.geom_ice_point import geom_ice_point
from geom_ice.geoms.geom_pdp import geom_pdp
from geom_ice.grammar.pipeline.drawing import key_column
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import DISPLAY, Keywords, Names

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
    *,
    directions: Directions = None,
    **settings: Unpack[Keywords],
) -> ggplot:
    """Plot one row's prediction as each feature moves, on one y scale and the largest swing first.

    A ring marks the row as it is, and a diamond the nearest value that changes the decision: the
    side of a `threshold`, which is a dashed line, or else a classifier's class. The numbers are
    those of `what_if`.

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
    directions
        `{feature: "up" or "down"}`: the only way that a number, a date or an ordered level may go.

    Examples
    --------
    {titanic}
    >>> plot_what_if(forest, titanic.loc[700], titanic, threshold=0.5, observed="survived").show()
    """
    top = panels.count_to_show(top, features, N_TOP, panels.PANEL_COUNTS)
    request = rows_request(model, row, reference, features, settings)
    call = open_function_call("plot_what_if", ACCEPTED | {"reference"}, request)
    if len(call.rows.frame) > 1:
        raise ValueError(
            f"row has {len(call.rows.frame):,} rows. Pass one, as in data.iloc[[0]]. For a table "
            "of many rows, use what_if()."
        )
    found = sweep_all(call, threshold, directions, is_named=features is not None)
    names = swing_table(call, found)["feature"].unique().tolist()[:top]
    by_name = {
        name: [each for each in found if each.sweep.candidates.feature.name == name]
        for name in names
    }
    shown = [first.sweep.candidates.feature for first, *_ in by_name.values()]
    crossings = {name: _crossings(members) for name, members in by_name.items()}
    marks = [crossing for members in crossings.values() for crossing in members]
    grids = {name: _drawn_grid(by_name[name], crossings[name]) for name in names}

    labels = dict(settings.get("labels") or {})
    for feature in shown:
        strip = _strip(feature, labels.get(feature.name, feature.name), len(grids[feature.name]))
        if direction := (directions or {}).get(feature.name):
            strip += f" ({direction} only)"
        outcomes = _outcomes(crossings[feature.name], labels) or ["no crossing"] * bool(marks)
        labels[feature.name] = "\n".join([strip, *outcomes])
    replaced = ("limits", "quantiles", "n_grid", "reference")
    options = {k: v for k, v in request.settings.items() if k not in replaced}
    options = {
        "order": {feature.name: "effect" for feature in shown if feature.is_in_arbitrary_order},
        **for_suited_features(options, shown),
        "model": request.model,
        "feature": names,
        "grid": grids,
        "missing": {feature.name: True for feature in shown if feature.column.hasnans},
        "labels": labels,
    }
    deciders = list(dict.fromkeys(decider for decider, _ in found))
    if all(decider.follows_own_class for decider in deciders):
        options["output"] = [each.source.outputs[each.lines[1][0]].name for each in deciders]
    key = key_column("feature", {*call.rows.frame, *call.reference.frame})
    plot = ggplot(request.settings["reference"]) + geom_pdp(data=request.data, **options)
    n_lines = sum(len(decider.predictions) for decider in deciders)
    caption = "The ring is this row." if n_lines == 1 else "The large dots are this row."
    if any(decider.judge for decider in deciders):
        caption += " " + _explanation(threshold, marks)
    if threshold is None and _changes_class_at_half(deciders, marks):
        threshold = 0.5
    if threshold is not None:
        plot += geom_hline(yintercept=threshold, linetype="dashed", size=0.4, color="#7F7F7F")
    plot += _diamonds(marks, key, shown) if marks else None
    hollow: dict[str, Any] = {"color": ThemeColors.of(plot).ink, "fill": "none"}
    looks = hollow if n_lines == 1 else {}
    ring = geom_ice_point(data=request.data, fade=False, size=4, stroke=0.7, **looks)
    plot += [ring, *panels.panel_layout(call, shown)]
    if any(feature.is_skewed for feature in shown):
        caption += " Skewed features are on a log scale."
    return plot + labs(caption=f"{caption} Bars count the rows of the reference data.")


class Crossing(NamedTuple):
    """Where one line's decision changes."""

    feature: Feature
    series: tuple[Hashable, ...]  # its model and output, as far as there are several
    value: Any
    place: float
    height: float
    new_class: Hashable  # None with a threshold


def _crossings(members: Sequence[Found]) -> list[Crossing]:
    crossings = []
    for decider, sweep in members:
        (rows, outputs), candidates, source = decider.lines, sweep.candidates, decider.source
        places, decisions = sweep.crossings(rows)
        lines = np.flatnonzero(~np.isnan(places))
        if not len(lines):
            continue
        values = values_at(candidates, places, np.full(len(rows), None))
        (predicted,) = predict_cells(source, [cells_at(candidates, rows[lines], places[lines])])
        is_by_class = decider.threshold is None
        for line, heights in zip(lines, predicted, strict=True):
            series: list[Hashable] = [source.name] if len(members) > 1 else []
            if len(rows) > 1 and not is_by_class:  # all lines change their class together
                series.append(source.outputs[outputs[line]].name)
            new_class = (
                decider.judge.outputs[decisions[line]].name
                if is_by_class and decider.judge
                else None
            )
            where = values[line], places[line], heights[outputs[line]]
            crossings.append(Crossing(candidates.feature, tuple(series), *where, new_class))
    return crossings


def _drawn_grid(members: Sequence[Found], crossings: Sequence[Crossing]) -> pd.Series:
    """Leave out rare levels, any far tail and a barred direction, but no dot or diamond."""
    decider, sweep = members[0]
    candidates, feature = sweep.candidates, sweep.candidates.feature
    places = np.unique(np.concatenate([each.sweep.candidates.places for each in members]))
    (origin,), (may_fall, may_rise) = candidates.origins, sweep.sides
    places = places[(may_fall | (places >= origin)) & (may_rise | (places <= origin))]
    marks, own = [crossing.place for crossing in crossings], feature.column.dropna()
    if feature.kind == "level":
        marks += [place for _, each in members for place in (*each.low.place, *each.high.place)]
        levels = candidates.values_at(places)
        common = feature.most_common(feature.default_max_levels)
        levels = levels[levels.isin(common) | np.isin(places, marks)]
        return ordered_levels(pd.concat([levels, own.astype(feature.template.dtype)]))
    marks.append(origin)
    if not decider.call.grid_rule(feature).has_range:
        ends = np.r_[feature.trimmed_range, marks]
        places = places[(ends.min() <= places) & (places <= ends.max())]
    return feature.values(np.union1d(places[:: 1 + len(places) // MAX_DRAWN_POINTS], marks))


def _strip(feature: Feature, label: Hashable, n_drawn: int) -> str:
    (value,) = short_texts([feature.column.iloc[0]])
    text = (
        f"{label} is missing" if feature.column.hasnans else f"{label} = {_plain(feature, value)}"
    )
    if feature.kind == "level" and n_drawn < len(feature.all_levels):
        text += f" ({n_drawn} of {len(feature.all_levels):,} levels)"
    return text


def _outcomes(crossings: Sequence[Crossing], labels: Mapping[Hashable, str]) -> list[str]:
    """Write each crossing in full, since a rounded value might not cross."""
    texts = []
    for feature, series, value, _, _, new_class in crossings:
        owner = "".join(f"{labels.get(name, name)} " for name in series)
        change = (
            "crosses" if new_class is None else f"class becomes {labels.get(new_class, new_class)}"
        )
        texts.append(f"{owner}{change} at {_plain(feature, str(value))}")
    return list(dict.fromkeys(texts))


def _plain(feature: Feature, text: str) -> str:
    """Drop an ending that says nothing."""
    ending = {"number": ".0", "level": ""}.get(feature.dtype_kind, " 00:00:00")
    return text.removesuffix(ending)


def _changes_class_at_half(deciders: Sequence[Decider], crossings: Sequence[Crossing]) -> bool:
    """Whether one of two classes is drawn as a probability, which crosses 0.5 at every diamond."""
    first, *others = deciders
    model = first.source.model
    is_binary = len(model.outputs) == 2 and model.response == "probability"
    sides = {(each.height > 0.5) != (first.predictions[0] > 0.5) for each in crossings}
    return is_binary and not others and sides == {True}


def _explanation(threshold: float | None, crossings: Sequence[Crossing]) -> str:
    features = [crossing.feature for crossing in crossings]
    has_nearest = {each.is_ordered or len(each.all_levels) < 3 for each in features}
    kinds = {True: "nearest value", False: "commonest level"}
    what = " or ".join(text for key, text in kinds.items() if key in has_nearest)
    subject = f"A diamond is the {what} that" if crossings else "No value shown"
    if threshold is None:
        return f"{subject} changes the predicted class."
    return f"{subject} takes the prediction across {threshold:,.7g}."


def _diamonds(crossings: Sequence[Crossing], key: str, shown: Sequence[Feature]) -> geom_point:
    marks = [
        {key: each.feature.name, "crossing": each.value, "its height": each.height}
        for each in crossings
    ]
    data = pd.DataFrame(marks, dtype=object).astype({"its height": float})
    texts = (f"{each.feature.name} = {each.value}: {each.height:.4g}" for each in crossings)
    data["tooltip"] = list(map(html.escape, texts))
    if not any(feature.kind == "level" for feature in shown):
        data = data.infer_objects()  # plotnine takes a column of objects for levels
    mapping = aes("crossing", "its height", tooltip="tooltip", group=1)
    return geom_point(mapping, data, shape="D", size=2.8, color=CROSSING_COLOR, inherit_aes=False)
