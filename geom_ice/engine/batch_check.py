"""Refuses a model whose prediction for a row depends on the other rows sent with it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import pair_up
from geom_ice.engine.edge_cases import EdgeCaseRows
from geom_ice.models.model import Model

MOST_GAPS, MOST_UNUSUAL, MOST_TOGETHER = 8, 24, 64


@dataclass(frozen=True, eq=False)
class BatchCheck:
    """Predicts a few cells again by themselves: those of telling rows, and two extremes."""

    model: Model
    points: pd.DataFrame
    telling: EdgeCaseRows

    def __call__(
        self,
        rows: pd.DataFrame,
        local: Array,
        at: Array,
        which: Array | None,
        block: Array,
        is_first: bool,
    ) -> None:
        """Check a block of curves, or of single cells at the points `which`.

        `local` finds the block's rows in `rows`, and `at` is what `telling` knows them by.
        """
        if self.model.is_rowwise or np.isinf(block).any():  # infinity is dealt with later
            return
        cells = block.reshape(-1, block.shape[-1])
        each = len(cells) // len(block)
        trials = self._trials(at, each)
        if len(self.telling.gaps):  # a tree may notice a wrongly filled gap in only some rows
            gappy = np.flatnonzero(rows.iloc[local].isna().any(axis=1))[:MOST_TOGETHER]
            trials += [(gappy * each + gappy % each).tolist()] if len(gappy) else []
        if is_first:
            trials += [[cell] for cell in self._first_trials(cells[:, 0], each)]
        if not trials:
            return
        spread = np.fmax.reduce(cells) - np.fmin.reduce(cells)
        for trial in map(np.array, trials):
            point = trial % each if which is None else which[trial]
            self._compare(
                pair_up(rows, local[trial // each], self.points, point), cells[trial], spread
            )

    def _trials(self, at: Array, each: int) -> list[list[int]]:
        """Rows with a gap go alone. The others go in twos, at opposite ends of the grid."""
        gaps, unusual = self.telling.gaps[:MOST_GAPS], self.telling.unusual[:MOST_UNUSUAL]
        alone = [int((at == row).argmax()) * each for row in gaps[np.isin(gaps, at)]]
        found = [int((at == row).argmax()) * each for row in unusual[np.isin(unusual, at)]]
        paired = [cell + (each - 1) * (turn % 2) for turn, cell in enumerate(found)]
        return [[cell] for cell in alone] + [paired[i : i + 2] for i in range(0, len(paired), 2)]

    def _first_trials(self, predicted: Array, each: int) -> list[int]:
        if np.isnan(predicted).all():
            return []
        # Searching from both ends finds two different cells even when all are equal.
        cells = [
            int(np.nanargmin(predicted)),
            len(predicted) - 1 - int(np.nanargmax(predicted[::-1])),
        ]
        at_missing = np.flatnonzero(self.points.isna().any(axis=1))[:1]
        return cells + at_missing.tolist() if each > 1 else cells

    def _compare(self, cells: pd.DataFrame, expected: Array, spread: Array) -> None:
        try:
            alone = self.model.checked_predict(cells)
        except Exception as error:
            raise self._refusal(
                f"raises {type(error).__name__} for a row alone, but not for"
            ) from error
        # Room for float32 arithmetic, whose order changes with the size of the batch.
        close = np.isclose(alone, expected, rtol=1e-5, atol=0, equal_nan=True)
        differs = ~(close | (np.abs(alone - expected) <= 1e-3 * spread))
        if differs.any():
            found, wanted = alone[differs][0], expected[differs][0]
            raise self._refusal(f"predicts {found:.6g} for a row alone and {wanted:.6g} for")

    def _refusal(self, finding: str) -> ValueError:
        return ValueError(
            f"{self.model.name} {finding} the same row in a batch, so its curves would be wrong. "
            "Replace statistics of the batch, such as x - x.mean() or x.fillna(x.median()), with "
            "fixed numbers or a fitted step, and turn off randomness such as dropout."
        )
