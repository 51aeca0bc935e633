"""The mean of the target in the bins of an M-plot, with no model."""

from collections.abc import Set
from typing import Unpack

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice.calls.survival import has_survival_target
from geom_ice.effects.base.question import Question
from geom_ice.effects.explain import Arguments, compute_result
from geom_ice.effects.mplot import BinnedMean
from geom_ice.effects.result import Dependence
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import Keywords, Names
from geom_ice.settings.values import Settings


class ObservedMean(BinnedMean):
    """An M-plot of the target alone. Its column `prediction` holds the mean."""

    name = "observed mean"
    reading = "Each value is the mean of the target over a bin's rows."
    needs_model = False
    geoms = ("pdp_point", "pdp_point")

    @property
    def comparison(self) -> str:
        return BinnedMean.name

    def accepted_settings(self) -> Set[str]:
        return {*super().accepted_settings(), "observed", "output", "times"}

    def row_values(self, question: Question) -> tuple[Question, dict[str, Array]]:
        if has_survival_target(question.settings):
            return question, {}
        return question, {"prediction": question.observed()}

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": "observed"}

    def target_column(self, settings: Settings) -> str | None:
        return "prediction"


OBSERVED = ObservedMean()


@documented(OBSERVED.accepted_settings())
def observed_mean(data: UserFrame, feature: Names, **settings: Unpack[Keywords]) -> Dependence:
    """Compute the mean of `observed=` by level, or in the bins of an M-plot.

    For a target of classes, it is their share. With `per=`, it is the sum of the target over the
    sum of the exposure. With `observed=(time, event)` and `times=`, it is the Kaplan-Meier
    estimate, which a bin lacks if its follow-up ends before the time, unless all of its rows
    have had the event. `se=True` adds an interval.

    Examples
    --------
    {titanic}
    >>> result = observed_mean(titanic, "age", observed="survived", n_bins=8, se=True)
    >>> autoplot(result).show()
    """
    return compute_result("observed_mean", OBSERVED, Arguments(None, data, feature, settings))
