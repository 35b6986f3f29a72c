"""Forests and boosting over a grid of sizes: fit the largest, and score its first trees."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import chain, product
from math import ceil, gcd
from time import perf_counter
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.base import Batch, Engine, ModelGroup, RunContext
from tenfold.evaluation.engines.fitting import (
    PreparedFold,
    by_preprocessing,
    prepare_fold,
    recording_warnings,
)
from tenfold.evaluation.engines.quick.learner import QuickLearner, from_decision, quick_outputs
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.learners.outputs import ModelOutputs

Stages = Callable[[Any, Any, Sequence[int], Data], Iterator[ModelOutputs]]
"""From the largest model, some features and ascending sizes, to the outputs at each size."""

MOST_GRIDS = 8
# With any other value, later rounds rescale earlier trees, or there are no trees.
_ADDITIVE = {"boosting_type": (None, "gbdt"), "booster": (None, "gbtree")}


class PrefixEngine(Engine):
    name = "prefix"

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        grids = [grid for grid in by_preprocessing(candidates, _all_but_size) if len(grid) > 1]
        groups = [grid for grid in grids if grid[0].spec.estimator not in traits.BINS_ITS_ROWS]
        # Boosters go together, to share their bins: in the fewest groups that leave no slot idle.
        boosters = {grid[0]: grid for grid in grids if grid not in groups}
        for alike in by_preprocessing(boosters, lambda each: each.spec.estimator):
            even = context.slots // gcd(context.slots, context.folds.count)
            count = min(len(alike), max(even, ceil(len(alike) / MOST_GRIDS)))
            groups += [
                [*chain(*map(boosters.__getitem__, alike[at::count]))] for at in range(count)
            ]
        return [ModelGroup(group) for group in groups]

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch]:
        every = {
            grid[0]: _SizeGrid(context, grid)
            for grid in by_preprocessing(candidates, _all_but_size)
        }
        groups = [
            [every[first] for first in alike]
            for alike in by_preprocessing(every, lambda each: every[each].largest.reads_names)
        ]
        for number, grids in product(map(int, folds), groups):
            with _declining():
                fold = prepare_fold(context, grids[0].largest.preprocessor, number)
                for grid in grids:
                    with _declining():
                        yield from grid.run(fold, fold.seconds / len(grids))


@contextmanager
def _declining() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception:
        return  # Refitting finds out which of the sizes fail.


class _SizeGrid:
    """Models that differ only in size, or in threshold."""

    def __init__(self, context: RunContext, candidates: Sequence[Candidate]) -> None:
        self._context = context
        self._sizes = {candidate: _size(candidate) for candidate in candidates}
        self._learners = {
            each: QuickLearner(each.spec, context.data, context.seed) for each in candidates
        }
        self.largest = self._learners[max(candidates, key=self._sizes.__getitem__)]
        self._stages = _STAGES[str(self.largest.spec.estimator)]

    def run(self, fold: PreparedFold, shared_seconds: float) -> list[Batch]:
        context, started = self._context, perf_counter()
        sizes = sorted(set(self._sizes.values()))
        with recording_warnings() as warned:
            model = fold.fit(self.largest, context.threads)
            seconds = (perf_counter() - started + shared_seconds) / len(self._sizes)
            asked = [self.largest.input_of(model.estimator, side.features) for side in fold.scored]
            staged = [self._stages(model.estimator, each, sizes, context.data) for each in asked]
            sides = [dict(zip(sizes, stages, strict=True)) for stages in staged]
        batches = []
        for candidate, size in self._sizes.items():
            answers = [
                self._learners[candidate].decode(side[size], model.classes) for side in sides
            ]
            batches.append(fold.batch(candidate, answers, seconds, warned))
        return batches


def _size_parameter(candidate: Candidate) -> str:
    return "max_iter" if candidate.spec.estimator in traits.HISTOGRAM_BOOSTING else "n_estimators"


def _size(candidate: Candidate) -> int:
    size = getattr(build_estimator(candidate.spec), _size_parameter(candidate))
    return int(size or 100)  # XGBoost's None is 100.


def _all_but_size(candidate: Candidate) -> str | None:
    spec = candidate.spec
    additive = all(spec.params.get(name) in values for name, values in _ADDITIVE.items())
    if spec.estimator not in _STAGES or not additive or spec.tune is not None:
        return None
    params = spec.params | {_size_parameter(candidate): None}
    return json.dumps([spec.estimator, params], sort_keys=True)


def _forest(model: Any, features: Any, sizes: Sequence[int], data: Data) -> Iterator[ModelOutputs]:
    """Trees draw their seeds in turn, so a small forest is the start of a large one."""
    from sklearn.utils import check_array

    features = check_array(features, "csr", dtype=np.float32, ensure_all_finite=False)
    method = "predict" if data.task == "regression" else "predict_proba"
    total: Any = 0.0
    for count, tree in enumerate(model.estimators_, start=1):
        # The first tree checks the features for all.
        total = total + getattr(tree, method)(features, check_input=count == 1)
        if count in sizes:
            mean = total / count
            if data.task == "regression":
                yield ModelOutputs(mean)
            else:
                yield ModelOutputs(model.classes_[mean.argmax(axis=1)], mean)


def _gradient(
    model: Any, features: Any, sizes: Sequence[int], data: Data
) -> Iterator[ModelOutputs]:
    if data.task == "regression":
        yield from map(ModelOutputs, _at_sizes(model.staged_predict(features), sizes))
        return
    for decision in _at_sizes(model.staged_decision_function(features), sizes):
        flat = decision.ravel() if decision.ndim > 1 and decision.shape[1] == 1 else decision
        yield from_decision(model, flat)


def _at_sizes(stages: Iterable[Any], sizes: Sequence[int]) -> Iterator[Any]:
    """Past the point where it stopped early, every size is the same model."""
    count, stage = 0, None
    for count, stage in enumerate(stages, start=1):
        if count in sizes:
            yield stage.copy()
    yield from (np.array(stage) for size in sizes if size > count)


def _adaptive(
    model: Any, features: Any, sizes: Sequence[int], data: Data
) -> Iterator[ModelOutputs]:
    for size in sizes:
        prefix = copy(model)
        prefix.estimators_ = model.estimators_[:size]
        prefix.estimator_weights_ = model.estimator_weights_[:size]
        yield quick_outputs(prefix, features, data)


def _lightgbm(
    model: Any, features: Any, sizes: Sequence[int], data: Data
) -> Iterator[ModelOutputs]:
    if model.booster_.current_iteration() < model.n_estimators:
        raise ValueError("Rounds that found no split left no tree, so trees do not count rounds.")
    return (quick_outputs(model, features, data, num_iteration=size) for size in sizes)


def _xgboost(model: Any, features: Any, sizes: Sequence[int], data: Data) -> Iterator[ModelOutputs]:
    return (quick_outputs(model, features, data, iteration_range=(0, size)) for size in sizes)


_STAGES: dict[str, Stages] = (
    dict.fromkeys(traits.FORESTS, _forest)
    | dict.fromkeys(traits.GRADIENT_BOOSTING, _gradient)
    | dict.fromkeys(traits.ADABOOST, _adaptive)
    | dict.fromkeys(traits.LIGHTGBM, _lightgbm)
    | dict.fromkeys(traits.XGBOOST, _xgboost)
)
