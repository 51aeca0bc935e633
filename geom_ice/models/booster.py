"""What XGBoost, LightGBM and CatBoost share: a margin, an offset added to it, and a link."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .base import Model, as_columns, both_classes, inverse_link, winners
from .frames import Array


class Booster(Model):
    """A subclass supplies `margin` and `native`, then calls `describe`."""

    LIBRARIES = ("xgboost", "lightgbm", "catboost")
    LINK_SCALES = {"identity": "prediction", "log": "log", "logit": "log-odds", "softmax": "margin"}

    native_is_response = True  # false where `native` gives labels or margins instead
    threshold = 0.5  # the probability above which the second of two classes is predicted

    def margin(self, fed: Any, offset: Array | None) -> Any:
        """The sums of the trees, with the offset."""
        raise NotImplementedError

    def native(self, fed: Any) -> Any:
        """The library's own probabilities or predictions."""
        raise NotImplementedError

    def describe(self, link: str | None, classes: Sequence[Any] | None, width: int) -> None:
        """Declare the outputs, from the link (None if unknown) and the number of margins."""
        self.link, self.takes_offset = link, link is not None
        self.has_classes = classes is not None and (width == 1 or link != "logit")
        if self.request.exposure is not None and link != "log":
            raise ValueError(f"exposure= needs a log link, which {self.name} lacks. Use offset=.")
        offered = {"prediction": "prediction"}
        if classes is not None:
            offered = {"probability": "probability", "class": "class"}
        if classes is not None and self.has_classes:
            self.set_classes(classes)
        elif width > 1:
            self.set_numbered(width, level=None if classes is None else 1)
        self.set_scale(offered | ({"link": self.LINK_SCALES[link]} if link else {}))

    def respond(self, fed: Any, offset: Array | None) -> Array:
        if offset is None and self.response != "link" and self.native_is_response:
            return self._from_mean(as_columns(self.native(fed), fed.shape[0]))
        return self.from_margin(as_columns(self.margin(fed, offset), fed.shape[0]))

    def from_margin(self, margin: Array) -> Array:
        if self.response == "link":
            return both_classes(margin, total=0) if self.has_classes else margin
        return self._from_mean(inverse_link(self.link or "identity", margin))

    def _from_mean(self, mean: Array) -> Array:
        if self.response == "class":
            if self.has_classes and len(self.outputs) > 2:
                return winners(mean)
            chances = mean[:, -1:] if self.has_classes else mean
            mean = np.where(np.isnan(chances), np.nan, chances > self.threshold)
        return both_classes(mean) if self.has_classes else mean

    def not_fitted(self) -> ValueError:
        """The error for a model that has no trees yet."""
        return ValueError(f"This {self.name} is not fitted. Call its fit(X, y) first.")


def with_offset(margin: Any, offset: Array | None) -> Array:
    """Add an offset to every margin of a row."""
    margin = np.asarray(margin).reshape(len(margin), -1)
    return margin if offset is None else margin + offset[:, None]
