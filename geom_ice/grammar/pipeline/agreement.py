"""Says what each layer shows along y, and refuses layers that cannot share an axis.

Nothing here depends on the order of the layers.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from geom_ice.calls.survival import has_survival_target, survival_target
from geom_ice.effects.base.shaping import center_rule, is_centered, is_own_ratio
from geom_ice.effects.base.target import target_values
from geom_ice.effects.ice import FEW_ROWS
from geom_ice.effects.partial_residuals import PARTIAL_RESIDUALS
from geom_ice.effects.stored import StoredSource
from geom_ice.grammar.pipeline.drawing import KEYS, Drawing, Series, key_column
from geom_ice.grammar.pipeline.facets import facet_variables
from geom_ice.grammar.pipeline.spec import any_mentions, mentions
from geom_ice.models.outputs import PREDICTION, Output


@dataclass(frozen=True)
class Measure:
    """What a series shows along y, in words. None agrees with anything."""

    shape: str
    scale: str | None
    anchor: str | None
    expression: str | None


WAYS_OUT = Measure(
    shape="Give them the same center=, ratio= and derivative=. Observed means, M-plots and "
    "residuals take none of those, and lie over an ALE with add_mean=True",
    scale='Give the models one scale with response=, such as response="link"',
    anchor="Give them the same center=",
    expression="Map y to the same expression in both",
)


def check_agreement(drawings: Sequence[Drawing], raw_columns: Sequence[Hashable]) -> None:
    """Refuse layers that show different things. Other packages' layers draw `raw_columns`."""
    for drawing, column in product(drawings, raw_columns):
        _check_raw_column(drawing, column)
    if drawings[0].spec.is_pair:  # whose y is a feature
        return
    callers: dict[Hashable, dict[str, str]] = defaultdict(dict)  # by what they show
    for drawing in drawings:
        for series in drawing.series:
            for aspect, text in vars(_measure(drawing, series)).items():
                feature = series.keys["feature"] if aspect == "anchor" else None
                shown = callers[aspect, feature, *_own_axis(drawing, series)]
                shown |= {} if text is None else {text: drawing.spec.caller}
                if len(shown) > 1:
                    both = " and ".join(f"{text} from {name}()" for text, name in shown.items())
                    raise ValueError(
                        f"One axis cannot show both {both}. {getattr(WAYS_OUT, aspect)}, or draw "
                        "them in separate plots."
                    )
    for data, drawing in product(drawings, drawings):
        if data.target_column or data.statistic is PARTIAL_RESIDUALS:
            _check_against_data(drawing, data)


def _measure(drawing: Drawing, series: Series) -> Measure:
    settings, output = drawing.call.settings, series.source.outputs[series.output]
    center = settings.for_feature("center", series.features[0].name)
    anchor = center_rule(settings, series.features[0]) or (center if is_centered(center) else None)
    if settings["derivative"]:
        shape, anchor = "slopes", None
    elif settings["ratio"]:
        shape, anchor = "ratios", "other side" if is_own_ratio(output, center) else anchor
    elif drawing.statistic.no_effect_at(settings) == 0:  # as for an ALE, which is on its mean
        shape, anchor = "changes", "mean" if anchor is None else anchor
    else:
        shape = "plain values"
    expression = drawing.spec.position("y")
    shows_prediction = mentions(expression, "prediction") and not drawing.spec.is_text
    return Measure(
        shape=shape,
        scale=_scale(output, is_ratio=settings["ratio"]) if drawing.statistic.needs_model else None,
        anchor=None if anchor is None else f"{shape} against {anchor!r}",
        expression=expression.replace(" ", "") if shows_prediction else None,
    )


def _scale(output: Output, *, is_ratio: bool) -> str | None:
    quantity = output.quantity
    if is_ratio:  # which is the same from a prediction as from its log, but not from its odds
        is_odds = output.link == "logit" and quantity.scale == "link"
        return "odds ratios" if is_odds else "other ratios"
    if quantity.scale == "link" or output.made_from:
        return "a link or a transformed target"
    if quantity == PREDICTION and output.link in (None, "identity"):  # may be any scale
        return None
    if output.time is not None:
        return "survival"
    return "differences" if quantity.scale == "difference" else "predictions"


def _own_axis(drawing: Drawing, series: Series) -> Iterator[Hashable]:
    """Yield what gives a series a y scale of its own, if the panels' scales are free."""
    variables = facet_variables(drawing.plot)
    if variables and drawing.plot.facet.free["y"]:
        yield id(drawing.spec.data)
        for key in KEYS:
            if key == "feature" or any_mentions(variables, key_column(key, drawing.call.rows.full)):
                yield series.keys.get(key)


def _check_raw_column(drawing: Drawing, column: Hashable) -> None:
    spec = drawing.spec
    if spec.is_pair and isinstance(spec.target, str) and column == spec.target:
        raise ValueError(f"y shows {spec.names[0][1]!r}, but another layer maps it to {column!r}.")
    for output in drawing.call.outputs:
        if column in output.made_from and spec.position("y") == "prediction":
            raise ValueError(
                f"The model predicts {output.target}, but another layer draws {column}. Map y "
                "to the same expression, or pass a function that undoes it as the model."
            )


def _check_against_data(drawing: Drawing, data: Drawing) -> None:
    """Refuse predictions that the observed means or residuals of `data` would not lie around."""
    call, observed, caller = drawing.call, data.call, drawing.spec.caller
    if not drawing.statistic.needs_model or isinstance(observed.sources[0], StoredSource):
        return
    if call.settings["per"] != observed.settings["per"]:
        raise ValueError(f"Give {caller}() and {data.spec.caller}() the same per=.")
    if not data.target_column:  # residuals follow their line
        return
    has_other_rows = call.picks_rows and drawing.spec.data is not data.spec.data
    is_typical = has_other_rows and len(call.rows.frame) <= FEW_ROWS and not drawing.is_about_rows
    if call.rows.set_inputs or is_typical:
        raise ValueError(
            f"Observed means are of the rows as they are, but {caller}() sets their other inputs. "
            "Leave out its at= or data=, or use stat_partial_residuals(), which follows the line."
        )
    for source in call.models if not data.statistic.needs_model else ():
        # Reading the target raises if the model's predictions cannot be compared with it.
        if has_survival_target(observed.settings):
            survival_target(source.outputs, observed.rows.frame, observed.settings)
            continue
        ours, theirs = (target_values(each, observed) for each in (source, observed.sources[0]))
        are_classes = source.outputs[0].is_class and observed.outputs[0].is_class
        if not (are_classes or np.array_equal(ours, theirs, equal_nan=True)):
            raise ValueError(
                f"{data.spec.caller}() draws other classes or numbers than {source.name} predicts. "
                "Give both the same output=, or draw them in separate plots."
            )
