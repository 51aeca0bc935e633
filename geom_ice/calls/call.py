"""One call, checked: which models, on which rows, about which features."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import TypeVar

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, floats
from geom_ice._utils.frames import UserFrame, spread_rows, view
from geom_ice._utils.groups import Groups
from geom_ice._utils.messages import as_list, listing, require
from geom_ice._utils.progress import track
from geom_ice.calls.cache import Cache
from geom_ice.calls.features import (
    Reference,
    check_ranges,
    check_settings_by_feature,
    check_taken,
    every_input,
    make_feature,
)
from geom_ice.calls.rows import combinations_of, stacked
from geom_ice.calls.sources import NO_MODEL, NamedModel, name_models
from geom_ice.effects.base.alignment import arranged
from geom_ice.effects.base.effect import Effect, Features, points_of
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.base.target import stand_in
from geom_ice.engine.batches import cross
from geom_ice.engine.curves import check_held
from geom_ice.models.function import UnseenLabels
from geom_ice.models.model import Fitted
from geom_ice.models.outputs import legend_title
from geom_ice.settings.keywords import Names
from geom_ice.settings.rules import NAMES
from geom_ice.settings.values import Settings

T = TypeVar("T")
FeatureNames = list[tuple[Hashable, ...]]  # each is one name, or a pair
Asked = tuple[NamedModel, Features, Groups]

CELLS_TO_FIND_LABELS = 500_000


@dataclass(eq=False)
class Study:
    """Everything that statistics need, for a function or a layer alike."""

    settings: Settings
    data: UserFrame  # as it was given
    whole: pd.DataFrame  # the same, as pandas
    rows: Array  # the positions in it of the rows in use
    frame: pd.DataFrame  # those rows, numbered from 0
    weights: Array | None  # of those rows
    reference: Reference
    models: list[NamedModel]
    feature_sets: list[Features]  # each is one feature, or a pair
    cache: Cache
    picks_rows: bool = field(default=False, kw_only=True)  # as in a `Question`

    def names(self) -> list[Hashable]:
        """Everything that `labels=` can name."""
        outputs = [output for model in self.models for output in model.outputs]
        return [
            *self.whole.columns,
            *(feature.name for features in self.feature_sets for feature in features),
            *(model.name for model in self.models),
            legend_title(outputs),
            *(
                name
                for output in outputs
                for name in (output.name, output.target)
                if name is not None
            ),
        ]

    def question(
        self, model: NamedModel, features: Features, groups: Groups | None = None
    ) -> Question:
        """About some groups of rows, or else all rows as one."""
        groups = [np.arange(len(self.frame))] if groups is None else groups
        rows = self.frame, self.weights, self.reference.frame
        return Question(self.settings, *rows, self.cache, model, features, groups, self.picks_rows)

    def answer(self, topic: str, question: Question, compute: Callable[[Question], T]) -> T:
        """Answer without the rows that other models, on the same topic, had no prediction for."""
        # The target alone counts as a fit.
        engines: Sequence[object] = question.model.engines or [None]
        key = topic, id(self.frame), tuple(feature.name for feature in question.features)
        if (unpredicted := self.cache.unpredicted(key, engines)) is not None:
            question.leave_out(np.flatnonzero(unpredicted))
            question.groups = question.kept_groups()
        answer = compute(question)
        self.cache.note_unpredicted(key, engines, question.unpredicted)
        return answer

    def compute_all(self, statistic: Statistic, asked: Sequence[Asked]) -> Iterator[Effect]:
        """A statistic for several models and features, refused at once if they are too much."""
        if len(asked) > 1 and statistic.per_row:
            check_held(sum(statistic.size(self.question(*own)) for own in asked))
        return track(
            (self.compute(statistic, *own) for own in asked), len(asked), self.settings["progress"]
        )

    def compute(
        self, statistic: Statistic, model: NamedModel, features: Features, groups: Groups
    ) -> Effect:
        """The one way to a statistic's numbers."""
        effect = self.answer(
            statistic.topic, self.question(model, features, groups), statistic.compute
        )
        if len(effect.left_out) and np.isnan(effect.prediction).all():
            raise ValueError(
                f"{model.name} predicts NaN for every row somewhere on the grid of "
                f"{listing(feature.name for feature in features)}. Fill missing inputs, or narrow "
                "the grid with limits=, grid= or missing=False."
            )
        return effect if statistic.is_marginal else arranged(effect, self.settings, self.cache)


