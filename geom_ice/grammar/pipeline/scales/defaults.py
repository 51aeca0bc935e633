"""Default palettes, and the labels of the breaks of every scale."""

from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from mizani.transforms import identity_trans
from plotnine import ggplot, scale_fill_gradient2

from geom_ice._utils.messages import short_texts
from geom_ice.grammar.pipeline.drawing import KEYS, Drawing, Keys
from geom_ice.grammar.pipeline.groups import EvaluatedRows, is_discrete
from geom_ice.grammar.pipeline.scales.axes import kind_of_scale, round_breaks
from geom_ice.grammar.plotnine_compat import DiscreteScale, panel_scales, transform_of
from geom_ice.grammar.render.text import MISSING, abbreviated, literal
from geom_ice.grammar.render.theme import discrete_scale
from geom_ice.grammar.traits import SWATCH


def add_color_scales(drawing: Drawing, rows: EvaluatedRows, others: Set[tuple[str, str]]) -> None:
    """Add our palettes for the colours that a drawing maps and that have no scale."""
    scales = drawing.plot.scales
    maps_levels = {name: _maps_to_levels(drawing, rows, name) for name in ("color", "fill")}
    for name, other in (("color", "fill"), ("fill", "color")):
        # Another package's layer may show the same groups by the other aesthetic.
        follows = maps_levels[other] and (name, str(drawing.spec.mapping.get(other))) in others
        if (maps_levels[name] or follows) and not scales.get_scales(name):
            scales.append(discrete_scale(name, drawing.context.theme))
    is_signed = drawing.is_surface and drawing.no_effect_at is not None
    if is_signed and not scales.get_scales("fill"):
        scales.append(scale_fill_gradient2(low="#2166AC", mid="#FFFFFF", high="#B2182B"))


def _maps_to_levels(drawing: Drawing, rows: EvaluatedRows, aesthetic: str) -> bool:
    if aesthetic in (*drawing.automatic, *drawing.level_aesthetics):
        return True
    late = str(drawing.mapped("after_stat").get(aesthetic))
    if late in (*KEYS, "predicted_class") or (late == "value" and drawing.lists_values):
        return True
    aesthetics = rows.by_series[0].aesthetics
    return aesthetic in aesthetics and is_discrete(aesthetics[aesthetic])


def label_scales(plot: ggplot, drawings: Sequence[Drawing], keys: Keys) -> None:
    """Label the breaks of every scale that the user has not labelled."""
    key_of_aesthetic: dict[str, str] = {}
    for drawing, key in product(drawings, KEYS):
        key_of_aesthetic |= drawing.automatic
        key_of_aesthetic |= dict.fromkeys(keys.mapped_to(drawing, key), key)
    for scale in (*plot.scales, *panel_scales(plot, "x"), *panel_scales(plot, "y")):
        if scale.labels is not True or SWATCH in scale.aesthetics:
            continue
        if isinstance(scale, DiscreteScale):
            shown = key_of_aesthetic.get(scale.aesthetics[0])
            texts = {v: keys.text(shown, v) for v in keys.levels[shown]} if shown else {}
            scale.labels = partial(_level_labels, texts)
        elif kind_of_scale(scale) == "number":
            scale.labels = partial(_number_labels, transform_of(scale).format)
            is_linear = isinstance(transform_of(scale), identity_trans)
            if is_linear and scale.breaks is True and "y" in scale.aesthetics:
                scale.breaks = round_breaks  # plotnine's own can leave an axis only two


def _level_labels(texts: Mapping[Hashable, str], breaks: Sequence[Hashable]) -> list[str]:
    shown = [MISSING if pd.isna(level) is True else texts.get(level, level) for level in breaks]
    return list(map(literal, short_texts(shown)))


def _number_labels(usual: Callable[[Any], Sequence[str]], breaks: Sequence[float]) -> Sequence[str]:
    """Abbreviate from five figures up, so that years stay whole, and only if nothing is lost."""
    values = np.asarray(breaks, dtype=float)
    are_round = all(np.isclose(float(f"{value:.4g}"), value, rtol=1e-9) for value in values)
    are_large = 1e4 <= np.abs(values).max(initial=0) < 1e15
    return list(map(abbreviated, values)) if are_large and are_round else usual(breaks)
