"""What an unset `random_state` means: a draw from NumPy's global generator."""

import copy
import secrets
from inspect import signature
from typing import Any

import numpy as np

from tenfold_client.errors import cannot_send
from tenfold_client.request.estimators import BOOSTERS
from tenfold_client.request.offer import is_a, package_of

# By class: the parameter that decides, and the values with which no number depends on a draw.
NEVER_DRAW = {
    ("LogisticRegression", "LogisticRegressionCV"): ("solver", ("lbfgs", "newton-cholesky")),
    ("Ridge", "RidgeClassifier"): ("solver", ("auto", "svd", "cholesky", "lsqr", "sparse_cg")),
    ("Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"): ("selection", ("cyclic",)),
    ("SVC", "NuSVC"): ("probability", (False, "deprecated")),
    ("PCA",): ("svd_solver", ("full", "covariance_eigh")),
    ("DummyClassifier",): ("strategy", ("prior", "most_frequent", "constant")),
}


def is_globally_seeded() -> bool:
    """After `np.random.seed`, the generator no longer has the entropy that it started from."""
    generator = np.random.get_bit_generator()  # type: ignore[attr-defined]
    return type(generator) is not np.random.MT19937 or generator.seed_seq is None


def draws(part: Any, searched: frozenset[str] = frozenset()) -> bool:
    """`searched` names the parameters that a search will change."""
    if getattr(part, "random_state", 0) is not None or package_of(type(part)) in BOOSTERS:
        return False
    if "random_state" not in signature(type(part)).parameters:  # SVR holds one that it never uses.
        return False
    if hasattr(part, "get_n_splits"):
        return bool(getattr(part, "shuffle", True))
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
