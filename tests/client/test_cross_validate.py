"""`cross_validate` beside scikit-learn's own."""

import inspect
import warnings

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.datasets import load_diabetes, load_iris, make_classification
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    StackingRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFECV, SelectKBest, f_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    PoissonRegressor,
    Ridge,
    RidgeCV,
    SGDRegressor,
)
from sklearn.metrics import f1_score, fbeta_score, log_loss, make_scorer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor

from tenfold_client import CannotSend, InvalidRequest, JobFailed, cross_val_score, cross_validate

IRIS = load_iris(return_X_y=True)
DIABETES = tuple(each[:120] for each in load_diabetes(return_X_y=True))
X2, Y2 = make_classification(120, 6, weights=[0.3], flip_y=0.15, random_state=0)
RANDOM = np.random.default_rng(0)
GROUPS, WEIGHTS = RANDOM.integers(0, 9, 120), RANDOM.uniform(0, 3, 120).round(1)
WORDS = np.array(["no", "yes"])[Y2]
# Its result depends on the order of its training rows.
DESCENT = SGDRegressor(max_iter=5, tol=None, shuffle=False, random_state=0)
MIXED = pd.DataFrame(
    {
        "size": pd.array(np.where(GROUPS == 0, None, RANDOM.integers(1, 50, 120)), "Int64"),
        "share": DIABETES[0][:, 2],
        "flag": Y2 == 1,
        "zip": RANDOM.choice(["00501", "501", "NA", "?", "10"], 120),
        "town": pd.Categorical(RANDOM.choice([" b", " a", None], 120), [" z", " b", " a"]),
        "floor": pd.Categorical(GROUPS + 5),
        "target": X2[:, 0],
    },
    index=pd.MultiIndex.from_arrays([GROUPS, WORDS]),
)
MIXED_Y = pd.Series(DIABETES[1], index=range(120, 0, -1), name="share")


@pytest.fixture
def agrees(client):
    def check(estimator, X, y, **options):
        ours = cross_validate(estimator, X, y, client=client, **options)
        theirs = ms.cross_validate(estimator, X, y, **options)
        assert ours.keys() == theirs.keys()
        for key, expected in theirs.items():
            if key == "indices":
                np.testing.assert_equal(ours[key], expected)
            elif key.endswith("_time"):
                assert ours[key].shape == expected.shape
            else:
                np.testing.assert_allclose(ours[key], expected, rtol=1e-9, atol=1e-9, err_msg=key)
        return ours

    return check


def test_takes_scikit_learns_arguments():
    def defaults(function):
        return [(p.name, repr(p.default)) for p in inspect.signature(function).parameters.values()]

    assert defaults(cross_validate) == [*defaults(ms.cross_validate), ("client", "None")]


