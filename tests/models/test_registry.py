"""Finding the adapter for a model."""

import subprocess
import sys


def test_no_unused_library_is_imported():
    code = """
import sys, plotnine
before = set(sys.modules)
import geom_ice
geom_ice.pdp(lambda d: d.age.fillna(0), geom_ice.data.titanic, "age")
print(*{name.split(".")[0] for name in set(sys.modules) - before})
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "geom_ice" in loaded
    heavy = {"xgboost", "lightgbm", "catboost", "statsmodels", "sklearn", "numba", "polars"}
    assert not heavy & set(loaded)
