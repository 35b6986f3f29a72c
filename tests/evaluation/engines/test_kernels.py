"""SVMs from a shared kernel matrix."""

import numpy as np
import pytest
from sklearn.svm import SVC, SVR

from harness.tables import data_of
from tenfold.evaluation.engines.kernels import engine as kernels
from tenfold.evaluation.engines.kernels.matrix import Kernel, fill_matrix
from tenfold.evaluation.engines.registry import engine_named
from tests.evaluation.engines.support import SCALER, answers_of, job_of, joined, served_share
from tests.evaluation.engines.tables import labels_of, ordinary
from tests.evaluation.splitters.support import cv_of

KERNEL = engine_named("kernel")


def job_for(rows, columns, grid, classes=2, **params):
    X, signal = ordinary(rows, columns)
    data = data_of(X, labels_of(signal, classes), "classification")
    model = {"estimator": "SVC", "params": params, "grid": grid, "preprocess": SCALER}
    return job_of(data, cv_of("kfold", n_splits=2), model, metrics=["accuracy"])


@pytest.mark.parametrize("svm", [SVC, SVR])
@pytest.mark.parametrize(("name", "gamma", "offset"), [("rbf", 0.02, 300), ("linear", 0.0, 0)])
def test_libsvm_finds_the_same_solution_to_the_bit(svm, name, gamma, offset):
    """With this offset, a plain matrix product rounds some values the other way."""
    X, signal = ordinary(330, 9)
    features, y = np.ascontiguousarray(X / 9 + offset), labels_of(signal, 3)
    matrix = np.empty((330, 330))
    assert fill_matrix(matrix, Kernel(name, gamma), features)
    ours, theirs = svm(kernel="precomputed").fit(matrix, y), svm(kernel=name, gamma=gamma)
    np.testing.assert_array_equal(ours.dual_coef_, theirs.fit(features, y).dual_coef_)
    np.testing.assert_array_equal(ours.intercept_, theirs.intercept_)


def test_a_matrix_with_too_many_values_in_doubt_is_not_made():
    features = np.random.default_rng(0).normal(1e5, 1, (50, 3))
    assert not fill_matrix(np.empty((50, 50)), Kernel("rbf", 0.1), features)


def test_one_matrix_serves_every_c_and_memory_changes_no_number(monkeypatch):
    made = []
    monkeypatch.setattr(
        kernels, "fill_matrix", lambda *given: made.append(1) or fill_matrix(*given)
    )
    job = job_for(620, 60, {"C": [0.1, 1, 10], "gamma": ["scale", 2]}, classes=4)
    assert served_share(KERNEL, job, folds=[1]) == 1
    assert len(made) == 2
    short = answers_of(KERNEL, job.but(spare_bytes=100_000), [1])
    assert len(made) == 2
    for candidate, batches in answers_of(KERNEL, job, [1]).items():
        np.testing.assert_array_equal(joined(batches).decision, joined(short[candidate]).decision)


@pytest.mark.parametrize(
    ("columns", "params", "is_served"),
    [(200, {}, True), (20, {}, False), (200, {"kernel": "poly"}, False)],
)
def test_a_lone_fit_is_served_only_if_it_is_wide(columns, params, is_served):
    job = job_for(620, columns, {"C": [1]}, **params)
    assert bool(KERNEL.plan(job.context, job.candidates)) == is_served


@pytest.mark.parametrize(("distance", "groups"), [(0, 1), (3, 0)])
def test_classes_far_apart_need_too_few_values_for_a_matrix(distance, groups):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 2_500)
    data = data_of(random.normal(size=(2_500, 60)) + distance * y[:, None], y, "classification")
    model = {"estimator": "SVC", "grid": {"C": [9, 3, 1]}, "preprocess": "none"}
    job = job_of(data, cv_of("kfold", n_splits=10), model)
    assert len(KERNEL.plan(job.context, job.candidates)) == groups
