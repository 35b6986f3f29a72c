"""A permutation test: whether the score beats those of the same job on shuffled features."""

from dataclasses import replace
from functools import cached_property
from math import isnan
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, StrictInt

from tenfold.evaluation.analyses.base import FinishedRuns, JobSize, ModelAnalysis, Work
from tenfold.evaluation.analyses.runs import Computation, PreparedJob, Run, follows_time
from tenfold.evaluation.core.arrays import Ints, offsets_of, without_gaps
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines import many_targets
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.whole import predict_all
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.metrics.registry import greater_is_better, metric_named
from tenfold.evaluation.metrics.scoring import FoldAggregator
from tenfold.spec.analyses import ModelReport
from tenfold.spec.cv import keeps_copies_together
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.spec.metrics import RequestedMetric
from tenfold.spec.problem import TenfoldError

Shuffle = Literal["rows", "within_groups", "whole_groups", "time_shift", "within_times"]

LEAST_VARIANCE_WITHIN_GROUPS = 0.1
"""With a smaller share of the target's, a shuffle within groups would change almost nothing."""
FEWEST_TIMES = 30
"""A series of n times has n shifts, one of them the real table, so p could not fall below 1 / n."""
FEWEST_SERIES = 5
FEWEST_FOLD_ROWS = 10
TIE = 1e-9


class PermutationTestReport(ModelReport):
    metric: str
    value: float
    p_value: float
    """The chance of so good a score if the features said nothing of the target."""
    permutations: int
    shuffle: Shuffle
    models_tested: int
    """Above 1 where the model was picked as the best: each shuffle then picks its own best."""
    null_scores: list[float | None]
    """The score on each shuffle."""


