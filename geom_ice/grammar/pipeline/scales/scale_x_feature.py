"""An x scale for each feature's panels."""

from collections.abc import Callable, Hashable, Mapping

import numpy as np
import pandas as pd
from plotnine import scale_x_continuous

from geom_ice._utils.columns import Array, floats, kind_of
from geom_ice._utils.examples import with_setup
from geom_ice.grammar.pipeline.scales.axes import kind_of_scale, positions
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
    {titanic}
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
        self.fallback: Scale = None  # the plot's own x scale, for the features that are not named
        self.by_panel: dict[int, Scale] = {}

    def transform_df(self, df: pd.DataFrame) -> pd.DataFrame:
        """Put another layer's positions on the scales of the panels that can show them."""
        if "PANEL" not in df:
            return df
        kinds = {panel: kind_of_scale(scale) for panel, scale in self.by_panel.items()}
        for name in df.columns.intersection(self.aesthetics):
            kind = kind_of(df[name].infer_objects())
            is_edge = kind == "number" and np.isinf(floats(df[name])).all()
            if kind in kinds.values() and df[name].dtype != object and not is_edge:
                df = df[df["PANEL"].astype(int).map(kinds) == kind].reset_index(drop=True)
        return self._convert(df, _to_positions)

    def inverse_df(self, df: pd.DataFrame) -> pd.DataFrame:
        return self._convert(df, _to_values) if "PANEL" in df else df

    def _convert(
        self, df: pd.DataFrame, convert: Callable[[Scale, pd.Series], Array]
    ) -> pd.DataFrame:
        for name in df.columns.intersection(self.aesthetics):
            converted = np.empty(len(df))
            for panel, rows in df.groupby("PANEL", observed=True).indices.items():
                converted[rows] = convert(self.by_panel[panel], df[name].iloc[rows])
            df[name] = converted
        return df


def _to_positions(scale: Scale, values: pd.Series) -> Array:
    """A value of another type than the panel's feature has no place in it."""
    kind = kind_of_scale(scale)
    if kind == "level" and values.dtype == object and values.isin(scale.final_limits).all():
        value_kind = "level"  # even if the levels are numbers
    else:
        values = values.infer_objects()
        value_kind = kind_of(values)
    if value_kind == "number" and kind != "number":  # it is a position already
        return floats(values)
    if value_kind != kind:
        return np.full(len(values), np.nan)
    if kind == "level":
        scale.train(values)
    if kind != "number":
        return positions(scale, values)
    numbers = floats(values)  # infinity stands for the edge of the panel
    return np.where(np.isinf(numbers), numbers, positions(scale, values))


def _to_values(scale: Scale, values: pd.Series) -> Array:
    is_number = kind_of_scale(scale) == "number"
    return np.asarray(scale.inverse(floats(values))) if is_number else floats(values)
