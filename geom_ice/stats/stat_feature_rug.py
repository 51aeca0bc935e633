from geom_ice.effects.distribution import DISTRIBUTION
from geom_ice.grammar.bases import Stat
from geom_ice.grammar.build.layer import RugLayer


class stat_feature_rug(Stat):
    """The stat of `geom_feature_rug`, which reads the reference data and predicts nothing."""

    STATISTIC = DISTRIBUTION
    LAYER = RugLayer