def open_study(
    model: Fitted,
    data: UserFrame,
    names: FeatureNames | None,
    settings: Settings,
    weights: Array | None,
    cache: Cache,
    reference: Reference | None = None,
    moves_feature: bool = True,
) -> Study:
    """Check a call against its data. `names` of None means every input."""
    whole, kind = cache.read(data)
    size, seed = settings["sample"], settings["random_state"]
    rows, frame = cache.once(lambda: _sample(whole, size, seed), "sample", whole, size, seed)
    if settings["per"] is not None:
        weights = _with_exposure(weights, whole, settings["per"])
    if settings["reference"] is not None:
        reference = Reference(cache.read(settings["reference"], "reference=")[0])
    reference = reference or Reference(whole, weights)
    if (target := settings["observed"]) is not None:
        require(target, whole.columns, "observed")
    if at := settings["at"]:
        combinations = combinations_of(at, whole, reference.frame)
        weights = None if weights is None else np.tile(weights, len(combinations))
        whole, rows, frame = cache.once(
            partial(stacked, whole, rows, combinations), "at", frame, at
        )
    models = [] if model is NO_MODEL else name_models(model, frame, kind, settings, cache)
    for name in at or {}:
        check_taken(name, models)
    if names is None:
        names = [(name,) for name in every_input(models, frame, settings)]
    check_settings_by_feature(settings, [name for own in names for name in own], frame)
    feature_sets = [
        tuple(make_feature(name, models, frame, reference, settings, moves_feature) for name in own)
        for own in names
    ]
    check_ranges(settings, [feature for own in feature_sets for feature in own])
    weights = None if weights is None else weights[rows]
    if weights is not None and not weights.any():
        raise ValueError(
            "Every row of the sample has a weight of 0. Raise sample=, or drop those rows."
        )
    study = Study(
        settings,
        data,
        whole,
        rows,
        frame,
        weights,
        reference,
        models or [NO_MODEL if target is None else stand_in(whole[target], settings)],
        feature_sets,
        cache,
    )
    met: tuple[Hashable, ...] = ()
    while moves_feature and (unseen := _labels_on_the_grid(study)):
        met += unseen
        study.models = name_models(model, frame, kind, settings, cache, met)
    return study


def _labels_on_the_grid(study: Study) -> tuple[Hashable, ...]:
    """Labels that a function gives as features move, and did not give for the rows as they are."""
    for model, features in product(study.models, study.feature_sets):
        if not model.engines or not model.adapter.may_give_other_labels:
            continue
        if not all(
            feature.varies or study.settings.for_feature("grid", feature.name) is not None
            for feature in features
        ):
            continue
        points = points_of(features, study.question(model, features).grids())
        rows = spread_rows(model.engines[0].rows, CELLS_TO_FIND_LABELS // len(points))
        try:
            model.adapter.checked_predict(cross(rows, points))
        except UnseenLabels as unseen:
            return tuple(unseen.labels)
        except Exception:  # the statistic may not need these cells, and says more if it does
            continue
    return ()


def feature_names(given: Names, n_features: int) -> FeatureNames:
    """Read `feature` or `features`."""
    names = as_list(given)
    if n_features == 2:
        if not NAMES.holds(given) or len(names) != 2 or names[0] == names[1]:
            raise ValueError(
                f"features= takes two different column names, not {listing(names, 3)}."
            )
        return [tuple(names)]
    if not NAMES.holds(given):
        raise ValueError("feature= takes a column name, or a list of them.")
    return [(name,) for name in dict.fromkeys(names)]


def read_weights(values: pd.Series, role: str = "Weights") -> Array:
    """Row weights, refused unless they can weight a mean."""
    weights = floats(values)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError(
            f"{role} must be finite, not negative and not all zero. Fill or drop the other rows."
        )
    return weights


def _with_exposure(weights: Array | None, whole: pd.DataFrame, per: Hashable) -> Array:
    """Exposure weights the rows. Weights that are the exposure do not count twice."""
    require(per, whole.columns, "per")
    exposure = read_weights(whole[per], f"per={per!r}")
    return exposure if weights is None or np.array_equal(weights, exposure) else weights * exposure


def _sample(whole: pd.DataFrame, size: int | None, seed: int | None) -> tuple[Array, pd.DataFrame]:
    if size is None or size >= len(whole):
        return np.arange(len(whole)), view(whole, whole.columns)
    rows = np.sort(np.random.default_rng(seed).choice(len(whole), size, replace=False))
    return rows, whole.iloc[rows].reset_index(drop=True)


def check_labels(labels: Mapping[Hashable, str] | None, studies: Sequence[Study]) -> None:
    """Refuse a label for something that is not there."""
    known = [name for study in studies for name in study.names()] if labels else []
    for name in labels or {}:
        require(name, known, "The key of labels=", "a column, a model or an output")
