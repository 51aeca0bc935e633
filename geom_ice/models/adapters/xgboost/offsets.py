"""Infers from an XGBoost model's first tree whether it was fitted with `base_margin`."""

import json
from typing import Any

import numpy as np
import xgboost

from geom_ice.models.adapters.boosters import shifts_all_rows
from geom_ice.models.adapters.xgboost.trees import forest_of

LOGISTIC = {"binary:logistic", "reg:logistic"}
# The objectives whose intercept is the target's mean. XGBoost 3.0 added most of them.
STARTS_FROM_MEAN = {"reg:squarederror"}
if int(xgboost.__version__.split(".")[0]) >= 3:
    STARTS_FROM_MEAN |= {"count:poisson", "reg:gamma", "reg:tweedie", *LOGISTIC}


class FirstTree:
    """A model's first tree, and the intercept that it starts from if there is no `base_margin`."""

    def __init__(self, learner: dict[str, Any]) -> None:
        self.objective = learner["objective"]
        self.parameters = learner["learner_model_param"]
        self.means = np.ravel(json.loads(self.parameters["base_score"]))
        tree = forest_of(learner)["trees"][0]
        self.root_value = tree["base_weights"][0]
        # A tree with vector leaves may have no weights or gains.
        self.weights = np.array(tree.get("sum_hessian", [np.nan]))
        self.gains = np.array(tree.get("loss_changes", [np.nan]))

    def is_shifted(self) -> bool:
        """Whether it moves all rows together, although the intercept should be their mean."""
        name, mean = self.objective["name"], self.means[0]
        # The user may have set `base_score`, and a custom loss starts from 0.5.
        has_fixed_start = self.parameters["boost_from_average"] == "0" or mean == 0.5
        positive_weight = self.objective.get("reg_loss_param", {}).get("scale_pos_weight", 1)
        is_rebalanced = float(positive_weight) != 1
        # Before XGBoost 3.1, several targets share one intercept.
        is_shared = int(self.parameters["num_target"]) > len(self.means)
        if name not in STARTS_FROM_MEAN or has_fixed_start or is_rebalanced or is_shared:
            return False
        is_rounding = name == "reg:squarederror" and abs(self.root_value) < 1e-5 * abs(mean)
        if is_rounding or self.weighs_rows_at_mean():
            return False
        return shifts_all_rows(self.root_value, self.weights[0], self.gains)

    def is_centered(self) -> bool:
        """Whether the rows started from the right mean, as a calibrated `base_margin` does too."""
        return bool(self.weights[0] * self.root_value**2 <= 1e-6 * self.gains.max())

    def weighs_rows_at_mean(self) -> bool:
        """Whether each node's weight is a whole multiple of the weight of a row at the mean."""
        name, mean = self.objective["name"], self.means[0]
        if name == "count:poisson":
            max_step = self.objective["poisson_regression_param"]["max_delta_step"]
            row_weight = mean * np.exp(float(max_step))
        elif name in LOGISTIC:
            row_weight = mean * (1 - mean)
        else:
            return False
        # float32 cannot tell larger counts apart.
        counts = self.weights[self.weights < 20_000 * row_weight] / row_weight
        return len(counts) >= 3 and bool((np.abs(counts - counts.round()) < 0.01).all())
