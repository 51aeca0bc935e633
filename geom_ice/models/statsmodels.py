"""statsmodels results, from formulas or arrays."""

import re
from collections.abc import Hashable
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from ..base.columns import Array, floats
from .formulas import Formula, is_bare, mentioned
from .model import Fed, Model
from .outputs import (
    CLASS_SHARE,
    LINEAR_PREDICTOR,
    ON_LINK_SCALE,
    PREDICTION,
    PROBABILITY,
    Output,
    class_outputs,
)
from .predictions import as_columns, both_classes, winners
from .registry import register_model

STEP = 1e-4  # of a standard error, for differentiating by the parameters


@register_model("statsmodels")
class Statsmodels(Model):
    """Builds the design matrix itself, so that rows, offsets and the constant stay in place."""

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "params"):
            raise ValueError(f"This {self.name} is not fitted. Pass the result of its fit().")
        self.model = model = fitted.model
        self.name = type(model).__name__
        self.params = np.asarray(fitted.params)
        self.accepts = set(signature(model.predict).parameters)
        if "exog" not in self.accepts or {"exog_infl", "exog_precision"} & self.accepts:
            raise self._unsupported()
        if model.exog is None or hasattr(model, "smoother"):
            raise self._unsupported()
        self.design_names = list(model.exog_names[: model.exog.shape[1]])
        self._find_inputs(data)
        self._describe_outputs()
        self.takes_offset = "offset" in self.accepts
        if self.settings.exposure is not None and self.link != "log":
            raise ValueError(f"exposure= needs a log link, which {self.name} lacks. Use offset=.")
        for role in ("offset", "exposure"):
            if np.any(getattr(model, role, None)) and getattr(self.settings, role) is None:
                raise ValueError(
                    f"{self.name} was fitted with an {role}, which it does not apply to new rows. "
                    f"Pass {role}= as a column name, or as one number for every row."
                )

    def _unsupported(self) -> ValueError:
        return ValueError(
            f"{self.name} needs more than one design matrix to predict. Pass a function from a "
            "frame to its predictions as the model."
        )

    def _find_inputs(self, data: pd.DataFrame) -> None:
        stored = self.model.data
        spec = getattr(stored, "model_spec", None) or getattr(stored, "design_info", None)
        training = getattr(stored, "frame", data)
        self.formula = None if spec is None else Formula(spec, training)
        if self.formula:
            self.formula.check_rowwise(training, self.design_names)
            self.inputs = self.pick_inputs(data, self.formula.inputs, None)
            self.categorical = set(self.formula.levels)
            if self.inputs != self.formula.inputs:
                raise ValueError("A formula finds its columns by name. Leave out columns=.")
            return
        self.constant = stored.const_idx
        named = isinstance(stored.orig_exog, pd.DataFrame | pd.Series)
        names = list(pd.DataFrame(stored.orig_exog).columns)
        given = data.columns if self.settings.columns is None else self.settings.columns
        if self.constant is not None:
            self.constant_value = self.model.exog[0, self.constant]
            # An array's constant may be among the user's columns, but so may the target.
            if not named and len(given) == len(names):
                column = data.get(list(given)[self.constant])
                if column is not None and (column == self.constant_value).all():
                    self.constant = None
        if self.constant is not None:
            del names[self.constant]
        self.inputs = self.pick_inputs(data, names if named else None, len(names))

    def _describe_outputs(self) -> None:
        model, target = self.model, self.model.data.ynames
        family = getattr(model, "family", None)
        self.link = type(family.link).__name__.lower() if family else self.name.lower()
        if "exposure" in self.accepts and not family:
            self.link = "log"
        self.predicts_first = False
        classes: Any = None
        if hasattr(model, "labels"):  # ordered
            classes = model.labels
        elif hasattr(model, "_ynames_map"):  # multinomial
            classes = list(model._ynames_map.values())
            if all("[" in str(name) for name in classes):
                target, classes = self._split_levels(classes)
            else:
                classes = self._as_trained(target, classes)
        elif isinstance(target, list) and target[0].endswith("]"):  # a binomial on a category
            if len(target) != 2 or type(family).__name__ != "Binomial":
                raise self._unsupported()
            (target, classes), self.predicts_first = self._split_levels(target), True
        elif type(family).__name__ == "Binomial" or self.name in ("Logit", "Probit"):
            classes = [0, 1] if np.isin(model.endog, (0, 1)).all() else None
        made_from = self._target_columns(target)
        target = f"share of {target[0]}" if isinstance(target, list) else str(target)
        target = re.sub(r"""Q\((['"])(.*?)\1\)|\bnp\.|`""", lambda found: found[2] or "", target)
        named = None if target == "y" and not self.formula else target

        on_link = ON_LINK_SCALE.get(self.link, LINEAR_PREDICTOR)
        if "which" not in self.accepts:
            on_link = PREDICTION
        self.outputs = [Output(target=named, made_from=made_from)]
        if classes is None:
            self.choose_response({"prediction": PREDICTION, "link": on_link}, self.link)
            return
        if self.settings.response != "link" or not hasattr(model, "labels"):
            self.outputs = class_outputs(classes, named)
        offered = {"probability": PROBABILITY, "class": CLASS_SHARE, "link": on_link}
        self.choose_response(offered, self.link)

    def _target_columns(self, target: str | list[str]) -> tuple[Hashable, ...]:
        """The columns that a formula computes its target from; none if it is a column itself."""
        training = getattr(self.model.data, "frame", None)
        if training is None or isinstance(target, list) or target in training:
            return ()
        columns = tuple(name for name in mentioned(target) if name in training)
        return () if columns and is_bare(target, columns[0]) else columns

    def _split_levels(self, names: list[str]) -> tuple[str, list[Hashable]]:
        """Read ["C(y)[0]", "C(y)[1]"] as the target y and its levels."""
        target = re.sub(r"^C\((.*)\)$", r"\1", names[0].partition("[")[0])
        return target, self._as_trained(target, [name.partition("[")[2][:-1] for name in names])

    def _as_trained(self, target: str, levels: list[str]) -> list[Any]:
        """Turn levels that were stored as text back into the target's own values."""
        stored = self.model.data
        values = getattr(stored, "frame", {}).get(target, stored.orig_endog)
        own = pd.unique(np.asarray(values).ravel()).tolist()
        by_text = {str(value): value for value in own}
        by_text |= {str(float(value)): value for value in own if isinstance(value, int)}
        return [by_text.get(str(level), level) for level in levels]

    def feed(self, frame: pd.DataFrame) -> Fed:
        if self.formula:
            return self.formula.design(frame, self.design_names)
        design = np.column_stack([floats(frame[name]) for name in self.inputs])
        if self.constant is None:
            return design
        return np.insert(design, self.constant, self.constant_value, axis=1)

    def respond(self, fed: Fed, offset: Array | None, params: Array | None = None) -> Array:
        options: dict[str, Any] = {} if offset is None else {"offset": offset}
        linear = self.response == "link" and "which" in self.accepts
        if linear:
            options["which"] = "linpred" if hasattr(self.model, "labels") else "linear"
        params = self.params if params is None else params
        predicted = as_columns(self.model.predict(params, exog=fed, **options), len(fed))
        if linear and hasattr(self.model, "_ynames_map"):  # the first class is the baseline
            predicted = np.hstack([0 * predicted[:, :1], predicted])[:, -len(self.outputs) :]
        elif len(self.outputs) == 2:
            predicted = both_classes(predicted, total=0 if linear else 1)
        predicted = predicted[:, ::-1] if self.predicts_first else predicted
        return winners(predicted) if self.response == "class" else predicted

    def sensitivity(self) -> tuple[Model, float]:
        if self.response == "class":
            raise ValueError("se=True needs a smooth response. Leave out response='class'.")
        # Clustered errors have fewer degrees of freedom than the residuals do.
        freedom = getattr(self.fitted, "df_resid_inference", None) or self.fitted.df_resid
        return Sensitivity(
            self, pd.DataFrame(), self.settings
        ), freedom if self.fitted.use_t else np.inf


