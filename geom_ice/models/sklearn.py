"""scikit-learn estimators, and other objects that follow their conventions."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..base.columns import Array, floats, indicators
from ..base.frames import spread_rows
from . import sklearn_steps as pipeline
from .booster import Booster
from .model import Fed, Fitted, Model, ModelSettings, NoShortcut
from .outputs import (
    CLASS_SHARE,
    LOG_ODDS,
    LOG_PREDICTION,
    MARGIN,
    ON_LINK_SCALE,
    PREDICTION,
    PROBABILITY,
    Output,
    class_outputs,
    numbered_outputs,
)
from .predictions import as_columns, both_classes, inverse_link
from .registry import adapt, adapter_for, register_model
from .sklearn_trees import count_trees, read_trees, sums_margins
from .trees import Ensemble


@register_model("sklearn")
class Estimator(Model):
    """Predicts through the outer estimator, and looks inside only to learn about it."""

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "predict"):
            raise self.cannot_predict()
        _check_fitted(fitted)
        *self.steps, self.last = pipeline.flatten(fitted)
        self.name = type(self.last).__name__
        self._find_inputs(data)
        self.trial = spread_rows(data, 8)[self.inputs]
        # Only a booster's own adapter knows its margins, offsets and quirks.
        self.delegates = issubclass(adapter_for(self.last), Booster)
        if self.delegates:
            self.outputs, self.response = self.final.outputs, self.final.response
            self.takes_offset, self.n_trees = self.final.takes_offset, self.final.n_trees
            self.categorical |= self.final.categorical & set(self.inputs)
            return
        self.n_trees = count_trees(self.last)
        self.is_classifier = getattr(fitted, "classes_", None) is not None
        if self.is_classifier:
            self._describe_classifier()
        else:
            self._describe_regressor()

    def _find_inputs(self, data: pd.DataFrame) -> None:
        readers = pipeline.readers(self.fitted)
        names, count = (
            getattr(self.fitted, name, getattr(readers[0], name, None))
            for name in ("feature_names_in_", "n_features_in_")
        )
        self.names = None if names is None else list(names)
        self.wants_array = names is None and count is not None
        if self.names is None:
            self.inputs = self.seen = self.pick_inputs(data, None, count)
            self.fed_as = self.inputs
        else:
            self.seen = list(self.names)
            self.fed_as = pipeline.used_columns(readers[0], self.seen)
            if self.settings.columns is not None and set(self.settings.columns) == set(self.seen):
                self.settings = replace(self.settings, columns=None)
            self.inputs = self.pick_inputs(data, self.fed_as, len(self.fed_as))
        self.renamed = dict(zip(self.inputs, self.fed_as, strict=True))
        encoded = pipeline.encoded_columns(readers, self.seen)
        self.categorical = {name for name in self.inputs if self.renamed[name] in encoded}
        used = pipeline.used_columns(readers[0], self.seen)
        self.ignored = {name for name in self.inputs if self.renamed[name] not in used}

    def _describe_regressor(self) -> None:
        width = as_columns(self.fitted.predict(self._fed_trial()), len(self.trial)).shape[1]
        if width > 1:
            self.outputs = numbered_outputs(width)
        self.link = "log" if _has_log_link(self.last) else "identity"
        self.choose_response(
            {"prediction": PREDICTION, "link": ON_LINK_SCALE[self.link]}, self.link
        )

    def _describe_classifier(self) -> None:
        fitted = self.fitted
        self.classes = fitted.classes_
        labels = np.asarray(fitted.predict(self._fed_trial()))
        self.n_targets = labels.size // len(self.trial)
        if self.n_targets == 1:
            self.outputs = class_outputs(self.classes)
        else:
            if np.ndim(self.classes[0]) == 0:  # multilabel: classes_ numbers the targets
                self.classes = [[0, 1]] * self.n_targets
            self.outputs = [
                Output(
                    i if len(levels) == 2 else f"{i}: {level}", target=f"output {i}", level=level
                )
                for i, levels in enumerate(self.classes)
                for level in _shown(pd.Index(levels).tolist())
            ]
        self.link = "logit" if len(self.outputs) == 2 else "softmax"
        offered = {"probability": PROBABILITY} if hasattr(fitted, "predict_proba") else {}
        offered["class"] = CLASS_SHARE
        self.uses_scores = self.settings.response == "link" and self._scores_are_the_link()
        if self.uses_scores or "probability" in offered:
            is_margin = self.uses_scores and ("probability" not in offered or self.link != "logit")
            offered["link"] = MARGIN if is_margin else LOG_ODDS
        self.choose_response(offered, self.link)

    def _scores_are_the_link(self) -> bool:
        if not hasattr(self.fitted, "decision_function") or self.n_targets > 1:
            return False
        if len(self.outputs) > 2:  # one-against-one scores are for pairs of classes
            return getattr(self.last, "decision_function_shape", None) != "ovo"
        if not hasattr(self.fitted, "predict_proba"):
            return True
        implied = inverse_link("logit", self.fitted.decision_function(self._fed_trial()))
        return np.allclose(implied, self.fitted.predict_proba(self._fed_trial())[:, 1], atol=1e-9)

    def _fed_trial(self) -> Any:
        return self.feed(self.trial.copy())

    @cached_property
    def final(self) -> Model:
        """The last step as a model of its own, fed by `transform`."""
        prepared = self.transform(self._fed_trial())
        if not isinstance(prepared, pd.DataFrame):
            prepared = pd.DataFrame(prepared.toarray() if hasattr(prepared, "nnz") else prepared)
        # The outer model reads the offset columns; the last step only needs to expect them.
        offset = 0 if self.settings.has_offset else None
        return adapt(
            self.last, prepared, ModelSettings(response=self.settings.response, offset=offset)
        )

    def transform(self, fed: Fed) -> Any:
        """Run every step but the last."""
        for step in self.steps:
            fed = step.transform(fed)
        return fed.to_pandas() if hasattr(fed, "to_pandas") else fed

    def feed(self, frame: pd.DataFrame) -> Fed:
        if not self.wants_array:
            if self.inputs == self.fed_as:
                return super().feed(frame)
            return frame[self.inputs].set_axis(self.fed_as, axis=1)
        given = frame[self.inputs]
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in given.dtypes):
            return given.to_numpy()
        if all(dtype.kind in "biuf" for dtype in given.dtypes):
            return np.column_stack([floats(column) for _, column in given.items()])
        return given.set_axis(range(given.shape[1]), axis=1)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        if self.delegates:
            return self.final.respond(self._for_final(fed), offset)
        if self.response == "class":
            labels = np.asarray(self.fitted.predict(fed)).reshape(len(fed), -1)
            if self.n_targets == 1:
                return indicators(labels, list(self.classes))
            pairs = zip(labels.T, self.classes, strict=True)
            return np.hstack([indicators(own, _shown(list(levels))) for own, levels in pairs])
        if not self.is_classifier:
            predicted = as_columns(self.fitted.predict(fed), len(fed))
            return np.log(predicted) if self.outputs[0].quantity == LOG_PREDICTION else predicted
        if self.uses_scores:
            return both_classes(as_columns(self.fitted.decision_function(fed), len(fed)), total=0)
        chances = self.fitted.predict_proba(fed)
        if isinstance(chances, list):
            chances = np.hstack([np.array(_shown(list(part.T))).T for part in chances])
        return self._from_chances(as_columns(chances, len(fed)))

    def _from_chances(self, chances: Array) -> Array:
        if self.response == "probability":
            return chances
        from scipy.special import logit

        return logit(chances)

    def _for_final(self, fed: Fed) -> Any:
        prepared = self.transform(fed)
        return self.final.feed(prepared) if isinstance(prepared, pd.DataFrame) else prepared

    def stages(self, swept: Sequence[Hashable]) -> tuple[Callable[[pd.DataFrame], Fed], Model]:
        if not self.steps and not self.delegates:
            return super().stages(swept)
        moving = {self.renamed.get(name) for name in swept}
        if (step := pipeline.mixing_step(self.steps, self.seen, moving)) is not None:
            raise NoShortcut(f"{type(step).__name__} is not known to work column by column")
        return self._prepare, self.final

    def _prepare(self, frame: pd.DataFrame) -> Any:
        return self._for_final(self.feed(frame))

    def trees(self) -> Ensemble:
        if not self.n_trees:
            return super().trees()
        if self.outputs[0].quantity == LOG_ODDS and not sums_margins(self.last):
            raise NoShortcut("log-odds of a forest magnify rounding near 0 and 1")
        return read_trees(self.last)

    def from_margin(self, margin: Array) -> Array:
        if not sums_margins(self.last):
            return margin
        if not self.is_classifier:
            return margin if self.response == "link" else inverse_link(self.link, margin)
        if self.response == "link":
            return both_classes(margin, total=0)
        return both_classes(inverse_link(self.link, margin))


def _shown(per_class: list[Any]) -> list[Any]:
    """Of one target's classes: the second of two, or all."""
    return per_class[1:] if len(per_class) == 2 else per_class


def _has_log_link(estimator: Fitted) -> bool:
    name = pipeline.kind(estimator)
    if name == "TweedieRegressor":
        return estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0)
    if name == "HistGradientBoostingRegressor":
        return estimator.loss in ("poisson", "gamma")
    return name in ("PoissonRegressor", "GammaRegressor")


def _check_fitted(fitted: Fitted) -> None:
    if pipeline.kind(fitted):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(fitted, msg="This %(name)s is not fitted. Call its fit(X, y) first.")
