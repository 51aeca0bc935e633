"""Describes the columns that a model predicts, and names them for titles and legends."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, NamedTuple

import pandas as pd

PLACEHOLDER = re.compile(r"\{(target|time|quantile)\}")
LIMITS_BY_LINK: dict[str | None, tuple[float, float]] = {"log": (0, math.inf), "logit": (0, 1)}


@dataclass(frozen=True)
class Quantity:
    """A kind of number that models predict, such as a probability.

    Attributes
    ----------
    name
        Its plain name, in lower case.
    wordings
        Fuller names, the fullest first, which may hold `{target}`, `{time}` and `{quantile}`. A
        title takes the first that all the outputs drawn fill in the same way, or else `name`.
    scale
        "response" if its mean can be set against the target's; "link"; "difference", in which
        zero means no effect; or "own" for any other.
    limits
        Its lower and upper bounds.
    ratio
        If it is a logarithm, the ratio that the exponential of a difference in it gives.
    is_count
        Whether it is the mean of a count, whose ratios are rate ratios.

    Examples
    --------
    >>> from geom_ice import Quantity
    >>> Quantity("tax", ["tax on {target}"], limits=(0, 200)).limits
    (0, 200)
    """

    name: str
    wordings: Sequence[str] = field(default=(), compare=False)
    scale: Literal["response", "link", "difference", "own"] = "own"
    limits: tuple[float, float] = field(default=(-math.inf, math.inf), compare=False)
    ratio: "Quantity | None" = field(default=None, compare=False)
    is_count: bool = field(default=False, compare=False)

    def reworded(self, before: str = "", after: str = "", **fields: Any) -> "Quantity":
        """Return a quantity that is named by putting some words around each of this one's names."""
        name, *wordings = (f"{before}{text}{after}" for text in (self.name, *self.wordings))
        return Quantity(name, wordings, **fields)


def ratio_of(kind: str) -> Quantity:
    """Return a ratio such as the "odds ratio", which a title follows with the target."""
    return Quantity(f"{kind} ratio", [f"{kind} ratio for {{target}}"])


PREDICTION = Quantity("prediction", ["predicted {target}"], "response")
COUNT = Quantity("prediction", ["predicted {target}"], "response", is_count=True)
MEDIAN = Quantity("predicted median", ["predicted median {target}"], "response")
GEOMETRIC_MEAN = Quantity(
    "predicted geometric mean", ["predicted geometric mean {target}"], "response"
)
TYPICAL = Quantity("predicted typical value", ["predicted typical {target}"], "response")
OTHER_AVERAGES = (MEDIAN, GEOMETRIC_MEAN, TYPICAL)  # in the target's units, but not its mean
PROBABILITY = Quantity("probability", ["P({target})"], "response", (0, 1))
CLASS_SHARE = Quantity("share predicted", ["share predicted as {target}"], "response", (0, 1))
LOG_ODDS = Quantity("log-odds", ["log-odds of {target}"], "link", ratio=ratio_of("odds"))
MARGIN = Quantity("margin", ["margin for {target}"], "link")
LINEAR_PREDICTOR = Quantity("linear predictor", ["linear predictor for {target}"], "link")
LOG_LOG = PROBABILITY.reworded("complementary log-log of ", scale="link", ratio=ratio_of("hazard"))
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
RATIO_OF_MEANS = Quantity("ratio of means", ["ratio of means of {target}"])
RELATIVE_HAZARD = Quantity("relative hazard", limits=(0, math.inf))
LOG_RELATIVE_HAZARD = Quantity(
    "log of relative hazard", scale="link", ratio=Quantity("hazard ratio")
)
RISK_SCORE = Quantity("risk score")
TIME = Quantity("predicted time", limits=(0, math.inf))


def on_link_scale(quantity: Quantity, link: str) -> Quantity:
    """Return what a quantity is before the inverse link is applied.

    >>> on_link_scale(PROBABILITY, "log").wordings
    ['log of P({target})']
    """
    if link == "identity":
        return quantity
    if link == "log":
        return quantity.reworded("log of ", scale="link", ratio=ratio_of_means(quantity))
    return {"logit": LOG_ODDS, "cloglog": LOG_LOG, "softmax": MARGIN}.get(link, LINEAR_PREDICTOR)


