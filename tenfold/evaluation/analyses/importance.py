"""Permutation importance: how much worse each fold's model scores with one column shuffled."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictInt

from tenfold.evaluation.analyses.base import FinishedRuns, JobSize, ModelAnalysis, Work
from tenfold.evaluation.analyses.runs import Collector, PreparedJob, Run, follows_time
from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.candidates import own_data
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.swapped_columns import predict_swapped
from tenfold.evaluation.learners.learner import FittedModel
from tenfold.evaluation.learners.outputs import ModelOutputs
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.evaluation.statistics.variance import ScoreVariance
from tenfold.spec.analyses import ModelReport
from tenfold.spec.base import Params, Report
from tenfold.spec.metrics import RequestedMetric
from tenfold.spec.problem import TenfoldError

BUCKETS = 64
"""Rows or groups are summed into this many, so that a fold's result is small at any size."""
MOST_POOLED_VALUES = 20_000_000
"""A pooled score needs the shuffled predictions of all folds in memory at once."""


class ColumnImportance(Report):
    column: str
    importance: float | None
    """In the metric's units. Positive means that the model is worse without the column."""
    low: float | None
    high: float | None
    """A 95% interval. Null where too few groups or folds carry the score."""


class ImportanceReport(ModelReport):
    metric: str
    repeats: int
    columns: list[ColumnImportance]
    """Largest first."""


class ColumnDrops(Collector):
    """Each column's drop in a fold's score or, if `pooled`, the predictions to compute it from."""

    metric: RequestedMetric
    repeats: int
    seed: int
    pooled: bool
    time_blocks: list[int] | None
    """Where the job follows time: the moment at which each block of tested rows starts."""

    def collect(self, model: FittedModel, data: Data, test_rows: Ints) -> Any:
        outputs = predict_swapped(model, data, test_rows, self._donors(data, test_rows))
        if not self.pooled:
            return self.drops(GroundTruth.of(data, test_rows), outputs)
        used = 1 if metric_named(self.metric).needs == "prediction" else None
        return [[a if a is None else a.tolist() for a in each[:used]] for each in outputs]

    def _donors(self, data: Data, test_rows: Ints) -> Ints:
        """For each repeat and test row, the row that lends its value.

        They come from the whole table: a fold may be one row, or one group with one value.
        """
        random = np.random.default_rng([self.seed, int(test_rows[0]), int(test_rows.sum())])
        rows, size = np.arange(len(data)), len(test_rows)
        if self.time_blocks is not None:
            rows = rows[data.moments <= data.moments[test_rows].max()]
        if data.weight is not None and (total := data.weight[rows].sum()) > 0:
            return random.choice(rows, (self.repeats, size), p=data.weight[rows] / total)
        return np.array([random.choice(rows, size, replace=False) for _ in range(self.repeats)])

    def _buckets(self, data: Data, rows: Ints) -> Ints:
        if data.group is None and self.time_blocks is not None:
            return np.searchsorted(self.time_blocks, data.moments[rows], side="right") - 1
        return (rows if data.group is None else data.group[rows]) % BUCKETS

    @np.errstate(all="ignore")
    def drops(self, truth: GroundTruth, outputs: Iterator[ModelOutputs]) -> Params:
        """Each column's drop, and each bucket's part in its error. NaN where there is no score."""
        metric = metric_named(self.metric)
        buckets, bucket = np.unique(self._buckets(truth.data, truth.rows), return_inverse=True)
        share = (np.ones(len(bucket)) if truth.weight is None else truth.weight) / truth.total[0]

        def measured(each: ModelOutputs) -> Floats:
            """The score, then each row's influence value."""
            held_out = HeldOut(truth, *each)
            score = metric.scores(held_out)
            if metric.influence is None or np.isnan(score[0]):
                return np.concatenate([score, np.zeros(len(share))])
            return np.concatenate([score, metric.influence(held_out)])

        intact, columns = measured(next(outputs)), []
        for _ in truth.data.features:
            drop = sum(intact - measured(each) for each in islice(outputs, self.repeats))
            drop = np.multiply(drop, (1 if metric.greater_is_better else -1) / self.repeats)
            columns.append([float(drop[0]), *np.bincount(bucket, drop[1:] * share).tolist()])
        return {
            "buckets": buckets.tolist(),
            "shares": np.bincount(bucket, share).tolist(),
            "columns": columns,
        }


