"""The cells of the study. The method's constants come from `TUNING`; the docs report `REPORT`."""

from pydantic import TypeAdapter

from benchmarks.coverage_study.problems import Problem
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
    "last 20%": {"method": "holdout", "shuffle": False},
}
K_FOLD = ("5-fold", "stratified 5-fold", "stratified 10-fold", "3 x 5-fold")
_BASIC = ("stratified 5-fold", "hold-out")
_USUAL = ("5-fold", "stratified 10-fold", *_BASIC)
_RESAMPLED = ("3 x 5-fold", "shuffle-split", "bootstrap")
_LEFT_OUT = ("leave-one-out", "leave-2-out")
_DATED = ("time series", "last 20%")
_ADAPTER = TypeAdapter(CV)


def cv_of(method: str, seed: int) -> CV:
    cv = _ADAPTER.validate_python(METHODS[method])
    return cv.model_copy(update={"seed": seed}) if cv.draws_at_random() else cv


def metrics_of(problem: Problem) -> list[str]:
    if problem.is_regression:
        return ["mse", "rmse", "mae", "median_ae", "r2"]
    if problem.target.count(":") > 1:
        return ["accuracy", "balanced_accuracy", "f1_macro", "roc_auc_ovr", "brier"]
    # A tree's probabilities of 0 make its log loss a count of clipped rows.
    loss = "log_loss" if problem.learner == "logistic" else "brier"
    return ["accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision", loss]


TUNING = {
    Problem("ridge", 120, "normal", features=10): (*_USUAL, *_RESAMPLED, *_LEFT_OUT),
    Problem("ridge", 100, "normal", features=3, signal=0.3): _USUAL,
    Problem("ridge", 100, "lognormal", features=3, signal=2): _BASIC,
    Problem("ridge", 2_000, "t3", features=3): _BASIC,
    Problem("tree", 120, "normal", features=3, signal=2): (*_USUAL, *_RESAMPLED),
    Problem("full tree", 500, "normal", features=3, signal=2): (*_BASIC, "3 x 5-fold"),
    Problem("tree", 2_000, "normal", features=3, signal=2): _BASIC,
    Problem("ridge", 300, "normal", "groups", features=3): _BASIC,
    Problem("ridge", 300, "normal", "serial", features=3): _DATED,
    Problem("ridge", 150, "normal", "weights", features=3): _BASIC,
    Problem("logistic", 120, "60:40", features=10): (*_USUAL, *_RESAMPLED, "leave-one-out"),
    Problem("logistic", 100, "50:50", features=3, signal=6): _BASIC,
    Problem("logistic", 150, "92:8", features=3, signal=1.5): _USUAL,
    Problem("logistic", 2_000, "97:3", features=3): _BASIC,
    Problem("logistic", 200, "60:30:10", features=3, signal=2): _BASIC,
    Problem("tree", 120, "60:40", features=3, signal=0.5): (*_USUAL, "3 x 5-fold"),
    Problem("full tree", 150, "70:30", features=3, signal=2): (*_BASIC, "3 x 5-fold"),
    Problem("tree", 600, "90:10", features=3, signal=2): _BASIC,
    Problem("tree", 300, "50:50", "groups", features=3, signal=2): _BASIC,
}


def _reported(*arguments) -> Problem:
    return Problem(*arguments, features=5, signal=1.5, curved=True)


REPORT = {
    _reported("ridge", 100, "normal"): (*_USUAL, *_RESAMPLED, *_LEFT_OUT),
    _reported("ridge", 1_000, "normal"): (*_USUAL, *_RESAMPLED),
    _reported("ridge", 10_000, "normal"): _BASIC,
    _reported("tree", 100, "normal"): (*_USUAL, *_RESAMPLED),
    _reported("tree", 1_000, "normal"): _USUAL,
    _reported("tree", 10_000, "normal"): ("5-fold",),
    _reported("full tree", 300, "normal"): _BASIC,
    _reported("ridge", 400, "normal", "groups"): (*_USUAL, "leave-one-out"),
    _reported("tree", 400, "normal", "groups"): _BASIC,
    _reported("ridge", 400, "normal", "weights"): _BASIC,
    _reported("ridge", 400, "normal", "serial"): _DATED,
    _reported("tree", 400, "normal", "serial"): _DATED,
    Problem("ridge", 100, "lognormal"): _USUAL,
    Problem("ridge", 1_000, "lognormal"): _BASIC,
    Problem("ridge", 10_000, "lognormal"): ("5-fold",),
    Problem("tree", 100, "lognormal"): _BASIC,
    Problem("ridge", 100, "t3"): _BASIC,
    _reported("logistic", 100, "50:50"): (*_USUAL, *_RESAMPLED, *_LEFT_OUT),
    _reported("logistic", 100, "85:15"): _USUAL,
    _reported("logistic", 1_000, "50:50"): _USUAL,
    _reported("logistic", 1_000, "95:5"): _USUAL,
    _reported("logistic", 10_000, "98:2"): _BASIC,
    _reported("tree", 100, "50:50"): (*_USUAL, *_RESAMPLED),
    _reported("tree", 100, "85:15"): _BASIC,
    _reported("tree", 1_000, "50:50"): _USUAL,
    _reported("tree", 1_000, "95:5"): _BASIC,
    _reported("full tree", 300, "50:50"): _BASIC,
    _reported("logistic", 400, "70:30", "groups"): _BASIC,
    _reported("logistic", 400, "70:30", "weights"): _BASIC,
    _reported("logistic", 400, "70:30", "serial"): _DATED,
    _reported("logistic", 300, "50:30:20"): _BASIC,
    _reported("tree", 300, "50:30:20"): _BASIC,
}

NULL = {
    Problem("ridge", 100, "normal", features=3): ("stratified 5-fold", "3 x 5-fold", "hold-out"),
    Problem("ridge", 40, "normal", features=3): ("leave-one-out",),
    Problem("ridge", 200, "normal", "groups", features=3): ("5-fold",),
    Problem("logistic", 200, "70:30", features=3): _BASIC,
    Problem("tree", 200, "50:50", features=3): _BASIC,
}
