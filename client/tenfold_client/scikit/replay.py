"""Running scikit-learn's scorers here, on the predictions that the service made."""

import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import get_tags

from tenfold_client.errors import CannotSend, cannot_send

REMEDY = "The fitted model stays on the service. Score its predictions for the X that is passed."


class Replay(BaseEstimator):  # type: ignore[misc]
    """Stands in for one fold's fitted model, and answers only for that fold's test rows."""

    def __init__(self, estimator: Any, X: Any, outputs: dict[str, Any], classes: Any) -> None:
        self.estimator, self.X, self.outputs, self.classes = estimator, X, outputs, classes

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def __getattr__(self, name: str) -> Any:
        if name == "classes_" and len(self.classes):
            return self.classes
        if name in self.outputs:
            return self._method(name)
        raise AttributeError(name, name=name, obj=self)

    def _method(self, name: str) -> Callable[[Any], Any]:
        def answer(X: Any) -> Any:
            if X is not self.X:
                raise cannot_send(f"a scorer that calls {name} on other rows", REMEDY)
            return self.outputs[name]

        answer.__name__ = name
        return answer


def outputs_of(predictions: pd.DataFrame, labels: list[Any], classes: Any) -> dict[str, Any]:
    """By the estimator's method. `labels` are the service's spellings of `classes`."""
    predicted = predictions["predicted"].to_numpy()
    outputs = {"predict": classes[pd.Index(labels).get_indexer(predicted)] if labels else predicted}
    for method, prefix in (("predict_proba", "proba"), ("decision_function", "decision")):
        if names := [name for name in predictions.columns if name.startswith(prefix)]:
            outputs[method] = predictions[names if len(names) > 1 else names[0]].to_numpy()
    return outputs


def score(scorer: Any, model: Replay, y: Any, error_score: Any) -> Any:
    try:
        return get_scorer(scorer)(model, model.X, y)
    except CannotSend:
        raise
    except Exception as error:
        if isinstance(error, AttributeError) and error.obj is model:
            raise cannot_send(f"a scorer that reads the model's {error.name}", REMEDY) from None
        if error_score == "raise":
            raise
        message = f"Scoring failed, so this fold's score is {error_score}: {error}"
        warnings.warn(message, UserWarning, stacklevel=2)
        return error_score
