"""Runs scikit-learn estimators over the product's folds."""

import numpy as np
from sklearn.base import clone

from tenfold.evaluation.core.arrays import offsets_of
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.metrics.registry import BUILT_IN
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.statistics.summary import summarise


def suited(classes, weighted=False):
    kind = "two" if classes == 2 else "many"
    return [
        name
        for name, metric in BUILT_IN.items()
        if (metric.task == "classification") == bool(classes)
        and not metric.needs_time
        and metric.classes in ("any", kind)
        and (metric.takes_weights or not weighted)
    ]


def predictions_of(sizes, predicted, proba=None, decision=None):
    """Consecutive rows in folds of these sizes."""
    offsets = offsets_of(np.array(sizes))
    rows = np.arange(offsets[-1])
    return Predictions(np.arange(len(sizes)), offsets, rows, np.asarray(predicted), proba, decision)


def features_of(data):
    return np.column_stack([column.numbers for column in data.features])


def held_out(estimator, data, folds):
    X, parts = features_of(data), []
    for fold in range(folds.count):
        train, test = folds.split(fold)
        weights = {} if data.weight is None else {"sample_weight": data.weight[train]}
        model = clone(estimator).fit(X[train], data.y[train], **weights)
        proba = decision = None
        if hasattr(model, "predict_proba"):
            proba = np.zeros((len(test), len(data.classes)))
            proba[:, model.classes_] = model.predict_proba(X[test])
        if hasattr(model, "decision_function") and len(model.classes_) == len(data.classes):
            decision = model.decision_function(X[test])
        bounds = np.array([0, len(test)])
        parts.append(
            Predictions(np.array([fold]), bounds, test, model.predict(X[test]), proba, decision)
        )
    return Predictions.joined(parts)


def fixed(values, data, folds):
    """A model that says the same of a row in every fold: values, labels or probabilities."""
    numbers = np.arange(folds.count)
    rows, offsets = folds.tests(numbers)
    said = np.asarray(values)[rows]
    if said.ndim == 1:
        return Predictions(numbers, offsets, rows, said)
    return Predictions(numbers, offsets, rows, said.argmax(axis=1), said)


def summary_of(data, cv, metrics, **models):
    """Each model is an estimator, or an array of what it says of each row."""
    folds = make_folds(cv, data)
    made = {
        name: (held_out if hasattr(model, "fit") else fixed)(model, data, folds)
        for name, model in models.items()
    }
    return summarise(data, folds, cv, metrics, {name: lambda p=p: p for name, p in made.items()})


def scores_of(data, cv, metrics, model):
    return summary_of(data, cv, metrics, only=model).scores["only"]
