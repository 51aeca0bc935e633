"""Draws the README's picture of six figures, as range.png in the current folder."""

import statsmodels.api as sm
import statsmodels.formula.api as smf
from plotnine import (
    aes,
    after_stat,
    element_text,
    ggplot,
    labs,
    scale_color_cmap_d,
    theme,
    theme_bw,
)
from plotnine.data import diamonds, mpg, penguins, txhousing
from sklearn.ensemble import HistGradientBoostingRegressor as Booster

import geom_ice as gi
from geom_ice.data import titanic, titanic_forest

gems = diamonds[::10]
prices = Booster(loss="gamma").fit(gems[["carat", "cut", "color", "clarity"]], gems["price"])
curves = (
    ggplot(gems, aes(y="price", color="clarity"))
    + gi.stat_ice(model=prices, feature="carat")
    + scale_color_cmap_d()
    + labs(title="A curve for each row", caption="")
)

houses = txhousing.dropna().astype({"city": "category"})
sales = Booster(loss="poisson").fit(houses[["city", "year", "month"]], houses["sales"])
pair = (
    ggplot(houses)
    + gi.stat_pdp2d(model=sales, features=("year", "month"), observed="sales")
    + labs(title="Two features together", fill="House\nsales")
)

birds = penguins.dropna()
mass = Booster().fit(birds.drop(columns="body_mass_g"), birds["body_mass_g"])
faded = (
    ggplot(birds, aes(color="species"))
    + gi.stat_ice(model=mass, feature="flipper_length_mm", fade=True, show_legend={"swatch": False})
    + gi.geom_feature_rug()
    + labs(title="Faded where no such rows exist", x="Flipper (mm)", y="Predicted mass (g)")
)

ols = smf.ols("hwy ~ displ + drv", mpg).fit()
fit = (
    ggplot(mpg, aes(y="hwy"))
    + gi.stat_mplot(model=ols, feature="displ", n_bins=10)
    + gi.stat_observed(se=True)
    + labs(title="Does the model fit?", x="Engine (l)", y="Miles per gallon", caption="")
)

boy = titanic.query("sex == 'male' and pclass == 2 and age == 25 and parch > 0")[:1]
one_row = gi.plot_what_if(titanic_forest(), boy, titanic, "age", threshold=0.5, observed="survived")
one_row += labs(title="What would change one decision?", caption="")

hearts = sm.datasets.heart.load_pandas().data.round().astype(int)
cox = smf.phreg("survival ~ age", hearts, status="censors").fit()
over_time = aes(x=after_stat("output"), color=after_stat("value"))
survival = (
    ggplot(hearts)
    + gi.stat_pdp(over_time, model=cox, feature="age", grid=[30, 45, 60], times=range(0, 1500, 10))
    + labs(title="Adjusted survival curves", x="Days after a heart transplant")
)

look = theme_bw(base_size=10) + theme(figure_size=(13, 6.8), plot_title=element_text(ha="left"))
picture = ((curves | pair | faded) / (fit | one_row | survival)) & look
picture.save("range.png", dpi=110)
