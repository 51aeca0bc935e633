"""Wrappers of other estimators. Their own code combines what stand-ins for the members answer."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.outputs import Reading
from geom_ice.models.adapters.sklearn.steps import ColumnPicker, flatten, kind
from geom_ice.models.model import Fed, Fitted, NoShortcut

# Where each keeps its members.
MEMBERS = {
    "CalibratedClassifierCV": "calibrated_classifiers_",
    "_CalibratedClassifier": "estimator",
    "TransformedTargetRegressor": "regressor_",
    **dict.fromkeys(["FixedThresholdClassifier", "TunedThresholdClassifierCV"], "estimator_"),
    **dict.fromkeys(["VotingClassifier", "VotingRegressor"], "estimators_"),
    **dict.fromkeys(["StackingClassifier", "StackingRegressor"], "estimators_"),
    **dict.fromkeys(["MultiOutputClassifier", "MultiOutputRegressor"], "estimators_"),
    "OneVsRestClassifier": "estimators_",
}
RESPONSES = {"predict": "class", "predict_proba": "probability", "decision_function": "link"}
SMOOTH = ("sklearn.linear_model", "sklearn.svm", "sklearn.neural_network")


@dataclass
class Wrapping:
    """A wrapper taken apart: its members as lists of steps, the response of each, and their use."""

    members: list[tuple[list[Fitted], str | None]]
    combine: Callable[..., Array]
    jumps: bool = False


def is_wrapper(estimator: Fitted) -> bool:
    """Whether `take_apart` knows it."""
    return kind(estimator) in MEMBERS or kind(estimator).startswith(("RFE", "Bagging"))


def take_apart(wrapper: Fitted, read: Reading, response: str | None, trial: Fed) -> Wrapping:
    """`read` gives the wrapper's `response`, and `trial` is a few rows as it is fed them."""
    name = kind(wrapper)
    if name.startswith("RFE"):
        asked = None if response == "prediction" else response
        return Wrapping([([wrapper, *flatten(wrapper.estimator_)], asked)], lambda own: own)
    if name.startswith("Bagging"):
        return _bag(wrapper, response)
    if getattr(wrapper, "passthrough", False):
        raise NoShortcut("the last model of the stack also takes the inputs")
    calls: list[Call] = []

    def record(member: Fitted, method: str, fed: Fed) -> Array:
        answer = getattr(member, method)(fed)
        calls.append(Call(member, method, np.ndim(answer) == 1))
        return answer

    read(_answered_by(wrapper, record), trial)

    def combine(*predictions: Array) -> Array:
        answers = (call.answer(own) for call, own in zip(calls, predictions, strict=True))
        no_inputs = np.empty((len(predictions[0]), 0))
        return read(_answered_by(wrapper, lambda *_: next(answers)), no_inputs)

    last = flatten(getattr(wrapper, "final_estimator_", None))[-1:]
    jumps = (
        response == "class"
        or getattr(wrapper, "method", None) == "isotonic"
        or any(not type(own).__module__.startswith(SMOOTH) for own in last)
    )
    return Wrapping([(flatten(call.member), call.response) for call in calls], combine, jumps)


def _bag(bag: Fitted, response: str | None) -> Wrapping:
    """Its own code would copy the inputs for every member, so the mean is taken here."""
    if response not in ("prediction", "probability"):
        raise NoShortcut(f"only the mean of a bag is taken apart, not its {response}")
    asked = None if response == "prediction" else response
    pairs = zip(bag.estimators_features_, bag.estimators_, strict=True)
    members = [([ColumnPicker(columns), *flatten(member)], asked) for columns, member in pairs]
    return Wrapping(members, lambda *predictions: sum(predictions, np.zeros(1)) / len(predictions))


@dataclass
class Call:
    """What a wrapper asks of one member."""

    member: Fitted
    method: str
    is_flat: bool

    @property
    def response(self) -> str | None:
        """The response that holds the same numbers."""
        return RESPONSES[self.method] if hasattr(self.member, "classes_") else None

    def answer(self, predicted: Array) -> Array:
        """Predictions of that response, in the form that the method has."""
        if self.response == "class":
            return np.asarray(self.member.classes_)[predicted.argmax(axis=1)]
        return predicted[:, -1] if self.is_flat else predicted


class StandIn:
    """Is a member in every way, but leaves its predictions to `answer`."""

    def __init__(self, member: Fitted, answer: Callable[[Fitted, str, Fed], Array]) -> None:
        self._member, self._answer = member, answer

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._member, name)
        if name not in RESPONSES:
            return found

        def method(fed: Fed) -> Array:
            return self._answer(self._member, name, fed)

        method.__name__ = name  # scikit-learn reads it
        return method


def _answered_by(wrapper: Fitted, answer: Callable[[Fitted, str, Fed], Array]) -> Fitted:
    """A shallow copy of a wrapper with a stand-in for each member."""

    def replaced(held: Fitted) -> Fitted:
        if isinstance(held, list):
            return [replaced(own) for own in held]
        is_fold = kind(held) == "_CalibratedClassifier"
        return _answered_by(held, answer) if is_fold else StandIn(held, answer)

    copied, attribute = copy(wrapper), MEMBERS[kind(wrapper)]
    held = getattr(wrapper, attribute) if hasattr(wrapper, attribute) else wrapper.estimator
    setattr(copied, attribute, replaced(held))
    if kind(wrapper).startswith("MultiOutput"):
        copied.n_jobs = None  # stand-ins answer in turn
    return copied
