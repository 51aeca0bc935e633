"""Example data, and a model of them.

`titanic` holds 1,309 passengers, 263 of them without an age. It is eight columns of OpenML data
set 40945 (licence: "Public"), by Frank E. Harrell Jr. and Thomas Cason, Vanderbilt University
Department of Biostatistics.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

__all__ = ["titanic", "titanic_forest"]

titanic: pd.DataFrame = pd.read_csv(Path(__file__).with_name("titanic.csv"))


def titanic_forest() -> "Pipeline":
    """Fit the random forest of the examples, which predicts `survived` from the other columns."""
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    text = OneHotEncoder(), ["sex", "embarked"]
    prepare = make_column_transformer(text, remainder=SimpleImputer())
    forest = make_pipeline(prepare, RandomForestClassifier(min_samples_leaf=8, random_state=0))
    return forest.fit(titanic.drop(columns="survived"), titanic["survived"])
