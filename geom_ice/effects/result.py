"""The result of the functions."""

import textwrap
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.examples import with_setup
from geom_ice._utils.messages import join_distinct, listing
from geom_ice.calls.rows import Rows
from geom_ice.effects.base import wording
from geom_ice.effects.base.effect import VALUES, Effect, RowCurves, output_keys
from geom_ice.effects.base.statistic import Statistic
from geom_ice.settings.values import Settings


@with_setup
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
        Cells computed. Equal rows count once if they are common, and self-checks do not count.
    seconds
        Time taken.
    path
        Such as "tree sweep", "additive" or "general". The page on performance lists them.
    reason
        Why that path was taken.
    left_out
        Rows left out for a NaN prediction or, in ALE and M-plots, for falling in no bin.

    Examples
    --------
    {titanic}
    >>> diagnostics = ale(forest, titanic, "age").diagnostics
    >>> diagnostics.rows, diagnostics.left_out
    (1309, 263)
    """

    rows: int
    grid: int
    predictions: int
    seconds: float
    path: str
    reason: str
    left_out: int


@with_setup
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dependence:
    """The result of `ice`, `pdp`, `pdp2d`, `ale`, `ale2d`, `mplot`, `observed_mean` or `explain`.

    Read it with `to_frame()`, or draw it with `autoplot`. It does not hold the model.

    Attributes
    ----------
    diagnostics
        Rows, grid, predictions made, seconds, the path taken and why, and rows left out.
    weights
        The weight of each row that was used, exposure included; None if there were none.

    Examples
    --------
    {titanic}
    >>> result = pdp(forest, titanic, "age", grid=[5, 30, 60], observed="survived")
    >>> result.to_frame()[["value", "n"]]
       value     n
    0    5.0  1309
    1   30.0  1309
    2   60.0  1309
    >>> autoplot(result).show()
    """

    diagnostics: Diagnostics
    statistic: Statistic
    effects: list[Effect]  # for each model, one for each feature
    settings: Settings  # except those of the model, and the reference data
    by: list[Hashable]
    rows: Rows  # their labels, positions and weights, but no columns
    units: pd.DataFrame  # see `Effect.describe_units`
    reference: pd.DataFrame  # the `by` columns of the reference data
    other_inputs: list[Hashable]  # of the first model, beside the first feature

    @property
    def weights(self) -> Array | None:
        """The weight of each row that was used."""
        return self.rows.weights

    @property
    def has_curves(self) -> bool:
        """Whether it holds every row's predictions, from which other statistics can be computed."""
        effect = self.effects[0]
        return isinstance(effect, RowCurves) and effect.raw is not None

    def to_frame(self) -> pd.DataFrame:
        """The result as a tidy frame, with a row for each point.

        Its columns are `model`, `output`, `feature`, `value` and `prediction`; `row` (the data's
        index label) for ICE; `feature2` and `value2` for pairs; the `by` columns; and `lower`,
        `upper`, `support`, `n`, `weight` and `observed` where they apply. A `by` column that has
        one of these names gets a trailing underscore.
        """
        parts = [(effect, i) for effect in self.effects for i in range(len(effect.outputs))]
        frames = [self._output_frame(effect, output) for effect, output in parts]
        value_columns = VALUES[: self.statistic.n_features]
        for axis, name in enumerate(value_columns):
            are_numbers = all(effect.features[axis].kind == "number" for effect in self.effects)
            if len({str(frame[name].dtype) for frame in frames}) > 1 and not are_numbers:
                frames = [frame.astype({name: object}) for frame in frames]
        table = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)

        keys = pd.DataFrame([self._keys(effect, output) for effect, output in parts], dtype=object)
        for position, (name, labels) in enumerate(keys.items()):
            column = pd.Categorical(labels, categories=list(dict.fromkeys(labels)))
            codes = column.codes.repeat([len(frame) for frame in frames])
            table.insert(position, name, pd.Categorical.from_codes(codes, dtype=column.dtype))
        for name in (*keys, *value_columns):
            values = table[name].cat.categories if name in keys else table[name]
            if pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
                table[name] = MixedArray(np.asarray(table[name], dtype=object))
        return table

    def _keys(self, effect: Effect, output: int) -> dict[str, Hashable]:
        names = (feature.name for feature in effect.features)
        keys = output_keys(effect.model, effect.outputs, output)
        return keys | dict(zip(("feature", "feature2"), names, strict=False))

    def _output_frame(self, effect: Effect, output: int) -> pd.DataFrame:
        unit_indices, computed = effect.to_long(output)
        labels = effect.unit_labels(self.rows)
        columns: dict[Hashable, object] = {n: v.take(unit_indices) for n, v in labels.items()}
        # Copied, so that writing to the frame cannot change the result.
        columns.update({name: column.copy() for name, column in computed.items()})
        reserved = {*columns, "model", "output", "feature", "feature2"}
        for name in self.by:
            values = self.units[name].array.take(effect.units[unit_indices])
            columns[f"{name}_" if name in reserved else name] = values
        frame = pd.DataFrame(columns, copy=False)
        is_missing = np.isnan(computed["prediction"])
        return frame[~is_missing].reset_index(drop=True) if is_missing.any() else frame

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"A result has no {name!r}. Draw it with autoplot(result), or take its numbers with "
            "result.to_frame()."
        )

    def __repr__(self) -> str:
        settings, labels = self.settings, self.settings["labels"] or {}
        features = {f: effect.anchor for effect in self.effects for f in effect.features}
        heading = self.statistic.name
        if self.statistic.needs_model:
            by_model = [effect.outputs for effect in self.effects]
            quantity = wording.describe_outputs(by_model, labels)
            heading += " of " + wording.describe_shaping(
                quantity, by_model, settings, features, labels
            )
        models = join_distinct(labels.get(effect.model, effect.model) for effect in self.effects)
        names = [labels.get(feature.name, feature.name) for feature in features]
        lines = [
            f"{heading} over {listing(names)}",
            "; ".join(filter(None, [models, self._describe_rows()])),
            self.statistic.how_to_read(settings),
            wording.describe_set_inputs(settings, labels),
            *dict.fromkeys(effect.note for effect in self.effects),
        ]
        has_band = settings["se"] and not self.statistic.target_column(settings)
        confidence = settings["level"] if has_band else None
        lines += dict.fromkeys(
            wording.describe_fits(e.n_averaged, confidence) for e in self.effects
        )
        if settings["se"] and not has_band:
            lines.append(f"Observed means have {wording.describe_fits(1, settings['level'])}")
        lines.append("Use .to_frame(), .diagnostics or autoplot(result).")
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines if line)

    def _describe_rows(self) -> str:
        left_out = self.diagnostics.left_out
        facts = [f"{self.diagnostics.rows - left_out:,} rows", f"{self.diagnostics.grid:,} points"]
        if self.by:
            facts.append(f"by {listing(self.by)}")
        weighting = dict.fromkeys([self.settings["weights"], self.settings["per"]])
        weighting.pop(None, None)
        if weighting:
            facts.append(f"weighted by {listing(weighting)}")
        if left_out:
            facts.append(f"{left_out:,} rows left out")
        return ", ".join(facts)


class MixedArray(pd.arrays.NumpyExtensionArray):
    """A column of values of several types. Arrow has no such column, so Parquet gets their text."""

    _typ = "extension"  # or pandas would unwrap it

    def _formatter(self, boxed: bool = False) -> Callable[[object], str]:
        return str  # pandas would print text in quotes

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow as pa

        return pa.array([None if pd.isna(value) else str(value) for value in self], pa.string())
