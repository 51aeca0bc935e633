"""Turns a drawing's groups into tasks, and their effects into frames with a row for each point."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
from warnings import warn

import numpy as np
import pandas as pd
from plotnine.exceptions import PlotnineWarning

from geom_ice._utils.columns import with_levels
from geom_ice.calls.sources import ModelSource
from geom_ice.effects.base.alignment import LevelOrders, Task, compute_aligned
from geom_ice.effects.base.effect import VALUES, Columns, Effect, RowPoints
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.partial_residuals import PARTIAL_RESIDUALS
from geom_ice.effects.stored import StoredSource
from geom_ice.features.grids import points_of
from geom_ice.grammar.columns import LACKS_INTERVAL, ROW_GROUP
from geom_ice.grammar.pipeline.drawing import Drawing, Keys, Series, shows_observed
from geom_ice.grammar.pipeline.groups import EvaluatedRows, RowAesthetics, RowGroup
from geom_ice.grammar.pipeline.notes import note_points
from geom_ice.grammar.pipeline.residuals import match_lines
from geom_ice.grammar.plotnine_compat import AXES

LEVEL = "geom_ice level"  # the column that holds the feature's value as a category


class DrawingJob(NamedTuple):
    """A task, and the groups that are drawn from its effect, each with its number in the task."""

    task: Task
    groups: list[tuple[RowGroup, int]]


class FeatureFrame(NamedTuple):
    """The points of one feature. Each feature has its own frame, as their types may differ."""

    series: Series  # the first of the frame's, which all have the same features and axes
    data: pd.DataFrame
    anchor: pd.Series | None  # where a rule such as center="first" put zero


def compute_frames(
    groups: Mapping[Drawing, Sequence[RowGroup]],
    rows: Mapping[Drawing, EvaluatedRows],
    keys: Keys,
    fixed_orders: LevelOrders,
) -> tuple[dict[Drawing, list[FeatureFrame]], LevelOrders]:
    """Compute all drawings together, so that they agree. Return also the order of their levels."""
    jobs = {drawing: _make_jobs(drawing, members) for drawing, members in groups.items()}
    for drawing in (drawing for drawing in jobs if drawing.line):
        for number, (task, members) in enumerate(jobs[drawing]):
            lines = match_lines(drawing, task.question, groups, rows, keys)
            task = task._replace(compute=partial(PARTIAL_RESIDUALS.around, *lines))
            jobs[drawing][number] = DrawingJob(task, members)
    tasks = [job.task for drawing in jobs if not drawing.spec.is_rug for job in jobs[drawing]]
    aligned = compute_aligned(tasks, fixed_orders)
    remaining = iter(aligned.effects)
    frames = {}
    for drawing in jobs:
        if drawing.spec.is_rug:
            computed = [
                (job, drawing.statistic.compute(job.task.question)) for job in jobs[drawing]
            ]
        else:
            computed = [(job, next(remaining)) for job in jobs[drawing]]
        if left_out := [effect.left_out for _, effect in computed if len(effect.left_out)]:
            count = len(np.unique(np.concatenate(left_out)))
            warn_of_removal(drawing, f"{count} rows with {drawing.statistic.left_out_reason}")
        frames[drawing] = _long_frames(drawing, rows[drawing], keys, computed)
    return frames, aligned.level_orders


def _make_jobs(drawing: Drawing, groups: Sequence[RowGroup]) -> list[DrawingJob]:
    """Ask about each model and feature once, for all its outputs, panels and groups."""
    by_question = defaultdict(list)
    for group in groups:
        series = drawing.series[group.series]
        by_question[series.source, series.features, series.axes].append(group)
    jobs = []
    for (source, features, _), members in by_question.items():
        distinct = {id(group.rows): group.rows for group in members}
        numbers = {key: number for number, key in enumerate(distinct)}
        question = Question(drawing.call, source, features, list(distinct.values()))
        task = make_task(drawing.statistic, question)
        jobs.append(DrawingJob(task, [(group, numbers[id(group.rows)]) for group in members]))
    return jobs


def make_task(statistic: Statistic, question: Question) -> Task:
    source = question.source
    compute = partial(source.answer, statistic) if isinstance(source, StoredSource) else None
    return Task(statistic, question, compute)


def _long_frames(
    drawing: Drawing, rows: EvaluatedRows, keys: Keys, computed: Sequence[tuple[DrawingJob, Effect]]
) -> list[FeatureFrame]:
    """Return each feature's points, with their computed variables, keys and rows' aesthetics."""
    parts: dict[object, list[FeatureFrame]] = defaultdict(list)
    for job, effect in computed:
        effect = drawing.statistic.as_drawn(effect, drawing.call)
        by_series = defaultdict(list)
        for group, number in job.groups:
            by_series[group.series].append((group, number))
        for index, groups in by_series.items():
            series, curves = drawing.series[index], _curves(drawing, groups, effect)
            frame = _series_frame(drawing, series, effect, curves, rows.by_series[index])
            note_points(drawing, frame, effect.note)
            if frame["prediction"].hasnans:
                frame = frame.dropna(subset="prediction").copy()
            for key, value in series.keys.items():
                if key not in frame:  # outputs that stand along x are there as numbers
                    frame[key] = keys.column(key, value, len(frame))
            parts[series.features, series.axes].append(FeatureFrame(series, frame, effect.anchor))
    frames = [
        same[0]._replace(data=pd.concat([part.data for part in same], ignore_index=True))
        for same in parts.values()
    ]
    return [frame for frame in frames if len(frame.data)]


def warn_of_removal(drawing: Drawing, what: str) -> None:
    """Warn that something is not drawn, unless the layer has `na_rm=True`."""
    if not drawing.spec.style.get("na_rm"):
        warn(f"{drawing.spec.caller}: Removed {what}.", PlotnineWarning, stacklevel=2)


def _curves(drawing: Drawing, groups: list[tuple[RowGroup, int]], effect: Effect) -> pd.DataFrame:
    """For each curve: its `PANEL`, its `group`, its `position` in the effect, and a `row` of it."""
    members = [effect.units_in(number, group.rows) for group, number in groups]
    units, rows = map(np.concatenate, zip(*members, strict=True))
    places = [(group.panel, group.group) for group, _ in groups]
    panels, numbers = np.repeat(places, [len(units) for units, _ in members], axis=0).T
    # plotnine needs a group for each line: one for each series and, if rows are drawn, each row.
    numbers = numbers * len(drawing.series) + _line(drawing, groups[0][0].series)
    curves = pd.DataFrame({"PANEL": panels, ROW_GROUP: numbers, "unit": units, "row": rows})
    curves["group"] = (
        numbers * len(drawing.call.rows.frame) + rows if drawing.draws_each_row else numbers
    )
    positions = pd.DataFrame({"unit": effect.units, "position": np.arange(len(effect.units))})
    return curves.merge(positions, on="unit")


def _line(drawing: Drawing, index: int) -> int:
    """Each series is a line, except that outputs which stand along x are joined into one."""
    if not drawing.outputs_on_x:
        return index
    lines = [(series.source, series.features, series.column) for series in drawing.series]
    return lines.index(lines[index])


def _series_frame(
    drawing: Drawing, series: Series, effect: Effect, curves: pd.DataFrame, table: RowAesthetics
) -> pd.DataFrame:
    effect = effect.take(curves["position"].to_numpy())
    curve_indices, computed = effect.to_long(series.output)
    columns: dict[Any, object] = {k: v for k, v in computed.items() if k not in VALUES}
    columns["prediction"] = computed[series.column]
    if "lower" in columns and drawing.target_column == series.column:
        columns[LACKS_INTERVAL] = np.isnan(computed["upper"]) & ~np.isnan(computed[series.column])
    elif "lower" in columns and drawing.target_column and not shows_observed(drawing.spec):
        columns["lower"] = columns["upper"] = np.nan  # the band is that of the observed mean
    columns |= _feature_columns(drawing, series, effect, computed)

    if drawing.reads("predicted_class"):
        columns["predicted_class"] = _predicted_classes(drawing, series, effect)

    rows = curves["row"].to_numpy()[curve_indices]
    columns |= {name: column.array.take(rows) for name, column in table.aesthetics.items()}
    columns |= {
        name: curves[name].to_numpy()[curve_indices] for name in ("group", ROW_GROUP, "PANEL")
    }
    labels = effect.unit_labels(drawing.call.rows)
    columns |= {name: values.take(curve_indices) for name, values in labels.items()}
    if labels and drawing.call.rows.weights is not None:
        columns["weight"] = drawing.call.rows.weights[rows]
    if drawing.outputs_on_x == "number":
        output = series.source.outputs[series.output]
        columns["output"] = np.float64(output.time if output.quantile is None else output.quantile)  # type: ignore[arg-type]
    return pd.DataFrame(columns, copy=False)


def _predicted_classes(drawing: Drawing, series: Series, effect: Effect) -> pd.Categorical:
    if not drawing.draws_each_row or not isinstance(series.source, ModelSource):
        raise ValueError(
            "predicted_class is a model's decision for each row. Map it in geom_ice() or "
            "geom_ice_point(), and give that layer the model itself."
        )
    points = None if isinstance(effect, RowPoints) else points_of(effect.features, effect.axes)
    return series.source.predicted_classes(points, effect.units)


def _feature_columns(
    drawing: Drawing, series: Series, effect: Effect, computed: Columns
) -> dict[str, object]:
    """The features' values, and the forms of them that the drawing needs."""
    columns: dict[str, object] = {}
    for axis, feature in enumerate(series.features):
        name, values = series.variables[axis], computed[VALUES[axis]]
        columns[name] = values
        quantile = name.replace("value", "quantile")
        if drawing.reads(quantile):
            columns[quantile] = feature.quantile(values)
        if drawing.statistic.fills_bins and feature.kind != "level":
            edges = effect.axes[axis]
            columns[f"{AXES[axis]}min"] = edges.shift().iloc[edges.searchsorted(values)].array
    if drawing.level_aesthetics:
        columns[LEVEL] = with_levels(computed["value"], series.features[0].all_levels.tolist())
    if drawing.lists_values:
        columns["value"] = with_levels(computed["value"], effect.axes[0].dropna().tolist())
    return columns