def ratio_of_means(quantity: Quantity) -> Quantity:
    """Name the ratio of two such predictions."""
    if quantity == PROBABILITY:
        return ratio_of("risk")
    if quantity.is_count:
        return ratio_of("rate")
    is_mean = quantity == PREDICTION
    return RATIO_OF_MEANS if is_mean else quantity.reworded("ratio of ")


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
    log_base
        If the target is the logarithm of one of those columns, its base.
    successes
        If the target is a share of trials, the column that counts the successes.
    has_late_entry
        For survival, whether some of the training rows came under observation after time 0.
    link
        The model's link function, such as "log", if it has one.
    level, time, quantile
        The class, the time or the quantile that the output is for.
    label
        The user's own name for the quantity, which wins over its wording.

    Examples
    --------
    >>> from geom_ice import Output, Quantity
    >>> survival = Quantity("chance of surviving", ["chance of surviving {time} years"])
    >>> outputs = [Output(years, survival, time=years) for years in (2, 5)]
    >>> [output.name for output in outputs]
    [2, 5]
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
    log_base: float | None = None
    successes: str | None = None
    has_late_entry: bool = False

    @property
    def is_class(self) -> bool:
        """Whether it is one of the classes of a single target."""
        return self.level is not None and self.name == self.level

    @property
    def limits(self) -> tuple[float, float]:
        """Its lower and upper bounds, from its quantity or else from its link."""
        is_unbounded = math.isinf(self.quantity.limits[0])
        if self.quantity.scale == "response" and is_unbounded and self.link in LIMITS_BY_LINK:
            return LIMITS_BY_LINK[self.link]
        return self.quantity.limits

    @property
    def unlogged_target(self) -> str | None:
        """What the target is the logarithm of, if it is one."""
        return None if self.log_base is None else str(self.target).partition("(")[2][:-1]

    def placeholders(self) -> dict[str, str]:
        """Return the text for each placeholder of a wording that this output can fill."""
        texts = {}
        if self.level is not None:
            texts["target"] = self._class_name()
        elif self.target is not None:
            texts["target"] = str(self.target)
        if self.time is not None:
            texts["time"] = f"{self.time:g}" if isinstance(self.time, float) else str(self.time)
        if self.quantile is not None:
            texts["quantile"] = f"{100 * self.quantile:g}%"
        return texts

    def _class_name(self) -> str:
        """Return "cat" for a class that means something by itself, and else "survived = 1"."""
        label = str(self.level)
        is_word = isinstance(self.level, str) and not label.isdigit()
        if self.target is None and is_word and label.lower() not in ("yes", "no"):
            return label
        return f"{self.target or 'class'} = {label}"


def describe_quantity(outputs: Sequence[Output]) -> str:
    """Name what some outputs of one model have in common, in lower case.

    >>> describe_quantity([Output(1, PROBABILITY, "survived", level=1)])
    'P(survived = 1)'
    >>> describe_quantity([Output(kind, PROBABILITY, level=kind) for kind in ("cat", "dog")])
    'probability'
    """
    if outputs[0].label is not None:
        return outputs[0].label
    if len({output.quantity for output in outputs}) > 1:
        return PREDICTION.name
    texts = [set(output.placeholders().items()) for output in outputs]
    shared = dict(set.intersection(*texts))
    for wording in outputs[0].quantity.wordings:
        if set(PLACEHOLDER.findall(wording)) <= shared.keys():
            return PLACEHOLDER.sub(lambda match: shared[match[1]], wording)
    return outputs[0].quantity.name


def legend_title(outputs: Sequence[Output]) -> str:
    """Return the word for what distinguishes the outputs."""
    for title, attribute in {"class": "level", "time": "time", "quantile": "quantile"}.items():
        if all(getattr(output, attribute) is not None for output in outputs):
            return title
    return "output"


def class_outputs(classes: Iterable[Hashable], target: str | None = None) -> list[Output]:
    """Return an output for each class."""
    return [Output(label, target=target, level=label) for label in pd.Index(classes).tolist()]


