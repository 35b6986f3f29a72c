"""Samplers touch only training rows, and give what imbalanced-learn's own Pipeline gives."""

from dataclasses import replace

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from harness.tables import data_of
from tenfold.evaluation.engines.registry import TUNING, assign
from tenfold.evaluation.estimators import allowed, catalog
from tenfold.evaluation.estimators.registry import load
from tenfold.evaluation.validation.models import model_findings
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
from tests.evaluation.support import assert_matches, nested, refusal, run, specs, step

LOGISTIC = nested("LogisticRegression")
DATA = data_of(X, TWO, "classification")


def in_every_form(name, last=LOGISTIC, **params):
    return [
        last | {"preprocess": [step(name, **params)]},
        last | RAW | {"resample": [step(name, **params)]},
        nested("Pipeline", steps=[nested(name, **params), last]) | RAW,
    ]


@pytest.mark.parametrize("name", sorted(allowed.SAMPLERS.keys() - {"SMOTEN", "SMOTENC"}))
def test_each_sampler(name):
    sampler, rows = load("transformer", name, "")(), np.arange(90)
    params = {
        "KMeansSMOTE": {"kmeans_estimator": 2, "cluster_balance_threshold": 0.1},
        "InstanceHardnessThreshold": {"cv": 2, "estimator": LOGISTIC},
    }.get(name, {})
    sampler.set_params(
        **{k: LogisticRegression() if v is LOGISTIC else v for k, v in params.items()}
    )
    if hasattr(sampler, "random_state"):
        sampler.random_state = 0
    reference = make_pipeline(sampler, LogisticRegression()).fit(X[rows], DATA.y[rows])
    (batch,) = run(in_every_form(name, **params)[:1], DATA, [(rows, TEST)])
    np.testing.assert_allclose(batch.test.proba, reference.predict_proba(X[TEST]), rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "sampler", "strategy"),
    [
        ("SMOTE", SMOTE, {"rare": 90, "low": 60}),
        ("TomekLinks", lambda random_state, **params: TomekLinks(**params), ["usual"]),
    ],
)
def test_every_form_takes_labels_and_scores_the_training_rows_as_they_were(name, sampler, strategy):
    reference = make_pipeline(
        sampler(sampling_strategy=strategy, random_state=0), LogisticRegression()
    )
    data = data_of(X, THREE, "classification")
    on_train = reference.fit(X[TRAIN], THREE[TRAIN]).predict_proba(X[TRAIN])
    for model in in_every_form(name, sampling_strategy=strategy):
        assert_matches(model, reference, X, THREE, data, SPLIT)
        np.testing.assert_allclose(fold_of(model, data, train_scores=True).train.proba, on_train)


def test_labels_keep_their_meaning_where_the_classes_are_swapped():
    booster = nested("LGBMClassifier", n_estimators=3, scale_pos_weight=2)
    data, plain = replace(DATA, positive=0), data_of(X, TWO == "rare", "classification")
    forms = zip(
        in_every_form("SMOTE", booster, sampling_strategy={"rare": 70}),
        in_every_form("SMOTE", booster, sampling_strategy={"true": 70}),
        strict=True,
    )
    for model, as_ones in forms:
        expected = fold_of(as_ones, plain).test.proba[:, 1]
        np.testing.assert_allclose(fold_of(model, data).test.proba[:, 0], expected)


def test_a_mixed_table_is_resampled_after_auto_between_steps_or_by_smotenc():
    data, smote = data_of(MIXED, TWO, "classification"), SMOTE(random_state=0)
    encode = make_column_transformer((StandardScaler(), list("abc")), (OneHotEncoder(), ["shade"]))
    steps = [step("StandardScaler", list("abc")), step("OneHotEncoder", ["shade"])]
    by_name = SMOTENC(["shade"], random_state=0)
    for changes, *parts in [
        ({"resample": [step("SMOTE")]}, encode, smote),
        ({"preprocess": steps, "resample": [step("SMOTE")]}, encode, smote),
        (
            {"preprocess": [*steps, step("SMOTE"), step("PCA", n_components=2)]},
            encode,
            smote,
            PCA(2),
        ),
        (
            {"preprocess": [step("SMOTENC", categorical_features=["shade"]), *steps]},
            by_name,
            encode,
        ),
    ]:
        reference = make_pipeline(*parts, LogisticRegression())
        assert_matches(LOGISTIC | changes, reference, MIXED, TWO, data, SPLIT)
        opened = saved(LOGISTIC | changes, data)
        expected = reference.fit(MIXED.iloc[TRAIN], TWO[TRAIN]).predict_proba(MIXED)
        np.testing.assert_allclose(opened.predict_proba(MIXED), expected)


def test_weights_follow_their_rows():
    sampler, data = RandomUnderSampler(random_state=0), replace(DATA, weight=WEIGHT)
    kept = sampler.fit_resample(X[TRAIN], TWO[TRAIN])
    reference = LogisticRegression().fit(*kept, WEIGHT[sampler.sample_indices_])
    for model in in_every_form("RandomUnderSampler"):
        np.testing.assert_allclose(
            fold_of(model, data).test.proba, reference.predict_proba(X[TEST])
        )
    for model in in_every_form("SMOTE"):
        assert refusal(checked, model, data).code == "weights_unsupported"


