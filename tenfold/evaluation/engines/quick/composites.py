"""A transformer and those nested in it, without a Pipeline's or a ColumnTransformer's overhead."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from scipy import sparse

from tenfold.evaluation.engines.quick.drafts import Draft, Unread, finished, names_of
from tenfold.evaluation.engines.quick.transformers import QUICK_TRANSFORMERS, require
from tenfold.evaluation.engines.quick.vectorizers import QuickVectorizer, is_plain_vectorizer
from tenfold.evaluation.estimators import sklearn_compat, traits
from tenfold.evaluation.estimators.nesting import is_a, steps_of
from tenfold.evaluation.preprocessing.inputs import as_input
from tenfold_client.model.routing import dense

Transform = Callable[[Any], Any]
"""A fitted transformer. It takes and gives what `finished` takes."""


def fit_quickly(transformer: Any, values: Any, target: Any) -> tuple[Any, Transform]:
    """The training rows transformed, and the way to transform others. May fit `transformer`."""
    if not hasattr(transformer, "fit"):  # "passthrough"
        return values, lambda same: same
    if is_a(transformer, "Pipeline"):
        return _fit_in_turn([step for _, step in transformer.steps], values, target)
    gives_arrays = not sklearn_compat.gives_frames(transformer)
    is_table = isinstance(values, Unread) and values.can_be_picked
    if is_a(transformer, "ColumnTransformer") and is_table and gives_arrays:
        parts = column_parts(transformer, names_of(values.columns, values.features.data))
        if parts:
            return _fit_side_by_side(parts, transformer.sparse_threshold, values, target)
    if _are_documents(values) and gives_arrays:
        if is_plain_vectorizer(transformer):
            words = QuickVectorizer(transformer, values.features.data)
            return words.fit_transform(finished(values)), lambda o: words.transform(finished(o))
        if is_a(transformer, "FeatureUnion") and _takes_documents(transformer):
            parts = [(part, [0]) for _, part in transformer.transformer_list]
            return _fit_side_by_side(parts, inf, values, target)
    if is_a(transformer, *QUICK_TRANSFORMERS) and gives_arrays:
        quick = QUICK_TRANSFORMERS[type(transformer).__name__](transformer)
        draft = Draft.of(values, converted=quick.converts)
        if draft and quick.serves(draft):
            return quick.fit_transform(draft), lambda other: quick.transform(_draft(other))

    def given(some: Any) -> Any:
        reads_array = gives_arrays and is_a(transformer, *traits.IGNORES_NAMES)
        matrix = _as_array(some) if reads_array else finished(some)
        return matrix.copy() if sparse.issparse(matrix) else as_input(matrix, transformer)

    fitted = transformer.fit_transform(given(values), target.copy())
    return fitted, lambda other: transformer.transform(given(other))


def _are_documents(values: Any) -> bool:
    if not isinstance(values, Unread):
        return False
    given = values.features.data.given_as
    return values.is_flat or (given is not None and given.container == "series")


def _takes_documents(transformer: Any) -> bool:
    """Whether only vectorizers get its input, and it gives them no weights."""
    first = steps_of(transformer)[0]
    if is_a(first, "Pipeline") and first is not transformer:
        return _takes_documents(first)
    if is_a(first, "FeatureUnion"):
        parts = [part for _, part in first.transformer_list]
        return not first.transformer_weights and all(map(_takes_documents, parts))
    return is_a(first, *traits.VECTORIZERS)


def _draft(values: Any) -> Draft:
    draft = Draft.of(values, converted=True)
    assert draft is not None, "these rows are not of the training rows' kind"
    return draft


def _as_array(values: Any) -> Any:
    """Numbers skip the DataFrame."""
    are_numbers = isinstance(values, Unread) and all(each.is_numeric for each in values.columns)
    return finished((are_numbers and Draft.of(values)) or values)


def _fit_in_turn(steps: Sequence[Any], values: Any, target: Any) -> tuple[Any, Transform]:
    fitted = []
    for step in steps:
        values, transform = fit_quickly(step, values, target)
        fitted.append(transform)

    def in_turn(other: Any) -> Any:
        for transform in fitted:
            other = transform(other)
        return other

    return values, in_turn


def column_parts(composite: Any, names: Sequence[str | None]) -> list[tuple[Any, list[int]]] | None:
    """A ColumnTransformer's parts that give output, each with the positions of its columns.

    None if it weights them, or if a part's columns are anything but a list of distinct ones or a
    vectorizer's one.
    """
    places: dict[Any, int] = {name: at for at, name in enumerate(names)}
    places |= {at: at % len(names) for at in range(-len(names), len(names))}
    parts = []
    for _, part, columns in composite.transformers:
        if not isinstance(columns, str | int if _takes_documents(part) else list):
            return None
        if not isinstance(columns, list):
            columns = [columns]
        elif len(columns) == len(names) and isinstance(columns[0], bool):
            columns = np.flatnonzero(columns).tolist()
        found = [places[each] for each in columns if each in places and type(each) is not bool]
        if len(set(found)) < len(columns):
            return None
        parts.append((part, found))
    used = {at for _, found in parts for at in found}
    parts.append((composite.remainder, [at for at in range(len(names)) if at not in used]))
    kept = [(part, found) for part, found in parts if found and part != "drop"]
    is_unusual = composite.transformer_weights or _takes_documents(composite.remainder)
    return None if is_unusual else kept


def _fit_side_by_side(
    parts: Sequence[tuple[Any, list[int]]], sparse_threshold: float, train: Unread, target: Any
) -> tuple[Any, Transform]:
    def chosen(unread: Unread, part: Any, positions: list[int]) -> Unread:
        columns = [unread.columns[at] for at in positions]
        return replace(unread, columns=columns, is_picked=True, is_flat=_takes_documents(part))

    fitted = [fit_quickly(part, chosen(train, part, at), target) for part, at in parts]
    blocks = [_as_array(block) for block, _ in fitted]
    transforms = [transform for _, transform in fitted]
    cells = sum(np.prod(block.shape) for block in blocks)
    is_sparse = any(map(sparse.issparse, blocks)) and (
        sum(block.size for block in blocks) / cells < sparse_threshold
    )

    def side_by_side(other: Unread) -> Any:
        pairs = zip(transforms, parts, strict=True)
        return _stacked([_as_array(each(chosen(other, *part))) for each, part in pairs], is_sparse)

    return _stacked(blocks, is_sparse), side_by_side


def _stacked(blocks: Sequence[Any], is_sparse: bool) -> Any:
    require(all(block.ndim == 2 for block in blocks))
    dtypes = (kind for block in blocks for kind in getattr(block, "dtypes", ()))
    require(all(isinstance(kind, np.dtype) for kind in dtypes))  # Others may hold pandas' NA.
    if is_sparse:
        return sparse.hstack([_checked(block) for block in blocks]).tocsr()
    matrix = np.hstack([dense(block) for block in blocks])
    return Draft(matrix) if matrix.dtype == np.float64 and matrix.size else matrix


def _checked(block: Any) -> Any:
    from sklearn.utils import check_array

    is_fine = getattr(block, "dtype", None) == np.float64 and block.shape[1]
    return block if is_fine else check_array(block, accept_sparse=True, ensure_all_finite=False)
