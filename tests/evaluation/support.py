"""Runs models through an engine, and the same models through scikit-learn."""

import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.utils import _safe_indexing

from tenfold.evaluation.core.arrays import offsets_of
from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.engines.base import Failure, RunContext
from tenfold.evaluation.engines.refit import RefitEngine
from tenfold.evaluation.engines.registry import REFIT
from tenfold.evaluation.preprocessing.inputs import RawFeatures, TrainSet
from tenfold.evaluation.validation.models import check_models, check_models_on
from tenfold.spec.models import ModelSpec
from tenfold.spec.problem import TenfoldError


class ListedFolds(Folds):
    trains_on_rest = False

    def __init__(self, splits):
        self.splits = [(np.asarray(train), np.asarray(test)) for train, test in splits]
        self.count = len(self.splits)

    def split(self, fold):
        return self.splits[fold]

    def tests(self, folds):
        tests = [self.splits[fold][1] for fold in folds]
        return np.concatenate(tests), offsets_of(np.array([len(test) for test in tests]))

    def train_sizes(self, folds):
        return np.array([len(self.splits[fold][0]) for fold in folds])


def shuffled(rows, count=2):
    return list(KFold(count, shuffle=True, random_state=0).split(np.arange(rows)))


def nested(name, **params):
    return {"estimator": name, "params": params}


def step(name, columns=None, **params):
    return {"transformer": name, "params": params, "columns": columns}


def specs(*models):
    return [ModelSpec.model_validate(model) for model in models]


def refusal(check, *arguments):
    with pytest.raises(TenfoldError) as caught:
        check(*arguments)
    return caught.value.problem


def run(models, data, splits, engine=None, **context):
    """Everything that the engine yields, after the checks that a job would make."""
    check_models(specs(*models))
    candidates = candidates_of(check_models_on(specs(*models), data))
    context = RunContext(data, ListedFolds(splits), **context)
    return list((engine or REFIT).run(context, candidates, np.arange(len(splits))))


def assert_matches(model, reference, X, y, data, splits=None, fit=None, **context):
    """Each fold's outputs are those of `reference`, fitted on the labels as they were typed."""
    splits = splits or shuffled(len(y))
    y = np.asarray(y)
    runs = (run([model], data, splits, engine, **context) for engine in (RefitEngine(), REFIT))
    for *batches, (train, test) in zip(*runs, splits, strict=True):
        for batch in batches:
            assert not isinstance(batch, Failure), batch.message
            np.testing.assert_array_equal(batch.test.rows, test)
        with warnings.catch_warnings(action="ignore"):
            fitted = clone(reference(train) if callable(reference) else reference)
            weights = {fit: data.weight[train]} if fit else {}
            fitted.fit(_safe_indexing(X, train), y[train], **weights)
            for batch in batches:
                _assert_outputs(batch.test, fitted, _safe_indexing(X, test), data)


def preprocessed(preprocessor, data, train, test):
    fitted = preprocessor.fit_transform(TrainSet.of(data, train))
    return fitted, preprocessor.transform(RawFeatures(data, test))


def _assert_outputs(got, fitted, held, data):
    close = {"rtol": 1e-9, "atol": 1e-11}
    if data.task == "regression":
        np.testing.assert_allclose(got.predicted, np.ravel(fitted.predict(held)), **close)
        return
    np.testing.assert_array_equal(np.array(data.classes)[got.predicted], fitted.predict(held))
    for values, method in ((got.proba, "predict_proba"), (got.decision, "decision_function")):
        assert (values is not None) == hasattr(fitted, method)
        if values is not None:
            np.testing.assert_allclose(values, getattr(fitted, method)(held), **close)
