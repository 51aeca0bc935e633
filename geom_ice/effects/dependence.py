"""The result of the functions, and the one way from their arguments to it."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from ..models.frames import Array
from ..models.names import as_list, listing, require
from .effect import Effect, Statistic, group_codes, split_rows
from .settings import Settings, TableSettings, check_names, check_values
from .shared import Shared
from .study import Study, feature_names, read_frame, read_weights
from .wording import either, quantity, shaped, summary_name

HOW_TO_READ = {
    "ICE": "Each curve is one row's prediction as the feature moves and its other inputs stay.",
    "PDP": "Each value is the {} prediction with every row set to that point.",
    "ALE": "Differences along the curve are the feature's own effect, measured on real rows.",
    "ALE pair": "Values are the interaction alone: 0 means that the two effects simply add up.",
    "M-plot": "Each value is the mean over a bin's rows, so it includes correlated features.",
}


@dataclass(frozen=True)
class Diagnostics:
    """What it took to compute a result.

    Attributes
    ----------
    rows
        Rows asked about, after `sample`.
    grid
        Points, summed over the features.
    predictions
        Cells computed. Equal rows count once, and the few cells of self-checks do not count.
    seconds
        Time taken.
    path
        "tree sweep", "pipeline" or "general".
    reason
        Why that path was taken.
    left_out
        Rows left out for a NaN prediction or, in ALE and M-plots, for falling in no bin.
    """

    rows: int
    grid: int
    predictions: int
    seconds: float
    path: str
    reason: str
    left_out: int


@dataclass(frozen=True, eq=False, repr=False)
class Dependence:
    """The result of `ice`, `pdp`, `pdp2d`, `ale`, `ale2d` or `mplot`.

    Read it with `to_frame()`, or draw it with `autoplot`. It does not hold the model.

    Attributes
    ----------
    diagnostics
        Rows, grid, predictions made, seconds, the path taken and why, and rows left out.
    """

    diagnostics: Diagnostics
    statistic: Statistic
    effects: list[Effect]
    settings: Mapping[str, Any]
    groups: pd.DataFrame  # the `by` columns: of each row for ICE, otherwise of each group
    reference: pd.DataFrame  # the `by` columns of the reference data
    # For ICE: the data's index, the positions of the rows used, their weights and their inputs.
    index: pd.Index
    rows: Array
    weights: Array | None = None
    inputs: pd.DataFrame = field(default_factory=pd.DataFrame)

    def to_frame(self) -> pd.DataFrame:
        """The result as a tidy frame, with a row for each point.

        Its columns are `model`, `output`, `feature`, `value` and `prediction`; `row` (the data's
        index label) for ICE; `feature2` and `value2` for pairs; the `by` columns; and `lower`,
        `upper`, `support`, `n` and `observed` where they apply. A `by` column that has one of
        these names gets a trailing underscore.
        """
        parts = [(e, i) for e in self.effects for i in range(len(e.meaning.outputs))]
        frames = [self._frame(effect, output) for effect, output in parts]
        if len({str(frame["value"].dtype) for frame in frames}) > 1 and not all(
            effect.features[0].kind == "number" for effect in self.effects
        ):
            frames = [frame.astype({"value": object}) for frame in frames]
        frame = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
        keys = {
            "model": [effect.meaning.model for effect, _ in parts],
            "output": [effect.meaning.outputs[output].name for effect, output in parts],
            "feature": [effect.features[0].name for effect, _ in parts],
        }
        if self.statistic.n_features == 2:
            keys["feature2"] = [effect.features[1].name for effect, _ in parts]
        for position, (key, labels) in enumerate(keys.items()):
            levels = pd.Categorical(labels, categories=list(dict.fromkeys(labels)))
            codes = levels.codes.repeat([len(part) for part in frames])
            frame.insert(position, key, pd.Categorical.from_codes(codes, dtype=levels.dtype))
        return frame

    def _frame(self, effect: Effect, output: int) -> pd.DataFrame:
        positions, along, computed = effect.flat(output)
        units = effect.units[positions]
        columns: dict[Hashable, Any] = {}
        if self.statistic.name == "ICE":
            columns["row"] = self.index[self.rows[effect.units]].to_flat_index().take(positions)
        for name, axis, at in zip(("value", "value2"), effect.axes, along, strict=False):
            columns[name] = pd.Series(axis.array.take(at), dtype=axis.dtype, copy=False)
        columns.update(computed)
        taken = {*columns, "model", "output", "feature", "feature2"}
        for label, column in self.groups.items():
            columns[f"{label}_" if label in taken else label] = column.array.take(units)
        # Copied, so that writing to the frame cannot change the result.
        frame = pd.DataFrame(columns | {"prediction": computed["prediction"].copy()}, copy=False)
        gaps = np.isnan(computed["prediction"])
        return frame[~gaps].reset_index(drop=True) if gaps.any() else frame

    def __repr__(self) -> str:
        name, found = self.statistic.name, self.diagnostics
        features = {f.name: f for effect in self.effects for f in effect.features}
        meanings = [effect.meaning for effect in self.effects]
        shown = shaped(quantity(meanings), "", self.settings, list(features.values()))
        facts = [f"{found.rows - found.left_out:,} rows", f"{found.grid:,} points"]
        if not self.groups.columns.empty:
            facts.append(f"by {listing(self.groups.columns)}")
        if found.left_out:
            facts.append(f"{found.left_out:,} rows left out")
        reading = HOW_TO_READ[name + " pair" * (name == "ALE" and self.statistic.n_features == 2)]
        lines = [
            f"{name} of {shown} over {listing(features)}",
            f"{either(meaning.model for meaning in meanings)}; {', '.join(facts)}",
            reading.format(summary_name(self.settings["summary"])),
            "Use .to_frame(), .diagnostics or autoplot(result).",
        ]
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)


def open_study(
    caller: str,
    unused: set[str],
    model: Any,
    data: Any,
    names: list[tuple[Hashable, ...]] | None,
    settings: Mapping[str, Any],
) -> Study:
    """Check a function's arguments."""
    if hasattr(model, "columns") and not hasattr(data, "columns"):
        raise TypeError(f"The model comes first: {caller}(model, data, ...).")
    check_names(settings, TableSettings.__annotations__, unused, f"{caller}()")
    check_values(settings)
    shared, weights = Shared(), None
    if (name := settings.get("weights")) is not None:
        if not isinstance(name, Hashable):
            raise TypeError("weights= takes the name of a column. Add the weights to the data.")
        frame = read_frame(data, shared)
        require(name, frame.columns, "weights")
        weights = read_weights(frame[name])
    given = {name: value for name, value in settings.items() if name in Settings.__annotations__}
    return Study(model, data, names, given, weights, shared)


