"""Example data.

`titanic` holds 1,309 passengers, 263 of them without an age. It is eight columns of OpenML data
set 40945 (licence: "Public"), by Frank E. Harrell Jr. and Thomas Cason, Vanderbilt University
Department of Biostatistics.

>>> titanic.shape
(1309, 8)
"""

from pathlib import Path

import pandas as pd

__all__ = ["titanic"]

titanic: pd.DataFrame = pd.read_csv(Path(__file__).with_name("titanic.csv"))
