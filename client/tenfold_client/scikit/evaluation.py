"""One call's jobs: what they are sent, and what they give back."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.utils import check_consistent_length, get_tags

from tenfold_client.client import Client
from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send
from tenfold_client.job import Job
from tenfold_client.request.offer import Offer, is_a
from tenfold_client.scikit.departures import check_departures
from tenfold_client.scikit.model import Model
from tenfold_client.scikit.notices import warnings_of
from tenfold_client.scikit.scorers import choosing_metric
from tenfold_client.scikit.splits import SplitPlan, Splits
from tenfold_client.scikit.table import Features, SparseFeatures, spare_name
from tenfold_client.scikit.target import Target

CELL_BYTES = 8  # The least that the service counts for one.
Outputs = dict[str, Any]
"""By the estimator's method."""


class Evaluation:
    """Each step raises `CannotSend` as soon as the service's answer could differ."""

    def __init__(self, estimator: Any, X: Any, y: Any, options: Json, offer: Offer) -> None:
        self._X, self._options, self._offer = X, options, offer
        self.target = Target(y, estimator, as_codes=options.get("method", "predict") != "predict")
        self.model = model = Model(estimator, X, self.target, offer)
        check_departures(model, self.target)
        self._features = _features(X, model)
        self.model.note_input(self._features.dtypes)
        self._first_metrics = choosing_metric(self.model, self.target)
        if self._first_metrics == ["precision"]:
            model.json["tune"]["undefined_as_zero"] = True
        self._groups, self._inner_groups, self.weights = _groups_and_weights(model, options)
        check_consistent_length(X, y, self._groups, self._inner_groups, self.weights)

    def split(self) -> list[int]:
        """Make the splits, and return those whose test rows lack a class."""
        options = self._options
        if isinstance(options.get("cv"), Iterator):
            options["cv"] = [*options["cv"]]
        self.splits = Splits(
            options.get("cv"),
            self._X,
            self.target,
            self._groups,
            as_drawn=bool(options.get("return_indices")),
            inner=self.model.inner_splitter,
        )
        if self.splits.method is None:
            options["cv"] = self.splits  # Drawn again, they could be other splits.
        self.splits.check_count()
        if self.model.inner_splitter is not None:
            self.splits.check_inner(self.model.inner_splitter, self._inner_groups)
        return self.splits.lacking_a_class()

    def run(self, client: Client, metrics: list[str], with_train: bool) -> None:
        any_metric = "accuracy" if self.model.is_classifier else "mse"
        request: Json = {
            "models": [self.model.json],
            "metrics": [*dict.fromkeys([*self._first_metrics, *metrics])] or [any_metric],
            "train_scores": with_train,
        }
        if self.target.positive_label is not None:
            request["aim_at_positive_label"] = False
        self._jobs: list[Job] = []
        with ExitStack() as stack:
            # Plans on the same rows share an upload.
            for _, plans in groupby(self.splits.plans, lambda plan: id(plan.rows)):
                for job in self._submit(client, request, [*plans]):
                    self._jobs.append(stack.enter_context(job.cancelling(BaseException)))
            for job in self._jobs:
                job.wait(progress=bool(self._options.get("verbose")))
                self._offer.check_versions(job.document["versions"])
                self.model.check_result(job.document["results"][0]["warnings"])

    def _submit(self, client: Client, request: Json, plans: list[SplitPlan]) -> Iterator[Job]:
        features, rows = self._features.frame, plans[0].rows
        target = spare_name(str(getattr(self.target.given, "name", None) or "y"), features)
        added = {target: self.target.sent}
        dataset: Json = {"target": target, "positive_label": self.target.positive_label}
        if self.weights is not None:
            dataset["weight"] = spare_name("weight", [*features, target])
            added[dataset["weight"]] = np.asarray(self.weights, dtype=float)
        if self._inner_groups is not None:
            dataset["group"] = spare_name("group", [*features, target])
            added[dataset["group"]] = self._inner_groups
        if rows is not None:
            features = features.iloc[rows].reset_index(drop=True)
            added = {name: values[rows] for name, values in added.items()}
        folds = {
            spare_name(f"fold{at}", [*features, target]): plan.folds
            for at, plan in enumerate(plans)
            if plan.folds is not None
        }
        frame = pd.concat([features, pd.DataFrame(added | folds)], axis=1)
        if CELL_BYTES * frame.size > self._offer.limits["max_dataset_bytes"]:
            raise cannot_send(f"a table of {frame.size:,} cells", "It is over the service's limit.")
        labels = [*self._features.text_columns, *([target] if self.target.is_text else [])]
        upload = client.upload(
            frame, {"types": dict.fromkeys(labels, "category")} if labels else {}
        )
        try:
            if (upload["rows"], len(upload["columns"])) != frame.shape:
                remedy = "It drops empty rows, and a saved index such as __index_level_0__."
                raise cannot_send("rows or columns that the service would leave out", remedy)
            dataset |= {"id": upload["id"], "given_as": self._features.given_as}
            dataset["exclude"] = [*folds] if len(folds) > 1 else None
            columns = ({"method": "predefined", "column": name} for name in folds)
            for cv in columns if folds else [self.splits.method]:
                yield client.submit_request(request | {"dataset": dataset, "cv": cv})
        finally:
            # The caller never sees this upload, so let it go when its jobs do.
            client.delete_dataset(upload["id"])

    def folds(self) -> pd.DataFrame:
        return pd.concat([job.folds() for job in self._jobs])

    def predictions(self) -> tuple[Any, Any, Outputs]:
        """The fold and the row of each held-out prediction, and the estimator's outputs."""
        tables, first = [], 0
        for job, plan in zip(self._jobs, self.splits.plans, strict=True):
            table = job.predictions()
            rows = table["row"].to_numpy()
            rows = rows if plan.rows is None else plan.rows[rows]
            tables.append(table.assign(row=rows, fold=table["fold"] + first))
            first += job.document["progress"]["total"]
        table, dtype = pd.concat(tables), self.model.output_dtype or float
        if labels := self._jobs[0].document["classes"]:
            codes = pd.Index(labels).get_indexer(pd.Index(table["predicted"]))
            outputs = {"predict": self.target.classes[codes]}
        else:
            outputs = {"predict": table["predicted"].to_numpy(dtype)}
        for method, prefix in (("predict_proba", "proba"), ("decision_function", "decision")):
            if names := [name for name in table.columns if name.startswith(prefix)]:
                values = table[names if len(names) > 1 else names[0]]
                outputs[method] = np.ascontiguousarray(values, dtype)
        return table["fold"].to_numpy(), table["row"].to_numpy(), outputs

    def held_out(self, wanted: Any) -> Iterator[tuple[int, Any, Outputs]]:
        """For each wanted fold: its test rows, in the splitter's order, and their outputs."""
        folds, rows, outputs = self.predictions()
        keys = folds * len(self.target) + rows
        order = np.argsort(keys)
        keys = keys[order]
        for fold, test in enumerate(self.splits.tests()):
            if wanted[fold]:
                at = order[np.searchsorted(keys, fold * len(self.target) + test)]
                yield fold, test, {method: values[at] for method, values in outputs.items()}

    def warnings(self) -> list[Warning]:
        distinct = {
            getattr(warning, "code", str(warning)): warning
            for job, plan in zip(self._jobs, self.splits.plans, strict=True)
            for warning in warnings_of(
                job.document,
                has_callers_rows=plan.rows is None,
                has_callers_columns=not issparse(self._X),
            )
        }
        return [*distinct.values()]


