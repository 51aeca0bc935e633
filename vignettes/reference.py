"""Writes the reference as Markdown, from the package's own docstrings and constants."""

import inspect
import re
from typing import Any

import geom_ice
from geom_ice.analysis import interactions
from geom_ice.effects import plausibility, shaping, stacking
from geom_ice.effects.rules import MOST_TIMES, Setting
from geom_ice.effects.settings import SETTINGS
from geom_ice.engine import curves, feature, grids
from geom_ice.figures import overview
from geom_ice.figures.interactions import MOST_FEATURES
from geom_ice.grammar.bases import POSITIONAL
from geom_ice.grammar.layer_settings import LAYER_SETTINGS, OF_EVERY_LAYER

OF_LAYERS = POSITIONAL | {
    name: entry
    for name, entry in LAYER_SETTINGS.items()
    if name in {"model", "feature", "features", "geom", "stat", *OF_EVERY_LAYER}
}
LIMITS = {
    "points in a grid": grids.MAX_POINTS,
    "points in a pair's grid": grids.MAX_PAIR_POINTS,
    "points of a derivative": shaping.MAX_SLOPE_POINTS,
    "levels of a feature": feature.MAX_LEVELS,
    "values held by ICE, medians and ribbons (rows x points x outputs)": curves.MAX_HELD,
    "`times`": MOST_TIMES,
    "combinations in `at`": stacking.MOST_COMBINATIONS,
    "features in `plot_interactions`": MOST_FEATURES,
    "rows in `h_statistic`": interactions.MAX_ROWS,
    "panels in `plot_overview` and `plot_marginal`": overview.MAX_PANELS,
    "fewest reference rows for `fade=True`": plausibility.FEWEST_ROWS,
}


def table(header: list[str], rows: list[list[str]], widths: list[int]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join(lines) + f'\n\n: {{tbl-colwidths="{widths}"}}' if rows else ""


def settings(entries: dict[str, Setting]) -> str:
    rows = [[f"`{name}`", f"`{own.default!r}`", own.text] for name, own in entries.items()]
    return table(["setting", "default", "meaning"], rows, [18, 12, 70])


def entry(name: str, public: Any) -> str:
    """One name: what is its own in full, and the shared settings that it takes by name."""
    summary, *rest = re.split(r"\n+(.+)\n-{3,}\n", inspect.getdoc(public) or "")
    is_layer = name.startswith(("stat_", "geom_"))
    shared = SETTINGS | (OF_LAYERS if is_layer else {})
    parameters = inspect.signature(public).parameters if name.islower() else {}
    spelt_out = is_layer or "columns" in parameters
    common = [
        n
        for n, p in parameters.items()
        if spelt_out and n in shared and p.default == shared[n].default
    ]
    own = [str(p.replace(annotation=p.empty)) for n, p in parameters.items() if n not in common]
    own = [text for text in own if not text.startswith("**")] + ["**settings"] * bool(common)
    parts = [f"### {name}", f"`{name}({', '.join(own)})`" * bool(parameters), summary]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```python\n{body}\n```")
            continue
        items = re.findall(r"^(\S.*)\n((?: .*\n?)+)", body, re.MULTILINE)
        skipped = common if title == "Parameters" else []
        rows = [[f"`{n}`", " ".join(text.split())] for n, text in items if n not in skipped]
        parts.append(table([title.lower(), "meaning"], rows, [28, 72]))
    if common:
        parts.append("Settings: " + ", ".join(f"`{n}`" for n in common) + ".")
    if aesthetics := sorted(getattr(public, "DEFAULT_AES", ())):
        parts.append("Aesthetics: " + ", ".join(f"`{n}`" for n in aesthetics) + ".")
    if method := getattr(public, "to_frame", None):
        parts.append(f"`to_frame()`: {inspect.getdoc(method)}")
    return "\n\n".join(filter(None, parts))


def markdown() -> str:
    sections: dict[str, list[str]] = {"Stats": [], "Geoms": [], "Functions": [], "Classes": []}
    for name in geom_ice.__all__:
        kind = {"stat": "Stats", "geom": "Geoms"}.get(name[:4], "Functions")
        sections[kind if name.islower() else "Classes"].append(entry(name, getattr(geom_ice, name)))
    limits = [[what, f"{value:,}"] for what, value in LIMITS.items()]
    return "\n\n".join(
        [
            "## Settings\n\nLayers share these with functions, but for `by` and `weights`.",
            "A grid setting, `center`, `categorical` and `dummies` may be a dict by feature.",
            settings(SETTINGS),
            "Layers also take these. One that names no `model` inherits from the geom_ice layer "
            "before it: every setting but `summary`, `se` and `fade`, and not the grid's if it "
            "names another feature.",
            settings(OF_LAYERS),
            *(f"## {title}\n\n" + "\n\n".join(entries) for title, entries in sections.items()),
            "## Limits\n\nPast these, a call is refused. Means and standard deviations take any "
            "number of rows.",
            table(["what", "limit"], limits, [80, 20]),
        ]
    )
