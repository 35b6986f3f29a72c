"""Early stopping gives what each library gives when it is handed the same validation rows."""

from dataclasses import replace

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from sklearn import ensemble
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from harness.in_process import in_process
from harness.tables import data_of
from tenfold.evaluation.engines.registry import assign
from tenfold.evaluation.learners.validation_rows import validation_split
from tenfold.evaluation.validation.models import model_findings
from tenfold.jobs.documents import list_folds
from tests.evaluation.engines.support import job_of
from tests.evaluation.learners.support import (
    GROUP,
    MIXED,
    NUMBER,
    RAW,
    SPLIT,
    TEST,
    THREE,
    TRAIN,
    TWO,
    WEIGHT,
    X,
    checked,
    fitted,
    fold_of,
    saved,
)
from tests.evaluation.splitters.support import cv_of
from tests.evaluation.support import nested, refusal, run, specs, step

STOP = {"early_stopping": {"rounds": 3, "validation_size": 0.2}}
MOST = 60
PARAMS = {
    "LGBM": {"n_estimators": MOST, "learning_rate": 0.4, "min_child_samples": 5},
    "XGB": {"n_estimators": MOST, "learning_rate": 0.4},
    "CatBoost": {"iterations": MOST, "learning_rate": 0.6, "depth": 3},
    "HistGradientBoosting": {"max_iter": MOST, "learning_rate": 0.4},
}
LGBM = nested("LGBMClassifier", **PARAMS["LGBM"])


def by_hand(library, kind, train, held):
    """Each side is features, a target and weights. Returns the model and its rounds."""
    params, name = PARAMS[library] | {"random_state": 0}, library + kind
    weights = None if held[2] is None else [held[2]]
    if library == "LGBM":
        model = getattr(lightgbm, name)(**params, verbose=-1, n_jobs=1)
        stop = [lightgbm.early_stopping(3, verbose=False)]
        model.fit(
            *train, eval_X=held[0], eval_y=held[1], eval_sample_weight=weights, callbacks=stop
        )
        return model, model.best_iteration_
    if library == "XGB":
        model = getattr(xgboost, name)(**params, early_stopping_rounds=3, n_jobs=1)
        how = {"eval_set": [held[:2]], "sample_weight_eval_set": weights, "verbose": False}
        return model.fit(*train[:2], sample_weight=train[2], **how), model.best_iteration + 1
    if library == "CatBoost":
        quiet = {"silent": True, "allow_writing_files": False, "thread_count": 1}
        model, pool = (
            getattr(catboost, name)(**params, **quiet),
            catboost.Pool(*held[:2], weight=held[2]),
        )
        model.fit(*train[:2], sample_weight=train[2], eval_set=pool, early_stopping_rounds=3)
        return model, model.get_best_iteration() + 1
    model = getattr(ensemble, name)(**params, early_stopping=True, n_iter_no_change=3)
    return model.fit(*train, X_val=held[0], y_val=held[1], sample_weight_val=held[2]), model.n_iter_


def sides(y, stratify):
    strata = y[TRAIN] if stratify else None
    return map(np.sort, train_test_split(TRAIN, test_size=0.2, stratify=strata, random_state=0))


@pytest.mark.parametrize("library", PARAMS)
@pytest.mark.parametrize(("labels", "weight"), [(NUMBER, WEIGHT), (TWO, WEIGHT), (THREE, None)])
def test_it_equals_the_library_called_by_hand(library, labels, weight):
    kind, task = (
        ("Regressor", "regression") if labels is NUMBER else ("Classifier", "classification")
    )
    data = data_of(X, labels, task, weight=weight)
    parts = [
        (X[rows], data.y[rows], weight if weight is None else weight[rows])
        for rows in sides(data.y, data.classes)
    ]
    reference, rounds = by_hand(library, kind, *parts)
    batch = fold_of(nested(library + kind, **PARAMS[library]) | RAW | STOP, data, train_scores=True)
    assert batch.rounds == [rounds]
    assert rounds < MOST
    for got, rows in ((batch.test, TEST), (batch.train, TRAIN)):
        np.testing.assert_allclose(got.predicted, reference.predict(X[rows]).ravel(), rtol=1e-9)
        if data.classes:
            np.testing.assert_allclose(got.proba, reference.predict_proba(X[rows]), rtol=1e-9)


def test_the_slice_is_neither_preprocessed_by_nor_resampled():
    data = data_of(X, TWO, "classification")
    train, held = sides(data.y, stratify=True)
    scaler = StandardScaler().fit(X[train])
    made = SMOTE(random_state=0).fit_resample(scaler.transform(X[train]), data.y[train])
    validation = scaler.transform(X[held]), data.y[held], None
    reference, rounds = by_hand("LGBM", "Classifier", (*made, None), validation)
    for model in (
        LGBM | {"resample": [step("SMOTE")]},
        LGBM | {"preprocess": [step("StandardScaler"), step("SMOTE")]},
        nested("Pipeline", steps=[nested("StandardScaler"), nested("SMOTE"), LGBM]) | RAW,
    ):
        batch = fold_of(model | STOP, data)
        assert batch.rounds == [rounds]
        expected = reference.predict_proba(scaler.transform(X[TEST]))
        np.testing.assert_allclose(batch.test.proba, expected)
    scaled = fitted(LGBM | STOP, data).preprocessor.pipeline[0].transformers_[0][1][-1]
    np.testing.assert_allclose(scaled.mean_, scaler.mean_)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 999), st.floats(0.01, 0.95), st.sampled_from(["", "group", "time", "both"]))
