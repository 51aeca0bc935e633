"""A drawing's statistic as long frames: a row a point, with computed variables and aesthetics."""

from warnings import warn

import numpy as np
import pandas as pd
from plotnine.exceptions import PlotnineWarning

from geom_ice._utils.columns import with_levels
from geom_ice._utils.groups import first_rows
from geom_ice.calls.call import Asked
from geom_ice.calls.sources import NamedModel
from geom_ice.effects.base.effect import VALUES, Effect, Features
from geom_ice.grammar.build.drawing import LEVEL, Drawing
from geom_ice.grammar.build.groups import COMBINATION
from geom_ice.grammar.build.legend import Legend
from geom_ice.grammar.plotnine_compat import AXES, Axis

SERIES = "geom_ice series"


def compute_frames(drawing: Drawing, groups: pd.DataFrame, legend: Legend) -> None:
    """Fill in `drawing.frames`: one for each feature, since the types of their values differ."""
    statistic, study = drawing.statistic, drawing.study
    lines = groups["series"].map(_line_numbers(drawing))
    groups = groups.assign(number=groups.groupby(["group", lines]).ngroup())
    together: dict[tuple[NamedModel, Features, tuple[Axis, ...]], list[int]] = {}
    for number, series in enumerate(drawing.series):
        together.setdefault((series.model, series.features, series.axes), []).append(number)
    # Each model and feature is computed once, for all its outputs, panels and groups.
    asked: list[Asked] = []
    places: list[tuple[object, pd.DataFrame]] = []
    for (model, features, axes), numbers in together.items():
        own = groups[groups["series"].isin(numbers)]
        if len(own):  # or else the facet has no panel for these
            codes = pd.factorize(own["rows"].map(id))[0]
            asked.append((model, features, list(own["rows"].iloc[first_rows(codes)])))
            places.append(((features, axes), own.assign(unit=codes)))
    frames: dict[object, list[pd.DataFrame]] = {}
    left_out = np.zeros(len(study.frame), dtype=bool)
    for computed, (key, own) in zip(study.compute_all(statistic, asked), places, strict=True):
        effect = statistic.as_drawn(computed, study.settings)
        left_out[effect.left_out] = True
        for number, of_series in own.groupby("series"):
            frame = _series_frame(drawing, number, of_series, effect, legend)
            frames.setdefault(key, []).append(frame)
    joined = (pd.concat(parts, ignore_index=True) for parts in frames.values())
    drawing.frames = [frame for frame in joined if len(frame)]
    drawing.n_left_out = int(left_out.sum())


def _line_numbers(drawing: Drawing) -> dict[int, int]:
    """By series. Outputs that stand along x are joined into one line."""
    if not drawing.along_outputs:
        return {number: number for number in range(len(drawing.series))}
    lines: dict[object, int] = {}
    return {
        number: lines.setdefault((own.model, own.features, own.column), len(lines))
        for number, own in enumerate(drawing.series)
    }


def warn_of_rows_left_out(drawing: Drawing) -> None:
    """As plotnine's layers do."""
    if drawing.n_left_out and not drawing.spec.style.get("na_rm"):
        removed = f"Removed {drawing.n_left_out} rows with {drawing.statistic.leaves_out}"
        warn(f"{drawing.spec.caller}: {removed}.", PlotnineWarning, stacklevel=2)


def _series_frame(
    drawing: Drawing, number: int, groups: pd.DataFrame, effect: Effect, legend: Legend
) -> pd.DataFrame:
    series, study = drawing.series[number], drawing.study
    curves = _curves(drawing, groups, effect)
    effect = effect.take(curves["position"].to_numpy())
    of_curve, computed = effect.long(series.output)
    rows = curves["row"].to_numpy()[of_curve]

    columns: dict[str, object] = {**computed, "prediction": computed[series.column]}
    if "lower" in columns and drawing.statistic.target_column(study.settings) not in (
        None,
        series.column,
    ):
        columns["lower"] = columns["upper"] = np.full(len(rows), np.nan)  # the target has the band
    for position, (name, feature) in enumerate(zip(series.variables, series.features, strict=True)):
        columns[name] = values = columns.pop(VALUES[position])
        if drawing.reads(name.replace("value", "quantile")):
            columns[name.replace("value", "quantile")] = feature.quantile(
                computed[VALUES[position]]
            )
        if drawing.statistic.at_upper_edges and feature.kind != "level":
            edges = effect.axes[position]
            columns[f"{AXES[position]}min"] = edges.shift().iloc[edges.searchsorted(values)].array
    if drawing.by_level:
        columns[LEVEL] = with_levels(computed["value"], series.features[0].all_levels.tolist())
    for name, column in drawing.rows[number].drop(columns=["group", COMBINATION]).items():
        columns[name] = column.array.take(rows)
    for key, value in series.keys.items():
        columns[key] = legend.column(key, [value]).repeat(len(rows))
    if drawing.along_outputs == "number":
        output = series.model.outputs[series.output]
        columns["output"] = float(output.time if output.quantile is None else output.quantile)  # type: ignore[arg-type]
    if drawing.names_values:
        columns["value"] = with_levels(computed["value"], effect.axes[0].dropna().tolist())
    group = curves["number"].to_numpy()[of_curve]
    columns["group"] = group * len(study.rows) + rows if drawing.draws_each_row else group
    columns["PANEL"], columns[SERIES] = curves["PANEL"].to_numpy()[of_curve], number
    if drawing.statistic.per_row:
        columns["row"] = study.whole.index[study.rows[effect.units]].to_flat_index().take(of_curve)
        if study.weights is not None:
            columns["weight"] = study.weights[rows]
    frame = pd.DataFrame(columns, copy=False)
    gaps = frame["prediction"].isna()
    return frame[~gaps] if gaps.any() else frame


def _curves(drawing: Drawing, groups: pd.DataFrame, effect: Effect) -> pd.DataFrame:
    """For each curve: its panel and group, its `position` in the effect, and a `row` of its own."""
    curves = groups[["PANEL", "number", "unit"]]
    if drawing.statistic.per_row:
        rows = np.concatenate(list(groups["rows"]))
        curves = curves.loc[curves.index.repeat(groups["rows"].map(len))].assign(
            unit=rows, row=rows
        )
    else:
        curves = curves.assign(row=[rows[0] for rows in groups["rows"]])
    units = pd.DataFrame({"unit": effect.units, "position": np.arange(len(effect.units))})
    return curves.merge(units, on="unit")
