"""Reads `model=`: one model, a list of refits, or a dict of either."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import pandas as pd

from geom_ice._utils.columns import kind_of, sorted_levels
from geom_ice._utils.frames import view
from geom_ice._utils.messages import as_list, listing
from geom_ice.calls.cache import Cache
from geom_ice.calls.rows import Reference, Rows
from geom_ice.calls.sources import ModelFit, ModelSource, Source
from geom_ice.calls.survival import has_survival_target, survival_outputs
from geom_ice.engine.engine import Engine, WorkLog
from geom_ice.models.configured import Imputations, Refits
from geom_ice.models.linked import check_linked
from geom_ice.models.model import Fitted, Model, ModelSettings
from geom_ice.models.outputs import Output, Quantity, class_outputs, shown_by_default
from geom_ice.models.registry import adapt, fits_in, unwrapped
from geom_ice.settings.keywords import SETTINGS
from geom_ice.settings.values import Settings

MEAN = Quantity("mean", ["mean {target}"], "response")
SHARE = Quantity("share", ["share with {target}"], "response", (0, 1))
MAX_TARGET_CLASSES = 50
# A frame with more columns, and no more values, is copied so that rows are fast to take from it.
MIN_COPIED_COLUMNS, MAX_COPIED_VALUES = 16, 10_000_000


@dataclass(frozen=True)
class ModelReader:
    """Adapts the models of one call to its rows."""

    rows: Rows
    reference: Reference
    settings: Settings
    cache: Cache
    extra_classes: tuple[Hashable, ...] = ()  # that a function predicts only once a feature moves

    def read(self, model_argument: Fitted) -> list[ModelSource]:
        """Return a source for each named model, with their outputs lined up."""
        by_name = model_argument if isinstance(model_argument, Mapping) else {None: model_argument}
        if not by_name or not all(map(fits_in, by_name.values())):
            raise ValueError("model= is empty. Pass a fitted model.")
        sources: list[ModelSource] = []
        for name, fitted in by_name.items():
            sources.append(self._source(name, fitted, first=sources[0] if sources else None))
        check_linked(self.settings["linked"], [source.model for source in sources])
        return sources

    def _source(self, name: Hashable, fitted: Fitted, first: ModelSource | None) -> ModelSource:
        fits, refits = fits_in(fitted), []
        is_pooled = isinstance(unwrapped(fitted), Imputations)
        if isinstance(unwrapped(fitted), Refits):  # only a band needs the refits
            refits = fits[1:] if self.settings["se"] else []
            fits = fits[:1]
        models = [self._adapt(fit, is_refit=False) for fit in fits]
        model = models[0]
        kinds = dict.fromkeys(each.name for each in models)
        if len(kinds) > 1:
            raise ValueError(
                f"A list of models is averaged as fits of one, but this has {listing(kinds)}. "
                "To compare models, pass a dict of names and models."
            )
        if name is None:
            how = f"{len(fits)} imputations pooled" if is_pooled else f"mean of {len(fits)} fits"
            name = model.name if len(fits) == 1 else f"{model.name}, {how}"
        model.check_reference(self.reference.frame)
        output_names = _output_names(model, first)
        outputs = self._describe_target(model)
        return ModelSource(
            name=str(name),
            outputs=tuple(outputs[position] for position in model.positions_of(output_names)),
            fits=[self._fit(each, output_names) for each in models],
            refits=[self._fit(self._adapt(fit, is_refit=True), output_names) for fit in refits],
            n_groups=unwrapped(fitted).n_groups if refits else Source.n_groups,
            n_averaged=1 if is_pooled else len(fits),
            is_pooled=is_pooled,
            reference=self.reference.frame,
            target=self.settings["observed"],
            as_classes=lambda: self._as_classes()._source(name, fitted, first=None),
        )

    def _as_classes(self) -> "ModelReader":
        return replace(self, settings=self.settings.replace(response="class", output=None))

    def _describe_target(self, model: Model) -> list[Output]:
        """The model's outputs, with what `observed=` tells of them."""
        target, outputs = self.settings["observed"], model.outputs
        if target is None or (target in model.inputs and not model.takes_any_column):
            return outputs
        # A function may return a column for each class, named after it.
        are_named = len(outputs) > 1 and all(str(out.name) == out.target for out in outputs)
        if are_named and self.rows.frame[target].dropna().isin([o.name for o in outputs]).all():
            return [replace(output, target=str(target), level=output.name) for output in outputs]
        return with_target(outputs, target)

    def _adapt(self, fitted: Fitted, *, is_refit: bool) -> Model:
        names = {field.name for field in fields(ModelSettings)} & SETTINGS.keys()
        settings = ModelSettings(
            **{name: self.settings[name] for name in names},
            frame_kind=self.rows.kind,
            extra_classes=self.extra_classes,
            is_refit=is_refit,
        )
        frame = self.rows.for_models
        key = "model", fitted, frame, vars(settings)
        return self.cache.get(key, partial(adapt, fitted, frame, settings))

    def _fit(self, model: Model, output_names: list[Hashable]) -> ModelFit:
        frame = self.rows.for_models
        n_jobs, progress = self.settings["n_jobs"], self.settings["progress"]

        def make() -> ModelFit:
            inputs = self.cache.get(
                ("inputs", frame, model.required_columns), lambda: _inputs(frame, model)
            )
            outputs = model.positions_of(output_names)
            return ModelFit(Engine(model, inputs, outputs, WorkLog(), n_jobs, progress), self.cache)

        return self.cache.get(("fit", model, output_names, n_jobs, progress), make)


def _inputs(frame: pd.DataFrame, model: Model) -> pd.DataFrame:
    inputs = view(frame, model.required_columns)
    if inputs.shape[1] > MIN_COPIED_COLUMNS and inputs.size <= MAX_COPIED_VALUES:
        return inputs.copy()  # which joins the columns of each dtype into one block
    return inputs


def _output_names(model: Model, first: ModelSource | None) -> list[Hashable]:
    if model.settings.output is not None or first is None:
        return model.selected_outputs()
    # Two models may list the same two classes in different orders.
    if {output.name for output in model.outputs} == {output.name for output in first.model.outputs}:
        return [output.name for output in first.outputs]
    return model.selected_outputs()


def with_target(outputs: Sequence[Output], target: Hashable) -> list[Output]:
    """Name the target in the outputs that do not know it."""
    if target is None:
        return list(outputs)
    return [replace(output, target=output.target or str(target)) for output in outputs]


def source_without_model(rows: Rows, settings: Settings) -> Source:
    """Describe the outputs of a statistic that has no model: the target's mean, or its classes."""
    if settings["observed"] is None:
        return Source(outputs=(Output(quantity=Quantity("value")),))
    if has_survival_target(settings) or settings["times"] is not None:
        return Source(outputs=survival_outputs(settings))
    column, asked = rows.full[settings["observed"]], settings["output"]
    name = str(column.name)
    if asked is None and (kind_of(column) == "number" or settings["per"] is not None):
        return Source(outputs=(Output(quantity=MEAN, target=name),))
    classes = class_outputs(sorted_levels(column), name)
    if asked is None and len(classes) > MAX_TARGET_CLASSES:
        raise ValueError(
            f"observed={name!r} is neither a number nor a few classes. Convert it, or choose "
            "classes with output=."
        )
    shown = class_outputs(shown_by_default(classes) if asked is None else as_list(asked), name)
    return Source(outputs=tuple(replace(output, quantity=SHARE) for output in shown))
