"""The base of a statistic, which declares all that functions, layers and labels need to know."""

from collections.abc import Mapping, Set
from typing import ClassVar

from geom_ice._utils.examples import with_setup
from geom_ice._utils.messages import listing, require
from geom_ice.calls.call import Call
from geom_ice.effects.base.effect import Effect, GroupCurves, RowCurves, RowPoints
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import is_shaped
from geom_ice.engine.batches import Need
from geom_ice.settings.keywords import DISPLAY, FEATURE, GRID, MODEL, SAMPLE, SETTINGS, SHAPE
from geom_ice.settings.values import Settings


@with_setup
class Statistic:
    """The base of a statistic that gives curves. A subclass sets `name` and writes `compute`.

    Pass an instance to `explain`, or make it the `STATISTIC` of a subclass of `Stat`.

    Attributes
    ----------
    name
        What results and legends call it.
    reading
        A sentence on how to read it, for the `repr` of a result.
    settings
        The shared settings that `compute` honours, beyond those of the model and the rows. Any
        other is refused. `Statistic.GRID` and `Statistic.SHAPE` are those of grids, and of
        centring and slopes; add "weights" if it uses them.
    defaults
        Settings of its own, with their defaults.
    n_features
        1, or 2 for a pair.
    needs_model
        Whether it predicts anything.
    moves_feature
        Whether it changes the feature. If not, the feature may be any column.
    per_row
        Whether it has a curve for each row, rather than one for each group.
    geoms
        The names of its geoms for a number and for levels.

    Examples
    --------
    {titanic}
    >>> class Range(Statistic):
    ...     name = "range"
    ...     def compute(self, question):
    ...         return question.summarise(lambda curves, weights: curves.max(0) - curves.min(0))
    ...     def wording(self, quantity, settings):
    ...         return f"range of {quantity}"
    >>> autoplot(explain(Range(), forest, titanic, "age")).show()
    """

    GRID = GRID
    SHAPE = SHAPE

    name: ClassVar[str]
    reading: ClassVar[str] = ""
    settings: ClassVar[Set[str]] = GRID
    defaults: ClassVar[Mapping[str, object]] = {}
    n_features: ClassVar[int] = 1
    needs_model: ClassVar[bool] = True
    moves_feature: ClassVar[bool] = True
    per_row: ClassVar[bool] = False
    geoms: ClassVar[tuple[str, str]] = ("pdp", "pdp_point")
    left_out_reason: ClassVar[str] = "a missing prediction"  # completes "Removed 5 rows with ..."
    fills_bins: ClassVar[bool] = False  # whether a drawn value covers the bin that ends at it

    def __init_subclass__(cls) -> None:
        for name in cls.settings:
            require(name, SETTINGS, f"{cls.__name__}'s setting", "shared; put it in `defaults`")
        if clashes := cls.defaults.keys() & SETTINGS.keys():
            raise ValueError(f"{listing(clashes)} is a shared setting. List it in `settings`.")

    def compute(self, question: Question) -> Effect:
        """Compute the statistic of one model and one feature or pair, for each group of rows."""
        raise NotImplementedError(f"{type(self).__name__} must define compute(question).")

    def wording(self, quantity: str, settings: Settings) -> str:
        """Return the title of its axis, in lower case, from that of the model's predictions."""
        return quantity

    def series(self, settings: Settings) -> dict[str, str | None]:
        """Return the columns of its effect that are drawn, each with its name in a legend."""
        return {"prediction": self.summary_name(settings) or self.name}

    def no_effect_at(self, settings: Settings) -> float | None:
        """Return the value that means no effect, if one does. Figures mark it with a line."""
        if not is_shaped(settings):
            return None
        return 1 if settings["ratio"] else 0

    @property
    def shape(self) -> type[Effect]:
        """The kind of effect that `compute` returns."""
        return RowCurves if self.per_row else GroupCurves

    @property
    def comparison(self) -> str:
        """Effects with the same name here are compared, so they leave out the same rows."""
        return self.name

    def accepted_settings(self) -> Set[str]:
        """Return every setting that it takes."""
        names = {*FEATURE, *SAMPLE, *DISPLAY, "by", *self.settings, *self.defaults}
        if self.needs_model:
            names |= MODEL
        if self.needs_model and self.moves_feature:
            names.add("at")
        if "weights" in names:
            names.add("per")
        return names

    def need(self, question: Question) -> Need | None:
        """Return the points that `compute` will ask about, so that features can share the work."""
        return None

    def n_values(self, question: Question) -> int:
        """Return how many values its effect will hold, if that can be large and is known early."""
        return 0

    def how_to_read(self, settings: Settings) -> str:
        """Return the `reading`, which may depend on the settings."""
        return self.reading

    def summary_name(self, settings: Settings) -> str | None:
        """Return a word such as "median", which leads the title if all layers share it."""
        return None

    def is_plain_mean(self, settings: Settings) -> bool:
        """Whether it is the mean of ICE curves, which readers know without a legend."""
        return False

    def target_column(self, settings: Settings) -> str | None:
        """Return the one of its `series` that is observed, not predicted. That has the band."""
        return None

    def as_drawn(self, effect: Effect, call: Call) -> Effect:
        """Return what a layer draws of an effect."""
        return effect


@with_setup
class PointStatistic(Statistic):
    """The base of a statistic that gives a point for each row, at its own value of the feature.

    `compute` returns `question.points(...)`, and a layer draws every point. It has the attributes
    of a `Statistic`, but by default no grid.

    Examples
    --------
    {titanic}
    >>> class Residuals(PointStatistic):
    ...     name = "residuals"
    ...     def compute(self, question):
    ...         return question.points(question.observed() - question.predict(question.data))
    ...     def wording(self, quantity, settings):
    ...         return "residual"
    >>> autoplot(explain(Residuals(), forest, titanic.dropna(), "age", observed="survived")).show()
    """

    settings: ClassVar[Set[str]] = frozenset()
    moves_feature = False
    geoms = ("ice_point", "ice_point")
    left_out_reason = "a missing value"

    @property
    def shape(self) -> type[Effect]:
        return RowPoints

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}
