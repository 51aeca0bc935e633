"""The adapter for scikit-learn's estimators, and for other objects that follow its conventions."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import cast

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import read_frame
from geom_ice._utils.messages import as_list
from geom_ice.models import errors, predictions
from geom_ice.models.adapters.sklearn.margins import predict_from_scores, read_margins
from geom_ice.models.adapters.sklearn.outputs import describe_outputs
from geom_ice.models.adapters.sklearn.steps import (
    encoded_columns,
    first_mixing_step,
    first_reader,
    flatten,
    flatten_wrappers,
    sklearn_name,
    used_columns,
)
from geom_ice.models.adapters.sklearn.traits import is_rowwise, nested_estimators, quantity_of
from geom_ice.models.adapters.sklearn.trees import count_trees, from_sums, read_trees, sums_margins
from geom_ice.models.adapters.sklearn.wrappers import Member, is_wrapper, split_wrapper
from geom_ice.models.function import Function, check_column_order
from geom_ice.models.inputs import RecordedInputs, trial_rows
from geom_ice.models.model import Fitted, Model, ModelInput
from geom_ice.models.outputs import LOG_ODDS, Quantity
from geom_ice.models.registry import adapter_for, can_predict, register_model
from geom_ice.models.structures import Ensemble, NoShortcut, Part, Parts, Structure

MAX_DENSE_COLUMNS = 2_000  # more are likely to be sparse


@register_model("sklearn")
class ScikitLearn(Model):
    """Predicts through the outer estimator, and looks inside only to describe it or for shortcuts.

    Attributes
    ----------
    steps, last_step
        The transformers of a pipeline, if it is one, and the estimator that follows them.
    delegates
        Whether the last step predicts through an adapter of its own, which is `final`. Only that
        adapter knows the margins and offsets of another library's model.
    """

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        # A wrapper may lose or respell the names, so another library's estimator is asked first.
        first = first_reader(fitted)
        adapter = adapter_for(first, ignore_overrides=True)
        is_this_adapter = first is fitted and adapter is cls
        outer_names = getattr(fitted, "feature_names_in_", None)
        if adapter not in (ScikitLearn, Function) and not is_this_adapter:
            names, n_inputs = adapter.recorded_inputs(first, data)
            if names is not None:
                return RecordedInputs(names, n_inputs)
            if n_inputs is not None:
                # The wrapper may have passed it an array, and kept the names itself.
                if sklearn_name(fitted) and outer_names is not None:
                    names = list(outer_names)
                return RecordedInputs(names, n_inputs)
        names = getattr(first, "feature_names_in_", outer_names)
        n_inputs = getattr(first, "n_features_in_", getattr(fitted, "n_features_in_", None))
        return RecordedInputs(None if names is None else list(names), n_inputs)

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not can_predict(fitted):
            raise errors.cannot_predict(fitted)
        *self.steps, self.last_step = flatten(fitted)
        self.name = type(self.last_step).__name__
        if sklearn_name(self.last_step):  # another library's adapter does its own check
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self.last_step, msg=str(errors.not_fitted(self.name)))
        self._describe_inputs(data)
        self.trial = trial_rows(data, self.inputs, 8)[self.inputs]
        nested = list(nested_estimators(fitted))
        self.is_rowwise = all(is_rowwise(part) or adapter_for(part).is_rowwise for part in nested)

        is_wrapped = self.last_step is not fitted
        self.delegates = is_wrapped and adapter_for(self.last_step) not in (ScikitLearn, Function)
        if self.delegates:
            self._describe_like_final()
            return
        if all(map(sklearn_name, nested)):
            self.sparse_fill_value = 0.0
        if self.takes_any_column and not sklearn_name(fitted):
            check_column_order(self, getattr(fitted, "predict_proba", None) or fitted.predict, data)
        self.n_trees = count_trees(self.last_step)
        self.predictor = describe_outputs(self, self.fed_trial, self.regression_quantity())

    def regression_quantity(self) -> Quantity:
        """Return what `predict` gives, if the estimator is a regressor."""
        return quantity_of(self.fitted)

    def _describe_inputs(self, data: pd.DataFrame) -> None:
        """Set `inputs`, and `training_name` to the name that the estimator has for each."""
        steps = flatten_wrappers(self.fitted)
        names, n_inputs = self.recorded_inputs(self.fitted, data)
        columns = self.settings.columns
        self.takes_array = names is None and n_inputs is not None
        if names is None:
            self.inputs = self.pick_inputs(data, count=n_inputs)
            self.takes_any_column = n_inputs is None and columns is None
            self.training_columns = self.inputs
            used = used_columns(steps[0], self.inputs)
            self.training_name = {name: name for name in self.inputs}
            self.ignored = set(self.inputs) - set(used)
        else:
            self.training_columns = list(names)
            used = used_columns(steps[0], names)
            if columns is not None and set(as_list(columns)) == set(names):
                # `columns=` may list those that the first step drops, which are not needed.
                self.settings = replace(self.settings, columns=None)
            self.inputs = self.pick_inputs(data, used)
            self.training_name = dict(zip(self.inputs, used, strict=True))
        encoded = encoded_columns(steps, self.training_columns)
        self.categorical = {name for name in self.inputs if self.training_name[name] in encoded}

    def _describe_like_final(self) -> None:
        final = self.final
        self.outputs = final.outputs
        self.response = final.response
        self.n_trees = final.n_trees
        self.takes_offset = final.takes_offset
        self.takes_times = final.takes_times
        self.categorical = self.categorical | (final.categorical & set(self.inputs))

    @property
    def width(self) -> int:
        # Steps such as PolynomialFeatures make many more columns than they take.
        n_made = getattr(self.last_step, "n_features_in_", 0) if self.steps else 0
        return super().width + min(n_made, MAX_DENSE_COLUMNS)

    def fed_trial(self) -> ModelInput:
        """Return a fresh copy of a few rows to try the estimator on, which may write into them."""
        return self.to_model_input(self.trial.copy())

    @cached_property
    def final(self) -> Model:
        """The last step as a model of its own, which takes the result of the earlier steps."""
        if not self.delegates:  # this model has already described it
            final = copy(self)
            final.fitted = self.last_step
            final.steps = []
            return final
        trial = self._transform(self.fed_trial())
        if not isinstance(trial, pd.DataFrame):
            trial = pd.DataFrame(trial.toarray() if predictions.is_sparse(trial) else trial)
        # This model reads the offset's columns, so `check_settings` is not for the last step.
        settings = replace(self.settings, columns=None, frame_kind=None)
        return adapter_for(self.last_step)(self.last_step, trial, settings)

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        if self.takes_array:
            return predictions.as_array(frame[self.inputs])
        training_names = list(self.training_name.values())
        if training_names == self.inputs:
            return super().to_model_input(frame)
        return frame[self.inputs].set_axis(training_names, axis=1)

    def _transform(self, X: ModelInput) -> ModelInput:
        """Run every step but the last."""
        for step in self.steps:
            X = step.transform(X)
        return read_frame(X)[0] if hasattr(X, "to_pandas") else X

    def _feed_final(self, X: ModelInput) -> ModelInput:
        transformed = self._transform(X)
        if self.delegates and isinstance(transformed, pd.DataFrame):
            return self.final.to_model_input(transformed)
        return transformed

    def _preprocess(self, frame: pd.DataFrame) -> ModelInput:
        return self._feed_final(self.to_model_input(frame))

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        if self.delegates:
            return self.final.predict_prepared(self._feed_final(X), offset)
        return self.predictor(self.fitted, X)

    def stages(
        self, swept: Sequence[Hashable]
    ) -> tuple[Callable[[pd.DataFrame], ModelInput], Model]:
        if not self.steps and not self.delegates:
            return super().stages(swept)
        step = None if self._is_columnwise else self._first_mixing_step(swept)
        if step is not None:
            raise NoShortcut(f"{type(step).__name__} is not known to work column by column")
        return self._preprocess, self.final

    @cached_property
    def _is_columnwise(self) -> bool:
        return self._first_mixing_step(self.inputs) is None

    def _first_mixing_step(self, swept: Sequence[Hashable]) -> Fitted:
        swept_names = {self.training_name.get(name) for name in swept}
        return first_mixing_step(self.steps, self.training_columns, swept_names)

    @property
    def has_trees(self) -> bool:
        return self.final.has_trees if self.delegates else super().has_trees

    def trees(self) -> Ensemble:
        if not self.n_trees:
            return super().trees()
        if self.outputs[0].quantity == LOG_ODDS and not sums_margins(self.last_step):
            raise NoShortcut("log-odds of a forest magnify rounding near 0 and 1")
        return read_trees(self.last_step)

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if is_wrapper(self.last_step):
            return self._parts
        if not self.steps and not self.delegates:
            return read_margins(self.last_step) or super().structure(swept)
        if self.steps or swept is None:
            return self.final.structure(None)
        return self.final.structure([self.training_name.get(name) for name in swept])

    @cached_property
    def _parts(self) -> Parts[Model]:
        """The members of a last step that wraps other estimators, such as a vote or a stack."""
        if self.outputs[0].quantity == LOG_ODDS:
            raise NoShortcut("log-odds of a wrapper magnify rounding near 0 and 1")
        predictor = cast(ScikitLearn, self.final).predictor
        trial = self._transform(self.fed_trial())
        wrapper = split_wrapper(self.last_step, predictor, self.response, trial)
        parts = [Part[Model](self._adapt_member(member)) for member in wrapper.members]
        return Parts(parts, wrapper.combine, wrapper.is_step_function)

    def _adapt_member(self, member: Member) -> "ScikitLearn":
        """Return a copy of this model in which a member takes the place of the last step."""
        model = copy(self)
        vars(model).pop("final", None)
        *model.steps, model.last_step = self.steps + member.steps
        model.settings = replace(self.settings, response=member.response)
        model.delegates = True
        model._describe_like_final()
        return model

    def from_margin(self, margin: Array) -> Array:
        if self.n_trees and not sums_margins(self.last_step):
            mean = from_sums(self.last_step, margin)
            return predictions.one_hot_argmax(mean) if self.response == "class" else mean
        name = sklearn_name(self.last_step)
        is_regressor = self.outputs[0].level is None
        if is_regressor or name == "LogisticRegression" or "GradientBoosting" in name:
            return self.apply_inverse_link(margin)
        return predict_from_scores(self.last_step, self.predictor, margin)

    def apply_inverse_link(self, margin: Array) -> Array:
        """Convert margins to the response through the outputs' link. Two classes have one."""
        output = self.outputs[0]
        is_regressor = output.level is None
        if self.response in ("prediction", "probability"):
            mean = predictions.inverse_link(output.link, margin)
            return mean if is_regressor else predictions.both_classes(mean)
        scores = margin if is_regressor else predictions.both_classes(margin, total=0)
        return predictions.one_hot_argmax(scores) if self.response == "class" else scores

    def sensitivity(self) -> tuple[Model, float]:
        if not self.delegates:
            return super().sensitivity()
        gradients = copy(self)
        gradients.final, degrees_of_freedom = self.final.sensitivity()
        gradients.outputs = gradients.final.outputs
        return gradients, degrees_of_freedom
