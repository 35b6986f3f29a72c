"""Whole jobs against scikit-learn: the same folds, fold scores and predictions."""

import numpy as np
import pytest
from sklearn import model_selection as sk
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.tables import frame_of, rdataset

SCALER = [{"transformer": "StandardScaler"}]
TASKS = {
    "classification": (
        make_classification(24, 4, random_state=3),
        [LogisticRegression(), RandomForestClassifier(3, random_state=0)],
        "accuracy",
    ),
    "regression": (
        make_regression(24, 4, noise=5, random_state=3),
        [Ridge(), RandomForestRegressor(3, random_state=0)],
        "neg_mean_absolute_error",
    ),
}
METHODS = [
    ({"method": "holdout", "seed": 4}, sk.ShuffleSplit(1, test_size=0.2, random_state=4)),
    ({"method": "kfold", "shuffle": False}, sk.KFold()),
    ({"method": "kfold", "repeats": 2, "seed": 7}, sk.RepeatedKFold(n_repeats=2, random_state=7)),
    ({"method": "shuffle_split", "test_size": 7}, sk.ShuffleSplit(test_size=7, random_state=0)),
    ({"method": "leave_one_out"}, sk.LeaveOneOut()),
    ({"method": "leave_p_out", "p": 23}, sk.LeavePOut(23)),
]
STRATIFIED = [
    ({"n_splits": 3, "seed": 2}, sk.StratifiedKFold(3, shuffle=True, random_state=2)),
    (
        {"method": "shuffle_split", "stratify": True, "n_splits": 3},
        sk.StratifiedShuffleSplit(3, test_size=0.2, random_state=0),
    ),
]
CASES = [("regression", *each) for each in METHODS]
CASES += [("classification", *each) for each in METHODS[:-1] + STRATIFIED]


@pytest.mark.parametrize(("task", "cv", "splitter"), CASES)
def test_folds_and_fold_scores_are_scikit_learns(service, task, cv, splitter):
    (X, y), estimators, metric = TASKS[task]
    models = [
        {"estimator": type(each).__name__, "params": each.get_params(), "preprocess": SCALER}
        for each in estimators
    ]
    job = service.evaluate(
        frame_of(X, y), models=models, cv=cv, metrics=[metric], train_scores=True
    )

    splits = service.table(job, "splits").groupby(["fold", "role"])["row"].agg(list)
    expected = list(splitter.split(X, y))
    assert job["progress"]["done"] == job["progress"]["total"] == 2 * len(expected)
    for fold, (train, test) in enumerate(expected):
        assert splits[fold, "train"] == train.tolist()
        assert splits[fold, "test"] == test.tolist()

    for estimator, result in zip(estimators, job["results"], strict=True):
        pipeline = make_pipeline(StandardScaler(), estimator)
        peer = sk.cross_validate(
            pipeline, X, y, cv=splitter, scoring=metric, return_train_score=True
        )
        folds = service.folds(job, model=result["model"])
        assert [(f["n_train"], f["n_test"]) for f in folds] == [
            tuple(map(len, s)) for s in expected
        ]
        for ours, theirs in (("scores", "test_score"), ("train_scores", "train_score")):
            assert [f[ours][metric] for f in folds] == pytest.approx(peer[theirs], abs=1e-9)
        assert result["scores"][metric]["value"] == pytest.approx(peer["test_score"].mean())


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_predictions_are_cross_val_predicts(service, format):
    iris = rdataset("datasets", "iris")
    iris.loc[[3, 70], "Species"] = None
    job = service.evaluate(
        iris,
        "Species",
        models=[{"estimator": "LogisticRegression", "preprocess": SCALER}, {"estimator": "SVC"}],
    )
    kept = iris.dropna()
    X, y = kept.drop(columns="Species"), kept["Species"]
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    cv = sk.StratifiedKFold(shuffle=True, random_state=0)

    table = service.table(job, "predictions", format=format)
    names = sorted(set(y))
    assert list(table) == ["model", "fold", "row", "actual", "predicted"] + [
        f"{kind}_{name}" for kind in ("proba", "decision") for name in names
    ]
    assert table[table.model == "SVC"].filter(like="proba").isna().all(axis=None)
    ours = table[table.model == "LogisticRegression"].sort_values("row")
    assert ours.row.tolist() == kept.index.tolist()
    assert ours.actual.tolist() == y.tolist()
    assert ours.predicted.tolist() == sk.cross_val_predict(pipeline, X, y, cv=cv).tolist()
    proba = sk.cross_val_predict(pipeline, X, y, cv=cv, method="predict_proba")
    np.testing.assert_allclose(ours.filter(like="proba"), proba, atol=1e-9)


def test_tune_is_grid_search_inside_cross_validate(service):
    X, y = make_regression(80, 30, noise=40, random_state=0)
    grid = {"alpha": [0.01, 3, 30]}
    tune = {"grid": grid, "cv": {"method": "kfold", "n_splits": 3, "shuffle": False}}
    job = service.evaluate(
        frame_of(X, y),
        models=[{"estimator": "Ridge", "preprocess": "none", "tune": tune}],
        cv={"method": "kfold", "shuffle": False},
        metrics=["r2"],
    )
    peer = sk.cross_validate(sk.GridSearchCV(Ridge(), grid, cv=3), X, y, return_estimator=True)
    folds = service.folds(job)
    assert [f["chosen_params"] for f in folds] == [s.best_params_ for s in peer["estimator"]]
    assert [f["scores"]["r2"] for f in folds] == pytest.approx(peer["test_score"], rel=1e-8)


def test_final_test_scores_the_best_model_on_rows_that_cv_never_saw(service):
    X, y = make_regression(100, 5, noise=20, random_state=1)
    job = service.evaluate(
        frame_of(X, y),
        models=[{"estimator": "Ridge", "preprocess": "none", "grid": {"alpha": [1e4, 1, 1e3]}}],
        cv={"method": "kfold", "final_test_size": 0.25},
        metrics=["r2"],
    )
    seen = np.unique(service.table(job, "splits").row)
    unseen = np.setdiff1d(np.arange(100), seen)
    final = job["final_test"]
    assert (final["model"], final["rows"], len(unseen)) == ("Ridge(alpha=1)", 25, 25)
    expected = r2_score(y[unseen], Ridge().fit(X[seen], y[seen]).predict(X[unseen]))
    assert final["scores"]["r2"]["value"] == pytest.approx(expected, rel=1e-8)
    assert "selection_bias" not in [finding["code"] for finding in job["findings"]]
