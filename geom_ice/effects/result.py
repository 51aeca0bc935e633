"""The result of the functions."""

import textwrap
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.examples import with_setup
from geom_ice._utils.messages import either, listing
from geom_ice._utils.mixed import mixed
from geom_ice.effects.base.bands import band_wording
from geom_ice.effects.base.effect import VALUES, Effect
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.base.wording import quantity_of, set_inputs, shaped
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
        Cells computed. Equal rows count once, and the few cells of self-checks do not count.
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
    {setup}
    >>> took = ale(forest, titanic, "age").diagnostics
    >>> took.rows, took.left_out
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
@dataclass(frozen=True, eq=False, repr=False)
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
    {setup}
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
    settings: Settings  # but for the model's and the reference data
    by: list[Hashable]
    # The `by` columns of each group. With a curve a row: those and the inputs, of each row.
    units: pd.DataFrame
    reference: pd.DataFrame  # the `by` columns of the reference data
    # The data's index, and the positions and weights of the rows used.
    index: pd.Index
    rows: Array
    weights: Array | None
    other_inputs: list[Hashable]  # of the first model, beside the first feature

    @property
    def has_curves(self) -> bool:
        """Whether it holds every row's predictions, from which other statistics can be had."""
        return self.effects[0].predicted is not None

    def to_frame(self) -> pd.DataFrame:
        """The result as a tidy frame, with a row for each point.

        Its columns are `model`, `output`, `feature`, `value` and `prediction`; `row` (the data's
        index label) for ICE; `feature2` and `value2` for pairs; the `by` columns; and `lower`,
        `upper`, `support`, `n`, `weight` and `observed` where they apply. A `by` column that has
        one of these names gets a trailing underscore.
        """
        parts = [(effect, i) for effect in self.effects for i in range(len(effect.outputs))]
        frames = [self._frame(effect, output) for effect, output in parts]
        for position, name in enumerate(VALUES[: self.statistic.n_features]):
            all_numbers = all(e.features[position].kind == "number" for e in self.effects)
            if len({str(frame[name].dtype) for frame in frames}) > 1 and not all_numbers:
                frames = [frame.astype({name: object}) for frame in frames]
        frame = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
        keys: dict[str, list[Hashable]] = {}
        if self.statistic.needs_model:
            keys["model"] = [effect.model for effect, _ in parts]
        if self.statistic.needs_model or len(self.effects[0].outputs) > 1:
            keys["output"] = [effect.outputs[output].name for effect, output in parts]
        for position, key in enumerate(("feature", "feature2")[: self.statistic.n_features]):
            keys[key] = [effect.features[position].name for effect, _ in parts]
        for position, (key, labels) in enumerate(keys.items()):
            levels = pd.Categorical(labels, categories=list(dict.fromkeys(labels)))
            codes = levels.codes.repeat([len(part) for part in frames])
            frame.insert(position, key, pd.Categorical.from_codes(codes, dtype=levels.dtype))
        for name in frame.columns.intersection([*keys, *VALUES]):
            values = frame[name].cat.categories if name in keys else frame[name]
            if pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
                frame[name] = mixed(frame[name])
        return frame

    def _frame(self, effect: Effect, output: int) -> pd.DataFrame:
        positions, computed = effect.long(output)
        columns: dict[Hashable, object] = {}
        if self.statistic.per_row:
            columns["row"] = self.index[self.rows[effect.units]].to_flat_index().take(positions)
        # Copied, so that writing to the frame cannot change the result.
        columns.update({name: column.copy() for name, column in computed.items()})
        taken = {*columns, "model", "output", "feature", "feature2"}
        for name in self.by:
            values = self.units[name].array.take(effect.units[positions])
            columns[f"{name}_" if name in taken else name] = values
        frame = pd.DataFrame(columns, copy=False)
        gaps = np.isnan(computed["prediction"])
        return frame[~gaps].reset_index(drop=True) if gaps.any() else frame

    def __repr__(self) -> str:
        found = self.diagnostics
        features = {feature.name: feature for e in self.effects for feature in e.features}
        heading, names = self.statistic.name, self.settings["labels"] or {}
        if self.statistic.needs_model:
            quantity = quantity_of([effect.outputs for effect in self.effects], names)
            heading += f" of {shaped(quantity, self.settings, list(features.values()), names)}"
        facts = [f"{found.rows - found.left_out:,} rows", f"{found.grid:,} points"]
        if self.by:
            facts.append(f"by {listing(self.by)}")
        if weighting := [
            self.settings.get(name)
            for name in ("weights", "per")
            if self.settings.get(name) is not None
        ]:
            facts.append(f"weighted by {listing(dict.fromkeys(weighting))}")
        if found.left_out:
            facts.append(f"{found.left_out:,} rows left out")
        models = either(names.get(effect.model, effect.model) for effect in self.effects)
        banded = self.effects if self.settings["se"] else []
        lines = [
            f"{heading} over {listing(names.get(name, name) for name in features)}",
            "; ".join(filter(None, [models, ", ".join(facts)])),
            self.statistic.how_to_read(self.settings),
            set_inputs(self.settings, names),
            *dict.fromkeys(band_wording(e.spread_of, self.settings["level"]) for e in banded),
            "Use .to_frame(), .diagnostics or autoplot(result).",
        ]
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines if line)
