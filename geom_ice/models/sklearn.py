"""An alias of the scikit-learn adapter, under which the tree sweep's tests patch it."""

import sys

from geom_ice.models.adapters.sklearn import estimator

sys.modules[__name__] = estimator
