"""Explicit preprocessing steps, fitted on one fold.

Steps with `columns` give what one ColumnTransformer would: their outputs in the order of the
steps, then the columns that no step has touched.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.estimators.allowed import VECTORIZERS
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.estimators.nesting import is_a, reads_names
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.preprocessing.raw import as_input, raw_rows
from tenfold.evaluation.preprocessing.scaling import standardize
from tenfold.spec.models import Step

_SPARSE_BELOW_DENSITY = 0.3  # ColumnTransformer's default.


@dataclass(frozen=True)
class _Block:
    """Adjacent columns, on both sides of a fold."""

    train: Any
    test: Any
    origins: Sequence[frozenset[str]] = ()
    """The dataset's columns that each was made from. Kept only while a later step needs it."""

    def in_order_of(self, columns: Sequence[str]) -> "_Block":
        places = {name: at for at, name in enumerate(columns)}
        first = {origin: min(places[name] for name in origin) for origin in set(self.origins)}
        return self.select(np.argsort([first[each] for each in self.origins], kind="stable"))

    def select(self, at: Ints) -> "_Block":
        if np.array_equal(at, np.arange(len(self.origins))):
            return self
        train, test = (getattr(side, "iloc", side)[:, at] for side in (self.train, self.test))
        return _Block(train, test, [self.origins[each] for each in at])


class Steps:
    def __init__(self, steps: Sequence[Step], data: Data, seed: int, *, named: bool) -> None:
        self._data, self._named = data, named
        self._columns = [step.columns for step in steps]
        self._templates = [Template(build_transformer(step), data, seed) for step in steps]
        self._by_name = [reads_names(each.prototype) for each in self._templates]

    def __call__(self, train: Ints, test: Ints) -> tuple[Any, Any]:
        def raw(columns: Sequence[Column], named: bool) -> list[_Block]:
            if not columns:
                return []
            sides = [raw_rows(self._data, columns, rows, named=named) for rows in (train, test)]
            return [_Block(sides[0], sides[1], [frozenset([each.name]) for each in columns])]

        made: list[_Block] = []
        untouched = {column.name: column for column in self._data.features}
        stacked = False
        for at, columns in enumerate(self._columns):
            before, taken, after = _divide(made, columns)
            fresh = [untouched.pop(name) for name in columns or [*untouched] if name in untouched]
            given = _join(taken + raw(fresh, self._by_name[at]), stacked=stacked and not columns)
            given = given.in_order_of(columns) if columns else given
            made = [*before, self._apply(at, given, train), *after]
            stacked = columns is not None
        whole = _join(made + raw([*untouched.values()], self._named), stacked=stacked)
        return whole.train, whole.test

    def _apply(self, at: int, given: _Block, rows: Ints) -> _Block:
        transformer = self._templates[at].for_rows(rows)
        train, test = as_input(given.train, transformer), as_input(given.test, transformer)
        if _is_plain_scaling(transformer, train, test):
            standardize(train, test)
            return _Block(train, test, given.origins)
        if is_a(transformer, *VECTORIZERS):
            train, test = _documents(train), _documents(test)
        train = transformer.fit_transform(train, self._templates[at].target(rows))
        test = transformer.transform(test)
        if not any(self._columns[at + 1 :]):
            return _Block(train, test)
        return _Block(train, test, _origins(transformer, given, train.shape[1]))


def _documents(values: Any) -> list[str]:
    if values.shape[1] != 1:
        raise ValueError(f"A vectorizer takes one column, and was given {values.shape[1]}.")
    return [each if isinstance(each, str) else "" for each in np.asarray(values)[:, 0]]


def _is_plain_scaling(transformer: Any, *sides: Any) -> bool:
    return (
        is_a(transformer, "StandardScaler")
        and transformer.with_mean
        and transformer.with_std
        and all(isinstance(side, np.ndarray) and side.dtype == np.float64 for side in sides)
        and all(side.size and side.flags.owndata and np.isfinite(side.sum()) for side in sides)
    )


def _origins(transformer: Any, given: _Block, width: int) -> list[frozenset[str]]:
    """An output that keeps an input's name is still that column. Others stem from them all."""
    everything = frozenset().union(*given.origins)
    if is_a(transformer, "FunctionTransformer") and width == len(given.origins):
        return list(given.origins)
    if not hasattr(transformer, "get_feature_names_out") or is_a(transformer, *VECTORIZERS):
        return [everything] * width
    names = getattr(
        transformer, "feature_names_in_", [f"x{at}" for at in range(len(given.origins))]
    )
    by_name = dict(zip(names, given.origins, strict=True))
    return [by_name.get(name, everything) for name in transformer.get_feature_names_out(names)]


def _divide(
    blocks: list[_Block], columns: list[str] | None
) -> tuple[list[_Block], list[_Block], list[_Block]]:
    """What comes before a step's output, what the step takes, and what comes after."""
    if columns is None:
        return [], blocks, []
    wanted = frozenset(columns)
    before: list[_Block] = []
    taken: list[_Block] = []
    after: list[_Block] = []
    for block in blocks:
        touched = {origin for origin in set(block.origins) if origin & wanted}
        chosen = np.array([origin in touched for origin in block.origins], dtype=bool)
        if mixed := [origin for origin in touched if origin - wanted]:
            raise ValueError(
                f"An earlier step merged the columns {sorted(mixed[0])}, so a step on "
                f"{columns} must name all of them or none."
            )
        if any(chosen):
            taken.append(block.select(np.flatnonzero(chosen)))
        if not all(chosen):
            (after if taken else before).append(block.select(np.flatnonzero(~chosen)))
    return before, taken, after


def _join(blocks: Sequence[_Block], *, stacked: bool) -> _Block:
    """`stacked`: these are a ColumnTransformer's outputs, which stay sparse only if mostly 0."""
    if len(blocks) == 1 and not (stacked and sparse.issparse(blocks[0].train)):
        return blocks[0]
    trains, tests = [block.train for block in blocks], [block.test for block in blocks]
    origins = [origin for block in blocks for origin in block.origins]
    cells = sum(part.shape[0] * part.shape[1] for part in trains)
    stored = sum(part.size for part in trains)
    if stored < _SPARSE_BELOW_DENSITY * cells:
        return _Block(_sparse_stack(trains), _sparse_stack(tests), origins)
    return _Block(_dense_stack(trains), _dense_stack(tests), origins)


def _sparse_stack(parts: Sequence[Any]) -> Any:
    numeric = [part if sparse.issparse(part) else np.asarray(part, dtype=float) for part in parts]
    return sparse.hstack(numeric).tocsr()


def _dense_stack(parts: Sequence[Any]) -> Any:
    return np.hstack([part.toarray() if sparse.issparse(part) else part for part in parts])
