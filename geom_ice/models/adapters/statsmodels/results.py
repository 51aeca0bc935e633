"""The adapter for statsmodels results that predict from one design matrix."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.genmod import families
from statsmodels.othermod.betareg import BetaModel
from statsmodels.regression.mixed_linear_model import MixedLM

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import require
from geom_ice.models import errors, outputs, predictions
from geom_ice.models.adapters.formulas import Formula, interaction_designs, spec_of, target_output
from geom_ice.models.adapters.statsmodels import designs, targets
from geom_ice.models.linear import STEP, LinearModel, Sensitivity
from geom_ice.models.model import Fitted, Model, ModelInput
from geom_ice.models.structures import Additive, NoShortcut, Structure

COUNT_FAMILIES = (families.Poisson, families.NegativeBinomial)


class Statsmodels(LinearModel):
    """Builds the design matrix, and passes it to the `predict` of the result's model.

    The result's own `predict` would drop rows with missing values, and the offset.
    """

    has_margins = True  # its predictions follow from the design times the coefficients
    predicts_first_class = False  # it gives the probability of the first of two classes
    formula: Formula | None = None
    array_design = designs.ArrayDesign()

    def describe(self, data: pd.DataFrame) -> None:
        if not hasattr(self.fitted, "params"):
            raise ValueError(f"This {self.name} is not fitted. Pass the result of its fit().")
        self.model = model = self.fitted.model
        self.name = type(model).__name__
        self.coefficients = np.asarray(self.fitted.params)
        if not hasattr(model, "predict"):
            raise self._unsupported()
        self.predict_arguments = set(signature(model.predict).parameters)
        lacks_design = model.exog is None and model.endog is not None
        if "exog" not in self.predict_arguments or lacks_design:
            raise self._unsupported()
        self.takes_offset = "offset" in self.predict_arguments
        self.family = getattr(model, "family", None)
        self.is_count_model = self.family is None and "exposure" in self.predict_arguments
        self.training = getattr(model.data, "frame", data)
        self.design_width = designs.count_design_columns(self.fitted)
        self.design_names = self.read_design_names()
        self.is_rowwise = True
        self.training_values: dict[Hashable, Array] = {}  # of the inputs that no formula reads
        self.describe_inputs(data)
        self.null_space = self._find_null_space()

    def _unsupported(self) -> ValueError:
        return ValueError(
            f"{self.name} does not predict from a design matrix. Pass a function from a "
            "frame to its predictions as the model."
        )

    def _find_null_space(self) -> designs.NullSpace | None:
        """Return the design's null space, if it has one and no penalty settles the coefficients."""
        # A refit may lack a rare level by chance, so the original fit decides.
        if self.model.exog is None or self.settings.is_refit or is_penalized(self.fitted):
            return None
        design = np.asarray(self.model.exog, dtype=float)[:, : len(self.design_names)]
        null_space = designs.NullSpace(design, self.design_names)
        return null_space if null_space.axes.size else None

    def read_design_names(self) -> list[str]:
        """Return the names of the design's columns, without parameters such as a dispersion."""
        names = self.model.exog_names or [f"x{i}" for i in range(self.design_width)]
        return list(names)[: self.design_width]

    def design_source(self) -> tuple[Any, Any]:
        """Return the design's formula, or None, and statsmodels' record of its data."""
        return spec_of(self.model.data), self.model.data

    def describe_inputs(self, data: pd.DataFrame) -> None:
        """Set `inputs`, and either `formula` or `array_design`."""
        spec, record = self.design_source()
        if spec is None:
            self.array_design = designs.read_array_design(self, record, self.design_names, data)
            self.inputs = list(self.array_design.inputs)
            if self.model.exog is not None:
                self.training_values = self.array_design.split(self.model.exog)
            return
        self.formula = formula = Formula(spec, self.training)
        formula.check_rowwise(self.training, self.design_names)
        self.inputs = self.pick_inputs(data, formula.inputs)
        if self.inputs != formula.inputs:
            raise ValueError("A formula finds its columns by name. Leave out columns=.")
        self.categorical = set(formula.levels)
        self.is_rowwise = not formula.has_transforms
        self.can_be_pickled = False

    def add_inputs(self, names: list[Hashable], data: pd.DataFrame) -> None:
        """Add inputs that are not part of the main design."""
        for name in names:
            require(name, data.columns, f"The input of {self.name}")
        self.inputs = list(dict.fromkeys(self.inputs + names))

    def add_column(self, data: pd.DataFrame, role: str, values: Array, name: Hashable) -> Hashable:
        """Add the input whose `values` the model was given as `role`, and return its name."""
        is_made_up = not isinstance(name, str) or re.fullmatch(r"x\d+", name)
        if is_made_up or name not in data:
            name = designs.find_column(self.model, data, role, values)
        self.add_inputs([name], data)
        self.training_values[name] = np.asarray(values, dtype=float)
        return name

    def check_reference(self, reference: pd.DataFrame) -> None:
        # A transformed column keeps its name, as in np.log(df[["x"]]).
        training = pd.DataFrame(getattr(self.model.data, "frame", reference))
        for name, values in self.training_values.items():
            rows = training if name in training else reference
            # A column of the main design may differ in some rows because it was imputed.
            strict = name not in self.array_design.inputs
            if designs.is_transformed(self.model, rows, name, values, strict=strict):
                raise ValueError(
                    f"{self.name} was fitted on other values than those of the column {name!r}, "
                    "such as their logs. Put those values in the data under a name of their own, "
                    "and fit it on that; linked= can recompute them. If you changed the column on "
                    "purpose, pass the training data as reference=."
                )

    def describe_response(self, data: pd.DataFrame) -> None:
        self.link, is_symmetric = self.detect_link()
        target = targets.read_target(self.model)
        self.predicts_first_class = target.is_first_predicted
        if target.is_first_predicted and len(target.classes or ()) != 2:
            raise self._unsupported()
        if isinstance(target.code, list):
            self.outputs = [outputs.Output(name, target=str(name)) for name in target.code]
            self.choose_response(
                {"prediction": outputs.PREDICTION, "link": outputs.PREDICTION}, self.link
            )
            return
        output = target_output(target.code, targets.target_columns(self.model, target))
        name = output.target
        if name == "y" and self.formula is None:  # statsmodels' name for an unnamed target
            name = None
        self.outputs = [replace(output, target=name, successes=target.successes)]
        if target.classes is None:
            if self.formula is None and (
                true_name := designs.transformed_name(self.model, data, name)
            ):
                self.outputs = [target_output(true_name, made_from=(name,))]
            self._describe_regression()
        else:
            self._describe_classes(target, name, is_symmetric=is_symmetric)

    def _describe_regression(self) -> None:
        quantile = getattr(self.fitted, "q", None)
        self.outputs = [replace(self.outputs[0], quantile=quantile)]
        quantity = self.mean_quantity() if quantile is None else outputs.QUANTILE
        offered = {"prediction": quantity}
        if self.link is not None:
            offered["link"] = outputs.on_link_scale(quantity, self.link)
        self.choose_response(offered, self.link)

    def _describe_classes(
        self, target: targets.RecordedTarget, name: str | None, *, is_symmetric: bool
    ) -> None:
        classes = target.classes or []
        has_margin_per_class = targets.is_multinomial(self.model) or is_symmetric
        if self.settings.response != "link" or has_margin_per_class:
            self.outputs = outputs.class_outputs(classes, name)
        elif not targets.is_ordered(self.model):  # which has one margin for all its classes
            # With an asymmetric link, the other class's margin is not the negative of this one's.
            predicted_class = classes[0] if target.is_first_predicted else classes[1]
            self.outputs = outputs.class_outputs([predicted_class], name)
        offered = {"probability": outputs.PROBABILITY, "class": outputs.CLASS_SHARE}
        self.choose_response(offered | {"link": self._class_margin(classes)}, self.link)

    def _class_margin(self, classes: Sequence[Hashable]) -> outputs.Quantity:
        """Say what a classifier's linear predictor is."""
        if targets.is_multinomial(self.model):
            against = f" against {classes[0]}"
            odds_ratio = outputs.ratio_of("odds").reworded(after=against)
            return outputs.LOG_ODDS.reworded(after=against, scale="link", ratio=odds_ratio)
        if targets.is_ordered(self.model) and self.model.distr.name == "logistic":
            odds_ratio = outputs.Quantity("odds ratio", ["odds ratio for higher {target}"])
            return replace(outputs.LINEAR_PREDICTOR, ratio=odds_ratio)
        return outputs.on_link_scale(outputs.PROBABILITY, self.link or "other")

    def detect_link(self) -> tuple[str | None, bool]:
        """Find the link by trying it, and whether `inverse(-x)` is `1 - inverse(x)`."""
        if "which" not in self.predict_arguments:
            return "identity", False
        margin = np.array([0.3, 0.6, 0.9])
        design = np.zeros((len(margin), self.design_width))
        design[:, 0] = margin
        coefficients = self.coefficients.copy()
        coefficients[0] = 1
        mean = self.call_predict(coefficients, design)
        if np.ndim(mean) > 1:
            return "other", False
        with np.errstate(all="ignore"):
            mirrored = self.call_predict(coefficients, -design)
            is_symmetric = np.allclose(mean + mirrored, 1)
            for link in (*self.LINKS, "cloglog"):
                if np.allclose(predictions.inverse_link(link, margin), mean, rtol=1e-12, atol=0):
                    return link, is_symmetric
        return "other", is_symmetric

    def mean_and_slope(self, margin: Array) -> tuple[Array, Array]:
        link = getattr(self.family or self.model, "link", None)
        if link is None:
            return super().mean_and_slope(margin)
        return link.inverse(margin), link.inverse_deriv(margin)

    def mean_quantity(self) -> outputs.Quantity:
        """Return the quantity of a regression's mean, with the limits of its distribution."""
        if isinstance(self.family, families.Binomial) or isinstance(self.model, BetaModel):
            return replace(outputs.PREDICTION, limits=(0, 1))
        if self.is_count_model or isinstance(self.family, COUNT_FAMILIES):
            return replace(outputs.COUNT, limits=(0, np.inf))
        if not isinstance(self.family, families.Gaussian | None):
            return replace(outputs.PREDICTION, limits=(0, np.inf))
        return outputs.PREDICTION

    @property
    def takes_exposure(self) -> bool:
        return self.link == "log" or self.is_count_model

    def check_settings(self, data: pd.DataFrame) -> None:
        designs.check_offsets(self.model, self.settings)
        super().check_settings(data)

    def computed_target(self, data: pd.DataFrame) -> Array | None:
        target = self.model.data.orig_endog
        made_from = self.outputs[0].made_from
        if self.formula is None or not set(made_from) <= set(data):
            return None
        spec = spec_of(target) or targets.rebuilt_target_spec(self.model, made_from)
        if spec is None:
            return None
        return Formula(spec, self.training).design(data, list(target))[:, 0]

    def to_model_input(self, frame: pd.DataFrame) -> ModelInput:
        if self.formula is None:
            design = self.array_design.build(frame)
        else:
            design = self.formula.design(frame, self.design_names)
        if self.null_space is not None:
            self.null_space.check(design, frame[self.inputs])
        return design

    def call_predict(self, coefficients: Array, design: Array, **options: Any) -> Array:
        """Call the model's `predict` on the result of `to_model_input`."""
        return self.model.predict(coefficients, exog=design, **options)

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        return self.respond_with(self.coefficients, X, offset)

    def respond_with(self, coefficients: Array, design: Array, offset: Array | None) -> Array:
        """Predict the outputs as if the model had these coefficients."""
        options: dict[str, Any] = {} if offset is None else {"offset": offset}
        wants_margin = self.response == "link" and "which" in self.predict_arguments
        if wants_margin:
            options["which"] = "linpred" if targets.is_ordered(self.model) else "linear"
        predicted = predictions.as_columns(
            self.call_predict(coefficients, design, **options), len(design)
        )
        if wants_margin and targets.is_multinomial(self.model):
            # The first class is the reference, whose margin is 0.
            predicted = np.insert(predicted, 0, 0, axis=1)[:, -len(self.outputs) :]
        elif len(self.outputs) == 2 and self.outputs[0].is_class:
            predicted = predictions.both_classes(predicted, total=0 if wants_margin else 1)
        if self.predicts_first_class:
            predicted = predicted[:, ::-1]
        return predictions.one_hot_argmax(predicted) if self.response == "class" else predicted

    def multiply(self, X: ModelInput, coefficients: Array) -> Array:
        return X[:, : self.design_width] @ coefficients[: self.design_width]

    def margin(self, X: ModelInput, offset: Array | None) -> Array:
        """Compute the margins, followed by any fed columns that have no coefficient."""
        margins = predictions.add_offset(self.multiply(X, self.coefficients), offset)
        return np.hstack([margins, X[:, self.design_width :]])

    def from_margin(self, margin: Array) -> Array:
        # The margins are passed to the model as a design whose coefficients are ones.
        if self.coefficients.ndim > 1:
            return self.respond_with(np.eye(margin.shape[1]), margin, None)
        return self.respond_with(np.r_[1, self.coefficients[self.design_width :]], margin, None)

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        if not self.has_margins:
            return Model.structure(self, swept)
        formulas = [] if self.formula is None else [self.formula]
        interactions = interaction_designs(formulas, swept)
        if interactions is not None and self.null_space is not None:
            raise NoShortcut("some cells of an interaction may not be estimable")
        return Additive(self.margin, interactions)

    def sensitivity(self) -> tuple[Model, float]:
        if self.response == "class":
            raise ValueError("se=True needs a smooth response. Leave out response='class'.")
        if is_penalized(self.fitted):
            raise errors.penalized_fit(self.name)
        # These are read only here, because a covariance can be slow to compute and can warn.
        self.covariance = read_covariance(self.fitted, self.coefficients.size)
        if getattr(self.fitted, "use_t", False):
            # Clustered errors have fewer degrees of freedom than the residuals do.
            clustered = getattr(self.fitted, "df_resid_inference", None)
            self.degrees_of_freedom = clustered or self.fitted.df_resid
        if self.has_margins and self.coefficients.shape == (self.design_width,):
            return super().sensitivity()
        return FiniteDifferences(self, self.coefficients, self.covariance), self.degrees_of_freedom


