"""The jobs that are timed, each as a request and as the scikit-learn call that it replaces."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from sklearn import datasets, ensemble
from sklearn import model_selection as selection
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from harness.tables import rdataset
from tenfold_client.request.estimators import describe_estimator

MSE = ("neg_mean_squared_error",)
SCALER = [{"transformer": "StandardScaler"}]
LEAVE_ONE_OUT = {"method": "leave_one_out"}, selection.LeaveOneOut()


def kfold(k):
    return {"method": "kfold", "n_splits": k}, selection.KFold(k, shuffle=True, random_state=0)


def stratified(k, repeats=1):
    splitter = selection.RepeatedStratifiedKFold(n_splits=k, n_repeats=repeats, random_state=0)
    return {"n_splits": k, "repeats": repeats}, splitter


def numbers(rows, columns):
    return lambda: datasets.make_regression(rows, columns, noise=30, random_state=0)


def classes(rows, columns):
    return lambda: datasets.make_classification(rows, columns, n_informative=8, random_state=0)


def credit():
    table = rdataset("modeldata", "credit_data")
    return table.drop(columns="Status"), (table["Status"] == "bad").astype(int)


def diamonds():
    table = rdataset("ggplot2", "diamonds")
    return table.drop(columns="price").rename(columns={"y": "width"}), table["price"]


def as_auto():
    scaled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer(
        [
            ("numbers", scaled, make_column_selector(dtype_include="number")),
            ("categories", one_hot, make_column_selector(dtype_exclude="number")),
        ]
    )


@dataclass
class Workload:
    title: str
    table: Callable
    estimator: object
    cv: tuple
    metrics: tuple = ("accuracy",)
    preprocess: object = "none"
    grid: dict = field(default_factory=dict)
    inner_cv: tuple | None = None
    """With it, `grid` is tuned inside each fold."""
    peer_sample: int | None = None
    """Time the peer on this many folds and scale up, where all would take minutes."""

    def request(self, dataset):
        model = describe_estimator(self.estimator) | {"preprocess": self.preprocess}
        for name in self.grid:
            model["params"].pop(name, None)
        if self.inner_cv:
            model["tune"] = {"grid": self.grid, "cv": self.inner_cv[0]}
        elif self.grid:
            model["grid"] = self.grid
        return {
            "dataset": {"id": dataset, "target": "y"},
            "models": [model],
            "cv": self.cv[0],
            "metrics": list(self.metrics),
            "cache": False,
        }

    def peer(self, X, y, n_jobs):
        """Fold scores, by metric: a row for each result."""
        model, grid, cv = self.estimator, self.grid, self.cv[1]
        if self.preprocess != "none":
            first = as_auto() if self.preprocess == "auto" else StandardScaler()
            model = Pipeline([("first", first), ("model", model)])
            grid = {f"model__{name}": values for name, values in grid.items()}
        if self.peer_sample:
            cv = [split for split, _ in zip(cv.split(X), range(self.peer_sample), strict=False)]
        options = {"cv": cv, "scoring": self.metrics, "n_jobs": n_jobs}
        if self.inner_cv:
            model = selection.GridSearchCV(
                model, grid, cv=self.inner_cv[1], scoring=self.metrics[0]
            )
        elif grid:
            search = selection.GridSearchCV(model, grid, refit=False, **options).fit(X, y)
            folds = range(search.n_splits_)
            return {
                metric: np.transpose([search.cv_results_[f"split{n}_test_{metric}"] for n in folds])
                for metric in self.metrics
            }
        scores = selection.cross_validate(model, X, y, **options)
        return {metric: scores[f"test_{metric}"][None] for metric in self.metrics}


def forest(trees):
    return ensemble.RandomForestClassifier(trees, random_state=0)


ALPHAS = {"alpha": np.logspace(-3, 3, 30).tolist()}
SIX_CS = [0.001, 0.01, 0.1, 1, 10, 100]
SVC_GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1]}
FIVE_METRICS = ("roc_auc", "accuracy", "f1", "neg_log_loss", "average_precision")
LEAVE_TWO_OUT = {"method": "leave_p_out", "p": 2}, selection.LeavePOut(2)
BOOSTING = ensemble.HistGradientBoostingClassifier(random_state=0)

# fmt: off
WORKLOADS = [
    Workload("Logistic regression, iris, 5-fold",
             lambda: datasets.load_iris(return_X_y=True),
             LogisticRegression(), stratified(5), preprocess=SCALER),
    Workload("Logistic regression, `auto`, credit_data, 10 x 10 folds, 5 metrics", credit,
             LogisticRegression(), stratified(10, 10), FIVE_METRICS, "auto"),
    Workload("Scaler + ridge, 10-fold, 500,000 x 50", numbers(500_000, 50),
             Ridge(), kfold(10), MSE, SCALER),
    Workload("Scaler + ridge, leave-one-out, 2,000 x 20", numbers(2_000, 20),
             Ridge(), LEAVE_ONE_OUT, MSE, SCALER),
    Workload("Scaler + ridge, leave-one-out, 20,000 x 20", numbers(20_000, 20),
             Ridge(), LEAVE_ONE_OUT, MSE, SCALER, peer_sample=1000),
    Workload("Ridge, leave-2-out, 100 x 5", numbers(100, 5), Ridge(), LEAVE_TWO_OUT, MSE),
    Workload("Neighbours, leave-one-out, 2,000 x 20", classes(2_000, 20),
             KNeighborsClassifier(), LEAVE_ONE_OUT),
    Workload("Gaussian naive Bayes, leave-one-out, 2,000 x 20", classes(2_000, 20),
             GaussianNB(), LEAVE_ONE_OUT),
    Workload("Scaler + ridge, 30 alphas, 10-fold, 20,000 x 50", numbers(20_000, 50),
             Ridge(), kfold(10), MSE, SCALER, ALPHAS),
    Workload("Scaler + neighbours, 15 values of k, 5-fold, 10,000 x 20", classes(10_000, 20),
             KNeighborsClassifier(), stratified(5), preprocess=SCALER,
             grid={"n_neighbors": list(range(1, 30, 2))}),
    Workload("Forests of 20 to 100 trees, 5-fold, 2,000 x 20", classes(2_000, 20),
             forest(100), stratified(5), grid={"n_estimators": [20, 40, 60, 80, 100]}),
    Workload("Forest of 50 trees, 5-fold, 10,000 x 30", classes(10_000, 30),
             forest(50), stratified(5)),
    Workload("Histogram boosting, 5-fold, 10,000 x 30", classes(10_000, 30),
             BOOSTING, stratified(5)),
    Workload("Depth-3 tree, leave-one-out, breast cancer",
             lambda: datasets.load_breast_cancer(return_X_y=True),
             DecisionTreeClassifier(max_depth=3, random_state=0), LEAVE_ONE_OUT),
    Workload("Nested 5 x 5: scaler + ridge, 30 alphas, 5,000 x 30", numbers(5_000, 30),
             Ridge(), kfold(5), MSE, SCALER, ALPHAS, kfold(5)),
    Workload("Nested 5 x 5: logistic regression, `auto`, 6 values of C, credit_data", credit,
             LogisticRegression(), stratified(5), ("roc_auc",), "auto",
             {"C": SIX_CS}, stratified(5)),
    Workload("Least squares, `auto`, diamonds, 10-fold, 3 metrics", diamonds,
             LinearRegression(), kfold(10), ("r2", *MSE, "neg_mean_absolute_error"), "auto"),
    Workload("Scaler + lasso, 8 alphas, 5-fold, 1,000 x 2,000", numbers(1_000, 2_000),
             Lasso(), kfold(5), MSE, SCALER, {"alpha": [1, 2, 3, 5, 8, 13, 21, 34]}),
    Workload("Scaler + SVC, 5-fold, digits", lambda: datasets.load_digits(return_X_y=True),
             SVC(), stratified(5), ("f1_macro", "accuracy"), SCALER),
    Workload("Scaler + logistic regression, 5-fold, 300,000 x 40", classes(300_000, 40),
             LogisticRegression(), stratified(5), ("roc_auc", "f1"), SCALER),
    Workload("`Pipeline` of scaler, PCA, logistic regression, 6 values of C, 5-fold, 20,000 x 200",
             classes(20_000, 200),
             make_pipeline(StandardScaler(), PCA(50, random_state=0), LogisticRegression()),
             stratified(5), grid={"logisticregression__C": SIX_CS}),
    Workload("Scaler + logistic regression, 5-fold, 200,000 x 40", classes(200_000, 40),
             LogisticRegression(), stratified(5), preprocess=SCALER),
    Workload("Scaler + logistic regression, 6 values of C, 10-fold, 50,000 x 60",
             classes(50_000, 60), LogisticRegression(), stratified(10), preprocess=SCALER,
             grid={"C": SIX_CS}),
    Workload("Scaler + lasso, 10-fold, 200,000 x 50", numbers(200_000, 50),
             Lasso(), kfold(10), MSE, SCALER),
    Workload("Scaler + elastic net, 12 alphas, 5-fold, 50,000 x 100", numbers(50_000, 100),
             ElasticNet(), kfold(5), MSE, SCALER, {"alpha": np.logspace(-3, 1, 12).tolist()}),
    Workload("Scaler + SVC, 4 C x 3 gamma, 5-fold, 3,000 x 300", classes(3_000, 300),
             SVC(), stratified(5), preprocess=SCALER, grid=SVC_GRID),
    Workload("Scaler + SVC, 4 C x 3 gamma, 5-fold, 3,000 x 60", classes(3_000, 60),
             SVC(), stratified(5), preprocess=SCALER, grid=SVC_GRID),
    Workload("XGBoost, 4 candidates of 50 rounds, 5-fold, 30,000 x 50", classes(30_000, 50),
             XGBClassifier(n_estimators=50, n_jobs=1, random_state=0), stratified(5),
             grid={"learning_rate": [0.1, 0.3], "max_depth": [3, 6]}),
    Workload("Forests over 3 depths and 2 leaf sizes, 5-fold, 3,000 x 20", classes(3_000, 20),
             forest(50), stratified(5),
             grid={"max_depth": [4, 8, None], "min_samples_leaf": [1, 5]}),
]
# fmt: on
