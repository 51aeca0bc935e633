"""The stats. Each declares a statistic from `effects`."""

from geom_ice.stats.stat_ale import stat_ale
from geom_ice.stats.stat_ale2d import stat_ale2d
from geom_ice.stats.stat_feature_rug import stat_feature_rug
from geom_ice.stats.stat_ice import stat_ice
from geom_ice.stats.stat_mplot import stat_mplot
from geom_ice.stats.stat_observed import stat_observed
from geom_ice.stats.stat_pdp import stat_pdp
from geom_ice.stats.stat_pdp2d import stat_pdp2d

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
