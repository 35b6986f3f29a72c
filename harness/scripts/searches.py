"""Nested cross-validation."""

import numpy as np
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from harness.scripts.data import amounts, as_frame, classes, passengers, reviews
from harness.scripts.script import cross_val_score, cross_validate, script
from harness.scripts.tabular import passenger_columns


@script
def grid_of_svcs(size):
    X, y = classes(size, 10)
    search = GridSearchCV(
        SVC(),
        {"C": [1, 10], "gamma": [0.01, 0.1]},
        cv=KFold(size.folds, shuffle=True, random_state=0),
    )
    return cross_val_score(search, X[:1_500], y[:1_500], cv=size.folds)


@script
def grid_for_precision(size):
    model = Pipeline([("prep", passenger_columns()), ("clf", LogisticRegression())])
    search = GridSearchCV(model, {"clf__C": [0.01, 1]}, scoring="precision", cv=2)
    return cross_val_score(search, *passengers(size), cv=size.folds)


@script
def grid_by_patient(size):
    X, y = classes(size, 10)
    patients = np.random.default_rng(0).integers(len(y) // 5, size=len(y))
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 0.1, 1]}, cv=GroupKFold(2))
    return cross_val_score(
        search, X, y, groups=patients, cv=GroupKFold(size.folds), params={"groups": patients}
    )


@script
def a_grid_for_each_kernel(size):
    X, y = classes(size, 10)
    grids = [{"kernel": ["linear"], "C": [0.1]}, {"kernel": ["rbf"], "gamma": ["scale", 0.01]}]
    return cross_val_score(
        GridSearchCV(SVC(), grids, cv=size.folds, scoring="f1"), X[:1_500], y[:1_500], cv=size.folds
    )


@script
def grid_through_a_column_transformer(size):
    model = Pipeline([("prep", passenger_columns()), ("clf", LogisticRegression())])
    grid = {"prep__num__imputer__strategy": ["mean", "median"]}
    return cross_validate(
        GridSearchCV(model, grid, cv=2, scoring="roc_auc"), *passengers(size), cv=size.folds
    )


@script
def grid_over_whole_steps(size):
    model = Pipeline([("scale", StandardScaler()), ("clf", GaussianNB())])
    grids = [
        {"scale": ["passthrough", MinMaxScaler()]},
        {"clf": [LogisticRegression()], "clf__C": [0.01, 1]},
    ]
    return cross_val_score(GridSearchCV(model, grids, cv=size.folds), *classes(size), cv=size.folds)


@script
def grid_of_alphas(size):
    grid = {"ridge__alpha": np.logspace(-2, 3, 4)}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()),
        grid,
        cv=size.folds,
        scoring="neg_mean_absolute_error",
    )
    return cross_val_score(search, *amounts(size), cv=size.folds)


@script
def grid_over_text_features(size):
    model = make_pipeline(TfidfVectorizer(), MultinomialNB())
    grid = {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)]}
    return cross_val_score(GridSearchCV(model, grid, cv=2), *reviews(size), cv=size.folds)


@script
def grid_with_two_metrics(size):
    X, y = classes(size, 8)
    search = GridSearchCV(
        KNeighborsClassifier(),
        {"n_neighbors": range(3, 12, 4)},
        scoring={"auc": "roc_auc", "hits": "accuracy"},
        refit="auc",
        cv=size.folds,
    )
    return cross_val_score(search, as_frame(X[:3_000]), y[:3_000], cv=size.folds)


@script
def random_penalties(size):
    search = RandomizedSearchCV(
        LogisticRegression(),
        {"C": stats.loguniform(1e-3, 1e2)},
        n_iter=4,
        cv=size.folds,
        scoring="neg_log_loss",
        random_state=0,
    )
    return cross_val_score(search, *classes(size), cv=size.folds)


@script
def random_trees(size):
    space = {
        "max_depth": stats.randint(2, 8),
        "min_samples_leaf": [1, 5, 20],
        "ccp_alpha": stats.expon(scale=5),
    }
    search = RandomizedSearchCV(
        DecisionTreeRegressor(random_state=0), space, n_iter=4, cv=size.folds, random_state=1
    )
    return cross_val_score(search, *amounts(size, 8), cv=size.folds)


@script
def random_lightgbm(size):
    space = {"num_leaves": stats.randint(4, 32), "learning_rate": stats.uniform(0.02, 0.3)}
    booster = LGBMClassifier(n_estimators=size.trees, n_jobs=1, verbose=-1)
    search = RandomizedSearchCV(booster, space, n_iter=3, cv=2, scoring="roc_auc", random_state=7)
    return cross_val_score(search, *classes(size), cv=size.folds)


@script
def built_in_search(size):
    model = make_pipeline(StandardScaler(), LassoCV(alphas=10, cv=size.folds))
    return cross_val_score(model, *amounts(size), cv=size.folds)


@script
def tuned_threshold(size):
    model = TunedThresholdClassifierCV(
        LogisticRegression(), scoring="balanced_accuracy", cv=2, thresholds=10
    )
    return cross_val_score(model, *classes(size, weights=[0.8]), cv=size.folds, scoring="recall")
