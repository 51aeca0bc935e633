"""The plotnine layer behind every geom_ice stat and geom.

A stat sees only mapped aesthetics, after scales have transformed and censored them. A model needs
whole rows as they were, so this layer takes over the steps of the build up to the geom.
"""

from functools import partial
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd
from plotnine import aes, after_stat, geom_blank, ggplot
from plotnine.exceptions import PlotnineWarning
from plotnine.geoms.geom import geom
from plotnine.layer import layer
from plotnine.mapping.evaluation import evaluate
from plotnine.scales.scales import Scales

from ..effects.support import opacity
from ..models.frames import Array
from . import axes
from .cells import Cells, Piece
from .frames import Block, block_frame, compute_blocks, rug_frame
from .keys import Keys
from .labels import label_levels, reserve_labels
from .packing import pack, unpack
from .plan import make_plan
from .spec import OF_THE_LAYER, Spec
from .ticks import fit_ticks

POSITIONS = {"x", "y", "xmin", "xmax", "ymin", "ymax", "xintercept", "lower", "upper"}
# Limits would blank these; our geoms keep them, and let the panel clip the shape instead.
EXTENTS = ["xmin", "xmax", "ymin", "ymax", "lower", "upper"]


def stock_layer(instance: geom) -> layer:
    """The layer that plotnine makes for a geom; how it does so differs between versions."""
    scratch: Any = geom.__radd__(instance, ggplot())
    return scratch.layers[0]


class Build:
    """What a layer knows during one build. Copies of a plot start without it."""

    def __init__(self, plot: ggplot, cells: Cells, keys: Keys) -> None:
        self.plot, self.cells, self.part, self.keys = plot, cells, cells.part, keys
        self.layout: Any = None
        self.pieces: list[Piece] = []
        self.blocks: list[Block] = []
        self.uncut: pd.DataFrame | None = None
        self.packed: tuple[pd.DataFrame, pd.Series] | None = None

    def __deepcopy__(self, memo: Any) -> None:
        return None


