"""Parameters that name a class, or are aimed at one.

Estimators are fitted on class codes, and take code 1 for the positive class. So labels become
codes, and where the positive label has code 0, a model that is aimed at it has the two swapped.
"""

from typing import Any

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.target import find_class
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.nesting import Path, is_a, walk
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

_AIMED_WHEN_SET = ("scale_pos_weight", "base_score", "monotonic_cst", "monotone_constraints")
_SCORERS_OF_ONE_CLASS = (
    *("f1", "precision", "recall", "jaccard", "average_precision"),
    *("positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
)
_IN_CLASS_ORDER = ("priors", "class_prior")


def swaps_classes(estimator: Any, data: Data) -> bool:
    """Other models are fitted on the codes as they are, and so keep scikit-learn's numbers."""
    is_reversed = data.aim_at_positive_label and data.positive == 0
    return is_reversed and any(_is_aimed(part, path) for part, path in walk(estimator))


def first_code(estimator: Any, data: Data) -> int:
    """scikit-learn's scorers are about the label 1, so for its own aim that must have code 1."""
    if data.aim_at_positive_label or len(data.classes) != 2 or data.classes[0] != 1:
        return 0
    return int(any(_scores_one_class(part) for part, _ in walk(estimator)))


def _scores_one_class(part: Any) -> bool:
    return getattr(part, "scoring", None) in _SCORERS_OF_ONE_CLASS


def _is_aimed(part: Any, path: Path) -> bool:
    """Whether it treats class 1 differently, without naming it."""
    return (
        any(getattr(part, name, None) is not None for name in _AIMED_WHEN_SET)
        or _scores_one_class(part)
        or getattr(part, "positive", None) is True
        or getattr(getattr(part, "score_func", None), "__name__", None) == "r_regression"
        or is_a(part, "TunedThresholdClassifierCV")
        or (is_a(part, "FixedThresholdClassifier") and part.pos_label is None)
        or (_is_two_sided(path) and isinstance(getattr(part, "class_weight", None), dict))
    )


def _is_two_sided(path: Path) -> bool:
    """Inside these, an estimator's classes are the two sides, 0 and 1, whatever the labels."""
    return any(is_a(owner, *traits.FITS_BINARY_PARTS) for owner, _ in path)


def translate_labels(part: Any, path: Path, data: Data, *, swapped: bool, first: int) -> None:
    classes = dict(enumerate(data.classes[:: -1 if swapped else 1], first))
    if _is_two_sided(path):
        classes = {0: 0, 1: 1}
    if isinstance(getattr(part, "class_weight", None), dict):
        part.class_weight = _class_weights(part.class_weight, classes)
    if is_a(part, "DummyClassifier") and part.constant is not None:
        part.constant = _code(part.constant, classes, "constant")
    if is_a(part, "FixedThresholdClassifier") and part.pos_label is not None:
        part.pos_label = _code(part.pos_label, classes, "pos_label")
    if is_a(part, "RadiusNeighborsClassifier") and part.outlier_label not in (
        None,
        "most_frequent",
    ):
        part.outlier_label = _code(part.outlier_label, classes, "outlier_label")
    for name in _IN_CLASS_ORDER if swapped else ():
        if isinstance(shares := getattr(part, name, None), list | tuple):
            setattr(part, name, shares[::-1])


def _class_weights(sent: dict[str, Any], classes: dict[int, Any]) -> dict[int, float]:
    # Some estimators count from 0 again inside, and would refuse a code that they do not have.
    weights = dict.fromkeys(classes, 1.0) if 0 in classes else {}
    for label, weight in sent.items():
        if not isinstance(weight, int | float) or weight < 0:
            detail = f"class_weight gives {label!r} the weight {weight!r}. Give a number from 0 up."
            raise TenfoldError("invalid_parameter", detail)
        weights[_code(label, classes, "class_weight")] = weight
    return weights


def _code(label: Any, classes: dict[int, Any], parameter: str) -> int:
    if (position := find_class(label, tuple(classes.values()))) is not None:
        return list(classes)[position]
    hint = suggestion(str(label), [str(each) for each in classes.values()])
    raise TenfoldError("unknown_label", f"{parameter} names {label!r}, which is no class. {hint}")
