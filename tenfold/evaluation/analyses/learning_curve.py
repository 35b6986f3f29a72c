"""A learning curve: one model's scores when each fold trains on a share of its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import AfterValidator, Field

from tenfold.evaluation.analyses.base import (
    FinishedRuns,
    JobSize,
    ModelAnalysis,
    Work,
)
from tenfold.evaluation.analyses.finished import FinishedModel
from tenfold.evaluation.analyses.runs import PreparedJob, Run, View
from tenfold.evaluation.core.arrays import Bools, Floats, Ints, offsets_of
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds, OtherTraining
from tenfold.evaluation.metrics.registry import greater_is_better, metric_named
from tenfold.evaluation.preprocessing.inputs import KEPT_CELLS
from tenfold.evaluation.statistics.summary import compare_pair, summarise
from tenfold.spec.analyses import ModelReport
from tenfold.spec.base import Report
from tenfold.spec.cv import splits_by_time
from tenfold.spec.metrics import RequestedMetric
from tenfold.spec.problem import Problem
from tenfold.spec.scores import Score

Share = Annotated[float, Field(strict=True, gt=0, le=1)]


class CurvePoint(Report):
    train_size: float
    n_train: int
    """The mean number of training rows in a fold."""
    scores: dict[str, Score] = {}
    train_scores: dict[str, Score] = {}
    """On the rows that each fold trained on, so without intervals."""
    error: Problem | None = None
    """Why the model could not be fitted at this size."""


class LastStep(Report):
    """A paired test between the two largest sizes, on the first metric."""

    from_size: float
    to_size: float
    gain: float
    """Positive means that the larger size scored better."""
    low: float | None
    high: float | None
    p_value: float | None
    still_gaining: bool | None
    """Whether the gain is beyond noise. If not, `high` says how large it could be."""


class LearningCurveReport(ModelReport):
    metric: str
    points: list[CurvePoint]
    """Smallest first."""
    last_step: LastStep | None
    """Null unless two sizes that train on different numbers of rows have a score."""


@dataclass(eq=False)
class _Subsampled(OtherTraining):
    """With one seed, a fold's smaller samples lie inside its larger ones."""

    data: Data
    share: float
    seed: int
    latest: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        # Planning, running and reporting each make these folds, and each asks for their sizes.
        self._train_sizes = self.data.memo.setdefault((_Subsampled, "sizes", self.share), {})

    def training_rows(self, fold: int, train: Ints) -> Ints:
        return train[self._latest(train) if self.latest else self._drawn(fold, train)]

    def _count(self, total: int) -> int:
        return min(total, max(2, int(self.share * total + 1e-9)))

    def _latest(self, train: Ints) -> Bools:
        """Rows of one moment stay together."""
        moments = self.data.moments[train]
        return np.asarray(moments >= np.sort(moments)[-self._count(len(train))])

    def _drawn(self, fold: int, train: Ints) -> Bools:
        key = (_Subsampled, self.seed, fold)  # Every size draws on the same order.
        item, place = self.data.memo.get(key) or self._order(fold, train)
        if self.count * self.n_rows <= KEPT_CELLS:
            self.data.memo[key] = item, place
        count = max(self._count(len(place)), int((place < 0).sum()))
        return np.asarray(place <= np.partition(place, count - 1)[count - 1])[item]

    def _order(self, fold: int, train: Ints) -> tuple[Ints | slice, Floats]:
        """Each row's item, which is its group or itself, and each item's place in the draw."""
        data, random = self.data, np.random.default_rng([self.seed, fold])
        if data.group is None and data.weight is None and not data.classes:
            return slice(None), random.random(len(train))
        item = np.arange(len(train))
        if data.group is not None:
            item = np.unique(data.group[train], return_inverse=True)[1]
        strata = np.zeros(item.max() + 1, dtype=np.int64)
        if data.classes:  # A group counts toward the rarest class that it holds.
            commonness = np.bincount(data.y[train]).argsort(kind="stable")[::-1].argsort()
            np.maximum.at(strata, item, commonness[data.y[train]])
        if data.weight is not None:  # Items without weight must not stand in for a class.
            strata = 2 * strata + (np.bincount(item, data.weight[train]) > 0)
        return item, _places(strata, random)


def _places(strata: Ints, random: np.random.Generator) -> Floats:
    """A random order whose every start is stratified. One item of each stratum is below 0."""
    order = random.permutation(len(strata))
    order = order[strata[order].astype(np.int16).argsort(kind="stable")]
    sizes, stratum = np.bincount(strata), strata[order]
    rank = np.arange(len(order)) - offsets_of(sizes)[stratum]
    places = np.empty(len(order))
    places[order] = (rank + random.random(len(sizes))[stratum]) / sizes[stratum] - (rank == 0)
    return places


