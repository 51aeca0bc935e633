"""Axis titles and legend titles that say what is drawn."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from plotnine import ggplot
from plotnine.exceptions import PlotnineError

from geom_ice._utils.messages import capitalized, join_distinct
from geom_ice.effects.base.effect import VALUES
from geom_ice.effects.base.wording import describe_outputs, describe_shaping
from geom_ice.features.feature import Feature
from geom_ice.grammar.pipeline.drawing import Drawing, Keys
from geom_ice.grammar.pipeline.spec import mapped_column, mentions
from geom_ice.grammar.plotnine_compat import AXES, evaluate_mapping
from geom_ice.grammar.render.text import literal, wrapped
from geom_ice.models.outputs import OTHER_AVERAGES, Output, legend_title

LEGEND_TITLE_WIDTH = 14  # characters
NAMED_VARIABLES = (*VALUES, "prediction", "predicted_class")


class Automatic(str):
    """A label that we may replace, as opposed to one from labs()."""


def reserve_labels(plot: ggplot) -> None:
    """Keep plotnine from naming the axes after the mapping. labs() can still overwrite these."""
    for axis in AXES:
        if getattr(plot.labels, axis) is None:
            setattr(plot.labels, axis, Automatic())


def set_label(plot: ggplot, name: str, text: str) -> None:
    """Set a label, unless the user has."""
    if text and isinstance(getattr(plot.labels, name, ""), Automatic | None):
        setattr(plot.labels, name, Automatic(literal(text)))


@dataclass(frozen=True)
class Titles:
    """Writes the titles of a plot's axes and legends."""

    plot: ggplot
    drawings: Sequence[Drawing]  # without the rugs, unless they are alone
    keys: Keys
    anchors: Mapping[Feature, pd.Series | None]

    def write(self, raw_columns: Sequence[Hashable]) -> None:
        """Title the axes and legends. Other packages' layers draw `raw_columns` on the y axis."""
        first = self.drawings[0]
        has_y = first.spec.is_pair or not first.spec.is_rug
        for axis in AXES if has_y else AXES[:1]:
            expression = str(first.spec.position(axis))
            reordered = re.fullmatch(r"(?:reorder|factor)\((value2?)\b.*\)", expression)
            set_label(self.plot, axis, self._describe(reordered[1] if reordered else expression))
        if first.spec.is_rug:
            return
        for aesthetic, title in self._legend_titles().items():
            set_label(self.plot, aesthetic, title)
        is_plain = first.spec.position("y") == "prediction" and first.no_effect_at is None
        for name in raw_columns:
            is_target = all(
                o.target in (None, name) and o.level is None for o in first.call.outputs
            )
            if is_target and is_plain and name in first.call.rows.full:
                set_label(self.plot, "y", self.keys.labels.get(name, str(name)))

    def _legend_titles(self) -> dict[str, str]:
        """Name the keys, computed variables and labelled columns that legends show."""
        keys, titles = self.keys, {}
        for drawing in self.drawings:
            for aesthetic, key in drawing.automatic.items():
                titles[aesthetic] = " " if key == "statistic" else self._describe(key)
            late = {"fill": "prediction"} if drawing.is_surface else {}
            for aesthetic, expression in (late | drawing.mapped("after_stat")).items():
                if aesthetic not in AXES and str(expression) in NAMED_VARIABLES:
                    titles[aesthetic] = wrapped(self._describe(expression), LEGEND_TITLE_WIDTH)
                    _release(self.plot, aesthetic, expression)
            for aesthetic, expression in drawing.spec.mapping.items():
                column = mapped_column(expression)
                if aesthetic in AXES or column is None or not isinstance(column.name, str):
                    continue
                if column.name in {*keys.labels, *keys.set_inputs} or "$" in column.name:
                    titles[aesthetic] = keys.labels.get(column.name, column.name)
                    _release(self.plot, aesthetic, expression)
        return titles

    def _describe(self, expression: str) -> str:
        """The name of a computed variable. Any other expression speaks for itself."""
        labels = self.keys.labels
        outputs = [output for drawing in self.drawings for output in drawing.call.outputs]
        if expression == "prediction":
            return self.describe_prediction()
        if expression == "predicted_class":
            return f"Predicted {labels.get(outputs[0].target, outputs[0].target or 'class')}"
        if expression == "output":
            title = legend_title(outputs)
            target = outputs[0].target if outputs[0].is_class else None
            return labels.get(title) or labels.get(target, target or title)
        if _undoes_log(self.drawings[0], expression):
            target = str(outputs[0].unlogged_target)
            is_mean = not any(drawing.is_about_rows for drawing in self.drawings)
            return labels.get(target, target) + (" (geometric mean)" if is_mean else "")
        if expression not in (*VALUES, "quantile", "quantile2"):
            return expression
        position = 1 if expression.endswith("2") else 0
        pairs = [pair for drawing in self.drawings for pair in drawing.spec.names]
        names = {pair[position] for pair in pairs if position < len(pair)}
        name = self.keys.text("feature", names.pop()) if len(names) == 1 else ""
        return name if expression in VALUES else f"Quantile of {name or 'the feature'}"

    def describe_prediction(self) -> str:
        """Say what the predictions are, after any shaping and summary."""
        drawings, labels = self.drawings, self.keys.labels
        described = [drawing for drawing in drawings if drawing.statistic.needs_model] or drawings
        by_model = _outputs_by_model(described)
        quantity = describe_outputs(by_model, labels)
        if any(drawing.target_column for drawing in drawings):  # the axis has observed means too
            if any(outputs[0].quantity in OTHER_AVERAGES for outputs in by_model):
                quantity = f"observed mean and {quantity}"
            else:
                quantity = re.sub("^predicted ", "mean ", quantity)

        def wording(drawing: Drawing) -> str:
            settings = drawing.call.settings
            shaped = describe_shaping(quantity, by_model, settings, self.anchors, labels)
            return drawing.statistic.wording(shaped, settings)

        wordings = list(map(wording, described))
        title = join_distinct(text for text in wordings if f"{text}, plus residual" not in wordings)
        summary, *others = {each.statistic.summary_name(each.call.settings) for each in drawings}
        if summary and not others:
            title = f"{summary} of {title}"
        given = tuple(output.label for outputs in by_model for output in outputs if output.label)
        return title if title.startswith(given) else capitalized(title)


