"""Follows each column through explicit steps, for as long as the engines can reproduce them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import comb
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints, without_gaps
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.engines.quick import transformers as quick
from tenfold.evaluation.engines.quick.composites import column_parts
from tenfold.evaluation.engines.quick.drafts import (
    Draft,
    GivenColumn,
    Kind,
    Levels,
    finished,
    names_of,
)
from tenfold.evaluation.engines.shortcuts import fold_conditions
from tenfold.evaluation.engines.shortcuts.fold_conditions import Condition
from tenfold.evaluation.estimators import sklearn_compat
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.estimators.nesting import library_of
from tenfold.evaluation.preprocessing.inputs import KEPT_CELLS
from tenfold.evaluation.preprocessing.steps import SPARSE_BELOW_DENSITY
from tenfold.spec.models import Step

MOST_OFFSET = 1e3
"""In spreads. Further from 0, the rounding of a fill could show beside the column's spread."""
MOST_LEVELS_FOR_A_MODE = 1_000


class NoMatchError(Exception):
    """The steps do something that only fitting them would tell."""


def _need(condition: Any) -> None:
    if not condition:
        raise NoMatchError


@dataclass(frozen=True, eq=False)
class Lane:
    """One column, or one category's indicators, and what each fold is yet to do to it."""

    name: str | None
    """None once a later step cannot pick it by name."""
    values: Floats
    """As in a `GivenColumn`."""
    levels: Levels
    has_gaps: bool
    kind: Kind = "float"
    fill: str | None = None
    """`median` or `mean`."""
    indicators: tuple[Ints, int] | None = None
    """Each row's indicator, or -1 for a dropped level; and how many there are."""
    is_sparse: bool = False
    centred: bool = False
    scaled: bool = False

    @classmethod
    def of(cls, column: Column, data: Data) -> "Lane":
        kind, values, levels = GivenColumn.of(column, data)
        return cls(column.name, values, levels, bool(column.arrow.null_count), kind)

    @property
    def width(self) -> int:
        return self.indicators[1] if self.indicators else 1

    @property
    def is_fixed(self) -> bool:
        """Whether `values` are what the next step gets, on every fold."""
        return not (self.fill or self.indicators or self.centred or self.scaled)

    @property
    def is_complete(self) -> bool:
        """Whether it gives numbers, and none missing."""
        return bool(self.indicators) or (self.levels is None and not self.has_gaps)

    @property
    def codes(self) -> Ints:
        """In scikit-learn's order of levels, where missing is the last."""
        _need(not np.isinf(self.values).any())
        if self.levels is not None and not self.has_gaps:
            return without_gaps(self.values.astype(np.int64))[0]
        return np.unique(self.values, return_inverse=True)[1]

    @property
    def is_near_zero(self) -> bool:
        return bool(abs(np.nanmean(self.values)) < MOST_OFFSET * np.nanstd(self.values))


