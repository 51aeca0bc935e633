"""Model explanations in the grammar of graphics: ICE, partial dependence and ALE for plotnine.

ggplot(df) + stat_ice(model=m, feature="age") + stat_pdp() + geom_feature_rug()
"""

from geom_ice import data as data
from geom_ice.analysis.bootstrap import bootstrap
from geom_ice.analysis.clusters import cluster_curves, unusual_curves
from geom_ice.analysis.interactions import h_statistic
from geom_ice.analysis.monotone import check_monotone
from geom_ice.analysis.ranking import rank_features
from geom_ice.analysis.regions import find_regions
from geom_ice.analysis.typical import typical
from geom_ice.analysis.what_if import what_if
from geom_ice.effects.ale import ale
from geom_ice.effects.ale2d import ale2d
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import PointStatistic, Statistic
from geom_ice.effects.explain import explain
from geom_ice.effects.ice import ice
from geom_ice.effects.mplot import mplot, observed_mean
from geom_ice.effects.partial_residuals import partial_residuals
from geom_ice.effects.pdp import pdp, pdp2d
from geom_ice.effects.result import Dependence, Diagnostics
from geom_ice.figures.autoplot import autoplot
from geom_ice.figures.interactions import plot_interactions
from geom_ice.figures.marginal import plot_marginal
from geom_ice.figures.overview import plot_overview
from geom_ice.figures.what_if import plot_what_if
from geom_ice.geoms.geom_feature_rug import geom_feature_rug
from geom_ice.geoms.geom_ice import geom_ice, geom_ice_centered, geom_ice_derivative
from geom_ice.geoms.geom_ice_point import geom_ice_point
from geom_ice.geoms.geom_ice_ribbon import geom_ice_ribbon
from geom_ice.geoms.geom_ice_violin import geom_ice_violin
from geom_ice.geoms.geom_pdp import geom_pdp
from geom_ice.geoms.geom_pdp_bar import geom_pdp_bar
from geom_ice.geoms.geom_pdp_contour import geom_pdp_contour
from geom_ice.geoms.geom_pdp_point import geom_pdp_point
from geom_ice.geoms.geom_pdp_tile import geom_pdp_tile
from geom_ice.grammar.bases import Geom, Stat
from geom_ice.grammar.pipeline.scales.scale_x_feature import scale_x_feature
from geom_ice.models.composed.contrast import contrast
from geom_ice.models.composed.difference import difference
from geom_ice.models.configured import pool
from geom_ice.models.linear import LinearModel
from geom_ice.models.model import Model
from geom_ice.models.outputs import Output, Quantity
from geom_ice.models.registry import register_model
from geom_ice.settings.as_model import as_model
from geom_ice.stats import (
    stat_ale,
    stat_ale2d,
    stat_ice,
    stat_mplot,
    stat_observed,
    stat_partial_residuals,
    stat_pdp,
    stat_pdp2d,
)

__version__ = "0.4.0"
__all__ = [
    "Dependence",
    "Diagnostics",
    "Effect",
    "Geom",
    "LinearModel",
    "Model",
    "Output",
    "PointStatistic",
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
    "partial_residuals",
    "pdp",
    "pdp2d",
    "plot_interactions",
    "plot_marginal",
    "plot_overview",
    "plot_what_if",
    "pool",
    "rank_features",
    "register_model",
    "scale_x_feature",
    "stat_ale",
    "stat_ale2d",
    "stat_ice",
    "stat_mplot",
    "stat_observed",
    "stat_partial_residuals",
    "stat_pdp",
    "stat_pdp2d",
    "typical",
    "unusual_curves",
    "what_if",
]
