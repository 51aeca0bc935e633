"""Writes the caption, and the legend of marks that no scale explains, such as bands."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from plotnine import coord_flip, geom_path, ggplot, guide_legend, scale_color_identity

from geom_ice.calls.survival import has_survival_target
from geom_ice.effects.base.wording import describe_fits, describe_set_inputs
from geom_ice.grammar.columns import LACKS_INTERVAL, flag
from geom_ice.grammar.pipeline.drawing import Drawing, Keys
from geom_ice.grammar.pipeline.labels import Automatic, set_label
from geom_ice.grammar.plotnine_compat import Scale
from geom_ice.grammar.traits import SWATCH, Swatch, traits_of

FAINT = Swatch({"alpha": 0.25})
FADING = {"near the data": Swatch({"alpha": 1}), "far from the data": FAINT}


def swatches(drawing: Drawing, below: Sequence[Drawing]) -> dict[str, Swatch]:
    """Return the legend keys that explain a drawing's marks, by their text."""
    traits = traits_of(drawing.geom)
    keys = traits.swatches(drawing.spec.style, drawing.context)
    is_explained = any(other.call.settings["fade"] for other in below)
    if drawing.call.settings["fade"] and traits.DRAWS_ON_CANVAS and not is_explained:
        keys |= {"no such rows": FAINT} if drawing.is_surface else FADING
    return keys


def add_legend(plot: ggplot, drawings: Sequence[Drawing]) -> None:
    """Add a legend of the swatches. It is one line, so by default it lies under the panels."""
    plot.scales[:] = [scale for scale in plot.scales if SWATCH not in scale.aesthetics]
    texts = list(dict.fromkeys(text for each in drawings for text in each.context.swatches))
    if texts:
        is_default = plot.theme.getp("legend_position") == "right"
        is_default &= not isinstance(plot.coordinates, coord_flip)  # long names leave no room
        guide: Any = guide_legend(order=99, position="bottom" if is_default else None)
        scale: Scale = scale_color_identity(name=" ", limits=texts, guide=guide)
        scale.aesthetics = [SWATCH]
        plot.scales.append(scale)


def set_caption(plot: ggplot, drawings: Sequence[Drawing], keys: Keys) -> None:
    if isinstance(plot.labels.caption, Automatic):  # from an earlier build of the same plot
        plot.labels.caption = None
    effects = [drawing for drawing in drawings if not drawing.spec.is_rug]
    for drawing in drawings:
        notes = [_rug_caption(drawing, effects)] if drawing.spec.is_rug else _notes(drawing, keys)
        for note in notes:
            add_to_caption(plot, note)
    lines = {each.spec.statistic.name: each for each in effects if _has_plain_lines(each)}
    if {"ICE", "PDP"} <= lines.keys() and _is_mean_of(lines["PDP"], lines["ICE"]):
        add_to_caption(plot, "Thin lines are single rows; a thick line is their mean.")


def _is_mean_of(line: Drawing, curves: Drawing) -> bool:
    ours, theirs = line.spec.settings, curves.spec.settings
    is_alike = all(ours.get(name) is theirs.get(name) for name in ("model", "at"))
    return is_alike and line.call.settings["summary"] == "mean" and not ours.get("ratio")


def _has_plain_lines(drawing: Drawing) -> bool:
    """Whether it draws lines of the plot's own rows, in their usual widths."""
    is_plain = drawing.spec.data is None and "size" not in drawing.spec.style
    return is_plain and issubclass(drawing.geom, geom_path)


def note_points(drawing: Drawing, points: pd.DataFrame, note: str) -> None:
    """Add an effect's own note, and explain observed means that lack an interval, or a value."""
    add_to_caption(drawing.plot, note)
    if flag(points, LACKS_INTERVAL).any():
        add_to_caption(drawing.plot, "Hollow points have too few rows for an interval.")
    is_binned_survival = has_survival_target(drawing.call.settings) and "n" in points
    if is_binned_survival and points["prediction"][points["n"] > 0].hasnans:
        add_to_caption(drawing.plot, "A bin whose follow-up ends too early has no point.")


def add_to_caption(plot: ggplot, note: str) -> None:
    """Add a sentence to the caption, unless it has it already or is the user's."""
    caption = (plot.labels.caption or "").replace(r"\$", "$")
    if note not in caption:
        set_label(plot, "caption", f"{caption} {note}".strip())


def _notes(drawing: Drawing, keys: Keys) -> list[str]:
    settings, traits = drawing.call.settings, traits_of(drawing.geom)
    notes = [
        traits.caption(drawing.spec.style, drawing.context),
        describe_set_inputs(settings, keys.labels),
    ]
    if sizes := drawing.call.rows.sample_sizes:
        notes.append("From a random sample of {:,} of {:,} rows.".format(*sizes))
    confidence = settings["level"] if settings["se"] else None
    if confidence and drawing.target_column:
        notes.append(describe_fits(1, confidence))
        confidence = None
    notes += [describe_fits(source.n_averaged, confidence) for source in drawing.call.sources]
    if settings["fade"] and not traits.DRAWS_ON_CANVAS:
        notes.append("Faded where far from the data.")
    return notes


def _rug_caption(rug: Drawing, drawings: Sequence[Drawing]) -> str:
    """Say what a rug shows, unless it is simply the rows of the plot's data."""
    calls = [drawing.call for drawing in drawings]
    is_reference = rug.spec.data is None and any(
        call.settings["reference"] is not None and call.reference.frame is not call.rows.full
        for call in calls
    )
    data = "the reference data" if is_reference else "the data"
    has_bars = rug.spec.style.get("kind") in ("bins", "histogram")
    if rug.call.rows.weights is not None:
        quantity = "summed weight" if rug.spec.settings.get("per") is None else "exposure"
        return f"{'The bars show' if has_bars else 'The rug shows'} the {quantity} of {data}."
    if has_bars:
        return f"Bars along the axis count the rows of {data}."
    return f"The rug shows {data}." if is_reference else ""
