"""Refits on resampled rows, whose spread gives any model a confidence band."""

from collections.abc import Callable, Hashable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame, read_frame
from geom_ice._utils.messages import require
from geom_ice._utils.progress import track
from geom_ice.calls.models import Refits
from geom_ice.models.configured import Configured
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.rules import whole_number
from geom_ice.settings.values import check_values

Vector = Annotated[ArrayLike, "array"]

MAX_REDRAWS = 100


@documented()
def bootstrap(
    model: Fitted,
    X: UserFrame,
    y: Vector | None = None,
    n: int = 50,
    *,
    groups: Hashable | Vector = None,
    sample_weight: Vector | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Refits:
    """Refit a model on rows, or on whole groups of rows, drawn with replacement.

    Call it as `bootstrap(estimator, X, y)`, or for any other model as `bootstrap(fit, data)`.
    Pass the list as `model`, with `se=True`. The model and the data are not changed.

    Parameters
    ----------
    model
        An estimator or pipeline with scikit-learn's interface, fitted or not; or a function from a
        frame to a newly fitted model.
    X
        The training inputs. For a function, the whole frame.
    y
        The target of an estimator.
    n
        The number of refits.
    groups
        A column of `X`, or a label for each row. Rows that are not independent, such as a
        patient's visits, are then drawn together. A group drawn twice keeps its label.
    sample_weight
        Row weights, resampled with the rows and passed to an estimator's `fit`.
    random_state
        The seed of the resampling.
    n_jobs
        joblib workers.
    progress
        Show a bar. By default after two seconds in a terminal or notebook.

    Examples
    --------
    {setup}
    >>> refits = bootstrap(forest, titanic.drop(columns="survived"), titanic.survived, n=20)
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + stat_pdp(model=refits, feature="age", se=True)
    ...     + geom_feature_rug()
    ... ).show()

    With a function that fits, and rows in clusters:

    >>> import pandas as pd
    >>> data = pd.DataFrame({"site": [1, 1, 2, 2, 3], "size": [3, 4, 8, 9, 5]})
    >>> def fit(rows):
    ...     return lambda new: new["size"] / rows["size"].mean()
    >>> len(bootstrap(fit, data, n=20, groups="site"))
    20
    """
    from sklearn.utils.parallel import Parallel, delayed

    configured = model if isinstance(model, Configured) else None
    model = configured.fitted if configured else model
    if hasattr(model, "get_params"):
        refit = partial(_refit_estimator, model, X, y, sample_weight)
        classes = _classes(model, X, y, sample_weight)
    elif callable(model):
        if isinstance(y, Integral):  # bootstrap(fit, data, 100)
            y, n = None, int(y)
        if y is not None or sample_weight is not None:
            raise TypeError("A function is given only the frame. Put y and any weights in it.")
        refit, classes = partial(_call_fit_function, model, X), None
    else:
        raise TypeError(
            f"bootstrap() cannot refit a {type(model).__name__}. Pass a function that fits it, as "
            "in bootstrap(lambda rows: fit(rows), data). statsmodels takes se=True as it is."
        )
    whole_number(2).check("n", n)
    check_values({"random_state": random_state, "n_jobs": n_jobs, "progress": progress})
    draws = _draws(_group_codes(X, groups), classes, np.random.default_rng(random_state))
    fits = Parallel(n_jobs, return_as="generator")(map(delayed(refit), islice(draws, n)))
    refits = Refits(track(fits, n, progress))
    if any(fit is None for fit in refits) or refits[0] is refits[1]:
        raise ValueError("The function must create a new model, fit it, and return it.")
    return Refits(replace(configured, fitted=fit) for fit in refits) if configured else refits


def _classes(
    estimator: Fitted, X: UserFrame, y: ArrayLike | None, weights: ArrayLike | None
) -> Array | None:
    """Check what an estimator is fitted on, and return a classifier's labels."""
    from sklearn.base import is_classifier

    for name, values in {"y": y, "sample_weight": weights}.items():
        if (values is not None or name == "y") and np.shape(values)[:1] != np.shape(X)[:1]:  # type: ignore[arg-type]
            raise ValueError(f"{name} must have one value for each row of X.")
    return np.asarray(y) if is_classifier(estimator) else None


def _group_codes(X: UserFrame, groups: Hashable | ArrayLike) -> Array:
    """Each row's group, numbered from 0. Without groups, each row is one."""
    count = np.shape(X)[0]
    if groups is None:
        return np.arange(count)
    if np.ndim(groups) == 0:  # type: ignore[arg-type]
        frame = read_frame(X)[0]
        require(groups, frame.columns, "groups")
        groups = frame[groups]
    if np.shape(groups) != (count,):  # type: ignore[arg-type]
        raise ValueError("groups must name a column of X, or have one label for each row.")
    codes, labels = pd.factorize(np.asarray(groups))
    if len(labels) < 2 or (codes < 0).any():
        raise ValueError("groups needs at least two groups, and no missing label.")
    return codes


def _draws(codes: Array, classes: Array | None, random: np.random.Generator) -> Iterator[Array]:
    """Yield the rows of one resample after another, skipping any that lacks a class."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    n_classes, misses = 0 if classes is None else len(np.unique(classes)), 0
    while misses < MAX_REDRAWS:
        drawn = random.integers(len(sizes), size=len(sizes))
        # `order` lists each group's rows together. Shift each run to its place in the resample.
        shifts = (np.cumsum(sizes)[drawn] - np.cumsum(sizes[drawn])).repeat(sizes[drawn])
        rows = order[np.arange(len(shifts)) + shifts]
        misses += 1
        if classes is None or len(np.unique(classes[rows])) == n_classes:
            misses = 0
            yield rows
    raise ValueError("Resamples keep missing a class. Merge or drop the rarest classes.")


def _refit_estimator(
    model: Fitted, X: UserFrame, y: ArrayLike | None, weights: ArrayLike | None, rows: Array
) -> Fitted:
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing as take  # documented, despite its name

    name = f"{model.steps[-1][0]}__sample_weight" if hasattr(model, "steps") else "sample_weight"
    options = {} if weights is None else {name: take(weights, rows)}
    try:
        fresh = clone(model)
    except RuntimeError:  # as for CatBoost with a list of categories, which it copies
        fresh = deepcopy(model)
    return fresh.fit(take(X, rows), take(y, rows), **options)


def _call_fit_function(fit: Callable[[UserFrame], Fitted], data: UserFrame, rows: Array) -> Fitted:
    from sklearn.utils import _safe_indexing as take

    drawn = take(data, rows)  # libraries that align on the index stumble over repeated labels
    return fit(drawn.reset_index(drop=True) if isinstance(drawn, pd.DataFrame) else drawn)
