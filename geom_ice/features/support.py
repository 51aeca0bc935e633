"""How plausible a feature value is, given a row's other inputs.

A forest learns the feature's distribution from the other inputs. A value's score is how common it
is among similar rows, relative to how common it is overall; its support is the share of real
rows, each judged by trees that never saw it, that score no higher.
"""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from geom_ice._utils import columns
from geom_ice._utils.columns import Array
from geom_ice.engine.batches import split_every
from geom_ice.features.bins import bin_of
from geom_ice.features.feature import FEW_VALUES, MAX_LEVELS, Feature
from geom_ice.features.grids import Features, Grids

MIN_SUPPORT = 0.05  # support above this counts as realistic
MIN_ROWS = 30
MAX_ROWS = 20_000
MAX_TREE_ROWS = 2_500
MAX_CALIBRATION_ROWS = 4_000
MAX_BINS = 48
MAX_CHUNK_VALUES = 100_000
N_TREES = 40
N_COSINES = 4


class _Bins:
    """A feature's values in bins. The last two are for missing values and for unseen ones.

    `smoothing` spreads a histogram's counts over nearby bins. `floor` is added to the overall
    histogram, so that a stretch that is empty for every row scores 0 rather than 0 / 0.
    """

    def __init__(self, feature: Feature, n_rows: int) -> None:
        self.feature = feature
        if feature.kind == "level":
            self.levels = feature.most_common(MAX_LEVELS).tolist()
            self.smoothing = np.eye(len(self.levels) + 2)
            self.floor = np.array(1e-9)
            return
        distinct, counts = feature.distribution
        shares = (np.cumsum(counts) - counts / 2) / counts.sum()
        low, high = np.interp([0.01, 0.99], shares, distinct)
        max_bins = min(MAX_BINS, 2 * int(np.sqrt(n_rows)))
        if len(distinct) <= max_bins:
            centers = distinct
        else:  # as for grids, dense parts and empty stretches both get bins
            blend = shares + (distinct.clip(low, high) - low) / (high - low)
            centers = np.interp(np.linspace(blend[0], blend[-1], max_bins), blend, distinct)
        half_width = np.diff(centers, append=centers[-1]).mean() / 2
        inner_edges = (centers[1:] + centers[:-1]) / 2
        self.edges = np.r_[centers[0] - half_width, inner_edges, centers[-1] + half_width]
        distances = np.abs(np.subtract.outer(np.arange(len(centers)), np.arange(len(centers))))
        self.smoothing = np.eye(len(centers) + 2)
        self.smoothing[:-2, :-2] = (3 - distances).clip(0) / 9
        widths = np.diff(self.edges.clip(low, high)) / ((high - low) or 1)
        self.floor = np.r_[0.02 * widths, 0, 0] + 1e-9

    def __len__(self) -> int:
        return len(self.smoothing)

    def codes(self, values: pd.Series) -> Array:
        """Return the bin that each value falls in."""
        if self.feature.kind == "level":
            codes = columns.with_levels(values, self.levels).codes.astype(int)
        else:
            codes = np.searchsorted(self.edges, self.feature.numbers(values)) - 1
        missing_bin, unseen_bin = len(self) - 2, len(self) - 1
        codes = np.where((codes < 0) | (codes >= missing_bin), unseen_bin, codes)
        return np.where(values.isna(), missing_bin, codes)

    def targets(self, codes: Array) -> Array:
        """Encode bins as a few numbers, whose means change when the distribution does."""
        counts = np.bincount(codes, minlength=len(self))
        if self.feature.kind == "level":
            return (codes[:, None] == np.argsort(-counts)[: 4 * N_COSINES]).astype(float)
        ranks = ((np.cumsum(counts) - counts / 2) / len(codes))[codes]
        frequencies = np.arange(1, N_COSINES + 1)
        return np.cos(np.pi * ranks[:, None] * frequencies) / np.sqrt(frequencies)


