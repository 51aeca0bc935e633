"""A model that predicts one model's outputs minus another's."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.examples import with_setup
from geom_ice._utils.frames import UserFrame, read_frame
from geom_ice._utils.messages import listing
from geom_ice.models.configured import Refits
from geom_ice.models.model import Fitted, Model, ModelSettings
from geom_ice.models.outputs import OTHER_AVERAGES, PREDICTION, Output, shown_by_default
from geom_ice.models.registry import adapt, fits_in, register_model, unwrapped
from geom_ice.models.structures import Part, Parts, Structure


@dataclass(frozen=True, eq=False)
class Subtraction:
    """What `difference` returns."""

    a: Fitted
    b: Fitted

    def predict(self, data: UserFrame) -> Array:
        """Return the first model's predictions minus the second's, for the default outputs."""
        return predict_default_outputs(self, data)


@with_setup
def difference(a: Fitted, b: Fitted) -> Subtraction:
    """A model that predicts `a` minus `b`, row by row.

    Its curves show where two models disagree, or a treatment effect when `a` and `b` were fitted
    on the treated and the untreated. Settings such as `response` apply to both models.

    Parameters
    ----------
    a, b : model
        Fitted models or functions with the same outputs. Classes are matched by label.

    Examples
    --------
    {diabetes}
    >>> from sklearn.linear_model import LinearRegression
    >>> line = LinearRegression().fit(X, y)
    >>> (
    ...     ggplot(patients, aes(y="progression"))
    ...     + stat_ice(model=difference(model, line), feature="age")
    ...     + stat_pdp()
    ... ).show()
    """
    return Subtraction(a, b)


@register_model(Subtraction)
class Difference(Model):
    """Subtracts the matching outputs of two models."""

    def describe(self, data: pd.DataFrame) -> None:
        settings = replace(self.settings, label=None, ratio=False)
        self.a = a = adapt(self.fitted.a, data, settings)
        self.b = b = adapt(self.fitted.b, data, settings)
        self.name = f"{a.name} - {b.name}"
        self.response = settings.response
        self.inputs = list(dict.fromkeys(a.inputs + b.inputs))
        self.categorical = a.categorical | b.categorical
        self.takes_any_column = a.takes_any_column or b.takes_any_column
        self.may_have_more_classes = a.may_have_more_classes or b.may_have_more_classes
        self.is_rowwise = a.is_rowwise and b.is_rowwise
        self.can_be_pickled = a.can_be_pickled and b.can_be_pickled

        names_a, names_b = self._match_outputs()
        self.positions_a = a.positions_of(names_a)
        self.positions_b = b.positions_of(names_b)
        # A plain "prediction" says nothing about its numbers, so the other model names them.
        if a.outputs[0].quantity == PREDICTION:
            outputs = [b.outputs[position] for position in self.positions_b]
        else:
            outputs = [a.outputs[position] for position in self.positions_a]
        if outputs[0].quantity in OTHER_AVERAGES and a.outputs[0].quantity != b.outputs[0].quantity:
            outputs = [replace(output, quantity=PREDICTION) for output in outputs]
        self.outputs = as_differences(outputs, _name_sides(a.name, b.name))

    def _match_outputs(self) -> tuple[list[Hashable], list[Hashable]]:
        """Return the names of the outputs to subtract, in `a` and in `b`."""
        names_a = [output.name for output in self.a.outputs]
        names_b = [output.name for output in self.b.outputs]
        quantity_a = self.a.outputs[0].quantity
        quantity_b = self.b.outputs[0].quantity
        is_paired_by_user = self._overrides_output(self.a) or self._overrides_output(self.b)
        if quantity_a == quantity_b and set(names_a) == set(names_b) and not is_paired_by_user:
            return names_a, names_a

        # A plain prediction, such as a function's, may be any quantity.
        has_plain_prediction = PREDICTION in (quantity_a, quantity_b)
        are_averages = quantity_a in OTHER_AVERAGES and quantity_b in OTHER_AVERAGES
        if quantity_a == quantity_b or has_plain_prediction or are_averages:
            shown_a = self._shown_by(self.a)
            shown_b = self._shown_by(self.b)
            is_one_each = len(shown_a) == len(shown_b) == 1
            may_differ_in_name = is_one_each and (is_paired_by_user or has_plain_prediction)
            if shown_a == shown_b or may_differ_in_name:
                return shown_a, shown_b
        raise ValueError(
            f"difference() needs like outputs, but {self.a.name} gives {quantity_a.name} for "
            f"{listing(names_a)} and {self.b.name} gives {quantity_b.name} for {listing(names_b)}. "
            "Set response=; pair two classes by giving each model its own, as in as_model(a, "
            "output=...); or wrap one model in a function."
        )

    def _overrides_output(self, model: Model) -> bool:
        """Whether one of the two models was given an `output=` through `as_model`."""
        return model.settings.output != self.settings.output

    def _shown_by(self, model: Model) -> list[Hashable]:
        if self._overrides_output(model):
            return model.selected_outputs()
        return shown_by_default(model.outputs)

    @property
    def required_columns(self) -> list[Hashable]:
        return list(dict.fromkeys(self.a.required_columns + self.b.required_columns))

    def check_settings(self, data: pd.DataFrame) -> None:
        """Refuse nothing, since the two models were given the same settings."""

    def check_reference(self, reference: pd.DataFrame) -> None:
        self.a.check_reference(reference)
        self.b.check_reference(reference)

    def predict(self, frame: pd.DataFrame) -> Array:
        # Each gets a copy, because a model may write into its input.
        predicted_a = self.a.predict_outputs(frame[self.a.required_columns].copy())
        predicted_b = self.b.predict_outputs(frame[self.b.required_columns].copy())
        return self._subtract(predicted_a, predicted_b)

    def _subtract(self, predicted_a: Array, predicted_b: Array) -> Array:
        return predicted_a[:, self.positions_a] - predicted_b[:, self.positions_b]

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        return Parts([Part(self.a), Part(self.b)], self._subtract)


def _name_sides(a: str, b: str) -> str:
    return " (first model less second)" if a == b else f" ({a} less {b})"


def as_differences(outputs: Sequence[Output], sides: str) -> list[Output]:
    """Describe differences of outputs. `sides` is a suffix that names what is subtracted."""
    return [
        replace(
            output,
            quantity=output.quantity.reworded("difference in ", sides, scale="difference"),
            label=output.label and f"Difference in {output.label}{sides}",
        )
        for output in outputs
    ]


def predict_default_outputs(fitted: Fitted, data: UserFrame) -> Array:
    """Predict a model's default outputs, averaged over its fits. A single output is 1-D."""
    frame, kind = read_frame(data)
    frame = frame.reset_index(drop=True)
    by_fit = []
    for fit in fits_in(fitted)[: 1 if isinstance(unwrapped(fitted), Refits) else None]:
        model = adapt(fit, frame, ModelSettings(frame_kind=kind))
        by_fit.append(model.predict_outputs(frame)[:, model.positions_of(model.selected_outputs())])
    predicted = np.mean(by_fit, axis=0)
    return predicted[:, 0] if predicted.shape[1] == 1 else predicted
