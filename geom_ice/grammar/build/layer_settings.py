"""The settings that only layers take."""

from collections.abc import Sequence
from typing import Annotated, Any

from geom_ice.effects.statistic import Statistic
from geom_ice.effects.study import Names
from geom_ice.models.model import Fitted
from geom_ice.settings import rules
from geom_ice.settings.declarations import Settings
from geom_ice.settings.docs import LEADING
from geom_ice.settings.rules import Rule, Setting, declared, is_number

SHARES = Rule(
    rules.one_or_more(lambda share: is_number(share) and 0 < share <= 1),
    "shares of the curves, above 0 and at most 1",
)
SIDES = Rule(lambda text: isinstance(text, str) and set(text) <= set("bltr"), 'letters of "bltr"')
POSITIVE = Rule(lambda size: is_number(size) and size > 0, "a positive number")


class LayerSettings(Settings, total=False):
    """What a layer takes besides the settings of the functions."""

    model: Annotated[
        Fitted,
        Setting(
            None,
            None,
            f"{LEADING['model']} Without one, the layer takes the model and the settings of the "
            "geom_ice layer before it: all but `summary`, `se` and `fade`, and not the grid's if "
            "it names another feature.",
        ),
    ]
    feature: Annotated[
        Names, Setting(None, None, f"{LEADING['feature']} By default inherited, or a mapped `x`.")
    ]
    features: Annotated[
        Names, Setting(None, None, f"{LEADING['features']} By default a mapped `x` and `y`.")
    ]
    geom: Annotated[
        str | type | None,
        Setting(None, None, "One of ours or plotnine's. By default chosen by the feature's type."),
    ]
    stat: Annotated[
        str | type | None,
        Setting(None, None, 'Another of our stats, or "identity" to draw a result\'s frame.'),
    ]
    position: Annotated[
        object,
        "str | position",
        Setting(None, None, "A position adjustment. Bars, violins and points dodge."),
    ]
    max_curves: Annotated[
        int | None,
        Setting(1000, rules.whole_number(1), "The most curves drawn in a panel; `None` for all."),
    ]
    max_levels: Annotated[
        int | None,
        Setting(
            60,
            rules.whole_number(2),
            "The most levels drawn, and fewer if their names would be too small to read. The "
            "commonest are kept, and the title says so. `None` for all.",
        ),
    ]
    widths: Annotated[
        float | Sequence[float],
        Setting((0.5, 0.9), SHARES, "The share of the curves that each band holds."),
    ]
    kind: Annotated[
        str,
        Setting(
            "rug",
            rules.one_of("rug", "deciles", "histogram", "density", "bins"),
            '"rug", "deciles", "histogram" or "density", with counts for levels; or "bins", for '
            "labelled bars on the bins of an M-plot.",
        ),
    ]
    bins: Annotated[int, Setting(8, rules.whole_number(1), "About how many contour lines to draw.")]
    width: Annotated[
        float, Setting(0.8, POSITIVE, "The share of each level's room that its marks take.")
    ]
    na_rm: Annotated[
        bool, Setting(False, rules.FLAG, "Leave out rows with NaN predictions without a warning.")
    ]
    inherit_aes: Annotated[bool, Setting(True, rules.FLAG, "Whether to use the plot's mapping.")]
    show_legend: Annotated[
        bool | dict[str, bool] | None, Setting(None, None, "Whether the layer appears in legends.")
    ]
    raster: Annotated[bool, Setting(False, rules.FLAG, "Draw as pixels, even in a vector format.")]
    lineend: Annotated[
        str,
        Setting(
            None,
            rules.one_of("butt", "round", "square", "projecting"),
            'The ends of lines: "butt", "round" or "square".',
        ),
    ]
    linejoin: Annotated[
        str,
        Setting(
            None,
            rules.one_of("round", "miter", "mitre", "bevel"),
            'The corners of lines: "round", "miter" or "bevel".',
        ),
    ]
    arrow: Annotated[
        object, "arrow | None", Setting(None, None, "Heads for the lines, from `arrow()`.")
    ]
    just: Annotated[
        float,
        Setting(None, rules.number_from(0, 1), "Where its level lies across a bar, from 0 to 1."),
    ]
    outline_type: Annotated[
        str,
        Setting(
            None,
            rules.one_of("both", "lower", "upper", "full"),
            'The edges that `color` outlines: "both", "lower", "upper" or "full".',
        ),
    ]
    draw_quantiles: Annotated[
        float | Sequence[float] | None, Setting(None, SHARES, "The quantiles that get a line.")
    ]
    style: Annotated[
        str,
        Setting(
            None,
            rules.one_of("full", "left", "right", "left-right", "right-left"),
            'The halves drawn: "full", "left", "right", or in turns "left-right" or "right-left".',
        ),
    ]
    scale: Annotated[
        str,
        Setting(
            None,
            rules.one_of("width", "area", "count"),
            'Violins have one "width" or one "area", or areas that follow their "count".',
        ),
    ]
    trim: Annotated[
        bool, Setting(None, rules.FLAG, "End each violin at its least and greatest value.")
    ]
    sides: Annotated[
        str, Setting(None, SIDES, 'Letters of "bltr", for the bottom, left, top and right edges.')
    ]
    length: Annotated[float, Setting(None, POSITIVE, "Of a tick, as a share of the panel.")]


class LayerArguments(LayerSettings, total=False):
    """With the fixed aesthetics, for type checkers."""

    alpha: float
    color: Any
    colour: Any
    fill: Any
    linetype: Any
    shape: Any
    size: float
    stroke: float


LAYER_SETTINGS = declared(LayerSettings)
OF_EVERY_LAYER = {"inherit_aes", "show_legend", "raster", "position", "na_rm"}


def asked_of(statistic: Statistic) -> set[str]:
    """The settings of a layer that go to its statistic, rather than to its geom."""
    taken = set(statistic.takes()) - {"by", "weights"}
    if statistic.needs_model:
        taken.add("model")
    if statistic.per_row:
        taken.add("max_curves")
    if statistic.is_marginal:
        return taken | {"feature", "features"}
    return taken | {"max_levels", "feature" if statistic.n_features == 1 else "features"}