def test_inner_splits_keep_a_copied_row_with_its_group_and_say_where_they_cannot():
    data, last = replace(DATA, group=GROUP), nested("CalibratedClassifierCV", cv=2)
    sampler = RandomOverSampler(random_state=0)
    sampler.fit_resample(X[TRAIN], TWO[TRAIN])
    groups = GROUP[sampler.sample_indices_]
    for model in in_every_form("RandomOverSampler", last):
        estimator = fitted(model, data).estimator
        for train, test in getattr(estimator, "steps", [[estimator]])[-1][-1].cv:
            assert len(train) + len(test) == len(groups)
            assert not set(groups[train]) & set(groups[test])
        assert model_findings(specs(model), data) == []
    for model in in_every_form("SMOTE", last):
        (finding,) = model_findings(specs(model), data)
        assert "SMOTE has made" in finding.message
        fold_of(model, data)


def test_a_pipeline_with_a_sampler_works_inside_another_estimator():
    inner = nested("Pipeline", steps=[["s", "passthrough"], ["last", LOGISTIC]])
    model = nested("CalibratedClassifierCV", estimator=inner, cv=2, estimator__s=nested("SMOTE"))
    reference = CalibratedClassifierCV(
        make_pipeline(SMOTE(random_state=0), LogisticRegression()), cv=2
    )
    assert_matches(model | RAW, reference, X, TWO, DATA, SPLIT)
    saved(model, DATA)


def test_tune_resamples_inside_each_inner_fold():
    grid = {"smote__k_neighbors": [1, 5], "logisticregression__C": [0.01, 1]}
    model = in_every_form("SMOTE")[2] | {
        "tune": {"grid": grid, "cv": cv_of("kfold", n_splits=2, shuffle=False)}
    }
    pipeline = make_pipeline(SMOTE(random_state=0), LogisticRegression())
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=KFold(2)).fit(
        X[TRAIN], TWO[TRAIN]
    )
    batch = fold_of(model, DATA, engine=TUNING, metrics=["log_loss"])
    assert batch.chosen_params == [search.best_params_]
    np.testing.assert_allclose(batch.test.proba, search.predict_proba(X[TEST]))


@pytest.mark.parametrize("last", ["GaussianNB", "KNeighborsClassifier", "RidgeClassifier"])
def test_fast_engines_leave_it_alone(last):
    job = job_of(DATA, cv_of("kfold"), *in_every_form("SMOTE", nested(last)))
    assert {engine.name for engine, _ in assign(job.context, job.candidates)} == {"refit"}


def test_models_with_and_without_a_sampler_do_not_share_their_rows():
    models = [LOGISTIC, LOGISTIC | {"resample": [step("SMOTE")]}]
    for together, model in zip(run(models, DATA, SPLIT), models, strict=True):
        np.testing.assert_array_equal(together.test.proba, fold_of(model, DATA).test.proba)


def test_under_auto_a_training_fold_of_one_class_is_not_resampled():
    rows = np.flatnonzero(TWO == "usual")[:30]
    (batch,) = run([LOGISTIC | {"resample": [step("SMOTE")]}], DATA, [(rows, TEST)])
    assert set(batch.test.predicted) == {1}


HIDDEN = {"transformer": "Pipeline", "params": {"steps": [nested("SMOTE"), nested("PCA")]}}


@pytest.mark.parametrize(
    ("model", "code"),
    [
        *((model, "mixed_tasks") for model in in_every_form("SMOTE", nested("Ridge"))),
        *((model, "non_numeric_columns") for model in in_every_form("SMOTE")),
        (LOGISTIC | {"resample": [step("SMOTE", sampling_strategy={"odd": 9})]}, "unknown_label"),
        (
            LOGISTIC | {"resample": [step("SMOTE", sampling_strategy={"low": 0.5})]},
            "invalid_parameter",
        ),
        (LOGISTIC | {"resample": [step("SMOTE", sampling_strategy=0.5)]}, "invalid_parameter"),
        (LOGISTIC | {"resample": [step("SMOTENC", categorical_features=[3])]}, "columns_moved"),
        (LOGISTIC | {"resample": [step("PCA")]}, "invalid_step"),
        (LOGISTIC | {"resample": [step("FunctionSampler")]}, "unknown_transformer"),
        (LOGISTIC | {"preprocess": [step("SMOTE", ["a"])]}, "invalid_step"),
        (LOGISTIC | {"preprocess": [HIDDEN]}, "invalid_step"),
        (nested("Pipeline", steps=[nested("SMOTE"), LOGISTIC], memory="x"), "forbidden_parameter"),
    ],
)
def test_what_cannot_work_is_refused(model, code):
    is_numeric = code == "mixed_tasks"
    data = data_of(MIXED, *((NUMBER, "regression") if is_numeric else (THREE, "classification")))
    assert refusal(checked, model, data).code == code


def test_without_the_extra_the_refusal_names_it(monkeypatch):
    monkeypatch.setattr("tenfold.evaluation.estimators.registry.find_spec", lambda _: None)
    assert "tenfold[imbalanced-learn]" in refusal(checked, in_every_form("SMOTE")[0], DATA).detail


def test_its_version_is_recorded_only_where_it_is_used():
    for model in in_every_form("SMOTE"):
        assert "imbalanced-learn" in catalog.library_versions(specs(model))
    assert "imbalanced-learn" not in catalog.library_versions(specs(LOGISTIC))
