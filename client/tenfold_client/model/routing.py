"""How a table's columns pass through explicit preprocessing steps.

Steps with `columns` give what one ColumnTransformer would: their outputs in the order of the
steps, then the columns that no step has touched. A Pipeline cannot route them: it has no table
that holds one step's sparse output beside labels that a later step will encode.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

SPARSE_BELOW_DENSITY = 0.3  # ColumnTransformer's default.


@dataclass(frozen=True)
class _ColumnBlock:
    """Adjacent columns."""

    values: Any
    origins: Sequence[frozenset[str]] = ()
    """The dataset's columns that each was made from. Kept only while a later step needs it."""

    def in_order_of(self, columns: Sequence[str]) -> "_ColumnBlock":
        places = {name: at for at, name in enumerate(columns)}
        first = {origin: min(places[name] for name in origin) for origin in set(self.origins)}
        return self.select(np.argsort([first[each] for each in self.origins], kind="stable"))

    def select(self, at: NDArray[np.intp]) -> "_ColumnBlock":
        if np.array_equal(at, np.arange(len(self.origins))):
            return self
        values = getattr(self.values, "iloc", self.values)[:, at]
        return _ColumnBlock(values, [self.origins[each] for each in at])


@dataclass(frozen=True)
class RoutedStep:
    transformer: Any
    columns: list[str] | None
    by_name: bool
    """Whether it picks columns by name, and so takes a DataFrame."""
    vectorizes: bool


Read = Callable[[list[str], bool], Any]
"""Gives some of the table's columns: as a DataFrame if asked to, or if any holds labels."""
Apply = Callable[[int, Any], Any]
"""Gives the output of the step at this position."""


@dataclass
class Routing:
    features: list[str]
    steps: list[RoutedStep]
    named: bool
    """Whether the estimator picks columns by name."""
    is_sparse: dict[int, bool] = field(default_factory=dict)
    """For each step's input, and then the estimator's."""

    def run(self, read: Read, apply: Apply) -> Any:
        def raw(names: list[str], named: bool) -> list[_ColumnBlock]:
            origins = [frozenset([name]) for name in names]
            return [_ColumnBlock(read(names, named), origins)] if names else []

        made: list[_ColumnBlock] = []
        untouched = {name: name for name in self.features}
        stacked = False
        for at, step in enumerate(self.steps):
            columns = step.columns
            before, taken, after = _divide(made, columns)
            fresh = [untouched.pop(name) for name in columns or [*untouched] if name in untouched]
            given = self._join(at, taken + raw(fresh, step.by_name), stacked and not columns)
            given = given.in_order_of(columns) if columns else given
            values = apply(at, _documents(given.values) if step.vectorizes else given.values)
            is_traced = any(later.columns for later in self.steps[at + 1 :])
            origins = _origins(step, given, values.shape[1]) if is_traced else []
            made = [*before, _ColumnBlock(values, origins), *after]
            stacked = columns is not None
        rest = raw([*untouched], self.named)
        return self._join(len(self.steps), made + rest, stacked).values

    def _join(self, at: int, blocks: Sequence[_ColumnBlock], stacked: bool) -> _ColumnBlock:
        """`stacked`: these are a ColumnTransformer's outputs, sparse only if mostly 0."""
        parts = [block.values for block in blocks]
        if len(parts) == 1 and not (stacked and sparse.issparse(parts[0])):
            return blocks[0]
        cells = sum(part.shape[0] * part.shape[1] for part in parts)
        mostly_zero = sum(part.size for part in parts) < SPARSE_BELOW_DENSITY * cells
        # The training rows come first, and decide for all later ones.
        stack = _sparse_stack if self.is_sparse.setdefault(at, mostly_zero) else _dense_stack
        return _ColumnBlock(stack(parts), [origin for block in blocks for origin in block.origins])


@dataclass
class SavedSteps:
    """Fitted steps, as a transformer of a DataFrame."""

    routing: Routing
    need_dense: list[bool]

    def transform(self, frame: Any) -> Any:
        def read(names: list[str], named: bool) -> Any:
            part = frame[names]
            return part if named or any(part.dtypes != np.float64) else np.array(part, order="C")

        def apply(at: int, values: Any) -> Any:
            values = dense(values) if self.need_dense[at] else values
            return self.routing.steps[at].transformer.transform(values)

        return self.routing.run(read, apply)


def dense(values: Any) -> Any:
    return values.toarray() if sparse.issparse(values) else values


def with_plain_names(values: Any) -> Any:
    """LightGBM and XGBoost refuse some punctuation, so such a DataFrame's columns get numbers."""
    if all(str(name).isidentifier() for name in getattr(values, "columns", ())):
        return values
    return values.set_axis([f"x{at}" for at in range(values.shape[1])], axis="columns")


def _documents(values: Any) -> list[str]:
    if values.shape[1] != 1:
        raise ValueError(f"A vectorizer takes one column, and was given {values.shape[1]}.")
    return [each if isinstance(each, str) else "" for each in np.asarray(values)[:, 0]]


def _origins(step: RoutedStep, given: _ColumnBlock, width: int) -> list[frozenset[str]]:
    """An output that keeps an input's name is still that column. Others stem from them all."""
    transformer, everything = step.transformer, frozenset[str]().union(*given.origins)
    if type(transformer).__name__ == "FunctionTransformer" and width == len(given.origins):
        return list(given.origins)
    if not hasattr(transformer, "get_feature_names_out") or step.vectorizes:
        return [everything] * width
    names = getattr(
        transformer, "feature_names_in_", [f"x{at}" for at in range(len(given.origins))]
    )
    by_name = dict(zip(names, given.origins, strict=True))
    return [by_name.get(name, everything) for name in transformer.get_feature_names_out(names)]


def _divide(
    blocks: list[_ColumnBlock], columns: list[str] | None
) -> tuple[list[_ColumnBlock], list[_ColumnBlock], list[_ColumnBlock]]:
    """What comes before a step's output, what the step takes, and what comes after."""
    if columns is None:
        return [], blocks, []
    wanted = frozenset(columns)
    before: list[_ColumnBlock] = []
    taken: list[_ColumnBlock] = []
    after: list[_ColumnBlock] = []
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


def _sparse_stack(parts: Sequence[Any]) -> Any:
    numeric = [part if sparse.issparse(part) else np.asarray(part, dtype=float) for part in parts]
    return sparse.hstack(numeric).tocsr()


def _dense_stack(parts: Sequence[Any]) -> Any:
    return np.hstack([dense(part) for part in parts])
