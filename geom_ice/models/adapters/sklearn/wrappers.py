"""Splits a wrapper of other estimators, such as a vote or a stack, into its members.

Each member can then take its own shortcut. The wrapper's own code combines their predictions: it
is run on a copy whose members are stand-ins that return those predictions.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from geom_ice._utils.columns import Array
from geom_ice.models.adapters.sklearn.outputs import Predictor
from geom_ice.models.adapters.sklearn.steps import ColumnPicker, flatten, sklearn_name
from geom_ice.models.model import Fitted, ModelInput
from geom_ice.models.structures import NoShortcut

# Takes a member, the name of its method and the input, and returns that method's result.
Handler = Callable[[Fitted, str, ModelInput], Array]

MEMBERS_ATTRIBUTE = {
    "CalibratedClassifierCV": "calibrated_classifiers_",
    "_CalibratedClassifier": "estimator",
    "TransformedTargetRegressor": "regressor_",
    **dict.fromkeys(["FixedThresholdClassifier", "TunedThresholdClassifierCV"], "estimator_"),
    **dict.fromkeys(["VotingClassifier", "VotingRegressor"], "estimators_"),
    **dict.fromkeys(["StackingClassifier", "StackingRegressor"], "estimators_"),
    **dict.fromkeys(["MultiOutputClassifier", "MultiOutputRegressor"], "estimators_"),
    "OneVsRestClassifier": "estimators_",
}
RESPONSE_BY_METHOD = {
    "predict": "class",
    "predict_proba": "probability",
    "decision_function": "link",
}
CONTINUOUS_MODULES = ("sklearn.linear_model", "sklearn.svm", "sklearn.neural_network")


@dataclass(frozen=True)
class Member:
    """An estimator inside a wrapper, as a list of steps, and the response that is needed of it."""

    steps: list[Fitted]
    response: str | None


@dataclass(frozen=True)
class SplitWrapper:
    """A wrapper's members and how their predictions are combined, as in `Parts`."""

    members: list[Member]
    combine: Callable[..., Array]
    is_step_function: bool = False


def is_wrapper(estimator: Fitted) -> bool:
    """Whether `split_wrapper` can split this estimator."""
    name = sklearn_name(estimator)
    return name in MEMBERS_ATTRIBUTE or name.startswith(("RFE", "Bagging"))


def split_wrapper(
    wrapper: Fitted, predictor: Predictor, response: str | None, trial: ModelInput
) -> SplitWrapper:
    """Split a wrapper whose `response` is computed by `predictor`, given a few of its rows."""
    name = sklearn_name(wrapper)
    member_response = None if response == "prediction" else response
    if name.startswith("RFE"):  # it is its own feature-selecting step
        # From scikit-learn 1.10 a frame stays a frame, and the member finds its columns by name.
        inner, outer = (getattr(e, "feature_names_in_", ()) for e in (wrapper.estimator_, wrapper))
        selection = [wrapper] if set(inner).isdisjoint(outer) else []
        member = Member([*selection, *flatten(wrapper.estimator_)], member_response)
        return SplitWrapper([member], lambda predicted: predicted)
    if name.startswith("Bagging"):
        return _split_bagging(wrapper, member_response)
    if getattr(wrapper, "passthrough", False):
        raise NoShortcut("the last model of the stack also takes the inputs")

    # Run the wrapper once, to learn which methods of its members it calls and in what order.
    calls: list[MemberCall] = []

    def record(member: Fitted, method: str, X: ModelInput) -> Array:
        result = getattr(member, method)(X)
        calls.append(MemberCall(member, method, is_1d=np.ndim(result) == 1))
        return result

    predictor(_with_stand_ins(wrapper, record), trial)

    def combine(*predictions: Array) -> Array:
        pairs = zip(calls, predictions, strict=True)
        results = (call.as_result(predicted) for call, predicted in pairs)
        no_inputs = np.empty((len(predictions[0]), 0))
        return predictor(_with_stand_ins(wrapper, lambda *_: next(results)), no_inputs)

    members = [Member(flatten(call.member), call.response) for call in calls]
    return SplitWrapper(
        members, combine, is_step_function=response == "class" or _may_jump(wrapper)
    )


def _may_jump(wrapper: Fitted) -> bool:
    """Whether a wrapper's result may be a step function of its members' predictions."""
    if getattr(wrapper, "method", None) == "isotonic" or hasattr(wrapper, "inverse_func"):
        return True
    final = getattr(wrapper, "final_estimator_", None)
    return final is not None and not type(final).__module__.startswith(CONTINUOUS_MODULES)


def _split_bagging(bagging: Fitted, response: str | None) -> SplitWrapper:
    """Average the members here, because the ensemble's code would copy the inputs for each."""
    if response not in (None, "probability"):
        raise NoShortcut(f"only the mean of a bag is taken apart, not its {response}")
    pairs = zip(bagging.estimators_features_, bagging.estimators_, strict=True)
    members = [
        Member([ColumnPicker(columns), *flatten(member)], response) for columns, member in pairs
    ]
    return SplitWrapper(members, _mean)


def _mean(*predictions: Array) -> Array:
    return sum(predictions, np.zeros(1)) / len(predictions)


@dataclass(frozen=True)
class MemberCall:
    """A call that a wrapper makes to a method of one member."""

    member: Fitted
    method: str
    is_1d: bool

    @property
    def response(self) -> str | None:
        """The response that holds the same numbers as the method's result."""
        return RESPONSE_BY_METHOD[self.method] if hasattr(self.member, "classes_") else None

    def as_result(self, predicted: Array) -> Array:
        """Convert predictions of that response to the form that the method returns."""
        if self.response == "class":
            return np.asarray(self.member.classes_)[predicted.argmax(axis=1)]
        return predicted[:, -1] if self.is_1d else predicted


class StandIn:
    """A proxy for a member, which passes calls to its prediction methods to a handler."""

    def __init__(self, member: Fitted, handler: Handler) -> None:
        self._member = member
        self._handler = handler

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._member, name)  # raises for a method that the member lacks
        if name not in RESPONSE_BY_METHOD:
            return attribute

        def method(X: ModelInput) -> Array:
            return self._handler(self._member, name, X)

        method.__name__ = name  # scikit-learn reads it
        return method


def _with_stand_ins(wrapper: Fitted, handler: Handler) -> Fitted:
    """Return a shallow copy of a wrapper, with a stand-in for each member."""

    def substitute(member: Fitted) -> Fitted:
        if isinstance(member, list):
            return [substitute(item) for item in member]
        if sklearn_name(member) == "_CalibratedClassifier":  # one fold, which is itself a wrapper
            return _with_stand_ins(member, handler)
        return StandIn(member, handler)

    name = sklearn_name(wrapper)
    attribute = MEMBERS_ATTRIBUTE[name]
    # A threshold classifier around a prefitted estimator may have no fitted copy of it.
    members = getattr(wrapper, attribute) if hasattr(wrapper, attribute) else wrapper.estimator
    wrapper = copy(wrapper)
    setattr(wrapper, attribute, substitute(members))
    if name.startswith("MultiOutput"):
        wrapper.n_jobs = None  # the stand-ins must be called in order
    return wrapper
