"""Giving a table's columns their roles."""

import json
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.core.target import (
    check_target,
    classes_of,
    infer_task,
    positive_class,
    refuse_ambiguous_label,
)
from tenfold.evaluation.preprocessing.given_as import checked_given_as
from tenfold.evaluation.preprocessing.identifiers import identifiers_among
from tenfold.evaluation.splitters.predefined import NEVER_TESTED
from tenfold.spec.cv import Auto, FoldOptions, Predefined, TimeSeries, splits_by_time
from tenfold.spec.names import ColumnNames
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest


def with_true_names(request: JobRequest, table: Any) -> JobRequest:
    """The request, with each column spelled as the table spells it.

    Refusals that only a new job should meet belong here: `load_data` also opens finished jobs.
    """
    names = ColumnNames(table.column_names)
    matched: dict[str, Any] = {}

    def each_matched(listed: list[str], pointer: str) -> list[str]:
        return [names.match(name, f"{pointer}/{at}") for at, name in enumerate(listed)]

    for role in ("target", "group", "time", "series", "weight"):
        if (name := getattr(request.dataset, role)) is not None:
            matched[role] = names.match(name, f"/dataset/{role}")
            if role != "target" and matched[role] == matched["target"]:
                detail = f"{name!r} is the target, so it cannot also be the {role}."
                raise TenfoldError("conflicting_roles", detail, f"/dataset/{role}")
    if "series" in matched and matched["series"] == matched["time"]:
        detail = f"{matched['time']!r} is the time, so it cannot also be the series."
        raise TenfoldError("conflicting_roles", detail, "/dataset/series")
    for role in ("features", "exclude"):
        if (listed := getattr(request.dataset, role)) is not None:
            matched[role] = list(dict.fromkeys(each_matched(listed, f"/dataset/{role}")))
    if matched["target"] in matched.get("features", ()):
        detail = f"{matched['target']!r} is the target. Take it out of features."
        raise TenfoldError("conflicting_roles", detail, "/dataset/features")
    refuse_ambiguous_label(table, matched["target"])
    cv = request.cv
    if isinstance(cv, Predefined):
        cv = cv.model_copy(update={"column": names.match(cv.column, "/cv/column")})
    if isinstance(cv, FoldOptions) and cv.copies_differ_in:
        differing = each_matched(cv.copies_differ_in, "/cv/copies_differ_in")
        cv = cv.model_copy(update={"copies_differ_in": differing})
    dataset = request.dataset.model_copy(update=matched)
    return request.model_copy(update={"dataset": dataset, "cv": cv})


def _role_columns(request: JobRequest) -> set[str | None]:
    ref = request.dataset
    fold_column = request.cv.column if isinstance(request.cv, Predefined) else None
    return {ref.target, ref.group, ref.time, ref.weight, fold_column}


def unused_columns(request: JobRequest, data: Data, table: Any) -> list[Column]:
    """Those that are neither features nor given a role, on the rows of `data`."""
    used = _role_columns(request).union(column.name for column in data.features)
    columns = [Column.of(table, name) for name in table.column_names if name not in used]
    return columns if len(data) == table.num_rows else [each.take(data.rows) for each in columns]


def _feature_names(request: JobRequest, table: Any) -> list[str]:
    left_out = _role_columns(request).union(request.dataset.exclude or ())
    names = request.dataset.features or [n for n in table.column_names if n not in left_out]
    if not names:
        detail = "No column is left to predict from. Check exclude, and the file's delimiter."
        raise TenfoldError("no_features", detail, "/dataset")
    return names


def is_readable(table: Any, name: str) -> bool:
    return b"problem" not in table.field(name).metadata


def _refuse_unreadable(table: Any, name: str) -> None:
    """A column that the reader could not settle blocks only the jobs that use it."""
    if stored := table.field(name).metadata.get(b"problem"):
        problem = json.loads(stored)
        detail = f"{problem['detail']} Or leave {name!r} out of the job."
        raise TenfoldError(problem["code"], detail, "/dataset")


def _refuse_rows(bad: Bools, column: Column, role: str, fault: str, rows: Ints) -> None:
    if bad.any():
        detail = (
            f"The {role} column {column.name!r} is {fault} in {bad.sum():,} of its rows, first in "
            f"row {rows[bad.argmax()]} (counting data rows from 0). Correct or remove them."
        )
        raise TenfoldError(f"invalid_{role}", detail, f"/dataset/{role}")


