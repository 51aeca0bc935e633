"""The lines that the examples in docstrings start with: imports, data and a fitted model."""

import inspect
from typing import TypeVar

T = TypeVar("T")

IMPORTS = ">>> from plotnine import *\n>>> from geom_ice import *\n"
BOOSTER = ">>> from sklearn.ensemble import HistGradientBoostingRegressor as Booster\n"
# By the placeholder that stands for them.
SETUPS = {
    "{titanic}": """\
>>> from geom_ice.data import titanic, titanic_forest
>>> forest = titanic_forest()""",
    "{diamonds}": f"""{BOOSTER}\
>>> from plotnine.data import diamonds
>>> gems = diamonds[::10].drop(columns=["x", "y", "z"])
>>> model = Booster(loss="gamma").fit(gems.drop(columns="price"), gems.price)""",
    "{texas}": f"""{BOOSTER}\
>>> from plotnine.data import txhousing
>>> houses = txhousing.dropna().astype({{"city": "category"}})
>>> model = Booster(loss="poisson").fit(houses[["city", "year", "month"]], houses.sales)""",
    "{penguin mass}": f"""{BOOSTER}\
>>> from plotnine.data import penguins
>>> birds = penguins.dropna()
>>> model = Booster().fit(birds.drop(columns="body_mass_g"), birds.body_mass_g)""",
    "{penguin species}": """\
>>> from sklearn.svm import SVC
>>> from sklearn.calibration import CalibratedClassifierCV
>>> from plotnine.data import penguins
>>> birds = penguins.dropna()
>>> model = CalibratedClassifierCV(SVC(gamma=0.02))
>>> model = model.fit(birds[["bill_length_mm", "bill_depth_mm"]], birds.species)""",
    "{diabetes}": """\
>>> from sklearn.datasets import load_diabetes
>>> from sklearn.kernel_ridge import KernelRidge
>>> from sklearn.pipeline import make_pipeline
>>> from sklearn.preprocessing import StandardScaler
>>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
>>> patients = X.assign(progression=y)
>>> ridge = KernelRidge(0.3, kernel="rbf", gamma=0.02)
>>> model = make_pipeline(StandardScaler(), ridge).fit(X, y)""",
    "{cars}": """\
>>> import statsmodels.formula.api as smf
>>> from plotnine.data import mpg
>>> ols = smf.ols("hwy ~ displ + drv", mpg).fit()""",
}


def with_examples(text: str) -> str:
    """Put the lines of a setup in place of its placeholder, such as `{titanic}`."""
    for placeholder, lines in SETUPS.items():
        text = text.replace(placeholder, IMPORTS + lines)
    return text


def with_setup(target: T) -> T:
    """Do the same in the docstring of a class or a function."""
    target.__doc__ = with_examples(inspect.cleandoc(target.__doc__ or ""))
    return target
