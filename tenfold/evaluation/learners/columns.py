"""Whether a model's steps and estimator suit the columns that they will be given."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from tenfold.evaluation.core.candidates import columns_seen, own_data
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.nesting import (
    is_a,
    is_sampler,
    library_of,
    picks_by_name,
    reads_names,
    receivers,
    steps_of,
    walk,
)
from tenfold.evaluation.estimators.registry import names_a_sampler
from tenfold.evaluation.learners.booster_checks import (
    check_level_counts,
    check_positions,
    native_categories,
)
from tenfold.evaluation.preprocessing.auto import plan_of
from tenfold.spec.models import ModelSpec
from tenfold.spec.names import ColumnNames, suggestion
from tenfold.spec.problem import TenfoldError

_ENCODE = 'Use preprocess "auto", encode these columns in an earlier step, or exclude them.'
_MONOTONIC = ("monotonic_cst", "monotone_constraints")
_BY_POSITION = (
    *_MONOTONIC,
    "interaction_cst",
    "interaction_constraints",
    "categorical_features",
    "cat_features",
)


def with_true_names(model: ModelSpec, data: Data, pointer: str) -> ModelSpec:
    model = _with_own_columns(model, data, pointer)
    if isinstance(model.preprocess, str):
        return model
    known = ColumnNames(column.name for column in own_data(model, data).features)
    steps = []
    for at, step in enumerate(model.preprocess):
        where = f"{pointer}/preprocess/{at}/columns"
        named = [known.match(name, f"{where}/{i}") for i, name in enumerate(step.columns or [])]
        if len(set(named)) < len(named):
            raise TenfoldError("duplicate_column", f"{named} names a column twice.", where)
        steps.append(step.model_copy(update={"columns": named or None}))
    return model.model_copy(update={"preprocess": steps})


def _with_own_columns(model: ModelSpec, data: Data, pointer: str) -> ModelSpec:
    if model.features is None and not model.exclude:
        return model
    known = ColumnNames(column.name for column in data.features)
    for key in ("features", "exclude"):
        if listed := getattr(model, key):
            named = [known.match(n, f"{pointer}/{key}/{i}") for i, n in enumerate(listed)]
            model = model.model_copy(update={key: list(dict.fromkeys(named))})
    if not columns_seen(model, data):
        detail = "This model's features and exclude leave it no column to predict from."
        if ids := own_data(model, data).left_out:
            detail += f" {sorted(ids)} are left out as ids, unless features lists them."
        raise TenfoldError("no_features", detail, pointer)
    return model


def check_columns(
    model: ModelSpec, transformers: Sequence[Any], estimator: Any, data: Data, pointer: str
) -> None:
    """`transformers` are those of `preprocess`, and then of `resample`."""
    where, data = f"{pointer}/preprocess", own_data(model, data)
    if model.preprocess == "auto":
        for built in (*transformers, estimator):
            _check_positions_survive(built, data, where)
        _check_signs(estimator, data, where)
        for part in receivers(estimator):
            check_positions(part, len(data.features), f"{pointer}/params")
        return
    _check_named_columns(transformers[0] if transformers else estimator, data, where)
    is_sparse = data.given_as is not None and data.given_as.is_sparse
    labelled = [each.name for each in data.features if not (each.is_numeric or is_sparse)]
    steps = [*([] if model.preprocess == "none" else model.preprocess), *(model.resample or ())]
    for at, (step, transformer) in enumerate(zip(steps, transformers, strict=True)):
        wanted = set(step.columns or labelled)
        given = [name for name in labelled if name in wanted]
        width = len(step.columns or ()) or (1 if at else len(data.features))
        if is_a(transformer, *traits.VECTORIZERS) and (width > 1 or not (given or at)):
            detail = f"{step.transformer} takes exactly one column, of text. Name it in columns."
            raise TenfoldError("invalid_step", detail, f"{where}/{at}")
        if is_sampler(transformer):
            _check_sampler_input(transformer, given, where)
        elif _may_encode(transformer):
            labelled = [name for name in labelled if name not in wanted]
        elif given and not is_a(transformer, *traits.PASSES_LABELS_THROUGH):
            raise _not_numbers(step.transformer, given, f"{where}/{at}")
    for sampler in takewhile(is_sampler, steps_of(estimator)):
        _check_sampler_input(sampler, labelled, where)
    if not (raw := given_raw_columns(model, estimator)):
        _check_no_column_is_named(estimator, where)
    taken = []
    for part in raw:
        check_positions(part, len(data.features), f"{pointer}/params")
        taken.append(native_categories(part, data, f"{pointer}/params"))
        check_level_counts(part, [each for each in data.features if each.name in taken[-1]], where)
    labelled = [name for name in labelled if not (taken and all(name in each for each in taken))]
    if labelled and ((taken and all(taken)) or not _may_encode(estimator)):
        raise _not_numbers(str(model.estimator), labelled, where)


def given_raw_columns(model: ModelSpec, estimator: Any) -> list[Any]:
    """The parts of the estimator that get the table's columns as they are."""
    steps = [] if model.preprocess == "none" else model.preprocess
    if steps == "auto" or any(not names_a_sampler(step.transformer) for step in steps):
        return []
    return receivers(estimator)


