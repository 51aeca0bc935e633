"""Every layer's shortest call on five data sets, in three settings.

    python tests/figures/contact_sheet.py FOLDER [DATA SET ...]

writes a sheet for each data set and setting, to look at. `test_legibility.py` checks their text.
"""

import sys
import warnings
from functools import cache
from io import BytesIO
from pathlib import Path

import plotnine as p9
from plotnine.data import diamonds, mpg, penguins, txhousing
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import geom_ice as gi
from geom_ice.data import titanic

# The data, its target, and two numbers, a number with few values, and levels.
DATA_SETS = {
    "titanic": (titanic, "survived", ("age", "fare", "parch", "embarked")),
    "diamonds": (
        diamonds[::9].drop(columns=["x", "y", "z"]),
        "price",
        ("carat", "depth", "table", "cut"),
    ),
    "txhousing": (
        txhousing.dropna()[["city", "year", "month", "listings", "sales", "median"]],
        "median",
        ("listings", "sales", "year", "city"),
    ),
    "mpg": (mpg.drop(columns=["model", "cty"]), "hwy", ("displ", "cyl", "year", "manufacturer")),
    "penguins": (penguins.dropna(), "species", ("bill_length_mm", "body_mass_g", "year", "island")),
}
DARK = p9.theme(
    text=p9.element_text(color="#EEEEEE"),
    axis_text=p9.element_text(color="#CCCCCC"),
    strip_text=p9.element_text(color="#EEEEEE"),
    plot_background=p9.element_rect(fill="#1B1E24", color="#1B1E24"),
    panel_grid=p9.element_line(color="#363B45"),
    panel_grid_major=p9.element_line(color="#363B45"),
    panel_grid_minor=p9.element_blank(),
    figure_size=(13.33, 7.5),
)
SETTINGS = {
    "default": p9.theme_gray(),
    "column": p9.theme_bw(base_size=8) + p9.theme(figure_size=(85 / 25.4, 2.6)),
    "slide": p9.theme_minimal(base_size=20) + DARK,
}


@cache
def fitted(name):
    data, target, _ = DATA_SETS[name]
    data = data.astype({column: "category" for column in data if data[column].dtype.kind == "O"})
    is_class = data[target].nunique() < 4
    kind = HistGradientBoostingClassifier if is_class else HistGradientBoostingRegressor
    model = kind(max_iter=40, max_depth=4, early_stopping=False)
    return data, model.fit(data.drop(columns=target), data[target])


def figures(name):
    """By the layer's name and the kind of feature."""
    (data, model), (_, target, (number, other, few, levels)) = fitted(name), DATA_SETS[name]
    settings, rug = {"model": model, "observed": target}, gi.geom_feature_rug()
    layers = {}
    for stat in (gi.stat_ice, gi.stat_pdp, gi.stat_ale, gi.stat_mplot):
        for feature in (number, few, levels):
            layers[f"{stat.__name__} {feature}"] = [stat(feature=feature, **settings), rug]
    for geom in (
        gi.geom_ice_centered,
        gi.geom_ice_derivative,
        gi.geom_ice_point,
        gi.geom_ice_ribbon,
        gi.geom_pdp,
    ):
        layers[geom.__name__] = [geom(feature=other, **settings)]
    for geom in (gi.geom_ice, gi.geom_ice_violin, gi.geom_pdp_bar, gi.geom_pdp_point):
        layers[geom.__name__] = [geom(feature=levels, **settings)]
    for layer in (gi.stat_pdp2d, gi.stat_ale2d, gi.geom_pdp_contour):
        layers[layer.__name__] = [layer(features=(number, other), **settings)]
    layers["geom_pdp_tile"] = [gi.geom_pdp_tile(features=(levels, number), **settings)]
    layers["faded"] = [gi.stat_ice(feature=number, fade=True, **settings), gi.stat_pdp()]
    layers["faded"].append(gi.geom_feature_rug(kind="histogram"))
    layers["faded pair"] = [gi.stat_pdp2d(features=(number, other), fade=True, **settings)]
    layers["statistics"] = [
        gi.stat_mplot(feature=number, **settings),
        gi.stat_pdp(),
        gi.stat_ale(add_mean=True),
    ]
    return {title: p9.ggplot(data) + additions for title, additions in layers.items()}


def write_sheet(name, setting, folder):
    from PIL import Image

    pictures = []
    for plot in figures(name).values():
        plot += SETTINGS[setting]
        plot.save(
            file := BytesIO(),
            format="png",
            dpi=480 / plot.theme.getp("figure_size")[0],
            verbose=False,
        )
        pictures.append(Image.open(file).convert("L" if setting == "column" else "RGB"))
    width, height = (size + 4 for size in pictures[0].size)
    sheet = Image.new(pictures[0].mode, (4 * width, -(-len(pictures) // 4) * height), "grey")
    for position, picture in enumerate(pictures):
        sheet.paste(picture, (position % 4 * width, position // 4 * height))
    sheet.save(Path(folder) / f"{name}-{setting}.png")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*Removed .* rows with no bin")  # as for a missing age
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for data_set in sys.argv[2:] or DATA_SETS:
        for setting in SETTINGS:
            write_sheet(data_set, setting, sys.argv[1])
