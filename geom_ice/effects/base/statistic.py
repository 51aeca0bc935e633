"""The base of a statistic, which declares all that functions, layers and labels need to know."""

from collections.abc import Mapping, Set
from typing import ClassVar

from geom_ice._utils.examples import with_setup
from geom_ice._utils.messages import listing, require
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import is_shaped
from geom_ice.settings.keywords import DISPLAY, FEATURE, GRID, MODEL, SAMPLE, SETTINGS, SHAPE
from geom_ice.settings.values import Settings


@with_setup
class Statistic:
    """The base of a statistic. A subclass sets `name` and writes `compute`.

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
    per_row
        Whether it has a curve for each row, rather than one for each group.
    geoms
        The names of its geoms for a number and for levels.

    Examples
    --------
    {setup}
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
    per_row: ClassVar[bool] = False
    geoms: ClassVar[tuple[str, str]] = ("pdp", "pdp_point")
    leaves_out: ClassVar[str] = "a missing prediction"  # completes "Removed 5 rows with ..."
    moves_feature: ClassVar[bool] = True  # if not, the feature may be any column
    at_upper_edges: ClassVar[bool] = False  # whether a drawn value holds for the bin that it ends
    is_marginal: ClassVar[bool] = False  # whether it describes the reference data, along each axis

    def __init_subclass__(cls) -> None:
        for name in cls.settings:
            require(name, SETTINGS, f"{cls.__name__}'s setting", "shared; put it in `defaults`")
        if clashes := cls.defaults.keys() & SETTINGS.keys():
            raise ValueError(f"{listing(clashes)} is a shared setting. List it in `settings`.")

    def compute(self, question: Question) -> Effect:
        """The statistic of one model and one feature or pair, for each group of rows."""
        raise NotImplementedError(f"{type(self).__name__} must define compute(question).")

    @property
    def topic(self) -> str:
        """Effects on one topic are compared, so they leave out the same rows."""
        return self.name

    def size(self, question: Question) -> int:
        """How many values its effect will hold, if it has a curve a row and can tell."""
        return 0

    def takes(self) -> Set[str]:
        """Every setting that it takes."""
        of_model = MODEL if self.needs_model else set()
        implied = {"per": "weights" in self.settings, "at": self.needs_model and self.moves_feature}
        more = (name for name, is_taken in implied.items() if is_taken)
        return {*FEATURE, *SAMPLE, "by", *DISPLAY, *of_model, *self.settings, *self.defaults, *more}

    def series(self, settings: Settings) -> dict[str, str | None]:
        """The columns of its effect that are drawn, each with its name in a legend, if any."""
        return {"prediction": self.summary_name(settings) or self.name}

    def wording(self, quantity: str, settings: Settings) -> str:
        """The title of its axis, in lower case, from that of the model's predictions."""
        return quantity

    def how_to_read(self, settings: Settings) -> str:
        """The `reading`, which may depend on the settings."""
        return self.reading

    def summary_name(self, settings: Settings) -> str | None:
        """A word such as "median", which leads the title if all of a plot's layers share it."""
        return None

    def is_plain_mean(self, settings: Settings) -> bool:
        """Whether it is what readers take a lone line over curves for, and so needs no legend."""
        return False

    def no_effect_at(self, settings: Settings) -> float | None:
        """The value that means no effect, if one does. Figures mark it."""
        return int(settings["ratio"]) if is_shaped(settings) else None

    def target_column(self, settings: Settings) -> str | None:
        """The one of its series that is observed rather than predicted, if any. It has the band."""
        return None

    def as_drawn(self, effect: Effect, settings: Settings) -> Effect:
        """What a layer draws of an effect."""
        return effect
