"""What XGBoost, LightGBM and CatBoost share: margins, an offset added to them, and a link."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array
from geom_ice.models import errors, outputs
from geom_ice.models.model import Model, ModelInput
from geom_ice.models.predictions import as_columns, both_classes, inverse_link, one_hot_argmax


@dataclass(frozen=True)
class Objective:
    """What a booster was trained to predict."""

    link: str | None  # None if it is not known
    n_margins: int
    classes: Sequence[Hashable] | None = None
    quantity: outputs.Quantity = outputs.PREDICTION  # of a regression
    quantiles: Sequence[float] = ()


class Booster(Model):
    """A subclass writes `predict_mean` and `predict_margin`, and calls `describe_outputs`."""

    OFFSET_NAME = "an offset"  # what the library calls it

    is_rowwise = True
    can_predict_mean = True  # false for an objective whose `predict` gives labels or margins
    threshold = 0.5  # the probability above which the second of two classes is predicted

    def predict_mean(self, X: ModelInput) -> ArrayLike:
        """Return the library's own probabilities or predictions."""
        raise NotImplementedError

    def predict_margin(self, X: ModelInput, offset: Array | None) -> Array:
        """Return the library's own (rows, margins), with the offset."""
        raise NotImplementedError

    def detect_offset(self) -> bool:
        """Whether the model starts in a way that nothing but an offset can explain."""
        raise NotImplementedError

    def describe_outputs(self, objective: Objective) -> None:
        """Set the outputs and the response, and validate the offset and the exposure."""
        self.link = link = objective.link
        self.takes_offset = link is not None
        if self.settings.exposure is not None and link != "log":
            raise errors.no_log_link(self.name, takes_offset=self.takes_offset)

        classes = objective.classes
        is_multilabel = classes is not None and link == "logit" and objective.n_margins > 1
        self.has_classes = classes is not None and not is_multilabel
        if is_multilabel:
            self.outputs = outputs.numbered_outputs(objective.n_margins, level=1)
        elif classes is not None:
            self.outputs = outputs.class_outputs(classes)
        elif objective.quantiles:
            self.outputs = outputs.quantile_outputs(objective.quantiles)
        elif objective.n_margins > 1:
            self.outputs = outputs.numbered_outputs(objective.n_margins)

        if classes is None:
            mean = objective.quantity
            offered = {"prediction": mean}
        else:
            mean = outputs.PROBABILITY
            offered = {"probability": mean, "class": outputs.CLASS_SHARE}
        if link is not None:
            offered["link"] = outputs.on_link_scale(mean, link)
        self.choose_response(offered, link)

        is_unstated = self.settings.fitted_with_offset is None and not self.settings.has_offset
        if self.takes_offset and is_unstated and self.detect_offset():
            raise errors.ForgottenOffset(
                f"{self.name} seems to have been fitted with {self.OFFSET_NAME}, which its "
                "predictions leave out. This is inferred, because its trees do not start from the "
                "target's mean. If it had one, pass it as offset= or exposure= (a column name or a "
                "number), or pass per= to draw rates. If it had none, use "
                "as_model(model, fitted_with_offset=False)."
            )

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        if offset is None and self.response != "link" and self.can_predict_mean:
            return self._from_mean(as_columns(self.predict_mean(X), X.shape[0]))
        return self.from_margin(as_columns(self.predict_margin(X, offset), X.shape[0]))

    def from_margin(self, margin: Array) -> Array:
        if self.response == "link":
            return both_classes(margin, total=0) if self.has_classes else margin
        return self._from_mean(inverse_link(self.link, margin))

    def _from_mean(self, mean: Array) -> Array:
        if self.response == "class":
            if self.has_classes and len(self.outputs) > 2:
                return one_hot_argmax(mean)
            probability = mean[:, -1:] if self.has_classes else mean
            mean = np.where(np.isnan(probability), np.nan, probability > self.threshold)
        return both_classes(mean) if self.has_classes else mean


def shifts_all_rows(root_value: float, weight: float, gains: Array) -> bool:
    """Whether a first tree gains clearly by moving all rows together, next to its splits' `gains`.

    A booster that starts from the target's mean gains nothing that way. The threshold leaves room
    for regularization, and for the noise of a sample of rows.
    """
    gains = gains[gains > 0]
    if len(gains) < 3:
        return False
    return bool(weight * root_value**2 > 3 * np.median(gains) + 0.05 * gains.sum())
