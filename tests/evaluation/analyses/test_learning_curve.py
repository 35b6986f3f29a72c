from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate, learning_curve

from harness.tables import frame_of
from tenfold.evaluation.analyses.finished import FinishedModel
from tenfold.evaluation.analyses.learning_curve import TrainingShare
from tenfold.spec.metrics import meaning_of
from tests.evaluation.analyses.support import FOLDS, RIDGE, linear_table, prepared


def splits(job, share):
    folds = TrainingShare(share=share, metrics=[]).apply(job)[1]
    return [folds.split(fold) for fold in range(folds.count)]


def test_it_agrees_with_scikit_learn_and_says_that_more_rows_still_help(analyse):
    random = np.random.default_rng(0)
    X = random.normal(size=(800, 120))
    y = X.sum(axis=1) + 3 * random.normal(size=800)
    table, sizes, scoring = frame_of(X, y), [0.4, 1.0], "neg_mean_squared_error"
    report = analyse("learning_curve", table, RIDGE, {"train_sizes": sizes[::-1]}, metrics=["mse"])
    small, whole = report["points"]
    rows, train, test = learning_curve(Ridge(), X, y, train_sizes=sizes, cv=FOLDS, scoring=scoring)
    assert [small["n_train"], whole["n_train"]] == rows.tolist()
    assert whole["scores"]["mse"] == analyse.job.best.scores["mse"].model_dump()
    assert whole["scores"]["mse"]["value"] == pytest.approx(-test[1].mean())
    assert whole["train_scores"]["mse"]["value"] == pytest.approx(-train[1].mean())

    cv = splits(prepared(table, RIDGE, cv={"method": "kfold", "n_splits": 4}), 0.4)
    refits = cross_validate(Ridge(), X, y, cv=cv, scoring=scoring, return_train_score=True)
    assert small["scores"]["mse"]["value"] == pytest.approx(-refits["test_score"].mean())
    assert small["train_scores"]["mse"]["value"] == pytest.approx(-refits["train_score"].mean())
    assert report["last_step"]["gain"] == pytest.approx(
        test[1].mean() - refits["test_score"].mean()
    )
    assert report["last_step"]["still_gaining"] is True


def test_neighbours_gain_nothing_from_more_noise(analyse):
    table = linear_table().assign(y=np.random.default_rng(1).normal(size=400))
    report = analyse("learning_curve", table, {"estimator": "KNeighborsRegressor"})
    assert report["last_step"]["still_gaining"] is False


def test_training_scores_follow_the_metrics_where_runs_are_reused(analyse):
    for metric in ("r2", "mae", "r2"):
        report = analyse("learning_curve", linear_table(1000), RIDGE, metrics=[metric])
        point = report["points"][-1]
        on_training, held_out = (point[k][metric]["value"] for k in ("train_scores", "scores"))
        assert on_training == pytest.approx(held_out, abs=0.01)


def test_a_size_too_small_to_fit_fails_alone(analyse):
    model = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 20}}
    first, *others = analyse("learning_curve", linear_table(120), model)["points"]
    assert first["error"]["code"] == "fit_failed"
    assert all(each["scores"] for each in others)


def test_samples_are_stratified_nested_and_hold_every_class():
    table = linear_table(500).assign(y=np.repeat(["a", "b", "c"], [390, 100, 10]))
    job = prepared(table, {"estimator": "GaussianNB"}, cv={"method": "stratified_kfold"})
    for (few, _), (half, _) in zip(splits(job, 0.02), splits(job, 0.5), strict=True):
        assert set(few) < set(half)
        assert np.bincount(job.data.y[few], minlength=3).all()
        assert np.bincount(job.data.y[half]) == pytest.approx([156, 40, 4], abs=1)


def test_samples_are_whole_groups():
    table = linear_table().assign(site=np.arange(400) % 20)
    job = prepared(table, RIDGE, {"group": "site"}, cv={"method": "kfold"})
    for train, _ in splits(job, 0.25):
        assert np.unique(table.site[train], return_counts=True)[1].tolist() == [20] * 4


def test_samples_are_the_latest_rows():
    table = linear_table().assign(day=np.random.default_rng(0).permutation(400) // 4)
    job = prepared(table, RIDGE, {"time": "day"}, cv={"method": "time_series"})
    for (half, _), (whole, _) in zip(splits(job, 0.5), splits(job, 1.0), strict=True):
        assert table.day[list(set(whole) - set(half))].max() < table.day[half].min()
        assert len(half) == pytest.approx(len(whole) / 2, abs=3)


def test_mase_has_no_training_score_as_its_scale_would_differ(analyse):
    table, cv = linear_table(200).assign(day=np.arange(200)), {"method": "time_series"}
    report = analyse("learning_curve", table, RIDGE, {}, {"time": "day"}, cv=cv, metrics=["mase"])
    assert [each["train_scores"]["mase"]["value"] for each in report["points"]] == [None] * 4
    assert all(each["scores"]["mase"]["value"] > 0 for each in report["points"])


def test_training_scores_are_in_fold_order_whichever_unit_ends_first():
    batches = [
        Mock(test=Mock(folds=np.array([fold])), collected=[{meaning_of("mae"): fold}])
        for fold in (2, 0, 1)
    ]
    model = FinishedModel(Mock(), None, {}, (), lambda: batches)
    assert model.training_scores(["mae"])["mae"].tolist() == [0, 1, 2]