def _check_no_column_is_named(estimator: Any, pointer: str) -> None:
    """After steps, a name in a booster's constraints would be taken for another column."""
    for part, _ in walk(estimator):
        groups = getattr(part, "interaction_constraints", None) or ()
        if isinstance(getattr(part, "monotone_constraints", None), dict) or any(
            isinstance(each, str) for group in groups if isinstance(group, list) for each in group
        ):
            detail = "A constraint names columns, but steps come first. Give their positions."
            raise TenfoldError("columns_moved", detail, pointer)


def _check_sampler_input(sampler: Any, labelled: list[str], pointer: str) -> None:
    if labelled and not is_a(sampler, *traits.SAMPLES_LABELS):
        remedy = 'Put it in the model\'s resample, which follows preprocess "auto", or use SMOTENC.'
        raise _not_numbers(type(sampler).__name__, labelled, pointer, remedy)


def _may_encode(built: Any) -> bool:
    return reads_names(built) or any(
        is_a(part, *traits.ENCODES_LABELS, *traits.DUMMIES) or library_of(type(part)) == "plugin"
        for part, _ in walk(built)
    )


def _not_numbers(
    receiver: str, columns: list[str], pointer: str, remedy: str = _ENCODE
) -> TenfoldError:
    shown = ", ".join(map(repr, columns[:10])) + (" and others" if len(columns) > 10 else "")
    detail = f"{receiver} takes numbers, but would be given {shown}. {remedy}"
    return TenfoldError("non_numeric_columns", detail, pointer)


def _check_named_columns(first: Any, data: Data, pointer: str) -> None:
    """The columns that a leading ColumnTransformer picks, which it matches exactly."""
    first = receivers(first)[0] if is_a(first, "Pipeline") else first
    known = dict.fromkeys(column.name for column in data.features)
    for name, _, columns in first.transformers if is_a(first, "ColumnTransformer") else ():
        for column in columns if isinstance(columns, list) else [columns]:
            if isinstance(column, str) and column not in known:
                detail = (
                    f"{name!r} picks {column!r}, which is no feature. {suggestion(column, known)}"
                )
                raise TenfoldError("unknown_column", detail, pointer)


def _check_positions_survive(estimator: Any, data: Data, pointer: str) -> None:
    """`auto` drops, adds and reorders columns, so a parameter could refer to the wrong one."""
    refers = any(
        isinstance(value, list | tuple | dict)
        for part, _ in walk(estimator)
        for value in (getattr(part, name, None) for name in _BY_POSITION)
    )
    if picks_by_name(estimator) or (refers and not _keeps_positions(data)):
        detail = (
            'This estimator refers to columns by name or position, which preprocess "auto" '
            'changes. Set preprocess to "none" or to steps.'
        )
        if data.left_out:
            detail += f" It leaves out {sorted(data.left_out)}, unless dataset.features is given."
        raise TenfoldError("columns_moved", detail, pointer)


def _keeps_positions(data: Data) -> bool:
    plain = all(column.type in ("number", "boolean") for column in data.features)
    return plain and len(plan_of(data).numbers) == len(data.features)


def free_added_columns(estimator: Any, own: int, width: int) -> None:
    """Missing indicators follow the table's `own` columns, and get no monotonic constraint."""
    for part, _ in walk(estimator):
        for name in _MONOTONIC:
            signs = getattr(part, name, None)
            if isinstance(signs, list | tuple) and len(signs) == own:
                part.set_params(**{name: type(signs)([*signs, *[0] * (width - own)])})


def _check_signs(estimator: Any, data: Data, pointer: str) -> None:
    if not is_a(estimator, *traits.REFUSES_NEGATIVES):
        return
    plan = plan_of(data)
    if plan.numbers or plan.target_encoded or plan.texts:
        detail = (
            f'{type(estimator).__name__} takes no negative values, and preprocess "auto" centres '
            'numbers on 0. Use "none", or steps such as MinMaxScaler or CountVectorizer.'
        )
        raise TenfoldError("negative_features", detail, pointer)
