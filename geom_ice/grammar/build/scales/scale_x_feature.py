"""An x scale for each feature's panels."""

from collections.abc import Callable, Hashable, Mapping

import numpy as np
import pandas as pd
from plotnine import scale_x_continuous

from geom_ice._utils.columns import Array, floats, kind_of
from geom_ice._utils.examples import with_setup
from geom_ice.grammar.build.scales.axes import kind_of_scale, positions
from geom_ice.grammar.plotnine_compat import Scale


@with_setup
class scale_x_feature(scale_x_continuous):
    """Give features their own x scales, in a plot that has a panel for each.

    Other layers in those panels go on the same scales.

    Parameters
    ----------
    scales : dict
        `{feature: scale}`, such as `{"fare": scale_x_log10()}`. Other features keep the default.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic[titanic.fare > 0], aes(y="survived"))
    ...     + stat_pdp(model=forest, feature=["age", "fare"])
    ...     + geom_feature_rug()
    ...     + scale_x_feature({"fare": scale_x_log10()})
    ... ).show()
    """

    def __init__(self, scales: Mapping[Hashable, Scale]) -> None:
        super().__init__()
        is_x = isinstance(scales, Mapping) and all(
            "x" in getattr(scale, "aesthetics", ()) for scale in scales.values()
        )
        if not is_x:
            raise TypeError(
                'scale_x_feature() takes x scales by feature, as in {"fare": scale_x_log10()}.'
            )
        self.scales = dict(scales)
        self.of_numbers: Scale = None  # the plot's own x scale, for the numeric features not named
        self.of_panels: dict[int, Scale] = {}

    def transform_df(self, df: pd.DataFrame) -> pd.DataFrame:
        """Put another layer's positions on their panels' scales, as numbers."""
        return self._by_panel(df, _placed)

    def inverse_df(self, df: pd.DataFrame) -> pd.DataFrame:
        return self._by_panel(df, _unplaced)

    def _by_panel(
        self, df: pd.DataFrame, convert: Callable[[Scale, pd.Series], Array]
    ) -> pd.DataFrame:
        if "PANEL" not in df:
            return df
        for name in df.columns.intersection(self.aesthetics):
            found = np.empty(len(df))
            for panel, rows in df.groupby("PANEL", observed=True).indices.items():
                found[rows] = convert(self.of_panels[panel], df[name].iloc[rows].infer_objects())
            df[name] = found
        return df


def _placed(scale: Scale, values: pd.Series) -> Array:
    """A value of another type than the panel's feature has no place in it."""
    kind, given = kind_of_scale(scale), kind_of(values)
    if given == "number" and kind != "number":  # it is a position already
        return floats(values)
    if given != kind:
        return np.full(len(values), np.nan)
    if kind == "level":
        scale.train(values)
    placed = positions(scale, values)
    return (
        np.where(np.isinf(floats(values)), floats(values), placed) if kind == "number" else placed
    )


def _unplaced(scale: Scale, values: pd.Series) -> Array:
    is_number = kind_of_scale(scale) == "number"
    return np.asarray(scale.inverse(floats(values))) if is_number else floats(values)
