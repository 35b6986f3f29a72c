"""Runs of the product's own splitters and summary on simulated tables."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from benchmarks.coverage_study.cells import SEED, cv_of, metrics_of
from benchmarks.coverage_study.learners import as_predictions, cross_predict, fit
from benchmarks.coverage_study.problems import Population, Problem
from tenfold.evaluation.data import Data
from tenfold.evaluation.folds import Folds
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.predictions import Predictions
from tenfold.evaluation.scoring import score_folds
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.statistics.summary import summarise
from tenfold.spec.cv import CV, KFold
from tenfold.spec.scores import Comparison, Score


@dataclass
class Run:
    method: str
    data: Data
    cv: CV
    folds: Folds
    predictions: Predictions
    true_scores: dict[str, float]
    """Of the model fitted on the whole table, over the whole population."""


@dataclass
class Cell:
    """One entry for each run that had an interval and a true score."""

    covered: list[bool] = field(default_factory=list)
    heavy_tail_found: list[bool] = field(default_factory=list)
    against_corrected_t: list[tuple[float, float, bool]] = field(default_factory=list)
    """For k-fold: our width, the corrected t's, and whether that covered."""

    def add(self, score: Score, true_score: float, cv: CV, heavy_tail_found: bool) -> None:
        if score.interval is None or np.isnan(true_score):
            return
        low, high = score.interval.low, score.interval.high
        self.covered.append(low <= true_score <= high)
        self.heavy_tail_found.append(heavy_tail_found)
        if isinstance(cv, KFold) and score.std is not None:
            folds = score.folds_used
            error = score.std * np.sqrt(1 / folds + 1 / (cv.n_splits - 1))
            margin = stdtrit(folds - 1, 0.975) * error
            covered = abs(score.mean - true_score) <= margin
            self.against_corrected_t.append((high - low, 2 * margin, covered))


def _generator(problem: Problem) -> np.random.Generator:
    return np.random.default_rng([SEED, zlib.crc32(repr(problem).encode())])


def runs_of(problem: Problem, methods: Sequence[str], runs: int) -> Iterator[Run]:
    population = Population(problem, _generator(problem))
    everyone = population.data.rows
    for seed in range(runs):
        X, data = population.draw()
        output = fit(problem.learner, X, data, data.rows)(population.X)
        on_everyone = as_predictions(output, everyone, np.array([0, len(everyone)]))
        scores = score_folds(metrics_of(problem), on_everyone, population.data)
        true_scores = {metric: float(score[0]) for metric, score in scores.items()}
        for method in methods:
            cv = cv_of(method, seed)
            folds = make_folds(cv, data)
            predictions = cross_predict(problem.learner, X, data, folds)
            yield Run(method, data, cv, folds, predictions, true_scores)


def coverage(problem: Problem, methods: Sequence[str], runs: int) -> dict[str, dict[str, Cell]]:
    """Cells by method and metric."""
    cells: dict[str, dict[str, Cell]] = {method: defaultdict(Cell) for method in methods}
    for run in runs_of(problem, methods, runs):
        held_out = {"model": lambda run=run: run.predictions}
        metrics = metrics_of(problem)
        if run.method == "leave-one-out" and run.data.group is None:  # The product refuses these.
            metrics = [name for name in metrics if not metric_named(name).ranks]
        summary = summarise(run.data, run.folds, run.cv, metrics, held_out)
        found = any(finding.code == "heavy_tailed_errors" for finding in summary.findings)
        for metric, score in summary.scores["model"].items():
            cells[run.method][metric].add(score, run.true_scores[metric], run.cv, found)
    return cells


def null_comparisons(problem: Problem, method: str, runs: int) -> dict[str, list[Comparison]]:
    """By metric: one learner compared with itself, on two exchangeable sets of features."""
    population = Population(problem, _generator(problem), twins=True)
    metrics = ["rmse", "mae"] if problem.is_regression else ["accuracy", "roc_auc", "f1"]
    tested = defaultdict(list)
    for seed in range(runs):
        X, data = population.draw()
        cv = cv_of(method, seed)
        folds = make_folds(cv, data)
        a, b = (cross_predict(problem.learner, half, data, folds) for half in np.hsplit(X, 2))
        held_out = {"a": lambda a=a: a, "b": lambda b=b: b}
        for pair in summarise(data, folds, cv, metrics, held_out).comparisons:
            if pair.p_value is not None:
                tested[pair.metric].append(pair)
    return tested