class EffectLayer(layer):
    """`spec` is None in the extra layer that a build adds for a second geom."""

    build: Build
    zorder: int

    def __init__(self, spec: Spec | None) -> None:
        self.__dict__.update(vars(stock_layer(geom_blank())))
        self.spec, self.mapping = spec, spec.mapping if spec else aes()

    def __radd__(self, other: ggplot) -> ggplot:
        super().__radd__(other)
        reserve_labels(other)
        return other

    def setup(self, plot: ggplot) -> None:
        ours = [own for own in plot.layers if isinstance(own, EffectLayer)]
        if self is ours[0]:
            _plan_layers(plot, [own for own in ours if own.spec])
        build, zorder = self.build, self.zorder
        part, style = build.part, build.part.spec.style
        known = {*part.geom.aesthetics(), *part.geom.DEFAULT_PARAMS, *OF_THE_LAYER} - {"group"}
        options = {name: value for name, value in style.items() if name in known}
        self.__dict__.update(vars(stock_layer(part.geom(stat="identity", **options))))
        self.zorder, self.inherit_aes = zorder, False
        self._make_layer_environments(plot.environment)
        self._share_layer_params()
        self.geom.params["inherit_aes"] = True
        below = [own.build.part for own in ours[: ours.index(self)]]
        self.geom.params["over_curves"] = any(own.spec.stat.GEOMS[0] == "ice" for own in below)
        self.geom.params["over_dark_tiles"] = any(
            own.statistic
            and own.is_pair
            and own.spec.stat.STATISTIC.name == "PDP"
            and not own.source.settings["fade"]
            for own in below
        )
        self.data, self.mapping = build.cells.frame.copy(), self._drawn_mapping()

    def _drawn_mapping(self) -> aes:
        """What legends and the later steps of the build see."""
        part = self.build.part
        given = part.spec.mapping
        staged = (
            {*given._calculated, *given._scaled} - set(part.spec.style) if part.statistic else ()
        )
        mapping = aes(**{name: given[name] for name in (*self.build.cells.looks, *staged)})
        mapping.update({name: after_stat(key) for name, key in part.automatic.items()})
        unfilled = "fill" in part.geom.DEFAULT_AES.keys() - {*staged, *part.spec.style}
        if part.is_pair and part.statistic and unfilled:
            mapping["fill"] = after_stat("prediction")
        return mapping

    def compute_aesthetics(self, plot: ggplot) -> None:
        self.build.pieces = list(self.build.cells.pieces(self.data))
        self.data = self.data[["PANEL"]]

    def compute_statistic(self, layout: Any) -> None:
        build, part = self.build, self.build.part
        build.layout = layout
        if part.statistic is None:
            return
        build.blocks, left_out = compute_blocks(part, build.pieces)
        for block in build.blocks:
            for axis, values in zip("xy", block.effect.axes, strict=False):
                axes.train_levels(self._scale(block.piece, axis), values)
        if left_out and not part.spec.style.get("na_rm"):
            binned = part.statistic.name in ("ALE", "M-plot")
            cause = "no bin or no prediction" if binned else "a missing prediction"
            warn(f"{part.spec.caller}: Removed {left_out} rows with {cause}.", PlotnineWarning, 2)

    def _scale(self, piece: Piece, axis: str) -> Any:
        build = self.build
        target = build.part.source.targets[piece.series.target]
        if len(target) <= "xy".index(axis) or self._expression(axis) not in ("value", "value2"):
            return getattr(build.layout.get_scales(piece.panel), axis)
        several = len(build.keys.levels["feature"]) > 1 and not build.part.is_pair
        return axes.fit_panel(build.layout, piece.panel, axis, target["xy".index(axis)], several)

    def _expression(self, axis: str) -> Any:
        part = self.build.part
        default = "value" if axis == "x" else "value2" if part.is_pair else "prediction"
        return part.spec.mapping._calculated.get(axis, default)

    def _place(self, piece: Piece, axis: str, variables: pd.DataFrame) -> Array:
        expression, part = self._expression(axis), self.build.part
        if (
            "quantile" in str(expression)
            and part.source.targets[piece.series.target][0].kind == "level"
        ):
            raise ValueError("Levels have no quantiles. Map x to them only for numeric features.")
        values = evaluate({axis: expression}, variables, self.build.plot.environment)[axis]
        return axes.positions(self._scale(piece, axis), values)

    def map_statistic(self, plot: ggplot) -> None:
        build, part = self.build, self.build.part
        if part.statistic is None:
            frames = [(p, rug_frame(part, p, partial(self._place, p))) for p in build.pieces]
        else:
            frames = [(block.piece, self._frame(block)) for block in build.blocks]
        data = pd.concat([frame for _, frame in frames], ignore_index=True)
        sizes, pieces = [len(frame) for _, frame in frames], [piece for piece, _ in frames]
        panels = pd.array([piece.panel for piece in pieces], dtype=self.data["PANEL"].dtype)
        data["PANEL"], data["group"] = (
            panels.repeat(sizes),
            pd.factorize(data["group"], True)[0] + 1,
        )
        for key in part.series[0].keys:
            data[key] = build.keys.column(key, [p.series.keys[key] for p in pieces]).repeat(sizes)
        late = {name: value for name, value in self.mapping._calculated.items() if name not in "xy"}
        for name, column in evaluate(late, data, plot.environment).items():
            data[name] = column
        mapped = [name for name in self.mapping if name in data and name not in ("x", "y", "group")]
        plot.scales.add_defaults(data, {name: name for name in mapped})
        scales = [s for s in plot.scales if not set(s.aesthetics) & (POSITIONS - set(mapped))]
        data = Scales(scales).transform_df(data)
        for name in set(mapped) & POSITIONS:
            data[name] = plot.scales.get_scales(name).transform(data[name])  # type: ignore[union-attr]
        self.data = data.sort_values("PANEL", kind="stable", ignore_index=True)
        build.blocks = []

    def _frame(self, block: Block) -> pd.DataFrame:
        part, piece = self.build.part, block.piece
        is_level = {axis: axes.kind_of_scale(self._scale(piece, axis)) == "level" for axis in "xy"}
        frame = block_frame(part, block, partial(self._place, piece), is_level)
        if part.is_pair:
            return frame
        # The band goes through the same expression and scale as the line.
        for name, column in {"y": "prediction", "lower": "lower", "upper": "upper"}.items():
            if column in frame:
                frame[name] = self._place(piece, "y", frame.assign(prediction=frame[column]))
        if "lower" in frame and "ymin" in part.geom.REQUIRED_AES:
            frame["ymin"], frame["ymax"] = frame["lower"], frame["upper"]
        return frame

    def compute_position(self, layout: Any) -> None:
        label_levels(self.build.plot, layout)
        super().compute_position(layout)
        varies = (self.mapping._calculated.keys() - {"x", "y", *self.build.part.automatic}) or (
            self.mapping._scaled
        )
        if getattr(self.geom, "PACKS", False) and self.build.part.per_row and not varies:
            points = self.data
            self.data, owner = pack(
                points, [name for name in self.mapping if name not in ("x", "y", "group")]
            )
            self.build.packed = points, owner
        if hasattr(self.geom, "STAT"):
            self.build.uncut = self.data.filter(EXTENTS).copy()

    def finish_statistics(self) -> None:
        build = self.build
        if build.packed:
            self.data = unpack(self.data, *build.packed, build.layout)
        elif build.uncut is not None:
            self.data = self.data.assign(**build.uncut)
        if "support" in self.data and "alpha" in self.data:
            self.data["alpha"] *= opacity(self.data["support"].to_numpy(), build.part.per_row)

    def draw(self, layout: Any, coord: Any) -> None:
        super().draw(layout, coord)
        for axis in "xy":
            if f"missing_{axis}" in self.data:
                _label_missing(
                    self.data[self.data[f"missing_{axis}"].eq(True)], axis, layout, coord
                )
        # plotnine 0.16 builds a copy of the plot, but takes caption and theme from the original.
        original = layout.facet.plot
        original.labels.caption = self.build.plot.labels.caption
        fit_ticks(original.theme, layout.axs)
        del self.build  # it holds every prediction


