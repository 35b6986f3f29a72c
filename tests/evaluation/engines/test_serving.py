"""Ordinary jobs are served in full, and in few batches."""

import numpy as np
import pytest

from harness.tables import data_of
from tenfold.evaluation.engines.registry import engine_named
from tenfold.evaluation.engines.shortcuts.blocks import MOST_PREDICTIONS
from tests.evaluation.engines.cases import MEDIAN
from tests.evaluation.engines.support import SCALER, answers_of, job_of, joined, served_share
from tests.evaluation.engines.tables import (
    SPLITS,
    labels_of,
    ordinary,
    split_data,
    with_category,
    with_gaps,
)
from tests.evaluation.splitters.support import cv_of

MODELS = {
    "linear": [{"estimator": "LinearRegression"}, {"estimator": "Ridge"}],
    "bayes": [{"estimator": "GaussianNB"}],
    "neighbours": [{"estimator": "KNeighborsClassifier", "grid": {"n_neighbors": [1, 4]}}],
}
ONE_HOT = {
    "transformer": "OneHotEncoder",
    "params": {"handle_unknown": "ignore"},
    "columns": ["kind"],
}
ON_NUMBERS = {"columns": ["x0", "x1", "x2", "x3"]}


def job_for(engine, X, signal, split, preprocess="auto", weight=None, **options):
    task, y = (
        ("regression", signal) if engine == "linear" else ("classification", labels_of(signal))
    )
    models = (model | {"preprocess": preprocess} for model in MODELS[engine])
    if isinstance(split, str):
        return job_of(*split_data(X, y, task, split, weight), *models, **options)
    return job_of(data_of(X, y, task), split, *models, **options)


def mixed(rows=60):
    X, signal = ordinary(rows)
    random = np.random.default_rng(5)
    return with_category(with_gaps(X, random), random, levels="ab"), signal


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("engine", MODELS)
def test_auto_under_every_split(engine, split):
    assert served_share(engine_named(engine), job_for(engine, *mixed(), split)) == 1


@pytest.mark.parametrize("split", ["kfold", "leave two out", "leave a group out", "bootstrap"])
@pytest.mark.parametrize("engine", ["linear", "bayes"])
def test_weights(engine, split):
    weight = np.random.default_rng(2).uniform(0.2, 5, 40)
    job = job_for(engine, *ordinary(40), split, weight=weight)
    assert served_share(engine_named(engine), job) == 1


@pytest.mark.parametrize("engine", MODELS)
@pytest.mark.parametrize(
    ("table", "preprocess"),
    [
        (ordinary, "none"),
        (ordinary, SCALER),
        (mixed, [MEDIAN | ON_NUMBERS, SCALER[0] | ON_NUMBERS, ONE_HOT]),
    ],
)
def test_explicit_preprocessing_needs_no_fit_on_each_fold(engine, table, preprocess):
    job = job_for(engine, *table(), "leave two out", preprocess)
    assert served_share(engine_named(engine), job) == 1
    assert all(len(each) == 1 for each in answers_of(engine_named(engine), job).values())


@pytest.mark.parametrize("split", ["kfold", "leave two out"])
@pytest.mark.parametrize("engine", MODELS)
def test_the_scaler_makes_a_large_offset_harmless(engine, split):
    X, signal = ordinary()
    assert served_share(engine_named(engine), job_for(engine, X + 1e8, signal, split, SCALER)) == 1


@pytest.mark.parametrize("engine", MODELS)
def test_a_table_of_many_chunks_on_several_threads(engine):
    X, signal = ordinary(3_000 if engine == "neighbours" else 30_000, 40)
    job = job_for(engine, X, signal, cv_of("kfold", n_splits=2), SCALER, threads=2)
    assert served_share(engine_named(engine), job) == 1
    alone = answers_of(engine_named(engine), job.but(threads=1))
    for candidate, batches in answers_of(engine_named(engine), job).items():
        np.testing.assert_array_equal(joined(batches).predicted, joined(alone[candidate]).predicted)


@pytest.mark.parametrize("engine", MODELS)
def test_leave_one_out_on_thousands_of_rows(engine):
    job = job_for(engine, *ordinary(4_000, 20), cv_of("leave_one_out"))
    for batches in answers_of(engine_named(engine), job).values():
        assert len(batches) < 10
        assert len(joined(batches).folds) > 3_990
    assert served_share(engine_named(engine), job, folds=[0, 1_700, 3_999]) == 1


@pytest.mark.parametrize("train_scores", [False, True])
@pytest.mark.parametrize("engine", MODELS)
def test_units_are_bounded(engine, train_scores):
    cv = cv_of("leave_p_out", p=2)
    job = job_for(engine, *ordinary(1_400), cv, train_scores=train_scores, slots=2)
    for group in engine_named(engine).plan(job.context, job.candidates):
        rows = 1_400 if train_scores else 2
        assert group.folds_per_unit <= 200_000
        assert group.folds_per_unit * rows * len(group.candidates) <= MOST_PREDICTIONS
