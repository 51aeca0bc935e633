"""Axis titles, legend titles and a caption that say what is drawn."""

import re
from collections.abc import Sequence

from plotnine import ggplot

from geom_ice._utils.messages import capitalized, join_distinct
from geom_ice.effects.base.effect import VALUES
from geom_ice.effects.base.wording import (
    Labels,
    describe_fits,
    describe_outputs,
    describe_set_inputs,
    describe_shaping,
)
from geom_ice.grammar.build.drawing import Drawing, Keys
from geom_ice.grammar.build.spec import mapped_column
from geom_ice.grammar.plotnine_compat import AXES
from geom_ice.grammar.render.text import literal, wrapped
from geom_ice.grammar.traits import traits_of
from geom_ice.models.outputs import OTHER_AVERAGES, legend_title

LEGEND_TITLE_WIDTH = 14  # characters


class Automatic(str):
    """A label that we may replace, as opposed to one from labs()."""


def reserve_labels(plot: ggplot) -> None:
    """Keep plotnine from naming the axes after the mapping. labs() can still overwrite these."""
    for axis in AXES:
        if getattr(plot.labels, axis) is None:
            setattr(plot.labels, axis, Automatic())


def _set_label(plot: ggplot, name: str, text: str) -> None:
    """Set a label, unless the user has."""
    if text and isinstance(getattr(plot.labels, name, ""), Automatic | None):
        setattr(plot.labels, name, Automatic(literal(text)))


def set_labels(plot: ggplot, drawings: Sequence[Drawing], keys: Keys) -> None:
    """Set the titles and the caption. Rugs name an axis only if they are alone."""
    effects = [drawing for drawing in drawings if not drawing.spec.is_rug]
    _set_axis_titles(plot, effects or drawings, keys)
    _set_legend_titles(plot, effects, keys)
    notes = []
    for drawing in drawings:
        if drawing.spec.is_rug:
            notes.append(_rug_caption(drawing, effects))
        else:
            notes += caption_notes(drawing, keys)
    _set_label(plot, "caption", " ".join(dict.fromkeys(filter(None, notes))))


def _set_axis_titles(plot: ggplot, drawings: Sequence[Drawing], keys: Keys) -> None:
    spec = drawings[0].spec
    has_y = spec.is_pair or not spec.is_rug
    axes = AXES if has_y else AXES[:1]
    for axis in axes:
        expression = str(spec.position(axis))
        reordered = re.fullmatch(r"(?:reorder|factor)\((value2?)\b.*\)", expression)
        _set_label(plot, axis, _describe(reordered[1] if reordered else expression, drawings, keys))


def _set_legend_titles(plot: ggplot, drawings: Sequence[Drawing], keys: Keys) -> None:
    """Name the keys, computed variables and labelled columns that legends show."""
    titles = {}
    for drawing in drawings:
        for aesthetic, key in drawing.automatic.items():
            titles[aesthetic] = " " if key == "statistic" else _describe(key, drawings, keys)
        late = {"fill": "prediction"} if drawing.is_surface else {}
        for aesthetic, expression in (late | drawing.mapped("after_stat")).items():
            if aesthetic not in AXES and str(expression) in (*VALUES, "prediction"):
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
        _set_label(plot, aesthetic, title)


def _release(plot: ggplot, aesthetic: str, expression: object) -> None:
    """Clear a title that plotnine has only copied from the mapping."""
    if isinstance(expression, str) and getattr(plot.labels, aesthetic, None) == expression:
        setattr(plot.labels, aesthetic, None)


def _describe(expression: str, drawings: Sequence[Drawing], keys: Keys) -> str:
    """The name of a computed variable. Any other expression speaks for itself."""
    if expression == "prediction":
        return _describe_prediction(drawings, keys.labels)
    if expression == "output":
        title = legend_title([output for drawing in drawings for output in drawing.call.outputs])
        return keys.labels.get(title, title)
    if expression not in (*VALUES, "quantile", "quantile2"):
        return expression
    position = 1 if expression.endswith("2") else 0
    pairs = [pair for drawing in drawings for pair in drawing.spec.names]
    names = {pair[position] for pair in pairs if position < len(pair)}
    name = keys.text("feature", names.pop()) if len(names) == 1 else ""
    return name if expression in VALUES else f"Quantile of {name or 'the feature'}"


def _describe_prediction(drawings: Sequence[Drawing], labels: Labels) -> str:
    described = [drawing for drawing in drawings if drawing.statistic.needs_model] or drawings
    by_model = [source.outputs for drawing in described for source in drawing.call.sources]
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

    title = join_distinct(map(wording, described))
    summary, *others = {each.statistic.summary_name(each.call.settings) for each in drawings}
    if summary and not others:
        title = f"{summary} of {title}"
    user_labels = tuple(output.label for outputs in by_model for output in outputs if output.label)
    return title if title.startswith(user_labels) else capitalized(title)


def caption_notes(drawing: Drawing, keys: Keys) -> list[str]:
    """Explain the marks of a drawing that have no legend. Some notes may be empty."""
    settings = drawing.call.settings
    notes = [
        traits_of(drawing.geom).caption(drawing.spec.style, drawing.context),
        describe_set_inputs(settings, keys.labels),
    ]
    confidence = settings["level"] if settings["se"] else None
    if confidence and drawing.target_column:
        notes.append(f"Observed means have {describe_fits(1, confidence)}")
        confidence = None
    notes += [describe_fits(source.n_averaged, confidence) for source in drawing.call.sources]
    if settings["fade"]:
        how = "Faded and hatched" if drawing.is_surface else "Faded"
        notes.append(f"{how} where far from the data.")
    return notes


def _rug_caption(rug: Drawing, drawings: Sequence[Drawing]) -> str:
    """Say what a rug shows, unless it is simply the rows of the plot's data."""
    calls = [drawing.call for drawing in drawings]
    is_reference = rug.spec.data is None and any(
        call.settings["reference"] is not None and call.reference.frame is not call.rows.full
        for call in calls
    )
    data = "the reference data" if is_reference else "the data"
    has_bars = rug.spec.style.get("kind") == "bins"
    if rug.call.rows.weights is not None:
        quantity = "summed weight" if rug.spec.settings.get("per") is None else "exposure"
        return f"{'The bars show' if has_bars else 'The rug shows'} the {quantity} of {data}."
    if has_bars:
        return f"The bars count the rows of {data}."
    return f"The rug shows {data}." if is_reference else ""
