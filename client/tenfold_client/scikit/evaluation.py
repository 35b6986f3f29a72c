"""One call of `cross_validate`: its jobs, and their folds in scikit-learn's form."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing

from tenfold_client.client import Client
from tenfold_client.documents import Json
from tenfold_client.errors import InvalidRequest, cannot_send
from tenfold_client.job import Job
from tenfold_client.scikit import replay
from tenfold_client.scikit.model import choosing_metric, model_of
from tenfold_client.scikit.scorers import (
    positive_position,
    scorers_of,
    service_computes,
    train_scores,
)
from tenfold_client.scikit.splits import SplitPlan
from tenfold_client.scikit.table import make_table


class Evaluation:
    def __init__(
        self, estimator: Any, X: Any, y: Any, weights: Any, scoring: Any, with_train: bool
    ) -> None:
        self._estimator, self._X, self._with_train = estimator, X, with_train
        self._model = model_of(estimator, X, y)
        self._table = make_table(X, y, weights, self._model)
        self._scorers = scorers_of(scoring, estimator)
        classes = self._classes(SplitPlan())
        # The service weighs its scores too, where scikit-learn weighs only the fit.
        self._remote = {
            key: scorer
            for key, scorer in self._scorers.items()
            if weights is None and service_computes(scorer, classes)
        }
        if with_train and self._remote.keys() != self._scorers.keys():
            what = "weights" if weights is not None else "a scorer that is not one of its names"
            remedy = "Those are scored here, from held-out predictions alone. Leave one out."
            raise cannot_send(f"return_train_score with {what}", remedy)
        first = choosing_metric(estimator, classes)
        self._fewest_metrics = first or ["accuracy" if len(classes) else "mse"]
        metrics = dict.fromkeys([*first, *self._remote.values()])
        self._metrics = list(metrics) or self._fewest_metrics

    def _classes(self, plan: SplitPlan) -> Any:
        if not is_classifier(self._estimator):
            return np.empty(0)
        return np.unique(self._table.y if plan.rows is None else self._table.y[plan.rows])

    def submit(self, client: Client, plan: SplitPlan) -> Job:
        table, cv = self._table, plan.cv
        frame = table.frame if plan.rows is None else table.frame.iloc[plan.rows]
        if cv is None:
            cv = {"method": "predefined", "column": table.spare_name("fold")}
            frame = frame.assign(**{cv["column"]: plan.folds})
        options: Json = {"weight": table.weight, "train_scores": self._with_train}
        if (at := positive_position(classes := self._classes(plan))) is not None:
            label = classes[at]
            options["positive_label"] = label.strip() if isinstance(label, str) else label
            options["aim_at_positive_label"] = False
        if table.text_columns:
            options["read"] = {"types": dict.fromkeys(table.text_columns, "category")}
        options |= {"models": self._model, "cv": cv}
        try:
            job = client.submit(frame, table.target, metrics=self._metrics, **options)
        except InvalidRequest as error:
            # The service refuses a metric that it cannot compute, where scikit-learn gives 0 or
            # NaN. Its scorers then run here, which leaves the training rows unscored.
            if error.code != "unsuitable_metric" or self._with_train:
                raise
            job = client.submit(frame, table.target, metrics=self._fewest_metrics, **options)
        # The caller never sees this upload, so let it go when its job does.
        client.delete_dataset(job.document["request"]["dataset"]["id"])
        return job

    def results(self, job: Job, plan: SplitPlan, error_score: Any) -> list[Json]:
        """A row for each fold. What the service leaves unscored, scikit-learn's scorers decide."""
        folds = job.folds()
        columns = {"fit_time": folds["fit_seconds"], "score_time": 0.0}
        for key in self._scorers:
            name = self._remote.get(key)
            columns[f"test_{key}"] = folds.get(name, np.nan)
            if name and self._with_train:
                columns[f"train_{key}"] = train_scores(name, folds[f"train_{name}"])
        table = folds[[]].assign(**columns)
        rows: list[Json] = table.to_dict("records")
        if len(unscored := np.flatnonzero(table.isna().any(axis=1))):
            for fold, model, y in self._replays(job, plan, unscored):
                self._score_here(rows[fold], model, y, error_score)
        return rows

    def _replays(self, job: Job, plan: SplitPlan, folds: Any) -> Iterator[tuple[int, Any, Any]]:
        predictions, classes = job.predictions(), self._classes(plan)
        outputs = replay.outputs_of(predictions, job.document["classes"] or [], classes)
        rows = predictions["row"].to_numpy()
        rows = rows if plan.rows is None else plan.rows[rows]
        places = predictions.groupby("fold").indices
        for fold in folds:
            test = rows[places[fold]]
            own = {method: values[places[fold]] for method, values in outputs.items()}
            model = replay.Replay(self._estimator, _safe_indexing(self._X, test), own, classes)
            yield fold, model, self._table.y[test]

    def _score_here(self, row: Json, model: Any, y: Any, error_score: Any) -> None:
        started = perf_counter()
        for key, scorer in self._scorers.items():
            if np.isnan(row[f"test_{key}"]):
                score = replay.score(scorer, model, y, error_score)
                if isinstance(score, dict):
                    del row[f"test_{key}"]
                named = score if isinstance(score, dict) else {key: score}
                row |= {f"test_{name}": value for name, value in named.items()}
        row["score_time"] = perf_counter() - started
