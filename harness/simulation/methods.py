"""The split methods and the metrics that a simulation uses."""

from pydantic import TypeAdapter

from harness.simulation.problems import Problem
from harness.simulation.real import RealProblem
from tenfold.spec.cv import CV

SEED = 2
"""Of the populations and tables. Raise it when the method changes, so that it meets new ones."""

METHODS = {
    "5-fold": {"method": "kfold"},
    "stratified 5-fold": {"method": "stratified_kfold"},
    "stratified 10-fold": {"method": "stratified_kfold", "n_splits": 10},
    "3 x 5-fold": {"method": "stratified_kfold", "repeats": 3},
    "hold-out": {"method": "holdout"},
    "shuffle-split": {"method": "shuffle_split"},
    "bootstrap": {"method": "bootstrap", "n_splits": 10},
    "leave-one-out": {"method": "leave_one_out"},
    "leave-2-out": {"method": "leave_p_out", "p": 2, "max_splits": 100},
    "time series": {"method": "time_series"},
    "later half": {"method": "time_series", "min_train_size": 0.5},
    "last 20%": {"method": "holdout", "shuffle": False},
}
K_FOLD = ("5-fold", "stratified 5-fold", "stratified 10-fold", "3 x 5-fold")
_ADAPTER = TypeAdapter(CV)


def cv_of(method: str, seed: int) -> CV:
    cv = _ADAPTER.validate_python(METHODS[method])
    return cv.model_copy(update={"seed": seed}) if cv.draws_at_random() else cv


def default_metrics_of(problem: Problem | RealProblem) -> list[str]:
    return ["rmse", "mae", "r2"] if problem.is_regression else ["roc_auc", "accuracy", "f1"]


def metrics_of(problem: Problem | RealProblem) -> list[str]:
    if isinstance(problem, RealProblem):
        return default_metrics_of(problem)
    if problem.is_regression:
        return ["mse", "rmse", "mae", "median_ae", "r2"]
    if problem.target.count(":") > 1:
        return ["accuracy", "balanced_accuracy", "f1_macro", "roc_auc_ovr", "brier"]
    # A tree's probabilities of 0 make its log loss a count of clipped rows.
    loss = "log_loss" if problem.learner == "logistic" else "brier"
    return ["accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision", loss]
