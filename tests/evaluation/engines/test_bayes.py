import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from harness.tables import data_of
from tenfold.evaluation.engines.bayes import BayesEngine
from tests.evaluation.engines.support import answers_of, job_of, joined, served_share
from tests.evaluation.engines.tables import labels_of, ordinary
from tests.evaluation.splitters.support import cv_of

ENGINE = BayesEngine()
KFOLD, LEAVE_ONE_OUT = cv_of("kfold", n_splits=4), cv_of("leave_one_out")


def job(X, y, cv, **model):
    return job_of(data_of(X, y, "classification"), cv, {"estimator": "GaussianNB", **model})


def declined(of_job):
    served_share(ENGINE, of_job)
    (batches,) = answers_of(ENGINE, of_job).values()
    return sorted(set(of_job.every_fold) - set(joined(batches).folds))


@pytest.mark.parametrize("preprocess", ["none", "auto"])
def test_probabilities_that_round_to_one_tie_as_a_refits_do(preprocess):
    X, y = load_breast_cancer(return_X_y=True)
    assert served_share(ENGINE, job(X, y, cv_of("kfold", repeats=3), preprocess=preprocess)) == 1


@pytest.mark.parametrize("cv", [KFOLD, LEAVE_ONE_OUT])
def test_levels_that_a_class_or_a_fold_lacks(cv):
    X, signal = ordinary(40)
    y = labels_of(signal, 3)
    X["kind"] = np.where(y == 0, "a", ["a", "b"] * 20)
    X.loc[5, "kind"] = "only"
    assert served_share(ENGINE, job(X, y, cv)) == 1


def test_priors_smoothing_and_threshold():
    X, signal = ordinary()
    model = {
        "params": {"priors": [0.2, 0.8]},
        "grid": {"var_smoothing": [0, 0.5]},
        "threshold": 0.9,
    }
    assert served_share(ENGINE, job(X, labels_of(signal), KFOLD, **model)) == 1


def test_the_fold_that_lacks_a_class_is_declined():
    X, signal = ordinary(30)
    y = labels_of(signal)
    y[11] = 2
    assert declined(job(X, y, LEAVE_ONE_OUT)) == [11]


def test_a_row_that_is_equally_likely_under_two_classes_is_declined():
    X = np.array([[-0.3, -0.2, -0.1, -0.4, 0.1, 0.2, 0.3, 0.4, 0.0]]).T + 0.7
    assert declined(job(X, [0] * 4 + [1] * 5, LEAVE_ONE_OUT)) == [8]


def test_unlike_rows_whose_rank_rounding_would_decide_are_declined():
    train = np.array([-0.1, 0.1, -0.2, 0.2, -1.1, 1.1, -2.3, 2.3])
    X, y = np.append(train, [-0.15, 0.15])[:, None] + 0.7, [0] * 4 + [1] * 4 + [0, 1]
    last_two = cv_of("holdout", test_size=2, shuffle=False)
    assert served_share(ENGINE, job(X, y, last_two)) == 0
    X[-1] = X[-2]
    assert served_share(ENGINE, job(X, y, last_two)) == 1


@pytest.mark.parametrize(("cv", "served"), [(KFOLD, False), (LEAVE_ONE_OUT, True)])
def test_large_folds_of_many_classes_are_left_to_refit(cv, served):
    X, y = np.random.default_rng(0).normal(size=(20_000, 2)), np.arange(20_000) % 100
    of_job = job(X, y, cv)
    assert bool(ENGINE.plan(of_job.context, of_job.candidates)) == served
