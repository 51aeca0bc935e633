"""The adapter for statsmodels' Cox model, PHReg."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice.models.adapters.statsmodels.designs import find_column
from geom_ice.models.adapters.statsmodels.results import Statsmodels
from geom_ice.models.adapters.survival import COX_RESPONSES, describe_times, stratified_survival
from geom_ice.models.model import Model, ModelInput


class ProportionalHazards(Statsmodels):
    """A Cox model. With `times=` and strata, the design is followed by each row's stratum."""

    takes_times = True
    baselines: Array | None = None  # the (strata, times) cumulative hazards, with `times=`
    strata_column: Hashable = None

    def describe_response(self, data: pd.DataFrame) -> None:
        model = self.model
        if self.settings.times is None:
            self.choose_response(COX_RESPONSES)
            return
        times = describe_times(self, follow_up=model.endog.max())
        hazard_by_stratum = model.baseline_cumulative_hazard_function(self.coefficients)
        self.strata = pd.Series(list(hazard_by_stratum))
        self.baselines = np.array([hazard(times) for hazard in hazard_by_stratum.values()])
        if model.strata is not None:
            self.strata_column = find_column(model, data, "strata", model.strata)
            self.add_inputs([self.strata_column], data)
            self.categorical.add(self.strata_column)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        design = super().to_model_input(frame)
        if self.strata_column is None:
            return design
        return np.column_stack([design, level_codes(frame[self.strata_column], self.strata)])

    def call_predict(self, coefficients: Array, design: Array, **options: Any) -> Array:
        log_risks = design[:, : len(coefficients)] @ coefficients + options.get("offset", 0)
        if self.baselines is None:
            return log_risks
        strata = np.zeros(1) if self.strata_column is None else design[:, -1]
        return stratified_survival(log_risks, self.baselines, strata)

    def sensitivity(self) -> tuple[Model, float]:
        if self.baselines is not None:  # the covariance leaves out the baseline's uncertainty
            return Model.sensitivity(self)
        return super().sensitivity()
