"""Puts partial residuals around the line that is drawn, whichever of the two layers is first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.groups import first_rows, group_codes
from geom_ice.calls.call import Call
from geom_ice.calls.sources import ModelSource, Source
from geom_ice.effects.base.question import Question
from geom_ice.effects.ice import ICE
from geom_ice.effects.partial_residuals import PARTIAL_RESIDUALS
from geom_ice.effects.pdp import PDP
from geom_ice.features.feature import Feature
from geom_ice.grammar.pipeline.calls import CheckedLayer
from geom_ice.grammar.pipeline.drawing import Drawing, Keys
from geom_ice.grammar.pipeline.groups import EvaluatedRows, RowGroup, evaluate_rows


def follow_line(points: CheckedLayer, layers: Sequence[CheckedLayer]) -> CheckedLayer:
    """Give a layer of residuals its line, and its rows the nearest values of the line's `at=`."""
    if points.spec.statistic is not PARTIAL_RESIDUALS:
        return points
    beside = [layer for layer in layers if set(layer.spec.names) & set(points.spec.names)]
    lines = [layer for layer in beside if layer.spec.statistic is PDP]
    lines = lines or [layer for layer in beside if layer.spec.statistic is ICE]
    own = [line.call for line in lines if _is_line_of(points, line)]
    if len({id(call.rows.for_models) for call in own}) != 1:
        if any(line.call.rows.set_inputs or line.call.picks_rows for line in lines):
            raise ValueError(
                "Partial residuals lie around one layer of mean curves, of their own model, "
                "outputs and features. For several lines, give that layer several values in at=."
            )
        return points
    line, rows = own[0], points.call.rows
    full = rows.full.copy(deep=False)  # which only mappings and facets read
    for name in line.rows.set_inputs:
        full[name] = _nearest(rows.full[name], line.rows.frame[name].drop_duplicates()).array
    rows = replace(rows, full=full, set_inputs=line.rows.set_inputs)
    return points._replace(call=replace(points.call, rows=rows), line=line)


def _is_line_of(points: CheckedLayer, line: CheckedLayer) -> bool:
    is_mean = line.call.settings["summary"] == "mean"
    has_models = all(_counterpart(source, line.call) for source in points.call.models)
    return is_mean and has_models and set(points.spec.names) <= set(line.spec.names)


def _counterpart(source: Source, line: Call) -> ModelSource | None:
    """Return the line's source that has the same fit, and the same outputs or more."""
    names = {output.name for output in source.outputs}
    for other in line.models:
        is_same = isinstance(source, ModelSource) and other.model.fitted is source.model.fitted
        if is_same and names <= {output.name for output in other.outputs}:
            return other
    return None


def _nearest(column: pd.Series, choices: pd.Series) -> pd.Series:
    """Replace each value by the nearest choice; by the first, if it is missing or another level."""
    feature = Feature(column.name, column, column)
    if feature.kind == "level":
        distances = column.to_numpy(object, na_value=None)[:, None] != choices.to_numpy(object)
    else:
        distances = np.abs(feature.numbers(column)[:, None] - feature.numbers(choices))
    return choices.iloc[np.nan_to_num(distances).argmin(axis=1)]


def match_lines(
    points: Drawing,
    question: Question,
    groups: Mapping[Drawing, Sequence[RowGroup]],
    rows: Mapping[Drawing, EvaluatedRows],
    keys: Keys,
) -> tuple[Question, Array]:
    """Return the lines, and for each row the one that best matches its panel and its groups."""
    assert points.line is not None
    asked = _counterpart(question.source, points.line), question.features[0].name
    line, index = next(
        (drawing, index)
        for drawing in groups
        for index, series in enumerate(drawing.series)
        if drawing.call is points.line and (series.source, series.features[0].name) == asked
    )
    members = [group for group in groups[line] if group.series == index]
    theirs = rows[line].by_series[index].splitting.iloc[[group.rows[0] for group in members]]
    theirs = theirs.assign(PANEL=[group.panel for group in members])

    as_line = replace(line, call=points.call, series=[line.series[index]])
    panels = np.zeros(len(question.data), dtype=int)
    for group in reversed(groups[points]):
        if points.series[group.series][:2] == (question.source, question.features):
            panels[group.rows] = group.panel
    ours = evaluate_rows(as_line, keys).by_series[0].splitting.assign(PANEL=panels)
    kinds = group_codes(ours)
    both = pd.concat([theirs, ours.iloc[first_rows(kinds)]], ignore_index=True)
    codes = np.column_stack([group_codes(both[[name]]) for name in both])
    n_shared = (codes[len(theirs) :, None] == codes[: len(theirs)]).sum(axis=2)
    source, features = line.series[index][:2]
    lines = Question(line.call, source, features, [group.rows for group in members])
    return lines, n_shared.argmax(axis=1)[kinds]
