"""The values of a call's settings, and the checks that need no data."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any

from geom_ice._utils.messages import hint, listing
from geom_ice.settings.declaration import Setting
from geom_ice.settings.keywords import SETTINGS

# Pairs of settings that would both decide the same part of a grid.
CONFLICTS = [
    *[("grid", other) for other in ("step", "spacing", "limits", "quantiles", "n_grid", "n_bins")],
    ("step", "spacing"),
    ("step", "n_grid"),
    ("limits", "quantiles"),
]
# What other packages call our settings.
SYNONYMS = {
    "y": "observed",
    "target": "observed",
    "sample_weight": "weights",
    "grid_resolution": "n_grid",
    "percentiles": "quantiles",
    "subsample": "sample",
}


class Settings(Mapping[str, Any]):
    """Every setting by name, with defaults filled in. It cannot be changed.

    `defaults` has the settings that a statistic adds.
    """

    def __init__(self, given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> None:
        self._values = {name: setting.default for name, setting in SETTINGS.items()}
        self._values.update(defaults or {})
        for name, value in given.items():
            # None stands for the default, except that a seed of None means no seed.
            if value is not None or name == "random_state":
                self._values[name] = value

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def for_feature(self, name: str, feature: Hashable) -> Any:
        """Return one feature's value of a setting that may be a dict by feature."""
        value = self[name]
        return value.get(feature, SETTINGS[name].default) if isinstance(value, Mapping) else value

    def replace(self, **changes: object) -> "Settings":
        """Return a copy with some values changed. None resets a shared setting."""
        defaults = {name: value for name, value in self.items() if name not in SETTINGS}
        return Settings({**self, **changes}, defaults)


def check_names(
    given: Collection[str], accepted: Collection[str], known: Collection[str], caller: str
) -> None:
    """Refuse settings that `caller` does not accept. One that is not even `known` is misspelt."""
    for name in given:
        if name in accepted:
            continue
        if SYNONYMS.get(name) in accepted:
            raise TypeError(f"{caller} has no setting {name!r}. Use {SYNONYMS[name]}=.")
        if name in known:
            raise TypeError(f"{name}= does not apply to {caller}. Leave it out.")
        raise TypeError(f"{caller} has no setting {name!r}. {hint(name, sorted(accepted))}")


def check_values(given: Mapping[str, object], table: Mapping[str, Setting] = SETTINGS) -> None:
    """Refuse values that are wrong whatever the data."""
    at = given.get("at")
    if isinstance(at, Mapping) and any(map(callable, at.values())):
        raise ValueError("at= takes values. To compute a column from the others, use linked=.")
    for name, value in given.items():
        if name in table:
            table[name].check(name, value)
    if given.get("ratio") and given.get("derivative"):
        raise ValueError("ratio= and derivative= cannot be combined. Give only one of them.")
    for_every_feature = {
        name for name, value in given.items() if not isinstance(value, Mapping | None)
    }
    for pair in CONFLICTS:
        if for_every_feature.issuperset(pair):
            raise ValueError(f"{listing(pair)} both set the grid. Give only one of them.")
