"""Model explanations in the grammar of graphics: ICE, partial dependence and ALE for plotnine.

ggplot(df) + stat_ice(model=m, feature="age") + stat_pdp() + geom_feature_rug()
"""

from . import data as data
from .analysis.bootstrap import bootstrap
from .analysis.clusters import cluster_curves
from .analysis.interactions import h_statistic
from .analysis.monotone import check_monotone
from .analysis.ranking import rank_features
from .analysis.regions import find_regions
from .effects.ale import ale, ale2d
from .effects.as_model import as_model
from .effects.dependence import Dependence, Diagnostics
from .effects.effect import Effect
from .effects.explain import explain
from .effects.ice import ice
from .effects.mplot import mplot
from .effects.observed import observed_mean
from .effects.pdp import pdp, pdp2d
from .effects.question import Question
from .effects.statistic import Statistic
from .figures.autoplot import autoplot
from .figures.interactions import plot_interactions
from .figures.marginal import plot_marginal
from .figures.overview import plot_overview
from .geoms.geom_feature_rug import geom_feature_rug
from .geoms.geom_ice import geom_ice
from .geoms.geom_ice_centered import geom_ice_centered
from .geoms.geom_ice_derivative import geom_ice_derivative
from .geoms.geom_ice_point import geom_ice_point
from .geoms.geom_ice_ribbon import geom_ice_ribbon
from .geoms.geom_ice_violin import geom_ice_violin
from .geoms.geom_pdp import geom_pdp
from .geoms.geom_pdp_bar import geom_pdp_bar
from .geoms.geom_pdp_contour import geom_pdp_contour
from .geoms.geom_pdp_point import geom_pdp_point
from .geoms.geom_pdp_tile import geom_pdp_tile
from .grammar.bases import Stat
from .grammar.scale_x_feature import scale_x_feature
from .models.contrast import contrast
from .models.difference import difference
from .models.model import Model
from .models.outputs import Output, Quantity
from .models.registry import register_model
from .stats import stat_ale, stat_ale2d, stat_ice, stat_mplot, stat_observed, stat_pdp, stat_pdp2d

__all__ = [
    "Dependence",
    "Diagnostics",
    "Effect",
    "Model",
    "Output",
    "Quantity",
    "Question",
    "Stat",
    "Statistic",
    "ale",
    "ale2d",
    "as_model",
    "autoplot",
    "bootstrap",
    "check_monotone",
    "cluster_curves",
    "contrast",
    "difference",
    "explain",
    "find_regions",
    "geom_feature_rug",
    "geom_ice",
    "geom_ice_centered",
    "geom_ice_derivative",
    "geom_ice_point",
    "geom_ice_ribbon",
    "geom_ice_violin",
    "geom_pdp",
    "geom_pdp_bar",
    "geom_pdp_contour",
    "geom_pdp_point",
    "geom_pdp_tile",
    "h_statistic",
    "ice",
    "mplot",
    "observed_mean",
    "pdp",
    "pdp2d",
    "plot_interactions",
    "plot_marginal",
    "plot_overview",
    "rank_features",
    "register_model",
    "scale_x_feature",
    "stat_ale",
    "stat_ale2d",
    "stat_ice",
    "stat_mplot",
    "stat_observed",
    "stat_pdp",
    "stat_pdp2d",
]
