"""Planning and running, for an engine that says which of its own answers it is sure of."""

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from time import perf_counter
from typing import Any, ClassVar

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, Engine, ModelGroup, RunContext
from tenfold.evaluation.engines.shortcuts.blocks import (
    Block,
    FoldSize,
    blocks_of,
    is_among,
    most_folds,
)
from tenfold.evaluation.estimators.build import build_estimator

MOST_FOLDS_A_UNIT = 200_000
SHORTEST_UNIT_SECONDS = 0.04
LONGEST_UNIT_SECONDS = 2.0
LONGEST_DETOUR_SECONDS = 5.0
STORING_SECONDS = 2e-7
"""For each prediction."""

Models = dict[Candidate, Any]
"""Candidates that share their work, each with its unfitted estimator."""


@dataclass(frozen=True)
class Answer:
    candidate: Candidate
    sides: Sequence[Predictions]
    """One for each of the block's scored sides."""
    sure: Bools
    """For each of the block's folds."""
    warnings: Sequence[str] = ()


class Route(ABC):
    """One way to answer for some models. Making one costs nothing until it is asked."""

    block_size: int
    seconds_per_fold: float
    """A rough guess, which sizes units."""
    is_guessable = True
    """Whether that guess covers all its work. If not, its folds are timed as a refit's are."""

    @abstractmethod
    def answer(self, block: Block) -> list[Answer]: ...


class Shortcut(Engine):
    estimators: ClassVar[tuple[str, ...]]

    @abstractmethod
    def shared_by(self, estimator: Any) -> Hashable | None:
        """What estimators must have in common to share work; None if this one is not served."""

    @abstractmethod
    def routes(self, work: RunContext, size: FoldSize, models: Models) -> list[Route]:
        """Those that beat refitting. Each gets the folds that the ones before were unsure of."""

    def plan(self, work: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        return [
            ModelGroup(list(models), _folds_per_unit(work, size, routes[0], len(models)))
            for size, models in self._teams(work, candidates)
            if (routes := self.routes(work, size, models))
        ]

    def run(
        self, work: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch]:
        for size, models in self._teams(work, candidates):
            if routes := self.routes(work, size, models):
                for block in blocks_of(work, folds, routes[0].block_size):
                    yield from _run_block(routes, list(models), block, folds)

    def _teams(
        self, work: RunContext, candidates: Sequence[Candidate]
    ) -> list[tuple[FoldSize, Models]]:
        teams: dict[Hashable, Models] = {}
        for candidate in candidates:
            spec = candidate.spec
            if spec.estimator in self.estimators and spec.tune is None:
                estimator = build_estimator(spec)
                if (shared := self.shared_by(estimator)) is not None:
                    preprocess = json.dumps(spec.model_dump(include={"preprocess"}))
                    teams.setdefault((preprocess, shared), {})[candidate] = estimator
        if not teams:
            return []
        size = FoldSize.of(work)
        most = most_folds(work, size, 1)  # So many models can answer for one fold at once.
        listed = [list(team.items()) for team in teams.values()]
        return [
            (size, dict(team[at : at + most]))
            for team in listed
            for at in range(0, len(team), most)
        ]


def _folds_per_unit(work: RunContext, size: FoldSize, route: Route, models: int) -> int | None:
    if not route.is_guessable:
        return None
    seconds = route.seconds_per_fold + STORING_SECONDS * size.predicted * models
    fair_share = max(work.folds.count / work.slots, SHORTEST_UNIT_SECONDS / seconds)
    most = min(LONGEST_UNIT_SECONDS / seconds, most_folds(work, size, models), MOST_FOLDS_A_UNIT)
    blocks = min(ceil(fair_share / route.block_size), int(most / route.block_size))
    return max(1, blocks) * route.block_size


def _run_block(
    routes: Sequence[Route], candidates: Sequence[Candidate], whole: Block, wanted: Ints
) -> Iterator[Batch]:
    waiting = {each: np.ones(len(whole.folds), dtype=np.bool_) for each in candidates}
    is_wanted = is_among(whole.folds, wanted)
    for route in routes:
        left = np.flatnonzero(np.logical_or.reduce(list(waiting.values())))
        if route is not routes[0] and len(left) * route.seconds_per_fold > LONGEST_DETOUR_SECONDS:
            return  # Refits are shared out among the workers, and this would not be.
        for start in range(0, len(left), route.block_size):
            at = left[start : start + route.block_size]
            started = perf_counter()
            # Overflow and division by zero leave NaN, which fails every test of certainty.
            with np.errstate(all="ignore"):
                answers = route.answer(Block(whole.work, whole.folds[at]))
            seconds = (perf_counter() - started) / (len(at) * len(candidates))
            for answer in answers:
                settled = answer.sure & waiting[answer.candidate][at]
                waiting[answer.candidate][at[settled]] = False
                if len(chosen := np.flatnonzero(settled & is_wanted[at])):
                    yield _batch(answer, chosen, seconds)


def _batch(answer: Answer, chosen: Ints, seconds: float) -> Batch:
    everything = len(chosen) == len(answer.sure)
    test, *train = (side if everything else side.select(chosen) for side in answer.sides)
    times = np.full(len(chosen), seconds)
    return Batch(answer.candidate, test, times, next(iter(train), None), warnings=answer.warnings)
