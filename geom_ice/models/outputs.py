"""What a model's numbers are, and the words for them."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Literal

import pandas as pd

FIELD = re.compile(r"\{(target|time|quantile)\}")


@dataclass(frozen=True)
class Quantity:
    """A kind of number that models predict, such as a probability.

    Attributes
    ----------
    name
        Its plain name, in lower case.
    wordings
        Fuller names, the fullest first, which may hold `{target}`, `{time}` and `{quantile}`. A
        title takes the first whose blanks the outputs drawn all fill alike, or else `name`.
    scale
        "response" if its mean can be set against the target's; "link"; "difference", in which
        zero means no effect; or "own".
    limits
        The least and the most that it can be.

    Examples
    --------
    >>> from plotnine import *
    >>> from geom_ice import *
    >>> from geom_ice.data import titanic
    >>> class Tax:
    ...     pass
    >>> @register_model(Tax)
    ... class TaxModel(Model):
    ...     def describe(self, data):
    ...         self.inputs = self.pick_inputs(data, ["fare"])
    ...         self.outputs = [Output(quantity=Quantity("tax", limits=(0, 200)))]
    ...     def predict(self, frame):
    ...         return 0.2 * frame["fare"]
    >>> (ggplot(titanic.dropna()) + stat_pdp(model=Tax(), feature="fare")).show()
    """

    name: str
    wordings: Sequence[str] = field(default=(), compare=False)
    scale: Literal["response", "link", "difference", "own"] = "own"
    limits: tuple[float, float] = field(default=(-math.inf, math.inf), compare=False)

    def difference(self, sides: str = "") -> "Quantity":
        """What is left when one such number is taken from another. `sides` says which."""
        name, *wordings = (f"difference in {text}{sides}" for text in (self.name, *self.wordings))
        return Quantity(name, wordings, "difference")


PREDICTION = Quantity("prediction", ["predicted {target}"], "response")
PROBABILITY = Quantity("probability", ["P({target})"], "response", (0, 1))
CLASS_SHARE = Quantity("share predicted", ["share predicted as {target}"], "response", (0, 1))
LOG_ODDS = Quantity("log-odds", ["log-odds of {target}"], "link")
MARGIN = Quantity("margin", ["margin for {target}"], "link")
LINEAR_PREDICTOR = Quantity("linear predictor", ["linear predictor for {target}"], "link")
QUANTILE = Quantity(
    "predicted quantile",
    [
        "predicted {quantile} quantile of {target}",
        "predicted {quantile} quantile",
        "predicted quantile of {target}",
    ],
)
EXPECTILE = Quantity("predicted expectile", ["predicted expectile of {target}"])
SCORE = Quantity("raw score")
RELATIVE_HAZARD = Quantity("relative hazard", limits=(0, math.inf))
LOG_RELATIVE_HAZARD = Quantity("log of relative hazard", scale="link")
RISK_SCORE = Quantity("risk score")
TIME = Quantity("predicted time", limits=(0, math.inf))


def on_link_scale(quantity: Quantity, link: str) -> Quantity:
    """What a quantity is before the inverse link is applied.

    >>> on_link_scale(PROBABILITY, "log").wordings
    ['log of P({target})']
    """
    if link == "identity":
        return quantity
    if link == "log":
        name, *wordings = (f"log of {text}" for text in (quantity.name, *quantity.wordings))
        return Quantity(name, wordings, "link")
    return {"logit": LOG_ODDS, "softmax": MARGIN}.get(link, LINEAR_PREDICTOR)


@dataclass(frozen=True)
class Output:
    """One column of a model's predictions.

    Attributes
    ----------
    name
        What `output=`, frames and legends call it.
    quantity
        The kind of number, with its scale and its wording.
    target
        The variable predicted, if the model recorded it.
    made_from
        If the target is an expression such as `log(price)`, the columns in it.
    link
        The model's link function, such as "log", if it has one.
    level, time, quantile
        The class, the time or the quantile that the output is for.
    label
        The user's own name for the quantity, which wins over its wording.

    Examples
    --------
    >>> from plotnine import *
    >>> from geom_ice import *
    >>> from geom_ice.data import titanic
    >>> class Prices:
    ...     pass
    >>> @register_model(Prices)
    ... class PricesModel(Model):
    ...     def describe(self, data):
    ...         self.inputs = self.pick_inputs(data, ["fare"])
    ...         self.outputs = [Output("single"), Output("return")]
    ...     def predict(self, frame):
    ...         return frame[["fare"]].to_numpy() * [1, 1.8]
    >>> (ggplot(titanic.dropna()) + stat_pdp(model=Prices(), feature="fare")).show()
    """

    name: Hashable = "prediction"
    quantity: Quantity = PREDICTION
    target: str | None = None
    made_from: tuple[Hashable, ...] = ()
    link: str | None = None
    level: Hashable = None
    time: Hashable = None
    quantile: float | None = None
    label: str | None = None

    @property
    def is_class(self) -> bool:
        """Whether it is one of the classes of a single target."""
        return self.level is not None and self.name == self.level

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the most that it can be."""
        by_link = {"log": (0, math.inf), "logit": (0, 1)}
        if self.quantity.scale == "response" and math.isinf(self.quantity.limits[0]):
            return by_link.get(str(self.link), self.quantity.limits)
        return self.quantity.limits

    def blanks(self) -> dict[str, str]:
        """What it can fill in a wording."""
        known = {
            "target": self.target if self.level is None else self._class_name(),
            "time": f"{self.time:g}" if isinstance(self.time, float) else self.time,
            "quantile": None if self.quantile is None else f"{100 * self.quantile:g}%",
        }
        return {name: str(text) for name, text in known.items() if text is not None}

    def _class_name(self) -> str:
        level = self.level
        is_word = isinstance(level, str) and not level.isdigit()
        if self.target is None and is_word and str(level).lower() not in ("yes", "no"):
            return str(level)
        return f"{self.target or 'class'} = {level}"


