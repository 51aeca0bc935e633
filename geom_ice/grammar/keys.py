"""Keys tell a plot's features, models, outputs and statistics apart.

Users map them as if they were columns. Those that they leave unmapped are mapped here, so that
two different things never look alike.
"""

import re
from collections.abc import Container, Sequence
from typing import Any

import pandas as pd
from plotnine import ggplot

from .facets import add_panels, facet_variables, free_feature_axis
from .part import KEYS, Part, feature_keys

FIXED_LOOKS = {"color", "fill", "linetype", "shape"}


def mentions(expression: Any, name: str) -> bool:
    """Whether a mapping's expression reads a column."""
    return isinstance(expression, str) and (
        expression == name
        or re.search(rf"""(?<![\w.'"]){name}(?![\w'"])""", expression) is not None
    )


def key_column(key: str, taken: Container[Any]) -> str:
    """The name that a key goes by. A real column of its own name wins."""
    return f"{key} " if key in taken else key


class Keys:
    """The levels of each key in one plot, and the column that stands for it."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.levels = {
            key: list(dict.fromkeys(value for part in parts for value in part.values(key)))
            for key in KEYS
        }
        # A layer's parts split its features by type; panels keep the order that they were named in.
        self.levels["feature"] = list(
            dict.fromkeys(f for p in parts for f in feature_keys(p.source))
        )
        taken = {name for part in parts for name in part.source.data.columns}
        self.columns = {key: key_column(key, taken) for key in KEYS}

    def column(self, key: str, values: Sequence[Any]) -> Any:
        """Values of a key, as a categorical with all its levels."""
        codes = [self.levels[key].index(value) for value in values]
        return pd.Categorical.from_codes(codes, pd.Index(self.levels[key], dtype=object))

    def aesthetics(self, part: Part, key: str) -> list[str]:
        """The aesthetics that the user mapped a key to."""
        mapping = part.spec.mapping
        early = [a for a, value in mapping._starting.items() if mentions(value, self.columns[key])]
        late = [a for a, value in mapping._calculated.items() if mentions(value, key)]
        return [name for name in early + late if name not in part.spec.style]

    def assign(self, plot: ggplot, parts: Sequence[Part], foreign: set[str]) -> None:
        """Give each key that needs it panels, colour or a line type.

        `foreign` holds the aesthetics that other packages' layers map.
        """
        computing = [part for part in parts if part.statistic]
        faceted = {
            key
            for key in KEYS
            if any(mentions(v, self.columns[key]) for v in facet_variables(plot))
        }
        panels = []
        if len(self.levels["feature"]) > 1:
            kinds = {target[0].kind for part in parts for target in part.source.targets}
            mapped = any(self.aesthetics(part, "feature") for part in computing)
            if "feature" not in faceted and not mapped:
                panels.append("feature")
        for key in KEYS[1:]:
            needy = [] if key in faceted else self._needy(key, computing)
            if needy and not self._give_aesthetic(key, needy, computing, foreign):
                panels.append(key)
        if panels:
            add_panels(plot, [self.columns[key] for key in panels])
        if len(self.levels["feature"]) > 1 and ("feature" in panels or kinds != {"number"}):
            free_feature_axis(plot)

    def _needy(self, key: str, parts: Sequence[Part]) -> list[Part]:
        """The parts in which the key is not yet told apart."""
        having = [part for part in parts if part.values(key)]
        # A layer given a look of its own stands apart from other layers, though not within itself.
        plain = [
            part
            for part in having
            if len(part.values(key)) > 1 or not FIXED_LOOKS & part.spec.style.keys()
        ]
        values = {value for part in plain for value in part.values(key)}
        # A lone line over other layers is taken for a mean, unless a legend says otherwise.
        misread = key == "statistic" and len({p.spec for p in parts}) > 1 and values - {"PDP"}
        if len(values) < 2 and not misread:
            return []
        return [part for part in plain if not self.aesthetics(part, key)]

    def _give_aesthetic(
        self, key: str, needy: Sequence[Part], parts: Sequence[Part], foreign: set[str]
    ) -> bool:
        used = set(foreign)
        for part in parts:
            free = self.aesthetics(part, key)
            used |= {*part.spec.mapping, *part.automatic} - {*free, *part.spec.style}
        used |= {name for part in needy for name in part.spec.style}
        chosen = {name for part in parts for name in self.aesthetics(part, key)}
        for choose in sorted(CHOICES, key=lambda c: not chosen & {c(part) for part in needy}):
            names = [choose(part) for part in needy]
            hidden = choose is _colour and "fill" in used  # a mapped fill covers the colour
            if all(name and name not in used for name in names) and not hidden:
                for part, name in zip(needy, names, strict=True):
                    part.automatic[name] = key
                return True
        return False


def _colour(part: Part) -> str:
    if part.is_pair:
        return ""
    return "color" if part.geom.DEFAULT_AES.get("color") else "fill"


def _pattern(part: Part) -> str:
    """Line type or shape, where they can be seen: not among many curves, nor on a filled shape."""
    looks = part.geom.DEFAULT_AES
    if part.is_pair or part.spec.statistic is None or part.spec.statistic.name == "ICE":
        return ""
    filled = "fill" in looks and getattr(part.geom, "FILLED", True)
    return "shape" if "shape" in looks else "" if filled else "linetype"


CHOICES = (_colour, _pattern)
