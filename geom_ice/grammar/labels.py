"""Axis titles, legend titles and a caption that say what is drawn; and names kept as plain text."""

import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

from plotnine import ggplot
from plotnine.facets.labelling import label_value
from plotnine.scales.scale_discrete import scale_discrete

from ..effects.wording import capitalised, either, quantity, shaped, summary_name
from .part import Part


class Automatic(str):
    """A label that we may replace, as opposed to one from labs()."""


def reserve_labels(plot: ggplot) -> None:
    """Keep plotnine from naming the axes after mappings. labs() overwrites these later."""
    for name in ("x", "y"):
        if getattr(plot.labels, name) is None:
            setattr(plot.labels, name, Automatic())


def literal(text: Any) -> str:
    r"""Matplotlib reads what lies between two dollar signs as mathematics.

    >>> print(literal("$5 to $10"))
    \$5 to \$10
    """
    text = str(text)
    return text.replace("$", r"\$") if text.count("$") > 1 else text


def _literals(breaks: Sequence[Any]) -> list[str]:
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


def label_levels(plot: ggplot, layout: Any) -> None:
    """Show levels as they are spelt and within their strips, unless the user has labelled them."""
    for scale in (*plot.scales, *layout.panel_scales_x, *layout.panel_scales_y):
        if isinstance(scale, scale_discrete) and scale.labels is True:
            scale.labels = _literals
    labeller: Any = plot.facet.labeller
    for side, (name, count) in enumerate({"cols_labeller": "COL", "rows_labeller": "ROW"}.items()):
        if getattr(labeller, name) is label_value:
            width = _letters(plot, side, "strip_text", 0.8 / layout.layout[count].max())
            setattr(labeller, name, partial(_strips, width))


def set_labels(plot: ggplot, parts: Sequence[Part]) -> None:
    """Fill in the labels that the user has not set."""
    computing = [part for part in parts if part.statistic]
    labels = {"x": _feature_label(parts, "x"), "caption": _caption(computing)}
    if any(part.is_pair for part in parts):
        labels["y"] = _feature_label([part for part in parts if part.is_pair], "y")
        labels["fill"] = _wrapped(_quantity_label(computing, "fill"), 20)
    else:
        room = _letters(plot, 1, "axis_title_y", 0.95)
        labels["y"] = _wrapped(_quantity_label(computing, "y"), room)
    for part in computing:
        classes = all(o.level is not None for m in part.source.meanings for o in m.outputs)
        titles = {"statistic": " ", "output": "class" if classes else "output"}
        labels |= {aesthetic: titles.get(key, key) for aesthetic, key in part.automatic.items()}
    for name, text in labels.items():
        if text and isinstance(getattr(plot.labels, name), Automatic | None):
            setattr(plot.labels, name, Automatic(literal(text)))


def _feature_label(parts: Sequence[Part], axis: str) -> str:
    names = {str(t["xy".index(axis)].name) for part in parts for t in part.source.targets}
    name = names.pop() if len(names) == 1 else ""
    expression = parts[0].spec.mapping._calculated.get(axis, "value")
    if expression == "quantile":
        return f"Quantile of {name or 'the feature'}"
    return name if expression in ("value", "value2") else str(expression)


def _quantity_label(parts: Sequence[Part], aesthetic: str) -> str:
    if not parts:
        return ""
    expression = parts[0].spec.mapping._calculated.get(aesthetic, "prediction")
    if expression != "prediction":
        return str(expression)
    name = quantity([meaning for part in parts for meaning in part.source.meanings])
    if name.startswith("predicted ") and any("observed" in p.values("statistic") for p in parts):
        name = name.replace("predicted", "mean", 1)
    features = list({t[0].name: t[0] for part in parts for t in part.source.targets}.values())
    label = either(
        shaped(name, part.spec.stat.STATISTIC.name, part.source.settings, features)
        for part in parts
    )
    if all(part.is_pair and part.values("statistic") == ["ALE"] for part in parts):
        label = f"interaction effect on {name}"
    summaries = {summary_name(part.source.settings["summary"]) for part in parts}
    if len(summaries) == 1 and summaries != {"mean"}:
        label = f"{summaries.pop()} of {label}"
    return capitalised(label)


def _caption(parts: Sequence[Part]) -> str:
    """Explain the marks that have no legend."""
    notes = []
    for part in parts:
        settings = part.source.settings
        if hasattr(part.geom, "caption"):
            notes.append(part.geom.caption(part.spec.style))
        if settings["se"]:
            notes.append(f"{100 * settings['level']:g}% confidence intervals.")
        if settings["fade"]:
            notes.append("Faded where far from the data.")
    return " ".join(dict.fromkeys(notes))
