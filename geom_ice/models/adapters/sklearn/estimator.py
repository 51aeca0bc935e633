"""scikit-learn estimators, and other objects that follow their conventions."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import read_frame
from geom_ice._utils.messages import as_list
from geom_ice.models.adapters.sklearn import steps as pipeline
from geom_ice.models.adapters.sklearn.margins import from_scores, read_margins
from geom_ice.models.adapters.sklearn.outputs import read_estimator
from geom_ice.models.adapters.sklearn.traits import all_parts, is_steady
from geom_ice.models.adapters.sklearn.trees import count_trees, from_sums, read_trees, sums_margins
from geom_ice.models.adapters.sklearn.wrappers import is_wrapper, take_apart
from geom_ice.models.function import Function
from geom_ice.models.model import Fed, Fitted, Model, NoShortcut, RecordedInputs
from geom_ice.models.outputs import LOG_ODDS
from geom_ice.models.predictions import as_array, both_classes, inverse_link, winners
from geom_ice.models.registry import adapter_for, register_model
from geom_ice.models.structures import Part, Parts, Structure
from geom_ice.models.trees import Ensemble


@register_model("sklearn")
class Estimator(Model):
    """Predicts through the outer estimator, and looks inside only to learn about it."""

    @classmethod
    def recorded_inputs(cls, fitted: Fitted, data: pd.DataFrame) -> RecordedInputs:
        """Wrappers may lose or respell the names, so another library's part is asked first."""
        first = pipeline.first_reader(fitted)
        library = adapter_for(first, past_overrides=True)
        if library not in (Estimator, Function) and (first is not fitted or library is not cls):
            names, count = library.recorded_inputs(first, data)
            if names is not None or count is not None:
                own = getattr(fitted, "feature_names_in_", None) if pipeline.kind(fitted) else None
                # Fitted on an array, a part may have made up its names.
                return (names if names is not None or own is None else list(own)), count
        names, count = (
            getattr(first, name, getattr(fitted, name, None))
            for name in ("feature_names_in_", "n_features_in_")
        )
        return None if names is None else list(names), count

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not (hasattr(fitted, "predict") or hasattr(fitted, "predict_proba")):
            raise self.cannot_predict()
        _check_fitted(fitted)
        *self.steps, self.last = pipeline.flatten(fitted)
        self.name = type(self.last).__name__
        self._find_inputs(data)
        self.trial = self.trial_rows(data, 8)[self.inputs]
        parts = list(all_parts(fitted))
        self.is_rowwise = all(is_steady(own) or adapter_for(own).is_rowwise for own in parts)
        # Only another library's own adapter knows its margins, offsets and quirks.
        self.delegates = self.last is not fitted and adapter_for(self.last) not in (
            Estimator,
            Function,
        )
        if self.delegates:
            self._describe_by_final()
            return
        if all(map(pipeline.kind, parts)):
            self.absent = 0.0
        self.n_trees = count_trees(self.last)
        self.read = read_estimator(self, self._fed_trial)
        self.reading: Callable[[Fed], Array] = partial(self.read, fitted)

    def _describe_by_final(self) -> None:
        final = self.final
        self.outputs, self.response, self.n_trees = final.outputs, final.response, final.n_trees
        self.takes_offset, self.takes_times = final.takes_offset, final.takes_times
        self.categorical = self.categorical | final.categorical & set(self.inputs)

    def _find_inputs(self, data: pd.DataFrame) -> None:
        readers = pipeline.readers(self.fitted)
        names, count = self.recorded_inputs(self.fitted, data)
        self.wants_array = names is None and count is not None
        if names is None:
            self.inputs = self.fed_as = self.seen = self.pick_inputs(data, None, count)
            self.takes_any_column = count is None and self.settings.columns is None
        else:
            self.seen = list(names)
            self.fed_as = pipeline.used_columns(readers[0], self.seen)
            columns = self.settings.columns
            if columns is not None and set(as_list(columns)) == set(self.seen):
                self.settings = replace(self.settings, columns=None)
            self.inputs = self.pick_inputs(data, self.fed_as)
        self.renamed = dict(zip(self.inputs, self.fed_as, strict=True))
        encoded = pipeline.encoded_columns(readers, self.seen)
        self.categorical = {name for name in self.inputs if self.renamed[name] in encoded}
        used = pipeline.used_columns(readers[0], self.seen)
        self.ignored = {name for name in self.inputs if self.renamed[name] not in used}

    def _fed_trial(self) -> Fed:
        return self.feed(self.trial.copy())

    @cached_property
    def final(self) -> Model:
        """The last step as a model of its own, fed by `transform`."""
        if not self.delegates:  # then this model has described it already
            final = copy(self)
            final.fitted, final.steps, final.reading = self.last, [], partial(self.read, self.last)
            return final
        prepared = self.transform(self._fed_trial())
        if not isinstance(prepared, pd.DataFrame):
            prepared = pd.DataFrame(prepared.toarray() if hasattr(prepared, "nnz") else prepared)
        # This model reads the offset's columns; the last step only has to expect an offset.
        settings = replace(self.settings, columns=None, frame_kind=None)
        return adapter_for(self.last)(self.last, prepared, settings)

    def transform(self, fed: Fed) -> Fed:
        """Run every step but the last."""
        for step in self.steps:
            fed = step.transform(fed)
        return read_frame(fed)[0] if hasattr(fed, "to_pandas") else fed

    def feed(self, frame: pd.DataFrame) -> Fed:
        if not self.wants_array:
            if self.inputs == self.fed_as:
                return super().feed(frame)
            return frame[self.inputs].set_axis(self.fed_as, axis=1)
        return as_array(frame[self.inputs])

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        if self.delegates:
            return self.final.respond(self._for_final(fed), offset)
        return self.reading(fed)

    def _for_final(self, fed: Fed) -> Fed:
        prepared = self.transform(fed)
        return (
            self.final.feed(prepared)
            if self.delegates and isinstance(prepared, pd.DataFrame)
            else prepared
        )

    def stages(self, swept: Sequence[Hashable]) -> tuple[Callable[[pd.DataFrame], Fed], Model]:
        if not self.steps and not self.delegates:
            return super().stages(swept)
        moving = {self.renamed.get(name) for name in swept}
        if (step := pipeline.mixing_step(self.steps, self.seen, moving)) is not None:
            raise NoShortcut(f"{type(step).__name__} is not known to work column by column")
        return self._prepare, self.final

    def _prepare(self, frame: pd.DataFrame) -> Fed:
        return self._for_final(self.feed(frame))

    def trees(self) -> Ensemble:
        if not self.n_trees:
            return super().trees()
        if self.outputs[0].quantity == LOG_ODDS and not sums_margins(self.last):
            raise NoShortcut("log-odds of a forest magnify rounding near 0 and 1")
        return read_trees(self.last)

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if self.parts is not None:
            return self.parts
        if self.steps or self.delegates:
            is_as_named = swept is not None and not self.steps
            return self.final.structure(
                [self.renamed.get(n) for n in swept or ()] if is_as_named else None
            )
        return read_margins(self.last) or super().structure(swept)

    @cached_property
    def parts(self) -> Parts[Model] | None:
        """If the last step wraps other estimators, each of them behind the earlier steps."""
        if not is_wrapper(self.last):
            return None
        if self.outputs[0].quantity == LOG_ODDS:
            raise NoShortcut("log-odds of a wrapper magnify rounding near 0 and 1")
        read = cast(Estimator, self.final).read
        found = take_apart(self.last, read, self.response, self.transform(self._fed_trial()))
        parts = [Part[Model](self._member(*member)) for member in found.members]
        return Parts(parts, found.combine, found.jumps)

    def _member(self, steps: list[Fitted], response: str | None) -> "Estimator":
        member = copy(self)
        vars(member).pop("final", None)
        *member.steps, member.last = self.steps + steps
        member.settings, member.delegates = replace(self.settings, response=response), True
        member._describe_by_final()
        return member

    def from_margin(self, margin: Array) -> Array:
        last, name = self.last, pipeline.kind(self.last)
        if self.n_trees and not sums_margins(last):
            mean = from_sums(last, margin)
            return winners(mean) if self.response == "class" else mean
        has_plain_link = name == "LogisticRegression" or "GradientBoosting" in name
        if self.outputs[0].level is None or has_plain_link:
            return from_link_scale(self, margin)
        return from_scores(last, self.read, margin)

    def sensitivity(self) -> tuple[Model, float]:
        if not self.delegates:
            return super().sensitivity()
        slopes = copy(self)
        slopes.final, freedom = self.final.sensitivity()
        slopes.outputs = slopes.final.outputs
        return slopes, freedom


def from_link_scale(model: Model, margin: Array) -> Array:
    """A model's response, when its outputs name the link. Two classes have one margin."""
    output = model.outputs[0]
    if model.response in ("prediction", "probability"):
        mean = inverse_link(output.link or "identity", margin)
        return mean if output.level is None else both_classes(mean)
    scores = margin if output.level is None else both_classes(margin, total=0)
    return winners(scores) if model.response == "class" else scores


def _check_fitted(fitted: Fitted) -> None:
    """Another library's model answers for itself."""
    last = pipeline.flatten(fitted)[-1]
    if pipeline.kind(last):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(last, msg="This %(name)s is not fitted. Call its fit(X, y) first.")