def in_words(outputs: Sequence[Output]) -> str:
    """What some outputs of one model have in common, in lower case.

    >>> in_words([Output(1, PROBABILITY, "survived", level=1)])
    'P(survived = 1)'
    >>> in_words([Output(kind, PROBABILITY, level=kind) for kind in ("cat", "dog")])
    'probability'
    """
    if outputs[0].label is not None:
        return outputs[0].label
    if len({output.quantity for output in outputs}) > 1:
        return PREDICTION.name
    agreed = dict(set.intersection(*(set(output.blanks().items()) for output in outputs)))
    for wording in outputs[0].quantity.wordings:
        if set(FIELD.findall(wording)) <= agreed.keys():
            return FIELD.sub(lambda blank: agreed[blank[1]], wording)
    return outputs[0].quantity.name


def legend_title(outputs: Sequence[Output]) -> str:
    """What tells the outputs apart."""
    for title, attribute in {"class": "level", "time": "time", "quantile": "quantile"}.items():
        if all(getattr(output, attribute) is not None for output in outputs):
            return title
    return "output"


def class_outputs(classes: Iterable[Hashable], target: str | None = None) -> list[Output]:
    """One output for each class."""
    return [Output(level, target=target, level=level) for level in pd.Index(classes).tolist()]


def numbered_outputs(count: int, level: Hashable = None) -> list[Output]:
    """Outputs that a model knows only by position."""
    return [Output(i, target=f"output {i}", level=level) for i in range(count)]


def quantile_outputs(quantiles: Sequence[float]) -> list[Output]:
    """An output for each quantile, named by it if there are several."""
    shares = [float(f"{share:.6g}") for share in quantiles]  # some libraries keep them in float32
    return [Output(share if len(shares) > 1 else "prediction", quantile=share) for share in shares]


def shown_by_default(outputs: Sequence[Output]) -> list[Hashable]:
    """Of two classes, the second or the greater number; otherwise every output."""
    names = [output.name for output in outputs]
    if len(names) != 2 or not all(output.is_class for output in outputs):
        return names
    first, second = names
    first_is_greater = isinstance(first, Real) and isinstance(second, Real) and second < first
    return [first if first_is_greater else second]
