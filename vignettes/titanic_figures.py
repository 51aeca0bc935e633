"""Fits a pipeline to the Titanic data, and writes seven figures to titanic-figures/."""

from pathlib import Path

from plotnine import aes, facet_wrap, ggplot, theme, theme_bw
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from geom_ice import geom_feature_rug, stat_ice, stat_pdp, stat_pdp2d
from geom_ice.data import titanic

train, test = train_test_split(titanic, test_size=0.4, random_state=0)
encode = OneHotEncoder(handle_unknown="ignore")
prepare = make_column_transformer((encode, ["sex", "embarked"]), remainder=SimpleImputer())
model = make_pipeline(prepare, RandomForestClassifier(min_samples_leaf=5, random_state=0))
model.fit(train.drop(columns="survived"), train["survived"])

ask = {"model": model, "reference": train, "observed": "survived"}
figures = {
    "pdp_sex": [stat_pdp(feature="sex", **ask)],
    "pdp_age": [stat_pdp(feature="age", **ask)],
    "pdp_pclass_age": [stat_pdp2d(features=("pclass", "age"), categorical={"pclass": True}, **ask)],
    "ice_sex": [stat_ice(feature="sex", **ask)],
    "ice_age_centred": [stat_ice(feature="age", center=True, **ask), stat_pdp(summary="median")],
    "ice_age_derivative": [stat_ice(feature="age", derivative=True, **ask), stat_pdp()],
    "ice_age_by_sex_and_pclass": [
        aes(color="sex"),
        stat_ice(feature="age", **ask),
        stat_pdp(),
        facet_wrap("pclass", labeller="label_both"),
    ],
}

folder = Path("titanic-figures")
folder.mkdir(exist_ok=True)
for name, layers in figures.items():
    plot = ggplot(test) + layers + geom_feature_rug() + theme_bw() + theme(figure_size=(6.4, 4))
    plot.save(folder / f"{name}.png", dpi=150, verbose=False)
print(f"Wrote {len(figures)} figures to {folder}/")
