"""What an unset `random_state` means: a draw from NumPy's global generator."""

import copy
import math
import secrets
from inspect import signature
from typing import Any

import numpy as np

from tenfold_client.errors import cannot_send
from tenfold_client.request.estimators import BOOSTERS
from tenfold_client.request.offer import is_a, package_of

# With these values of these parameters, no number depends on a draw.
NEVER_DRAW: dict[tuple[str, ...], tuple[str, tuple[object, ...]]] = {
    ("LogisticRegression", "LogisticRegressionCV"): ("solver", ("lbfgs", "newton-cholesky")),
    ("Ridge", "RidgeClassifier"): ("solver", ("auto", "svd", "cholesky", "lsqr", "sparse_cg")),
    ("Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"): ("selection", ("cyclic",)),
    ("SVC", "NuSVC"): ("probability", (False, "deprecated")),
    ("LinearSVC", "LinearSVR"): ("dual", (False,)),
    ("PCA",): ("svd_solver", ("full", "covariance_eigh")),
    ("DummyClassifier",): ("strategy", ("prior", "most_frequent", "constant")),
}
# They overwrite the seeds of their `estimator`.
SEED_THEIR_PARTS = (
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
)
STOPS_EARLY_ABOVE, BINS_A_SAMPLE_ABOVE = 10_000, 200_000


def is_globally_seeded() -> bool:
    """After `np.random.seed`, the generator no longer has the entropy that it started from."""
    generator = np.random.get_bit_generator()  # type: ignore[attr-defined]
    return type(generator) is not np.random.MT19937 or generator.seed_seq is None


def draws(part: Any, searched: frozenset[str] = frozenset(), rows: float = math.inf) -> bool:
    """`searched` names the parameters that a search will change. It gets at most `rows` rows."""
    if getattr(part, "random_state", 0) is not None or package_of(type(part)) in BOOSTERS:
        return False
    if "random_state" not in signature(type(part)).parameters:  # SVR holds one that it never uses.
        return False
    if hasattr(part, "get_n_splits"):
        return bool(getattr(part, "shuffle", True))
    if is_a(part, "HistGradientBoostingClassifier", "HistGradientBoostingRegressor"):
        most = {"auto": STOPS_EARLY_ABOVE, False: BINS_A_SAMPLE_ABOVE}.get(part.early_stopping, 0)
        is_searched = searched & {"early_stopping", "max_features"}
        return bool(rows > most or part.max_features < 1 or is_searched)
    if is_a(part, "QuantileTransformer", "KBinsDiscretizer"):
        return "subsample" in searched or rows > (part.subsample or math.inf)
    if is_a(part, "TunedThresholdClassifierCV"):
        return isinstance(part.cv, float) or "cv" in searched
    if is_a(part, "PCA") and isinstance(part.n_components, float):  # Only exact solvers take it.
        return "n_components" in searched
    return not any(
        is_a(part, *names) and key not in searched and getattr(part, key) in values
        for names, (key, values) in NEVER_DRAW.items()
    )


def fresh_seed(what: str) -> int:
    """Where nobody seeded the global generator, any draw is as much scikit-learn's as another."""
    if is_globally_seeded():
        remedy = "After np.random.seed, it must draw in this process. Give it a random_state."
        raise cannot_send(f"{what} without a random_state", remedy)
    return secrets.randbelow(2**31)


def seeded(part: Any) -> Any:
    """The splitter or search, or else a copy with a seed."""
    if draws(part):
        part = copy.copy(part)
        part.random_state = fresh_seed(type(part).__name__)
    return part
