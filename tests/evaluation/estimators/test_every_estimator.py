"""Everything in the catalog runs from JSON, and gives scikit-learn's numbers."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

from harness.tables import data_of, frame_of
from tenfold.evaluation.engines.base import Batch
from tenfold.evaluation.estimators import allowed, catalog
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.estimators.nesting import signature_of, weight_argument
from tenfold.evaluation.estimators.registry import load
from tenfold.evaluation.validation.models import check_models, outputs_of
from tests.evaluation.support import assert_matches, nested, refusal, run, shuffled, specs, step

pytestmark = pytest.mark.filterwarnings("ignore:Class PassiveAggressive:FutureWarning")

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 3, (60, 4))
SIGNAL = X @ [1, 2, 0, -1] + RANDOM.normal(size=60) + 6
LABELS = {
    count: np.array(["no", "maybe", "yes"])[SIGNAL.argsort().argsort() * count // 60]
    for count in (2, 3)
}
QUICK = {"n_estimators": 4, "max_iter": 5, "Cs": 2, "n_components": 2, "radius": 4.0}
QUICK |= {"max_subpopulation": 20, "max_trials": 5, "thresholds": 5, "n_clusters": 2}
CATBOOST = {"random_seed": 7, "thread_count": 1, "silent": True, "allow_writing_files": False}
SPECIAL = {
    "IsotonicRegression": {"out_of_bounds": "clip"},
    "LinearDiscriminantAnalysis": {"n_components": 1},
    "CategoricalNB": {"min_categories": 3},
    "OrthogonalMatchingPursuitCV": {"max_iter": 3},
    "FastICA": {"max_iter": 50},
    "Isomap": {"radius": None},
    "OneHotEncoder": {"handle_unknown": "ignore"},
    "OrdinalEncoder": {"handle_unknown": "use_encoded_value", "unknown_value": -1},
    "SelectFdr": {"alpha": 0.9},
    "SelectFwe": {"alpha": 0.9},
    "SequentialFeatureSelector": {"n_features_to_select": 1, "cv": 2},
    "HistGradientBoostingClassifier": {"min_samples_leaf": 3},
    "HistGradientBoostingRegressor": {"min_samples_leaf": 3},
    "LGBMClassifier": {"min_child_samples": 3, "verbose": -1, "n_jobs": 1},
    "LGBMRegressor": {"min_child_samples": 3, "verbose": -1, "n_jobs": 1},
    "CatBoostClassifier": CATBOOST,
    "CatBoostRegressor": CATBOOST,
    "XGBClassifier": {"n_estimators": 4, "n_jobs": 1},
    "XGBRegressor": {"n_estimators": 4, "n_jobs": 1},
}


def both_ways(kind, name, inner):
    """Parameters as JSON, and the object that they should mean."""
    cls = load(kind, name, "")
    declared = signature_of(cls)
    params = {key: value for key, value in QUICK.items() if key in declared} | SPECIAL.get(name, {})
    direct = dict(params)
    if "estimators" in declared:
        params["estimators"] = [["a", nested(inner.__name__)]]
        direct["estimators"] = [("a", inner())]
    elif "estimator" in declared and declared["estimator"].default is not None:
        params["estimator"], direct["estimator"] = nested(inner.__name__), inner()
    built = cls(**direct)
    if getattr(built, "random_state", 0) is None and "CatBoost" not in name:
        built.random_state = 7
    return params, built


@pytest.mark.parametrize("name", allowed.CLASSIFIERS)
def test_classifier(name):
    params, reference = both_ways("estimator", name, LogisticRegression)
    model = {"estimator": name, "params": params, "preprocess": "none"}
    assert check_models(specs(model)) == "classification"
    for count in (2,) if "Threshold" in name else (2, 3):
        y = LABELS[count]
        y = np.unique(y, return_inverse=True)[1] if name == "XGBClassifier" else y
        data = data_of(X, y, "classification")
        assert_matches(model, reference, X, y, data, shuffled(60)[:1], seed=7)
    got = run([model], data, shuffled(60)[:1])[0].test
    given = {output for output in ("proba", "decision") if getattr(got, output) is not None}
    only_once_fitted = {"decision"} if name == "EasyEnsembleClassifier" else set()
    assert outputs_of(specs(model)[0]) == given - only_once_fitted


@pytest.mark.parametrize("name", allowed.REGRESSORS)
def test_regressor(name):
    params, reference = both_ways("estimator", name, Ridge)
    model = {"estimator": name, "params": params, "preprocess": "none"}
    features = X[:, :1] if name == "IsotonicRegression" else X
    data = data_of(features, SIGNAL, "regression")
    assert check_models(specs(model)) == "regression"
    assert_matches(model, reference, features, SIGNAL, data, shuffled(60)[:1], seed=7)


TESTED_WITH_STEPS = {"Pipeline", "ColumnTransformer", "FeatureUnion", "TargetEncoder"}


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in allowed.TRANSFORMERS
        if name not in TESTED_WITH_STEPS and "Vectori" not in name
    ],
)
def test_transformer(name):
    params, reference = both_ways("transformer", name, LogisticRegression)
    if name == "MissingIndicator":
        params["features"] = reference.features = "all"
    model = {"estimator": "LogisticRegression", "preprocess": [step(name, **params)]}
    pipeline = make_pipeline(reference, LogisticRegression())
    data = data_of(X, LABELS[2], "classification")
    assert_matches(model, pipeline, X, LABELS[2], data, shuffled(60)[:1], seed=7)


def test_only_estimators_that_need_several_targets_or_unlabelled_rows_are_left_out():
    with warnings.catch_warnings(action="ignore"):
        everything = {name for name, _ in all_estimators(["classifier", "regressor"])}
    left_out = everything - {each.name for each in catalog.estimators()}
    assert {name for name in left_out if not name.startswith("Multi")} == {
        *("CCA", "PLSCanonical", "ClassifierChain", "RegressorChain", "SelfTrainingClassifier")
    }


def test_the_catalogs_defaults_are_json_that_a_request_accepts():
    for info in catalog.estimators():
        assert info.model_validate_json(info.model_dump_json()) == info
        if not info.required:
            assert check_models(specs(nested(info.name, **info.params))) == info.task
    for info in catalog.transformers():
        if not info.required:
            model = {"estimator": "SVC", "preprocess": [step(info.name, **info.params)]}
            assert check_models(specs(model)) == "classification"


@pytest.mark.parametrize("name", allowed.CLASSIFIERS | allowed.REGRESSORS)
def test_with_auto_groups_and_weights_it_runs_or_is_refused(name):
    classifies = name in allowed.CLASSIFIERS
    task, y = ("classification", LABELS[2]) if classifies else ("regression", SIGNAL)
    params, _ = both_ways("estimator", name, LogisticRegression if classifies else Ridge)
    frame = frame_of(X[:, :1] if name == "IsotonicRegression" else X)
    roles = {"group": np.arange(60) % 12, "weight": RANDOM.uniform(1, 2, 60)}
    model, splits = nested(name, **params), [(np.arange(50), np.arange(50, 60))]
    if name in ("MultinomialNB", "ComplementNB", "CategoricalNB"):
        model["preprocess"] = "none"
    if weight_argument(build_estimator(*specs(model))) is None:
        problem = refusal(run, [model], data_of(frame, y, task, **roles), splits)
        assert problem.code == "weights_unsupported"
        del roles["weight"]
    data = data_of(frame, y, task, **roles)
    witness = nested("RidgeClassifier" if classifies else "Ridge")
    witness["preprocess"] = model.get("preprocess", "auto")
    batch, after = run([model, witness], data, splits)
    assert isinstance(batch, Batch), batch.message
    # The two share their features, so the second would show it if the first wrote on them.
    np.testing.assert_equal(vars(after.test), vars(run([witness], data, splits)[0].test))
    assert not [text for text in batch.warnings if "weight" in text]