def class_order(outputs: Sequence[Output], data: pd.DataFrame, listed: object) -> list[int]:
    """Models sort their classes. Unless they are `listed`, order them as a categorical does."""
    names, positions = [output.name for output in outputs], list(range(len(outputs)))
    are_words = outputs[0].is_class and isinstance(names[0], str)
    for dtype in data.dtypes if are_words and listed is None else ():
        if isinstance(dtype, pd.CategoricalDtype) and set(names) <= set(dtype.categories):
            return sorted(positions, key=lambda i: dtype.categories.get_loc(names[i]))
    return positions


def numbered_outputs(count: int, level: Hashable = None) -> list[Output]:
    """Return outputs that are known only by their position."""
    return [Output(i, target=f"output {i}", level=level) for i in range(count)]


def quantile_outputs(quantiles: Sequence[float]) -> list[Output]:
    """Return an output for each quantile, named after it if there are several."""
    # Some libraries keep them in float32, in which 0.9 is 0.89999998.
    rounded = [float(f"{quantile:.6g}") for quantile in quantiles]
    if len(rounded) == 1:
        return [Output(quantile=rounded[0])]
    return [Output(quantile, quantile=quantile) for quantile in rounded]


def shown_by_default(outputs: Sequence[Output]) -> list[Hashable]:
    """Return the names of all outputs or, of two classes, that of the positive one.

    The positive class is the greater of two numbers, and otherwise the second.
    """
    names = [output.name for output in outputs]
    if len(names) != 2 or not all(output.is_class for output in outputs):
        return names
    first, second = names
    if isinstance(first, Real) and isinstance(second, Real) and second < first:
        return [first]
    return [second]


# What a regressor predicts, by the name that its library has for its loss.
QUANTITY_BY_LOSS = {
    **dict.fromkeys(["poisson", "count"], COUNT),
    **dict.fromkeys(["absolute_error", "absoluteerror", "mean_absolute_error"], MEDIAN),
    **dict.fromkeys(["mae", "l1", "regression_l1"], MEDIAN),
    **dict.fromkeys(["quantile", "quantileerror", "multiquantile"], QUANTILE),
    **dict.fromkeys(["expectile", "expectileerror"], EXPECTILE),
    **dict.fromkeys(["huber", "pseudohubererror", "fair", "logcosh"], TYPICAL),
    **dict.fromkeys(["mape", "mean_absolute_percentage_error"], TYPICAL),
    **dict.fromkeys(["squaredlogerror", "epsilon_insensitive"], TYPICAL),
}


def quantity_of_loss(loss: str) -> Quantity:
    """Return what minimizes a loss, which is a plain prediction unless the loss is listed.

    >>> [quantity_of_loss(loss).name for loss in ("reg:absoluteerror", "Huber:delta=1", "RMSE")]
    ['predicted median', 'predicted typical value', 'prediction']
    """
    name, _, _ = loss.lower().removeprefix("reg:").partition(":")
    return QUANTITY_BY_LOSS.get(name, PREDICTION)


class LogScale(NamedTuple):
    """A scale on which a difference is the log of a ratio."""

    ratio: Quantity
    base: float = math.e


def log_scale_of(output: Output) -> LogScale | None:
    """Return an output's log scale, or None if its ratios are plain divisions.

    It is an error if the output has no ratio that means anything.
    """
    quantity = output.quantity
    if output.made_from and quantity.scale not in ("link", "difference"):
        return _logged_target(output)
    is_log_of_transformed = output.made_from and output.link == "log"
    if quantity.ratio is not None and not is_log_of_transformed:
        return LogScale(quantity.ratio)
    if quantity.scale in ("link", "difference"):
        raise ValueError(
            f"A ratio of the {quantity.name} means nothing. Use center= without ratio=."
        )
    return None


def _logged_target(output: Output) -> LogScale:
    if output.log_base is None:
        raise ValueError(
            f"The model predicts {output.target}, whose ratios are not those of the target. Use "
            "center= without ratio=, or pass a function that undoes it as the model."
        )
    summary = "geometric means" if output.quantile is None else "quantiles"
    name = f"ratio of {summary}"
    return LogScale(Quantity(name, [f"{name} of {{target}}"]), output.log_base)


def as_ratio(output: Output, quantity: Quantity) -> Output:
    """Describe an output's ratio, or the log of that. A logged target's is of the target itself."""
    target = output.unlogged_target or output.target
    return Output(output.name, quantity, target, level=output.level, time=output.time)
