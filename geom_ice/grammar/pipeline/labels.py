"""Axis titles and legend titles that say what is drawn."""

import re
from collections.abc import Hashable, Sequence
from itertools import product

from plotnine import ggplot

from geom_ice._utils.messages import capitalized, join_distinct
from geom_ice.effects.base.effect import VALUES
from geom_ice.effects.base.wording import Labels, describe_outputs, describe_shaping
from geom_ice.grammar.pipeline.drawing import Drawing, Keys
from geom_ice.grammar.pipeline.spec import mapped_column
from geom_ice.grammar.plotnine_compat import AXES
from geom_ice.grammar.render.text import literal, wrapped
from geom_ice.models.outputs import OTHER_AVERAGES, Output, legend_title

LEGEND_TITLE_WIDTH = 14  # characters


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


def set_titles(
    plot: ggplot, drawings: Sequence[Drawing], keys: Keys, raw_columns: Sequence[Hashable]
) -> None:
    """Title the axes and legends. Other packages' layers draw `raw_columns` on the y axis."""
    effects = [drawing for drawing in drawings if not drawing.spec.is_rug]
    _set_axis_titles(plot, effects or drawings, keys)  # rugs name an axis only if they are alone
    _set_legend_titles(plot, effects, keys)
    for drawing, name in product(effects[:1], raw_columns):
        is_target = all(o.target in (None, name) and o.level is None for o in drawing.call.outputs)
        is_plain = drawing.spec.position("y") == "prediction" and drawing.no_effect_at is None
        if is_target and is_plain and name in drawing.call.rows.full:
            set_label(plot, "y", keys.labels.get(name, str(name)))


def _set_axis_titles(plot: ggplot, drawings: Sequence[Drawing], keys: Keys) -> None:
    spec = drawings[0].spec
    has_y = spec.is_pair or not spec.is_rug
    axes = AXES if has_y else AXES[:1]
    for axis in axes:
        expression = str(spec.position(axis))
        reordered = re.fullmatch(r"(?:reorder|factor)\((value2?)\b.*\)", expression)
        set_label(plot, axis, _describe(reordered[1] if reordered else expression, drawings, keys))


def _set_legend_titles(plot: ggplot, drawings: Sequence[Drawing], keys: Keys) -> None:
    """Name the keys, computed variables and labelled columns that legends show."""
    titles = {}
    for drawing in drawings:
        for aesthetic, key in drawing.automatic.items():
            default = " " if key == "statistic" else _describe(key, drawings, keys)
            titles[aesthetic] = _users_title(plot, drawings, key) or default
        late = {"fill": "prediction"} if drawing.is_surface else {}
        for aesthetic, expression in (late | drawing.mapped("after_stat")).items():
            if aesthetic not in AXES and str(expression) in (
                *VALUES,
                "prediction",
                "predicted_class",
            ):
                title = _describe(expression, drawings, keys)
                titles[aesthetic] = wrapped(title, LEGEND_TITLE_WIDTH)
                _release(plot, aesthetic, expression)
        for aesthetic, expression in drawing.spec.mapping.items():
            column = mapped_column(expression)
            if aesthetic in AXES or column is None or not isinstance(column.name, str):
                continue
            if column.name in {*keys.labels, *keys.set_inputs} or "$" in column.name:
                titles[aesthetic] = keys.labels.get(column.name, column.name)
                _release(plot, aesthetic, expression)
    for aesthetic, title in titles.items():
        set_label(plot, aesthetic, title)


def _users_title(plot: ggplot, drawings: Sequence[Drawing], key: str) -> str | None:
    """A key's legends merge only if they have one title, so the user's title for one serves all."""
    for name in (
        name for each in drawings for name in each.automatic if each.automatic[name] == key
    ):
        title = getattr(plot.scales.get_scales(name), "name", None) or getattr(plot.labels, name)
        if title and not isinstance(title, Automatic):
            return title
    return None


def _release(plot: ggplot, aesthetic: str, expression: object) -> None:
    """Clear a title that plotnine has only copied from the mapping."""
    if isinstance(expression, str) and getattr(plot.labels, aesthetic, None) == expression:
        setattr(plot.labels, aesthetic, None)


def _describe(expression: str, drawings: Sequence[Drawing], keys: Keys) -> str:
    """The name of a computed variable. Any other expression speaks for itself."""
    if expression == "prediction":
        return _describe_prediction(drawings, keys.labels)
    if expression == "predicted_class":
        target = drawings[0].call.outputs[0].target
        return f"Predicted {keys.labels.get(target, target or 'class')}"
    if expression == "output":
        outputs = [output for drawing in drawings for output in drawing.call.outputs]
        title = legend_title(outputs)
        target = outputs[0].target if outputs[0].is_class else None
        return keys.labels.get(title) or keys.labels.get(target, title)
    if expression not in (*VALUES, "quantile", "quantile2"):
        return expression
    position = 1 if expression.endswith("2") else 0
    pairs = [pair for drawing in drawings for pair in drawing.spec.names]
    names = {pair[position] for pair in pairs if position < len(pair)}
    name = keys.text("feature", names.pop()) if len(names) == 1 else ""
    return name if expression in VALUES else f"Quantile of {name or 'the feature'}"


def _describe_prediction(drawings: Sequence[Drawing], labels: Labels) -> str:
    described = [drawing for drawing in drawings if drawing.statistic.needs_model] or drawings
    by_model = _outputs_by_model(described)
    quantity = describe_outputs(by_model, labels)
    if any(drawing.target_column for drawing in drawings):  # the axis has observed means too
        if any(outputs[0].quantity in OTHER_AVERAGES for outputs in by_model):
            quantity = f"observed mean and {quantity}"
        else:
            quantity = re.sub("^predicted ", "mean ", quantity)
    features = {pair[0].name: pair[0] for each in drawings for pair in each.call.feature_sets}

    def wording(drawing: Drawing) -> str:
        shaped = describe_shaping(
            quantity, by_model, drawing.call.settings, [*features.values()], labels
        )
        return drawing.statistic.wording(shaped, drawing.call.settings)

    wordings = list(map(wording, described))
    title = join_distinct(text for text in wordings if f"{text} + residual" not in wordings)
    summary, *others = {each.statistic.summary_name(each.call.settings) for each in drawings}
    if summary and not others:
        title = f"{summary} of {title}"
    user_labels = tuple(output.label for outputs in by_model for output in outputs if output.label)
    return title if title.startswith(user_labels) else capitalized(title)


def _outputs_by_model(drawings: Sequence[Drawing]) -> list[Sequence[Output]]:
    """Subjects' curves and their fixed effects count as one model, which the curves describe."""
    by_model: dict[Hashable, Sequence[Output]] = {}
    for drawing in sorted(drawings, key=lambda drawing: not drawing.is_about_rows):
        for series in drawing.series:
            outputs = series.source.outputs
            key = series.keys.get("model"), *((each.name, each.quantity) for each in outputs)
            by_model.setdefault(key, outputs)
    return list(by_model.values())
