from geom_ice.effects.distribution import DISTRIBUTION
from geom_ice.grammar.bases import Stat


class stat_feature_rug(Stat):
    """The stat of `geom_feature_rug`, which reads the reference data and predicts nothing."""

    STATISTIC = DISTRIBUTION
