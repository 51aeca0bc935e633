"""Each peer asked the same question, and its answer in the same shape."""

from io import BytesIO

import dalex
import effector
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import PyALE
from pdpbox.pdp import PDPIsolate
from sklearn.inspection import PartialDependenceDisplay, partial_dependence
from woodelf.pdp import woodelf_pdp


def on_arrays(model, data):
    return lambda array: model.predict(pd.DataFrame(array, columns=data.columns))


def sklearn_ice(model, data, feature, grid):
    options = {"custom_values": {feature: grid}, "method": "brute", "kind": "individual"}
    return partial_dependence(model, data, [feature], **options)["individual"][0]


def pdpbox_ice(model, data, feature, grid):
    options = {"n_classes": 0, "cust_grid_points": list(grid)}
    found = PDPIsolate(model, data.copy(), list(data), feature, feature, **options)
    return found.results[0].ice_lines.to_numpy()


def dalex_ice(model, data, feature, grid):
    explainer = dalex.Explainer(model, data, verbose=False, precalculate=False)
    options = {"variable_splits": {feature: grid}, "variable_splits_with_obs": False}
    found = explainer.predict_profile(data, variables=[feature], verbose=False, **options)
    return found.result["_yhat_"].to_numpy().reshape(len(data), -1)


def effector_ice(model, data, feature, grid):
    compute, column = effector.global_effect_pdp.ice_vectorized, list(data).index(feature)
    return compute(on_arrays(model, data), None, data.to_numpy(), grid, column).T


ICE = {
    "scikit-learn": sklearn_ice,
    "PDPbox": pdpbox_ice,
    "dalex": dalex_ice,
    "effector": effector_ice,
}


def sklearn_figure(model, data, features, **options):
    """Saves a PNG of the size that plotnine's has, and returns the partial dependence."""
    display = PartialDependenceDisplay.from_estimator(
        model, data, features, method="brute", **options
    )
    display.figure_.savefig(BytesIO(), format="png", dpi=100)
    plt.close("all")
    return [result["average"][0] for result in display.pd_results]


def woodelf(model, data):
    """For each feature, its points and the partial dependence at them."""
    means, points = woodelf_pdp(model, data, k=100, centered=False, accurate=True, verbose=False)
    return {name: (points[name].to_numpy(), np.asarray(means[name])) for name in data}


def effector_ale(model, data, feature):
    effect = effector.ALE(data.to_numpy(), on_arrays(model, data), nof_instances="all")
    column, points = list(data).index(feature), np.linspace(*data[feature].agg(["min", "max"]), 21)
    effect.fit(column, binning_method=effector.axis_partitioning.Fixed(20), centering=False)
    return points, effect.eval(column, points, centering=False)


def pyale(model, data, feature):
    found = PyALE.ale(data, model, [feature], "continuous", 20, include_CI=False, plot=False)
    return found.index.to_numpy(), found["eff"].to_numpy()


def effector_regions(model, data, feature):
    options = {"nof_instances": "all", "schema": {"feature_names": list(data)}}
    effect = effector.PDP(data.to_numpy(), on_arrays(model, data), **options)
    return effect.find_regions(list(data).index(feature))
