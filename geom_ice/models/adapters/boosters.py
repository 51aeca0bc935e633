"""What boosters and GLMs share: a margin, an offset added to it, and a link."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array
from geom_ice.models.model import Fed, Model
from geom_ice.models.outputs import (
    CLASS_SHARE,
    PREDICTION,
    PROBABILITY,
    QUANTILE,
    Quantity,
    class_outputs,
    numbered_outputs,
    on_link_scale,
    quantile_outputs,
)
from geom_ice.models.predictions import as_columns, both_classes, inverse_link, winners


class MarginModel(Model):
    """A subclass supplies `margin` and `native`, then calls `describe_outputs`."""

    is_rowwise = True
    native_is_response = True  # false where `native` gives labels or margins instead
    threshold = 0.5  # the probability above which the second of two classes is predicted
    OFFSET_NAME = "an offset"  # what the library calls it

    def margin(self, fed: Fed, offset: Array | None) -> ArrayLike:
        """The linear predictor, or the sums of the trees, with the offset."""
        raise NotImplementedError

    def native(self, fed: Fed) -> ArrayLike:
        """The library's own probabilities or predictions."""
        raise NotImplementedError

    def shows_offset(self) -> bool:
        """Whether it is certain that the model was fitted with an offset."""
        return False

    def describe_outputs(
        self,
        link: str | None,
        classes: Sequence[Hashable] | None,
        width: int,
        quantity: Quantity = PREDICTION,
        quantiles: Sequence[float] = (),
    ) -> None:
        """Declare the outputs, from the link (None if unknown) and the number of margins."""
        self.link, self.takes_offset = link, link is not None
        self.has_classes = classes is not None and (width == 1 or link != "logit")
        if self.settings.exposure is not None and link != "log":
            raise no_log_link(self)
        offered = {"prediction": QUANTILE if quantiles else quantity}
        if classes is not None:
            offered = {"probability": PROBABILITY, "class": CLASS_SHARE}
        if link is not None:
            offered["link"] = on_link_scale(next(iter(offered.values())), link)
        if classes is not None and self.has_classes:
            self.outputs = class_outputs(classes)
        elif quantiles:
            self.outputs = quantile_outputs(quantiles)
        elif width > 1:
            self.outputs = numbered_outputs(width, level=None if classes is None else 1)
        self.choose_response(offered, link)
        is_unsaid = self.settings.fitted_with_offset is None and not self.settings.has_offset
        if self.takes_offset and is_unsaid and self.shows_offset():
            raise self.forgotten_offset(self.OFFSET_NAME)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        if offset is None and self.response != "link" and self.native_is_response:
            return self._from_mean(as_columns(self.native(fed), fed.shape[0]))
        return self.from_margin(as_columns(self.margin(fed, offset), fed.shape[0]))

    def from_margin(self, margin: Array) -> Array:
        if self.response == "link":
            return both_classes(margin, total=0) if self.has_classes else margin
        return self._from_mean(self.inverse_link(margin))

    def inverse_link(self, margin: Array) -> Array:
        """Probabilities or predictions from margins."""
        return inverse_link(self.link or "identity", margin)

    def _from_mean(self, mean: Array) -> Array:
        if self.response == "class":
            if self.has_classes and len(self.outputs) > 2:
                return winners(mean)
            chances = mean[:, -1:] if self.has_classes else mean
            mean = np.where(np.isnan(chances), np.nan, chances > self.threshold)
        return both_classes(mean) if self.has_classes else mean


def no_log_link(model: Model) -> ValueError:
    """The error for an exposure that would not multiply."""
    way_out = "Use offset=." if model.takes_offset else "Apply it in a function, and pass that."
    return ValueError(f"exposure= needs a log link, which {model.name} lacks. {way_out}")


def with_offset(margin: ArrayLike, offset: Array | None) -> Array:
    """Add an offset to every margin of a row."""
    sums = np.asarray(margin)
    sums = sums.reshape(len(sums), -1)
    return sums if offset is None else sums + offset[:, None]


def moves_the_start(root: float, weight: float, rows: float, split_gains: Array) -> bool:
    """Whether a booster's first tree moves all rows by more than sampling them would explain.

    A booster that starts from the target's mean has nothing to gain by that. A typical split gains
    several times what chance does, and all splits together show how much the rows differ.
    """
    gains = split_gains[split_gains > 0]
    if len(gains) < 3:
        return False
    by_chance = 3 * np.median(gains) + gains.sum() * max(0.01, 25 / rows)
    return bool(weight * root**2 > by_chance)