class Sensitivity(Model):
    """Slopes of predictions along independent directions of parameter error.

    Any linear summary of these slopes has the summary's standard error as its length.
    Columns run through the outputs once for each direction.
    """

    def describe(self, data: pd.DataFrame) -> None:
        model = self.model = self.fitted
        self.name, self.inputs = model.name, model.inputs
        covariance = np.asarray(model.fitted.cov_params())
        if hasattr(model.fitted, "fe_params"):  # variance components do not enter predictions
            fixed = np.arange(len(covariance)) < len(model.fitted.fe_params)
            covariance = np.where(np.outer(fixed, fixed), covariance, 0)
        if not np.isfinite(covariance).all():
            raise ValueError(f"{model.name} has no standard errors. Refit it, or drop se=True.")
        # Decomposing correlations keeps precision when parameters differ greatly in size.
        errors = np.sqrt(np.diag(covariance))
        units = np.where(errors > 0, errors, 1)
        variances, axes = np.linalg.eigh(covariance / np.outer(units, units))
        directions = (units[:, None] * axes * np.sqrt(variances.clip(0))).T
        self.steps = [STEP * d.reshape(model.params.shape, order="F") for d in directions]
        self.outputs = model.outputs * len(self.steps)

    def feed(self, frame: pd.DataFrame) -> Fed:
        return self.model.feed(frame)

    def respond(self, fed: Fed, offset: Array | None) -> Array:
        model = self.model
        changes = [
            model.respond(fed, offset, model.params + step)
            - model.respond(fed, offset, model.params - step)
            for step in self.steps
        ]
        return np.hstack(changes) / (2 * STEP)
