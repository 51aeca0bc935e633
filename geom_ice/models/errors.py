"""The errors that adapters share. Each names its cause and a way out."""

from collections.abc import Callable, Hashable, Sequence

from geom_ice._utils.messages import listing

# What to pass for a model whose library has no standard way to predict from a frame.
WRAPPER_BY_PACKAGE = {
    "onnxruntime": (
        'lambda d: model.run(None, {model.get_inputs()[0].name: d.to_numpy("float32")})[-1]'
    ),
    "torch": 'lambda d: model.eval()(torch.tensor(d.to_numpy("float32"))).detach().numpy()',
    "bambi": (
        "lambda d: model.predict(draws, data=d, inplace=False)"
        '.posterior["mu"].mean(["chain", "draw"]).values'
    ),
    "linearmodels": "lambda d: model.predict(data=d).reindex(d.index)",
    "mlflow": "model.predict",
    "flaml": "model.predict",
}
NOTE_BY_PACKAGE = {
    "torch": "\nFor a classifier's probabilities, put .softmax(dim=1) before .detach() below."
}
LINEAR_MODEL_HINT = (
    " If the model has coefficients and a link, derive its adapter from geom_ice.LinearModel, "
    "which provides this."
)


class ForgottenOffset(ValueError):
    """A model was fitted with an offset or an exposure, and is given none.

    `may_be_log_of` says whether the training offset may have been the log of the named column.
    """

    def __init__(
        self, message: str, may_be_log_of: Callable[[Hashable], bool] | None = None
    ) -> None:
        super().__init__(message)
        self.may_be_log_of = may_be_log_of


def forgotten_offset(name: str, offset_name: str) -> ForgottenOffset:
    """Return the error for a missing offset, which the library calls `offset_name`."""
    return ForgottenOffset(
        f"{name} was fitted with {offset_name}, which its predictions leave out. Pass offset= or "
        "exposure=, as a column name or a number (offset=0 leaves it out), or per= for rates."
    )


def no_log_link(name: str, *, takes_offset: bool) -> ValueError:
    """Return the error for an exposure that would not multiply the predictions."""
    way_out = "Use offset=." if takes_offset else "Apply it in a function, and pass that."
    return ValueError(f"exposure= needs a log link, which {name} lacks. {way_out}")


def not_fitted(name: str) -> ValueError:
    """Return the error for an estimator that has not been fitted."""
    return ValueError(f"This {name} is not fitted. Call its fit(X, y) first.")


def cannot_predict(fitted: object) -> TypeError:
    """Return the error for an object that is not a model."""
    return TypeError(
        f"model= got a {type(fitted).__name__}, which cannot predict. Pass a fitted model, or a "
        f"function from a frame to predictions.{wrapper_hint(fitted)}"
    )


def no_such_response(
    name: str, response: str | None, choices: Sequence[str], hint: str = ""
) -> ValueError:
    """Return the error for a `response=` that the model does not offer."""
    way_out = f"Choose from {listing(choices)}, or leave" if choices else "Leave"
    return ValueError(f"{name} has no response={response!r}. {way_out} it unset.{hint}")


def no_standard_errors(name: str, hint: str = "") -> ValueError:
    """Return the error for `se=True` on a model that the delta method does not apply to."""
    return ValueError(
        f"se=True needs to know how {name} varies from sample to sample. Pass refits, "
        "model=bootstrap(model, X, y) or bootstrap(fit, data). For the spread of the curves "
        f"rather than their uncertainty, use geom_ice_ribbon().{hint}"
    )


def needs_refits(name: str, fit: str) -> ValueError:
    """Return the error for `se=True` with `times=`. `fit` is the code that fits some `rows`."""
    return ValueError(
        f"The covariance of {name} gives no band for survival. Refit it as you fitted it, as in "
        f"model=bootstrap(lambda rows: {fit}, data)."
    )


def penalized_fit(name: str) -> ValueError:
    """Return the error for `se=True` on a fit whose covariance does not allow for its penalty."""
    return ValueError(
        f"{name} was fitted with a penalty, so its covariance gives no confidence interval. Fit it "
        "without one, or pass model=bootstrap(fit, data), where fit is a function from a frame to "
        "a fitted model. That band shows how the fit varies, but not the penalty's bias."
    )


def no_survival_function(name: str) -> ValueError:
    """Return the error for `times=` on a survival model that gives only a risk."""
    return ValueError(f"{name} has no survival function. Leave out times=.")


def wrapper_hint(fitted: object) -> str:
    """Return lines that show how to wrap the model in a function, or "" for an unknown library."""
    for cls in type(fitted).__mro__:
        package = cls.__module__.partition(".")[0]
        if package in WRAPPER_BY_PACKAGE:
            call = f"as_model({WRAPPER_BY_PACKAGE[package]}, columns=[...])"
            note = NOTE_BY_PACKAGE.get(package, "")
            return f"{note}\nPass this, with its inputs in order:\n{call}"
    return ""