def _plan_layers(plot: ggplot, ours: list[EffectLayer]) -> None:
    """Plan the build, adding a layer after each one whose features need a second geom."""
    others = [own for own in plot.layers if not isinstance(own, EffectLayer)]
    plan = make_plan(plot, [own.spec for own in ours if own.spec], others)
    # plotnine is part-way through this list, but only entries still to come are changed.
    plot.layers[:] = [own for own in plot.layers if getattr(own, "spec", True)]
    for own, (first, *rest) in zip(ours, plan.layers, strict=True):
        own.build = Build(plot, first, plan.keys)
        for cells in rest:
            extra = EffectLayer(None)
            extra.build = Build(plot, cells, plan.keys)
            plot.layers.insert(plot.layers.index(own) + 1, extra)


def _label_missing(data: pd.DataFrame, axis: str, layout: Any, coord: Any) -> None:
    """Name the point that stands apart at the end of a numeric axis."""
    across = "y" if axis == "x" else "x"
    for panel, own in data.groupby("PANEL", observed=True):
        view = layout.panel_params[panel - 1]
        end = getattr(coord.backtransform_range(view), across)[1]
        spot = coord.transform(pd.DataFrame({axis: [own[axis].mean()], across: [end]}), view)
        if np.isfinite(spot["x"].iloc[0] + spot["y"].iloc[0]):
            on_top = np.isclose(spot["y"].iloc[0], view.y.range[1])
            layout.axs[panel - 1].annotate(
                axes.MISSING,
                (spot["x"].iloc[0], spot["y"].iloc[0]),
                (4, -2) if on_top else (-2, 0),
                textcoords="offset points",
                ha="right",
                va="top" if on_top else "center",
                size=8,
                color="#444444",
                zorder=100,
                annotation_clip=False,
            )
