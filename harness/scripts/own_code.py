"""Scripts with a class or a function of their own."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import confusion_matrix, make_scorer
from sklearn.model_selection import ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from harness.scripts.data import amounts, classes, houses, passengers, sales
from harness.scripts.script import cross_val_score, cross_validate, script


class Clipper(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.limits_ = np.quantile(X, [0.05, 0.95], axis=0)
        return self

    def transform(self, X):
        return np.clip(X, *self.limits_)


class CautiousRidge(Ridge):
    def predict(self, X):
        return 0.9 * super().predict(X)


class PurgedFolds:
    def __init__(self, folds):
        self.folds = folds

    def get_n_splits(self, X=None, y=None, groups=None):
        return self.folds

    def split(self, X, y=None, groups=None):
        rows = np.arange(len(X))
        for test in np.array_split(rows, self.folds):
            yield rows[(rows < test[0] - 5) | (rows > test[-1] + 5)], test


@script
def own_transformer(size):
    return cross_val_score(
        make_pipeline(Clipper(), LogisticRegression()), *classes(size), cv=size.folds
    )


@script
def own_subclass(size):
    return cross_val_score(CautiousRidge(), *amounts(size), cv=size.folds)


@script
def own_splitter(size):
    return cross_val_score(Ridge(), *sales(size), cv=PurgedFolds(size.folds))


@script
def feature_made_by_a_lambda(size):
    X, y = passengers(size)
    family = FunctionTransformer(lambda frame: frame.assign(Family=frame["SibSp"] + 1))
    return cross_val_score(
        make_pipeline(family, GaussianNB()), X[["SibSp", "Fare"]], y, cv=size.folds
    )


@script
def cost_looked_up_by_index(size):
    X, y = houses(size)

    def cost(actual, predicted):
        return (abs(actual - predicted) * X.loc[actual.index, "Quality"]).mean()

    scoring = {"cost": make_scorer(cost, greater_is_better=False), "r2": "r2"}
    return cross_validate(Ridge(), X[["GrLivArea", "Quality"]], y, cv=size.folds, scoring=scoring)


@script
def scorer_that_edits_x(size):
    def without_the_first_column(model, X, y):
        X[:, 0] = 0
        return model.score(X, y)

    return cross_val_score(
        Ridge(), *amounts(size, 8), cv=size.folds, scoring=without_the_first_column
    )


@script
def confusion_counts(size):
    def counts(model, X, y):
        tn, fp, fn, tp = confusion_matrix(y, model.predict(X)).ravel()
        return {"tn": tn, "fp": fp, "fn": fn, "tp": tp}

    return cross_validate(GaussianNB(), *classes(size), cv=size.folds, scoring=counts)


@script
def direction_of_change(size):
    def hits(actual, predicted):
        return np.mean(np.sign(np.diff(actual)) == np.sign(np.diff(predicted)))

    cv = ShuffleSplit(size.folds, test_size=0.3, random_state=0)
    return cross_val_score(LinearRegression(), *sales(size), cv=cv, scoring=make_scorer(hits))
