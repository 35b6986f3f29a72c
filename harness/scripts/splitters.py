"""Groups, time, and other ways to split."""

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import (
    BayesianRidge,
    HuberRegressor,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    SGDRegressor,
)
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.scripts.data import amounts, patients, sales
from harness.scripts.script import cross_val_score, cross_validate, script


@script
def patients_kept_apart(size):
    X, y, ids = patients(size)
    return cross_val_score(
        make_pipeline(StandardScaler(), LogisticRegression()),
        X,
        y,
        groups=ids,
        cv=GroupKFold(size.folds),
        scoring="roc_auc",
    )


@script
def stratified_patients(size):
    X, y, ids = patients(size)
    cv = StratifiedGroupKFold(size.folds, shuffle=True, random_state=0)
    return cross_validate(GaussianNB(), X, y, groups=ids, cv=cv, return_indices=True)


@script
def one_hospital_out(size):
    X, y, ids = patients(size)
    hospitals = pd.Series(ids % 4).map("hospital {}".format)
    return cross_val_score(RidgeClassifier(), X, y, groups=hospitals, cv=LeaveOneGroupOut())


@script
def random_sets_of_patients(size):
    X, y, ids = patients(size)
    cv = GroupShuffleSplit(size.folds, test_size=0.3, random_state=0)
    return cross_val_score(QuadraticDiscriminantAnalysis(reg_param=0.1), X, y, groups=ids, cv=cv)


@script
def forecast_with_a_gap(size):
    model = HistGradientBoostingRegressor(max_iter=size.trees, random_state=0)
    return cross_validate(
        model,
        *sales(size),
        cv=TimeSeriesSplit(size.folds, gap=7),
        scoring=["neg_mean_absolute_percentage_error", "neg_root_mean_squared_error"],
    )


@script
def sliding_windows_by_hand(size):
    step = size.rows // 5
    windows = [
        (np.arange(at, at + 2 * step), np.arange(at + 2 * step, at + 3 * step))
        for at in (0, step, 2 * step)
    ]
    return cross_val_score(HuberRegressor(), *sales(size), cv=windows)


@script
def leave_one_out(size):
    X, y = amounts(size, 10)
    rows = size.rows // 8
    model = make_pipeline(StandardScaler(), Ridge())
    return cross_val_score(
        model,
        X[:rows][:1_000],
        y[:rows][:1_000],
        cv=LeaveOneOut(),
        scoring="neg_mean_squared_error",
    )


@script
def random_hold_outs(size):
    cv = ShuffleSplit(size.folds, test_size=0.3, random_state=0)
    return cross_val_score(SGDRegressor(random_state=0), *amounts(size), cv=cv)


@script
def folds_from_a_generator(size):
    X, y = amounts(size)
    bins = pd.qcut(y, 4, labels=False)
    splits = StratifiedKFold(size.folds, shuffle=True, random_state=0).split(X, bins)
    return cross_val_score(BayesianRidge(), X, y, cv=splits)


@script
def a_fixed_validation_set(size):
    cv = PredefinedSplit(np.where(np.arange(size.rows) % 4, -1, 0))
    return cross_val_score(PLSRegression(3), *amounts(size), cv=cv)
