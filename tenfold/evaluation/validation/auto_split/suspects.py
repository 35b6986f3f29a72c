"""Times, entities and copies that might make random folds optimistic. Nothing here fits."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.column_hints import names_entity, names_kind
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.findings.duplicates import copy_sets, find_copies
from tenfold.evaluation.findings.entities import entity_columns, is_balanced
from tenfold.evaluation.findings.identifiers import identifiers
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.findings.time_order import is_calendar, time_columns
from tenfold.evaluation.validation.auto_split.methods import groups_with
from tenfold.evaluation.validation.roles import unused_columns
from tenfold.spec.cv import Auto
from tenfold.spec.precedent import Precedent
from tenfold.spec.request import JobRequest

FEWEST_ROWS = 20
LEAST_COPIED = 0.03
MOST_EMPTY = 1 / 3
MOST_TIMES = 2
MOST_ENTITIES = 3
MANY_ENTITIES = 40


@dataclass(frozen=True, eq=False)
class Suspect:
    role: Literal["group", "time"]
    column: Column
    is_evident: bool = True
    """Whether it is a date, or is named like an entity; others are inferred from a pattern."""
    in_dated_table: bool = False

    @property
    def may_be_category(self) -> bool:
        """Whether new rows may well have these same values, as with a product's colour."""
        if self.is_evident and not names_kind(self.column.name):
            return False
        sizes = np.bincount(self.column.codes)
        # Without dates, equal sizes are as likely to be the levels of a designed experiment.
        is_panel = self.in_dated_table and is_balanced(sizes)
        return not (is_panel or len(sizes) >= max(MANY_ENTITIES, np.median(sizes)))


@dataclass(frozen=True, eq=False)
class CopiedRows:
    differ_in: list[str]
    groups: Ints
    """Each row's group, once copies are kept together."""
    originals: Data
    """The first row of each set of copies, and the rows that have none."""


@dataclass(frozen=True, eq=False)
class Suspects:
    columns: list[Suspect] = field(default_factory=list)
    copies: CopiedRows | None = None
    inherited: Suspect | None = None
    """What the earlier runs of the series split by."""

    def __bool__(self) -> bool:
        return bool(self.columns or self.copies or self.inherited)


def _can_split(column: Column, role: str, data: Data) -> bool:
    """Rows where it is empty will be left out, so they must be few, in each class too."""
    if role == "time" and column.type not in ("number", "datetime"):
        return False
    if not column.arrow.null_count:
        return True
    classes = data.y if data.classes else np.zeros(len(data), dtype=np.int64)
    return bool((np.bincount(classes, column.codes < 0) <= MOST_EMPTY * np.bincount(classes)).all())


def _largest_share_copied(data: Data, firsts: Ints) -> float:
    """Of the rows, or of any one class's: the copies of a rare class may be few in the table."""
    if data.task == "regression":
        return 1 - len(firsts) / len(data)
    return float(1 - np.nanmin(np.bincount(data.y[firsts]) / np.bincount(data.y)))


def _copied_rows(sample: TableSample, ids: list[int]) -> tuple[CopiedRows, TableSample] | None:
    """The copies, and a sample without them: they would make any column look like an entity."""
    data = sample.data
    copies = find_copies(sample, sample.features_except(ids))
    if copies is None or not copies.are_certain:
        return None
    differ_in = sample.names(sample.features_except(copies.compared))
    sets = copy_sets(data, differ_in)
    groups, firsts = groups_with(sets, data.group), np.unique(sets, return_index=True)[1]
    if _largest_share_copied(data, firsts) < LEAST_COPIED:
        return None
    if data.group is not None:
        given, merged = np.bincount(data.group), np.bincount(groups)
        # Either no copy leaves its group, or so many do that the groups run into one.
        if len(merged) == len(given) or merged.max() > max(given.max(), len(data) / 2):
            return None
    originals, columns = data.take(firsts), [column.take(firsts) for column in sample.columns]
    return CopiedRows(differ_in, groups, originals), TableSample.of(originals, columns)


def _suspect_columns(sample: TableSample, ids: list[int]) -> list[Suspect]:
    if len(sample.data) < FEWEST_ROWS:
        return []
    # The finest first: a date says more than its year.
    dated = sorted(time_columns(sample), key=lambda at: -sample.levels[at])
    times = [Suspect("time", sample.columns[at], is_calendar(sample, at)) for at in dated]
    entities = [
        Suspect("group", one.columns[0], names_entity(one.columns[0].name), bool(dated))
        for one in entity_columns(sample, ids)
    ]
    times, entities = (
        [each for each in suspects if _can_split(each.column, each.role, sample.data)]
        for suspects in (times, entities)
    )
    return times[:MOST_TIMES] + entities[:MOST_ENTITIES]


def find_suspects(
    request: JobRequest, data: Data, table: Any, precedent: Precedent | None
) -> Suspects:
    """Empty where the caller has said how to split. Only copies can cross the caller's groups."""
    cv, earlier = request.cv, precedent or Precedent()
    if not isinstance(cv, Auto) or request.dataset.time:
        return Suspects()
    # Excluding an entity's column from the features does not make its rows independent.
    unused = unused_columns(request, data, table)
    readable = [each for each in unused if b"problem" not in table.field(each.name).metadata]
    columns = [*data.features, *readable]
    kind, is_grouped = earlier.split, request.dataset.group is not None
    if kind is not None and kind.by != "rows" and not is_grouped:
        for column in columns:
            if column.name == kind.column and _can_split(column, kind.by, data):
                return Suspects(inherited=Suspect(kind.by, column))
    # Constant, empty and infinite columns make NaN here, and NaN passes no threshold.
    with np.errstate(all="ignore"):
        sample = TableSample.of(data, columns)
        ids, copies = identifiers(sample), None
        if cv.keep_copies_together is None and not earlier.copies_cross_folds:
            copies, sample = _copied_rows(sample, ids) or (None, sample)
        is_settled = is_grouped or (kind is not None and kind.by == "rows")
        suspects = [] if is_settled else _suspect_columns(sample, ids)
    # A split by a column in which copies differ would part them.
    parting = [] if copies is None else copies.differ_in
    return Suspects([each for each in suspects if each.column.name not in parting], copies)
