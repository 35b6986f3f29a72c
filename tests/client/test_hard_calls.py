"""Where the service would differ from scikit-learn. `test_scripts.py` has the everyday calls."""

import re
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from imblearn import pipeline as imbalanced
from imblearn.over_sampling import SMOTE
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    VotingClassifier,
)
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector, f_regression
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import (
    Lars,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    RANSACRegressor,
    Ridge,
    SGDRegressor,
)
from sklearn.metrics import make_scorer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

from harness.scripts.comparing import assert_same, through_client
from tests.client.calls import AMOUNT, WORDS, X, Y, call, scikit_learns

pytestmark = pytest.mark.usefixtures("unseeded_numpy")

THREE = np.arange(60) % 3
# Its result depends on the order of its training rows.
DESCENT = SGDRegressor(max_iter=5, tol=None, shuffle=False, random_state=0)
ENCODED = make_pipeline(OneHotEncoder(drop="first"), Ridge())
LETTERS = pd.DataFrame({"a": np.random.default_rng(0).choice([*"abcde"], 60)})
FAVOURS_ONE = LogisticRegression(class_weight={1: 5})
CATBOOST = CatBoostClassifier(iterations=3, depth=2, verbose=0, allow_writing_files=False)
LookAlike = type("Ridge", (Ridge,), {"__module__": Ridge.__module__})


def patched(part, **attributes):
    vars(part).update(attributes)
    return part


def ridge_search(cv):
    return ms.GridSearchCV(Ridge(), {"alpha": np.logspace(0, 2, 12)}, cv=cv)


def column(*values, dtype=object):
    return pd.DataFrame({"a": pd.Series([*values] * 60, dtype=dtype)[:60]})


