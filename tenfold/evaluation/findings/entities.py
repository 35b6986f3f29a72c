"""Several rows of one subject, store or the like, with no `dataset.group`."""

import numpy as np

from tenfold.evaluation.core.arrays import Ints, offsets_of
from tenfold.evaluation.core.column_hints import names_entity
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.findings.crossing import crossing_share
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.findings.time_order import is_dated
from tenfold.evaluation.statistics.ranks import ranks_of
from tenfold.spec.names import quoted
from tenfold.spec.scores import Finding

FEWEST_NAMED = 5
FEWEST_UNNAMED = 10
FEWEST_ROWS_SHARING = 0.5
LARGEST_SHARE = 0.15
LEAST_CROSSING = 0.1
MOST_UNEXPLAINED = 0.75
STANDARD_ERRORS = 3.5
MOST_ALONE = 0.25
MOST_ROUND = 0.5
MOST_EXAMINED = 4


def is_balanced(sizes: Ints) -> bool:
    """Whether most entities have the same number of rows, as in a panel."""
    return bool((sizes == np.median(sizes)).mean() >= 0.8)


def _in_equal_blocks(sample: TableSample, at: int) -> bool:
    """Whether the table goes through the values in turn, giving each as many rows, as panels do."""
    if not sample.is_complete:
        return False
    values = sample.values[at][np.argsort(sample.rows)]
    sizes = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
    return bool(len(sizes) == sample.levels[at] and is_balanced(sizes))


def _target_clusters(sample: TableSample, at: int) -> bool:
    """Whether rows with the same value have closer targets than its size or chance explains."""
    neighbours = sample.neighbours
    within, between = neighbours.within, neighbours.between
    noise = 1.5 if sample.data.task == "regression" else 1 / np.float64(neighbours.differ) - 0.5
    ratio, variance = within.mean[at], noise / within.pairs[at]
    if not (sample.is_label[at] or _in_equal_blocks(sample, at)):
        # A quantity makes adjacent values alike too. An entity's number does not.
        ratio /= between.mean[at]
        variance += noise / between.pairs[at]
        variance /= min(between.mean[at], 1) if sample.data.classes else 1
    return bool(
        ratio <= MOST_UNEXPLAINED and -np.log(ratio + 0.01) >= STANDARD_ERRORS * variance**0.5
    )


def _is_rounded_measurement(one: TableSample, sizes: Ints) -> bool:
    """Whether numbers repeat as a rounded measurement does, and not as an entity's number."""
    if one.is_label[0] or _in_equal_blocks(one, 0):
        return False
    if one.is_complete and np.count_nonzero(sizes == 1) > MOST_ALONE * sizes.sum():
        return True
    if np.mean(np.unique(one.present(0)) % 10 == 0) > MOST_ROUND:
        return True
    # Each row meets one with its own value and one with the next, so that both kinds of pair
    # come from the same stretch of the column.
    starts = offsets_of(sizes)
    level = np.arange(len(sizes)).repeat(sizes)
    rows = np.flatnonzero(level[:-1] == level[1:])
    beside = np.where(level[rows] + 1 < len(sizes), level[rows] + 1, level[rows] - 1)
    others = starts[beside] + rows % sizes[beside]
    y = one.y[one.order[0]]
    if one.data.task == "regression":
        y = ranks_of(y)
        within, between = (np.square(y[rows] - y[at]).sum() for at in (rows + 1, others))
    else:
        within, between = (np.count_nonzero(y[rows] != y[at]) for at in (rows + 1, others))
    return bool(within >= MOST_UNEXPLAINED * between)


def _is_entity(one: TableSample) -> bool:
    sizes = np.unique(one.present(0), return_counts=True)[1]
    if one.rows_sharing_value(0) < FEWEST_ROWS_SHARING or sizes.max() > sizes.sum() / 2:
        return False
    if names_entity(one.columns[0].name):
        return True
    # Entities are many and small; the values of an ordinary category are few and large.
    many = len(sizes) ** 2 * 100 >= len(one.data) and sizes.max() <= LARGEST_SHARE * sizes.sum()
    return many and _target_clusters(one, 0) and not _is_rounded_measurement(one, sizes)


def _is_split(one: TableSample, folds: Folds) -> bool:
    present = np.isfinite(one.values[0])
    _, sets, sizes = np.unique(one.values[0][present], return_inverse=True, return_counts=True)
    repeated = sizes[sets] > 1
    return crossing_share(folds, one.rows[present][repeated], sets[repeated]) >= LEAST_CROSSING


def _suspects(sample: TableSample, skipped: list[int]) -> list[int]:
    """The columns worth a closer look: those named like entities, and then the likeliest."""
    discrete = (sample.is_label | sample.is_whole) & (sample.levels >= FEWEST_NAMED)
    discrete[skipped] = False
    named, clustered, sparse = [], [], []
    for at in np.flatnonzero(discrete).tolist():
        if names_entity(sample.columns[at].name):
            named.append(at)
        elif sample.levels[at] < FEWEST_UNNAMED or is_dated(sample, at):
            continue
        elif _target_clusters(sample, at):
            clustered.append(at)
        elif not sample.is_complete and sample.levels[at] > len(sample.rows) / 2:
            sparse.append(at)  # Too few pairs in this sample to tell.
    clustered.sort(key=lambda at: sample.neighbours.within.mean[at])
    sparse.sort(key=lambda at: not sample.is_label[at])
    return named + clustered + sparse


def entity_columns(sample: TableSample, skipped: list[int]) -> list[TableSample]:
    """A larger sample of each column whose values look like entities, the likeliest first."""
    suspects = _suspects(sample, skipped)[:MOST_EXAMINED]
    return [one for one in map(sample.enlarged, suspects) if _is_entity(one)]


def possible_groups(sample: TableSample, skipped: list[int], folds: Folds) -> Finding | None:
    entities = entity_columns(sample, skipped)
    names = [one.columns[0].name for one in entities if _is_split(one, folds)]
    if not names:
        return None
    return Finding(
        code="possible_groups",
        message=f"Rows that share a value of {quoted(names)} look like one entity's, and fall on "
        "both sides of a split, so the scores are for entities already seen. To score new ones, "
        f"set dataset.group to {names[0]!r}.",
        columns=names,
    )
