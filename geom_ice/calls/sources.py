"""The `model` setting, read as named models: each one fit, or several refits."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from geom_ice._utils.frames import FrameKind, view
from geom_ice._utils.messages import listing
from geom_ice.calls.cache import Cache
from geom_ice.engine.engine import Engine
from geom_ice.models.model import Fitted, Model, ModelSettings
from geom_ice.models.outputs import Output, Quantity, shown_by_default
from geom_ice.models.registry import adapt, fits_in, innermost
from geom_ice.settings.values import Settings

FEW_COLUMNS, MOST_COPIED = 16, 10_000_000


class Refits(list[Fitted]):
    """What `bootstrap` returns: fits whose spread is that of a new sample, unlike that of folds."""


@dataclass(eq=False)
class NamedModel:
    """A model as the user named it, the outputs asked for, and an engine for each of its fits."""

    name: str
    outputs: tuple[Output, ...]
    engines: list[Engine]
    spread_of: int = 0  # the number of fits, if their spread is no confidence interval

    @property
    def adapter(self) -> Model:
        """The first fit, which speaks for the others."""
        return self.engines[0].model

    @cached_property
    def sensitivity(self) -> tuple[Engine, float]:
        """An engine for the delta method, and the degrees of freedom."""
        slopes, freedom = self.adapter.sensitivity()
        engine, width = self.engines[0], len(self.adapter.outputs)
        starts = range(0, len(slopes.outputs), width)
        outputs = [start + position for start in starts for position in engine.outputs]
        return replace(engine, model=slopes, outputs=outputs), freedom


# Stands in for the model of a statistic that needs none.
NO_MODEL = NamedModel("", (Output(quantity=Quantity("value")),), [])


def name_models(
    given: Fitted,
    frame: pd.DataFrame,
    kind: FrameKind | None,
    settings: Settings,
    cache: Cache,
    labels_met: tuple[Hashable, ...] = (),
) -> list[NamedModel]:
    """Adapt every model, and line up their outputs."""
    asked = ModelSettings(
        settings["columns"],
        settings["output"],
        settings["response"],
        settings["times"],
        settings["offset"],
        settings["exposure"],
        settings["linked"],
        per=settings["per"],
        frame_kind=kind,
        labels_met=labels_met,
    )

    def adapted(fitted: Fitted) -> Model:
        return cache.once(lambda: adapt(fitted, frame, asked), "model", fitted, frame, vars(asked))

    def engine(model: Model, names: list[Hashable]) -> Engine:
        def make() -> Engine:
            rows = cache.once(lambda: _gathered(frame, model.needs), "rows", frame, model.needs)
            outputs = model.positions_of(names)
            return Engine(model, rows, outputs, cache.log, settings["n_jobs"], settings["progress"])

        return cache.once(make, "engine", model, names)

    by_name = given if isinstance(given, Mapping) else {None: given}
    fits = {name: [adapted(one) for one in fits_in(fitted)] for name, fitted in by_name.items()}
    if not fits or not all(fits.values()):
        raise ValueError("model= is empty. Pass a fitted model.")
    models: list[NamedModel] = []
    for name, refits in fits.items():
        first = refits[0]
        if len(kinds := {refit.name: None for refit in refits}) > 1:
            raise ValueError(
                f"A list of models is averaged as refits of one, but this has {listing(kinds)}. "
                "To compare models, pass a dict of names and models."
            )
        names = _output_names(first, models)
        engines = [engine(refit, names) for refit in refits]
        outputs = [first.outputs[position] for position in engines[0].outputs]
        is_interval = len(refits) == 1 or isinstance(innermost(by_name[name]), Refits)
        spread_of = 0 if is_interval else len(refits)
        if settings["observed"] not in first.inputs or first.takes_any_column:
            outputs = with_target(outputs, settings["observed"])
        models.append(
            NamedModel(
                first.name if name is None else str(name), tuple(outputs), engines, spread_of
            )
        )
    return models


def _gathered(frame: pd.DataFrame, names: list[Hashable]) -> pd.DataFrame:
    """Some columns. A copy joins those of one dtype, which makes taking rows far faster."""
    rows = view(frame, names)
    return rows.copy() if len(names) > FEW_COLUMNS and rows.size <= MOST_COPIED else rows


def _output_names(model: Model, earlier: list[NamedModel]) -> list[Hashable]:
    if model.settings.output is not None:
        return model.shown()
    # Two models may list the same two classes in different orders.
    names = {output.name for output in model.outputs}
    if earlier and names == {output.name for output in earlier[0].adapter.outputs}:
        return [output.name for output in earlier[0].outputs]
    return shown_by_default(model.outputs)


def with_target(outputs: Sequence[Output], observed: Hashable) -> list[Output]:
    """Name the target, for the outputs that do not know it."""
    if observed is None:
        return list(outputs)
    return [replace(own, target=str(observed)) if own.target is None else own for own in outputs]
