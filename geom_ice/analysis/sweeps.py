"""Moves each feature of some rows over its possible values, and finds where a decision changes.

A line is one output of one row. The engine's curves show where each line first crosses, below the
row's own value and above it. The model itself then confirms those values, and narrows them down.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import listing
from geom_ice._utils.progress import track
from geom_ice._utils.rounding import rounding_limit
from geom_ice.analysis.candidates import Candidates, find_candidates
from geom_ice.calls.call import Call
from geom_ice.calls.sources import ModelSource
from geom_ice.engine.batches import Cells, Need, apply_together, explain_errors, split_every
from geom_ice.features.feature import Feature
from geom_ice.features.support import MIN_SUPPORT

CELLS_A_BLOCK = 2_000_000
SAFETY_FACTOR = 10  # on a shortcut's tolerance; nearer the threshold, the model itself is asked
SIDES = {None: (True, True), "down": (True, False), "up": (False, True)}
TIE_PRECISION = 1e-10  # predictions that are closer than this count as equal


class Extreme(NamedTuple):
    """Each line's least or greatest prediction, and its place: NaN for the row's own value."""

    prediction: Array
    place: Array


class NearestFirst:
    """Finds in curves of (lines, places) the allowed places that are nearest to the lines' own."""

    def __init__(
        self, places: Array, origins: Array, sides: tuple[bool, bool], is_allowed: Array
    ) -> None:
        self.places, self.origins = places, origins
        # A row that lacks a value starts from the median, which is then on both sides.
        self.is_below = is_allowed & (places <= origins[:, None]) & sides[0]
        self.is_above = is_allowed & (places >= origins[:, None]) & sides[1]

    def lowest(self, values: Array, own: Array) -> Extreme:
        """Of equal predictions, take the nearest. `own` is NaN where it is not allowed."""
        is_allowed = self.is_below | self.is_above
        least = np.fmin(values.min(axis=1, where=is_allowed, initial=np.inf), own)
        greatest = np.fmax(values.max(axis=1, where=is_allowed, initial=-np.inf), own)
        with np.errstate(invalid="ignore"):  # a line may have no allowed value
            magnitude = np.maximum(np.abs(least), np.abs(greatest))
            bound = least + rounding_limit(magnitude, greatest - least, TIE_PRECISION)
        positions = self._firsts(values <= bound[:, None])
        distances = np.where(positions < 0, np.inf, self._distances(positions))
        lines = np.arange(len(values))
        nearest = positions[lines, distances.argmin(axis=1)]
        keeps_own = (own <= bound) | (nearest < 0)
        return Extreme(
            np.where(keeps_own, own, values[lines, nearest]),
            np.where(keeps_own, np.nan, self.places[nearest]),
        )

    def gaps(self, has_crossed: Array, is_on_step: Array) -> tuple[Array, Array]:
        """Return the place before the first crossing on each side, and that crossing or NaN.

        A place off the step counts only if the line crosses back before the next on it.
        """
        positions = self._firsts(has_crossed)
        if not is_on_step.all():
            on_step = self._firsts(has_crossed & is_on_step)
            lines = np.arange(len(positions))[:, None]
            run_numbers = np.cumsum(~has_crossed, axis=1, dtype=np.int32)
            is_same_run = run_numbers[lines, on_step] == run_numbers[lines, positions]
            positions = np.where((on_step >= 0) & is_same_run, on_step, positions)
        before = self.places[(positions + np.array([1, -1])).clip(0, len(self.places) - 1)]
        far = np.where(positions < 0, np.nan, self.places[positions])
        # The row's own value may lie between that place and the crossing.
        origins = self.origins.clip(self.places[0], self.places[-1])
        near = np.c_[np.minimum(before[:, 0], origins), np.maximum(before[:, 1], origins)]
        return near, far

    def _distances(self, positions: Array) -> Array:
        return np.abs(self.places[positions] - self.origins[:, None])

    def _firsts(self, is_wanted: Array) -> Array:
        """Return the position of the nearest wanted place below and above, or -1: (lines, 2)."""
        below, above = is_wanted & self.is_below, is_wanted & self.is_above
        last = len(self.places) - 1 - below[:, ::-1].argmax(axis=1)
        return np.where(np.c_[below.any(1), above.any(1)], np.c_[last, above.argmax(axis=1)], -1)