class TrainingShare(View):
    scores_training: ClassVar[bool] = True
    share: float
    metrics: list[RequestedMetric]
    """The training scores are stored with the run, so they must count in its reuse."""

    def apply(self, job: PreparedJob) -> tuple[Data, Folds]:
        if self.share == 1:
            return job.data, job.folds
        seed, latest = job.request.seed, splits_by_time(job.request.cv, job.data.time is not None)
        return job.data, _Subsampled(job.folds, job.data, self.share, seed, latest)


class LearningCurve(ModelAnalysis):
    """Scores on the job's own test rows, after training on less."""

    train_sizes: Annotated[
        list[Share],
        Field(min_length=1, max_length=100),
        AfterValidator(lambda sizes: sorted(set(sizes))),
    ] = [0.1, 0.25, 0.5, 1.0]
    """Shares of each training fold."""

    def wants_training_scores(self) -> bool:
        return 1 in self.train_sizes

    def work(self, size: JobSize) -> Work:
        return size.one_model.times(len(self.train_sizes))

    def _sizes(self, finished: FinishedRuns) -> list["_Size"]:
        model, metrics = self.candidate(finished), finished.job.request.metrics
        return [
            _Size(
                finished,
                Run(str(share), [model], TrainingShare(share=share, metrics=metrics)),
                share,
            )
            for share in self.train_sizes
        ]

    def runs(self, job: PreparedJob, finished: FinishedRuns) -> list[Run]:
        return [each.run for each in self._sizes(finished) if not each.is_cross_validation]

    def report(self, job: PreparedJob, finished: FinishedRuns) -> LearningCurveReport:
        sizes, metric = self._sizes(finished), job.request.metrics[0]
        if all(each.model.error for each in sizes):
            sizes[-1].model.raise_error()
        scored = {
            each.point.n_train: each
            for each in sizes
            if each.point.scores and each.point.scores[metric].value is not None
        }
        last = list(scored.values())[-2:]
        return LearningCurveReport(
            model=self.candidate(finished).name,
            metric=metric,
            points=[each.point for each in sizes],
            last_step=_last_step(job, *last) if len(last) == 2 else None,
        )


@dataclass
class _Size:
    finished: FinishedRuns
    run: Run
    share: float

    @cached_property
    def is_cross_validation(self) -> bool:
        """Whether the job's own run has all that this size needs."""
        own, metrics = (
            self.finished.cross_validated(self.run.candidates[0]),
            self.finished.job.request.metrics,
        )
        return self.share == 1 and own.training_scores(metrics) is not None

    @property
    def model(self) -> FinishedModel:
        if self.is_cross_validation:
            return self.finished.cross_validated(self.run.candidates[0])
        return self.finished[self.run][0]

    @cached_property
    def folds(self) -> Folds:
        return self.run.view.apply(self.finished.job)[1]

    @cached_property
    def point(self) -> CurvePoint:
        job, model, folds = self.finished.job, self.model, self.folds
        n_train = round(float(folds.train_sizes(np.arange(folds.count)).mean()))
        if model.error is not None:
            return CurvePoint(train_size=self.share, n_train=n_train, error=model.error)
        metrics, name = job.request.metrics, model.candidate.name
        summary = summarise(job.data, folds, job.request.cv, metrics, {name: model.predictions})
        on_training = model.training_scores(metrics) or {}
        return CurvePoint(
            train_size=self.share,
            n_train=n_train,
            scores=summary.scores[name],
            train_scores={key: _train_score(key, each) for key, each in on_training.items()},
        )


def _train_score(metric: str, by_fold: Floats) -> Score:
    if metric_named(metric).needs_time:
        reason = "It is scaled by the times before the scored rows, so it is for test rows only."
        return Score(value=None, aggregation="mean", reason=reason)
    scores = by_fold[np.isfinite(by_fold)]
    if not len(scores):
        return Score(value=None, aggregation="mean", reason="No fold's training rows have one.")
    return Score(
        value=float(scores.mean()),
        aggregation="mean",
        mean=float(scores.mean()),
        std=float(scores.std(ddof=1)) if len(scores) > 1 else None,
        folds_used=len(scores),
        interval_reason="A score on training rows says nothing of new ones.",
    )


def _last_step(job: PreparedJob, smaller: _Size, larger: _Size) -> LastStep | None:
    metric, predictions = (
        job.request.metrics[0],
        [smaller.model.predictions(), larger.model.predictions()],
    )
    if greater_is_better(metric):
        predictions.reverse()
    # The smaller size's folds, as its fits are the noisier.
    pair = compare_pair(job.data, smaller.folds, job.request.cv, metric, *predictions)
    if pair.difference is None:
        return None
    return LastStep(
        from_size=smaller.share,
        to_size=larger.share,
        gain=pair.difference,
        low=pair.interval.low if pair.interval else None,
        high=pair.interval.high if pair.interval else None,
        p_value=pair.p_value,
        still_gaining=None if pair.p_value is None else bool(pair.better and pair.difference > 0),
    )
