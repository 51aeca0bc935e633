"""What XGBoost, LightGBM and CatBoost share: a margin, an offset added to it, and a link."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..base.columns import Array
from .model import Fed, Model
from .outputs import (
    CLASS_SHARE,
    ON_LINK_SCALE,
    PREDICTION,
    PROBABILITY,
    class_outputs,
    numbered_outputs,
)
from .predictions import as_columns, both_classes, inverse_link, winners


class Booster(Model):
    """A subclass supplies `margin` and `native`, then calls `describe_outputs`."""

    native_is_response = True  # false where `native` gives labels or margins instead
    threshold = 0.5  # the probability above which the second of two classes is predicted

    def margin(self, fed: Fed, offset: Array | None) -> Any:
        """The sums of the trees, with the offset."""
        raise NotImplementedError

    def native(self, fed: Fed) -> Any:
        """The library's own probabilities or predictions."""
        raise NotImplementedError

    def describe_outputs(
        self, link: str | None, classes: Sequence[Hashable] | None, width: int
    ) -> None:
        """Declare the outputs, from the link (None if unknown) and the number of margins."""
        self.link, self.takes_offset = link, link is not None
        self.has_classes = classes is not None and (width == 1 or link != "logit")
        if self.settings.exposure is not None and link != "log":
            raise ValueError(f"exposure= needs a log link, which {self.name} lacks. Use offset=.")
        offered = {"prediction": PREDICTION}
        if classes is not None:
            offered = {"probability": PROBABILITY, "class": CLASS_SHARE}
        if link is not None:
            offered["link"] = ON_LINK_SCALE[link]
        if classes is not None and self.has_classes:
            self.outputs = class_outputs(classes)
        elif width > 1:
            self.outputs = numbered_outputs(width, level=None if classes is None else 1)
        self.choose_response(offered, link)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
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
