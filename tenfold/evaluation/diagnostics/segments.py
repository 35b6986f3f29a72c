"""Scores for each value, or range of values, of a column."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.column_hints import names_entity, names_step, words_of
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.confusion import RATES
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.statistics.comparisons import adjust_by_holm
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.evaluation.statistics.subsets import Subset, SubsetScore
from tenfold.evaluation.statistics.unordered_effect import as_number, has_unordered_effect
from tenfold.spec.base import Label
from tenfold.spec.diagnostics import Breakdown, Gap, Rate, Segment

MOST_NUMBERS = 20
RANGES = 10
MOST_LABELS = 50
OTHER, MISSING = MOST_LABELS, MOST_LABELS + 1
_TRAINING_NOISE = {"selection_rate": 1.0, "false_positive_rate": 0.25, "false_negative_rate": 0.25}
"""A model that sees the column learns a segment's chance share of positives, and repeats it."""
_ID_WORDS = frozenset(
    """branch category city code county department dept district item key no nr postcode product
    region shop sku state zip zipcode""".split()  # noqa: SIM905
)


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


def _holds_ids(column: Column, data: Data) -> bool:
    """Whether its numbers name things: by its name, by its role, or by how the target varies."""
    numbers = column.numbers[~np.isnan(column.numbers)]
    if column.type != "number" or not len(numbers) or (numbers % 1 != 0).any():
        return False
    if names_entity(column.name) or words_of(column.name)[-1] in _ID_WORDS:
        return True
    if any(
        np.array_equal(column.codes, role) for role in (data.group, data.series) if role is not None
    ):
        return True
    if names_step(column.name) or np.ptp(numbers) >= len(data):
        return False
    return has_unordered_effect(column.numbers, as_number(data.y, data.task == "regression"))


def _segment(
    description: dict[str, Any],
    own: Subset,
    rest: Subset | None,
    metrics: Sequence[str],
    is_feature: bool,
) -> Segment:
    def measured(name: str, metric: Metric, training_noise: float = 0.0) -> Rate:
        score = SubsetScore(own, name, metric)
        gap = rest and score.gap_to(SubsetScore(rest, name, metric), training_noise)
        return Rate(value=score.value, interval=score.interval(), gap=gap)

    scores = {name: measured(name, metric_named(name)) for name in metrics}
    rates = {
        name: measured(name, metric, _TRAINING_NOISE[name] * is_feature)
        for name, metric in RATES.items()
        if len(own.design.data.classes) == 2
    }
    return Segment(
        **description,
        predictions=len(own.at),
        rows=own.design.tested_rows,
        scores={name: each.value for name, each in scores.items()},
        intervals={name: each.interval for name, each in scores.items()},
        gaps={name: each.gap for name, each in scores.items()},
        rates=rates or None,
    )


def _gaps(segment: Segment) -> list[Gap | None]:
    return [*segment.gaps.values(), *(rate.gap for rate in (segment.rates or {}).values())]


def breakdown(
    design: ResamplingDesign, held_out: HeldOut, metrics: Sequence[str], column: Column
) -> Breakdown:
    if column.is_numeric and not _holds_ids(column, design.data):
        segment_of, binned = _segment_of_numbers(column.numbers)
    else:
        segment_of, binned = _segment_of_labels(column.codes), False
    tested = segment_of.astype(np.uint8)[held_out.truth.rows]
    is_feature = any(each.name == column.name for each in design.data.features)
    segments = []
    for segment in np.flatnonzero(np.bincount(tested)).tolist():
        at, others = np.flatnonzero(tested == segment), np.flatnonzero(tested != segment)
        description = _description(column, segment, binned, held_out.truth.rows[at])
        rest = Subset(design, held_out, others) if len(others) else None
        segments.append(
            _segment(description, Subset(design, held_out, at), rest, metrics, is_feature)
        )
    for family in zip(*map(_gaps, segments), strict=True):
        # Each of two segments is the other's rest, so there is only one test.
        adjust_by_holm([gap for gap in family if gap], unseen=-1 if len(family) == 2 else 0)
    return Breakdown(column=column.name, segments=segments)
