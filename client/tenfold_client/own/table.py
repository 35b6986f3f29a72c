"""The caller's DataFrame as a job sees it: its rows, folds, columns and classes."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tenfold_client.documents import JobDocument, Json
from tenfold_client.errors import InvalidRequest, ServiceError
from tenfold_client.own.estimators import group_arguments, weight_argument
from tenfold_client.own.fitting import Inputs, Outputs
from tenfold_client.own.models import OwnModel

Split = tuple[int, Any, Any]
"""A fold's number, its training rows and its test rows, as positions in the DataFrame."""
PLAIN_LABELS = ("string", "integer", "floating", "boolean")
ROWS_PER_DOWNLOAD = 2_000_000
# Left over from an index that was saved to a file. The service does not read these.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class JobTable:
    """`download` takes the end of one of the job's paths, and a query."""

    def __init__(
        self,
        frame: pd.DataFrame,
        job: JobDocument,
        setup: Json,
        download: Callable[..., pd.DataFrame],
    ) -> None:
        frame = frame.loc[:, [not UNNAMED_INDEX.fullmatch(str(name)) for name in frame.columns]]
        # Columns go by position, as the service tidies their names.
        read = job["dataset"] and job["dataset"]["rows"], len(setup["columns"])
        if read != frame.shape:
            detail = f"The service read {read} rows and columns of a {frame.shape} table."
            raise ServiceError("table_differs", detail)
        self._frame, self._request = frame, job["request"]
        self._setup, self._download = setup, download
        self._rows = download("external/rows")
        self._classes: list[Any] = setup["classes"] or []
        self._places = {name: at for at, name in enumerate(setup["columns"])}
        self.folds: int = setup["folds"]
        self._target, self._labels = self._own_target()

    def _column(self, role: str) -> "pd.Series[Any]":
        return self._frame.iloc[:, self._places[self._request["dataset"][role]]]

    def _spread(self, values: Any) -> Any:
        """To every row of the DataFrame. No fold has those that the job leaves out."""
        spread = np.full(len(self._frame), values[0])
        spread[self._rows["row"].to_numpy()] = values
        return spread

    def _own_target(self) -> tuple["pd.Series[Any]", dict[Any, int]]:
        """The job's target in the caller's labels, which the estimator's parameters may name.

        Where the service reads two spellings as one class, the first stands for both.
        """
        column, actual = self._column("target"), self._rows["actual"]
        if not self._classes:
            if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
                return column, {}
            return pd.Series(self._spread(actual.to_numpy()), column.index, name=column.name), {}
        codes, found = pd.factorize(actual)
        first_rows = self._rows["row"].to_numpy()[np.unique(codes, return_index=True)[1]]
        labels = column.take(first_rows).infer_objects()
        if pd.api.types.infer_dtype(labels.tolist()) not in PLAIN_LABELS:  # Such as intervals.
            labels = pd.Series(found.tolist(), name=column.name)
        positions = map(self._classes.index, found.tolist())
        target = labels.take(self._spread(codes)).set_axis(column.index)
        return target, dict(zip(labels.tolist(), positions, strict=True))

    def inputs(self, model: OwnModel, final_test: bool) -> Inputs:
        if model.threshold is not None and len(self._classes) != 2:
            detail = f"threshold is for two classes, and the target has {len(self._classes)}."
            raise InvalidRequest("threshold_unsupported", f"{model.name}: {detail}")
        arguments = {}
        if "weight" in self._rows:
            weights = self._spread(self._rows["weight"].to_numpy())
            arguments[str(weight_argument(model.estimator))] = weights
        if self._request["dataset"].get("group"):
            groups = self._column("group").to_numpy()
            arguments |= dict.fromkeys(group_arguments(model.estimator), groups)
        outputs = {*self._setup["outputs"], *(() if model.threshold is None else ["proba"])}
        return Inputs(
            self._frame.iloc[:, [self._places[n] for n in self._setup["features"][model.name]]],
            self._target,
            arguments,
            self._labels,
            len(self._classes),
            sorted(outputs, reverse=True),
            train_scores=bool(self._request.get("train_scores")) and not final_test,
        )

    def splits(self, final_test: bool) -> Iterator[Split]:
        """Made as they are asked for: all of leave-one-out's would be the rows squared."""
        rows, set_aside = self._rows["row"].to_numpy(), self._rows["final_test"].to_numpy()
        validated = rows[~set_aside]
        if final_test:
            yield 0, validated, rows[set_aside]
        elif self._setup["trains_on_rest"]:
            for fold, test in enumerate(self._tests):
                is_tested = np.zeros(len(self._frame), dtype=bool)
                is_tested[test] = True
                yield fold, validated[~is_tested[validated]], test
        else:
            count = max(1, ROWS_PER_DOWNLOAD // len(validated))
            for first in range(0, self.folds, count):
                listed = self._download("splits", fold=first, count=count)
                is_test = listed["role"] == "test"
                sides = _by_fold(listed[~is_test]), _by_fold(listed[is_test])
                yield from zip(range(first, first + count), *sides, strict=False)

    @cached_property
    def _tests(self) -> list[Any]:
        return _by_fold(self._download("splits", role="test"))

    def records(
        self, model: OwnModel, folds: Iterable[tuple[int, float, dict[str, Outputs]]]
    ) -> pd.DataFrame:
        """What to post."""
        sides = [
            {"fold": fold, "fit_seconds": seconds, "role": role == "train", **outputs}
            for fold, seconds, by_role in folds
            for role, outputs in by_role.items()
        ]
        sizes = [len(side["row"]) for side in sides]
        columns: Json = {
            name: np.repeat([side[name] for side in sides], sizes)
            for name in ("fold", "fit_seconds", "role")
        }
        columns["role"] = pd.Categorical.from_codes(columns["role"].astype(int), ["test", "train"])
        for name in ("row", "predicted", "proba", "decision"):
            if all(name in side for side in sides):
                columns[name] = np.concatenate([side[name] for side in sides])
        if model.threshold is not None:
            positive = self._classes.index(self._request["dataset"]["positive_label"])
            is_positive = columns["proba"][:, positive] >= model.threshold
            columns["predicted"] = np.where(is_positive, positive, 1 - positive)
        if self._classes:
            columns["predicted"] = pd.Index(self._classes).take(columns["predicted"])
        for name in ("proba", "decision"):
            if name in columns and columns[name].ndim == 2:
                by_class = zip(self._classes, columns.pop(name).T, strict=True)
                columns |= {f"{name}_{label}": values for label, values in by_class}
        return pd.DataFrame(columns)


def _by_fold(listed: pd.DataFrame) -> list[Any]:
    starts = np.flatnonzero(np.diff(listed["fold"].to_numpy())) + 1
    return np.split(listed["row"].to_numpy(), starts)
