"""The adapter for statsmodels' Cox model, PHReg."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.models import errors
from geom_ice.models.adapters import survival
from geom_ice.models.adapters.statsmodels.designs import find_column
from geom_ice.models.adapters.statsmodels.results import Statsmodels
from geom_ice.models.model import Model, ModelInput


class ProportionalHazards(Statsmodels):
    """A Cox model. With `times=` and strata, the design is followed by each row's stratum.

    The baseline is computed here, because statsmodels' own is one event late and lacks the last.
    """

    takes_times = True
    strata_column: Hashable = None

    def describe_response(self, data: pd.DataFrame) -> None:
        model = self.model
        if self.settings.times is None:
            self.choose_response(survival.COX_RESPONSES)
            return
        times = survival.describe_times(self, model.endog.max(), model.entry)
        log_risks = model.exog @ self.coefficients + (0 if model.offset is None else model.offset)
        self.mean_log_risk = log_risks.mean()  # subtracted, so that risks do not overflow
        subjects = pd.DataFrame(
            {
                "entry": 0 if model.entry is None else model.entry,
                "exit": model.endog,
                "has_event": model.status == 1,
                "risk": np.exp(log_risks - self.mean_log_risk),
                "stratum": 0 if model.strata is None else model.strata,
            }
        ).groupby("stratum")
        self.follow_ups = subjects["exit"].max()
        self.baselines = np.array([_breslow(stratum, times) for _, stratum in subjects])
        if model.strata is not None:
            self._describe_strata(data)

    def _describe_strata(self, data: pd.DataFrame) -> None:
        try:
            self.strata_column = find_column(self.model, data, "strata", self.model.strata)
        except ValueError as error:
            way_out = "For other rows, at= or refits, fit it with PHReg.from_formula."
            raise ValueError(f"{error} {way_out}") from None
        self.add_inputs([self.strata_column], data)
        self.categorical.add(self.strata_column)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        design = super().to_model_input(frame)
        if self.strata_column is None:
            return design
        strata = frame[[self.strata_column]]
        positions = survival.stratum_positions(self, strata, self.follow_ups)
        unseen = strata[np.isnan(positions)].dropna()
        if len(unseen):
            raise ValueError(f"It was fitted without the stratum {survival.name_stratum(unseen)}.")
        return np.column_stack([design, positions])

    def call_predict(self, coefficients: Array, design: Array, **options: Any) -> Array:
        design, positions = np.hsplit(design, [len(coefficients)])
        log_risks = design @ coefficients + options.get("offset", 0)
        if self.settings.times is None:
            return log_risks
        margins = np.column_stack([log_risks - self.mean_log_risk, positions])
        return survival.proportional_survival(margins, self.baselines)

    def sensitivity(self) -> tuple[Model, float]:
        if self.settings.times is not None:  # the covariance leaves out the baseline's uncertainty
            formula = getattr(self.model, "formula", "time ~ ...")
            fit = f"smf.phreg({formula!r}, rows, status=..., ...).fit()"
            raise errors.needs_refits(self.name, fit)
        return super().sensitivity()


def _breslow(subjects: pd.DataFrame, times: Array) -> Array:
    """Compute Breslow's cumulative hazard at `times`, for a risk of 1."""
    by_exit = subjects.groupby("exit")[["risk", "has_event"]].sum()
    by_entry = subjects.groupby("entry")["risk"].sum()
    not_left = by_exit["risk"].to_numpy()[::-1].cumsum()[::-1]
    entering_from = np.r_[by_entry.to_numpy()[::-1].cumsum()[::-1], 0]
    not_entered = entering_from[by_entry.index.searchsorted(by_exit.index, side="right")]
    # At risk are those who have entered and not left. Both ends count, as in the fit.
    hazards = by_exit["has_event"] / (not_left - not_entered)
    return survival.step_values(hazards.index, hazards.cumsum(), times, start=0)
