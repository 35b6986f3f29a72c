"""Whole numbers that name things, which a model takes for amounts."""

import numpy as np

from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.findings.time_order import is_dated
from tenfold.evaluation.statistics.unordered_effect import (
    FEWEST_LEVELS,
    as_number,
    has_unordered_effect,
)
from tenfold.spec.names import quoted
from tenfold.spec.scores import Finding

MOST_EXAMINED = 8


def possible_codes(sample: TableSample, skipped: list[int]) -> Finding | None:
    varied = (sample.is_whole & (sample.levels >= FEWEST_LEVELS))[: len(sample.data.features)]
    varied[skipped] = False
    suspects = [
        at
        for at in np.flatnonzero(varied).tolist()
        if np.ptp(sample.present(at)) < len(sample.data) and not is_dated(sample, at)
    ][:MOST_EXAMINED]
    if not suspects:
        return None
    enlarged = sample.enlarged(*suspects)
    numeric = enlarged.numeric_target
    y = as_number(enlarged.y if numeric is None else numeric, numeric is not None)
    names = [
        column.name
        for column, values in zip(enlarged.columns, enlarged.values, strict=True)
        if np.ptp(values[np.isfinite(values)]) < len(sample.data)
        and has_unordered_effect(values, y)
    ]
    if not names:
        return None
    return Finding(
        code="possible_codes",
        message=f"The whole numbers in {quoted(names)} may be codes: the target differs by value, "
        "but follows no order of the values. Models take them for amounts, and so score too "
        "poorly. If they name things, set their read.types to category.",
        columns=names,
    )
