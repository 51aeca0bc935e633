"""What `as_model`, `bootstrap` and `pool` return, which stand wherever a fitted model does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from geom_ice._utils.examples import with_setup
from geom_ice.models.model import Fitted


@dataclass(frozen=True, eq=False)
class Configured:
    """What `as_model` returns. The keys of `settings` are fields of `ModelSettings`."""

    fitted: Fitted
    settings: Mapping[str, Any]


class Refits(list[Fitted]):
    """Fits to resampled rows, whose spread shows how sure the `original` fit to all rows is."""

    n_groups = inf  # the clusters that were resampled; a pickle from 0.3.0 has no such count

    def __init__(self, refits: Iterable[Fitted], original: Fitted, n_groups: float = inf) -> None:
        super().__init__(refits)
        self.original, self.n_groups = original, n_groups


class Imputations(list[Fitted]):
    """What `pool` returns: a fit to each of several imputed data sets."""


@with_setup
def pool(fits: Iterable[Fitted]) -> Imputations:
    """A model from fits to multiply imputed data. It predicts their mean.

    With `se=True`, its band follows Rubin's rules: the mean variance within the fits, plus that
    between them, with Barnard and Rubin's degrees of freedom. Ratios are pooled on the log scale.
    A plain list of the same fits would show only the variance between them.

    Parameters
    ----------
    fits : list[model]
        The same model fitted to each of two or more completed data sets; or the result of
        statsmodels' `MICE`.

    Examples
    --------
    {titanic}
    >>> import statsmodels.api as sm
    >>> from statsmodels.imputation.mice import MICE, MICEData
    >>> numbers = titanic[["survived", "age", "pclass", "sibsp", "parch"]]
    >>> fits = MICE("survived ~ age + pclass", sm.OLS, MICEData(numbers)).fit(2, 5)
    >>> (ggplot(numbers) + stat_pdp(model=pool(fits), feature="age", se=True)).show()
    """
    fits = getattr(getattr(fits, "model", None), "results_list", fits)
    is_sequence = isinstance(fits, Iterable) and not isinstance(fits, Mapping | str | Refits)
    pooled = Imputations(fits if is_sequence and not hasattr(fits, "predict") else [])
    if len(pooled) < 2:
        raise ValueError("pool() takes a list of two or more fits, one to each imputed data set.")
    return pooled
