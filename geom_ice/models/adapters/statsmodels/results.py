"""statsmodels results, from formulas or arrays."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.messages import as_list, require
from geom_ice.models.adapters.boosters import no_log_link, with_offset
from geom_ice.models.adapters.formulas import Formula, crossed_designs, spec_of
from geom_ice.models.adapters.statsmodels.targets import read_target, target_columns
from geom_ice.models.model import Fed, ForgottenOffset, Model
from geom_ice.models.outputs import (
    CLASS_SHARE,
    PREDICTION,
    PROBABILITY,
    QUANTILE,
    Output,
    Quantity,
    class_outputs,
    on_link_scale,
)
from geom_ice.models.predictions import as_columns, both_classes, inverse_link, winners
from geom_ice.models.rates import is_log_of
from geom_ice.models.sensitivity import LinearSensitivity, Sensitivity
from geom_ice.models.structures import Additive, Structure

FIXED_EFFECTS = Quantity(
    "prediction from fixed effects", ["predicted {target}, from fixed effects"], "response"
)


class Statsmodels(Model):
    """Builds the design matrix itself, so that rows, offsets and the constant stay in place."""

    predicts_first = False  # whether it gives the chance of the first of two classes
    has_margins = True  # whether its predictions follow from its design times its parameters

    def describe(self, data: pd.DataFrame) -> None:
        fitted = self.fitted
        if not hasattr(fitted, "params"):
            raise ValueError(f"This {self.name} is not fitted. Pass the result of its fit().")
        self.model = model = fitted.model
        self.name = type(model).__name__
        self.params = np.asarray(fitted.params)
        self.accepts = set(signature(model.predict).parameters)
        if "exog" not in self.accepts or (model.exog is None and model.endog is not None):
            raise self._unsupported()
        self.design_names = self.column_names()
        self.family = getattr(model, "family", None)
        self.training = getattr(model.data, "frame", data)
        self.is_rowwise = True
        self.find_inputs(data)
        self.describe_outputs(data)
        self.takes_offset = "offset" in self.accepts
        has_log_link = self.link == "log" or ("exposure" in self.accepts and self.family is None)
        if self.settings.exposure is not None and not has_log_link:
            raise no_log_link(self)
        for role in ("offset", "exposure"):
            is_given = getattr(self.settings, role) is not None or self._is_the_exposure(role)
            if self._was_fitted_with(role) and not is_given:
                raise ForgottenOffset(
                    f"{self.name} was fitted with an {role}, which it does not apply to new rows. "
                    f"Pass {role}= as a column name or one number, or per= for rates."
                )

    def _is_the_exposure(self, role: str) -> bool:
        """Whether `per=` names what the offset was the log of, as far as the training rows show."""
        per, offset = self.settings.per, np.asarray(getattr(self.model, "offset", None))
        if role != "offset" or per is None or self.settings.exposure is None:
            return False
        frame = getattr(self.model.data, "frame", {})
        if per not in frame or np.shape(offset) != np.shape(frame[per]):
            return not self._was_fitted_with("exposure")
        return is_log_of(pd.Series(offset), pd.Series(frame[per]))

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        target = self.model.data.orig_endog
        if spec_of(target) is None or not set(self.outputs[0].made_from) <= set(data):
            return None
        return Formula(spec_of(target), self.training).design(data, list(target))[:, 0]

    def column_names(self) -> list[str]:
        """The names of the design's columns."""
        count = self.count_columns()
        return list(self.model.exog_names or [f"x{i}" for i in range(count)])[:count]

    def design_source(self) -> tuple[Any, Any]:
        """The design's formula, if it has one, and statsmodels' record of its data."""
        return spec_of(self.model.data), self.model.data

    def count_columns(self) -> int:
        """The columns of the design matrix. Parameters such as a dispersion have names too."""
        model = self.model
        for design in (model.exog, model.data.orig_exog):  # remove_data() drops one or both
            if design is not None:
                return int(np.prod(np.shape(design)[1:]))
        return len(self.params) - getattr(model, "k_extra", 0)

    def _was_fitted_with(self, role: str) -> bool:
        model = self.model
        if model.endog is not None:
            return bool(np.any(getattr(model, role, None)))
        # remove_data() leaves None in place of what there was; but newer GLMs always have both.
        if hasattr(model, "_has_exposure"):
            return role == "exposure" and model._has_exposure
        return role in vars(model)

    def _unsupported(self) -> ValueError:
        return ValueError(
            f"{self.name} does not predict from a design matrix. Pass a function from a "
            "frame to its predictions as the model."
        )

    def find_inputs(self, data: pd.DataFrame) -> None:
        """Set `inputs`, and `design_inputs` to those that the design is made of."""
        spec, stored = self.design_source()
        self.formula = None if spec is None else Formula(spec, self.training)
        if self.formula:
            self.formula.check_rowwise(self.training, self.design_names)
            self.inputs = self.pick_inputs(data, self.formula.inputs, None)
            self.is_rowwise, self.can_be_pickled = self.formula.computes_nothing, False
            self.categorical = set(self.formula.levels)
            if self.inputs != self.formula.inputs:
                raise ValueError("A formula finds its columns by name. Leave out columns=.")
            return
        self.constant = stored.const_idx
        names = list(self.design_names)
        if stored.orig_exog is None:
            named = not all(re.fullmatch(r"x\d+|const", str(name)) for name in names)
        elif named := isinstance(stored.orig_exog, pd.DataFrame | pd.Series):
            names = list(pd.DataFrame(stored.orig_exog).columns)
        given = data.columns if self.settings.columns is None else as_list(self.settings.columns)
        if self.constant is not None:
            self.constant_value = (
                1 if self.model.exog is None else self.model.exog[0, self.constant]
            )
            # An array's constant may be among the user's columns, but so may the target.
            if not named and len(given) == len(names):
                column = data.get(list(given)[self.constant])
                if column is not None and (column == self.constant_value).all():
                    self.constant = None
        if self.constant is not None:
            del names[self.constant]
        self.inputs = self.design_inputs = self.pick_inputs(
            data, names if named else None, len(names)
        )

    def add_inputs(self, names: list[Hashable], data: pd.DataFrame) -> None:
        """Take columns beside the design's."""
        for name in names:
            require(name, data.columns, f"The input of {self.name}")
        self.inputs = list(dict.fromkeys(self.inputs + names))

    def column_holding(
        self, values: Array, data: pd.DataFrame, name: Hashable, role: str
    ) -> Hashable:
        """Which column the model was given as `role`: by its name if kept, else by its values."""
        if isinstance(name, str) and not re.fullmatch(r"x\d+", name):
            return name
        dropped = getattr(self.model.data, "missing_row_idx", None) or []
        for frame in map(pd.DataFrame, (self.training, data)):
            kept = np.setdiff1d(np.arange(len(frame)), dropped)
            for label, column in frame.items():
                if label in data and np.array_equal(column.to_numpy()[kept], values):
                    return label
        raise ValueError(
            f"{self.name} does not record which column it was given as {role}, and none has those "
            "values. Pass the rows that it was fitted on, or a function as the model."
        )

    def describe_outputs(self, data: pd.DataFrame) -> None:
        """Set `outputs`, `response` and `link`."""
        from statsmodels.regression.mixed_linear_model import MixedLM

        model = self.model
        self.link, is_symmetric = self.find_link()
        written, classes, self.predicts_first = read_target(model)
        if self.predicts_first and len(classes or ()) != 2:
            raise self._unsupported()
        if isinstance(written, list):  # several targets
            self.outputs = [Output(name, target=str(name)) for name in written]
            self.choose_response({"prediction": PREDICTION, "link": PREDICTION}, self.link)
            return
        target = re.sub(r"""Q\((['"])(.*?)\1\)|\bnp\.|`""", lambda found: found[2] or "", written)
        named = None if target == "y" and not self.formula else target
        self.outputs = [Output(target=named, made_from=target_columns(model, written))]
        if classes is None:
            quantity = FIXED_EFFECTS if isinstance(model, MixedLM) else self.mean_quantity()
            if (quantile := getattr(self.fitted, "q", None)) is not None:
                self.outputs, quantity = [replace(self.outputs[0], quantile=quantile)], QUANTILE
            on_link = {"link": on_link_scale(quantity, self.link)} if self.link else {}
            self.choose_response({"prediction": quantity} | on_link, self.link)
            return
        if self.settings.response != "link" or hasattr(model, "_ynames_map") or is_symmetric:
            self.outputs = class_outputs(classes, named)
        elif not hasattr(model, "labels"):  # the other class's predictor is not this one's negative
            self.outputs = class_outputs([classes[0 if self.predicts_first else 1]], named)
        linear = on_link_scale(PROBABILITY, self.link or "other")
        self.choose_response(
            {"probability": PROBABILITY, "class": CLASS_SHARE, "link": linear}, self.link
        )

    def find_link(self) -> tuple[str | None, bool]:
        """The link, found by trying it, and whether its inverse is symmetric about a half."""
        if "which" not in self.accepts:
            return "identity", False
        width = self.design_width
        slopes = self.params[:width].reshape(width, -1)[:, 0]
        rows = np.outer([0.3, 0.6, 0.9], slopes / (slopes @ slopes))  # with those linear predictors
        mean = self.model.predict(self.params, exog=rows)
        if np.ndim(mean) > 1:
            return "other", False
        linear = self.model.predict(self.params, exog=rows, which="linear")
        with np.errstate(all="ignore"):
            mirrored = self.model.predict(-self.params, exog=rows)
            links = ("identity", "log", "logit")
            fitting = [
                own for own in links if np.allclose(inverse_link(own, linear), mean, 1e-12, 0)
            ]
        return (*fitting, "other")[0], np.allclose(mean + mirrored, 1)

    def mean_quantity(self) -> Quantity:
        """A mean, with the limits that its distribution sets."""
        from statsmodels.genmod import families

        if isinstance(self.family, families.Binomial):
            return replace(PREDICTION, limits=(0, 1))
        is_count = self.family is None and "exposure" in self.accepts
        is_positive = is_count or not isinstance(self.family, families.Gaussian | None)
        return replace(PREDICTION, limits=(0, np.inf)) if is_positive else PREDICTION

    def feed(self, frame: pd.DataFrame) -> Fed:
        if self.formula:
            return self.formula.design(frame, self.design_names)
        columns = [floats(frame[name]) for name in self.design_inputs]
        design = np.column_stack([np.empty((len(frame), 0)), *columns])
        if self.constant is None:
            return design
        return np.insert(design, self.constant, self.constant_value, axis=1)

    def call(self, params: Array, design: Array, **options: Any) -> Array:
        """The model's own prediction, for what `feed` returned."""
        return self.model.predict(params, exog=design, **options)

    def respond(self, fed: Fed, offset: Array | None, params: Array | None = None) -> Array:
        options: dict[str, Any] = {} if offset is None else {"offset": offset}
        linear = self.response == "link" and "which" in self.accepts
        if linear:
            options["which"] = "linpred" if hasattr(self.model, "labels") else "linear"
        params = self.params if params is None else params
        predicted = as_columns(self.call(params, fed, **options), len(fed))
        if linear and hasattr(self.model, "_ynames_map"):  # the first class is the baseline
            predicted = np.insert(predicted, 0, 0, axis=1)[:, -len(self.outputs) :]
        elif len(self.outputs) == 2 and self.outputs[0].is_class:
            predicted = both_classes(predicted, total=0 if linear else 1)
        predicted = predicted[:, ::-1] if self.predicts_first else predicted
        return winners(predicted) if self.response == "class" else predicted

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if not self.has_margins:
            return super().structure(swept)
        return Additive(
            self._margins, crossed_designs([self.formula] if self.formula else [], swept)
        )

    def _margins(self, design: Array, offset: Array | None) -> Array:
        """The linear predictors, and then any columns that have no parameter."""
        width = self.design_width
        return np.hstack(
            [with_offset(design[:, :width] @ self.params[:width], offset), design[:, width:]]
        )

    def from_margin(self, margin: Array) -> Array:
        # The margins are a design too, whose parameters are ones.
        if self.params.ndim > 1:
            return self.respond(margin, None, np.eye(margin.shape[1]))
        return self.respond(margin, None, np.r_[1, self.params[self.design_width :]])

    @property
    def design_width(self) -> int:
        """How many of the parameters multiply a column of the design."""
        return len(self.design_names) if self.model.exog is None else self.model.exog.shape[1]

    def sensitivity(self) -> tuple[Model, float]:
        if self.response == "class":
            raise ValueError("se=True needs a smooth response. Leave out response='class'.")
        try:
            covariance = np.asarray(self.fitted.cov_params())
        except (AttributeError, ValueError, NotImplementedError):  # as for a regularised fit
            covariance = np.full((1, 1), np.nan)
        if hasattr(self.fitted, "fe_params"):  # variance components do not enter predictions
            fixed = np.arange(len(covariance)) < len(self.fitted.fe_params)
            covariance = np.where(np.outer(fixed, fixed), covariance, 0)
        is_linear = self.has_margins and self.params.shape == (self.design_width,)
        kind = LinearSensitivity if is_linear else Sensitivity
        slopes = kind(self, self.params, covariance, self.respond)
        # Clustered errors have fewer degrees of freedom than the residuals do.
        freedom = getattr(self.fitted, "df_resid_inference", None) or self.fitted.df_resid
        return slopes, freedom if self.fitted.use_t else np.inf
