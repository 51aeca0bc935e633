"""The settings that only layers take."""

from collections.abc import Sequence
from typing import Annotated, Any

from ..effects import rules
from ..effects.rules import Rule, Setting, declared, is_number
from ..effects.settings import Settings
from ..effects.signatures import LEADING
from ..effects.statistic import Statistic
from ..effects.study import Names
from ..models.model import Fitted

SHARES = Rule(
    rules.one_or_more(lambda share: is_number(share) and 0 < share <= 1),
    "shares of the curves, above 0 and at most 1",
)
SIDES = Rule(lambda text: isinstance(text, str) and set(text) <= set("bltr"), 'letters of "bltr"')
POSITIVE = Rule(lambda size: is_number(size) and size > 0, "a positive number")


def _of_plotnine(parent: str, rule: Rule | None = None) -> Setting:
    return Setting(None, rule, f"As in plotnine's `{parent}`.")


class LayerSettings(Settings, total=False):
    """What a layer takes besides the settings of the functions."""

    model: Annotated[
        Fitted, Setting(None, None, f"{LEADING['model']} By default that of the layer before.")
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
        object, Setting(None, None, "A position adjustment. Bars, violins and points dodge.")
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
        str, _of_plotnine("geom_path", rules.one_of("butt", "round", "square", "projecting"))
    ]
    linejoin: Annotated[
        str, _of_plotnine("geom_path", rules.one_of("round", "miter", "mitre", "bevel"))
    ]
    arrow: Annotated[object, _of_plotnine("geom_path")]
    just: Annotated[float, _of_plotnine("geom_col", rules.number_from(0, 1))]
    outline_type: Annotated[
        str, _of_plotnine("geom_ribbon", rules.one_of("both", "lower", "upper", "full"))
    ]
    draw_quantiles: Annotated[float | Sequence[float] | None, _of_plotnine("geom_violin", SHARES)]
    style: Annotated[
        str,
        _of_plotnine(
            "geom_violin", rules.one_of("full", "left", "right", "left-right", "right-left")
        ),
    ]
    scale: Annotated[str, _of_plotnine("geom_violin", rules.one_of("width", "area", "count"))]
    trim: Annotated[bool, _of_plotnine("geom_violin", rules.FLAG)]
    sides: Annotated[str, _of_plotnine("geom_rug", SIDES)]
    length: Annotated[float, _of_plotnine("geom_rug", POSITIVE)]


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