class Shuffler:
    """Gives each row the features of another.

    The target keeps its weights, groups and folds, so strata hold on every shuffle as they do on
    the real table. Shuffling the target under fixed strata would make p-values too small.
    """

    def __init__(self, job: PreparedJob) -> None:
        self._job, self._data = job, job.data

    @cached_property
    def kind(self) -> Shuffle:
        job, data = self._job, self._data
        if data.group is not None:
            are_copies = keeps_copies_together(job.request.cv) and not job.request.dataset.group
            is_one_target = self._variance_within(data.group) < LEAST_VARIANCE_WITHIN_GROUPS
            if are_copies or is_one_target or not self._features_vary_within(data.group):
                return "whole_groups"
        if not follows_time(job):
            return "rows" if data.group is None else "within_groups"
        series = self._crossed(data.group, data.series)
        count, points = series.max() + 1, self._crossed(series, data.moments).max() + 1
        if points < FEWEST_TIMES * count:
            if self._spans is not None:
                return "whole_groups"
            if self._features_vary_within(self._crossed(series, data.moments)):
                return "within_times"
        return "time_shift"

    @property
    def _groups(self) -> Ints | None:
        return self._data.series if self._data.group is None else self._data.group

    @cached_property
    def _spans(self) -> Ints | None:
        """For each group, a code for the times that it covers. None unless most share theirs.

        Groups then swap only with others of their span, or a trend in all would look like skill.
        """
        if not follows_time(self._job):
            return None
        group, moments = self._crossed(self._groups), self._data.moments
        sizes = np.bincount(group)
        ordered, starts = moments[np.lexsort((moments, group))], offsets_of(sizes)[:-1]
        spans = np.column_stack([ordered[starts], ordered[starts + sizes - 1], sizes])
        distinct, codes = np.unique(spans, axis=0, return_inverse=True)
        return codes if len(sizes) >= max(FEWEST_SERIES, 2 * len(distinct)) else None

    def _crossed(self, *columns: Ints | None) -> Ints:
        """Codes, without gaps, for the combinations of those that are given."""
        block = np.zeros(len(self._data), dtype=np.int64)
        for codes in columns:
            if codes is not None:
                block = np.unique(block * (codes.max() + 2) + codes, return_inverse=True)[1]
        return block

    def _features_vary_within(self, block: Ints) -> bool:
        _, first, of_row = np.unique(block, return_index=True, return_inverse=True)
        used = (each.codes for each in self._data.features if each.name not in self._data.left_out)
        return any((codes != codes[first[of_row]]).any() for codes in used)

    def _variance_within(self, group: Ints) -> float:
        """As a share of the target's variance. For classes, of their indicators'."""
        y, (group, sizes) = self._data.y, without_gaps(group)
        if not self._data.classes:
            within, total = np.var(y - (np.bincount(group, y) / sizes)[group]), np.var(y)
        else:
            cells, counts = np.unique(y * len(sizes) + group, return_counts=True)
            within = 1 - (counts**2 / sizes[cells % len(sizes)]).sum() / len(y)
            total = 1 - np.square(np.bincount(y) / len(y)).sum()
        return float(within / total) if total else 0.0

    @cached_property
    def test_fold(self) -> Ints | None:
        """Each row's one test fold, counted from 1, where rows can be shuffled inside these.

        Each fold then trains on the same features in every shuffle, so that fits can share work.
        """
        folds, rows = self._job.folds, len(self._data)
        few = folds.count * FEWEST_FOLD_ROWS <= rows
        if not (self.kind in ("rows", "within_groups") and folds.trains_on_rest and few):
            return None
        tested, offsets = folds.tests(np.arange(folds.count))
        fold = np.zeros(rows, dtype=np.int64)
        fold[tested] = np.repeat(np.arange(1, folds.count + 1), np.diff(offsets))
        return fold if np.count_nonzero(fold) == len(tested) else None

    @cached_property
    def _blocks(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The rows by block and then time, the block of each, and the blocks' starts and sizes."""
        data = self._data
        if self.kind == "whole_groups":
            block = self._crossed(self._groups)
        else:
            moments = data.moments if self.kind == "within_times" else None
            block = self._crossed(data.group, data.series, moments, self.test_fold)
        order, sizes = np.lexsort((data.moments, block)), np.bincount(block)
        return order, block[order], offsets_of(sizes)[:-1], sizes

    def donors(self, number: int) -> Ints:
        """For each row, the row whose features it gets in this shuffle."""
        random = np.random.default_rng([self._job.request.seed, number])
        order, block, starts, sizes = self._blocks
        lent = place = np.arange(len(order)) - starts[block]
        if self.kind == "whole_groups":
            lenders = random.permutation(len(sizes))
            if (spans := self._spans) is not None:
                lenders[spans.argsort(kind="stable")] = lenders[
                    spans[lenders].argsort(kind="stable")
                ]
            block = lenders[block]
        elif self.kind == "time_shift":  # Turning the circle keeps each column's own memory.
            cuts = starts + (random.random() * sizes).astype(np.int64)
            lent = place + (self._first_of_moment[cuts] - starts)[block]
        else:
            lent = np.argsort(block + random.random(len(order)) / 2) - starts[block]
        donors = np.empty_like(order)
        donors[order] = order[starts[block] + lent % sizes[block]]
        return donors

    @cached_property
    def _first_of_moment(self) -> Ints:
        order, block, _, _ = self._blocks
        is_new = (np.diff(self._data.moments[order], prepend=-1) != 0) | (
            np.diff(block, prepend=-1) != 0
        )
        return np.maximum.accumulate(np.where(is_new, np.arange(len(order)), 0))


class ShuffledScores(Computation):
    """Each part is one shuffle, and gives the model's score over all the folds."""

    metric: RequestedMetric
    pooled: bool

    def parts_at_once(self, job: PreparedJob, candidate: Candidate) -> int | None:
        if Shuffler(job).test_fold is None:
            return None
        return many_targets.most_at_once(job.data, candidate.spec)

    def compute(self, job: PreparedJob, candidate: Candidate, parts: Ints) -> list[Any]:
        data, folds, request, shuffler = job.data, job.folds, job.request, Shuffler(job)
        context = RunContext(data, folds, request.metrics, request.seed)
        scorer = FoldAggregator(data, request.cv, *folds.tests(np.arange(folds.count)))
        metric, donors = metric_named(self.metric), [shuffler.donors(int(part)) for part in parts]

        def refitted(lent: Ints) -> HeldOut:
            shuffled = replace(data, features=tuple(each.take(lent) for each in data.features))
            predictions = predict_all(replace(context, data=shuffled), candidate)
            return HeldOut.of(scorer.by_fold, predictions)

        def score(held_out: HeldOut) -> float | None:
            value = scorer.value(metric, held_out, self.pooled)
            if isnan(value) and metric.model_may_undefine:
                value = scorer.pooled(metric, held_out)
            return None if isnan(value) else value

        if self.parts_at_once(job, candidate) is None:
            return [score(refitted(each)) for each in donors]
        # Moving the features one way is moving the target the other.
        targets = np.empty((len(donors), len(data)), data.y.dtype)
        np.put_along_axis(targets, np.array(donors), data.y, axis=1)
        predicted, proba = many_targets.predict(
            context.for_model(candidate), candidate.spec, targets
        )
        lent = enumerate(each[scorer.by_fold.rows] for each in donors)
        return [
            score(
                HeldOut(scorer.by_fold, predicted[n, at], proba if proba is None else proba[n, at])
            )
            for n, at in lent
        ]


class PermutationTest(ModelAnalysis):
    """Whether the first metric's score could be chance."""

    permutations: Annotated[StrictInt, Field(ge=1, le=100_000)] = 199
    """The p-value cannot be below 1 / (permutations + 1)."""

    def work(self, size: JobSize) -> Work:
        return size.one_model.times(self.permutations * (1 if self.model else size.models))

    def _rivals(self, finished: FinishedRuns) -> list[Candidate]:
        """The best of several beats chance more easily than one that was named beforehand."""
        if self.model is not None:
            return [self.candidate(finished)]
        return [each.candidate for each in finished.models[CROSS_VALIDATION] if each.error is None]

    def runs(self, job: PreparedJob, finished: FinishedRuns) -> list[Run]:
        model, metric = self.candidate(finished), job.request.metrics[0]
        if (score := finished.first_score(model)).value is None:
            raise TenfoldError("no_score", f"{model.name!r} has no {metric} to test.")
        pooled = score.aggregation == "pooled"
        scores = ShuffledScores(parts=self.permutations, metric=metric, pooled=pooled)
        fitted = [
            each for each in self._rivals(finished) if each is model or not each.spec.external
        ]
        return [Run("shuffles", fitted, scores)]

    def report(self, job: PreparedJob, finished: FinishedRuns) -> PermutationTestReport:
        model, metric = self.candidate(finished), job.request.metrics[0]
        value, sign = finished.first_score(model).value, 1 if greater_is_better(metric) else -1
        assert value is not None
        fitted, rivals = finished[self.runs(job, finished)[0]], self._rivals(finished)
        merits = sign * np.array([each.collected() for each in fitted], dtype=np.float64)
        best = np.fmax.reduce(merits)
        as_good = np.count_nonzero(best >= sign * value - TIE * abs(value))
        p_value = (1 + as_good) / (1 + np.count_nonzero(~np.isnan(best)))
        return PermutationTestReport(
            model=model.name,
            metric=metric,
            value=value,
            # External rivals cannot be refitted, so Bonferroni's correction stands in for them.
            p_value=min(1.0, p_value * (1 + len(rivals) - len(fitted))),
            permutations=self.permutations,
            shuffle=Shuffler(job).kind,
            models_tested=len(rivals),
            null_scores=[None if isnan(each) else sign * each for each in best.tolist()],
        )
