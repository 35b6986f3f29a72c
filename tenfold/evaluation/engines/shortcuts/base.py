"""Planning and running, for an engine that tries a list of strategies on each block of folds."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import ceil, prod
from time import perf_counter
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from tenfold.evaluation.core.arrays import Bools, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, Engine, ModelGroup, RunContext
from tenfold.evaluation.engines.fitting import PreparedFold, by_preprocessing, prepare_fold
from tenfold.evaluation.engines.quick.preprocessing import quick_preprocessor
from tenfold.evaluation.engines.shortcuts.blocks import (
    CACHED_VALUES,
    Block,
    FoldSize,
    blocks_of,
    is_among,
)
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import (
    DesignMatrix,
    match_preprocessing,
)
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.preprocessing.inputs import Preprocessor
from tenfold.evaluation.preprocessing.pipeline import Preprocess
from tenfold.evaluation.preprocessing.steps import SPARSE_BELOW_DENSITY

MOST_FOLDS_PER_UNIT = 200_000
SHORTEST_UNIT_SECONDS = 0.04
LONGEST_UNIT_SECONDS = 2.0
LONGEST_FALLBACK_SECONDS = 5.0
LARGEST_ARRAY = 2**21
SHORT_REPEAT = 20
FEWEST_FOLDS = 8
STORING_SECONDS = 2e-7
"""For each prediction."""

Models = dict[Candidate, Any]
"""Candidates that share their work, each with its unfitted estimator."""


@dataclass(frozen=True, eq=False)
class Workload:
    """Models with the same preprocessing, and the folds that they are to be run on."""

    context: RunContext
    size: FoldSize
    models: Models

    @property
    def first(self) -> Any:
        """One of the estimators, for the parameters that they all share."""
        return next(iter(self.models.values()))

    @property
    def preprocess(self) -> Preprocess:
        return next(iter(self.models)).spec.preprocess

    @cached_property
    def design(self) -> DesignMatrix | None:
        return match_preprocessing(self.preprocess, self.context.data, self.context)

    @property
    def width(self) -> int:
        """The columns that the estimators see. Only a guess if the preprocessing is not matched."""
        return self.design.width if self.design else len(self.context.data.features)

    def block_size(self, values_per_fold: float) -> int:
        """Enough folds to amortise NumPy's cost for each call, or a whole repeat if it is short."""
        most = min(self.size.most_folds(len(self.models)), int(LARGEST_ARRAY / values_per_fold))
        in_cache = int(4 * CACHED_VALUES / values_per_fold)
        per_repeat = self.context.folds.count // self.context.folds.repeats
        if per_repeat <= min(most, max(in_cache, SHORT_REPEAT)):
            return per_repeat
        return max(1, min(most, max(in_cache, FEWEST_FOLDS)))


@dataclass(frozen=True)
class BlockResult:
    """One model's predictions for a block of folds."""

    candidate: Candidate
    sides: Sequence[Predictions]
    """One for each of the block's scored sides."""
    reliable: Bools
    """For each fold, whether its scores are within the tolerance of a refit's."""
    warnings: Sequence[Sequence[str]] = ()
    """For each fold; or empty."""


class Strategy(ABC):
    """One way to predict a workload's folds. Planning makes these too, so set up lazily."""

    has_known_cost = True
    """Whether `seconds_per_fold` covers all its work. If not, folds are timed as a refit's are."""

    def __init__(self, workload: Workload, seconds_per_fold: float, block_size: int = 1) -> None:
        """`seconds_per_fold` is a rough guess, which sizes units."""
        self.context, self.models = workload.context, workload.models
        self.data = self.context.data
        self.seconds_per_fold, self.block_size = seconds_per_fold, block_size

    def blocks(self, folds: Ints) -> Iterator[Block]:
        return blocks_of(self.context, folds, self.block_size)

    @abstractmethod
    def predict(self, block: Block) -> list[BlockResult]: ...


class ShortcutEngine(Engine):
    """Yields the folds on which its results are reliable, and declines the others."""

    estimators: ClassVar[tuple[str, ...]]

    @abstractmethod
    def shared_by(self, estimator: Any) -> Hashable | None:
        """What estimators must have in common to share work; None if this one is not served."""

    @abstractmethod
    def strategies(self, workload: Workload) -> list[Strategy]:
        """Those that beat refitting. Each gets the folds that the ones before it declined."""

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        return [
            ModelGroup(list(workload.models), _folds_per_unit(workload, strategies[0]))
            for workload in self.workloads(context, candidates)
            if (strategies := self.strategies(workload))
        ]

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch]:
        for workload in self.workloads(context, candidates):
            if strategies := self.strategies(workload):
                wanted = workload.design.matched(context, folds) if workload.design else folds
                for block in strategies[0].blocks(wanted):
                    yield from _run_block(strategies, list(workload.models), block, wanted)

    def workloads(self, context: RunContext, candidates: Sequence[Candidate]) -> Iterator[Workload]:
        built = {
            each: build_estimator(each.spec)
            for each in candidates
            if each.spec.estimator in self.estimators and each.spec.tune is None
        }
        for group in by_preprocessing(built, lambda each: self.shared_by(built[each])):
            size, models = FoldSize.of(context), [(each, built[each]) for each in group]
            most = size.most_folds(1)  # This many models' predictions of one fold fit in memory.
            for at in range(0, len(models), most):
                yield Workload(context, size, dict(models[at : at + most]))