def test_finds_the_service_through_the_environment(embedded, monkeypatch):
    monkeypatch.setenv("TENFOLD_URL", embedded.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert cross_val_score(SVC(kernel="linear"), *IRIS).mean() == pytest.approx(0.98)


@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        (KNeighborsClassifier(), IRIS),
        (LogisticRegression(class_weight={"no": 3, "yes": 1}), (X2, WORDS)),
        (RandomForestClassifier(5, max_features=1.0, random_state=1, n_jobs=1), (X2, Y2 == 1)),
        (GaussianNB(), (X2.tolist(), Y2.astype(float).tolist())),
        (LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1), (pd.DataFrame(X2), Y2)),
        (LinearRegression(), IRIS),
        (Ridge(np.float64(0.1)), (DIABETES[0], DIABETES[1][:, None])),
        (PoissonRegressor(alpha=0.01), DIABETES),
        (XGBRegressor(n_estimators=5, n_jobs=1), DIABETES),
        (TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1), DIABETES),
        (GaussianProcessRegressor(2 * RBF(0.5) + WhiteKernel(), optimizer=None), DIABETES),
        (make_pipeline(SelectKBest(f_regression, k=3), "passthrough", RidgeCV()), DIABETES),
        (StackingRegressor([("a", Ridge()), ("b", DESCENT)], cv=ms.KFold(2)), DIABETES),
        (ms.GridSearchCV(SVC(), {"gamma": [0.1, 1], "C": np.array([0.1, 9])}, cv=3), (X2, Y2)),
        (ms.GridSearchCV(SVC(), {"C": [0.1, 1, 9]}, scoring="f1", cv=2), (X2, Y2 + 1)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_defaults_are_scikit_learns(agrees, estimator, data):
    agrees(estimator, *data)


@pytest.mark.parametrize(
    "cv",
    [
        3,
        ms.KFold(4, shuffle=True, random_state=7),
        ms.RepeatedKFold(n_splits=3, n_repeats=2, random_state=1),
        ms.ShuffleSplit(3, random_state=2),
        ms.ShuffleSplit(2, train_size=50, test_size=20, random_state=2),
        ms.TimeSeriesSplit(3, gap=2, max_train_size=40),
        ms.PredefinedSplit(GROUPS % 4 - 1),
        ms.GroupKFold(3),
        ms.LeaveOneGroupOut(),
        ms.GroupShuffleSplit(3, test_size=0.4, random_state=0),
        [
            (np.arange(20, 120), np.arange(20)),
            (np.array([90, 3, 3, *range(50)]), np.arange(60, 80)),
        ],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_splitters(agrees, cv):
    groups = GROUPS if "Group" in type(cv).__name__ else None
    agrees(DESCENT, *DIABETES, cv=cv, groups=groups, return_train_score=True, return_indices=True)


@pytest.mark.parametrize(
    "cv",
    [
        ms.KFold(3),
        ms.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=3),
        ms.StratifiedShuffleSplit(2, test_size=30, random_state=0),
        ms.StratifiedGroupKFold(3),
        ms.LeaveOneOut(),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_splitters_of_classes(agrees, cv):
    agrees(GaussianNB(), X2, WORDS, cv=cv, groups=GROUPS if "Group" in str(cv) else None)


def test_leave_p_out_and_a_stratified_regressor(agrees):
    agrees(Ridge(), X2[:7], X2[:7, 0], cv=ms.LeavePOut(2), scoring="neg_mean_squared_error")
    agrees(Ridge(), *IRIS, cv=ms.StratifiedKFold(3))


def test_an_unseeded_shuffle_reports_the_folds_that_ran(client):
    cv = ms.KFold(3, shuffle=True)
    ours = cross_validate(Ridge(), *DIABETES, cv=cv, return_indices=True, client=client)
    splits = zip(ours["indices"]["train"], ours["indices"]["test"], strict=True)
    assert ours["test_score"] == pytest.approx(ms.cross_val_score(Ridge(), *DIABETES, cv=splits))
    assert cv.random_state is None


@pytest.mark.parametrize("labels", [Y2, Y2 + 1, 2 * Y2 - 1, Y2 == 1])
def test_the_positive_label_is_one_even_where_it_is_common(agrees, labels):
    scoring = ["f1", "recall", "roc_auc", "neg_log_loss", "neg_brier_score"]
    # On its own: beside roc_auc, scikit-learn would reuse scores that are for the other class.
    agrees(LogisticRegression(), X2, labels, scoring="average_precision")
    agrees(LogisticRegression(), X2, labels, scoring=scoring, return_train_score=True)
    agrees(GaussianNB(), X2 * 9, labels, scoring=("positive_likelihood_ratio", "roc_auc", "f1"))


def several(model, X, y):
    return {"hits": (model.predict(X) == y).sum(), "loss": log_loss(y, model.predict_proba(X))}


def test_scorers_that_are_code_run_here(agrees):
    scoring = {
        "f2": make_scorer(fbeta_score, beta=2, pos_label="no"),
        "auc": "roc_auc",
        "loss": make_scorer(log_loss, greater_is_better=False, response_method="predict_proba"),
    }
    agrees(LogisticRegression(), X2, WORDS, scoring=scoring)
    agrees(GaussianNB(), *IRIS, scoring=several)
    agrees(SVC(), *IRIS, scoring=make_scorer(f1_score, average="macro"))


def test_weights_reach_the_fit_and_not_the_score(agrees):
    agrees(Ridge(), *DIABETES, params={"sample_weight": WEIGHTS}, cv=ms.TimeSeriesSplit(2))
    params = {"svc__sample_weight": pd.Series(WEIGHTS + 0.1, index=GROUPS)}
    agrees(make_pipeline(StandardScaler(), SVC()), X2, Y2, params=params, scoring=["roc_auc", "f1"])


def test_undefined_scores_take_scikit_learns_values(agrees):
    never_one = DecisionTreeClassifier(min_samples_leaf=99)
    with warnings.catch_warnings(action="ignore"):
        scoring = ["precision", "matthews_corrcoef"]
        zeros = agrees(never_one, X2, 1 - Y2, scoring=scoring, return_train_score=True)
        single_rows = agrees(Ridge(), X2[:6], X2[:6, 0], cv=ms.LeaveOneOut())
        no_label_one = agrees(GaussianNB(), X2, WORDS, scoring="f1")
    assert not zeros["test_precision"].any()
    assert np.isnan([*single_rows["test_score"], *no_label_one["test_score"]]).all()


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(
            make_column_transformer(
                (SimpleImputer(), make_column_selector(dtype_include="number")),
                (OneHotEncoder(handle_unknown="ignore", drop=None), ["zip", "town", "floor"]),
                ("passthrough", slice(2, 3)),
            ),
            Ridge(solver="svd"),
        ),
        make_pipeline(
            make_column_transformer(
                (OrdinalEncoder(encoded_missing_value=-1, dtype=np.int64), slice("zip", "floor")),
                (FunctionTransformer(np.abs), MIXED.columns[-1:]),
            ),
            Ridge(),
        ),
    ],
)
def test_frames_with_odd_indexes_and_dtypes(agrees, estimator):
    before = MIXED.copy()
    agrees(estimator, MIXED, MIXED_Y)
    pd.testing.assert_frame_equal(MIXED, before)


def test_categories_of_numbers(agrees):
    X = MIXED[["floor", "share"]]
    agrees(
        HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3), X, MIXED_Y + GROUPS % 2 * 99
    )
    agrees(DecisionTreeRegressor(random_state=0), X, MIXED_Y)


def test_text(agrees):
    vocabulary = np.array([["good", "fine", "the"], ["bad", "poor", "the"]])
    texts = [" ".join(RANDOM.choice(vocabulary[y], y + 1)) + "\n" for y in Y2]
    agrees(make_pipeline(TfidfVectorizer(), MultinomialNB()), ["", *texts[1:]], WORDS)
    by_column = make_column_transformer((TfidfVectorizer(ngram_range=(1, 2)), "note"))
    agrees(make_pipeline(by_column, MultinomialNB()), MIXED.assign(note=["", *texts[1:]]), WORDS)
    with pytest.raises(CannotSend, match="trims"):
        agrees(make_pipeline(TfidfVectorizer(analyzer="char"), MultinomialNB()), texts, WORDS)


class Tweaked(Ridge):
    pass


LookAlike = type("Ridge", (Ridge,), {"__module__": "elsewhere"})
BOOSTED = make_pipeline(StandardScaler(), HistGradientBoostingRegressor())
ENCODED = make_pipeline(OneHotEncoder(), Ridge())


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"return_estimator": True}, "return_estimator"),
        (
            {"estimator": make_pipeline(FunctionTransformer(lambda x: x), Ridge())},
            "lambda.*'s func",
        ),
        ({"estimator": Ridge(random_state=np.random.RandomState(0))}, "Ridge's random_state"),
        ({"estimator": LookAlike()}, "elsewhere.Ridge"),
        ({"estimator": ms.GridSearchCV(Ridge(), [{"alpha": [1]}])}, "several grids"),
        ({"params": {"check_input": False}}, "check_input"),
        ({"params": {"sample_weight": WEIGHTS}, "return_train_score": True}, "with weights"),
        ({"scoring": lambda model, X, y: model.coef_[0]}, "coef_"),
        ({"scoring": lambda model, X, y: model.predict(X + 1)[0]}, "other rows"),
        ({"estimator": BOOSTED, "X": MIXED[["floor"]]}, "category of numbers"),
        ({"estimator": clone(BOOSTED).set_output(transform="pandas")}, "set_output"),
        ({"X": sparse.csr_array(X2)}, "sparse"),
        ({"estimator": ENCODED, "X": np.array([["a"], ["a "]] * 60)}, "'a '"),
        ({"estimator": ENCODED, "X": [["a"], [1]] * 60}, "mixed types"),
        ({"y": X2[:, :2]}, r"shape \(120, 2\)"),
        ({"y": np.where(Y2, np.nan, 1)}, "missing values"),
        ({"y": None}, "without y"),
    ],
)
def test_names_what_it_cannot_send(client, changes, named):
    with pytest.raises(CannotSend, match=named):
        cross_validate(**{"estimator": Ridge(), "X": X2, "y": Y2} | changes, client=client)