class Importance(ModelAnalysis):
    """Permutation importance of each of the table's columns, on held-out rows."""

    repeats: Annotated[StrictInt, Field(ge=1, le=1000)] = 5
    """How often each column is shuffled in each fold."""

    def work(self, size: JobSize) -> Work:
        fits, values = size.one_model
        return Work(fits * (1 + size.columns), values * (1 + size.columns * self.repeats))

    def runs(self, job: PreparedJob, finished: FinishedRuns) -> list[Run]:
        model, collector = self.candidate(finished), self._collector(job, finished)
        if collector.pooled:
            data, rows = own_data(model.spec, job.data), job.folds.tests(np.arange(job.folds.count))
            per_row = 1 + len(data.classes) * (metric_named(collector.metric).needs != "prediction")
            values = len(rows[0]) * per_row * len(data.features) * self.repeats
            if values > MOST_POOLED_VALUES:
                detail = (
                    f"The folds are too small for {collector.metric}, so importance would pool "
                    f"{values:,} predicted values; the limit is {MOST_POOLED_VALUES:,}. "
                    "Use fewer repeats, larger folds, or another first metric."
                )
                raise TenfoldError("job_too_large", detail, "/analyses/importance")
        return [Run("folds", [model], collector=collector)]

    def _collector(self, job: PreparedJob, finished: FinishedRuns) -> ColumnDrops:
        candidate, blocks = self.candidate(finished), None
        if follows_time(job):
            tested = np.unique(job.data.moments[job.folds.tests(np.arange(job.folds.count))[0]])
            count = min(len(tested), BUCKETS, max(10, int(len(tested) ** 0.5)))
            blocks = [int(each[0]) for each in np.array_split(tested, count)]
        return ColumnDrops(
            metric=job.request.metrics[0],
            repeats=self.repeats,
            seed=job.request.seed,
            pooled=finished.first_score(candidate).aggregation == "pooled",
            time_blocks=blocks,
        )

    def report(self, job: PreparedJob, finished: FinishedRuns) -> ImportanceReport:
        [model], collector = finished[self.runs(job, finished)[0]], self._collector(job, finished)
        predictions, folds = model.predictions(), model.collected()
        data = own_data(model.candidate.spec, job.data)
        if collector.pooled:
            folds = list(_by_repeat(data, job.folds, collector, predictions, folds))
        design = ResamplingDesign(job.data, job.folds, job.request.cv, predictions)
        by_rows = metric_named(collector.metric).influence is not None
        columns = [
            _column(each.name, at, folds, design, by_rows=by_rows)
            for at, each in enumerate(data.features)
        ]
        columns.sort(key=lambda each: np.inf if each.importance is None else -each.importance)
        return ImportanceReport(
            model=model.candidate.name,
            metric=collector.metric,
            repeats=self.repeats,
            columns=columns,
        )


def _by_repeat(
    data: Data, splits: Folds, collector: ColumnDrops, predictions: Predictions, folds: list[Any]
) -> Iterator[Params]:
    """The drops of a pooled score, for which each repeat of the splits counts as one fold."""

    def joined(of_folds: Iterable[Any]) -> ModelOutputs:
        kinds = zip(*of_folds, strict=True)
        arrays: list[Any] = [None if None in each else np.concatenate(each) for each in kinds]
        return ModelOutputs(*arrays)

    for some in np.split(np.arange(splits.count), splits.repeats):
        tested = predictions.select(some)
        truth = GroundTruth.of(data, tested.rows, tested.offsets).regrouped(tested.offsets[[0, -1]])
        yield collector.drops(truth, map(joined, zip(*(folds[at] for at in some), strict=True)))


def _column(
    name: str, at: int, folds: list[Params], design: ResamplingDesign, *, by_rows: bool
) -> ColumnImportance:
    """`by_rows`: the metric has influence values. Otherwise only the folds show its noise."""
    folds = [each for each in folds if np.isfinite(each["columns"][at][0])]
    if not folds:
        return ColumnImportance(column=name, importance=None, low=None, high=None)
    drops = np.array([each["columns"][at][0] for each in folds])
    mean, errors, held = float(drops.mean()), np.zeros(BUCKETS), np.zeros(BUCKETS)
    for fold, drop in zip(folds, drops, strict=True):
        buckets, shares = fold["buckets"], np.array(fold["shares"])
        errors[buckets] += (fold["columns"][at][1:] + shares * (drop - mean)) / len(folds)
        held[buckets] += shares / len(folds)

    noise, clusters = None, 1 / float(held @ held)  # Kish's effective number.
    if by_rows and clusters > 1.5:
        testing = float(errors @ errors) * clusters / (clusters - 1)
        # A row that flatters a column does so twice: tested in one fold, trained on in the others.
        training, covariance = design.tested_rows / design.train_rows, 1 - design.fold_share
        noise = ScoreVariance(testing * (1 + training + 2 * covariance), max(1.0, clusters - 1))
    elif len(folds) > 1:
        noise = design.corrected_variance(float(drops.var(ddof=1)), len(folds))
    if noise is None or not np.isfinite(margin := noise.margin()):
        return ColumnImportance(column=name, importance=mean, low=None, high=None)
    return ColumnImportance(column=name, importance=mean, low=mean - margin, high=mean + margin)