def _codes(column: Column, role: str, rows: Ints) -> Ints:
    if role == "time" and column.type not in ("number", "datetime"):
        detail = (
            f"The time column {column.name!r} is read as {column.type}, which has no order in "
            "time. It must hold dates or numbers: set read.date_format or read.types."
        )
        raise TenfoldError("invalid_time", detail, "/dataset/time")
    _refuse_rows(column.codes < 0, column, role, "empty", rows)
    return column.codes


def _weights(column: Column, rows: Ints) -> Floats:
    if column.type != "number":
        detail = f"The weight column {column.name!r} is read as {column.type}, not as numbers."
        raise TenfoldError("invalid_weight", detail, "/dataset/weight")
    weights = column.numbers
    unusable = ~np.isfinite(weights) | (weights < 0)
    _refuse_rows(unusable, column, "weight", "empty, negative or infinite", rows)
    if not weights.any():
        _refuse_rows(weights == 0, column, "weight", "zero", rows)
    return weights


def _fold_codes(column: Column) -> Ints:
    if column.type != "number":
        return column.codes
    return np.where(column.numbers == -1, NEVER_TESTED, column.codes)


def _left_out(features: tuple[Column, ...], target: Column) -> frozenset[str]:
    identifiers = identifiers_among(features, target)
    return identifiers if len(identifiers) < len(features) else frozenset()


def needed_columns(request: JobRequest) -> dict[str, str]:
    """By role, the columns in which an empty cell leaves its row out."""
    roles = ("target", "group", "time") if request.skip_empty_group_or_time else ("target",)
    return {role: name for role in roles if (name := getattr(request.dataset, role))}


def _usable_rows(request: JobRequest, table: Any) -> Ints:
    usable = np.ones(table.num_rows, dtype=np.bool_)
    for role, name in needed_columns(request).items():
        usable &= pc.is_valid(table[name]).to_numpy(zero_copy_only=False)
        if not usable.any():
            code = "unsuitable_target" if role == "target" else f"invalid_{role}"
            detail = f"The {role} {name!r} is empty in every row. Choose another column."
            raise TenfoldError(code, detail, f"/dataset/{role}")
    return np.flatnonzero(usable)


def load_data(request: JobRequest, table: Any) -> Data:
    """The rows that have a target. The request's names must be the table's own."""
    ref, cv = request.dataset, request.cv
    rows = _usable_rows(request, table)

    def column(name: str) -> Column:
        _refuse_unreadable(table, name)
        whole = Column.of(table, name)
        return whole if len(rows) == table.num_rows else whole.take(rows)

    target = column(ref.target)
    if target.type == "number":
        _refuse_rows(np.isinf(target.numbers), target, "target", "infinite", rows)
    task = request.task or infer_task(target)
    check_target(target, task)
    classes = classes_of(target) if task == "classification" else ()
    features = tuple(map(column, _feature_names(request, table)))
    weight = _weights(column(ref.weight), rows) if ref.weight else None
    unit = float(weight.mean()) if weight is not None and request.normalize_weights else None
    time = column(ref.time) if ref.time else None
    return Data(
        task=task,
        features=features,
        left_out=frozenset() if ref.features else _left_out(features, target),
        y=target.codes if classes else target.numbers,
        rows=rows,
        classes=classes,
        positive=positive_class(target, classes, ref.positive_label),
        weight=weight,
        weight_unit=unit,
        missing_indicators=request.missing_indicators is not False,
        aim_at_positive_label=request.aim_at_positive_label is not False,
        given_as=checked_given_as(request, features),
        group=_codes(column(ref.group), "group", rows) if ref.group else None,
        time=_codes(time, "time", rows) if time else None,
        is_in_time_order=time is None and splits_by_time(cv, has_time=False),
        gap=cv.gap if isinstance(cv, Auto | TimeSeries) else 0,
        dates=time.levels if time and time.type == "datetime" else None,
        series=_codes(column(ref.series), "series", rows) if ref.series else None,
        predefined=_fold_codes(column(cv.column)) if isinstance(cv, Predefined) else None,
    )