def _features(X: Any, model: Model) -> Features | SparseFeatures:
    if not issparse(X):
        return Features(X, model.columns_read(), model.words, model.needs_frame)
    # The service would make it dense, where scikit-learn refuses.
    if not all(get_tags(each).input_tags.sparse for each in (model.estimator, *model.finals)):
        raise cannot_send("a sparse X to an estimator that may not take one", "Make it dense.")
    return SparseFeatures(X, model.words)


def _groups_and_weights(model: Model, options: Json) -> tuple[Any, Any, Any]:
    """The splitter's groups, a search's groups as codes, and the weights of what predicts."""
    params, groups = dict(options.get("params") or {}), options.get("groups")
    inner_groups = None
    if model.searches_by_group:
        if (given := params.get("groups")) is None or pd.isna(np.asarray(given)).any():
            raise cannot_send("a search by group that lacks groups", "Give them in params.")
        inner_groups = np.unique(given, return_inverse=True)[1]
    if get_config()["enable_metadata_routing"]:
        cv = options.get("cv")
        takes_groups = "Group" in type(cv).__name__ and is_a(cv, type(cv).__name__)
        routed = {"groups"} if takes_groups or model.searches_by_group else set()
        if groups is not None or params.keys() - routed:
            raise cannot_send("routed metadata", "Only a group splitter's groups can be routed.")
        return params.get("groups") if takes_groups else None, inner_groups, None
    path, estimator = "", model.estimator
    while is_a(estimator, "Pipeline"):
        if params and any(hasattr(step, "fit_resample") for _, step in estimator.steps):
            raise cannot_send("fit parameters past a sampler", "Its rows are not the caller's.")
        name, estimator = estimator.steps[-1]
        path += f"{name}__"
    if model.searches_by_group:
        del params["groups"]
    is_search = is_a(estimator, "GridSearchCV", "RandomizedSearchCV")
    for name in params.keys() - (set() if is_search else {f"{path}sample_weight"}):
        remedy = "Only the sample_weight of the last step can be sent, and not to a search."
        raise cannot_send(f"the fit parameter {name!r}", remedy)
    return groups, inner_groups, next(iter(params.values()), None)