def _folds_per_unit(workload: Workload, strategy: Strategy) -> int | None:
    if not strategy.has_known_cost:
        return None
    context, size, models = workload.context, workload.size, len(workload.models)
    seconds = strategy.seconds_per_fold + STORING_SECONDS * size.predicted * models
    fair_share = max(context.folds.count / context.slots, SHORTEST_UNIT_SECONDS / seconds)
    most = min(LONGEST_UNIT_SECONDS / seconds, size.most_folds(models), MOST_FOLDS_PER_UNIT)
    blocks = min(ceil(fair_share / strategy.block_size), int(most / strategy.block_size))
    return max(1, blocks) * strategy.block_size


def _run_block(
    strategies: Sequence[Strategy], candidates: Sequence[Candidate], whole: Block, wanted: Ints
) -> Iterator[Batch]:
    waiting = {each: np.ones(len(whole.folds), dtype=np.bool_) for each in candidates}
    is_wanted = is_among(whole.folds, wanted)
    for strategy in strategies:
        left = np.flatnonzero(np.logical_or.reduce(list(waiting.values())))
        is_fallback = strategy is not strategies[0]
        if is_fallback and len(left) * strategy.seconds_per_fold > LONGEST_FALLBACK_SECONDS:
            return  # Refits are shared out among the workers, and this would not be.
        for start in range(0, len(left), strategy.block_size):
            at = left[start : start + strategy.block_size]
            started = perf_counter()
            # Overflow and division by zero leave NaN, which fails every test of reliability.
            with np.errstate(all="ignore"):
                results = strategy.predict(Block(whole.context, whole.folds[at]))
            seconds = (perf_counter() - started) / (len(at) * len(candidates))
            for result in results:
                accepted = result.reliable & waiting[result.candidate][at]
                waiting[result.candidate][at[accepted]] = False
                if len(chosen := np.flatnonzero(accepted & is_wanted[at])):
                    yield _batch(result, chosen, seconds)


def _batch(result: BlockResult, chosen: Ints, seconds: float) -> Batch:
    everything = len(chosen) == len(result.reliable)
    test, *train = (side if everything else side.select(chosen) for side in result.sides)
    times = np.full(len(chosen), seconds)
    warned = [each for at in chosen for each in result.warnings[at]] if result.warnings else []
    return Batch(result.candidate, test, times, next(iter(train), None), warnings=warned)


class FittedStrategy(Strategy):
    """For any preprocessing: fit it on each fold, and share the rest among the models."""

    def __init__(self, workload: Workload, seconds_per_fold: float) -> None:
        super().__init__(workload, seconds_per_fold)
        self._steps = workload.preprocess
        self.has_known_cost = workload.design is not None
        self._has_given_up = False

    @abstractmethod
    def predict_fold(self, block: Block, fold: PreparedFold) -> list[BlockResult]:
        """All sides' features are matrices of finite 64-bit floats."""

    def predict(self, block: Block) -> list[BlockResult]:
        if self._has_given_up:
            return []
        try:
            # NumPy's usual warnings are part of what a refit would report.
            with np.errstate(all="warn", under="ignore"):
                fold = prepare_fold(self.context, self._preprocess, int(block.folds[0]))
        except MemoryError:
            raise
        except Exception:
            return []  # The refit reports the failure.
        if not all(_is_dense_float64(side.features) for side in (fold.train, *fold.scored)):
            # Word counts are sparse on every fold, and slow to make twice.
            self._has_given_up = _is_very_sparse(fold.train.features)
            return []
        return [
            replace(each, warnings=[[*chain(fold.warnings, *each.warnings)]])
            for each in self.predict_fold(block, fold)
        ]

    @cached_property
    def _preprocess(self) -> Preprocessor:
        return quick_preprocessor(self._steps, self.data, self.context.seed)


def _is_very_sparse(features: Any) -> bool:
    most = SPARSE_BELOW_DENSITY / 2 * prod(np.shape(features))
    return bool(sparse.issparse(features) and features.nnz < most)


def _is_dense_float64(features: object) -> bool:
    """Sparse and single-precision features go to other solvers, which round differently."""
    if not isinstance(features, np.ndarray) or features.dtype != np.float64:
        return False
    return bool(features.size and np.isfinite(features).all())