class MatchedSteps:
    """Raises `NoMatchError`, unless the estimator gets `lanes` as a dense matrix on each fold
    that meets the `conditions`."""

    def __init__(self, steps: Sequence[Step], data: Data) -> None:
        self.conditions: list[Condition] = []
        self.may_be_sparse = False
        self._table = [Lane.of(column, data) for column in data.features]
        _need(all(each.kind != "other" for each in self._table))
        self._names = names_of(data.features, data)
        untouched = {lane.name: lane for lane in self._table}
        blocks: list[list[Lane]] = []
        is_routed = False
        for step in steps:
            before, taken, after = _divided(blocks if step.columns else [], step.columns or [])
            if step.columns is None:
                given = self._joined(blocks, [*untouched.values()], is_routed)
                untouched = {}
            else:
                _need(all(name in taken or name in untouched for name in step.columns))
                _need(not any(each.indicators for each in taken.values()))
                given = [taken.get(name) or untouched.pop(name) for name in step.columns]
            blocks = [*before, self._through(build_transformer(step), given), *after]
            is_routed = step.columns is not None
        self.lanes = self._joined(blocks, [*untouched.values()], is_routed)
        _need(self.lanes and all(each.is_complete and not each.is_sparse for each in self.lanes))

    def _joined(self, blocks: list[list[Lane]], rest: list[Lane], is_routed: bool) -> list[Lane]:
        lanes = [*chain(*blocks), *rest]
        return self._stacked(lanes, SPARSE_BELOW_DENSITY) if is_routed else lanes

    def _stacked(self, lanes: list[Lane], sparse_threshold: float) -> list[Lane]:
        """A sparse matrix would send the estimator to another solver."""
        if not any(each.is_sparse for each in lanes):
            return lanes
        # A row has one entry for each lane, less its dropped levels. Lacking levels only helps.
        width = sum(each.width for each in lanes)
        _need(len(lanes) / width >= sparse_threshold)
        zeros = sum(each.indicators[0] < 0 for each in lanes if each.indicators)
        if np.any(zeros) and np.max(zeros) > (
            spare := len(lanes) - sparse_threshold * width - 1e-9
        ):
            self.conditions.append(fold_conditions.has_mean_under(np.asarray(zeros), spare))
            self.may_be_sparse = True
        return [replace(each, is_sparse=False) for each in lanes]

    def _through(self, transformer: Any, lanes: list[Lane]) -> list[Lane]:
        if not hasattr(transformer, "fit"):  # "passthrough"
            return lanes
        _need(library_of(type(transformer)) == "sklearn")
        _need(not any(each.is_sparse for each in lanes))
        match type(transformer).__name__:
            case "Pipeline":
                for _, step in transformer.steps:
                    lanes = self._through(step, lanes)
                return _nameless(lanes)
            case "ColumnTransformer":
                return _nameless(self._side_by_side(transformer, lanes))
            case "StandardScaler":
                _need(all(each.is_complete and not (each.centred or each.scaled) for each in lanes))
                scaling = {"centred": transformer.with_mean, "scaled": transformer.with_std}
                return [replace(each, **scaling) for each in lanes]
            case "SimpleImputer":
                kinds = [None if each.indicators else each.levels for each in lanes]
                _need(quick.is_plain_imputer(transformer, kinds))
                _need(_can_hold_a_fill(transformer, {each.kind for each in lanes}))
                return [self._imputed(transformer, each) for each in lanes]
            case "OneHotEncoder":
                _need(quick.is_plain_one_hot(transformer))
                _need(not (transformer.sparse_output and sklearn_compat.gives_frames(transformer)))
                return [self._one_hot(transformer, each) for each in lanes]
            case "OrdinalEncoder":
                return self._ordinal(transformer, lanes)
            case "MinMaxScaler" | "MaxAbsScaler":
                return self._scaled_by_extremes(transformer, lanes)
            case "PolynomialFeatures":
                _need(all(each.is_fixed and each.is_complete for each in lanes))
                degree = int(np.max(transformer.degree))
                columns = _fitted_once(transformer, lanes, comb(len(lanes) + degree, degree))
                return [Lane(None, each, None, has_gaps=False) for each in columns]
        raise NoMatchError

    def _side_by_side(self, composite: Any, lanes: list[Lane]) -> list[Lane]:
        _need(lanes == self._table)  # Only these still have their names, and their own types.
        parts = column_parts(composite, self._names) or []
        blocks = [self._through(part, [lanes[at] for at in found]) for part, found in parts]
        used = [at for _, found in parts for at in found]
        # Names that repeat are an error in a DataFrame.
        _need(
            blocks and (len(set(used)) == len(used) or not sklearn_compat.gives_frames(composite))
        )
        return self._stacked([*chain(*blocks)], composite.sparse_threshold)

    def _imputed(self, imputer: Any, lane: Lane) -> Lane:
        if not lane.has_gaps:
            return replace(lane)
        missing = np.isnan(lane.values)
        _need(lane.is_fixed and not missing.all() and not np.isinf(lane.values).any())
        if imputer.strategy in ("median", "mean"):
            _need(imputer.strategy == "median" or lane.is_near_zero)
            return replace(lane, has_gaps=False, fill=imputer.strategy)
        values, levels = lane.values.copy(), lane.levels
        if imputer.strategy == "constant":
            levels, fill = quick.constant_fill(imputer, values, levels)
            _need(np.isfinite(fill))
            self.conditions.append(fold_conditions.has_any(~missing))
        else:
            fill, codes = quick.most_frequent(values), np.where(missing, -1, lane.codes)
            _need(codes.max() < MOST_LEVELS_FOR_A_MODE)
            self.conditions.append(fold_conditions.keeps_the_mode(codes))
        values[missing] = fill
        return replace(lane, values=values, levels=levels, has_gaps=False)

    def _one_hot(self, encoder: Any, lane: Lane) -> Lane:
        _need(lane.is_fixed)
        codes = lane.codes
        levels = int(codes.max()) + 1
        dropped = int(quick.drops_first(encoder, levels))
        if not quick.ignores_unseen(encoder):
            self.conditions.append(fold_conditions.has_every_level(codes))
        indicators = codes - dropped, levels - dropped
        return replace(lane, indicators=indicators, has_gaps=False, is_sparse=encoder.sparse_output)

    def _ordinal(self, encoder: Any, lanes: list[Lane]) -> list[Lane]:
        groups_rare = encoder.min_frequency is not None or encoder.max_categories is not None
        _need(not groups_rare and all(each.is_fixed and not each.has_gaps for each in lanes))
        if isinstance(encoder.categories, str):
            self.conditions += [fold_conditions.has_every_level(each.codes) for each in lanes]
        columns = _fitted_once(encoder, lanes, len(lanes))
        _need(np.isfinite(columns).all())
        pairs = zip(lanes, columns, strict=True)
        return [replace(lane, values=values, levels=None) for lane, values in pairs]

    def _scaled_by_extremes(self, scaler: Any, lanes: list[Lane]) -> list[Lane]:
        """A median or a mean lies between the extremes, and is scaled along with them."""
        for lane in lanes:
            _need(lane.is_complete and replace(lane, fill=None).is_fixed)
            _need(lane.is_fixed or lane.is_near_zero)
        columns = _fitted_once(scaler, lanes, len(lanes))
        for lane in lanes:
            ends = np.nanmin(lane.values), np.nanmax(lane.values)
            self.conditions += [fold_conditions.has_any(lane.values == each) for each in ends]
        return [replace(lane, values=values) for lane, values in zip(lanes, columns, strict=True)]