IN_THE_SERVICE = {
    "precision that a candidate leaves undefined": call(
        ms.GridSearchCV(
            LogisticRegression(class_weight={0: 9, 1: 1}),
            {"C": np.logspace(-2, 0, 8)},
            scoring="precision",
            cv=3,
        ),
        function="cross_val_predict",
        method="decision_function",
    ),
    "a search on shuffled groups": call(
        ridge_search(ms.GroupShuffleSplit(2, random_state=1)),
        y=AMOUNT,
        cv=ms.KFold(2),
        params={"groups": [f"g{row // 5}" for row in range(60)]},
    ),
    "a search by time on shuffled rows": call(
        ridge_search(ms.TimeSeriesSplit(2)), y=AMOUNT, cv=ms.ShuffleSplit(2, random_state=0)
    ),
    "sparse counts, with empty rows": call(
        MultinomialNB(), sparse.coo_array((X > 1) * 2), scoring="neg_log_loss"
    ),
    "booleans among objects": call(
        GaussianNB(), pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0}).to_numpy()
    ),
    "a scorer that counts": call(GaussianNB(), scoring=make_scorer(lambda y, p: (y == p).sum())),
    "masks as splits": call(GaussianNB(), cv=[(THREE > 0, THREE == 0)], return_indices=True),
    "label 1 first": call(LogisticRegression(), y=Y + 1, scoring=["f1", "roc_auc"]),
    "scorers that share scores": call(
        LogisticRegression(), y=Y + 1, scoring=["roc_auc", "average_precision"]
    ),
    "aimed at the last class": call(
        LGBMClassifier(
            n_jobs=1, n_estimators=3, min_child_samples=3, scale_pos_weight=5, verbose=-1
        ),
        y=Y + 1,
        scoring="recall",
    ),
    "an inner scorer of label 1": call(
        ms.GridSearchCV(SVC(), {"C": [0.1, 9]}, scoring="f1", cv=2), y=Y + 1
    ),
    "undefined as 0": call(
        DummyClassifier(),
        y=1 - Y,
        scoring=["precision", "matthews_corrcoef"],
        return_train_score=True,
    ),
    "undefined as NaN": call(Ridge(), X[:5], AMOUNT[:5], cv=ms.LeaveOneOut()),
    "a test fold of one class": call(GaussianNB(), y=np.sort(Y), cv=ms.KFold(3), scoring="roc_auc"),
    "RANSAC's inner score": call(
        RANSACRegressor(PoissonRegressor(), min_samples=20, max_trials=2, random_state=0),
        y=np.exp(AMOUNT / 3),
    ),
    "repeated and unordered rows": call(
        DESCENT,
        y=AMOUNT,
        cv=[(np.arange(9, 60), np.arange(9)), ([50, 3, 3, *range(30)], [44, 41, 47])],
        return_train_score=True,
    ),
    "pairs left out": call(Ridge(), X[:6], AMOUNT[:6], cv=ms.LeavePOut(2), scoring="neg_max_error"),
    "untidy labels": call(ENCODED, column("a", "a ", "", "e\u0301", "\xe9", "NA", None), AMOUNT),
    "a seed from NumPy": call(
        make_pipeline(TargetEncoder(random_state=np.int64(3)), GaussianNB()),
        LETTERS,
        scoring="neg_log_loss",
    ),
    "weights by label": call(LogisticRegression(class_weight={1: 5}), y=Y + 1),
    "a threshold by label": call(
        ms.FixedThresholdClassifier(FAVOURS_ONE, threshold=0.8, pos_label=1), y=Y + 1
    ),
    "a logarithm is not whole": call(
        TransformedTargetRegressor(
            make_pipeline(TargetEncoder(cv=ms.KFold(2)), Ridge()), func=np.log, inverse_func=np.exp
        ),
        LETTERS,
        np.exp(AMOUNT),
    ),
    "weights by code": call(VotingClassifier([("a", FAVOURS_ONE)])),
    "None is not imputed": call(
        make_pipeline(SimpleImputer(strategy="constant"), ENCODED),
        column("b", None, np.nan),
        AMOUNT,
    ),
    "float32 in a linear engine": call(
        make_pipeline(StandardScaler(), Ridge()), X.astype("float32") + 1e3, AMOUNT, cv=20
    ),
    "SMOTE rounds to each dtype": call(
        imbalanced.make_pipeline(SMOTE(random_state=0), GaussianNB()),
        pd.DataFrame({"a": X[:, 0], "b": THREE}),
        scoring="neg_log_loss",
    ),
    "bins": call(ENCODED, pd.DataFrame({"a": pd.cut(THREE * 6, [-1, 2, 10, 20])}), AMOUNT),
    "float32 in a closed form": call(GaussianNB(), X.astype("float32") + 1e6, cv=20),
    "a frame over row-major numbers": call(
        make_pipeline(StandardScaler(with_std=False), LogisticRegression(max_iter=30)),
        pd.DataFrame(X * np.logspace(0, 5, 6), copy=False),
        scoring="neg_log_loss",
    ),
    "untidy classes": call(
        GaussianNB(), y=pd.Series([" b", "a ", "NA"] * 20), function="cross_val_predict"
    ),
    "scores of three classes": call(
        SVC(), y=THREE * 5, function="cross_val_predict", method="decision_function"
    ),
}
HERE = {
    "Negative values": call(
        MultinomialNB(), X - X[:30].min(axis=0) + 1e-9, cv=ms.KFold(2), error_score=-1
    ),
    "training rows lack a class": call(GaussianNB(), y=np.sort(THREE), cv=ms.KFold(3)),
    "scorer that fails": call(GaussianNB(), y=WORDS, scoring="f1"),
    "same number of classes|only one label": call(
        GaussianNB(), y=np.sort(Y), cv=ms.KFold(3), scoring="neg_log_loss"
    ),
    "pos_label": call(GaussianNB(), y=WORDS, scoring="d2_brier_score"),
    "sklearn.linear_model._ridge.Ridge": call(LookAlike(), y=AMOUNT),
    "RandomState": call(Ridge(solver="sag", random_state=np.random.RandomState(0)), y=AMOUNT),
    "in float32": call(LogisticRegression(), X.astype("float32"), scoring="neg_log_loss"),
    "copy=False": call(
        make_pipeline(make_union(StandardScaler(copy=False), "passthrough"), Ridge()),
        pd.DataFrame({"a": X[:, 0] * 9, "b": THREE}),
        AMOUNT,
    ),
    "rows that were overwritten": call(
        make_pipeline(StandardScaler(copy=False), LogisticRegression()),
        X * 9 + 30,
        scoring=["accuracy", "neg_log_loss"],
    ),
    "copy_X=False": call(
        ms.GridSearchCV(Ridge(), {"copy_X": [False]}, cv=2), X + 3, AMOUNT, return_train_score=True
    ),
    "sample_posterior": call(
        make_pipeline(IterativeImputer(sample_posterior=True, random_state=0), GaussianNB()),
        np.where(X > 1, np.nan, X)[:, :3],
        scoring=["accuracy", "neg_log_loss"],
    ),
    "fit_path": call(Lars(fit_path=False), y=AMOUNT, function="cross_val_predict"),
    "Its draws depend": call(
        make_pipeline(
            LatentDirichletAllocation(2, max_iter=1, n_jobs=2, random_state=0), GaussianNB()
        ),
        abs(X),
        scoring="neg_log_loss",
    ),
    "y of dtype int64": call(
        TransformedTargetRegressor(
            Ridge(), func=np.reciprocal, inverse_func=np.reciprocal, check_inverse=False
        ),
        y=THREE + 1,
    ),
    "may be whole": call(
        TransformedTargetRegressor(
            make_pipeline(TargetEncoder(cv=ms.KFold(2)), Ridge()),
            func=np.sign,
            inverse_func=np.sign,
            check_inverse=False,
        ),
        LETTERS,
        AMOUNT,
    ),
    "Seed it first": call(
        ms.GridSearchCV(
            make_pipeline(TargetEncoder(), GaussianNB()), {"targetencoder__random_state": [1]}, cv=2
        ),
        LETTERS,
        scoring="neg_log_loss",
    ),
    "own order of classes": call(
        ms.GridSearchCV(
            make_pipeline(CATBOOST), {"catboostclassifier__class_weights": [{1: 5, 0: 1}]}, cv=2
        ),
        scoring="roc_auc",
    ),
    "Encode the labels": call(CATBOOST, y=np.array(["2", "10"])[Y], scoring="roc_auc"),
    "narrower": call(ms.GridSearchCV(Ridge(), {"alpha": np.float32([0.7])}, cv=2), y=AMOUNT),
    "by number": call(
        make_pipeline(
            ColumnTransformer([("0", "passthrough", [0])], transformer_weights={0: 0.01}), Ridge()
        ),
        y=AMOUNT,
    ),
    "ovo": call(SVC(decision_function_shape="ovo"), y=THREE),
    "whole numbers": call(
        make_pipeline(TargetEncoder(cv=ms.KFold(2)), Ridge()), column("a", "b"), THREE
    ),
    "as numbers": call(make_pipeline(SelectKBest(f_regression, k=2), GaussianNB()), y=THREE**3),
    "split has been replaced": call(SVC(), cv=patched(ms.KFold(2), split=ms.KFold(3).split)),
    "clone__ has been replaced": call(patched(SVC(), __sklearn_clone__=GaussianNB)),
    "or more in 'a'": call(ENCODED, pd.DataFrame({"a": 2**60 + THREE}), AMOUNT),
    "or more in 'id'": call(ENCODED, pd.DataFrame({"id": 10**18 + THREE, "b": Y * 1.0}), AMOUNT),
    "columns that the service would": call(
        GaussianNB(), pd.DataFrame({"a": X[:, 0], "__index_level_0__": X[:, 1]})
    ),
    "Make y flat": call(
        LinearRegression(), y=AMOUNT[:, None], scoring=make_scorer(lambda y, p: abs(y - p).mean())
    ),
    "scorer of predict_log_proba": call(
        GaussianNB(),
        scoring=make_scorer(
            lambda _, p: p.sum(), response_method=["predict_log_proba", "predict_proba"]
        ),
    ),
    "a cv of its own": call(
        ms.GridSearchCV(LassoCV(cv=2, alphas=3), {"eps": [0.1]}, cv=ms.GroupKFold(2)),
        y=AMOUNT,
        params={"groups": np.arange(60) // 10},
    ),
    "inner fold": call(ms.GridSearchCV(GaussianNB(), {"var_smoothing": [0.1, 9]}, cv=ms.KFold(15))),
    "precomputed": call(SVC(kernel="precomputed"), X @ X.T),
    "with weights": call(
        Ridge(), y=AMOUNT, params={"sample_weight": THREE + 1}, return_train_score=True
    ),
    "without y": call(KMeans(2, random_state=0), y=None),
    "logs": call(GaussianNB(), function="cross_val_predict", method="predict_log_proba"),
    "overlap": call(DummyRegressor(), y=AMOUNT, cv=[([0, 1], [2, 3])] * 101),
}


@pytest.mark.parametrize("case", IN_THE_SERVICE)
def test_hard_cases_run_in_the_service(client, case):
    given, before = IN_THE_SERVICE[case], deepcopy(IN_THE_SERVICE[case].X)
    ours, _ = through_client(given, client, fallback="raise")
    assert_same(ours, scikit_learns(given))
    now, before = (x.toarray() if sparse.issparse(x) else x for x in (given.X, before))
    assert pd.DataFrame(now).equals(pd.DataFrame(before))


@pytest.mark.parametrize("why", HERE)
def test_the_rest_run_here_and_say_why(client, why):
    ours, reason = through_client(HERE[why], client)
    assert_same(ours, scikit_learns(HERE[why]))
    assert re.search(why, reason)


@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(class_weight={1: 5}, max_iter=3, min_samples_leaf=3),
        VotingClassifier([("a", FAVOURS_ONE)], voting="soft"),
        ms.GridSearchCV(
            VotingClassifier([("a", LogisticRegression())], voting="soft"),
            {"a__class_weight": [{1: 5}]},
            cv=2,
        ),
        GradientBoostingClassifier(n_estimators=2, init=FAVOURS_ONE, random_state=0),
        make_pipeline(IterativeImputer(FAVOURS_ONE, skip_complete=True), GaussianNB()),
        make_pipeline(
            TargetEncoder(cv=ms.KFold(2)).set_output(transform="pandas"),
            ColumnTransformer([("one", "passthrough", ["x0_1"])]),
            LogisticRegression(),
        ),
        LabelSpreading(),
        make_pipeline(TargetEncoder(target_type="continuous", cv=ms.KFold(2)), GaussianNB()),
        make_pipeline(
            SequentialFeatureSelector(GaussianNB(), scoring="neg_mean_squared_error", cv=2),
            GaussianNB(),
        ),
    ],
)
def test_what_tells_labels_from_codes_runs_here(client, estimator):
    given = call(estimator, X.round(), np.array([-1, 1, 10])[THREE], function="cross_val_predict")
    ours, reason = through_client(given, client)
    assert_same(ours, scikit_learns(given))
    assert "Encode them from 0 up" in reason