def checked(effect: Effect) -> Effect:
    """Refuse an effect that has nothing in it."""
    if len(effect.left_out) and np.isnan(effect.prediction).all():
        raise ValueError(
            f"{effect.meaning.model} predicts NaN for every row somewhere on the grid of "
            f"{listing(f.name for f in effect.features)}. Fill missing inputs, or narrow the grid "
            "with limits=, grid= or missing=False."
        )
    return effect


def explain(
    statistic: Statistic, model: Any, data: Any, feature: Any, settings: Mapping[str, Any]
) -> Dependence:
    """Compute a statistic for every model and feature."""
    began, paired = perf_counter(), statistic.n_features == 2
    caller = statistic.name.lower().replace("-", "") + "2d" * paired
    names = feature_names(feature, statistic.n_features)
    study = open_study(caller, statistic.unused, model, data, names, settings)
    by: Sequence[Any] = [] if settings.get("by") is None else as_list(settings["by"])
    for name in by:
        require(name, study.frame.columns, "by")
    table, per_row = study.frame[list(by)], statistic.name == "ICE"
    groups = split_rows(group_codes(table))
    effects = [
        checked(statistic.compute(study, subject, features, groups))
        for subject in study.subjects
        for features in study.targets
    ]
    paths = study.shared.ledger.paths
    diagnostics = Diagnostics(
        rows=len(study.frame),
        grid=sum(effect.prediction.shape[1] for effect in effects[: len(names)]),
        predictions=study.shared.ledger.predictions,
        seconds=perf_counter() - began,
        path=either(path for path, _ in paths),
        reason=either(reason for _, reason in paths),
        left_out=len(np.unique(np.concatenate([effect.left_out for effect in effects]))),
    )
    return Dependence(
        diagnostics,
        statistic,
        effects,
        {name: study.settings[name] for name in DESCRIBING},  # type: ignore[literal-required]
        table if per_row else table.iloc[[group[0] for group in groups]].reset_index(drop=True),
        study.reference.frame.filter(by),
        study.index,
        study.rows,
        study.weights,
        study.frame[study.others(study.subjects[0], study.targets[0]) if per_row else []],
    )


DESCRIBING = ("center", "derivative", "summary", "add_mean", "se", "fade", "observed")