def _can_hold_a_fill(imputer: Any, kinds: set[Kind]) -> bool:
    """A mean or a median makes floats of the columns. Other fills must suit their dtype."""
    is_fraction = imputer.strategy == "constant" and isinstance(imputer.fill_value, float)
    is_suited = kinds <= {"float", "integer", "text"} and not (is_fraction and "float" not in kinds)
    return imputer.strategy in ("mean", "median") or is_suited


def _fitted_once(transformer: Any, lanes: list[Lane], most_columns: int) -> Floats:
    """Its output for the whole table, by column."""
    _need(len(lanes[0].values) * most_columns <= KEPT_CELLS)
    levels = [each.levels for each in lanes]
    matrix = np.column_stack([each.values for each in lanes])
    given = finished(Draft.of_columns(matrix, levels))
    try:
        with warnings.catch_warnings(action="error"):
            output = np.asarray(transformer.fit_transform(given))
    except (ValueError, TypeError, Warning):
        raise NoMatchError from None
    _need(output.dtype == np.float64)
    return np.ascontiguousarray(output.T)


def _nameless(lanes: list[Lane]) -> list[Lane]:
    return [replace(each, name=None) for each in lanes]


def _divided(
    blocks: list[list[Lane]], columns: list[str]
) -> tuple[list[list[Lane]], dict[str | None, Lane], list[list[Lane]]]:
    """As `Routing` has it: what comes before a step's output, its input, and what comes after."""
    before: list[list[Lane]] = []
    taken: dict[str | None, Lane] = {}
    after: list[list[Lane]] = []
    wanted = set(columns)
    for block in blocks:
        taken |= {each.name: each for each in block if each.name in wanted}
        (after if taken else before).append([each for each in block if each.name not in wanted])
    return before, taken, after
