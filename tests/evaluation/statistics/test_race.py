"""The rule of a race, on predictions that are made up so that the right answer is known."""

from functools import partial

import numpy as np
import pytest

from harness.tables import data_of
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.statistics.race import Entrant, Race
from tenfold.evaluation.statistics.summary import summarise
from tests.evaluation.splitters.support import cv_of

TEN = cv_of("kfold", n_splits=10)


def zeros(rows, **roles):
    """A target of 0, so that a prediction is its own error."""
    return data_of(np.zeros((rows, 1)), np.zeros(rows), "regression", **roles)


def race(data, cv, metric, values):
    """The folds that each row of `values` runs, the rounds, and the summary."""
    folds = make_folds(cv, data)
    ran = {str(at): np.arange(0) for at in range(len(values))}

    def load(name):
        (rows, offsets), own = folds.tests(ran[name]), values[int(name)]
        if data.task == "regression":
            return Predictions(ran[name], offsets, rows, own[rows])
        proba = np.column_stack([1 - own[rows], own[rows]])
        return Predictions(ran[name], offsets, rows, proba.argmax(axis=1), proba)

    running, rounds = Race(data, folds, cv, metric), 0
    while True:
        standing = running.standing({n: Entrant(len(ran[n]), partial(load, n)) for n in ran})
        if not standing.to_run:
            whole = {name: partial(load, name) for name in ran if len(ran[name]) == folds.count}
            summary = partial(summarise, data, folds, cv, [metric], whole, standing.cuts)
            return [len(each) for each in ran.values()], rounds, summary
        rounds += 1
        for names, more in standing.to_run:
            assert not any(np.isin(more, ran[name]).any() for name in names)
            ran |= {name: np.union1d(ran[name], more) for name in names}


@pytest.mark.parametrize("metric", ["roc_auc", "f1", "log_loss", "average_precision"])
def test_a_clear_loser_stops_and_a_tie_does_not(metric):
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    good, guess = 0.3 * y + 0.7 * random.random(1000), random.random(1000)
    data = data_of(y[:, None], y, "classification")
    assert race(data, TEN, metric, [guess, good, good])[0] == [1, 10, 10]


def test_a_metric_without_influence_values_waits_for_three_folds():
    errors = np.random.default_rng(0).random(500)
    assert race(zeros(500), TEN, "neg_max_error", [errors, 3 * errors])[0] == [10, 3]


def test_leave_one_out_takes_few_rounds_from_all_along_a_sorted_table():
    noise = np.random.default_rng(0).normal(size=(3, 3000))
    good_at_first = np.where(np.arange(3000) < 900, 0.1, 1.5) * noise[0]
    values = [good_at_first, noise[1], noise[1], 3 * noise[2]]
    ran, rounds, _ = race(zeros(3000), cv_of("leave_one_out"), "mse", values)
    assert ran[1:] == [3000, 3000, 60]
    assert rounds <= 5


def test_a_model_that_needs_more_history_is_not_stopped_on_the_early_folds():
    noise = np.random.default_rng(0).normal(size=(2, 2200))
    learns = np.where(np.arange(2200) < 800, 1.3, 0.5) * noise[0]
    cv = cv_of("time_series", n_splits=10)
    assert race(zeros(2200, time=np.arange(2200)), cv, "mse", [learns, noise[1]])[0][0] == 10


def test_rows_of_one_group_are_one_piece_of_evidence():
    """The best model trails in the first fold: by many rows, but they are of only two groups."""
    group = np.arange(2000) // 20
    data = zeros(2000, group=group)
    first = np.unique(group[make_folds(TEN, data).split(0)[1]])
    best = np.where(np.isin(group, first[:2]), 2.2, 0.5)
    assert race(data, TEN, "mse", [best, np.ones(2000)])[0][0] == 10


@pytest.mark.parametrize("for_all", [False, True])
def test_stopped_models_go_on_if_the_winner_later_makes_heavy_errors(for_all):
    data, noise = zeros(1000), np.random.default_rng(0).normal(size=1000)
    values = noise * np.array([[0.7], [1.0], [30.0]])
    values[slice(None) if for_all else 0, make_folds(TEN, data).split(7)[1][0]] = 100
    ran, _, summary = race(data, TEN, "mse", values)
    assert ran == [10, 10, 1]
    assert summary().selected.model == ("0" if for_all else "1")


def test_selected_loses_the_luck_of_outlasting_the_stopped():
    """Every model's true mse is 1, and its standard error 0.08."""
    own, selected = [], []
    for seed in range(20):
        values = np.random.default_rng(seed).normal(size=(12, 300))
        summary = race(zeros(300), TEN, "mse", values)[2]()
        own.append(summary.scores[summary.selected.model]["mse"].value)
        selected.append(summary.selected.scores["mse"].value)
    assert np.mean(own) < 0.9
    assert np.mean(selected) == pytest.approx(1, abs=0.04)
