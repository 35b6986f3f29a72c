"""Nested cross-validation: each training fold chooses its own parameters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.candidates import Candidate, combinations, grid_size
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, Engine, Failure, ModelGroup, RunContext
from tenfold.evaluation.metrics.registry import greater_is_better
from tenfold.evaluation.metrics.scoring import value_of
from tenfold.evaluation.splitters import make_folds, measure
from tenfold.spec.base import Params
from tenfold.spec.cv import CV
from tenfold.spec.models import Tune
from tenfold.spec.problem import TenfoldError

MOST_PREDICTIONS = 20_000_000
"""Held at once, inside one training fold."""
LARGEST_NUMBERED_GRID = 2**62


def choices_of(tune: Tune, seed: int) -> list[Params]:
    """In GridSearchCV's order, or drawn as RandomizedSearchCV draws them. The first wins a tie."""
    grid = dict(sorted(tune.grid.items()))
    if tune.max_candidates is None or tune.max_candidates >= grid_size(grid):
        return combinations(grid)
    if grid_size(grid) <= LARGEST_NUMBERED_GRID:
        from sklearn.model_selection import ParameterSampler

        return list(ParameterSampler(grid, tune.max_candidates, random_state=seed))
    # In a grid this large, independent draws do not repeat.
    random = np.random.default_rng(seed)
    return [
        {name: values[random.integers(len(values))] for name, values in grid.items()}
        for _ in range(tune.max_candidates)
    ]


class TuningEngine(Engine):
    name = "tuning"

    def __init__(self, engines: Sequence[Engine]) -> None:
        """The engines that run the combinations, in order. The last must serve any model."""
        self._engines = engines

    def plan(self, work: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        return [ModelGroup([each]) for each in candidates if each.spec.tune is not None]

    def run(
        self, work: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        searches = [_Search(self._engines, work, each) for each in candidates]
        for fold in folds.tolist():
            for search in list(searches):
                answer = search.run(fold)
                if isinstance(answer, Failure):
                    searches.remove(search)
                yield answer


class _Search:
    """One tuned model."""

    def __init__(self, engines: Sequence[Engine], work: RunContext, tuned: Candidate) -> None:
        self._engines, self._work, self._tuned = engines, work, tuned
        spec, tune = tuned.spec, tuned.spec.tune
        if tune is None or tune.cv is None:
            raise ValueError(f"{tuned.name} has no inner splits: its request is not resolved.")
        own_seed = spec.params.get("random_state")
        self._cv: CV = tune.cv
        self._choices = choices_of(tune, own_seed if isinstance(own_seed, int) else work.seed)
        specs = (
            spec.model_copy(update={"params": spec.params | choice, "tune": None})
            for choice in self._choices
        )
        self._trials = [replace(tuned, index=at, spec=each) for at, each in enumerate(specs)]

    def run(self, fold: int) -> Batch | Failure:
        work, started = self._work, perf_counter()
        try:
            values, failures = self._try_all(work.folds.split(fold)[0])
        except TenfoldError as error:
            return Failure(self._tuned, fold, f"In tune.cv, inside this training fold: {error}")
        if np.isnan(values).all():
            cause = next(iter(failures), f"{work.metrics[0]} has no value on the inner folds.")
            return Failure(self._tuned, fold, f"No combination in tune.grid has a score. {cause}")
        best = int(np.nanargmax(values if greater_is_better(work.metrics[0]) else -values))
        searched = perf_counter() - started
        answer = next(self._engines[-1].run(work, [self._trials[best]], np.array([fold])))
        if isinstance(answer, Failure):
            return replace(answer, candidate=self._tuned)
        passed_over = [f"FitFailedWarning: A combination was passed over. {e}" for e in failures]
        return replace(
            answer,
            candidate=self._tuned,
            fit_seconds=answer.fit_seconds + searched,
            chosen_params=[self._choices[best]],
            warnings=[*answer.warnings, *passed_over],
        )

    def _try_all(self, train: Ints) -> tuple[Floats, list[str]]:
        """Each combination's value, which is NaN if it has none; and what went wrong."""
        data, metric = self._work.data.take(train), self._work.metrics[0]
        folds = make_folds(self._cv, data)
        inner = replace(self._work, data=data, folds=folds, train_scores=False, slots=1)
        held = measure(self._cv, data).test_rows * (2 + 2 * len(data.classes))
        step = max(1, MOST_PREDICTIONS // held)
        values, failures = np.full(len(self._trials), np.nan), []
        for start in range(0, len(self._trials), step):
            trials = _Trials(inner)
            trials.run(self._engines, self._trials[start : start + step])
            for trial, message in trials.failures.items():
                failures.append(f"{self._choices[trial.index]}: {message}")
            for trial, parts in trials.parts.items():
                if trial not in trials.failures:
                    values[trial.index] = value_of(
                        metric, Predictions.joined(parts), data, self._cv
                    )
        return values, failures


@dataclass
class _Trials:
    """Some combinations' predictions on every inner fold."""

    work: RunContext
    parts: dict[Candidate, list[Predictions]] = field(default_factory=lambda: defaultdict(list))
    failures: dict[Candidate, str] = field(default_factory=dict)

    def run(self, engines: Sequence[Engine], trials: Sequence[Candidate]) -> None:
        every_fold, unserved = np.arange(self.work.folds.count), list(trials)
        for engine in engines[:-1]:
            for bundle in engine.plan(self.work, unserved):
                self._collect(engine.run(self.work, bundle.candidates, every_fold))
                unserved = [each for each in unserved if each not in bundle.candidates]
        # Combinations that lack the same folds are refitted together, to share preprocessing.
        by_lack: dict[bytes, list[Candidate]] = defaultdict(list)
        for trial in trials:
            lacks = np.ones(len(every_fold), dtype=np.bool_)
            for part in self.parts[trial]:
                lacks[part.folds] = False
            if lacks.any() and trial not in self.failures:
                by_lack[lacks.tobytes()].append(trial)
        for key, team in by_lack.items():
            folds = every_fold[np.frombuffer(key, dtype=np.bool_)]
            self._collect(engines[-1].run(self.work, team, folds))

    def _collect(self, answers: Iterator[Batch | Failure]) -> None:
        for answer in answers:
            if isinstance(answer, Failure):
                self.failures.setdefault(answer.candidate, answer.message)
            else:
                self.parts[answer.candidate].append(answer.test)
