"""Features that only tell the rows apart."""

import numpy as np
import pyarrow.compute as pc

from tenfold.evaluation.findings.naming import names_key, quoted
from tenfold.evaluation.findings.sample import Sample
from tenfold.evaluation.findings.time_order import is_dated
from tenfold.spec.scores import Finding

FEWEST_ROWS = 10
MOST_SHARERS = 0.25
"""A few repeats are allowed, as copied rows bring their ids along."""
MOST_SPACES = 3
DENSE_SPAN = 1.5
ASCENDING_SPAN = 10


def _looks_like_key(sample: Sample, at: int) -> bool:
    column, present = sample.columns[at], sample.present(at)
    if len(present) < 0.9 * len(sample.rows) or is_dated(sample, at):
        return False
    if sample.is_label[at]:  # Prose is unique too, but has something to learn from.
        spaces = pc.count_substring(column.take(sample.rows).arrow, " ")
        return bool(pc.mean(spaces).as_py() <= MOST_SPACES)
    span, n_rows = present[-1] - present[0] + 1, sample.rows_spanned
    if span < 0.8 * len(sample.data):  # Too few whole numbers to go round.
        return False
    if names_key(column.name) or span <= DENSE_SPAN * n_rows:
        return True
    return bool(span <= ASCENDING_SPAN * n_rows and (np.diff(sample.in_table_order(at)) >= 0).all())


def identifiers(sample: Sample) -> list[int]:
    """The positions of the features that number or name the rows."""
    if len(sample.rows) < FEWEST_ROWS:
        return []
    varied = (sample.is_label | sample.is_whole) & (sample.levels > 0.8 * len(sample.rows))
    return [
        at
        for at in np.flatnonzero(varied[: len(sample.data.features)]).tolist()
        if _looks_like_key(sample, at) and sample.closer(at).sharers(0) <= MOST_SHARERS
    ]


def id_column(names: list[str]) -> Finding:
    return Finding(
        code="id_column",
        message=f"Nearly every row has its own value of {quoted(names)}, as with an id or a row "
        "number. A model can learn the table's order from it, which new rows will not share. "
        "Add it to dataset.exclude.",
        columns=names,
    )
