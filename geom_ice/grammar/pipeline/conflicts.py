"""Refuses layers that would mislead if they were drawn together."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from typing import Any

from plotnine import stat_identity

from geom_ice.calls.call import Call
from geom_ice.calls.survival import has_survival_target, survival_target
from geom_ice.effects.base.target import target_values
from geom_ice.effects.stored import StoredSource
from geom_ice.grammar.identity import FrameLayer
from geom_ice.grammar.pipeline.drawing import Drawing
from geom_ice.grammar.pipeline.spec import LayerSpec
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.models.outputs import PREDICTION


def check_has_x(layer: Layer, mapping: Mapping[str, Any], ours: LayerSpec) -> None:
    """Our layers need no mapped x, so it is easily forgotten for those that do."""
    reader = layer.geom if isinstance(layer.stat, stat_identity) else layer.stat
    has_x = "x" in {*mapping, *layer.geom.aes_params} or isinstance(layer, FrameLayer)
    if "x" in reader.REQUIRED_AES and not has_x:
        name = type(layer.geom).__name__
        raise ValueError(
            f"{name}() has no x, and does not take it from {ours.caller}(). Map it, as in "
            f"{name}(aes(x={ours.names[0][0]!r}))."
        )


def check_one_scale(drawings: Sequence[Drawing], raw_columns: Sequence[Hashable]) -> None:
    """Refuse to draw predictions with others, or with observations, on another scale."""
    predicting = [drawing for drawing in drawings if drawing.statistic.needs_model]
    _check_links(predicting)
    for observed in drawings:
        if observed.target_column and observed not in predicting:
            for drawing in predicting:
                _check_against_observed_mean(drawing, observed.call)
    for drawing, column in product(drawings, raw_columns):
        for output in drawing.call.outputs:
            if column in output.made_from and drawing.spec.position("y") == "prediction":
                raise ValueError(
                    f"The model predicts {output.target}, but another layer draws {column}. Map y "
                    "to the same expression, or pass a function that undoes it as the model."
                )


def _check_links(drawings: Sequence[Drawing]) -> None:
    """A plain prediction may be on any scale, and ratios are alike on every scale."""
    calls = [drawing.call for drawing in drawings if not drawing.call.settings["ratio"]]
    quantities = {output.quantity for call in calls for output in call.outputs} - {PREDICTION}
    names = {quantity.scale == "link": quantity.name for quantity in quantities}
    if len(names) > 1 and not getattr(drawings[0].plot.facet, "free", {}).get("y"):
        raise ValueError(
            f"The {names[False]} and the {names[True]} cannot share an axis. Give the models one "
            'scale with response=, such as response="link", or draw them in separate plots.'
        )


def _check_against_observed_mean(drawing: Drawing, observed: Call) -> None:
    if isinstance(observed.sources[0], StoredSource):
        return
    if drawing.no_effect_at is not None or drawing.call.settings["per"] != observed.settings["per"]:
        raise ValueError(
            f"{drawing.spec.caller}() is not on the scale of the observed mean. Give both the same "
            "per=, leave out center= and ratio=, and for ALE pass add_mean=True."
        )
    for source in drawing.call.models:  # reading the target raises if they cannot be compared
        if has_survival_target(observed.settings):
            survival_target(source.outputs, observed.rows.frame, observed.settings)
        else:
            target_values(source, observed)
