"""Columns that only number or name the rows.

A column is judged by its name and by all of its values in the dataset, so no fold can disagree.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.column_hints import are_packed_dates, within, words_of
from tenfold.evaluation.core.data import Column

FEWEST_ROWS = 10
LEAST_DISTINCT = 0.9
SCREENED_ROWS = 200
EXAMINED_ROWS = 100_000
NEAR = 5
FEWEST_TIES_MISSED = 6
FEWEST_TIES_MISSED_IN_ORDER = 4
MISSED_PER_TIE = 10
FEWEST_ROWS_A_CLASS = 10
MOST_SPACES = 3
YEARS = (1500, 2100)

# What pandas, Dask, R, Polars and Spark call an index that they save.
_SAVED_INDEX = re.compile(
    r"Unnamed: 0(\W\d+|_\d+)*|__null_dask_index__|__index_level_\d+__|level_0|\.\.\.1|_c0"
    r"|(?i:row[ ._]?(names?|nr|no|num|number|index))"
)
_COUNTER = re.compile(r"Unnamed: \d+|level_\d|(?i:index|idx|row|#|obs|serial|seq)")
_KEY_WORDS = frozenset({"id", "uuid", "guid", "identifier", "key", "pk", "no", "nr", "sno"})
_JOINED_KEY = re.compile(
    r"(account|case|client|cust|customer|house|item|member|order|passenger|patient|person|product"
    r"|record|row|sample|session|student|subject|transaction|user)(id|key|no)"
)
_QUANTITY_WORDS = frozenset(
    """age amount area balance cost count date day depth dist distance dose duration height hour
    income km lag length mass mileage minute month period pop population price quantity quarter
    rank ranking revenue salary sale score season second size speed sqft step t temp temperature
    time timestamp total trend value volume wage week weight width year yr""".split()  # noqa: SIM905
)


class _Verdict(Enum):
    IDENTIFIER = auto()
    IDENTIFIER_OR_RANKS = auto()
    OTHER = auto()


def identifiers_among(features: Sequence[Column], target: Column | None = None) -> frozenset[str]:
    """The names of those that are ids or row numbers. Without `target`, some go unrecognised."""
    verdicts = {column.name: _judge(column, features, target) for column in features}
    found = {_Verdict.IDENTIFIER}
    # A shuffled row number looks like ranks, but a table has only one.
    if list(verdicts.values()).count(_Verdict.IDENTIFIER_OR_RANKS) == 1:
        found.add(_Verdict.IDENTIFIER_OR_RANKS)
    return frozenset(name for name, verdict in verdicts.items() if verdict in found)


def _judge(column: Column, features: Sequence[Column], target: Column | None) -> _Verdict:
    name, is_label = column.name, column.type == "category"
    if len(column.source) < FEWEST_ROWS or not (is_label or _holds_whole_numbers(column)):
        return _Verdict.OTHER
    words = words_of(name)
    if _SAVED_INDEX.fullmatch(name):
        # Joined tables and Dask's partitions each count from 0, so an index may repeat.
        found = not is_label or _is_distinct(column)
    elif _names_key(words) and name != "NO":  # The gas.
        found = _is_distinct(column) or _repeats_only_in_copies(column, features, target)
    elif name == "x" or any(word.removesuffix("s") in _QUANTITY_WORDS for word in words):
        found = False
    elif is_label:
        found = _is_distinct(column) and not _is_prose(column)
    elif _COUNTER.fullmatch(name) or (name == "X" and all(each.name != "Y" for each in features)):
        found = _is_distinct(column) or _counts_up(_first_numbers(column, EXAMINED_ROWS))
    elif target is not None and _numbers_the_classes(column, target):
        found = _is_distinct(column) or _repeats_only_in_copies(column, features, target)
    else:
        found = (
            _starts_distinct(column)
            and _are_serial(_first_numbers(column, EXAMINED_ROWS))
            and _is_distinct(column)
        )
        if found and _could_be_ranks(column):
            return _Verdict.IDENTIFIER_OR_RANKS
    return _Verdict.IDENTIFIER if found else _Verdict.OTHER


def _names_key(words: list[str]) -> bool:
    """`PassengerId`, `id_loan` and `Sr. No.` do; `no_of_rooms` and `paid` do not."""
    return bool(words[0] == "id" or words[-1] in _KEY_WORDS or _JOINED_KEY.fullmatch(words[-1]))


def _holds_whole_numbers(column: Column) -> bool:
    return column.type == "number" and _are_whole(_first_numbers(column, SCREENED_ROWS))


def _is_prose(column: Column) -> bool:
    labels = column.source.slice(0, SCREENED_ROWS).cast("string")
    return bool(pc.mean(pc.count_substring(labels, " ")).as_py() > MOST_SPACES)


def _could_be_ranks(column: Column) -> bool:
    values = _first_numbers(column, EXAMINED_ROWS)
    return bool(values.min() >= 1 and values.max() <= len(column.source) and not _ascend(values))


def _ascend(values: Floats) -> bool:
    return bool((np.diff(values) >= 0).all())


def _first_numbers(column: Column, rows: int) -> Floats:
    values: Floats = column.source.slice(0, rows).drop_null().to_numpy()
    return values


def _are_whole(values: Floats) -> bool:
    return values.dtype.kind == "i" or bool(
        (np.isfinite(values) & (values == values.round())).all()
    )


def _are_distinct(values: Any) -> bool:
    """Empty cells are no repeats, as long as most cells are filled."""
    filled = max(len(values) - values.null_count, len(values) / 2)
    return bool(len(pc.unique(values)) >= LEAST_DISTINCT * filled)


def _starts_distinct(column: Column) -> bool:
    """The first rows rule out most columns, without a pass over the rest."""
    return _are_distinct(column.source.slice(0, SCREENED_ROWS))


def _is_distinct(column: Column) -> bool:
    return _starts_distinct(column) and _are_distinct(column.source)


def _numbers_the_classes(column: Column, target: Column) -> bool:
    """Whether evenly spread numbers run through one class after another.

    So do the row numbers of a table that was sorted by class, however few of its rows are left.
    """
    first = column.source.slice(0, SCREENED_ROWS)
    if len(pc.unique(first)) < max(2 * FEWEST_ROWS_A_CLASS, len(first) / 4):
        return False
    rows = np.arange(0, len(target.arrow), max(1, len(target.arrow) // SCREENED_ROWS))
    labels = target.take(rows)
    values = column.take(rows).numbers
    order = np.argsort(values)[: np.isfinite(values).sum()]
    gaps, changes = np.diff(np.unique(values[order])), np.diff(labels.codes[order]) != 0
    return bool(
        1 < len(labels.levels) == changes.sum() + 1 <= len(gaps) / FEWEST_ROWS_A_CLASS
        # Random points leave a wider gap once in 150 times; a measurement's tails often do.
        and gaps.max() <= (np.log(len(gaps)) + 5) * gaps.mean()
        and not _are_years_or_dates(values[order])
    )


def _repeats_only_in_copies(
    column: Column, features: Sequence[Column], target: Column | None
) -> bool:
    """A copied row brings its id along. An entity's rows differ in some measurement."""
    if target is None:
        return False
    codes = Column(column.name, column.type, column.source).codes
    _, first, position = np.unique(codes, return_index=True, return_inverse=True)
    others = [each.source for each in (target, *features) if each is not column]
    is_varied = len(first) >= max(FEWEST_ROWS, len(codes) / 10)
    return is_varied and all(each.take(first[position]).equals(each) for each in others)