def test_a_class_that_the_service_lacks_is_named(client):
    with pytest.raises(InvalidRequest, match="Tweaked"):
        cross_validate(Tweaked(), *DIABETES, client=client)


def test_a_failed_fit_is_an_error_and_not_nan(client):
    with pytest.raises(JobFailed, match="Negative values"):
        cross_validate(MultinomialNB(), X2, Y2, client=client)


@pytest.mark.parametrize("labels", [(1, 2), (-1, 1)])
@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(n_estimators=5, scale_pos_weight=5, verbose=-1),
        HistGradientBoostingClassifier(max_iter=5, monotonic_cst=[1] * 6),
        ms.FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
        ms.TunedThresholdClassifierCV(GaussianNB(), scoring="f1", cv=2, thresholds=10),
        make_pipeline(RFECV(LogisticRegression(), scoring="recall", cv=2), GaussianNB()),
        HistGradientBoostingClassifier(
            class_weight={1: 3}, scoring="f1", early_stopping=True, max_iter=20, random_state=0
        ),
        LogisticRegressionCV(Cs=[1e-3, 1], scoring="recall", cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_parameters_are_aimed_at_scikit_learns_class(agrees, estimator, labels):
    agrees(estimator, X2, np.array(labels)[Y2], scoring=["recall", "roc_auc"], cv=2)


@pytest.mark.parametrize(
    ("y", "cv", "scoring"),
    [
        (np.sort(Y2), [(np.arange(10, 120), np.arange(10))] * 2, ["recall", "f1", "accuracy"]),
        (np.repeat([0, 1, 0], 40), ms.KFold(3), ["roc_auc", "accuracy"]),
        (np.repeat([1, 0], [5, 115]), ms.TimeSeriesSplit(3), ["recall", "balanced_accuracy"]),
        (np.repeat([0, 1], [3, 117]), 5, ["roc_auc", "f1"]),
        (np.array(["NA", "EU"])[Y2], 3, ["roc_auc", "accuracy"]),
        (pd.Series(pd.Categorical.from_codes(Y2, ["NA", "EU"])), 3, "accuracy"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_what_a_job_would_refuse_still_gets_scikit_learns_numbers(agrees, y, cv, scoring):
    agrees(KNeighborsClassifier(), X2, y, cv=cv, scoring=scoring)


@pytest.mark.parametrize("cv", [40, 100])
@pytest.mark.filterwarnings("ignore")
def test_r2_of_tiny_folds_is_each_folds_own(agrees, cv):
    agrees(Ridge(), *DIABETES, cv=cv)