@dataclass(frozen=True, eq=False)
class Sweep:
    """What was found along one feature, for each line of a `Decider`.

    `far` has the place of the first crossing on each side, as (lines, 2), or NaN. `near` has the
    place before it, at which the line has not crossed, and `decisions` what is decided at `far`.
    """

    candidates: Candidates
    sides: tuple[bool, bool]
    low: Extreme
    high: Extreme
    near: Array
    far: Array
    decisions: Array
    is_exact: Array

    def crossings(self, rows: Array) -> tuple[Array, Array]:
        """Return each line's nearest crossing or NaN, and the decision there."""
        distances = np.abs(self.far - self.candidates.origins[rows, None])
        nearest = np.arange(len(rows)), np.nan_to_num(distances, nan=np.inf).argmin(axis=1)
        return self.far[nearest], self.decisions[nearest]


@dataclass(frozen=True, eq=False)
class Decider:
    """One model's lines, and how it decides: by a `threshold`, by its class, or not at all."""

    call: Call
    source: ModelSource
    threshold: float | None

    @cached_property
    def classifier(self) -> ModelSource | None:
        """The same model, with an output for each class that is 1 where `predict` gives it."""
        if not all(output.is_class for output in self.source.model.outputs):
            return None
        try:
            classifier = self.source.as_classes()
        except ValueError:  # its `predict` gives probabilities, as in statsmodels
            return None
        return classifier.with_all_outputs() if classifier.model.response == "class" else None

    @property
    def judge(self) -> ModelSource | None:
        """The source whose predictions make the decision."""
        return self.classifier if self.threshold is None else self.source

    @property
    def follows_own_class(self) -> bool:
        """Whether each row has one line, that of its own class among more than two."""
        outputs = self.source.outputs
        is_unset = self.source.model.settings.output is None
        return is_unset and len(outputs) > 2 and all(output.is_class for output in outputs)

    @cached_property
    def lines(self) -> tuple[Array, Array]:
        """The row and the output of each line, by row."""
        n_rows, n_outputs = self._observed.shape
        if not self.follows_own_class:
            return np.divmod(np.arange(n_rows * n_outputs), n_outputs)
        if self.classifier is None:
            return np.arange(n_rows), self._observed.argmax(axis=1)
        classes = [output.name for output in self.classifier.outputs]
        names = [output.name for output in self.source.outputs]
        positions = np.array([names.index(name) for name in classes])
        return np.arange(n_rows), positions[_as_observed(self.classifier).argmax(axis=1)]

    @cached_property
    def predictions(self) -> Array:
        """Each line's prediction for its row as it is."""
        return self._observed[self.lines]

    @cached_property
    def _observed(self) -> Array:
        predicted = _as_observed(self.source)
        unpredicted = np.flatnonzero(np.isnan(predicted).any(axis=1))
        if len(unpredicted):
            labels = listing(self.call.rows.labels(unpredicted), 5)
            raise ValueError(
                f"{self.source.name} predicts NaN for the row {labels}. Fill the missing inputs, "
                "or leave such rows out."
            )
        return predicted

    @cached_property
    def _own_decisions(self) -> Array:
        assert self.judge is not None
        rows, outputs = self.lines
        return self._decide(_as_observed(self.judge)[rows], outputs)

    def _decide(self, predicted: Array, outputs: Array) -> Array:
        """Return the side of the threshold or the class, or -1, from (lines, ..., outputs)."""
        if self.threshold is None:
            return np.where(np.isnan(predicted[..., 0]), -1, predicted.argmax(axis=-1))
        values = predicted[np.arange(len(outputs)), ..., outputs]
        return np.where(np.isnan(values), np.int8(-1), values > self.threshold)

    def sweep(self, features: list[Feature], directions: Mapping[Hashable, str]) -> list[Sweep]:
        """Sweep every feature."""
        _ = self.predictions  # whose errors are the clearest, and so come first
        every = find_candidates(self.call, self.source, features)
        needs = [Need(candidates.points) for candidates in every]
        for source in dict.fromkeys([self.source, self.judge or self.source]):
            source.plan(needs)
        sides = (SIDES[directions.get(feature.name)] for feature in features)
        scans = map(self._scan, every, needs, sides)
        sweeps = list(track(scans, len(every), self.call.settings["progress"]))
        if self.judge is not None:
            self._confirm(sweeps)
            self._narrow([sweep for sweep in sweeps if not sweep.candidates.is_exact])
        return sweeps

    def _scan(self, candidates: Candidates, need: Need, sides: tuple[bool, bool]) -> Sweep:
        """Read each line's curve over the candidates, a block of rows at a time."""
        n_rows = len(self._observed)
        block_size = max(1, CELLS_A_BLOCK // (len(need.points) * len(self.source.model.outputs)))
        blocks = split_every(np.arange(n_rows), block_size)
        all_curves = self._curves(self.source, need, blocks)
        all_votes: Iterable[Array | None] = repeat(None)
        if self.judge is not None and self.judge is not self.source:
            all_votes = self._curves(self.judge, need, blocks)
        scans = map(partial(self._scan_block, candidates, sides), blocks, all_curves, all_votes)
        by_block = track(scans, len(blocks), self.call.settings["progress"])
        low, low_at, high, high_at, near, far = map(np.concatenate, zip(*by_block, strict=True))
        extremes = Extreme(low, low_at), Extreme(high, high_at)
        is_exact = np.full(len(far), candidates.is_exact)
        return Sweep(candidates, sides, *extremes, near, far, np.full(far.shape, -1), is_exact)

    def _curves(self, source: ModelSource, need: Need, blocks: list[Array]) -> Iterator[Array]:
        """Yield the curves of each block. Cells that are near the threshold come from the model."""
        mean_curves, tolerance = source.block_predictor(need)
        for rows in blocks:
            curves = mean_curves(rows)
            if tolerance and self.threshold is not None:
                magnitude = abs(self.threshold) + np.abs(self._observed).mean()
                is_near = np.abs(curves - self.threshold) <= SAFETY_FACTOR * tolerance * magnitude
                row_index, point_index = np.nonzero(is_near.any(axis=2))
                if len(row_index):
                    cells = Cells(rows[row_index], need.points, point_index)
                    (curves[row_index, point_index],) = predict_cells(source, [cells])
            yield curves

    def _scan_block(
        self,
        candidates: Candidates,
        sides: tuple[bool, bool],
        rows: Array,
        curves: Array,
        votes: Array | None,
    ) -> tuple[Array, ...]:
        """Return the lines' extremes with their places, and then `near` and `far` of a `Sweep`."""
        line_rows, outputs = self.lines
        lines = slice(*line_rows.searchsorted([rows[0], rows[-1] + 1]))
        in_block, outputs = line_rows[lines] - rows[0], outputs[lines]
        origins = candidates.origins[line_rows[lines]]
        is_allowed: Array = ~np.isnan(curves.sum(axis=2))
        if self.call.settings["fade"]:
            support = self.source.support(candidates.feature, candidates.values, rows)
            is_allowed &= support > MIN_SUPPORT
        reader = NearestFirst(candidates.places, origins, sides, is_allowed[in_block])

        feature, (lowest, highest) = candidates.feature, candidates.limits
        own = self.predictions[lines]
        if candidates.step is not None:
            numbers = feature.numbers(feature.column.iloc[line_rows[lines]])
            own = np.where((numbers < lowest) | (numbers > highest), np.nan, own)
        values = curves[in_block, :, outputs]
        low, low_at = reader.lowest(values, own)
        negated_high, high_at = reader.lowest(-values, -own)

        has_crossed = np.zeros(values.shape, dtype=bool)
        if self.judge is not None:
            decisions = self._decide((curves if votes is None else votes)[in_block], outputs)
            has_crossed = decisions != self._own_decisions[lines, None]
        return low, low_at, -negated_high, high_at, *reader.gaps(has_crossed, candidates.is_on_step)

    def _decisions_at(self, trials: Mapping[Sweep, Array]) -> Iterator[tuple[Sweep, Array, Array]]:
        """Ask the model about places of (lines, 2), where they are not NaN.

        Yield each sweep, the decisions at its places, and whether they differ from the line's own.
        """
        assert self.judge is not None
        rows, outputs = self.lines
        asked = {sweep: np.nonzero(~np.isnan(places)) for sweep, places in trials.items()}
        asked = {sweep: where for sweep, where in asked.items() if len(where[0])}
        cell_sets = [
            cells_at(sweep.candidates, rows[where[0]], trials[sweep][where])
            for sweep, where in asked.items()
        ]
        predicted = predict_cells(self.judge, cell_sets)
        for (sweep, where), values in zip(asked.items(), predicted, strict=True):
            decisions = np.full(sweep.far.shape, -1)
            decisions[where] = self._decide(values, outputs[where[0]])
            yield sweep, decisions, (decisions >= 0) & (decisions != self._own_decisions[:, None])

    def _confirm(self, sweeps: Sequence[Sweep]) -> None:
        """Keep the crossings that the model's own `predict` shows too."""
        for sweep, decisions, has_crossed in self._decisions_at({s: s.far for s in sweeps}):
            is_refuted = ~np.isnan(sweep.far) & ~has_crossed
            sweep.far[is_refuted], sweep.decisions[:] = np.nan, decisions
            sweep.is_exact[is_refuted.any(axis=1)] = False

    def _narrow(self, sweeps: Sequence[Sweep]) -> None:
        """Halve the gaps before the crossings, until no possible value is left in them."""
        before = {sweep: (sweep.far.copy(), sweep.decisions.copy()) for sweep in sweeps}
        trials = {sweep: _middles(sweep) for sweep in sweeps}
        while trials:
            results = list(self._decisions_at(trials))
            for sweep, decisions, has_crossed in results:
                np.copyto(sweep.near, trials[sweep], where=~has_crossed & ~np.isnan(trials[sweep]))
                np.copyto(sweep.far, trials[sweep], where=has_crossed)
                np.copyto(sweep.decisions, decisions, where=has_crossed)
            trials = {sweep: _middles(sweep) for sweep, _, _ in results}
        for sweep, (far, decisions) in before.items() if self.call.settings["fade"] else ():
            is_unrealistic = self._is_unrealistic(sweep)
            np.copyto(sweep.far, far, where=is_unrealistic)
            np.copyto(sweep.decisions, decisions, where=is_unrealistic)

    def _is_unrealistic(self, sweep: Sweep) -> Array:
        """Whether each crossing is far from the data, given the row's other inputs."""
        is_unrealistic = np.zeros(sweep.far.shape, dtype=bool)
        found = np.flatnonzero(~np.isnan(sweep.far))
        # Support comes for every row at every value, so the crossings go a few at a time.
        for part in split_every(found, int(CELLS_A_BLOCK**0.5)) if len(found) else ():
            values = sweep.candidates.values_at(sweep.far.flat[part])
            rows = self.lines[0][part // 2]
            support = self.source.support(sweep.candidates.feature, values, rows)
            is_unrealistic.flat[part] = support.diagonal() <= MIN_SUPPORT
        return is_unrealistic


def _middles(sweep: Sweep) -> Array:
    """Return the possible value nearest to the middle of each gap, or NaN if it has none."""
    step = sweep.candidates.step
    middles = sweep.far if step is None else step.nearest((sweep.near + sweep.far) / 2)
    return np.where((middles - sweep.near) * (sweep.far - middles) > 0, middles, np.nan)


def _as_observed(source: ModelSource) -> Array:
    rows = np.arange(len(source.fits[0].engine.rows))
    return np.mean([fit.as_observed(rows) for fit in source.fits], axis=0)


def cells_at(candidates: Candidates, rows: Array, places: Array) -> Cells:
    """Return each of some rows, with the feature at its own one of some places."""
    points = candidates.feature.points(candidates.values_at(places))
    return Cells(rows, points, np.arange(len(rows)))


def predict_cells(source: ModelSource, cell_sets: Sequence[Cells]) -> list[Array]:
    """Predict sets of cells with the model itself, in as few calls as fit."""

    def predict(frame: pd.DataFrame) -> Array:
        engines = [fit.engine for fit in source.fits]
        with explain_errors(source.model, []):
            by_fit = [e.model.predict_outputs(frame.copy())[:, e.outputs] for e in engines]
        return np.mean(by_fit, axis=0)

    return apply_together(predict, source.fits[0].engine.rows, cell_sets)
