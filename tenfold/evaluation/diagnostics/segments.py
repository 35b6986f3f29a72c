"""Scores for each value, or range of values, of a column."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.metrics.registry import metric_named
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


def _scores(
    held_out: HeldOut, at: Ints, names: Sequence[str]
) -> Iterator[tuple[str, float | None]]:
    """Pooled over the segment; but a ranking metric is the mean over its share of each fold."""
    by_fold = held_out.take(at, np.unique(np.searchsorted(at, held_out.truth.offsets)))
    pooled = by_fold.regrouped(by_fold.truth.regrouped(np.array([0, len(at)])))
    for name, metric in zip(names, map(metric_named, names), strict=True):
        scores = metric.scores(by_fold if metric.ranks else pooled)
        defined = scores[np.isfinite(scores)]
        yield name, float(defined.mean()) if len(defined) else None


def breakdown(held_out: HeldOut, metrics: Sequence[str], column: Column) -> Breakdown:
    if column.is_numeric:
        segment_of, binned = _segment_of_numbers(column.numbers)
    else:
        segment_of, binned = _segment_of_labels(column.codes), False
    tested = segment_of.astype(np.uint8)[held_out.truth.rows]
    positions = np.split(np.argsort(tested, kind="stable"), np.bincount(tested).cumsum())
    segments = [
        Segment(
            **_description(column, segment, binned, held_out.truth.rows[at]),
            predictions=len(at),
            scores=dict(_scores(held_out, at, metrics)),
        )
        for segment, at in enumerate(positions)
        if len(at)
    ]
    return Breakdown(column=column.name, segments=segments)
