"""Axis titles, legend titles and a caption that say what is drawn."""

import re
from collections.abc import Hashable, Mapping, Sequence

from plotnine import ggplot

from geom_ice._utils.messages import capitalised, either
from geom_ice.effects.base.bands import band_wording
from geom_ice.effects.base.effect import VALUES
from geom_ice.effects.base.wording import quantity_of, set_inputs, shaped
from geom_ice.grammar.build.drawing import Drawing
from geom_ice.grammar.build.expressions import named_by
from geom_ice.grammar.build.legend import Legend
from geom_ice.grammar.plotnine_compat import AXES, Axis
from geom_ice.grammar.render.text import literal, wrapped
from geom_ice.models.outputs import legend_title


class Automatic(str):
    """A label that we may replace, as opposed to one from labs()."""


def reserve_labels(plot: ggplot) -> None:
    """Keep plotnine from naming the axes after mappings. labs() overwrites these later."""
    for name in ("x", "y"):
        if getattr(plot.labels, name) is None:
            setattr(plot.labels, name, Automatic())


def set_labels(plot: ggplot, drawings: Sequence[Drawing], legend: Legend) -> None:
    """Fill in the labels that the user has not set."""
    main = [own for own in drawings if not own.statistic.is_marginal]
    labels = {"caption": _caption(drawings, legend), "x": _title(main or drawings, "x", legend)}
    if main or drawings[0].is_pair:
        labels["y"] = _title(main or drawings, "y", legend)
    titles = {"statistic": " ", "output": _variable(main, "output", legend)}
    for own in main:
        labels |= {aesthetic: titles.get(key, key) for aesthetic, key in own.automatic.items()}
        late = {"fill": "prediction"} if own.is_surface else {}
        for aesthetic, expression in (late | own.mapped("after_stat")).items():
            if aesthetic not in AXES and str(expression) in (*VALUES, "prediction"):
                title = _variable(main, expression, legend)
                labels[aesthetic] = wrapped(title, 14)
                _release(plot, aesthetic, expression)
        for aesthetic, expression in own.spec.mapping.items():
            column, _ = named_by(expression) or (None, False)
            if (
                aesthetic not in AXES
                and isinstance(column, str)
                and (column in {*legend.names, *legend.set_inputs} or "$" in column)
            ):
                labels[aesthetic] = legend.names.get(column, column)
                _release(plot, aesthetic, expression)
    for name, text in labels.items():
        if text and isinstance(getattr(plot.labels, name, ""), Automatic | None):
            setattr(plot.labels, name, Automatic(literal(text)))


def _release(plot: ggplot, aesthetic: str, expression: object) -> None:
    """Let go of a title that plotnine has only copied from the mapping."""
    if isinstance(expression, str) and getattr(plot.labels, aesthetic, None) == expression:
        setattr(plot.labels, aesthetic, None)


def _title(drawings: Sequence[Drawing], axis: Axis, legend: Legend) -> str:
    expression = str(drawings[0].position(axis))
    if reordered := re.fullmatch(r"(?:reorder|factor)\((value2?)\b.*\)", expression):
        expression = reordered[1]
    return _variable(drawings, expression, legend)


def _variable(drawings: Sequence[Drawing], expression: str, legend: Legend) -> str:
    """The name of a computed variable; any other expression speaks for itself."""
    if expression == "prediction":
        return _quantity(drawings, legend.names)
    if expression == "output":
        outputs = [
            own for drawing in drawings for model in drawing.study.models for own in model.outputs
        ]
        title = legend_title(outputs)
        return legend.names.get(title, title)
    if expression not in (*VALUES, "quantile", "quantile2"):
        return expression
    position = int(expression.endswith("2"))
    names = {own[position] for drawing in drawings for own in drawing.spec.names if own[position:]}
    name = legend.feature_text(names.pop()) if len(names) == 1 else ""
    return name if expression in VALUES else f"Quantile of {name or 'the feature'}"


def _quantity(drawings: Sequence[Drawing], names: Mapping[Hashable, str]) -> str:
    """What the statistics' numbers are."""
    modelled = [own for own in drawings if own.statistic.needs_model] or drawings
    models = [model.outputs for own in modelled for model in own.study.models]
    quantity = quantity_of(models, names)
    if any(own.statistic.target_column(own.study.settings) for own in drawings):
        quantity = re.sub("^predicted ", "mean ", quantity)
    features = list({f[0].name: f[0] for own in drawings for f in own.study.feature_sets}.values())
    label = either(
        own.statistic.wording(
            shaped(quantity, own.study.settings, features, names), own.study.settings
        )
        for own in modelled
    )
    summary, *others = {own.statistic.summary_name(own.study.settings) for own in drawings}
    if summary and not others:
        label = f"{summary} of {label}"
    given = tuple(output.label for outputs in models for output in outputs if output.label)
    return label if label.startswith(given) else capitalised(label)


def _rug_caption(rug: Drawing, drawings: Sequence[Drawing]) -> str:
    """Say what the rug shows, unless it is simply the rows of the plot's data."""
    studies = [drawing.study for drawing in drawings if not drawing.statistic.is_marginal]
    is_reference = rug.spec.data is None and any(
        study.settings["reference"] is not None and study.reference.frame is not study.whole
        for study in studies
    )
    source = "the reference data" if is_reference else "the data"
    if rug.study.weights is not None:
        quantity = "summed weight" if rug.spec.settings.get("per") is None else "exposure"
        return f"The margin shows the {quantity} of {source}."
    if rug.spec.style.get("kind") == "bins":
        return f"The margin counts the rows of {source}."
    return f"The margin shows {source}." if is_reference else ""


def _caption(drawings: Sequence[Drawing], legend: Legend) -> str:
    """Explain the marks that have no legend."""
    notes = []
    for own in drawings:
        settings = own.study.settings
        if own.statistic.is_marginal:
            notes.append(_rug_caption(own, drawings))
        notes.append(own.traits.caption(own.spec.style, own.context))
        notes.append(set_inputs(settings, legend.names))
        if settings["se"] and own.statistic.target_column(settings):
            notes.append(f"Observed means have {band_wording(0, settings['level'])}")
        elif settings["se"]:
            notes += [
                band_wording(model.spread_of, settings["level"]) for model in own.study.models
            ]
        if settings["fade"]:
            how = "Faded and hatched" if own.is_surface else "Faded"
            notes.append(f"{how} where far from the data.")
    return " ".join(dict.fromkeys(filter(None, notes)))
