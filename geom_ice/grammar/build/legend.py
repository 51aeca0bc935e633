"""Keys tell a plot's features, models, outputs and statistics apart.

Users map them as if they were columns. Those that they leave unmapped are mapped here, so that
two different things never look alike.
"""

import re
from collections.abc import Container, Hashable, Sequence
from itertools import product

import pandas as pd
from plotnine import ggplot

from geom_ice.calls.call import check_labels
from geom_ice.effects.base.alignment import is_cut, max_levels
from geom_ice.effects.ice import FEW_ROWS
from geom_ice.grammar.build.drawing import KEYS, Drawing, feature_key
from geom_ice.grammar.build.expressions import mentions
from geom_ice.grammar.build.facets import (
    add_panels,
    facet_variables,
    free_feature_axis,
    lay_out_once,
)
from geom_ice.grammar.build.scales.scale_x_feature import scale_x_feature
from geom_ice.grammar.traits import color_aesthetic, is_native, pattern_aesthetic

FIXED_LOOKS = {"color", "fill", "linetype", "shape"}


def key_column(key: str, taken: Container[Hashable]) -> str:
    """The name that a key goes by. A real column of its own name wins."""
    return f"{key} " if key in taken else key


class Legend:
    """The levels of each key in one plot, the column that stands for it, and how it is shown."""

    def __init__(self, drawings: Sequence[Drawing]) -> None:
        found = {key: [value for own in drawings for value in own.values(key)] for key in KEYS}
        # Drawings split a layer's features by type; panels keep the order that they were named in.
        found["feature"] = [feature_key(f) for own in drawings for f in own.study.feature_sets]
        self.levels = {key: list(dict.fromkeys(values)) for key, values in found.items()}
        taken = {name for own in drawings for name in own.study.whole.columns}
        self.columns = {key: key_column(key, taken) for key in KEYS}
        self.names: dict[Hashable, str] = {}
        self.set_inputs = {name for own in drawings for name in own.study.settings["at"] or {}}
        self._notes: dict[Hashable, str] = {}
        for own in drawings:
            settings = own.study.settings
            self.names |= settings["labels"] or {}
            for feature in (feature for features in own.study.feature_sets for feature in features):
                if is_cut(feature, settings):
                    shown, total = max_levels(settings, feature), len(feature.all_levels)
                    self._notes[feature.name] = f" ({shown} of {total:,} levels)"
        check_labels(self.names, [own.study for own in drawings])
        self.shown_by: dict[str, str] = {}  # aesthetic: key

    def feature_text(self, name: Hashable) -> str:
        """What titles, strips and legends call a feature."""
        return f"{self.names.get(name, name)}{self._notes.get(name, '')}"

    def texts(self, key: str) -> dict[Hashable, str]:
        """What the levels of a key are called."""
        if key == "feature":
            return {name: self.feature_text(name) for name in self.levels[key]}
        return {name: self.names.get(name, str(name)) for name in self.levels[key]}

    def column(self, key: str, values: Sequence[Hashable]) -> pd.Categorical:
        """Values of a key, as a categorical with all its levels."""
        codes = [self.levels[key].index(value) for value in values]
        levels = pd.Index(self.levels[key], dtype=object, tupleize_cols=False)
        return pd.Categorical.from_codes(codes, levels)

    def aesthetics(self, drawing: Drawing, key: str) -> list[str]:
        """The aesthetics that the user mapped a key to."""
        early, late = drawing.mapped("start").items(), drawing.mapped("after_stat").items()
        return [
            *(name for name, expression in early if mentions(expression, self.columns[key])),
            *(name for name, expression in late if mentions(expression, key)),
        ]

    def assign(self, plot: ggplot, drawings: Sequence[Drawing], foreign: set[str]) -> None:
        """Give each key that needs it panels, colour or a line type.

        `foreign` holds the aesthetics that other packages' layers map.
        """
        main = [own for own in drawings if not own.statistic.is_marginal]
        variables = facet_variables(plot)
        faceted = {key for key in KEYS if any(mentions(v, self.columns[key]) for v in variables)}
        several_features = len(self.levels["feature"]) > 1
        panels = []
        is_mapped = any(self.aesthetics(own, "feature") for own in main)
        if several_features and "feature" not in faceted and not is_mapped:
            panels.append("feature")
        for key in KEYS[1:]:
            needy = [] if key in faceted else self._needy(key, main)
            if needy and (
                _would_overprint(key, needy) or not self._give_aesthetic(key, needy, main, foreign)
            ):
                panels.append(key)
        self._double_up(main, foreign)
        for own, key in product(main, KEYS):
            self.shown_by |= own.automatic | dict.fromkeys(self.aesthetics(own, key), key)
        if panels:
            add_panels(plot, [self.columns[key] for key in panels])
        own_scales = isinstance(plot.scales.get_scales("x"), scale_x_feature)
        kinds = {features[0].kind for own in drawings for features in own.study.feature_sets}
        if several_features and ("feature" in panels or kinds != {"number"} or own_scales):
            free_feature_axis(plot)
        lay_out_once(plot)

    def _double_up(self, drawings: Sequence[Drawing], foreign: set[str]) -> None:
        """Statistics that differ in colour also differ in pattern, which shows in grey."""
        keyed = [own for own in drawings if "statistic" in own.automatic.values()]
        used = foreign.union(
            *({*own.spec.mapping, *own.spec.style, *own.automatic} for own in drawings)
        )
        if len(self.levels["statistic"]) > 1:
            for own in keyed:
                if (pattern := _pattern(own)) and pattern not in used:
                    own.automatic[pattern] = "statistic"

    def _needy(self, key: str, drawings: Sequence[Drawing]) -> list[Drawing]:
        """The drawings in which the key is not yet told apart."""
        # A layer given a look of its own stands apart from other layers, though not within itself.
        plain = [
            own
            for own in drawings
            if len(own.values(key)) > 1 or (own.values(key) and not _has_own_look(own))
        ]
        is_ambiguous = len({value for own in plain for value in own.values(key)}) > 1
        if key == "statistic" and len({own.spec for own in drawings}) > 1:
            # A lone line over other layers is taken for a mean, unless a legend says otherwise.
            is_ambiguous |= not all(
                own.statistic.is_plain_mean(own.study.settings) for own in plain
            )
        return [own for own in plain if is_ambiguous and not self.aesthetics(own, key)]

    def _give_aesthetic(
        self, key: str, needy: Sequence[Drawing], drawings: Sequence[Drawing], foreign: set[str]
    ) -> bool:
        """Show the key by colour or else by pattern, if either is free."""
        used = foreign.union(*(own.spec.style for own in needy))
        chosen: set[str] = set()
        for own in drawings:
            showing = self.aesthetics(own, key)
            chosen.update(showing)
            used |= {*own.spec.mapping, *own.automatic} - {*showing, *own.spec.style}
        if "fill" in used:  # a mapped fill covers the colour
            used.add("color")
        options = [[choose(own) for own in needy] for choose in (_colour, _pattern)]
        # Where the user has mapped the key in one layer, the others follow.
        for names in sorted(options, key=chosen.isdisjoint):
            if all(name and name not in used for name in names):
                for own, name in zip(needy, names, strict=True):
                    own.automatic[str(name)] = key
                return True
        return False


