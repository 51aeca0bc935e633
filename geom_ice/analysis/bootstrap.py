"""Refits on resampled rows, whose spread gives any model a confidence band."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, product
from numbers import Integral
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array, holds_containers, kind_of
from geom_ice._utils.frames import FrameKind, UserFrame, collected, read_frame
from geom_ice._utils.messages import require
from geom_ice._utils.progress import track
from geom_ice.analysis import refitting
from geom_ice.models.configured import Configured, Refits
from geom_ice.models.model import Fitted, Model, ModelSettings
from geom_ice.models.registry import adapt
from geom_ice.settings.docs import documented
from geom_ice.settings.rules import whole_number
from geom_ice.settings.values import check_values

Vector = Annotated[ArrayLike, "array"]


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
    Pass the list as `model`, with `se=True`. The line is then your own fit, or one fit to all rows,
    and the refits give its band. A search is refitted with the parameters that it chose, and early
    stopping with the rounds that it chose. A model that still splits its rows, such as a stack, is
    refitted on random halves. Every resample has every class and level. It is an error if a refit
    to all rows does not predict as your fit does. The model and the data are not changed.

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
        The number of refits. A band needs at least 10.
    groups
        A column of `X`, or a label for each row. Rows that are not independent, such as a
        patient's visits, are then drawn together. For a function, each further copy of a group
        gets a new label, as a mixed model needs, unless the column is an input of the model.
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
    {diabetes}
    >>> refits = bootstrap(model, X, y, n=20)
    >>> (
    ...     ggplot(patients, aes(y="progression"))
    ...     + stat_pdp(model=refits, feature="bmi", se=True)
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
    from sklearn.base import is_classifier
    from sklearn.utils.parallel import Parallel, delayed

    if isinstance(y, Integral) and not hasattr(model, "get_params"):  # bootstrap(fit, data, 100)
        y, n = None, int(y)
    whole_number(2).check("n", n)
    check_values({"random_state": random_state, "n_jobs": n_jobs, "progress": progress})
    configured = model if isinstance(model, Configured) else None
    model = configured.fitted if configured else model
    X = collected(X)
    codes = _group_codes(X, groups)
    if hasattr(model, "get_params"):
        original, copy = _prepare_estimator(model, X, y, sample_weight)
    elif not callable(model):
        raise TypeError(
            f"bootstrap() cannot refit a {type(model).__name__}. Pass a function that fits it, as "
            "in bootstrap(lambda rows: fit(rows), data). statsmodels takes se=True as it is."
        )
    elif y is not None or sample_weight is not None:
        raise TypeError(
            "A function is given only the resampled frame. Make y and any weights columns of it."
        )
    else:
        original = copy = _call_function(model, X, None, np.arange(len(codes)))

    frame, kind = read_frame(X) if hasattr(X, "columns") else (pd.DataFrame(), None)
    adapted = _adapted(original, frame, kind)
    levels = _levels_to_keep(adapted, frame, codes.max() + 1)
    if y is not None and is_classifier(original):
        levels += [pd.factorize(labels)[0] for labels in np.reshape(y, (len(codes), -1)).T]
    draws = partial(_draws, codes, levels, random_state, halves=refitting.splits_rows(copy))
    if y is None:
        refit = partial(_call_function, model, X, _label_column(adapted, frame, groups))
    else:
        refit = partial(_refit, copy, X, y, sample_weight)
    if original is model:
        refitting.check_same_model(original, copy, refit, X, draws())

    fits = Parallel(n_jobs, return_as="generator")(map(delayed(refit), islice(draws(), n)))
    refits = list(track(fits, n, progress))
    _check_separate([original, *refits])
    if configured:
        original, *refits = (replace(configured, fitted=fit) for fit in (original, *refits))
    return Refits(refits, original, np.inf if groups is None else int(codes.max()) + 1)


def _group_codes(X: UserFrame, groups: Hashable | ArrayLike) -> Array:
    """Each row's group, numbered from 0. Without groups, each row is one."""
    n_rows = np.shape(X)[0]
    if groups is None:
        return np.arange(n_rows)
    if np.ndim(groups) == 0:  # type: ignore[arg-type]
        frame, _ = read_frame(X)
        require(groups, frame.columns, "groups")
        groups = frame[groups]
    if np.shape(groups) != (n_rows,):  # type: ignore[arg-type]
        raise ValueError("groups must name a column of X, or have one label for each row.")
    codes, labels = pd.factorize(np.asarray(groups))
    if len(labels) < 2 or (codes < 0).any():
        raise ValueError("groups needs at least two groups, and no missing label.")
    return codes


def _adapted(original: Fitted, frame: pd.DataFrame, kind: FrameKind | None) -> Model | None:
    """The model behind our interface, if it can be read."""
    # A model that was fitted with an offset or an exposure cannot be read without one.
    for offset, exposure in product([None, 0], [None, 1]) if len(frame) else ():
        with suppress(TypeError, ValueError):
            settings = ModelSettings(offset=offset, exposure=exposure, frame_kind=kind)
            return adapt(original, frame, settings)
    return None


def _levels_to_keep(model: Model | None, frame: pd.DataFrame, n_groups: int) -> list[Array]:
    """The codes of each input that has levels, unless they are so many that they name groups."""
    if model is None:
        return []
    names = [n for n in model.inputs if n in model.categorical or kind_of(frame[n]) == "level"]
    coded = (pd.factorize(frame[name])[0] for name in names if not holds_containers(frame[name]))
    return [levels for levels in coded if 2 * levels.max() < n_groups - 1]


