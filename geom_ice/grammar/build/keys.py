"""Keys tell a plot's features, models, outputs and statistics apart. They map like columns."""

from collections.abc import Container, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass

import pandas as pd

from geom_ice.calls.checks import check_labels
from geom_ice.grammar.build.drawing import KEYS, Drawing, feature_key
from geom_ice.grammar.build.expressions import mentions


def key_column(key: str, data_columns: Container[Hashable]) -> str:
    """Return the name that a key goes by in a mapping. A real column of the same name wins."""
    return f"{key} " if key in data_columns else key


@dataclass(frozen=True)
class Keys:
    """The keys of one plot, and the text that stands for their values and for other names."""

    levels: Mapping[str, list[Hashable]]  # by key, its values
    columns: Mapping[str, str]  # by key, its name in a mapping
    labels: Mapping[Hashable, str]  # the user's
    feature_texts: Mapping[Hashable, str]  # each label, with a note if some levels are not drawn
    set_inputs: Set[Hashable]  # the columns that `at=` sets

    @classmethod
    def of(cls, drawings: Sequence[Drawing]) -> "Keys":
        """Gather the keys of all of a plot's drawings."""
        calls = [drawing.call for drawing in drawings]
        values = {key: [v for drawing in drawings for v in drawing.key_values(key)] for key in KEYS}
        # Drawings split a layer's features by type, but panels keep the order they were named in.
        values["feature"] = [feature_key(pair) for call in calls for pair in call.feature_sets]
        data_columns = {name for call in calls for name in call.rows.full.columns}
        labels = {k: v for call in calls for k, v in (call.settings["labels"] or {}).items()}
        check_labels(labels, calls)
        feature_texts = dict(labels)
        for call in calls:
            for feature in call.features:
                if limit := call.max_levels(feature):
                    note = f"({limit} of {len(feature.all_levels):,} levels)"
                    feature_texts[feature.name] = f"{labels.get(feature.name, feature.name)} {note}"
        return cls(
            levels={key: list(dict.fromkeys(values[key])) for key in KEYS},
            columns={key: key_column(key, data_columns) for key in KEYS},
            labels=labels,
            feature_texts=feature_texts,
            set_inputs={name for call in calls for name in call.rows.set_inputs},
        )

    def text(self, key: str, value: Hashable) -> str:
        """Return what titles, strips and legends call a value of a key."""
        return (self.feature_texts if key == "feature" else self.labels).get(value, str(value))

    def column(self, key: str, value: Hashable, length: int) -> pd.Categorical:
        """Return a value of a key as a column, with all of the key's values as its categories."""
        categories = pd.Index(self.levels[key], dtype=object, tupleize_cols=False)
        return pd.Categorical.from_codes([self.levels[key].index(value)], categories).repeat(length)

    def mapped_to(self, drawing: Drawing, key: str) -> list[str]:
        """Return the aesthetics that the user mapped a key to."""
        early, late = drawing.mapped("start").items(), drawing.mapped("after_stat").items()
        return [
            *(name for name, expression in early if mentions(expression, self.columns[key])),
            *(name for name, expression in late if mentions(expression, key)),
        ]
