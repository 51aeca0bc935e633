"""A model that predicts one model's numbers less another's."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.examples import with_setup
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import listing
from geom_ice.models.model import Fitted, Model
from geom_ice.models.outputs import PREDICTION, shown_by_default
from geom_ice.models.registry import adapt, default_predictions, register_model
from geom_ice.models.structures import Part, Parts, Structure


@dataclass(frozen=True, eq=False)
class Subtraction:
    """What `difference` returns."""

    a: Fitted
    b: Fitted

    def predict(self, data: UserFrame) -> Array:
        """The first model's predictions minus the second's, for the default outputs."""
        return default_predictions(self, data)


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
    {setup}
    >>> import statsmodels.formula.api as smf
    >>> known = titanic.dropna()
    >>> logit = smf.logit("survived ~ age + sex + pclass", known).fit(disp=False)
    >>> (
    ...     ggplot(known, aes(color="sex"))
    ...     + stat_ice(model=difference(forest, logit), feature="age")
    ...     + stat_pdp()
    ... ).show()
    """
    return Subtraction(a, b)


@register_model(Subtraction)
class Difference(Model):
    """Subtracts matching outputs of two models."""

    takes_offset = takes_times = True  # each of the two refuses what it cannot take

    def describe(self, data: pd.DataFrame) -> None:
        of_parts = replace(self.settings, label=None)
        self.a = a = adapt(self.fitted.a, data, of_parts)
        self.b = b = adapt(self.fitted.b, data, of_parts)
        self.is_rowwise = a.is_rowwise and b.is_rowwise
        self.can_be_pickled = a.can_be_pickled and b.can_be_pickled
        self.may_give_other_labels = a.may_give_other_labels or b.may_give_other_labels
        self.name, self.response = f"{a.name} - {b.name}", self.settings.response
        self.inputs = list(dict.fromkeys(a.inputs + b.inputs))
        self.takes_any_column = a.takes_any_column or b.takes_any_column
        self.categorical = a.categorical | b.categorical
        self.of_a, self.of_b = self._matching_outputs()
        # The one that knows more about its numbers describes them.
        known, kept = (b, self.of_b) if a.outputs[0].quantity == PREDICTION else (a, self.of_a)
        outputs = [known.outputs[position] for position in kept]
        self.outputs = [
            replace(
                own,
                quantity=own.quantity.difference(),
                label=own.label and f"Difference in {own.label}",
            )
            for own in outputs
        ]

    def _matching_outputs(self) -> tuple[list[int], list[int]]:
        a, b = self.a, self.b
        first, second = ([output.name for output in model.outputs] for model in (a, b))
        quantities = a.outputs[0].quantity, b.outputs[0].quantity
        is_alike = quantities[0] == quantities[1]
        chooses = (
            a.settings.output != self.settings.output or b.settings.output != self.settings.output
        )
        if set(first) == set(second) and is_alike and not chooses:
            return a.positions_of(first), b.positions_of(first)
        if is_alike or PREDICTION in quantities:  # a function may well return probabilities
            of_a, of_b = self._shown_by(a), self._shown_by(b)
            # Unless the user has paired them, different classes are not alike.
            is_pair = len(of_a) == len(of_b) == 1 and (chooses or PREDICTION in quantities)
            if of_a == of_b or is_pair:
                return a.positions_of(of_a), b.positions_of(of_b)
        raise ValueError(
            f"difference() needs like outputs, but {a.name} gives {quantities[0].name} for "
            f"{listing(first)} and {b.name} gives {quantities[1].name} for {listing(second)}. Set "
            "response=; pair two classes by giving each model its own, as in as_model(a, "
            "output=...); or wrap one model in a function."
        )

    def _shown_by(self, part: Model) -> list[Hashable]:
        has_own = part.settings.output != self.settings.output
        return part.shown() if has_own else shown_by_default(part.outputs)

    @property
    def needs(self) -> list[Hashable]:
        return list(dict.fromkeys(self.a.needs + self.b.needs))

    def predict(self, frame: pd.DataFrame) -> Array:
        # Each gets a copy, since a model may write into its input.
        first, second = (
            model.checked_predict(frame[model.needs].copy()) for model in (self.a, self.b)
        )
        return self._subtract(first, second)

    def _subtract(self, first: Array, second: Array) -> Array:
        return first[:, self.of_a] - second[:, self.of_b]

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        return Parts([Part(self.a), Part(self.b)], self._subtract)
