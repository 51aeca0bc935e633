"""The function to pass for a model whose library has no way of predicting that we could guess."""

from typing import Any

LINES = {
    "onnxruntime": (
        'lambda d: model.run(None, {model.get_inputs()[0].name: d.to_numpy("float32")})[-1]'
    ),
    "torch": 'lambda d: model.eval()(torch.tensor(d.to_numpy("float32"))).detach().numpy()',
    "bambi": (
        "lambda d: model.predict(draws, data=d, inplace=False)"
        '.posterior["mu"].mean(["chain", "draw"]).values'
    ),
    "mlflow": "lambda d: model.predict(d)",
    "flaml": "lambda d: model.predict(d)",
}


def function_for(fitted: Any) -> str:
    """A sentence for the end of an error; empty for other libraries."""
    packages = (cls.__module__.partition(".")[0] for cls in type(fitted).__mro__)
    line = next((LINES[package] for package in packages if package in LINES), None)
    return f"\nPass this as the model, and its inputs as columns=[...]:\n{line}" if line else ""
