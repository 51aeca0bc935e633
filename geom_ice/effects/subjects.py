"""The `model` setting, read as named subjects: each one model, or several refits of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..engine.engine import Engine
from ..models.base import Model, Output, Request
from ..models.composed import Linked
from ..models.frames import Array, view
from ..models.names import as_list, listing, require
from ..models.registry import adapt
from .effect import Meaning
from .settings import Settings
from .shared import Shared


@dataclass(eq=False)
class Subject:
    """An engine for each refit, and the first refit's adapter."""

    meaning: Meaning
    model: Model
    engines: list[Engine]
    link_up: Callable[[Model], Model]

    @cached_property
    def sensitivity(self) -> tuple[Engine, float]:
        """An engine for the delta method, and the degrees of freedom."""
        model, freedom = self.model.sensitivity()
        engine, width = self.engines[0], len(self.model.outputs)
        outputs = [
            start + i for start in range(0, len(model.outputs), width) for i in engine.outputs
        ]
        return replace(engine, model=self.link_up(model), outputs=outputs), freedom

    def estimate(self, compute: Callable[[Engine], Array], level: float | None) -> dict[str, Array]:
        """`prediction`, and at a confidence level `lower` and `upper`, from a linear statistic."""
        if len(self.engines) > 1:
            results = (compute(engine) for engine in self.engines)
            if level is None:
                return {"prediction": sum(results, np.zeros(1)) / len(self.engines)}
            refits = np.stack(list(results))
            lower, upper = np.quantile(refits, [(1 - level) / 2, (1 + level) / 2], axis=0)
            return {"prediction": refits.mean(axis=0), "lower": lower, "upper": upper}
        if level is None:
            return {"prediction": compute(self.engines[0])}
        from scipy.stats import t

        engine, freedom = self.sensitivity
        prediction = compute(self.engines[0])
        slopes = compute(engine).reshape(*prediction.shape[:2], -1, prediction.shape[2])
        reach = t.ppf((1 + level) / 2, freedom) * np.linalg.norm(slopes, axis=2)
        return {"prediction": prediction, "lower": prediction - reach, "upper": prediction + reach}


def make_subjects(
    given: Any, frame: pd.DataFrame, schema: Any, settings: Settings, shared: Shared
) -> list[Subject]:
    """Adapt every model, and line up their outputs."""
    request = Request(
        settings["columns"],
        settings["output"],
        settings["response"],
        settings["offset"],
        settings["exposure"],
        schema,
    )
    asked = [value for name, value in vars(request).items() if name != "schema"]
    linked = settings["linked"]

    def link_up(model: Model) -> Model:
        return Linked(model, frame, linked) if linked else model

    def adapted(fitted: Any) -> Model:
        return shared.once(lambda: adapt(fitted, frame, request), "model", fitted, frame, asked)

    def engine(model: Model, names: list[Any]) -> Engine:
        known = [output.name for output in model.outputs]
        for name in names:
            require(name, known, "output", f"an output of {model.name}")

        def make() -> Engine:
            moved = link_up(model)
            outputs = [known.index(name) for name in names]
            options = settings["n_jobs"], settings["progress"]
            return Engine(moved, view(frame, moved.needs), outputs, shared.ledger, *options)

        return shared.once(make, "engine", model, names, linked)

    named = given if isinstance(given, Mapping) else {None: given}
    groups = {
        name: [adapted(one) for one in (fitted if isinstance(fitted, list | tuple) else [fitted])]
        for name, fitted in named.items()
    }
    if not groups or not all(groups.values()):
        raise ValueError("model= is empty. Pass a fitted model.")
    subjects: list[Subject] = []
    for name, refits in groups.items():
        model = refits[0]
        if len(kinds := {refit.name: None for refit in refits}) > 1:
            raise ValueError(
                f"A list of models is averaged as refits of one, but this has {listing(kinds)}. "
                "To compare models, pass a dict of names and models."
            )
        names = _output_names(model, request.output, subjects)
        engines = [engine(refit, names) for refit in refits]
        is_input = settings["observed"] in model.inputs and not model.takes_any_column
        target = None if is_input else settings["observed"]
        outputs = [_named(model.outputs[i], target) for i in engines[0].outputs]
        label = model.name if name is None else str(name)
        meaning = Meaning(label, tuple(outputs), model.scale, model.is_difference)
        subjects.append(Subject(meaning, model, engines, link_up))
    return subjects


def _output_names(model: Model, asked: Any, earlier: list[Subject]) -> list[Any]:
    if asked is not None:
        return list(dict.fromkeys(as_list(asked)))
    # Two models may list the same two classes in different orders.
    if earlier and {o.name for o in earlier[0].model.outputs} == {o.name for o in model.outputs}:
        return [output.name for output in earlier[0].meaning.outputs]
    return model.default_outputs()


def _named(output: Output, observed: Any) -> Output:
    unnamed = output.target is None and observed is not None
    return replace(output, target=str(observed)) if unnamed else output
