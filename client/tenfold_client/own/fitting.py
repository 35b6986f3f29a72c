"""One fold of an own model, with its outputs in the job's terms. It may run in another process."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from tenfold_client.own.estimators import METHODS, fresh, scores_pairs

Outputs = dict[str, Any]
"""Arrays with a line for each row: `row`, `predicted`, and any `proba` and `decision`."""


class FoldFailed(Exception):
    pass


@dataclass(frozen=True)
class Inputs:
    """What every fold shares. Each array has a line for each row of the caller's table."""

    features: pd.DataFrame
    target: "pd.Series[Any]"
    fit_arguments: dict[str, Any]
    classes: dict[Any, int]
    """For each of the caller's labels, its position among the job's classes."""
    n_classes: int
    outputs: list[str]
    train_scores: bool


def fit_fold(
    prototype: Any, inputs: Inputs, fold: int, train: Any, test: Any
) -> tuple[int, float, dict[str, Outputs]]:
    """The fold's number, its time, and the outputs for each role."""
    started = perf_counter()
    try:
        estimator, target = fresh(prototype), inputs.target.take(train)
        arguments = {name: each.take(train) for name, each in inputs.fit_arguments.items()}
        estimator.fit(inputs.features.take(train), target, **arguments)
        sides = {"test": test, "train": train} if inputs.train_scores else {"test": test}
        outputs = {role: _outputs(estimator, inputs, rows, train) for role, rows in sides.items()}
    except Exception as error:
        raise FoldFailed(f"Fold {fold} failed: {type(error).__name__}: {error}") from error
    return fold, perf_counter() - started, outputs


def _outputs(estimator: Any, inputs: Inputs, rows: Any, train: Any) -> Outputs:
    features = inputs.features.take(rows)

    def asked(method: str, labels: Any = ()) -> Any:
        # A copy for each call, as a step may change what it is given.
        answer = getattr(estimator, method)(features.copy())
        has_index = isinstance(answer, pd.Series | pd.DataFrame)
        if has_index and _is_reordering(answer.index, features.index):
            raise ValueError(f"{method} gave its rows in another order than it was given them.")
        if isinstance(answer, pd.DataFrame) and _is_reordering(answer.columns, pd.Index(labels)):
            answer = answer.take(answer.columns.get_indexer(labels), axis=1)
        answer = np.asarray(answer)
        if answer.shape[:1] != rows.shape or (method == "predict" and answer.size != len(rows)):
            raise ValueError(f"{method} gave the shape {answer.shape} for {len(rows):,} rows.")
        return answer

    predicted = asked("predict").ravel()
    if not inputs.n_classes:
        return {"row": rows, "predicted": _finite(predicted, "predict")}
    outputs = {"row": rows, "predicted": _positions(predicted, inputs.classes)}
    wanted = [each for each in inputs.outputs if hasattr(estimator, METHODS[each])]
    if "decision" in wanted and inputs.n_classes > 2 and scores_pairs(estimator):
        wanted.remove("decision")
    if wanted:
        known = getattr(estimator, "classes_", None)
        labels = np.unique(inputs.target.take(train)) if known is None else np.asarray(known)
        trained_on = _positions(labels, inputs.classes)
    for output in wanted:
        align = _aligned_proba if output == "proba" else _aligned_decision
        values = _finite(asked(METHODS[output], labels), METHODS[output])
        outputs[output] = align(values, trained_on, inputs.n_classes)
    return outputs


def _is_reordering(found: "pd.Index[Any]", expected: "pd.Index[Any]") -> bool:
    """0, 1, 2, ... is what pandas gives by default, and says nothing of order."""
    if len(found) != len(expected) or found.equals(expected):
        return False
    return not found.equals(pd.RangeIndex(len(found))) and set(found) == set(expected)


def _finite(values: Any, method: str) -> Any:
    numbers = values.astype(np.float64)
    if not np.isfinite(numbers).all():
        raise ValueError(f"{method} gave NaN or infinity.")
    return numbers


def _positions(labels: Any, classes: dict[Any, int]) -> Any:
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    for label in distinct.tolist():
        if label not in classes:
            raise ValueError(f"The model gave {label!r:.80}, which is not a class of the target.")
    return np.array([classes[label] for label in distinct.tolist()])[codes]


def _by_class(values: Any, trained_on: Any, n_classes: int, absent: float) -> Any:
    """A column for each of the job's classes, of which the training rows may lack some."""
    full = np.full((len(values), n_classes), absent)
    if len(trained_on) > 1 and values.shape[1:] != trained_on.shape:
        raise ValueError(
            f"Its scores have the shape {values.shape}, for {len(trained_on)} classes."
        )
    full[:, trained_on] = values if len(trained_on) > 1 else 1.0
    return full


def _aligned_proba(proba: Any, trained_on: Any, n_classes: int) -> Any:
    return _by_class(proba, trained_on, n_classes, absent=0.0)


def _aligned_decision(decision: Any, trained_on: Any, n_classes: int) -> Any:
    if len(trained_on) == 2 and decision.size == len(decision):
        decision = np.column_stack([-decision, decision])
    full = _by_class(decision, trained_on, n_classes, absent=-np.inf)
    if n_classes > 2:
        return full
    # One score, which rises toward the job's second class. That may be the estimator's first.
    return np.sign(full[:, 1]) if len(trained_on) == 1 else full[:, 1] / 2 - full[:, 0] / 2