def _undoes_log(drawing: Drawing, expression: str) -> bool:
    """Whether an expression turns the predictions of a logged target into the target's units."""
    base, logs = drawing.call.outputs[0].log_base, pd.DataFrame({"prediction": [0.5, 2.0]})
    if base is None or drawing.no_effect_at is not None or not mentions(expression, "prediction"):
        return False
    try:
        values = evaluate_mapping({"y": expression}, logs, drawing.plot)["y"]
    except PlotnineError:  # it reads other variables too
        return False
    return np.allclose(values, base ** logs["prediction"])


def _release(plot: ggplot, aesthetic: str, expression: object) -> None:
    """Clear a title that plotnine has only copied from the mapping."""
    if isinstance(expression, str) and getattr(plot.labels, aesthetic, None) == expression:
        setattr(plot.labels, aesthetic, None)


def _outputs_by_model(drawings: Sequence[Drawing]) -> list[Sequence[Output]]:
    """Subjects' curves and their fixed effects count as one model, which the curves describe."""
    by_model: dict[Hashable, Sequence[Output]] = {}
    for drawing in sorted(drawings, key=lambda drawing: not drawing.is_about_rows):
        for series in drawing.series:
            outputs = series.source.outputs
            key = series.keys.get("model"), *((each.name, each.quantity) for each in outputs)
            by_model.setdefault(key, outputs)
    return list(by_model.values())
