"""geom_ice against its peers, on the same work in one run, after checking that they agree."""

import sys
import warnings

import intervals
import numpy as np
import pandas as pd
import peers
import resources
from new_process import new_process
from paper import paper
from plotnine import aes, ggplot
from released import released
from structures import structures
from summaries import summaries
from survival import survival
from timing import agree, row, save, table, timed, versus
from whole_model import cheap_models, decisions, ready_made, whole_model
from workloads import MODELS, data_set, fitted, job

import geom_ice as gi

COLUMNS = "work", "geom_ice", "fastest peer", "ratio"


def predictions(result):
    return result.to_frame().prediction.to_numpy()


def our_ice(model, data, feature, grid):
    return predictions(gi.ice(model, data, feature, grid=grid)).reshape(len(data), -1)


def compare_ice(model, name, rows):
    question = job(model, name, rows)
    ours, found = timed(our_ice, *question)
    seconds = {}
    for peer, compute in peers.ICE.items():
        seconds[peer], expected = timed(compute, *question)
        agree(found, expected)
    versus(f"{model}, {name}, {len(question[1]):,} rows", ours, seconds)


def ice():
    table("ICE on 100 points", *COLUMNS)
    for model in MODELS:
        compare_ice(model, "diamonds", 20_000)
    for model in ("LightGBM pipeline", "XGBoost", "random forest", "ridge pipeline"):
        compare_ice(model, "txhousing", 1_000)
    compare_ice("XGBoost", "friedman", 100_000)


def pdp():
    table("Exact PDP of every feature", *COLUMNS)
    for model, name in (
        ("HistGradientBoosting", "diamonds"),
        ("LightGBM", "diamonds"),
        ("LightGBM", "txhousing"),
        ("LightGBM", "friedman"),
    ):
        trees, data = fitted(model, name), data_set(name)[0]
        theirs, expected = timed(peers.woodelf, trees, data)
        grid = {feature: points for feature, (points, _) in expected.items()}
        ours, result = timed(gi.pdp, trees, data, list(data), grid=grid)
        for feature, own in result.to_frame().groupby("feature", observed=True):
            points, means = expected[feature]
            agree(np.interp(points, own.value, own.prediction), means)
        versus(f"{model}, {name}, {len(data):,} rows", ours, {"Woodelf": theirs})


def opaque():
    table("An opaque function, on the same cells", "work", "geom_ice", "the function", "overhead")
    for name, rows in (("LightGBM", 1_000), ("LightGBM", 20_000), ("ridge pipeline", 20_000)):
        model, data, feature, grid = job(name, "diamonds", rows)
        cells = data.loc[data.index.repeat(100)].assign(**{feature: np.tile(grid, rows)})
        own, expected = timed(model.predict, cells)
        ours, found = timed(our_ice, lambda d: model.predict(d), data, feature, grid)  # noqa: B023
        agree(found.ravel(), expected)
        row(f"{name}, {rows:,} rows", f"{ours:.2f} s", f"{own:.2f} s", f"{ours / own:.2f}x")


def figures():
    table("ICE, PDP and rug saved as PNG, on 100 points", *COLUMNS)
    jobs = [(model, "diamonds", 1_000, None) for model in MODELS]
    jobs += [
        ("LightGBM", "diamonds", 1_000, "factor(cut)"),
        ("LightGBM", "txhousing", 1_000, "year"),
    ]
    for name, source, rows, colour in [*jobs, ("LightGBM", "friedman", 20_000, None)]:
        model, data, feature, grid = job(name, source, rows)
        options = {"kind": "both", "custom_values": {list(data).index(feature): grid}}
        theirs, (expected,) = timed(peers.sklearn_figure, model, data, [feature], **options)
        agree(predictions(gi.pdp(model, data, feature, grid=grid)), expected)
        plot = ggplot(data, aes(color=colour) if colour else aes())
        plot += gi.stat_ice(model=model, feature=feature, grid=grid)
        ours, _ = timed(save, plot + gi.stat_pdp() + gi.geom_feature_rug())
        work = f"{name}, {source}, {rows:,} rows" + (", coloured" if colour else "")
        versus(work, ours, {"scikit-learn": theirs})


def ale():
    table("ALE on 20 bins", *COLUMNS, "over the model's own time")
    for name, source, rows in (
        ("LightGBM", "txhousing", 1_000),
        ("LightGBM", "diamonds", 53_940),
        ("random forest", "diamonds", 53_940),
        ("ridge pipeline", "txhousing", 1_000),
        ("ridge pipeline", "diamonds", 53_940),
        ("XGBoost", "friedman", 1_000_000),
    ):
        model, data, feature, _ = job(name, source, rows)
        ours, _ = timed(gi.ale, model, data, feature)
        own, _ = timed(model.predict, pd.concat([data, data]))
        pyale, (edges, expected) = timed(peers.pyale, model, data, feature)
        agree(np.diff(predictions(gi.ale(model, data, feature, grid=edges))), np.diff(expected))
        seconds = {"PyALE": pyale, "effector": timed(peers.effector_ale, model, data, feature)[0]}
        versus(f"{name}, {source}, {rows:,} rows", ours, seconds, f"{ours / own:.2f}x")


def story():
    table("Regions and the overview", *COLUMNS)
    for name, rows in (("LightGBM", 1_000), ("LightGBM", 20_000), ("MLP pipeline", 20_000)):
        model, data, feature, _ = job(name, "friedman", rows)
        ours, found = timed(lambda *q: gi.find_regions(gi.ice(*q, n_grid=30)), model, data, feature)
        theirs, expected = timed(peers.effector_regions, model, data, feature)
        assert "x1" in found[0] and "x1" in expected.leaves[0].name
        versus(f"regions, {name}, friedman, {rows:,} rows", ours, {"effector": theirs})
    model, data = fitted("HistGradientBoosting", "diamonds"), data_set("diamonds")[0]
    ours, _ = timed(lambda: save(gi.plot_overview(model, data)))
    top = gi.rank_features(model, data).feature[:6].tolist()
    theirs, _ = timed(peers.sklearn_figure, model, data, top, grid_resolution=50)
    versus("overview as PNG, HistGradientBoosting, diamonds", ours, {"scikit-learn": theirs})


def fading():
    table("1,000 curves saved as PNG, with 50,000 reference rows", "work", "plain", "fade=True")
    for source in ("diamonds", "friedman"):
        model, data, feature, _ = job("LightGBM", source, 50_000)
        ask = {"model": model, "feature": feature, "reference": data}
        plots = (ggplot(data[:1000]) + gi.stat_ice(**ask, fade=fade) for fade in (False, True))
        row(source, *(f"{timed(save, plot)[0]:.2f} s" for plot in plots))


def warm_up():
    question = job("LightGBM", "diamonds", 2_000)
    for compute in (our_ice, *peers.ICE.values()):
        timed(compute, *question)
    timed(peers.woodelf, *question[:2])
    timed(peers.sklearn_figure, *question[:2], ["carat"])
    save(gi.autoplot(gi.ice(*question[:3])))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = [new_process, ice, structures, pdp, opaque, figures, ale, summaries, survival, story]
    sections += [fading, resources.memory, resources.growth, resources.large, intervals.coverage]
    sections += [whole_model, released, ready_made, decisions, cheap_models, paper]
    by_name = {section.__name__: section for section in sections}
    chosen = [by_name[name] for name in sys.argv[1:] or by_name]
    warm_up()
    for section in chosen:
        section()
