from ..grammar.bases import EffectStat


class stat_feature_rug(EffectStat):
    """The stat of `geom_feature_rug`, which reads the reference data and predicts nothing."""

    STATISTIC = None
    GEOMS = ("feature_rug", "feature_rug")
