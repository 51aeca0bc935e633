"""Limits the lazy frames of a plot's layers to the columns that any of them may read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from plotnine import ggplot

from geom_ice._utils.frames import Scan, UserFrame, lazy_columns
from geom_ice.calls.lazy import model_columns, names_in
from geom_ice.grammar.build.facets import facet_variables
from geom_ice.grammar.build.spec import LayerSpec, at_stage


def narrow_layers(plot: ggplot, specs: Sequence[LayerSpec]) -> list[LayerSpec]:
    """Replace each lazy frame by a `Scan`, which is the same for all layers that have the frame."""
    frames = {id(spec.data): spec.data for spec in specs}
    scans = {key: _scan(data, plot, specs) for key, data in frames.items()}
    return [
        replace(spec, data=scans[id(spec.data)]) if lazy_columns(spec.data) else spec
        for spec in specs
    ]


def _scan(data: UserFrame, plot: ggplot, specs: Sequence[LayerSpec]) -> UserFrame:
    columns = lazy_columns(data)
    # A statistic of the user's own may read any column.
    is_built_in = all(type(spec.statistic).__module__.startswith("geom_ice.") for spec in specs)
    if not columns or not is_built_in:
        return data
    needed = set()
    for spec, heir in product(specs, specs):  # a layer may inherit a model, and change its settings
        settings = {**spec.settings, **heir.settings}
        inputs = model_columns(spec.settings.get("model"), columns, settings)
        if inputs is None:
            return data
        needed |= inputs
    for spec in specs:
        needed |= names_in(v for k, v in spec.settings.items() if k not in ("model", "reference"))

    code = facet_variables(plot)
    for mapping in (plot.mapping, *(spec.mapping for spec in specs)):
        code += [str(getattr(v, "name", v)) for v in at_stage(mapping, "start").values()]
    text = " ".join(code)
    needed.update(name for name in columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
    kept = [name for name in columns if name in needed]
    return Scan(data, columns=kept, sample_columns=kept) if kept else data
