"""What a model may tell the engine about its inside, so that curves take less work."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from geom_ice._utils.columns import Array
from geom_ice.models.structures import Structure
from geom_ice.models.trees import Ensemble, Splits


class NoShortcut(Exception):
    """A faster way to predict does not apply. The message goes into the diagnostics."""


class ShortcutHooks:
    """The part of `Model` that shortcuts read. By default a model offers none."""

    name: str
    n_trees = 0
    sparse_fill_value: float | None = None  # how it reads an entry that a sparse matrix omits

    def trees(self) -> Ensemble:
        """Read the model's trees, whose sums are its margins."""
        raise NoShortcut(f"{self.name} is not a tree model that can be read")

    @cached_property
    def ensemble(self) -> Ensemble:
        """The result of `trees`, cached."""
        return self.trees()

    @property
    def has_trees(self) -> bool:
        """Whether its curves are flat between the splits of trees."""
        return self.n_trees > 0

    def splits(self) -> Splits:
        """Return where its trees split."""
        return self.ensemble.splits()

    def structure(self, swept: Sequence[Hashable] | None) -> Structure:
        """Return the structure of a model without trees, as the `swept` inputs move.

        `swept` is None after preprocessing, when any input may move.
        """
        raise NoShortcut(f"{self.name} has no structure that can be used")

    def from_margin(self, margin: Array) -> Array:
        """Convert the (rows, margins) of its trees or its structure to predictions."""
        return margin
