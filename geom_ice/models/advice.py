"""What to pass for a model whose library leaves open how it predicts from a frame."""

FUNCTIONS = {
    "onnxruntime": (
        'lambda d: model.run(None, {model.get_inputs()[0].name: d.to_numpy("float32")})[-1]'
    ),
    "torch": 'lambda d: model.eval()(torch.tensor(d.to_numpy("float32"))).detach().numpy()',
    "bambi": (
        "lambda d: model.predict(draws, data=d, inplace=False)"
        '.posterior["mu"].mean(["chain", "draw"]).values'
    ),
    "mlflow": "model.predict",
    "flaml": "model.predict",
}


def function_for(fitted: object) -> str:
    """A line for the end of an error; empty for other libraries."""
    for cls in type(fitted).__mro__:
        if function := FUNCTIONS.get(cls.__module__.partition(".")[0]):
            return f"\nPass this, with its inputs in order:\nas_model({function}, columns=[...])"
    return ""
