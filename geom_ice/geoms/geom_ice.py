from typing import Any

import numpy as np
import pandas as pd

from geom_ice.geoms.base import FEW_CURVES, CurveGeom, curves_alike, is_on_levels
from geom_ice.grammar.columns import FEW_VALUES, OPACITY, flag
from geom_ice.grammar.pipeline.thinning import SMALL_SHARE
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.theme import SLATE, alpha_for_count, blend, rgba
from geom_ice.stats import stat_ice

BOLD_SIZE = 0.9
PALENESS = 0.42  # of a crowd of curves under a summary


class geom_ice(CurveGeom):
    """ICE curves, one for each row, also across categories.

    The more curves a panel has, the fainter they are, and under a summary they are paler, unless
    `alpha` is set. A small group is drawn last, as strongly as if it were alone.

    Examples
    --------
    {penguin mass}
    >>> (
    ...     ggplot(birds, aes(y="body_mass_g", color="species"))
    ...     + geom_ice(model=model, feature="flipper_length_mm", fade=True)
    ...     + geom_feature_rug()
    ... ).show()
    """

    STAT = stat_ice
    DEFAULT_AES = {"alpha": 1, "color": SLATE, "fill": None, "linetype": "solid", "size": 0.35}
    THEME_COLOR = "muted"

    def use_defaults(self, data: pd.DataFrame, aes_modifiers: dict[str, Any]) -> pd.DataFrame:
        if "PANEL" in data:  # legend keys have no panel
            n_curves = data["n_curves"] = curves_alike(data)
            is_chosen = self.context.over_curves and (n_curves <= FEW_CURVES).all()
            if is_chosen and not {"color", "fill"} & {*data, *self.aes_params}:
                data["color"] = self.context.theme.ink
            if "alpha" not in data:
                crowding = np.where(n_curves > FEW_CURVES, data["PANEL"].nunique(), 1)
                data["alpha"] = alpha_for_count(n_curves * crowding)  # small panels fill sooner
            if "size" not in data:
                in_crowd = self.context.has_summary and n_curves.max() > FEW_CURVES
                bold = BOLD_SIZE / 2 if in_crowd else BOLD_SIZE  # or it would pass for a summary
                size = np.where(n_curves <= FEW_CURVES, bold, self.DEFAULT_AES["size"])
                data["size"] = size * self.context.theme.size_factor
        return super().use_defaults(data, aes_modifiers)

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        colors = rgba(data["color"], data["alpha"])
        if OPACITY in data:
            # Faded parts are paler, or those that overlap would add up to a solid line. They are
            # also thinner, or in gray they would look like a paler group.
            strength = data[OPACITY].to_numpy()
            colors = blend(colors, canvas.theme.paper, 1 - strength)
            data = data.assign(size=data["size"] * (1 + strength) / 2)
        elif self.context.has_summary and not {"color", "alpha"} & self.aes_params.keys():
            is_crowd = data["n_curves"] > max(FEW_CURVES, SMALL_SHARE * data["n_curves"].max())
            colors = blend(colors, canvas.theme.paper, PALENESS * is_crowd)
        canvas.lines(data, colors, shuffle=True)

        is_few_on_levels = is_on_levels(data) and data["group"].nunique() <= FEW_CURVES
        if flag(data, FEW_VALUES).all() or is_few_on_levels:
            colors[:, 3] = colors[:, 3].clip(0.5)
            canvas.dots(data, colors, 1.8 * canvas.theme.size_factor + 3.5 * data["size"].max())

    def key_overrides(self, key: pd.Series, layer: Layer) -> dict[str, Any]:
        # One faint, thin line would be hard to see.
        bold = {"alpha": 1, "size": max(BOLD_SIZE, 2 * key["size"])}
        return {name: value for name, value in bold.items() if name not in layer.mapping}


class geom_ice_centered(geom_ice):
    """ICE curves that start from zero, which shows where their shapes differ: `center=True`.

    Examples
    --------
    {titanic}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + geom_ice_centered(model=forest, feature="age")
    ...     + geom_feature_rug()
    ... ).show()
    """

    PRESETS = {"center": True}


class geom_ice_derivative(geom_ice):
    """The slopes of ICE curves, which coincide unless there is an interaction: `derivative=True`.

    Examples
    --------
    {diabetes}
    >>> (
    ...     ggplot(patients, aes(y="progression"))
    ...     + geom_ice_derivative(model=model, feature="bmi")
    ...     + geom_pdp()
    ...     + geom_feature_rug()
    ... ).show()
    """

    HIDDEN_SETTINGS = {"ratio"}
    PRESETS = {"derivative": True}
