"""Scores for each value, or range of values, of a column."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.metrics.scoring import score_folds
from tenfold.spec.base import Label
from tenfold.spec.diagnostics import Breakdown, Segment

MOST_NUMBERS = 20
RANGES = 10
MOST_LABELS = 50
OTHER, MISSING = MOST_LABELS, MOST_LABELS + 1


def _segment_of_numbers(numbers: Floats) -> tuple[Ints, bool]:
    """Each row's segment, and whether segments are ranges."""
    missing = np.isnan(numbers)
    ascending = np.sort(numbers[~missing])
    starts = np.unique(ascending)
    if binned := len(starts) > MOST_NUMBERS:
        cuts = ascending[np.arange(RANGES) * len(ascending) // RANGES]
        # A value that fills more than one range has one to itself.
        after_heavy = np.searchsorted(starts, cuts[1:][cuts[1:] == cuts[:-1]], "right")
        starts = np.union1d(cuts, starts[after_heavy[after_heavy < len(starts)]])
    return np.where(missing, MISSING, np.searchsorted(starts[1:], numbers, "right")), binned


def _segment_of_labels(codes: Ints) -> Ints:
    counts = np.bincount(codes[codes >= 0])
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])
    segment_of = np.append(np.full(len(counts), OTHER), MISSING)
    segment_of[commonest] = np.arange(len(commonest))
    return segment_of[codes]


def _value(column: Column, row: int) -> Label:
    value: Label | datetime = column.arrow[row].as_py()
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _description(column: Column, segment: int, binned: bool, rows: Ints) -> dict[str, Any]:
    if segment in (OTHER, MISSING):
        return {"kind": "other" if segment == OTHER else "missing"}
    if not binned:
        return {"kind": "value", "value": _value(column, rows[0])}
    numbers = column.numbers[rows]
    low, high = (_value(column, rows[at]) for at in (numbers.argmin(), numbers.argmax()))
    return {"kind": "range", "low": low, "high": high}


def _regrouped(predictions: Predictions, at: Ints, starts: Ints) -> Predictions:
    """The predictions at these positions, as folds that begin at `starts`."""
    proba, decision = (
        None if a is None else a[at] for a in (predictions.proba, predictions.decision)
    )
    offsets = np.append(starts, len(at))
    rows, predicted = predictions.rows[at], predictions.predicted[at]
    return Predictions(np.arange(len(starts)), offsets, rows, predicted, proba, decision)


def _scores(
    data: Data, predictions: Predictions, at: Ints, metrics: Sequence[str]
) -> Iterator[tuple[str, float | None]]:
    """Pooled over the segment; but a ranking metric is the mean over its share of each fold."""
    fold_starts = np.unique(np.searchsorted(at, predictions.offsets))[:-1]
    by_fold = _regrouped(predictions, at, fold_starts)
    pooled = replace(by_fold, folds=by_fold.folds[:1], offsets=by_fold.offsets[[0, -1]])
    ranking = [name for name in metrics if metric_named(name).ranks]
    scores = score_folds(ranking, by_fold, data)
    scores |= score_folds([name for name in metrics if name not in ranking], pooled, data)
    for name in metrics:
        defined = scores[name][np.isfinite(scores[name])]
        yield name, float(defined.mean()) if len(defined) else None


def breakdown(
    data: Data, predictions: Predictions, metrics: Sequence[str], column: Column
) -> Breakdown:
    if column.is_numeric:
        segment_of, binned = _segment_of_numbers(column.numbers)
    else:
        segment_of, binned = _segment_of_labels(column.codes), False
    tested = segment_of.astype(np.uint8)[predictions.rows]
    positions = np.split(np.argsort(tested, kind="stable"), np.bincount(tested).cumsum())
    segments = [
        Segment(
            **_description(column, segment, binned, predictions.rows[at]),
            predictions=len(at),
            scores=dict(_scores(data, predictions, at, metrics)),
        )
        for segment, at in enumerate(positions)
        if len(at)
    ]
    return Breakdown(column=column.name, segments=segments)
