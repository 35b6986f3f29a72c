"""What each of scikit-learn's functions returns, from the service's jobs."""

from inspect import signature
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection

from tenfold_client.client import Client
from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send
from tenfold_client.request.offer import Offer, is_a
from tenfold_client.scikit.evaluation import Evaluation
from tenfold_client.scikit.scorers import LABELS_OR_RANKS, ZERO_IF_UNDEFINED, Scoring

KNOWN_OPTIONS = {
    *("groups", "scoring", "cv", "n_jobs", "verbose", "params", "pre_dispatch", "error_score"),
    *("return_train_score", "return_estimator", "return_indices", "method"),
}


def run_in_service(
    name: str, estimator: Any, X: Any, y: Any, options: Json, client: Client, offer: Offer
) -> tuple[Any, list[Warning]]:
    """The answer and its warnings. Splits that can be drawn only once are left in `options`."""
    signature(getattr(model_selection, name)).bind(estimator, X, y, **options)
    for option in options.keys() - KNOWN_OPTIONS:
        raise cannot_send(f"the option {option}", "Leave it out.")
    if options.get("return_estimator"):
        raise cannot_send("return_estimator=True", "Fitted models stay in the service.")
    if not isinstance(score := options.get("error_score", 0), Real) and score != "raise":
        raise cannot_send(f"error_score={score!r}", "Give a number or 'raise'.")
    if name == "cross_val_score" and isinstance(options.get("scoring"), list | tuple | dict):
        raise cannot_send("several scorers to cross_val_score", "Use cross_validate.")
    evaluation = Evaluation(estimator, X, y, options, offer)
    if name == "cross_val_predict":
        answer = _predictions(evaluation, client, options)
    else:
        answer = _scores(evaluation, client, options)
    return answer["test_score"] if name == "cross_val_score" else answer, evaluation.warnings()


def _scores(evaluation: Evaluation, client: Client, options: Json) -> Json:
    model, with_train = evaluation.model, bool(options.get("return_train_score"))
    scoring = Scoring(options.get("scoring"), model, evaluation.target)
    # The service weighs its scores too, where scikit-learn weighs only the fit.
    names = scoring.service_names() if evaluation.weights is None else {}
    if with_train and not names:
        remedy = "These scores are computed here, from held-out predictions alone."
        raise cannot_send("return_train_score with weights or with this scorer", remedy)
    lacks_a_class = evaluation.split()
    evaluation.run(client, [*names.values()], with_train)

    folds = evaluation.folds()
    results: Json = {"fit_time": folds["fit_seconds"].to_numpy(float, copy=True)}
    results["score_time"] = np.zeros(len(folds))
    if options.get("return_indices"):
        sides = zip(*evaluation.splits.split(), strict=True)
        results["indices"] = dict(zip(("train", "test"), sides, strict=True))
    unscored = np.full(len(folds), not names)
    for key in scoring.scorers:
        for side, prefix in (("test", ""), ("train", "train_"))[: 1 + with_train]:
            scores = np.full(len(folds), np.nan)
            if names:
                scores[:] = folds[prefix + names[key]]
                scores = np.nan_to_num(scores) if names[key] in ZERO_IF_UNDEFINED else scores
            if side == "train" and np.isnan(scores).any():
                raise cannot_send(f"a train_{key} that is undefined in a fold", "Leave it out.")
            results[f"{side}_{key}"] = scores
            unscored |= np.isnan(scores)
    # scikit-learn's scorers of probabilities take their classes from the test rows.
    if not LABELS_OR_RANKS.issuperset(names.values()):
        unscored[lacks_a_class] = True
    here = []
    for fold, test, outputs in evaluation.held_out(unscored) if unscored.any() else ():
        started = perf_counter()
        here.append(scoring.score_here(test, outputs))
        results["score_time"][fold] = perf_counter() - started
    for key in scoring.scorers:
        if names:
            results[f"test_{key}"][unscored] = [each[key] for each in here]
        else:  # A count stays whole.
            results[f"test_{key}"] = np.array([each[key] for each in here])
    return results


def _predictions(evaluation: Evaluation, client: Client, options: Json) -> Any:
    model, target, method = evaluation.model, evaluation.target, options.get("method", "predict")
    if method not in ("predict", "predict_proba", "decision_function"):
        raise cannot_send(f"method={method!r}", "The service keeps probabilities, not their logs.")
    gives_labels = method == "predict" and model.is_classifier
    if np.ndim(target.given) != 1 or (gives_labels and "CatBoostClassifier" in model.words):
        raise cannot_send("predictions of this shape", "Only a flat array is rebuilt here.")
    dtype = getattr(target.given, "dtype", target.values.dtype)
    is_nullable = not (target.is_text or isinstance(dtype, np.dtype | pd.CategoricalDtype))
    if (gives_labels and is_nullable) or {"DummyRegressor", "constant"} <= model.words:
        raise cannot_send("predictions of this dtype", "scikit-learn's own choice is unknown here.")
    if not gives_labels:
        model.require_output_dtype()
    evaluation.split()
    if not evaluation.splits.is_partition():
        raise cannot_send("splits that do not test each row once", "Use a k-fold splitter.")
    evaluation.run(client, [], with_train=False)

    _, rows, outputs = evaluation.predictions()
    if method not in outputs:
        raise cannot_send(f"method={method!r}", "The estimator has none.")
    answer = outputs[method][np.argsort(rows)]
    gives_codes = gives_labels and all(is_a(each, "XGBClassifier") for each in model.finals)
    return answer.astype(np.int64) if gives_codes else answer
