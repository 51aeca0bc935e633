"""Writes the caption, and the legend of marks that no scale explains, such as bands."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from plotnine import (
    geom_linerange,
    geom_path,
    geom_polygon,
    ggplot,
    guide_legend,
    scale_color_identity,
)

from geom_ice.calls.survival import has_survival_target
from geom_ice.effects.base.wording import describe_fits, describe_set_inputs
from geom_ice.grammar.columns import LACKS_INTERVAL, flag
from geom_ice.grammar.pipeline.drawing import Drawing, Keys
from geom_ice.grammar.pipeline.labels import Automatic, set_label
from geom_ice.grammar.plotnine_compat import Scale
from geom_ice.grammar.render.canvas import BAND_OPACITY
from geom_ice.grammar.traits import SWATCH, Swatch, traits_of

FADING = {"near the data": Swatch({"alpha": 1}), "far from the data": Swatch({"alpha": 0.35})}


def swatches(drawing: Drawing) -> dict[str, Swatch]:
    """Return the legend keys that explain a drawing's marks, by their text."""
    traits, settings = traits_of(drawing.geom), drawing.call.settings
    if not traits.DRAWS_ON_CANVAS:
        return {}
    keys = traits.swatches(drawing.spec.style, drawing.context)
    if settings["fade"]:
        keys |= {"no such rows": Swatch({"alpha": 0.35})} if drawing.is_surface else FADING
    caption = drawing.plot.labels.caption
    if settings["se"] and caption and not isinstance(caption, Automatic):
        is_spread = drawing.call.sources[0].n_averaged > 1 and not drawing.target_column
        text = f"{100 * settings['level']:g}% {'of the fits' if is_spread else 'confidence'}"
        band = Swatch({"alpha": BAND_OPACITY, "size": 0}, geom_polygon)
        bar = Swatch({"size": 0.55}, geom_linerange)
        keys[text] = band if issubclass(drawing.geom, geom_path) else bar
    return keys


def add_legend(plot: ggplot, drawings: Sequence[Drawing]) -> None:
    """Add a legend of the swatches. It is one line, so by default it lies under the panels."""
    plot.scales[:] = [scale for scale in plot.scales if SWATCH not in scale.aesthetics]
    texts = list(dict.fromkeys(text for each in drawings for text in each.context.swatches))
    if texts:
        is_default = plot.theme.getp("legend_position") == "right"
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
            _add_to_caption(plot, note)


def note_thinning(drawing: Drawing, n_drawn: int, n_curves: int) -> None:
    """Say so if only some of the curves are drawn."""
    if n_drawn < n_curves:
        note = f"{n_drawn:,} of {n_curves:,} curves are drawn, including the most extreme."
        _add_to_caption(drawing.plot, note)


def note_points(drawing: Drawing, points: pd.DataFrame, note: str) -> None:
    """Add an effect's own note, and explain observed means that lack an interval, or a value."""
    _add_to_caption(drawing.plot, note)
    if flag(points, LACKS_INTERVAL).any():
        _add_to_caption(drawing.plot, "Hollow points have too few rows for an interval.")
    is_binned_survival = has_survival_target(drawing.call.settings) and "n" in points
    if is_binned_survival and points["prediction"][points["n"] > 0].hasnans:
        _add_to_caption(drawing.plot, "A bin whose follow-up ends too early has no point.")


def _add_to_caption(plot: ggplot, note: str) -> None:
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
        notes.append(f"Observed means have {describe_fits(1, confidence)}")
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
    has_bars = rug.spec.style.get("kind") == "bins"
    if rug.call.rows.weights is not None:
        quantity = "summed weight" if rug.spec.settings.get("per") is None else "exposure"
        return f"{'The bars show' if has_bars else 'The rug shows'} the {quantity} of {data}."
    if has_bars:
        return f"The bars count the rows of {data}."
    return f"The rug shows {data}." if is_reference else ""
