"""Everything in the catalog can be saved, and holds only types that `load_model` trusts."""

import numpy as np
import pytest

from harness.tables import data_of, frame_of
from tenfold.evaluation.estimators import allowed, traits
from tenfold.evaluation.estimators.nesting import signature_of
from tenfold.evaluation.estimators.registry import load
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.learners.saving import model_file
from tenfold.evaluation.preprocessing.inputs import TrainSet
from tenfold.spec.dataset import ReadOptions
from tenfold.spec.models import ModelSpec

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.random.default_rng(0).uniform(0, 3, (60, 4))
Y = X @ [1, 2, 0, -1] + 6
SMALL = {"n_estimators": 3, "max_iter": 5, "n_components": 1, "n_clusters": 2, "radius": 4.0}
LEFT_AT_DEFAULT = {"Isomap": "radius", "OrthogonalMatchingPursuitCV": "max_iter"}
LEFT_AT_DEFAULT |= {"AdaBoostClassifier": "estimator", "RANSACRegressor": "estimator"}
LEFT_AT_DEFAULT |= {"RUSBoostClassifier": "estimator", "ClusterCentroids": "estimator"}
LEFT_AT_DEFAULT |= {"IterativeImputer": "estimator"}
NEEDS_OTHER_INPUT = ("Pipeline", "ColumnTransformer", "FeatureUnion", "MissingIndicator")


def params_of(kind, name, inner):
    declared = signature_of(load(kind, name, ""))
    small = SMALL | {"estimator": inner, "estimators": [["a", {"estimator": inner}]]}
    small.pop(LEFT_AT_DEFAULT.get(name), None)
    return {key: value for key, value in small.items() if key in declared}


def untrusted_types(task, columns=4, **model):
    y = Y if task == "regression" else np.where(np.median(Y) < Y, "high", "low")
    data = data_of(frame_of(X[:, :columns]), y, task)
    fitted = Learner(ModelSpec(**model), data, 0).fit(TrainSet.of(data, np.arange(60)))
    return model_file(fitted, ReadOptions(), np.arange(20))[2]


@pytest.mark.parametrize("name", allowed.CLASSIFIERS | allowed.REGRESSORS)
def test_an_estimator(name):
    classifies = name in allowed.CLASSIFIERS
    params = params_of("estimator", name, "LogisticRegression" if classifies else "Ridge")
    task, columns = "classification" if classifies else "regression", 1 if "Isotonic" in name else 4
    assert untrusted_types(task, columns, estimator=name, params=params, preprocess="none") == []


@pytest.mark.parametrize(
    "name", sorted(allowed.TRANSFORMERS.keys() - {"Birch", *NEEDS_OTHER_INPUT, *traits.VECTORIZERS})
)
def test_a_transformer(name):
    step = {"transformer": name, "params": params_of("transformer", name, "LogisticRegression")}
    assert untrusted_types("classification", estimator="BernoulliNB", preprocess=[step]) == []


@pytest.mark.parametrize("name", allowed.SAMPLERS)
def test_a_sampler_inside_another_estimator(name):
    """Only there does a file hold it."""
    params = {
        "SMOTENC": {"categorical_features": [0]},
        "ADASYN": {"sampling_strategy": {"low": 60}},
    }.get(name, {})
    sampler = {"transformer": name, "params": params}
    pipeline = {
        "estimator": "Pipeline",
        "params": {"steps": [sampler, {"estimator": "GaussianNB"}]},
    }
    model = {"estimator": "VotingClassifier", "params": {"estimators": [pipeline]}}
    assert untrusted_types("classification", **model, preprocess="none") == []