def _counts_up(values: Floats) -> bool:
    return len(values) >= FEWEST_ROWS and bool(np.mean(np.diff(values) == 1) > 0.5)


def _are_serial(values: Floats) -> bool:
    """Whether the numbers were handed out, not measured.

    Two measurements tie about half as often as they differ by 1, or by any other small number.
    Serial numbers never do, however the rows were sampled, filtered or shuffled.
    """
    if not _are_whole(values) or values.min() < 0 or _are_years_or_dates(values):
        return False
    ascending = np.sort(values)
    gaps = np.diff(ascending)
    if values.min() <= 1 and (gaps == 1).all():
        return True
    above, beyond = (np.searchsorted(ascending, ascending + by, "right") for by in (0, NEAR))
    expected, ties = (beyond - above).sum() / (2 * NEAR), np.sum(gaps == 0)
    fewest = FEWEST_TIES_MISSED_IN_ORDER if _ascend(values) else FEWEST_TIES_MISSED
    # Without two in a row they may be the steps of a scale, such as 0, 2, 4.
    return bool(expected >= max(fewest, MISSED_PER_TIE * ties) and (gaps == 1).any())


def _are_years_or_dates(values: Floats) -> bool:
    """As 2015, 201501 or 20150131."""
    return within(values, *YEARS) or are_packed_dates(values, YEARS)
