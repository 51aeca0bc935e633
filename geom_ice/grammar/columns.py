"""The columns that a layer adds to its long frame for its geom, beside the computed variables.

Each can differ between the panels or the points of one drawing. With stat="identity" a geom gets
none of them.
"""

import pandas as pd

ON_LEVELS = "on_levels"  # whether a position is on a discrete scale
FEW_VALUES = "few_values"  # whether the feature is a number whose every value should be marked
# By axis: whether the point stands at "missing", past the numbers.
AT_MISSING = {"x": "missing_x", "y": "missing_y"}
LACKS_INTERVAL = "lacks_interval"  # whether an observed mean has too few rows for one
NO_EFFECT = "no_effect"  # the height of the line of no effect, on the panel's scale
OPACITY = "opacity"  # with fade=True, the share of its alpha that the point keeps
ROW_GROUP = "row_group"  # the group that a row is in, where `group` numbers the rows' curves
ZOOM = ("zoom_low", "zoom_high")  # where the y axis ends, if some marks run off it


def flag(data: pd.DataFrame, name: str) -> pd.Series:
    """Read a column of truth values, which are false wherever the frame lacks them."""
    return data[name].eq(True) if name in data else pd.Series(False, data.index)