class Plausibility:
    """Fitted to the reference data, for one feature given the columns of `others`."""

    def __init__(self, feature: Feature, others: pd.DataFrame) -> None:
        from sklearn.tree import ExtraTreeRegressor

        if len(others) < MIN_ROWS:
            raise ValueError(
                f"fade=True needs at least {MIN_ROWS} rows to learn what is realistic. Pass "
                "the training data as reference=."
            )
        rng = np.random.default_rng(0)
        sample = rng.permutation(len(others))[:MAX_ROWS]
        others = others.iloc[sample]
        self.bins = bins = _Bins(feature, len(sample))
        codes = bins.codes(feature.reference.iloc[sample])
        targets = bins.targets(codes)
        self.scales = [_scale(column, targets[:, 0]) for _, column in others.items()]
        inputs = self._encode(others)
        self.overall = np.bincount(codes, minlength=len(bins)) @ bins.smoothing / len(codes)
        self.overall += bins.floor

        bag_size = min(MAX_TREE_ROWS, len(sample) * 2 // 3)
        leaf_size = max(4, round(np.sqrt(bag_size) / 3))
        min_gain = 2.5 * targets.var(axis=0).mean() / bag_size  # more than chance would give
        calibration = np.arange(min(len(sample), MAX_CALIBRATION_ROWS))
        densities, n_votes = np.zeros((2, len(calibration)))
        self.forest = []  # each tree, with the histogram of each of its nodes
        for seed in range(N_TREES):
            bag = rng.choice(len(sample), bag_size, replace=False)
            estimator = ExtraTreeRegressor(
                min_samples_leaf=leaf_size, min_impurity_decrease=min_gain, random_state=seed
            )
            tree = estimator.fit(inputs[bag], targets[bag]).tree_
            counts = np.zeros((tree.node_count, len(bins)))
            np.add.at(counts, (tree.apply(inputs[bag]), codes[bag]), 1)
            histograms = counts @ bins.smoothing / tree.n_node_samples[:, None]
            self.forest.append((tree, histograms))
            held_out = calibration[~np.isin(calibration, bag)]
            densities[held_out] += histograms[tree.apply(inputs[held_out]), codes[held_out]]
            n_votes[held_out] += 1
        self.real_scores = np.sort(densities / n_votes.clip(1) / self.overall[codes[calibration]])

    def _encode(self, others: pd.DataFrame) -> Array:
        """Encode as ranks, which have no units and no outliers; missing values rank below all."""
        encoded = np.zeros((len(others), max(1, others.shape[1])), dtype=np.float32)
        for i, (scale, (_, column)) in enumerate(zip(self.scales, others.items(), strict=True)):
            if isinstance(scale, list):
                encoded[:, i] = columns.with_levels(columns.comparable(column), scale).codes
            else:
                numbers = columns.as_numbers(column, columns.kind_of(column))
                encoded[:, i] = np.where(np.isnan(numbers), -20, np.searchsorted(scale, numbers))
        return encoded

    def support(self, others: pd.DataFrame, values: pd.Series) -> Array:
        """Compute the support, from 0 to 1, of each row at each value, as (rows, values)."""
        codes = self.bins.codes(values)
        chunks = split_every(self._encode(others), max(1, MAX_CHUNK_VALUES // len(self.bins)))
        return np.concatenate([self._support(chunk, codes) for chunk in chunks])

    def _support(self, inputs: Array, codes: Array) -> Array:
        by_tree = (histograms[tree.apply(inputs)] for tree, histograms in self.forest)
        densities = sum(by_tree, np.zeros(1)) / N_TREES
        scores = densities / self.overall
        typical = (densities * scores).sum(axis=1, keepdims=True)
        scores = scores[:, codes]
        ranks = np.searchsorted(self.real_scores, scores, "right") / len(self.real_scores)
        # Nearly half of the row's typical score is realistic whatever its rank; otherwise, where
        # nothing depends on anything, noise would fade one point in twenty.
        relative = (scores / typical).clip(0, 1) ** 3.5
        return np.where(scores > 0, np.maximum(ranks, relative), 0)


def _scale(column: pd.Series, target: Array) -> list[Hashable] | Array:
    """Return a column's levels in order of the target, or its percentiles."""
    kind = columns.kind_of(column)
    if kind == "level":
        column = columns.comparable(column)
        levels = columns.sorted_levels(column).tolist()
        codes = columns.with_levels(column, levels).codes + 1
        means = np.bincount(codes, target) / (np.bincount(codes) + 5)
        return [levels[i] for i in np.argsort(means[1:], kind="stable")]
    numbers = np.sort(columns.as_numbers(column, kind))
    return numbers[~np.isnan(numbers)][:: max(1, len(numbers) // 200)]


def pair_occurs(features: Features, grids: Grids) -> Array:
    """Return 1 for each point of a pair's grid that has a reference row near it, and else 0."""
    from scipy.ndimage import maximum_filter1d

    first, second = (_nearest_points(*pair) for pair in zip(features, grids, strict=True))
    is_inside = (first >= 0) & (second >= 0)
    occurs = np.zeros([len(grid) for grid in grids])
    occurs[first[is_inside], second[is_inside]] = 1
    for axis, (feature, grid) in enumerate(zip(features, grids, strict=True)):
        n_present = grid.count()
        if feature.kind != "level" and n_present > FEW_VALUES:
            # Few rows leave gaps by chance, so the fewer they are, the further each reaches.
            reach = math.ceil(n_present / math.sqrt(max(1, is_inside.sum())))
            present = occurs.swapaxes(0, axis)[:n_present]
            present[:] = maximum_filter1d(present, 2 * reach + 1, axis=0)
    return occurs.ravel()


def _nearest_points(feature: Feature, grid: pd.Series) -> Array:
    """Return the position of each reference row on a grid, or -1 if it is beyond its tiles."""
    if feature.kind == "level":
        return columns.level_codes(feature.reference, grid)
    places, numbers = feature.numbers(grid.dropna()), feature.numbers(feature.reference)
    half_gaps = np.diff(places) / 2 if len(places) > 1 else np.zeros(1)
    edges = np.r_[places[0] - half_gaps[0], places[:-1] + half_gaps, places[-1] + half_gaps[-1]]
    missing = len(places) if grid.hasnans else -1
    return np.where(np.isnan(numbers), missing, bin_of(numbers, edges))


def opacity(support: Array, of_one_row: bool) -> Array:
    """Return a point's stepped opacity, from its support or its share of supported rows."""
    if of_one_row:
        step = np.digitize(support, [MIN_SUPPORT / 4, MIN_SUPPORT], right=True)
        return np.array([0.3, 0.55, 1])[step]
    return np.linspace(0.35, 1, 6)[np.digitize(support, [0.1, 0.25, 0.4, 0.55, 0.7])]
