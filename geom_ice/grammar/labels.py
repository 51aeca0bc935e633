"""Axis titles, legend titles and a caption that say what is drawn; and names kept as plain text."""

import re
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

from plotnine import ggplot, label_value

from ..base.messages import capitalised, either
from ..effects.bands import band_wording
from ..effects.effect import VALUES
from ..effects.wording import quantity_of, shaped
from ..models.outputs import legend_title
from .drawing import Drawing
from .internals import Axis, DiscreteScale, Layout


class Automatic(str):
    """A label that we may replace, as opposed to one from labs()."""


def reserve_labels(plot: ggplot) -> None:
    """Keep plotnine from naming the axes after mappings. labs() overwrites these later."""
    for name in ("x", "y"):
        if getattr(plot.labels, name) is None:
            setattr(plot.labels, name, Automatic())


def literal(text: object) -> str:
    r"""Matplotlib reads what lies between two dollar signs as mathematics.

    >>> print(literal("$5 to $10"))
    \$5 to \$10
    """
    text = str(text)
    return text.replace("$", r"\$") if text.count("$") > 1 else text


def _literals(breaks: Sequence[object]) -> list[str]:
    return [literal(text) if text == text else "missing" for text in breaks]  # NaN is not itself


def _strips(width: int, details: Any) -> Any:
    details = details.copy()
    for name, value in details.variables.items():
        text = literal(value) if str(value) != "nan" else "missing"
        parts = text.replace(" & ", " &\n").splitlines() if len(text) > width else [text]
        details.variables[name] = "\n".join(_wrapped(part, width) for part in parts)
    return details


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def _letters(plot: ggplot, side: int, element: str, share: float) -> int:
    """About how many letters fit along a share of the figure's width (0) or height (1)."""
    points = 72 * share * plot.theme.getp("figure_size")[side]
    return max(12, int(points / (0.55 * plot.theme.getp((element, "size"), 11))))


def label_levels(plot: ggplot, layout: Layout) -> None:
    """Show levels as they are spelt and within their strips, unless the user has labelled them."""
    for scale in (*plot.scales, *layout.panel_scales_x, *layout.panel_scales_y):
        if isinstance(scale, DiscreteScale) and scale.labels is True:
            scale.labels = _literals
    labeller: Any = plot.facet.labeller
    for side, (name, count) in enumerate({"cols_labeller": "COL", "rows_labeller": "ROW"}.items()):
        if getattr(labeller, name) is label_value:
            width = _letters(plot, side, "strip_text", 0.8 / layout.layout[count].max())
            setattr(labeller, name, partial(_strips, width))


def set_labels(plot: ggplot, drawings: Sequence[Drawing]) -> None:
    """Fill in the labels that the user has not set."""
    main = [own for own in drawings if not own.statistic.is_marginal]
    labels = {"caption": _caption(main), "x": _title(main or drawings, "x")}
    if any(own.is_pair for own in drawings):
        labels["y"] = _title([own for own in main or drawings if own.is_pair], "y")
        expression = main[0].mapped("after_stat").get("fill", "prediction") if main else ""
        labels["fill"] = _wrapped(_quantity(main) if expression == "prediction" else expression, 20)
    elif main:
        labels["y"] = _wrapped(_title(main, "y"), _letters(plot, 1, "axis_title_y", 0.95))
    outputs = [output for own in main for model in own.study.models for output in model.outputs]
    titles = {"statistic": " ", "output": legend_title(outputs)}
    for own in main:
        labels |= {aesthetic: titles.get(key, key) for aesthetic, key in own.automatic.items()}
    for name, text in labels.items():
        if text and isinstance(getattr(plot.labels, name), Automatic | None):
            setattr(plot.labels, name, Automatic(literal(text)))


def _title(drawings: Sequence[Drawing], axis: Axis) -> str:
    expression = drawings[0].position(axis)
    if expression == "prediction":
        return _quantity(drawings)
    if expression not in (*VALUES, "quantile", "quantile2"):
        return str(expression)
    position = int(expression.endswith("2"))
    names = {str(names[position]) for own in drawings for names in own.spec.names}
    name = names.pop() if len(names) == 1 else ""
    return name if expression in VALUES else f"Quantile of {name or 'the feature'}"


def _quantity(drawings: Sequence[Drawing]) -> str:
    """What the statistics' numbers are."""
    modelled = [own for own in drawings if own.statistic.needs_model] or drawings
    quantity = quantity_of([model.outputs for own in modelled for model in own.study.models])
    if any(own.statistic.shows_target(own.study.settings) for own in drawings):
        quantity = re.sub("^predicted ", "mean ", quantity)
    features = {f[0].name: f[0] for own in drawings for f in own.study.feature_sets}
    wordings = []
    for own in modelled:
        settings = own.study.settings
        wordings.append(
            own.statistic.wording(shaped(quantity, settings, [*features.values()]), settings)
        )
    summary, *others = {own.statistic.summary_name(own.study.settings) for own in drawings}
    label = either(wordings)
    if summary and not others:
        label = f"{summary} of {label}"
    given = [
        output.label for own in modelled for model in own.study.models for output in model.outputs
    ]
    return label if label.startswith(tuple(filter(None, given))) else capitalised(label)


def _caption(drawings: Sequence[Drawing]) -> str:
    """Explain the marks that have no legend."""
    notes = []
    for own in drawings:
        settings = own.study.settings
        notes.append(own.flags.caption(own.spec.style))
        if settings["se"]:
            notes += [
                band_wording(model.spread_of, settings["level"]) for model in own.study.models
            ]
        if settings["fade"]:
            notes.append("Faded where far from the data.")
    return " ".join(dict.fromkeys(filter(None, notes)))
