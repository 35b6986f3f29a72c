"""Fits every model on every training fold. It serves any estimator, and defines the answer."""

import json
from collections.abc import Iterator, Sequence
from math import ceil
from time import perf_counter

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import Batch, Engine, Failure, ModelGroup, RunContext
from tenfold.evaluation.engines.fitting import PreparedFold, listening, prepare_fold
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.learners.outputs import outputs
from tenfold.evaluation.preprocessing.fold import preprocessor
from tenfold.evaluation.preprocessing.raw import as_input

MAX_BUNDLE = 32
UNITS_A_SLOT = 2


class RefitEngine(Engine):
    name = "refit"

    def plan(self, work: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        wanted = ceil(UNITS_A_SLOT * work.slots / work.folds.count) if work.slots > 1 else 1
        bundles = []
        for group in _by_preprocessing(candidates):
            share = ceil(wanted * len(group) / len(candidates))
            count = min(len(group), max(share, ceil(len(group) / MAX_BUNDLE)))
            # Dealt in turn, as a grid's cost tends to rise along it.
            bundles += [ModelGroup(group[first::count]) for first in range(count)]
        return bundles

    def run(
        self, work: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        teams: dict[tuple[int, bool], _Team] = {}
        for at, group in enumerate(_by_preprocessing(candidates)):
            for candidate in group:
                try:
                    learner = Learner(candidate.spec, work.data, work.seed)
                    key = (at, learner.reads_names)
                    if key not in teams:
                        teams[key] = _Team(work, candidate, named=learner.reads_names)
                    teams[key].learners[candidate] = learner
                except Exception as error:
                    yield _failure(candidate, int(folds[0]), error)
        for fold in map(int, folds):
            if not any(team.learners for team in teams.values()):
                return
            for team in teams.values():
                yield from team.run(fold)


class _Team:
    """Models that share their preprocessing. One that fails leaves the team."""

    def __init__(self, work: RunContext, first: Candidate, *, named: bool) -> None:
        self._work = work
        self._preprocess = preprocessor(first.spec.preprocess, work.data, work.seed, named=named)
        self.learners: dict[Candidate, Learner] = {}

    def run(self, number: int) -> Iterator[Batch | Failure]:
        members = list(self.learners)
        if not members:
            return
        try:
            fold = prepare_fold(self._work, self._preprocess, number)
        except Exception as error:
            self.learners.clear()
            yield from [_failure(candidate, number, error) for candidate in members]
            return
        for candidate in members:
            try:
                result: Batch | Failure = self._fit(candidate, fold, fold.seconds / len(members))
            except Exception as error:
                del self.learners[candidate]
                result = _failure(candidate, number, error)
            yield result

    def _fit(self, candidate: Candidate, fold: PreparedFold, shared_seconds: float) -> Batch:
        work, learner, started = self._work, self.learners[candidate], perf_counter()
        with listening() as said:
            model = learner.fit(fold.train.features, fold.train.rows, work.threads)
            seconds = perf_counter() - started + shared_seconds
            answers = [
                learner.finish(
                    outputs(model, as_input(side.features, model), work.data), fold.classes
                )
                for side in fold.scored_sides(work)
            ]
        return fold.batch(candidate, answers, seconds, said)


def _by_preprocessing(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        key = json.dumps(candidate.spec.model_dump(include={"preprocess"}))
        groups.setdefault(key, []).append(candidate)
    return list(groups.values())


def _failure(candidate: Candidate, fold: int, error: Exception) -> Failure:
    if isinstance(error, MemoryError):
        raise error
    return Failure(candidate, fold, f"{type(error).__name__}: {error}")
