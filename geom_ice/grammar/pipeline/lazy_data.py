"""Limits the lazy frames of a plot's layers to the columns that any of them may read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from plotnine import ggplot

from geom_ice._utils.frames import Scan, UserFrame, lazy_columns
from geom_ice.calls.lazy import model_columns, names_in
from geom_ice.grammar.pipeline.facets import facet_variables
from geom_ice.grammar.pipeline.spec import LayerSpec, at_stage


def narrow_layers(plot: ggplot, specs: Sequence[LayerSpec], *, once: bool) -> list[LayerSpec]:
    """Replace each lazy frame by a `Scan`, which is the same for all layers that have the frame.

    Unless its query must run only `once`, the models' inputs are read just for the sample.
    """
    frames = {id(spec.data): spec.data for spec in specs}
    is_sampled = not once and all(map(_needs_only_a_sample, specs))
    scans = {key: _scan(data, plot, specs, is_sampled=is_sampled) for key, data in frames.items()}
    return [
        replace(spec, data=scans[id(spec.data)]) if lazy_columns(spec.data) else spec
        for spec in specs
    ]


def _needs_only_a_sample(spec: LayerSpec) -> bool:
    inherits_sample = spec.settings.get("model") is None and "sample" not in spec.settings
    has_sample = inherits_sample or spec.settings.get("sample") is not None
    return has_sample and not spec.settings.get("fade")


def _scan(
    data: UserFrame, plot: ggplot, specs: Sequence[LayerSpec], *, is_sampled: bool
) -> UserFrame:
    columns = lazy_columns(data)
    # A statistic of the user's own may read any column.
    is_built_in = all(type(spec.statistic).__module__.startswith("geom_ice.") for spec in specs)
    if not columns or not is_built_in:
        return data
    all_inputs, needed = set(), set()
    for spec, heir in product(specs, specs):  # a layer may inherit a model, and change its settings
        settings = {**spec.settings, **heir.settings}
        inputs = model_columns(spec.settings.get("model"), columns, settings)
        if inputs is None:
            return data
        all_inputs |= inputs
    for spec in specs:
        needed |= names_in(v for k, v in spec.settings.items() if k not in ("model", "reference"))

    code = facet_variables(plot)
    for mapping in (plot.mapping, *(spec.mapping for spec in specs)):
        code += [str(getattr(v, "name", v)) for v in at_stage(mapping, "start").values()]
    text = " ".join(code)
    needed.update(name for name in columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
    in_sample = [name for name in columns if name in needed | all_inputs]
    in_all_rows = [name for name in in_sample if name in needed or not is_sampled]
    return Scan(data, columns=in_all_rows, sample_columns=in_sample) if in_all_rows else data
