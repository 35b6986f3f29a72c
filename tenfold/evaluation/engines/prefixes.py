"""Forests and boosting over a grid of sizes: fit the largest, and score its prefixes."""

import json
from collections.abc import Iterator, Sequence
from time import perf_counter

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import Batch, Engine, ModelGroup, RunContext
from tenfold.evaluation.engines.fitting import listening, prepare_fold
from tenfold.evaluation.engines.stages import FAMILIES
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.preprocessing.fold import preprocessor
from tenfold.evaluation.preprocessing.raw import as_input

# With any other value, later rounds rescale earlier trees, or there are no trees.
_ADDITIVE = {"boosting_type": (None, "gbdt"), "booster": (None, "gbtree")}


class PrefixEngine(Engine):
    name = "prefix"

    def plan(self, work: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        return [ModelGroup(group) for group in _by_all_but_size(candidates) if len(group) > 1]

    def run(
        self, work: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch]:
        ladders = [_Ladder(work, group) for group in _by_all_but_size(candidates)]
        for fold in map(int, folds):
            for ladder in ladders:
                try:
                    batches = ladder.run(fold)
                except MemoryError:
                    raise
                except Exception:
                    continue  # Declined: refitting finds out which of the sizes fail.
                yield from batches


class _Ladder:
    """Models that differ only in size, or in threshold."""

    def __init__(self, work: RunContext, candidates: Sequence[Candidate]) -> None:
        self._work = work
        self._sizes = {candidate: _size(candidate) for candidate in candidates}
        self._learners = {each: Learner(each.spec, work.data, work.seed) for each in candidates}
        largest = max(candidates, key=self._sizes.__getitem__)
        self._largest = self._learners[largest]
        self._stages = FAMILIES[str(largest.spec.estimator)].stages
        self._preprocess = preprocessor(
            largest.spec.preprocess, work.data, work.seed, named=self._largest.reads_names
        )

    def run(self, number: int) -> list[Batch]:
        work, started = self._work, perf_counter()
        fold = prepare_fold(work, self._preprocess, number)
        sizes = sorted(set(self._sizes.values()))
        with listening() as said:
            model = self._largest.fit(fold.train.features, fold.train.rows, work.threads)
            seconds = (perf_counter() - started) / len(self._sizes)
            asked = [as_input(side.features, model) for side in fold.scored_sides(work)]
            staged = [self._stages(model, features, sizes, work.data) for features in asked]
            sides = [dict(zip(sizes, stages, strict=True)) for stages in staged]
        batches = []
        for candidate, size in self._sizes.items():
            answers = [self._learners[candidate].finish(side[size], fold.classes) for side in sides]
            batches.append(fold.batch(candidate, answers, seconds, said))
        return batches


def _size(candidate: Candidate) -> int:
    parameter = FAMILIES[str(candidate.spec.estimator)].size_parameter
    return int(getattr(build_estimator(candidate.spec), parameter) or 100)  # XGBoost's None is 100.


def _by_all_but_size(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    groups: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        spec = candidate.spec
        additive = all(spec.params.get(name) in values for name, values in _ADDITIVE.items())
        if spec.estimator in FAMILIES and additive and spec.tune is None:
            rest = spec.model_dump(include={"estimator", "preprocess"})
            params = spec.params | {FAMILIES[spec.estimator].size_parameter: None}
            groups.setdefault(json.dumps([rest, params], sort_keys=True), []).append(candidate)
    return list(groups.values())
