"""Refits on resampled rows, whose spread gives any model a confidence band."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..base.columns import Array
from ..base.frames import UserFrame
from ..effects.named_models import Refits
from ..effects.rules import whole_number
from ..effects.settings import check_values
from ..models.configured import Configured
from ..models.model import Fitted

MOST_REDRAWS = 100


def bootstrap(
    model: Fitted,
    X: UserFrame,
    y: ArrayLike,
    n: int = 50,
    *,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Refits:
    """Refit copies of a model on rows drawn with replacement.

    Pass the list as `model`, with `se=True`. The model itself is not changed.

    Parameters
    ----------
    model
        An estimator or pipeline that scikit-learn can clone, fitted or not.
    X, y
        The training inputs and target.
    n
        The number of refits.
    sample_weight
        Row weights, resampled with the rows and passed to the model's `fit`.
    random_state
        The seed of the resampling.
    n_jobs
        joblib workers.
    """
    from sklearn.base import is_classifier
    from sklearn.utils.parallel import Parallel, delayed

    if isinstance(model, Configured):
        options = {"sample_weight": sample_weight, "random_state": random_state, "n_jobs": n_jobs}
        refits = bootstrap(model.fitted, X, y, n, **options)  # type: ignore[arg-type]
        return Refits(replace(model, fitted=refit) for refit in refits)
    if not hasattr(model, "get_params"):
        raise TypeError(
            f"bootstrap() cannot refit a {type(model).__name__}. A statsmodels result takes "
            "se=True as it is; for other models, pass your own list of refits as model=."
        )
    whole_number(2).check("n", n)
    check_values({"random_state": random_state, "n_jobs": n_jobs})
    for name, values in {"y": y, "sample_weight": sample_weight}.items():
        if (values is not None or name == "y") and np.shape(values)[:1] != np.shape(X)[:1]:  # type: ignore[arg-type]
            raise ValueError(f"{name} must have one value for each row of X.")
    random, labels = np.random.default_rng(random_state), np.asarray(y)
    n_classes = len(np.unique(labels)) if is_classifier(model) else None

    def draw() -> Array:
        # Refits must share their classes, so a draw that misses one is repeated.
        for _ in range(MOST_REDRAWS):
            rows = random.integers(len(labels), size=len(labels))
            if n_classes in (None, len(np.unique(labels[rows]))):
                return rows
        raise ValueError("Resamples keep missing a class. Merge or drop the rarest classes.")

    calls = (delayed(_refit)(model, X, y, sample_weight, draw()) for _ in range(n))
    return Refits(Parallel(n_jobs)(calls))


def _refit(
    model: Fitted, X: UserFrame, y: ArrayLike, weights: ArrayLike | None, rows: Array
) -> Fitted:
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing as take  # documented, despite its name

    name = f"{model.steps[-1][0]}__sample_weight" if hasattr(model, "steps") else "sample_weight"
    options = {} if weights is None else {name: take(weights, rows)}
    return clone(model).fit(take(X, rows), take(y, rows), **options)
