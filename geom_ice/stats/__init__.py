"""The stats. Each declares a statistic from `effects`."""

from .stat_ale import stat_ale
from .stat_ale2d import stat_ale2d
from .stat_feature_rug import stat_feature_rug
from .stat_ice import stat_ice
from .stat_mplot import stat_mplot
from .stat_observed import stat_observed
from .stat_pdp import stat_pdp
from .stat_pdp2d import stat_pdp2d

__all__ = [
    "stat_ale",
    "stat_ale2d",
    "stat_feature_rug",
    "stat_ice",
    "stat_mplot",
    "stat_observed",
    "stat_pdp",
    "stat_pdp2d",
]
