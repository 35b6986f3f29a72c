"""Runs of the product's own splitters and summary on tables drawn from known populations."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from harness.simulation.contests import Contest
from harness.simulation.learners import Predict, as_predictions, cross_predict, fit
from harness.simulation.methods import SEED, cv_of, default_metrics_of, metrics_of
from harness.simulation.problems import Population, Problem
from harness.simulation.real import RealPopulation, RealProblem
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.metrics.scoring import score_folds, value_of
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.statistics.summary import compare_pair, summarise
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
    errors: list[float] = field(default_factory=list)
    with_caveat: list[bool] = field(default_factory=list)
    against_corrected_t: list[tuple[float, float, bool]] = field(default_factory=list)
    """For k-fold: our width, the corrected t's, and whether that covered."""

    def add(self, score: Score, true_score: float, cv: CV) -> None:
        if score.interval is None or np.isnan(true_score):
            return
        low, high = score.interval.low, score.interval.high
        self.covered.append(low <= true_score <= high)
        self.errors.append(score.value - true_score)
        self.with_caveat.append(score.interval.caveat is not None)
        if isinstance(cv, KFold) and score.std is not None:
            folds = score.folds_used
            error = score.std * np.sqrt(1 / folds + 1 / (cv.n_splits - 1))
            margin = stdtrit(folds - 1, 0.975) * error
            covered = abs(score.mean - true_score) <= margin
            self.against_corrected_t.append((high - low, 2 * margin, covered))


def _generator(problem: Problem | RealProblem) -> np.random.Generator:
    return np.random.default_rng([SEED, zlib.crc32(repr(problem).encode())])


def _population(problem: Problem | RealProblem) -> Population | RealPopulation:
    kind = RealPopulation if isinstance(problem, RealProblem) else Population
    return kind(problem, _generator(problem))


def _true_scores(
    predict: Predict, population: Population | RealPopulation, metrics: Sequence[str]
) -> dict[str, float]:
    rows = population.scored_on
    said = as_predictions(predict(population.X)[rows], rows, np.array([0, len(rows)]))
    scores = score_folds(metrics, said, population.data)
    return {metric: float(score[0]) for metric, score in scores.items()}


def runs_of(problem: Problem | RealProblem, methods: Sequence[str], runs: int) -> Iterator[Run]:
    population = _population(problem)
    for seed in range(runs):
        X, data = population.draw()
        predict = fit(problem.learner, X, data, data.rows)
        true_scores = _true_scores(predict, population, metrics_of(problem))
        for method in methods:
            cv = cv_of(method, seed)
            folds = make_folds(cv, data)
            predictions = cross_predict(problem.learner, X, data, folds)
            yield Run(method, data, cv, folds, predictions, true_scores)


def coverage(
    problem: Problem | RealProblem, methods: Sequence[str], runs: int
) -> dict[str, dict[str, Cell]]:
    """Cells by method and metric."""
    cells: dict[str, dict[str, Cell]] = {method: defaultdict(Cell) for method in methods}
    for run in runs_of(problem, methods, runs):
        held_out = {"model": lambda run=run: run.predictions}
        metrics = metrics_of(problem)
        if run.method == "leave-one-out" and run.data.group is None:  # The product refuses these.
            metrics = [name for name in metrics if not metric_named(name).ranks]
        summary = summarise(run.data, run.folds, run.cv, metrics, held_out)
        for metric, score in summary.scores["model"].items():
            cells[run.method][metric].add(score, run.true_scores[metric], run.cv)
    return cells


def null_comparisons(problem: Problem, method: str, runs: int) -> dict[str, list[Comparison]]:
    """By metric: one learner compared with itself, on two exchangeable sets of features."""
    population = Population(problem, _generator(problem), twins=True)
    metrics = ["rmse", "mae"] if problem.is_regression else ["accuracy", "roc_auc", "f1", "recall"]
    tested = defaultdict(list)
    for seed in range(runs):
        X, data = population.draw()
        cv = cv_of(method, seed)
        folds = make_folds(cv, data)
        a, b = (cross_predict(problem.learner, half, data, folds) for half in np.hsplit(X, 2))
        for pair in (compare_pair(data, folds, cv, metric, a, b) for metric in metrics):
            if pair.p_value is not None:
                tested[pair.metric].append(pair)
    return tested


def damaged(
    problem: RealProblem, column: str, noise: float | None, runs: int
) -> list[tuple[float, Comparison]]:
    """For each run, the share by which damage to the column raises `rmse`, and the comparison."""
    population, found = RealPopulation(problem, _generator(problem)), []
    at = population.columns.index(column)
    for seed in range(runs):
        X, data = population.draw()
        worse = X.copy()
        worse[:, at] = 0 if noise is None else population.rng.normal(X[:, at], noise)
        folds = make_folds(cv := cv_of("stratified 5-fold", seed), data)
        a, b = (cross_predict(problem.learner, each, data, folds) for each in (worse, X))
        pair = compare_pair(data, folds, cv, "rmse", a, b)
        found.append((pair.difference / value_of("rmse", b, data, cv), pair))
    return found


def winners(contest: Contest, runs: int) -> tuple[dict[str, tuple[Cell, Cell]], float]:
    """By metric, the winner's own score and `selected`; and the share with `selection_bias`."""
    population, metrics = _population(contest.problem), default_metrics_of(contest.problem)
    learners = {str(at): each for at, each in enumerate(contest.learners(population.X.shape[1]))}
    cells, raised = {metric: (Cell(), Cell()) for metric in metrics}, []
    for seed in range(runs):
        X, data = population.draw()
        folds = make_folds(cv := cv_of(contest.method, seed), data)
        said = {name: cross_predict(each, X, data, folds) for name, each in learners.items()}
        summary = summarise(
            data, folds, cv, metrics, {name: lambda p=p: p for name, p in said.items()}
        )
        best = summary.selected.model
        true_scores = _true_scores(fit(learners[best], X, data, data.rows), population, metrics)
        for metric, (own, selected) in cells.items():
            own.add(summary.scores[best][metric], true_scores[metric], cv)
            selected.add(summary.selected.scores[metric], true_scores[metric], cv)
        raised.append(any(finding.code == "selection_bias" for finding in summary.findings))
    return cells, float(np.mean(raised))