def test_the_slice_takes_whole_units_and_leaves_every_class(seed, share, role):
    random = np.random.default_rng(seed)
    y = random.choice(3, 240, p=[0.9, 0.09, 0.01])
    roles = {"group": random.integers(40, size=240), "time": random.integers(40, size=240)}
    roles = {name: codes for name, codes in roles.items() if role in (name, "both")}
    data = replace(data_of(X, y, "classification"), **roles)
    rows = random.integers(240, size=240)  # As in a bootstrap draw.
    kept, held = validation_split(data, rows, data.y[rows], share, seed)
    np.testing.assert_array_equal(kept, ~held)
    units = next(iter(roles.values()), data.rows)[rows]
    assert held.any()
    assert not set(units[held]) & set(units[~held])
    assert set(y[rows][~held]) == set(y[rows])


def test_the_slice_is_the_latest_rows_or_a_share_of_each_kind_of_group():
    data, rows = data_of(X, NUMBER, "regression"), np.arange(240)

    def held(data):
        return validation_split(data, rows, data.y, 0.25, 0)[1]

    np.testing.assert_array_equal(held(replace(data, time=GROUP)), GROUP >= 18)
    np.testing.assert_array_equal(held(replace(data, is_in_time_order=True)), rows >= 180)
    np.testing.assert_array_equal(held(replace(data, group=GROUP, time=239 - rows)), GROUP < 6)
    mask = held(data_of(X, GROUP < 4, "classification", group=GROUP))
    assert (len(set(GROUP[mask])), len(set(GROUP[mask & (GROUP < 4)]))) == (6, 1)
    with pytest.raises(ValueError, match="too few groups"):
        held(replace(data, group=GROUP * 0))
    with pytest.raises(ValueError, match="weight of 0"):
        held(replace(data, time=GROUP, weight=1.0 * (GROUP < 18)))


def test_a_class_that_arrives_late_trains_on_its_first_timestamp():
    data = data_of(X, (GROUP >= 18) & (np.arange(240) % 2 == 0), "classification", time=GROUP)
    _, held = validation_split(data, np.arange(240), data.y, 0.25, 0)
    assert set(GROUP[held]) == {17, 19, 20, 21, 22, 23}


@pytest.mark.parametrize("gap", [3, "P6D"])
def test_the_jobs_gap_lies_before_the_slice_too(tmp_path, gap):
    days = np.datetime64("2024-01-01") + 2 * GROUP
    table = pd.DataFrame(X).add_prefix("x").assign(day=days, y=NUMBER)
    table.to_parquet(path := tmp_path / "table.parquet")
    train, held, test = GROUP < 12, (GROUP >= 15) & (GROUP < 19), GROUP >= 22
    sides = [(X[rows], NUMBER[rows], None) for rows in (train, held)]
    reference, rounds = by_hand("HistGradientBoosting", "Regressor", *sides)
    model = nested("HistGradientBoostingRegressor", **PARAMS["HistGradientBoosting"]) | RAW | STOP
    with in_process(home=tmp_path / "home", allowed_uris=[str(tmp_path)]) as runner:
        job = runner.run(
            dataset={"uri": str(path), "target": "y", "time": "day"},
            models=[model],
            metrics=["r2"],
            cv={"method": "time_series", "n_splits": 2, "test_size": 2, "gap": gap},
        )
        last = list_folds(runner.deployment, "p", job.id, None, 9, None).items[-1]
    assert last.rounds == rounds
    assert last.scores["r2"] == pytest.approx(reference.score(X[test], NUMBER[test]))