def _draws(codes: Array, kept: list[Array], seed: int | None, *, halves: bool) -> Iterator[Array]:
    """Yield the rows of one resample after another. Each has every level of the `kept` columns."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    random, n_groups = np.random.default_rng(seed), len(sizes)
    while True:
        if halves:  # they vary as much as resamples do, and repeat no row
            drawn = np.sort(random.permutation(n_groups)[: n_groups // 2])
        else:
            drawn = random.integers(n_groups, size=n_groups)
        for levels in kept:
            is_lacking = ~np.isin(levels, levels[np.isin(codes, drawn)])
            lacking = random.permutation(np.flatnonzero(is_lacking))
            _, first = np.unique(levels[lacking], return_index=True)
            drawn = np.r_[drawn, np.unique(codes[lacking[first]])]
        # `order` lists each group's rows together. Shift each run to its place in the resample.
        shifts = (np.cumsum(sizes)[drawn] - np.cumsum(sizes[drawn])).repeat(sizes[drawn])
        yield order[np.arange(len(shifts)) + shifts]


def _prepare_estimator(estimator: Fitted, X: UserFrame, y: Any, weights: Any) -> tuple[Fitted, ...]:
    """Return the fit to all rows, and an unfitted copy of it to refit."""
    given = {"y": y} if weights is None else {"y": y, "sample_weight": weights}
    for name, values in given.items():
        if np.shape(values)[:1] != np.shape(X)[:1]:
            raise ValueError(f"{name} must have one value for each row of X.")
    if not refitting.is_fitted(estimator):
        estimator = _fit(estimator, X, y, weights, np.arange(np.shape(X)[0]))
    return estimator, refitting.tuned_copy(estimator)


def _refit(estimator: Fitted, X: UserFrame, y: Any, weights: Any, rows: Array) -> Fitted:
    try:
        return _fit(estimator, X, y, weights, rows)
    except Exception as error:
        raise ValueError(f"A refit failed: {error}\n{refitting.PASS_A_FUNCTION}") from error


def _fit(estimator: Fitted, X: UserFrame, y: Any, weights: Any, rows: Array) -> Fitted:
    from sklearn.utils import _safe_indexing as take  # documented, despite its name

    name = "sample_weight"
    if hasattr(estimator, "steps"):
        name = f"{estimator.steps[-1][0]}__{name}"
    options = {} if weights is None else {name: take(weights, rows)}
    return refitting.unfitted_copy(estimator).fit(take(X, rows), take(y, rows), **options)


def _label_column(model: Model | None, frame: pd.DataFrame, groups: Any) -> Hashable:
    """The column that labels the groups, unless there is none or the model predicts from it."""
    name = groups if np.ndim(groups) == 0 else getattr(groups, "name", None)
    if name not in frame or (np.ndim(groups) and not np.array_equal(groups, frame[name])):
        return None
    return None if model and name in model.inputs and not model.takes_any_column else name


def _call_function(
    fit: Callable[[UserFrame], Fitted], data: UserFrame, label_column: Hashable, rows: Array
) -> Fitted:
    from sklearn.utils import _safe_indexing as take

    drawn = take(data, rows)
    if isinstance(drawn, pd.DataFrame):  # libraries that align on the index need it to be unique
        drawn = drawn.reset_index(drop=True)
    if label_column is not None:
        frame, kind = read_frame(drawn)
        frame = frame.copy(deep=False)
        frame[label_column] = _relabel_copies(frame[label_column], rows)
        drawn = frame if kind is None else _restored(frame, kind, label_column)
    fitted = fit(drawn)
    if fitted is None:
        raise ValueError("The function must create a new model, fit it, and return it.")
    return fitted


def _restored(frame: pd.DataFrame, kind: FrameKind, changed: Hashable) -> UserFrame:
    """The frame in its own library. The changed column may have outgrown its old type."""
    schema = type(kind.schema)({k: v for k, v in kind.schema.items() if k != changed})
    return replace(kind, schema=schema).restore(frame)


def _relabel_copies(labels: pd.Series, rows: Array) -> pd.Series:
    """Give each further copy of a group a label of its own: a larger number, or "name (2)"."""
    copies = pd.Series(rows).groupby(rows).cumcount()
    values = pd.Series(labels.tolist())
    if values.dtype.kind in "iuf":
        relabeled = values + copies * (values.max() - values.min() + 1)
    else:
        suffixes = (copies + 1).map(" ({})".format).where(copies > 0, "")
        relabeled = values.map(str) + suffixes
    return relabeled.astype("category") if labels.dtype == "category" else relabeled


def _check_separate(fits: list[Fitted]) -> None:
    """Refuse fits that share a model or a learning step, which holds only what it last learnt."""
    seen: set[int] = set()
    for fit in fits:
        steps = [step for _, step in getattr(fit, "steps", [])]
        learning = [step for step in steps if _learns(step)]
        if seen.intersection(map(id, [fit, *learning])):
            raise ValueError(
                "The refits share one model. The function must create a new model, with new "
                "steps, each time that it is called."
            )
        seen.update(map(id, [fit, *learning]))


def _learns(step: Fitted) -> bool:
    learnt = {name for name in getattr(step, "__dict__", ()) if name.endswith("_")}
    return bool(learnt - {"n_features_in_", "feature_names_in_"})
