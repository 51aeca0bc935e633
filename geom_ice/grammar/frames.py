"""A part's effects as plotnine's long frame: first the computed variables, then the positions."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..effects.ale import as_cells
from ..effects.effect import Effect
from ..engine.feature import Feature
from ..models.frames import Array
from .cells import Piece
from .part import Part

# Takes an axis and a frame of computed variables; returns numbers on the panel's scale.
Placer = Callable[[str, pd.DataFrame], Array]

MISSING_GAP = 0.08  # between a numeric axis and its "missing" point, as a share of the range
MOST_TICKS = 2_000


@dataclass(frozen=True, eq=False)
class Block:
    """A piece and its share of an effect."""

    piece: Piece
    effect: Effect


def compute_blocks(part: Part, pieces: Sequence[Piece]) -> tuple[list[Block], int]:
    """Compute each model and target once for all pieces. Also counts the rows left out."""
    statistic = part.statistic
    assert statistic is not None
    if part.draws_each_row:
        pieces = _thinned(part, pieces)
    together: dict[tuple[int, int], list[Piece]] = {}
    for piece in pieces:
        together.setdefault((piece.series.model, piece.series.target), []).append(piece)
    blocks, left_out = [], []
    for (model, target), own in together.items():
        groups = {id(piece.rows): piece.rows for piece in own}
        numbers = {identity: number for number, identity in enumerate(groups)}
        effect = part.source.effect(statistic, model, target, list(groups.values()))
        if part.is_pair and statistic.name == "ALE":
            effect = as_cells(effect)
        left_out.append(effect.left_out)
        for piece in own:
            wanted = piece.rows if part.per_row else numbers[id(piece.rows)]
            blocks.append(Block(piece, effect.take(np.flatnonzero(np.isin(effect.units, wanted)))))
    return blocks, len(np.unique(np.concatenate(left_out)))


def _thinned(part: Part, pieces: Sequence[Piece]) -> list[Piece]:
    """At most `max_curves` curves a panel, the same rows in every layer and series."""
    most = part.spec.settings.get("max_curves", 1000)
    if most is None:
        return list(pieces)
    turn = np.random.default_rng(part.source.settings["random_state"]).permutation(
        len(part.source.rows)
    )
    turns: dict[tuple[Any, Any], list[Array]] = {}
    for piece in pieces:
        turns.setdefault((piece.panel, piece.series), []).append(turn[piece.rows])
    n_series = Counter(panel for panel, _ in turns)
    last = {
        key: np.sort(np.concatenate(own))[: max(1, most // n_series[key[0]])][-1]
        for key, own in turns.items()
    }
    kept = (replace(p, rows=p.rows[turn[p.rows] <= last[p.panel, p.series]]) for p in pieces)
    return [piece for piece in kept if len(piece.rows)]


def axis_variables(axis: str, feature: Feature, values: pd.Series) -> pd.DataFrame:
    """The computed variables that belong to values of the feature on an axis."""
    suffix, values = "2" * (axis == "y"), values.reset_index(drop=True)
    return pd.DataFrame({f"value{suffix}": values, f"quantile{suffix}": feature.quantile(values)})


def block_frame(part: Part, block: Block, place: Placer, is_level: dict[str, bool]) -> pd.DataFrame:
    """A row for each point, with its features placed and its other aesthetics still raw."""
    piece, effect = block.piece, block.effect
    units, along, computed = effect.flat(piece.series.output)
    columns: dict[Any, Any] = computed | {"prediction": computed[piece.series.column]}
    apart = np.zeros(len(units), dtype=bool)
    for position, (axis, values) in enumerate(zip("xy", effect.axes, strict=False)):
        variables = axis_variables(axis, effect.features[position], values)
        places, gap = place(axis, variables), values.isna().to_numpy() & (not is_level[axis])
        if gap.any():
            low, high = np.nanmin(places), np.nanmax(places)
            places[gap] = high + MISSING_GAP * ((high - low) or 1)
            apart |= gap[along[position]]
            columns[f"missing_{axis}"] = gap[along[position]]
        columns |= {name: column.array.take(along[position]) for name, column in variables.items()}
        columns[axis] = places[along[position]]
        if part.is_pair and part.values("statistic") == ["ALE"]:  # a cell ends at its edge
            is_bin = effect.features[position].kind != "level"
            start, end = (np.roll(places, 1), places) if is_bin else (places - 0.5, places + 0.5)
            columns[f"{axis}min"], columns[f"{axis}max"] = (
                e[along[position]] for e in (start, end)
            )
            columns[axis] = ((start + end) / 2)[along[position]]
    rows = effect.units[units] if part.per_row else piece.rows[:1].repeat(len(units))
    columns |= {name: column.array.take(rows) for name, column in piece.table.looks.items()}
    columns["group"] = np.full(len(units), piece.group)
    if part.per_row:
        columns["row"] = part.source.labels[effect.units].to_flat_index().take(units)
        if part.source.weights is not None:
            columns["weight"] = part.source.weights[rows]
    if part.draws_each_row:
        columns["group"] = columns["group"] * len(part.source.rows) + rows
    if "xintercept" in part.geom.REQUIRED_AES:
        own = effect.features[0].own.iloc[effect.units]
        columns["xintercept"] = place("x", axis_variables("x", effect.features[0], own))[units]
    columns["group"] = 2 * columns["group"] + apart  # no line runs on to "missing"
    frame = pd.DataFrame(columns, copy=False).assign(on_levels=any(is_level.values()))
    gaps = frame["prediction"].isna()
    return frame[~gaps] if gaps.any() else frame


def rug_frame(part: Part, piece: Piece, place: Placer) -> pd.DataFrame:
    """Where a piece's rows lie `along` each feature axis: `n` rows `at` each position."""
    frames = []
    for axis, feature in zip("xy", part.source.targets[piece.series.target], strict=False):
        column = feature.reference.iloc[piece.rows]
        if feature.kind == "level":
            counts = column.value_counts(dropna=False, sort=False)
            values, n = pd.Series(counts.index, dtype=column.dtype), counts.to_numpy()
        else:
            numbers = feature.numbers(column)
            numbers = np.sort(numbers[np.isfinite(numbers)])
            # Evenly spaced order statistics stand for a large sample.
            picked = numbers[
                np.linspace(0, len(numbers) - 1, min(len(numbers), MOST_TICKS)).astype(int)
            ]
            distinct, n = np.unique(picked, return_counts=True)
            values, n = feature.values(distinct), n * len(numbers) / max(1, len(picked))
        at = place(axis, axis_variables(axis, feature, values))
        frames.append(
            pd.DataFrame({"along": axis, "at": at, "n": n, "on_levels": feature.kind == "level"})
        )
    frame = pd.concat(frames, ignore_index=True).assign(group=piece.group)
    for name, column in piece.table.looks.items():
        frame[name] = column.array.take(piece.rows[:1].repeat(len(frame)))
    return frame[frame["at"].notna() & (frame["n"] > 0)]