@pytest.mark.parametrize(
    ("library", "metric"),
    [
        ("LGBM", {"metric": "auc"}),
        ("XGB", {"eval_metric": "auc"}),
        ("CatBoost", {"eval_metric": "AUC"}),
        ("HistGradientBoosting", {"scoring": "roc_auc"}),
    ],
)
def test_a_slice_of_one_class_is_judged_by_the_loss_and_says_so(library, metric):
    labels = np.where(np.arange(240) // 60 == 2, TWO[0], TWO)
    data = data_of(X, labels, "classification", time=np.arange(240))
    by_loss, by_metric = (
        fold_of(nested(library + "Classifier", **PARAMS[library], **more) | STOP, data)
        for more in ({}, metric)
    )
    np.testing.assert_array_equal(by_metric.test.proba, by_loss.test.proba)
    assert any("hold one class" in each for each in by_metric.warnings)


@pytest.mark.parametrize("library", PARAMS)
def test_a_class_of_one_row_is_learnt_and_an_absent_one_gets_no_probability(library):
    model = nested(library + "Classifier", **PARAMS[library]) | STOP
    for row, is_learnt in ((179, True), (239, False)):
        labels = np.where(np.arange(240) == row, "once", TWO)
        batch = fold_of(model, data_of(X, labels, "classification", time=np.arange(240)))
        assert batch.test.proba[:, 0].any() == is_learnt


def test_a_metric_of_one_class_means_the_positive_label():
    model = nested("XGBClassifier", eval_metric="aucpr", **PARAMS["XGB"]) | STOP
    data = replace(data_of(X, TWO, "classification"), positive=0)
    assert fitted(model, data).learner.swaps_classes
    assert not fitted(model | {"early_stopping": None}, data).learner.swaps_classes


@pytest.mark.parametrize("library", PARAMS)
def test_the_saved_model_stops_at_the_same_round(library):
    params = PARAMS[library] | ({"enable_categorical": True} if library == "XGB" else {})
    model, data = (
        nested(library + "Classifier", **params) | RAW | STOP,
        data_of(MIXED, TWO, "classification"),
    )
    expected = fold_of(model, data).test.proba
    np.testing.assert_allclose(saved(model, data).predict_proba(MIXED.iloc[TEST]), expected)


@pytest.mark.parametrize("library", ["LGBM", "XGB", "HistGradientBoosting"])
def test_models_that_share_a_fold_stop_as_they_would_alone(library):
    data, model = (
        data_of(X, TWO, "classification"),
        nested(library + "Classifier", **PARAMS[library]),
    )
    slower = nested(library + "Classifier", **PARAMS[library] | {"learning_rate": 0.2})
    models = [model | STOP, slower | STOP, model | {"early_stopping": {"rounds": 2}}, model]
    together = {batch.candidate.index: batch for batch in run(models, data, SPLIT)}
    for at, alone in enumerate(fold_of(each, data) for each in models):
        assert together[at].rounds == alone.rounds
        np.testing.assert_array_equal(together[at].test.proba, alone.test.proba)


def test_a_grid_of_sizes_is_refitted_and_groups_earn_no_finding():
    data = data_of(X, TWO, "classification", group=GROUP)
    job = job_of(data, cv_of("kfold"), LGBM | STOP | {"grid": {"n_estimators": [2, 50]}})
    assert {engine.name for engine, _ in assign(job.context, job.candidates)} == {"refit"}
    own = nested("HistGradientBoostingClassifier", early_stopping=True)
    assert [len(model_findings(specs(each), data)) for each in (own, own | STOP)] == [1, 0]


@pytest.mark.parametrize(
    "model",
    [
        nested("RandomForestClassifier"),
        nested("CalibratedClassifierCV", estimator=LGBM),
        LGBM | {"grid": {"boosting_type": ["gbdt", "dart"]}},
        nested("XGBClassifier", booster="gblinear"),
        nested("HistGradientBoostingClassifier", n_iter_no_change=5),
    ],
)
def test_where_it_cannot_work_it_is_refused(model):
    problem = refusal(checked, model | STOP, data_of(X, TWO, "classification"))
    assert problem.code == "early_stopping_unsupported"


def test_a_job_reports_rounds_when_tuned_when_reused_and_in_its_final_model(tmp_path):
    MIXED.assign(y=TWO).to_parquet(path := tmp_path / "table.parquet")
    tuned = LGBM | STOP | {"name": "tuned", "threshold": "tune", "resample": [step("SMOTE")]}
    request = {
        "dataset": {"uri": str(path), "target": "y"},
        "models": [
            LGBM | STOP,
            LGBM | {"name": "plain"},
            tuned | {"tune": {"cv": {"n_splits": 2}}},
        ],
        "metrics": ["f1"],
        "cv": {"method": "kfold", "n_splits": 2, "final_test_size": 0.2},
        "analyses": {"final_model": {"model": "tuned"}},
    }
    with in_process(home=tmp_path / "home", allowed_uris=[str(tmp_path)]) as runner:
        jobs = [runner.run(**request) for _ in range(2)]
        first, again = (
            [
                fold.rounds
                for fold in list_folds(runner.deployment, "p", job.id, None, 9, None).items
            ]
            for job in jobs
        )
    assert first == again
    assert jobs[0].final_test.scores["f1"].value > 0
    assert [count and count < MOST for count in first] == [True, True, None, None, True, True]
    assert 0 < jobs[0].analyses["final_model"]["rounds"] < MOST


def test_each_database_keeps_rounds_beside_a_model_that_has_none(service):
    model = nested("HistGradientBoostingRegressor", learning_rate=0.9) | STOP
    cv = {"method": "kfold", "n_splits": 2}
    job = service.evaluate(MIXED.assign(y=NUMBER), models=[model, nested("SVR")], cv=cv)
    rounds = [fold["rounds"] for fold in service.folds(job)]
    assert [count and 3 <= count < 100 for count in rounds] == [True, True, None, None]