def _colour(drawing: Drawing) -> str | None:
    """Our geoms show a colour and a fill alike, so they use whichever the user has a scale for."""
    scales = drawing.plot.scales
    has_only_fill_scale = scales.get_scales("fill") and not scales.get_scales("color")
    if is_native(drawing.geom) and has_only_fill_scale and "fill" in drawing.geom.DEFAULT_AES:
        return None if drawing.is_surface else "fill"
    if drawing.is_pair:
        return None
    return "color" if is_native(drawing.geom) else color_aesthetic(drawing.geom)


def _has_own_look(drawing: Drawing) -> bool:
    """Whether it has a fixed look, or maps one to a constant to name itself in a legend."""
    constants = {
        name
        for name, own in drawing.mapped("start").items()
        if re.fullmatch(r"""(['"]).*\1""", str(own))
    }
    return not FIXED_LOOKS.isdisjoint({*drawing.spec.style, *constants})


def _would_overprint(key: str, drawings: Sequence[Drawing]) -> bool:
    """Clouds of curves in several colours cannot be read apart, nor can more than two ribbons."""
    for own in drawings if key != "statistic" else []:
        if own.draws_each_row and len(own.study.frame) > FEW_ROWS:
            return True
        (feature, *_), *others = own.study.feature_sets
        is_ribbon = (
            own.spec.statistic.per_row and not own.draws_each_row and feature.kind != "level"
        )
        has_panels = others or facet_variables(own.plot)
        if is_ribbon and not has_panels and len(own.values(key)) > 2:
            return True
    return False


def _pattern(drawing: Drawing) -> str | None:
    """Line type or shape, which cannot be seen among many curves."""
    return None if drawing.is_pair or drawing.statistic.per_row else pattern_aesthetic(drawing.geom)
