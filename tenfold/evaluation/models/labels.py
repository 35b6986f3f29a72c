"""Parameters that name classes. Estimators are fitted on class codes, so these are translated."""

from typing import Any

from tenfold.evaluation.data import Data
from tenfold.evaluation.models.nesting import Path, is_a
from tenfold.evaluation.target import find_class
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

_SCORERS_OF_ONE_CLASS = ("f1", "precision", "recall", "jaccard", "average_precision")
_TWO_SIDED = ("OneVsRestClassifier", "OneVsOneClassifier", "OutputCodeClassifier")


def translate_labels(part: Any, path: Path, data: Data) -> None:
    # Inside these, an estimator's classes are the two sides, 0 and 1, whatever the labels.
    two_sided = any(is_a(owner, *_TWO_SIDED) for owner, _ in path)
    classes = (0, 1) if two_sided else data.classes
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
    # LogisticRegressionCV always scores the last class, and refuses to be told otherwise.
    retarget = data.positive == 0 and not two_sided and not is_a(part, "LogisticRegressionCV")
    if retarget and getattr(part, "scoring", None) in _SCORERS_OF_ONE_CLASS:
        part.scoring = _scorer_of_first_class(part.scoring)


def _scorer_of_first_class(name: str) -> Any:
    from sklearn import metrics

    method = ("decision_function", "predict_proba") if name == "average_precision" else "predict"
    score = getattr(metrics, f"{name}_score")
    return metrics.make_scorer(score, response_method=method, pos_label=0)


def _class_weights(sent: dict[str, Any], classes: tuple[Any, ...]) -> dict[int, float]:
    weights = dict.fromkeys(range(len(classes)), 1.0)
    for label, weight in sent.items():
        if not isinstance(weight, int | float) or weight < 0:
            detail = f"class_weight gives {label!r} the weight {weight!r}. Give a number from 0 up."
            raise TenfoldError("invalid_parameter", detail)
        weights[_code(label, classes, "class_weight")] = weight
    return weights


def _code(label: Any, classes: tuple[Any, ...], parameter: str) -> int:
    if (position := find_class(label, classes)) is not None:
        return position
    hint = suggestion(str(label), [str(each) for each in classes])
    raise TenfoldError("unknown_label", f"{parameter} names {label!r}, which is no class. {hint}")
