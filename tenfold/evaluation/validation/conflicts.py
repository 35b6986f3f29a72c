"""Faults that scikit-learn reports only in fit: mostly valid parameters that cannot go together."""

from typing import Any

from tenfold.evaluation.estimators import sklearn_compat, traits
from tenfold.evaluation.estimators.nesting import is_a, library_of, walk
from tenfold.spec.problem import TenfoldError


def check_conflicts(estimator: Any, pointer: str) -> None:
    for part, _ in walk(estimator):
        try:
            _raise_if_conflicting(part)
        except ValueError as error:
            detail = f"{type(part).__name__}: {error}"
            raise TenfoldError("invalid_parameter", detail, pointer) from None


def _raise_if_conflicting(part: Any) -> None:
    scoring = getattr(part, "scoring", None) if library_of(type(part)) == "sklearn" else None
    if isinstance(scoring, str) and scoring not in ("loss", "warn"):
        from sklearn.metrics import get_scorer

        get_scorer(scoring)
    if is_a(part, "LogisticRegression"):
        sklearn_compat.check_logistic_solver(part.solver, _penalty(part), part.dual)
    elif is_a(part, "LinearSVC") and part.dual != "auto":
        sklearn_compat.check_linear_svc(part)
    elif is_a(part, *traits.FORESTS):
        if not part.bootstrap and (part.oob_score or part.max_samples is not None):
            raise ValueError("oob_score and max_samples need bootstrap to be true.")
    elif is_a(part, *traits.CATBOOST):
        _check_synonyms(part)
    elif is_a(part, *traits.VOTING):
        if part.weights is not None and len(part.weights) != len(part.estimators):
            raise ValueError(f"give {len(part.estimators)} weights, not {len(part.weights)}.")
    elif is_a(part, *traits.DUMMIES):
        needs_value = part.strategy in ("constant", "quantile")
        if needs_value and getattr(part, part.strategy) is None:
            raise ValueError(f"strategy {part.strategy!r} needs the parameter of that name.")


def _check_synonyms(catboost: Any) -> None:
    """It settles its parameters as soon as it is asked for its tags."""
    from catboost import CatBoostError
    from sklearn.utils import get_tags

    try:
        get_tags(catboost)
    except CatBoostError as error:
        raise ValueError(error) from None


def _penalty(model: Any) -> str | None:
    if model.penalty != "deprecated":
        return model.penalty and str(model.penalty)
    if float("inf") == model.C:
        return None
    return {0: "l2", 1: "l1"}.get(model.l1_ratio or 0, "elasticnet")