def is_penalized(result: Fitted) -> bool:
    """Whether a penalty shrank or selected the coefficients, other than a GAM's for smoothness.

    A GAM's covariance is the Bayesian one, which allows for the bias of smoothing.
    """
    model = result.model
    if isinstance(model, MixedLM):
        return not hasattr(result, "reml")  # which fit() records, and fit_regularized() does not
    if hasattr(model, "pen_weight"):
        return not hasattr(model, "smoother")
    is_penalized_kind = type(result).__name__.startswith(("L1", "Regularized", "Theil"))
    return is_penalized_kind or hasattr(result, "regularized")


def read_covariance(result: Fitted, size: int) -> Array:
    """Return the covariance of a result's first parameters, or NaN if it has none."""
    try:
        return np.asarray(result.cov_params())[:size, :size]
    except (AttributeError, ValueError, NotImplementedError):  # as when the Hessian is singular
        return np.full((1, 1), np.nan)


class FiniteDifferences(Sensitivity):
    """The gradients of a result with several margins, or with parameters outside its margin."""

    fitted: Fitted  # a `Statsmodels`

    def predict_prepared(self, X: ModelInput, offset: Array | None) -> Array:
        changes = [
            self.fitted.respond_with(self.coefficients + step, X, offset)
            - self.fitted.respond_with(self.coefficients - step, X, offset)
            for step in self.steps
        ]
        return np.hstack(changes) / (2 * STEP)
